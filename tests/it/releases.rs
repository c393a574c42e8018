//! Releases that are listed and cannot be installed, or are locked and no longer listed.
