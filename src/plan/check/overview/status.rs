//! How far each provider of each root is from where it could be.

use std::collections::HashMap;

use crate::{
    model::{address::Address, version::Version},
    plan::{
        analysis::{Analysis, Need, RootView},
        breaking::impact::{Impact, Tally},
        check::{options::Lag, report::Report},
    },
    tree::RootId,
};

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Distance {
    /// For a root that has none of the providers in question.
    Unused,
    Current,
    /// It has the target of `impact`, and still has something to change.
    Faulty,
    /// The version or the releases are not known.
    Unknown,
    Patch,
    Minor,
    Major,
    /// No release meets the constraints.
    Blocked,
}

impl Distance {
    pub const WORST_FIRST: [Self; 8] = [
        Self::Blocked,
        Self::Major,
        Self::Minor,
        Self::Patch,
        Self::Unknown,
        Self::Faulty,
        Self::Current,
        Self::Unused,
    ];

    pub fn between(version: &Version, goal: &Version) -> Self {
        Lag::between(version, goal).map_or(Self::Current, Self::from)
    }
}

impl From<Lag> for Distance {
    fn from(lag: Lag) -> Self {
        match lag {
            Lag::Patch => Self::Patch,
            Lag::Minor => Self::Minor,
            Lag::Major => Self::Major,
        }
    }
}

/// One provider of one root.
pub struct ProviderStatus<'v, 'a> {
    pub view: &'v RootView<'a>,
    pub address: Address,
    pub need: Need<'a>,
    pub version: Option<Version>,
    /// The newest release that it may take, or the target of `impact`.
    pub goal: Option<Version>,
    pub distance: Distance,
    /// What `impact` found on the way, and whether it had the goal's schema.
    pub work: Option<(Tally, bool)>,
}

/// Pairs each row with its root and need, in the order of the roots.
fn with_needs<'v, 'a, 'r, Row>(
    analysis: &'v Analysis<'a>,
    rows: &'r [Row],
    key: impl Fn(&'r Row) -> (RootId, &'r Address),
    to_status: impl Fn(&Row, &'v RootView<'a>, Address, Need<'a>) -> ProviderStatus<'v, 'a>,
) -> Vec<ProviderStatus<'v, 'a>> {
    let rows: HashMap<_, _> = rows.iter().map(|row| (key(row), row)).collect();
    let mut statuses = Vec::new();
    for view in analysis.under_path() {
        for (address, need) in analysis.needs_today(view) {
            if let Some(row) = rows.get(&(view.root.id, &address)).copied() {
                statuses.push(to_status(row, view, address.clone(), need));
            }
        }
    }
    statuses
}

pub fn of_check<'v, 'a>(analysis: &'v Analysis<'a>, report: &Report) -> Vec<ProviderStatus<'v, 'a>> {
    with_needs(
        analysis,
        &report.rows,
        |row| (row.root, &row.address),
        |row, view, address, need| {
            let version = row.locked.clone().or(row.newest_allowed.clone());
            let answers = view.facts.answers;
            // A package on the disk, or an old list, does not show what else there is.
            let is_listed = answers.listing_if_known(&address).is_some() || view.facts.is_local_only(&address);
            let is_unmet = is_listed && version.is_none() && answers.age(&address).is_none();
            // A module that was not read may cap what no lock file has fixed.
            let is_certain = row.locked.is_some() || view.is_complete();
            let distance = match row.lag {
                _ if is_unmet || !need.constraint.allows_any_from(&Version::new(0, 0, 0)) => Distance::Blocked,
                Some(lag) => lag.into(),
                None if is_listed && version.is_some() && row.goal.is_some() && is_certain => Distance::Current,
                None => Distance::Unknown,
            };
            let goal = row.goal.clone().filter(|_| is_listed || row.lag.is_some());
            ProviderStatus { view, address, need, version, goal, distance, work: None }
        },
    )
}

pub fn of_impact<'v, 'a>(analysis: &'v Analysis<'a>, impact: &Impact) -> Vec<ProviderStatus<'v, 'a>> {
    with_needs(
        analysis,
        &impact.rows,
        |row| (row.root, &row.versions.address),
        |row, view, address, need| {
            let versions = &row.versions;
            // An upgrade has no `from` if the root is already at the target, and also if its version is not known.
            let listing = view.facts.answers.listing_if_known(&address);
            let selected = listing.and_then(|listing| need.constraint.select(listing.versions()));
            let candidates = [view.version_in_use(&address), selected, Some(&versions.oldest)];
            let arrived = candidates.into_iter().flatten().find(|version| **version >= versions.to);
            let version = versions.from.as_ref().or(arrived).cloned();
            let distance = version.as_ref().map_or(Distance::Unknown, |version| {
                let is_certain = view.version_in_use(&address).is_some() || view.is_complete();
                let arrived = if is_certain { Distance::Current } else { Distance::Unknown };
                Lag::between(version, &versions.to).map_or(arrived, Distance::from)
            });
            let work = Some((row.tally, row.has_schema));
            ProviderStatus { view, address, need, version, goal: Some(versions.to.clone()), distance, work }
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{
        check::{Options, roots},
        testing::{Scene, needs},
    };

    #[test]
    fn a_root_is_current_only_if_the_releases_are_known() {
        let scene = Scene::new(&[
            ("a/main.tf", &needs("acme/demo", "~> 1.0")),
            ("b/main.tf", &needs("acme/demo", "~> 2.0.0")),
            ("c/main.tf", &needs("acme/demo", "2.1.0")),
            ("d/main.tf", &needs("acme/demo", "")),
            ("e/main.tf", &needs("acme/demo", "> 3.0")),
            ("f/main.tf", &needs("acme/unlisted", "1.0.0")),
            ("g/main.tf", &needs("acme/unlisted", "> 2.0, < 1.0")),
        ])
        .publish("acme/demo", &["1.0.0", "2.0.0", "2.1.0", "2.1.1"]);
        let analysis = scene.analyse();
        let statuses = of_check(&analysis, &roots(&analysis, &Options::default()));
        let distances: Vec<_> = statuses.iter().map(|status| status.distance).collect();
        use Distance::*;
        assert_eq!(distances, [Major, Minor, Patch, Current, Blocked, Unknown, Blocked]);
    }
}
