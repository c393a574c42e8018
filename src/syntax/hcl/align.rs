//! The columns that `terraform fmt` keeps: `=` and trailing comments on consecutive lines.
//! Adding or removing a line moves them for its neighbours.

use super::{
    layout::{blanks_before, line_start, width},
    scanner::Scanner,
};
use crate::model::edit::{Edit, Span, splice};

/// `after` with its columns restored, if they are off and `before` had them all in place.
pub fn preserve(before: &[u8], after: &[u8]) -> Option<Vec<u8>> {
    align(after).filter(|_| align(before).is_none())
}

/// `None` if the text is aligned already.
pub fn align(text: &[u8]) -> Option<Vec<u8>> {
    let assigned = align_column(text, |line| line.equals);
    align_column(assigned.as_deref().unwrap_or(text), |line| line.comment).or(assigned)
}

#[derive(Default)]
struct Line {
    /// The first `=`, unless its value opens a bracket that a later line closes.
    equals: Option<usize>,
    /// A `#` or `//` comment that follows something.
    comment: Option<usize>,
}

/// Strings, heredocs and block comments do not break a line.
fn lines(text: &[u8]) -> Vec<Line> {
    let mut scanner = Scanner::new(text, line_start(text, 0));
    let mut lines = Vec::new();
    while !scanner.at_end() {
        let (mut line, mut open, mut has_token) = (Line::default(), 0_isize, false);
        while !scanner.at_end() && !scanner.eat("\n") {
            let at = scanner.at;
            match scanner.rest() {
                [b' ' | b'\t' | b'\r', ..] => {
                    scanner.at += 1;
                    continue;
                }
                [b'#', ..] | [b'/', b'/', ..] if has_token => line.comment = Some(at),
                [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] => scanner.at += 1,
                [b'=', ..] if has_token && line.equals.is_none() => (line.equals, open) = (Some(at), 0),
                [b'(' | b'[' | b'{', ..] => open += 1,
                [b')' | b']' | b'}', ..] => open -= 1,
                _ => {}
            }
            has_token = true;
            if !scanner.comment().unwrap_or(false) {
                scanner.pass_token();
            }
        }
        line.equals.take_if(|_| open != 0);
        lines.push(line);
    }
    lines
}

fn align_column(text: &[u8], cell: impl Fn(&Line) -> Option<usize>) -> Option<Vec<u8>> {
    let mut edits = Vec::new();
    for chain in lines(text).split(|line| cell(line).is_none()) {
        let gaps: Vec<Span> = chain.iter().filter_map(&cell).map(|at| blanks_before(text, at)).collect();
        let used = |gap: &Span| width(&text[line_start(text, gap.end).min(gap.start)..gap.start]);
        let widest = gaps.iter().map(used).max().unwrap_or(0);
        for gap in gaps {
            let padding = " ".repeat(widest - used(&gap) + 1);
            if &text[gap] != padding.as_bytes() {
                edits.push(Edit::replace(gap, padding));
            }
        }
    }
    if edits.is_empty() { None } else { splice(text, edits) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_follow_their_neighbours() {
        let before = b"x {\n  version = 1 # a\n  id      = 2 # b\n  map = {\n  }\n}\n";
        let after = b"x {\n  id      = 2 # b\n  map = {\n  }\n}\n";
        assert_eq!(preserve(before, after).unwrap(), b"x {\n  id = 2 # b\n  map = {\n  }\n}\n");
    }

    #[test]
    fn a_file_with_its_own_columns_keeps_them() {
        let after = b"a   = 1\n";
        assert_eq!(preserve(b"a   = 1\nbb = 2\n", after), None);
    }
}
