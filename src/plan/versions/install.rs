//! Chooses a version of each provider that a root needs, and the packages of it, for `lock`,
//! `mirror build` and `bump`. A package that is not there yet is asked for, and planning runs again.

use std::collections::BTreeSet;

use super::required::Required;
use crate::{
    model::{
        finding::Finding,
        hash::Hash,
        location::Location,
        lookup::Answer,
        package::{Package, PackageError, PackageId, PackageRequest, Place},
        platform::Platform,
        rule::Rule,
        version::Version,
    },
    plan::mirror::plugin_layout,
};

/// The packages of one version.
pub struct Selected<'a> {
    pub version: Version,
    pub packages: Vec<(PackageId, &'a Package)>,
}

pub struct LockedPlatforms {
    /// Those whose `h1:` a lock file has.
    pub found: Vec<Platform>,
    /// How many of its `h1:` belong to no package.
    pub unknown: usize,
}

/// Why there is no version, or not all of its packages.
pub enum Unavailable {
    /// Something has been asked for, and planning will run again.
    Pending,
    Refused(Vec<Finding>),
}

impl Unavailable {
    pub fn into_findings(self) -> Vec<Finding> {
        match self {
            Self::Pending => Vec::new(),
            Self::Refused(findings) => findings,
        }
    }
}

