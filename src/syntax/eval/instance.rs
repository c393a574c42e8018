//! A module with its inputs, as the scope of its expressions. Each variable, local and output is evaluated once.
//! It accepts all that Terraform or OpenTofu does, and a little that each refuses.

use std::{
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
};

use elsa::FrozenVec;

use super::{
    blame::{Cause, Fault},
    budget::Budget,
    evaluator::{Bindings, Evaluator},
    files::Files,
    functions::Arguments,
    marks::Marks,
    module_code::{FileAccess, ModuleCode},
    place::{File, Place},
    scope::{Memo, Scope, Term, force},
    text::Text,
    unparsed::Expression,
    value::{Attribute, Data, Hint, ResourceName, Type, Value},
    variables::{Input, Inputs, constant},
};
use crate::{
    os::paths,
    syntax::hcl::expr::{Expr, Step},
};

/// Gives the code that a call leads to, from the caller's `ModuleCode::id` and the call's name.
pub type Callees<'a> = Box<dyn Fn(usize, &str) -> Option<Arc<ModuleCode>> + 'a>;

/// What a run knows besides code and inputs. The default knows nothing.
#[derive(Default)]
pub struct Surroundings<'a> {
    /// The absolute directory that the engine runs in.
    pub root_dir: Option<&'a Path>,
    pub workspace: Option<&'a str>,
    /// What `file()` and its kin may read.
    pub files: Option<&'a Files<'a>>,
    /// Without these, a call is like a resource whose attributes are its outputs.
    pub callees: Option<Callees<'a>>,
    pub budget: Rc<Budget>,
    /// For comparing what two modules make: a resource has just the instances that the code gives it, each of their
    /// attributes is there, and an encoded value with unknown parts still shows the others.
    pub is_optimistic: bool,
}

/// The instances of one evaluation: those that were asked for, and those that their calls lead to.
pub struct Instances<'a> {
    pub surroundings: Surroundings<'a>,
    frames: FrozenVec<Box<Frame>>,
}

struct Frame {
    code: Arc<ModuleCode>,
    inputs: Source,
    values: Memo<(Name, String), Term<Name>>,
}

enum Source {
    Given(Arc<Inputs>),
    /// The arguments of the call at `address` in the frame `caller`, with its `each` or `count`.
    Call {
        caller: usize,
        address: String,
        bindings: Bindings,
    },
}

/// The start of a reference, which is no value yet.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Name {
    Var,
    Local,
    Path,
    Engine,
    Module,
    /// Of the frame with this number.
    Outputs(usize),
    /// `data`, `ephemeral` or `resource`, as what comes before the type in an address.
    Mode(&'static str),
    /// A resource's type, with its mode.
    Kind(String),
}

#[derive(Clone, Copy)]
pub struct Instance<'i, 'a> {
    all: &'i Instances<'a>,
    pub number: usize,
}

impl<'a> Instances<'a> {
    pub fn new(surroundings: Surroundings<'a>) -> Self {
        Self { surroundings, frames: FrozenVec::new() }
    }

    pub fn add(&self, code: Arc<ModuleCode>, inputs: Arc<Inputs>) -> Instance<'_, 'a> {
        self.push(code, Source::Given(inputs))
    }

    pub fn get(&self, number: usize) -> Instance<'_, 'a> {
        Instance { all: self, number }
    }

    fn push(&self, code: Arc<ModuleCode>, inputs: Source) -> Instance<'_, 'a> {
        self.frames.push(Box::new(Frame { code, inputs, values: Memo::default() }));
        self.get(self.frames.len() - 1)
    }
}

fn known_in_a_plan(name: &str) -> Fault {
    Fault::new(Cause::RunTime, format!("`{name}` is known only in a plan"))
}

