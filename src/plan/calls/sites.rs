//! The places where releases are named. Each is decided once, for all the roots that run it.

use std::collections::{BTreeMap, HashMap};

use super::{
    code::{Demands, is_remote},
    usage::{Callers, Pin, Usage},
    uses,
    uses::Use,
};
use crate::{
    model::{edit::FileId, location::Location},
    plan::analysis::Analysis,
    tree::{Role, RootId},
};

pub type SiteId = usize;

pub struct Site<'a> {
    /// Never empty.
    pub uses: Vec<(Use<'a>, Usage)>,
}

impl<'a> Site<'a> {
    pub fn first(&self) -> &Use<'a> {
        &self.uses[0].0
    }

    pub fn uses(&self) -> impl Iterator<Item = &Use<'a>> {
        self.uses.iter().map(|(used, _)| used)
    }

    pub fn under_path(&self) -> impl Iterator<Item = &Use<'a>> {
        self.uses().filter(|used| used.view.root.role != Role::Around)
    }

    /// `Err` says why it cannot be changed.
    pub fn pin(&self) -> Result<&Pin, String> {
        if self.uses().any(|used| used.package_name() != self.first().package_name()) {
            return Err("the same text names the release of another module too".to_owned());
        }
        self.uses[0].1.pin.as_ref().map_err(String::clone)
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Written(FileId, usize),
    Frozen(String, String, String),
}

pub struct RootCalls<'a> {
    /// What the user's own code asks for.
    pub own: Demands<'a>,
    /// Each of its remote calls: the site, and the number of the use there.
    pub uses: Vec<(SiteId, usize)>,
}

pub struct Sites<'a> {
    pub list: Vec<Site<'a>>,
    pub roots: BTreeMap<RootId, RootCalls<'a>>,
}

impl<'a> Sites<'a> {
    pub fn find(analysis: &'a Analysis<'a>, callers: &mut Callers) -> Self {
        let mut sites = Self { list: Vec::new(), roots: BTreeMap::new() };
        let mut ids = HashMap::new();
        for view in analysis.under_path().chain(&analysis.around) {
            let own = Demands::of(view.modules(), |module, at: &Location| !is_remote(module, at));
            let mut root = RootCalls { own, uses: Vec::new() };
            for used in uses::of_root(view) {
                let usage = callers.usage(&used);
                let key = match &usage.pin {
                    Ok(pin) => Key::Written(pin.file.clone(), pin.span.start),
                    Err(_) => Key::Frozen(
                        used.at.to_string(),
                        used.request.source.to_string(),
                        used.request.constraint.to_string(),
                    ),
                };
                let id = *ids.entry(key).or_insert_with(|| {
                    sites.list.push(Site { uses: Vec::new() });
                    sites.list.len() - 1
                });
                root.uses.push((id, sites.list[id].uses.len()));
                sites.list[id].uses.push((used, usage));
            }
            sites.roots.insert(view.root.id, root);
        }
        sites
    }
}
