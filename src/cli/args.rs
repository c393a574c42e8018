//! The arguments that several commands share.

use std::{path::PathBuf, str::FromStr};

use clap::{ColorChoice, ValueEnum, builder::BoolishValueParser};

use super::assignment::AssignmentParser;
use crate::{
    engine::variables::Assignment,
    model::{
        address::{AddressError, Name, Source},
        engine::Engine,
        host::Host,
        platform::Platform,
        rule::Severity,
        version::Version,
    },
    plan::versions::goal::Goal,
    workflow::settings::Plugin,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Use no network: answer from the cache and the built-in catalogue
    #[arg(long, global = true, env = "PROVUP_OFFLINE", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", value_parser = BoolishValueParser::new(), value_name = "BOOL",
          hide_possible_values = true)]
    pub offline: Option<bool>,
    /// The program that runs the code [default: what each root shows, else terraform]
    #[arg(long, global = true, env = "PROVUP_ENGINE")]
    pub engine: Option<Engine>,
    /// Skip what matches this .gitignore-style pattern; repeatable, and also in PROVUP_EXCLUDE
    #[arg(long, global = true, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// The source of a local name that has none; repeatable, and also in PROVUP_MAP
    #[arg(long, global = true, value_name = "NAME=SOURCE")]
    pub map: Vec<Mapping>,
    /// Fetch the remote modules that the code calls [default: true]
    #[arg(long, global = true, env = "PROVUP_FETCH_MODULES", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", value_parser = BoolishValueParser::new(), value_name = "BOOL",
          hide_possible_values = true)]
    pub fetch_modules: Option<bool>,
    /// Where in a root its test files are [default: tests]
    #[arg(long, global = true, env = "PROVUP_TEST_DIRECTORY", value_name = "DIR")]
    pub test_directory: Option<String>,
    /// A file of input variables, for module sources and the engine, with {workspace} filled in; repeatable
    #[arg(long, global = true, value_name = "FILE")]
    pub var_file: Vec<String>,
    /// An input variable, which wins over the files; repeatable
    #[arg(long, global = true, value_name = "KEY=VALUE", value_parser = AssignmentParser)]
    pub var: Vec<Assignment>,
    /// Where to keep registry answers and packages
    #[arg(long, global = true, env = "PROVUP_CACHE_DIR", value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,
    /// The settings file [default: the nearest provup.toml]
    #[arg(long, global = true, env = "PROVUP_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// When to use colour
    #[arg(long, global = true, env = "PROVUP_COLOR", default_value = "auto", value_name = "WHEN")]
    pub color: ColorChoice,
    /// Print only errors and what to run
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// List every place and file
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

#[derive(clap::Args)]
pub struct Paths {
    /// Directories to search for modules; a file stands for its module [default: .]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// The formats of the commands that CI runs.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    Sarif,
    Github,
    Gitlab,
    Markdown,
}

#[derive(clap::Args)]
pub struct SchemaEngine {
    /// The engine's program, which reads providers' schemas [default: terraform or tofu on PATH]
    #[arg(long, env = "PROVUP_ENGINE_PATH", value_name = "PATH")]
    pub engine_path: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Output {
    /// How to print the result
    #[arg(long, env = "PROVUP_FORMAT", default_value = "text")]
    pub format: Format,
}

#[derive(clap::Args)]
pub struct Changes {
    /// Keep to the roots that a change since this commit can reach, uncommitted ones included
    #[arg(long, env = "PROVUP_CHANGED_SINCE", value_name = "REF")]
    pub changed_since: Option<String>,
}

#[derive(clap::Args)]
pub struct FailOn {
    /// The lowest severity that makes the exit status 1
    #[arg(long, default_value = "error", value_name = "SEVERITY")]
    pub fail_on: Severity,
}

#[derive(clap::Args)]
pub struct Moves {
    /// Replace a source wherever it stands; repeatable
    #[arg(long = "move", value_name = "OLD=NEW")]
    pub moves: Vec<Move>,
}

/// A source that a user gives as a destination. A bare type is refused, since it means
/// `hashicorp/TYPE` and the namespace was most likely forgotten.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct FullSource(pub Source);

impl FromStr for FullSource {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<Source>() {
            Ok(source) if source.is_legacy() => Err(format!("`{text}` is a legacy address, which no code may use")),
            Ok(_) if !text.contains('/') => Err(format!("`{text}` lacks a namespace: write NAMESPACE/TYPE")),
            Ok(source) => Ok(Self(source)),
            Err(cause) => Err(format!("`{text}` is not a provider source: {cause}")),
        }
    }
}

