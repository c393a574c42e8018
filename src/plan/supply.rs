//! Chooses a version of each provider that a root needs, and the packages of it, for `lock`,
//! `mirror build` and `bump`. A package that is not in packages yet is asked for, and planning runs again.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Facts, advice, analysis,
    analysis::{Analysis, Need, Needs, RootView, current},
    layout,
    state::Planner,
    versions::describe_bounds,
};
use crate::{
    model::{
        address::Address,
        constraint::Constraint,
        finding::Finding,
        hash::Hash,
        location::{Location, Region},
        lookup::Answer,
        package::{Checksums, Package, PackageError, PackageId, PackageRequest, Packages, Place},
        platform::Platform,
        rule::Rule,
        version::Version,
    },
    syntax::{lock_file::Locked, state::Stored},
    tree::{Access, Root},
};

/// One provider that something needs.
#[derive(Clone)]
pub struct Demand<'a> {
    /// `None` for a provider named on the command line.
    pub root: Option<&'a Root>,
    pub address: Address,
    pub constraint: Constraint,
    /// The constraints with their places, for messages.
    pub described: String,
    pub at: Option<Location>,
    /// No code asks for it any more, but a local state still does.
    pub is_state_only: bool,
}

impl<'a> Demand<'a> {
    pub fn of(view: &RootView<'a>, address: &Address, need: &Need) -> Self {
        let (described, at) = (describe_bounds(need), Some(need.constrained_at().clone()));
        Self {
            root: Some(view.root),
            address: address.clone(),
            constraint: need.constraint.clone(),
            described,
            at,
            is_state_only: false,
        }
    }

    pub fn locked(&self) -> Option<(&'a Locked, bool)> {
        self.root?.lock_file()?.entry(&self.address)
    }

    pub fn locked_at(&self) -> Option<Location> {
        Some(Location::new(&self.root?.lock.as_ref()?.path, self.locked()?.0.region))
    }

    /// The hashes that the lock file holds for `version`.
    pub fn locked_hashes(&self, version: &Version) -> Option<&'a BTreeSet<Hash>> {
        self.locked().filter(|(locked, is_own)| *is_own && locked.version == *version).map(|(locked, _)| &locked.hashes)
    }
}

/// What `init` asks for in a root as its code stands. A name whose implied `hashicorp/NAME` is wrong
/// counts with its right source, and is reported.
pub fn needs_today<'a>(analysis: &Analysis<'a>, view: &RootView<'a>, findings: &mut Vec<Finding>) -> Needs<'a> {
    let (facts, tree) = (analysis.facts, analysis.facts.tree);
    analysis::needs(tree, &view.closure, |id, name, requirement| {
        let today = current(tree, name, requirement);
        let works = || facts.catalogue().new_home(&today).is_some() && !facts.policy.map.contains_key(name);
        match analysis
            .resolution
            .choice(id, name)
            .filter(|choice| choice.address != today && !requirement.is_explicit && !works())
        {
            Some(choice) => {
                let message = format!(
                    "`{name}` has no source here, so `init` asks for {} and not {}",
                    facts.short(&today),
                    facts.short(&choice.address)
                );
                let help = if tree[id].access == Access::Editable {
                    "run `provup upgrade` first"
                } else {
                    "upgrade that module where it comes from"
                };
                findings.push(Finding::new(Rule::MissingSource, requirement.at().clone(), message, help));
                Some(choice.address.clone())
            }
            None => Some(today),
        }
    })
}

