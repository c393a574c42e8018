//! The releases of a remote module: the versions in its registry, or the tags of its repository that are versions.

use std::time::Duration;

use super::{
    edit::Span, module_fetch::ModuleRequest, module_source::ModuleSource, source_url::GitUrl, version::Version,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ModuleRelease {
    pub version: Version,
    /// `None` in a registry.
    tag: Option<Tag>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Tag {
    name: String,
    /// What stands before the version and its `v`, such as `vpc/`.
    prefix: String,
    /// How many numbers it has. A tag such as `v1` moves, and is no stand-in for `v1.2.0`.
    precision: usize,
}

#[derive(Clone)]
pub struct ReleaseList {
    /// Oldest first.
    pub releases: Vec<ModuleRelease>,
    /// Set if it is from the cache.
    pub age: Option<Duration>,
}

impl From<Version> for ModuleRelease {
    fn from(version: Version) -> Self {
        Self { version, tag: None }
    }
}

impl ModuleRelease {
    /// From a tag such as `1.2.0`, `v1.2.0`, `vpc-v1.2.0` or `modules/vpc/1.2.0`.
    pub fn of_tag(name: &str) -> Option<Self> {
        let mut starts = [0].into_iter().chain(name.match_indices(['/', '-', '_', '@']).map(|(at, _)| at + 1));
        starts.find_map(|start| {
            let (prefix, rest) = name.split_at(start);
            let (version, precision) = Version::with_precision(rest.strip_prefix('v').unwrap_or(rest)).ok()?;
            Some(Self { version, tag: Some(Tag { name: name.to_owned(), prefix: prefix.to_owned(), precision }) })
        })
    }

    pub fn tag(&self) -> Option<&str> {
        self.tag.as_ref().map(|tag| tag.name.as_str())
    }

    /// Whether both are releases of one thing. A repository may tag each of its modules by itself.
    pub fn is_in_series_of(&self, other: &Self) -> bool {
        self.series() == other.series()
    }

    fn series(&self) -> Option<(&str, usize)> {
        self.tag.as_ref().map(|tag| (tag.prefix.as_str(), tag.precision))
    }

    /// The request for this release of the module that `source` names.
    pub fn request(&self, source: &ModuleSource) -> Option<ModuleRequest> {
        Some(match (source, self.tag()) {
            (ModuleSource::Git { url, subdir }, Some(tag)) => {
                let url = GitUrl::new(url.url().with_argument("ref", Some(tag))).ok()?;
                ModuleRequest {
                    source: ModuleSource::Git { url, subdir: subdir.clone() },
                    constraint: Default::default(),
                }
            }
            _ => ModuleRequest { source: source.clone(), constraint: self.version.to_string().parse().ok()? },
        })
    }
}

/// Where a module keeps its own recipes.
pub const RECIPE_DIR: &str = "provup-upgrades";

/// Whether a file is named like `UPGRADE-5.0.md` or `migrating_to_v5.md`.
pub fn is_guide(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with(".md") && (name.contains("upgrad") || name.contains("migrat"))
}

/// The source without its `ref`, which is the same for all releases. `None` for a kind that has no releases.
pub fn without_release(source: &ModuleSource) -> Option<ModuleSource> {
    match source {
        ModuleSource::Registry { .. } => Some(source.clone()),
        ModuleSource::Git { url, subdir } => Some(ModuleSource::Git {
            url: GitUrl::new(url.url().with_argument("ref", None)).ok()?,
            subdir: subdir.clone(),
        }),
        _ => None,
    }
}

/// Where in the text of a source its argument `name` has its value.
pub fn argument_span(text: &str, name: &str) -> Option<Span> {
    let mut start = text.find('?')? + 1;
    for pair in text[start..].split('&') {
        if pair.split_once('=').is_some_and(|(key, _)| key == name) {
            return Some(Span::new(start + name.len() + 1, start + pair.len()));
        }
        start += pair.len() + 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_is_a_version_after_any_prefix() {
        let read = |name| ModuleRelease::of_tag(name).map(|release| release.version.to_string());
        for name in ["1.2.0", "v1.2.0", "v1.2", "s3-v1.2.0", "modules/ec2/1.2.0", "net@1.2.0"] {
            assert_eq!(read(name).as_deref(), Some("1.2.0"), "{name}");
        }
        assert_eq!(read("net-v1.2.0-rc-1").as_deref(), Some("1.2.0-rc-1"));
        for name in ["main", "abc1234", "1a2b3c4", "v", "release-", "1.2.3.4", "é"] {
            assert_eq!(read(name), None, "{name}");
        }
    }

    #[test]
    fn tags_of_one_series_share_their_prefix_and_length() {
        let are_one = |a, b| ModuleRelease::of_tag(a).unwrap().is_in_series_of(&ModuleRelease::of_tag(b).unwrap());
        assert!(are_one("1.0.0", "v2.0.0") && are_one("net/v1.0.0", "net/v1.1.0"));
        assert!(!are_one("net/v1.0.0", "dns/v1.1.0") && !are_one("v1.0.0", "v2") && !are_one("v1.0.0", "net-v2.0.0"));
    }

    #[test]
    fn only_a_whole_argument_is_found() {
        let value = |text: &'static str| argument_span(text, "ref").map(|span| &text[span.start..span.end]);
        assert_eq!(value("a/ref=1?xref=2&ref=v3&depth=1"), Some("v3"));
        assert_eq!(value("a?depth=1"), None);
    }
}
