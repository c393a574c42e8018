//! `condition ? a : b`. The results take one type. Where the condition is unknown, the value is one of them.

use std::{mem, sync::Arc};

use super::{
    blame::{Cause, Fault},
    evaluator::{Assumption, Evaluator},
    place::{File, Place},
    scope::{Scope, Term},
    value::{Type, Value},
};
use crate::syntax::hcl::expr::{Expr, Kind};

/// Each one multiplies the work.
const MAX_ASSUMPTIONS: usize = 3;

impl<S: Scope> Evaluator<'_, S> {
    /// `parts` is what is left of a `Kind::Choice`.
    pub fn conditional(&mut self, file: &Arc<File>, parts: &[Expr]) -> Result<Term<S::Lazy>, Fault> {
        let [condition, _, _, ..] = parts else { return Ok(self.term(file, &parts[0])) };
        let (then, otherwise) = (&parts[1..2], &parts[2..]);
        let decider = self.value(file, condition);
        let (taken, untaken) = match decider.bool().or_else(|fault| self.scope.guess().ok_or(fault)) {
            Ok(true) => (then, otherwise),
            Ok(false) => (otherwise, then),
            Err(Fault::Earlier(blame)) if self.scope.explores() => {
                let results: Vec<Value> = match self.tested_operand(file, parts) {
                    Some((operand, cases)) => self.for_each_assumption(file, parts, operand, cases),
                    None => {
                        let may_be =
                            |truth: bool| decider.alternatives().iter().any(|it| it.bool().ok() != Some(!truth));
                        let possible =
                            [(true, then), (false, otherwise)].into_iter().filter(|(truth, _)| may_be(*truth));
                        possible.filter_map(|(_, result)| self.speculate(|this| this.result(file, result))).collect()
                    }
                };
                let kinds: Vec<_> = results.iter().map(Value::kind).collect();
                let results = results.into_iter().map(|result| self.unified(result, &kinds)).collect();
                return Ok(Value::one_of(&blame, results).marked(decider.deep_marks()).into());
            }
            Err(fault) => return Err(fault),
        };
        let value = match self.record(|this| this.conditional(file, taken), || file.place(taken[0].span)) {
            Term::Value(value) => value.marked(decider.deep_marks()),
            lazy => return Ok(lazy),
        };
        if !self.scope.explores() && !untaken.iter().all(Expr::is_literal) {
            return Ok(value.into());
        }
        let outer = (mem::take(&mut self.try_state), self.seen);
        let other = self.result(file, untaken);
        (self.try_state, self.seen) = outer;
        let kinds = [value.kind(), other.kind()];
        if Type::unify(&kinds).is_none() && value.known().is_ok() && other.known().is_ok() {
            let reason = "the results of the conditional have no type in common";
            if !kinds[0].is_like(&kinds[1]) || !kinds.iter().any(Type::has_any) {
                return Err(Fault::invalid(reason));
            }
            // With a null of no type inside, the engine takes some of these and refuses others.
            let blame = Fault::new(Cause::Unsupported, reason).at(&file.place(condition.span));
            return Ok(Value::one_of(&blame, vec![value]).into());
        }
        Ok(self.unified(value, &kinds).into())
    }

    fn result(&mut self, file: &Arc<File>, parts: &[Expr]) -> Value {
        let place = || file.place(parts[0].span);
        let term = self.record(|this| this.conditional(file, parts), place);
        self.force(term, place)
    }

    /// `value` in the type that `kinds` have in common. Converting an unknown collection would only lose its own type.
    fn unified(&self, value: Value, kinds: &[Type]) -> Value {
        let is_worth_it = |kind: &Type| value.as_unknown().is_none() || value.is_choice() || kind.is_primitive();
        let kind = Type::unify(kinds).filter(is_worth_it);
        kind.and_then(|kind| kind.convert(&value, self.scope.budget()).ok()).unwrap_or(value)
    }

    /// Something that the condition tests and a result uses, as `x` in `x != null ? x : "a"`, with its cases.
    fn tested_operand<'e>(&mut self, file: &Arc<File>, parts: &'e [Expr]) -> Option<(&'e Expr, Vec<Value>)> {
        let text = |expr: &Expr| &file.text()[expr.span];
        let is_used =
            |operand: &Expr| parts[1..].iter().flat_map(Expr::descendants).any(|it| text(it) == text(operand));
        let mut pending = Vec::from_iter(parts.first().filter(|_| self.assumptions.len() < MAX_ASSUMPTIONS));
        while let Some(expr) = pending.pop() {
            self.scope.budget().spend(parts[parts.len() - 1].span.end - parts[1].span.start).ok()?;
            if !matches!(expr.kind, Kind::For(_)) {
                pending.extend(expr.children().into_iter().rev());
            }
            let compared = expr.compared_with_null(file.text());
            let Some(operand) = compared.or(matches!(expr.kind, Kind::Reference(..)).then_some(expr)) else { continue };
            if !is_used(operand) {
                continue;
            }
            let Some(value) = self.speculate(|this| this.value(file, operand)) else { continue };
            let mut cases = value.alternatives();
            if compared.is_some() && value.as_unknown().is_some_and(|unknown| unknown.may_be_null) {
                let null = cases.into_iter().find(Value::is_null).unwrap_or(Value::NULL.marked(value.marks));
                cases = [vec![null], value.non_null_alternatives()].concat();
            }
            if cases.len() > 1 {
                return Some((operand, cases));
            }
        }
        None
    }

    fn for_each_assumption(
        &mut self,
        file: &Arc<File>,
        parts: &[Expr],
        operand: &Expr,
        cases: Vec<Value>,
    ) -> Vec<Value> {
        let mut results = Vec::new();
        for value in cases {
            let place = Place { file: file.clone(), span: operand.span };
            self.assumptions.push(Assumption { place, value, bindings: self.bindings.len() });
            results.extend(self.speculate(|this| this.result(file, parts)));
            self.assumptions.pop();
        }
        results
    }
}
