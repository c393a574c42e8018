//! Where the engine keeps a user's settings and plugins.

use std::{env, path::PathBuf};

use super::file_system::{Disk, FileSystem};
use crate::model::{engine::Engine, platform::Platform};

fn from_environment(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// `~/.NAME`, or `%APPDATA%\NAME` on Windows.
fn in_home(name: &str) -> Option<PathBuf> {
    match cfg!(windows) {
        true => Some(from_environment("APPDATA")?.join(name)),
        false => Some(env::home_dir()?.join(format!(".{name}"))),
    }
}

/// The CLI configuration's files. A later one overrides an earlier one. They need not exist.
pub fn cli_config_files(engine: Engine) -> Vec<PathBuf> {
    if let Some(only) = from_environment("TF_CLI_CONFIG_FILE").or_else(|| from_environment("TERRAFORM_CONFIG")) {
        return vec![only];
    }
    let is_tofu = engine == Engine::Tofu;
    let xdg = from_environment("XDG_CONFIG_HOME").filter(|_| is_tofu).map(|dir| dir.join("opentofu"));
    let rc = |program: &str| in_home(&format!("{program}{}", if cfg!(windows) { ".rc" } else { "rc" }));
    let main_files = [rc("tofu").filter(|_| is_tofu), rc("terraform"), xdg.as_ref().map(|dir| dir.join("tofurc"))];
    let dir = [in_home("terraform.d"), xdg].into_iter().flatten().find(|dir| dir.is_dir());
    let extra_files = dir
        .iter()
        .flat_map(|dir| Disk.children(dir))
        .filter(|(name, _)| name.ends_with(".tfrc") || name.ends_with(".tfrc.json"));
    let main_file = main_files.into_iter().flatten().find(|path| path.is_file());
    main_file.into_iter().chain(extra_files.map(|(_, path)| path)).collect()
}

pub fn home_plugin_dir() -> Option<PathBuf> {
    Some(in_home("terraform.d")?.join("plugins"))
}

/// The two directories in the home directory that 0.12 searched.
pub fn old_home_plugin_dirs() -> Vec<PathBuf> {
    home_plugin_dir().into_iter().flat_map(|dir| [dir.join(Platform::current().to_string()), dir]).collect()
}

/// The directories outside any root that the engine takes for mirrors unless it is told otherwise.
pub fn implicit_mirrors(engine: Engine) -> Vec<PathBuf> {
    let home = env::home_dir().unwrap_or_default();
    let shared: Vec<PathBuf> = if cfg!(windows) {
        from_environment("APPDATA").map(|dir| dir.join("HashiCorp/Terraform/plugins")).into_iter().collect()
    } else if cfg!(target_os = "macos") {
        [home, "/".into()].map(|top| top.join("Library/Application Support/io.terraform/plugins")).into()
    } else {
        let own = from_environment("XDG_DATA_HOME").unwrap_or(home.join(".local/share"));
        let system = env::var_os("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share".into());
        [own].into_iter().chain(env::split_paths(&system)).map(|dir| dir.join("terraform/plugins")).collect()
    };
    // OpenTofu looks in its own directory only if XDG_DATA_HOME is set.
    let tofu = from_environment("XDG_DATA_HOME").filter(|_| engine == Engine::Tofu && !cfg!(windows));
    home_plugin_dir().into_iter().chain(tofu.map(|dir| dir.join("opentofu/plugins"))).chain(shared).collect()
}

/// The file of logins for downloads. It need not exist.
pub fn netrc() -> Option<PathBuf> {
    from_environment("NETRC").or_else(|| Some(env::home_dir()?.join(if cfg!(windows) { "_netrc" } else { ".netrc" })))
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    let name = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(&name)).find(|path| path.is_file())
}
