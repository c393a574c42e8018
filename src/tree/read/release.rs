//! Reads one release of a remote module with all that it calls, apart from the user's code.

use std::{collections::HashSet, sync::Arc};

use super::{
    assemble::{Libraries, assemble},
    context::{Context, Folder},
    load::Options,
    module::assemble_files,
    modules::Modules,
    packages::Packages,
    reading::Reading,
    relevance::Relevant,
    remote,
    remote::Sources,
    walk::Listing,
};
use crate::{
    model::{engine::Engine, location::Location, module_fetch::ModuleRequest},
    registry::ConfigError,
    tree::{
        call::{Call, CallSource, Unread},
        id::{ModuleId, RootId},
        origin::Origin,
        whole::Tree,
    },
};

/// A tree whose one root does nothing but call the release.
pub struct ReleaseTree {
    pub tree: Tree,
    pub root: RootId,
    pub top: Result<ModuleId, Unread>,
}

pub fn load_release(options: &Options, engine: Engine, request: ModuleRequest) -> Result<ReleaseTree, ConfigError> {
    let context = Context {
        fs: options.fs,
        cwd: options.cwd,
        excludes: options.excludes,
        without_requirements: options.without_requirements,
        data_dir: options.data_dir,
        backend_config: &[],
        test_dir: options.test_dir,
        cache: None,
        scope: HashSet::new(),
        repositories: HashSet::new(),
    };
    let folder = Folder { dir: options.cwd.to_path_buf(), path: ".".into(), origin: Origin::Outside };
    let listing = Listing::empty(folder.dir.clone());
    let mut caller = assemble_files(Reading::start(&folder, &listing, engine), Vec::new(), &[], &listing);
    caller.reading.module.calls.push(Call {
        name: String::new(),
        at: Location::whole(folder.path),
        source: CallSource::Remote(Arc::new(request)),
        passed_providers: Vec::new(),
        targets: Vec::new(),
    });

    let mut modules = Modules::new(vec![caller], Vec::new(), &context);
    let sources = Sources { fetch: options.fetch, variables: options.variables };
    remote::follow(&mut modules, &[ModuleId(0)], Packages::default(), &sources)?;
    let tops: Vec<_> = modules.ids().map(|id| id == ModuleId(0)).collect();
    let all = Relevant { is_concerned: vec![true; tops.len()], is_kept: vec![true; tops.len()] };
    let libraries = Libraries { patterns: options.libraries, named: &context.scope, held: HashSet::new() };
    let mut tree = Tree::empty(options.cwd.to_path_buf(), engine);
    assemble(&mut tree, modules, &tops, &all, &libraries);

    let root = RootId(0);
    let targets = tree[tree[root].module].calls[0].targets_in(root);
    let top = targets.first().map_or(Err(Unread::Nowhere), |target| target.callee.clone());
    Ok(ReleaseTree { tree, root, top })
}
