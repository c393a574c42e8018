//! A `terragrunt` on this machine, through which the engine is run in a unit.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use elsa::sync::FrozenMap;
use serde_json::Value;

use super::{failure::Failure, process, program, program::Program};
use crate::{
    os::interrupt::Temporary,
    syntax::{engine_output::find_object, terragrunt::Info},
};

/// The three command lines that Terragrunt has had since 0.67.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flags {
    /// From 0.77.22 on.
    #[default]
    Current,
    /// From 0.73 on, the flags have today's names, and `run` is an experiment.
    WithoutRun,
    /// Up to 0.72, each flag begins with `--terragrunt-`.
    Prefixed,
}

impl Flags {
    /// Only the help of a `Prefixed` release has this.
    pub const PREFIXED_SIGN: &str = "--terragrunt-tfpath";

    /// A `WithoutRun` release answers a bare `run` with this, where a later one prints its usage.
    pub const EXPERIMENT_SIGN: &str = "cli-redesign experiment";

    /// What goes before the engine's own words, and what after. The automatic `init` would fail on a legacy state.
    pub fn around(self, engine: &str) -> (Vec<&str>, Vec<&str>) {
        match self {
            Self::Current => (vec!["run", "--no-auto-init", "--tf-path", engine, "--"], Vec::new()),
            Self::WithoutRun => (Vec::new(), vec!["--no-auto-init", "--tf-path", engine]),
            Self::Prefixed => (Vec::new(), vec!["--terragrunt-no-auto-init", "--terragrunt-tfpath", engine]),
        }
    }

    /// The variables with which it creates and changes no bucket and no lock table. Before 0.87, `init` does that
    /// unasked, and "disable bucket update" is the one switch that keeps every such release from it. From 0.87 on it
    /// takes `--backend-bootstrap`.
    pub fn without_bootstrap(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Current | Self::WithoutRun => {
                &[("TG_BACKEND_BOOTSTRAP", "false"), ("TG_DISABLE_BUCKET_UPDATE", "true")]
            }
            Self::Prefixed => &[("TERRAGRUNT_DISABLE_BUCKET_UPDATE", "true")],
        }
    }

    /// Those of `without_bootstrap`, and those with which it asks nothing and leaves the engine's output as it is.
    pub fn unattended(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let names = match self {
            Self::Current | Self::WithoutRun => {
                ["TG_NON_INTERACTIVE", "TG_NO_COLOR", "TG_TF_FORWARD_STDOUT", "TG_BACKEND_REQUIRE_BOOTSTRAP"]
            }
            Self::Prefixed => [
                "TERRAGRUNT_NON_INTERACTIVE",
                "TERRAGRUNT_NO_COLOR",
                "TERRAGRUNT_FORWARD_TF_STDOUT",
                "TERRAGRUNT_FAIL_ON_STATE_BUCKET_CREATION",
            ],
        };
        names.into_iter().map(|name| (name, "true")).chain(self.without_bootstrap().iter().copied())
    }
}

pub struct Terragrunt {
    /// Absolute, since it is run in many directories.
    pub path: PathBuf,
    pub flags: Flags,
    /// By the unit's directory.
    working_dirs: FrozenMap<PathBuf, Box<PathBuf>>,
    /// By the unit's directory, the files that `copy_source_again` has removed.
    source_versions: FrozenMap<PathBuf, Box<PathBuf>>,
}

/// The lock file in the module may have been put back since Terragrunt last copied it.
impl Drop for Terragrunt {
    fn drop(&mut self) {
        for file in self.source_versions.as_mut().values() {
            let _ = fs::remove_file(&**file);
        }
    }
}

/// The first variable that has Terragrunt run other code than a unit's `source`.
pub fn variable_with_other_source() -> Option<&'static str> {
    let names = ["TG_SOURCE", "TG_SOURCE_MAP", "TERRAGRUNT_SOURCE", "TERRAGRUNT_SOURCE_MAP"];
    names.into_iter().find(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
}

