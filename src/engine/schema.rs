//! Asks a provider for its schema, in a scratch directory and with nothing of the user's environment.

use std::{env, fs, io, path::Path, process::Command};

use super::{failure::Failure, process, program::Program, scratch::hidden_dir};
use crate::{
    model::{
        package::{Package, PackageId},
        schema::Schema,
    },
    os::archive,
    syntax::{hcl::value::quoted, schema_json},
};

/// What a program needs to start at all. Credentials are in none of them.
const KEPT: [&str; 4] = ["PATH", "SYSTEMROOT", "TMPDIR", "TMP"];

impl Program {
    pub fn schema(&self, id: &PackageId, package: &Package) -> Result<Schema, Failure> {
        let failed = |cause: io::Error| Failure::new("unpacking the provider", cause);
        let scratch = hidden_dir().map_err(failed)?;
        let dir = scratch.path();
        prepare(dir, id, package).map_err(failed)?;
        let run = |arguments: &[&str]| {
            let mut command = Command::new(&self.path);
            command.args(arguments).current_dir(dir).env_clear();
            command.envs(KEPT.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
            command.envs(["HOME", "USERPROFILE", "APPDATA"].map(|name| (name, dir)));
            command.env("TF_CLI_CONFIG_FILE", dir.join("empty.tfrc"));
            command.envs([
                ("CHECKPOINT_DISABLE", "1"),
                ("TF_IN_AUTOMATION", "1"),
                ("AWS_EC2_METADATA_DISABLED", "true"),
            ]);
            command
        };
        process::run(
            "init",
            &mut run(&["init", "-input=false", "-no-color", "-plugin-dir=plugins"]),
            &[0],
            process::ignore,
        )?;
        let mut ask = run(&["providers", "schema", "-json", "-no-color"]);
        Ok(process::run("providers schema", &mut ask, &[0], |output| schema_json::parse(io::BufReader::new(output)))?.0)
    }
}

fn prepare(dir: &Path, id: &PackageId, package: &Package) -> io::Result<()> {
    let (source, version) = (quoted(&id.address.to_string()), quoted(&id.version.to_string()));
    let code = format!(
        "terraform {{\n  required_providers {{\n    it = {{ source = {source}, version = {version} }}\n  }}\n}}\n"
    );
    fs::write(dir.join("main.tf"), code)?;
    fs::write(dir.join("empty.tfrc"), "")?;
    let unpacked = id.unpacked_in(&dir.join("plugins"));
    // A large provider takes longer to copy than to ask.
    #[cfg(unix)]
    if package.form == crate::model::package::Form::Directory {
        fs::create_dir_all(unpacked.parent().unwrap_or(dir))?;
        return std::os::unix::fs::symlink(&package.path, &unpacked);
    }
    fs::create_dir_all(&unpacked)?;
    archive::unpack(&package.path, package.form, id, &unpacked)
}
