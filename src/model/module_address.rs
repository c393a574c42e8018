//! The address of a module in a registry, and of a directory in a package.
//! Holding a value proves that each of its parts is safe in a path.

use std::{fmt, path::Path, str::FromStr};

use super::{engine::Engine, host::Host, serde_as_text};

/// `HOST/NAMESPACE/NAME/SYSTEM`. Unlike a provider's address, it keeps its case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleAddress {
    host: Host,
    path: String,
}

impl ModuleAddress {
    /// From `NAMESPACE/NAME/SYSTEM`.
    pub fn new(host: Host, path: &str) -> Option<Self> {
        let [namespace, name, system] = path.split('/').collect::<Vec<_>>()[..] else { return None };
        let is_name = |name: &str| {
            (1..=64).contains(&name.len())
                && name.trim_matches(['-', '_']) == name
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
        };
        let is_system = is_name(system) && system.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
        (is_name(namespace) && is_name(name) && is_system).then(|| Self { host, path: path.to_owned() })
    }

    /// `None` if the engine takes `text` for some other kind of source.
    pub fn parse(text: &str, engine: Engine) -> Option<Self> {
        let with_host = || {
            let (host, path) = text.split_once('/')?;
            let host: Host = host.parse().ok()?;
            let is_registry = host.as_str().contains('.') && !["github.com", "bitbucket.org"].contains(&host.as_str());
            Self::new(host, path).filter(|_| is_registry)
        };
        Self::new(engine.host(), text).or_else(with_host)
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    /// `NAMESPACE/NAME/SYSTEM`.
    pub fn path(&self) -> &str {
        &self.path
    }
}

impl fmt::Display for ModuleAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.path)
    }
}

/// The parts of a path with `.` and `..` resolved by the text alone. Any `..` that remain come first.
pub fn cleaned(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}

/// Whether joining `part` to a directory names an entry of it on this system, and climbs on none.
pub fn is_plain_name(part: &str) -> bool {
    let forbidden: &[char] = if cfg!(windows) { &['\0', ':'] } else { &['\0'] };
    let climbs = part.split('\\').any(|piece| piece == "..");
    Path::new(part).file_name().is_some_and(|name| name == part) && !climbs && !part.contains(forbidden)
}

/// What follows `//` in a source: a directory in the package, which may hold `*`. Empty for the top.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subdir(String);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the directory after `//` leads out of the package")]
pub struct SubdirError;

impl Subdir {
    pub fn is_top(&self) -> bool {
        self.0.is_empty()
    }

    /// As the `in` of a recipe names it.
    pub fn in_recipes(&self) -> &str {
        if self.is_top() { "." } else { &self.0 }
    }

    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('/')
    }

    pub fn join(&self, inner: &Self) -> Self {
        Self(self.parts().chain(inner.parts()).collect::<Vec<_>>().join("/"))
    }
}

impl FromStr for Subdir {
    type Err = SubdirError;

    fn from_str(text: &str) -> Result<Self, SubdirError> {
        let parts = cleaned(text);
        if parts.iter().all(|part| is_plain_name(part)) { Ok(Self(parts.join("/"))) } else { Err(SubdirError) }
    }
}

impl fmt::Display for Subdir {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(Subdir);
