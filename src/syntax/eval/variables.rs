//! The values of variables: from a caller, a variable file, the command line or a default.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use super::{
    blame::{Blame, Cause, Fault},
    body::Body,
    budget::Budget,
    evaluator::Evaluator,
    functions::Arguments,
    marks::Marks,
    place::{File, Place},
    scope::{Scope, Term},
    unparsed::Expression,
    value::{Data, Type, Value},
};
use crate::syntax::{
    error::SyntaxError,
    hcl::{
        expr::{Expr, Kind},
        node::Dialect,
    },
};

/// What is given for a variable.
#[derive(Clone)]
pub enum Input {
    Value(Value),
    /// The text of a `TF_VAR_x` or `-var`, whose meaning depends on the variable's type.
    Text(String),
    /// The name of a variable file that may give it a value, and cannot be read.
    Unreadable(Arc<str>),
    /// Nothing or anything: its default, any value of its type, or one of these.
    Any(Vec<Value>),
}

impl Input {
    pub fn value(&self) -> Option<&Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

/// What is given for all the variables of a module.
#[derive(Clone, Default)]
pub struct Inputs {
    pub values: BTreeMap<String, Input>,
    /// For each variable that is not among them. With `None`, its default applies.
    pub others: Option<Input>,
}

impl Inputs {
    pub fn any() -> Self {
        Self { values: BTreeMap::new(), others: Some(Input::Any(Vec::new())) }
    }
}

/// A `.tfvars` or `.tfvars.json` file.
pub struct VariableFile(BTreeMap<String, Expression>);

impl FromIterator<(String, Expression)> for VariableFile {
    fn from_iter<I: IntoIterator<Item = (String, Expression)>>(variables: I) -> Self {
        Self(variables.into_iter().collect())
    }
}

impl VariableFile {
    pub fn is_name(name: &str) -> bool {
        name.ends_with(".tfvars") || name.ends_with(".tfvars.json")
    }

    pub fn parse(file: &Arc<File>) -> Result<Self, SyntaxError> {
        Ok(Self(Body::parse(file, &[])?.arguments))
    }

    pub fn into_names(self) -> impl Iterator<Item = String> {
        self.0.into_keys()
    }

    /// All the variables, as one object.
    pub fn values(&self, budget: &Budget) -> Result<Value, Fault> {
        let entries = self.0.iter().map(|(name, value)| (name.clone(), constant(value, budget)));
        Ok(Value::from_entries(entries.collect())?.marked(Marks::PRIVATE))
    }

    pub fn input(&self, name: &str, budget: &Budget) -> Option<Input> {
        Some(Input::Value(constant(self.0.get(name)?, budget).marked(Marks::PRIVATE)))
    }
}

/// Where the engine allows no references and no functions.
struct Constants<'a>(&'a Budget);

impl Scope for Constants<'_> {
    type Lazy = ();

    fn budget(&self) -> &Budget {
        self.0
    }

    fn variable(&self, _: &str) -> Result<Term<()>, Fault> {
        Err(Fault::invalid("a variable's value cannot refer to anything"))
    }

    fn attribute(&self, (): &(), _: &str) -> Result<Option<Term<()>>, Fault> {
        Ok(None)
    }

    fn attribute_names(&self, (): &()) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }

    fn call(&self, _: &str, _: &Arguments) -> Option<Result<Term<()>, Fault>> {
        Some(Err(Fault::invalid("a variable's value cannot call a function")))
    }

    fn has_json_templates(&self) -> bool {
        false
    }
}

pub(super) fn constant(expression: &Expression, budget: &Budget) -> Value {
    let scope = Constants(budget);
    let mut evaluator = Evaluator::new(&scope, Vec::new());
    let term = evaluator.expression(expression);
    evaluator.force(term, || expression.place())
}

/// A `variable` block, with those of override files laid over it.
pub(super) struct Declaration {
    pub place: Place,
    pub arguments: BTreeMap<String, Expression>,
    declared_type: OnceLock<Result<Option<Type>, Fault>>,
    default: OnceLock<Option<Value>>,
}

impl Declaration {
    pub fn new(place: Place) -> Self {
        Self { place, arguments: BTreeMap::new(), declared_type: OnceLock::new(), default: OnceLock::new() }
    }

    pub fn resolve(&self, name: &str, input: Option<Input>, budget: &Budget) -> Value {
        let mut marks = match &input {
            Some(Input::Value(given)) => given.marks,
            Some(Input::Text(_)) => Marks::PRIVATE,
            Some(Input::Any(_)) => Marks::ANY_INPUT,
            Some(Input::Unreadable(_)) | None => Marks::NONE,
        };
        if self.flag("sensitive", budget) == Some(true) || self.flag("ephemeral", budget) == Some(true) {
            marks = marks | Marks::SENSITIVE;
        }
        let given_marks = if let Some(Input::Value(given)) = &input { given.deep_marks() } else { Marks::NONE };
        let failed = |fault: Fault| Value::from(fault.at(&self.place)).marked(given_marks);
        self.value(name, input, budget).unwrap_or_else(failed).marked(marks)
    }

