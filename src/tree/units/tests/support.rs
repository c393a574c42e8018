//! Estates in memory.

use std::path::{Path, PathBuf};

use crate::{
    os::memory::Memory,
    syntax::eval::Place,
    tree::units::{Address, Environment, Reader, Source, Stack, Unit},
};

pub struct Estate {
    pub memory: Memory,
    pub environment: Environment,
}

pub fn at(path: &str) -> PathBuf {
    Path::new(Memory::TOP).join(path)
}

impl Estate {
    /// Each file begins with a line `-- PATH`.
    pub fn new(text: &str) -> Self {
        let text = format!("\n{text}").replace("\r\n", "\n");
        let files = text.split("\n-- ").skip(1).map(|file| file.split_once('\n').unwrap_or((file, "")));
        Self { memory: Memory::with(&files.collect::<Vec<_>>()), environment: [("STAGE".into(), "s".into())].into() }
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader::new(&self.memory, &self.environment, &[at("")])
    }

    pub fn unit(&self, dir: &str) -> Unit {
        self.reader().unit(&at(dir).join("terragrunt.hcl")).unwrap()
    }

    pub fn stack(&self, dir: &str, fetched: &dyn Fn(&Address) -> Option<PathBuf>) -> Stack {
        self.reader().stack(&at(dir).join("terragrunt.stack.hcl"), fetched).unwrap()
    }
}

pub fn text_at(place: &Place) -> &str {
    str::from_utf8(place.bytes()).unwrap()
}

/// The text of the source, or of the expression to blame.
pub fn source(unit: &Unit) -> Result<&str, &str> {
    match &unit.source {
        Source::Absent => Ok(""),
        Source::Known { text, .. } => Ok(text.known_parts()),
        Source::Unknown { blame, .. } => Err(text_at(&blame.place)),
    }
}

pub fn generated(unit: &Unit) -> Vec<(&str, &str)> {
    unit.generates.iter().map(|generate| (generate.path.as_deref().unwrap(), &*generate.contents.text)).collect()
}
