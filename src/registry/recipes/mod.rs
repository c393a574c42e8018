//! Finds the recipes of a provider: a team's own, and those that are built in.

#[cfg(test)]
mod against_interfaces;
#[cfg(test)]
mod against_schemas;
pub mod modules;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::{
    model::address::Address,
    os::file_system::FileSystem,
    syntax::{error::SyntaxError, recipe, recipe::Row},
};

/// By `NAMESPACE/TYPE/MAJOR.toml`, or for a module `NAMESPACE/NAME/SYSTEM/MAJOR.toml`.
const BUILT_IN: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/recipes.rs"));

#[derive(Debug, thiserror::Error)]
#[error("{}:{}: {cause}", path.display(), cause.region.line)]
pub struct RecipeError {
    pub path: PathBuf,
    pub cause: SyntaxError,
}

#[derive(Default)]
pub struct Recipes {
    pub rows: Vec<Row>,
    /// The major versions that have a file. One with no rows says that there is nothing to know.
    pub majors: BTreeSet<u64>,
}

impl Recipes {
    fn add(&mut self, path: &Path, bytes: std::io::Result<impl AsRef<[u8]>>) -> Result<(), RecipeError> {
        self.rows.extend(read(path, bytes, recipe::parse)?);
        self.majors.extend(major_of(path));
        Ok(())
    }
}

fn major_of(path: &Path) -> Option<u64> {
    path.file_stem()?.to_str()?.parse().ok()
}

fn child(fs: &dyn FileSystem, dir: &Path, name: &str) -> Option<PathBuf> {
    fs.children(dir).into_iter().find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, path)| path)
}

fn files_in(fs: &dyn FileSystem, dir: &Path) -> impl Iterator<Item = PathBuf> {
    let is_recipe = |name: &str| !name.starts_with('.') && name.to_ascii_lowercase().ends_with(".toml");
    fs.children(dir).into_iter().filter(move |(name, _)| is_recipe(name)).map(|(_, path)| path)
}

fn read<T>(
    path: &Path,
    bytes: std::io::Result<impl AsRef<[u8]>>,
    parse: fn(&[u8], u64) -> Result<T, SyntaxError>,
) -> Result<T, RecipeError> {
    let rows = match (major_of(path), bytes) {
        (None, _) => Err(SyntaxError::whole("its name is not a major version, such as 3.toml")),
        (_, Err(error)) => Err(SyntaxError::whole(error)),
        (Some(major), Ok(bytes)) => parse(bytes.as_ref(), major),
    };
    rows.map_err(|cause| RecipeError { path: path.to_path_buf(), cause })
}

/// The rows of every major version, those from `dirs` first. The host does not count, since a private registry may
/// serve a public provider.
pub fn load(fs: &dyn FileSystem, dirs: &[PathBuf], address: &Address) -> Result<Recipes, RecipeError> {
    let namespace = address.namespace.as_str();
    let mut kinds = vec![address.kind.as_str()];
    if namespace == "hashicorp" && address.kind.as_str() == "google-beta" {
        kinds.push("google");
    }
    let mut recipes = Recipes::default();
    for kind in &kinds {
        for dir in dirs.iter().filter_map(|dir| child(fs, &child(fs, dir, namespace)?, kind)) {
            for path in files_in(fs, &dir) {
                recipes.add(&path, fs.read(&path))?;
            }
        }
    }
    for kind in &kinds {
        let dir = Path::new(namespace).join(kind);
        for (path, bytes) in BUILT_IN.iter().filter(|(path, _)| Path::new(path).parent() == Some(&dir)) {
            recipes.add(Path::new(path), Ok(bytes))?;
        }
    }
    Ok(recipes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::memory::Memory;

    #[test]
    fn every_built_in_file_is_valid() {
        let error = |(path, bytes): &(&str, &[u8])| match path.matches('/').count() {
            2 => read(Path::new(path), Ok(bytes), recipe::parse).err(),
            _ => read(Path::new(path), Ok(bytes), recipe::parse_for_module).err(),
        };
        let errors: Vec<_> = BUILT_IN.iter().filter_map(error).collect();
        assert!(errors.is_empty(), "{errors:#?}");
    }

    #[test]
    fn google_beta_and_other_hosts_share_recipes() {
        let count = |address: &str| load(&Memory::with(&[]), &[], &address.parse().unwrap()).unwrap().rows.len();
        let google = count("registry.terraform.io/hashicorp/google");
        assert!(google > 0);
        assert_eq!(count("registry.opentofu.org/hashicorp/google-beta"), google);
        assert_eq!(count("registry.terraform.io/acme/google"), 0);
    }
}
