//! The URL in a module's source, which may hold credentials. Printing one hides them.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::{Position, Url};

use super::module_address::Subdir;

/// The arguments whose values say which code is meant, and are no secret.
const SHOWN: [&str; 7] = ["ref", "depth", "archive", "version", "tag", "digest", "region"];

/// What is escaped in the value of an argument.
pub const IN_ARGUMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'/').remove(b'@');

/// The kinds of archive that the engines unpack, as a file's ending or the value of `archive`.
const ARCHIVES: [&str; 8] = ["zip", "tar.gz", "tgz", "tar.bz2", "tar.tbz2", "tbz2", "tar.xz", "txz"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceUrl(Url);

impl SourceUrl {
    pub fn new(mut url: Url) -> Self {
        url.set_fragment(None);
        Self(url)
    }

    pub fn scheme(&self) -> &str {
        self.0.scheme()
    }

    /// With any port.
    pub fn host(&self) -> &str {
        &self.0[Position::BeforeHost..Position::AfterPort]
    }

    /// The first value of an argument, unless it is empty.
    pub fn argument(&self, name: &str) -> Option<String> {
        let (_, value) = self.0.query_pairs().find(|(key, _)| key == name)?;
        (!value.is_empty()).then(|| value.into_owned())
    }

    /// The URL with its credentials, and without the arguments that are meant for the engine.
    /// The others keep their bytes, which a signature may cover.
    pub fn reveal_without(&self, names: &[&str]) -> Url {
        let kept: Vec<_> = self.pairs().filter(|pair| !has_name(pair, names)).collect();
        let mut url = self.0.clone();
        url.set_query((!kept.is_empty()).then(|| kept.join("&")).as_deref());
        url
    }

    /// The same with another value for an argument, or with none.
    pub fn with_argument(&self, name: &str, value: Option<&str>) -> Self {
        let mut url = self.reveal_without(&[name]);
        if let Some(value) = value {
            let escaped = utf8_percent_encode(value, IN_ARGUMENT);
            let pairs: Vec<_> =
                url.query().map(String::from).into_iter().chain([format!("{name}={escaped}")]).collect();
            url.set_query(Some(&pairs.join("&")));
        }
        Self(url)
    }

    /// Whether the engines unpack what is there. Otherwise they ask it where the module is.
    pub fn is_archive(&self) -> bool {
        match self.argument("archive") {
            Some(kind) => ARCHIVES.contains(&kind.as_str()),
            None => ARCHIVES.iter().any(|kind| self.0.path().ends_with(&format!(".{kind}"))),
        }
    }

    /// Whether the two differ only in how they spell their arguments and escape their paths.
    pub fn means(&self, other: &Self) -> bool {
        let meaning = |url: &Url| {
            let mut arguments: Vec<_> = url.query_pairs().into_owned().collect();
            arguments.sort();
            (percent_decode_str(&url[..Position::AfterPath]).collect::<Vec<_>>(), arguments)
        };
        meaning(&self.0) == meaning(&other.0)
    }

    /// The URL as a source writes it, with `***` for any arguments that are hidden.
    pub fn shown_with(&self, subdir: &Subdir) -> String {
        let mut text = without_login(&self.0)[..Position::AfterPath].to_owned();
        if !subdir.is_top() {
            text += &format!("//{subdir}");
        }
        let (mut shown, hidden): (Vec<_>, Vec<_>) = self.pairs().partition(|pair| has_name(pair, &SHOWN));
        if !hidden.is_empty() {
            shown.push("***");
        }
        if shown.is_empty() { text } else { format!("{text}?{}", shown.join("&")) }
    }

    fn pairs(&self) -> impl Iterator<Item = &str> {
        self.0.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty())
    }
}

fn has_name(pair: &str, names: &[&str]) -> bool {
    pair.split_once('=').is_some_and(|(name, _)| names.contains(&name))
}

fn is_ssh(url: &Url) -> bool {
    ["ssh", "git+ssh", "ssh+git"].contains(&url.scheme())
}

/// Over HTTP the user's name may itself be a token. Over SSH it is part of the address, and for CodeCommit a profile.
pub fn without_login(url: &Url) -> Url {
    let mut url = url.clone();
    // These fail only for a URL that can have no login.
    let _ = url.set_password(None);
    if !is_ssh(&url) && url.scheme() != "codecommit" {
        let _ = url.set_username("");
    }
    url
}

impl fmt::Debug for SourceUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.shown_with(&Subdir::default()))
    }
}

/// A git repository and a `ref` in it. Holding one proves that neither can be taken for an option,
/// a refspec or a command.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GitUrl(SourceUrl);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GitUrlError {
    #[error("git is not used over this transport")]
    Transport,
    #[error("the repository's host or user is not a plain name")]
    Host,
    #[error("`ref` is not the name of a branch, tag or commit")]
    Reference,
}

/// Whether `rest` completes `codecommit:` to `codecommit::REGION://[PROFILE@]REPOSITORY`.
fn is_regional_codecommit(rest: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-@".contains(c))
    };
    let parts = rest.strip_prefix(':').and_then(|rest| rest.split_once("://"));
    parts.is_some_and(|(region, repository)| is_name(region) && is_name(repository))
}

impl GitUrl {
    pub fn new(source: SourceUrl) -> Result<Self, GitUrlError> {
        let url = &source.0;
        let is_plain = |text: &str, signs: &str| {
            !text.starts_with('-') && text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
        };
        let host = url.host_str().unwrap_or_default();
        let user = percent_decode_str(url.username()).decode_utf8_lossy();
        let is_reference = |name: String| {
            !name.starts_with(['-', '+'])
                && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
                && !name.contains("..")
                && !name.contains("@{")
        };
        // Over HTTP a login goes into a header. Otherwise it may reach the command line of `ssh`.
        let is_http = ["https", "http"].contains(&url.scheme());
        let has_plain_login =
            is_http || (is_plain(&user, "._-+@=") && is_plain(url.password().unwrap_or_default(), "._-"));
        let is_regional = url.scheme() == "codecommit" && url.cannot_be_a_base();
        let has_no_host = url.scheme() == "file" || is_regional;
        // These two of git's own helpers take a command or a file descriptor for an address.
        if ["ext", "fd"].contains(&url.scheme()) || (is_regional && !is_regional_codecommit(url.path())) {
            Err(GitUrlError::Transport)
        } else if host.is_empty() != has_no_host || !is_plain(host, "._-:[]") || !has_plain_login {
            Err(GitUrlError::Host)
        } else if !source.argument("ref").is_none_or(is_reference) {
            Err(GitUrlError::Reference)
        } else {
            Ok(Self(source))
        }
    }

    pub fn url(&self) -> &SourceUrl {
        &self.0
    }

    /// Whether git hands the URL to a program such as `git-remote-codecommit`.
    pub fn needs_helper(&self) -> bool {
        !is_ssh(&self.0.0) && !["https", "http", "git", "file"].contains(&self.0.scheme())
    }

    /// What git is given, with any credentials.
    pub fn reveal_remote(&self) -> Url {
        self.0.reveal_without(&["ref", "depth", "sshkey"])
    }

    /// `None` for the default branch.
    pub fn reference(&self) -> Option<String> {
        self.0.argument("ref")
    }
}
