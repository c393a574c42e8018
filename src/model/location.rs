//! Places in files, as people and their editors count them.

use std::{fmt, sync::Arc};

/// A stretch of one line. Lines and columns count from 1, and columns and widths count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Region {
    pub line: u32,
    pub column: u32,
    /// 0 where only the start is known.
    pub width: u32,
}

impl Region {
    pub const START: Self = Self::point(1, 1);

    pub const fn point(line: u32, column: u32) -> Self {
        Self { line, column, width: 0 }
    }
}

/// A path relative to the working directory, with `/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub path: Arc<str>,
    pub region: Option<Region>,
}

impl Location {
    pub fn new(path: &Arc<str>, region: Region) -> Self {
        Self { path: path.clone(), region: Some(region) }
    }

    pub fn whole(path: impl Into<Arc<str>>) -> Self {
        Self { path: path.into(), region: None }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.region {
            Some(region) => write!(f, "{}:{}", self.path, region.line),
            None => f.write_str(&self.path),
        }
    }
}
