//! Finds the directories that hold modules. Each is listed once, in parallel.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{
    model::engine::Engine,
    os::file_system::{FileSystem, Kind},
    syntax::{eval::VariableFile, lock_file},
    tree::{
        units::{STACK_FILE, UNIT_FILES},
        whole::JOURNAL,
    },
};

#[derive(Clone, Debug)]
pub struct ListedFile {
    pub name: String,
    pub is_link: bool,
}

/// The entries of one directory that matter to provup.
#[derive(Debug)]
pub struct Listing {
    /// Absolute, with no links in it.
    pub dir: PathBuf,
    /// Every `.tf` and `.tofu` file, native or JSON, sorted.
    pub files: Vec<ListedFile>,
    /// States, plugins, lock files, variable files, tests and other things of the engine's.
    pub others: Vec<String>,
    pub lock: Option<io::Result<Vec<u8>>>,
    pub lock_is_link: bool,
    subdirs: Vec<PathBuf>,
}

pub fn is_config(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    !name.starts_with('.') && (native.ends_with(".tf") || native.ends_with(".tofu"))
}

/// Whether a directory has only what git, an engine, Terragrunt or provup has put there.
fn is_of_a_tool(name: &str) -> bool {
    matches!(name, ".git" | "terraform.tfstate.d")
        || [".terraform", ".terragrunt", ".provup"].iter().any(|it| name.starts_with(it))
}