impl<'i, 'a> Instance<'i, 'a> {
    fn frame(&self) -> &'i Frame {
        &self.all.frames[self.number]
    }

    pub fn code(&self) -> &'i ModuleCode {
        &self.frame().code
    }

    pub fn evaluate(&self, expression: &Expression, bindings: &[(String, Value)]) -> Value {
        let mut evaluator = Evaluator::new(self, bindings.to_vec());
        let term = evaluator.expression(expression);
        evaluator.force(term, || expression.place())
    }

    /// `expr` is a tree of the text of `file`.
    pub fn evaluate_tree(&self, file: &Arc<File>, expr: &Expr, bindings: &[(String, Value)]) -> Value {
        Evaluator::new(self, bindings.to_vec()).value(file, expr)
    }

    /// The instance that the call `name` makes of `code`, given its `each` or `count`.
    pub fn called(&self, name: &str, code: Arc<ModuleCode>, bindings: Bindings) -> Self {
        self.all.push(code, Source::Call { caller: self.number, address: format!("module.{name}"), bindings })
    }

    /// What a name stands for. `None` if it is nothing.
    pub fn start(&self, name: &str, bindings: &[(String, Value)]) -> Option<Term<Name>> {
        let bound = bindings.iter().rfind(|(bound, _)| bound == name);
        bound.map_or_else(|| self.variable(name).ok(), |(_, value)| Some(value.clone().into()))
    }

    /// One step of a reference. A splat gives any one of the elements.
    pub fn step(&self, file: &Arc<File>, from: &Term<Name>, step: &Step, bindings: &[(String, Value)]) -> Term<Name> {
        Evaluator::new(self, bindings.to_vec()).record(|it| it.step(file, from, step), || file.place(step.span))
    }

    /// The bindings of each instance of the call or resource at `address`. An unknown one stands for any number.
    pub fn repetitions(&self, address: &str) -> Vec<Bindings> {
        let bind = |name: &str, values: Vec<Value>| values.into_iter().map(|it| vec![(name.to_owned(), it)]).collect();
        match self.repeater(address) {
            Some(("count", place, count)) => bind("count", count.counters(&place)),
            Some((_, place, for_each)) => bind("each", for_each.iterators(&place)),
            None => vec![Vec::new()],
        }
    }

    /// The name, place and value of the block's `count` or `for_each`.
    pub fn repeater(&self, address: &str) -> Option<(&'static str, Place, Value)> {
        let written = |name| Some((name, self.code().argument(address, name)?));
        let (name, expression) = written("count").or_else(|| written("for_each"))?;
        let place = expression.place();
        let term = self.once(Name::Mode(name), address, || self.evaluate(expression, &[]).into());
        let value = term.map_or_else(|fault| fault.at(&place).into(), |term| force(self, term, &place));
        Some((name, place, value))
    }

    /// One instance of a resource of this module, as `self` is.
    pub fn resource(&self, kind: &str, name: &str, place: &Place) -> Value {
        let resource = Arc::new(ResourceName { module: self.code().id, kind: kind.to_owned(), name: name.to_owned() });
        let hint = Hint::Attribute(Attribute { resource, path: Vec::new(), is_narrowed: false, is_merged: false });
        Value::hinted(&known_in_a_plan(kind).at(place), Type::Any, false, hint).marked(Marks::RESOURCE)
    }

    fn once(&self, namespace: Name, name: &str, make: impl FnOnce() -> Term<Name>) -> Result<Term<Name>, Fault> {
        let budget = self.budget();
        budget.follow_name(|| self.frame().values.get((namespace, name.to_owned()), make))
    }

    fn input(&self, name: &str) -> Option<Input> {
        match &self.frame().inputs {
            Source::Given(inputs) => inputs.values.get(name).or(inputs.others.as_ref()).cloned(),
            Source::Call { caller, address, bindings } => {
                let caller = self.all.get(*caller);
                Some(Input::Value(caller.evaluate(caller.code().argument(address, name)?, bindings)))
            }
        }
    }

    /// All the instances of a resource, or of a call whose code is not read.
    fn opaque(&self, kind: &str, name: &str) -> Result<Term<Name>, Fault> {
        let address = format!("{kind}.{name}");
        let arguments = self.code().blocks.get(&address).ok_or_else(|| known_in_a_plan(kind))?;
        let place = Place::of_path(&self.code().dir);
        let instance = self.resource(kind, name, &place);
        let collection = match (arguments.contains_key("count"), arguments.contains_key("for_each")) {
            (true, _) => Type::any_list(),
            (_, true) => Type::any_map(),
            _ => return Ok(instance.into()),
        };
        if self.is_optimistic()
            && let Some((argument, _, repeater)) = self.repeater(&address)
        {
            return self.once(Name::Kind(kind.to_owned()), name, || {
                let all = vec![instance; self.repetitions(&address).len()];
                gather(argument == "count", &repeater, all).unwrap_or_else(|fault| fault.at(&place).into()).into()
            });
        }
        let blame = known_in_a_plan(kind).at(&place);
        Ok(Value::collection(&blame, collection, vec![instance]).marked(Marks::RESOURCE).into())
    }

    /// `module.NAME`.
    fn call_outputs(&self, name: &str) -> Result<Term<Name>, Fault> {
        let address = format!("module.{name}");
        let callee = self.all.surroundings.callees.as_ref().and_then(|callees| callees(self.code().id, name));
        let Some(callee) = callee else { return self.opaque("module", name) };
        let outputs = |bindings| Term::Lazy(Name::Outputs(self.called(name, callee.clone(), bindings).number));
        self.once(Name::Module, name, || {
            let Some((argument, place, repeater)) = self.repeater(&address) else { return outputs(Vec::new()) };
            let all = self.repetitions(&address).into_iter().map(|bindings| force(self, outputs(bindings), &place));
            let all = gather(argument == "count", &repeater, all.collect());
            all.unwrap_or_else(|fault| fault.at(&place).into()).marked(repeater.marks).into()
        })
    }

    fn output(&self, name: &str) -> Result<Term<Name>, Fault> {
        let undeclared = || Fault::new(Cause::Unset, format!("the output `{name}` is not declared"));
        let arguments = self.code().outputs.get(name).ok_or_else(undeclared)?;
        let value = arguments.get("value").ok_or_else(undeclared)?;
        self.once(Name::Outputs(self.number), name, || {
            let is_sensitive =
                arguments.get("sensitive").is_some_and(|it| constant(it, self.budget()).bool().unwrap_or(true));
            self.evaluate(value, &[]).marked(if is_sensitive { Marks::SENSITIVE } else { Marks::NONE }).into()
        })
    }

    /// Where the root's directory is not known, the text is unknown and still names the directory to `file()`.
    fn path(&self, name: &str) -> Result<Value, Fault> {
        Ok(match (name, self.all.surroundings.root_dir) {
            ("root", _) => ".".into(),
            ("module", Some(root_dir)) => Value::from(&*paths::relative(&self.code().dir, root_dir)),
            ("cwd", Some(root_dir)) => root_dir.to_string_lossy().replace('\\', "/").into(),
            ("module", None) => Text::directory(&self.code().dir).into(),
            ("cwd", None) => Text::directory(Path::new("")).into(),
            _ => return Err(known_in_a_plan(name)),
        })
    }
}

