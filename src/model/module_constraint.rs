//! The `version` of a module call. It has the loose grammar of 0.12 on every engine.

use std::{fmt, str::FromStr};

use super::{
    constraint,
    constraint::{ConstraintError, Op, Term},
    version::Version,
};

/// The default is a call with no `version`, which takes the newest stable release.
#[derive(Clone, Debug, Default)]
pub struct ModuleConstraint {
    /// As it was written. Constraints are compared by this.
    text: String,
    terms: Vec<Term>,
}

/// Reads a version as a module registry lists it, where `v1.2` is 1.2.0.
pub fn listed_version(text: &str) -> Option<Version> {
    text.strip_prefix('v').unwrap_or(text).parse().ok()
}

impl ModuleConstraint {
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// The version, if the constraint names just one.
    pub fn exact(&self) -> Option<&Version> {
        match &self.terms[..] {
            [Term { op: Op::Exact, version, .. }] => Some(version),
            _ => None,
        }
    }

    /// Whether the engines may install `version`. Build metadata never counts.
    pub fn allows(&self, version: &Version) -> bool {
        let holds = |term: &Term| match term.op {
            Op::Exact => version.precedence(&term.version).is_eq(),
            Op::Not => version.precedence(&term.version).is_ne(),
            Op::Pessimistic if term.version.is_prerelease() => false,
            Op::Pessimistic if term.precision == 1 => version.precedence(&term.version).is_ge(),
            _ => term.holds(version),
        };
        // For a prerelease the engines read the text with a second parser, which takes no space after `=`.
        let names_one = self.exact().is_some() && !self.text.contains(' ');
        (names_one || !version.is_prerelease()) && self.terms.iter().all(holds)
    }

    /// Whether a `!=` names `version`.
    pub fn rules_out(&self, version: &Version) -> bool {
        self.terms.iter().any(|term| term.op == Op::Not && version.precedence(&term.version).is_eq())
    }

    pub fn select<'a>(&self, versions: impl IntoIterator<Item = &'a Version>) -> Option<&'a Version> {
        versions.into_iter().filter(|version| self.allows(version)).max()
    }
}

impl FromStr for ModuleConstraint {
    type Err = ConstraintError;

    fn from_str(text: &str) -> Result<Self, ConstraintError> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        let terms = constraint::fix(text)?.split(',').map(str::parse).collect::<Result<_, _>>()?;
        Ok(Self { text: text.trim().to_owned(), terms })
    }
}

impl fmt::Display for ModuleConstraint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl PartialEq for ModuleConstraint {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for ModuleConstraint {}

impl Ord for ModuleConstraint {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.text.cmp(&other.text)
    }
}

impl PartialOrd for ModuleConstraint {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl std::hash::Hash for ModuleConstraint {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Terraform 1.15.5 and OpenTofu 1.11.5 chose these. For `""` and `v1.3.0-rc1`, only OpenTofu did.
    #[test]
    fn chooses_what_the_engines_chose() {
        let listed = "0.0.0 v1.0.0 1.2 1.2.5 1.3.0-rc1 1.3.0-rc2 2.0.0 2.1.0+b 3.0.0-beta junk";
        let versions: Vec<_> = listed.split(' ').filter_map(listed_version).collect();
        for (text, chosen) in [
            ("", "2.1.0+b"),
            ("~> 1", "2.1.0+b"),
            ("~> 1.0", "1.2.5"),
            ("~> 1.2.0", "1.2.5"),
            ("v1.0.0", "1.0.0"),
            ("1", "1.0.0"),
            ("1.2.0.0", "1.2.0"),
            (">=  v1, <2", "1.2.5"),
            ("< 1", "0.0.0"),
            ("2.1.0", "2.1.0+b"),
            ("!= 2.1.0", "2.0.0"),
            ("1.3.0-rc1", "1.3.0-rc1"),
            ("=1.3.0-rc1", "1.3.0-rc1"),
            ("v1.3.0-rc1", "1.3.0-rc1"),
            ("= 1.3.0-rc1", "-"),
            ("1.3.0-rc1, >= 1.0", "-"),
            ("1.3.0-rc1, >= 1.3.0-rc0", "-"),
            (">= 1.3.0-rc1, < 2.0.0", "-"),
            (">= 3.0.0-alpha", "-"),
            ("~> 1.3.0-rc1", "-"),
        ] {
            let constraint: ModuleConstraint = text.parse().unwrap();
            assert_eq!(constraint.select(&versions).map_or("-".to_owned(), Version::to_string), chosen, "{text}");
        }
        assert!("^1.0".parse::<ModuleConstraint>().is_err());
    }
}
