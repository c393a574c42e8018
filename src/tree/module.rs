//! One module: its files as the engine would read them, and the calls that they make.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    ModuleId,
    load::Reader,
    requirements,
    requirements::Requirement,
    root::Root,
    terragrunt::Terragrunt,
    walk,
    walk::{ListedFile, Listing},
};
use crate::{
    model::{
        address::{Address, Name, Source},
        core_constraint::CoreConstraint,
        engine::Engine,
        finding::Finding,
        location::{Location, Region},
        rule::Rule,
    },
    os::{
        file_system::{Disk, FileSystem},
        paths,
    },
    syntax::{
        config::{BackendBlock, Config, Literal},
        error::SyntaxError,
        hcl::{layout::Style, node::Dialect},
        ignore::Ignore,
    },
};

/// Whether provup may write to a module or file, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Editable,
    Excluded,
    /// Outside both PATH and the git repository around it.
    Outside,
    Downloaded,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub target: PathBuf,
    pub shown: Arc<str>,
    /// Modules that were not scanned may link to a target outside PATH too.
    pub leaves_scope: bool,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub name: String,
    pub path: Arc<str>,
    pub link: Option<Link>,
    pub access: Access,
    pub dialect: Dialect,
    pub is_override: bool,
    /// Kept only for the files that an edit can touch.
    pub text: Vec<u8>,
    pub config: Config,
}

impl SourceFile {
    pub fn at(&self, region: Region) -> Location {
        Location::new(&self.path, region)
    }
}

#[derive(Clone, Debug)]
pub enum Target {
    Local(ModuleId),
    /// Each root that has run `init` has a copy of its own: `(root, copy)`, sorted.
    Remote(Vec<(ModuleId, ModuleId)>),
    /// The directory is missing or unreadable, or the call closes a cycle.
    Nowhere,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    pub at: Location,
    /// The relative path of a local call. Other sources may hold credentials and are not kept.
    pub local_source: Option<String>,
    /// The `providers` map: the child's name, the caller's name, and the place.
    pub handovers: Vec<(Name, Name, Location)>,
    pub target: Target,
}

impl Call {
    pub fn callee_in(&self, root: ModuleId) -> Option<ModuleId> {
        match &self.target {
            Target::Local(id) => Some(*id),
            Target::Remote(copies) => Some(copies[copies.binary_search_by_key(&root, |copy| copy.0).ok()?].1),
            Target::Nowhere => None,
        }
    }

    pub fn callees(&self) -> impl Iterator<Item = ModuleId> {
        let (local, copies) = match &self.target {
            Target::Local(id) => (Some(*id), &[][..]),
            Target::Remote(copies) => (None, &copies[..]),
            Target::Nowhere => (None, &[][..]),
        };
        local.into_iter().chain(copies.iter().map(|copy| copy.1))
    }
}

#[derive(Debug)]
pub struct Module {
    /// Absolute, with no links in it.
    pub dir: PathBuf,
    pub path: Arc<str>,
    pub access: Access,
    /// Found under PATH, as opposed to reached only through a call.
    pub in_scope: bool,
    /// Something in it could not be read or is invalid, so it is left whole.
    pub is_broken: bool,
    /// Override files come last. Files that no edit can touch are left out.
    pub files: Vec<SourceFile>,
    /// The names that a new file for `required_providers` may take, best first.
    pub free_names: Vec<&'static str>,
    pub requirements: BTreeMap<Name, Requirement>,
    pub core_constraints: Vec<(CoreConstraint, Location)>,
    pub calls: Vec<Call>,
    /// What current engines reject and `upgrade` mends.
    pub mendable: Vec<Finding>,
    pub root: Option<Box<Root>>,
    pub terragrunt: Terragrunt,
    /// What look like provider addresses in its unreadable files, lock file and states.
    pub glimpsed: Vec<Address>,
    /// The `provup:ignore` comments of its files and lock file.
    pub ignores: Vec<(Arc<str>, Ignore)>,
    /// The habits of its files, for a new one to follow.
    pub style: Style,
    pub(super) findings: Vec<Finding>,
    /// The names of its files, if they hold no resources or calls and so may exist only to be linked to.
    pub(super) fragments: Option<Vec<String>>,
}

pub fn unreadable(path: &Arc<str>, error: &SyntaxError, help: &str) -> Finding {
    Finding::new(
        Rule::UnreadableFile,
        Location::new(path, error.region),
        format!("cannot read this file: {error}"),
        help,
    )
}

const MEND: &str =
    "mend the file, or --exclude its directory if it is no module; until then the module is left as it is";

impl Module {
    pub(super) fn empty(dir: PathBuf, path: Arc<str>, access: Access) -> Self {
        Self {
            access,
            dir,
            path,
            in_scope: false,
            is_broken: false,
            files: Vec::new(),
            free_names: Vec::new(),
            requirements: BTreeMap::new(),
            core_constraints: Vec::new(),
            calls: Vec::new(),
            mendable: Vec::new(),
            root: None,
            terragrunt: Terragrunt::default(),
            glimpsed: Vec::new(),
            ignores: Vec::new(),
            style: Default::default(),
            findings: Vec::new(),
            fragments: None,
        }
    }

