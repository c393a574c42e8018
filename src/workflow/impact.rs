//! `provup impact`.

use std::{collections::BTreeSet, path::PathBuf};

use super::{
    conclude::{Conclusion, Job, Status, conclude_graded},
    engine_limits::Ask,
    error::{Error, Result},
    gather::Estate,
    knowledge, releases, run_elsewhere,
};
use crate::{
    model::rule::Severity,
    plan::{
        breaking::{impact, impact::Impact},
        calls::{blockers, compatibility::Compatibility, published::Published},
        check, upgrades,
        upgrades::{Knowledge, RootUpgrade},
        versions::goal::Goal,
    },
};

pub struct Options {
    pub upgrades: upgrades::Options,
    /// The levels of the rules.
    pub grading: check::Options,
    pub fail_on: Severity,
    pub engine_path: Option<PathBuf>,
    /// Whether only some roots under PATH are looked at, which may well do without the provider.
    pub is_narrowed: bool,
}

pub fn run(estate: &Estate, options: &Options) -> Result<(Impact, Status)> {
    let analysis = estate.analyse();
    let chosen = upgrades::chosen(&analysis, &options.upgrades.filter);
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
    let ask = options.engine_path.as_ref().map_or(Ask::Nobody, Ask::Named);
    let mut impact = knowledge::with_surveyor(estate, &knowledge, &upgrades, ask, impact::assess);
    findings.append(&mut impact.findings);
    let published = Published::default();
    let find_breaks = knowledge::break_finder(estate, &knowledge);
    let compatibility = Compatibility::new(&published, &find_breaks);
    let targets = blockers::targets(&upgrades);
    for (blocker, finding) in
        releases::complete(estate, &published, || blockers::find(&analysis, &compatibility, &targets))?
    {
        impact.blockers.push(blocker);
        findings.push(finding);
    }

    let grade = |findings| check::grade(&estate.tree, findings, &options.grading);
    let Conclusion { findings, status, incomplete } = conclude_graded(estate, &analysis, Job::Impact, findings, grade);
    let fails = status == Status::Done && findings.iter().any(|finding| finding.severity <= options.fail_on);
    Ok((Impact { findings, incomplete, ..impact }, if fails { Status::NeedsAPerson } else { status }))
}
