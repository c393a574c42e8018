//! `required_version`, which every engine reads with the loose grammar of 0.12.

use std::str::FromStr;

use super::{
    constraint,
    constraint::{ConstraintError, Op, Term},
    version::Version,
    words::listed,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoreConstraint {
    terms: Vec<Term>,
}

impl CoreConstraint {
    pub fn allows(&self, version: &Version) -> bool {
        self.terms.iter().all(|term| term.holds(version))
    }

    /// Whether some release from `major.minor` on is allowed.
    pub fn allows_any_from(&self, major: u64, minor: u64) -> bool {
        constraint::edge_versions(&self.terms, &Version::new(major, minor, 0)).any(|v| self.allows(&v))
    }

    /// Whether some version meets them all.
    pub fn agree<'a>(all: impl Iterator<Item = &'a Self>) -> bool {
        Self { terms: all.flat_map(|constraint| constraint.terms.clone()).collect() }.allows_any_from(0, 0)
    }

    /// The text with the upper bounds dropped and the lower bound at least 0.13.
    /// `None` if a lower bound or a `!=` term, which always stay, excludes `target`.
    pub fn widened(&self, target: &Version) -> Option<String> {
        let floor = Term { op: Op::AtLeast, version: Version::new(0, 13, 0), precision: 2 };
        let bounds = self.terms.iter().filter_map(|term| match term.op {
            Op::Above => Some(term.clone()),
            Op::AtLeast | Op::Exact | Op::Pessimistic => Some(Term { op: Op::AtLeast, ..term.clone() }),
            Op::AtMost | Op::Below | Op::Not => None,
        });
        let lower_bounds = std::iter::once(floor).chain(bounds);
        let highest = lower_bounds.max_by_key(|term| (term.version.clone(), term.op == Op::Above))?;
        let mut kept = vec![&highest];
        kept.extend(self.terms.iter().filter(|term| term.op == Op::Not));
        if !kept.iter().all(|term| term.holds(target)) {
            return None;
        }
        Some(listed(kept.iter().map(|term| format!("{} {}", term.op.symbol(), term.version.spelled(term.precision)))))
    }
}

impl FromStr for CoreConstraint {
    type Err = ConstraintError;

    fn from_str(text: &str) -> Result<Self, ConstraintError> {
        let parse = |text: &str| {
            let term: Term = text.parse()?;
            // In this grammar `~> 1` has no upper bound.
            let is_unbounded = term.op == Op::Pessimistic && term.precision == 1;
            Ok(Term { op: if is_unbounded { Op::AtLeast } else { term.op }, ..term })
        };
        Ok(Self { terms: constraint::fix(text)?.split(',').map(parse).collect::<Result<_, _>>()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn core(text: &str) -> CoreConstraint {
        text.parse().unwrap()
    }

    #[test]
    fn reads_the_loose_grammar() {
        for text in ["~> 0", ">= v0.12", ">=  0.12", "1.15.5.0"] {
            assert!(core(text).allows(&Version::new(1, 15, 5)), "{text}");
        }
        assert!(core("~> 0.12").allows_any_from(0, 13));
        assert!(!core("~> 0.12").allows_any_from(1, 0));
        assert!(!core("~> 0.12.0").allows_any_from(0, 13));
    }

    #[test]
    fn widening_keeps_lower_bounds_and_exclusions() {
        let target = Version::new(1, 5, 7);
        for (old, new) in [
            ("~> 0.12.6", Some(">= 0.13")),
            ("~> 0.14.2, != 0.14.5", Some(">= 0.14.2, != 0.14.5")),
            ("> 1.0, < 1.3", Some("> 1.0")),
            ("1.2.3", Some(">= 1.2.3")),
            (">= 1.6", None),
            ("< 1.0, != 1.5.7", None),
        ] {
            assert_eq!(core(old).widened(&target).as_deref(), new, "{old}");
        }
    }
}