/// The providers of a root's code, and those that only its local states use.
pub fn demands<'a>(analysis: &Analysis<'a>, view: &RootView<'a>, findings: &mut Vec<Finding>) -> Vec<Demand<'a>> {
    let (tree, root, needs) = (analysis.facts.tree, Some(view.root), needs_today(analysis, view, findings));
    let mut demands: BTreeMap<_, _> =
        needs.iter().map(|(address, need)| (address.clone(), Demand::of(view, address, need))).collect();
    for (file, summary) in view.root.states.iter().filter_map(|file| Some((file, file.summary()?))) {
        let at = Location::new(&file.path, Region::START);
        let replaced = Planner { analysis, view }.replacements(summary, &at, &advice::Hits::new(), &mut Vec::new());
        let kept = summary.providers.keys().filter_map(|stored| match stored {
            Stored::Full(address) if !address.is_legacy() && replaced.iter().all(|step| step.from != *address) => {
                Some(address.rehosted(tree.engine))
            }
            _ => None,
        });
        for address in kept.chain(replaced.iter().map(|step| step.to.clone())) {
            if needs.keys().all(|needed| {
                needed.kind != address.kind || (needed.namespace != address.namespace && replaced.is_empty())
            }) {
                let demand = Demand {
                    root,
                    address: address.clone(),
                    constraint: Constraint::default(),
                    described: String::new(),
                    at: Some(at.clone()),
                    is_state_only: true,
                };
                demands.entry(address).or_insert(demand);
            }
        }
    }
    demands.into_values().collect()
}

/// The packages of one version.
pub struct Delivery<'a> {
    pub version: Version,
    pub packages: Vec<(PackageId, &'a Package)>,
}

/// Empty while something is still being fetched.
pub type Refusal = Vec<Finding>;

#[derive(Clone, Copy)]
pub struct Supply<'a> {
    pub facts: Facts<'a>,
    pub packages: &'a Packages,
    pub checksums: &'a Checksums,
    pub is_offline: bool,
}

impl<'a> Supply<'a> {
    /// The locked version, or with `upgrade` or no lock, the newest that meets the constraints.
    pub fn version(&self, demand: &Demand, upgrade: bool) -> Result<Version, Refusal> {
        let (facts, address, constraint) = (self.facts, &demand.address, &demand.constraint);
        let source = facts.short(address);
        let refuse =
            |rule, message: String, help: &str| Err(vec![Finding::new(rule, demand.at.clone(), message, help)]);
        if let Some((locked, _)) = demand.locked().filter(|_| !upgrade) {
            if constraint.allows(&locked.version) {
                return Ok(locked.version.clone());
            }
            let message = format!("{source} is locked at {}, which does not meet {}", locked.version, demand.described);
            return refuse(Rule::LockStale, message, "run `provup lock --upgrade`");
        }
        if let Some(version) = facts
            .newest_local(demand.root, address, constraint, |place| !matches!(place, Place::Configured | Place::Target))
        {
            return Ok(version.clone());
        }
        let answer = facts.answers.get(address);
        let listed = facts.answers.listing(address).and_then(|listing| constraint.select(listing.versions()));
        let on_disk =
            facts.newest_local(demand.root, address, constraint, |place| place != Place::Target || listed.is_none());
        let packages = facts.local_packages(demand.root, address);
        match (listed.max(on_disk), answer, facts.answers.failure(address)) {
            (_, _, Some(failure)) if on_disk.is_none() => {
                refuse(Rule::PackageUnavailable, format!("{} {failure}", address.host), &failure.help(&address.host))
            }
            (Some(version), ..) => Ok(version.clone()),
            _ if packages.iter().any(|package| facts.version_of(package, constraint).is_none()) => Err(packages
                .iter()
                .filter(|package| package.version.is_none())
                .map(|package| layout::unversioned(facts, package))
                .collect()),
            (_, Answer::Unknown, _) if packages.is_empty() => {
                refuse(Rule::PackageUnavailable, format!("the versions of {source} are not in the cache"), OFFLINE)
            }
            (_, Answer::NotFound, _) if packages.is_empty() => {
                let help = "correct the source, or supply an unpublished plugin with --plugin, --plugin-dir or --from";
                refuse(
                    Rule::UnknownProvider,
                    format!("{} has no provider {source}, and no mirror or local plugin serves it", address.host),
                    help,
                )
            }
            _ if constraint.is_empty() => {
                refuse(Rule::NoMatchingRelease, format!("{source} has no stable release"), "name a prerelease exactly")
            }
            _ => refuse(
                Rule::NoMatchingRelease,
                format!("no release of {source} meets {}", demand.described),
                "change the constraints",
            ),
        }
    }

