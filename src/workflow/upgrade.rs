//! `provup upgrade`: writes the code, and with `--with-state` goes on to lock, migrate and verify.

use std::collections::{BTreeSet, HashSet};

use super::{
    conclude::{Conclusion, Job, conclude},
    engines::{EngineOptions, Engines},
    error::Result,
    gather::Estate,
    load::LoadScope,
    migrate,
    migrate::{Code, Proposal},
    mode::Mode,
    turn,
    turn::Turn,
    ui::Consent,
    verify,
};
use crate::{
    apply::{files, plugins::place_plugins},
    engine::program::Program,
    model::{
        address::{Name, Source},
        engine::{Engine, PerEngine},
        finding::Finding,
        lookup::Candidate,
        rule::Rule,
        version::Version,
        words::{count, listed},
    },
    os::{parallel, places},
    plan::{
        analysis::Analysis,
        edit::change::Change,
        groups,
        groups::Group,
        legacy::{fix, fix::LegacyFixes},
        mirror::plugin_layout::Home,
        sources::{unresolved, unresolved::Hits, upgrade, upgrade::Upgrade},
        state::{allow::Allow, readiness},
        versions::{keep::keep_versions, lock::Locks},
    },
    report::{
        state::{Ending, Migration},
        verify::PlanRecord,
    },
    tree::{Around, Role, Tree},
};

/// Callers elsewhere in the repository are evidence for the sources of what they call.
pub const REACH: LoadScope = LoadScope::with(Around::Callers);

pub struct Request<'a> {
    pub mode: Mode,
    pub fix: bool,
    pub pin: bool,
    pub target: Option<Version>,
    /// Whether plugins in the home directory are laid out there.
    pub home_plugins: bool,
    pub with_state: Option<WithState<'a>>,
}

pub struct WithState<'a> {
    pub engine: &'a EngineOptions,
    pub consent: Consent,
    pub allow: &'a Allow,
}

/// Lets a person choose the source of an unresolved name among candidates. `None` skips the name.
pub type Chooser<'a> = &'a dyn Fn(&Name, &[Candidate], Engine) -> Option<Source>;

