//! Finds the recipes of a module: a team's own, those that are built in, and those that a release ships.

use std::path::{Path, PathBuf};

use super::{BUILT_IN, RecipeError, child, files_in, major_of, read};
use crate::{
    model::{
        module_address::Subdir,
        module_fetch::FetchedModule,
        module_release::{RECIPE_DIR, is_guide},
        module_source::ModuleSource,
    },
    os::{file_system::FileSystem, paths},
    syntax::recipe::{ModuleRecipes, TypePattern, parse_for_module},
};

/// The directories that may hold the recipes of a source. The host does not count, and a repository that is named as a
/// registry asks, `OWNER/terraform-SYSTEM-NAME`, also goes by that address.
fn keys(source: &ModuleSource) -> Vec<String> {
    match source {
        ModuleSource::Registry { address, .. } => vec![address.path().to_lowercase()],
        ModuleSource::Git { url, .. } => {
            let path = url.reveal_remote().path().trim_matches('/').trim_end_matches(".git").to_lowercase();
            let mut parts = path.rsplit('/');
            let named = parts.next().and_then(|name| name.strip_prefix("terraform-")?.split_once('-'));
            let address = named.zip(parts.next()).map(|((system, name), owner)| format!("{owner}/{name}/{system}"));
            [format!("git/{}/{path}", url.url().host())].into_iter().chain(address).collect()
        }
        _ => Vec::new(),
    }
}

/// The rows of every major version, those from `dirs` first.
pub fn load(fs: &dyn FileSystem, dirs: &[PathBuf], source: &ModuleSource) -> Result<ModuleRecipes, RecipeError> {
    let (keys, mut recipes) = (keys(source), ModuleRecipes::default());
    for (dir, key) in dirs.iter().flat_map(|dir| keys.iter().map(move |key| (dir, key))) {
        if let Some(dir) = key.split('/').try_fold(dir.clone(), |dir, name| child(fs, &dir, name)) {
            for path in files_in(fs, &dir) {
                recipes.extend(read(&path, fs.read(&path), parse_for_module)?);
            }
        }
    }
    let is_its_own = |path: &str| keys.iter().any(|key| Path::new(path).parent() == Some(Path::new(key)));
    for (path, bytes) in BUILT_IN.iter().filter(|(path, _)| is_its_own(path)) {
        recipes.extend(read(Path::new(path), Ok(bytes), parse_for_module)?);
    }
    Ok(recipes)
}

/// What a release's authors say about upgrading one of its modules.
pub struct UpgradeNotes {
    pub recipes: ModuleRecipes,
    /// Each file that is left out of those: its major version if its name has one, and what is wrong with it.
    pub invalid_recipes: Vec<(Option<u64>, String)>,
    /// From the top of the package.
    pub guides: Vec<String>,
    pub has_module: bool,
    /// The directories beside the module's own.
    pub siblings: Vec<String>,
}

impl UpgradeNotes {
    /// `subdir` need not be in the package.
    pub fn read(fs: &dyn FileSystem, package: &FetchedModule, subdir: &Subdir) -> Self {
        let top = &package.package;
        let own = subdir.parts().fold(top.clone(), |dir, part| dir.join(part));
        let shown = |path: &Path| paths::relative(path, top).to_string();
        let (mut recipes, mut invalid_recipes) = (ModuleRecipes::default(), Vec::new());
        let mut add = |recipes: &mut ModuleRecipes, dir: &Path| {
            for path in files_in(fs, &dir.join(RECIPE_DIR)) {
                match read(Path::new(&shown(&path)), fs.read(&path), parse_for_module) {
                    Ok(rows) => recipes.extend(rows),
                    Err(error) => invalid_recipes.push((major_of(&path), error.to_string())),
                }
            }
        };
        if !subdir.is_top() {
            add(&mut recipes, &own);
            recipes.rows.iter_mut().for_each(|row| row.types = vec![TypePattern(subdir.to_string())]);
        }
        add(&mut recipes, top);
        let dirs = [own.clone(), own.join("docs"), top.clone(), top.join("docs")];
        let guides = dirs.iter().flat_map(|dir| fs.children(dir)).filter(|(name, _)| is_guide(name));
        let siblings = own.parent().filter(|_| !subdir.is_top()).map(|dir| fs.children(dir)).unwrap_or_default();
        Self {
            recipes,
            invalid_recipes,
            guides: guides.map(|(_, path)| shown(&path)).collect(),
            has_module: fs.is_dir(&own),
            siblings: siblings.iter().filter(|(_, path)| fs.is_dir(path)).map(|(_, path)| shown(path)).collect(),
        }
    }

    /// The guide whose name begins its numbers with `major`, or else one with no number.
    pub fn guide(&self, major: u64) -> Option<&String> {
        let number = |path: &str| {
            let name = path.rsplit('/').next().unwrap_or(path);
            name.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u64>().ok())
        };
        [Some(major), None].into_iter().find_map(|wanted| self.guides.iter().find(|path| number(path) == wanted))
    }
}