    pub fn request(&self, demand: &Demand, version: &Version, platform: &Platform) -> PackageRequest {
        let (facts, address) = (self.facts, &demand.address);
        let id = PackageId { address: address.clone(), version: version.clone(), platform: platform.clone() };
        let matching = |root| {
            let mut packages = facts.local_packages(root, address).into_iter();
            packages.find(|package| {
                package.platform == *platform && facts.version_of(package, &demand.constraint) == Some(version)
            })
        };
        // A registry's copy comes with signed checksums, so it beats a mirror that merely stands beside it.
        let is_listed =
            || facts.answers.listing(address).is_some_and(|listing| listing.versions().any(|listed| listed == version));
        let registry_serves = || {
            !self.is_offline && !facts.is_local_only(address) && is_listed() && facts.answers.failure(address).is_none()
        };
        let local = matching(demand.root).or_else(|| (!address.host.is_public()).then(|| matching(None))?);
        PackageRequest {
            id,
            local: local
                .filter(|package| !matches!(package.place, Place::Configured | Place::Target) || !registry_serves())
                .cloned(),
        }
    }

    /// `None` while the package is still to be fetched.
    pub fn package(&self, request: &PackageRequest) -> Option<Result<&'a Package, PackageError>> {
        if request.local.is_none() && self.facts.is_local_only(&request.id.address) {
            return Some(Err(PackageError::NotPublished));
        }
        Some(self.packages.get(request)?.as_ref().map_err(PackageError::clone))
    }

    /// Every platform's package, checked against the lock file, or else none.
    pub fn deliver(&self, demand: &Demand, version: Version, platforms: &[Platform]) -> Result<Delivery<'a>, Refusal> {
        let (mut packages, mut refusal) = (Vec::new(), Vec::new());
        for request in platforms.iter().map(|platform| self.request(demand, &version, platform)) {
            if let Some(finding) =
                request.local.as_ref().and_then(|package| layout::wrong_platform(self.facts, package))
            {
                refusal.push(finding);
                continue;
            }
            match self.package(&request) {
                Some(Ok(package)) => packages.push((request.id, package)),
                Some(Err(error)) => refusal.push(self.explain(demand, &request, &error)),
                None => {}
            }
        }
        if packages.len() < platforms.len() {
            return Err(refusal);
        }
        if let Some(locked) = demand.locked_hashes(&version).filter(|hashes| !hashes.is_empty()) {
            // A package that the lock file does not know is a new platform only if nothing locked could be its own.
            let lists_zips = locked.iter().any(|hash| hash.is_zh());
            for (id, package) in packages.iter().filter(|(_, package)| !package.hashes.any_in(locked)) {
                if (lists_zips && package.hashes.zh.is_some())
                    || self.locked_platforms(demand, &version, locked, platforms).ok_or_else(Vec::new)?.1 > 0
                {
                    let message = format!("{} matches none of the hashes locked for that version", self.describe(id));
                    let help = "find out why the package changed before you trust it; then delete the provider's block from the lock file";
                    let at = demand.locked_at();
                    refusal.push(Finding::new(Rule::HashMismatch, at, message, help));
                }
            }
        }
        if refusal.is_empty() { Ok(Delivery { version, packages }) } else { Err(refusal) }
    }

    /// The platforms whose `h1:` is among `locked`, and how many of those hashes belong to no package.
    /// A lock file does not say, so packages are tried one by one, `likely` ones first.
    pub fn locked_platforms(
        &self,
        demand: &Demand,
        version: &Version,
        locked: &BTreeSet<Hash>,
        likely: &[Platform],
    ) -> Option<(Vec<Platform>, usize)> {
        let mut open: BTreeSet<_> = locked.iter().filter(|hash| hash.is_h1()).collect();
        let listed = self.facts.answers.listing(&demand.address).into_iter().flat_map(|listing| &listing.releases);
        let published: Vec<_> =
            listed.filter(|release| release.version == *version).flat_map(|release| &release.platforms).collect();
        let usual = Platform::usual();
        let usual = usual.iter().filter(|platform| published.is_empty() || published.contains(platform));
        let on_disk = self.facts.local_packages(None, &demand.address).into_iter().map(|package| &package.platform);
        let (mut tried, mut found) = (BTreeSet::new(), Vec::new());
        for platform in likely
            .iter()
            .chain(on_disk)
            .chain(usual)
            .chain(published.iter().copied())
            .filter(|&platform| tried.insert(platform))
        {
            if open.is_empty() {
                break;
            }
            if let Ok(package) = self.package(&self.request(demand, version, platform))?
                && package.hashes.all().filter(|hash| open.remove(hash)).count() > 0
            {
                found.push(platform.clone());
            }
        }
        Some((found, open.len()))
    }

    pub fn describe(&self, id: &PackageId) -> String {
        format!("{} {} for {}", self.facts.short(&id.address), id.version, id.platform)
    }

    fn explain(&self, demand: &Demand, request: &PackageRequest, error: &PackageError) -> Finding {
        let (what, host) = (self.describe(&request.id), &request.id.address.host);
        let at = request
            .local
            .as_ref()
            .map(|package| Location::whole(self.facts.tree.shown(&package.path)))
            .or(demand.at.clone());
        match error {
            PackageError::NotPublished => {
                let help = "leave that --platform out, choose a version that has it, or supply a build with --plugin";
                Finding::new(
                    Rule::NoMatchingRelease,
                    at,
                    format!("there is no package of {what}: that platform is not published"),
                    help,
                )
            }
            PackageError::NotMirrored => Finding::new(
                Rule::PackageUnavailable,
                at,
                format!("no mirror of the CLI configuration has {what}, and no `direct` method matches it"),
                "add it to a mirror, or let a `direct` method in provider_installation match it",
            ),
            PackageError::UnusableProtocol(protocols) => Finding::new(
                Rule::BadPackage,
                at,
                format!("{what} speaks plugin protocol {}, and the engine needs 5 or 6", protocols.join(", ")),
                "choose another version",
            ),
            PackageError::Gone(file) => Finding::new(
                Rule::BadPackage,
                at,
                format!("{what} is listed, but its {file} is gone"),
                "choose another version, or tell its publisher",
            ),
            PackageError::LoginRefused { host, status } => Finding::new(
                Rule::PackageUnavailable,
                at,
                format!("cannot get {what}: {host} refused the download (HTTP {status})"),
                format!("check the login for `machine {host}` in ~/.netrc, or in the file that NETRC names"),
            ),
            PackageError::NotCached => {
                Finding::new(Rule::PackageUnavailable, at, format!("{what} is not in the cache"), OFFLINE)
            }
            PackageError::Unavailable(failure) => Finding::new(
                Rule::PackageUnavailable,
                at,
                format!("cannot get {what}: {host} {failure}"),
                failure.help(host),
            ),
            PackageError::Rejected(why) => Finding::new(
                Rule::BadPackage,
                at,
                format!("{what} was refused: {why}"),
                "nothing of it was used; tell its publisher if this persists",
            ),
            PackageError::Disk(why) => {
                Finding::new(Rule::PackageUnavailable, at, format!("cannot read or store {what}: {why}"), why.help())
            }
        }
    }
}

const OFFLINE: &str = "run once without --offline, or name a mirror with --from";
