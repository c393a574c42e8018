//! The arguments of a module's calls, as far as variables and locals decide them before any plan.
//! It accepts all that Terraform or OpenTofu does, and a little that each refuses.

use std::{
    cell::Cell,
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    blame::{Blame, Cause, Fault},
    body::Body,
    budget::Budget,
    evaluator::evaluate,
    expression::Expression,
    files::Files,
    functions::Arguments,
    place::File,
    scope::{Memo, Scope, Term, force},
    value::Value,
    variables::{Declaration, Evaluated, Input},
};
use crate::os::paths;

/// The variables, locals and calls of one module, for all the roots that run it.
#[derive(Default)]
pub struct ModuleCode {
    variables: BTreeMap<String, Declaration>,
    locals: BTreeMap<String, Expression>,
    calls: BTreeMap<String, BTreeMap<String, Expression>>,
}

impl ModuleCode {
    /// Override files come last. A file that cannot be read is left out, and reporting it is the caller's job.
    pub fn new(files: impl IntoIterator<Item = Arc<File>>) -> Self {
        let mut code = Self::default();
        let parse = |file| Body::parse(&file, &[("variable", 1), ("locals", 0), ("module", 1)]).ok();
        for block in files.into_iter().filter_map(parse).flat_map(|body| body.blocks) {
            let arguments = match block.kind {
                "locals" => &mut code.locals,
                "module" => code.calls.entry(block.label).or_default(),
                _ => {
                    let empty = Declaration { place: block.place, arguments: BTreeMap::new() };
                    &mut code.variables.entry(block.label).or_insert(empty).arguments
                }
            };
            arguments.extend(block.arguments);
        }
        code
    }
}

/// What a run knows besides the variables. The modules of a root differ only in `module_dir`.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// The absolute directory that the engine runs in.
    pub root_dir: &'a Path,
    /// Absolute.
    pub module_dir: &'a Path,
    /// `None` leaves `terraform.workspace` unknown.
    pub workspace: Option<&'a str>,
    /// `None` leaves `file()` and its kin unknown.
    pub files: Option<&'a Files<'a>>,
    pub budget: &'a Budget,
}

/// A call's `source` or `version`.
#[derive(Clone)]
pub struct Setting {
    pub text: Result<String, Arc<Blame>>,
    /// The text must then reach no output.
    pub is_sensitive: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Namespace {
    Var,
    Local,
    Path,
    Engine,
}

/// A module as one root, or one chain of calls, runs it.
pub struct Instance<'a> {
    code: &'a ModuleCode,
    surroundings: Surroundings<'a>,
    inputs: &'a dyn Fn(&str) -> Option<Input>,
    values: Memo<(Namespace, &'a str), Evaluated>,
    /// Whether the expression under way has read something sensitive.
    is_sensitive: Cell<bool>,
}

impl<'a> Instance<'a> {
    /// `inputs` is asked once for each variable that is needed. On `None` the variable's default applies.
    pub fn new(
        code: &'a ModuleCode,
        surroundings: Surroundings<'a>,
        inputs: &'a dyn Fn(&str) -> Option<Input>,
    ) -> Self {
        Self { code, surroundings, inputs, values: Memo::default(), is_sensitive: Cell::new(false) }
    }

    /// `None` if the call has none, or it is null.
    pub fn source(&self, call: &str) -> Option<Setting> {
        self.setting(call, "source")
    }

    /// `None` if the call has none, or it is null.
    pub fn version(&self, call: &str) -> Option<Setting> {
        self.setting(call, "version")
    }

    /// What `call` gives for its module's variable `name`.
    pub fn argument(&self, call: &str, name: &str) -> Option<Input> {
        Some(Input::Value(self.evaluated(self.code.calls.get(call)?.get(name)?)))
    }

    fn setting(&self, call: &str, name: &str) -> Option<Setting> {
        let expression = self.code.calls.get(call)?.get(name)?;
        let Evaluated { value, is_sensitive } = self.evaluated(expression);
        let place = expression.place();
        (!value.is_null()).then(|| Setting { text: value.string().map_err(|fault| fault.at(&place)), is_sensitive })
    }

    fn evaluated(&self, expression: &Expression) -> Evaluated {
        let outer = self.is_sensitive.replace(false);
        let value = force(self, evaluate(self, expression), &expression.place());
        Evaluated { value, is_sensitive: self.is_sensitive.replace(outer) }
    }

    fn named(&self, key: (Namespace, &'a str), make: impl FnOnce() -> Evaluated) -> Result<Value, Fault> {
        let Evaluated { value, is_sensitive } = self.values.get(key, make)?;
        self.is_sensitive.set(self.is_sensitive.get() || is_sensitive);
        Ok(value)
    }
}

impl Scope for Instance<'_> {
    type Lazy = Namespace;

    fn budget(&self) -> &Budget {
        self.surroundings.budget
    }

    fn variable(&self, name: &str) -> Result<Term<Namespace>, Fault> {
        Ok(Term::Lazy(match name {
            "var" => Namespace::Var,
            "local" => Namespace::Local,
            "path" => Namespace::Path,
            "terraform" | "tofu" => Namespace::Engine,
            _ => return Err(Fault::new(Cause::RunTime, format!("`{name}` is known only in a plan"))),
        }))
    }

    fn attribute(&self, namespace: &Namespace, name: &str) -> Result<Option<Term<Namespace>>, Fault> {
        let Surroundings { root_dir, module_dir, workspace, budget, .. } = self.surroundings;
        // The engine refuses these even inside `try`. They may also be in a file that could not be read.
        let undeclared = |prefix| Fault::new(Cause::Unset, format!("`{prefix}.{name}` is not declared"));
        let value = match (namespace, name) {
            (Namespace::Var, _) => {
                let (name, declared) = self.code.variables.get_key_value(name).ok_or_else(|| undeclared("var"))?;
                self.named((Namespace::Var, name), || declared.resolve(name, (self.inputs)(name), budget))?
            }
            (Namespace::Local, _) => {
                let (name, expression) = self.code.locals.get_key_value(name).ok_or_else(|| undeclared("local"))?;
                self.named((Namespace::Local, name), || self.evaluated(expression))?
            }
            (Namespace::Path, "module") => Value::from(&*paths::relative(module_dir, root_dir)),
            (Namespace::Path, "root") => ".".into(),
            (Namespace::Path, "cwd") => root_dir.to_string_lossy().replace('\\', "/").into(),
            (Namespace::Engine, "workspace") => {
                workspace.ok_or_else(|| Fault::new(Cause::RunTime, "the workspace is not known"))?.into()
            }
            _ => return Err(Fault::new(Cause::RunTime, format!("`{name}` is known only in a plan"))),
        };
        Ok(Some(value.into()))
    }

    fn attribute_names(&self, _: &Namespace) -> Result<Vec<String>, Fault> {
        Err(Fault::invalid("the reference names no attribute"))
    }

    fn call(&self, name: &str, arguments: &Arguments) -> Option<Result<Term<Namespace>, Fault>> {
        let value = match name {
            "sensitive" => {
                self.is_sensitive.set(true);
                arguments.get(0).cloned()
            }
            "abspath" => (arguments.string(0)).map(|path| {
                paths::joined(self.surroundings.root_dir, path).to_string_lossy().replace('\\', "/").into()
            }),
            _ => return None,
        };
        Some(value.map(Term::Value))
    }

    fn locate(&self, path: &Path) -> Option<(&Files<'_>, PathBuf)> {
        Some((self.surroundings.files?, paths::joined(self.surroundings.root_dir, path)))
    }
}
