//! The places where constraints are written.

use std::collections::HashMap;

use crate::{
    model::{
        edit::{FileId, Span},
        version::Version,
    },
    tree::{Bound, Module, ModuleId, Origin, SourceFile, Tree},
};

pub type SiteId = usize;

/// A constraint as it stands in one file, however many modules link to that.
pub struct Site<'a> {
    pub module: ModuleId,
    pub bound: &'a Bound,
    pub literal: Option<(&'a SourceFile, Span)>,
    pub frozen: Option<Frozen>,
}

/// Why a constraint cannot be changed.
#[derive(Clone, Copy)]
pub enum Frozen {
    /// With the words that go before its module's path.
    Module(&'static str),
    /// Terragrunt puts it into generated text from elsewhere.
    Computed,
}

impl<'a> Site<'a> {
    pub fn new(tree: &'a Tree, module: ModuleId, bound: &'a Bound) -> Self {
        let span_in = |file: &'a SourceFile| {
            let in_entries = file.config.entries().filter_map(|entry| entry.version.as_ref());
            let mut literals = in_entries.chain(file.config.block_versions.iter().map(|block| &block.version));
            Some((file, literals.find(|literal| file.at(literal.region) == bound.at)?.span))
        };
        let literal = tree[module].text.files.iter().find_map(span_in);
        let frozen = literal.map_or(Some(Frozen::Computed), |(file, span)| frozen(&tree[module], file, span));
        Self { module, bound, literal, frozen }
    }

    /// What holds a provider below `wanted`, if it is frozen.
    pub fn cap(&self, tree: &Tree, wanted: Option<&Version>) -> String {
        let Bound { text, at, .. } = self.bound;
        match self.frozen {
            Some(Frozen::Module(what)) => format!("{what} {} caps it with `{text}` ({at})", tree[self.module].path),
            Some(Frozen::Computed) | None => {
                let wanted = wanted.map(|version| format!(" to admit {version}")).unwrap_or_default();
                format!("Terragrunt computes its constraint, `{text}`, which has to change{wanted} at {at}")
            }
        }
    }
}

fn frozen(module: &Module, file: &SourceFile, span: Span) -> Option<Frozen> {
    let origin = match file.generation().map(|generation| (generation.is_partial, generation.spot(span))) {
        Some((false, Ok(spot))) => spot.host.origin,
        Some(_) => return Some(Frozen::Computed),
        None => file.origin,
    };
    let what = match origin {
        Origin::Downloaded => "the downloaded module",
        Origin::Fetched => "the remote module",
        Origin::Excluded => "the excluded module",
        Origin::Outside => "code from outside PATH and its repository in",
        Origin::Own if module.is_broken() => "the unreadable module",
        Origin::Own if module.flaws.held_by.is_some() && file.generation().is_none() => {
            "code that an unread unit might run, in"
        }
        Origin::Own => return None,
    };
    Some(Frozen::Module(what))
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
    Computed(ModuleId, &'a str),
}

impl<'a> Sites<'a> {
    pub fn add(&mut self, site: Site<'a>) -> SiteId {
        let written = site.literal.and_then(|(file, span)| match file.generation() {
            Some(generation) => generation.spot(span).ok().map(|spot| Key::Written(&spot.host.id, spot.span.start)),
            None => Some(Key::Written(&file.id, span.start)),
        });
        let key = written.unwrap_or(Key::Computed(site.module, &site.bound.text));
        *self.ids.entry(key).or_insert_with(|| {
            self.list.push(site);
            self.list.len() - 1
        })
    }
}
