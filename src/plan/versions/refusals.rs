//! The findings for a version or a package that cannot be had.

use super::required::Required;
use crate::{
    model::{
        finding::Finding,
        location::Location,
        lookup::Answer,
        package::{PackageError, PackageId, PackageRequest, Place},
        rule::Rule,
        version::Version,
        words::rough_duration,
    },
    plan::{gaps, mirror::plugin_layout},
};

const OFFLINE: &str = "run once without --offline, or name a mirror with --from";

/// What is wrong with a release that lists these plugin protocols.
pub fn speaks_only(protocols: &[String]) -> String {
    format!("speaks plugin protocol {}, and the engine needs 5 or 6", protocols.join(", "))
}

impl Required<'_> {
    fn finding(&self, rule: Rule, message: String, help: impl Into<String>) -> Finding {
        Finding::new(rule, self.at.clone(), message, help)
    }

    pub(super) fn explain_no_version(&self) -> Vec<Finding> {
        let Self { facts, address, constraint, .. } = self;
        let source = facts.short(address);
        if let Some(failure) = facts.answers.failure(address) {
            return vec![self.finding(
                Rule::PackageUnavailable,
                format!("{} {failure}", address.host),
                failure.help(&address.host),
            )];
        }
        let packages = facts.local_packages(self.root, address);
        if packages.iter().any(|package| facts.version_of(package, constraint).is_none()) {
            let unversioned = packages.iter().filter(|package| package.version.is_none());
            return unversioned.map(|package| plugin_layout::unversioned(*facts, package)).collect();
        }
        if let Some(finding) = gaps::unread_method(*facts, address, self.at.as_ref()) {
            return vec![finding.into_error()];
        }
        let lacking = if constraint.is_empty() {
            format!("{source} has no stable release")
        } else {
            format!("no release of {source} meets {}", self.described)
        };
        vec![match (facts.answers.get(address), facts.answers.age(address)) {
            (Answer::Unknown, _) if packages.is_empty() => self.finding(
                Rule::PackageUnavailable,
                format!("the versions of {source} are not in the cache"),
                OFFLINE,
            ),
            (_, Some(age)) => self.finding(
                Rule::PackageUnavailable,
                format!("by the list cached {} ago, {lacking}", rough_duration(age)),
                OFFLINE,
            ),
            (Answer::NotFound, _) if packages.is_empty() => {
                let help = "correct the source, or supply an unpublished plugin with --plugin, --plugin-dir or --from";
                self.finding(Rule::UnknownProvider, facts.not_found_message(address), help)
            }
            _ if constraint.is_empty() => self.finding(Rule::NoMatchingRelease, lacking, "name a prerelease exactly"),
            _ => self.finding(Rule::NoMatchingRelease, lacking, "change the constraints"),
        }]
    }

    pub(super) fn explain_package(&self, request: &PackageRequest, error: &PackageError) -> Finding {
        let facts = self.facts;
        let PackageId { address, version, .. } = &request.id;
        let what = facts.describe(&request.id);
        let is_locked = self.locked().is_some_and(|(locked, _)| locked.version == *version);
        let another_version = if is_locked { "run `provup lock --upgrade`" } else { "choose another version" };
        let is_withdrawn = || {
            let on_disk =
                facts.local_packages(self.root, address).into_iter().filter(|package| package.place != Place::Target);
            let mut on_disk = on_disk.filter_map(|package| facts.version_of(package, &self.constraint));
            facts.answers.listing(address).is_some()
                && facts.release(address, version).is_none()
                && !on_disk.any(|there| there == version)
        };
        let (rule, message, help) = match error {
            PackageError::NotPublished if is_locked && is_withdrawn() => {
                (Rule::NoMatchingRelease, withdrawn(&facts.short(address), version), another_version.to_owned())
            }
            PackageError::NotPublished => (
                Rule::NoMatchingRelease,
                format!("there is no package of {what}: that platform is not published"),
                "leave that --platform out, choose a version that has it, or supply a build with --plugin".to_owned(),
            ),
            PackageError::NotMirrored => match gaps::unread_method(facts, address, self.at.as_ref()) {
                Some(finding) => return finding.into_error(),
                None => (
                    Rule::PackageUnavailable,
                    format!("no mirror of the CLI configuration has {what}, and no `direct` method matches it"),
                    "add it to a mirror, or let a `direct` method in provider_installation match it".to_owned(),
                ),
            },
            PackageError::NotCached => {
                (Rule::PackageUnavailable, format!("{what} is not in the cache"), OFFLINE.to_owned())
            }
            PackageError::Unavailable(failure) => (
                Rule::PackageUnavailable,
                format!("cannot get {what}: {} {failure}", address.host),
                failure.help(&address.host),
            ),
            PackageError::LoginRefused { host, status } => (
                Rule::PackageUnavailable,
                format!("cannot get {what}: {host} refused the download (HTTP {status})"),
                format!("check the login for `machine {host}` in ~/.netrc, or in the file that NETRC names"),
            ),
            PackageError::UnusableProtocol(protocols) => {
                (Rule::BadPackage, format!("{what} {}", speaks_only(protocols)), another_version.to_owned())
            }
            PackageError::Gone(file) => (
                Rule::BadPackage,
                format!("{what} is listed, but its {file} is gone"),
                format!("{another_version}, or tell its publisher"),
            ),
            PackageError::Rejected(why) => (
                Rule::BadPackage,
                format!("{what} was refused: {why}"),
                "nothing of it was used; tell its publisher if this persists".to_owned(),
            ),
            PackageError::Disk(why) => {
                (Rule::PackageUnavailable, format!("cannot read or store {what}: {why}"), why.help().to_string())
            }
        };
        let on_disk = request.local.as_ref().map(|package| Location::whole(facts.tree.shown(&package.path)));
        Finding::new(rule, on_disk.or(self.at.clone()), message, help)
    }
}

pub fn withdrawn(source: &str, version: &Version) -> String {
    format!("{source} is locked at {version}, which has been withdrawn or was never published")
}
