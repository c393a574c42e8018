//! Reads one module's files as its engine would, and the calls that they make.

use std::{collections::HashSet, sync::Arc};

use super::{
    context::{Context, Folder, Package, Reached},
    reading::{Reading, unreadable},
    requirements,
    root_files::RootFiles,
    unit_plan::UnitPlan,
    walk,
    walk::{ListedFile, Listing},
};
use crate::{
    model::{core_constraint::CoreConstraint, edit::FileId, engine::Engine},
    os::paths,
    syntax::{
        config::{Config, Literal, ModuleCall, UseKind},
        error::SyntaxError,
        hcl::node::Dialect,
    },
    tree::{
        call::{Call, CallSource},
        file::{Layer, Link, SourceFile},
        module::{EmptyBlock, Module},
        origin::Origin,
    },
};

const UNREADABLE_HELP: &str =
    "fix the file, or --exclude its directory if it is no module; until then the module is left as it is";

/// A module that has been read, before it is connected with the others.
pub struct ReadModule {
    pub reading: Reading,
    /// What lies beside the code of a module under PATH. It becomes a root unless another module calls it.
    pub root_files: Option<RootFiles>,
    /// The names of its files, if they hold no resources or calls and so may exist only to be linked to.
    pub link_only_files: Option<Vec<String>>,
    /// A file of it with a block that only OpenTofu knows.
    pub tofu_clue: Option<Arc<str>>,
    pub has_provider_block: bool,
    /// Whether it has a `terraform_remote_state`.
    pub reads_states: bool,
    pub has_twins: bool,
    /// What provup fetched it as a part of.
    pub package: Option<Arc<Package>>,
    /// What it was put together from, if it is a unit's.
    pub unit: Option<Arc<UnitPlan>>,
}

pub fn read_module(
    listing: Listing,
    engine: Engine,
    reached: Reached,
    package: Option<Arc<Package>>,
    context: &Context,
) -> ReadModule {
    let folder = Folder::new(&listing.dir, reached, package.as_deref(), context);
    let is_walked = reached == Reached::ByWalk;
    let mut reading = Reading::start(&folder, &listing, engine);
    let files = listing.files_for(engine).filter_map(|file| reading.read_file(&folder, file, context)).collect();
    let tests = if is_walked { reading.read_tests(&folder, &listing, context) } else { Vec::new() };
    let mut read = ReadModule { package, ..assemble_files(reading, files, &tests, &listing) };
    let backend = read.reading.module.text.files.iter().rev().find_map(|file| file.config.backend.clone());
    read.root_files = is_walked.then(|| RootFiles::read(&folder, listing, backend, &mut read.reading, context));
    read
}

/// Works out what `files` require and call together, and keeps those that an edit can touch.
pub fn assemble_files(
    mut reading: Reading,
    mut files: Vec<SourceFile>,
    tests: &[SourceFile],
    listing: &Listing,
) -> ReadModule {
    let engine = reading.module.engine;
    files.sort_by_key(|file| file.is_override);
    reading.read_core_constraints(&files);
    reading.reject_0_11_syntax(&files);
    reading.module.flaws.empty_blocks = empty_blocks(&files);
    reading.module.calls = reading.read_calls(&files, |config| &config.calls);
    reading.module.test_calls = reading.read_calls(tests, |config| &config.test_calls);
    reading.module.has_tests = !tests.is_empty();
    // tofu requires the providers that test files configure. Terraform does not.
    reading.read_requirements(&files, if engine == Engine::Tofu { tests } else { &[] });

    let module = &mut reading.module;
    for file in files.iter().filter(|file| file.origin != Origin::Excluded) {
        module
            .flaws
            .outdated
            .extend(file.config.outdated.iter().map(|&(region, outdated)| (file.at(region), outdated)));
    }
    let is_own_clue = |file: &&SourceFile| file.config.is_for_tofu && !listing.has_twin(&file.name);
    let tofu_clue = files.iter().find(is_own_clue).map(|file| file.path.clone());
    let uses = || files.iter().flat_map(|file| &file.config.uses);
    let has_provider_block = uses().any(|used| used.kind == UseKind::ProviderBlock);
    let has_resources = uses().any(|used| !used.resource.is_empty());
    let reads_states = uses().any(|used| used.resource.starts_with("terraform_remote_state."));
    let link_only_files =
        (!has_resources && module.calls.is_empty()).then(|| files.iter().map(|file| file.name.clone()).collect());
    if let Some(file) =
        files.iter().find(|file| file.is_in_module() && file.dialect == Dialect::Native && !file.text.is_empty())
    {
        module.text.style = file.config.style.clone();
    }
    module.text.files = files.into_iter().filter_map(keep_if_editable).collect();
    module.text.files.shrink_to_fit();

    let has_twins = listing.has_twins();
    ReadModule {
        reading,
        root_files: None,
        link_only_files,
        tofu_clue,
        has_provider_block,
        reads_states,
        has_twins,
        package: None,
        unit: None,
    }
}

