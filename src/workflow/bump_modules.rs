//! `provup bump --modules`: raises the calls, and plans providers and lock files on the tree as it would then be.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
};

use super::{
    engine_limits::Ask,
    error::{Error, Result},
    gather::Estate,
    knowledge, releases,
};
use crate::{
    model::{
        finding::{Finding, sort_and_dedup},
        words::rough_duration,
    },
    plan::{
        analysis::Analysis,
        breaking::survey,
        calls::{
            blockers, choice,
            choice::Chooser,
            compatibility::Compatibility,
            crossings::{Crossings, Written},
            locks,
            locks::RootBeforeAndAfter,
            pins::Pins,
            provider_targets,
            published::Published,
            raise,
            raise::Raised,
            sites::Sites,
            step::CallStep,
        },
        edit::{change, change::Change},
        upgrades::Knowledge,
        versions::{bump, bump::Bump, goal::Goal},
    },
    tree::{Module, RootId},
};

pub(super) struct Request<'r> {
    pub calls: &'r choice::Options,
    pub providers: &'r bump::Options,
    pub engine_path: Option<&'r PathBuf>,
    /// The rest of the bump, for any tree.
    pub plan_providers: &'r dyn Fn(&Estate, &Analysis, &bump::Options) -> Result<Bump>,
}

#[derive(Default)]
pub(super) struct Planned {
    /// With the changes of the calls among its own.
    pub bump: Bump,
    pub steps: Vec<CallStep>,
    /// The servers that did not list or send their releases. With any, nothing is changed.
    pub failures: Vec<Finding>,
}

pub(super) fn plan(estate: &Estate, analysis: &Analysis, request: &Request) -> Result<Planned> {
    let read = |module: &Module| estate.read_code(module);
    let sites = Sites::find(analysis, &mut Pins::new(&estate.tree, &read));
    check_names(&sites, request.calls)?;
    let published = Published::default();
    releases::with_crossings(
        estate,
        &sites,
        &published,
        request.engine_path.map_or(Ask::OnPath, Ask::Named),
        |crossings| plan_sites(estate, analysis, request, &sites, &published, crossings),
    )
}

/// A provider may not get as far as a module was raised for, and a lock file may not be able to follow. Then the calls
/// are planned again with less. Aims only go down and roots only get stuck, so it ends.
fn plan_sites(
    estate: &Estate,
    analysis: &Analysis,
    request: &Request,
    sites: &Sites,
    published: &Published,
    crossings: &Crossings,
) -> Result<Planned> {
    let tree = &estate.tree;
    let mut providers = request.providers.clone();
    let mut aims = if request.calls.only_blockers {
        estate.complete(|| provider_targets::first(analysis, &providers))
    } else {
        Vec::new()
    };
    let mut knowledge = Knowledge::default();
    let (mut stuck, mut refusals, mut held_steps) = (BTreeMap::new(), Vec::new(), Vec::new());
    loop {
        let with_calls: Vec<_> = aims.iter().filter(|aim| !sites.roots[&aim.root].uses.is_empty()).cloned().collect();
        knowledge::add_recipes(&mut knowledge, estate, with_calls.iter().map(|aim| &aim.versions.address))?;
        knowledge::add_schemas(&mut knowledge, estate, &with_calls, request.engine_path)?;
        let find_breaks = knowledge::break_finder(estate, &knowledge);
        let compatibility = Compatibility::new(published, &find_breaks);
        let targets = blockers::targets(&aims);
        let chooser = Chooser {
            crossings,
            sites,
            compatibility: &compatibility,
            options: request.calls,
            targets: &targets,
            stuck: &stuck,
        };
        let mut raised = releases::complete(estate, published, || raise::plan(&chooser))?;
        let failures = published.failures("nothing was changed");
        if !failures.is_empty() {
            return Ok(Planned { failures, ..Planned::default() });
        }
        let Some(Written { changes, fixed }) = crossings.write(tree, &raised.raises, request.calls.fix) else {
            continue;
        };
        refusals.append(&mut raised.refusals);
        held_steps.extend(raised.steps.iter().filter(|step| step.from == step.to).cloned());
        provider_targets::pass_on(&mut providers, tree, &aims, &raised);

        let (mut bump, failed) = on_new_releases(estate, analysis, &raised, &changes, &providers, request)?;
        if estate.failed_lookups().next().is_some() {
            return Ok(Planned::default());
        }
        if provider_targets::lower(&mut aims, &mut providers, analysis, &bump) {
            refusals.extend(bump.causes_of_holds);
            continue;
        }
        if failed.keys().any(|root| !stuck.contains_key(root)) {
            for (root, findings) in failed {
                stuck.insert(root, format!("the root {} could not follow", tree[root].path));
                refusals.extend(findings);
            }
            continue;
        }
        if let Some(age) = published.greatest_age() {
            estate.ui.note(&format!(
                "the releases of modules are from the cache, the oldest from {} ago",
                rough_duration(age)
            ));
        }
        bump.findings.extend(survey::unchecked(tree, &knowledge, &with_calls));
        bump.findings.extend(refusals.into_iter().chain(raised.findings));
        if request.calls.fix.is_some() {
            let all = bump.fixed.get_or_insert_default();
            all.extend(fixed);
            sort_and_dedup(all);
        }
        // A call that stood in the way of an earlier aim is no part of the last plan.
        let mut steps = raised.steps;
        steps.extend(held_steps);
        let mut by_call = BTreeMap::<_, CallStep>::new();
        for mut step in steps {
            let roots = std::mem::take(&mut step.roots);
            by_call
                .entry((step.at.clone(), step.module.clone(), step.from.clone()))
                .or_insert(step)
                .roots
                .extend(roots);
        }
        let steps = by_call.into_values().collect();
        return Ok(Planned { bump, steps, failures });
    }
}

