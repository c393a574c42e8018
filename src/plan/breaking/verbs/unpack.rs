//! `becomes = "block"`: objects that are written out become blocks, and a list that is computed a `dynamic` one.

use super::{
    dynamic::{UNREADABLE, parse},
    rewrite::{Content, Rewrite},
};
use crate::{
    model::schema::{Fields, Schema, Usage, Written},
    plan::{
        breaking::constant,
        edit::{new_item::NewItem, patch::Obstacle},
    },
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
            Kind::For(head) if value.text().starts_with('[') && head.condition.is_none() => {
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
            _ if self.values.is_never_null(value) => (value.clone(), element),
            _ => (parse(&format!("{} == null ? [] : {}", value.operand(), value.branch()))?, element),
        };
        Ok(vec![NewItem::block(name, Some(for_each), self.content(path, &object)?)])
    }

    fn content(&self, path: &[&str], object: &Snippet) -> Result<Vec<NewItem>, Obstacle> {
        let new = self.fields(self.upgrade.new, path);
        let arguments: Vec<_> = match &object.tree.kind {
            Kind::Object(parts) => {
                let argument = |pair: &[Expr]| {
                    let key = object.part(&pair[0]);
                    let name = if matches!(pair[0].kind, Kind::Scalar) {
                        key.text().to_owned()
                    } else {
                        constant::text(&constant::of(&key)?)
                    };
                    Snippet::parse(&name).filter(Snippet::is_name).map(|_| (name, object.part(&pair[1])))
                };
                parts.chunks_exact(2).map(argument).collect::<Option<_>>().ok_or(COMPUTED)?
            }
            // The old version demanded every attribute of such an object, so each can be read.
            _ => {
                let (old, new) = self.fields(self.upgrade.old, path).zip(new).ok_or(COMPUTED)?;
                let is_kept = |name: &&String| new.get(*name).is_none_or(|field| field.usage != Usage::ReadOnly);
                let read = |name: &String| Ok((name.clone(), parse(&format!("{}.{name}", object.operand()))?));
                old.keys().filter(is_kept).map(read).collect::<Result<_, Obstacle>>()?
            }
        };
        let (mut content, mut blocks) = (Vec::new(), Vec::new());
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
