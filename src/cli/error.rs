//! Why a command could not run, and what to do about it.

use std::borrow::Cow;

use crate::{
    model::words::listed,
    os::git::GitError,
    tree::LoadError,
    workflow::{
        error::{Error as Cause, Named},
        turn,
    },
};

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

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self::new(&cause, next_step(&cause))
    }
}

fn next_step(cause: &Cause) -> Cow<'static, str> {
    Cow::Borrowed(match cause {
        Cause::Load(LoadError::Path { .. }) => "PATH is a directory of modules, or a file in one",
        Cause::Load(LoadError::NoModules(_)) => {
            "a module is a directory with .tf files; hidden, git-ignored and excluded directories are skipped"
        }
        Cause::CliConfig(_) | Cause::Load(LoadError::CliConfig(_)) => {
            "fix that file, or name another in TF_CLI_CONFIG_FILE"
        }
        Cause::CannotOpen { named, .. } | Cause::CannotRunEngine { named, .. } => match named {
            Named::Recipes => "check `recipes` in provup.toml",
            Named::Plugin => "check --plugin",
            Named::PluginDir => "check --plugin-dir",
            Named::SourceMirror => "check --from",
            Named::Mirror => "DIR is the mirror's top directory",
            Named::Engine => "check --engine-path",
            Named::OldEngine => "check --old-engine",
            Named::Terragrunt => "check --terragrunt-path",
        },
        Cause::Recovery(error) => {
            let journal = error.journal.display();
            return format!("run this again once the cause is gone; or settle the files by hand, and delete {journal}")
                .into();
        }
        Cause::Unfinished(_) => turn::FINISH,
        Cause::Recipe(_) => "docs/recipes.md has the format",
        Cause::BadPlugin { .. } => "check --plugin",
        Cause::AmbiguousMove(_) => "give one destination for each source",
        Cause::ChainedMove(_) => "name the final source in each --move",
        Cause::NoEngine(_) => "install it, name it with --engine-path, or choose the other with --engine",
        Cause::NoTerragrunt(_) => "install it, or name it with --terragrunt-path",
        Cause::OtherEngine { found, .. } => return format!("pass --engine {found}").into(),
        Cause::EngineTooOld { .. } => "name 0.13 or later with --engine-path, and this one with --old-engine",
        Cause::NoConsent => "pass --yes, or look first with --dry-run",
        Cause::PartialPlans(variable) | Cause::OtherSource(variable) => {
            return format!("unset {variable} for this run").into();
        }
        Cause::NothingToPlan => "name a root as PATH to plan it all the same",
        Cause::UnreadableState { .. } => "give it a state file, or the output of `state pull`",
        Cause::StateWithoutRoot => "name that root as PATH",
        Cause::ScriptFromStdin => "use --pull, or give --state a file",
        Cause::NoBackup { known, .. } if known.is_empty() => {
            "`provup state apply` makes them, and so does the script of `provup state plan`"
        }
        Cause::NoBackup { known, .. } => return format!("there are: {}", listed(known)).into(),
        Cause::Git(GitError::NoCommit { is_shallow: true, .. }) => {
            "fetch it first, as with `git fetch origin BRANCH:refs/remotes/origin/BRANCH`, or clone the whole history"
        }
        Cause::Git(GitError::NoCommit { .. }) => "name a branch, tag or commit that `git log` can show",
        Cause::Git(_) => "it needs `git`, and a checkout in which `git status` works",
        Cause::Baseline { .. } => "`provup check --update-baseline` writes one, but never over a file of another kind",
        Cause::UnusedProvider => "`provup scan` lists the providers in use",
        Cause::RunElsewhere(_) => {
            "name those as PATH, or a directory above them; the module is checked and fixed with them"
        }
        Cause::SeveralProviders { .. } => "name it with --provider SOURCE",
        Cause::UnusedModule(_) => "`provup scan --format json` lists the calls, each with its source",
        Cause::SeveralModules(_) => "name it with --module SOURCE",
        Cause::CannotCreateMirror { .. } => "choose a directory that you can write to",
        Cause::EmptyMirror(_) => "DIR is the directory that holds HOST/NAMESPACE/TYPE",
        Cause::CatalogueOffline => "run it without --offline",
        Cause::CatalogueUnanswered { .. } => "nothing was verified; run it again when the registry answers",
    })
}
