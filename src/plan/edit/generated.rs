//! Carries the edits of a file that Terragrunt generates back to where its text is written.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{change::Change, open_file::OpenFile};
use crate::{
    model::{
        edit::{Edit, FileId, Span, splice},
        location::Location,
    },
    tree::generated::{HostFile, HostSpan},
};

/// Edits by host. The same edit on behalf of many units is there once.
#[derive(Clone, Default)]
pub struct HostEdits(BTreeMap<FileId, (HostFile, BTreeSet<Edit>)>);

impl HostEdits {
    /// Adds the edits of `file`, if it is generated. `Err` is a place that only a person can change.
    pub fn add(&mut self, file: &OpenFile) -> Result<(), Location> {
        let Some(base) = file.base else { return Ok(()) };
        let Some(generation) = base.generation() else { return Ok(()) };
        let mut last_end = 0;
        let mut open_braces = 0;
        let before = base.text.as_slice();
        let lines = whole_lines(before, file.map.changed_spans(&file.text));
        for (range, text) in lines.into_iter().flat_map(|(old, new)| narrowed(before, old, &file.text[new])) {
            let HostSpan { host, span, spelling } = generation.spot(range)?;
            let between = host.file.text().get(last_end..span.start).unwrap_or_default();
            // A brace must close in the arm or loop that it opens in.
            if !host.origin.is_writable() || (open_braces != 0 && memchr::memmem::find(between, b"%{").is_some()) {
                return Err(generation.at.clone());
            }
            last_end = span.end;
            open_braces += depth(&text) - depth(&before[range]);
            let (_, edits) = self.0.entry(host.id.clone()).or_insert_with(|| (host.clone(), BTreeSet::new()));
            edits.insert(Edit::replace(span, spelling.encode(&String::from_utf8_lossy(&text))));
        }
        Ok(())
    }

    pub fn extend(&mut self, other: Self) {
        for (id, (host, edits)) in other.0 {
            self.0.entry(id).or_insert((host, BTreeSet::new())).1.extend(edits);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&FileId, &Edit)> {
        self.0.iter().flat_map(|(id, (_, edits))| edits.iter().map(move |edit| (id, edit)))
    }

    pub fn take_those_of(&mut self, is_wanted: impl Fn(&FileId) -> bool) -> Self {
        Self(self.0.extract_if(.., |host, _| is_wanted(host)).collect())
    }

    pub fn has(&self, host: &FileId, edit: &Edit) -> bool {
        self.0.get(host).is_some_and(|(_, edits)| edits.contains(edit))
    }

    /// `Err` is a host in which two overlap.
    pub fn changes(&self) -> Result<Vec<Change>, FileId> {
        let change = |(host, edits): &(HostFile, BTreeSet<Edit>)| {
            let before = host.file.text();
            Ok(Change {
                after: splice(before, edits.iter().cloned().collect()).ok_or_else(|| host.id.clone())?,
                file: host.id.clone(),
                path: host.path.clone(),
                before: Some(before.to_vec()),
            })
        };
        self.0.values().map(change).collect()
    }
}

fn depth(text: &[u8]) -> isize {
    text.iter().map(|byte| isize::from(*byte == b'{') - isize::from(*byte == b'}')).sum()
}

/// Widens each change, given as its old and its new span, so that it splits no token: from the line end before it to the
/// line end after it.
fn whole_lines(before: &[u8], changes: Vec<(Span, Span)>) -> Vec<(Span, Span)> {
    let line_end = |newline: usize| if before[..newline].ends_with(b"\r") { newline - 1 } else { newline };
    let mut widened: Vec<(Span, Span)> = Vec::new();
    for (old, new) in changes {
        let start = memchr::memrchr(b'\n', &before[..old.start]).map_or(0, line_end);
        let end = memchr::memchr(b'\n', &before[old.end..]).map_or(before.len(), |found| line_end(old.end + found));
        let old_end = end.max(old.end);
        let new_end = new.end + old_end - old.end;
        match widened.last_mut() {
            Some((last_old, last_new)) if start <= last_old.end => (last_old.end, last_new.end) = (old_end, new_end),
            _ => widened.push((Span::new(start, old_end), Span::new(new.start - (old.start - start), new_end))),
        }
    }
    widened
}

/// The replacement of `span` in `before` by `text`, as edits that are as narrow as whole tokens allow. So the text around
/// an interpolation can change while the interpolation stays.
fn narrowed(before: &[u8], span: Span, text: &[u8]) -> Vec<(Span, Vec<u8>)> {
    let old = tokens(&before[span]);
    let new = tokens(text);
    let mut steps: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    for step in capture_diff_slices(Algorithm::Myers, &old, &new).iter().filter(|step| step.tag() != DiffTag::Equal) {
        let (mut from, mut to) = (step.old_range(), step.new_range());
        // New text goes as far left as it can, and so stays with the entry that it is part of.
        let limit = steps.last().map_or(0, |(earlier, _)| earlier.end);
        while from.is_empty() && from.start > limit && old[from.start - 1] == new[to.end - 1] {
            (from, to) = (from.start - 1..from.end - 1, to.start - 1..to.end - 1);
        }
        match steps.last_mut() {
            Some(earlier) if earlier.0.end == from.start => (earlier.0.end, earlier.1.end) = (from.end, to.end),
            _ => steps.push((from, to)),
        }
    }
    let mut offsets = vec![span.start];
    old.iter().for_each(|token| offsets.push(offsets[offsets.len() - 1] + token.len()));
    steps.into_iter().map(|(from, to)| (Span::new(offsets[from.start], offsets[from.end]), new[to].concat())).collect()
}

/// Strings, words, single marks, and each line end with the indentation after it.
fn tokens(mut text: &[u8]) -> Vec<&[u8]> {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-".contains(byte);
    let blanks = |text: &[u8]| text.iter().take_while(|byte| b" \t".contains(byte)).count();
    let mut tokens = Vec::new();
    while !text.is_empty() {
        let length = match text {
            [b'"', rest @ ..] => rest
                .iter()
                .position(|byte| b"\"\n".contains(byte))
                .filter(|&end| rest[end] == b'"')
                .map_or(1, |end| end + 2),
            [b'\r', b'\n', rest @ ..] => 2 + blanks(rest),
            [b'\n', rest @ ..] => 1 + blanks(rest),
            _ => text.iter().take_while(|byte| is_letter(byte)).count().max(1),
        };
        let (token, after) = text.split_at(length);
        tokens.push(token);
        text = after;
    }
    tokens
}
