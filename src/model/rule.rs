//! Rule ids. They are part of the public contract: add to them, never rename one.
//! Each has a section in docs/rules.md.

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    /// It never fails a run.
    #[value(skip)]
    #[serde(skip_deserializing)]
    Note,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

macro_rules! rules {
    ($($variant:ident $id:literal $severity:ident $summary:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule { $($variant,)* }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
            pub const IDS: &[&str] = &[$($id,)*];

            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }
        }
    };
}

rules! {
    MissingSource "missing-source" Error "An entry has no source",
    UndeclaredProvider "undeclared-provider" Error "A provider is used with no entry",
    ConflictingSource "conflicting-source" Error "Connected modules mean different providers by one name or type",
    ConflictingConstraints "conflicting-constraints" Error "No version could meet the constraints of one root",
    InvalidConstraint "invalid-constraint" Error "The engine rejects a version constraint",
    InvalidSource "invalid-source" Error "The engine rejects a source",
    InvalidName "invalid-name" Error "The engine rejects a local name",
    MultipleBlocks "multiple-blocks" Error "A module has several required_providers blocks",
    UnreadableFile "unreadable-file" Error "A file cannot be read",
    ModuleCycle "module-cycle" Error "Modules call each other in a cycle",
    NoMatchingRelease "no-matching-release" Error "No release meets the constraints on every configured platform",
    UnknownProvider "unknown-provider" Error "No registry, mirror or local plugin serves a source",
    LockStale "lock-stale" Error "A lock file lacks a provider, or locks a version that the constraints exclude",
    LockPlatforms "lock-platforms" Error "A lock file lacks hashes for a configured platform",
    LegacyState "legacy-state" Error "A local state needs replace-provider",
    SourceNotAllowed "source-not-allowed" Error "A source or version is outside the policy",
    Outdated "outdated" Warning "There is a newer stable release than a root gets",
    MovedProvider "moved-provider" Warning "A provider has a new address",
    ArchivedProvider "archived-provider" Warning "A provider is no longer maintained",
    ProviderBlockVersion "provider-block-version" Warning "A provider block holds a version",
    Unconstrained "unconstrained" Warning "A root has no constraint and no lock for a provider",
    CoreVersion "core-version" Warning "A required_version admits no 1.x",
    LegacyExpression "legacy-expression" Warning "Terraform 0.12 ran this code, and 1.x rejects it",
    MissingModule "missing-module" Warning "A call names a directory that does not exist",
    RegistryWarning "registry-warning" Warning "The registry warns about a provider",
    RegistryUnavailable "registry-unavailable" Warning "A registry did not answer",
    UnusedOption "unused-option" Warning "An option or an ignore comment had no effect",
    UnusedProvider "unused-provider" Warning "Nothing uses an entry",
    UnusedLockEntry "unused-lock-entry" Warning "Nothing needs an entry of a lock file",
    EmptyProviderBlock "empty-provider-block" Warning "A child module has a provider block that sets nothing",
    VersionDrift "version-drift" Warning "Roots are locked to different versions",
    OutdatedModule "outdated-module" Warning "There is a newer release of a module than a call gets",
    ModuleNotDownloaded "module-not-downloaded" Warning "A remote module is not on the disk",
    UnitNotRead "unit-not-read" Warning "What a Terragrunt unit or a stack runs is not known",
    UnreadMethod "unread-method" Warning "The CLI configuration installs a provider in a way that provup does not read",
    BreakingChange "breaking-change" Error "A provider version rejects this code",
    ChangedDefault "changed-default" Warning "This code means something else to a new version of a provider or module",
    DeprecatedUse "deprecated-use" Warning "A provider version deprecates this",
    NotChecked "not-checked" Warning "Code was not held against a provider's schema or recipes",
    NeedsPlan "needs-plan" Note "A provider version overwrites values that it used to leave to the cloud",
    StateStep "state-step" Warning "The state has to follow a fix",
    UnusedVariable "unused-variable" Warning "A fix has left nothing that reads a variable",
    ModuleBlocksUpgrade "module-blocks-upgrade" Error "A remote module caps a provider, or has code that its new version rejects",
    ModuleInterface "module-interface" Error "A call does not fit the new release of its module",
    ModuleDropsResource "module-drops-resource" Error "The new release of a module would destroy a resource of a call",
    UnresolvedProvider "unresolved-provider" Error "Nothing says where a provider comes from",
    ReadOnlyModule "read-only-module" Error "Code that provup may not write needs a change",
    TerragruntGenerate "terragrunt-generate" Error "A change would collide with what Terragrunt writes",
    SharedFile "shared-file" Error "Modules that share a file need different changes in it",
    CannotRewrite "cannot-rewrite" Error "A change could not be made safely",
    WriteFailed "write-failed" Error "A file could not be written",
    UnfinishedChange "unfinished-change" Error "A run that was stopped has left its change in the tree",
    EditedMeanwhile "edited-meanwhile" Error "A file was edited while its roots were verified",
    LegacySyntax "legacy-syntax" Warning "A module was pinned to 0.11",
    ConstraintMeaning "constraint-meaning" Warning "A constraint means something else from 0.13 on",
    MajorJump "major-jump" Warning "init would select another major version than the one in use",
    Unpinned "unpinned" Warning "A provider could not be held at the version in use",
    LeftBehind "left-behind" Warning "Something keeps a provider from being raised",
    StateMismatch "state-mismatch" Warning "A state and its code use different providers of one type",
    UnmovableState "unmovable-state" Error "replace-provider cannot migrate an address",
    NotUpgraded "not-upgraded" Error "A root's code is not ready for its state to follow",
    EngineFailed "engine-failed" Error "A command of the engine failed",
    StateChanged "state-changed" Error "A state is not as provup expected",
    BackupFormat "backup-format" Warning "The old engine will refuse a remote state's backup",
    StateSkipped "state-skipped" Warning "The states of a Terragrunt unit cannot be reached",
    PlanNotEmpty "plan-not-empty" Error "A plan has changes",
    PlanStopped "plan-stopped" Error "A plan did not finish",
    NotFixed "not-fixed" Warning "A plan calls for a fix that was not made",
    PluginVersion "plugin-version" Error "A plugin file has no version",
    HomePlugin "home-plugin" Warning "A plugin in the home directory is not laid out",
    HiddenPlugin "hidden-plugin" Warning "The CLI configuration hides a plugin directory",
    BadPackage "bad-package" Error "A package failed a check",
    PackageUnavailable "package-unavailable" Error "A package or a version list could not be had",
    HashMismatch "hash-mismatch" Error "A package matches none of the hashes locked for it",
    MirrorDamaged "mirror-damaged" Error "A mirror holds something that the engine will refuse or miss",
    MirrorIncomplete "mirror-incomplete" Error "A mirror does not serve a root",
    CatalogueMismatch "catalogue-mismatch" Error "The registry contradicts a row of the catalogue",
}

impl Rule {
    pub fn id(self) -> &'static str {
        Self::IDS[self as usize]
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.id() == id)
    }

    /// Whether `check` reports it unless the settings say otherwise.
    pub fn is_on_by_default(self) -> bool {
        !matches!(
            self,
            Self::UnusedProvider
                | Self::UnusedLockEntry
                | Self::EmptyProviderBlock
                | Self::VersionDrift
                | Self::OutdatedModule
        )
    }
}

impl<'de> serde::Deserialize<'de> for Rule {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let id = String::deserialize(input)?;
        Self::from_id(&id).ok_or_else(|| serde::de::Error::unknown_field(&id, Self::IDS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_a_section_for_each_rule_and_no_other() {
        let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md")).unwrap();
        let sections: Vec<_> = manual.split("\n### ").skip(1).collect();
        assert_eq!(sections.iter().map(|section| section.lines().next().unwrap()).collect::<Vec<_>>(), Rule::IDS);
        for (section, rule) in sections.iter().zip(Rule::ALL) {
            let default = if rule.is_on_by_default() { rule.severity().as_str() } else { "off" };
            assert!(section.lines().nth(2).unwrap().starts_with(&format!("*{default}.*")), "{}", rule.id());
        }
    }
}
