//! Release numbers as Terraform reads them: `1.2` and `01.2.3-rc.01` are valid.

use std::{cmp::Ordering, fmt, str::FromStr};

use super::serde_as_text;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    /// What decides its precedence. It has no build part, and no number in it has a leading zero.
    order: semver::Version,
    /// The prerelease and build parts as they were written, with their `-` and `+`.
    suffix: Box<str>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a version such as 1.2.3")]
pub struct VersionError(String);

impl Version {
    pub fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self { order: semver::Version::new(major, minor, patch), suffix: "".into() }
    }

    pub fn major(&self) -> u64 {
        self.order.major
    }

    pub fn minor(&self) -> u64 {
        self.order.minor
    }

    pub fn patch(&self) -> u64 {
        self.order.patch
    }

    /// Also returns how many of the three numbers were written.
    pub fn with_precision(text: &str) -> Result<(Self, usize), VersionError> {
        let invalid = || VersionError(text.to_owned());
        let is_id = |id: &str| !id.is_empty() && id.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        let (rest, build) = match text.split_once('+') {
            Some((rest, build)) if build.split('.').all(is_id) => (rest, build),
            Some(_) => return Err(invalid()),
            None => (text, ""),
        };
        let (numbers, pre) = rest.split_once('-').unwrap_or((rest, ""));
        if !pre.is_empty() && !pre.split('.').all(is_id) {
            return Err(invalid());
        }
        let mut parts = [0; 3];
        let mut precision = 0;
        for number in numbers.split('.') {
            let value: i64 = number.parse().map_err(|_| invalid())?;
            *parts.get_mut(precision).ok_or_else(invalid)? = value.unsigned_abs();
            precision += 1;
        }
        let [major, minor, patch] = parts;
        let ids: Vec<_> = pre.split('.').map(without_leading_zeros).collect();
        let order = semver::Version {
            pre: ids.join(".").parse().map_err(|_| invalid())?,
            ..semver::Version::new(major, minor, patch)
        };
        let marked = |mark: char, part: &str| if part.is_empty() { String::new() } else { format!("{mark}{part}") };
        Ok((Self { order, suffix: (marked('-', pre) + &marked('+', build)).into() }, precision))
    }

    pub fn is_prerelease(&self) -> bool {
        !self.order.pre.is_empty()
    }

    /// The version without its prerelease and build parts.
    pub fn release(&self) -> Self {
        Self::new(self.major(), self.minor(), self.patch())
    }

    /// Semantic Versioning precedence, in which build metadata does not count.
    pub fn precedence(&self, other: &Self) -> Ordering {
        self.order.cmp_precedence(&other.order)
    }

    /// The first `precision` numbers, then any prerelease and build parts.
    pub fn spelled(&self, precision: usize) -> String {
        let semver::Version { major, minor, patch, .. } = self.order;
        match precision {
            1 => format!("{major}{}", self.suffix),
            2 => format!("{major}.{minor}{}", self.suffix),
            _ => format!("{major}.{minor}.{patch}{}", self.suffix),
        }
    }
}

/// `semver` refuses `01`, which Terraform reads as 1.
fn without_leading_zeros(id: &str) -> &str {
    if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_digit()) {
        return id;
    }
    match id.trim_start_matches('0') {
        "" => "0",
        digits => digits,
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.precedence(other).then_with(|| self.suffix.cmp(&other.suffix))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        Ok(Self::with_precision(text)?.0)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.spelled(3))
    }
}

serde_as_text!(Version);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_by_precedence_and_keep_their_suffix() {
        let sorted = ["1.0.0-0", "1.0.0-rc.02", "1.0.0-rc.10", "1.0.0-rc.a", "1.0.0", "1.0.0+b", "1.2.0", "1.10.0"];
        let mut versions: Vec<Version> = sorted.iter().rev().map(|text| text.parse().unwrap()).collect();
        versions.sort();
        assert_eq!(versions.iter().map(Version::to_string).collect::<Vec<_>>(), sorted);
        let parse = |text: &str| text.parse::<Version>().unwrap();
        assert!(parse("01.2-rc.01").precedence(&parse("1.2.0-rc.1+x")).is_eq());
    }
}
