//! An expression of a file that is parsed when it is first needed, and once for all threads.

use std::sync::{Arc, OnceLock};

use super::{
    blame::{Cause, Fault},
    budget::{Budget, MAX_SOURCE},
    place::{File, Place},
};
use crate::{
    model::edit::Span,
    syntax::hcl::{expr::Expr, json_blocks, json_values, layout::BOM, node::Dialect, snippet::Snippet},
};

/// Parsing a byte takes as much time and memory as making this many.
const PARSE_COST: usize = 8;

pub struct Expression {
    pub(super) file: Arc<File>,
    pub(super) span: Span,
    /// Whether it is a whole file of text with `${…}` in it.
    is_template: bool,
    tree: OnceLock<Result<Box<Expr>, Fault>>,
}

impl Expression {
    pub fn new(file: &Arc<File>, span: Span) -> Self {
        Self { file: file.clone(), span, is_template: false, tree: OnceLock::new() }
    }

    pub(super) fn template(file: &Arc<File>) -> Self {
        Self { is_template: true, ..Self::new(file, file.whole()) }
    }

    pub fn place(&self) -> Place {
        self.file.place(self.span)
    }

    /// By itself, in native syntax.
    pub fn snippet(&self) -> Option<Snippet> {
        let text = &self.file.text()[self.span];
        match self.file.dialect() {
            Dialect::Native => Snippet::parse(&String::from_utf8_lossy(text)),
            Dialect::Json => Snippet::parse(&json_values::to_native(text)?),
        }
    }

    pub(super) fn tree(&self, budget: &Budget) -> Result<&Expr, Fault> {
        if self.tree.get().is_none() {
            let length = self.span.end - self.span.start;
            if length > MAX_SOURCE {
                return Err(Fault::new(Cause::Limit, "the expression is longer than the limit of 4 MiB"));
            }
            budget.spend(length * PARSE_COST)?;
        }
        self.tree.get_or_init(|| self.parse().map(Box::new)).as_deref().map_err(Fault::clone)
    }

    fn parse(&self) -> Result<Expr, Fault> {
        let text = self.file.text();
        let parsed = match self.file.dialect() {
            _ if self.is_template => {
                let start = if text.starts_with(BOM) { BOM.len() } else { 0 };
                Expr::parse_template(text, Span::new(start, text.len()), self.span)
            }
            Dialect::Native => Expr::parse_or_refuse(text, self.span),
            Dialect::Json => json_blocks::structure(text, self.span).ok_or("it is not valid JSON"),
        };
        parsed.map_err(|reason| Fault::new(Cause::Limit, format!("the expression cannot be read: {reason}")))
    }
}
