//! `provup impact`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use super::{
    bump_modules,
    conclude::{Conclusion, Job, Status, conclude_graded},
    engine_limits::Ask,
    error::{Error, Result},
    gather::Estate,
    knowledge, releases, run_elsewhere,
};
use crate::{
    model::{finding::Finding, rule::Severity},
    plan::{
        analysis::Analysis,
        breaking::{impact, impact::Impact},
        calls::{
            blockers, blockers::Targets, choice, choice::Chooser, compatibility::Compatibility, pins::Pins, preview,
            published::Published, sites::Sites,
        },
        check, upgrades,
        upgrades::{CallUpgrade, Knowledge, RootUpgrade},
        versions::goal::Goal,
    },
    tree::Module,
};

pub struct Options {
    pub upgrades: upgrades::Options,
    /// Set if it is about the releases of modules, and not about providers.
    pub modules: Option<choice::Options>,
    /// The levels of the rules.
    pub grading: check::Options,
    pub fail_on: Severity,
    pub engine_path: Option<PathBuf>,
    /// Whether only some roots under PATH are looked at, which may well do without the provider.
    pub is_narrowed: bool,
}

impl Options {
    fn ask(&self) -> Ask<'_> {
        self.engine_path.as_ref().map_or(Ask::Nobody, Ask::Named)
    }
}

pub fn run(estate: &Estate, options: &Options) -> Result<(Impact, Status)> {
    let analysis = estate.analyse();
    let mut impact = match &options.modules {
        Some(modules) => of_modules(estate, &analysis, options, modules)?,
        None => of_providers(estate, &analysis, options)?,
    };
    let mut findings = std::mem::take(&mut impact.findings);
    findings.extend(impact.calls.iter().flat_map(|call| call.findings.clone()));
    let grade = |findings| check::grade(&estate.tree, findings, &options.grading);
    let Conclusion { findings, status, incomplete } = conclude_graded(estate, &analysis, Job::Impact, findings, grade);
    let fails = status == Status::Done && findings.iter().any(|finding| finding.severity <= options.fail_on);
    Ok((Impact { findings, incomplete, ..impact }, if fails { Status::NeedsAPerson } else { status }))
}

/// The calls that `look` compares with other releases, and the findings for those that it cannot.
fn compare_calls(
    estate: &Estate,
    analysis: &Analysis,
    ask: Ask,
    (compatibility, targets, options): (&Compatibility, &Targets, &choice::Options),
    look: impl Fn(&Chooser) -> (Vec<CallUpgrade>, Vec<Finding>),
) -> Result<(Vec<CallUpgrade>, Vec<Finding>)> {
    let read = |module: &Module| estate.read_code(module);
    let sites = &Sites::find(analysis, &mut Pins::new(&estate.tree, &read));
    bump_modules::check_names(sites, options)?;
    releases::with_crossings(estate, sites, compatibility.published, ask, |crossings| {
        let chooser = Chooser { crossings, sites, compatibility, options, targets, stuck: &BTreeMap::new() };
        releases::complete(estate, compatibility.published, || look(&chooser))
    })
}

fn of_modules(estate: &Estate, analysis: &Analysis, options: &Options, modules: &choice::Options) -> Result<Impact> {
    let (published, knowledge) = (Published::default(), Knowledge::default());
    let find_breaks = knowledge::break_finder(estate, &knowledge);
    let basis = (&Compatibility::new(&published, &find_breaks), &Targets::new(), modules);
    let (calls, mut findings) = compare_calls(estate, analysis, options.ask(), basis, preview::of_modules)?;
    findings.extend(published.failures("its modules were not compared"));
    Ok(Impact { calls, findings, ..Impact::default() })
}

fn of_providers(estate: &Estate, analysis: &Analysis, options: &Options) -> Result<Impact> {
    let chosen = upgrades::chosen(analysis, &options.upgrades.filter);
    let providers: BTreeSet<_> = chosen.iter().map(|(view, address, _)| view.facts.short(address)).collect();
    if providers.is_empty()
        && !options.is_narrowed
        && !options.upgrades.filter.is_empty()
        && estate.tree.findings.is_empty()
        && analysis.is_complete()
    {
        return Err(run_elsewhere::or_unused(estate));
    }
    if !options.is_narrowed {
        run_elsewhere::note(estate)?;
    }
    Error::if_several(
        providers,
        options.upgrades.from.is_some(),
        options.upgrades.to.as_ref().is_some_and(|to| *to != Goal::NextMajor),
    )?;

    let mut knowledge = Knowledge::default();
    knowledge::add_recipes(&mut knowledge, estate, chosen.iter().map(|(_, address, _)| address))?;
    let planned: Vec<_> = estate.complete(|| {
        chosen
            .iter()
            .map(|(view, address, need)| {
                upgrades::plan(view, address, need, &options.upgrades, &knowledge.recipes[address])
            })
            .collect()
    });
    let mut findings = upgrades::overlooked(&chosen);
    let upgrades: Vec<RootUpgrade> =
        planned.into_iter().filter_map(|step| step.map_err(|refusal| findings.push(*refusal)).ok()).collect();
    knowledge::add_schemas(&mut knowledge, estate, &upgrades, options.engine_path.as_ref())?;
    let mut impact = knowledge::with_surveyor(estate, &knowledge, &upgrades, options.ask(), impact::assess);
    impact.findings.append(&mut findings);
    let published = Published::default();
    let find_breaks = knowledge::break_finder(estate, &knowledge);
    let compatibility = Compatibility::new(&published, &find_breaks);
    let targets = blockers::targets(&upgrades);
    let found = releases::complete(estate, &published, || blockers::find(analysis, &compatibility, &targets))?;
    if !found.is_empty() {
        let blockers: Vec<_> = found.iter().map(|(blocker, _)| blocker.clone()).collect();
        let basis = (&compatibility, &targets, &choice::Options { only_blockers: true, ..choice::Options::default() });
        (impact.calls, findings) =
            compare_calls(estate, analysis, options.ask(), basis, |chooser| preview::of_blockers(chooser, &blockers))?;
        impact.findings.append(&mut findings);
        impact.add_blockers(found);
    }
    Ok(impact)
}