/// The outputs of all the instances of a call, given its `count` or `for_each`.
fn gather(is_count: bool, repeater: &Value, instances: Vec<Value>) -> Result<Value, Fault> {
    let kind = if is_count { Type::any_list() } else { Type::any_map() };
    match (repeater.unknown_keys(), &repeater.data) {
        (Some(blame), _) => Ok(Value::collection(blame, kind, instances).marked(repeater.deep_marks())),
        (None, Data::List(_) | Data::Object(_)) => {
            let keys = repeater.pairs()?.into_iter().map(|(key, _)| key.string());
            Value::from_entries(
                keys.zip(instances).map(|(key, value)| Ok((key?, value))).collect::<Result<_, Fault>>()?,
            )
        }
        _ if repeater.integer()? == instances.len() as i64 => Value::from_list(instances),
        _ => Err(Fault::new(Cause::Limit, "its `count` is more than 1024")),
    }
}

impl Scope for Instance<'_, '_> {
    type Lazy = Name;

    fn budget(&self) -> &Budget {
        &self.all.surroundings.budget
    }

    fn variable(&self, name: &str) -> Result<Term<Name>, Fault> {
        Ok(Term::Lazy(match name {
            "var" => Name::Var,
            "local" => Name::Local,
            "path" => Name::Path,
            "terraform" | "tofu" => Name::Engine,
            "module" => Name::Module,
            // Only a test can write this.
            "output" => Name::Outputs(self.number),
            "data" => Name::Mode("data."),
            "ephemeral" => Name::Mode("ephemeral."),
            "resource" => Name::Mode(""),
            kind => Name::Kind(kind.to_owned()),
        }))
    }

