//! Arithmetic, comparison and logic.

use std::sync::Arc;

use super::{
    blame::{Cause, Fault},
    evaluator::Evaluator,
    numbers,
    place::{File, Place},
    scope::Scope,
    value::{Type, Value},
};
use crate::{
    model::edit::Span,
    syntax::hcl::expr::{Expr, Operator},
};

impl<S: Scope> Evaluator<'_, S> {
    pub fn operation(
        &mut self,
        file: &Arc<File>,
        span: Span,
        operator: Operator,
        operands: &[Expr],
    ) -> Result<Value, Fault> {
        let values = match (operator, operands) {
            (Operator::And | Operator::Or, [left, right]) => self.logical_operands(file, operator, left, right)?,
            _ => operands.iter().map(|operand| self.value(file, operand)).collect(),
        };
        let place = file.place(span);
        let result = self.for_each_case(&values, |this, values| {
            this.scope.budget().spend(values.iter().map(Value::size).min().unwrap_or(0))?;
            match apply(operator, values, &place) {
                Err(Fault::Earlier(blame)) if blame.cause != Cause::Invalid => {
                    let is_comparison = matches!(operator, Operator::Equal | Operator::NotEqual);
                    if is_comparison && this.scope.is_optimistic() && values.iter().any(Value::is_null) {
                        return Ok((operator == Operator::NotEqual).into());
                    }
                    Ok(Value::of_type(&blame, &result_type(operator), false))
                }
                other => other,
            }
        });
        Ok(result?.marked(self.seen))
    }

    /// The engine drops an error on one side if the other side decides, as in `x == null || x.a`.
    fn logical_operands(
        &mut self,
        file: &Arc<File>,
        operator: Operator,
        left: &Expr,
        right: &Expr,
    ) -> Result<Vec<Value>, Fault> {
        let decides = |value: &Value| value.bool().is_ok_and(|truth| truth == (operator == Operator::Or));
        let error_before = self.try_state.error.take();
        let left = self.value(file, left);
        let left_error = self.try_state.error.take();
        let doubt_before = self.try_state.doubt.clone();
        let right = if decides(&left) && !self.scope.explores() { left.clone() } else { self.value(file, right) };
        let right_error = self.try_state.error.take();
        self.try_state.error = error_before.or(match (left_error, right_error) {
            (None, _) if decides(&left) || left.as_unknown().is_some() => None,
            (_, None) if decides(&right) => None,
            (left, right) => left.or(right),
        });
        if decides(&left) {
            self.try_state.doubt = doubt_before;
        }
        for operand in [&left, &right].into_iter().filter(|operand| operand.as_unknown().is_none()) {
            if Type::Bool.convert(operand, self.scope.budget())?.is_null() && !decides(&left) {
                return Err(Fault::new(Cause::Unsupported, "an operand is null"));
            }
        }
        let right = if decides(&left) { left.clone() } else { right };
        Ok(vec![left, right])
    }
}

fn result_type(operator: Operator) -> Type {
    use Operator::*;
    if matches!(operator, Negate | Add | Subtract | Multiply | Divide | Modulo) { Type::Number } else { Type::Bool }
}

fn apply(operator: Operator, values: &[Value], place: &Place) -> Result<Value, Fault> {
    let (left, right) = (&values[0], &values[values.len() - 1]);
    Ok(match operator {
        Operator::Not => (!left.bool()?).into(),
        Operator::Negate => numbers::exact(-left.number()?, place)?,
        Operator::And | Operator::Or => {
            // Either side can decide it, whatever the other is.
            let decisive = operator == Operator::Or;
            let is_decided = [left, right].iter().any(|side| side.bool().is_ok_and(|truth| truth == decisive));
            if is_decided { decisive.into() } else { left.bool().and(right.bool())?.into() }
        }
        Operator::Equal => equal(left, right)?.into(),
        Operator::NotEqual => (!equal(left, right)?).into(),
        Operator::Less => numbers::order(left, right)?.is_lt().into(),
        Operator::LessOrEqual => numbers::order(left, right)?.is_le().into(),
        Operator::Greater => numbers::order(left, right)?.is_gt().into(),
        Operator::GreaterOrEqual => numbers::order(left, right)?.is_ge().into(),
        _ => match numbers::calculate(operator, left.number()?, right.number()?)? {
            Ok(exact) => numbers::exact(exact, place)?,
            Err(about) => numbers::inexact(about, place),
        },
    })
}

fn equal(left: &Value, right: &Value) -> Result<bool, Fault> {
    // A value with unknown parts may still be known not to be null.
    if (left.is_null() && !right.may_be_null()) || (right.is_null() && !left.may_be_null()) {
        return Ok(false);
    }
    Ok(left.known()?.equals(right.known()?))
}
