//! Fetches one commit of a git repository and reads its files from the objects.
//! Nothing is checked out, so no filter, attribute or submodule comes into play.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{
    contents,
    contents::{Contents, Keep},
    git_process::Git,
    store::{CachedPackage, Key, Store},
};
use crate::model::{
    module_fetch::{Caller, Limit, Missing, ModuleError},
    source_url::GitUrl,
};

const FETCHED: &str = "refs/provup/fetched";
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_commit(text: &str) -> bool {
    [40, 64].contains(&text.len()) && is_hex(text)
}

pub fn package(store: &Store, url: &GitUrl, caller: &Caller, is_offline: bool) -> Result<CachedPackage, ModuleError> {
    let reference = url.reference().unwrap_or_else(|| "HEAD".to_owned());
    let key = Key::Git(url.reveal_remote(), reference.clone()).keeping(Keep::for_caller(caller));
    // A short hexadecimal name may be a branch, until it has once turned out to be a commit.
    let was_commit =
        |stored: CachedPackage| stored.commit.is_some_and(|commit| commit.starts_with(&reference.to_lowercase()));
    let may_be_commit = reference.len() >= 7 && is_hex(&reference);
    let is_immutable = is_commit(&reference) || (may_be_commit && store.immutable(&key).is_some_and(was_commit));
    store.resolve(key, is_immutable, (!is_offline).then_some(|| fetch(store, url, &reference, caller)))
}

fn fetch(store: &Store, url: &GitUrl, reference: &str, caller: &Caller) -> Result<CachedPackage, ModuleError> {
    let keep = Keep::for_caller(caller);
    let git = Git::new(url, caller, store)?;
    let remote = url.reveal_remote();
    let by_commit = |commit: &str| Key::Git(remote.clone(), commit.to_owned()).keeping(keep);
    let listed = if is_commit(reference) { None } else { find_ref(&git, remote.as_str(), reference)? };
    if let Some(stored) = listed.as_ref().and_then(|listed| store.immutable(&by_commit(&listed.commit))) {
        return Ok(stored);
    }
    let id = listed.as_ref().map_or(reference, |listed| &listed.commit);
    if id.len() < 4 || !is_hex(id) {
        return Err(ModuleError::NotFound(Missing::Reference));
    }
    let format = if id.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
    git.init(format)?;
    let revision = match &listed {
        Some(listed) => fetch_ref(&git, remote.as_str(), &listed.name)?,
        None => fetch_commit(&git, remote.as_str(), reference)?,
    };
    let commit = match git.run("rev-parse", &["--verify", &format!("{revision}^{{commit}}")]) {
        Err(ModuleError::GitFailed(_)) => return Err(ModuleError::NotFound(Missing::Reference)),
        other => String::from_utf8_lossy(&other?).trim().to_owned(),
    };
    let stored = store.add(&read_tree(&git, &commit, keep)?, Some(commit.clone()))?;
    store.write(&by_commit(&commit), &stored);
    Ok(stored)
}

struct ListedRef {
    name: String,
    commit: String,
}

/// Asks the remote what `reference` is now. As in a clone, a tag wins over a branch.
fn find_ref(git: &Git, remote: &str, reference: &str) -> Result<Option<ListedRef>, ModuleError> {
    let branch = reference.strip_prefix("origin/").unwrap_or(reference);
    let names = [
        reference.to_owned(),
        format!("refs/{reference}"),
        format!("refs/tags/{reference}"),
        format!("refs/heads/{reference}"),
        format!("refs/heads/{branch}"),
    ];
    let peeled = names.clone().map(|name| name + "^{}");
    // These spare a server the listing of every pull request.
    let kinds: &[&str] =
        if reference == "HEAD" || reference.starts_with("refs/") { &[] } else { &["--heads", "--tags"] };
    let mut arguments = [kinds, &["--", remote]].concat();
    arguments.extend(names.iter().chain(&peeled).map(String::as_str));
    let output = git.run("ls-remote", &arguments)?;
    let output = String::from_utf8_lossy(&output);
    let lines = output.lines().filter_map(|line| line.split_once('\t')).filter(|(id, _)| is_commit(id));
    let ids: HashMap<_, _> = lines.map(|(id, name)| (name, id)).collect();
    Ok(names.iter().zip(&peeled).find_map(|(name, peeled)| {
        let commit = ids.get(peeled.as_str()).or(ids.get(name.as_str()))?;
        Some(ListedRef { name: name.clone(), commit: commit.to_string() })
    }))
}

/// No remote is stored and no `FETCH_HEAD` is written, so the URL reaches no file.
fn run_fetch(git: &Git, options: &[&str], remote: &str, refspecs: &[&str]) -> Result<(), ModuleError> {
    let always = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"];
    git.run("fetch", &[&always, options, &["--", remote], refspecs].concat()).map(drop)
}

/// Returns the name of what was fetched. A server of plain files cannot send a shallow history.
fn fetch_ref(git: &Git, remote: &str, name: &str) -> Result<&'static str, ModuleError> {
    let refspec = format!("+{name}:{FETCHED}");
    match run_fetch(git, &["--depth=1"], remote, &[&refspec]) {
        Err(ModuleError::GitFailed(_)) => run_fetch(git, &[], remote, &[&refspec])?,
        other => other?,
    }
    Ok(FETCHED)
}

