//! An expression of Terragrunt's that reads `dependency` blocks.

use super::hcl::{
    expr::{Expr, Kind, Step},
    parsed::Parsed,
};
use crate::model::edit::Span;

/// `dependency.NAME.outputs`, or as much of that as is written.
pub struct DependencyRead<'e> {
    /// What it is taken from, if the block is in another configuration, as with `local.common.dependency`.
    pub config: Option<Span>,
    /// `None` if it may be any of the blocks.
    pub name: Option<String>,
    pub taken: Taken<'e>,
}

/// What it takes from the block.
#[derive(Clone, Copy)]
pub enum Taken<'e> {
    /// With the steps after `outputs`.
    Outputs(&'e [Step]),
    /// Older releases of Terragrunt have those.
    Inputs,
    All,
}

impl<'e> DependencyRead<'e> {
    pub fn of(file: &Parsed, expr: &'e Expr) -> Option<Self> {
        let word = |step: &Step| file.name_in(step);
        let (config, steps) = match &expr.kind {
            Kind::Reference(first, steps) if file.code(*first) == "dependency" => (None, &steps[..]),
            Kind::Reference(_, steps) | Kind::Traversal(_, steps) => {
                let number = steps.iter().position(|step| word(step).as_deref() == Some("dependency"))?;
                (Some(Span::new(expr.span.start, steps[number].span.start)), &steps[number + 1..])
            }
            _ => return None,
        };
        let taken = match steps.get(1).and_then(word).as_deref() {
            Some("outputs") => Taken::Outputs(&steps[2..]),
            Some("inputs") => Taken::Inputs,
            Some(_) => return None,
            None => Taken::All,
        };
        Some(Self { config, name: steps.first().and_then(word), taken })
    }
}
