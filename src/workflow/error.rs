//! Why a job could not run. The command line adds the next step, since it knows the flags.

use std::{collections::BTreeSet, io, path::PathBuf, sync::Arc};

use crate::{
    apply::transaction::RecoveryError,
    model::{
        address::Source,
        engine::Engine,
        host::Host,
        lookup::Failure,
        version::Version,
        words::{count, listed},
    },
    os::git::GitError,
    registry::{ConfigError, recipes::RecipeError},
    tree::LoadError,
};

pub type Result<T> = std::result::Result<T, Error>;

/// What the user named a file or directory as.
#[derive(Clone, Copy, Debug)]
pub enum Named {
    Plugin,
    Recipes,
    PluginDir,
    SourceMirror,
    Mirror,
    Engine,
    OldEngine,
    Terragrunt,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    CliConfig(#[from] ConfigError),
    #[error(transparent)]
    Recipe(#[from] RecipeError),
    #[error("cannot open {}: {cause}", path.display())]
    CannotOpen { named: Named, path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Recovery(#[from] RecoveryError),
    #[error("a run of provup has not finished its change to this tree, as {} shows", .0.display())]
    Unfinished(PathBuf),
    #[error("--changed-since: {0}")]
    Git(#[from] GitError),
    #[error("cannot read the baseline {path}: {cause}")]
    Baseline { path: String, cause: String },
    #[error("{}: {cause}", path.display())]
    BadPlugin { path: PathBuf, cause: &'static str },
    #[error("--move sends {0} to two places")]
    AmbiguousMove(Source),
    #[error("--move names {0} as both OLD and NEW")]
    ChainedMove(Source),
    #[error("cannot run the engine {}: {cause}", path.display())]
    CannotRunEngine { named: Named, path: PathBuf, cause: String },
    #[error("cannot find `{0}` on PATH")]
    NoEngine(Engine),
    #[error("cannot find `terragrunt` on PATH, and {0} is a Terragrunt unit")]
    NoTerragrunt(String),
    #[error("{} is {found}, not {wanted}", path.display())]
    OtherEngine { path: PathBuf, found: Engine, wanted: Engine },
    #[error("{} is {engine} {version}, which knows no provider addresses", path.display())]
    EngineTooOld { path: PathBuf, engine: Engine, version: Version },
    #[error("a state is changed only with consent, and there is no terminal to ask on")]
    NoConsent,
    #[error("{0} narrows every plan, so an empty one would prove nothing")]
    PartialPlans(&'static str),
    #[error("{0} has Terragrunt run other code than the bump changes, so a plan would prove nothing")]
    OtherSource(&'static str),
    #[error("no root here has a backend or a state that provup can plan")]
    NothingToPlan,
    #[error("cannot read the state {}: {cause}", path.display())]
    UnreadableState { path: PathBuf, cause: io::Error },
    #[error("--state needs to know which root the state belongs to")]
    StateWithoutRoot,
    #[error("a script cannot tell which workspace standard input came from")]
    ScriptFromStdin,
    #[error("no root has a backup{}", wanted.as_ref().map(|id| format!(" called {id}")).unwrap_or_default())]
    NoBackup { wanted: Option<String>, known: BTreeSet<String> },
    #[error("no root under PATH uses that provider")]
    UnusedProvider,
    #[error("PATH holds a module and no root that uses that provider; its code is run by {}", listed(.0))]
    RunElsewhere(Vec<Arc<str>>),
    #[error("{flag} needs one provider, and there are {}", listed(providers))]
    SeveralProviders { flag: &'static str, providers: BTreeSet<String> },
    #[error("nothing under PATH calls {0}")]
    UnusedModule(String),
    #[error("--to needs one module, and there are {}", listed(.0))]
    SeveralModules(BTreeSet<String>),
    #[error("cannot create {}: {cause}", path.display())]
    CannotCreateMirror { path: PathBuf, cause: io::Error },
    #[error("no provider package under {}", .0.display())]
    EmptyMirror(PathBuf),
    #[error("the catalogue can be verified only against a live registry")]
    CatalogueOffline,
    #[error("{host} {failure}; {} went unanswered", count(*lookups, "lookup"))]
    CatalogueUnanswered { host: Host, failure: Failure, lookups: usize },
}

impl Error {
    /// A version means nothing for more than one provider.
    pub(super) fn if_several(providers: BTreeSet<String>, has_from: bool, has_to: bool) -> Result<()> {
        match providers.len() > 1 && (has_from || has_to) {
            true => Err(Self::SeveralProviders { flag: if has_to { "--to" } else { "--from" }, providers }),
            false => Ok(()),
        }
    }
}
