//! Function calls, and the few functions that need more than the values of their arguments.

use std::{mem, sync::Arc};

use super::{
    blame::{Cause, Fault},
    evaluator::{Evaluator, count_cases},
    functions,
    functions::Arguments,
    marks::Marks,
    place::File,
    scope::{Scope, Term},
    value::{Hint, Type, Value},
};
use crate::{
    model::edit::Span,
    syntax::hcl::expr::{Expr, Kind},
};

/// How many combinations of alternatives `concat` and `merge` are tried with.
const MAX_JOINED_CASES: usize = 16;

impl<S: Scope> Evaluator<'_, S> {
    pub fn call(
        &mut self,
        file: &Arc<File>,
        span: Span,
        name: &str,
        arguments: &[Expr],
    ) -> Result<Term<S::Lazy>, Fault> {
        self.scope.budget().spend(name.len())?;
        let name = name.strip_prefix("core::").unwrap_or(name);
        let spreads = arguments.last().is_some_and(|last| matches!(last.kind, Kind::Spread(_)));
        match (name, arguments) {
            ("try" | "can", _) if !spreads => return self.attempts(file, name, arguments),
            // A lazy object is not evaluated for the sake of one attribute.
            ("lookup", [object, key, default @ ..]) if !spreads && !self.scope.explores() && default.len() < 2 => {
                let object = self.term(file, object);
                let key = self.value(file, key);
                let default = default.first().map(|default| self.term(file, default));
                let found = self.attribute(&object, &self.key(&key)?)?;
                return found.or(default).ok_or_else(|| Fault::invalid("`lookup()` finds no such key"));
            }
            _ => {}
        }
        let mut values: Vec<_> = arguments.iter().map(|argument| self.value(file, argument)).collect();
        if let Some(last) = values.pop_if(|_| spreads) {
            let elements = last.elements();
            self.scope.budget().spend_steps(elements.len())?;
            values.extend(elements);
            if let Err(fault) = last.items() {
                return Ok(self.unknown_result(file, span, name, &values, fault)?.into());
            }
        }
        match (name, &values[..]) {
            ("sensitive", [value]) => return Ok(value.clone().marked(Marks::SENSITIVE).into()),
            ("nonsensitive", [value]) => {
                let plain = |value: Value| Value { marks: value.marks.without(Marks::SENSITIVE), ..value };
                let cases = || value.alternatives().into_iter().map(plain).collect();
                let choice = value.unknown().filter(|_| value.is_choice()).map(|blame| Value::one_of(blame, cases()));
                return Ok(choice.unwrap_or_else(|| plain(value.clone())).into());
            }
            _ => {}
        }
        let budget = self.scope.budget();
        if let Some(result) = self.scope.call(name, &Arguments::new(&values, budget)) {
            values.iter().try_for_each(|value| budget.spend(value.size()))?;
            return match result.map_err(|fault| in_function(name, fault))? {
                Term::Value(value) => Ok(value.marked(self.seen).into()),
                lazy => Ok(lazy),
            };
        }
        let apply = |this: &mut Self, values: &[Value]| {
            this.apply(name, values).or_else(|fault| this.unknown_result(file, span, name, values, fault))
        };
        // These two keep every value that their arguments may hold without trying each combination.
        let is_left_whole = matches!(name, "concat" | "merge") && count_cases(&values) > MAX_JOINED_CASES;
        let result = if is_left_whole { apply(self, &values) } else { self.for_each_case(&values, apply) };
        let result = result.or_else(|fault| self.unknown_result(file, span, name, &values, fault))?;
        let has_all_attributes = name.ends_with("encode") && values.iter().any(Value::has_instance);
        let result = if has_all_attributes { result.marked(Marks::MAYBE_SENSITIVE) } else { result };
        Ok(if functions::only_selects(name) { result } else { result.marked(self.seen) }.into())
    }

    /// What can still be told of a call that gave no value. An error stays one.
    fn unknown_result(
        &mut self,
        file: &Arc<File>,
        span: Span,
        name: &str,
        values: &[Value],
        fault: Fault,
    ) -> Result<Value, Fault> {
        if fault.cause() == Cause::Invalid {
            return Err(in_function(name, fault));
        }
        let blame = in_function(name, fault).at(&file.place(span));
        let marks = values.iter().fold(Marks::NONE, |marks, value| marks | value.deep_marks());
        let is_explored = self.scope.explores() && blame.cause != Cause::Limit;
        let result = functions::unknown_result(name, if is_explored { values } else { &[] }, &blame);
        let is_traced =
            is_explored && self.scope.is_optimistic() && result.kind() == Type::String && !result.is_choice();
        let call = is_traced.then(|| Value::from_list(self.with_file_read(name, values)).ok()).flatten();
        let traced =
            call.map(|arguments| Value::hinted(&blame, Type::String, false, Hint::Call(name.into(), arguments)));
        Ok(traced.unwrap_or(result).marked(marks))
    }

    /// For a function such as `filebase64`, the text of the file in the place of its path.
    fn with_file_read(&mut self, name: &str, arguments: &[Value]) -> Vec<Value> {
        let read = name.starts_with("file").then(|| self.read("file", &Arguments::new(arguments, self.scope.budget())));
        read.and_then(Result::ok).map_or_else(|| arguments.to_vec(), |text| vec![text])
    }

    /// `try` and `can`. Where only a run can tell whether an argument fails, the result is unknown.
    fn attempts(&mut self, file: &Arc<File>, name: &str, arguments: &[Expr]) -> Result<Term<S::Lazy>, Fault> {
        let mut possible = Vec::new();
        let mut first_doubt = None;
        // Those of the arguments that failed, which decide which one is taken.
        let mut marks = Marks::NONE;
        for argument in arguments {
            let outer = mem::take(&mut self.try_state);
            let term = self.term(file, argument);
            let state = mem::replace(&mut self.try_state, outer);
            match (state.error, state.doubt.filter(|_| name == "can" || !self.scope.is_optimistic())) {
                (Some(_), _) => marks = self.seen,
                (None, Some(blame)) if name == "can" => {
                    return Ok(Value::of_type(&blame, &Type::Bool, false).marked(self.seen).into());
                }
                (None, Some(blame)) if !self.scope.explores() => return Err(blame.into()),
                (None, None) if name == "can" => return Ok(Value::from(true).marked(self.seen).into()),
                (None, None) if first_doubt.is_none() => {
                    return Ok(if let Term::Value(value) = term { value.marked(marks).into() } else { term });
                }
                (None, doubt) => {
                    possible.push(self.force(term, || file.place(argument.span)));
                    let Some(blame) = doubt else { break };
                    first_doubt.get_or_insert(blame);
                }
            }
        }
        match first_doubt {
            Some(blame) => Ok(Value::one_of(&blame, possible).marked(marks).into()),
            None if name == "can" && arguments.len() == 1 => Ok(Value::from(false).marked(marks).into()),
            None => Err(Fault::invalid("every argument of `try()` fails")),
        }
    }

    fn apply(&mut self, name: &str, values: &[Value]) -> Result<Value, Fault> {
        let budget = self.scope.budget();
        // Three functions are called in loops, and do not walk their collections.
        let is_walked =
            |value: &&Value| !matches!(name, "length" | "element" | "lookup") || value.kind().is_primitive();
        values.iter().filter(is_walked).try_for_each(|value| budget.spend(value.size()))?;
        let arguments = Arguments::new(values, budget);
        match name {
            "file" | "fileexists" | "templatefile" => self.read(name, &arguments),
            _ if name.contains("::") => Err(Fault::new(Cause::RunTime, format!("`{name}()` is a provider's function"))),
            _ => functions::call(name, &arguments),
        }
    }

    fn read(&mut self, name: &str, arguments: &Arguments) -> Result<Value, Fault> {
        let budget = self.scope.budget();
        let written = arguments.text(0)?;
        let path = written.as_path().map_or_else(|| written.known().map(Into::into), Ok)?;
        let located = self.scope.locate(&path).filter(|_| !written.known_parts().starts_with('~'));
        let (files, path) = located.ok_or_else(|| Fault::new(Cause::Unsupported, "the file is not read"))?;
        let value = match (name, arguments.all()) {
            ("file", [_]) => files.text(&path, budget)?.into(),
            ("fileexists", [_]) => files.exists(&path, budget)?.into(),
            ("templatefile", [_, variables]) => {
                let template = files.template(&path, budget)?;
                let bindings = mem::take(&mut self.bindings);
                let outer = self.template_variables.replace(variables.clone());
                let term = self.expression(template);
                (self.bindings, self.template_variables) = (bindings, outer);
                Value { origins: None, ..self.force(term, || template.place()) }
            }
            _ => return Err(Arguments::wrong_count()),
        };
        Ok(Value::marked(value, Marks::PRIVATE))
    }
}

fn in_function(name: &str, fault: Fault) -> Fault {
    match fault {
        Fault::Here(cause, reason) if !reason.starts_with('`') && !reason.starts_with("in `") => {
            Fault::new(cause, format!("in `{name}()`, {reason}"))
        }
        other => other,
    }
}