impl<'a> Required<'a> {
    /// The locked version, or with `upgrade` or no lock, the newest that meets the constraints.
    pub fn version(&self, upgrade: bool) -> Result<Version, Unavailable> {
        let Self { facts, address, constraint, .. } = self;
        let facts = *facts;
        let source = facts.short(address);
        let refuse = |rule, message: String, help: &str| {
            Err(Unavailable::Refused(vec![Finding::new(rule, self.at.clone(), message, help)]))
        };
        if let Some((locked, _)) = self.locked().filter(|_| !upgrade) {
            if constraint.allows(&locked.version) {
                return Ok(locked.version.clone());
            }
            let message = format!("{source} is locked at {}, which does not meet {}", locked.version, self.described);
            return refuse(Rule::LockStale, message, "run `provup lock --upgrade`");
        }
        if let Some(version) = facts
            .newest_local(self.root, address, constraint, |place| !matches!(place, Place::Configured | Place::Target))
        {
            return Ok(version.clone());
        }
        let answer = facts.answers.get(address);
        let listed = facts.answers.listing(address).and_then(|listing| constraint.select(listing.versions()));
        let on_disk =
            facts.newest_local(self.root, address, constraint, |place| place != Place::Target || listed.is_none());
        let packages = facts.local_packages(self.root, address);
        match (listed.max(on_disk), answer, facts.answers.failure(address)) {
            (_, _, Some(failure)) if on_disk.is_none() => {
                refuse(Rule::PackageUnavailable, format!("{} {failure}", address.host), &failure.help(&address.host))
            }
            (Some(version), ..) => Ok(version.clone()),
            _ if packages.iter().any(|package| facts.version_of(package, constraint).is_none()) => {
                Err(Unavailable::Refused(
                    packages
                        .iter()
                        .filter(|package| package.version.is_none())
                        .map(|package| plugin_layout::unversioned(facts, package))
                        .collect(),
                ))
            }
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
                format!("no release of {source} meets {}", self.described),
                "change the constraints",
            ),
        }
    }

    /// `version`, then its `packages`.
    pub fn select(&self, upgrade: bool, platforms: &[Platform]) -> Result<Selected<'a>, Unavailable> {
        self.packages(self.version(upgrade)?, platforms)
    }

    pub fn request(&self, version: &Version, platform: &Platform) -> PackageRequest {
        let Self { facts, address, .. } = self;
        let id = PackageId { address: address.clone(), version: version.clone(), platform: platform.clone() };
        let matching = |root| {
            let mut packages = facts.local_packages(root, address).into_iter();
            packages.find(|package| {
                package.platform == *platform && facts.version_of(package, &self.constraint) == Some(version)
            })
        };
        // A registry's copy comes with signed checksums, so it beats a mirror that merely stands beside it.
        let is_listed =
            || facts.answers.listing(address).is_some_and(|listing| listing.versions().any(|listed| listed == version));
        let registry_serves = || {
            !self.facts.is_offline
                && !facts.is_local_only(address)
                && is_listed()
                && facts.answers.failure(address).is_none()
        };
        let local = matching(self.root).or_else(|| (!address.host.is_public()).then(|| matching(None))?);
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
        Some(self.facts.packages.get(request)?.as_ref().map_err(PackageError::clone))
    }

    /// Every platform's package, checked against the lock file, or else none.
    pub fn packages(&self, version: Version, platforms: &[Platform]) -> Result<Selected<'a>, Unavailable> {
        let mut packages = Vec::new();
        let mut refusal = Vec::new();
        for request in platforms.iter().map(|platform| self.request(&version, platform)) {
            if let Some(finding) =
                request.local.as_ref().and_then(|package| plugin_layout::wrong_platform(self.facts, package))
            {
                refusal.push(finding);
                continue;
            }
            match self.package(&request) {
                Some(Ok(package)) => packages.push((request.id, package)),
                Some(Err(error)) => refusal.push(self.explain(&request, &error)),
                None => {}
            }
        }
        if packages.len() < platforms.len() {
            return Err(if refusal.is_empty() { Unavailable::Pending } else { Unavailable::Refused(refusal) });
        }
        if let Some(locked) = self.locked_hashes(&version).filter(|hashes| !hashes.is_empty()) {
            // A package that the lock file does not know is a new platform only if nothing locked could be its own.
            let lists_zips = locked.iter().any(|hash| hash.is_zh());
            for (id, package) in packages.iter().filter(|(_, package)| !package.hashes.any_in(locked)) {
                if (lists_zips && package.hashes.zh.is_some())
                    || self.locked_platforms(&version, locked, platforms)?.unknown > 0
                {
                    let message =
                        format!("{} matches none of the hashes locked for that version", self.facts.describe(id));
                    let help = "find out why the package changed before you trust it; then delete the provider's block from the lock file";
                    let at = self.locked_at();
                    refusal.push(Finding::new(Rule::HashMismatch, at, message, help));
                }
            }
        }
        if refusal.is_empty() { Ok(Selected { version, packages }) } else { Err(Unavailable::Refused(refusal)) }
    }

    /// A lock file does not say which platform an `h1:` is of, so packages are tried one by one, `likely` ones first.
    pub fn locked_platforms(
        &self,
        version: &Version,
        locked: &BTreeSet<Hash>,
        likely: &[Platform],
    ) -> Result<LockedPlatforms, Unavailable> {
        let mut open: BTreeSet<_> = locked.iter().filter(|hash| hash.is_h1()).collect();
        let listed = self.facts.answers.listing(&self.address).into_iter().flat_map(|listing| &listing.releases);
        let published: Vec<_> =
            listed.filter(|release| release.version == *version).flat_map(|release| &release.platforms).collect();
        let usual = Platform::usual();
        let usual = usual.iter().filter(|platform| published.is_empty() || published.contains(platform));
        let on_disk = self.facts.local_packages(None, &self.address).into_iter().map(|package| &package.platform);
        let mut tried = BTreeSet::new();
        let mut found = Vec::new();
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
            if let Ok(package) = self.package(&self.request(version, platform)).ok_or(Unavailable::Pending)?
                && package.hashes.all().filter(|hash| open.remove(hash)).count() > 0
            {
                found.push(platform.clone());
            }
        }
        Ok(LockedPlatforms { found, unknown: open.len() })
    }

    fn explain(&self, request: &PackageRequest, error: &PackageError) -> Finding {
        let what = self.facts.describe(&request.id);
        let host = &request.id.address.host;
        let at = request
            .local
            .as_ref()
            .map(|package| Location::whole(self.facts.tree.shown(&package.path)))
            .or(self.at.clone());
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
            PackageError::Disk(why) => Finding::new(
                Rule::PackageUnavailable,
                at,
                format!("cannot read or store {what}: {why}"),
                "free some space, or choose another --cache-dir",
            ),
        }
    }
}

const OFFLINE: &str = "run once without --offline, or name a mirror with --from";