    pub fn kind(&self, budget: &Budget) -> Result<Option<Type>, Fault> {
        let read_type = || self.arguments.get("type").map(|written| declared_type(written, budget)).transpose();
        self.declared_type.get_or_init(read_type).clone()
    }

    pub fn flag(&self, argument: &str, budget: &Budget) -> Option<bool> {
        constant(self.arguments.get(argument)?, budget).bool().ok()
    }

    fn value(&self, name: &str, input: Option<Input>, budget: &Budget) -> Result<Value, Fault> {
        let declared = self.kind(budget)?;
        let default = || self.default.get_or_init(|| Some(constant(self.arguments.get("default")?, budget))).clone();
        let takes_text = declared.as_ref().is_none_or(Type::is_primitive);
        let kind = declared.unwrap_or(Type::Any);
        let is_nullable = self.flag("nullable", budget) != Some(false);
        let unset = |description: String| Fault::new(Cause::Unset, description).at(&self.place);
        let anything = |description| Value::of_type(&unset(description), &kind, is_nullable);
        let or_default = |mut values: Vec<Value>, blame: &Arc<Blame>| {
            values.extend(default());
            Value::one_of(blame, values)
        };
        let value = match input {
            Some(Input::Any(mut values)) => {
                let description = format!("`var.{name}` may be anything");
                values.push(anything(description.clone()));
                or_default(values, &unset(description))
            }
            Some(Input::Unreadable(file)) => {
                let description = format!("{file}, which may set `var.{name}`, is missing or does not parse");
                Value::of_type(&Fault::new(Cause::UnreadableFile, description).at(&self.place), &kind, is_nullable)
            }
            Some(Input::Text(text)) if takes_text => text.into(),
            // The declaration takes the blame, since the text is in no file and may be a secret.
            Some(Input::Text(text)) => {
                let file = File::decoded(&text, &self.place);
                let value = constant(&Expression::new(&file, file.whole()), budget);
                let invalid = |_| Fault::invalid(format!("the text given for `var.{name}` is not a constant in HCL"));
                value.known().map_err(invalid)?.clone()
            }
            Some(Input::Value(given)) if is_nullable || !given.may_be_null() => given,
            Some(Input::Value(ref given @ Value { data: Data::Unknown(ref unknown), .. })) => {
                or_default(given.non_null_alternatives(), &unknown.blame)
            }
            Some(Input::Value(_)) => {
                default().ok_or_else(|| Fault::invalid(format!("`var.{name}` may not be null")))?
            }
            None => default().unwrap_or_else(|| anything(format!("`var.{name}` has no value"))),
        };
        kind.convert(&value, budget).map_err(|fault| match fault {
            Fault::Here(cause, reason) => Fault::new(cause, format!("`var.{name}` does not fit its type: {reason}")),
            other => other,
        })
    }
}

fn declared_type(written: &Expression, budget: &Budget) -> Result<Type, Fault> {
    let place = written.place();
    match (written.file.dialect(), serde_json::from_slice::<String>(place.bytes())) {
        (Dialect::Json, Ok(text)) => {
            let file = File::decoded(&text, &place);
            read_type(&file, Expression::new(&file, file.whole()).tree(budget)?, budget)
        }
        _ => read_type(&written.file, written.tree(budget)?, budget),
    }
}

fn read_type(file: &Arc<File>, expr: &Expr, budget: &Budget) -> Result<Type, Fault> {
    let invalid = || Fault::invalid("the variable's type is not valid");
    let inner = |expr: &Expr| budget.step(|| read_type(file, expr, budget));
    // Terraform 0.11 wrote the keyword in quotes.
    let word = |expr: &Expr| expr.string().unwrap_or_else(|| file.word(expr.span).into_owned());
    let (keyword, arguments) = match &expr.kind {
        Kind::Parens(within) => return inner(within),
        Kind::Call(name, arguments) => (file.word(*name).into_owned(), &arguments[..]),
        _ => (word(expr), &[][..]),
    };
    let element = || arguments.first().map_or(Ok(Type::Any), inner);
    Ok(match (keyword.as_str(), arguments) {
        ("any", []) => Type::Any,
        ("string", []) => Type::String,
        ("number", []) => Type::Number,
        ("bool", []) => Type::Bool,
        ("list", _) => Type::List(element()?.into()),
        ("set", _) => Type::Set(element()?.into()),
        ("map", _) => Type::Map(element()?.into()),
        ("optional", [_, default @ ..]) => {
            let scope = Constants(budget);
            let default = default.first().map_or(Value::NULL, |it| Evaluator::new(&scope, Vec::new()).value(file, it));
            let kind = element()?;
            Type::Optional(Arc::new((kind.clone(), kind.convert(&default, budget)?)))
        }
        ("tuple", [Expr { kind: Kind::Tuple(types), .. }]) => {
            Type::Tuple(types.iter().map(inner).collect::<Result<_, _>>()?)
        }
        ("object", [Expr { kind: Kind::Object(parts), .. }]) => {
            let attributes = parts.as_chunks::<2>().0.iter().map(|[name, kind]| Ok((word(name), inner(kind)?)));
            Type::Object(Arc::new(attributes.collect::<Result<_, Fault>>()?))
        }
        _ => return Err(invalid()),
    })
}
