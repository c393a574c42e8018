//! Function calls, and the few functions that need more than the values of their arguments.

use std::{mem, path::Path};

use hcl::edit::expr::{Expression as Node, FuncCall};

use super::{
    blame::{Cause, Fault},
    evaluator::{Context, Evaluator},
    functions,
    functions::Arguments,
    scope::{Scope, Term},
    value::Value,
};

impl<S: Scope> Evaluator<'_, S> {
    pub fn call(&mut self, context: Context, call: &FuncCall) -> Result<Term<S::Lazy>, Fault> {
        let name = call.name.name.as_str();
        self.scope.budget().spend(name.len())?;
        if call.name.namespace.iter().any(|part| part.as_str() != "core") {
            return Err(Fault::new(Cause::RunTime, format!("`{name}()` is a provider's function")));
        }
        let nodes: Vec<_> = call.args.iter().collect();
        let expands = call.args.expand_final();
        match (name, &nodes[..]) {
            ("try" | "can", _) if expands => Err(Fault::new(Cause::Unsupported, "`...` is not evaluated here")),
            ("try", _) => {
                let first = nodes.iter().find_map(|node| self.attempt(context, node).transpose());
                first.unwrap_or_else(|| Err(Fault::invalid("every argument of `try()` fails")))
            }
            ("can", [node]) => Ok(Value::Bool(self.attempt(context, node)?.is_some()).into()),
            ("lookup", [object, key] | [object, key, _]) if !expands => {
                let object = self.node_term(context, object);
                let key = self.node_value(context, key);
                let default = nodes.get(2).map(|node| self.node_term(context, node));
                let found = self.attribute(&object, &self.key(&key)?)?;
                found.or(default).ok_or_else(|| Fault::invalid("`lookup()` finds no such key"))
            }
            _ => {
                let mut values: Vec<_> = nodes.iter().map(|node| self.node_value(context, node)).collect();
                if expands && let Some(last) = values.pop() {
                    self.scope.budget().spend_steps(last.items()?.len())?;
                    values.extend_from_slice(last.items()?);
                }
                self.apply(name, &values)
            }
        }
    }

    /// `None` if `node` fails. Where only a run can tell whether it does, the result is unknown.
    fn attempt(&mut self, context: Context, node: &Node) -> Result<Option<Term<S::Lazy>>, Fault> {
        let outer = mem::take(&mut self.trouble);
        let term = self.node_term(context, node);
        let trouble = mem::replace(&mut self.trouble, outer);
        match (trouble.error, trouble.doubt) {
            (Some(_), _) => Ok(None),
            (None, Some(blame)) => Err(blame.into()),
            (None, None) => Ok(Some(term)),
        }
    }

    fn apply(&mut self, name: &str, values: &[Value]) -> Result<Term<S::Lazy>, Fault> {
        let budget = self.scope.budget();
        let arguments = Arguments::new(values, budget);
        // These two are called in loops, and do not walk their collection.
        if !matches!(
            (name, values),
            ("length", [Value::List(_) | Value::Object(_)]) | ("element", [_, Value::Number(_)])
        ) {
            values.iter().try_for_each(|value| budget.spend(value.size()))?;
        }
        let result = match self.scope.call(name, &arguments) {
            Some(result) => result,
            None if matches!(name, "file" | "fileexists" | "templatefile") => self.read(name, &arguments),
            None => functions::call(name, &arguments).map(Term::Value),
        };
        result.map_err(|fault| match fault {
            Fault::Here(cause, reason) if !reason.starts_with('`') => {
                Fault::new(cause, format!("in `{name}()`, {reason}"))
            }
            other => other,
        })
    }

    fn read(&mut self, name: &str, arguments: &Arguments) -> Result<Term<S::Lazy>, Fault> {
        let budget = self.scope.budget();
        let path = arguments.string(0)?;
        let located = self.scope.locate(Path::new(&path)).filter(|_| !path.starts_with('~'));
        let (files, path) = located.ok_or_else(|| Fault::new(Cause::Unsupported, "the file is not read"))?;
        match (name, arguments.all()) {
            ("file", [_]) => Ok(Value::Text(files.text(&path, budget)?).into()),
            ("fileexists", [_]) => Ok(Value::Bool(files.exists(&path, budget)?).into()),
            ("templatefile", [_, variables]) => {
                let template = files.template(&path, budget)?;
                let bindings = mem::take(&mut self.bindings);
                let outer = self.template_variables.replace(variables.clone());
                let term = self.term(template);
                (self.bindings, self.template_variables) = (bindings, outer);
                Ok(term)
            }
            _ => Err(Arguments::wrong_count()),
        }
    }
}
