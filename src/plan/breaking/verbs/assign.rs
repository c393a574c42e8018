//! The verbs that need no template: `delete`, `rename`, `was` and `hoist`.

use serde_json::Value;

use super::{
    dynamic::{DynamicBlock, renaming, with_replacements},
    expression::{UNREADABLE, literal, or_else, parse},
    rewrite::{Content, Rewrite},
    template::{Input, TemplateNames},
};
use crate::{
    meaning::Origin,
    model::edit::{Safety, Span},
    plan::{
        breaking::argument::result_literals,
        edit::{new_item::NewItem, patch::Obstacle},
    },
    syntax::{
        hcl::{blocks::Item, parsed::Parsed, snippet::Snippet},
        recipe::{Destination, is_among},
    },
};

/// What stands between a block's braces.
fn inside(file: &Parsed, braces: Span) -> NewItem {
    let text = file.code(Span::new(braces.start + 1, braces.end - 1)).trim().to_owned();
    NewItem::Moved { text, is_block: false }
}

impl Rewrite<'_> {
    pub fn delete(&mut self, harmless: &[Value]) {
        let value = self.site.value().and_then(|value| self.site.possible(&value).constant());
        if value.is_some_and(|value| value.is_null() || is_among(&value, harmless)) {
            self.safety = Safety::Safe;
        }
        self.remove_all();
    }

    pub fn rename(&mut self, to: &Destination) -> Result<(), Obstacle> {
        let site = self.site;
        let field = self.upgrade.new.and_then(|new| new.field(&site.subject.kind, &to.whole_path(&site.parents())));
        let may_join = |other: &Item| {
            !other.has_value() && !site.items[0].has_value() && field.is_none_or(|field| field.most.is_none())
        };
        if to.is_in_same_block() && site.body().named(&to.name).all(may_join) {
            for item in &site.items {
                for (span, text) in renaming(site.file(), item, &to.name)? {
                    self.patch.splice(span, &text);
                }
            }
            return Ok(());
        }
        let contents = match site.value() {
            Some(value) => {
                let inputs = TemplateNames { value: Input::Expression(value), ..self.inputs() };
                vec![Content::Value(inputs.fill(&parse("value")?, false)?)]
            }
            None => site
                .items
                .iter()
                .map(|item| self.moved(item, &to.name).map(Content::Block))
                .collect::<Result<_, _>>()?,
        };
        self.assign(contents.into_iter().map(|content| (to, content)).collect(), false)
    }

    fn moved(&self, block: &Item, name: &str) -> Result<NewItem, Obstacle> {
        let file = self.site.file();
        Ok(NewItem::Moved {
            text: with_replacements(file, block.span(), renaming(file, block, name)?)?,
            is_block: true,
        })
    }

    /// Writes an old default where there is no value, and wherever the value may be null.
    pub fn write_default(&mut self, default: &Value) -> Result<(), Obstacle> {
        let site = self.site;
        let default = literal(default);
        if site.items.is_empty() {
            self.patch.add(site.body(), &[NewItem::Argument(site.name.to_owned(), default)]);
            return Ok(());
        }
        let value = site.value().ok_or(UNREADABLE)?;
        // `try(each.value.sku, null)` is null by an optional attribute too, so replacing the `null` may not be enough.
        let new = match self.with_nulls_replaced(&value, &default).filter(|new| site.is_never_null(new)) {
            Some(new) => new,
            None => or_else(&value, &default)?,
        };
        self.patch.set_value(site.items[0].node.value, &new);
        Ok(())
    }

    /// With `default` for each `null` in `value` that may become its result.
    fn with_nulls_replaced(&self, value: &Snippet, default: &Snippet) -> Option<Snippet> {
        let possible = self.site.possible(value);
        let null = possible.literals().iter().find(|literal| literal.value.is_null())?;
        let results = result_literals(value);
        let replacement = |origin: &Origin| match origin {
            Origin::Asked(span) if results.contains(span) => Some((*span, default.element())),
            _ => None,
        };
        value.with(null.origins.iter().filter_map(replacement).collect())
    }

    pub fn hoist(&mut self) -> Result<(), Obstacle> {
        let site = self.site;
        let (&[block], [body]) = (&site.items[..], &site.items[0].bodies[..]) else {
            return Err(format!("`{}` is not written as one block", site.name).into());
        };
        let is_free = |item: &Item| item.name == site.name || site.body().get(&item.name).is_none();
        let can_move_as_it_is = block.dynamic().is_none() && !site.file().is_json() && body.items.iter().all(is_free);
        if can_move_as_it_is && !body.items.is_empty() {
            self.patch.replace(site.body(), block, &[inside(site.file(), body.braces)]);
            return Ok(());
        }
        let destinations: Vec<_> = body.items.iter().map(|item| Destination::in_same_block(&item.name)).collect();
        let contents = body.items.iter().map(|item| self.hoisted(block, item)).collect::<Result<Vec<_>, _>>()?;
        self.assign(destinations.iter().zip(contents).collect(), false)
    }

    /// An item of `block`, as it has to be written outside it.
    fn hoisted(&self, block: &Item, item: &Item) -> Result<Content, Obstacle> {
        let file = self.site.file();
        let outer = DynamicBlock::of(file, block)?;
        if item.has_value() {
            let value = file.snippet(item.node.value).ok_or(UNREADABLE)?;
            let value = if let Some(outer) = outer { outer.single(&value)? } else { value };
            return Ok(Content::Value(value.into()));
        }
        match outer {
            None => self.moved(item, &item.name).map(Content::Block),
            Some(_) if item.dynamic().is_some() => Err("a `dynamic` block would have to leave another".into()),
            Some(outer) => Ok(Content::Block(NewItem::Block {
                name: item.name.clone(),
                iterator: Some(outer.iterator.to_owned()),
                for_each: Some(outer.for_each),
                content: vec![inside(file, item.node.value)],
            })),
        }
    }
}
