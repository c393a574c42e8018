//! Provider version constraints in the strict grammar of Terraform 0.13 and later.

use std::{cmp::Ordering, fmt, str::FromStr};

use super::{serde_as_text, version::Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Op {
    Above,
    AtLeast,
    Exact,
    Pessimistic,
    AtMost,
    Below,
    Not,
}

impl Op {
    /// Splits the operator off a term. No operator means an exact version.
    pub fn split(term: &str) -> (Self, &str) {
        [Self::AtLeast, Self::AtMost, Self::Pessimistic, Self::Not, Self::Above, Self::Below, Self::Exact]
            .into_iter()
            .find_map(|op| Some((op, term.strip_prefix(op.symbol())?)))
            .unwrap_or((Self::Exact, term))
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Above => ">",
            Self::AtLeast => ">=",
            Self::Exact => "=",
            Self::Pessimistic => "~>",
            Self::AtMost => "<=",
            Self::Below => "<",
            Self::Not => "!=",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    pub op: Op,
    pub version: Version,
    /// How many numbers were written. It changes the meaning of `~>` only.
    pub precision: usize,
}

impl Term {
    pub fn holds(&self, version: &Version) -> bool {
        let order = version.precedence(&self.version);
        match self.op {
            Op::Exact => *version == self.version,
            Op::Not => *version != self.version,
            Op::Above => order.is_gt(),
            Op::AtLeast => order.is_ge(),
            Op::Below => order.is_lt(),
            Op::AtMost => order.is_le(),
            Op::Pessimistic => order.is_ge() && version.precedence(&self.ceiling()).is_lt(),
        }
    }

    fn ceiling(&self) -> Version {
        match self.precision {
            3 => Version::new(self.version.major(), self.version.minor() + 1, 0),
            _ => Version::new(self.version.major() + 1, 0, 0),
        }
    }

    /// The order of terms in a lock file; equal terms mean the same.
    fn canonical_order(&self, other: &Self) -> Ordering {
        let rank = |term: &Self| (term.op, term.canonical_precision() == 2);
        let by_version = self.version.precedence(&other.version);
        by_version.then_with(|| rank(self).cmp(&rank(other))).then_with(|| self.version.cmp(&other.version))
    }

    fn canonical_precision(&self) -> usize {
        if self.op == Op::Pessimistic { self.precision.max(2) } else { 3 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConstraintError {
    #[error("it is empty, or has a stray comma")]
    Empty,
    #[error("`{0}` is not an operator (=, !=, >, >=, <, <=, ~>) and a version")]
    Term(String),
}

impl FromStr for Term {
    type Err = ConstraintError;

    fn from_str(text: &str) -> Result<Self, ConstraintError> {
        let text = text.trim();
        if text.is_empty() {
            return Err(ConstraintError::Empty);
        }
        let (op, rest) = Op::split(text);
        let (version, precision) = Version::with_precision(rest.strip_prefix(' ').unwrap_or(rest))
            .map_err(|_| ConstraintError::Term(text.to_owned()))?;
        Ok(Self { op, version, precision })
    }
}

/// Terms that must all hold. With none, every stable release is allowed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraint {
    /// Sorted and without repeats, so equal values mean the same.
    terms: Vec<Term>,
}

impl Constraint {
    pub fn exactly(version: &Version) -> Self {
        Self { terms: vec![Term { op: Op::Exact, version: version.clone(), precision: 3 }] }
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn add(&mut self, term: &Term) {
        if let Err(at) = self.terms.binary_search_by(|known| known.canonical_order(term)) {
            self.terms.insert(at, Term { precision: term.canonical_precision(), ..term.clone() });
        }
    }

    pub fn allows(&self, version: &Version) -> bool {
        let has_exact_term = || self.terms.iter().any(|term| term.op == Op::Exact);
        *version != Version::new(0, 0, 0) && (!version.is_prerelease() || has_exact_term()) && self.holds(version)
    }

    /// Like `allows`, for one part of a root's constraints: another part may name the prerelease.
    pub fn holds(&self, version: &Version) -> bool {
        self.terms.iter().all(|term| term.holds(version))
    }

    /// The version that `init` picks when nothing is locked.
    pub fn select<'a>(&self, versions: impl IntoIterator<Item = &'a Version>) -> Option<&'a Version> {
        versions.into_iter().filter(|version| self.allows(version)).max()
    }

    /// Whether some version from `floor` on could meet the terms, published or not.
    pub fn allows_any_from(&self, floor: &Version) -> bool {
        edge_versions(&self.terms, floor).any(|version| self.allows(&version))
    }

    /// The version that an exact term names.
    pub fn exact(&self) -> Option<&Version> {
        self.terms.iter().find(|term| term.op == Op::Exact).map(|term| &term.version)
    }
}

/// The versions at and just above each bound. If any version from `floor` on meets `terms`, one of these does.
pub fn edge_versions<'a>(terms: &'a [Term], floor: &'a Version) -> impl Iterator<Item = Version> + 'a {
    let bounds = terms.iter().map(|term| &term.version).chain([floor]);
    bounds
        .flat_map(|v| [v.clone(), v.release(), Version::new(v.major(), v.minor(), v.patch() + 1)])
        .filter(move |version| version >= floor)
}

impl<'a> FromIterator<&'a Constraint> for Constraint {
    fn from_iter<I: IntoIterator<Item = &'a Constraint>>(parts: I) -> Self {
        let mut all = Self::default();
        parts.into_iter().flat_map(Self::terms).for_each(|term| all.add(term));
        all
    }
}

impl FromStr for Constraint {
    type Err = ConstraintError;

    fn from_str(text: &str) -> Result<Self, ConstraintError> {
        let mut constraint = Self::default();
        for term in text.split(',') {
            constraint.add(&term.parse()?);
        }
        Ok(constraint)
    }
}

/// The one spelling that a lock file accepts.
impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, term) in self.terms.iter().enumerate() {
            if index > 0 {
                f.write_str(", ")?;
            }
            if term.op != Op::Exact {
                write!(f, "{} ", term.op.symbol())?;
            }
            f.write_str(&term.version.spelled(term.precision))?;
        }
        Ok(())
    }
}

