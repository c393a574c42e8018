//! A directory of Terraform Stacks. Its requirements are not read, so it is an incomplete root: its lock file is
//! evidence, and the modules that its components run are left as they are.

use super::{
    context::{Context, Folder, Reached},
    unit_plan::{MightRun, UnitPlan},
    walk::Listing,
};
use crate::{
    model::{finding::Finding, location::Location, rule::Rule},
    os::paths,
    syntax::hcl::{document::Document, node::Dialect},
    tree::module::Relevance,
};

pub fn find((listing, relevance): &(Listing, Relevance), context: &Context) -> Option<UnitPlan> {
    let first = listing.component_files().min()?;
    let folder = Folder::new(&listing.dir, Reached::ByWalk, None, context);
    let at = Location::whole(paths::shown_in(&folder.path, first));
    let local_sources = |name: &String| {
        let text = context.fs.read(&listing.dir.join(name)).ok()?;
        let document = Document::parse(&text, Dialect::Native).ok()?;
        let sources = document.root().filter_map(|block| block.body.string("source"));
        Some(
            sources
                .filter(|source| source.starts_with('.'))
                .map(|source| paths::joined(&listing.dir, &*source))
                .collect(),
        )
    };
    let sources: Option<Vec<Vec<_>>> = listing.component_files().map(local_sources).collect();
    let finding = Finding::new(
        Rule::UnitNotRead,
        at.clone(),
        "this directory belongs to Terraform Stacks, whose requirements provup does not read",
        "its locked providers are kept and mirrored; change it and its components' modules with `terraform stacks`",
    );
    Some(UnitPlan {
        is_terragrunt: false,
        might_run: sources.map_or(MightRun::Any, |sources| MightRun::These(sources.concat())),
        ..UnitPlan::unknown(folder, at, *relevance == Relevance::UnderPath, Some(finding))
    })
}
