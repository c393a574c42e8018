//! Strings, with their interpolations and directives.

use std::sync::Arc;

use super::{
    blame::Fault,
    evaluator::Evaluator,
    place::File,
    scope::{Scope, Term},
    text::{Origin, Text, TextBuilder},
    unparsed::Expression,
    value::{Type, Value},
};
use crate::{
    model::edit::Span,
    syntax::hcl::{
        expr::{Expr, Kind, Part},
        literal::{Literal, Spelling},
    },
};

impl<S: Scope> Evaluator<'_, S> {
    pub fn template(&mut self, file: &Arc<File>, span: Span, parts: &[Part]) -> Result<Term<S::Lazy>, Fault> {
        match parts {
            [] => return Ok(Value::from("").written_at(file, span).into()),
            [Part::Literal(literal)] => {
                return Ok(Value::from(Text::written(file, literal)).written_at(file, span).into());
            }
            // `"${x}"` is `x`, whatever its type.
            [Part::Interpolation(only)] => return Ok(self.term(file, only)),
            _ => {}
        }
        let values = self.values_of(file, parts);
        let rendered = self.for_each_case(&values, |this, values| {
            let mut text = TextBuilder::new(this.scope.budget());
            this.render(file, parts, values, &mut text)?;
            Ok(text.finish().into())
        });
        let value = rendered
            .unwrap_or_else(|fault| Value::of_type(&self.blame(fault, &file.place(span)), &Type::String, false));
        Ok(value.marked(self.seen).into())
    }

    /// A string of a JSON file, which is a template wherever references are allowed.
    pub fn json_string(&mut self, file: &Arc<File>, span: Span) -> Result<Term<S::Lazy>, Fault> {
        self.scope.budget().spend(span.end - span.start)?;
        let text: String =
            serde_json::from_slice(&file.text()[span]).map_err(|_| Fault::invalid("it is not valid JSON"))?;
        if self.scope.has_json_templates() && (text.contains("${") || text.contains("%{")) {
            return Ok(self.expression(&Expression::template(&File::decoded(&text, &file.place(span)))));
        }
        let inside = Span::new(span.start + 1, span.end - 1);
        let mut literal = Literal::new(Spelling::Json);
        let text = match literal.push(&file.word(inside), inside.start) {
            Some(()) => Text::written(file, &Arc::new(literal)),
            // It has an escape that only JSON knows.
            None => text.into(),
        };
        Ok(Value::from(text).written_at(file, span).into())
    }

    /// One value for each part that is no literal.
    fn values_of(&mut self, file: &Arc<File>, parts: &[Part]) -> Vec<Value> {
        parts.iter().filter_map(head_of).map(|expr| self.value(file, expr)).collect()
    }

    /// A part that fails leaves an unknown part in the text.
    fn render(
        &mut self,
        file: &Arc<File>,
        parts: &[Part],
        values: &[Value],
        text: &mut TextBuilder,
    ) -> Result<(), Fault> {
        let mut values = values.iter();
        for part in parts {
            if let Part::Literal(literal) = part {
                text.push_literal(file, literal)?;
            } else if let Some((head, value)) = head_of(part).zip(values.next())
                && let Err(fault) = self.render_one(file, part, value, text)
            {
                text.push_part("", Origin::Unknown(self.blame(fault, &file.place(head.span))))?;
            }
        }
        Ok(())
    }

    fn render_inner(&mut self, file: &Arc<File>, parts: &[Part], text: &mut TextBuilder) -> Result<(), Fault> {
        let values = self.values_of(file, parts);
        self.scope.budget().step(|| self.render(file, parts, &values, text))
    }

    /// `value` is that of the part's head.
    fn render_one(
        &mut self,
        file: &Arc<File>,
        part: &Part,
        value: &Value,
        text: &mut TextBuilder,
    ) -> Result<(), Fault> {
        match part {
            Part::Interpolation(expr) => match value.text()? {
                inner if inner.parts().is_empty() => {
                    text.push_part(inner.known_parts(), Origin::Computed(file.place(expr.span)))
                }
                inner => text.push(&inner),
            },
            Part::If { then, otherwise, .. } => {
                self.render_inner(file, if value.bool()? { then } else { otherwise }, text)
            }
            Part::For(Expr { kind: Kind::For(head), .. }) => match (&head.result.kind, value.unknown_keys()) {
                (_, Some(blame)) => Err(blame.into()),
                (Kind::Template(body), None) => {
                    self.each(file, head, value, |this| this.render_inner(file, body, text))
                }
                _ => Ok(()),
            },
            Part::Literal(_) | Part::For(_) => Ok(()),
        }
    }
}

/// What a part interpolates, tests or loops over.
fn head_of(part: &Part) -> Option<&Expr> {
    match part {
        Part::Literal(_) => None,
        Part::For(Expr { kind: Kind::For(head), .. }) => Some(&head.collection),
        Part::Interpolation(head) | Part::If { condition: head, .. } | Part::For(head) => Some(head),
    }
}
