//! Reads the template files that an expression may name.

use std::{cell::RefCell, collections::HashMap, path::PathBuf, rc::Rc};

use super::text::Text;
use crate::{
    meaning::{Known, Model},
    os::paths,
    plan::edit::patch::Obstacle,
    tree::{Module, Root},
};

pub struct TemplateFiles<'a> {
    model: &'a Model<'a>,
    module: &'a Module,
    /// Those that run the module.
    roots: &'a [&'a Root],
    read: RefCell<HashMap<PathBuf, ReadText>>,
}

/// `None` for a file that does not exist.
type ReadText = Result<Option<Rc<Text>>, Obstacle>;

impl<'a> TemplateFiles<'a> {
    pub fn new(model: &'a Model<'a>, module: &'a Module, roots: &'a [&'a Root]) -> Self {
        Self { model, module, roots, read: RefCell::default() }
    }

    /// The text of every file that `path` may be, in any root.
    pub fn texts(&self, path: &Known) -> Result<Vec<Rc<Text>>, Obstacle> {
        let mut texts = Vec::new();
        for path in path.paths().ok_or("the path of its template is computed")? {
            let (modules, relative) = match path.strip_prefix(&self.module.dir) {
                Ok(relative) => (vec![self.module], relative),
                Err(_) => (self.roots.iter().map(|root| &self.model.tree[root.module]).collect(), path.as_path()),
            };
            // Terragrunt lays a unit's files over those of its module.
            let dirs = modules.iter().flat_map(|module| module.unit.iter().map(|unit| &unit.dir).chain([&module.dir]));
            let count_before = texts.len();
            for dir in dirs {
                texts.extend(self.text(paths::joined(dir, relative))?);
            }
            if texts.len() == count_before {
                return Err("its template file was not found".into());
            }
        }
        Ok(texts)
    }

    fn text(&self, path: PathBuf) -> ReadText {
        let read = |path: &PathBuf| {
            let bytes = self.model.read_file(path).map_err(|cause| format!("its template cannot be read: {cause}"))?;
            let text = bytes.map(String::from_utf8).transpose().map_err(|_| "its template is not UTF-8")?;
            text.map(|text| Text::of_file(&text).map(Rc::new)).transpose()
        };
        self.read.borrow_mut().entry(path).or_insert_with_key(read).clone()
    }
}
