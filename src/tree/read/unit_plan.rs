//! What one Terragrunt unit is made of, before its files are read. A directory of Terraform Stacks is one with no code.

use std::{path::PathBuf, sync::Arc};

use super::context::{Folder, ModuleDir};
use crate::{
    model::{finding::Finding, location::Location},
    syntax::eval::Place,
    tree::{
        call::Unread,
        remote_source::ReleaseText,
        units::{Address, Generate, HookEffects, Known, Layout, RemoteState},
    },
};

pub enum Code {
    /// It has no `source`.
    Own,
    Local(PathBuf),
    /// It is still to be fetched, once the unit's engine is known.
    Wanted(Address),
    Fetched(ModuleDir),
    Unread(Unread),
    /// A finding says why.
    Unknown,
}

/// The modules that a unit might run, besides any that it is known to.
pub enum MightRun {
    These(Vec<PathBuf>),
    Any,
}

pub struct UnitPlan {
    /// Where it is run.
    pub dir: PathBuf,
    /// Where its own files are: `dir`, or the directory that a stack copies there.
    pub own: Folder,
    /// Its configuration, or its block in a stack.
    pub at: Location,
    pub is_terragrunt: bool,
    pub is_under_path: bool,
    pub code: Code,
    pub source_at: Option<Location>,
    /// A remote source. Unlike `Code::Wanted`, this stays once it has been fetched.
    pub remote: Option<(Address, Option<ReleaseText>)>,
    /// What follows the `//` of its source.
    pub subdir: PathBuf,
    pub might_run: MightRun,
    pub generates: Vec<Generate>,
    /// The same with every environment variable unknown, if any was asked for.
    pub generates_in_any_environment: Vec<Generate>,
    /// Whether it may generate other files too.
    pub has_hidden_files: bool,
    pub remote_state: Option<Known<RemoteState>>,
    /// The engine's program, if the environment or the configuration names one.
    pub binary: Option<Known<String>>,
    /// Whether its lock file is kept beside it, and not in its module.
    pub copies_lock_file: bool,
    pub layout: Arc<Layout>,
    pub inputs: Option<Place>,
    /// The directories of the units whose outputs it reads. One that is unknown is its own.
    pub dependencies: Vec<PathBuf>,
    pub hook_effects: HookEffects,
    pub findings: Vec<Finding>,
}

impl UnitPlan {
    /// One of which nothing is known but what `finding` says.
    pub fn unknown(own: Folder, at: Location, is_under_path: bool, finding: Option<Finding>) -> Self {
        Self {
            dir: own.dir.clone(),
            own,
            at,
            is_terragrunt: true,
            is_under_path,
            code: Code::Unknown,
            source_at: None,
            remote: None,
            subdir: PathBuf::new(),
            might_run: MightRun::These(Vec::new()),
            generates: Vec::new(),
            has_hidden_files: false,
            remote_state: None,
            binary: None,
            copies_lock_file: true,
            layout: Arc::default(),
            inputs: None,
            dependencies: Vec::new(),
            hook_effects: HookEffects::default(),
            generates_in_any_environment: Vec::new(),
            findings: Vec::from_iter(finding),
        }
    }

    pub fn known_binary(&self) -> Option<&str> {
        self.binary.as_ref()?.as_deref().ok()
    }

    /// The directory of its module, if that is one of the user's own.
    pub fn local_dir(&self) -> Option<&PathBuf> {
        match &self.code {
            Code::Own => Some(&self.own.dir),
            Code::Local(dir) => Some(dir),
            Code::Wanted(_) | Code::Fetched(_) | Code::Unread(_) | Code::Unknown => None,
        }
    }
}
