//! The files that functions such as `file` read: regular ones only, inside one directory, each read once.

use std::{
    io,
    io::Read,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use elsa::sync::FrozenMap;

use super::{
    blame::{Cause, Fault},
    budget::{Budget, MAX_SOURCE},
    place::File,
    text::Text,
    unparsed::Expression,
};
use crate::{
    os::file_system::{FileSystem, Kind},
    syntax::hcl::{
        literal::{Literal, Spelling},
        node::Dialect,
    },
};

/// A question to the file system takes as long as this many steps.
const LOOKUP_STEPS: usize = 16;

pub struct Files<'a> {
    disk: &'a dyn FileSystem,
    within: Vec<PathBuf>,
    /// Whether a file that is not here may yet be there in a run.
    is_partial: bool,
    loaded: FrozenMap<PathBuf, Box<OnceLock<Result<Loaded, Fault>>>>,
}

struct Loaded {
    template: Expression,
    verbatim: OnceLock<Option<Text>>,
}

fn not_copied() -> Fault {
    Fault::new(Cause::Unsupported, "the file was not fetched with the code")
}

impl<'a> Files<'a> {
    /// What lies outside the directories `within`, once links are followed, is unknown. A stranger's code could
    /// otherwise put a file of secrets into the address of a module.
    pub fn new(disk: &'a dyn FileSystem, within: &[PathBuf]) -> Self {
        Self {
            disk,
            within: within.iter().filter_map(|dir| disk.real(dir).ok()).collect(),
            is_partial: false,
            loaded: FrozenMap::new(),
        }
    }

    /// For a copy that has only some of the files.
    pub fn partial(self) -> Self {
        Self { is_partial: true, ..self }
    }

    pub fn exists(&self, path: &Path, budget: &Budget) -> Result<bool, Fault> {
        budget.spend_steps(LOOKUP_STEPS)?;
        match self.disk.kind(path) {
            Ok(Kind::File) => Ok(true),
            Ok(_) => Err(Fault::invalid("the path is not that of a regular file")),
            Err(_) if self.is_partial => Err(not_copied()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(_) => Err(Fault::invalid("the path cannot be looked up")),
        }
    }

    /// The file, under its real path.
    pub fn file(&self, path: &Path, budget: &Budget) -> Result<&Arc<File>, Fault> {
        Ok(&self.template(path, budget)?.file)
    }

    pub fn text(&self, path: &Path, budget: &Budget) -> Result<Text, Fault> {
        let loaded = self.load(path, budget)?;
        let file = &loaded.template.file;
        let text = loaded.verbatim.get_or_init(|| {
            let mut literal = Literal::new(Spelling::Verbatim);
            literal.push(str::from_utf8(file.text()).ok()?, 0)?;
            Some(Text::written(file, &Arc::new(literal)))
        });
        text.clone().ok_or_else(|| Fault::invalid("the file is not UTF-8"))
    }

    pub(super) fn template(&self, path: &Path, budget: &Budget) -> Result<&Expression, Fault> {
        Ok(&self.load(path, budget)?.template)
    }

    fn load(&self, path: &Path, budget: &Budget) -> Result<&Loaded, Fault> {
        budget.spend_steps(LOOKUP_STEPS)?;
        let slot = self.loaded.get(path).unwrap_or_else(|| self.loaded.insert(path.to_path_buf(), Box::default()));
        let loaded = slot.get_or_init(|| self.read(path));
        budget.spend(match loaded {
            Ok(loaded) => loaded.template.span.end,
            Err(Fault::Here(Cause::Limit, _)) => MAX_SOURCE,
            Err(_) => 0,
        })?;
        loaded.as_ref().map_err(Fault::clone)
    }

    fn read(&self, path: &Path) -> Result<Loaded, Fault> {
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound if self.is_partial => not_copied(),
            io::ErrorKind::NotFound => Fault::invalid("the file does not exist"),
            kind => Fault::new(Cause::Unsupported, format!("the file cannot be read: {kind}")),
        };
        let real = self.disk.real(path).map_err(failed)?;
        if !self.within.iter().any(|dir| real.starts_with(dir)) {
            return Err(Fault::new(Cause::Unsupported, "the file lies outside the repository"));
        }
        match self.disk.kind(&real).map_err(failed)? {
            Kind::File => {}
            Kind::Directory => return Err(Fault::invalid("the path is that of a directory")),
            Kind::Link | Kind::Special => {
                return Err(Fault::new(Cause::RunTime, "the path is that of a device or pipe"));
            }
        }
        let mut text = Vec::with_capacity(8 << 10);
        self.disk.open(&real).map_err(failed)?.take(MAX_SOURCE as u64 + 1).read_to_end(&mut text).map_err(failed)?;
        if text.len() > MAX_SOURCE {
            return Err(Fault::new(Cause::Limit, "the file is larger than the limit of 4 MiB"));
        }
        let file = File::new(real, text, Dialect::of(&path.to_string_lossy()));
        Ok(Loaded { template: Expression::template(&file), verbatim: OnceLock::new() })
    }
}
