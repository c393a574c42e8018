//! Arithmetic, comparison and logic.

use hcl::edit::expr::{BinaryOp, BinaryOperator, UnaryOp, UnaryOperator};

use super::{
    blame::Fault,
    evaluator::{Context, Evaluator},
    scope::Scope,
    value::Value,
};

impl<S: Scope> Evaluator<'_, S> {
    pub fn unary(&mut self, context: Context, operation: &UnaryOp) -> Result<Value, Fault> {
        let operand = self.node_value(context, &operation.expr);
        self.scope.budget().spend(operand.size())?;
        match operation.operator.value() {
            UnaryOperator::Not => Ok(Value::Bool(!operand.bool()?)),
            UnaryOperator::Neg => Value::from_number(-operand.number()?),
        }
    }

    pub fn binary(&mut self, context: Context, operation: &BinaryOp) -> Result<Value, Fault> {
        let operator = *operation.operator.value();
        let left = self.node_value(context, &operation.lhs_expr);
        if let BinaryOperator::And | BinaryOperator::Or = operator {
            // Either side can settle it, whatever the other is.
            let decisive = operator == BinaryOperator::Or;
            if !matches!(left.bool(), Ok(left) if left == decisive)
                && self.node_value(context, &operation.rhs_expr).bool()? != decisive
            {
                return left.bool().map(Value::Bool);
            }
            return Ok(Value::Bool(decisive));
        }
        let right = self.node_value(context, &operation.rhs_expr);
        if let BinaryOperator::Eq | BinaryOperator::NotEq = operator {
            self.scope.budget().spend(left.size().min(right.size()))?;
            return Ok(Value::Bool(equal(&left, &right)? == (operator == BinaryOperator::Eq)));
        }
        self.scope.budget().spend(left.size() + right.size())?;
        let (left, right) = (left.number()?, right.number()?);
        match operator {
            BinaryOperator::Less => Ok(Value::Bool(left < right)),
            BinaryOperator::LessEq => Ok(Value::Bool(left <= right)),
            BinaryOperator::Greater => Ok(Value::Bool(left > right)),
            BinaryOperator::GreaterEq => Ok(Value::Bool(left >= right)),
            BinaryOperator::Plus => Value::from_number(left + right),
            BinaryOperator::Minus => Value::from_number(left - right),
            BinaryOperator::Mul => Value::from_number(left * right),
            BinaryOperator::Div => Value::from_number(left / right),
            _ if right == 0.0 => Value::from_number(left),
            _ => Value::from_number(left % right),
        }
    }
}

fn equal(left: &Value, right: &Value) -> Result<bool, Fault> {
    match (left, right) {
        // A string or collection with unknown parts is still not null.
        (Value::Null, other) | (other, Value::Null) if !matches!(other, Value::Unknown(_)) => Ok(other.is_null()),
        _ => Ok(left.known()?.compare(right.known()?).is_eq()),
    }
}
