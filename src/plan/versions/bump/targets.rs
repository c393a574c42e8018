//! Chooses the version of one provider for every root that needs it, so that the constraints
//! which roots share through a child can admit them all.

use std::collections::BTreeMap;

use super::{
    options::Options,
    raise::raise,
    site::{Site, SiteId},
};
use crate::{
    model::{
        address::Address,
        constraint::{Constraint, Op},
        version::Version,
        words::listed,
    },
    plan::{
        analysis::{Need, RootView},
        facts::known::Facts,
    },
};

pub struct RootTarget<'p, 'a> {
    pub view: &'p RootView<'a>,
    pub need: &'p Need<'a>,
    /// Whether PATH covers it. The others only have to keep working.
    pub is_chosen: bool,
    pub sites: Vec<SiteId>,
    /// Those of its sites that stand in the root itself.
    own_sites: Vec<SiteId>,
    pub current: Option<Version>,
    /// Whether `current` is a real version, and not just the lowest that its constraints name.
    pub is_settled: bool,
    /// What it may still get, oldest first. The last is its target.
    candidates: Vec<Version>,
    /// Why it does not get the newest that was asked for.
    pub reason: Option<String>,
    /// The newest release, if only `--major` stands in the way.
    pub next_major: Option<Version>,
}

impl<'p, 'a> RootTarget<'p, 'a> {
    pub fn new(
        facts: Facts,
        address: &Address,
        view: &'p RootView<'a>,
        need: &'p Need<'a>,
        sites: Vec<SiteId>,
        options: &Options,
    ) -> Self {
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
        let current = locked
            .filter(|locked| need.constraint.allows(locked) || floor < Some(locked))
            .or(need.constraint.select(&versions))
            .or(floor)
            .cloned();
        let is_settled = current.as_ref().is_some_and(|current| Some(current) == locked || versions.contains(current));
        let is_chosen = view.root.is_under_path;
        let own = need
            .users
            .iter()
            .filter(|user| user.module == view.root.module)
            .map(|user| user.requirement.bounds.len())
            .sum();
        let own_sites = sites[..own].to_vec();
        let mut root = Self {
            view,
            need,
            is_chosen,
            sites,
            own_sites,
            current,
            is_settled,
            candidates: Vec::new(),
            reason: None,
            next_major: None,
        };

        let stable = Constraint::default();
        let is_new = |version: &&Version| Some(*version) >= root.current.as_ref();
        root.candidates = match &options.to {
            _ if !is_chosen && locked.is_some() => Vec::new(),
            Some(to) if is_chosen => {
                Vec::from_iter((is_new(&to) && (versions.contains(to) || !is_listed)).then(|| to.clone()))
            }
            _ => versions.iter().filter(is_new).filter(|version| stable.allows(version)).cloned().collect(),
        };
        root.reason = match (&options.to, &root.current) {
            (Some(to), Some(current)) if current > to => {
                Some(format!("it is at {current} already, and `bump` never lowers a version"))
            }
            (Some(to), _) if root.candidates.is_empty() => Some(format!("{to} is not published")),
            (None, _) if versions.is_empty() => {
                Some("no release of it is known; `provup check` without --offline says why".to_owned())
            }
            (None, Some(current)) if root.candidates.is_empty() && !current.is_prerelease() => {
                Some(format!("no release from {current} on is published"))
            }
            _ => None,
        };
        if !options.major && options.to.is_none() {
            let (newest, major) =
                (root.candidates.last().cloned(), root.current.as_ref().map(|current| current.major()));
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

    /// Applies what no edit can change.
    pub fn heed_limits(&mut self, facts: Facts, address: &Address, sites: &[Site], options: &Options) {
        for site in self.sites.clone().into_iter().map(|id| &sites[id]) {
            let (bound, module) = (site.bound, &facts.tree[site.module].path);
            if let Some(why) = site.frozen {
                self.restrict(
                    |version| bound.constraint.holds(version),
                    || format!("{why} {module} caps it with `{}` ({})", bound.text, bound.at),
                );
            }
            let is_excluded = |version: &Version| {
                bound.constraint.terms().iter().any(|term| term.op == Op::Not && !term.holds(version))
            };
            self.restrict(
                |version| !is_excluded(version),
                || format!("`{}` ({}) excludes the newer release", bound.text, bound.at),
            );
        }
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
        if self.sites.is_empty() {
            self.restrict(
                |version| !version.is_prerelease(),
                || "a prerelease needs a constraint that names it, and there is none to change".to_owned(),
            );
        }
    }
}

/// The new text of each site that changes. Targets only ever go down, so this ends.
pub fn settle(roots: &mut [RootTarget], sites: &[Site]) -> BTreeMap<SiteId, String> {
    let mut users = vec![Vec::new(); sites.len()];
    for (index, root) in roots.iter().enumerate() {
        root.sites.iter().for_each(|&site| users[site].push(index));
    }
    loop {
        let (mut texts, mut is_lowered) = (BTreeMap::new(), false);
        for (id, (site, users)) in sites.iter().zip(&users).enumerate() {
            let Some(slowest) = users.iter().map(|&user| &roots[user]).min_by_key(|root| root.target()) else {
                continue;
            };
            let (lowest, laggard) = (slowest.target().cloned(), slowest.view.root.path.clone());
            let movers = || users.iter().map(|&user| &roots[user]).filter(|root| root.is_moving());
            // Only a root's own constraint moves up unasked, and only if no caller or bystander shares it.
            let is_roots_own = |root: &RootTarget| root.is_chosen && root.own_sites.contains(&id);
            let is_own = movers().next().is_some() && users.iter().all(|&user| is_roots_own(&roots[user]));
            let highest = movers().filter_map(RootTarget::target).max().cloned();
            let is_in_the_way =
                movers().any(|root| root.target().is_some_and(|target| !site.bound.constraint.holds(target)));
            let text = match &lowest {
                Some(lowest) if site.frozen.is_none() && (is_own || is_in_the_way) => {
                    raise(&site.bound.text, lowest, highest.as_ref().unwrap_or(lowest), is_own)
                }
                _ => site.bound.text.clone(),
            };
            let constraint: Constraint = text.parse().unwrap_or_else(|_| site.bound.constraint.clone());
            // A root outside PATH follows a shared pin as far as its own constraints let it.
            if is_in_the_way || users.iter().all(|&user| !roots[user].is_chosen) {
                for &user in users {
                    let stays = lowest.as_ref().map(|lowest| format!(" at {lowest}")).unwrap_or_default();
                    let reason = || {
                        format!(
                            "it shares `{}` ({}) with {laggard}, which stays{stays}",
                            site.bound.text, site.bound.at
                        )
                    };
                    // Lower versions stay in play: the text may yet be raised less far.
                    let best = roots[user].candidates.iter().rfind(|version| constraint.holds(version)).cloned();
                    is_lowered |= roots[user].restrict(|version| Some(version) <= best.as_ref(), reason);
                }
            }
            if text != site.bound.text {
                texts.insert(id, text);
            }
        }
        if !is_lowered {
            return texts;
        }
    }
}
