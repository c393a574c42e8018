//! The walk over an expression. A step that fails gives an unknown value, and the steps around it go on.

use std::sync::Arc;

use hcl::edit::{Span as _, expr::Expression as Node};

use super::{
    blame::{Blame, Cause, Fault},
    expression::{Expression, Form, Parsed},
    place::{File, Place},
    scope::{Scope, Term, force},
    value::{ObjectBuilder, Value},
};
use crate::{model::edit::Span, syntax::hcl::node::Item};

pub fn evaluate<S: Scope>(scope: &S, expression: &Expression) -> Term<S::Lazy> {
    Evaluator { scope, bindings: Vec::new(), template_variables: None, trouble: Trouble::default() }.term(expression)
}

pub(super) struct Evaluator<'a, S> {
    pub scope: &'a S,
    /// The names of the enclosing `for`s, innermost last.
    pub bindings: Vec<(String, Value)>,
    /// Inside a template file, these take the place of the scope's names.
    pub template_variables: Option<Value>,
    pub trouble: Trouble,
}

/// What `try` needs to know of the steps so far, whose own results may have been dropped.
#[derive(Default)]
pub(super) struct Trouble {
    /// A step that the engine would fail on.
    pub error: Option<Arc<Blame>>,
    /// A step that gave an unknown value, so that it, or a step that uses it, may fail in a run.
    pub doubt: Option<Arc<Blame>>,
}

/// The parsed expression that a node belongs to.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub file: &'a Arc<File>,
    pub parsed: &'a Parsed,
    start: usize,
}

impl Context<'_> {
    fn span(&self, node: &Node) -> Span {
        let range = node.span().unwrap_or_default();
        Span::new(self.start + range.start, self.start + range.end)
    }

    pub fn place(&self, node: &Node) -> Place {
        let mut span = self.span(node);
        // The last token may stand for a longer string or object.
        if let Ok(inner) = self.parsed.inner_at(span.end.saturating_sub(2)) {
            span.end = inner.span.end;
        }
        self.file.place(span)
    }
}

impl<S: Scope> Evaluator<'_, S> {
    pub fn term(&mut self, expression: &Expression) -> Term<S::Lazy> {
        let result = self.scope.budget().step(|| self.form(expression));
        self.settle(result, || expression.place())
    }

    pub fn value(&mut self, expression: &Expression) -> Value {
        match self.term(expression) {
            Term::Value(value) => value,
            lazy => force(self.scope, lazy, &expression.place()),
        }
    }

    pub fn node_term(&mut self, context: Context, node: &Node) -> Term<S::Lazy> {
        let result = self.scope.budget().step(|| self.node(context, node));
        self.settle(result, || context.place(node))
    }

    pub fn node_value(&mut self, context: Context, node: &Node) -> Value {
        match self.node_term(context, node) {
            Term::Value(value) => value,
            lazy => force(self.scope, lazy, &context.place(node)),
        }
    }

    fn settle(&mut self, result: Result<Term<S::Lazy>, Fault>, place: impl FnOnce() -> Place) -> Term<S::Lazy> {
        let term = result.unwrap_or_else(|fault| Value::Unknown(self.blame(fault, &place())).into());
        if let Term::Value(value @ (Value::Unknown(_) | Value::Text(_))) = &term
            && self.trouble.doubt.is_none()
        {
            self.trouble.doubt = value.unknown().cloned();
        }
        term
    }

    pub fn blame(&mut self, fault: Fault, place: &Place) -> Arc<Blame> {
        let is_error = matches!(fault, Fault::Here(Cause::Invalid, _));
        let blame = fault.at(place);
        if is_error {
            self.trouble.error.get_or_insert_with(|| blame.clone());
        }
        blame
    }

    fn form(&mut self, expression: &Expression) -> Result<Term<S::Lazy>, Fault> {
        let parsed = expression.parsed(self.scope.budget())?;
        let context = Context { file: &expression.file, parsed, start: 0 };
        let value = match &parsed.form {
            Form::Tree { tree, start } => return Ok(self.node_term(Context { start: *start, ..context }, tree)),
            Form::Alias => return Ok(parsed.inner.first().map_or(Value::Null.into(), |inner| self.term(inner))),
            Form::Constant(value) => value.clone(),
            Form::Tuple => Value::from_list(parsed.inner.iter().map(|inner| self.value(inner)).collect())?,
            Form::Object(items) => self.object(context, items)?,
            Form::Template(elements) => Value::Text(self.template(context, elements)?),
        };
        Ok(value.into())
    }

    fn node(&mut self, context: Context, node: &Node) -> Result<Term<S::Lazy>, Fault> {
        let value = match node {
            Node::String(_) => return Ok(self.term(context.parsed.inner_at(context.span(node).start)?)),
            Node::Parenthesis(inner) => return Ok(self.node_term(context, inner.inner())),
            Node::Variable(name) => return self.variable(name),
            Node::Traversal(traversal) => return self.traversal(context, traversal, node),
            Node::FuncCall(call) => return self.call(context, call),
            Node::Conditional(choice) => {
                let condition = self.node_value(context, &choice.cond_expr).bool();
                let holds = condition.or_else(|fault| self.scope.guess().ok_or(fault))?;
                return Ok(self.node_term(context, if holds { &choice.true_expr } else { &choice.false_expr }));
            }
            Node::Null(_) => Value::Null,
            Node::Bool(bool) => Value::Bool(*bool.value()),
            Node::Number(number) => Value::from_number(number.as_f64().unwrap_or(f64::NAN))?,
            Node::Array(items) => Value::from_list(items.iter().map(|item| self.node_value(context, item)).collect())?,
            Node::UnaryOp(operation) => self.unary(context, operation)?,
            Node::BinaryOp(operation) => self.binary(context, operation)?,
            Node::ForExpr(expression) => self.for_expression(context, expression)?,
            Node::Object(_) | Node::StringTemplate(_) | Node::HeredocTemplate(_) => {
                return Err(Fault::new(Cause::Unsupported, "the expression cannot be read"));
            }
        };
        Ok(value.into())
    }

    pub fn variable(&self, name: &str) -> Result<Term<S::Lazy>, Fault> {
        self.scope.budget().spend(name.len())?;
        if let Some((_, value)) = self.bindings.iter().rfind(|(bound, _)| bound == name) {
            return Ok(value.clone().into());
        }
        let Some(variables) = &self.template_variables else { return self.scope.variable(name) };
        let value = variables.get(name)?.ok_or_else(|| Fault::invalid(format!("the template is given no `{name}`")))?;
        Ok(value.clone().into())
    }

    /// A value as the key of an object.
    pub fn key(&self, value: &Value) -> Result<String, Fault> {
        let key = value.string()?;
        self.scope.budget().spend(key.len())?;
        Ok(key)
    }

    fn object(&mut self, context: Context, items: &[Item]) -> Result<Value, Fault> {
        let mut object = ObjectBuilder::default();
        for item in items {
            self.scope.budget().spend_steps(1)?;
            let key = match bare_name(&context.file.text()[item.key]) {
                Some(name) => name.into(),
                None => self.value(context.parsed.inner_at(item.key.start)?),
            };
            match self.key(&key) {
                Ok(key) => object.insert(key, self.value(context.parsed.inner_at(item.value.start)?)),
                Err(fault) => object.insert_unknown(&self.blame(fault, &context.file.place(item.key))),
            }
        }
        object.finish()
    }
}

fn bare_name(key: &[u8]) -> Option<&str> {
    str::from_utf8(key).ok().filter(|key| {
        key.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
    })
}
