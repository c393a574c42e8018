//! Release numbers as Terraform reads them: `1.2` and `01.2.3-rc.01` are valid.

use std::{cmp::Ordering, fmt, str::FromStr};

use super::serde_as_text;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    pre: Box<str>,
    build: Box<str>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a version such as 1.2.3")]
pub struct VersionError(String);

impl Version {
    pub fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self { major, minor, patch, pre: "".into(), build: "".into() }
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
        Ok((Self { major, minor, patch, pre: pre.into(), build: build.into() }, precision))
    }

    pub fn is_prerelease(&self) -> bool {
        !self.pre.is_empty()
    }

    /// The version without its prerelease and build parts.
    pub fn release(&self) -> Self {
        Self::new(self.major, self.minor, self.patch)
    }

    /// Semantic Versioning precedence, in which build metadata does not count.
    pub fn precedence(&self, other: &Self) -> Ordering {
        // Numeric ids compare as numbers of any length, and sort before words.
        fn key(id: &str) -> (bool, usize, &str) {
            let digits = id.trim_start_matches('0');
            match id.bytes().all(|b| b.is_ascii_digit()) {
                true => (false, digits.len(), digits),
                false => (true, 0, id),
            }
        }
        let head = |v: &Self| (v.major, v.minor, v.patch, v.pre.is_empty());
        (head(self).cmp(&head(other))).then_with(|| self.pre.split('.').map(key).cmp(other.pre.split('.').map(key)))
    }

    /// The first `precision` numbers, then any prerelease and build parts.
    pub fn spelled(&self, precision: usize) -> String {
        let mut text = match precision {
            1 => format!("{}", self.major),
            2 => format!("{}.{}", self.major, self.minor),
            _ => format!("{}.{}.{}", self.major, self.minor, self.patch),
        };
        for (mark, part) in [('-', &self.pre), ('+', &self.build)] {
            if !part.is_empty() {
                text.push(mark);
                text.push_str(part);
            }
        }
        text
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.precedence(other)).then_with(|| (&self.pre, &self.build).cmp(&(&other.pre, &other.build)))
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
