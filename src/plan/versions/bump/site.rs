//! The places where constraints are written.

use std::collections::HashMap;

use crate::{
    model::edit::{FileId, Span},
    tree::{Bound, ModuleId, Origin, SourceFile, Tree},
};

pub type SiteId = usize;

/// A constraint as it stands in one file, however many modules link to that.
pub struct Site<'a> {
    pub module: ModuleId,
    pub bound: &'a Bound,
    pub literal: Option<(&'a SourceFile, Span)>,
    /// Why it cannot be changed, as the words that go before its module.
    pub frozen: Option<&'static str>,
}

impl<'a> Site<'a> {
    pub fn new(tree: &'a Tree, module: ModuleId, bound: &'a Bound) -> Self {
        let file = tree[module].text.files.iter().find(|file| file.path == bound.at.path);
        let span = file.and_then(|file| {
            let in_entries = file.config.entries().filter_map(|entry| entry.version.as_ref());
            let mut literals = in_entries.chain(file.config.block_versions.iter().map(|block| &block.version));
            literals.find(|literal| Some(literal.region) == bound.at.region).map(|literal| literal.span)
        });
        let frozen = match file.map(|file| file.origin) {
            None => Some("what Terragrunt generates in"),
            Some(Origin::Downloaded) => Some("the downloaded module"),
            Some(Origin::Fetched) => Some("the remote module"),
            Some(Origin::Excluded) => Some("the excluded module"),
            Some(Origin::Outside) => Some("code from outside PATH and its repository in"),
            Some(Origin::Own) => tree[module].is_broken().then_some("the unreadable module"),
        };
        Self { module, bound, literal: file.zip(span), frozen }
    }
}

/// The sites of one provider. Each is there once, however many modules link to its file or roots run it.
#[derive(Default)]
pub struct Sites<'a> {
    pub list: Vec<Site<'a>>,
    ids: HashMap<Key<'a>, SiteId>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Written(&'a FileId, usize),
    Generated(ModuleId, &'a str),
}

impl<'a> Sites<'a> {
    pub fn add(&mut self, site: Site<'a>) -> SiteId {
        let key = site
            .literal
            .map_or(Key::Generated(site.module, &site.bound.text), |(file, span)| Key::Written(&file.id, span.start));
        *self.ids.entry(key).or_insert_with(|| {
            self.list.push(site);
            self.list.len() - 1
        })
    }
}
