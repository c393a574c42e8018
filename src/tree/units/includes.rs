//! A file's `include` blocks, and the order in which the files override each other.

use std::rc::Rc;

use super::{
    file_cache::{AUTOINCLUDE_FILE, Known},
    session::{FrameId, Include, Session, Strategy},
};
use crate::{
    os::paths,
    syntax::eval::{Block, Cause, Fault, Value},
};

const MAX_INCLUDES: usize = 64;

pub struct Layer {
    pub id: FrameId,
    /// How the layers before it are merged into it.
    pub strategy: Strategy,
}

impl<'a> Session<'a> {
    pub fn includes_of(&self, id: FrameId) -> Result<Rc<[Include<'a>]>, Fault> {
        let blocks = self.frame(id).blocks("include").take(MAX_INCLUDES + 1);
        self.includes.get(id, || blocks.enumerate().map(|(index, block)| self.include(id, index, block)).collect())
    }

    fn include(&self, id: FrameId, index: usize, block: &'a Block) -> Include<'a> {
        let frame = self.frame(id);
        let path = self.argument(id, block, "path", |path| Ok(paths::joined(&frame.unit_dir, path.string()?)));
        let path = path.unwrap_or_else(|| Err(Fault::invalid("the include has no `path`").at(&block.place)));
        let opened = match &path {
            _ if frame.is_included => Err(Fault::invalid("an included file cannot include another")),
            _ if frame.autoinclude.is_some() => {
                Err(Fault::new(Cause::Unsupported, "an include in an `autoinclude` block is not evaluated"))
            }
            _ if index == MAX_INCLUDES => Err(Fault::new(Cause::Limit, "the file has more than 64 includes")),
            Ok(path) => self.open(path, Some(id)),
            Err(blame) => Err(blame.into()),
        };
        let strategy = |value: &Value| match value.string()?.as_str() {
            "no_merge" => Ok(Strategy::NoMerge),
            "shallow" | "" => Ok(Strategy::Shallow),
            "deep" => Ok(Strategy::Deep),
            _ => Err(Fault::invalid("there is no such merge strategy")),
        };
        Include {
            label: &block.label,
            path,
            frame: opened
                .map_err(|fault| fault.at(&block.get("path").map_or(block.place.clone(), |path| path.place()))),
            is_exposed: self.argument(id, block, "expose", Value::bool).unwrap_or(Ok(false)),
            strategy: self.argument(id, block, "merge_strategy", strategy).unwrap_or(Ok(Strategy::Shallow)),
        }
    }

    /// `None` if the block lacks the argument, or it is null.
    pub fn argument<T>(
        &self,
        id: FrameId,
        block: &Block,
        name: &str,
        convert: impl FnOnce(&Value) -> Result<T, Fault>,
    ) -> Option<Known<T>> {
        let expression = block.get(name)?;
        let value = self.evaluate(id, expression);
        let convert = || self.budget.spend(value.size()).and_then(|()| convert(&value));
        (!value.is_null()).then(|| convert().map_err(|fault| fault.at(&expression.place())))
    }

    /// What is merged over a unit's configuration: its stack's `autoinclude` block, or else the file made of one.
    fn autoinclude_of(&self, id: FrameId) -> Option<Known<FrameId>> {
        let frame = self.frame(id);
        let file = &frame.config.file;
        if !frame.is_unit {
            return None;
        }
        let open = || {
            if let Some(autoinclude) = self.layout.autoinclude(&frame.own_dir) {
                return Some(self.open_autoinclude(autoinclude).map_err(|fault| fault.at(&autoinclude.block.place)));
            }
            let path = frame.own_dir.join(AUTOINCLUDE_FILE);
            self.file_cache.kind(&self.on_disk(&path))?;
            Some(self.open(&path, None).map_err(|fault| fault.at(&file.place(Default::default()))))
        };
        // Opening evaluates nothing, so it cannot depend on itself.
        self.autoincludes.get(id, open).unwrap_or_default()
    }

    /// The file and those that are merged with it, the one that wins first.
    pub fn layers(&self, id: FrameId) -> impl Iterator<Item = Known<Layer>> {
        let autoincluded = match self.autoinclude_of(id) {
            Some(Ok(autoinclude)) => self.with_includes(autoinclude).collect(),
            Some(Err(blame)) => vec![Err(blame)],
            None => Vec::new(),
        };
        autoincluded.into_iter().chain(self.with_includes(id))
    }

    /// The file, then its includes from the last to the first. They are opened only when the iterator comes to them.
    fn with_includes(&self, id: FrameId) -> impl Iterator<Item = Known<Layer>> {
        let layer = |include: &Include| match &include.strategy {
            Ok(Strategy::NoMerge) => None,
            Ok(strategy) => Some(include.frame.clone().map(|id| Layer { id, strategy: *strategy })),
            Err(blame) => Some(Err(blame.clone())),
        };
        let included = move || match self.includes_of(id) {
            Ok(includes) => includes.iter().rev().filter_map(layer).collect(),
            Err(fault) => vec![Err(fault.at(&self.frame(id).config.file.place(Default::default())))],
        };
        std::iter::once(Ok(Layer { id, strategy: Strategy::Shallow })).chain(std::iter::once_with(included).flatten())
    }

    /// What `find` gives for the first layer that has it. A layer that is unknown may have it too.
    pub fn first<T>(&self, id: FrameId, find: impl Fn(FrameId) -> Option<T>) -> Option<Known<T>> {
        self.layers(id).find_map(|layer| layer.map(|layer| find(layer.id)).transpose())
    }
}
