//! Ties Terragrunt units to the modules that they run.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    load::Reader,
    module::{Module, unreadable},
    requirements::{Bound, Declared},
};
use crate::{
    model::{
        address::{Name, Source},
        engine::Engine,
        finding::Finding,
        location::Location,
    },
    os::{
        file_system::{Disk, FileSystem},
        paths,
    },
    syntax::{
        config::{Backend, Config, UseKind},
        error::SyntaxError,
        hcl::node::Dialect,
        terragrunt,
        terragrunt::{Context, Generate},
    },
};

/// A file that Terragrunt writes into the module at run time.
#[derive(Clone, Debug)]
pub struct Generated {
    pub block: String,
    pub at: Location,
    pub file_name: Option<String>,
    /// Whether it holds a `required_providers` block that would be the module's second.
    pub declares_providers: bool,
    pub keeps_existing: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Terragrunt {
    pub generated: Vec<Generated>,
    /// The directories of the units that run the module with a remote state.
    pub units: Vec<Arc<str>>,
    /// The unit in this very directory, if it copies these files over another module's.
    pub overlay: Option<Location>,
}

pub(super) struct Unit {
    dir: PathBuf,
    path: Arc<str>,
    /// The directory of the module that it runs, if that is on this disk.
    pub module: Option<PathBuf>,
    generates: Vec<(Arc<str>, Generate)>,
    has_remote_state: bool,
}

fn parse(file: &Path, unit: &Path, reader: &Reader) -> Result<(Arc<str>, terragrunt::Unit), Finding> {
    let path = paths::relative(file, reader.cwd);
    let context = Context {
        unit,
        own: file.parent().unwrap_or(unit),
        repository: Disk.repository_around(unit),
        find_in_parents: &|name| unit.ancestors().skip(1).map(|dir| dir.join(name)).find(|path| path.exists()),
        read: &|path| String::from_utf8(path.is_file().then(|| Disk.read(path).ok())??).ok(),
    };
    match Disk
        .read(file)
        .map_err(SyntaxError::whole)
        .and_then(|text| terragrunt::parse(&text, Dialect::of(&path), &context))
    {
        Ok(parsed) => Ok((path, parsed)),
        Err(error) => {
            Err(unreadable(&path, &error, "mend it and run again: what it generates was not taken into account"))
        }
    }
}

impl Unit {
    pub fn read(dir: &Path, file_name: &str, reader: &Reader) -> Result<Self, Finding> {
        let mut files = vec![parse(&dir.join(file_name), dir, reader)?];
        for include in
            files[0].1.includes.clone().iter().map(|path| paths::joined(dir, path)).filter(|path| path.is_file())
        {
            files.push(parse(&include, dir, reader)?);
        }
        let module = match files.iter().find_map(|(_, file)| file.source.as_ref()) {
            None => Some(dir.to_path_buf()),
            Some(source) => source.as_ref().and_then(|source| dunce::canonicalize(paths::joined(dir, source)).ok()),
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

    /// The unit's own directory, if its files are copied over a module from elsewhere.
    pub fn overlay(&self) -> Option<(&Path, Location)> {
        (self.module.as_ref() != Some(&self.dir)).then(|| (&*self.dir, Location::whole(self.path.clone())))
    }

    pub fn attach(&self, module: &mut Module, reader: &Reader) {
        let mut is_remote = self.has_remote_state;
        for (path, generate) in &self.generates {
            let at = Location::new(path, generate.region);
            if module.terragrunt.generated.iter().any(|known| known.at == at) {
                continue;
            }
            let name = generate.path.as_deref().unwrap_or_default();
            let config = Config::parse(&generate.contents, Dialect::of(name)).ok();
            let declares = match &config {
                Some(config) => !config.requirements.is_empty(),
                None => memchr::memmem::find(&generate.contents, b"required_providers").is_some(),
            };
            let is_skipped = generate.keeps_existing && module.dir.join(name).is_file();
            let is_override = name.starts_with("override.") || name.contains("_override.");
            let declares_providers = declares && !is_skipped && !is_override;
            if let Some(config) = config.filter(|_| !is_skipped) {
                is_remote |= matches!(config.backend, Some(Backend::Remote(_)));
                if declares_providers {
                    adopt_entries(module, &config, &at, reader.engine);
                }
            }
            module.terragrunt.generated.push(Generated {
                block: generate.name.clone(),
                at,
                file_name: generate.path.as_ref().map(|path| path.trim_start_matches("./").to_owned()),
                declares_providers,
                keeps_existing: generate.keeps_existing,
            });
        }
        if let Some(root) = &mut module.root
            && (is_remote || root.remote_backend().is_some())
        {
            root.backend = Some(Backend::Remote("terragrunt".to_owned()));
            module.terragrunt.units.push(paths::relative(&self.dir, reader.cwd));
        }
    }
}

/// Generated entries count as the module's own, placed at the `generate` block.
fn adopt_entries(module: &mut Module, config: &Config, at: &Location, engine: Engine) {
    for entry in config.entries() {
        let Ok(name) = entry.name.parse::<Name>() else { continue };
        let requirement = module.requirements.entry(name).or_default();
        requirement.add_use(UseKind::Entry, at.clone());
        let spelled = entry.source.as_ref().and_then(|source| source.text.clone());
        match spelled.and_then(|spelled| Some((spelled.parse::<Source>().ok()?.on(engine), spelled))) {
            Some((address, spelled)) => {
                (requirement.declared, requirement.is_explicit) =
                    (Some(Declared { address, spelled, at: at.clone() }), true);
            }
            None => requirement.sourceless.push(at.clone()),
        }
        if let Some(text) = entry.version.as_ref().and_then(|version| version.text.clone())
            && let Ok(constraint) = text.parse()
        {
            requirement.bounds.push(Bound { text, constraint, at: at.clone(), in_provider_block: false });
        }
    }
}
