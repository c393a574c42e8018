//! Gives each unit its engine, its remote code and its module.

use std::{collections::HashSet, env, path::Path, sync::Arc};

use super::{
    context::Context,
    engines,
    engines::EngineClue,
    generate,
    module::ReadModule,
    overlay,
    relevance::Around,
    unit_plan::{Code, MightRun, UnitPlan},
    unit_sources::UnitSources,
    walk::Listing,
};
use crate::{
    model::{edit::FileId, engine::Engine, module_fetch::Fetcher},
    os::parallel,
    registry::ConfigError,
    tree::{call::Unread, units::Environment},
};

/// What decides a unit's engine.
pub enum UnitEngine {
    Shown(EngineClue),
    /// Terragrunt runs the `tofu` on PATH. That says nothing of the roots that it does not run.
    TofuOnPath,
    NotShown,
}

/// Its lock file, else the program that it names, else Terragrunt's own choice of `tofu`, else its files.
pub fn engine(plan: &UnitPlan, is_tofu_on_path: bool, context: &Context) -> UnitEngine {
    let listed = |dir: &Path| Listing::read(context.fs, dir.to_path_buf()).ok();
    let own = listed(&plan.own.dir);
    let module = || listed(plan.local_dir()?);
    let mut clue = own.as_ref().and_then(|own| engines::clue_in_lock(own, context));
    if !plan.copies_lock_file {
        clue = clue.or_else(|| engines::clue_in_lock(&module()?, context));
    }
    clue = clue.or_else(|| {
        let name = Path::new(plan.known_binary()?).file_name()?.to_str()?;
        Some((Engine::ALL.into_iter().find(|engine| name.contains(engine.program()))?, plan.at.path.clone()))
    });
    if clue.is_none() && plan.is_terragrunt && plan.binary.is_none() && is_tofu_on_path {
        return UnitEngine::TofuOnPath;
    }
    clue.or_else(|| engines::clue_in(own.as_ref()?, context))
        .or_else(|| engines::clue_in(&module()?, context))
        .map_or(UnitEngine::NotShown, UnitEngine::Shown)
}

pub fn is_tofu_on_path(environment: &Environment, context: &Context) -> bool {
    let name = format!("{}{}", Engine::Tofu.program(), env::consts::EXE_SUFFIX);
    // On Windows it is spelled `Path`.
    let path = environment.get("PATH").or(environment.get("Path"));
    path.is_some_and(|path| env::split_paths(path).any(|dir| context.fs.is_file(&dir.join(&name))))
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
        Around::CallersAndReaders if plans.iter().any(|(plan, _)| plan.is_under_path && plan.remote.is_some()) => {}
        Around::Callers | Around::AllCallers | Around::CallersAndReaders | Around::Connected => {
            skip_unrelated_sources(&mut plans, context)
        }
        Around::Everything => {}
    }
    let wanted = plans.iter().filter_map(|(plan, engine)| match &plan.code {
        Code::Wanted(address) => Some((*engine, address, plan.dir.as_path())),
        _ => None,
    });
    sources.fetch(wanted.collect(), Fetcher::Unit)?;
    for (plan, engine) in &mut plans {
        let Code::Wanted(address) = &plan.code else { continue };
        let fetched = sources.get(*engine, address, Fetcher::Unit);
        if let Ok(named) = &fetched {
            let subdir = named.package.as_ref().and_then(|package| named.dir.strip_prefix(&package.dir).ok());
            plan.subdir = subdir.unwrap_or(Path::new("")).to_path_buf();
        }
        plan.code = fetched.map_or_else(Code::Unread, Code::Fetched);
    }
    Ok(parallel::map(plans, |(plan, engine)| overlay::read(&Arc::new(plan), engine, context)))
}

/// The remote module of a unit around PATH is fetched only if that unit shares a file with one that is concerned:
/// of generated text, or with the release in its `source`.
fn skip_unrelated_sources(plans: &mut [(UnitPlan, Engine)], context: &Context) {
    let hosts = |plan: &UnitPlan| -> Vec<_> {
        let blocks = plan.generates.iter().filter(|block| generate::may_concern_providers(block));
        let generated = blocks.flat_map(|block| generate::hosts(block, context)).map(|host| host.id);
        let release = plan.remote.as_ref().and_then(|(_, release)| release.as_ref()?.writable_file());
        generated.chain(release.map(FileId::new)).collect()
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
