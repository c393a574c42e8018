//! `for` expressions, and templates with their directives.

use std::collections::BTreeMap;

use hcl::edit::expr::ForExpr;

use super::{
    blame::Fault,
    evaluator::{Context, Evaluator},
    scope::Scope,
    text::{Origin, Text, TextBuilder},
    value::Value,
};
use crate::{model::edit::Span, syntax::hcl::template::Element};

impl<S: Scope> Evaluator<'_, S> {
    /// Runs `body` for each element of `collection`, with its key and value under the given names.
    fn each(
        &mut self,
        collection: &Value,
        (key_name, value_name): (Option<&str>, &str),
        mut body: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut turn = |key: Value, value: &Value| {
            self.scope.budget().spend(key.size() + value_name.len() + key_name.map_or(0, str::len))?;
            let outer = self.bindings.len();
            self.bindings.extend(key_name.map(|name| (name.to_owned(), key)));
            self.bindings.push((value_name.to_owned(), value.clone()));
            let result = body(self);
            self.bindings.truncate(outer);
            result
        };
        match collection {
            Value::List(list) if list.is_set => list.items.iter().try_for_each(|item| turn(item.clone(), item)),
            Value::List(list) => {
                list.items.iter().enumerate().try_for_each(|(index, item)| turn(Value::Number(index as f64), item))
            }
            Value::Object(_) => {
                collection.entries()?.iter().try_for_each(|(key, value)| turn(key.as_str().into(), value))
            }
            other => Err(other.is_not("a collection")),
        }
    }

    pub fn for_expression(&mut self, context: Context, expression: &ForExpr) -> Result<Value, Fault> {
        let intro = &expression.intro;
        let collection = self.node_value(context, &intro.collection_expr);
        let names = (intro.key_var.as_ref().map(|name| name.as_str()), intro.value_var.as_str());
        let mut items = Vec::new();
        let mut groups = BTreeMap::<String, Vec<Value>>::new();
        self.each(&collection, names, |this| {
            if let Some(condition) = &expression.cond
                && !this.node_value(context, &condition.expr).bool()?
            {
                return Ok(());
            }
            let group = match &expression.key_expr {
                None => &mut items,
                Some(key) => {
                    let key = this.node_value(context, key);
                    groups.entry(this.key(&key)?).or_default()
                }
            };
            group.push(this.node_value(context, &expression.value_expr));
            Ok(())
        })?;
        if expression.key_expr.is_none() {
            return Value::from_list(items);
        }
        let entry = |(key, group): (String, Vec<Value>)| match &group[..] {
            _ if expression.grouping => Ok((key, Value::from_list(group)?)),
            [only] => Ok((key, only.clone())),
            _ => Err(Fault::invalid("two elements give the same key")),
        };
        Value::from_entries(groups.into_iter().map(entry).collect::<Result<_, _>>()?)
    }

    pub fn template(&mut self, context: Context, elements: &[Element]) -> Result<Text, Fault> {
        let mut text = TextBuilder::new(self.scope.budget());
        self.render(context, elements, &mut text)?;
        Ok(text.finish())
    }

    /// An element that fails leaves an unknown part in the text.
    fn render(&mut self, context: Context, elements: &[Element], text: &mut TextBuilder) -> Result<(), Fault> {
        for element in elements {
            let span = match element {
                Element::Literal(literal) => {
                    text.push_literal(context.file, literal)?;
                    continue;
                }
                Element::Interpolation(span) | Element::If { condition: span, .. } => *span,
                Element::For { head, .. } => head.collection,
            };
            let value = self.value(context.parsed.inner_at(span.start)?);
            if let Err(fault) = self.render_one(context, element, &value, text) {
                text.push_part("", Origin::Unknown(self.blame(fault, &context.file.place(span))))?;
            }
        }
        Ok(())
    }

    /// `value` is that of the element's expression.
    fn render_one(
        &mut self,
        context: Context,
        element: &Element,
        value: &Value,
        text: &mut TextBuilder,
    ) -> Result<(), Fault> {
        match element {
            Element::Literal(literal) => text.push_literal(context.file, literal),
            Element::Interpolation(span) => match value.text()? {
                inner if inner.parts().is_empty() => {
                    text.push_part(inner.known_parts(), Origin::Computed(context.file.place(*span)))
                }
                inner => text.push(&inner),
            },
            Element::If { then, otherwise, .. } => {
                self.render(context, if value.bool()? { then } else { otherwise }, text)
            }
            Element::For { head, body } => {
                let name = |span: Span| str::from_utf8(&context.file.text()[span]).unwrap_or_default();
                self.each(value, (head.key.map(name), name(head.value)), |this| this.render(context, body, text))
            }
        }
    }
}
