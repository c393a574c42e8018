//! `set`: writes arguments and blocks from templates.

use super::{
    dynamic::DynamicBlock,
    expression::{UNREADABLE, literal, parse, unless_null},
    look_up::list_of,
    rewrite::{Assignment, Content, Rewrite},
    template::{Input, TemplateNames},
};
use crate::{
    model::schema::Shape,
    plan::edit::{new_item::NewItem, patch::Obstacle},
    syntax::{
        hcl::{
            blocks::Body,
            expr::{Expr, Kind},
            snippet::Snippet,
        },
        recipe::{Destination, Set},
    },
};

const NO_BLOCK: Obstacle = Obstacle::Borrowed("the recipe names no block to write for each element");

/// The first argument in a block that none of the paths in `used` leads to.
fn first_unused<'a>(body: &'a Body, used: &[Vec<&str>]) -> Option<&'a str> {
    body.items.iter().find_map(|item| {
        let through_it = used.iter().filter(|path| path.first() == Some(&item.name.as_str()));
        let inner_paths: Vec<_> = through_it.map(|path| path[1..].to_vec()).collect();
        if inner_paths.is_empty() {
            Some(item.name.as_str())
        } else if inner_paths.iter().any(Vec::is_empty) {
            None
        } else {
            item.bodies.iter().find_map(|body| first_unused(body, &inner_paths))
        }
    })
}

impl<'a> Rewrite<'a> {
    pub fn set(&mut self, set: &'a Set, dropped: &[String]) -> Result<(), Obstacle> {
        self.refuse_losses(set, dropped)?;
        let is_argument = self.site.items.first().is_some_and(|item| item.is_argument());
        let assignments = if !set.is_for_each {
            self.once(set)?
        } else if is_argument {
            return self.block_for_each_element(set);
        } else if self.gives_several_blocks(set) {
            return self.block_for_each_block(set);
        } else {
            self.lists_of_blocks(set)?
        };
        self.assign(assignments, set.appends)
    }

    /// Each argument of the old block has to be used by a template, or be among those that the row drops.
    fn refuse_losses(&self, set: &Set, dropped: &[String]) -> Result<(), Obstacle> {
        let uses = set.to.iter().flat_map(|(_, template)| template.free()).filter(|free| free.name == "value");
        let mut used: Vec<Vec<&str>> = uses.map(|free| free.steps.into_iter().flatten().collect()).collect();
        // In JSON, what looks like a block may be an object that is used as a whole.
        if self.site.file().is_json() && used.iter().any(Vec::is_empty) {
            return Ok(());
        }
        used.extend(dropped.iter().map(|path| path.split('.').collect()));
        match self.site.items.iter().flat_map(|item| &item.bodies).find_map(|body| first_unused(body, &used)) {
            Some(name) => Err(format!("its `{name}` has no place in the new form").into()),
            None => Ok(()),
        }
    }

    /// Whether each old block gives a new block, and not an element of one list.
    fn gives_several_blocks(&self, set: &Set) -> bool {
        let Some(block) = set.first_block() else { return false };
        if set.to.iter().any(|(to, _)| to.blocks.first().is_none_or(|other| other != block)) {
            return false;
        }
        let path = [self.site.parents(), vec![block]].concat();
        let field = self.upgrade.new.and_then(|new| new.field(&self.site.subject.kind, &path));
        set.appends || field.map_or(set.to.len() > 1, |field| field.most != Some(1))
    }