    pub(super) fn read(listing: Listing, in_scope: bool, reader: &Reader) -> Self {
        let empty = Self::empty(
            listing.dir.clone(),
            paths::relative(&listing.dir, reader.cwd),
            reader.access(&listing.dir, true),
        );
        let mut module = Self { in_scope, free_names: free_names(&listing, reader.engine), ..empty };
        let mut files: Vec<_> =
            listing.files_for(reader.engine).filter_map(|file| module.read_file(file, reader)).collect();
        files.sort_by_key(|file| file.is_override);
        let tests = module.read_tests(&listing, reader);
        module.read_core_constraints(&files);
        module.judge_syntax(&files);
        module.read_calls(&files);
        // tofu requires the providers that test files configure. Terraform does not.
        requirements::gather(
            &mut module,
            &files,
            if reader.engine == Engine::Tofu { &tests } else { &[] },
            reader.engine,
        );

        let backend = files.iter().rev().find_map(|file| file.config.backend.clone());
        let has_resources = files.iter().flat_map(|file| &file.config.uses).any(|used| !used.resource.is_empty());
        if !has_resources && module.calls.is_empty() {
            module.fragments = Some(files.iter().map(|file| file.name.clone()).collect());
        }
        if let Some(file) = files.iter().find(|file| file.dialect == Dialect::Native && !file.text.is_empty()) {
            module.style = file.config.style.clone();
        }
        module.files = files.into_iter().filter_map(keep_if_editable).collect();
        module.files.shrink_to_fit();
        if in_scope {
            let mut root = Root::read(listing, backend, &mut module, reader);
            let sources =
                tests.iter().flat_map(|file| &file.config.test_sources).filter(|source| source.starts_with('.'));
            root.test_dirs = sources.map(|source| paths::joined(&module.dir, source)).collect();
            module.root = Some(Box::new(root));
        }
        module
    }

    pub(super) fn reject(&mut self, finding: Finding) {
        self.is_broken = true;
        self.findings.push(finding);
    }

    /// Reports a file that cannot be read, and notes the sources that it may give once it is mended.
    pub(super) fn give_up_on(&mut self, file: &Path, finding: Finding, engine: Engine) {
        self.findings.push(finding);
        let text = Disk.read(file).unwrap_or_default();
        let words = text
            .split(|byte| b"\"\\".contains(byte))
            .filter(|word| word.len() < 200)
            .filter_map(|word| str::from_utf8(word).ok());
        // A registry module's source has three parts too, and no dot in the first.
        let is_source = |word: &&str| {
            word.matches('/').count() == 1 || word.split_once('/').is_some_and(|(host, _)| host.contains('.'))
        };
        let sources =
            words.filter(is_source).filter_map(|word| word.parse::<Source>().ok()).filter(|source| !source.is_legacy());
        self.glimpsed.extend(sources.map(|source| source.on(engine)));
    }

    fn read_file(&mut self, listed: &ListedFile, reader: &Reader) -> Option<SourceFile> {
        let path = paths::shown_in(&self.path, &listed.name);
        let full = self.dir.join(&listed.name);
        let dialect = Dialect::of(&listed.name);
        let read = || {
            let text = Disk.read(&full).map_err(SyntaxError::whole)?;
            let target = listed.is_link.then(|| dunce::canonicalize(&full)).transpose().map_err(SyntaxError::whole)?;
            Ok((Config::parse(&text, dialect)?, text, target))
        };
        let (config, text, target) = match read() {
            Ok(read) => read,
            Err(error) => {
                self.is_broken = true;
                self.give_up_on(&full, unreadable(&path, &error, MEND), reader.engine);
                return None;
            }
        };
        self.ignores.extend(config.ignores.iter().map(|ignore| (path.clone(), ignore.clone())));
        let access = match &target {
            _ if reader.excludes.covers(&full, false) => Access::Excluded,
            Some(target) => reader.access(target, false),
            None => self.access,
        };
        let link = target.map(|target| Link {
            shown: paths::relative(&target, reader.cwd),
            leaves_scope: !reader.in_scope(&target),
            target,
        });
        let native = listed.name.strip_suffix(".json").unwrap_or(&listed.name);
        let stem = native.rsplit_once('.').map_or(native, |(stem, _)| stem);
        let is_override = stem == "override" || stem.ends_with("_override");
        Some(SourceFile { name: listed.name.clone(), path, link, access, dialect, is_override, text, config })
    }

