//! The versions in use of each provider.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::root_sets::{RootSet, RootSets};
use crate::{
    model::version::Version,
    plan::check::overview::{Distance, ProviderStatus},
};

#[derive(Serialize)]
pub struct Provider<'s> {
    pub source: String,
    goal: Range<'s>,
    roots: RootSet,
    /// The furthest behind comes first.
    bands: Vec<Band<'s>>,
}

/// The roots that are equally far behind, in one major version.
#[derive(Serialize)]
struct Band<'s> {
    distance: Distance,
    versions: Range<'s>,
    roots: RootSet,
}

#[derive(Serialize)]
struct Range<'s> {
    lowest: Option<&'s Version>,
    highest: Option<&'s Version>,
}

impl<'s> Range<'s> {
    fn of(versions: impl Iterator<Item = &'s Version> + Clone) -> Self {
        Self { lowest: versions.clone().min(), highest: versions.max() }
    }
}

fn roots(statuses: &[&ProviderStatus], sets: &mut RootSets) -> RootSet {
    sets.add(statuses.iter().map(|status| &status.view.root.id))
}

/// The most used comes first. What each engine takes from its own registry under one name counts as one provider.
pub fn providers<'s>(statuses: &'s [ProviderStatus], sets: &mut RootSets) -> Vec<Provider<'s>> {
    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    for status in statuses {
        by_source.entry(status.view.facts.short(&status.address)).or_default().push(status);
    }
    let mut providers = Vec::new();
    for (source, all) in by_source {
        let mut bands = BTreeMap::<_, Vec<_>>::new();
        for &status in &all {
            let major = status.version.as_ref().map(Version::major);
            bands.entry((Reverse(status.distance), major)).or_default().push(status);
        }
        let bands = bands.into_iter().map(|((Reverse(distance), _), band)| Band {
            distance,
            versions: Range::of(band.iter().filter_map(|status| status.version.as_ref())),
            roots: roots(&band, sets),
        });
        let bands = bands.collect();
        let goal = Range::of(all.iter().filter_map(|status| status.goal.as_ref()));
        providers.push(Provider { source, goal, roots: roots(&all, sets), bands });
    }
    providers.sort_by_key(|provider| Reverse(provider.roots.size));
    providers
}
