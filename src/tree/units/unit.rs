//! What one unit's configuration evaluates to, after its includes.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    file_cache::{FileCache, FileError, Known},
    generate::Generate,
    hook_effects::HookEffects,
    layout::Layout,
    remote_state::RemoteState,
    session::Session,
    source::Source,
};
use crate::syntax::eval::{Blame, Budget, Place, Value};

pub struct Unit {
    /// Where Terragrunt runs. For a stack's unit it need not exist yet.
    pub dir: PathBuf,
    /// Where the unit's own files are: `dir`, or the directory that a stack copies there.
    pub files_dir: PathBuf,
    /// Its `terragrunt.hcl`, past any link.
    pub file: PathBuf,
    /// The directories of its stack, with which it can be evaluated again. Empty if it is in none.
    pub layout: Arc<Layout>,
    pub source: Source,
    /// `copy_terraform_lock_file`: whether Terragrunt copies the lock file back to the unit after `init`.
    pub copies_lock_file: bool,
    /// By name, and last the one of `remote_state`, which Terragrunt also writes last.
    pub generates: Vec<Generate>,
    /// The same with every environment variable unknown, if any was asked for.
    pub generates_in_any_environment: Vec<Generate>,
    /// Why it may generate other files too, as with an include that cannot be read.
    pub hidden_generates: Vec<Arc<Blame>>,
    pub remote_state: Option<Known<RemoteState>>,
    pub terraform_binary: Option<Known<String>>,
    pub includes: Vec<PathBuf>,
    /// The first `inputs`, which are never evaluated.
    pub inputs: Option<Place>,
    /// The directories of the units whose outputs it reads. One that is unknown is its own.
    pub dependencies: Vec<PathBuf>,
    pub hook_effects: HookEffects,
    /// The files that it includes or reads and that cannot be read.
    pub errors: Vec<FileError>,
}

impl Unit {
    pub(super) fn read(
        file: &Path,
        file_cache: &FileCache,
        layout: &Arc<Layout>,
        budget: &Budget,
    ) -> Result<Self, FileError> {
        let dir = file.parent().unwrap_or(file);
        let session = Session::new(file_cache, layout, budget, dir);
        let id = session.start(file)?;
        let source = session.source(id, file);

        let (mut generates, hidden_generates) = session.generates(id);
        let mut generates_in_any_environment = Vec::new();
        if !session.accesses.borrow().environment.is_empty() {
            let mut without_environment = Session::new(file_cache, layout, budget, dir);
            without_environment.hides_environment = true;
            generates_in_any_environment = without_environment.generates(without_environment.start(file)?).0;
        }
        let remote_state = session.remote_state_section(id).map(|section| {
            let (state, generate) = session.remote_state(&section?);
            generates.extend(generate);
            Ok(state)
        });
        let terraform_binary = session.setting(id, "terraform_binary").map(|binary| binary?.to(Value::string));

        let copies = session.terraform_setting(id, "copy_terraform_lock_file").map(|copies| copies?.to(Value::bool));
        let inputs = session.first(id, |id| Some(session.frame(id).argument("inputs")?.place())).and_then(Result::ok);
        let layers: Vec<_> = session.layers(id).flatten().map(|layer| layer.id).collect();
        let hook_effects = layers.iter().fold(HookEffects::default(), |hook_effects, &id| {
            hook_effects.merge(&session.frame(id).config.hook_effects)
        });
        let mut dependencies = Vec::new();
        for &id in &layers {
            for block in session.frame(id).blocks("dependency") {
                dependencies.push(session.dependency_path(id, block).unwrap_or_else(|| dir.to_path_buf()));
            }
        }

        let real_path = |id| session.frame(id).config.file.path().to_path_buf();
        let includes = session.includes_of(id).unwrap_or_default();
        let accesses = session.accesses.take();
        Ok(Self {
            dir: dir.to_path_buf(),
            files_dir: session.on_disk(dir),
            file: real_path(id),
            layout: layout.clone(),
            source,
            copies_lock_file: !matches!(copies, Some(Ok(false))),
            generates,
            hidden_generates,
            generates_in_any_environment,
            hook_effects,
            remote_state,
            terraform_binary,
            includes: includes.iter().filter_map(|include| include.frame.clone().ok()).map(real_path).collect(),
            inputs,
            dependencies,
            errors: accesses.errors,
        })
    }
}