impl Reading {
    pub fn start(folder: &Folder, listing: &Listing, engine: Engine) -> Self {
        let mut module = Module::empty(folder.dir.clone(), folder.path.clone(), engine, folder.origin);
        module.text.free_names = free_names(listing, engine);
        module.text.unshared = listing.only_for(engine).map(|file| file.name.clone()).collect();
        Self { module, findings: Vec::new() }
    }

    pub fn read_file(&mut self, folder: &Folder, listed: &ListedFile, context: &Context) -> Option<SourceFile> {
        let path = paths::shown_in(&folder.path, &listed.name);
        let full = folder.dir.join(&listed.name);
        let dialect = Dialect::of(&listed.name);
        let read = || {
            let text = context.fs.read(&full).map_err(SyntaxError::whole)?;
            let target = listed.is_link.then(|| context.fs.real(&full)).transpose().map_err(SyntaxError::whole)?;
            Ok((Config::parse(&text, dialect)?, text, target))
        };
        let (config, text, target) = match read() {
            Ok(read) => read,
            Err(error) => {
                self.module.flaws.is_broken = true;
                self.report_unreadable(context.fs, &full, unreadable(&path, &error, UNREADABLE_HELP));
                return None;
            }
        };
        self.module.flaws.ignores.extend(config.ignores.iter().map(|ignore| (path.clone(), ignore.clone())));
        let origin = match &target {
            _ if !folder.origin.is_remote() && context.excludes.covers(&full, false) => Origin::Excluded,
            Some(target) => context.origin(target, false, Reached::from(folder.origin)),
            None => folder.origin,
        };
        let link = target.as_ref().map(|target| Link {
            shown: paths::relative(target, context.cwd),
            leaves_scope: !context.in_scope(target),
        });
        let is_override = walk::is_override(&listed.name);
        let id = FileId::new(target.as_ref().unwrap_or(&full));
        let name = listed.name.clone();
        Some(SourceFile { id, name, path, link, origin, layer: Layer::Module, dialect, is_override, text, config })
    }

    pub fn read_tests(&mut self, folder: &Folder, listing: &Listing, context: &Context) -> Vec<SourceFile> {
        walk::test_names(context.fs, listing, context.test_dir, self.module.engine)
            .into_iter()
            .filter_map(|name| self.read_file(folder, &ListedFile { name, is_link: false }, context))
            .collect()
    }

    fn read_core_constraints(&mut self, files: &[SourceFile]) {
        for file in files.iter().filter(|file| !file.config.required_versions.is_empty()) {
            if file.is_override {
                self.module.core_constraints.clear();
            }
            for literal in &file.config.required_versions {
                let at = file.at(literal.region);
                match literal.text.as_deref().map(str::parse::<CoreConstraint>) {
                    Some(Ok(constraint)) => self.module.core_constraints.push((constraint, at)),
                    other => self.reject(requirements::invalid_constraint(at, literal, other.and_then(Result::err))),
                }
            }
        }
    }

