//! Maps positions between a file as it was read and the same file after rounds of edits.

use std::{collections::BTreeMap, sync::Arc};

use memchr::memmem;

use crate::model::edit::{Edit, Span};

/// One edit, and the fix that it is part of.
pub struct Applied<'a> {
    pub edit: &'a Edit,
    /// The number of its fix, and the place that the fix is for. `None` if it moves no text from other edits.
    pub fix: Option<(usize, Span)>,
}

#[derive(Clone, Default)]
pub struct SourceMap {
    rounds: Vec<Arc<Round>>,
}

/// Where a span was before some rounds.
#[derive(Clone, Copy)]
pub struct Traced {
    pub span: Span,
    /// Whether an edit wrote or moved it.
    pub is_new: bool,
}

struct Round {
    number: usize,
    before: Arc<[u8]>,
    /// In the order of the text.
    replacements: Vec<Replacement>,
    /// By the number of a fix, all that it replaced in this file.
    replaced_by_fix: BTreeMap<usize, Vec<Span>>,
}

struct Replacement {
    old: Span,
    new: Span,
    fix: Option<(usize, Span)>,
}

/// Text that no edit has touched.
#[derive(Clone, Copy)]
struct Kept {
    original_start: usize,
    now: Span,
}

impl SourceMap {
    /// Records the editor's round `number`. `edits` are in the order of the text, and do not overlap.
    pub fn add_round(&mut self, number: usize, before: Arc<[u8]>, edits: &[Applied]) {
        let mut round = Round { number, before, replacements: Vec::new(), replaced_by_fix: BTreeMap::new() };
        for &Applied { edit, fix } in edits {
            let old = edit.span();
            let start = round.replacements.last().map_or(old.start, |last| last.new.end + old.start - last.old.end);
            round.replacements.push(Replacement { old, new: Span::new(start, start + edit.text().len()), fix });
            if let Some((fix, _)) = fix {
                round.replaced_by_fix.entry(fix).or_default().push(old);
            }
        }
        self.rounds.push(Arc::new(round));
    }

    /// Where a span of the text `now` was before the round `since`. Text that a fix moved is traced to where it stood,
    /// and text that a fix wrote to the place that the fix is for.
    pub fn back(&self, now: &[u8], span: Span, since: usize) -> Traced {
        let mut after = now;
        let mut traced = Traced { span, is_new: false };
        for round in self.rounds.iter().rev().take_while(|round| round.number >= since) {
            let earlier = round.back(traced.span, after);
            traced = Traced { span: earlier.span, is_new: traced.is_new || earlier.is_new };
            after = &round.before;
        }
        traced
    }

    /// Where a span of the original text is now. `None` if an edit has touched it.
    pub fn forward(&self, span: Span) -> Option<Span> {
        self.rounds.iter().try_fold(span, |span, round| round.forward(span))
    }

    /// Each stretch that edits have touched, in the original text and in the text `now`.
    pub fn changed_spans(&self, now: &[u8]) -> Vec<(Span, Span)> {
        let original_length = self.rounds.first().map_or(now.len(), |round| round.before.len());
        let whole = Kept { original_start: 0, now: Span::new(0, original_length) };
        let mut kept = self.rounds.iter().fold(vec![whole], |kept, round| round.still_kept(&kept));
        kept.push(Kept { original_start: original_length, now: Span::new(now.len(), now.len()) });

        let mut changed = Vec::new();
        let (mut old_end, mut new_end) = (0, 0);
        for Kept { original_start, now } in kept {
            if (old_end, new_end) != (original_start, now.start) {
                changed.push((Span::new(old_end, original_start), Span::new(new_end, now.start)));
            }
            (old_end, new_end) = (original_start + now.end - now.start, now.end);
        }
        changed
    }
}