serde_as_text!(Constraint);

/// Respells the terms that only 0.12 took, keeping their meaning and all other text.
pub fn fix(text: &str) -> Result<String, ConstraintError> {
    let terms = text.split(',').map(|padded| match padded.parse::<Term>() {
        Ok(_) => Ok(padded.to_owned()),
        Err(error) => match fix_term(padded.trim()) {
            Some(fixed) => Ok(padded.replacen(padded.trim(), &fixed, 1)),
            None => Err(error),
        },
    });
    Ok(terms.collect::<Result<Vec<_>, _>>()?.join(","))
}

fn fix_term(term: &str) -> Option<String> {
    let (op, rest) = Op::split(term);
    let written = &term[..term.len() - rest.len()];
    let gap = if rest.starts_with(char::is_whitespace) { " " } else { "" };
    let rest = rest.trim_start();
    let rest = rest.strip_prefix('v').unwrap_or(rest);
    let (numbers, suffix) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
    let dash = if suffix.starts_with(|c: char| c.is_ascii_alphabetic()) { "-" } else { "" };
    let numbers: Vec<_> = numbers.split('.').collect();
    let (kept, extra) = numbers.split_at(numbers.len().min(3));
    if extra.iter().any(|number| number.parse() != Ok(0)) {
        return None;
    }
    // `~> 1.2.3.0` lets only the fourth number grow, and no release has one.
    let prefix = match op {
        Op::Pessimistic if !extra.is_empty() => String::new(),
        _ => format!("{written}{gap}"),
    };
    let fixed = format!("{prefix}{}{dash}{suffix}", kept.join("."));
    fixed.parse::<Term>().is_ok().then_some(fixed)
}

/// Appends to `text` the terms of `more` that it lacks, as their author spelled them.
pub fn append(text: &mut String, more: &str) {
    for term in more.split(',').map(str::trim) {
        let meaning = term.parse::<Constraint>();
        if !text.split(',').any(|known| known.parse() == meaning) {
            if !text.is_empty() {
                text.push_str(", ");
            }
            text.push_str(term);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn constraint(text: &str) -> Constraint {
        text.parse().unwrap()
    }

    #[test]
    fn agrees_with_every_row_observed_on_terraform() {
        let table = include_str!("../../tests/data/constraints.tsv");
        let rows: Vec<_> = table.lines().filter(|row| !row.starts_with('#')).collect();
        assert_eq!(rows.len(), 222);
        for row in rows {
            let [text, version, expected] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
            let verdict = match text.parse::<Constraint>() {
                Err(_) => "invalid",
                Ok(constraint) if constraint.allows(&version.parse().unwrap()) => "yes",
                Ok(_) => "no",
            };
            assert_eq!(verdict, expected, "{row}");
        }
    }

    #[test]
    fn displays_as_a_lock_file_spells_it() {
        assert_eq!(
            constraint("< 3, ~> 1, >=1.0, >= 1.0.0, != 1.5, =1.0, ~> 1.0.0, <= 1, > 0.9").to_string(),
            "> 0.9.0, >= 1.0.0, 1.0.0, ~> 1.0.0, ~> 1.0, <= 1.0.0, != 1.5.0, < 3.0.0"
        );
    }

    #[test]
    fn fixes_what_only_0_12_took() {
        for (old, new) in [
            ("~> v1.2", "~> 1.2"),
            (">=  1.0,<v2", ">= 1.0,<2"),
            ("1.2.3.0", "1.2.3"),
            ("~> 1.2.3.0", "1.2.3"),
            ("1.2.3beta1", "1.2.3-beta1"),
            (" ~>2.1 ", " ~>2.1 "),
        ] {
            assert_eq!(fix(old).unwrap(), new);
        }
        for hopeless in ["", "latest", "^1.2", "1.2.3.4", "1.x", ">= 1 < 2"] {
            assert!(fix(hopeless).is_err(), "{hopeless}");
        }
    }

    #[test]
    fn knows_contradictions_without_a_list_of_releases() {
        let zero = Version::new(0, 0, 0);
        for possible in ["> 1.2, < 1.2.2", "< 0.1", "1.0.0-rc1", ">= 1, != 1.0.0, != 1.0.1"] {
            assert!(constraint(possible).allows_any_from(&zero), "{possible}");
        }
        for impossible in ["~> 3.0, >= 5.0", "> 1.2, < 1.2.1", "1.0, 1.1", "~> 1.2.0, > 1.3", "0.0.0"] {
            assert!(!constraint(impossible).allows_any_from(&zero), "{impossible}");
        }
    }

    #[test]
    fn appends_only_new_terms() {
        let mut text = "~>2.70".to_owned();
        append(&mut text, "~> 2.70, != 2.70.2");
        assert_eq!(text, "~>2.70, != 2.70.2");
    }
}
