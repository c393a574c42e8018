//! The one table of what a module declares: variables, locals, outputs, calls and resources.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
};

use super::{
    budget::Budget,
    place::File,
    unparsed::Expression,
    value::{Type, Value},
    variables::{Declaration, constant},
};
use crate::syntax::hcl::{blocks::Item, parsed::Parsed};

/// The arguments of a call that the engine reads itself.
pub const META_ARGUMENTS: [&str; 6] = ["count", "depends_on", "for_each", "providers", "source", "version"];

pub(super) type Arguments = BTreeMap<String, Expression>;

/// The same for all the roots that run the module. No expression is parsed until it is needed.
#[derive(Default)]
pub struct ModuleCode {
    /// Tells it from the other modules of a run.
    pub id: usize,
    /// Absolute.
    pub dir: PathBuf,
    pub files: FileAccess,
    pub(super) variables: BTreeMap<String, Declaration>,
    pub(super) locals: HashMap<String, Expression>,
    pub(super) outputs: BTreeMap<String, Arguments>,
    /// Calls and resources by their addresses. Of a resource's arguments, only `count` and `for_each` are kept.
    pub(super) blocks: HashMap<String, Arguments>,
}

/// Which paths `file()` and its kin can resolve where the root's directory is not known.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum FileAccess {
    /// Those from `path.module`.
    #[default]
    FromModule,
    /// Relative ones too, since the engine only ever runs in the module's directory.
    FromRoot,
    /// None, since Terragrunt lays other files over the module's.
    None,
}

/// `aws_vpc.main`, `data.aws_vpc.main` or `module.network`.
pub fn address_of(block: &Item) -> Option<String> {
    match (block.name.as_str(), &block.labels[..]) {
        ("resource", [kind, name]) => Some(format!("{kind}.{name}")),
        (mode @ ("data" | "ephemeral"), [kind, name]) => Some(format!("{mode}.{kind}.{name}")),
        ("module", [name]) => Some(format!("module.{name}")),
        _ => None,
    }
}

impl ModuleCode {
    /// Override files come last. Each `File` has the text of its `Parsed`.
    pub fn new<'a>(id: usize, dir: PathBuf, files: impl IntoIterator<Item = (&'a Arc<File>, &'a Parsed)>) -> Self {
        let mut code = Self { id, dir, ..Self::default() };
        for (file, parsed) in files {
            for top in &parsed.items {
                let scoped = top.bodies.iter().filter(|_| top.name == "check").flat_map(|body| body.named("data"));
                [top].into_iter().chain(scoped).for_each(|block| code.add(file, block));
            }
        }
        code
    }

    fn add(&mut self, file: &Arc<File>, block: &Item) {
        let items = block.bodies.iter().flat_map(|body| &body.items).filter(|item| item.has_value());
        let argument = |item: &Item| (item.name.clone(), Expression::new(file, item.node.value));
        match (block.name.as_str(), block.labels.first(), address_of(block)) {
            ("locals", ..) => self.locals.extend(items.map(argument)),
            ("variable", Some(name), _) => {
                let declared =
                    self.variables.entry(name.clone()).or_insert_with(|| Declaration::new(file.place(block.key)));
                declared.arguments.extend(items.map(argument));
            }
            ("output", Some(name), _) => self.outputs.entry(name.clone()).or_default().extend(items.map(argument)),
            (kind, _, Some(address)) => {
                let kept = items.filter(|item| kind == "module" || item.name == "count" || item.name == "for_each");
                self.blocks.entry(address).or_default().extend(kept.map(argument));
            }
            _ => {}
        }
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().map(String::as_str)
    }

    /// `None` unless the variable is declared with a valid type.
    pub fn variable_type(&self, name: &str) -> Option<Type> {
        self.variables.get(name)?.kind(&Budget::default()).ok()?
    }

    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    /// As it is written, before the variable's type converts it.
    pub fn variable_default(&self, name: &str) -> Option<Value> {
        Some(constant(self.variables.get(name)?.arguments.get("default")?, &Budget::default()))
    }

    /// What it states for an argument such as `nullable`.
    pub fn variable_flag(&self, name: &str, flag: &str) -> Option<bool> {
        self.variables.get(name)?.flag(flag, &Budget::default())
    }

    pub fn requires(&self, variable: &str) -> bool {
        self.variables.get(variable).is_some_and(|declared| !declared.arguments.contains_key("default"))
    }

    pub fn output_names(&self) -> impl Iterator<Item = &str> {
        self.outputs.keys().map(String::as_str)
    }

    pub fn has_output(&self, name: &str) -> bool {
        self.outputs.contains_key(name)
    }

    pub fn output(&self, name: &str) -> Option<&Expression> {
        self.outputs.get(name)?.get("value")
    }

    pub fn output_flag(&self, name: &str, flag: &str) -> Option<bool> {
        constant(self.outputs.get(name)?.get(flag)?, &Budget::default()).bool().ok()
    }

    pub fn local_names(&self) -> impl Iterator<Item = &str> {
        self.locals.keys().map(String::as_str)
    }

    pub fn has_block(&self, address: &str) -> bool {
        self.blocks.contains_key(address)
    }

    pub fn local(&self, name: &str) -> Option<&Expression> {
        self.locals.get(name)
    }

    pub fn has_local(&self, name: &str) -> bool {
        self.locals.contains_key(name)
    }

    /// An argument of the call or resource at `address`, from the last file that sets it.
    pub fn argument(&self, address: &str, name: &str) -> Option<&Expression> {
        self.blocks.get(address)?.get(name)
    }

    /// The arguments of the call at `address` that set variables.
    pub fn inputs_of(&self, address: &str) -> impl Iterator<Item = (&String, &Expression)> {
        self.blocks.get(address).into_iter().flatten().filter(|(name, _)| !META_ARGUMENTS.contains(&name.as_str()))
    }
}
