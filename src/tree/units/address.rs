//! What the text of a `source` means to Terragrunt.

use std::path::{Path, PathBuf};

use url::Url;

use crate::os::paths;

const GIT_HOSTS: [&str; 3] = ["github.com/", "gitlab.com/", "bitbucket.org/"];

/// Remote text may hold credentials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// `dir` is the module. Terragrunt copies all of `top`, the part before `//`, so calls may reach that far.
    Local { top: PathBuf, dir: PathBuf },
    /// `tfr://HOST/NAMESPACE/NAME/SYSTEM//SUBDIR?version=VERSION`. With no host, it is the engine's own registry.
    Registry { host: Option<String>, module: String, version: Option<String>, subdir: Option<String> },
    /// As a module call would spell it.
    Remote(String),
}

impl Address {
    pub fn parse(text: &str, unit_dir: &Path) -> Self {
        if let Some(rest) = text.strip_prefix("tfr://") {
            return registry(rest);
        }
        if let Some(source) = text.strip_prefix("git::").and_then(|rest| relative_git(rest, unit_dir)) {
            return Self::Remote(source);
        }
        if is_remote(text) {
            return Self::Remote(remote(text));
        }
        let path = text.trim_start_matches("file::");
        let path = path.strip_prefix("file://").unwrap_or(path);
        let (top, subdir) = split_subdir(path.split_once('?').map_or(path, |(path, _)| path));
        let top = paths::joined(unit_dir, top);
        Self::Local { dir: paths::joined(&top, subdir.unwrap_or_default()), top }
    }
}

/// Whether every source that begins with `text` lies elsewhere. Unlike the engines, Terragrunt takes a bare
/// `a/b/c` for a directory.
pub fn is_remote(text: &str) -> bool {
    let is_scheme = |word: &str| word != "file" && !word.is_empty() && word.chars().all(char::is_alphanumeric);
    let first = text.split('/').next().unwrap_or_default();
    ["::", "://"].iter().any(|mark| text.split_once(mark).is_some_and(|(word, _)| is_scheme(word)))
        || GIT_HOSTS.iter().any(|host| text.starts_with(host))
        || (first.starts_with("git@") && first.contains(':'))
        || first.ends_with(".amazonaws.com")
        || first.ends_with(".googleapis.com")
}

/// The source with a `file://` URL, if `rest`, which follows `git::`, is a path from the unit. The engines refuse one.
fn relative_git(rest: &str, unit_dir: &Path) -> Option<String> {
    let (path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
    let first = path.split('/').next().unwrap_or_default();
    if first.is_empty() || first.contains(':') || is_remote(path) {
        return None;
    }
    let (repository, subdir) = split_subdir(path);
    let url = Url::from_file_path(paths::joined(unit_dir, repository)).ok()?;
    Some(match subdir {
        Some(subdir) => format!("git::{url}//{subdir}{query}"),
        None => format!("git::{url}{query}"),
    })
}

fn split_subdir(path: &str) -> (&str, Option<&str>) {
    match path.split_once("//") {
        Some((top, subdir)) => (top, Some(subdir.trim_matches('/')).filter(|subdir| !matches!(*subdir, "" | "."))),
        None => (path, None),
    }
}

fn registry(rest: &str) -> Address {
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (host, path) = path.split_once('/').unwrap_or((path, ""));
    let (module, subdir) = split_subdir(path);
    let version = url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == "version");
    Address::Registry {
        host: (!host.is_empty()).then(|| host.to_owned()),
        module: module.trim_matches('/').to_owned(),
        version: version.map(|(_, version)| version.into_owned()),
        subdir: subdir.map(String::from),
    }
}

/// Terragrunt clones a web address on a well-known git host, and knows GitLab's short form, unlike the engines.
fn remote(text: &str) -> String {
    let bare = ["https://", "http://", "git::"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
    if !GIT_HOSTS.iter().any(|host| bare.starts_with(host)) {
        return text.to_owned();
    }
    if !bare.starts_with("gitlab.com/") {
        return bare.to_owned();
    }
    let (path, query) = bare.split_at(bare.find('?').unwrap_or(bare.len()));
    let (path, subdir) = split_subdir(path);
    let names: Vec<_> = path.split('/').collect();
    let (repository, inside) = names.split_at(names.len().min(3));
    let subdir = inside.iter().copied().chain(subdir).collect::<Vec<_>>().join("/");
    let separator = if subdir.is_empty() { "" } else { "//" };
    format!("git::https://{}.git{separator}{subdir}{query}", repository.join("/").trim_end_matches(".git"))
}
