//! The places where constraints are written.

use std::collections::HashMap;

use crate::{
    model::{
        edit::{FileId, Span},
        version::Version,
    },
    plan::edit::restriction::{Permission, Restriction},
    tree::{Bound, ModuleId, Origin, SourceFile, Tree},
};

pub type SiteId = usize;

/// A constraint as it stands in one file, however many modules link to that.
pub struct Site<'a> {
    pub module: ModuleId,
    pub bound: &'a Bound,
    pub literal: Option<(&'a SourceFile, Span)>,
    /// Why it cannot be changed.
    pub frozen: Option<Restriction>,
}

impl<'a> Site<'a> {
    pub fn new(tree: &'a Tree, module: ModuleId, bound: &'a Bound) -> Self {
        let span_in = |file: &'a SourceFile| {
            let in_entries = file.config.entries().filter_map(|entry| entry.version.as_ref());
            let mut literals = in_entries.chain(file.config.block_versions.iter().map(|block| &block.version));
            Some((file, literals.find(|literal| file.at(literal.region) == bound.at)?.span))
        };
        let literal = tree[module].text.files.iter().find_map(span_in);
        let restriction = match literal {
            Some((file, span)) => Restriction::of_value(&tree[module], file, span),
            None => Some(Restriction::Computed(bound.at.clone())),
        };
        let frozen = restriction.filter(|restriction| restriction.permission() == Permission::ReadOnly);
        Self { module, bound, literal, frozen }
    }

    /// What holds a provider below `wanted`, if it is frozen.
    pub fn cap(&self, tree: &Tree, wanted: Option<&Version>) -> String {
        let Bound { text, at, .. } = self.bound;
        let module = &tree[self.module];
        let what = match self.frozen {
            Some(Restriction::Remote) if module.origin == Origin::Downloaded => "the downloaded module",
            Some(Restriction::Remote) => "the remote module",
            Some(Restriction::Excluded) => "the excluded module",
            Some(Restriction::Outside) => "code from outside PATH and its repository in",
            Some(Restriction::BrokenModule) => "the unreadable module",
            Some(Restriction::UnreadCaller) if let Some(caller) = &module.flaws.held_by => {
                let path = &module.path;
                return format!(
                    "{path} caps it with `{text}` ({at}), and {caller}, which was not read in full, might run that too"
                );
            }
            _ => {
                let wanted = wanted.map(|version| format!(" to admit {version}")).unwrap_or_default();
                return format!("Terragrunt computes its constraint, `{text}`, which has to change{wanted} at {at}");
            }
        };
        format!("{what} {} caps it with `{text}` ({at})", module.path)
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