impl Terragrunt {
    /// Some builds do not know their own version, so what it prints in `dir` tells which flags it takes.
    pub fn probe(path: PathBuf, dir: &Path) -> Result<Self, String> {
        let ask = |word: &str, expected: &[i32]| {
            let mut command = program::command(&path);
            // With the experiment on, a release would pass for a later one, and lack its other commands.
            for name in ["TG_EXPERIMENT", "TG_EXPERIMENT_MODE", "TERRAGRUNT_EXPERIMENT", "TERRAGRUNT_EXPERIMENT_MODE"] {
                command.env_remove(name);
            }
            command.env_remove("TG_LOG_DISABLE").env_remove("TG_LOG_FORMAT");
            process::run(word, command.current_dir(dir).arg(word), expected, process::text)
        };
        let (help, _) = ask("--help", &[0, 1]).map_err(|failure| failure.summary())?;
        if !help.to_lowercase().contains("terragrunt") {
            return Err("its help does not name Terragrunt".to_owned());
        }
        let flags = if help.contains(Flags::PREFIXED_SIGN) {
            Flags::Prefixed
        } else if ask("run", &[0, 1]).is_ok_and(|(_, stderr)| stderr.contains(Flags::EXPERIMENT_SIGN)) {
            Flags::WithoutRun
        } else {
            Flags::Current
        };
        Ok(Self { path, flags, working_dirs: FrozenMap::new(), source_versions: FrozenMap::new() })
    }

    fn bare(&self, unit: &Path, engine: &Program) -> Command {
        let mut command = program::command(&self.path);
        command.current_dir(unit).envs(self.flags.unattended());
        // Only its log tells of a unit that it has skipped.
        match self.flags {
            Flags::Current | Flags::WithoutRun => command.env("TG_TF_PATH", &engine.path).envs([
                ("TG_NO_AUTO_INIT", "true"),
                ("TG_LOG_FORMAT", "json"),
                ("TG_LOG_LEVEL", "info"),
                ("TG_LOG_DISABLE", "false"),
            ]),
            Flags::Prefixed => command.env("TERRAGRUNT_TFPATH", &engine.path).envs([
                ("TERRAGRUNT_AUTO_INIT", "false"),
                ("TERRAGRUNT_JSON_LOG", "true"),
                ("TERRAGRUNT_LOG_LEVEL", "info"),
            ]),
        };
        command
    }

    /// The unit's configuration with its `inputs` evaluated, which may have come from anywhere.
    pub fn render(&self, unit: &Path, engine: &Program) -> Option<Value> {
        let dir = Temporary::private_dir(&env::temp_dir()).ok()?;
        let file = dir.path().join("unit.json");
        let words: &[&str] = match self.flags {
            Flags::Current => &["render", "--format", "json", "--write", "--out"],
            Flags::WithoutRun => &["render-json", "--out"],
            Flags::Prefixed => &["render-json", "--terragrunt-json-out"],
        };
        process::run("terragrunt render", self.bare(unit, engine).args(words).arg(&file), &[0], process::ignore)
            .ok()?;
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    /// A command that takes the engine's own words next.
    pub fn command(&self, unit: &Path, engine: &Program) -> Command {
        let mut command = self.bare(unit, engine);
        if self.flags == Flags::Current {
            command.args(["run", "--"]);
        }
        command
    }

    /// Has the next command copy the unit's module again. Terragrunt does so when the module has changed, and does not
    /// count its lock file as a change.
    pub fn copy_source_again(&self, unit: &Path, engine: &Program) -> Result<(), Failure> {
        let in_copy = self.working_dir(unit, engine)?.ancestors().take_while(|dir| !unit.starts_with(dir));
        let mut files = in_copy.map(|dir| dir.join(".terragrunt-source-version"));
        let Some(file) = files.find(|file| file.is_file()) else { return Ok(()) };
        let file = self.source_versions.insert(unit.to_path_buf(), Box::new(file));
        fs::remove_file(file).map_err(|cause| Failure::new("renewing Terragrunt's copy of the module", cause))
    }

    /// Where it runs the engine for a unit. Asking makes it copy the code there.
    pub fn working_dir(&self, unit: &Path, engine: &Program) -> Result<&Path, Failure> {
        if let Some(dir) = self.working_dirs.get(unit) {
            return Ok(dir);
        }
        let words = if self.flags == Flags::Current { "info print" } else { "terragrunt-info" };
        let mut command = self.bare(unit, engine);
        let (Info { working_dir }, _) =
            process::run(&format!("terragrunt {words}"), command.args(words.split(' ')), &[0], |output| {
                let output = process::text(output)?;
                Ok(serde_json::from_slice(find_object(output.as_bytes(), &["working_dir", "WorkingDir"]))?)
            })?;
        Ok(self.working_dirs.insert(unit.to_path_buf(), Box::new(unit.join(working_dir))))
    }
}
