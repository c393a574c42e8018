//! A file in the course of being edited. After every batch of splices it is scanned again,
//! so each step works on true spans and cannot leave text that does not parse.

use std::{borrow::Cow, sync::Arc};

use crate::{
    model::{
        edit::{Edit, splice},
        finding::Finding,
        location::{Location, Region},
        rule::Rule,
    },
    syntax::{
        config::Config,
        entry_edits::NewEntry,
        hcl::{json_edits::Json, native_edits::Native, node::Dialect},
    },
    tree::{Access, SourceFile},
};

/// How much may be done to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freedom {
    Frozen,
    /// What it says may be respelled, but nothing moves into it or out of it.
    InPlace,
    Open,
}

pub struct Draft<'a> {
    /// `None` for a new file.
    pub base: Option<&'a SourceFile>,
    pub name: &'a str,
    pub path: Arc<str>,
    pub dialect: Dialect,
    pub is_override: bool,
    pub freedom: Freedom,
    pub text: Cow<'a, [u8]>,
    pub config: Cow<'a, Config>,
}

impl<'a> Draft<'a> {
    pub fn of(file: &'a SourceFile, limit: Freedom) -> Self {
        let own = match &file.link {
            _ if file.access != Access::Editable => Freedom::Frozen,
            Some(link) if link.leaves_scope => Freedom::InPlace,
            _ => Freedom::Open,
        };
        Self {
            base: Some(file),
            name: &file.name,
            path: file.path.clone(),
            dialect: file.dialect,
            is_override: file.is_override,
            freedom: own.min(limit),
            text: Cow::Borrowed(&file.text),
            config: Cow::Borrowed(&file.config),
        }
    }

    pub fn native(&self) -> Native<'_> {
        Native { text: &self.text, style: &self.config.style }
    }

    pub fn json(&self) -> Json<'_> {
        Json { text: &self.text, style: &self.config.style }
    }

    /// Makes room for new lines in a `required_providers` block.
    pub fn unfold_block(&mut self, index: usize) -> Result<(), Finding> {
        if self.dialect == Dialect::Native {
            self.edit(self.native().unfold(self.config.requirements[index].parent.value))?;
            self.edit(self.native().unfold(self.config.requirements[index].node.value))?;
        }
        Ok(())
    }

    /// The edit that adds entries to the file's first block.
    pub fn new_entries(&self, entries: &[NewEntry]) -> Edit {
        match self.dialect {
            Dialect::Native => self.native().add_entries(&self.config.requirements[0], entries),
            Dialect::Json => self.json().add_entries(&self.config.requirements[0], entries),
        }
    }

    pub fn is_changed(&self) -> bool {
        *self.text != *self.base.map_or(&[][..], |base| &base.text)
    }

    pub fn edit(&mut self, edits: Vec<Edit>) -> Result<(), Finding> {
        if edits.is_empty() {
            return Ok(());
        }
        if self.freedom == Freedom::Frozen {
            return Err(self.not_ours("the module needs a change in this file"));
        }
        let text = splice(&self.text, edits).ok_or_else(|| self.unsafe_to_edit("two edits overlap"))?;
        self.set_text(text)
    }

    pub fn set_text(&mut self, text: Vec<u8>) -> Result<(), Finding> {
        let mut config = Config::parse(&text, self.dialect)
            .map_err(|error| self.unsafe_to_edit(&format!("the result would not parse: {error}")))?;
        config.style = self.config.style.clone();
        (self.text, self.config) = (Cow::Owned(text), Cow::Owned(config));
        Ok(())
    }

    fn at(&self) -> Location {
        let block = self.base.and_then(|base| base.config.requirements.first());
        Location::new(&self.path, block.map_or(Region::START, |block| block.region))
    }

    /// The finding for a change that this file's freedom does not allow.
    pub fn not_ours(&self, need: &str) -> Finding {
        let (rule, why, help) = match self.base.map(|base| (base.access, base.link.as_ref())) {
            Some((Access::Excluded, _)) => {
                (Rule::ReadOnlyModule, "it is excluded", "make the change by hand, or stop excluding the file")
            }
            Some((Access::Outside | Access::Downloaded, _)) => (
                Rule::ReadOnlyModule,
                "it links to a file outside PATH and its git repository",
                "upgrade that file where it lives, or replace the link with a copy",
            ),
            Some((_, Some(link))) if link.leaves_scope => (
                Rule::SharedFile,
                "it links to a file outside PATH, which modules that were not scanned may share",
                "run on a directory that holds that file and every module that links to it",
            ),
            _ => (
                Rule::SharedFile,
                "modules that need something else share it through links",
                "give this module a copy of the file, or make the change by hand",
            ),
        };
        let finding = Finding::new(rule, self.at(), format!("{need}, but {why}"), help);
        if self.base.is_some_and(|base| base.access == Access::Excluded) { finding.into_warning() } else { finding }
    }

    pub fn unsafe_to_edit(&self, why: &str) -> Finding {
        let message = format!("this file cannot be rewritten safely: {why}");
        Finding::new(Rule::CannotRewrite, self.at(), message, "make the change by hand; the module was left as it is")
    }
}
