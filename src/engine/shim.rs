//! The program on PATH may be a version manager's shim, which chooses a release by the directory that it runs in.

use std::{fs, io, path::Path};

use crate::model::{engine::Engine, version::Version};

/// Those of tfenv, tofuenv, tgenv, tenv, tfswitch, asdf, mise, aqua and proto.
const VERSION_FILES: [&str; 18] = [
    ".terraform-version",
    ".opentofu-version",
    ".terragrunt-version",
    ".tfswitchrc",
    ".tfswitch.toml",
    ".tool-versions",
    "mise.toml",
    "mise.local.toml",
    ".mise.toml",
    ".mise.local.toml",
    ".mise",
    ".config/mise.toml",
    ".config/mise",
    "aqua.yaml",
    ".aqua.yaml",
    "aqua",
    ".aqua",
    ".prototools",
];

/// The nearest directory, from `dir` upwards, that has a version file. Roots that share it run the same release.
pub fn version_dir(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|dir| VERSION_FILES.iter().any(|name| dir.join(name).exists()))
}

/// Has the usual shims choose this release in a scratch directory.
pub(super) fn pin(scratch: &Path, engine: Engine, version: &Version) -> io::Result<()> {
    let tool = match engine {
        Engine::Terraform => "terraform",
        Engine::Tofu => "opentofu",
    };
    fs::write(scratch.join(format!(".{tool}-version")), format!("{version}\n"))?;
    fs::write(scratch.join(".tool-versions"), format!("{tool} {version}\n"))
}
