//! The rules that compare one root's constraints with each other, with the releases and with the policy.

use super::{
    options::{Lag, Options},
    report::{Report, Row},
};
use crate::{
    model::{
        address::Address,
        constraint::Constraint,
        finding::{Finding, Label},
        lookup::Answer,
        package::Place,
        remedy::Remedy,
        rule::{Rule, Severity},
        version::Version,
        words::listed,
    },
    plan::{
        analysis::{Need, RootView, User},
        facts::known::Facts,
        gaps,
        versions::{
            refusals::{speaks_only, withdrawn},
            required::Required,
        },
    },
};

impl Lag {
    /// `None` unless `goal` is the newer.
    pub(super) fn between(version: &Version, goal: &Version) -> Option<Self> {
        let lag = match (version.major() == goal.major(), version.minor() == goal.minor()) {
            (false, _) => Self::Major,
            (true, false) => Self::Minor,
            (true, true) => Self::Patch,
        };
        goal.precedence(version).is_gt().then_some(lag)
    }
}

pub fn check_provider(
    facts: Facts,
    view: &RootView,
    address: &Address,
    need: &Need,
    options: &Options,
    report: &mut Report,
) {
    let constraint = &need.constraint;
    let stable = Constraint::default();
    let listing = facts.answers.listing(address);
    let newest_meeting = |constraint| {
        let on_disk = facts.newest_local(Some(view.root), address, constraint, |_| true);
        listing.and_then(|listing| constraint.select(listing.versions())).max(on_disk)
    };
    let newest_allowed = newest_meeting(constraint);
    // Nobody lags behind a release that no engine can run.
    let newest_usable = |constraint: &Constraint| {
        let usable = listing.into_iter().flat_map(|listing| &listing.releases).filter(|release| release.can_run());
        let on_disk = facts.newest_local(Some(view.root), address, constraint, |_| true).cloned();
        constraint.select(usable.map(|release| &release.version)).cloned().max(on_disk)
    };
    let newest = newest_meeting(&stable);
    let locked = view.root.lock_file().and_then(|lock| lock.entry(address)).map(|(locked, _)| &locked.version);
    let selected = locked.or(newest_allowed);
    // Nobody lags behind a release that the policy forbids.
    let goal = newest_usable(facts.policy.allowed_versions.get(address).unwrap_or(&stable));
    let goal = goal.as_ref();
    let lag = selected.zip(goal).and_then(|(selected, goal)| Lag::between(selected, goal));
    report.rows.push(Row {
        root: view.root.id,
        address: address.clone(),
        constraint: constraint.clone(),
        locked: locked.cloned(),
        newest_allowed: newest_allowed.cloned(),
        newest: newest.cloned(),
        goal: goal.cloned(),
        lag,
    });

    let source = || facts.short(address);
    let at = need.constrained_at();
    check_policy(facts, address, need, selected, options, report);
    if !constraint.allows_any_from(&Version::new(0, 0, 0)) {
        report.findings.push(conflict(facts, address, need));
        return;
    }
    if constraint.is_empty() && locked.is_none() && !view.root.is_library {
        let message = format!("no constraint and no lock holds {} back, so `init` takes whatever is newest", source());
        report.add_for(
            Remedy::UpgradePin,
            Rule::Unconstrained,
            at,
            message,
            "run `provup upgrade --pin`, or `provup lock`",
        );
    }
    let is_on_disk = || !facts.local_packages(Some(view.root), address).is_empty();
    let age = facts.answers.age(address);
    report.cache_age = report.cache_age.max(age);
    let unread_method = gaps::unread_method(facts, address, Some(need.at()));
    // What a cached list lacks may have come out since, and a method that was not asked may have it.
    let is_list_partial = age.is_some() || unread_method.is_some();
    let is_lacking =
        selected.is_none_or(|version| facts.release(address, version).is_none() && newest_allowed != Some(version));
    report.findings.extend(unread_method);
    match facts.answers.get(address) {
        Answer::Unknown => report.skipped.extend([Rule::NoMatchingRelease, Rule::UnknownProvider, Rule::Outdated]),
        _ if is_list_partial && is_lacking => report.skipped.extend([Rule::NoMatchingRelease, Rule::UnknownProvider]),
        Answer::NotFound if !is_on_disk() => {
            let message = facts.not_found_message(address);
            report.add(
                Rule::UnknownProvider,
                need.at(),
                message,
                "correct the source, name the plugin's directory in `plugin-dirs` of provup.toml, or put it in a mirror with `provup mirror build`",
            );
        }
        _ if newest_allowed.is_none() => {
            let message = if constraint.is_empty() {
                format!("{} has no stable release", source())
            } else {
                format!("no release of {} meets {}", source(), need.describe_bounds())
            };
            report.add(
                Rule::NoMatchingRelease,
                at,
                message,
                format!(
                    "change the constraint{}",
                    newest.map(|newest| format!("; the newest release is {newest}")).unwrap_or_default()
                ),
            );
        }
        _ => {
            if let Some(version) = selected {
                check_release(facts, view, address, need, version, options, report);
            }
        }
    }
    if let (Some(lag), Some(selected), Some(newest)) = (lag, selected, goal) {
        let (size, flag, remedy) = match lag {
            Lag::Major => ("major", " --major", Remedy::BumpMajor),
            Lag::Minor => ("minor", "", Remedy::Bump),
            Lag::Patch => ("patch", "", Remedy::Bump),
        };
        let message = format!("{} is at {selected}, a {size} release behind {newest}", source());
        let can_bump = need.unchangeable.holds(newest);
        let help = match can_bump {
            true => format!("run `provup bump --provider {}{flag}`", source()),
            false => format!(
                "a module that provup may not change holds it back; `provup bump --modules --provider {}{flag}` raises remote ones",
                source()
            ),
        };
        let remedy = (can_bump && view.is_complete()).then_some(remedy);
        let finding = Finding::new(Rule::Outdated, at.clone(), message, help).with_remedy(remedy);
        report.findings.push(Finding {
            severity: if options.max_lag.is_some_and(|max_lag| lag > max_lag) {
                Severity::Error
            } else {
                Severity::Warning
            },
            ..finding
        });
    }
}

