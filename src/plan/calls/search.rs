//! Finds the first release that passes a test, and looks at few of the others, since each has to be fetched.

use crate::model::module_release::ModuleRelease;

/// With more major versions than this, trying each in turn costs more than it can find.
const MAX_MAJORS: usize = 8;

/// The number of the first item that `passes`, given that all after it do too.
pub fn bisect<T, E>(items: &[T], mut passes: impl FnMut(&T) -> Result<bool, E>) -> Result<usize, E> {
    let (mut low, mut high) = (0, items.len());
    while low < high {
        let middle = low + (high - low) / 2;
        if passes(&items[middle])? { high = middle } else { low = middle + 1 }
    }
    Ok(low)
}

/// Support for a provider mostly comes with a major version, and a cap is often added late in one. So each is tried at
/// its first release and at its last, and is bisected only if those differ.
pub fn first<'r, E>(
    releases: &[&'r ModuleRelease],
    mut passes: impl FnMut(&ModuleRelease) -> Result<bool, E>,
) -> Result<Option<&'r ModuleRelease>, E> {
    let majors: Vec<_> = releases.chunk_by(|a, b| a.version.major() == b.version.major()).collect();
    for series in if majors.len() > MAX_MAJORS { vec![releases] } else { majors } {
        match series {
            [first, ..] if passes(first)? => return Ok(Some(first)),
            [_, between @ .., last] if passes(last)? => {
                return Ok(Some(between.get(bisect(between, |release| passes(release))?).unwrap_or(last)));
            }
            _ => {}
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::version::Version;

    /// What is found among `majors` major versions of 50 releases each, and how many were looked at.
    fn search(majors: u64, passes: impl Fn(&Version) -> bool) -> (Option<Version>, usize) {
        let versions = (0..majors).flat_map(|major| (0..50).map(move |minor| Version::new(major, minor, 0)));
        let all: Vec<ModuleRelease> = versions.map(Into::into).collect();
        let mut looks = 0;
        let found = first(&Vec::from_iter(&all), |release| {
            looks += 1;
            Ok::<_, ()>(passes(&release.version))
        });
        (found.unwrap().map(|release| release.version.clone()), looks)
    }

    #[test]
    fn the_first_release_is_found_wherever_it_is_with_few_looks() {
        for majors in [1, 4, 20] {
            for wanted in (0..majors).flat_map(|major| (0..50).map(move |minor| Version::new(major, minor, 0))) {
                let (found, looks) = search(majors, |version| *version >= wanted);
                assert_eq!(found.as_ref(), Some(&wanted));
                assert!(looks <= 14, "{looks} for {wanted}");
            }
            assert_eq!(search(majors, |_| false).0, None);
        }
    }

    #[test]
    fn a_cap_that_came_late_does_not_hide_the_releases_before_it() {
        let passes = |version: &Version| version.major() == 3 || (version.major() == 1 && version.minor() < 10);
        assert_eq!(search(4, passes).0, Some(Version::new(1, 0, 0)));
    }
}
