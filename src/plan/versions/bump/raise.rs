//! Raises the text of one constraint, keeping its author's operators, precision and spacing.

use crate::model::{
    constraint::{Op, Term},
    version::Version,
};

/// Which terms move up although they admit the target already.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Eagerness {
    None,
    /// All but a floor in an earlier major version. Callers that were not seen may still be there.
    WithinMajor,
    All,
}

/// `text` changed so that it admits `target`, with its upper bounds also admitting `highest`.
pub fn raise(text: &str, target: &Version, highest: &Version, eagerness: Eagerness) -> String {
    let is_named = text.split(',').any(|term| term.parse::<Term>().is_ok_and(|term| term.op == Op::Exact));
    // Only an exact term can select a prerelease.
    if target.is_prerelease()
        && !is_named
        && (eagerness > Eagerness::None
            || text.split(',').any(|term| term.parse::<Term>().is_ok_and(|term| !term.holds(target))))
    {
        return target.to_string();
    }
    let raise_term = |written: &str| {
        let term: Term = written.parse().ok()?;
        let new = raised(&term, if matches!(term.op, Op::Below | Op::AtMost) { highest } else { target }, eagerness)?;
        let (start, end) = (written.find(|c: char| c.is_ascii_digit())?, written.trim_end().len());
        Some(format!("{}{new}{}", &written[..start], &written[end..]))
    };
    text.split(',').map(|written| raise_term(written).unwrap_or(written.to_owned())).collect::<Vec<_>>().join(",")
}

/// `text` with each pin that stops short of `highest` turned into a range that reaches it, and is as tight at the top.
pub fn widen(text: &str, highest: &Version) -> String {
    let widen_term = |written: &str| {
        let term = written.parse::<Term>().ok().filter(|term| !term.holds(highest) && term.version < *highest)?;
        let top = match (term.op, term.precision) {
            (Op::Exact, _) => format!("<= {highest}"),
            (Op::Pessimistic, 3) => format!("< {}", Version::new(highest.major(), highest.minor() + 1, 0)),
            (Op::Pessimistic, precision) => format!("< {}", Version::new(highest.major() + 1, 0, 0).spelled(precision)),
            _ => return None,
        };
        let padding = &written[..written.len() - written.trim_start().len()];
        let floor = if term.op == Op::Exact { term.version.to_string() } else { term.version.spelled(term.precision) };
        // Only an exact term can select a prerelease.
        (!term.version.is_prerelease() && !highest.is_prerelease()).then(|| format!("{padding}>= {floor}, {top}"))
    };
    text.split(',').map(|written| widen_term(written).unwrap_or(written.to_owned())).collect::<Vec<_>>().join(",")
}

/// The version that `text` pinned, if it is what `widen` makes of an exact pin.
pub fn widened_pin(text: &str) -> Option<Version> {
    let (floor, top) = text.split_once(',')?;
    let (floor, top) = (floor.parse::<Term>().ok()?, top.parse::<Term>().ok()?);
    ((floor.op, floor.precision, top.op, top.precision) == (Op::AtLeast, 3, Op::AtMost, 3)).then_some(floor.version)
}

/// `text` changed so that it admits nothing below `floor`. `None` if it does not as it is.
pub fn with_floor(text: &str, floor: &Version) -> Option<String> {
    let is_floor = |term: &Term| matches!(term.op, Op::Exact | Op::Pessimistic | Op::AtLeast | Op::Above);
    let terms: Vec<_> =
        text.split(',').map(|written| (written, written.parse::<Term>().ok().filter(is_floor))).collect();
    if terms.iter().filter_map(|(_, term)| term.as_ref()).any(|term| term.version.release() >= *floor) {
        return None;
    }
    let spelled = |precision: usize| {
        floor.spelled(precision.max(if floor.patch() > 0 { 3 } else { 1 + usize::from(floor.minor() > 0) }))
    };
    let is_open = |term: &Term| matches!(term.op, Op::AtLeast | Op::Above);
    let Some(open) = terms.iter().position(|(_, term)| term.as_ref().is_some_and(is_open)) else {
        return Some(format!(">= {}{}{text}", spelled(2), if text.trim().is_empty() { "" } else { ", " }));
    };
    let (written, term) = &terms[open];
    let (start, end) = (written.find(|c: char| c.is_ascii_digit())?, written.trim_end().len());
    let operator = written[..start].replace(">=", ">").replace('>', ">=");
    let raised = format!("{operator}{}{}", spelled(term.as_ref()?.precision), &written[end..]);
    Some(
        (0..)
            .zip(&terms)
            .map(|(number, (other, _))| if number == open { &raised } else { *other })
            .collect::<Vec<_>>()
            .join(","),
    )
}

