//! The `source` of a module call, in every spelling that the engines take. Printing one hides credentials.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use url::Url;

use super::{
    engine::Engine,
    host::Host,
    module_address,
    module_address::{ModuleAddress, Subdir, SubdirError},
    source_url::{GitUrl, GitUrlError, SourceUrl},
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ModuleSource {
    /// Relative to the caller, and part of its package. It is cleaned, and begins with `./` or `../`.
    Local(String),
    /// An absolute path or a `file://` URL. The engines link to it, and take it for a package of its own.
    Absolute {
        package: PathBuf,
        subdir: Subdir,
    },
    Registry {
        address: ModuleAddress,
        subdir: Subdir,
    },
    Git {
        url: GitUrl,
        subdir: Subdir,
    },
    /// An archive over HTTP or on this machine, or a page that says where the module is.
    Archive {
        url: SourceUrl,
        subdir: Subdir,
    },
    /// What only an engine can fetch. `kind` is `s3`, `gcs`, `hg`, `oci` and so on.
    Unsupported {
        kind: String,
        url: SourceUrl,
        subdir: Subdir,
    },
}

/// No message quotes the source, which may hold a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SourceError {
    #[error("it is not a registry address or a URL, and a local path begins with `./` or `../`")]
    Unrecognised,
    #[error("it is not a valid URL")]
    Url,
    #[error(transparent)]
    Subdir(#[from] SubdirError),
    #[error(transparent)]
    Git(#[from] GitUrlError),
}

impl ModuleSource {
    /// As code for `engine` would write it, with no credentials.
    pub fn spelled(&self, engine: Engine) -> String {
        let shown = self.to_string();
        shown.strip_prefix(&format!("{}/", engine.host())).map_or(shown.clone(), String::from)
    }

    pub fn parse(text: &str, engine: Engine) -> Result<Self, SourceError> {
        if text.contains(char::is_control) {
            return Err(SourceError::Unrecognised);
        }
        if ["./", "../", ".\\", "..\\"].iter().any(|prefix| text.starts_with(prefix)) {
            let path = module_address::cleaned(&text.replace('\\', "/")).join("/");
            return Ok(Self::Local(match path.as_str() {
                ".." => "../".to_owned(),
                _ if path.starts_with("../") => path,
                _ => format!("./{path}"),
            }));
        }
        let (package, subdir) = split_subdir(text)?;
        match ModuleAddress::parse(&package, engine) {
            Some(address) => Ok(Self::Registry { address, subdir }),
            None => Self::remote(&package, subdir),
        }
    }

    /// From `NAMESPACE/NAME/SYSTEM[//SUBDIR]` on any host, as Terragrunt's `tfr://` names a module.
    pub fn registry(host: Host, path: &str) -> Result<Self, SourceError> {
        let (path, subdir) = split_subdir(path)?;
        Ok(Self::Registry { address: ModuleAddress::new(host, &path).ok_or(SourceError::Unrecognised)?, subdir })
    }

    fn remote(package: &str, subdir: Subdir) -> Result<Self, SourceError> {
        let (forced, package) = match package.split_once("::") {
            Some((kind, rest)) if is_word(kind, "") => (Some(kind), rest),
            _ => (None, package),
        };
        let (detected, url) = match package.split_once("://") {
            Some((scheme, _)) if is_word(scheme, "+-.") => (None, package.to_owned()),
            Some((scheme, _)) if forced == Some("git") && scheme.starts_with("codecommit::") => {
                (None, package.to_owned())
            }
            _ => expand_shorthand(package, forced == Some("git"))?,
        };
        let (url, outer) = split_subdir(&url)?;
        let subdir = outer.join(&subdir);
        let parsed = Url::parse(&url).map_err(|_| SourceError::Url)?;
        let url = SourceUrl::new(parsed.clone());
        Ok(match (forced.or(detected).unwrap_or(parsed.scheme()), parsed.scheme()) {
            ("git", _) => Self::Git { url: GitUrl::new(url)?, subdir },
            ("http" | "https", "http" | "https") => Self::Archive { url, subdir },
            ("file", "file") if url.is_archive() => Self::Archive { url, subdir },
            ("file", "file") => Self::Absolute { package: parsed.to_file_path().or(Err(SourceError::Url))?, subdir },
            (kind, _) => Self::Unsupported { kind: kind.to_owned(), url, subdir },
        })
    }

    /// The same source without its `//subdir`.
    pub fn package(&self) -> Self {
        self.with_subdir(Subdir::default())
    }

    pub fn subdir(&self) -> Subdir {
        match self {
            Self::Local(_) => Subdir::default(),
            Self::Absolute { subdir, .. }
            | Self::Registry { subdir, .. }
            | Self::Git { subdir, .. }
            | Self::Archive { subdir, .. }
            | Self::Unsupported { subdir, .. } => subdir.clone(),
        }
    }

    /// Another directory of the same package.
    pub fn with_subdir(&self, other: Subdir) -> Self {
        let mut whole = self.clone();
        match &mut whole {
            Self::Local(_) => {}
            Self::Absolute { subdir, .. }
            | Self::Registry { subdir, .. }
            | Self::Git { subdir, .. }
            | Self::Archive { subdir, .. }
            | Self::Unsupported { subdir, .. } => *subdir = other,
        }
        whole
    }

    /// Whether `recorded`, a `Source` in `.terraform/modules/modules.json`, is this source.
    /// 0.12 records a source as it was written, and later engines expand it.
    pub fn is_recorded_as(&self, recorded: &str, engine: Engine) -> bool {
        let Ok(recorded) = Self::parse(recorded, engine) else { return false };
        match (self.url_parts(), recorded.url_parts()) {
            (Some((kind, url, subdir)), Some((other_kind, other_url, other_subdir))) => {
                kind == other_kind && url.means(other_url) && subdir == other_subdir
            }
            _ => *self == recorded,
        }
    }

    /// The kind, URL and directory of a source that has a URL.
    fn url_parts(&self) -> Option<(&str, &SourceUrl, &Subdir)> {
        match self {
            Self::Git { url, subdir } => Some(("git", url.url(), subdir)),
            Self::Archive { url, subdir } => Some((url.scheme(), url, subdir)),
            Self::Unsupported { kind, url, subdir } => Some((kind, url, subdir)),
            Self::Local(_) | Self::Absolute { .. } | Self::Registry { .. } => None,
        }
    }
}

fn is_word(text: &str, signs: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
}

/// Splits before the `?`, if there is one.
fn split_query(text: &str) -> (&str, &str) {
    text.split_at(text.find('?').unwrap_or(text.len()))
}

/// Takes `//SUBDIR` out of a source. The query follows it, and belongs to the package.
fn split_subdir(text: &str) -> Result<(String, Subdir), SubdirError> {
    let (path, query) = split_query(text);
    let (scheme, rest) = path.split_at(path.find("://").map_or(0, |at| at + "://".len()));
    let (package, subdir) = rest.split_once("//").unwrap_or((rest, ""));
    Ok((format!("{scheme}{package}{query}"), subdir.parse()?))
}

/// The kind and the URL that a source with no scheme stands for.
fn expand_shorthand(text: &str, is_git: bool) -> Result<(Option<&'static str>, String), SourceError> {
    let (path, query) = split_query(text);
    let repository = |path: &str| format!("https://{}.git", path.strip_suffix(".git").unwrap_or(path));
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    let ssh = path.split_once(':').filter(|(login, _)| login.starts_with("git@") || (is_git && login.contains('@')));
    let (kind, url) = if Path::new(path).is_absolute() {
        (None, Url::from_file_path(path).or(Err(SourceError::Url))?.into())
    } else if first == "github.com" {
        let mut parts = rest.splitn(3, '/');
        let (owner, name) = parts.next().zip(parts.next()).ok_or(SourceError::Unrecognised)?;
        let subdir = parts.next().unwrap_or_default();
        (Some("git"), format!("{}//{subdir}", repository(&format!("{first}/{owner}/{name}"))))
    } else if first == "bitbucket.org" {
        (Some("git"), repository(path))
    } else if let Some((login, path)) = ssh {
        // In this form nothing is an escape, and git decodes the URL that is made of it.
        let path = path.strip_prefix('/').unwrap_or(path).replace('%', "%25").replace('#', "%23");
        (Some("git"), format!("ssh://{login}/{path}"))
    } else if first.ends_with("googleapis.com") {
        (Some("gcs"), format!("https://www.googleapis.com/{rest}"))
    } else {
        let labels = first.strip_suffix(".amazonaws.com").ok_or(SourceError::Unrecognised)?;
        let url = match labels.split('.').collect::<Vec<_>>()[..] {
            [region] => format!("https://{region}.amazonaws.com/{rest}"),
            [bucket, region] => format!("https://{region}.amazonaws.com/{bucket}/{rest}"),
            [bucket, "s3", region] => format!("https://s3.{region}.amazonaws.com/{bucket}/{rest}"),
            _ => return Err(SourceError::Url),
        };
        (Some("s3"), url)
    };
    Ok((kind, url + query))
}

impl fmt::Display for ModuleSource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let inside = |subdir: &Subdir| if subdir.is_top() { String::new() } else { format!("//{subdir}") };
        let with_url = |kind: &str, url: &SourceUrl, subdir| match kind == url.scheme() {
            true => url.shown_with(subdir),
            false => format!("{kind}::{}", url.shown_with(subdir)),
        };
        f.pad(&match self {
            Self::Local(path) => path.clone(),
            Self::Absolute { package, subdir } => format!("{}{}", package.display(), inside(subdir)),
            Self::Registry { address, subdir } => format!("{address}{}", inside(subdir)),
            Self::Git { url, subdir } => with_url("git", url.url(), subdir),
            Self::Archive { url, subdir } => url.shown_with(subdir),
            Self::Unsupported { kind, url, subdir } => with_url(kind, url, subdir),
        })
    }
}