    /// Forms that only 0.11 took are read in a module that is pinned to it, and nowhere else.
    fn reject_0_11_syntax(&mut self, files: &[SourceFile]) {
        if self.module.pinned_before(12).is_some() {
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
                    "fix it by hand, or run `terraform 0.12upgrade` on the module",
                ));
            }
        }
    }

    /// An override file replaces the arguments that it gives.
    fn read_calls(&mut self, files: &[SourceFile], of: fn(&Config) -> &Vec<ModuleCall>) -> Vec<Call> {
        let mut merged: Vec<(Call, Option<&Literal>, Option<&Literal>)> = Vec::new();
        for (file, written) in files.iter().flat_map(|file| of(&file.config).iter().map(move |call| (file, call))) {
            let overridden = file.is_override.then(|| merged.iter().position(|(call, ..)| call.name == written.name));
            let index = overridden.flatten().unwrap_or_else(|| {
                let call = Call {
                    name: written.name.clone(),
                    at: file.at(written.region),
                    source: CallSource::Computed,
                    passed_providers: Vec::new(),
                    targets: Vec::new(),
                };
                merged.push((call, None, None));
                merged.len() - 1
            });
            let (call, source, version) = &mut merged[index];
            if let Some(literal) = &written.source {
                call.at = file.at(literal.region);
                *source = Some(literal);
            }
            *version = written.version.as_ref().or(*version);
            if let Some(map) = &written.providers {
                call.passed_providers.clear();
                for passed in map {
                    let at = file.at(passed.region);
                    let mut name = |text| requirements::local_name(text, &at, &mut self.findings);
                    if let (Some(child), Some(parent)) = (name(&passed.child), name(&passed.parent)) {
                        call.passed_providers.push((child, parent, at));
                    }
                }
            }
        }
        let engine = self.module.engine;
        merged
            .into_iter()
            .map(|(call, source, version)| Call { source: call_source(source, version, engine), ..call })
            .collect()
    }
}

fn call_source(source: Option<&Literal>, version: Option<&Literal>, engine: Engine) -> CallSource {
    /// In JSON, an expression is a string with `${` in it.
    fn constant(literal: &Literal) -> Option<&str> {
        literal.text.as_deref().filter(|text| !text.contains("${"))
    }
    match (source.map(constant), version.map(constant)) {
        (None, _) => CallSource::Invalid("it has no `source`".to_owned()),
        (Some(None), _) | (_, Some(None)) => CallSource::Computed,
        (Some(Some(source)), version) => CallSource::parse(source, version.flatten(), engine),
    }
}

/// One that an override file fills is needed as its base, though the engine warns of it too.
fn empty_blocks(files: &[SourceFile]) -> Vec<EmptyBlock> {
    let blocks = || files.iter().flat_map(|file| file.config.provider_blocks.iter().map(move |block| (file, block)));
    let configured: HashSet<_> =
        blocks().filter(|(_, block)| !block.is_empty).map(|(_, block)| (&block.name, &block.alias)).collect();
    blocks()
        .filter(|(file, block)| !file.is_override && !configured.contains(&(&block.name, &block.alias)))
        .map(|(file, block)| EmptyBlock {
            name: block.name.clone(),
            alias: block.alias.clone(),
            at: file.at(block.region),
        })
        .collect()
}

fn keep_if_editable(mut file: SourceFile) -> Option<SourceFile> {
    let config = &file.config;
    let can_change =
        !config.terraform_blocks.is_empty() || !config.block_versions.is_empty() || file.name.starts_with("versions.");
    if !can_change && file.link.is_none() && file.generation().is_none() {
        return None;
    }
    (file.config.uses, file.config.calls) = (Vec::new(), Vec::new());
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
