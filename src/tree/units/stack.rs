//! The units of a `terragrunt.stack.hcl` and of the stacks inside it, without generating them.

use std::{
    collections::{HashSet, VecDeque},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    address::Address,
    file_cache::{FileCache, FileError, Known, STACK_AUTOINCLUDE_FILE, STACK_FILE},
    layout::{Autoinclude, Generated, Layout},
    session::{FrameId, Session},
    unit::Unit,
};
use crate::{
    os::{file_system::Kind, paths},
    syntax::eval::{Blame, Block, Budget, Cause, Fault, Place, Value},
};

const GENERATED_DIR: &str = ".terragrunt-stack";
const MAX_MEMBERS: usize = 5000;
const MAX_NESTING: usize = 16;

/// A stack with all its units may take as much work as this many lone units.
const BUDGETS: usize = 4;

/// A `unit` block, or a `stack` block whose units are not known.
pub struct Member {
    /// Its label, after those of the stacks around it, with dots between.
    pub name: String,
    pub place: Place,
    /// Where it would be generated.
    pub dir: Option<PathBuf>,
    pub unit: Result<Unit, Unread>,
}

#[derive(Clone, Debug)]
pub enum Unread {
    /// It has to be fetched. `environment` names the variables whose values may be in the address.
    Remote {
        address: Address,
        environment: Vec<String>,
    },
    Unknown(Arc<Blame>),
    Broken(FileError),
}

#[derive(Default)]
pub struct Stack {
    pub members: Vec<Member>,
    /// The stack files that `stack` blocks copy, past any link. They are no stacks of their own.
    pub nested_files: Vec<PathBuf>,
    /// Files that a stack file reads, and that cannot be read.
    pub errors: Vec<FileError>,
}

/// Gives the directory that a remote address was fetched to, with its `//subdir`.
pub type Fetched<'a> = &'a dyn Fn(&Address) -> Option<PathBuf>;

/// A `unit` or `stack` block.
struct Entry {
    name: String,
    place: Place,
    is_stack: bool,
    nesting: usize,
    dir: Known<PathBuf>,
    copy_of: Result<PathBuf, Unread>,
    values: Option<Value>,
    autoinclude: Option<Autoinclude>,
}

impl Entry {
    fn into_member(self, unit: Result<Unit, Unread>) -> Member {
        Member { name: self.name, place: self.place, dir: self.dir.ok(), unit }
    }

    fn blamed(&self, fault: Fault) -> Unread {
        Unread::Unknown(fault.at(&self.place))
    }
}

struct Expansion<'a> {
    file_cache: &'a FileCache<'a>,
    fetched: Fetched<'a>,
    budget: Budget,
    layout: Layout,
    pending: VecDeque<Entry>,
    entries: usize,
    stack: Stack,
}

impl Stack {
    pub(super) fn read(file: &Path, file_cache: &FileCache, fetched: Fetched) -> Result<Self, FileError> {
        let mut expansion = Expansion {
            file_cache,
            fetched,
            budget: Budget::times(BUDGETS),
            layout: Layout::default(),
            pending: VecDeque::new(),
            entries: 0,
            stack: Self::default(),
        };
        expansion.expand(file, None)?;
        // Units come last, since each may read the files of the others.
        let mut units = Vec::new();
        while let Some(entry) = expansion.pending.pop_front() {
            match expansion.lay_out(&entry) {
                Ok(Some(dir)) => units.push((entry, dir)),
                Ok(None) => {}
                Err(unread) => expansion.stack.members.push(entry.into_member(Err(unread))),
            }
        }
        let layout = Arc::new(std::mem::take(&mut expansion.layout));
        for (entry, dir) in units {
            let unit = expansion.unit(&entry, &dir, &layout);
            expansion.stack.members.push(entry.into_member(unit));
        }
        expansion.stack.members.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(expansion.stack)
    }
}

