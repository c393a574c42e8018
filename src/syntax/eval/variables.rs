//! The values of variables: from a caller, a variable file, the command line or a default.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    blame::{Cause, Fault},
    body::Body,
    budget::Budget,
    evaluator::evaluate,
    expression::{Expression, Syntax},
    functions::Arguments,
    place::{File, Place},
    scope::{Scope, Term, force},
    types::Type,
    value::Value,
};
use crate::syntax::{error::SyntaxError, hcl::node::Dialect};

#[derive(Clone)]
pub struct Evaluated {
    pub value: Value,
    /// Whether a `sensitive` or `ephemeral` variable was read on the way to it.
    pub is_sensitive: bool,
}

/// What is given for a variable.
#[derive(Clone)]
pub enum Input {
    Value(Evaluated),
    /// The text of a `TF_VAR_x` or `-var`, whose meaning depends on the variable's type.
    Text(String),
    /// The name of a variable file that may give it a value, and cannot be read.
    Unreadable(Arc<str>),
}

/// A `.tfvars` or `.tfvars.json` file.
pub struct VariableFile(BTreeMap<String, Expression>);

impl VariableFile {
    pub fn parse(file: &Arc<File>) -> Result<Self, SyntaxError> {
        let arguments = Body::parse(file, &[])?.arguments.into_iter();
        Ok(Self(arguments.map(|(name, argument)| (name, plain(&argument))).collect()))
    }

    /// All the variables, as one object.
    pub fn values(&self, budget: &Budget) -> Result<Value, Fault> {
        Value::from_entries(self.0.iter().map(|(name, value)| (name.clone(), constant(value, budget))).collect())
    }

    pub fn input(&self, name: &str, budget: &Budget) -> Option<Input> {
        Some(Input::Value(Evaluated { value: constant(self.0.get(name)?, budget), is_sensitive: false }))
    }
}

/// Where the engine allows no references, a JSON string is no template.
fn plain(expression: &Expression) -> Expression {
    let syntax = if expression.file.dialect() == Dialect::Json { Syntax::PlainJson } else { Syntax::Native };
    Expression::with_syntax(&expression.file, expression.span, syntax)
}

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
}

fn constant(expression: &Expression, budget: &Budget) -> Value {
    let scope = Constants(budget);
    force(&scope, evaluate(&scope, expression), &expression.place())
}

/// A `variable` block, with those of override files laid over it.
pub(super) struct Declaration {
    pub place: Place,
    pub arguments: BTreeMap<String, Expression>,
}

impl Declaration {
    pub fn resolve(&self, name: &str, input: Option<Input>, budget: &Budget) -> Evaluated {
        let is_sensitive = matches!(&input, Some(Input::Value(given)) if given.is_sensitive)
            || self.flag("sensitive", budget) == Some(true)
            || self.flag("ephemeral", budget) == Some(true);
        let value = self.value(name, input, budget).unwrap_or_else(|fault| Value::Unknown(fault.at(&self.place)));
        Evaluated { value, is_sensitive }
    }

    fn constant(&self, argument: &str, budget: &Budget) -> Option<Value> {
        Some(constant(&plain(self.arguments.get(argument)?), budget))
    }

    fn flag(&self, argument: &str, budget: &Budget) -> Option<bool> {
        self.constant(argument, budget)?.bool().ok()
    }

    fn value(&self, name: &str, input: Option<Input>, budget: &Budget) -> Result<Value, Fault> {
        let declared = self.arguments.get("type").map(|written| Type::parse(written, budget)).transpose()?;
        let given = input.map(|input| match input {
            Input::Value(given) => given.value,
            Input::Unreadable(file) => {
                let description = format!("{file}, which may set `var.{name}`, is missing or does not parse");
                Value::Unknown(Fault::new(Cause::Unset, description).at(&self.place))
            }
            Input::Text(text) if declared.as_ref().is_none_or(Type::is_primitive) => text.into(),
            // The declaration takes the blame, since the text is in no file and may be a secret.
            Input::Text(text) => {
                let value = constant(&Expression::whole(&File::decoded(&text, &self.place), Syntax::Native), budget);
                let invalid = Fault::invalid(format!("the text given for `var.{name}` is not a constant in HCL"));
                if value.unknown().is_some() { Value::Unknown(invalid.at(&self.place)) } else { value }
            }
        });
        let given = given.filter(|value| !value.is_null() || self.flag("nullable", budget) != Some(false));
        let value = given.or_else(|| self.constant("default", budget));
        let value = value.ok_or_else(|| Fault::new(Cause::Unset, format!("`var.{name}` has no value")))?;
        declared.unwrap_or(Type::Any).convert(&value, budget).map_err(|fault| match fault {
            Fault::Here(cause, reason) => Fault::new(cause, format!("`var.{name}` does not fit its type: {reason}")),
            other => other,
        })
    }
}
