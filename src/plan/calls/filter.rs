//! `--module SOURCE`.

use std::{fmt, str::FromStr};

use super::remote_call::RemoteCall;
use crate::model::{
    engine::{Engine, PerEngine},
    module_source::{ModuleSource, SourceError},
};

/// A source with no `//SUBDIR` stands for every module of its package. Any `ref` in it does not count.
#[derive(Clone, Debug)]
pub struct ModulePattern(PerEngine<ModuleSource>);

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("expected a registry address such as terraform-aws-modules/vpc/aws, or the source of a git repository")]
    NoReleases,
    #[error(transparent)]
    Source(SourceError),
}

impl FromStr for ModulePattern {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        let text = text.split_once('?').map_or(text, |(source, _)| source);
        let text = text.strip_prefix("tfr://").map_or(text, |rest| rest.trim_start_matches('/'));
        let parse = |engine: Engine| match ModuleSource::parse(text, engine) {
            Ok(source @ (ModuleSource::Registry { .. } | ModuleSource::Git { .. })) => Ok(source),
            Ok(_) | Err(SourceError::Unrecognised) => Err(PatternError::NoReleases),
            Err(cause) => Err(PatternError::Source(cause)),
        };
        PerEngine::try_new(parse).map(Self)
    }
}

impl fmt::Display for ModulePattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let shown = self.0[Engine::Terraform].to_string();
        f.write_str(shown.strip_prefix(&format!("{}/", Engine::Terraform.host())).unwrap_or(&shown))
    }
}

impl ModulePattern {
    pub fn matches(&self, call: &RemoteCall) -> bool {
        let (pattern, source) = (&self.0[call.engine()], &call.request.source);
        identity(pattern) == identity(source) || identity(pattern) == identity(&source.package())
    }
}

/// The same for a repository over SSH and over HTTPS, and in any letter case.
fn identity(source: &ModuleSource) -> String {
    let text = match source {
        ModuleSource::Git { url, subdir } => {
            let path = url.reveal_remote().path().trim_end_matches('/').trim_end_matches(".git").to_owned();
            format!("{}{path}//{subdir}", url.url().host())
        }
        other => other.to_string(),
    };
    text.to_lowercase()
}