impl Expansion<'_> {
    /// Queues the blocks of a stack file, and returns the file's real path.
    fn expand(&mut self, file: &Path, outer: Option<&Entry>) -> Result<PathBuf, FileError> {
        let session = Session::new(self.file_cache, &self.layout, &self.budget, file.parent().unwrap_or(file));
        let id = session.start(file)?;
        let config = session.frame(id).config;
        let injected = session.injected_members();
        let mut blocks = Vec::new();
        if let Ok(Some((id, file))) = &injected {
            blocks.extend(session.frame(*id).all_blocks().map(|block| (*id, file.as_path(), block)));
        }
        // An injected block replaces the stack's own of that name.
        let replaced: HashSet<_> = blocks.iter().map(|(.., block)| (block.kind, &block.label)).collect();
        let own = config.body.blocks.iter().filter(|block| !replaced.contains(&(block.kind, &block.label)));
        blocks.extend(own.map(|block| (id, file, block)));
        blocks.retain(|(.., block)| matches!(block.kind, "unit" | "stack" | "include"));
        for (id, file, block) in blocks {
            let mut entry = self.entry(&session, id, file, block, outer);
            if let Err(fault) = &injected {
                entry.copy_of = Err(entry.blamed(fault.clone()));
            }
            self.entries += 1;
            if self.entries > MAX_MEMBERS || entry.nesting > MAX_NESTING {
                let limit = Fault::new(Cause::Limit, "the stack has more than 5,000 members, or 16 levels");
                entry.copy_of = Err(entry.blamed(limit));
            }
            self.pending.push_back(entry);
            if self.entries > MAX_MEMBERS {
                break;
            }
        }
        for error in session.accesses.take().errors {
            if !self.stack.errors.contains(&error) {
                self.stack.errors.push(error);
            }
        }
        Ok(config.file.path().to_path_buf())
    }

    fn entry(&self, session: &Session, id: FrameId, file: &Path, block: &Block, outer: Option<&Entry>) -> Entry {
        let place = block.place.clone();
        let name = outer.map_or_else(|| block.label.clone(), |outer| format!("{}.{}", outer.name, block.label));
        let dir = match block.kind {
            "include" => Err(Fault::new(Cause::Unsupported, "an include in a stack file is not evaluated").at(&place)),
            _ => session.generated_dir(id, block, session.original_dir),
        };
        let copy_of = self.copy_of(session, id, block);
        let values = block.get("values").map(|values| session.evaluate(id, values)).filter(|values| !values.is_null());
        let nesting = outer.map_or(0, |outer| outer.nesting + 1);
        let autoinclude = block.blocks.iter().find(|inner| inner.kind == "autoinclude");
        let autoinclude = autoinclude.map(|block| Autoinclude { stack_file: file.to_path_buf(), block: block.clone() });
        Entry { name, place, is_stack: block.kind == "stack", nesting, dir, copy_of, values, autoinclude }
    }

    fn copy_of(&self, session: &Session, id: FrameId, block: &Block) -> Result<PathBuf, Unread> {
        let address =
            session.required_argument(id, block, "source", |source| match session.address(&source.string()?) {
                Address::Local { dir, .. } if self.file_cache.kind(&dir) != Some(Kind::Directory) => {
                    Err(Fault::invalid("the directory does not exist"))
                }
                address => Ok(address),
            });
        match address.map_err(Unread::Unknown)? {
            Address::Local { dir, .. } => Ok(dir),
            address => (self.fetched)(&address).ok_or_else(|| {
                let environment = session.accesses.borrow().environment.iter().cloned().collect();
                Unread::Remote { address, environment }
            }),
        }
    }

    /// Adds the entry's directory to the layout. Returns it for a unit, and expands a stack.
    fn lay_out(&mut self, entry: &Entry) -> Result<Option<PathBuf>, Unread> {
        let dir = entry.dir.clone().map_err(Unread::Unknown)?;
        let generated = Generated {
            copy_of: entry.copy_of.clone()?,
            values: entry.values.clone(),
            autoinclude: entry.autoinclude.clone(),
        };
        self.layout.insert(dir.clone(), generated);
        if !entry.is_stack {
            return Ok(Some(dir));
        }
        let file = self.expand(&dir.join(STACK_FILE), Some(entry)).map_err(Unread::Broken)?;
        self.stack.nested_files.push(file);
        Ok(None)
    }

    fn unit(&self, entry: &Entry, dir: &Path, layout: &Arc<Layout>) -> Result<Unit, Unread> {
        let session = Session::new(self.file_cache, layout, &self.budget, dir);
        let file = session.unit_file(dir).map_err(|fault| entry.blamed(fault))?;
        let file = file.ok_or_else(|| entry.blamed(Fault::invalid("its source has no `terragrunt.hcl`")))?;
        Unit::read(&file, self.file_cache, layout, &self.budget).map_err(Unread::Broken)
    }
}

impl Session<'_> {
    fn required_argument<T>(
        &self,
        id: FrameId,
        block: &Block,
        name: &str,
        convert: impl FnOnce(&Value) -> Result<T, Fault>,
    ) -> Known<T> {
        let missing = || Err(Fault::invalid(format!("it has no `{name}`")).at(&block.place));
        self.argument(id, block, name, convert).unwrap_or_else(missing)
    }

    /// Where a `unit` or `stack` block of the stack in `stack_dir` is generated.
    pub fn generated_dir(&self, id: FrameId, block: &Block, stack_dir: &Path) -> Known<PathBuf> {
        let is_beside = self.argument(id, block, "no_dot_terragrunt_stack", Value::bool).unwrap_or(Ok(false))?;
        let base = if is_beside { stack_dir.to_path_buf() } else { stack_dir.join(GENERATED_DIR) };
        self.required_argument(id, block, "path", |path| {
            let path = PathBuf::from(path.string()?);
            let dir = paths::joined(&base, &path);
            self.kind(&dir)?;
            match path.has_root() || !dir.starts_with(&base) {
                true => Err(Fault::invalid("the path leads out of the stack's directory")),
                false => Ok(dir),
            }
        })
    }

    /// The blocks that an outer stack's `autoinclude` adds to this stack, and the file in which they are evaluated.
    fn injected_members(&self) -> Result<Option<(FrameId, PathBuf)>, Fault> {
        if let Some(autoinclude) = self.layout.autoinclude(self.original_dir) {
            return Ok(Some((self.open_autoinclude(autoinclude)?, autoinclude.stack_file.clone())));
        }
        let path = self.original_dir.join(STACK_AUTOINCLUDE_FILE);
        match self.kind(&path)? {
            Some(_) => Ok(Some((self.open(&path, None)?, path))),
            None => Ok(None),
        }
    }
}
