//! Finds the directories that hold modules. Each is listed once, in parallel.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{
    model::engine::Engine,
    os::file_system::{Disk, FileSystem},
    syntax::lock_file,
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
    /// States, plugins, lock files, tests and other things of the engine's.
    pub others: Vec<String>,
    pub lock: Option<io::Result<Vec<u8>>>,
    pub lock_is_link: bool,
    subdirs: Vec<PathBuf>,
}

fn is_config(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    !name.starts_with('.') && (native.ends_with(".tf") || native.ends_with(".tofu"))
}

pub fn is_tofu(name: &str) -> bool {
    name.strip_suffix(".json").unwrap_or(name).ends_with(".tofu")
}

pub fn is_test(name: &str) -> bool {
    !name.starts_with('.')
        && [".tftest.hcl", ".tofutest.hcl", ".tftest.json", ".tofutest.json"].iter().any(|end| name.ends_with(end))
}

impl Listing {
    pub fn read(dir: PathBuf) -> io::Result<Self> {
        let (mut files, mut others, mut subdirs) = (Vec::new(), Vec::new(), Vec::new());
        let mut lock_is_link = false;
        for entry in dir.read_dir()? {
            let entry = entry?;
            let kind = entry.file_type()?;
            let name = entry
                .file_name()
                .into_string()
                .map_err(|name| io::Error::other(format!("the name {name:?} is not UTF-8")));
            let name = match name {
                Ok(name) => name,
                Err(error) if is_config(&entry.file_name().to_string_lossy()) => return Err(error),
                Err(_) if kind.is_dir() => String::new(),
                Err(_) => continue,
            };
            if kind.is_dir() && !name.starts_with('.') && name != "terraform.tfstate.d" {
                subdirs.push(entry.path());
            }
            // A link that leads nowhere is listed, and reported when it is read.
            let is_file =
                kind.is_file() || (kind.is_symlink() && entry.path().metadata().map_or(true, |m| m.is_file()));
            if is_file && is_config(&name) {
                files.push(ListedFile { name, is_link: kind.is_symlink() });
            } else if name.starts_with("terra") || name.starts_with(['.', 'v']) || name == "tests" || is_test(&name) {
                lock_is_link |= name == lock_file::NAME && kind.is_symlink();
                others.push(name);
            }
        }
        files.sort_by(|a, b| a.name.cmp(&b.name));
        let lock = others.iter().any(|name| name == lock_file::NAME).then(|| Disk.read(&dir.join(lock_file::NAME)));
        Ok(Self { dir, files, others, lock, lock_is_link, subdirs })
    }

    pub fn has(&self, name: &str) -> bool {
        self.others.iter().any(|other| other == name)
    }

    /// The files that `engine` reads. For tofu, `x.tofu` hides `x.tf`.
    pub fn files_for(&self, engine: Engine) -> impl Iterator<Item = &ListedFile> {
        let any_tofu = self.files.iter().any(|file| is_tofu(&file.name));
        self.files.iter().filter(move |file| match engine {
            _ if !any_tofu => true,
            Engine::Terraform => !is_tofu(&file.name),
            Engine::Tofu => {
                let Some((stem, rest)) = file.name.rsplit_once(".tf").filter(|_| !is_tofu(&file.name)) else {
                    return true;
                };
                let twin = format!("{stem}.tofu{rest}");
                !self.files.iter().any(|other| other.name == twin)
            }
        })
    }

    pub fn terragrunt_file(&self) -> Option<&'static str> {
        ["terragrunt.hcl", "terragrunt.hcl.json"].into_iter().find(|name| self.has(name))
    }
}

/// `--exclude` patterns, in `.gitignore` syntax, each relative to a base directory.
#[derive(Clone, Default)]
pub struct Excludes(Vec<Gitignore>);

impl Excludes {
    pub fn add(&mut self, base: &Path, patterns: &[String]) -> Result<(), ignore::Error> {
        if patterns.is_empty() {
            return Ok(());
        }
        let mut builder = GitignoreBuilder::new(base);
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            let anchored = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern);
            builder.add_line(None, anchored)?;
            // `archive/**` means the module in `archive` too.
            if let Some(dir) = anchored.strip_suffix("/**") {
                builder.add_line(
                    None,
                    &if dir.contains('/') || dir.starts_with('!') { format!("{dir}/") } else { format!("/{dir}/") },
                )?;
            }
        }
        self.0.push(builder.build()?);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn covers(&self, path: &Path, is_dir: bool) -> bool {
        self.0.iter().any(|patterns| {
            path.strip_prefix(patterns.path()).is_ok_and(|inside| {
                inside != Path::new("") && patterns.matched_path_or_any_parents(inside, is_dir).is_ignore()
            })
        })
    }
}

/// The `.gitignore` files that apply in a directory, innermost first.
struct Ignores {
    patterns: Gitignore,
    outer: Option<Arc<Ignores>>,
}

impl Ignores {
    fn push(outer: Option<Arc<Self>>, dir: &Path) -> Option<Arc<Self>> {
        let (patterns, _) = Gitignore::new(dir.join(".gitignore"));
        if patterns.is_empty() { outer } else { Some(Arc::new(Self { patterns, outer })) }
    }

    fn cover(&self, dir: &Path) -> bool {
        let files = std::iter::successors(Some(self), |ignores| ignores.outer.as_deref());
        files
            .map(|file| file.patterns.matched(dir, true))
            .find(|verdict| !verdict.is_none())
            .is_some_and(|v| v.is_ignore())
    }
}

pub type Found = Result<Listing, (PathBuf, io::Error)>;

struct Walk<'a> {
    excludes: &'a Excludes,
    found: Mutex<Vec<Found>>,
}

/// Lists `top` and what lies below it. Links to directories are not followed.
pub fn walk(top: &Path, excludes: &Excludes) -> Vec<Found> {
    let repository = Disk.repository_around(top).unwrap_or(top);
    let above: Vec<_> = top.ancestors().skip(1).take_while(|dir| dir.starts_with(repository)).collect();
    let ignores = above.into_iter().rev().fold(None, Ignores::push);
    let walk = Walk { excludes, found: Mutex::default() };
    rayon::scope(|scope| walk.visit(scope, top.to_path_buf(), ignores));
    walk.found.into_inner().unwrap_or_else(PoisonError::into_inner)
}

impl Walk<'_> {
    fn visit<'s>(&'s self, scope: &rayon::Scope<'s>, dir: PathBuf, mut ignores: Option<Arc<Ignores>>) {
        let mut found = Listing::read(dir.clone()).map_err(|error| (dir, error));
        if let Ok(listing) = &mut found {
            if !listing.subdirs.is_empty() && listing.has(".gitignore") {
                ignores = Ignores::push(ignores, &listing.dir);
            }
            for subdir in std::mem::take(&mut listing.subdirs) {
                if !self.excludes.covers(&subdir, true) && !ignores.as_ref().is_some_and(|i| i.cover(&subdir)) {
                    let ignores = ignores.clone();
                    scope.spawn(move |scope| self.visit(scope, subdir, ignores));
                }
            }
            if listing.files.is_empty() && listing.terragrunt_file().is_none() {
                return;
            }
        }
        self.found.lock().unwrap_or_else(PoisonError::into_inner).push(found);
    }
}
