//! Byte splices: the only way provup changes a file that a person wrote.

use std::{ops::Index, path::Path, sync::Arc};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn contains(self, inner: Self) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }

    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }
}

impl Index<Span> for [u8] {
    type Output = [u8];

    fn index(&self, span: Span) -> &[u8] {
        &self[span.start..span.end]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    span: Span,
    text: Vec<u8>,
}

impl Edit {
    pub fn replace(span: Span, text: impl Into<Vec<u8>>) -> Self {
        Self { span, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<Vec<u8>>) -> Self {
        Self::replace(Span::new(at, at), text)
    }

    pub fn remove(span: Span) -> Self {
        Self::replace(span, "")
    }

    /// The same edit, in a text that has `offset` more bytes before it.
    pub fn shifted(self, offset: usize) -> Self {
        Self { span: Span::new(self.span.start + offset, self.span.end + offset), ..self }
    }

    pub fn span(&self) -> Span {
        self.span
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }
}

/// A file, by where its bytes are: absolute, and past any link. Modules that share a file name it alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(Arc<Path>);

impl FileId {
    pub fn new(real: &Path) -> Self {
        Self(real.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

/// Edits that land together or not at all. Their spans are of the files as the editor has them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fix {
    pub edits: Vec<(FileId, Edit)>,
    /// What it fixes, in the file of the first edit. With this, text may move from one of its edits to another.
    pub place: Option<Span>,
}

impl Fix {
    pub fn in_file(file: &FileId, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { edits: edits.into_iter().map(|edit| (file.clone(), edit)).collect(), place: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize, Hash)]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    /// The infrastructure stays as it is.
    Safe,
    /// A setting that may matter is dropped, or the state has to follow.
    Unsafe,
}

/// Applies every edit, or none if two overlap. Insertions at one place keep their order.
pub fn splice(text: &[u8], mut edits: Vec<Edit>) -> Option<Vec<u8>> {
    edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
    let mut out = Vec::with_capacity(text.len() + 256);
    let mut copied = 0;
    for edit in edits {
        out.extend_from_slice(text.get(copied..edit.span.start)?);
        out.extend_from_slice(&edit.text);
        copied = edit.span.end;
    }
    out.extend_from_slice(text.get(copied..)?);
    Some(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_land_whole_or_not_at_all() {
        let edits = vec![Edit::replace(Span::new(1, 3), "-"), Edit::insert(1, "x"), Edit::insert(1, "y")];
        assert_eq!(splice(b"abcd", edits).unwrap(), b"axy-d");
        let overlapping = vec![Edit::remove(Span::new(0, 2)), Edit::remove(Span::new(1, 3))];
        assert_eq!(splice(b"abcd", overlapping), None);
    }
}
