//! Which roots' states may be migrated.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::{
    model::{finding::Finding, location::Location, rule::Rule},
    plan::{
        analysis::{Analysis, RootView},
        legacy,
        sources::{resolve::Meaning, unresolved, unresolved::Hits},
    },
    tree::{Root, Runner, Tree},
};

/// The roots that have a backend or a state, or that PATH names.
pub struct Chosen<'v, 'a> {
    pub roots: Vec<&'v RootView<'a>>,
    /// One for each root that cannot be run yet.
    pub skipped: Vec<Finding>,
}

pub fn choose_roots<'v, 'a>(analysis: &'v Analysis<'a>, named: &[PathBuf]) -> Chosen<'v, 'a> {
    let has_state = |view: &&RootView| view.root.has_state() || named.contains(&view.root.dir);
    let is_absent = |view: &&RootView| view.root.unit().is_some_and(|unit| !unit.exists);
    let runnable = analysis.under_path().filter(|view| !matches!(view.root.runner, Runner::Stacks));
    let (not_generated, roots): (Vec<_>, Vec<_>) = runnable.filter(has_state).partition(is_absent);
    let skipped = |view: &RootView| {
        let message = "this unit of a stack has not been generated, so its states were passed over";
        let help = "run `terragrunt stack generate`, then run this again";
        Finding::new(Rule::StateSkipped, Location::whole(view.root.path.clone()), message, help)
    };
    Chosen { roots, skipped: not_generated.into_iter().map(skipped).collect() }
}

/// What must be fixed before a root's state is touched: a state follows code that is read, resolved and upgraded.
pub fn obstacles(analysis: &Analysis, view: &RootView) -> Vec<Finding> {
    let facts = view.facts;
    let tree = analysis.tree;
    let mut findings = Vec::new();
    let mut hold_back = |at: Location, problem: String, help: &str| {
        findings.push(Finding::new(
            Rule::NotUpgraded,
            at,
            format!("the states of {} stay as they are: {problem}", view.root.path),
            help,
        ));
    };
    if !view.is_readable() || view.root.states.iter().any(|file| file.state.is_none()) {
        hold_back(
            Location::whole(view.root.path.clone()),
            "a file of it is unreadable or invalid".to_owned(),
            "fix the file that the other finding names",
        );
    }
    if view.module.is_partial() {
        let problem = "not all that the unit runs is known".to_owned();
        hold_back(Location::whole(view.root.path.clone()), problem, "fix what the other finding about this unit names");
    }
    let is_here = |at: &&Location| {
        view.closure.iter().any(|&id| at.path.rsplit_once('/').map_or(".", |(dir, _)| dir) == &*tree[id].path)
    };
    if let Some(at) = analysis.resolution.conflicts().filter_map(|conflict| conflict.at.as_ref()).find(is_here) {
        hold_back(at.clone(), "its modules disagree about a provider".to_owned(), "`provup check` says where");
    }
    let mut unknown = Vec::new();
    for (&id, (name, requirement)) in
        view.closure.iter().flat_map(|id| tree[*id].requirements.iter().map(move |entry| (id, entry)))
    {
        match analysis.resolution.meaning(id, name) {
            Meaning::Known(choice) if choice.address == requirement.address_today(name, facts.engine) => {}
            Meaning::Known(choice) => {
                let problem = format!("the code does not yet say that `{name}` is {}", facts.short(&choice.address));
                hold_back(
                    requirement.at().clone(),
                    problem,
                    "run `provup upgrade` first, with the same --map and --move",
                );
            }
            Meaning::Unresolved => {
                unknown.push(unresolved::finding(analysis, facts.engine, name, requirement.at(), &Hits::new()))
            }
            _ => hold_back(
                requirement.at().clone(),
                format!("its modules disagree about `{name}`"),
                "`provup upgrade --dry-run` says where",
            ),
        }
    }
    findings.extend(unknown);
    findings.extend(view.root.links_out.iter().map(|link| link_out(tree, view.root, link)));
    findings
}

/// Holds back a root that `engine` could not validate. Where `legacy-expression` has spoken, the engine's words go.
pub fn report_invalid(view: &RootView, engine: &str, findings: &mut Vec<Finding>) {
    let known: Vec<_> = view.modules().flat_map(legacy::findings::of_module).collect();
    let line = |finding: &Finding| finding.at.as_ref().map(Location::to_string);
    let lines: BTreeSet<_> = known.iter().filter_map(line).collect();
    findings
        .retain(|finding| finding.rule != Rule::EngineFailed || line(finding).is_none_or(|at| !lines.contains(&at)));
    let help = if known.iter().any(|finding| finding.safety.is_some()) {
        "run this again with --fix, and correct by hand what it leaves"
    } else {
        "fix what the other findings name, then run this again"
    };
    let message = format!("the states of {} stay as they are: its code does not pass {engine}", view.root.path);
    findings.push(Finding::new(Rule::NotUpgraded, Location::whole(view.root.path.clone()), message, help));
}

pub fn link_out(tree: &Tree, root: &Root, link: &Path) -> Finding {
    let message = format!(
        "the states of {} stay as they are: this is a link that leads out of PATH and its repository",
        root.path
    );
    let help = "name the directory that it leads to as a PATH too, or replace the link";
    Finding::new(Rule::NotUpgraded, Location::whole(tree.shown(link)), message, help)
}
