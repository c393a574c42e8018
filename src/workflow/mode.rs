//! Whether a job writes.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Write,
    DryRun,
    /// A dry run that fails if it would write.
    Check,
}

impl Mode {
    pub fn of(dry_run: bool, check: bool) -> Self {
        match (check, dry_run) {
            (true, _) => Self::Check,
            (false, true) => Self::DryRun,
            (false, false) => Self::Write,
        }
    }
}
