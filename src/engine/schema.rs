//! Asks a provider for its schema, in a scratch directory. The engine may be a shim, so it keeps the user's
//! environment. The provider does not.

use std::{env, fs, io, io::BufRead, path::Path, process::Command};

use super::{failure::Failure, process, program::Program, scratch::hidden_dir};
use crate::{
    model::{
        engine::Engine,
        package::{Package, PackageId},
        schema::Schema,
        version::Version,
    },
    os::archive,
    syntax::{engine_output, hcl::literal::quoted, mask::find, schema_json},
};

impl Program {
    /// An older engine leaves ephemeral resources out of a schema, and says nothing of it.
    pub fn knows_ephemeral_resources(&self) -> bool {
        self.version
            >= match self.engine {
                Engine::Terraform => Version::new(1, 10, 0),
                Engine::Tofu => Version::new(1, 11, 0),
            }
    }

    pub fn schema(&self, id: &PackageId, package: &Package) -> Result<Schema, Failure> {
        let failed = |cause: io::Error| Failure::new("unpacking the provider", cause);
        let scratch = hidden_dir().map_err(failed)?;
        let dir = scratch.path();
        write_root(dir, id).and_then(|()| install(dir, id, package)).map_err(failed)?;
        let command = |arguments: &[&str]| -> Command {
            let mut command = self.command_in_scratch(dir);
            for (name, _) in env::vars_os().filter(|(name, _)| !is_passed_on(&name.to_string_lossy())) {
                command.env_remove(name);
            }
            command.env("TF_CLI_CONFIG_FILE", dir.join("empty.tfrc")).env("AWS_EC2_METADATA_DISABLED", "true");
            command.envs([("CHECKPOINT_DISABLE", "1"), ("TF_IN_AUTOMATION", "1")]);
            if cfg!(windows) {
                command.envs(["USERPROFILE", "APPDATA"].map(|name| (name, dir)));
            }
            command.args(arguments).arg("-no-color");
            command
        };
        process::run("init", &mut command(&["init", "-input=false", "-plugin-dir=plugins"]), &[0], process::ignore)?;
        let parse = |output: &mut dyn BufRead| {
            let output = process::text(output)?;
            schema_json::parse(engine_output::find_object(output.as_bytes(), &["provider_schemas"]))
        };
        Ok(process::run("providers schema", &mut command(&["providers", "schema", "-json"]), &[0], parse)?.0)
    }
}

/// How the engine's own variables begin.
const FOR_THE_USERS_ROOTS: [&str; 11] = [
    "TF_CLI_ARGS",
    "TF_CLOUD_",
    "TF_DATA_DIR",
    "TF_DISABLE_PLUGIN_TLS",
    "TF_ENCRYPTION",
    "TF_LOG",
    "TF_PLUGIN_CACHE_",
    "TF_REATTACH_PROVIDERS",
    "TF_TOKEN_",
    "TF_VAR_",
    "TF_WORKSPACE",
];

/// Whether the engine gets a variable. On Windows the provider inherits them all, so only those of known shims pass.
fn is_passed_on(name: &str) -> bool {
    const ON_WINDOWS: [&str; 9] = [
        "PATH",
        "SYSTEMROOT",
        "TMP",
        "LOCALAPPDATA",
        "MISE_",
        "TENV_",
        "TFENV_",
        "TERRAFORM_CLI_PATH",
        "TOFU_CLI_PATH",
    ];
    let is_known = || ON_WINDOWS.iter().any(|start| name.to_ascii_uppercase().starts_with(start));
    let is_of_the_engine = FOR_THE_USERS_ROOTS.iter().any(|start| name.starts_with(start));
    !is_of_the_engine && !find::is_secret_name(name) && (cfg!(unix) || is_known())
}

fn write_root(dir: &Path, id: &PackageId) -> io::Result<()> {
    let (source, version) = (quoted(&id.address.to_string()), quoted(&id.version.to_string()));
    let code = format!(
        "terraform {{\n  required_providers {{\n    it = {{ source = {source}, version = {version} }}\n  }}\n}}\n"
    );
    fs::write(dir.join("main.tf"), code)?;
    fs::write(dir.join("empty.tfrc"), "")
}

/// The engine finds a script in the provider's place, which starts it with only what the plugin protocol needs.
#[cfg(unix)]
fn install(dir: &Path, id: &PackageId, package: &Package) -> io::Result<()> {
    use crate::{
        model::package::{Form, is_executable_name},
        os::file_system::{Disk, FileSystem},
    };
    const KEPT: [&str; 10] = [
        "PATH",
        "TMPDIR",
        "AWS_EC2_METADATA_DISABLED",
        "CHECKPOINT_DISABLE",
        "TF_PLUGIN_MAGIC_COOKIE",
        "PLUGIN_PROTOCOL_VERSIONS",
        "PLUGIN_MIN_PORT",
        "PLUGIN_MAX_PORT",
        "PLUGIN_CLIENT_CERT",
        "PLUGIN_UNIX_SOCKET_DIR",
    ];
    let unpacked = dir.join("package");
    if package.form == Form::Directory {
        // A large provider takes longer to copy than to ask.
        std::os::unix::fs::symlink(&package.path, &unpacked)?;
    } else {
        fs::create_dir(&unpacked)?;
        archive::unpack(&package.path, package.form, id, &unpacked)?;
    }
    let (name, executable) = (Disk.children(&unpacked).into_iter())
        .find(|(name, _)| is_executable_name(name, &id.address.kind))
        .ok_or_else(|| io::Error::other("it has no executable"))?;
    let word = |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(String::from).map_err(io::Error::other);
    let kept: String = KEPT.iter().map(|name| format!("${{{name}+\"{name}=${name}\"}} ")).collect();
    let script = format!("#!/bin/sh\nexec env -i HOME={} {kept}{} \"$@\"\n", word(dir)?, word(&executable)?);
    let installed = id.unpacked_in(&dir.join("plugins"));
    fs::create_dir_all(&installed)?;
    fs::write(installed.join(&name), script)?;
    fs::set_permissions(installed.join(name), std::os::unix::fs::PermissionsExt::from_mode(0o755))
}

#[cfg(not(unix))]
fn install(dir: &Path, id: &PackageId, package: &Package) -> io::Result<()> {
    let installed = id.unpacked_in(&dir.join("plugins"));
    fs::create_dir_all(&installed)?;
    archive::unpack(&package.path, package.form, id, &installed)
}
