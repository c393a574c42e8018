//! The type of a variable, and the conversion of a value to it.

use std::{collections::BTreeMap, rc::Rc};

use super::{
    blame::Fault,
    budget::Budget,
    evaluator::evaluate,
    expression::{Expression, Syntax},
    functions::Arguments,
    json::Json,
    place::File,
    scope::{Scope, Term, force},
    value::{Entries, Value},
};
use crate::syntax::hcl::node::Dialect;

pub enum Type {
    Any,
    String,
    Number,
    Bool,
    List(Rc<Type>),
    Set(Rc<Type>),
    Map(Rc<Type>),
    Tuple(Vec<Type>),
    Object(BTreeMap<String, Type>),
    /// An attribute that may be left out, with its default.
    Optional(Rc<Type>, Value),
}

/// Evaluates a type expression to plain data: a keyword to its name, and `f(x)` to `["f", x]`.
struct Keywords<'a>(&'a Budget);

impl Scope for Keywords<'_> {
    type Lazy = ();

    fn budget(&self) -> &Budget {
        self.0
    }

    fn variable(&self, name: &str) -> Result<Term<()>, Fault> {
        Ok(Value::from(name).into())
    }

    fn attribute(&self, (): &(), _: &str) -> Result<Option<Term<()>>, Fault> {
        Ok(None)
    }

    fn attribute_names(&self, (): &()) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }

    fn call(&self, name: &str, arguments: &Arguments) -> Option<Result<Term<()>, Fault>> {
        Some(Value::from_list([&[name.into()], arguments.all()].concat()).map(Term::Value))
    }
}

impl Type {
    pub fn parse(expression: &Expression, budget: &Budget) -> Result<Self, Fault> {
        let place = expression.place();
        let scope = Keywords(budget);
        let term = match (place.file.dialect(), place.bytes()) {
            (Dialect::Json, [b'"', ..]) => match Json::at(place.file.text(), place.span) {
                Some(Json::String(text)) => {
                    evaluate(&scope, &Expression::whole(&File::decoded(&text, &place), Syntax::Native))
                }
                _ => Value::Null.into(),
            },
            _ => evaluate(&scope, expression),
        };
        Self::from_data(force(&scope, term, &place).known()?)
    }

    fn from_data(data: &Value) -> Result<Self, Fault> {
        let (keyword, arguments) = match data.items() {
            Ok([keyword, arguments @ ..]) => (keyword.string()?, arguments),
            _ => (data.string()?, &[][..]),
        };
        let element = || arguments.first().map_or(Ok(Self::Any), Self::from_data).map(Rc::new);
        Ok(match (keyword.as_str(), arguments) {
            ("any", []) => Self::Any,
            ("string", []) => Self::String,
            ("number", []) => Self::Number,
            ("bool", []) => Self::Bool,
            ("list", _) => Self::List(element()?),
            ("set", _) => Self::Set(element()?),
            ("map", _) => Self::Map(element()?),
            ("optional", _) => Self::Optional(element()?, arguments.get(1).cloned().unwrap_or(Value::Null)),
            ("tuple", [types]) => Self::Tuple(types.items()?.iter().map(Self::from_data).collect::<Result<_, _>>()?),
            ("object", [types]) => {
                let attribute = |(name, data): (&String, &Value)| Ok((name.clone(), Self::from_data(data)?));
                Self::Object(types.entries()?.iter().map(attribute).collect::<Result<_, Fault>>()?)
            }
            _ => return Err(Fault::invalid("the variable's type is not valid")),
        })
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::String | Self::Number | Self::Bool)
    }

    /// An unknown part stays unknown, and the rest is converted.
    pub fn convert(&self, value: &Value, budget: &Budget) -> Result<Value, Fault> {
        budget.spend_steps(1)?;
        match self.convert_known(value, budget) {
            Err(Fault::Earlier(blame)) => Ok(Value::Unknown(blame)),
            other => other,
        }
    }

    fn convert_known(&self, value: &Value, budget: &Budget) -> Result<Value, Fault> {
        let items = |element: &Self| -> Result<Vec<_>, Fault> {
            value.items()?.iter().map(|item| element.convert(item, budget)).collect()
        };
        let entry = |key: &String, wanted: &Self, value: &Value| {
            budget.spend(key.len())?;
            Ok::<_, Fault>((key.clone(), wanted.convert(value, budget)?))
        };
        match self {
            Self::Optional(inner, default) => inner.convert(if value.is_null() { default } else { value }, budget),
            _ if value.is_null() => Ok(Value::Null),
            Self::Any => Ok(value.clone()),
            Self::String => value.text().map(Value::Text),
            Self::Number => budget.spend(value.size()).and_then(|()| value.number()).map(Value::Number),
            Self::Bool => value.bool().map(Value::Bool),
            Self::List(element) => Value::from_list(items(element)?),
            Self::Set(element) => {
                budget.spend(value.size())?;
                Value::from_set(items(element)?)
            }
            Self::Map(element) => {
                let entries = value.entries()?.iter().map(|(key, value)| entry(key, element, value));
                Value::from_entries(entries.collect::<Result<_, _>>()?)
            }
            Self::Tuple(types) if types.len() != value.items()?.len() => {
                Err(Fault::invalid("the tuple has the wrong number of elements"))
            }
            Self::Tuple(types) => {
                let items = types.iter().zip(value.items()?).map(|(wanted, item)| wanted.convert(item, budget));
                Value::from_list(items.collect::<Result<_, _>>()?)
            }
            Self::Object(types) => {
                let attribute = |(name, wanted): (&String, &Self)| match (value.get(name)?, wanted) {
                    (Some(given), _) => entry(name, wanted, given),
                    (None, Self::Optional(..)) => entry(name, wanted, &Value::Null),
                    (None, _) => Err(Fault::invalid(format!("the object lacks `{name}`"))),
                };
                Value::from_entries(types.iter().map(attribute).collect::<Result<Entries, _>>()?)
            }
        }
    }
}
