//! `provup state plan`.

use std::{collections::BTreeMap, fs::File, io, path::Path};

use super::{
    conclude::{Conclusion, Job, conclude},
    engines::{EngineOptions, Engines},
    error::{Error, Result},
    gather::Estate,
    load::LoadScope,
    read_states,
    read_states::Readings,
    settings::Settings,
    ui::Ui,
};
use crate::{
    model::{finding::Finding, rule::Rule},
    os::paths,
    plan::{
        analysis::{Analysis, RootView},
        sources::unresolved::Hits,
        state::{
            readiness,
            readiness::Chosen,
            replace::{Assumption, Planner, ReadState, StatePlan},
        },
    },
    syntax::state::summarise,
    tree::Tree,
};

/// Which states to plan for.
#[derive(Clone, Copy)]
pub enum States<'a> {
    /// Those on the disk. The rest are guessed from the code.
    Local,
    /// All, through the engine where it takes that.
    Pulled,
    File(&'a Path),
    Stdin,
}

impl States<'_> {
    /// Whether it is one state that belongs to no backend.
    pub fn is_given(self) -> bool {
        matches!(self, Self::File(_) | Self::Stdin)
    }
}

pub struct Request<'a> {
    pub states: States<'a>,
    /// The first write is one-way, so a script leaves out a root that it could not finish.
    pub is_for_script: bool,
    pub engine: &'a EngineOptions,
}

pub fn load<'a>(settings: &'a Settings, ui: &'a dyn Ui, request: &Request) -> Result<Estate<'a>> {
    if request.is_for_script && matches!(request.states, States::Stdin) {
        return Err(Error::ScriptFromStdin);
    }
    let needs_no_code = request.states.is_given() && settings.paths.is_empty();
    let blank = needs_no_code.then(|| Tree::blank_root(settings.cwd.clone(), settings.no_tree().engine));
    Estate::load_or(settings, ui, LoadScope::USUAL, blank, None)
}

pub fn run(estate: &Estate, request: &Request) -> Result<(Vec<StatePlan>, Conclusion)> {
    let settings = estate.settings;
    let analysis = estate.analyse();
    let Chosen { mut roots, skipped } = readiness::choose_roots(&analysis, &settings.tops);
    let readings = match request.states {
        States::Local => None,
        States::Pulled => Some(read_states::read(&Engines::new(settings, estate.ui, request.engine)?, &roots)?),
        States::File(path) => Some(read_given(settings, &analysis, Some(path))?),
        States::Stdin => Some(read_given(settings, &analysis, None)?),
    };
    if let Some(given) = readings.as_ref().filter(|_| request.states.is_given()) {
        roots = analysis.roots.iter().filter(|view| given.by_root.contains_key(&view.root.id)).collect();
    }
    let plan_root = |view: &&RootView| {
        let planner = Planner { analysis: &analysis, view };
        match &readings {
            Some(readings) => planner.plan_read(readings.by_root.get(&view.root.id).map_or(&[], Vec::as_slice)),
            None => planner.plan_root(Assumption::LegacyAddresses, &Hits::new()),
        }
    };
    let planned: Vec<_> = estate.complete(|| roots.iter().map(plan_root).collect());

    let mut states = Vec::new();
    let mut findings = skipped;
    for (view, mut planned) in roots.iter().zip(planned) {
        // Code that is still to be upgraded keeps nobody from looking.
        let soften =
            |finding: Finding| if finding.rule == Rule::NotUpgraded { finding.into_warning() } else { finding };
        planned.findings.extend(readiness::obstacles(&analysis, view).into_iter().map(soften));
        if !request.is_for_script || !planned.findings.iter().any(Finding::is_error) {
            states.extend(planned.states);
        }
        findings.extend(planned.findings);
    }
    findings.extend(readings.into_iter().flat_map(|readings| readings.findings));
    Ok((states, conclude(estate, &analysis, Job::StatePlan, findings)))
}

/// With no path, the state comes from standard input.
fn read_given(settings: &Settings, analysis: &Analysis, path: Option<&Path>) -> Result<Readings> {
    let summary = match path {
        Some(path) => File::open(path).and_then(summarise),
        None => summarise(io::stdin().lock()),
    };
    let summary =
        summary.map_err(|cause| Error::UnreadableState { path: path.unwrap_or(Path::new("-")).into(), cause })?;
    let is_meant = |view: &&RootView| analysis.roots.len() == 1 || settings.tops.contains(&view.root.dir);
    let view = analysis.roots.iter().find(is_meant).ok_or(Error::StateWithoutRoot)?;
    let file = path.map(|path| paths::joined(&settings.cwd, path));
    let state = ReadState { workspace: "default".to_owned(), file, is_encrypted: false, summary };
    Ok(Readings { by_root: BTreeMap::from([(view.root.id, vec![state])]), findings: Vec::new() })
}
