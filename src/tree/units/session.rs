//! The evaluation of one unit or stack file: the files that it has opened, and the values worked out so far.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    rc::Rc,
};

use elsa::FrozenVec;

use super::{
    file_cache::{Config, FileCache, FileError, Known, UNIT_FILES},
    layout::{Autoinclude, Layout},
};
use crate::{
    os::file_system::Kind,
    syntax::eval::{Block, Budget, Cause, Expression, Fault, Memo, Term, Value},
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
    /// Whether it is a unit's own file, and is not included.
    pub is_unit: bool,
    /// A block of a stack file that stands for the whole configuration. Names still mean what they do in that file.
    pub autoinclude: Option<&'a Block>,
}

impl<'a> Frame<'a> {
    /// An argument at the top of the configuration.
    pub fn argument(&self, name: &str) -> Option<&'a Expression> {
        match self.autoinclude {
            Some(block) => block.get(name),
            None => self.config.body.get(name),
        }
    }

    /// The blocks at the top of the configuration.
    pub fn all_blocks(&self) -> impl Iterator<Item = &'a Block> + use<'a> {
        let (of_file, of_autoinclude): (&[_], &[_]) = match self.autoinclude {
            Some(block) => (&[], &block.blocks),
            None => (&self.config.body.blocks, &[]),
        };
        of_file.iter().chain(of_autoinclude.iter().map(|block| &**block))
    }

    pub fn blocks(&self, kind: &'static str) -> impl Iterator<Item = &'a Block> + use<'a> {
        self.all_blocks().filter(move |block| block.kind == kind)
    }
}

/// The objects whose attributes are evaluated on demand.
#[derive(Clone, Copy)]
pub enum Lazy {
    /// An exposed include, or what `read_terragrunt_config` gives.
    Config(FrameId),
    Locals(FrameId),
    Includes(FrameId),
    Features(FrameId),
    /// `unit` or `stack` in a stack file, with that word.
    Members(FrameId, &'static str),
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

/// What an evaluation has read.
#[derive(Default)]
pub struct Accesses {
    pub errors: Vec<FileError>,
    /// The variables that were asked for, set or not.
    pub environment: BTreeSet<String>,
}

/// The branches to take at conditions that are unknown, in the order in which they are met.
#[derive(Default)]
pub struct AssumedBranches {
    pub arms: Vec<bool>,
    pub used: usize,
}

pub struct Session<'a> {
    pub file_cache: &'a FileCache<'a>,
    pub layout: &'a Layout,
    pub budget: &'a Budget,
    /// The directory that Terragrunt is run in.
    pub original_dir: &'a Path,
    pub locals: Memo<(FrameId, &'a str), Term<Lazy>>,
    pub exports: Memo<(FrameId, String), Result<Option<Value>, Fault>>,
    pub includes: Memo<FrameId, Rc<[Include<'a>]>>,
    pub autoincludes: Memo<FrameId, Option<Known<FrameId>>>,
    pub accesses: RefCell<Accesses>,
    pub assumed_branches: Option<RefCell<AssumedBranches>>,
    /// Whether every environment variable is taken to be unknown.
    pub hides_environment: bool,
    frames: FrozenVec<Box<Frame<'a>>>,
    ids: RefCell<HashMap<(PathBuf, Option<FrameId>), FrameId>>,
}

impl<'a> Session<'a> {
    pub fn new(file_cache: &'a FileCache<'a>, layout: &'a Layout, budget: &'a Budget, original_dir: &'a Path) -> Self {
        Self {
            file_cache,
            layout,
            budget,
            original_dir,
            locals: Memo::default(),
            exports: Memo::default(),
            includes: Memo::default(),
            autoincludes: Memo::default(),
            accesses: RefCell::default(),
            assumed_branches: None,
            hides_environment: false,
            frames: FrozenVec::new(),
            ids: RefCell::default(),
        }
    }

    pub fn frame(&self, id: FrameId) -> &Frame<'a> {
        &self.frames[id.0]
    }

    /// With those that are opened while the iterator is in use.
    pub fn frame_ids(&self) -> impl Iterator<Item = FrameId> {
        (0..).take_while(|&number| number < self.frames.len()).map(FrameId)
    }

    pub fn on_disk(&self, path: &Path) -> PathBuf {
        self.layout.on_disk(path, self.file_cache)
    }

    /// `None` if nothing is there.
    pub fn kind(&self, path: &Path) -> Result<Option<Kind>, Fault> {
        self.budget.spend_steps(LOOKUP_STEPS + path.iter().count().saturating_pow(2) / 16)?;
        self.budget.spend(path.as_os_str().len())?;
        Ok(self.file_cache.kind(&self.on_disk(path)))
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
        let config = self.file_cache.config(&self.on_disk(path)).map_err(FileError::clone)?;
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
        let mut accesses = self.accesses.borrow_mut();
        match self.file_cache.config(&self.on_disk(path)) {
            Ok(config) => {
                self.budget.spend(config.file.text().len())?;
                Ok(self.add(config, path, includer))
            }
            Err(error) => {
                if !accesses.errors.contains(error) {
                    accesses.errors.push(error.clone());
                }
                Err(Fault::new(Cause::Unsupported, "the file cannot be read"))
            }
        }
    }

    /// A stack's `autoinclude` block, as if it were a file.
    pub fn open_autoinclude(&self, autoinclude: &'a Autoinclude) -> Result<FrameId, Fault> {
        let config = self.file_cache.config(&self.on_disk(&autoinclude.stack_file));
        let config = config.map_err(|_| Fault::new(Cause::Unsupported, "the stack file cannot be read"))?;
        let dir = autoinclude.stack_file.parent().unwrap_or(&autoinclude.stack_file);
        Ok(self.push(Frame {
            config,
            own_dir: dir.to_path_buf(),
            unit_dir: dir.to_path_buf(),
            is_included: false,
            is_unit: false,
            autoinclude: Some(&autoinclude.block),
        }))
    }

    fn push(&self, frame: Frame<'a>) -> FrameId {
        self.frames.push(Box::new(frame));
        FrameId(self.frames.len() - 1)
    }

    fn add(&self, config: &'a Config, path: &Path, includer: Option<FrameId>) -> FrameId {
        let own_dir = path.parent().unwrap_or(path).to_path_buf();
        let unit_dir = includer.map_or(&own_dir, |includer| &self.frame(includer).unit_dir).clone();
        let is_included = includer.is_some();
        let is_unit = !is_included && UNIT_FILES.iter().any(|name| path.ends_with(name));
        let id = self.push(Frame { config, own_dir, unit_dir, is_included, is_unit, autoinclude: None });
        self.ids.borrow_mut().insert((path.to_path_buf(), includer), id);
        id
    }
}
