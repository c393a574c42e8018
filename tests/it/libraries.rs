//! Libraries are not roots, and a subdirectory is not the whole repository.
