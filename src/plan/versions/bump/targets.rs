//! The versions of one provider that one root may get, and what no edit can change about that.

use super::{
    constraint_graph::ConstraintGraph,
    options::Options,
    raise::{Eagerness, raise},
    site::{Site, SiteId},
};
use crate::{
    model::{
        address::Address,
        constraint::{Constraint, Op},
        lookup::Release,
        version::Version,
        words::listed,
    },
    plan::{
        analysis::{Need, RootView},
        versions::goal::Goal,
    },
    tree::Role,
};

pub struct RootTarget<'p, 'a> {
    pub view: &'p RootView<'a>,
    /// On the registry of the root's engine.
    pub address: &'p Address,
    pub need: &'p Need<'a>,
    /// Whether PATH covers it. The others only have to keep working.
    pub is_chosen: bool,
    /// The sites that stand in the root itself.
    pub(super) own_sites: Vec<SiteId>,
    may_cross_major: bool,
    pub(super) locked: Option<Version>,
    pub current: Option<Version>,
    /// Whether `current` is a real version, and not just the lowest that its constraints name.
    pub is_known_release: bool,
    /// What it may still get, oldest first. The last is its target.
    pub(super) candidates: Vec<Version>,
    /// Why it does not get the newest that was asked for.
    pub reason: Option<String>,
    /// For a root outside PATH, why it cannot follow the others.
    pub(super) why_it_stays: Option<String>,
    /// Why `--staged` cannot give it the lock file that would keep it in place.
    pub(super) lock_refusal: Option<String>,
    /// The newest release, if only `--major` stands in the way.
    pub next_major: Option<Version>,
    /// The major version that `--to` names for it.
    pub asked_major: Option<u64>,
}

impl<'p, 'a> RootTarget<'p, 'a> {
    pub fn new(
        address: &'p Address,
        view: &'p RootView<'a>,
        need: &'p Need<'a>,
        graph: &mut ConstraintGraph<'a>,
        differs: &[bool],
        options: &Options,
    ) -> Self {
        let facts = view.facts;
        let mut versions: Vec<Version> =
            facts.answers.listing(address).into_iter().flat_map(|listing| listing.versions()).cloned().collect();
        let is_listed = !versions.is_empty();
        versions.extend(
            facts.local_packages(Some(view.root), address).iter().filter_map(|package| package.version.clone()),
        );
        versions.sort();
        let locked = view.root.lock_file().and_then(|lock| lock.entry(address)).map(|(locked, _)| &locked.version);
        // Constraints that nothing meets, as after an interrupted run, still say where the root stands.
        let pins = || {
            need.constraint.terms().iter().filter(|term| matches!(term.op, Op::Exact | Op::Pessimistic | Op::AtLeast))
        };
        let floor = pins().map(|term| &term.version).max();
        let earlier = options.earlier.get(&(view.root.dir.clone(), address.clone()));
        let is_kept = options.staged && view.root.role == Role::Around;
        // A root that gets a lock file gets it for what it runs today, and not for an older release that --from names.
        let running = || {
            let is_near = |it: &&Version| options.from.as_ref().is_none_or(|from| from.major() == it.major());
            let installed = view.version_in_use(address).filter(|version| need.constraint.allows(version));
            installed.or(need.constraint.select(&versions).filter(is_near))
        };
        let current = locked
            .filter(|locked| need.constraint.allows(locked) || floor < Some(locked))
            .or(is_kept.then(running).flatten())
            .or(options.from.as_ref().filter(|from| need.constraint.allows(from)))
            .or(earlier.and_then(|earlier| earlier.from.as_ref()))
            .or(need.constraint.select(&versions))
            .or(floor)
            .cloned();
        let asked_major = options.to.as_ref().and_then(|goal| goal.major(options.from.as_ref().or(current.as_ref())));
        // A root that is in the newest major version has no next one.
        let asked_major = match options.to {
            Some(Goal::NextMajor) => {
                asked_major.min(versions.iter().rfind(|version| !version.is_prerelease()).map(Version::major))
            }
            _ => asked_major,
        };
        // Code can be fixed for any version that its constraints admit, as long as no lock file says that it has a newer one.
        let is_asked = |version: &&Version| match &options.to {
            Some(Goal::Version(to)) => *version == to,
            _ => Some(version.major()) == asked_major,
        };
        let admitted = need
            .constraint
            .select(versions.iter().filter(is_asked))
            .filter(|_| options.fix.is_some() && locked.is_none());
        let current = admitted
            .filter(|admitted| Some(*admitted) < current.as_ref() && view.root.role != Role::Around)
            .cloned()
            .or(current);
        let is_known_release =
            current.as_ref().is_some_and(|current| Some(current) == locked || versions.contains(current));
        let is_chosen = view.root.role != Role::Around;
        let mut own_sites = graph.add_root(view, address, need, differs);
        own_sites.retain(|_| !view.root.is_library);
        let may_cross_major = options.major || options.to.is_some();
        let mut root = Self {
            view,
            address,
            need,
            is_chosen,

            own_sites,
            may_cross_major,
            locked: locked.cloned(),
            current,
            is_known_release,
            candidates: Vec::new(),
            reason: None,
            why_it_stays: None,
            lock_refusal: None,
            next_major: None,
            asked_major,
        };

        let stable = Constraint::default();
        let is_new = |version: &&Version| Some(*version) >= root.current.as_ref();
        root.candidates = match &options.to {
            _ if is_kept || (!is_chosen && locked.is_some()) => Vec::new(),
            Some(Goal::Version(to)) if is_chosen => {
                Vec::from_iter((is_new(&to) && (versions.contains(to) || !is_listed)).then(|| to.clone()))
            }
            Some(Goal::Version(to)) if !is_listed => Vec::from_iter(is_new(&to).then(|| to.clone())),
            Some(_) if is_chosen => versions
                .iter()
                .filter(is_new)
                .filter(is_asked)
                .filter(|version| stable.allows(version))
                .cloned()
                .collect(),
            _ => versions.iter().filter(is_new).filter(|version| stable.allows(version)).cloned().collect(),
        };
        root.reason = match (&options.to, &root.current) {
            _ if !is_chosen => None,
            (Some(to), Some(current)) if root.candidates.is_empty() && to.is_below(current) => {
                Some(format!("it is at {current} already, and `bump` never lowers a version"))
            }
            (Some(Goal::Version(to)), _) if root.candidates.is_empty() => Some(format!("{to} is not published")),
            (None | Some(Goal::NextMajor | Goal::Major(_)), _) if versions.is_empty() => Some(
                "no release of it is known; name one with --to, or see why in `provup check` without --offline"
                    .to_owned(),
            ),
            (Some(Goal::Major(major)), _) if root.candidates.is_empty() => {
                Some(format!("no release of {major}.x is published"))
            }
            (None, Some(current)) if root.candidates.is_empty() && !current.is_prerelease() => {
                Some(format!("no release from {current} on is published"))
            }
            _ => None,
        };
        if !may_cross_major {
            let newest = root.candidates.last().cloned();
            let major = root.current.as_ref().map(Version::major);
            root.candidates.retain(|version| major.is_none_or(|major| version.major() == major));
            root.next_major = newest.filter(|newest| major.is_some_and(|major| newest.major() > major));
            if pins().any(|term| term.op != Op::AtLeast && Some(term.version.major()) < major) {
                root.restrict(
                    |_| false,
                    || "its constraints name different major versions, which only --major may settle".to_owned(),
                );
            }
        }
        root
    }

