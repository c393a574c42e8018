//! A package in memory, on its way to the cache: its directories, and the files that reading a module can need.
//! Every path has been checked, and every link leads straight to something in the package.

use std::{collections::BTreeMap, fs, io, io::Read, path::Path};

use sha2::{Digest, Sha256};

use crate::model::{
    module_address,
    module_fetch::{Caller, Fetcher, Limit, ModuleError},
    module_release,
};

const ENDINGS: [&str; 6] = [".tf", ".tofu", ".tfvars", ".hcl", ".tftest", ".tofutest"];

/// Whether an engine or Terragrunt reads a file of this name as configuration.
pub fn is_code(path: &str) -> bool {
    let native = path.strip_suffix(".json").unwrap_or(path);
    ENDINGS.iter().any(|ending| native.ends_with(ending))
}

/// What modules commonly give to `file()` and `templatefile()`, which two releases are compared on.
const TEMPLATE_ENDINGS: [&str; 14] =
    ["cfg", "conf", "j2", "json", "ps1", "sh", "template", "tftpl", "tmpl", "toml", "tpl", "txt", "yaml", "yml"];
const MAX_TEMPLATE: u64 = 64 << 10;
/// In one package. Past this they are left out, so that a repository full of data is no less readable.
const MAX_TEMPLATES: u64 = 4 << 20;

/// The largest file that a function such as `templatefile` reads.
const MAX_DATA_FILE: u64 = 4 << 20;

/// Which files of a package are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Code,
    /// Also the files that a Terragrunt configuration in it may read.
    CodeAndData,
}

impl Keep {
    pub fn for_caller(caller: &Caller) -> Self {
        if caller.fetcher == Fetcher::Stack { Self::CodeAndData } else { Self::Code }
    }

    pub fn keeps_data_file(self, size: u64) -> bool {
        self == Self::CodeAndData && size <= MAX_DATA_FILE
    }
}

pub fn unsafe_entry(name: &str) -> ModuleError {
    ModuleError::UnsafeEntry(name.chars().take(200).collect())
}

enum Node {
    Directory,
    File(Vec<u8>),
    /// To this path from the top of the package, which has no link in it.
    Link(String),
}

#[derive(Default)]
pub struct Contents {
    nodes: BTreeMap<String, Node>,
    entries: u64,
    bytes: u64,
    template_bytes: u64,
}

impl Contents {
    /// Counts and checks an entry, whether it is kept or not, and returns its path.
    /// `None` for the top itself, and for what belongs to a repository or to an earlier `init`.
    pub fn check_entry(&mut self, name: &str) -> Result<Option<String>, ModuleError> {
        const MAX_PATH: usize = 1024;
        self.entries += 1;
        Limit::Entries.check(self.entries)?;
        let parts: Vec<_> = name.split('/').filter(|part| !["", "."].contains(part)).collect();
        Limit::Depth.check(parts.len() as u64)?;
        let is_plain = parts.iter().all(|part| module_address::is_plain_name(part));
        if !is_plain || name.len() > MAX_PATH || (name.starts_with('/') && !parts.is_empty()) {
            return Err(unsafe_entry(name));
        }
        let is_left_out = |part: &&str| part.eq_ignore_ascii_case(".git") || *part == ".terraform";
        if parts.is_empty() || parts.iter().any(is_left_out) {
            return Ok(None);
        }
        let path = parts.join("/");
        for (end, _) in path.match_indices('/') {
            self.add_directory(&path[..end])?;
        }
        Ok(Some(path))
    }

    /// Whether a file is kept whoever asks: code, its templates, or what a module's authors say about upgrading it.
    pub fn wants(&mut self, path: &str, size: u64) -> bool {
        let (dir, name) = path.rsplit_once('/').unwrap_or(("", path));
        let is_recipe = dir.rsplit('/').next() == Some(module_release::RECIPE_DIR) && name.ends_with(".toml");
        if is_code(path) || ((is_recipe || module_release::is_guide(name)) && size <= MAX_DATA_FILE) {
            return true;
        }
        let is_template = name.rsplit_once('.').is_some_and(|(_, ending)| TEMPLATE_ENDINGS.contains(&ending))
            && !path.split('/').any(|part| part.starts_with('.'))
            && size <= MAX_TEMPLATE.min(MAX_TEMPLATES - self.template_bytes);
        self.template_bytes += if is_template { size } else { 0 };
        is_template
    }