impl TryFrom<String> for FullSource {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[derive(Clone, Debug)]
pub struct Mapping(pub Name, pub FullSource);

impl FromStr for Mapping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, source) = text.split_once('=').ok_or("expected NAME=SOURCE, such as ct=poseidon/ct")?;
        Ok(Self(name.trim().parse().map_err(|cause| format!("not a local name: {cause}"))?, source.trim().parse()?))
    }
}

#[derive(Clone, Debug)]
pub struct Move(pub FullSource, pub FullSource);

impl FromStr for Move {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (old, new) =
            text.split_once('=').ok_or("expected OLD=NEW, such as hashicorp/github=integrations/github")?;
        Ok(Self(old.trim().parse()?, new.trim().parse()?))
    }
}

#[derive(clap::Args)]
pub struct Platforms {
    /// A platform such as linux_amd64; repeatable [default: `platforms` in provup.toml, else this machine's; check assumes none]
    #[arg(long, alias = "platforms", env = "PROVUP_PLATFORMS", value_name = "OS_ARCH", value_delimiter = ',')]
    pub platform: Vec<Platform>,
}

#[derive(Default, clap::Args)]
pub struct PluginVersions {
    /// The version of a plugin file that has none in its name; repeatable
    #[arg(long, value_name = "NAME=VERSION", value_parser = plugin_version)]
    pub plugin_version: Vec<(Name, Version)>,
}

pub fn selectable(text: &str) -> Result<Version, String> {
    match text.strip_prefix('v').unwrap_or(text).parse::<Version>() {
        Ok(version) if version == Version::new(0, 0, 0) => Err("the engine never selects 0.0.0".to_owned()),
        other => other.map_err(|cause| cause.to_string()),
    }
}

pub fn goal(text: &str) -> Result<Goal, String> {
    let lower = text.to_ascii_lowercase();
    match lower.strip_suffix(".x").map(|major| major.strip_prefix('v').unwrap_or(major).parse()) {
        Some(major) => {
            major.map(Goal::Major).map_err(|_| "only a major version goes before `.x`, as in 5.x".to_owned())
        }
        None if lower == "next" => Ok(Goal::NextMajor),
        None => selectable(text).map(Goal::Version),
    }
}

fn plugin_version(text: &str) -> Result<(Name, Version), String> {
    let (name, version) = text.split_once('=').ok_or("expected NAME=VERSION, such as secret=1.0.0")?;
    Ok((Name::folded(name).map_err(|cause| cause.to_string())?, selectable(version)?))
}

#[derive(clap::Args)]
#[command(next_help_heading = "Packages from this machine")]
pub struct PackageOptions {
    /// Take packages from this mirror before any registry; repeatable
    #[arg(long, value_name = "DIR")]
    pub from: Vec<PathBuf>,
    /// Take plugins from this directory, old-style ones included; repeatable
    #[arg(long, value_name = "DIR")]
    pub plugin_dir: Vec<PathBuf>,
    /// Use this binary or release zip for a provider; repeatable
    #[arg(long, value_name = "SOURCE[@VERSION]=FILE", value_parser = plugin)]
    pub plugin: Vec<Plugin>,
    #[command(flatten)]
    pub versions: PluginVersions,
}

impl PackageOptions {
    /// `--from` as `impact` and `bump` describe it.
    pub fn also_a_version(from: clap::Arg) -> clap::Arg {
        from.value_name("VERSION|DIR").help(
            "The version that the code was written for [default: the one in use, else the newest allowed], \
             or a mirror to take packages from before any registry; repeatable",
        )
    }
}

/// `HOST/NAMESPACE`, on a host of the user's own.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct LocalNamespace(pub Host, pub Name);

impl FromStr for LocalNamespace {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (host, namespace) = text.split_once('/').ok_or("expected HOST/NAMESPACE, such as example.com/acme")?;
        match host
            .parse::<Host>()
            .map_err(AddressError::from)
            .and_then(|host| Ok(Self(host, Name::private_namespace(namespace)?)))
        {
            Ok(Self(host, _)) if host.is_public() => {
                Err("anyone could publish there: use a host of your own, which need not exist".to_owned())
            }
            parsed => parsed.map_err(|cause| cause.to_string()),
        }
    }
}

impl TryFrom<String> for LocalNamespace {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

fn plugin(text: &str) -> Result<Plugin, String> {
    let (source, file) = text.split_once('=').ok_or("expected SOURCE=FILE")?;
    let (source, version) = source.split_once('@').map_or((source, None), |(source, version)| (source, Some(version)));
    Ok(Plugin {
        source: source.parse::<FullSource>()?.0,
        version: version.map(selectable).transpose()?,
        file: file.into(),
    })
}