    pub fn target(&self) -> Option<&Version> {
        self.candidates.last().or(self.current.as_ref())
    }

    /// Whether a constraint stands in the root itself, and PATH covers that.
    pub fn owns(&self, site: SiteId) -> bool {
        self.is_chosen && self.own_sites.contains(&site)
    }

    /// How far a constraint may move up unasked for this root's sake.
    pub(super) fn eagerness(&self, site: SiteId) -> Eagerness {
        let is_there =
            self.locked.as_ref().zip(self.target()).is_some_and(|(locked, target)| locked.major() == target.major());
        if !self.owns(site) {
            Eagerness::None
        } else if self.may_cross_major || is_there {
            Eagerness::All
        } else {
            Eagerness::WithinMajor
        }
    }

    pub fn is_moving(&self) -> bool {
        self.is_chosen && !self.candidates.is_empty()
    }

    /// Drops the candidates that `keep` refuses. Returns whether that cost it its target.
    pub fn restrict(&mut self, keep: impl Fn(&Version) -> bool, reason: impl FnOnce() -> String) -> bool {
        let is_lowered = self.candidates.last().is_some_and(|best| !keep(best));
        self.candidates.retain(keep);
        if is_lowered {
            self.reason = Some(reason());
        }
        is_lowered
    }

    /// Applies what no edit can change. `limiting` are those of its sites that are frozen or exclude a version.
    pub fn apply_limits(&mut self, sites: &[Site], limiting: &[SiteId], options: &Options) {
        let facts = self.view.facts;
        let address = self.address;
        if let Some(hold) = options.holds.get(&(self.view.root.dir.clone(), address.clone())) {
            self.restrict(|version| *version < hold.below, || hold.reason.clone());
        }
        for site in limiting.iter().map(|&id| &sites[id]) {
            let bound = site.bound;
            if site.frozen.is_some() {
                let wanted = self.target().cloned();
                self.restrict(|version| bound.constraint.holds(version), || site.cap(facts.tree, wanted.as_ref()));
            }
            let is_excluded = |version: &Version| {
                bound.constraint.terms().iter().any(|term| term.op == Op::Not && !term.holds(version))
            };
            self.restrict(
                |version| !is_excluded(version),
                || format!("`{}` ({}) excludes the newer release", bound.text, bound.at),
            );
        }
        if self.view.module.is_partial() {
            self.restrict(|_| false, || "not all that the unit runs is known".to_owned());
        }
        if let Some(recorded) = self.view.recorded_constraint(address) {
            let reason =
                || format!("a module was not read, and the lock file records `{recorded}`, which may be that module's");
            self.restrict(|version| recorded.holds(version), reason);
        }
        if self.view.root.lock.as_ref().is_some_and(|lock| !lock.origin.is_writable()) {
            let reason = match self.view.root.unit().is_some_and(|unit| unit.keeps_lock_in_module) {
                true => "its lock file is kept in a module that is not ours to write",
                false => "its lock file is a link to a file that is excluded, or outside PATH and its repository",
            };
            self.restrict(|_| false, || reason.to_owned());
        }
        let can_run = |version: &Version| facts.release(address, version).is_none_or(Release::can_run);
        self.restrict(can_run, || "the newer release speaks a plugin protocol that the engine does not".to_owned());
        if let Some(policy) = facts.policy.allowed_versions.get(address) {
            self.restrict(
                |version| policy.holds(version),
                || format!("the `allowed-versions` of provup.toml ask for `{policy}`"),
            );
        }
        let releases = facts.answers.listing(address).map_or(&[][..], |listing| &listing.releases);
        let lacks_platform = |version: &Version| {
            let release = releases.iter().find(|release| release.version == *version && !release.platforms.is_empty());
            release
                .is_some_and(|release| options.platforms.iter().any(|platform| !release.platforms.contains(platform)))
        };
        self.restrict(
            |version| !lacks_platform(version),
            || format!("the newer release is not published for all of {}", listed(&options.platforms)),
        );
        if self.need.constraint.is_empty() {
            self.restrict(
                |version| !version.is_prerelease(),
                || "a prerelease needs a constraint that names it, and there is none to change".to_owned(),
            );
        }
        if self.locked.is_none() && self.view.is_readable() && !self.view.is_complete() && self.would_change(sites) {
            self.restrict(|_| false, || "a module was not read, and no lock file records what it allows".to_owned());
        }
        let has_code = || self.need.users.iter().any(|user| user.requirement.is_used());
        if !self.is_chosen && options.fix.is_none() && !(options.verifies && self.view.root.has_state()) && has_code() {
            let constraint = &self.need.constraint;
            self.restrict(
                |version| reaches_major_of(constraint, version),
                || "it would cross a major version, and only --fix, or a plan by --verify, can show that to be harmless".to_owned(),
            );
        }
        if !self.is_chosen {
            self.why_it_stays.clone_from(&self.reason);
        }
    }

