//! Ties Terragrunt units to the modules that they run.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{context::Context, reading::unreadable};
use crate::{
    model::{
        address::{Name, Source},
        finding::Finding,
        location::Location,
    },
    os::paths,
    syntax::{
        config::{Backend, Config, UseKind},
        error::SyntaxError,
        hcl::node::Dialect,
        terragrunt,
        terragrunt::Generate,
    },
    tree::{
        module::Module,
        requirement::{Bound, Declared},
        root::Generated,
    },
};

pub struct Unit {
    pub dir: PathBuf,
    path: Arc<str>,
    /// The directory of the module that it runs, if that is on this disk.
    pub module: Option<PathBuf>,
    generates: Vec<(Arc<str>, Generate)>,
    has_remote_state: bool,
}

/// What a unit adds to the module that it runs.
pub struct Attached {
    pub dir: PathBuf,
    pub overlay: Vec<Generated>,
    pub has_remote_state: bool,
}

fn parse(file: &Path, unit: &Path, context: &Context) -> Result<(Arc<str>, terragrunt::Unit), Finding> {
    let path = paths::relative(file, context.cwd);
    let functions = terragrunt::Context {
        unit,
        own: file.parent().unwrap_or(unit),
        repository: context.fs.repository_around(unit),
        find_in_parents: &|name| {
            unit.ancestors().skip(1).map(|dir| dir.join(name)).find(|path| context.fs.kind(path).is_ok())
        },
        read: &|path| String::from_utf8(context.fs.is_file(path).then(|| context.fs.read(path).ok())??).ok(),
    };
    match context
        .fs
        .read(file)
        .map_err(SyntaxError::whole)
        .and_then(|text| terragrunt::parse(&text, Dialect::of(&path), &functions))
    {
        Ok(parsed) => Ok((path, parsed)),
        Err(error) => {
            Err(unreadable(&path, &error, "mend it and run again: what it generates was not taken into account"))
        }
    }
}

impl Unit {
    pub fn read(dir: &Path, file_name: &str, context: &Context) -> Result<Self, Finding> {
        let mut files = vec![parse(&dir.join(file_name), dir, context)?];
        for include in files[0]
            .1
            .includes
            .clone()
            .iter()
            .map(|path| paths::joined(dir, path))
            .filter(|path| context.fs.is_file(path))
        {
            files.push(parse(&include, dir, context)?);
        }
        let module = match files.iter().find_map(|(_, file)| file.source.as_ref()) {
            None => Some(dir.to_path_buf()),
            Some(source) => source.as_ref().and_then(|source| context.fs.real(&paths::joined(dir, source)).ok()),
        };
        let mut unit = Self {
            dir: dir.to_path_buf(),
            path: files[0].0.clone(),
            module,
            generates: Vec::new(),
            has_remote_state: false,
        };
        for (path, file) in files {
            unit.has_remote_state |= file.has_remote_state;
            for generate in file.generates {
                // The unit's own block wins over an included one of the same name.
                if !unit.generates.iter().any(|(_, known)| known.name == generate.name) {
                    unit.generates.push((path.clone(), generate));
                }
            }
        }
        Ok(unit)
    }

    /// Its file, if it copies the files in its own directory over a module from elsewhere.
    pub fn copies_own_files(&self) -> Option<Location> {
        (self.module.as_ref() != Some(&self.dir)).then(|| Location::whole(self.path.clone()))
    }

    /// Lays the unit over the module that it runs. `adopted` holds the blocks whose entries that module has already.
    pub fn attach(&self, module: &mut Module, adopted: &mut BTreeSet<Location>, context: &Context) -> Attached {
        let mut attached =
            Attached { dir: self.dir.clone(), overlay: Vec::new(), has_remote_state: self.has_remote_state };
        for (path, generate) in &self.generates {
            let at = Location::new(path, generate.region);
            let name = generate.path.as_deref().unwrap_or_default();
            let config = Config::parse(&generate.contents, Dialect::of(name)).ok();
            let declares = match &config {
                Some(config) => !config.requirements.is_empty(),
                None => memchr::memmem::find(&generate.contents, b"required_providers").is_some(),
            };
            let is_skipped = generate.keeps_existing && context.fs.is_file(&module.dir.join(name));
            let is_override = name.starts_with("override.") || name.contains("_override.");
            let declares_providers = declares && !is_skipped && !is_override;
            if let Some(config) = config.filter(|_| !is_skipped) {
                attached.has_remote_state |= matches!(config.backend, Some(Backend::Remote(_)));
                if declares_providers && adopted.insert(at.clone()) {
                    adopt_entries(module, &config, &at);
                }
            }
            attached.overlay.push(Generated {
                block: generate.name.clone(),
                at,
                file_name: generate.path.as_ref().map(|path| path.trim_start_matches("./").to_owned()),
                declares_providers,
                keeps_existing: generate.keeps_existing,
            });
        }
        attached
    }
}

/// Generated entries count as the module's own, placed at the `generate` block.
fn adopt_entries(module: &mut Module, config: &Config, at: &Location) {
    let engine = module.engine;
    for entry in config.entries() {
        let Ok(name) = entry.name.parse::<Name>() else { continue };
        let requirement = module.requirements.entry(name).or_default();
        requirement.add_use(UseKind::Entry, at.clone());
        let spelled = entry.source.as_ref().and_then(|source| source.text.clone());
        match spelled.and_then(|spelled| Some((spelled.parse::<Source>().ok()?.on(engine), spelled))) {
            Some((address, spelled)) => requirement.declare(Declared { address, spelled, at: at.clone() }),
            None => requirement.sourceless.push(at.clone()),
        }
        if let Some(text) = entry.version.as_ref().and_then(|version| version.text.clone())
            && let Ok(constraint) = text.parse()
        {
            requirement.bounds.push(Bound { text, constraint, at: at.clone(), in_provider_block: false });
        }
    }
}
