//! Why a command could not run, and what to do about it.

use crate::{registry::ConfigError, tree::LoadError};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    pub message: String,
    pub help: String,
}

impl Error {
    pub fn new(message: impl ToString, help: impl Into<String>) -> Self {
        Self { message: message.to_string(), help: help.into() }
    }
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        let help = match error {
            LoadError::Path { .. } => "PATH is a directory of modules, or a file in one",
            LoadError::NoModules(_) => {
                "a module is a directory with .tf files; hidden, git-ignored and excluded directories are skipped"
            }
        };
        Self::new(error, help)
    }
}

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        Self::new(error, "mend that file, or name another in TF_CLI_CONFIG_FILE")
    }
}