/// What has just happened, in order. Only the first comes without `--with-state`.
pub enum Step<'a> {
    /// The plan holds every finding so far.
    Upgraded(&'a Analysis<'a>, &'a Upgrade),
    Locked(&'a [Change]),
    Proposed(Proposal<'a>),
    Migrated(&'a Tree, &'a Migration),
    /// With the findings that came after `Upgraded`.
    Verified(&'a [PlanRecord], &'a [Finding]),
}

/// Nothing is written without a `turn`.
pub fn run(
    estate: Estate,
    turn: Option<Turn>,
    request: &Request,
    chooser: Option<Chooser>,
    show: &mut dyn FnMut(Step),
) -> Result<Conclusion> {
    let turn = turn.as_ref();
    let Some(with_state) = &request.with_state else {
        let conclusion = upgrade_code(&estate, turn, request, &PerEngine::default(), chooser, show);
        // The process is about to end, and freeing a tree piece by piece is slow.
        std::mem::forget(estate);
        return conclusion;
    };
    // Whatever would stop the later steps is found out before a file is written.
    let engines = Engines::new(estate.settings, estate.ui, with_state.engine)?;
    let programs = engines.for_tree(&estate.tree)?;
    if request.mode != Mode::Write {
        return upgrade_code(&estate, turn, request, &programs, chooser, show);
    }
    with_state.consent.check_possible(estate.ui)?;
    verify::refuse_partial_plans()?;
    let upgraded = upgrade_code(&estate, turn, request, &programs, chooser, show)?;
    // What follows goes by what is on the disk now.
    continue_with_state(&estate.reload()?, &engines, with_state, upgraded.findings, show)
}

fn upgrade_code(
    estate: &Estate,
    turn: Option<&Turn>,
    request: &Request,
    programs: &PerEngine<Option<&Program>>,
    chooser: Option<Chooser>,
    show: &mut dyn FnMut(Step),
) -> Result<Conclusion> {
    // Excluded roots are no evidence for a source, but a change reaches them all the same.
    let with_excluded = estate.with_excluded_roots()?;
    // The sources are those of the fixed code, which may need one provider less and another one more.
    let fixes =
        if request.fix { fix::plan(&with_excluded.as_ref().unwrap_or(estate).model()) } else { LegacyFixes::default() };
    let fixed = (!fixes.changes.is_empty()).then(|| estate.after(&fixes.changes)).transpose()?;
    let estate = fixed.as_ref().unwrap_or(estate);
    let (analysis, hits) = resolve_names(estate, chooser);
    let options = upgrade::Options {
        home: Home { dir: places::home_plugin_dir(), may_write: request.home_plugins },
        pin: request.pin,
        will_lock: PerEngine::new(|engine| programs[engine].is_some_and(Program::has_lock_files)),
        target: PerEngine::new(|engine| {
            request.target.clone().or(programs[engine].map(|program| program.version.clone()))
        }),
        hits,
    };
    let survey = estate.complete(|| upgrade::survey(&analysis, &options));
    let mut plan = upgrade::plan(&analysis, survey, &options);
    fixes.join(&mut plan);
    let mut findings = std::mem::take(&mut plan.findings);
    let groups = groups::find(&analysis, &plan.rewrite.changes);
    match &with_excluded {
        Some(all) => note_outside_roots(estate, &groups::find(&all.analyse_without_lookups(), &plan.rewrite.changes)),
        None => note_outside_roots(estate, &groups),
    }
    if let Some(turn) = turn {
        findings.extend(turn.findings.iter().cloned());
        findings.extend(place_plugins(&mut plan.plugins, &estate.tree));
        let landings = turn.write(&estate.tree, &groups);
        let not_changed = turn::not_changed(&groups, &landings);
        findings.extend(landings.into_iter().flat_map(|landing| landing.findings));
        plan.rewrite.changes.retain(|change| !not_changed.contains(&change.file));
    }
    let conclusion = conclude(estate, &analysis, Job::Upgrade, findings);
    plan.findings = conclusion.findings;
    show(Step::Upgraded(&analysis, &plan));
    let would_write = !plan.rewrite.changes.is_empty() || !plan.plugins.is_empty();
    Ok(Conclusion { findings: plan.findings, ..conclusion }.declined(request.mode == Mode::Check && would_write))
}

fn note_outside_roots(estate: &Estate, groups: &[Group]) {
    let roots = groups.iter().flat_map(|group| &group.roots).map(|view| view.root);
    let outside: BTreeSet<_> = roots.filter(|root| root.role == Role::Around).map(|root| &root.path).collect();
    if !outside.is_empty() {
        estate.ui.note(&format!(
            "this also reaches {} outside PATH or excluded, where code and states have to follow: {}",
            count(outside.len(), "root"),
            listed(outside)
        ));
    }
}

/// Finds candidates for the unresolved names, and lets a person choose among them. Each choice may settle others.
fn resolve_names<'e>(estate: &'e Estate, chooser: Option<Chooser>) -> (Analysis<'e>, Hits) {
    const PARALLEL_SEARCHES: usize = 8;
    let analysis = estate.analyse();
    let names = unresolved::users(&analysis).map(|user| (estate.tree[user.module].engine, user.name.clone()));
    let names = Vec::from_iter(names.collect::<BTreeSet<_>>());
    let search = |(engine, name): &(Engine, Name)| {
        estate.registry(*engine).map(|registry| registry.search(name, *engine)).unwrap_or_default()
    };
    let hits: Hits = names.iter().cloned().zip(parallel::map_on_threads(&names, PARALLEL_SEARCHES, search)).collect();
    let Some(choose) = chooser else { return (analysis, hits) };
    let mut chosen = BTreeSet::new();
    for (engine, name) in &names {
        if !chosen.contains(name)
            && let Some(source) = choose(name, &unresolved::candidates(&analysis, *engine, name, &hits), *engine)
        {
            for engine in Engine::ALL {
                estate.inputs().on(engine).policy.map.insert(name.clone(), Box::new(source.on(engine)));
            }
            chosen.insert(name);
        }
    }
    if chosen.is_empty() { (analysis, hits) } else { (estate.analyse(), hits) }
}

fn continue_with_state(
    estate: &Estate,
    engines: &Engines,
    request: &WithState,
    earlier: Vec<Finding>,
    show: &mut dyn FnMut(Step),
) -> Result<Conclusion> {
    let analysis = estate.analyse();
    // This comes before any `init`, which would lock the newest versions.
    let mut to_lock = Vec::new();
    let with_state = readiness::choose_roots(&analysis, &[]).roots;
    let only_locked = analysis.roots.iter().filter(|view| !view.root.has_state() && view.root.lock.is_some());
    for view in with_state.into_iter().chain(only_locked) {
        let has_lock_files =
            !view.root.has_state() || engines.program_for(view.root, view.root.engine)?.has_lock_files();
        if has_lock_files && readiness::obstacles(&analysis, view).is_empty() {
            to_lock.push(view);
        }
    }
    let Locks { mut changes, mut findings, .. } = estate.complete(|| keep_versions(&estate.tree, &to_lock));
    findings.extend(files::write(&mut changes));
    show(Step::Locked(&changes));

    let migration = migrate::Request { engine: request.engine, consent: request.consent, dry_run: false };
    let migrated = migrate::migrate(estate, &analysis, engines, &migration, Code::IsValid, &mut |proposal| {
        show(Step::Proposed(proposal))
    })?;
    show(Step::Migrated(&estate.tree, &migrated.migration));
    findings.extend(migrated.findings);

    let was_declined = migrated.migration.ending == Ending::Declined;
    let settled: Vec<_> =
        analysis.roots.iter().filter(|view| !was_declined && migrated.settled.contains(&view.root.id)).collect();
    let plans = verify::plan_roots(engines, &settled, request.allow, verify::InitLocks::Keep)?;
    findings.extend(plans.findings);

    // Lines have moved since the earlier findings were made, so they are known again by their words.
    let known: HashSet<_> = earlier.iter().map(|finding| (finding.rule, &finding.message)).collect();
    let Conclusion { findings: mut later, incomplete, .. } = conclude(estate, &analysis, Job::StateApply, findings);
    later.retain(|finding| finding.rule != Rule::ModuleNotDownloaded);
    later.retain(|finding| !known.contains(&(finding.rule, &finding.message)));
    show(Step::Verified(&plans.records, &later));
    let conclusion = Conclusion { incomplete, ..Conclusion::of([earlier, later].concat()) };
    Ok(conclusion.failing_on_warning(estate.settings.fails_on_warning).declined(was_declined))
}
