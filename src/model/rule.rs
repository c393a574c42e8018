//! Rule ids. They are part of the public contract: add to them, never rename one.

macro_rules! rules {
    ($($variant:ident $id:literal $severity:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule { $($variant,)* }

        impl Rule {
            pub fn id(self) -> &'static str {
                match self { $(Self::$variant => $id,)* }
            }

            pub fn severity(self) -> super::finding::Severity {
                match self { $(Self::$variant => super::finding::Severity::$severity,)* }
            }
        }
    };
}

rules! {
    MissingSource "missing-source" Error,
    ConflictingSource "conflicting-source" Error,
    InvalidConstraint "invalid-constraint" Error,
    InvalidSource "invalid-source" Error,
    InvalidName "invalid-name" Error,
    MultipleBlocks "multiple-blocks" Error,
    UnreadableFile "unreadable-file" Error,
    ModuleCycle "module-cycle" Error,
    NoMatchingRelease "no-matching-release" Error,
    UnknownProvider "unknown-provider" Error,
    LockStale "lock-stale" Error,
    MovedProvider "moved-provider" Warning,
    ArchivedProvider "archived-provider" Warning,
    ProviderBlockVersion "provider-block-version" Warning,
    CoreVersion "core-version" Warning,
    MissingModule "missing-module" Warning,
    ModuleNotDownloaded "module-not-downloaded" Warning,
    UnresolvedProvider "unresolved-provider" Error,
    ReadOnlyModule "read-only-module" Error,
    TerragruntGenerate "terragrunt-generate" Error,
    SharedFile "shared-file" Error,
    CannotRewrite "cannot-rewrite" Error,
    WriteFailed "write-failed" Error,
    LegacySyntax "legacy-syntax" Warning,
    ConstraintMeaning "constraint-meaning" Warning,
    MajorJump "major-jump" Warning,
    Unpinned "unpinned" Warning,
    UnusedOption "unused-option" Warning,
    RegistryWarning "registry-warning" Warning,
    RegistryUnavailable "registry-unavailable" Warning,
    StateMismatch "state-mismatch" Warning,
    UnmovableState "unmovable-state" Error,
    NotUpgraded "not-upgraded" Error,
    EngineFailed "engine-failed" Error,
    StateChanged "state-changed" Error,
    BackupFormat "backup-format" Warning,
    StateSkipped "state-skipped" Warning,
    PlanNotEmpty "plan-not-empty" Error,
    PlanStopped "plan-stopped" Error,
    PluginVersion "plugin-version" Error,
    HomePlugin "home-plugin" Warning,
    HiddenPlugin "hidden-plugin" Warning,
    BadPackage "bad-package" Error,
    PackageUnavailable "package-unavailable" Error,
    HashMismatch "hash-mismatch" Error,
    MirrorDamaged "mirror-damaged" Error,
    MirrorIncomplete "mirror-incomplete" Error,
    CatalogueMismatch "catalogue-mismatch" Error,
}