    fn attribute(&self, object: &Name, name: &str) -> Result<Option<Term<Name>>, Fault> {
        // The engine refuses these even inside `try`. They may also be in a file that could not be read.
        let undeclared = |prefix| Fault::new(Cause::Unset, format!("`{prefix}.{name}` is not declared"));
        Ok(Some(match object {
            Name::Var => {
                let declared = self.code().variables.get(name).ok_or_else(|| undeclared("var"))?;
                self.once(Name::Var, name, || declared.resolve(name, self.input(name), self.budget()).into())?
            }
            Name::Local => {
                let expression = self.code().locals.get(name).ok_or_else(|| undeclared("local"))?;
                self.once(Name::Local, name, || self.evaluate(expression, &[]).into())?
            }
            Name::Path => self.path(name)?.into(),
            Name::Engine => match (name, self.all.surroundings.workspace) {
                ("workspace", Some(workspace)) => Value::from(workspace).into(),
                ("workspace", None) => Value::from(Text::unknown("the workspace is not known")).into(),
                _ => return Err(known_in_a_plan(name)),
            },
            Name::Module => self.call_outputs(name)?,
            Name::Outputs(number) => self.all.get(*number).output(name)?,
            Name::Mode(mode) => Term::Lazy(Name::Kind(format!("{mode}{name}"))),
            Name::Kind(kind) => self.opaque(kind, name)?,
        }))
    }

    fn attribute_names(&self, object: &Name) -> Result<Vec<String>, Fault> {
        match object {
            Name::Outputs(number) => Ok(self.all.get(*number).code().outputs.keys().cloned().collect()),
            Name::Kind(name) => Err(known_in_a_plan(name)),
            _ => Err(Fault::invalid("the reference names no attribute")),
        }
    }

    fn call(&self, name: &str, arguments: &Arguments) -> Option<Result<Term<Name>, Fault>> {
        if let ("jsonencode" | "yamlencode", [value]) = (name, arguments.all())
            && let Some(blame) = value.unknown().filter(|_| self.is_optimistic())
        {
            return Some(Ok(Value::hinted(blame, Type::String, false, Hint::Each(value.clone())).into()));
        }
        let root_dir = self.all.surroundings.root_dir.filter(|_| name == "abspath")?;
        let absolute = |path| Value::from(paths::joined(root_dir, path).to_string_lossy().replace('\\', "/")).into();
        Some(arguments.string(0).map(absolute))
    }

    fn explores(&self) -> bool {
        true
    }

    fn is_optimistic(&self) -> bool {
        self.all.surroundings.is_optimistic
    }

    fn locate(&self, path: &Path) -> Option<(&Files<'_>, PathBuf)> {
        let Surroundings { root_dir, files, .. } = self.all.surroundings;
        let base = match self.code().files {
            FileAccess::None => return None,
            FileAccess::FromRoot => &self.code().dir,
            FileAccess::FromModule => root_dir.or(path.is_absolute().then_some(path))?,
        };
        Some((files?, paths::joined(base, path)))
    }
}
