//! The versions in use of each provider.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::{
    root_sets::{RootSet, RootSets},
    standing::Standing,
};
use crate::{model::version::Version, plan::check::overview::Distance};

#[derive(Serialize)]
pub struct Provider<'s> {
    pub source: String,
    pub goal: Range<'s>,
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
pub struct Range<'s> {
    pub lowest: Option<&'s Version>,
    pub highest: Option<&'s Version>,
}

impl<'s> Range<'s> {
    fn of(versions: impl Iterator<Item = &'s Version> + Clone) -> Self {
        Self { lowest: versions.clone().min(), highest: versions.max() }
    }
}

fn roots(statuses: &[&Standing], sets: &mut RootSets) -> RootSet {
    sets.add(statuses.iter().map(|status| &status.root))
}

/// The most used comes first.
pub fn providers<'s>(statuses: &'s [Standing], sets: &mut RootSets) -> Vec<Provider<'s>> {
    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    for status in statuses {
        by_source.entry(status.source.clone()).or_default().push(status);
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
