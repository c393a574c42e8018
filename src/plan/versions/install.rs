//! Chooses a version of each provider that a root needs, and the packages of it, for `lock`,
//! `mirror build` and `bump`. A package that is not there yet is asked for, and planning runs again.

use std::collections::BTreeSet;

use super::{refusals::speaks_only, required::Required};
use crate::{
    model::{
        finding::Finding,
        hash::Hash,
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
    /// Why it is not the newest that the constraints allow.
    pub warning: Option<Finding>,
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

/// The words for an error that no platform and no other day would be spared.
fn unusable(error: &PackageError) -> Option<String> {
    match error {
        PackageError::UnusableProtocol(protocols) => Some(speaks_only(protocols)),
        PackageError::Gone(file) => Some(format!("is listed, but its {file} is gone")),
        _ => None,
    }
}

impl<'a> Required<'a> {
    /// The locked version, or with `upgrade` or no lock, the newest that meets the constraints.
    pub fn version(&self, upgrade: bool) -> Result<Version, Unavailable> {
        let Self { facts, address, constraint, .. } = self;
        let facts = *facts;
        if let Some((locked, _)) = self.locked().filter(|_| !upgrade) {
            if constraint.allows(&locked.version) {
                return Ok(locked.version.clone());
            }
            let message = format!(
                "{} is locked at {}, which does not meet {}",
                facts.short(address),
                locked.version,
                self.described
            );
            return Err(Unavailable::Refused(vec![Finding::new(
                Rule::LockStale,
                self.at.clone(),
                message,
                "run `provup lock --upgrade`",
            )]));
        }
        if let Some(version) = facts
            .newest_local(self.root, address, constraint, |place| !matches!(place, Place::Configured | Place::Target))
        {
            return Ok(version.clone());
        }
        let listed = facts.answers.listing(address).and_then(|listing| constraint.select(listing.versions()));
        let on_disk =
            facts.newest_local(self.root, address, constraint, |place| place != Place::Target || listed.is_none());
        match listed.max(on_disk) {
            Some(version) if on_disk.is_some() || facts.answers.failure(address).is_none() => Ok(version.clone()),
            _ => Err(Unavailable::Refused(self.explain_no_version())),
        }
    }

    /// `version`, then its `packages`. Where the choice is free, a release that cannot be installed gives way to the
    /// one before it.
    pub fn select(&self, upgrade: bool, platforms: &[Platform]) -> Result<Selected<'a>, Unavailable> {
        let newest = self.version(upgrade)?;
        let Some(why) = self.why_unusable(&newest, platforms).filter(|_| upgrade || self.locked().is_none()) else {
            return self.packages(newest, platforms);
        };
        let listed =
            self.facts.answers.listing(&self.address).into_iter().flat_map(|listing| listing.releases.iter().rev());
        let mut older = listed
            .map(|release| &release.version)
            .filter(|version| **version < newest && self.constraint.allows(version));
        let Some(usable) = older.find(|version| self.why_unusable(version, platforms).is_none()) else {
            return self.packages(newest, platforms);
        };
        let message = format!("{} {newest} {why}, so {usable} was taken", self.facts.short(&self.address));
        let help =
            format!("add `!= {newest}` to the constraint: `init` tries the newest unless a lock file says otherwise");
        let warning = Some(Finding::new(Rule::LeftBehind, self.at.clone(), message, help));
        Ok(Selected { warning, ..self.packages(usable.clone(), platforms)? })
    }

    /// Why a listed release cannot be installed, as the words that follow its name. Its packages are asked for.
    pub fn why_unusable(&self, version: &Version, platforms: &[Platform]) -> Option<String> {
        let requests: Vec<_> = platforms.iter().map(|platform| self.request(version, platform)).collect();
        if requests.iter().any(|request| request.local.is_some()) {
            return None;
        }
        let release = self.facts.release(&self.address, version);
        if let Some(release) = release.filter(|release| !release.can_run()) {
            return Some(speaks_only(&release.protocols));
        }
        requests.iter().find_map(|request| unusable(&self.package(request)?.err()?))
    }

    /// Like `why_unusable`, as far as the registry's small documents tell. No package is asked for.
    pub fn why_unusable_without_download(&self, version: &Version, platform: &Platform) -> Option<String> {
        let request = self.request(version, platform);
        if request.local.is_some() || self.facts.is_offline || self.facts.is_local_only(&self.address) {
            return None;
        }
        unusable(self.facts.checksums.get(&request.id)?.as_ref().err()?)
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
                Some(Err(error)) => refusal.push(self.explain_package(&request, &error)),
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
        if refusal.is_empty() {
            Ok(Selected { version, packages, warning: None })
        } else {
            Err(Unavailable::Refused(refusal))
        }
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
}
