//! Arithmetic as the engine does it, in binary with 512 bits.
//!
//! A `Value` keeps a number as the `f64` that prints the same. A result that the engine prints with more digits than
//! that, such as `1 / 3`, is unknown, with an estimate that is good enough for `floor` and `<`.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};

use super::{
    blame::{Cause, Fault},
    place::Place,
    value::{Hint, Type, Value},
};
use crate::syntax::hcl::expr::Operator;

const PRECISION: u64 = 512;

pub const INEXACT: &str = "the number has too many digits to be exact";

/// A numerator and a positive denominator.
struct Fraction(BigInt, BigInt);

impl Fraction {
    /// What the engine reads from the digits that `number` prints as.
    fn read(number: f64) -> Self {
        let text = number.to_string();
        let decimals = text.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        Self(text.replace('.', "").parse().unwrap_or_default(), BigInt::from(10).pow(decimals as u32)).rounded()
    }

    /// To the nearest number of `PRECISION` bits, or to the even one of two.
    fn rounded(self) -> Self {
        let (sign, magnitude) = self.0.into_parts();
        // Two bits more than are kept. No number here has so many before the point.
        let shift = PRECISION + 2 + self.1.bits().saturating_sub(magnitude.bits());
        let scaled = BigInt::from(magnitude) << shift;
        let quotient = &scaled / &self.1;
        let is_exact = &quotient * &self.1 == scaled;
        let extra = quotient.bits().saturating_sub(PRECISION);
        let kept = &quotient >> extra;
        let rounds_up = match ((quotient - (&kept << extra)) << 1_u8).cmp(&(BigInt::from(1) << extra)) {
            Ordering::Equal => !is_exact || kept.bit(0),
            order => order.is_gt(),
        };
        let magnitude = (kept + u8::from(rounds_up)) << extra;
        Self(if sign == Sign::Minus { -magnitude } else { magnitude }, BigInt::from(1) << shift)
    }
}

/// The result, or else an estimate of it.
pub fn calculate(operator: Operator, left: f64, right: f64) -> Result<Result<f64, f64>, Fault> {
    let are_whole = left.fract() == 0.0 && right.fract() == 0.0;
    let estimate = match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide if right == 0.0 => return Err(Fault::new(Cause::Unsupported, "it divides by zero")),
        Operator::Divide => left / right,
        _ if right == 0.0 => return Ok(Ok(left)),
        _ if are_whole => left % right + 0.0,
        _ => {
            let Ok(quotient) = calculate(Operator::Divide, left, right)?.or_else(whole_part) else {
                return Err(Fault::new(Cause::Unsupported, INEXACT));
            };
            let product = calculate(Operator::Multiply, right, quotient.trunc())?;
            return calculate(Operator::Subtract, left, product.map_err(|_| Fault::new(Cause::Unsupported, INEXACT))?);
        }
    };
    Value::from_number(estimate)?;
    if are_whole && (operator != Operator::Divide || left % right == 0.0) {
        return Ok(Ok(estimate));
    }
    let (Fraction(a, b), Fraction(c, d)) = (Fraction::read(left), Fraction::read(right));
    let exact = match operator {
        Operator::Add => Fraction(a * &d + c * &b, b * d),
        Operator::Subtract => Fraction(a * &d - c * &b, b * d),
        Operator::Multiply => Fraction(a * c, b * d),
        _ if c.sign() == Sign::Minus => Fraction(-a * d, b * -c),
        _ => Fraction(a * d, b * c),
    };
    let exact = exact.rounded();
    let short = format!("{estimate:.13e}").parse().unwrap_or(estimate);
    let prints_so = |candidate: &f64| {
        let read = Fraction::read(*candidate);
        read.0 * &exact.1 == &exact.0 * read.1
    };
    Ok([short, estimate].into_iter().find(prints_so).ok_or(estimate))
}

/// The estimate, unless it is so close to a whole number that it may lie on the wrong side.
fn whole_part(estimate: f64) -> Result<f64, f64> {
    if are_close(estimate, estimate.round()) { Err(estimate) } else { Ok(estimate) }
}

fn are_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-6 * a.abs().max(1.0)
}

/// The engine prints a negative zero as `-0`, which a `Value` does not keep.
pub fn exact(number: f64, place: &Place) -> Result<Value, Fault> {
    if number == 0.0 && number.is_sign_negative() { Ok(inexact(0.0, place)) } else { Value::from_number(number) }
}

pub fn inexact(estimate: f64, place: &Place) -> Value {
    Value::hinted(&Fault::new(Cause::Unsupported, INEXACT).at(place), Type::Number, false, Hint::About(estimate))
}

fn estimate(value: &Value) -> Option<f64> {
    if let Hint::About(estimate) = value.as_unknown()?.hint { Some(estimate) } else { None }
}

/// A number that has the same whole part.
pub fn for_rounding(value: &Value) -> Result<f64, Fault> {
    estimate(value).and_then(|estimate| whole_part(estimate).ok()).map_or_else(|| value.number(), Ok)
}

pub fn order(left: &Value, right: &Value) -> Result<Ordering, Fault> {
    let about = |value: &Value| estimate(value).map_or_else(|| value.number(), Ok);
    let (a, b) = (about(left)?, about(right)?);
    Ok(if are_close(a, b) { left.number()?.total_cmp(&right.number()?) } else { a.total_cmp(&b) })
}
