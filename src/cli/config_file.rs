//! `provup.toml`: finding it, reading it, and adding a mapping to it.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{
    args::{FullSource, LocalNamespace},
    error::{Error, Result},
};
use crate::{
    model::{
        address::{Name, Source, SourcePattern},
        constraint::Constraint,
        edit::FileId,
        engine::Engine,
        platform::Platform,
        rule::{Rule, Severity},
    },
    os::{
        file_system::{Disk, FileSystem},
        paths,
    },
    plan::{
        check::{Lag, Level},
        edit::change::Change,
    },
    syntax::hcl::{layout, layout::Lines},
};

pub const NAME: &str = "provup.toml";
const FORMAT: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct FileSettings {
    format_version: Option<u32>,
    pub engine: Option<Engine>,
    pub offline: Option<bool>,
    pub cache_dir: Option<PathBuf>,
    pub exclude: Vec<String>,
    pub libraries: Vec<String>,
    pub assume_no_requirements: Vec<String>,
    pub plugin_dirs: Vec<PathBuf>,
    pub recipes: Vec<PathBuf>,
    pub fetch_modules: Option<bool>,
    pub test_directory: Option<String>,
    pub map: BTreeMap<Name, FullSource>,
    pub platforms: Vec<Platform>,
    pub local_namespace: Option<LocalNamespace>,
    pub fail_on: Option<Severity>,
    pub baseline: Option<PathBuf>,
    pub max_lag: Option<Lag>,
    pub rules: BTreeMap<Rule, Level>,
    pub allowed_sources: Option<Vec<SourcePattern>>,
    pub allowed_versions: HashMap<FullSource, Constraint>,
}

pub struct ConfigFile {
    /// Where it is, or where it would be created.
    pub file: PathBuf,
    pub settings: FileSettings,
}

impl ConfigFile {
    /// Reads the named file, or else the nearest one at or above any of `starts`.
    pub fn find(named: Option<&Path>, starts: &[&Path], cwd: &Path) -> Result<Self> {
        let nearest =
            || starts.iter().flat_map(|start| start.ancestors()).map(|dir| dir.join(NAME)).find(|file| file.is_file());
        let Some(file) = named.map(|file| paths::joined(cwd, file)).or_else(nearest) else {
            return Ok(Self { file: cwd.join(NAME), settings: FileSettings::default() });
        };
        let shown = paths::relative(&file, cwd);
        let bytes =
            Disk.read(&file).map_err(|cause| Error::new(format!("cannot read {shown}: {cause}"), "check --config"))?;
        Ok(Self { settings: parse(&bytes, &shown)?, file })
    }

    pub fn dir(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// The change that adds one line under `[map]` and keeps every other byte.
    pub fn with_mapping(&self, name: &Name, source: &Source, cwd: &Path) -> Result<Change> {
        let path = paths::relative(&self.file, cwd);
        let by_hand = |cause: String| {
            Error::new(
                format!("cannot add to {path}: {cause}"),
                format!("add {name} = \"{source}\" under [map] by hand"),
            )
        };
        let real = Disk.real_once_made(&self.file);
        let top = Disk.real_once_made(Disk.repository_around(self.dir()).unwrap_or(self.dir()));
        if !real.starts_with(top) {
            return Err(by_hand("it is a link that leads out of its repository".to_owned()));
        }
        let before = Disk.read_optional(&self.file).map_err(|cause| by_hand(cause.to_string()))?;
        let mut after = before.clone().unwrap_or_default();
        let newline = layout::newline_at(&after, 0);
        if !after.is_empty() && !after.ends_with(b"\n") {
            after.extend(newline.bytes());
        }
        let mut headers = memchr::memmem::find_iter(&after, b"[map]").filter(|&at| layout::begins_line(&after, at));
        let (at, lead) = match headers.next() {
            Some(header) => (layout::next_line(&after, header), String::new()),
            None => (after.len(), format!("{}[map]{newline}", if after.is_empty() { "" } else { newline })),
        };
        after.splice(at..at, format!("{lead}{name} = \"{source}\"{newline}").into_bytes());
        if !parse(&after, &path).is_ok_and(|settings| settings.map.contains_key(name)) {
            return Err(by_hand("its `map` is not a plain table".to_owned()));
        }
        Ok(Change { file: FileId::new(&real), path, before, after })
    }
}

fn parse(bytes: &[u8], shown: &str) -> Result<FileSettings> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let settings: FileSettings = toml::from_str(&text).map_err(|error| {
        let line = Lines::new(text.as_bytes()).point(error.span().map_or(0, |span| span.start)).line;
        let (message, help) = explain(error.message());
        Error::new(format!("{shown}:{line}: {message}"), help)
    })?;
    match settings.format_version {
        None | Some(FORMAT) => Ok(settings),
        Some(other) => Err(Error::new(
            format!("{shown} has format-version {other}, and this provup reads {FORMAT}"),
            "install a newer provup",
        )),
    }
}

/// Turns serde's "unknown field `a`, expected one of `b`, `c`" into a cause and a suggestion.
fn explain(message: &str) -> (String, String) {
    let words: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let (Some((unknown, known)), true) = (words.split_first(), message.starts_with("unknown ")) else {
        return (message.to_owned(), "docs/configuration.md lists the settings".to_owned());
    };
    let what = if message.starts_with("unknown field") { "key" } else { "value" };
    let nearest =
        known.iter().map(|word| (strsim::jaro_winkler(unknown, word), word)).max_by(|a, b| a.0.total_cmp(&b.0));
    let help = match nearest {
        Some((likeness, word)) if likeness > 0.75 => format!("did you mean `{word}`?"),
        _ => format!("use one of {}", known.join(", ")),
    };
    (format!("unknown {what} `{unknown}`"), help)
}