    /// The `add_` methods take a path that `check_entry` has returned.
    pub fn add_directory(&mut self, path: &str) -> Result<(), ModuleError> {
        self.insert(path, Node::Directory)
    }

    /// Reads `size` bytes. A failure to read is blamed on the archive.
    pub fn add_file(&mut self, path: &str, size: u64, input: &mut dyn Read) -> Result<(), ModuleError> {
        self.bytes = self.bytes.saturating_add(size);
        Limit::Code.check(self.bytes)?;
        let mut bytes = Vec::new();
        match input.take(size + 1).read_to_end(&mut bytes) {
            Ok(read) if read as u64 == size => self.insert(path, Node::File(bytes)),
            _ => Err(ModuleError::BadArchive("is damaged")),
        }
    }

    /// Adds a link to the top, or to a file or directory that is already here. Returns whether `target` is one.
    pub fn add_link(&mut self, path: &str, target: &str) -> Result<bool, ModuleError> {
        let is_there = target.is_empty() || matches!(self.nodes.get(target), Some(Node::File(_) | Node::Directory));
        if is_there {
            self.insert(path, Node::Link(target.to_owned()))?;
        }
        Ok(is_there)
    }

    /// A later file replaces an earlier one, as it does for the engines. Nothing else may.
    fn insert(&mut self, path: &str, node: Node) -> Result<(), ModuleError> {
        match (self.nodes.get(path), &node) {
            (Some(Node::Directory), Node::Directory) => return Ok(()),
            (None, _) | (Some(Node::File(_)), Node::File(_)) => self.nodes.insert(path.to_owned(), node),
            _ => return Err(unsafe_entry(path)),
        };
        Limit::Entries.check(self.nodes.len() as u64)
    }

    /// A name that only the same contents have.
    pub fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        for (path, node) in &self.nodes {
            let (kind, bytes) = match node {
                Node::Directory => ("directory", &[][..]),
                Node::File(bytes) => ("file", &bytes[..]),
                Node::Link(target) => ("link", target.as_bytes()),
            };
            hasher.update(format!("{path}\0{kind} {}\0", bytes.len()));
            hasher.update(bytes);
        }
        format!("{:.32x}", hasher.finalize())
    }

    /// Fills the empty directory `top`. Files are read-only. Directories are not, so that `rm -r` clears a cache.
    pub fn write(&self, top: &Path) -> io::Result<()> {
        for (path, node) in &self.nodes {
            match node {
                Node::Directory => fs::create_dir_all(top.join(path))?,
                Node::File(bytes) => write_file(&top.join(path), bytes)?,
                Node::Link(_) => {}
            }
        }
        // Links come last, so that nothing is written through one where two names differ only in case.
        for (path, node) in &self.nodes {
            if let Node::Link(target) = node {
                self.write_link(top, path, target)?;
            }
        }
        Ok(())
    }

    #[cfg(unix)]
    fn write_link(&self, top: &Path, path: &str, target: &str) -> io::Result<()> {
        let to_top = "../".repeat(path.matches('/').count());
        std::os::unix::fs::symlink(format!("./{to_top}{target}"), top.join(path))
    }

    /// Making a link takes a privilege on Windows, so a file is copied and a directory is left out.
    #[cfg(not(unix))]
    fn write_link(&self, top: &Path, path: &str, target: &str) -> io::Result<()> {
        match self.nodes.get(target) {
            Some(Node::File(bytes)) => write_file(&top.join(path), bytes),
            _ => Ok(()),
        }
    }
}

fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::write(path, bytes)?;
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(true);
    fs::set_permissions(path, permissions)
}
