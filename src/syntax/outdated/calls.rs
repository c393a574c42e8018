//! `list()` and `map()`. Both brought their values to one type, and so do `tolist` and `tomap`.
//! Only the marks between the arguments change, so calls may nest and comments stay.

use super::{Form, Found};
use crate::{
    model::edit::{Edit, Span},
    syntax::hcl::{
        expr::{Expr, Kind},
        layout,
        parsed::Parsed,
    },
};

pub fn find(file: &Parsed, expr: &Expr, found: &mut Vec<Found>) {
    if let Kind::Call(name, arguments) = &expr.kind {
        let call = Call { text: &file.text, whole: expr.span, name: *name, arguments };
        match &file.text[*name] {
            b"list" => found.push(Found { form: Form::ListCall, span: *name, edits: call.list().unwrap_or_default() }),
            b"map" => found.push(Found { form: Form::MapCall, span: *name, edits: call.map().unwrap_or_default() }),
            _ => {}
        }
    }
    for inner in expr.children() {
        find(file, inner, found);
    }
}

struct Call<'a> {
    text: &'a [u8],
    whole: Span,
    name: Span,
    arguments: &'a [Expr],
}

impl Call<'_> {
    /// The first `mark` between two offsets that is in no comment.
    fn mark(&self, start: usize, end: usize, mark: &str) -> Option<Span> {
        let within = Span::new(start, end);
        let comments = layout::comments(self.text, within);
        let mut starts = memchr::memmem::find_iter(&self.text[within], mark).map(|found| start + found);
        let at = starts.find(|at| comments.iter().all(|comment| !(comment.start..comment.end).contains(at)))?;
        Some(Span::new(at, at + mark.len()))
    }

    fn parentheses(&self) -> Option<(Span, Span)> {
        let first = self.arguments.first().map_or(self.whole.end, |first| first.span.start);
        Some((self.mark(self.name.end, first, "(")?, Span::new(self.whole.end - 1, self.whole.end)))
    }

    fn expansion(&self) -> Option<Span> {
        let Kind::Spread(list) = &self.arguments.last()?.kind else { return None };
        self.mark(list.span.end, self.whole.end, "...")
    }

    fn list(&self) -> Option<Vec<Edit>> {
        let (open, close) = self.parentheses()?;
        let name = Edit::replace(self.name, "tolist");
        match self.expansion() {
            Some(dots) => (self.arguments.len() == 1).then(|| vec![name, Edit::remove(dots)]),
            None => Some(vec![name, Edit::replace(open, "(["), Edit::replace(close, "])")]),
        }
    }

    fn map(&self) -> Option<Vec<Edit>> {
        let (pairs, odd) = self.arguments.as_chunks::<2>();
        if !odd.is_empty() || self.expansion().is_some() {
            return None;
        }
        let (open, close) = self.parentheses()?;
        let blank = |beside: usize| if pairs.is_empty() || self.text[beside].is_ascii_whitespace() { "" } else { " " };
        let mut edits = vec![Edit::replace(self.name, "tomap"), Edit::replace(open, format!("({{{}", blank(open.end)))];
        for (number, [key, value]) in pairs.iter().enumerate() {
            edits.extend(self.pair(key, value)?);
            // In an object a line end separates the items too, and no comma may follow it.
            let next = pairs.get(number + 1).map_or(close.start, |[key, _]| key.span.start);
            let comma = self.mark(value.span.end, next, ",");
            edits.extend(comma.filter(|comma| self.has_line_end(value.span.end, comma.start)).map(Edit::remove));
        }
        edits.push(Edit::replace(close, format!("{}}})", blank(close.start - 1))));
        Some(edits)
    }

    fn has_line_end(&self, start: usize, end: usize) -> bool {
        self.text[start..end].contains(&b'\n')
    }

    /// An item of an object has to stay on one line, but for what is in brackets.
    fn pair(&self, key: &Expr, value: &Expr) -> Option<Vec<Edit>> {
        let gap = Span::new(key.span.end, value.span.start);
        let comma = self.mark(gap.start, gap.end, ",")?;
        let is_heredoc = |expr: &Expr| self.text[expr.span].starts_with(b"<<");
        let has_comments = !layout::comments(self.text, gap).is_empty();
        let value_breaks = has_comments || layout::breaks_outside_brackets(&self.text[value.span]);
        if is_heredoc(key) || (has_comments && is_heredoc(value)) {
            return None;
        }
        let is_key_bare = !matches!(key.kind, Kind::Template(_) | Kind::Parens(_));
        let is_value_wrapped = value_breaks && !is_heredoc(value);
        let equals = format!("{} = {}", if is_key_bare { ")" } else { "" }, if is_value_wrapped { "(" } else { "" });
        let kept = [&self.text[gap.start..comma.start], &self.text[comma.end..gap.end]].concat();
        let mut edits = Vec::from_iter(is_key_bare.then(|| Edit::insert(key.span.start, "(")));
        edits.push(Edit::replace(gap, [equals.as_bytes(), if has_comments { &kept } else { b"" }].concat()));
        edits.extend(is_value_wrapped.then(|| Edit::insert(value.span.end, ")")));
        Some(edits)
    }
}
