//! Narrows a tree to the roots that some changed files can reach, through calls, links and includes.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use memchr::memmem;

use super::{
    call::{CallSource, Unread},
    id::RootId,
    module::{Module, Relevance},
    root::{Role, Root},
    units::{Environment, Layout, Reader, STACK_FILE, UNIT_FILES},
    whole::Tree,
};
use crate::{
    os::{file_system::FileSystem, paths},
    syntax::lock_file,
};

/// The files by which a version manager chooses the engine or Terragrunt for the directories below them.
const VERSION_FILES: [&str; 6] =
    [".terraform-version", ".opentofu-version", ".terragrunt-version", ".tool-versions", "mise.toml", ".mise.toml"];

struct Changes<'a> {
    fs: &'a dyn FileSystem,
    reader: Reader<'a>,
    files: HashSet<&'a Path>,
    /// With every directory above them.
    paths: HashSet<&'a Path>,
    /// The nearest directory of a module or unit above each file. A module may read any file below it.
    owners: HashSet<&'a Path>,
    /// By name, the files that Terragrunt or a function could read and that are no part of any module's code.
    data_files: HashMap<&'a str, Vec<&'a Path>>,
}

impl Tree {
    /// Keeps the roots that `changed` reaches, and those in `reached`. The others stay only as evidence, like those
    /// around PATH.
    pub fn keep_reached_by(
        &mut self,
        changed: &BTreeSet<PathBuf>,
        reached: &HashSet<RootId>,
        fs: &dyn FileSystem,
        environment: &Environment,
    ) {
        let changes = Changes::new(self, changed, fs, environment);
        let mut is_reached: Vec<_> = self.modules.iter().map(|module| changes.affect_module(module)).collect();
        for id in self.callers_first.iter().rev() {
            is_reached[id.0] |= self[*id].callees().any(|callee| is_reached[callee.0]);
        }
        let mut is_kept = vec![false; self.modules.len()];
        let mut dropped = Vec::new();
        for root in self.roots.iter().filter(|root| root.role != Role::Around) {
            let mut tested = self[root.module].test_calls.iter().flat_map(|call| call.callees());
            if reached.contains(&root.id)
                || is_reached[root.module.0]
                || tested.any(|id| is_reached[id.0])
                || changes.affect_root(root)
            {
                for id in self.closure(root) {
                    is_kept[id.0] = true;
                }
            } else {
                dropped.push(root.id);
            }
        }
        for id in dropped {
            self.roots[id.0].role = Role::Around;
        }

        let mut kept_paths = HashSet::new();
        let mut dropped_paths = HashSet::new();
        let mut seen = HashSet::new();
        for (module, is_kept) in self.modules.iter_mut().zip(is_kept).filter(|(module, _)| module.is_concerned()) {
            let unit = module.unit.as_ref().map(|unit| paths::relative(&unit.dir, &self.cwd));
            let paths = if is_kept { &mut kept_paths } else { &mut dropped_paths };
            paths.insert(module.path.clone());
            paths.extend(unit);
            module.is_repeat = is_kept && !seen.insert(module.dir.clone()) && module.is_repeat;
            if !is_kept {
                module.relevance = Relevance::Around;
            }
        }
        let is_dropped = |dir: &str| dropped_paths.contains(dir) && !kept_paths.contains(dir);
        let is_about_dropped =
            |path: &str| is_dropped(path) || is_dropped(path.rsplit_once('/').map_or(".", |(dir, _)| dir));
        self.findings.retain(|finding| finding.at.as_ref().is_none_or(|at| !is_about_dropped(&at.path)));
    }
}

impl<'a> Changes<'a> {
    fn new(tree: &Tree, changed: &'a BTreeSet<PathBuf>, fs: &'a dyn FileSystem, environment: &'a Environment) -> Self {
        let units = tree
            .roots
            .iter()
            .flat_map(|root| [&root.dir].into_iter().chain(root.template.as_ref().map(|(dir, _)| dir)));
        let dirs: HashSet<&Path> =
            tree.modules.iter().map(|module| &module.dir).chain(units).map(PathBuf::as_path).collect();
        let mut changes = Self {
            fs,
            reader: Reader::new(fs, environment, &Vec::from_iter(tree.writable.iter().cloned())),
            files: changed.iter().map(PathBuf::as_path).collect(),
            paths: changed.iter().flat_map(|file| file.ancestors()).collect(),
            owners: HashSet::new(),
            data_files: HashMap::new(),
        };
        // A lock file is its root's alone, even where others call that root's module.
        for file in changed.iter().filter(|file| !file.ends_with(lock_file::NAME)) {
            changes.owners.extend(file.ancestors().find(|dir| dirs.contains(dir)));
            let name = file.file_name().and_then(|name| name.to_str());
            if let Some(name) = name.filter(|name| !name.ends_with(".tf") && !UNIT_FILES.contains(name)) {
                changes.data_files.entry(name).or_default().push(file);
            }
        }
        changes
    }

