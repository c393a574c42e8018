//! The rules about lock files and local states.

use std::collections::{BTreeMap, BTreeSet};

use super::{options::Options, report::Report};
use crate::{
    model::{
        address::Address,
        finding::Finding,
        location::{Location, Region},
        package::PackageError,
        platform::Platform,
        remedy::Remedy,
        rule::Rule,
        words::listed,
    },
    plan::{
        analysis::{Analysis, Need, RootView},
        state::replace::Planner,
        versions::{
            required,
            required::{Required, UnreadStates},
        },
    },
    syntax::{lock_file::Locked, state::StateProvider},
};

pub fn check_entry(view: &RootView, address: &Address, need: &Need, options: &Options, report: &mut Report) {
    let Some(lock) = &view.root.lock else { return };
    let Some(file) = &lock.file else { return };
    let path = &lock.path;
    let source = || view.facts.short(address);
    let Some((locked, is_own)) = file.entry(address) else {
        let message = format!("this lock file lacks {}, which {} requires", source(), need.at());
        return report.add_for(
            Remedy::Lock,
            Rule::LockStale,
            &Location::new(path, Region::START),
            message,
            "run `provup lock`",
        );
    };
    let at = Location::new(path, locked.region);
    if !need.constraint.allows(&locked.version) {
        let wanted = if need.constraint.is_empty() {
            "is a prerelease that no constraint names".to_owned()
        } else {
            format!("does not meet {}", need.describe_bounds())
        };
        return report.add_for(
            Remedy::LockUpgrade,
            Rule::LockStale,
            &at,
            format!("{} is locked at {}, which {wanted}", source(), locked.version),
            "run `provup lock --upgrade`",
        );
    }
    if options.platforms.is_empty() || !is_own || !options.is_on(Rule::LockPlatforms) {
        return;
    }
    let required = Required::of(view, address, need);
    let coverage: Vec<_> =
        options.platforms.iter().map(|platform| (platform, is_covered(&required, locked, platform))).collect();
    let lacking: Vec<_> =
        coverage.iter().filter(|(_, is_covered)| *is_covered == Some(false)).map(|(platform, _)| platform).collect();
    let help = format!("run `provup lock --platform {}`", listed(&options.platforms).replace(' ', ""));
    if !lacking.is_empty() {
        report.add_for(
            Remedy::LockPlatform,
            Rule::LockPlatforms,
            &at,
            format!("this lock file has no hash of {} {} for {}", source(), locked.version, listed(lacking)),
            help,
        );
    } else if coverage.iter().any(|(_, is_covered)| is_covered.is_none()) {
        // With no package to compare, counting still shows some gaps: an `h1:` is of one platform.
        match locked.hashes.iter().all(|hash| hash.is_h1()) && locked.hashes.len() < options.platforms.len() {
            true => report.add_for(
                Remedy::LockPlatform,
                Rule::LockPlatforms,
                &at,
                format!(
                    "this lock file has fewer hashes of {} than there are platforms in {}",
                    source(),
                    listed(&options.platforms)
                ),
                help,
            ),
            false => {
                report.skipped.insert(Rule::LockPlatforms);
            }
        }
    }
}

/// Whether `init` on that platform would accept the package. `None` if that cannot be told.
/// A published checksum usually decides it, and a package is fetched only for a lock that has just `h1:` hashes.
fn is_covered(required: &Required, locked: &Locked, platform: &Platform) -> Option<bool> {
    if locked.hashes.is_empty() {
        return Some(false);
    }
    let request = required.request(&locked.version, platform);
    let has_h1 = locked.hashes.iter().any(|hash| hash.is_h1());
    if request.local.is_none() && !required.facts.is_offline && !required.facts.is_local_only(&required.address) {
        match required.facts.checksums.get(&request.id)? {
            Ok(published) if !published.is_disjoint(&locked.hashes) => return Some(true),
            Ok(published) if !has_h1 && !published.is_empty() => return Some(false),
            _ => {}
        }
    }
    match required.package(&request)? {
        Ok(package) => Some(package.hashes.pass(&locked.hashes)),
        // `no-matching-release` reports that.
        Err(PackageError::NotPublished) => Some(true),
        Err(_) => None,
    }
}