    fn read_tests(&mut self, listing: &Listing, reader: &Reader) -> Vec<SourceFile> {
        if !self.in_scope {
            return Vec::new();
        }
        let mut names: Vec<_> = listing.others.iter().filter(|name| walk::is_test(name)).cloned().collect();
        if listing.has("tests") {
            let inside = Disk.children(&listing.dir.join("tests")).into_iter();
            names.extend(inside.filter(|(name, _)| walk::is_test(name)).map(|(name, _)| format!("tests/{name}")));
        }
        names.retain(|name| reader.engine == Engine::Tofu || !name.contains(".tofutest."));
        names.sort();
        names.into_iter().filter_map(|name| self.read_file(&ListedFile { name, is_link: false }, reader)).collect()
    }

    fn read_core_constraints(&mut self, files: &[SourceFile]) {
        for file in files.iter().filter(|file| !file.config.required_versions.is_empty()) {
            if file.is_override {
                self.core_constraints.clear();
            }
            for literal in &file.config.required_versions {
                let at = file.at(literal.region);
                match literal.text.as_deref().map(str::parse::<CoreConstraint>) {
                    Some(Ok(constraint)) => self.core_constraints.push((constraint, at)),
                    other => self.reject(requirements::invalid_constraint(at, literal, other.and_then(Result::err))),
                }
            }
        }
    }

    /// Forms that only 0.11 took are read in a module that is pinned to it, and nowhere else.
    fn judge_syntax(&mut self, files: &[SourceFile]) {
        if self.pinned_before(12).is_some() {
            return;
        }
        for file in files {
            if let Some(form) = &file.config.legacy {
                let error = SyntaxError {
                    message: format!("it has {form}, which no engine after 0.11 accepts"),
                    ..form.clone()
                };
                self.reject(unreadable(
                    &file.path,
                    &error,
                    "mend it by hand, or run `terraform 0.12upgrade` on the module",
                ));
            }
        }
    }

    /// The `required_version` that admits nothing from `0.minor()` on.
    pub fn pinned_before(&self, minor: u64) -> Option<&Location> {
        self.core_constraints.iter().find(|(constraint, _)| !constraint.allows_any_from(0, minor)).map(|(_, at)| at)
    }

    fn read_calls(&mut self, files: &[SourceFile]) {
        for (file, call) in files.iter().flat_map(|file| file.config.calls.iter().map(move |call| (file, call))) {
            let overridden = file.is_override.then(|| self.calls.iter().position(|known| known.name == call.name));
            let index = overridden.flatten().unwrap_or_else(|| {
                let (name, at) = (call.name.clone(), file.at(call.region));
                self.calls.push(Call {
                    name,
                    at,
                    local_source: None,
                    handovers: Vec::new(),
                    target: Target::Remote(Vec::new()),
                });
                self.calls.len() - 1
            });
            if let Some(Literal { text, region, .. }) = &call.source {
                let source = text.as_ref().map(|text| text.replace('\\', "/"));
                self.calls[index].at = file.at(*region);
                self.calls[index].local_source =
                    source.filter(|path| path.starts_with("./") || path.starts_with("../"));
            }
            if let Some(map) = &call.providers {
                let mut handovers = Vec::new();
                for handover in map {
                    let at = file.at(handover.region);
                    let mut name = |text| requirements::local_name(text, &at, &mut self.findings);
                    if let (Some(child), Some(parent)) = (name(&handover.child), name(&handover.parent)) {
                        handovers.push((child, parent, at));
                    }
                }
                self.calls[index].handovers = handovers;
            }
        }
    }

    pub fn backend_block(&self) -> Option<&BackendBlock> {
        self.files.iter().rev().find_map(|file| file.config.backend_block.as_deref())
    }

    pub fn real_path(&self, file: &SourceFile) -> PathBuf {
        file.link.as_ref().map_or_else(|| self.dir.join(&file.name), |link| link.target.clone())
    }

    pub fn contains(&self, dir: &Path) -> bool {
        dir.starts_with(&self.dir)
    }
}

fn keep_if_editable(mut file: SourceFile) -> Option<SourceFile> {
    let config = &mut file.config;
    let can_change =
        !config.terraform_blocks.is_empty() || !config.block_versions.is_empty() || file.name.starts_with("versions.");
    if !can_change && file.link.is_none() {
        return None;
    }
    (config.uses, config.calls) = (Vec::new(), Vec::new());
    file.text = file.text.as_slice().to_vec();
    Some(file)
}

fn free_names(listing: &Listing, engine: Engine) -> Vec<&'static str> {
    // Where `.tofu` files stand in for `.tf` files, a new `.tf` file could clash with the hidden ones.
    let hides = engine == Engine::Tofu && listing.files_for(engine).count() < listing.files.len();
    let taken = |name: &str| listing.has(name) || listing.files.iter().any(|file| file.name == name);
    [("versions.tf", "versions.tofu"), ("required_providers.tf", "required_providers.tofu")]
        .into_iter()
        .filter(|(tf, tofu)| !taken(tf) && (engine == Engine::Terraform || !taken(tofu)))
        .map(|(tf, tofu)| if hides { tofu } else { tf })
        .collect()
}
