//! Nothing is removed from a lock file or a mirror on account of what was not read.
