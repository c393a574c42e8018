//! The places where releases are named. Each is decided once, for all the roots that run it.

use std::collections::{BTreeMap, HashMap};

use super::{
    pin::Pin,
    pins::Pins,
    remote_call,
    remote_call::RemoteCall,
    remote_code::{Requirements, is_remote},
};
use crate::{
    model::{edit::FileId, location::Location},
    plan::analysis::Analysis,
    tree::{Role, RootId},
};

pub type SiteId = usize;

pub struct Site<'a> {
    /// Never empty.
    pub uses: Vec<RemoteCall<'a>>,
    pin: Result<Pin, String>,
}

impl<'a> Site<'a> {
    pub fn first(&self) -> &RemoteCall<'a> {
        &self.uses[0]
    }

    pub fn uses(&self) -> impl Iterator<Item = &RemoteCall<'a>> {
        self.uses.iter()
    }

    pub fn under_path(&self) -> impl Iterator<Item = &RemoteCall<'a>> {
        self.uses().filter(|call| call.view.root.role != Role::Around)
    }

    /// `Err` says why it cannot be changed.
    pub fn pin(&self) -> Result<&Pin, String> {
        if self.uses().any(|call| call.package_name() != self.first().package_name()) {
            return Err("the same text names the release of another module too".to_owned());
        }
        self.pin.as_ref().map_err(String::clone)
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Written(FileId, usize),
    Frozen(String, String, String),
}

pub struct RootCalls<'a> {
    /// What the user's own code asks for.
    pub own: Requirements<'a>,
    /// Each of its remote calls: the site, and the number of the use there.
    pub uses: Vec<(SiteId, usize)>,
}

pub struct Sites<'a> {
    pub list: Vec<Site<'a>>,
    pub roots: BTreeMap<RootId, RootCalls<'a>>,
}

impl<'a> Sites<'a> {
    pub fn find(analysis: &'a Analysis<'a>, pins: &mut Pins) -> Self {
        let mut sites = Self { list: Vec::new(), roots: BTreeMap::new() };
        let mut ids = HashMap::new();
        for view in analysis.under_path().chain(&analysis.around) {
            let own = Requirements::of(view.modules(), |module, at: &Location| !is_remote(module, at));
            let mut root = RootCalls { own, uses: Vec::new() };
            for call in remote_call::of_root(view) {
                let pin = pins.of(&call);
                let key = match &pin {
                    Ok(pin) => Key::Written(pin.file.clone(), pin.span.start),
                    Err(_) => Key::Frozen(
                        call.at.to_string(),
                        call.request.source.to_string(),
                        call.request.constraint.to_string(),
                    ),
                };
                let id = *ids.entry(key).or_insert_with(|| {
                    sites.list.push(Site { uses: Vec::new(), pin });
                    sites.list.len() - 1
                });
                root.uses.push((id, sites.list[id].uses.len()));
                sites.list[id].uses.push(call);
            }
            sites.roots.insert(view.root.id, root);
        }
        sites
    }
}
