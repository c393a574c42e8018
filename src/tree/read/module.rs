//! Reads one module's files as its engine would, and the calls that they make.

use super::{
    beside::Beside,
    context::{Context, Reached},
    reading::{Reading, unreadable},
    requirements, walk,
    walk::{ListedFile, Listing},
};
use crate::{
    model::{core_constraint::CoreConstraint, edit::FileId, engine::Engine},
    os::paths,
    syntax::{
        config::{Config, Literal},
        error::SyntaxError,
        hcl::node::Dialect,
    },
    tree::{
        file::{Link, Origin, SourceFile},
        module::{Call, Module, Target},
    },
};

const MEND: &str =
    "mend the file, or --exclude its directory if it is no module; until then the module is left as it is";

/// A module that has been read, before it is connected with the others.
pub struct ReadModule {
    pub reading: Reading,
    /// What lies beside the code of a module under PATH. It becomes a root unless another module calls it.
    pub beside: Option<Beside>,
    /// The names of its files, if they hold no resources or calls and so may exist only to be linked to.
    pub fragments: Option<Vec<String>>,
}

pub fn read_module(listing: Listing, engine: Engine, reached: Reached, context: &Context) -> ReadModule {
    let path = paths::relative(&listing.dir, context.cwd);
    let mut module = Module::empty(listing.dir.clone(), path, engine, context.origin(&listing.dir, true, reached));
    module.in_scope = reached == Reached::ByWalk;
    module.text.free_names = free_names(&listing, engine);
    let mut reading = Reading { module, findings: Vec::new() };

    let mut files: Vec<_> = listing.files_for(engine).filter_map(|file| reading.read_file(file, context)).collect();
    files.sort_by_key(|file| file.is_override);
    let tests = if reading.module.in_scope { reading.read_tests(&listing, context) } else { Vec::new() };
    reading.read_core_constraints(&files);
    reading.judge_syntax(&files);
    reading.read_calls(&files);
    // tofu requires the providers that test files configure. Terraform does not.
    reading.read_requirements(&files, if engine == Engine::Tofu { &tests } else { &[] });

    let module = &mut reading.module;
    let backend = files.iter().rev().find_map(|file| file.config.backend.clone());
    let has_resources = files.iter().flat_map(|file| &file.config.uses).any(|used| !used.resource.is_empty());
    let fragments =
        (!has_resources && module.calls.is_empty()).then(|| files.iter().map(|file| file.name.clone()).collect());
    if let Some(file) = files.iter().find(|file| file.dialect == Dialect::Native && !file.text.is_empty()) {
        module.text.style = file.config.style.clone();
    }
    module.text.files = files.into_iter().filter_map(keep_if_editable).collect();
    module.text.files.shrink_to_fit();

    let test_sources = tests.iter().flat_map(|file| &file.config.test_sources).filter(|source| source.starts_with('.'));
    let test_dirs = test_sources.map(|source| paths::joined(&module.dir, source)).collect();
    let beside = module.in_scope.then(|| Beside { test_dirs, ..Beside::read(listing, backend, &mut reading, context) });
    ReadModule { reading, beside, fragments }
}

impl Reading {
    fn read_file(&mut self, listed: &ListedFile, context: &Context) -> Option<SourceFile> {
        let path = paths::shown_in(&self.module.path, &listed.name);
        let full = self.module.dir.join(&listed.name);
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
                self.give_up_on(context.fs, &full, unreadable(&path, &error, MEND));
                return None;
            }
        };
        self.module.flaws.ignores.extend(config.ignores.iter().map(|ignore| (path.clone(), ignore.clone())));
        let origin = match &target {
            _ if context.excludes.covers(&full, false) => Origin::Excluded,
            Some(target) => context.origin(target, false, Reached::from(self.module.origin)),
            None => self.module.origin,
        };
        let link = target.as_ref().map(|target| Link {
            shown: paths::relative(target, context.cwd),
            leaves_scope: !context.in_scope(target),
        });
        let native = listed.name.strip_suffix(".json").unwrap_or(&listed.name);
        let stem = native.rsplit_once('.').map_or(native, |(stem, _)| stem);
        let is_override = stem == "override" || stem.ends_with("_override");
        let id = FileId::new(target.as_ref().unwrap_or(&full));
        Some(SourceFile { id, name: listed.name.clone(), path, link, origin, dialect, is_override, text, config })
    }

    fn read_tests(&mut self, listing: &Listing, context: &Context) -> Vec<SourceFile> {
        let mut names: Vec<_> = listing.others.iter().filter(|name| walk::is_test(name)).cloned().collect();
        if listing.has("tests") {
            let inside = context.fs.children(&listing.dir.join("tests")).into_iter();
            names.extend(inside.filter(|(name, _)| walk::is_test(name)).map(|(name, _)| format!("tests/{name}")));
        }
        names.retain(|name| self.module.engine == Engine::Tofu || !name.contains(".tofutest."));
        names.sort();
        names.into_iter().filter_map(|name| self.read_file(&ListedFile { name, is_link: false }, context)).collect()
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
    fn judge_syntax(&mut self, files: &[SourceFile]) {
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
                    "mend it by hand, or run `terraform 0.12upgrade` on the module",
                ));
            }
        }
    }

    fn read_calls(&mut self, files: &[SourceFile]) {
        for (file, call) in files.iter().flat_map(|file| file.config.calls.iter().map(move |call| (file, call))) {
            let overridden =
                file.is_override.then(|| self.module.calls.iter().position(|known| known.name == call.name));
            let index = overridden.flatten().unwrap_or_else(|| {
                let (name, at) = (call.name.clone(), file.at(call.region));
                self.module.calls.push(Call {
                    name,
                    at,
                    local_source: None,
                    handovers: Vec::new(),
                    target: Target::Remote(Vec::new()),
                });
                self.module.calls.len() - 1
            });
            if let Some(Literal { text, region, .. }) = &call.source {
                let source = text.as_ref().map(|text| text.replace('\\', "/"));
                self.module.calls[index].at = file.at(*region);
                self.module.calls[index].local_source =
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
                self.module.calls[index].handovers = handovers;
            }
        }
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
