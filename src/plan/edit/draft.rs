//! A module's files through many rounds of edits, each of which can be traced back to the text that a person wrote.

use std::{collections::BTreeMap, sync::Arc};

use memchr::memmem;

use crate::{
    model::edit::{Edit, Span, splice},
    syntax::{
        error::SyntaxError,
        hcl::{align, node::Dialect, parsed::Parsed},
    },
};

/// Edits that land together, each with its file's number.
pub struct Revision {
    pub edits: Vec<(usize, Edit)>,
    /// The place in the first edit's file that new text is blamed on.
    pub anchor: Span,
}

/// Where one edit stands before and after its round.
#[derive(Clone)]
struct Moved {
    old: Span,
    new: Span,
    /// The number of its revision in that round.
    revision: usize,
}

#[derive(Clone)]
struct Round {
    number: usize,
    before: Arc<[u8]>,
    /// In the order of the text.
    moved: Vec<Moved>,
    /// For each revision, its anchor and all that it replaced in this file.
    revisions: BTreeMap<usize, (Span, Vec<Span>)>,
}

#[derive(Clone)]
struct File {
    now: Arc<Parsed>,
    original: Arc<Parsed>,
    rounds: Vec<Round>,
}

/// Each file's number, its new text, and how that came about.
pub struct Prepared(Vec<(usize, Parsed, Round)>);

#[derive(Clone, Default)]
pub struct Draft {
    files: Vec<File>,
    rounds: usize,
}

#[derive(Clone, Copy)]
pub struct Traced {
    pub span: Span,
    /// Whether an edit wrote or moved it.
    pub is_new: bool,
}

impl Draft {
    /// Returns the file's number.
    pub fn add(&mut self, text: &[u8], dialect: Dialect) -> Result<usize, SyntaxError> {
        let parsed = Arc::new(Parsed::new(text.into(), dialect)?);
        self.files.push(File { now: parsed.clone(), original: parsed, rounds: Vec::new() });
        Ok(self.files.len() - 1)
    }

    pub fn files(&self) -> Vec<Arc<Parsed>> {
        self.files.iter().map(|file| file.now.clone()).collect()
    }

    /// How many rounds have landed.
    pub fn rounds(&self) -> usize {
        self.rounds
    }

    /// The next round. `None` if edits overlap or a file would not parse.
    pub fn prepare(&self, revisions: &[&Revision]) -> Option<Prepared> {
        let mut by_file = BTreeMap::<usize, Vec<(usize, &Edit)>>::new();
        for (number, revision) in revisions.iter().enumerate() {
            revision.edits.iter().for_each(|(file, edit)| by_file.entry(*file).or_default().push((number, edit)));
        }
        let mut landed = Vec::new();
        for (file, mut edits) in by_file {
            edits.sort_by_key(|(_, edit)| edit.span());
            let now = &self.files[file].now;
            let text = splice(&now.text, edits.iter().map(|(_, edit)| (*edit).clone()).collect());
            let parsed = Parsed::strict(text?.into(), now)?;
            let mut round =
                Round { number: self.rounds, before: now.text.clone(), moved: Vec::new(), revisions: BTreeMap::new() };
            for (revision, edit) in edits {
                let old = edit.span();
                let start = round.moved.last().map_or(old.start, |last| last.new.end + old.start - last.old.end);
                round.moved.push(Moved { old, new: Span::new(start, start + edit.text().len()), revision });
                let Revision { edits, anchor } = revisions[revision];
                let anchor = if edits[0].0 == file { *anchor } else { old };
                round.revisions.entry(revision).or_insert((anchor, Vec::new())).1.push(old);
            }
            landed.push((file, parsed, round));
        }
        Some(Prepared(landed))
    }

    pub fn land(&mut self, prepared: Prepared) {
        for (file, parsed, round) in prepared.0 {
            self.files[file].now = Arc::new(parsed);
            self.files[file].rounds.push(round);
        }
        self.rounds += 1;
    }

