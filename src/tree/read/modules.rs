//! The modules that have been read so far, and following local calls from them.

use std::{
    collections::HashMap,
    ops::Index,
    path::{Path, PathBuf},
};

use super::{
    context::{Context, ModuleDir, Reached},
    module::{ReadModule, read_module},
    overlay,
    walk::Listing,
};
use crate::{
    model::{
        engine::{Engine, PerEngine},
        finding::Finding,
    },
    os::{parallel, paths},
    tree::{
        call::{Call, CallSource, Target, Unread},
        id::ModuleId,
        module::{Module, Relevance},
    },
};

impl ReadModule {
    /// What a local source means in it. Terragrunt copies a unit's own directories into its module too.
    pub fn callee(&self, path: &str, context: &Context) -> ModuleDir {
        let Module { dir, engine, origin, .. } = &self.reading.module;
        let copied =
            self.unit.as_ref().filter(|_| !path.starts_with("..")).map(|unit| paths::joined(&unit.own.dir, path));
        let in_module = paths::joined(dir, path);
        match copied.filter(|copied| !context.fs.is_dir(&in_module) && context.fs.is_dir(copied)) {
            Some(dir) => ModuleDir { dir, engine: *engine, reached: Reached::FromOwnCode, package: None },
            None => {
                let reached = if self.package.is_some() { Reached::FromFetch } else { (*origin).into() };
                ModuleDir { dir: in_module, engine: *engine, reached, package: self.package.clone() }
            }
        }
    }
}

/// A module's id is its place in the list, until the tree is put together.
pub struct Modules<'a> {
    pub context: &'a Context<'a>,
    pub list: Vec<ReadModule>,
    pub findings: Vec<Finding>,
    /// By every name that a directory has been asked for by, its real one included. `None` if there is no module.
    ids: PerEngine<HashMap<PathBuf, Option<ModuleId>>>,
    /// How many of the list have had their local calls followed.
    followed: usize,
}

impl<'a> Modules<'a> {
    pub fn new(list: Vec<ReadModule>, findings: Vec<Finding>, context: &'a Context<'a>) -> Self {
        let ids = PerEngine::new(|engine| {
            let modules = list.iter().map(|read| &read.reading.module).zip((0..).map(ModuleId));
            modules
                .filter(|(module, _)| module.engine == engine && module.unit.is_none())
                .map(|(module, id)| (module.dir.clone(), Some(id)))
                .collect()
        });
        Self { context, list, findings, ids, followed: 0 }
    }

    pub fn ids(&self) -> impl Iterator<Item = ModuleId> + use<> {
        (0..self.list.len()).map(ModuleId)
    }

    pub fn in_dir(&self, dir: &Path, engine: Engine) -> Option<ModuleId> {
        *self.ids[engine].get(dir)?
    }

    /// `None` until it has been opened.
    pub fn find(&self, named: &ModuleDir) -> Option<Result<ModuleId, Unread>> {
        let found = *self.ids[named.engine].get(&named.dir)?;
        let Some(package) = &named.package else { return Some(found.ok_or(Unread::Nowhere)) };
        Some(found.filter(|&id| self[id].dir.starts_with(&package.dir)).ok_or_else(|| {
            let cause = "its directory is not in the package that calls it, or is a git submodule";
            Unread::because(cause, format!("run `{} get` in the root, which also fetches submodules", named.engine))
        }))
    }

    /// Reads the modules that are not known yet, and all that they call locally.
    pub fn open(&mut self, named: Vec<ModuleDir>) {
        self.read(named);
        while self.followed < self.list.len() {
            let callers = self.followed..self.list.len();
            self.followed = callers.end;
            let mut calls = Vec::new();
            for index in callers {
                for (number, call) in self.list[index].reading.module.all_calls().enumerate() {
                    if let CallSource::Local(path) = &call.source {
                        calls.push((index, number, self.list[index].callee(path, self.context)));
                    }
                }
            }
            self.read(calls.iter().map(|(.., named)| named.clone()));
            for (index, number, named) in calls {
                let target = Target::from(self.find(&named).unwrap_or(Err(Unread::Nowhere)));
                self.call_mut(ModuleId(index), number).targets = vec![target];
            }
        }
    }

    /// By its place among `Module::all_calls`.
    pub fn call_mut(&mut self, module: ModuleId, number: usize) -> &mut Call {
        let Module { calls, test_calls, .. } = &mut self.list[module.0].reading.module;
        match number.checked_sub(calls.len()) {
            Some(test) => &mut test_calls[test],
            None => &mut calls[number],
        }
    }

    fn read(&mut self, all: impl IntoIterator<Item = ModuleDir>) {
        let context = self.context;
        let mut fresh = Vec::new();
        let mut aliases = Vec::new();
        for named in all {
            let ids = &mut self.ids[named.engine];
            if ids.contains_key(&named.dir) {
                continue;
            }
            let is_inside = |dir: &PathBuf| named.package.as_ref().is_none_or(|package| dir.starts_with(&package.dir));
            let real = context.fs.real(&named.dir).ok().filter(|dir| is_inside(dir) && context.fs.is_dir(dir));
            let is_new = real.as_ref().is_some_and(|real| !ids.contains_key(real));
            ids.insert(named.dir.clone(), None);
            if let Some(real) = real {
                ids.entry(real.clone()).or_insert(None);
                aliases.push((named.engine, named.dir.clone(), real.clone()));
                fresh.extend(is_new.then_some(ModuleDir { dir: real, ..named }));
            }
        }
        let read = |ModuleDir { dir, engine, reached, package }| match Listing::read(context.fs, dir.clone()) {
            Ok(listing) => Ok(read_module(listing, engine, reached, package, context)),
            Err(error) => Err(context.unlistable(&dir, &error)),
        };
        for result in parallel::map(fresh, read) {
            match result {
                Ok(read) => self.push(read),
                Err(finding) => self.findings.push(finding),
            }
        }
        for (engine, alias, real) in aliases {
            let id = self.in_dir(&real, engine);
            self.ids[engine].insert(alias, id);
        }
    }

    fn push(&mut self, mut read: ReadModule) {
        let module = &mut read.reading.module;
        // A directory under PATH stays so when a root of the other engine calls it.
        if self
            .in_dir(&module.dir, module.engine.other())
            .is_some_and(|other| self[other].relevance == Relevance::UnderPath)
        {
            module.relevance = Relevance::UnderPath;
        }
        self.ids[module.engine].insert(module.dir.clone(), Some(ModuleId(self.list.len())));
        self.list.push(read);
    }

    /// The same directory as the other engine reads it.
    pub fn other_reading(&self, id: ModuleId) -> Option<ModuleId> {
        self.in_dir(&self[id].dir, self[id].engine.other()).filter(|_| self[id].unit.is_none())
    }

    /// Reads a module again as the other engine would, only so that its twin files are edited with it.
    pub fn add_twin(&mut self, id: ModuleId) -> Option<ModuleId> {
        let engine = self[id].engine.other();
        let mut twin = match &self.list[id.0].unit {
            Some(unit) => overlay::read(unit, engine, self.context),
            None => {
                let listing = Listing::read(self.context.fs, self[id].dir.clone()).ok()?;
                read_module(listing, engine, self[id].origin.into(), None, self.context)
            }
        };
        twin.reading.module.relevance = Relevance::Twin;
        self.list.push(twin);
        Some(ModuleId(self.list.len() - 1))
    }
}

impl Index<ModuleId> for Modules<'_> {
    type Output = Module;

    fn index(&self, id: ModuleId) -> &Module {
        &self.list[id.0].reading.module
    }
}
