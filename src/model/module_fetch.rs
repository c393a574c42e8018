//! A request for a remote module, and what came of it. Nothing here can print a token.

use std::{fmt, io, path::PathBuf, time::Duration};

use super::{
    disk_error::DiskError,
    host::Host,
    lookup::Failure,
    module_constraint::ModuleConstraint,
    module_source::{ModuleSource, SourceError},
    version::Version,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleRequest {
    pub source: ModuleSource,
    /// It counts only for a registry source.
    pub constraint: ModuleConstraint,
}

/// What would fetch a source in a real run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fetcher {
    /// `init`, for a module call.
    Engine,
    /// Terragrunt, for a unit's `source`.
    Unit,
    /// Terragrunt, for what a stack copies. That may read any file beside it.
    Stack,
}

/// Who asks for a module.
#[derive(Clone, Debug)]
pub struct Caller {
    pub fetcher: Fetcher,
    /// The directory below which a real run would clone it, since git's settings may depend on that.
    pub dir: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FetchedModule {
    /// The real path of the whole package. A local call in it may not leave this directory.
    pub package: PathBuf,
    /// The real path of the module, which is `package` or inside it.
    pub dir: PathBuf,
    /// For a registry source.
    pub version: Option<Version>,
    /// For a package that came from git, whichever kind of source led there.
    pub commit: Option<String>,
    /// How old the answer is, if it could have changed since and the run is offline.
    pub age: Option<Duration>,
}

/// What was looked for and is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Missing {
    #[error("its host has no module registry")]
    Registry,
    #[error("its registry does not have it")]
    Module,
    #[error("its registry lists the version, and has no download for it")]
    Release,
    #[error("there is no such repository, or it is private")]
    Repository,
    #[error("its repository has no such branch, tag or commit")]
    Reference,
    #[error("there is nothing at that address")]
    File,
    #[error("its URL is not an archive, and does not say where the module is")]
    Location,
    #[error("its package has no such directory")]
    Subdir,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// An archive as it is downloaded, or what git fetches.
    Download,
    /// Everything in a tar archive, all of which has to be inflated.
    Inflated,
    /// The files that are kept.
    Code,
    Entries,
    Depth,
    Redirects,
    /// One run of git.
    Seconds,
}

impl Limit {
    pub const fn maximum(self) -> u64 {
        match self {
            Self::Download => 512 << 20,
            Self::Inflated => 1 << 30,
            Self::Code => 64 << 20,
            Self::Entries => 100_000,
            Self::Depth => 64,
            Self::Redirects => 10,
            Self::Seconds => 600,
        }
    }

    pub fn check(self, amount: u64) -> Result<(), ModuleError> {
        if amount > self.maximum() { Err(ModuleError::PastLimit(self)) } else { Ok(()) }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let maximum = self.maximum();
        match self {
            Self::Download => write!(f, "{} MiB to download", maximum >> 20),
            Self::Inflated => write!(f, "{} MiB once inflated", maximum >> 20),
            Self::Code => write!(f, "{} MiB of configuration files", maximum >> 20),
            Self::Entries => write!(f, "{maximum} files and directories"),
            Self::Depth => write!(f, "{maximum} levels of directories"),
            Self::Redirects => write!(f, "{maximum} pages that lead to another"),
            Self::Seconds => write!(f, "{maximum} seconds for git"),
        }
    }
}

/// Who was asked. Each takes its login from a different place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Server {
    Registry(Host),
    Web(String),
    Git(String),
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Registry(host) => host.fmt(f),
            Self::Web(host) | Self::Git(host) => f.write_str(host),
        }
    }
}

impl Server {
    pub fn failed(&self, failure: Failure) -> ModuleError {
        match failure {
            Failure::Refused(_) => ModuleError::LoginRefused(self.clone()),
            other => ModuleError::Unavailable(self.clone(), other),
        }
    }
}

/// The message completes "the module cannot be read: …".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModuleError {
    #[error("provup does not fetch `{0}` sources")]
    Unsupported(String),
    #[error("{0} wants a login, or refused the one that it was given")]
    LoginRefused(Server),
    #[error("fetching is turned off")]
    TurnedOff,
    #[error("it is not in the cache")]
    NotCached,
    #[error("no release meets its `version`")]
    NoMatchingVersion { newest: Option<Version> },
    #[error(transparent)]
    NotFound(Missing),
    #[error("several directories of its package match the pattern after `//`")]
    AmbiguousSubdir,
    /// The server cannot be reached, or is failing.
    #[error("{0} {1}")]
    Unavailable(Server, Failure),
    /// With the URL's scheme.
    #[error("git needs the helper `git-remote-{0}` for it, and its settings do not allow that for others' URLs")]
    HelperNotAllowed(String),
    #[error("git is not installed")]
    GitMissing,
    /// What git said is not kept: it may quote a URL, or whatever the server sent.
    #[error("`git {0}` failed")]
    GitFailed(&'static str),
    #[error("it is past the limit of {0}")]
    PastLimit(Limit),
    #[error("its entry {0:?} leads out of the package or is not a plain path")]
    UnsafeEntry(String),
    #[error("its archive {0}")]
    BadArchive(&'static str),
    #[error("the location that was given for it cannot be used: {0}")]
    BadLocation(SourceError),
    #[error("it cannot be read or stored: {0}")]
    Disk(DiskError),
}

impl ModuleError {
    /// The next step.
    pub fn help(&self) -> String {
        let text = match self {
            Self::Unsupported(_) | Self::PastLimit(_) => {
                "run `init` or `get` in the root, and provup reads what it fetched"
            }
            Self::LoginRefused(Server::Registry(host)) => return Failure::Refused(401).help(host),
            Self::LoginRefused(Server::Web(host)) => {
                return format!("check the URL's token, or the login for `machine {host}` in ~/.netrc");
            }
            Self::LoginRefused(Server::Git(_)) => {
                "give git a login that needs no prompt: a credential helper, or a key in ssh-agent and a known host"
            }
            Self::TurnedOff => "pass --fetch-modules",
            Self::NotCached => "run once without --offline",
            Self::NoMatchingVersion { newest: Some(newest) } if !newest.is_prerelease() => {
                return format!("change `version`; the newest release is {newest}");
            }
            Self::NoMatchingVersion { .. } => "change `version`; a prerelease is named alone, with no operator",
            Self::NotFound(Missing::Module | Missing::Repository) => "correct the source, or log in if it is private",
            Self::NotFound(Missing::Release) => "choose another version",
            Self::NotFound(Missing::Subdir) => "correct the path after `//`; if it is in a git submodule, run `init`",
            Self::NotFound(_) | Self::AmbiguousSubdir => "correct the source",
            Self::Unavailable(_, Failure::Unreachable(_)) => {
                "check the network, the proxy and the trusted certificates, or pass --offline"
            }
            Self::Unavailable(..) => "try again later, or pass --offline",
            Self::HelperNotAllowed(scheme) => {
                return format!(
                    "run `init` or `get` in the root, and provup reads what it fetched; or, if you trust the helper, run `git config --global protocol.{scheme}.allow always`"
                );
            }
            Self::GitMissing => "install git 2.29 or later, and put it on PATH",
            Self::GitFailed(_) => "clone the repository with git, 2.29 or later, to see why",
            Self::UnsafeEntry(_) | Self::BadArchive(_) | Self::BadLocation(_) => {
                "nothing of it was used; check the source, or tell its publisher"
            }
            Self::Disk(error) => error.help(),
        };
        text.to_owned()
    }
}

impl From<io::Error> for ModuleError {
    fn from(error: io::Error) -> Self {
        Self::Disk(error.into())
    }
}