fn raised(term: &Term, target: &Version, eagerness: Eagerness) -> Option<String> {
    let eagerly = match eagerness {
        Eagerness::None => false,
        Eagerness::WithinMajor => term.version.major() == target.major(),
        Eagerness::All => true,
    };
    let blocks = !term.holds(target);
    let cut = Version::new(
        target.major(),
        if term.precision > 1 { target.minor() } else { 0 },
        if term.precision > 2 { target.patch() } else { 0 },
    );
    match term.op {
        _ if *target < term.version => None,
        Op::Exact | Op::AtMost if blocks => {
            let needed =
                if target.patch() > 0 || target.is_prerelease() { 3 } else { 1 + usize::from(target.minor() > 0) };
            Some(target.spelled(term.precision.max(needed)))
        }
        Op::Pessimistic | Op::AtLeast if (blocks || eagerly) && cut > term.version && !target.is_prerelease() => {
            Some(cut.spelled(term.precision))
        }
        // The next boundary of the same kind: `< 5.0` was about major versions, `< 5.3` about minor ones.
        Op::Below if blocks => Some(
            match (term.version.minor(), term.version.patch()) {
                (0, 0) => Version::new(target.major() + 1, 0, 0),
                (_, 0) => Version::new(target.major(), target.minor() + 1, 0),
                _ => Version::new(target.major(), target.minor(), target.patch() + 1),
            }
            .spelled(term.precision),
        ),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operator_precision_and_spacing_are_kept() {
        for (old, as_root, as_child) in [
            ("~> 4.2", "~> 5.31", "~> 5.31"),
            ("~>4.2.0", "~>5.31.2", "~>5.31.2"),
            ("~> 4", "~> 5", "~> 5"),
            ("~> 5.1", "~> 5.31", "~> 5.1"),
            ("= 4.2", "= 5.31.2", "= 5.31.2"),
            (">= 1.0", ">= 5.31", ">= 1.0"),
            (">= 4.0, < 5.0 , != 4.1.0", ">= 5.31, < 6.0 , != 4.1.0", ">= 4.0, < 6.0 , != 4.1.0"),
            ("> 1, < 5.3.0", "> 1, < 5.32.0", "> 1, < 5.32.0"),
            ("<= 5", "<= 5.31.2", "<= 5.31.2"),
            (">= 6.0", ">= 6.0", ">= 6.0"),
        ] {
            let target = Version::new(5, 31, 2);
            assert_eq!(
                [raise(old, &target, &target, Eagerness::All), raise(old, &target, &target, Eagerness::None)],
                [as_root, as_child]
            );
        }
    }

    #[test]
    fn a_floor_rises_and_nothing_else_moves() {
        let floor = Version::new(5, 0, 0);
        for (old, new) in [
            (">=3.73, < 7", Some(">=5.0, < 7")),
            ("> 4", Some(">= 5")),
            ("< 7.0", Some(">= 5.0, < 7.0")),
            ("", Some(">= 5.0")),
            ("~> 5.1", None),
        ] {
            assert_eq!(with_floor(old, &floor).as_deref(), new);
        }
    }

    #[test]
    fn a_prerelease_is_named_exactly() {
        let target = "6.0.0-rc1".parse().unwrap();
        assert_eq!(
            [
                raise("~> 5.0", &target, &target, Eagerness::All),
                raise(">= 1.0", &target, &target, Eagerness::None),
                raise("= 5.0.0", &target, &target, Eagerness::None)
            ],
            ["6.0.0-rc1", ">= 1.0", "= 6.0.0-rc1"]
        );
    }
}
