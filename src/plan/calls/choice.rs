//! Chooses the release for one site.

use std::collections::BTreeMap;

use super::{
    blockers,
    blockers::Targets,
    compatibility::Compatibility,
    crossings::{Crossings, is_fixed},
    engine_clash,
    filter::ModulePattern,
    published::{Release, Unknown},
    remote_call,
    remote_call::RemoteCall,
    remote_code::Requirements,
    root_constraints::RootConstraints,
    search,
    sites::{Site, SiteId, Sites},
    spelling,
};
use crate::{
    model::{
        edit::Safety, finding::Finding, module_constraint::ModuleConstraint, module_release::ModuleRelease, rule::Rule,
        version::Version,
    },
    plan::{
        upgrades::Versions,
        versions::{bump::raise::Eagerness, goal::Goal},
    },
    tree::{Role, RootId},
};

#[derive(Default)]
pub struct Options {
    /// With none, every module is meant.
    pub modules: Vec<ModulePattern>,
    /// Whether only the modules that block a provider are raised. Then `to` and `major` are about the provider.
    pub only_blockers: bool,
    pub to: Option<Goal>,
    pub major: bool,
    pub force: bool,
    /// The least safe fixes that are made.
    pub fix: Option<Safety>,
    /// Whether every root that the bump reaches is going to be verified.
    pub verifies: bool,
    /// Whether the roots outside PATH stay as they are.
    pub staged: bool,
}

impl Options {
    pub fn may_cross_major(&self) -> bool {
        self.major || self.to.is_some()
    }

    pub fn covers(&self, call: &RemoteCall) -> bool {
        self.modules.is_empty() || self.modules.iter().any(|pattern| pattern.matches(call))
    }
}

#[derive(Clone, PartialEq)]
pub struct NewRelease {
    /// What `init` takes once `text` is there.
    pub release: ModuleRelease,
    pub text: String,
}

#[derive(Default)]
pub struct Choice {
    pub new_release: Option<NewRelease>,
    /// Why it gets less than was asked for, and the next step.
    pub held: Option<(String, String)>,
    /// The newest release, if only `--major` stands in the way.
    pub next_major: Option<Version>,
    /// What the new release changes, or would, without what the fixes settle.
    pub findings: Vec<Finding>,
}

/// What the other sites have come to. One that is being chosen and has no entry yet has no say.
pub type Decided = BTreeMap<SiteId, Option<NewRelease>>;

pub struct Chooser<'c, 'x> {
    pub crossings: &'c Crossings<'x>,
    pub sites: &'c Sites<'c>,
    pub compatibility: &'c Compatibility<'c>,
    pub options: &'c Options,
    pub targets: &'c Targets,
    /// The roots in which nothing may change, and why.
    pub stuck: &'c BTreeMap<RootId, String>,
}

const BY_HAND: &str = "change what holds it by hand, or leave the module where it is";

fn held(cause: impl Into<String>) -> Unknown {
    Unknown::because(cause, BY_HAND)
}