impl fmt::Debug for ModuleSource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<ModuleSource, SourceError> {
        ModuleSource::parse(text, Engine::Terraform)
    }

    #[test]
    fn every_spelling_is_expanded_as_the_engines_record_it() {
        for (written, recorded) in [
            ("./a/../b/", "./b"),
            ("..\\a", "../a"),
            ("./..", "../"),
            ("Acme/net_2/aws//sub/./", "registry.terraform.io/Acme/net_2/aws//sub"),
            ("Example.com:8443/a/b/c", "example.com:8443/a/b/c"),
            ("github.com/a/b", "git::https://github.com/a/b.git"),
            ("github.com/a/b/c//d?ref=x/y", "git::https://github.com/a/b.git//c/d?ref=x/y"),
            ("git::github.com/a/b.git?depth=1&ref=v1", "git::https://github.com/a/b.git?depth=1&ref=v1"),
            ("bitbucket.org/a/b//c", "git::https://bitbucket.org/a/b.git//c"),
            ("git@example.com:a/b.git//c?ref=v1", "git::ssh://git@example.com/a/b.git//c?ref=v1"),
            ("git::me@example.com:/b.git", "git::ssh://me@example.com/b.git"),
            ("git::ssh://git@example.com:2222/b", "git::ssh://git@example.com:2222/b"),
            ("git@example.com:v3/My%20Team/b", "git::ssh://git@example.com/v3/My%2520Team/b"),
            ("git::ssh://git@example.com/My%20Team/b", "git::ssh://git@example.com/My%20Team/b"),
            ("git::codecommit://dev@Net//c?ref=v1", "git::codecommit://dev@Net//c?ref=v1"),
            ("git::codecommit::eu-west-1://dev@Net//c?ref=v1", "git::codecommit::eu-west-1://dev@Net//c?ref=v1"),
            ("git://example.com/b", "git://example.com/b"),
            ("git::/srv/b//c", "git::file:///srv/b//c"),
            ("https://example.com/a.zip///*", "https://example.com/a.zip//*"),
            ("/srv/a.tgz", "file:///srv/a.tgz"),
            ("file:///srv/my%20a//b", "/srv/my a//b"),
            ("b.s3-eu-west-1.amazonaws.com/a.zip", "s3::https://s3-eu-west-1.amazonaws.com/b/a.zip"),
            ("b.s3.eu-west-1.amazonaws.com/a.zip", "s3::https://s3.eu-west-1.amazonaws.com/b/a.zip"),
            ("www.googleapis.com/storage/v1/b/a.zip", "gcs::https://www.googleapis.com/storage/v1/b/a.zip"),
            ("hg::http://example.com/a?ref=1", "hg::http://example.com/a?ref=1"),
            ("oci://example.com/a//b?tag=1", "oci://example.com/a//b?tag=1"),
        ] {
            let source = parse(written).unwrap();
            assert_eq!(source.to_string(), recorded);
            assert!([written, recorded].iter().all(|text| source.is_recorded_as(text, Engine::Terraform)), "{written}");
        }
        let tfr = ModuleSource::registry(Host::Tofu, "a/b/c//d");
        assert_eq!(tfr, ModuleSource::parse("a/b/c//d", Engine::Tofu));
    }

    #[test]
    fn a_record_of_other_code_does_not_match() {
        let matches = |source, recorded| parse(source).unwrap().is_recorded_as(recorded, Engine::Terraform);
        assert!(matches("git@a.test:b?ref=x/y&depth=1", "git::ssh://git@a.test/b?depth=1&ref=x%2Fy"));
        assert!(!matches("github.com/a/b?ref=v2", "git::https://github.com/a/b.git?ref=v1"));
        assert!(!matches("github.com/a/b//c", "git::https://github.com/a/b.git"));
        assert!(!matches("https://a.test/m.zip?id=1", "https://a.test/m.zip?id=2"));
        assert!(!matches("git::https://a.test/m", "https://a.test/m"));
        assert!(!matches("a/b/c", "registry.opentofu.org/a/b/c"));
    }

    #[test]
    fn what_could_steer_git_or_leave_the_package_is_refused() {
        for text in [
            "",
            "modules/x",
            "a/b/C",
            "localhost/a/b/c",
            "github.com/a",
            "git::../x",
            "a/b/c//..",
            "a/b/c//d/../../e",
            "https://a.test/m.zip//..\\x",
            "github.com/a/b/../c",
            "git::ext::program",
            "git::ext://program",
            "git::helper::https://a.test/b",
            "git::fd://1",
            "git::codecommit::eu-west-1://me:s3cret@b",
            "git::codecommit::-option://b",
            "git::--option",
            "git::ssh://-option/b",
            "git::ssh://%2Doption@a.test/b",
            "git::ssh://a.test:b/c",
            "git::-option@a.test:b",
            "git@`a`:b",
            "git::https://a.test/b?ref=--option",
            "git::https://a.test/b?ref=%2Doption",
            "git::https://a.test/b?ref=a:refs/heads/b",
            "git::https://a.test/b\n",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn credentials_are_never_printed() {
        for text in [
            "git::https://me:s3cret@a.test/b?ref=v1",
            "git::https://s3cret@a.test/b",
            "git::ssh://git:s3cret@a.test/b?sshkey=s3cret",
            "github.com/a/b?token=s3cret",
            "https://a.test/b.zip?s3cret=",
            "https://a.test/b.zip?archive=zip&sig=s3cret#s3cret",
            "https://me:s3cret/x@a.test/b.zip",
            "s3::https://a.test/b.zip?aws_access_key_secret=s3cret",
            "me:s3cret@a.test/b",
        ] {
            let shown = parse(text).map_or_else(|error| error.to_string(), |source| format!("{source} {source:?}"));
            assert!(!shown.contains("s3cret"), "{shown}");
        }
        assert_eq!(
            parse("https://u:p@a.test/b?k=v&archive=zip").unwrap().to_string(),
            "https://a.test/b?archive=zip&***"
        );
    }

    proptest::proptest! {
        #[test]
        fn no_text_causes_a_panic(text in "(git|::|://|//|/|\\.\\.|@|:|\\?|ref=|github\\.com|file|é|%|a|-){0,12}") {
            let _ = parse(&text).map(|source| source.to_string());
        }
    }
}