    /// Where `span` was when `rounds` rounds had landed.
    pub fn trace(&self, file: usize, span: Span, rounds: usize) -> Traced {
        let file = &self.files[file];
        let mut after = &file.now.text;
        let mut traced = Traced { span, is_new: false };
        for round in file.rounds.iter().rev().take_while(|round| round.number >= rounds) {
            let back = round.back(traced.span, after);
            traced = Traced { span: back.span, is_new: traced.is_new || back.is_new };
            after = &round.before;
        }
        traced
    }

    /// A changed file's text. Each top-level block that had the columns of `terraform fmt` has them again.
    pub fn finished(&self, number: usize) -> Option<Vec<u8>> {
        let File { now, original, rounds } = &self.files[number];
        let realigned = |span: Span| {
            let start = self.trace(number, Span::new(span.start, span.start + 1), 0).span.start;
            let before = original.items.binary_search_by_key(&start, |item| item.span().start).ok();
            let before = before.map_or(&[][..], |index| &original.text[original.items[index].span()]);
            Some(Edit::replace(span, align::preserve(before, &now.text[span])?))
        };
        if rounds.is_empty() {
            return None;
        }
        let blocks = now.items.iter().filter(|_| !now.is_json());
        splice(&now.text, blocks.filter_map(|item| realigned(item.span())).collect())
    }
}

impl Round {
    fn back(&self, span: Span, after: &[u8]) -> Traced {
        let length = span.end - span.start;
        let at =
            |start: usize, is_new| Traced { span: Span::new(start, (start + length).min(self.before.len())), is_new };
        let Some(moved) = self.moved[..self.moved.partition_point(|moved| moved.new.start <= span.start)].last() else {
            return at(span.start, false);
        };
        if span.start >= moved.new.end {
            return at(span.start - moved.new.end + moved.old.end, false);
        }
        // Text that was moved is found again among what its revision replaced, as the same occurrence.
        let (anchor, replaced) = &self.revisions[&moved.revision];
        let word = &after[span];
        let earlier = occurrences(after, Span::new(moved.new.start, span.start), word).count();
        let found = replaced.iter().flat_map(|&old| occurrences(&self.before, old, word)).take(earlier + 1).last();
        found.map_or(Traced { span: *anchor, is_new: true }, |start| at(start, true))
    }
}

/// Where `word` stands in `within`, and is no part of a longer name.
fn occurrences<'a>(text: &'a [u8], within: Span, word: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let is_letter = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let starts = memmem::find_iter(&text[within], word).map(move |found| within.start + found);
    starts.filter(move |&start| !is_letter(text[..start].last()) && !is_letter(text.get(start + word.len())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span_of(text: &[u8], word: &str) -> Span {
        let start = memmem::find(text, word.as_bytes()).unwrap();
        Span::new(start, start + word.len())
    }

    #[test]
    fn moved_text_is_traced_to_where_it_was_and_new_text_to_its_cause() {
        let text = b"x {\n  old = var.a\n  end = 1\n}\n";
        let mut draft = Draft::default();
        draft.add(text, Dialect::Native).unwrap();
        let edits = vec![(0, Edit::replace(span_of(text, "old = var.a"), "longer = [var.a]"))];
        draft.land(draft.prepare(&[&Revision { edits, anchor: span_of(text, "old") }]).unwrap());
        let now = draft.files()[0].text.clone();
        for (word, origin, is_new) in [("longer", "old", true), ("var.a", "var.a", true), ("end", "end", false)] {
            let traced = draft.trace(0, span_of(&now, word), 0);
            assert_eq!((traced.span, traced.is_new), (span_of(text, origin), is_new), "{word}");
        }
        assert!(
            draft
                .prepare(&[&Revision { edits: vec![(0, Edit::remove(span_of(&now, "]")))], anchor: Span::default() }])
                .is_none()
        );
        assert_eq!(draft.finished(0).unwrap(), b"x {\n  longer = [var.a]\n  end    = 1\n}\n");
    }
}
