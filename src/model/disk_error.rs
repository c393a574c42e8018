//! An error from this machine's disk during a download, kept as data.

use std::{io, io::ErrorKind};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct DiskError {
    pub kind: ErrorKind,
    cause: String,
}

impl DiskError {
    pub fn no_cache() -> Self {
        Self { kind: ErrorKind::NotFound, cause: "there is no home directory to keep a cache in".to_owned() }
    }

    pub fn help(&self) -> &'static str {
        match self.kind {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                "free some space, or choose another --cache-dir"
            }
            ErrorKind::ReadOnlyFilesystem => "the cache is read-only: choose a --cache-dir that can be written",
            ErrorKind::PermissionDenied => "check the permissions, or choose a --cache-dir that you may write to",
            _ => "check the path, or choose another --cache-dir",
        }
    }
}

impl From<io::Error> for DiskError {
    fn from(error: io::Error) -> Self {
        Self { kind: error.kind(), cause: error.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_full_disk_is_told_to_free_space() {
        let blames_space = |kind| DiskError::from(io::Error::from(kind)).help().contains("space");
        assert!(blames_space(ErrorKind::StorageFull));
        assert!(!blames_space(ErrorKind::ReadOnlyFilesystem) && !blames_space(ErrorKind::PermissionDenied));
    }
}
