//! The evaluation of one unit or stack file: the files that it has opened, and the values worked out so far.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    rc::Rc,
};

use elsa::FrozenVec;

use super::{
    layout::Layout,
    shelf::{Config, FileError, Known, Shelf, UNIT_FILES},
};
use crate::{
    os::file_system::Kind,
    syntax::eval::{Budget, Cause, Fault, Memo, Term, Value},
};

/// A question to the file system takes as long as this many steps.
const LOOKUP_STEPS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrameId(usize);

/// A file as it is evaluated for one unit. The same file gives other values when another includes it.
pub struct Frame<'a> {
    pub config: &'a Config,
    /// The directory that Terragrunt would find the file in.
    pub own_dir: PathBuf,
    /// What `get_terragrunt_dir()` gives: for an included file, the directory of the one that includes it.
    pub unit_dir: PathBuf,
    pub is_included: bool,
}

/// The objects whose attributes are evaluated on demand.
#[derive(Clone, Copy)]
pub enum Lazy {
    /// An exposed include, or what `read_terragrunt_config` gives.
    Config(FrameId),
    Locals(FrameId),
    Includes(FrameId),
    Features(FrameId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    NoMerge,
    Shallow,
    Deep,
}

pub struct Include<'a> {
    pub label: &'a str,
    pub path: Known<PathBuf>,
    pub frame: Known<FrameId>,
    pub is_exposed: Known<bool>,
    pub strategy: Known<Strategy>,
}

/// What an evaluation has drawn on.
#[derive(Default)]
pub struct Trail {
    pub errors: Vec<FileError>,
    /// The variables that were asked for, set or not.
    pub environment: BTreeSet<String>,
}

/// The arms to take at conditions that are unknown, in the order in which they are met.
#[derive(Default)]
pub struct Guesses {
    pub arms: Vec<bool>,
    pub used: usize,
}

pub struct Session<'a> {
    pub shelf: &'a Shelf<'a>,
    pub layout: &'a Layout,
    pub budget: &'a Budget,
    /// The directory that Terragrunt is run in.
    pub original_dir: &'a Path,
    pub locals: Memo<(FrameId, &'a str), Term<Lazy>>,
    pub exports: Memo<(FrameId, String), Result<Option<Value>, Fault>>,
    pub includes: Memo<FrameId, Rc<[Include<'a>]>>,
    pub trail: RefCell<Trail>,
    pub guesses: Option<RefCell<Guesses>>,
    /// Whether every environment variable is taken to be unknown.
    pub doubts_environment: bool,
    frames: FrozenVec<Box<Frame<'a>>>,
    ids: RefCell<HashMap<(PathBuf, Option<FrameId>), FrameId>>,
}

impl<'a> Session<'a> {
    pub fn new(shelf: &'a Shelf<'a>, layout: &'a Layout, budget: &'a Budget, original_dir: &'a Path) -> Self {
        Self {
            shelf,
            layout,
            budget,
            original_dir,
            locals: Memo::default(),
            exports: Memo::default(),
            includes: Memo::default(),
            trail: RefCell::default(),
            guesses: None,
            doubts_environment: false,
            frames: FrozenVec::new(),
            ids: RefCell::default(),
        }
    }

    pub fn frame(&self, id: FrameId) -> &Frame<'a> {
        &self.frames[id.0]
    }

    pub fn on_disk(&self, path: &Path) -> PathBuf {
        self.layout.on_disk(path, self.shelf)
    }

    /// `None` if nothing is there.
    pub fn kind(&self, path: &Path) -> Result<Option<Kind>, Fault> {
        self.budget.spend_steps(LOOKUP_STEPS + path.iter().count().saturating_pow(2) / 16)?;
        self.budget.spend(path.as_os_str().len())?;
        Ok(self.shelf.kind(&self.on_disk(path)))
    }

    /// The unit's configuration in `dir`, if it has one.
    pub fn unit_file(&self, dir: &Path) -> Result<Option<PathBuf>, Fault> {
        for name in UNIT_FILES {
            if self.kind(&dir.join(name))?.is_some() {
                return Ok(Some(dir.join(name)));
            }
        }
        Ok(None)
    }

    /// The file that Terragrunt is run on.
    pub fn start(&self, path: &Path) -> Result<FrameId, FileError> {
        let config = self.shelf.config(&self.on_disk(path)).map_err(FileError::clone)?;
        Ok(self.add(config, path, None))
    }

    /// A file that another includes or reads.
    pub fn open(&self, path: &Path, includer: Option<FrameId>) -> Result<FrameId, Fault> {
        if self.kind(path)?.is_none() {
            return Err(Fault::invalid("the file does not exist"));
        }
        if let Some(&id) = self.ids.borrow().get(&(path.to_path_buf(), includer)) {
            return Ok(id);
        }
        let mut trail = self.trail.borrow_mut();
        match self.shelf.config(&self.on_disk(path)) {
            Ok(config) => {
                self.budget.spend(config.file.text().len())?;

                Ok(self.add(config, path, includer))
            }
            Err(error) => {
                if !trail.errors.contains(error) {
                    trail.errors.push(error.clone());
                }
                Err(Fault::new(Cause::Unsupported, "the file cannot be read"))
            }
        }
    }

    fn add(&self, config: &'a Config, path: &Path, includer: Option<FrameId>) -> FrameId {
        let own_dir = path.parent().unwrap_or(path).to_path_buf();
        let unit_dir = includer.map_or(&own_dir, |includer| &self.frame(includer).unit_dir).clone();
        let id = FrameId(self.frames.len());
        self.frames.push(Box::new(Frame { config, own_dir, unit_dir, is_included: includer.is_some() }));
        self.ids.borrow_mut().insert((path.to_path_buf(), includer), id);
        id
    }
}