pub(super) fn check_names(sites: &Sites, options: &choice::Options) -> Result<()> {
    let uses = || sites.list.iter().flat_map(|site| site.under_path());
    if let Some(unused) = options.modules.iter().find(|pattern| !uses().any(|call| pattern.matches(call))) {
        return Err(Error::UnusedModule(unused.to_string()));
    }
    let named = uses().filter(|call| options.covers(call));
    let packages: BTreeMap<_, _> = named.filter_map(|call| Some((call.package_name()?, call.module()))).collect();
    let has_version = !options.only_blockers && options.to.as_ref().is_some_and(|to| *to != Goal::NextMajor);
    if has_version && packages.len() > 1 {
        Err(Error::SeveralModules(packages.into_values().collect()))
    } else {
        Ok(())
    }
}

/// The whole bump, in terms of the tree as it is, and the roots that cannot follow their calls.
fn on_new_releases(
    estate: &Estate,
    analysis: &Analysis,
    raised: &Raised,
    changes: &[Change],
    providers: &bump::Options,
    request: &Request,
) -> Result<(Bump, BTreeMap<RootId, Vec<Finding>>)> {
    let plan_providers = |estate: &Estate, analysis: &Analysis| match request.calls.only_blockers {
        true => (request.plan_providers)(estate, analysis, providers),
        false => Ok(Bump::default()),
    };
    if changes.is_empty() {
        return Ok((plan_providers(estate, analysis)?, BTreeMap::new()));
    }
    let later = estate.after(changes)?;
    let later_analysis = later.analyse();
    let mut bump = plan_providers(&later, &later_analysis)?;
    if request.calls.only_blockers && bump.steps.is_empty() {
        // The editor refused the providers' part, and the calls were raised only for its sake.
        let findings = std::mem::take(&mut bump.findings);
        return Ok((bump, raised.roots.iter().map(|&root| (root, findings.clone())).collect()));
    }
    let later_views: HashMap<_, _> = later_analysis.under_path().map(|view| (&view.root.dir, view)).collect();
    let pairs = analysis.under_path().filter(|view| raised.roots.contains(&view.root.id)).filter_map(|view| {
        Some(RootBeforeAndAfter {
            before: (analysis, view),
            after: (&later_analysis, later_views.get(&view.root.dir)?),
        })
    });
    let pairs: Vec<_> = pairs.collect();
    let follow = |pair| locks::follow(pair, &bump, &providers.platforms);
    let update: Vec<_> = later.complete(|| pairs.iter().map(follow).collect());

    let mut failed = BTreeMap::new();
    for (RootBeforeAndAfter { before: (_, view), after: (_, later_view) }, update) in pairs.iter().zip(update) {
        match update {
            Ok(update) => update.add_to(&mut bump),
            Err(findings) => drop(failed.insert(view.root.id, later_view.relocate(findings))),
        }
    }
    change::put_after(changes, &mut bump.changes);
    let ids: HashMap<_, _> = estate.tree.all_roots().map(|root| (&root.dir, root.id)).collect();
    for steps in [&mut bump.steps, &mut bump.outside_steps] {
        steps.retain_mut(|step| ids.get(&later.tree[step.root].dir).map(|&id| step.root = id).is_some());
    }
    bump.needs_plan.retain_mut(|(root, _)| ids.get(&later.tree[*root].dir).map(|&id| *root = id).is_some());
    bump.staying.retain_mut(|it| ids.get(&later.tree[it.root].dir).map(|&id| it.root = id).is_some());
    for findings in [&mut bump.findings, &mut bump.causes_of_holds] {
        *findings = findings.drain(..).flat_map(|finding| later.tree.remote_calls.relocate(finding, None)).collect();
    }
    Ok((bump, failed))
}
