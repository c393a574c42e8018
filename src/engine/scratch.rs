//! A scratch root that holds only a root's backend, for an engine that cannot load the code:
//! the old one after an upgrade, or the new one after the upgrade was reverted.

use std::{env, fs, io, path::Path, sync::Arc};

use serde_json::Value;

use super::{
    failure::Failure,
    process,
    program::Program,
    workdir::{Workdir, option},
};
use crate::{
    model::version::Version,
    os::{file_system::Disk, interrupt::Temporary, paths},
    syntax::{
        config::BackendBlock,
        hcl::{literal::quoted, node::Dialect},
    },
};

const RECORDED: &str = "recorded.hcl";

/// A private directory that git passes over, wherever TMPDIR is and even if a killed run leaves it.
pub(super) fn hidden_dir() -> io::Result<Temporary> {
    hidden_dir_in(&env::temp_dir())
}

pub(super) fn hidden_dir_in(parent: &Path) -> io::Result<Temporary> {
    let dir = Temporary::private_dir(parent)?;
    fs::write(dir.path().join(".gitignore"), "*\n")?;
    Ok(dir)
}

fn write_backend(dir: &Path, block: &BackendBlock) -> io::Result<()> {
    let kind = quoted(&block.kind);
    let (name, head, tail) = match block.dialect {
        Dialect::Native => ("backend.tf", format!("terraform {{\n  backend {kind} "), "\n}\n"),
        Dialect::Json => ("backend.tf.json", format!("{{\"terraform\": {{\"backend\": {{{kind}: "), "}}}"),
    };
    fs::write(dir.join(name), [head.as_bytes(), &block.body, tail.as_bytes()].concat())
}

fn setting(key: &str, value: &Value) -> String {
    match value {
        Value::String(text) => format!("{key} = {}\n", quoted(text)),
        other => format!("{key} = {other}\n"),
    }
}

impl<'a> Workdir<'a> {
    /// Sets the backend up for `program`, and installs nothing.
    pub fn backend_only(&self, program: &'a Program) -> Result<Self, Failure> {
        let failed = |cause: &dyn ToString| Failure::new("preparing a copy of the backend", cause.to_string());
        // Only Terragrunt knows all the settings of a unit's backend, and `init` has recorded them.
        let of_unit = self.terragrunt.and_then(|_| self.backend_record());
        let bare = of_unit.as_ref().map(|backend_record| BackendBlock {
            dialect: Dialect::Native,
            kind: backend_record.kind.clone(),
            body: b"{}".to_vec(),
            settings: Vec::new(),
        });
        let missing = if self.terragrunt.is_some() {
            "no `init` has set it up in this unit"
        } else {
            "the code has no `backend` block"
        };
        let block = bare.as_ref().or(self.module.backend_block()).ok_or_else(|| failed(&missing))?;
        let scratch = hidden_dir().map_err(|cause| failed(&cause))?;
        write_backend(scratch.path(), block).map_err(|cause| failed(&cause))?;
        let workdir = Workdir { program, scratch: Some(Arc::new(scratch)), ..self.clone() };

        let (mut command, label) = workdir.bare_command("init", None);
        command.arg("-input=false");
        command.arg(if program.version < Version::new(0, 13, 0) { "-get-plugins=false" } else { "-plugin-dir=." });
        for given in self.backend_config.iter().filter(|_| self.terragrunt.is_none()) {
            command.arg(option("-backend-config", paths::file_from(&self.root.dir, given)));
        }
        let all = of_unit
            .map(|backend_record| backend_record.settings.iter().map(|(key, value)| setting(key, value)).collect());
        if let Some(settings) = all.or_else(|| self.recorded_settings()) {
            fs::write(workdir.dir().join(RECORDED), settings).map_err(|cause| failed(&cause))?;
            command.arg(option("-backend-config", RECORDED));
        }
        // With no plugins `init` fails, but only after it has set the backend up.
        match process::run(&label, &mut command, &[0], process::ignore) {
            Err(failure) if workdir.backend_record().is_none() => Err(failure),
            _ => Ok(workdir),
        }
    }

    /// What the root's last `init` was given with `-backend-config`, unless this run has settings of its own.
    fn recorded_settings(&self) -> Option<String> {
        let earlier = self.root.earlier_init.backend.as_ref().filter(|earlier| earlier.agrees)?;
        let backend_record = self.root.earlier_init.read_backend_record(&Disk)?;
        let line = |key: &String| Some(setting(key, backend_record.settings.get(key)?));
        let settings: String = earlier.extra.iter().filter_map(line).collect();
        (self.backend_config.is_empty() && !settings.is_empty()).then_some(settings)
    }
}
