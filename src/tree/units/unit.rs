//! What one unit's configuration comes to, after its includes.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    generate::Generate,
    layout::Layout,
    remote_state::RemoteState,
    session::Session,
    shelf::{FileError, Known, Shelf},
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
    pub source: Source,
    /// By name, and last the one of `remote_state`, which Terragrunt also writes last.
    pub generates: Vec<Generate>,
    /// Why it may generate other files too, as with an include that cannot be read.
    pub hidden_generates: Vec<Arc<Blame>>,
    pub remote_state: Option<Known<RemoteState>>,
    pub terraform_binary: Option<Known<String>>,
    pub includes: Vec<PathBuf>,
    /// The first `inputs`, which are never evaluated.
    pub inputs: Option<Place>,
    /// Whether Terragrunt reads the outputs of other units for it.
    pub has_dependencies: bool,
    /// The files that it includes or reads and that cannot be read.
    pub errors: Vec<FileError>,
}

impl Unit {
    pub(super) fn read(file: &Path, shelf: &Shelf, layout: &Layout, budget: &Budget) -> Result<Self, FileError> {
        let dir = file.parent().unwrap_or(file);
        let session = Session::new(shelf, layout, budget, dir);
        let id = session.start(file)?;
        let source = session.source(id, file);

        let sections = session.generate_sections(id);
        let mut generates = Vec::new();
        for (name, section) in sections.by_name {
            generates.push(session.generate(name, &section, session.required(&section, "contents")));
        }
        let remote_state = session.remote_state_section(id).map(|section| {
            let (state, generate) = session.remote_state(&section?);
            generates.extend(generate);
            Ok(state)
        });
        let terraform_binary = session.setting(id, "terraform_binary").map(|binary| binary?.to(Value::string));

        let body = |id| &session.frame(id).config.body;
        let inputs = session.first(id, |id| Some(body(id).get("inputs")?.place())).and_then(Result::ok);
        let has_dependencies = session.first(id, |id| body(id).blocks("dependency").next()).is_some();

        let real_path = |id| session.frame(id).config.file.path().to_path_buf();
        let includes = session.includes_of(id).unwrap_or_default();
        let trail = session.trail.take();
        Ok(Self {
            dir: dir.to_path_buf(),
            files_dir: session.on_disk(dir),
            file: real_path(id),
            source,
            generates,
            hidden_generates: sections.hidden,
            remote_state,
            terraform_binary,
            includes: includes.iter().filter_map(|include| include.frame.clone().ok()).map(real_path).collect(),
            inputs,
            has_dependencies,
            errors: trail.errors,
        })
    }
}
