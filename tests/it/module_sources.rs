//! Where a remote module's code comes from, and how it is cached.
