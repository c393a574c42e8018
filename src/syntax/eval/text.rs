//! Strings that remember where each part of them is written, and may have parts that are unknown.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    blame::{Blame, Cause, Fault},
    budget::{Budget, STEP},
    place::{File, Place},
};
use crate::{model::edit::Span, syntax::hcl::literal::Literal};

#[derive(Clone)]
pub enum Origin {
    /// The text of `literal` from `offset` on.
    Written { file: Arc<File>, literal: Arc<Literal>, offset: usize },
    /// The result of this interpolation.
    Computed(Place),
    /// Text of any length, which takes up no room in the string.
    Unknown(Arc<Blame>),
}

#[derive(Clone)]
pub struct Part {
    pub range: Span,
    pub origin: Origin,
}

#[derive(Default)]
struct Content {
    string: String,
    /// In order. What a function made lies between them.
    parts: Vec<Part>,
    unknown: Option<Arc<Blame>>,
}

#[derive(Clone)]
pub struct Text(Arc<Content>);

impl Text {
    pub(super) fn written(file: &Arc<File>, literal: &Arc<Literal>) -> Self {
        let mut content = Content::default();
        content.push_literal(file, literal);
        Self(Arc::new(content))
    }

    fn of_unknown(blame: Arc<Blame>) -> Self {
        let mut content = Content::default();
        content.push("", Origin::Unknown(blame));
        Self(Arc::new(content))
    }

    /// A string that only a run can tell.
    pub(super) fn unknown(description: &'static str) -> Self {
        Self::of_unknown(Fault::new(Cause::RunTime, description).at(&Place::of_path(Path::new(""))))
    }

    /// The way to `dir` from a root that is not known.
    pub(super) fn directory(dir: &Path) -> Self {
        Self::of_unknown(Fault::new(Cause::Directory, "the path differs from root to root").at(&Place::of_path(dir)))
    }

    /// The path that it names, if it is known, or is known but for a `directory` at its start.
    pub fn as_path(&self) -> Option<PathBuf> {
        let mut unknown = self.0.parts.iter().filter_map(|part| match &part.origin {
            Origin::Unknown(blame) => Some((part.range.start, blame)),
            _ => None,
        });
        match (unknown.next(), unknown.next(), self.0.string.strip_prefix('/')) {
            (None, ..) => Some(self.0.string.as_str().into()),
            (Some((0, blame)), None, Some(rest)) if blame.cause == Cause::Directory => {
                Some(blame.place.path().join(rest.trim_start_matches('/')))
            }
            _ => None,
        }
    }

    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The string, if all of it is known.
    pub fn known(&self) -> Result<&str, &Arc<Blame>> {
        self.0.unknown.as_ref().map_or(Ok(&self.0.string), Err)
    }

    /// Why each of its unknown parts is so.
    pub fn unknown_parts(&self) -> impl Iterator<Item = &Arc<Blame>> {
        self.0
            .parts
            .iter()
            .filter_map(|part| if let Origin::Unknown(blame) = &part.origin { Some(blame) } else { None })
    }

    /// The string without its unknown parts.
    pub fn known_parts(&self) -> &str {
        &self.0.string
    }

    /// What comes before its first unknown part.
    pub fn known_start(&self) -> &str {
        let first = self.0.parts.iter().find(|part| matches!(part.origin, Origin::Unknown(_)));
        &self.0.string[..first.map_or(self.0.string.len(), |part| part.range.start)]
    }

    /// What follows its last unknown part.
    pub fn known_end(&self) -> &str {
        let last = self.0.parts.iter().rfind(|part| matches!(part.origin, Origin::Unknown(_)));
        &self.0.string[last.map_or(0, |part| part.range.end)..]
    }

    pub fn parts(&self) -> &[Part] {
        &self.0.parts
    }

    pub(super) fn size(&self) -> usize {
        self.0.string.len() + self.0.parts.len() * STEP
    }
}

impl From<String> for Text {
    fn from(string: String) -> Self {
        Self(Arc::new(Content { string, ..Content::default() }))
    }
}

impl Content {
    fn push(&mut self, text: &str, origin: Origin) {
        let start = self.string.len();
        self.string.push_str(text);
        if let Origin::Unknown(blame) = &origin {
            self.unknown.get_or_insert_with(|| blame.clone());
        }
        self.parts.push(Part { range: Span::new(start, self.string.len()), origin });
    }

    fn push_literal(&mut self, file: &Arc<File>, literal: &Arc<Literal>) {
        let origin = match file.is_decoded() {
            true => Origin::Computed(file.place(Span::default())),
            false => Origin::Written { file: file.clone(), literal: literal.clone(), offset: 0 },
        };
        self.push(&literal.text, origin);
    }
}

/// Pays for each addition before making it.
pub struct TextBuilder<'a> {
    content: Content,
    budget: &'a Budget,
}

impl<'a> TextBuilder<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { content: Content::default(), budget }
    }

    pub fn push_str(&mut self, text: &str) -> Result<(), Fault> {
        self.budget.spend(text.len())?;
        self.content.string.push_str(text);
        Ok(())
    }

    pub fn push_part(&mut self, text: &str, origin: Origin) -> Result<(), Fault> {
        self.budget.spend(text.len() + STEP)?;
        self.content.push(text, origin);
        Ok(())
    }

    pub(super) fn push_literal(&mut self, file: &Arc<File>, literal: &Arc<Literal>) -> Result<(), Fault> {
        self.budget.spend(literal.text.len() + STEP)?;
        self.content.push_literal(file, literal);
        Ok(())
    }

    pub fn push(&mut self, text: &Text) -> Result<(), Fault> {
        self.push_slice(text, Span::new(0, text.0.string.len()))
    }

    /// Adds the text of a value, or an unknown part if the value is unknown.
    pub fn push_value(&mut self, text: Result<Text, Fault>) -> Result<(), Fault> {
        match text {
            Err(Fault::Earlier(blame)) => self.push_part("", Origin::Unknown(blame)),
            other => self.push(&other?),
        }
    }

    /// Adds `range` of `text`, with the unknown parts inside it and at its ends.
    pub(super) fn push_slice(&mut self, text: &Text, range: Span) -> Result<(), Fault> {
        let Content { string, parts, .. } = &*text.0;
        let first = parts.partition_point(|part| part.range.end < range.start);
        let mut done = range.start;
        for part in parts[first..].iter().take_while(|part| part.range.start <= range.end) {
            let start = part.range.start.max(range.start);
            let end = part.range.end.min(range.end);
            let mut origin = part.origin.clone();
            if let Origin::Written { offset, .. } = &mut origin {
                *offset += start - part.range.start;
            }
            self.push_str(&string[done..start])?;
            self.push_part(&string[start..end], origin)?;
            done = end;
        }
        self.push_str(&string[done..range.end])
    }

    pub fn finish(self) -> Text {
        Text(Arc::new(self.content))
    }
}
