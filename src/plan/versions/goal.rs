//! `--to`.

use std::fmt;

use crate::model::version::Version;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    Version(Version),
    /// The newest release of this major version.
    Major(u64),
    /// The newest release of the major version after the one that a root has.
    NextMajor,
}

impl Goal {
    pub fn is_below(&self, current: &Version) -> bool {
        match self {
            Self::Version(version) => version < current,
            Self::Major(major) => *major < current.major(),
            Self::NextMajor => false,
        }
    }

    /// The major version that it names for a root that has `current`.
    pub fn major(&self, current: Option<&Version>) -> Option<u64> {
        match self {
            Self::Version(version) => Some(version.major()),
            Self::Major(major) => Some(*major),
            Self::NextMajor => Some(current?.major().saturating_add(1)),
        }
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Version(version) => version.fmt(f),
            Self::Major(major) => write!(f, "{major}.x"),
            Self::NextMajor => f.write_str("next"),
        }
    }
}
