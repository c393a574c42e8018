//! The columns that `terraform fmt` keeps: `=` and trailing comments on consecutive lines.
//! Adding or removing a line moves them for its neighbours.

use super::{
    layout::{blanks_before, line_start, width},
    scanner::Scanner,
};
use crate::model::edit::{Edit, Span, splice};

/// `None` if the text is aligned already.
pub fn align(text: &[u8]) -> Option<Vec<u8>> {
    let edits = edits(text);
    if edits.is_empty() { None } else { splice(text, edits) }
}

/// The changes of blanks that put both columns in place.
pub fn edits(text: &[u8]) -> Vec<Edit> {
    let lines = lines(text);
    let of_equals = column_edits(text, &lines, |line| line.equals, &[]);
    let of_comments = column_edits(text, &lines, |line| line.comment, &of_equals);
    let gaps = lines.iter().filter_map(|line| line.opener).map(|at| blanks_before(text, at));
    let of_openers = gaps.filter(|gap| gap.end - gap.start > 1).map(|gap| Edit::replace(gap, " ")).collect();
    [of_equals, of_comments, of_openers].concat()
}

#[derive(Default)]
struct Line {
    /// The first `=`, unless its value opens a bracket that a later line closes.
    equals: Option<usize>,
    /// The `=` of such a value, which is in no column.
    opener: Option<usize>,
    /// A `#` or `//` comment that follows something.
    comment: Option<usize>,
}

/// Strings, heredocs and block comments do not break a line.
fn lines(text: &[u8]) -> Vec<Line> {
    let mut scanner = Scanner::new(text, line_start(text, 0));
    let mut lines = Vec::new();
    while !scanner.at_end() {
        let mut line = Line::default();
        let mut open = 0_isize;
        let mut has_token = false;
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
        line.opener = line.equals.take_if(|_| open != 0);
        lines.push(line);
    }
    lines
}

/// `earlier` are the edits of the column to the left, which move this one.
fn column_edits(text: &[u8], lines: &[Line], cell: fn(&Line) -> Option<usize>, earlier: &[Edit]) -> Vec<Edit> {
    let width_before = |gap: &Span| {
        let start = line_start(text, gap.end).min(gap.start);
        let written = width(&text[start..gap.start]);
        match earlier[..earlier.partition_point(|edit| edit.span().end <= gap.start)].last() {
            Some(edit) if edit.span().start >= start => written + edit.text().len() - width(&text[edit.span()]),
            _ => written,
        }
    };
    let mut edits = Vec::new();
    for chain in lines.split(|line| cell(line).is_none()) {
        let gaps: Vec<Span> = chain.iter().filter_map(cell).map(|at| blanks_before(text, at)).collect();
        let widest = gaps.iter().map(width_before).max().unwrap_or(0);
        for gap in gaps {
            let padding = " ".repeat(widest - width_before(&gap) + 1);
            if &text[gap] != padding.as_bytes() {
                edits.push(Edit::replace(gap, padding));
            }
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_follow_their_neighbours() {
        let text = b"x {\n  id      = 2 # b\n  long = 33 # c\n  map = {\n  }\n}\n";
        let aligned = align(text).unwrap();
        assert_eq!(aligned, b"x {\n  id   = 2  # b\n  long = 33 # c\n  map = {\n  }\n}\n");
        assert_eq!(align(&aligned), None);
    }
}
