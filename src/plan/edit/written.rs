//! Carries the edits of a file that Terragrunt generates back to where its text is written.

use std::collections::{BTreeMap, BTreeSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::change::Change;
use crate::{
    model::{
        edit::{Edit, FileId, Span, splice},
        location::Location,
    },
    tree::{SourceFile, generated::Host},
};

/// Edits by host. The same edit on behalf of many units is there once.
#[derive(Clone, Default)]
pub struct HostEdits(BTreeMap<FileId, (Host, BTreeSet<Edit>)>);

impl HostEdits {
    /// Adds what turns `file` into `after`, if it is generated. `Err` is a place that only a person can change.
    pub fn add(&mut self, file: &SourceFile, after: &[u8]) -> Result<(), Location> {
        let Some(generation) = file.generation() else { return Ok(()) };
        for (range, text) in differences(&file.text, after) {
            let spot = generation.spot(range)?;
            if !spot.host.origin.is_writable() {
                return Err(Location::whole(spot.host.path.clone()));
            }
            let edits = self.0.entry(spot.host.id.clone()).or_insert_with(|| (spot.host.clone(), BTreeSet::new()));
            edits.1.insert(Edit::replace(spot.span, spot.spelling.encode(&String::from_utf8_lossy(&text))));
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

    pub fn has(&self, host: &FileId, edit: &Edit) -> bool {
        self.0.get(host).is_some_and(|(_, edits)| edits.contains(edit))
    }

    /// `Err` is a host in which two overlap.
    pub fn changes(&self) -> Result<Vec<Change>, FileId> {
        let change = |(host, edits): &(Host, BTreeSet<Edit>)| {
            let before = host.file.text();
            Ok(Change {
                after: splice(before, edits.iter().cloned().collect()).ok_or_else(|| host.id.clone())?,
                file: host.id.clone(),
                path: host.path.clone(),
                before: Some(before.to_vec()),
                follows: Vec::new(),
            })
        };
        self.0.values().map(change).collect()
    }
}

/// The ranges of `before` to replace, each as narrow as whole tokens allow, so that the text around an interpolation
/// can change while the interpolation stays.
fn differences(before: &[u8], after: &[u8]) -> Vec<(Span, Vec<u8>)> {
    let (old, new) = (tokens(before), tokens(after));
    let mut offset = 0;
    let mut found: Vec<(Span, Vec<u8>)> = Vec::new();
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let start = offset;
        offset += old[step.old_range()].iter().map(|token| token.len()).sum::<usize>();
        match found.last_mut() {
            _ if step.tag() == DiffTag::Equal => {}
            Some((range, text)) if range.end == start => {
                range.end = offset;
                text.extend(new[step.new_range()].concat());
            }
            _ => found.push((Span::new(start, offset), new[step.new_range()].concat())),
        }
    }
    found
}

/// Strings, words, line ends and single marks.
fn tokens(mut text: &[u8]) -> Vec<&[u8]> {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-".contains(byte);
    let mut tokens = Vec::new();
    while let [first, rest @ ..] = text {
        let length = match first {
            b'"' => rest
                .iter()
                .position(|byte| b"\"\n".contains(byte))
                .filter(|&end| rest[end] == b'"')
                .map_or(1, |end| end + 2),
            b'\r' if rest.starts_with(b"\n") => 2,
            _ => text.iter().take_while(|byte| is_letter(byte)).count().max(1),
        };
        let (token, after) = text.split_at(length);
        tokens.push(token);
        text = after;
    }
    tokens
}