/// Not every server hands out a commit by its id, and none does by an abbreviation.
fn fetch_commit<'a>(git: &Git, remote: &str, id: &'a str) -> Result<&'a str, ModuleError> {
    match is_commit(id).then(|| run_fetch(git, &["--depth=1"], remote, &[id])) {
        None | Some(Err(ModuleError::GitFailed(_))) => {
            run_fetch(git, &[], remote, &["+refs/heads/*:refs/provup/heads/*", "+refs/tags/*:refs/provup/tags/*"])?
        }
        Some(other) => other?,
    }
    Ok(id)
}

struct Blob<'a> {
    path: String,
    id: &'a str,
    size: u64,
}

fn read_tree(git: &Git, commit: &str, keep: Keep) -> Result<Contents, ModuleError> {
    let listing = git.run("ls-tree", &["-r", "-l", "-z", commit])?;
    let listing = String::from_utf8_lossy(&listing);
    let mut contents = Contents::default();
    let mut files = Vec::new();
    let mut links = Vec::new();
    for line in listing.split_terminator('\0') {
        let (facts, name) = line.split_once('\t').ok_or(ModuleError::GitFailed("ls-tree"))?;
        let Some(path) = contents.check_entry(name)? else { continue };
        // A submodule is not a blob. It gets no directory, so that a call into it is seen to be unread.
        if let [mode, "blob", id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] {
            let blob = Blob { path, id, size: size.parse().or(Err(ModuleError::GitFailed("ls-tree")))? };
            if mode == "120000" { links.push(blob) } else { files.push(blob) }
        }
    }
    let links = resolve_links(git, &links)?;
    // A stack copies only the directory of a unit or of another stack, so the rest of a large repository is left out.
    let copied: HashSet<_> = files.iter().filter_map(|file| terragrunt_dir(&file.path)).collect();
    let is_copied = |path: &str| Path::new(path).ancestors().any(|dir| copied.contains(dir));
    let mut code_targets = HashSet::new();
    let mut data_targets = HashSet::new();
    for (path, target) in &links {
        if contents::is_code(path) {
            code_targets.insert(target);
        } else if is_copied(path) {
            data_targets.insert(Path::new(target));
        }
    }
    let is_data = |path: &str| is_copied(path) || Path::new(path).ancestors().any(|path| data_targets.contains(path));
    files.retain(|file| {
        contents.wants(&file.path, file.size)
            || code_targets.contains(&file.path)
            || (keep.keeps_data_file(file.size) && is_data(&file.path))
    });
    for (file, bytes) in files.iter().zip(read_blobs(git, &files)?) {
        contents.add_file(&file.path, file.size, &mut &bytes[..])?;
    }
    for (path, target) in &links {
        if !contents.add_link(path, target)? && contents::is_code(path) {
            return Err(contents::unsafe_entry(path));
        }
    }
    Ok(contents)
}

/// The directory of `path`, if that is the file of a Terragrunt unit or stack.
fn terragrunt_dir(path: &str) -> Option<PathBuf> {
    let (dir, name) = path.rsplit_once('/').unwrap_or(("", path));
    (name.starts_with("terragrunt.") && contents::is_code(name)).then(|| dir.into())
}

fn read_blobs(git: &Git, blobs: &[Blob]) -> Result<Vec<Vec<u8>>, ModuleError> {
    if blobs.is_empty() {
        return Ok(Vec::new());
    }
    Limit::Code.check(blobs.iter().fold(0, |sum, blob| blob.size.saturating_add(sum)))?;
    let ids: String = blobs.iter().flat_map(|blob| [blob.id, "\n"]).collect();
    let output = git.run_with_input("cat-file", &["--batch"], &ids)?;
    let mut rest = &output[..];
    let mut next_blob = |blob: &Blob| {
        let body = rest.strip_prefix(format!("{} blob {}\n", blob.id, blob.size).as_bytes())?;
        let (bytes, after) = body.split_at_checked(blob.size as usize)?;
        rest = after.strip_prefix(b"\n")?;
        Some(bytes.to_vec())
    };
    blobs.iter().map(|blob| next_blob(blob).ok_or(ModuleError::GitFailed("cat-file"))).collect()
}

/// Each link's path, and where it ends up. One that leaves the package is left out, unless it stands for
/// a configuration file: without that, the module would seem to have been read.
fn resolve_links(git: &Git, links: &[Blob]) -> Result<Vec<(String, String)>, ModuleError> {
    const MAX_TARGET: u64 = 1024;
    let targets = read_blobs(git, links)?;
    let short = links.iter().zip(&targets).filter(|(link, _)| link.size <= MAX_TARGET);
    let targets = short.filter_map(|(link, target)| Some((link.path.as_str(), str::from_utf8(target).ok()?))).collect();
    let mut resolved = Vec::new();
    for link in links {
        match follow(&link.path, &targets).filter(|end| *end != link.path) {
            Some(end) => resolved.push((link.path.clone(), end)),
            None if contents::is_code(&link.path) => return Err(contents::unsafe_entry(&link.path)),
            None => {}
        }
    }
    Ok(resolved)
}

/// `path` with every link in it followed. `None` if that leaves the package or goes round in circles.
fn follow(path: &str, targets: &HashMap<&str, &str>) -> Option<String> {
    let mut remaining: Vec<_> = path.rsplit('/').collect();
    let mut resolved = Vec::new();
    let mut followed = 0;
    while let Some(part) = remaining.pop() {
        match part {
            "" | "." => continue,
            ".." => {
                resolved.pop()?;
            }
            name => resolved.push(name),
        }
        if let Some(target) = targets.get(resolved.join("/").as_str()) {
            followed += 1;
            if followed > MAX_LINKS || target.starts_with('/') {
                return None;
            }
            resolved.pop();
            remaining.extend(target.rsplit('/'));
        }
    }
    Some(resolved.join("/"))
}
