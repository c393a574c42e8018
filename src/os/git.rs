//! Asks the user's `git` what has changed in a checkout.

use std::{
    collections::HashSet,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run git: {0}")]
    CannotRun(std::io::Error),
    #[error("{} is not in a git repository", .0.display())]
    NoRepository(PathBuf),
    #[error("git knows no commit `{reference}`{}", if *is_shallow { ", and this clone is shallow" } else { "" })]
    NoCommit { reference: String, is_shallow: bool },
    #[error("`git {0}` failed: {1}")]
    Failed(&'static str, String),
}

fn prepared(top: &Path, command: &str, arguments: &[&str]) -> Command {
    let mut git = Command::new("git");
    git.current_dir(top).args(["--no-optional-locks", "-c", "core.fsmonitor=false", command]).args(arguments);
    git
}

fn git(top: &Path, command: &'static str, arguments: &[&str]) -> Result<String, GitError> {
    let output = prepared(top, command, arguments).stdin(Stdio::null()).output().map_err(GitError::CannotRun)?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().to_owned();
        return Err(GitError::Failed(command, complaint));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The files that differ from `reference`, or from where the history forks from it: committed or not, deleted ones and
/// untracked ones included. `top` is the top of the repository.
pub fn changed_since(top: &Path, reference: &str) -> Result<Vec<PathBuf>, GitError> {
    let is_shallow = git(top, "rev-parse", &["--is-shallow-repository"])?.trim() == "true";
    let commit = git(top, "rev-parse", &["--verify", "--end-of-options", &format!("{reference}^{{commit}}")])
        .map_err(|_| GitError::NoCommit { reference: reference.to_owned(), is_shallow })?;
    // A shallow clone may lack the fork, and then all that differs counts.
    let base = git(top, "merge-base", &[commit.trim(), "HEAD"]).unwrap_or(commit);
    let tracked = git(top, "diff", &["--name-only", "--no-renames", "--no-ext-diff", "-z", base.trim(), "--"])?;
    let untracked = git(top, "ls-files", &["--others", "--exclude-standard", "-z"])?;
    Ok(tracked.split_terminator('\0').chain(untracked.split_terminator('\0')).map(|name| top.join(name)).collect())
}

/// The tracked files that are as the last commit has them. `top` is the top of the repository.
pub fn committed(top: &Path) -> Result<HashSet<PathBuf>, GitError> {
    let tracked = git(top, "ls-files", &["-z"])?;
    let changed: HashSet<_> = changed_since(top, "HEAD")?.into_iter().collect();
    Ok(tracked.split_terminator('\0').map(|name| top.join(name)).filter(|file| !changed.contains(file)).collect())
}

/// Those of `files` that are not tracked, and that `git add` would pass over. They need not exist.
pub fn ignored(top: &Path, files: &[PathBuf]) -> Result<Vec<PathBuf>, GitError> {
    let names: String =
        files.iter().filter_map(|file| Some(format!("{}\0", file.strip_prefix(top).ok()?.to_str()?))).collect();
    let mut git = prepared(top, "check-ignore", &["--stdin", "-z"]);
    let mut git =
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(GitError::CannotRun)?;
    let input = git.stdin.take();
    let output = thread::scope(|scope| {
        scope.spawn(|| input.map(|mut input| input.write_all(names.as_bytes())));
        git.wait_with_output().map_err(GitError::CannotRun)
    })?;
    Ok(String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(|name| top.join(name)).collect())
}
