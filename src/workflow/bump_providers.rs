//! Plans the providers' part of a bump, with the fixes of the code.

use std::{collections::BTreeSet, path::PathBuf};

use super::{
    engine_limits::Ask,
    error::{Error, Result},
    gather::Estate,
    knowledge, run_elsewhere, staging,
};
use crate::{
    model::finding::sort_and_dedup,
    plan::{
        analysis::Analysis,
        breaking::AllowedFixes,
        upgrades::{Knowledge, RootUpgrade},
        versions::{
            bump,
            bump::{
                Bump, CodeFixes, fixing,
                fixing::Fixing,
                holds::Holds,
                older_versions::{Schemas, Slowest, UncheckedFloor},
            },
            goal::Goal,
        },
    },
};

pub(super) fn plan(
    estate: &Estate,
    analysis: &Analysis,
    asked: &bump::Options,
    engine_path: Option<&PathBuf>,
) -> Result<Bump> {
    let mut asked = asked.clone();
    let mut bump = estate.complete(|| bump::plan(analysis, &asked, &CodeFixes::default()));
    let unread = Holds::for_unread_units(&estate.tree, &bump).roots;
    if !unread.is_empty() && !asked.force {
        asked.holds.extend(unread);
        bump = estate.complete(|| bump::plan(analysis, &asked, &CodeFixes::default()));
    }
    let providers: BTreeSet<_> =
        bump.steps.iter().map(|step| step.address.source(estate.tree[step.root].engine).to_string()).collect();
    if providers.is_empty() && !asked.filter.is_empty() && bump.findings.is_empty() && analysis.is_complete() {
        return Err(run_elsewhere::or_unused(estate));
    }
    run_elsewhere::note(estate)?;
    Error::if_several(providers, asked.from.is_some(), asked.to.as_ref().is_some_and(|to| *to != Goal::NextMajor))?;
    // An old answer from the cache is no ground for writing.
    if estate.failed_lookups().next().is_some() {
        return Ok(Bump::default());
    }
    let mut bump = match asked.fix {
        None => bump,
        Some(allowed) => Fixer {
            estate,
            analysis,
            engine_path,
            allowed,
            knowledge: Knowledge::default(),
            unchecked_floors: BTreeSet::new(),
        }
        .plan(&asked, bump)?,
    };
    if asked.staged {
        bump.findings.extend(staging::findings(estate, &bump));
    }
    Ok(bump)
}

struct Fixer<'f> {
    estate: &'f Estate<'f>,
    analysis: &'f Analysis<'f>,
    engine_path: Option<&'f PathBuf>,
    allowed: AllowedFixes,
    knowledge: Knowledge,
    unchecked_floors: BTreeSet<UncheckedFloor>,
}

impl Fixer<'_> {
    /// A root that is held in place may hold back others, so all is planned again. Holds are only added, so it ends.
    fn plan(mut self, asked: &bump::Options, mut bump: Bump) -> Result<Bump> {
        let mut options = asked.clone();
        let mut causes_of_holds = Vec::new();
        loop {
            let (fixed, mut holds) = self.plan_once(&options, bump)?;
            holds.roots.retain(|root, _| !options.holds.get(root).is_some_and(|hold| hold.is_in_place()));
            if holds.roots.is_empty() {
                for UncheckedFloor { address, floor, checked } in &self.unchecked_floors {
                    self.estate.ui.note(&format!(
                        "fixed code still admits {} {floor}, but the oldest release at hand to check it against was {checked}",
                        address.source(self.estate.tree.engine)
                    ));
                }
                return Ok(Bump { causes_of_holds, ..fixed });
            }
            options.holds.extend(holds.roots);
            causes_of_holds.extend(holds.findings);
            bump = self.estate.complete(|| bump::plan(self.analysis, &options, &CodeFixes::default()));
        }
    }

    /// Fixing raises floors, which may hold roots back, which changes what has to be fixed. Targets only go down, so it ends.
    fn plan_once(&mut self, options: &bump::Options, mut bump: Bump) -> Result<(Bump, Holds)> {
        let Self { estate, analysis, allowed, .. } = *self;
        let ask = self.engine_path.map_or(Ask::OnPath, Ask::Named);
        let (mut fixing, mut code_fixes) = (Fixing::default(), CodeFixes::default());
        let upgrades = loop {
            let upgrades = fixing::upgrades(analysis, &bump, options);
            self.learn(&upgrades)?;
            knowledge::with_surveyor(estate, &self.knowledge, &upgrades, ask, |surveyor| {
                fixing.update(analysis, surveyor, &upgrades, allowed);
            });
            if options.staged {
                fixing.slowest = Slowest::new(analysis, &bump);
                let fixes = fixing.fixes(&estate.tree);
                let holds =
                    self.with_schemas(|schemas| Holds::for_staying_roots(&estate.tree, &fixes, schemas, &upgrades))?;
                if !holds.roots.is_empty() {
                    return Ok((bump, holds));
                }
            }
            if !fixing.add_floors(&estate.tree, &mut code_fixes) {
                break upgrades;
            }
            bump = estate.complete(|| bump::plan(analysis, options, &code_fixes));
        };
        let fixes = fixing.fixes(&estate.tree);
        (code_fixes.lowest, self.unchecked_floors) = self.with_schemas(|schemas| {
            (schemas.lowest(&fixes, fixing.value_floors(), &upgrades), schemas.unchecked.clone())
        })?;
        let outside = fixing::outside_upgrades(analysis, &bump, options);
        self.learn(&outside)?;
        let (mut fixed, left, needs_plan, holds) =
            knowledge::with_surveyor(estate, &self.knowledge, &upgrades, ask, |surveyor| {
                let mut holds = fixing.drop_unmet(surveyor, &bump, &upgrades, allowed);
                fixing.add_holds(&mut holds, analysis, surveyor, &upgrades, options, allowed);
                let needs_plan = fixing.needs_plan(surveyor, &upgrades);
                let (fixed, left) = fixing.finish(surveyor, &upgrades, &mut code_fixes);
                if holds.roots.is_empty() {
                    holds.for_outside_roots(surveyor, options, &outside, &fixed);
                }
                (fixed, left, needs_plan, holds)
            });
        let mut bump = estate.complete(|| bump::plan(analysis, options, &code_fixes));
        // A plan that the editor refused has no steps, and changes nothing.
        if !bump.steps.is_empty() {
            sort_and_dedup(&mut fixed);
            bump.fixed = Some(fixed);
            bump.findings.extend(left);
            bump.needs_plan = needs_plan;
        }
        Ok((bump, holds))
    }

    /// Runs `work` and fetches the schemas that it asked for, until it asks for no new one.
    fn with_schemas<T>(&mut self, work: impl Fn(&mut Schemas) -> T) -> Result<T> {
        loop {
            let mut schemas = Schemas::new(self.analysis, &self.knowledge);
            let result = work(&mut schemas);
            match schemas.missing() {
                missing if missing.is_empty() => return Ok(result),
                missing => self.learn(&missing)?,
            }
        }
    }

    fn learn(&mut self, upgrades: &[RootUpgrade]) -> Result<()> {
        let addresses = upgrades.iter().map(|upgrade| &upgrade.versions.address);
        knowledge::add_recipes(&mut self.knowledge, self.estate, addresses)?;
        knowledge::add_schemas(&mut self.knowledge, self.estate, upgrades, self.engine_path)
    }
}
