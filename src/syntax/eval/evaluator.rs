//! The walk over an expression. A step that fails gives an unknown value, and the steps around it go on.

use std::{mem, sync::Arc};

use super::{
    blame::{Blame, Cause, Fault},
    marks::Marks,
    place::{File, Place},
    scope::{Scope, Term, force},
    unknown::ObjectBuilder,
    unparsed::Expression,
    value::Value,
};
use crate::syntax::hcl::{
    expr::{Expr, Kind},
    node::Dialect,
};

/// How many combinations of alternatives one operation is tried with.
const MAX_CASES: usize = 256;

/// Names such as `each` and those of a `for`, which hide the scope's. The innermost comes last.
pub type Bindings = Vec<(String, Value)>;

pub fn evaluate<S: Scope>(scope: &S, expression: &Expression) -> Term<S::Lazy> {
    Evaluator::new(scope, Vec::new()).expression(expression)
}

pub(super) struct Evaluator<'a, S> {
    pub scope: &'a S,
    pub bindings: Bindings,
    /// Inside a template file, these take the place of the scope's names.
    pub template_variables: Option<Value>,
    pub try_state: TryState,
    /// The marks of all that the current step has looked at.
    pub seen: Marks,
    pub assumptions: Vec<Assumption>,
}

/// What `try` needs to know of the steps so far, whose own results may have been dropped.
#[derive(Default)]
pub(super) struct TryState {
    /// A step that the engine would fail on.
    pub error: Option<Arc<Blame>>,
    /// A step that gave an unknown value, so that it, or a step that uses it, may fail in a run.
    pub doubt: Option<Arc<Blame>>,
}

/// While a conditional is evaluated for one case, the value of every expression that is written like `place`.
pub(super) struct Assumption {
    pub place: Place,
    pub value: Value,
    /// How many bindings there were. A later one may give the text another meaning.
    pub bindings: usize,
}

impl<'a, S: Scope> Evaluator<'a, S> {
    pub fn new(scope: &'a S, bindings: Bindings) -> Self {
        let try_state = TryState::default();
        Self { scope, bindings, template_variables: None, try_state, seen: Marks::NONE, assumptions: Vec::new() }
    }

    pub fn expression(&mut self, expression: &Expression) -> Term<S::Lazy> {
        match expression.tree(self.scope.budget()) {
            Ok(tree) => self.term(&expression.file, tree),
            Err(fault) => self.record(|_| Err(fault), || expression.place()),
        }
    }

    pub fn term(&mut self, file: &Arc<File>, expr: &Expr) -> Term<S::Lazy> {
        self.record(|this| this.node(file, expr), || file.place(expr.span))
    }

    pub fn value(&mut self, file: &Arc<File>, expr: &Expr) -> Value {
        let term = self.term(file, expr);
        self.force(term, || file.place(expr.span))
    }

    pub fn force(&mut self, term: Term<S::Lazy>, place: impl FnOnce() -> Place) -> Value {
        let value = match term {
            Term::Value(value) => value,
            lazy => force(self.scope, lazy, &place()),
        };
        self.seen = self.seen | value.deep_marks();
        value
    }

    /// Takes one step, turns its fault into an unknown value, and notes what it gave.
    pub fn record(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<Term<S::Lazy>, Fault>,
        place: impl FnOnce() -> Place,
    ) -> Term<S::Lazy> {
        let outer = mem::take(&mut self.seen);
        let result = self.scope.budget().step(|| step(self));
        let term = result.unwrap_or_else(|fault| Value::from(self.blame(fault, &place())).marked(self.seen).into());
        self.seen = outer;
        if let Term::Value(value) = &term {
            self.seen = outer | value.deep_marks();
            if self.try_state.doubt.is_none() && value.as_list().is_none() && value.as_object().is_none() {
                self.try_state.doubt = value.unknown().cloned();
            }
        }
        term
    }

    pub fn blame(&mut self, fault: Fault, place: &Place) -> Arc<Blame> {
        let is_error = matches!(fault, Fault::Here(Cause::Invalid, _));
        let blame = fault.at(place);
        if is_error {
            self.try_state.error.get_or_insert_with(|| blame.clone());
        }
        blame
    }

