//! Finds the packages on this machine that belong to no one root.

use std::path::Path;

use super::{
    error::{Error, Named, Result},
    settings::{Plugin, Settings},
};
use crate::{
    model::{
        engine::Engine,
        package::{LocalPackage, Place},
    },
    os::{
        file_system::{Disk, FileSystem},
        paths, places,
    },
    plan::facts::known::Inventory,
    syntax::cli_config::Installation,
    tree::{mirror::Mirror, plugins},
};

/// `target` is the mirror that is being built, if any.
pub fn find(
    settings: &Settings,
    engine: Engine,
    installation: Option<&Installation>,
    target: Option<&Path>,
) -> Result<Inventory> {
    let mut packages = of_the_engine(engine, &settings.cwd, installation);
    packages.extend(named(settings, engine)?);
    // What a mirror holds is no reason to leave it as it is, even if the CLI configuration points to it.
    if let Some(dir) = target {
        let real = Disk.real(dir).unwrap_or(dir.to_path_buf());
        let is_inside = |path: &Path| Disk.real(path).is_ok_and(|path| path.starts_with(&real));
        packages
            .retain(|package| package.address.is_none() || package.place == Place::Named || !is_inside(&package.path));
        packages.extend(Mirror::read(&Disk, dir).into_local(Place::Target));
    }
    Ok(Inventory { packages, installation: installation.cloned() })
}

/// Where the engine looks, or 0.12 did.
fn of_the_engine(engine: Engine, cwd: &Path, installation: Option<&Installation>) -> Vec<LocalPackage> {
    let mut found = Vec::new();
    if let Some(dir) = places::home_plugin_dir() {
        found.extend(plugins::in_plugin_dir(&Disk, &dir, Place::OldHome));
    }
    if let Some(dir) = places::on_path("terraform").as_deref().and_then(Path::parent) {
        found.extend(plugins::loose(&Disk, dir, Place::Old));
    }
    let Some(installation) = installation else {
        found.extend(
            places::implicit_mirrors(engine)
                .iter()
                .flat_map(|dir| Mirror::read(&Disk, dir).into_local(Place::Implicit)),
        );
        return found;
    };
    for (dir, method) in installation.filesystem_mirrors() {
        let packages = Mirror::read(&Disk, &cwd.join(dir)).into_local(Place::Configured);
        found
            .extend(packages.filter(|package| package.address.as_ref().is_some_and(|address| method.matches(address))));
    }
    found
}

fn named(settings: &Settings, engine: Engine) -> Result<Vec<LocalPackage>> {
    let existing = |path: &Path, named| match Disk.kind(&settings.cwd.join(path)) {
        Ok(_) => Ok(paths::joined(&settings.cwd, path)),
        Err(cause) => Err(Error::CannotOpen { named, path: path.to_path_buf(), cause }),
    };
    let mut found = Vec::new();
    for Plugin { source, version, file } in &settings.packages.plugins {
        let package = plugins::named(&Disk, &existing(file, Named::Plugin)?, source.on(engine), version.clone());
        found.push(package.map_err(|cause| Error::BadPlugin { path: file.clone(), cause })?);
    }
    // A directory of the settings need not be on every machine.
    let mut dirs = settings.plugin_dirs.clone();
    for dir in &settings.packages.plugin_dirs {
        dirs.push(existing(dir, Named::PluginDir)?);
    }
    for dir in dirs {
        found.extend(Mirror::read(&Disk, &dir).into_local(Place::Named));
        found.extend(plugins::in_plugin_dir(&Disk, &dir, Place::Named));
    }
    for dir in &settings.packages.mirrors {
        found.extend(Mirror::read(&Disk, &existing(dir, Named::SourceMirror)?).into_local(Place::Named));
    }
    Ok(found)
}
