//! The releases of remote modules, which are fetched when a plan asks for them.

use super::{remote_call::RemoteCall, remote_code::RemoteCode};
use crate::{
    meaning::release,
    model::{
        engine::Engine,
        finding::Finding,
        module_address::Subdir,
        module_fetch::{ModuleError, ModuleRequest},
        module_release::{ModuleRelease, ReleaseList},
        module_source::ModuleSource,
        on_demand::OnDemand,
        rule::Rule,
    },
    registry::recipes::modules::UpgradeNotes,
    syntax::recipe::{ModuleRecipes, Verb},
    tree::{ReleaseTree, Unread},
};

#[derive(Default)]
pub struct Published {
    pub lists: OnDemand<(Engine, ModuleSource), Result<ReleaseList, ModuleError>>,
    pub releases: OnDemand<(Engine, ModuleRequest), Result<Loaded, ModuleError>>,
    pub notes: OnDemand<(Engine, ModuleRequest), Result<UpgradeNotes, ModuleError>>,
    /// By the package, a team's recipes and those that are built in.
    pub recipes: OnDemand<ModuleSource, ModuleRecipes>,
}

pub struct Loaded {
    pub tree: ReleaseTree,
    /// `None` if the module is not there, or cannot be read.
    pub declarations: Option<release::Release>,
}

/// Why there is no answer.
pub enum Unknown {
    /// It has been asked for, and the plan is made again once it is there.
    Pending,
    Because {
        cause: String,
        help: String,
    },
}

impl Unknown {
    pub fn because(cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Because { cause: cause.into(), help: help.into() }
    }
}

pub struct Release<'a> {
    pub code: RemoteCode<'a>,
    pub declarations: &'a release::Release,
    pub subdir: Subdir,
}

impl Published {
    /// The release that a call runs, and all that its module has, oldest first.
    pub fn list(&self, call: &RemoteCall) -> Result<(ModuleRelease, &[ModuleRelease]), Unknown> {
        let no_version = || Unknown::because("its source names no version", "call code that works, by hand");
        let key = (call.engine(), call.package().ok_or_else(no_version)?);
        match self.lists.get(&key).ok_or(Unknown::Pending)? {
            Ok(list) => Ok((call.release(&list.releases).ok_or_else(no_version)?, &list.releases)),
            Err(error) => Err(Unknown::because(format!("its releases cannot be listed: {error}"), error.help())),
        }
    }

    /// Whether it is known that a call names no release: it follows a branch, or is an archive.
    pub fn has_no_release(&self, call: &RemoteCall) -> bool {
        call.package().is_none_or(|package| {
            matches!(self.lists.get(&(call.engine(), package)), Some(Ok(list)) if call.release(&list.releases).is_none())
        })
    }

    pub fn recipes(&self, call: &RemoteCall) -> Result<&ModuleRecipes, Unknown> {
        self.recipes.get(&call.package().unwrap_or_else(|| call.request.source.package())).ok_or(Unknown::Pending)
    }

    /// `None` if the release cannot be fetched.
    pub fn notes(&self, call: &RemoteCall, release: &ModuleRelease) -> Result<Option<&UpgradeNotes>, Unknown> {
        let Some(request) = release.request(&call.request.source) else { return Ok(None) };
        Ok(self.notes.get(&(call.engine(), request)).ok_or(Unknown::Pending)?.as_ref().ok())
    }

    /// Where recipes say that the module of a call is in a release.
    fn subdir(&self, call: &RemoteCall, release: &ModuleRelease) -> Result<Subdir, Unknown> {
        let (recipes, notes, current) = (self.recipes(call), self.notes(call, release), self.list(call)?.0);
        let shipped = notes?.map(|notes| &notes.recipes);
        let mut rows: Vec<_> = [recipes?].into_iter().chain(shipped).flat_map(|recipes| &recipes.rows).collect();
        rows.retain(|row| current.version < row.since && row.since <= release.version);
        rows.sort_by_key(|row| row.major());
        Ok(rows.iter().fold(call.request.source.subdir(), |subdir, row| match &row.verb {
            Some(Verb::Retype(retype)) if row.is_about(subdir.in_recipes()) => retype.to.parse().unwrap_or(subdir),
            _ => subdir,
        }))
    }

    /// The module that a call names, in another release. `None` if that release does not have it, or is not valid.
    pub fn release(&self, call: &RemoteCall, release: &ModuleRelease) -> Result<Option<Release<'_>>, Unknown> {
        let subdir = self.subdir(call, release)?;
        let Some(request) = release.request(&call.request.source.with_subdir(subdir.clone())) else { return Ok(None) };
        let unread = |cause: &dyn ToString, help: &str| {
            Unknown::because(format!("{} cannot be read: {}", release.version, cause.to_string()), help)
        };
        let Loaded { tree: ReleaseTree { tree, root, top }, declarations } =
            match self.releases.get(&(call.engine(), request)).ok_or(Unknown::Pending)? {
                Ok(loaded) => loaded,
                Err(ModuleError::NotFound(_)) => return Ok(None),
                Err(error) => return Err(unread(error, &error.help())),
            };
        let Ok(top) = top else { return Ok(None) };
        let code = RemoteCode::below(tree, *root, *top);
        match code.unread {
            Some(Unread::NotFetched { cause, help }) => {
                Err(unread(&format!("for a module that it calls, {cause}"), help))
            }
            Some(Unread::Nowhere) => Ok(None),
            None if code.modules.iter().any(|&id| tree[id].is_broken()) => Ok(None),
            None => Ok(declarations.as_ref().map(|declarations| Release { code, declarations, subdir })),
        }
    }

    /// A finding for each server that did not give a list or a release. `consequence` completes the sentence.
    pub fn failures(&self, consequence: &str) -> Vec<Finding> {
        let of_lists = self.lists.iter().filter_map(|(_, list)| list.as_ref().err());
        let of_releases = self.releases.iter().filter_map(|(_, release)| release.as_ref().err());
        let errors = of_lists.chain(of_releases).chain(self.notes.iter().filter_map(|(_, notes)| notes.as_ref().err()));
        let finding = |error: &ModuleError| {
            Finding::new(Rule::RegistryUnavailable, None, format!("{error}, so {consequence}"), error.help())
                .into_error()
        };
        errors.filter(|error| matches!(error, ModuleError::Unavailable(..))).map(finding).collect()
    }

    /// The age of the oldest list that came from the cache.
    pub fn greatest_age(&self) -> Option<std::time::Duration> {
        self.lists.iter().filter_map(|(_, list)| list.as_ref().ok()?.age).max()
    }
}