    fn affect_module(&self, module: &Module) -> bool {
        let calls_deleted_module = module.all_calls().any(|call| match &call.source {
            CallSource::Local(path) if call.targets.iter().any(|target| target.callee == Err(Unread::Nowhere)) => {
                self.paths.contains(&*paths::joined(&module.dir, path))
            }
            _ => false,
        });
        let mut files = module.text.files.iter().flat_map(|file| file.stored_in());
        self.owners.contains(&*module.dir)
            || calls_deleted_module
            || self.is_in_changed_submodule(&module.dir)
            || files.any(|file| self.files.contains(file.path()))
            || self.may_read_changed_file(module)
    }

    /// git names only the top directory of a submodule that has changed.
    fn is_in_changed_submodule(&self, path: &Path) -> bool {
        path.ancestors().any(|dir| self.files.contains(dir))
    }

    fn affect_version_file(&self, root: &Root) -> bool {
        let mut files =
            self.data_files.iter().filter(|(name, _)| VERSION_FILES.contains(name)).flat_map(|(_, files)| files);
        files.any(|file| file.parent().is_some_and(|dir| root.dir.starts_with(dir)))
    }

    /// Paths are not evaluated. A file outside the module counts if a line that leads out of it has the file's name.
    fn may_read_changed_file(&self, module: &Module) -> bool {
        if self.data_files.is_empty() || module.origin.is_remote() {
            return false;
        }
        let names_changed_file = |line: &str| {
            ["../", "path.root", "path.cwd"].iter().any(|way_out| line.contains(way_out))
                && line.split(['"', '/']).any(|word| self.data_files.contains_key(word))
        };
        let code = self
            .fs
            .children(&module.dir)
            .into_iter()
            .filter(|(name, _)| name.contains(".tf") || name.contains(".tofu"));
        code.filter(|(name, _)| !name.contains(".tfstate")).any(|(_, file)| {
            String::from_utf8_lossy(&self.fs.read(&file).unwrap_or_default()).lines().any(names_changed_file)
        })
    }

    fn affect_root(&self, root: &Root) -> bool {
        let own = root.template.as_ref().map_or(&root.dir, |(dir, _)| dir);
        let is_inherited = root.lock.as_ref().is_some_and(|lock| lock.is_inherited);
        self.owners.contains(&**own)
            || self.is_in_changed_submodule(own)
            || self.affect_version_file(root)
            || [root.lock_target(), own.join(lock_file::NAME)].iter().any(|lock| self.files.contains(&**lock))
            || (is_inherited && self.files.iter().any(|file| file.ends_with(lock_file::NAME)))
            || root.unit().is_some_and(|unit| self.affect_unit(root, &unit.layout))
    }

    /// `inputs` are not evaluated, so a file also counts if the unit's configuration names it, unless the unit would
    /// find another of that name above itself.
    fn affect_unit(&self, root: &Root, layout: &Arc<Layout>) -> bool {
        let above = |name: &str| root.dir.ancestors().map(|dir| dir.join(name)).find(|file| self.fs.is_file(file));
        let mut configs = layout.nested_stack_files(&root.dir);
        if root.template.is_some() {
            configs.extend(root.dir.ancestors().map(|dir| dir.join(STACK_FILE)).filter(|file| self.fs.is_file(file)));
        }
        if let Some(file) = self.reader.unit_file(&root.dir, layout)
            && let Ok(unit) = self.reader.unit_in(&file, layout)
        {
            configs.push(unit.file);
            configs.extend(unit.includes);
        }
        let mut next = 0;
        while let Some(config) = configs.get(next) {
            next += 1;
            if self.files.contains(&**config) || self.is_in_changed_submodule(config) {
                return true;
            }
            let text = self.fs.read(config).unwrap_or_default();
            let named = self.data_files.iter().filter(|(name, _)| memmem::find(&text, name.as_bytes()).is_some());
            for (name, files) in named {
                let is_above = |file: &&Path| file.parent().is_some_and(|dir| root.dir.starts_with(dir));
                if above(name).is_none() || files.iter().any(is_above) {
                    return true;
                }
            }
            let names = text.split(|byte| b"\"/".contains(byte)).filter_map(|word| str::from_utf8(word).ok());
            for found in names.filter(|name| name.ends_with(".hcl")).filter_map(above) {
                if !configs.contains(&found) {
                    configs.push(found);
                }
            }
        }
        false
    }
}