impl Round {
    fn back(&self, span: Span, after: &[u8]) -> Traced {
        let length = span.end - span.start;
        let starting_at = |start: usize| Span::new(start, (start + length).min(self.before.len()));
        let earlier = self.replacements.partition_point(|replacement| replacement.new.start <= span.start);
        let Some(Replacement { old, new, fix }) = self.replacements[..earlier].last() else {
            return Traced { span: starting_at(span.start), is_new: false };
        };
        if span.start >= new.end {
            return Traced { span: starting_at(span.start - new.end + old.end), is_new: false };
        }
        let (replaced, cause) = match fix {
            Some((fix, place)) => (&self.replaced_by_fix[fix][..], *place),
            None => (std::slice::from_ref(old), *old),
        };
        // The third `var.a` in the new text is taken for the third in what the fix replaced, or else for the last.
        let word = &after[span];
        let rank = occurrences(after, Span::new(new.start, span.start), word).count();
        let moved_from = replaced.iter().flat_map(|&old| occurrences(&self.before, old, word)).take(rank + 1).last();
        Traced { span: moved_from.map_or(cause, starting_at), is_new: true }
    }

    fn forward(&self, span: Span) -> Option<Span> {
        let next = self.replacements.partition_point(|replacement| replacement.old.end <= span.start);
        if self.replacements.get(next).is_some_and(|replacement| replacement.old.start < span.end) {
            return None;
        }
        let start =
            self.replacements[..next].last().map_or(span.start, |last| span.start - last.old.end + last.new.end);
        Some(Span::new(start, start + span.end - span.start))
    }

    /// The parts of `kept` that this round leaves alone.
    fn still_kept(&self, kept: &[Kept]) -> Vec<Kept> {
        let mut parts = Vec::new();
        for stretch in kept {
            let mut keep = |part: Span| {
                if let Some(now) = Some(part).filter(|part| part.start < part.end).and_then(|part| self.forward(part)) {
                    parts.push(Kept { original_start: stretch.original_start + part.start - stretch.now.start, now });
                }
            };
            let first = self.replacements.partition_point(|replacement| replacement.old.end <= stretch.now.start);
            let mut start = stretch.now.start;
            for Replacement { old, .. } in self.replacements[first..].iter() {
                if old.start >= stretch.now.end {
                    break;
                }
                keep(Span::new(start, old.start));
                start = old.end;
            }
            keep(Span::new(start, stretch.now.end));
        }
        parts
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
    use crate::model::edit::splice;

    const TEXT: &[u8] = b"x {\n  old = var.a\n  end = 1\n}\n";

    fn span_of(text: &[u8], word: &str) -> Span {
        let start = memmem::find(text, word.as_bytes()).unwrap();
        Span::new(start, start + word.len())
    }

    /// `TEXT` after one round for each replacement.
    fn edited(replacements: &[(&str, &str)]) -> (SourceMap, Vec<u8>) {
        let (mut map, mut text) = (SourceMap::default(), TEXT.to_vec());
        for (number, (old, new)) in replacements.iter().enumerate() {
            let edit = Edit::replace(span_of(&text, old), *new);
            let place = Span::new(edit.span().start, edit.span().start + 3);
            map.add_round(number, text.as_slice().into(), &[Applied { edit: &edit, fix: Some((0, place)) }]);
            text = splice(&text, vec![edit]).unwrap();
        }
        (map, text)
    }

    #[test]
    fn moved_text_is_traced_to_where_it_was_and_new_text_to_its_cause() {
        let (map, now) = edited(&[("old = var.a", "longer = [var.a]"), ("x {", "xyz {")]);
        for (word, original, is_new) in [("longer", "old", true), ("var.a", "var.a", true), ("end", "end", false)] {
            let traced = map.back(&now, span_of(&now, word), 0);
            assert_eq!((traced.span, traced.is_new), (span_of(TEXT, original), is_new), "{word}");
        }
        assert!(!map.back(&now, span_of(&now, "longer"), 1).is_new);
    }

    #[test]
    fn only_untouched_text_has_a_new_position() {
        let (map, now) = edited(&[("old", "longer"), ("var.a", "1")]);
        assert_eq!(map.forward(span_of(TEXT, "end = 1")), Some(span_of(&now, "end = 1")));
        assert_eq!(map.forward(span_of(TEXT, "= var")), None);
    }

    #[test]
    fn edits_of_edits_are_one_change() {
        let (map, now) = edited(&[("old", "longer"), ("ger =", "g :"), ("1", "")]);
        let texts = |(old, new): (Span, Span)| (&TEXT[old], &now.as_slice()[new]);
        let changed: Vec<_> = map.changed_spans(&now).into_iter().map(texts).collect();
        assert_eq!(changed, [(&b"old ="[..], &b"long :"[..]), (b"1", b"")]);
    }
}
