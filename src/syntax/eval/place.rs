//! The files that expressions are written in, and places in them.

use std::{
    borrow::Cow,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    model::{edit::Span, location::Region},
    syntax::hcl::{layout::Lines, node::Dialect},
};

pub struct File {
    path: PathBuf,
    text: Arc<[u8]>,
    dialect: Dialect,
    /// The JSON string that this text was decoded from, which then stands for every place in it.
    decoded_from: Option<Place>,
}

impl File {
    /// The path is only handed back in places. Nothing opens it.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<Arc<[u8]>>, dialect: Dialect) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: text.into(), dialect, decoded_from: None })
    }

    pub(super) fn decoded(text: &str, from: &Place) -> Arc<Self> {
        let text = text.as_bytes().into();
        Arc::new(Self { path: PathBuf::new(), text, dialect: Dialect::Native, decoded_from: Some(from.clone()) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The name or number at `span`.
    pub(super) fn word(&self, span: Span) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.text[span])
    }

    pub(super) fn is_decoded(&self) -> bool {
        self.decoded_from.is_some()
    }

    pub fn place(self: &Arc<Self>, span: Span) -> Place {
        self.decoded_from.clone().unwrap_or_else(|| Place { file: self.clone(), span })
    }

    pub(super) fn whole(&self) -> Span {
        Span::new(0, self.text.len())
    }
}

#[derive(Clone)]
pub struct Place {
    pub file: Arc<File>,
    pub span: Span,
}

impl Place {
    /// A file or directory as a whole.
    pub fn of_path(path: &Path) -> Self {
        File::new(path, [], Dialect::Native).place(Span::default())
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn bytes(&self) -> &[u8] {
        &self.file.text()[self.span]
    }

    pub fn region(&self) -> Region {
        Lines::new(&self.file.text).region(self.span)
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.span == other.span && self.path() == other.path()
    }
}

/// Leaves out the text, which may hold secrets.
impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Region { line, column, .. } = self.region();
        write!(f, "{}:{line}:{column}", self.path().display())
    }
}
