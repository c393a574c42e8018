//! Finds the engine's CLI configuration, and a host's token, where the engine would.

use std::{
    env,
    path::PathBuf,
    process::{Command, Stdio},
};

use serde::Deserialize;

use crate::{
    model::{engine::Engine, host::Host, lookup::Failure},
    os::{
        file_system::{Disk, FileSystem},
        places,
    },
    syntax::cli_config::{CliConfig, Token},
};

#[derive(Debug, thiserror::Error)]
#[error("cannot read the CLI configuration {}: {cause}", path.display())]
pub struct ConfigError {
    path: PathBuf,
    cause: String,
}

pub fn read_cli_config(engine: Engine) -> Result<CliConfig, ConfigError> {
    let mut config = CliConfig::default();
    for path in places::cli_config_files(engine) {
        let failed = |cause| ConfigError { path: path.clone(), cause };
        match std::fs::read(&path) {
            Ok(text) => config
                .merge(&path, &text, engine)
                .map_err(|error| failed(format!("line {}: {error}", error.region.line)))?,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => return Err(failed(error.to_string())),
        }
    }
    Ok(config)
}

/// Where the engine shares plugins between roots. The variable wins over the setting.
pub fn plugin_cache_dir(config: &CliConfig) -> Option<PathBuf> {
    let dir = match env::var_os("TF_PLUGIN_CACHE_DIR") {
        Some(dir) if !dir.is_empty() => dir,
        _ => {
            let variable = |name: &str| Some(env::var(name).unwrap_or_default());
            shellexpand::env_with_context_no_errors(config.plugin_cache_dir.as_ref()?, variable).into_owned().into()
        }
    };
    (!dir.is_empty()).then(|| dir.into())
}

pub fn token(config: &CliConfig, host: &Host) -> Result<Option<Token>, Failure> {
    let token = token_from_environment(host).or_else(|| config.tokens.get(host).cloned());
    match (token, &config.helper) {
        (None, Some((name, arguments))) => ask_helper(name, arguments, host),
        (token, _) => Ok(token),
    }
}

/// `TF_TOKEN_my__host_example_com` holds the token of `my-host.example.com`.
fn token_from_environment(host: &Host) -> Option<Token> {
    env::vars_os().find_map(|(name, value)| {
        let named_host = name.to_str()?.strip_prefix("TF_TOKEN_")?.replace("__", "-").replace('_', ".");
        let token = value.to_str()?;
        (named_host.parse().as_ref() == Ok(host) && !token.is_empty()).then(|| Token::new(token))
    })
}

/// Terragrunt sends this token to any host. The public registries have no use for it, so they do not get it.
pub fn terragrunt_token(host: &Host) -> Option<Token> {
    let token = env::var("TG_TF_REGISTRY_TOKEN").ok()?;
    (!token.is_empty() && !host.is_public()).then(|| Token::new(&token))
}

fn ask_helper(name: &str, arguments: &[String], host: &Host) -> Result<Option<Token>, Failure> {
    #[derive(Deserialize)]
    struct Reply {
        token: Option<Token>,
    }
    let program = format!("terraform-credentials-{name}");
    let is_helper = |file: &str| {
        file.strip_prefix(&program).is_some_and(|rest| ["", ".exe"].contains(&rest) || rest.starts_with("_v"))
    };
    let files = places::old_home_plugin_dirs().into_iter().flat_map(|dir| Disk.children(&dir));
    // The engine too goes on without credentials when the helper is not installed.
    let Some((_, path)) = files.filter(|(file, _)| is_helper(file)).max() else { return Ok(None) };
    let output = Command::new(path).args(arguments).args(["get", host.as_str()]).stdin(Stdio::null()).output();
    let reply = output
        .ok()
        .filter(|output| output.status.success())
        .and_then(|output| serde_json::from_slice::<Reply>(&output.stdout).ok());
    Ok(reply.ok_or_else(|| Failure::Unreachable(format!("the credentials helper {program} failed")))?.token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_in_the_plugin_cache_setting_are_expanded() {
        let written = "$CARGO_PKG_NAME/${CARGO_PKG_NAME}$PROVUP_NO_SUCH_VARIABLE";
        let config = CliConfig { plugin_cache_dir: Some(written.into()), ..CliConfig::default() };
        let expected = env::var("TF_PLUGIN_CACHE_DIR").unwrap_or("provup/provup".into());
        assert_eq!(plugin_cache_dir(&config), Some(expected.into()));
    }
}
