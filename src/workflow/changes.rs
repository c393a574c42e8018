//! `--changed-since`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use ignore::WalkBuilder;

use super::{error::Result, gather::Estate, load, settings::Settings};
use crate::{
    engine::variables::WORKSPACE,
    model::{engine::Engine, words::count},
    os::{
        file_system::{Disk, FileSystem},
        git,
        git::GitError,
        paths, places,
    },
    tree::Role,
};

pub struct ChangedSince {
    pub reference: String,
    /// `provup.toml` and the baseline, which bear on every root.
    pub settings_files: Vec<PathBuf>,
}

impl Estate<'_> {
    /// Keeps to the roots that a change can reach. Returns whether that is none.
    pub fn keep_to_changes(&mut self, since: Option<&ChangedSince>) -> Result<bool> {
        let Some(ChangedSince { reference, settings_files }) = since else { return Ok(false) };
        let mut repositories = BTreeSet::new();
        for top in &self.settings.tops {
            repositories.insert(Disk.repository_around(top).ok_or_else(|| GitError::NoRepository(top.clone()))?);
        }
        let mut changed = BTreeSet::new();
        for top in repositories {
            changed.extend(git::changed_since(top, reference)?);
        }
        let judged = |estate: &Self| estate.tree.all_roots().filter(|root| root.role != Role::Around).count();
        let before = judged(self);
        let common = [settings_files.clone(), self.inputs_of_every_root()].concat();
        if !common.iter().any(|path| is_changed(path, &changed)) {
            let per_root =
                |dir: &Path| self.inputs_of_root(dir, &changed).iter().any(|path| is_changed(path, &changed));
            let reached = self.tree.all_roots().filter(|root| per_root(&root.dir)).map(|root| root.id).collect();
            self.tree.keep_reached_by(&changed, &reached, &Disk, &load::environment());
        }
        let after = judged(self);
        self.ui.note(&format!("the changes since {reference} reach {after} of {}", count(before, "root")));
        Ok(after == 0)
    }

    /// The files and directories, besides the code, that a run reads for all roots.
    fn inputs_of_every_root(&self) -> Vec<PathBuf> {
        let Settings { cwd, recipe_dirs, plugin_dirs, packages, .. } = self.settings;
        let mut named = [&recipe_dirs[..], plugin_dirs, &packages.mirrors, &packages.plugin_dirs].concat();
        named.extend(packages.plugins.iter().map(|plugin| plugin.file.clone()));
        named.extend(Engine::ALL.into_iter().flat_map(places::cli_config_files));
        // A recipe may be a link to a file elsewhere.
        for dir in recipe_dirs {
            let entries = WalkBuilder::new(dir).standard_filters(false).follow_links(true).max_depth(Some(3)).build();
            named.extend(entries.flatten().filter(|entry| entry.path_is_symlink()).map(|entry| entry.into_path()));
        }
        named.iter().map(|path| paths::joined(cwd, path)).collect()
    }

    /// The files that options name for the root in `dir`. They are looked for from the working directory too.
    fn inputs_of_root(&self, dir: &Path, changed: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let Settings { cwd, engine_variables, backend_config, .. } = self.settings;
        let mut files = Vec::new();
        for base in [cwd, dir] {
            files.extend(backend_config.iter().map(|setting| paths::joined(base, setting)));
            for name in &engine_variables.files {
                let file = paths::joined(base, name);
                match file.to_string_lossy().split_once(WORKSPACE) {
                    None => files.push(file.clone()),
                    Some((before, after)) => {
                        let end = after.rsplit(WORKSPACE).next().unwrap_or(after);
                        let fits = |file: &str| file.starts_with(before) && file.ends_with(end);
                        files.extend(changed.iter().filter(|file| fits(&file.to_string_lossy())).cloned());
                    }
                }
            }
        }
        files
    }
}

/// Whether `path` has changed, by its own name or past its links: itself, a file in it, or a git submodule around it.
fn is_changed(path: &Path, changed: &BTreeSet<PathBuf>) -> bool {
    [path.to_path_buf(), Disk.real_once_made(path)].iter().any(|path| {
        path.ancestors().any(|around| changed.contains(around))
            || changed.range(path.clone()..).next().is_some_and(|next| next.starts_with(path))
    })
}