impl<'c> Chooser<'c, '_> {
    pub fn choose(&self, id: SiteId, decided: &Decided) -> Choice {
        let mut choice = Choice::default();
        if let Err(Unknown::Because { cause, help }) = self.fill(&mut choice, id, decided) {
            choice.held = Some((cause, help));
        }
        choice
    }

    /// The oldest release that any of its roots runs, and all that there are.
    pub fn current_and_all(&self, site: &Site) -> Result<(ModuleRelease, &'c [ModuleRelease]), Unknown> {
        let mut oldest = self.compatibility.published.list(site.first())?;
        for call in site.uses() {
            oldest.0 = oldest.0.min(self.compatibility.published.list(call)?.0);
        }
        Ok(oldest)
    }

    fn fill(&self, choice: &mut Choice, id: SiteId, decided: &Decided) -> Result<(), Unknown> {
        let site = &self.sites.list[id];
        let (current, releases) = self.current_and_all(site)?;
        let old = &site.first().request.constraint;
        let mut candidates = remote_call::onwards(releases, &current);
        candidates.retain(|release| !old.rules_out(&release.version));
        // A later round may only lower what an earlier one chose, so that they end.
        let ceiling = decided
            .get(&id)
            .map(|new_release| new_release.as_ref().map_or(&current, |new_release| &new_release.release));
        let (target, most) = match self.options.only_blockers {
            true => (self.unblocking(id, &current, &candidates, decided)?, None),
            false => {
                let asked = self.asked(choice, &current, releases, candidates)?;
                if let Some(newest) = asked.last().filter(|newest| ***newest != current)
                    && let Some(gone) = self.crossings.gone(site.first(), newest)?
                {
                    choice.findings.push(gone);
                    return Err(held(format!("{} no longer has that submodule", newest.version)));
                }
                (self.newest_that_fits(choice, id, &current, &asked, decided)?, asked.last().copied())
            }
        };
        let target = target.min(ceiling.unwrap_or(target));
        let mut new_release = NewRelease { release: target.clone(), text: spelling::exactly(target) };
        if target.tag().is_none() {
            let is_wide = self.options.only_blockers || self.options.may_cross_major();
            let eagerness = if is_wide { Eagerness::All } else { Eagerness::WithinMajor };
            let raised = spelling::raised(&old.to_string(), &target.version, eagerness);
            // Modules have no lock file, so a range stands for the newest release that it admits.
            let newest =
                |constraint: &ModuleConstraint| releases.iter().rfind(|release| constraint.allows(&release.version));
            if let Some((raised, taken)) = raised.as_ref().and_then(|raised| Some((raised, newest(raised)?))) {
                let is_asked =
                    most.is_none_or(|most| self.options.major || taken.version.major() <= most.version.major());
                if taken == target
                    || (is_asked && ceiling.is_none_or(|most| taken <= most) && self.is_sound(id, taken, decided)?)
                {
                    new_release = NewRelease { release: taken.clone(), text: raised.to_string() };
                } else if !self.options.only_blockers && newest(old) == Some(taken) {
                    return Ok(());
                }
            }
        }
        let is_there = new_release.release == current;
        if is_there && (target.tag().is_some() || new_release.text == old.to_string() || site.pin().is_err()) {
            return Ok(());
        }
        site.pin().map_err(|why| held(format!("{} was not written, since {why}", new_release.release.version)))?;
        let findings = if is_there { Vec::new() } else { self.findings(id, &new_release.release, decided)? };
        if let Some(rule) = findings.iter().find(|finding| self.holds(id, finding)).map(|finding| finding.rule) {
            choice.findings = findings;
            let cause = format!("the call does not fit {}", new_release.release.version);
            return Err(Unknown::because(cause, format!("settle what `{}` names, or pass --force", rule.id())));
        }
        choice.findings = findings.into_iter().filter(|finding| !is_fixed(finding, self.options.fix)).collect();
        choice.new_release = Some(new_release);
        Ok(())
    }

    /// The first release that lets every root of the site have its targets.
    fn unblocking<'r>(
        &self,
        id: SiteId,
        current: &ModuleRelease,
        candidates: &[&'r ModuleRelease],
        decided: &Decided,
    ) -> Result<&'r ModuleRelease, Unknown> {
        let of_root = |call: &'c RemoteCall<'c>| self.targets_of(call).iter().map(move |versions| (call, versions));
        let targets: Vec<_> = self.sites.list[id].uses().flat_map(of_root).collect();
        let first = self.compatibility.first_fit_release(&targets, current, candidates)?;
        match self.obstacle(id, first, decided)? {
            Some(why) => Err(held(format!("{} is the first release that works with it, but it {why}", first.version))),
            None => Ok(first),
        }
    }

    /// The releases that `--to` and `--major` leave, oldest first.
    pub(super) fn asked<'r>(
        &self,
        choice: &mut Choice,
        current: &ModuleRelease,
        releases: &'r [ModuleRelease],
        mut candidates: Vec<&'r ModuleRelease>,
    ) -> Result<Vec<&'r ModuleRelease>, Unknown> {
        let at = &current.version;
        let newest = candidates.last().map_or(at, |release| &release.version).clone();
        match &self.options.to {
            Some(goal) if goal.is_below(at) => return Err(held("`bump` never lowers a version")),
            Some(Goal::Version(to)) => {
                let is_named = |release: &&ModuleRelease| release.version == *to && release.is_in_series_of(current);
                candidates = Vec::from_iter(releases.iter().find(is_named));
            }
            Some(Goal::Major(major)) => candidates.retain(|release| release.version.major() == *major),
            Some(Goal::NextMajor) => {
                let next = candidates.iter().map(|release| release.version.major()).find(|major| *major > at.major());
                candidates.retain(|release| release.version.major() == next.unwrap_or(at.major()));
            }
            None if self.options.major => {}
            None => {
                choice.next_major = Some(newest).filter(|newest| newest.major() > at.major());
                candidates.retain(|release| release.version.major() == at.major());
            }
        }
        match (&self.options.to, candidates.is_empty()) {
            (Some(goal), true) => Err(held(format!("it has no release for `--to {goal}`"))),
            (None, true) => Err(held(format!("no release from {at} on is published"))),
            (_, false) => Ok(candidates),
        }
    }

    /// A later release is taken to ask for no less than an earlier one.
    fn newest_that_fits<'r>(
        &self,
        choice: &mut Choice,
        id: SiteId,
        current: &ModuleRelease,
        asked: &[&'r ModuleRelease],
        decided: &Decided,
    ) -> Result<&'r ModuleRelease, Unknown> {
        let obstacle =
            |release: &ModuleRelease| if release == current { Ok(None) } else { self.obstacle(id, release, decided) };
        let (newest, earlier) = asked.split_last().ok_or(Unknown::Pending)?;
        let Some(why) = obstacle(newest)? else { return Ok(newest) };
        let why = format!("{} {why}", newest.version);
        let fitting = search::bisect(earlier, |release| obstacle(release).map(|why| why.is_some()))?;
        let best = earlier[..fitting].last().ok_or_else(|| held(&why))?;
        choice.held = Some((why, BY_HAND.to_owned()));
        Ok(best)
    }

    /// Whether `release` will do in place of an earlier one that does.
    fn is_sound(&self, id: SiteId, release: &ModuleRelease, decided: &Decided) -> Result<bool, Unknown> {
        if self.obstacle(id, release, decided)?.is_some() {
            return Ok(false);
        }
        for call in self.sites.list[id].uses() {
            let code = self.code(call, release)?.code;
            if self.targets_of(call).iter().any(|versions| self.compatibility.obstacle(&code, versions).is_some()) {
                return Ok(false);
            }
        }
        Ok(!self.findings(id, release, decided)?.iter().any(|finding| self.holds(id, finding)))
    }

    /// Why some root cannot run `release`. It completes "the release …".
    pub(super) fn obstacle(
        &self,
        id: SiteId,
        release: &ModuleRelease,
        decided: &Decided,
    ) -> Result<Option<String>, Unknown> {
        for call in self.sites.list[id].uses() {
            let root = &call.view.root.path;
            if self.options.staged && call.view.root.role == Role::Around && !call.view.root.is_library {
                let cause = format!("the root {root} runs this call too, and --staged keeps it as it is");
                return Err(Unknown::because(
                    cause,
                    "move that root too, or give the roots that move a call of their own",
                ));
            }
            let today = call.code.as_ref().ok_or_else(|| held(format!("it was not read for the root {root}")))?;
            if !call.view.is_readable() {
                return Err(held(format!("a file of the root {root} is unreadable or invalid")));
            }
            if let Some(why) = self.stuck.get(&call.view.root.id) {
                return Err(held(why));
            }
            let Some(new) = self.compatibility.published.release(call, release)? else {
                return Ok(Some("lacks the module, or is not valid".to_owned()));
            };
            let constraints = RootConstraints {
                view: call.view,
                today: today.requirements(),
                rest: self.rest(id, call, decided)?,
                targets: self.targets_of(call),
                may_cross_major: self.options.may_cross_major(),
            };
            if let Some(why) = constraints.obstacle(&new.code.requirements()) {
                return Ok(Some(why));
            }
        }
        for call in self.sites.list[id].uses() {
            let root = &call.view.root.path;
            let is_unchecked =
                call.view.root.role == Role::Around && !(self.options.verifies && call.view.root.has_state());
            if is_unchecked && self.compatibility.published.list(call)?.0.version.major() < release.version.major() {
                return Ok(Some(format!(
                    "is a new major version for the root {root} too, which is outside PATH or excluded, \
                     and only a plan by --verify can show that to be harmless"
                )));
            }
        }
        Ok(None)
    }

    pub(super) fn findings(
        &self,
        id: SiteId,
        release: &ModuleRelease,
        decided: &Decided,
    ) -> Result<Vec<Finding>, Unknown> {
        let mut findings = Vec::new();
        for call in self.sites.list[id].uses() {
            let (new, rest) = (self.code(call, release)?.code.requirements(), self.rest(id, call, decided)?);
            findings.extend(engine_clash::finding(call, &release.version, &new, &rest));
        }
        findings.extend(self.crossings.findings(id, release)?.iter().cloned());
        Ok(findings)
    }

    /// Whether a finding keeps the site where it is. What a plan can judge does not, if each root gets one.
    fn holds(&self, id: SiteId, finding: &Finding) -> bool {
        let is_planned = self.options.verifies && self.sites.list[id].uses().all(|call| call.view.root.has_state());
        let is_for_a_plan = matches!(finding.rule, Rule::ChangedDefault | Rule::ModuleDropsResource);
        let is_settled = self.options.force || is_fixed(finding, self.options.fix) || (is_planned && is_for_a_plan);
        finding.is_error() && !is_settled
    }

    /// What all but the site `id` ask of the root of `call`.
    fn rest(&self, id: SiteId, call: &RemoteCall, decided: &Decided) -> Result<Vec<Requirements<'c>>, Unknown> {
        let root = &self.sites.roots[&call.view.root.id];
        let mut rest = vec![root.own.clone()];
        for &(site, number) in root.uses.iter().filter(|(site, _)| *site != id) {
            let other = &self.sites.list[site].uses[number];
            match decided.get(&site) {
                Some(Some(new_release)) if self.compatibility.published.list(other)?.0 != new_release.release => {
                    rest.push(self.code(other, &new_release.release)?.code.requirements());
                }
                Some(_) => rest.extend(other.code.as_ref().map(|code| code.requirements())),
                None => {}
            }
        }
        Ok(rest)
    }

    fn code(&self, call: &RemoteCall, release: &ModuleRelease) -> Result<Release<'c>, Unknown> {
        let missing = || held(format!("{} lacks the module, or is not valid", release.version));
        self.compatibility.published.release(call, release)?.ok_or_else(missing)
    }

    fn targets_of(&self, call: &RemoteCall) -> &'c [Versions] {
        self.targets.get(&call.view.root.id).map_or(&[], Vec::as_slice)
    }

    /// Whether the bump is about a site.
    pub fn concerns(&self, site: &Site) -> bool {
        site.under_path().filter(|call| self.options.covers(call)).any(|call| match self.options.only_blockers {
            true => !blockers::held_by(self.compatibility, call, self.targets).is_empty(),
            false => !self.compatibility.published.has_no_release(call) && call.code.is_some(),
        })
    }
}
