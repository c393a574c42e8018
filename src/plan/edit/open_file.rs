//! A file in the editor, and what may be done to it.

use std::{borrow::Cow, sync::Arc};

use crate::{
    model::{
        edit::FileId,
        finding::Finding,
        location::{Location, Region},
        rule::Rule,
    },
    os::paths,
    syntax::{
        config::Config,
        hcl::{json_edits::Json, native_edits::Native, node::Dialect},
    },
    tree::{Module, Origin, SourceFile},
};

/// How much may be done to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    ReadOnly,
    /// What it says may be respelled, but nothing moves into it or out of it.
    InPlace,
    Full,
}

pub struct OpenFile<'a> {
    pub id: FileId,
    /// `None` for a new file.
    pub base: Option<&'a SourceFile>,
    pub name: &'a str,
    pub path: Arc<str>,
    pub dialect: Dialect,
    pub is_override: bool,
    pub permission: Permission,
    pub text: Cow<'a, [u8]>,
    /// Always of `text` as it is now.
    pub config: Cow<'a, Config>,
}

impl<'a> OpenFile<'a> {
    /// With all that its origin permits, up to `limit`.
    pub fn existing(file: &'a SourceFile, limit: Permission) -> Self {
        let own = match &file.link {
            _ if !file.origin.is_writable() => Permission::ReadOnly,
            _ if file.generation().is_some_and(|generation| generation.is_partial) => Permission::ReadOnly,
            Some(link) if link.leaves_scope => Permission::InPlace,
            _ => Permission::Full,
        };
        Self {
            id: file.id.clone(),
            base: Some(file),
            name: &file.name,
            path: file.path.clone(),
            dialect: file.dialect,
            is_override: file.is_override,
            permission: own.min(limit),
            text: Cow::Borrowed(&file.text),
            config: Cow::Borrowed(&file.config),
        }
    }

    /// An empty native file that follows the module's habits.
    pub fn new_in(module: &Module, name: &'a str) -> Self {
        Self {
            id: FileId::new(&module.dir.join(name)),
            base: None,
            name,
            path: paths::shown_in(&module.path, name),
            dialect: Dialect::Native,
            is_override: false,
            permission: Permission::Full,
            text: Cow::Borrowed(&[]),
            config: Cow::Owned(Config { style: module.text.style.clone(), ..Config::default() }),
        }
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

    /// Where a region of it is written.
    pub fn location(&self, region: Region) -> Location {
        self.base.map_or_else(|| Location::new(&self.path, region), |base| base.at(region))
    }

    fn at(&self) -> Location {
        let block = self.base.and_then(|base| base.config.requirements.first());
        self.location(block.map_or(Region::START, |block| block.region))
    }

    /// The finding for a change that is not permitted in this file.
    pub fn not_ours(&self, need: &str) -> Finding {
        let (rule, why, help) = match self.base.map(|base| (base.origin, base.link.as_ref())) {
            Some((Origin::Excluded, _)) => {
                (Rule::ReadOnlyModule, "it is excluded", "make the change by hand, or stop excluding the file")
            }
            _ if self.is_generated() => (
                Rule::TerragruntGenerate,
                "Terragrunt generates it, for units that need different things or from values that are not known",
                "make the change by hand, in a `generate` block that only the units which need it have",
            ),
            Some((Origin::Fetched, None)) => (
                Rule::ReadOnlyModule,
                "it is part of a remote module",
                "run a release of the module that has been upgraded, or upgrade it where it comes from",
            ),
            Some((Origin::Outside | Origin::Downloaded | Origin::Fetched, _)) => (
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
                "modules or Terragrunt units that need something else share it",
                "give this module a copy of the file, or make the change by hand",
            ),
        };
        let finding = Finding::new(rule, self.at(), format!("{need}, but {why}"), help);
        if self.base.is_some_and(|base| base.origin == Origin::Excluded) { finding.into_warning() } else { finding }
    }

    pub fn unsafe_to_edit(&self, why: &str) -> Finding {
        let message = format!("this file cannot be rewritten safely: {why}");
        Finding::new(Rule::CannotRewrite, self.at(), message, "make the change by hand; the module was left as it is")
    }
}
