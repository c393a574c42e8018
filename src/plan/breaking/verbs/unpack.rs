//! `becomes = "block"`: objects that are written out become blocks, and a list that is computed a `dynamic` one.

use serde_json::Value;

use super::{
    expression::{UNREADABLE, attributes, is_blank, parse, unless_null},
    rewrite::{Content, Rewrite},
};
use crate::{
    model::schema::{Fields, Schema, Usage, Written},
    plan::edit::{new_item::NewItem, patch::Obstacle},
    syntax::{
        hcl::{
            expr::{Expr, Kind},
            snippet::Snippet,
        },
        recipe::Destination,
    },
};

const COMPUTED: Obstacle = Obstacle::Borrowed("its value is not written out as objects");

impl<'a> Rewrite<'a> {
    pub fn unpack(&mut self) -> Result<(), Obstacle> {
        let blocks = self.blocks(&self.site.path(), &self.site.value().ok_or(COMPUTED)?)?;
        let to = Destination::in_same_block(self.site.name);
        self.assign(blocks.into_iter().map(|block| (&to, Content::Block(block))).collect(), false)
    }

    fn fields(&self, schema: Option<&'a Schema>, path: &[&str]) -> Option<&'a Fields> {
        schema?.inside(schema?.field(&self.site.subject.kind, path)?)
    }

    pub fn blocks(&self, path: &[&str], value: &Snippet) -> Result<Vec<NewItem>, Obstacle> {
        let name = path[path.len() - 1];
        let block = |object: &Expr| Ok(NewItem::block(name, None, self.content(path, &value.part(object), None)?));
        let element = parse(&format!("{name}.value"))?;
        let (for_each, object) = match &value.tree.kind {
            _ if value.is_null() => return Ok(Vec::new()),
            Kind::Tuple(objects) => return objects.iter().map(block).collect(),
            Kind::Object(_) => return block(&value.tree).map(|block| vec![block]),
            Kind::For(head) if head.result_key.is_none() && head.condition.is_none() => {
                let key = parse(&format!("{name}.key"))?;
                let body = value.part(&head.result);
                if body.uses(name) && value.at(head.value) != name {
                    return Err(UNREADABLE);
                }
                let object = body.substitute(|free| match free.name {
                    bound if bound == value.at(head.value) => Some((0, element.clone())),
                    bound => head.key.filter(|&span| value.at(span) == bound).map(|_| (0, key.clone())),
                });
                (value.part(&head.collection), object.ok_or(UNREADABLE)?)
            }
            _ if self.site.is_never_null(value) => (value.clone(), element),
            _ => (unless_null(value, "[]", value)?, element),
        };
        Ok(vec![NewItem::block(name, Some(for_each), self.content(path, &object, Some(value))?)])
    }

    /// Whether the objects of a computed list leave an attribute null or empty, whatever the inputs are.
    pub fn is_blank_in(&self, list: &Snippet, name: &str) -> bool {
        let all = parse(&format!("{}[*].{name}", list.base())).ok().and_then(|all| self.site.possible(&all).constant());
        matches!(all, Some(Value::Array(all)) if all.iter().all(|value| value.is_null() || value == ""))
    }

    /// An object has to give every attribute, so one that is gone and was left blank is left out.
    fn content(&self, path: &[&str], object: &Snippet, list: Option<&Snippet>) -> Result<Vec<NewItem>, Obstacle> {
        let new = self.fields(self.upgrade.new, path);
        let arguments: Vec<_> = match &object.tree.kind {
            Kind::Object(_) => attributes(object).ok_or(COMPUTED)?,
            // The old version demanded every attribute of such an object, so each can be read.
            _ => {
                let (old, new) = self.fields(self.upgrade.old, path).zip(new).ok_or(COMPUTED)?;
                let is_kept = |name: &&String| new.get(*name).is_none_or(|field| field.usage != Usage::ReadOnly);
                let read = |name: &String| Ok((name.clone(), parse(&format!("{}.{name}", object.base()))?));
                old.keys().filter(is_kept).map(read).collect::<Result<_, Obstacle>>()?
            }
        };
        let mut content = Vec::new();
        let mut blocks = Vec::new();
        for (name, value) in arguments {
            let is_blank = || is_blank(&value) || list.is_some_and(|list| self.is_blank_in(list, &name));
            match new.and_then(|fields| fields.get(&name)).map(|field| field.written) {
                None if new.is_some() && is_blank() => {}
                Some(Written::AsBlock) => blocks.extend(self.blocks(&[path, &[&name]].concat(), &value)?),
                _ => content.push(commented(name, value)),
            }
        }
        content.append(&mut blocks);
        Ok(content)
    }
}

/// An argument, with the comment that follows its value in the object that it comes from.
fn commented(name: String, value: Snippet) -> NewItem {
    let rest_of_line = value.source()[value.tree.span.end..].lines().next().unwrap_or_default();
    let comment = rest_of_line.trim_start_matches([' ', '\t', ',']).trim_end();
    if comment.starts_with('#') || comment.starts_with("//") {
        NewItem::Moved { text: format!("{name} = {} {comment}", value.value()), is_block: false }
    } else {
        NewItem::Argument(name, value)
    }
}
