//! Gives each unit its engine, its remote code and its module.

use std::{collections::HashSet, path::Path, sync::Arc};

use rayon::prelude::*;

use super::{
    context::Context,
    engines,
    engines::Clue,
    generate,
    module::ReadModule,
    overlay,
    relevance::Around,
    unit_plan::{Code, MightRun, UnitPlan},
    unit_sources::UnitSources,
    walk::Listing,
};
use crate::{model::engine::Engine, registry::ConfigError, tree::call::Unread};

/// Its own lock file, else the program that it names, else its own files.
pub fn clue(plan: &UnitPlan, context: &Context) -> Option<Clue> {
    let by_name = || {
        let name = Path::new(plan.binary.as_ref()?).file_name()?.to_str()?;
        Some((Engine::ALL.into_iter().find(|engine| name.contains(engine.program()))?, plan.at.path.clone()))
    };
    let listed = |dir: &Path| Listing::read(context.fs, dir.to_path_buf()).ok();
    let own = listed(&plan.own.dir);
    let in_module = || engines::clue_in(&listed(plan.local_dir()?)?, context);
    own.as_ref()
        .and_then(|own| engines::clue_in_lock(own, context))
        .or_else(by_name)
        .or_else(|| engines::clue_in(own.as_ref()?, context))
        .or_else(in_module)
}

pub fn read(
    mut plans: Vec<(UnitPlan, Engine)>,
    around: Around,
    sources: &mut UnitSources,
    context: &Context,
) -> Result<Vec<ReadModule>, ConfigError> {
    match around {
        Around::Units => plans.retain(|(plan, _)| {
            let others = if let MightRun::These(dirs) = &plan.might_run { &dirs[..] } else { &[] };
            plan.is_under_path || plan.local_dir().into_iter().chain(others).any(|dir| context.in_scope(dir))
        }),
        Around::Callers | Around::AllCallers => leave_strangers(&mut plans, context),
        Around::Everything => {}
    }
    sources.fetch(plans.iter().filter_map(|(plan, engine)| match &plan.code {
        Code::Wanted(address) => Some((*engine, address)),
        _ => None,
    }))?;
    for (plan, engine) in &mut plans {
        let Code::Wanted(address) = &plan.code else { continue };
        let fetched = sources.get(*engine, address);
        if let Ok(named) = &fetched {
            let subdir = named.package.as_ref().and_then(|package| named.dir.strip_prefix(&package.dir).ok());
            plan.subdir = subdir.unwrap_or(Path::new("")).to_path_buf();
        }
        plan.code = fetched.map_or_else(Code::Unread, Code::Fetched);
    }
    Ok(plans.into_par_iter().map(|(plan, engine)| overlay::read(&Arc::new(plan), engine, context)).collect())
}

/// The remote module of a unit around PATH is fetched only if that unit shares generated text with one that is concerned.
fn leave_strangers(plans: &mut [(UnitPlan, Engine)], context: &Context) {
    let hosts = |plan: &UnitPlan| -> Vec<_> {
        let blocks = plan.generates.iter().filter(|block| generate::may_concern_providers(block));
        blocks.flat_map(|block| generate::hosts(block, context)).map(|host| host.id).collect()
    };
    let is_concerned =
        |plan: &UnitPlan| plan.is_under_path || plan.local_dir().is_some_and(|dir| context.in_scope(dir));
    if plans.iter().all(|(plan, _)| plan.is_under_path) {
        return;
    }
    let shared: HashSet<_> =
        plans.iter().filter(|(plan, _)| is_concerned(plan)).flat_map(|(plan, _)| hosts(plan)).collect();
    for (plan, _) in plans.iter_mut().filter(|(plan, _)| !plan.is_under_path && matches!(plan.code, Code::Wanted(_))) {
        if !hosts(plan).iter().any(|host| shared.contains(host)) {
            plan.code = Code::Unread(Unread::because("it lies outside PATH", "name it as a PATH too"));
        }
    }
}