pub fn is_hidden(dir: &Path) -> bool {
    dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_component(name: &str) -> bool {
    [".tfcomponent.hcl", ".tfcomponent.json", ".tfstack.hcl"].iter().any(|end| name.ends_with(end))
}

pub fn is_tofu(name: &str) -> bool {
    name.strip_suffix(".json").unwrap_or(name).ends_with(".tofu")
}

/// `x.tofu` for `x.tf`, and the other way round.
pub fn twin_name(name: &str) -> String {
    let (from, to) = if is_tofu(name) { (".tofu", ".tf") } else { (".tf", ".tofu") };
    let (stem, rest) = name.rsplit_once(from).unwrap_or((name, ""));
    format!("{stem}{to}{rest}")
}

pub fn is_override(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    let stem = native.rsplit_once('.').map_or(native, |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

pub fn is_test(name: &str) -> bool {
    !name.starts_with('.')
        && [".tftest.hcl", ".tofutest.hcl", ".tftest.json", ".tofutest.json"].iter().any(|end| name.ends_with(end))
}

/// The test files that `engine` runs in a directory, as paths from there.
pub fn test_names(fs: &dyn FileSystem, listing: &Listing, test_dir: &str, engine: Engine) -> Vec<String> {
    let mut names: Vec<_> = listing.others.iter().filter(|name| is_test(name)).cloned().collect();
    if listing.has("tests") || test_dir != "tests" {
        let inside = fs.children(&listing.dir.join(test_dir)).into_iter();
        names.extend(inside.filter(|(name, _)| is_test(name)).map(|(name, _)| format!("{test_dir}/{name}")));
    }
    let for_tofu: Vec<_> = names.extract_if(.., |name| name.contains(".tofutest.")).collect();
    if engine == Engine::Tofu {
        names.retain(|name| !for_tofu.contains(&name.replace(".tftest.", ".tofutest.")));
        names.extend(for_tofu);
    }
    names.sort();
    names
}

impl Listing {
    pub fn read(fs: &dyn FileSystem, dir: PathBuf) -> io::Result<Self> {
        let mut files = Vec::new();
        let mut others = Vec::new();
        let mut subdirs = Vec::new();
        let mut lock_is_link = false;
        for (raw_name, kind) in fs.list(&dir)? {
            let name = match raw_name.to_str() {
                Some(name) => name.to_owned(),
                None if is_config(&raw_name.to_string_lossy()) => {
                    return Err(io::Error::other(format!("the name {raw_name:?} is not UTF-8")));
                }
                None if kind == Kind::Directory => String::new(),
                None => continue,
            };
            if kind == Kind::Directory && !is_of_a_tool(&name) {
                subdirs.push(dir.join(&raw_name));
            }
            let is_link = kind == Kind::Link;
            // A link that leads nowhere is listed, and reported when it is read.
            let is_file =
                kind == Kind::File || (is_link && fs.kind(&dir.join(&name)).unwrap_or(Kind::File) == Kind::File);
            if is_file && is_config(&name) {
                files.push(ListedFile { name, is_link });
            } else if name.starts_with("terra")
                || name.starts_with(['.', 'v'])
                || name == "tests"
                || is_test(&name)
                || is_component(&name)
                || (is_file && VariableFile::is_name(&name))
            {
                lock_is_link |= name == lock_file::NAME && is_link;
                others.push(name);
            }
        }
        files.sort_by(|a, b| a.name.cmp(&b.name));
        let lock = others.iter().any(|name| name == lock_file::NAME).then(|| fs.read(&dir.join(lock_file::NAME)));
        Ok(Self { dir, files, others, lock, lock_is_link, subdirs })
    }

    pub fn empty(dir: PathBuf) -> Self {
        Self { dir, files: Vec::new(), others: Vec::new(), lock: None, lock_is_link: false, subdirs: Vec::new() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.others.iter().any(|other| other == name)
    }

    /// Whether `name` is one of a pair such as `x.tf` and `x.tofu`, of which each engine reads its own.
    pub fn has_twin(&self, name: &str) -> bool {
        let twin = twin_name(name);
        self.files.binary_search_by(|file| file.name.cmp(&twin)).is_ok()
    }

    pub fn has_twins(&self) -> bool {
        self.files.iter().any(|file| is_tofu(&file.name) && self.has_twin(&file.name))
    }

    /// The files that `engine` reads. For tofu, `x.tofu` hides `x.tf`.
    pub fn files_for(&self, engine: Engine) -> impl Iterator<Item = &ListedFile> {
        let any_tofu = self.files.iter().any(|file| is_tofu(&file.name));
        self.files.iter().filter(move |file| match engine {
            _ if !any_tofu => true,
            Engine::Terraform => !is_tofu(&file.name),
            Engine::Tofu => is_tofu(&file.name) || !self.has_twin(&file.name),
        })
    }

    /// The files that `engine` reads and the other does not.
    pub fn only_for(&self, engine: Engine) -> impl Iterator<Item = &ListedFile> {
        let any_tofu = self.files.iter().any(|file| is_tofu(&file.name));
        self.files_for(engine).filter(move |file| any_tofu && (is_tofu(&file.name) || self.has_twin(&file.name)))
    }

    pub fn terragrunt_file(&self) -> Option<&'static str> {
        UNIT_FILES.into_iter().find(|name| self.has(name))
    }

    /// The files of Terraform Stacks that hold its components.
    pub fn component_files(&self) -> impl Iterator<Item = &String> {
        self.others.iter().filter(|name| is_component(name))
    }

    pub fn variable_files(&self) -> impl Iterator<Item = &String> {
        self.others.iter().filter(|name| !name.starts_with('.') && VariableFile::is_name(name))
    }

    /// Whether something other than the engine itself is run here.
    pub fn has_other_runner(&self) -> bool {
        self.terragrunt_file().is_some() || self.has(STACK_FILE) || self.component_files().next().is_some()
    }
}

/// The `.gitignore` files that apply in a directory, innermost first.
struct Ignores {
    patterns: Gitignore,
    outer: Option<Arc<Ignores>>,
}

impl Ignores {
    fn push(fs: &dyn FileSystem, outer: Option<Arc<Self>>, dir: &Path) -> Option<Arc<Self>> {
        let text = fs.read(&dir.join(".gitignore")).unwrap_or_default();
        let mut builder = GitignoreBuilder::new(dir);
        for line in encoding_rs::UTF_8.decode(&text).0.lines() {
            // Like git, this skips a line that is no valid pattern.
            let _ = builder.add_line(None, line);
        }
        let patterns = builder.build().unwrap_or_else(|_| Gitignore::empty());
        if patterns.is_empty() { outer } else { Some(Arc::new(Self { patterns, outer })) }
    }

    fn cover(&self, dir: &Path) -> bool {
        let files = std::iter::successors(Some(self), |ignores| ignores.outer.as_deref());
        files
            .map(|file| file.patterns.matched(dir, true))
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

pub type Found = Result<Listing, (PathBuf, io::Error)>;

struct Walk<'a> {
    fs: &'a dyn FileSystem,
    is_skipped: &'a (dyn Fn(&Path) -> bool + Sync),
    found: Mutex<Vec<Found>>,
}

/// Lists `top` and what lies below it. Links to directories are not followed.
pub fn walk(fs: &dyn FileSystem, top: &Path, is_skipped: &(dyn Fn(&Path) -> bool + Sync)) -> Vec<Found> {
    let repository = fs.repository_around(top).unwrap_or(top);
    let above: Vec<_> = top.ancestors().skip(1).take_while(|dir| dir.starts_with(repository)).collect();
    let ignores = above.into_iter().rev().fold(None, |outer, dir| Ignores::push(fs, outer, dir));
    let walk = Walk { fs, is_skipped, found: Mutex::default() };
    rayon::scope(|scope| walk.visit(scope, top.to_path_buf(), ignores));
    walk.found.into_inner().unwrap_or_else(PoisonError::into_inner)
}

impl Walk<'_> {
    fn visit<'s>(&'s self, scope: &rayon::Scope<'s>, dir: PathBuf, mut ignores: Option<Arc<Ignores>>) {
        let mut found = Listing::read(self.fs, dir.clone()).map_err(|error| (dir, error));
        if let Ok(listing) = &mut found {
            if !listing.subdirs.is_empty() && listing.has(".gitignore") {
                ignores = Ignores::push(self.fs, ignores, &listing.dir);
            }
            for subdir in std::mem::take(&mut listing.subdirs) {
                if !(self.is_skipped)(&subdir) && !ignores.as_ref().is_some_and(|ignores| ignores.cover(&subdir)) {
                    let ignores = ignores.clone();
                    scope.spawn(move |scope| self.visit(scope, subdir, ignores));
                }
            }
            let has_code = !listing.files.is_empty() || listing.has_other_runner();
            if !has_code && !listing.has(JOURNAL) && listing.variable_files().next().is_none() {
                return;
            }
        }
        self.found.lock().unwrap_or_else(PoisonError::into_inner).push(found);
    }
}
