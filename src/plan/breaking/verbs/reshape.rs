//! `becomes`: blocks to a list or an object. A `dynamic` block becomes an expression with the same meaning.

use super::{dynamic::DynamicBlock, expression::UNREADABLE, look_up::list_of, rewrite::Rewrite};
use crate::{
    model::edit::Span,
    plan::edit::{
        new_item::NewItem,
        patch::{IN_JSON, Obstacle},
    },
    syntax::{
        hcl::{
            blocks::{Body, Item},
            snippet::Snippet,
        },
        recipe::Becomes,
    },
};

impl<'a> Rewrite<'a> {
    pub fn reshape(&mut self, becomes: Becomes) -> Result<(), Obstacle> {
        let site = self.site;
        let first = site.items[0];
        if site.file().is_json() {
            return self.reshape_json(becomes);
        } else if becomes == Becomes::Block {
            return self.unpack();
        } else if site.items.iter().any(|item| item.is_argument()) {
            return Err("it is already an argument, of another shape".into());
        }
        let value = match (becomes, &site.items[..], &first.bodies[..]) {
            (Becomes::List, ..) => {
                let comments = |item: &Item| {
                    if item.key == first.key { Default::default() } else { self.patch.comments_around(item) }
                };
                list_of(site.file(), &site.items, &|body| self.object(body), &comments)?
            }
            (_, [_], [body]) => match DynamicBlock::of(site.file(), first)? {
                Some(dynamic) => dynamic.single(&self.object(body)?)?,
                None => self.object(body)?,
            },
            _ => return Err(format!("there is more than one `{}` block", site.name).into()),
        };
        self.patch.replace(site.body(), first, &[NewItem::Argument(site.name.to_owned(), value)]);
        site.items[1..].iter().for_each(|item| self.patch.take(site.body(), item));
        Ok(())
    }

    /// A block's braces are an object already, if it holds nothing but arguments.
    fn object(&self, body: &Body) -> Result<Snippet, Obstacle> {
        match body.items.iter().find(|item| !item.is_argument()) {
            Some(inner) => Err(format!("its `{}` block has no known place in an object", inner.name).into()),
            None => self.site.file().snippet(body.braces).ok_or(UNREADABLE),
        }
    }

    /// In JSON only the brackets differ.
    fn reshape_json(&mut self, becomes: Becomes) -> Result<(), Obstacle> {
        let &[item] = &self.site.items[..] else { return Err(IN_JSON) };
        let (whole, [only]) = (item.node.value, &item.bodies[..]) else { return Err(IN_JSON) };
        let (opening, closing) = (Span::new(whole.start, only.braces.start), Span::new(only.braces.end, whole.end));
        let brackets = match becomes {
            Becomes::List if item.has_value() && whole == only.braces => ["[", "]"],
            Becomes::Object if item.has_value() && whole != only.braces => ["", ""],
            _ => return Err(IN_JSON),
        };
        self.patch.splice(opening, brackets[0]);
        self.patch.splice(closing, brackets[1]);
        Ok(())
    }
}