pub fn check_lock_and_states(analysis: &Analysis, view: &RootView, report: &mut Report) {
    if let Some(lock) = &view.root.lock
        && let Some(region) = lock.file.as_ref().and_then(|file| file.misspelt)
    {
        let message =
            "the engine rejects this block: its address, version or constraints are not in normal form".to_owned();
        report.add_for(
            Remedy::Lock,
            Rule::UnreadableFile,
            &Location::new(&lock.path, region),
            message,
            "run `provup lock`",
        );
    }
    for (file, summary) in view.root.states.iter().filter_map(|file| Some((file, file.summary()?))) {
        let at = Location::new(&file.path, Region::START);
        let legacy = summary.providers.keys().filter_map(|stored| match stored {
            StateProvider::Bare(name) => Some(format!("-/{name}")),
            StateProvider::Full(address) => address.is_legacy().then(|| format!("-/{}", address.kind)),
        });
        let steps = Planner { analysis, view }.replacements(summary);
        let old: BTreeSet<_> = legacy
            .chain(steps.iter().filter(|step| !step.from.is_legacy()).map(|step| view.facts.short(&step.from)))
            .collect();
        if !old.is_empty() {
            report.add_for(
                Remedy::StateApply,
                Rule::LegacyState,
                &at,
                format!("this state needs `replace-provider` for {}", listed(old)),
                "run `provup state apply` once the code is upgraded",
            );
        }
    }
}

pub fn check_drift(analysis: &Analysis, report: &mut Report) {
    let mut locks = BTreeMap::<&Address, Vec<_>>::new();
    for (view, lock) in analysis.roots.iter().filter_map(|view| Some((view, view.root.lock.as_ref()?))) {
        for (address, locked) in lock.file.iter().flat_map(|file| &file.providers) {
            locks.entry(address).or_default().push((locked, &lock.path, view));
        }
    }
    for (address, locks) in locks {
        let Some((newest, _, newest_root)) = locks.iter().max_by_key(|(locked, ..)| &locked.version) else { continue };
        for (locked, path, view) in locks.iter().filter(|(locked, ..)| locked.version != newest.version) {
            let source = view.facts.short(address);
            let message = format!(
                "{source} is locked at {} here, and at {} in {}",
                locked.version, newest.version, newest_root.root.path
            );
            report.add_for(
                Remedy::BumpTo,
                Rule::VersionDrift,
                &Location::new(path, locked.region),
                message,
                format!("run `provup bump --provider {source} --to {}`", newest.version),
            );
        }
    }
}

/// The entries that neither the code nor a local state needs. `init` drops them, unless a remote state does.
pub fn unused_entries(analysis: &Analysis, view: &RootView) -> Vec<Finding> {
    let (Some(lock), Some(file)) = (&view.root.lock, view.lock_for_engine()) else { return Vec::new() };
    let needed = required::by_root(analysis, view, UnreadStates::Nothing);
    let (unless, remedy) = match view.root.has_unread_state() {
        true => (", unless a state that was not read does", Remedy::LockPrune),
        false => ("", Remedy::Lock),
    };
    let is_unused = |address: &Address| needed.iter().all(|required| required.address != *address);
    let finding = |(address, locked): (&Address, &Locked)| {
        let message = format!("nothing needs {}{unless}, so `init` rewrites this lock file", view.facts.short(address));
        Finding::new(
            Rule::UnusedLockEntry,
            Location::new(&lock.path, locked.region),
            message,
            format!("run `{}`", remedy.command()),
        )
        .with_remedy(remedy)
    };
    file.providers.iter().filter(|(address, _)| is_unused(address)).map(finding).collect()
}
