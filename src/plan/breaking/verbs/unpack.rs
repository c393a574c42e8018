//! `becomes = "block"`: objects that are written out become blocks, and a list that is computed a `dynamic` one.

use super::{
    expression::{UNREADABLE, parse, unless_null},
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

    fn blocks(&self, path: &[&str], value: &Snippet) -> Result<Vec<NewItem>, Obstacle> {
        let name = path[path.len() - 1];
        let block = |object: &Expr| Ok(NewItem::block(name, None, self.content(path, &value.part(object))?));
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
        Ok(vec![NewItem::block(name, Some(for_each), self.content(path, &object)?)])
    }

    fn content(&self, path: &[&str], object: &Snippet) -> Result<Vec<NewItem>, Obstacle> {
        let new = self.fields(self.upgrade.new, path);
        let arguments: Vec<_> = match &object.tree.kind {
            Kind::Object(parts) => {
                let argument = |[key, value]: &[Expr; 2]| {
                    let is_bare_name = matches!(key.kind, Kind::Scalar);
                    let name = if is_bare_name { object.at(key.span).to_owned() } else { key.string()? };
                    Snippet::parse(&name)?.is_name().then(|| (name, object.part(value)))
                };
                parts.as_chunks::<2>().0.iter().map(argument).collect::<Option<_>>().ok_or(COMPUTED)?
            }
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
            match new.and_then(|fields| fields.get(&name)).map(|field| field.written) {
                Some(Written::AsBlock) => blocks.extend(self.blocks(&[path, &[&name]].concat(), &value)?),
                _ => content.push(NewItem::Argument(name, value)),
            }
        }
        content.append(&mut blocks);
        Ok(content)
    }
}
