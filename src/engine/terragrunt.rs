//! A `terragrunt` on this machine, through which the engine is run in a unit.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
};

use elsa::sync::FrozenMap;

use super::{failure::Failure, process, program, program::Program};
use crate::syntax::terragrunt::{Info, find_object};

/// Terragrunt's flags were all renamed after 0.67.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Flags {
    #[default]
    Current,
    Prefixed,
}

impl Flags {
    /// What goes before the engine's own words, and what after. The automatic `init` would fail on a legacy state.
    pub fn around(self, engine: &str) -> (Vec<&str>, Vec<&str>) {
        match self {
            Self::Current => (vec!["run", "--no-auto-init", "--tf-path", engine, "--"], Vec::new()),
            Self::Prefixed => (Vec::new(), vec!["--terragrunt-no-auto-init", "--terragrunt-tfpath", engine]),
        }
    }

    /// The variables with which it asks nothing, leaves the engine's output as it is, and changes no bucket.
    pub fn unattended(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Current => &[
                ("TG_NON_INTERACTIVE", "true"),
                ("TG_NO_COLOR", "true"),
                ("TG_TF_FORWARD_STDOUT", "true"),
                ("TG_BACKEND_BOOTSTRAP", "false"),
            ],
            Self::Prefixed => &[
                ("TERRAGRUNT_NON_INTERACTIVE", "true"),
                ("TERRAGRUNT_NO_COLOR", "true"),
                ("TERRAGRUNT_FORWARD_TF_STDOUT", "true"),
                ("TERRAGRUNT_DISABLE_BUCKET_UPDATE", "true"),
                ("TERRAGRUNT_FAIL_ON_STATE_BUCKET_CREATION", "true"),
            ],
        }
    }
}

pub struct Terragrunt {
    /// Absolute, since it is run in many directories.
    pub path: PathBuf,
    pub flags: Flags,
    /// By the unit's directory.
    working_dirs: FrozenMap<PathBuf, Box<PathBuf>>,
}

impl Terragrunt {
    /// Some builds do not know their own version, so the help tells which flags it takes.
    pub fn probe(path: PathBuf) -> Result<Self, String> {
        let help = |words: &[&str]| process::run("help", program::command(&path).args(words), &[0, 1], process::text);
        let (general, _) = help(&["--help"]).map_err(|failure| failure.summary().to_owned())?;
        if !general.to_lowercase().contains("terragrunt") {
            return Err("its help does not name Terragrunt".to_owned());
        }
        let is_prefixed = general.contains("--terragrunt-tfpath");
        Ok(Self {
            path,
            flags: if is_prefixed { Flags::Prefixed } else { Flags::Current },
            working_dirs: FrozenMap::new(),
        })
    }

    fn bare(&self, unit: &Path, engine: &Program) -> Command {
        let mut command = program::command(&self.path);
        command.current_dir(unit).envs(self.flags.unattended().iter().copied());
        let engine = engine.path.as_os_str();
        command.envs(match self.flags {
            Flags::Current => {
                [("TG_TF_PATH", engine), ("TG_NO_AUTO_INIT", OsStr::new("true")), ("TG_LOG_FORMAT", OsStr::new("json"))]
            }
            Flags::Prefixed => [
                ("TERRAGRUNT_TFPATH", engine),
                ("TERRAGRUNT_AUTO_INIT", OsStr::new("false")),
                ("TERRAGRUNT_JSON_LOG", OsStr::new("true")),
            ],
        });
        command
    }

    /// A command that takes the engine's own words next.
    pub fn command(&self, unit: &Path, engine: &Program) -> Command {
        let mut command = self.bare(unit, engine);
        if self.flags == Flags::Current {
            command.args(["run", "--"]);
        }
        command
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
