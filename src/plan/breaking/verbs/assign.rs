//! The verbs that need no template: `delete`, `rename`, `was` and `hoist`.

use serde_json::Value;

use super::{
    dynamic::{DynamicBlock, UNREADABLE, parse, renaming, with_replacements},
    rewrite::{Content, Rewrite},
    template::{Filled, Input, Inputs},
};
use crate::{
    model::edit::{Safety, Span},
    plan::{
        breaking::constant,
        edit::{new_item::NewItem, patch::Obstacle},
    },
    syntax::{hcl::blocks::Item, recipe::Destination},
};

impl Rewrite<'_> {
    pub fn delete(&mut self, harmless: &[Value]) {
        let value = self.site.value().filter(|value| value.tree.is_literal()).and_then(|value| constant::of(&value));
        if value.is_some_and(|value| value.is_null() || constant::is_among(&value, harmless)) {
            self.safety = Safety::Safe;
        }
        self.remove_all();
    }

    pub fn rename(&mut self, to: &Destination) -> Result<(), Obstacle> {
        let site = self.site;
        let field = self.upgrade.new.and_then(|new| new.field(&site.subject.kind, &to.from(&site.parents())));
        let may_join = |other: &Item| {
            !other.has_value() && !site.items[0].has_value() && field.is_none_or(|field| field.most.is_none())
        };
        if to.is_in_same_block() && site.body().named(&to.name).all(may_join) {
            for item in &site.items {
                renaming(site.file(), item, &to.name)?
                    .into_iter()
                    .for_each(|(span, text)| self.patch.splice(span, &text));
            }
            return Ok(());
        }
        let contents = match site.value() {
            Some(value) => {
                let inputs = Inputs { value: Input::Expression(value), ..self.inputs() };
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

    /// Writes an old default where there is no value, and where the value is null.
    pub fn write_default(&mut self, default: &Value) -> Result<(), Obstacle> {
        let (site, default) = (self.site, constant::written(default));
        let Some(value) = site.value() else {
            self.patch.add(site.body(), &[NewItem::Argument(site.name.to_owned(), default)]);
            return Ok(());
        };
        let nulls = self.values.candidates(&value).into_iter().filter(|found| found.value.is_null());
        let in_place = nulls
            .map(|found| found.is_in_place.then(|| (found.span, default.text().to_owned())))
            .collect::<Option<_>>();
        let new = match in_place.and_then(|spans| value.with(spans)) {
            Some(new) => new,
            None => parse(&format!("{} != null ? {} : {}", value.operand(), value.branch(), default.text()))?,
        };
        self.patch.set_value(site.items[0].node.value, &new);
        Ok(())
    }

    pub fn hoist(&mut self) -> Result<(), Obstacle> {
        let (site, file) = (self.site, self.site.file());
        let (&[block], [body]) = (&site.items[..], &site.items[0].bodies[..]) else {
            return Err(format!("`{}` is not written as one block", site.name).into());
        };
        let repeat = DynamicBlock::of(file, block)?;
        let is_free = |item: &Item| item.name == site.name || site.body().get(&item.name).is_none();
        if repeat.is_none() && !file.is_json() && !body.items.is_empty() && body.items.iter().all(is_free) {
            let text = file.code(Span::new(body.braces.start + 1, body.braces.end - 1)).trim().to_owned();
            self.patch.replace(site.body(), block, &[NewItem::Moved { text, is_block: false }]);
            return Ok(());
        }
        let places: Vec<_> = body.items.iter().map(|item| Destination::in_same_block(&item.name)).collect();
        let content = |item: &Item| {
            Ok(match (&repeat, block.dynamic()) {
                _ if item.has_value() => {
                    let value = file.snippet(item.node.value).ok_or(UNREADABLE)?;
                    Content::Value(Filled::from(
                        repeat.as_ref().map_or(Ok(value.clone()), |repeat| repeat.single(&value))?,
                    ))
                }
                (Some(_), _) if item.dynamic().is_some() => {
                    return Err("a `dynamic` block would have to leave another".into());
                }
                (Some(repeat), Some(dynamic)) => {
                    let text =
                        file.code(Span::new(item.node.value.start + 1, item.node.value.end - 1)).trim().to_owned();
                    let (for_each, iterator) = (Some(repeat.for_each.clone()), Some(dynamic.iterator.clone()));
                    Content::Block(NewItem::Block {
                        name: item.name.clone(),
                        for_each,
                        iterator,
                        content: vec![NewItem::Moved { text, is_block: false }],
                    })
                }
                _ => Content::Block(self.moved(item, &item.name)?),
            })
        };
        let contents = body.items.iter().map(content).collect::<Result<Vec<_>, Obstacle>>()?;
        self.assign(places.iter().zip(contents).collect(), false)
    }
}
