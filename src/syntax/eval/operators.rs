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
        let error_before = self.try_state.error.clone();
        let mut values = vec![self.value(file, &operands[0])];
        let decides = |truth: bool| values[0].bool().is_ok_and(|left| left == truth);
        if (operator == Operator::And && decides(false)) || (operator == Operator::Or && decides(true)) {
            return Ok(Value::from(operator == Operator::Or).marked(self.seen));
        }
        if let Some(right) = operands.get(1) {
            let is_guarded = matches!(operator, Operator::And | Operator::Or) && values[0].as_unknown().is_some();
            values.push(match is_guarded {
                // As in `x == null || x.a`, where the left side may keep the right one from failing.
                true => self.speculate(|this| this.value(file, right)).unwrap_or_else(|| values[0].clone()),
                false => self.value(file, right),
            });
        }
        if let [left, right] = &values[..]
            && matches!(operator, Operator::And | Operator::Or)
            && left.as_unknown().is_some()
            && right.bool().is_ok_and(|right| right == (operator == Operator::Or))
        {
            // The engine drops an error on the left if the right side decides.
            self.try_state.error = error_before;
        }
        let place = file.place(span);
        let result = self.for_each_case(&values, |this, values| {
            this.scope.budget().spend(values.iter().map(Value::size).min().unwrap_or(0))?;
            match apply(operator, values, &place) {
                Err(Fault::Earlier(blame)) if blame.cause != Cause::Invalid => {
                    Ok(Value::of_type(&blame, &result_type(operator), false))
                }
                other => other,
            }
        });
        Ok(result?.marked(self.seen))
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
            let is_decided = left.bool().is_ok_and(|left| left == decisive) || right.bool()? == decisive;
            if is_decided { decisive.into() } else { left.bool()?.into() }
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
