//! Why a file may not be written, or only in part. Every command asks here.

use std::fmt;

use crate::{
    model::{edit::Span, location::Location},
    tree::{Module, Origin, SourceFile},
};

/// How much may be done to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    ReadOnly,
    /// A source or a constraint may change where it stands. No other code changes, and nothing moves in or out.
    InPlace,
    Full,
}

/// Where several apply, the first one here is the one that counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Restriction {
    /// Terragrunt generates the text from what is written at this place.
    Computed(Location),
    /// It belongs to a module that `init` or provup has downloaded.
    Remote,
    Excluded,
    /// It lies outside PATH and the git repository around it.
    Outside,
    /// Terragrunt generates it, with values that are not known.
    PartlyGenerated,
    BrokenModule,
    /// A unit or a root whose code is not known might run its module.
    UnreadCaller,
    /// Those who share it cannot agree even on changes in place.
    Disputed,
    /// The new code would not run on the version that another root keeps.
    RootStaysBehind,

    // These allow changes in place.
    /// It links to a file outside PATH.
    LinkOutOfScope,
    /// It is run by a Terragrunt unit of which something was not read.
    PartialUnit,
    /// Terragrunt generates it.
    Generated,
    /// Other modules or units run it, and need something else.
    Shared,
}

impl Restriction {
    /// What follows from the file alone.
    pub fn of_file(file: &SourceFile) -> Option<Self> {
        let is_partial = file.generation().is_some_and(|generation| generation.is_partial);
        let leaves_scope = file.link.as_ref().is_some_and(|link| link.leaves_scope);
        Self::of_origin(file.origin)
            .or(is_partial.then_some(Self::PartlyGenerated))
            .or(leaves_scope.then_some(Self::LinkOutOfScope))
    }

    /// What follows from the file and the module that it is in.
    pub fn of(module: &Module, file: &SourceFile) -> Option<Self> {
        Self::stricter(Self::of_file(file), Self::of_module(module, file))
    }

    /// The same for one value, which in a generated file depends on where that is written.
    pub fn of_value(module: &Module, file: &SourceFile, value: Span) -> Option<Self> {
        let Some(generation) = file.generation() else { return Self::of(module, file) };
        let own = match generation.spot(value) {
            Err(at) => Some(Self::Computed(at)),
            Ok(_) if generation.is_partial => Some(Self::PartlyGenerated),
            Ok(spot) => Self::of_origin(spot.host.origin),
        };
        Self::stricter(own, Self::of_module(module, file))
    }

    fn of_origin(origin: Origin) -> Option<Self> {
        match origin {
            Origin::Own => None,
            Origin::Excluded => Some(Self::Excluded),
            Origin::Outside => Some(Self::Outside),
            Origin::Downloaded | Origin::Fetched => Some(Self::Remote),
        }
    }

    fn of_module(module: &Module, file: &SourceFile) -> Option<Self> {
        let is_held = module.flaws.held_by.is_some();
        if module.is_broken() {
            Some(Self::BrokenModule)
        } else if is_held && file.generation().is_none() {
            Some(Self::UnreadCaller)
        } else if is_held || module.is_partial() {
            Some(Self::PartialUnit)
        } else {
            None
        }
    }

    pub fn stricter(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        first.into_iter().chain(second).min()
    }

    pub fn permission(&self) -> Permission {
        match self {
            Self::LinkOutOfScope | Self::PartialUnit | Self::Generated | Self::Shared => Permission::InPlace,
            _ => Permission::ReadOnly,
        }
    }
}

/// As a clause.
impl fmt::Display for Restriction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Computed(at) => return write!(f, "Terragrunt computes that text, from {at}"),
            Self::Remote => "the file is part of a remote module",
            Self::Excluded => "the file is excluded",
            Self::Outside => "the file is outside PATH and its repository",
            Self::PartlyGenerated => "Terragrunt generates the file from values that are not known",
            Self::BrokenModule => "a file of the module cannot be read",
            Self::UnreadCaller | Self::PartialUnit => "a unit or a root that was not read in full may run the module",
            Self::Disputed | Self::Shared => "modules or Terragrunt units that need something else share the file",
            Self::RootStaysBehind => "another root that runs this module stays on an older version",
            Self::LinkOutOfScope => "the file links to one outside PATH, which modules that were not scanned may share",
            Self::Generated => "Terragrunt generates the file",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::testing::{Scene, needs};

    #[test]
    fn the_strictest_reason_counts() {
        let scene = Scene::new(&[("a/versions.tf", &needs("acme/x", "1.0")), ("a/broken.tf", "resource {")]);
        let module = &scene.tree[scene.module("a")];
        let file = module.file_with_requirements().unwrap();
        assert_eq!(Restriction::of_file(file), None);
        assert_eq!(Restriction::of(module, file), Some(Restriction::BrokenModule));

        let stricter = Restriction::stricter(Some(Restriction::LinkOutOfScope), Some(Restriction::RootStaysBehind));
        assert_eq!(stricter.unwrap().permission(), Permission::ReadOnly);
    }
}