/// Names the constraints that clash in pairs, or all of them if it takes more than two.
fn conflict(facts: Facts, address: &Address, need: &Need) -> Finding {
    let bounds: Vec<_> = need
        .users
        .iter()
        .flat_map(|user| user.requirement.bounds.iter().map(move |bound| (&facts.tree[user.module].path, bound)))
        .collect();
    let can_hold =
        |parts: &[&Constraint]| parts.iter().copied().collect::<Constraint>().allows_any_from(&Version::new(0, 0, 0));
    let mut distinct: Vec<_> = bounds.iter().map(|(_, bound)| &bound.constraint).collect();
    distinct.sort_by_cached_key(|constraint| constraint.to_string());
    distinct.dedup();
    let clashing: Vec<_> = bounds
        .iter()
        .filter(|(_, bound)| distinct.iter().any(|other| !can_hold(&[&bound.constraint, other])))
        .collect();
    let named = if clashing.is_empty() { bounds.iter().collect() } else { clashing };
    let places = listed(named.iter().map(|(_, bound)| format!("`{}` ({})", bound.text, bound.at)));
    let mut modules: Vec<_> = named.iter().map(|(module, _)| module).collect();
    modules.dedup();
    let help = format!("one root gets one version of a provider: change a constraint in {}", listed(modules));
    let at = named.first().map_or(need.at(), |(_, bound)| &bound.at).clone();
    Finding::new(
        Rule::ConflictingConstraints,
        at,
        format!("no version of {} can meet all of {places}", facts.short(address)),
        help,
    )
    .with_labels(
        named.iter().map(|(module, bound)| Label { at: bound.at.clone(), text: format!("{module} asks for this") }),
    )
}

fn check_release(
    facts: Facts,
    view: &RootView,
    address: &Address,
    need: &Need,
    version: &Version,
    options: &Options,
    report: &mut Report,
) {
    let release = facts.release(address, version);
    let why_unusable = release.and_then(|release| {
        if !release.can_run() && facts.local_packages(Some(view.root), address).is_empty() {
            return Some(speaks_only(&release.protocols));
        }
        // Without platforms, version lists are all that is asked for.
        Required::of(view, address, need).why_unusable_without_download(version, options.platforms.first()?)
    });
    if let Some(why) = why_unusable {
        let message = format!("`init` takes {} {version}, which {why}", facts.short(address));
        let help = format!(
            "add `!= {version}` to the constraint, or run `provup lock --upgrade`, which locks a release that works"
        );
        return report.add(Rule::NoMatchingRelease, need.constrained_at(), message, help);
    }
    if release.is_some_and(|release| release.platforms.is_empty() || options.platforms.is_empty()) {
        return;
    }
    let packages = facts.local_packages(Some(view.root), address);
    let on_disk = packages.iter().filter(|package| {
        package.place != Place::Target && facts.version_of(package, &need.constraint) == Some(version)
    });
    let available: Vec<_> =
        release.iter().flat_map(|release| &release.platforms).chain(on_disk.map(|package| &package.platform)).collect();
    let lacking: Vec<_> = options.platforms.iter().filter(|platform| !available.contains(platform)).collect();
    let source = facts.short(address);
    if available.is_empty() {
        report.add_for(
            Remedy::LockUpgrade,
            Rule::NoMatchingRelease,
            need.constrained_at(),
            withdrawn(&source, version),
            "run `provup lock --upgrade`",
        );
    } else if !lacking.is_empty() {
        let message = format!("{source} {version} is not published for {}", listed(lacking));
        report.add(
            Rule::NoMatchingRelease,
            need.constrained_at(),
            message,
            "choose a version that is, or drop the platform from the settings",
        );
    }
}

fn check_policy(
    facts: Facts,
    address: &Address,
    need: &Need,
    selected: Option<&Version>,
    options: &Options,
    report: &mut Report,
) {
    if let Some(allowed) = &options.allowed_sources
        && !allowed.iter().any(|pattern| pattern.matches(address, facts.engine))
    {
        for User { requirement, .. } in need.users.iter() {
            let message = format!("{} is not among the `allowed-sources` of provup.toml", facts.short(address));
            report.add(
                Rule::SourceNotAllowed,
                requirement.at(),
                message,
                "use an allowed provider, or have it added there",
            );
        }
    }
    let Some(policy) = facts.policy.allowed_versions.get(address) else { return };
    let both: Constraint = [policy, &need.constraint].into_iter().collect();
    let violation = match selected {
        Some(version) => (!policy.holds(version)).then(|| format!("is at {version}")),
        None if !both.allows_any_from(&Version::new(0, 0, 0)) => {
            Some(format!("is constrained to `{}`", need.constraint))
        }
        None => {
            report.skipped.insert(Rule::SourceNotAllowed);
            None
        }
    };
    if let Some(violation) = violation {
        let message = format!(
            "{} {violation}, and the `allowed-versions` of provup.toml ask for `{policy}`",
            facts.short(address)
        );
        report.add(
            Rule::SourceNotAllowed,
            need.constrained_at(),
            message,
            "change the constraint, or run `provup bump`, with --major if need be",
        );
    }
}
