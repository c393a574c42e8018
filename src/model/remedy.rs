//! The command that resolves a finding with no edit by hand.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    Upgrade,
    UpgradeFix,
    UpgradeMove,
    UpgradePin,
    UpgradeTarget,
    StateApply,
    Lock,
    LockPlatform,
    LockPrune,
    LockUpgrade,
    Bump,
    BumpMajor,
    BumpTo,
    BumpModules,
    BumpModulesMajor,
}

impl Remedy {
    /// The finding's help has the values for the words in capitals.
    pub fn command(self) -> &'static str {
        match self {
            Self::Upgrade => "provup upgrade",
            Self::UpgradeFix => "provup upgrade --fix",
            Self::UpgradeMove => "provup upgrade --move OLD=NEW",
            Self::UpgradePin => "provup upgrade --pin",
            Self::UpgradeTarget => "provup upgrade --target VERSION",
            Self::StateApply => "provup state apply",
            Self::Lock => "provup lock",
            Self::LockPlatform => "provup lock --platform LIST",
            Self::LockPrune => "provup lock --prune",
            Self::LockUpgrade => "provup lock --upgrade",
            Self::Bump => "provup bump",
            Self::BumpMajor => "provup bump --major",
            Self::BumpTo => "provup bump --to VERSION",
            Self::BumpModules => "provup bump --modules",
            Self::BumpModulesMajor => "provup bump --modules --major",
        }
    }
}