    /// `prod, which stays at 4.67.0`, for the reason of a root that this one holds back.
    pub fn as_cause_of_hold(&self) -> String {
        let path = &self.view.root.path;
        let stays = match self.target() {
            Some(target) if Some(target) == self.current.as_ref() => format!("stays at {target}"),
            Some(target) => format!("stops at {target}"),
            None => "stays".to_owned(),
        };
        if let Some(why) = &self.lock_refusal {
            return format!("{path}, which needs a lock file to stay where it is, and cannot get one: {why}");
        }
        match (self.is_chosen, &self.why_it_stays) {
            (true, _) => format!("{path}, which {stays}"),
            (false, None) => format!("{path}, which {stays} and is outside PATH or excluded"),
            (false, Some(why)) => format!("{path}, which {stays} and is outside PATH or excluded: {why}"),
        }
    }

    /// The version that its code was last run with, as far as anything shows.
    pub fn written_for(&self) -> Option<&Version> {
        self.view.version_in_use(self.address).or(self.current.as_ref())
    }

    pub fn crosses_major(&self) -> bool {
        self.candidates.last().is_some_and(|target| match self.written_for() {
            Some(old) => old.major() < target.major(),
            None => !reaches_major_of(&self.need.constraint, target),
        })
    }

    /// Whether its target is a new version, or raises one of its own constraints.
    fn would_change(&self, sites: &[Site]) -> bool {
        let Some(target) = self.target() else { return false };
        let is_raised = |&id: &SiteId| {
            let text = &sites[id].bound.text;
            raise(text, target, target, self.eagerness(id)) != *text
        };
        Some(target) != self.current.as_ref() || self.own_sites.iter().any(is_raised)
    }
}

/// Whether `constraint` admits anything in the major version of `version`, or later.
fn reaches_major_of(constraint: &Constraint, version: &Version) -> bool {
    constraint.allows_any_from(&Version::new(version.major(), 0, 0))
}
