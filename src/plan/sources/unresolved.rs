//! Names that nothing gives a source, and the candidates for them.

use std::collections::BTreeMap;

use super::resolve::Meaning;
use crate::{
    model::{
        address::{Address, Name},
        engine::Engine,
        finding::Finding,
        location::Location,
        lookup::{Answer, Candidate},
        rule::Rule,
    },
    plan::analysis::{Analysis, User},
    registry::catalogue::Catalogue,
    tree::Origin,
};

/// What the registry's search found for each unresolved name.
pub type Hits = BTreeMap<(Engine, Name), Vec<Candidate>>;

/// Each module's use of a name that is unresolved.
pub fn users<'a>(analysis: &Analysis<'a>) -> impl Iterator<Item = User<'a>> {
    let all = analysis.tree.modules().flat_map(|(id, module)| {
        module.requirements.iter().map(move |(name, requirement)| User { module: id, name, requirement })
    });
    all.filter(|user| *analysis.resolution.meaning(user.module, user.name) == Meaning::Unresolved)
}

pub fn findings(analysis: &Analysis, hits: &Hits) -> Vec<Finding> {
    let for_user = |user: User| {
        let module = &analysis.tree[user.module];
        let found = finding(analysis, module.engine, user.name, user.requirement.at(), hits);
        if module.origin == Origin::Excluded { found.into_warning() } else { found }
    };
    users(analysis).map(for_user).collect()
}

pub fn candidates(analysis: &Analysis, engine: Engine, name: &Name, hits: &Hits) -> Vec<Candidate> {
    let in_tree = analysis
        .resolution
        .defaults(engine)
        .into_iter()
        .flat_map(|defaults| defaults.declared_anywhere(name))
        .map(|address| Candidate { address: address.clone(), note: "declared in this tree".to_owned() });
    let in_catalogue = Catalogue(engine).providers(name).map(|row| Candidate {
        address: row.address,
        note: format!(
            "in the catalogue{}{}",
            if row.note.is_empty() { "" } else { ": " },
            row.note.trim_end_matches('.')
        ),
    });
    let from_search = hits.get(&(engine, name.clone())).into_iter().flatten().cloned();
    let mut all: Vec<Candidate> = Vec::new();
    for candidate in in_tree.chain(in_catalogue).chain(from_search) {
        match all.iter_mut().find(|known| known.address == candidate.address) {
            Some(known) if !candidate.note.is_empty() => known.note = format!("{}, {}", known.note, candidate.note),
            Some(_) => {}
            None => all.push(candidate),
        }
    }
    all
}

pub fn finding(analysis: &Analysis, engine: Engine, name: &Name, at: &Location, hits: &Hits) -> Finding {
    let facts = analysis.inputs.on(engine);
    let lookup = Address::legacy(name, facts.engine);
    let why = match facts.answers.failure(&lookup) {
        _ if analysis.resolution.defaults(engine).is_some_and(|defaults| defaults.declared(name).count() > 1) => {
            "other modules disagree about it".to_owned()
        }
        Some(failure) => format!("the catalogue does not settle it, and {} {failure}", lookup.host),
        None if facts.engine == Engine::Terraform && *facts.answers.get(&lookup) == Answer::NotFound => {
            "neither the registry's legacy lookup nor the catalogue settles it".to_owned()
        }
        None => "the catalogue does not settle it, and no registry was asked".to_owned(),
    };
    let describe = |candidate: Candidate| match candidate.note.as_str() {
        "" => facts.short(&candidate.address),
        note => format!("{} ({note})", facts.short(&candidate.address)),
    };
    let mut help =
        format!("add --map {name}=NAMESPACE/{name}, or --map {name}=YOUR.HOST/NAMESPACE/{name} for an in-house plugin");
    if facts.has_plugin_called(name) {
        help += "\nit has a plugin file, so --local-namespace YOUR.HOST/NAMESPACE would do too";
    }
    let candidates = candidates(analysis, engine, name, hits);
    if !candidates.is_empty() {
        help += "\ncandidates, whose publisher you should check first:";
        help.extend(candidates.into_iter().map(|candidate| format!("\n- {}", describe(candidate))));
    }
    Finding::new(Rule::UnresolvedProvider, at.clone(), format!("no source is known for `{name}`: {why}"), help)
}