    fn filled(&self, set: &'a Set, inputs: &TemplateNames) -> Result<Vec<Assignment<'a>>, Obstacle> {
        let mut assignments = Vec::new();
        for (to, template) in &set.to {
            let filled = inputs.fill(template, set.takes_null)?;
            let is_switched_off = to.is_empty_block && filled.value.as_bool() == Some(false);
            if self.hides_a_value() || !(filled.value.is_null() || is_switched_off) {
                assignments.push((to, Content::Value(filled)));
            }
        }
        Ok(assignments)
    }

    fn once(&self, set: &'a Set) -> Result<Vec<Assignment<'a>>, Obstacle> {
        let site = self.site;
        if site.items.len() > 1 || site.items.iter().any(|item| item.bodies.len() > 1) {
            return Err(format!("there is more than one `{}` block", site.name).into());
        }
        let mut assignments = self.filled(set, &self.inputs())?;
        if let Some(item) = site.items.first()
            && let Some(dynamic) = DynamicBlock::of(site.file(), item)?
        {
            for (_, content) in &mut assignments {
                if let Content::Value(filled) = content {
                    *filled = dynamic.single(&filled.value)?.into();
                }
            }
        }
        Ok(assignments)
    }

    /// Each destination gets a list, with an element for each old block.
    fn lists_of_blocks(&self, set: &'a Set) -> Result<Vec<Assignment<'a>>, Obstacle> {
        let mut assignments = Vec::new();
        for (to, template) in &set.to {
            let element = |body| {
                let inputs = TemplateNames { value: Input::Block(body), ..self.inputs() };
                Ok(inputs.fill(template, set.takes_null)?.value)
            };
            let list = list_of(self.site.file(), &self.site.items, &element, &|_| Default::default())?;
            assignments.push((to, Content::Value(list.into())));
        }
        Ok(assignments)
    }

    /// The new block that `inputs` give, with `for_each`.
    fn block(&self, set: &'a Set, inputs: &TemplateNames, for_each: Option<Snippet>) -> Result<NewItem, Obstacle> {
        let name = set.first_block().ok_or(NO_BLOCK)?;
        Ok(NewItem::block(name, for_each, self.new_items(1, self.filled(set, inputs)?, false)?))
    }

    fn put_blocks(&mut self, set: &Set, blocks: Vec<NewItem>) -> Result<(), Obstacle> {
        let (first, _) = &set.to[0];
        let name = set.first_block().unwrap_or_default();
        let to = Destination { levels_up: first.levels_up, ..Destination::in_same_block(name) };
        self.assign(blocks.into_iter().map(|block| (&to, Content::Block(block))).collect(), true)
    }

    fn block_for_each_block(&mut self, set: &'a Set) -> Result<(), Obstacle> {
        let mut blocks = Vec::new();
        for item in &self.site.items {
            for body in &item.bodies {
                let mut block = self.block(set, &TemplateNames { value: Input::Block(body), ..self.inputs() }, None)?;
                if let (Some(dynamic), NewItem::Block { for_each, iterator, .. }) = (item.dynamic(), &mut block) {
                    *for_each = Some(DynamicBlock::new(self.site.file(), dynamic)?.for_each);
                    *iterator = Some(dynamic.iterator.clone());
                }
                blocks.push(block);
            }
        }
        self.put_blocks(set, blocks)
    }

    fn block_for_each_element(&mut self, set: &'a Set) -> Result<(), Obstacle> {
        let list = self.site.value().ok_or(UNREADABLE)?;
        let block = |key: Snippet, element: Snippet, for_each: Option<Snippet>| {
            let inputs =
                TemplateNames { value: Input::Expression(element), key: Some(key), is_required: true, ..self.inputs() };
            self.block(set, &inputs, for_each)
        };
        let blocks = match &list.tree.kind {
            Kind::Scalar => Vec::new(),
            Kind::Tuple(elements) => {
                let of_element =
                    |(index, element): (usize, &Expr)| block(literal(&index.into()), list.part(element), None);
                elements.iter().enumerate().map(of_element).collect::<Result<_, _>>()?
            }
            Kind::Object(parts) => {
                let of_entry = |[key, element]: &[Expr; 2]| {
                    let is_bare_name = matches!(key.kind, Kind::Scalar);
                    let key = if is_bare_name { literal(&list.at(key.span).into()) } else { list.part(key) };
                    block(key, list.part(element), None)
                };
                parts.as_chunks::<2>().0.iter().map(of_entry).collect::<Result<_, _>>()?
            }
            _ => {
                let name = set.first_block().ok_or(NO_BLOCK)?;
                let is_map = self.site.possible(&list).shape().is_some_and(|shape| shape.converts_to(Shape::Map));
                let for_each = if self.site.is_never_null(&list) || self.inputs().is_required {
                    list.clone()
                } else {
                    unless_null(&list, if is_map { "{}" } else { "[]" }, &list)?
                };
                vec![block(parse(&format!("{name}.key"))?, parse(&format!("{name}.value"))?, Some(for_each))?]
            }
        };
        self.put_blocks(set, blocks)
    }
}