    /// Evaluates what a run may never reach, so that its failure is not one of the whole. `None` if it fails.
    pub fn speculate<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let outer = self.try_state.error.take();
        let value = step(self);
        mem::replace(&mut self.try_state.error, outer).is_none().then_some(value)
    }

    /// Applies `operation` to `values`, or where some are one of several, to each combination.
    pub fn for_each_case(
        &mut self,
        values: &[Value],
        mut operation: impl FnMut(&mut Self, &[Value]) -> Result<Value, Fault>,
    ) -> Result<Value, Fault> {
        let mut choices = values.iter().filter(|value| value.is_choice());
        let Some(blame) = choices.next().and_then(Value::unknown) else { return operation(self, values) };
        let columns: Vec<_> = values.iter().map(Value::alternatives).collect();
        let count = count_cases(values);
        if count > MAX_CASES && choices.next().is_some() {
            return Err(Fault::new(Cause::Limit, "it may be any of more than 256 combinations of values"));
        }
        let mut results = Vec::new();
        for mut number in 0..count {
            self.scope.budget().spend_steps(values.len())?;
            let mut case = Vec::new();
            for column in &columns {
                case.push(column[number % column.len()].clone());
                number /= column.len();
            }
            results.extend(self.speculate(|this| {
                operation(this, &case).unwrap_or_else(|fault| this.blame(fault, &blame.place).into())
            }));
        }
        Ok(Value::one_of(blame, results))
    }

    fn node(&mut self, file: &Arc<File>, expr: &Expr) -> Result<Term<S::Lazy>, Fault> {
        if let Some(value) = self.assumed(file, expr) {
            return Ok(value.into());
        }
        let value = match &expr.kind {
            Kind::Parens(inner) | Kind::Spread(inner) => return Ok(self.term(file, inner)),
            Kind::Reference(name, steps) => {
                let start = self.variable(&file.word(*name))?;
                return self.follow(file, start, steps, expr.span);
            }
            Kind::Traversal(base, steps) => {
                let start = self.term(file, base);
                return self.follow(file, start, steps, expr.span);
            }
            Kind::Call(name, arguments) => return self.call(file, expr.span, &file.word(*name), arguments),
            Kind::Choice(parts) => return self.conditional(file, parts),
            // A template file may have a name that ends in `.json`, and is then parsed as a whole.
            Kind::Template(parts)
                if parts.is_empty() && file.dialect() == Dialect::Json && self.template_variables.is_none() =>
            {
                return self.json_string(file, expr.span);
            }
            Kind::Template(parts) => return self.template(file, expr.span, parts),
            Kind::Scalar => scalar(&file.word(expr.span))?.written_at(file, expr.span),
            Kind::Tuple(items) => Value::from_list(items.iter().map(|item| self.value(file, item)).collect())?,
            Kind::Object(parts) => self.object(file, parts)?,
            Kind::Operation(operator, operands) => self.operation(file, expr.span, *operator, operands)?,
            Kind::For(head) => self.for_expression(file, head)?,
        };
        Ok(value.into())
    }

    pub fn assumed(&self, file: &Arc<File>, expr: &Expr) -> Option<Value> {
        let is_about_it =
            |it: &&Assumption| Arc::ptr_eq(&it.place.file, file) && it.place.bytes() == &file.text()[expr.span];
        let assumption = self
            .assumptions
            .iter()
            .rfind(is_about_it)
            .filter(|_| !matches!(expr.kind, Kind::For(_) | Kind::Template(_)))?;
        let later = self.bindings.get(assumption.bindings..)?;
        let is_rebound = |inner: &Expr| matches!(inner.kind, Kind::Reference(name, _) if later.iter().any(|(bound, _)| *bound == file.word(name)));
        (later.is_empty() || !expr.descendants().any(is_rebound)).then(|| assumption.value.clone())
    }

    pub fn variable(&self, name: &str) -> Result<Term<S::Lazy>, Fault> {
        self.scope.budget().spend(name.len())?;
        if let Some((_, value)) = self.bindings.iter().rfind(|(bound, _)| bound == name) {
            return Ok(value.clone().into());
        }
        let Some(variables) = &self.template_variables else { return self.scope.variable(name) };
        let value = variables.attribute(name)?;
        Ok(value.ok_or_else(|| Fault::invalid(format!("the template is given no `{name}`")))?.into())
    }

    /// A value as the key of an object.
    pub fn key(&self, value: &Value) -> Result<String, Fault> {
        let key = value.string()?;
        self.scope.budget().spend(key.len())?;
        Ok(key)
    }

    fn object(&mut self, file: &Arc<File>, parts: &[Expr]) -> Result<Value, Fault> {
        let mut object = ObjectBuilder::default();
        let mut marks = Marks::NONE;
        for [written, value] in parts.as_chunks::<2>().0 {
            self.scope.budget().spend_steps(1)?;
            let is_name = |word: &str| !word.starts_with(|c: char| c.is_ascii_digit() || c == '-');
            let key = match written.kind {
                Kind::Scalar if is_name(&file.word(written.span)) => Value::from(&*file.word(written.span)),
                _ => self.value(file, written),
            };
            marks = marks | key.deep_marks();
            let value = self.value(file, value);
            match self.key(&key) {
                Ok(key) => object.insert(key, value),
                Err(fault) => object.insert_unknown(&self.blame(fault, &file.place(written.span)), vec![value]),
            }
        }
        Ok(object.finish()?.marked(marks))
    }
}

/// How many combinations of alternatives there are.
pub(super) fn count_cases(values: &[Value]) -> usize {
    let choices = values.iter().filter(|value| value.is_choice());
    choices.fold(1, |count, choice| count.saturating_mul(choice.parts().count()))
}

fn scalar(word: &str) -> Result<Value, Fault> {
    match word {
        "null" => Ok(Value::NULL),
        "true" | "false" => Ok((word == "true").into()),
        number => Value::parse_number(&number.replace(char::is_whitespace, "")),
    }
}
