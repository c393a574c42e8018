//! A file in the editor: its text as it is now, and the way back to the text that was read.

use std::{borrow::Cow, path::Path, sync::Arc};

use super::{
    restriction::{Permission, Restriction},
    source_map::{SourceMap, Traced},
};
use crate::{
    model::{
        edit::{FileId, Span},
        finding::Finding,
        location::{Location, Region},
        rule::Rule,
    },
    os::paths,
    syntax::{
        config::Config,
        error::SyntaxError,
        hcl::{json_edits::Json, layout::Lines, native_edits::Native, node::Dialect, parsed::Parsed},
    },
    tree::{Module, SourceFile},
};

#[derive(Clone)]
pub struct OpenFile<'a> {
    pub id: FileId,
    /// The file as it was read. `None` for a new file.
    pub base: Option<&'a SourceFile>,
    pub name: &'a str,
    pub path: Arc<str>,
    pub dialect: Dialect,
    pub is_override: bool,
    pub restriction: Option<Restriction>,
    pub text: Cow<'a, [u8]>,
    /// What `text` says of providers and modules.
    pub config: Cow<'a, Config>,
    /// All the blocks of `text`, if the file was opened `with_blocks`.
    pub(super) parsed: Option<Arc<Parsed>>,
    pub(super) map: SourceMap,
}

/// A changed file that has left its editor. Another editor can go on with it.
#[derive(Clone)]
pub struct Edited {
    pub base: SourceFile,
    pub text: Vec<u8>,
    pub map: SourceMap,
}

impl<'a> OpenFile<'a> {
    pub fn existing(file: &'a SourceFile) -> Self {
        Self {
            id: file.id.clone(),
            base: Some(file),
            name: &file.name,
            path: file.path.clone(),
            dialect: file.dialect,
            is_override: file.is_override,
            restriction: Restriction::of_file(file),
            text: Cow::Borrowed(&file.text),
            config: Cow::Borrowed(&file.config),
            parsed: None,
            map: SourceMap::default(),
        }
    }

    /// An empty native file in the style of the module's other files.
    pub fn new_in(module: &Module, name: &'a str) -> Self {
        Self {
            name,
            path: paths::shown_in(&module.path, name),
            id: FileId::new(&module.dir.join(name)),
            config: Cow::Owned(Config { style: module.text.style.clone(), ..Config::default() }),
            ..Self::scratch(&[])
        }
    }

    /// The same, anywhere.
    pub fn new_at(module: &Module, id: FileId, path: Arc<str>) -> Self {
        Self { id, path, ..Self::new_in(module, "") }
    }

    /// Native text that belongs to no file.
    pub fn scratch(text: &'a [u8]) -> Self {
        Self {
            id: FileId::new(Path::new("")),
            base: None,
            name: "",
            path: "".into(),
            dialect: Dialect::Native,
            is_override: false,
            restriction: None,
            text: Cow::Borrowed(text),
            config: Cow::Owned(Config::default()),
            parsed: None,
            map: SourceMap::default(),
        }
    }

    /// Adds a restriction to the one that it has.
    pub fn restricted(self, restriction: Option<Restriction>) -> Self {
        Self { restriction: Restriction::stricter(self.restriction, restriction), ..self }
    }

    /// Parses all its blocks, now and after each edit.
    pub fn with_blocks(self) -> Result<Self, SyntaxError> {
        let parsed = Parsed::new(self.text.as_ref().into(), self.dialect)?;
        Ok(Self { parsed: Some(Arc::new(parsed)), ..self })
    }

    /// Its blocks, if it was opened with them.
    pub fn blocks(&self) -> Option<&Arc<Parsed>> {
        self.parsed.as_ref()
    }

    pub fn permission(&self) -> Permission {
        self.restriction.as_ref().map_or(Permission::Full, Restriction::permission)
    }

    /// Where a span was before the editor's round `since`.
    pub fn trace(&self, span: Span, since: usize) -> Traced {
        self.map.back(&self.text, span, since)
    }

    /// Where a span was in the file as it was read.
    pub fn original_span(&self, span: Span) -> Span {
        self.trace(span, 0).span
    }

    /// Where a span of the file as it was read is now. `None` if an edit has touched it.
    pub fn current_span(&self, original: Span) -> Option<Span> {
        self.map.forward(original)
    }

    /// `None` if it is new or unchanged.
    pub fn edited(&self) -> Option<Edited> {
        let base = self.base.filter(|_| self.is_changed())?;
        Some(Edited { base: base.clone(), text: self.text.to_vec(), map: self.map.clone() })
    }

    pub fn native(&self) -> Native<'_> {
        Native { text: &self.text, style: &self.config.style }
    }

    pub fn json(&self) -> Json<'_> {
        Json { text: &self.text, style: &self.config.style }
    }

    pub fn is_changed(&self) -> bool {
        *self.text != *self.base.map_or(&[][..], |base| &base.text)
    }

    pub fn is_generated(&self) -> bool {
        self.base.is_some_and(|base| base.generation().is_some())
    }

    /// The place in the user's files of a span of `text`.
    pub fn location(&self, span: Span) -> Location {
        match self.base {
            Some(base) => base.location(self.original_span(span)),
            None => Location::new(&self.path, Lines::new(&self.text).region(span)),
        }
    }

    /// Where findings about the file as a whole go.
    fn at(&self) -> Location {
        let Some(base) = self.base else { return Location::new(&self.path, Region::START) };
        base.at(base.config.requirements.first().map_or(Region::START, |block| block.region))
    }

    /// The finding for a change that its restriction forbids. `need` says what the change is.
    pub fn not_permitted(&self, need: &str) -> Finding {
        let is_link = self.base.is_some_and(|base| base.link.is_some());
        let restriction = self.restriction.as_ref().unwrap_or(&Restriction::Shared);
        let (rule, help) = match restriction {
            Restriction::Excluded => (Rule::ReadOnlyModule, "make the change by hand, or stop excluding the file"),
            _ if self.is_generated() => (
                Rule::TerragruntGenerate,
                "make the change by hand, in a `generate` block that only the units which need it have",
            ),
            Restriction::Remote if !is_link => (
                Rule::ReadOnlyModule,
                "run a release of the module that has been upgraded, or upgrade it where it comes from",
            ),
            Restriction::Remote | Restriction::Outside => {
                (Rule::ReadOnlyModule, "upgrade that file where it lives, or replace the link to it with a copy")
            }
            Restriction::LinkOutOfScope => {
                (Rule::SharedFile, "run on a directory that holds that file and every module that links to it")
            }
            _ => (Rule::SharedFile, "give this module a copy of the file, or make the change by hand"),
        };
        let finding = Finding::new(rule, self.at(), format!("{need}, but {restriction}"), help);
        if *restriction == Restriction::Excluded { finding.into_warning() } else { finding }
    }

    pub fn unsafe_to_edit(&self, why: &str) -> Finding {
        let message = format!("this file cannot be rewritten safely: {why}");
        Finding::new(Rule::CannotRewrite, self.at(), message, "make the change by hand; the module was left as it is")
    }
}
