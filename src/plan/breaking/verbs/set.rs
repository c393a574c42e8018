//! `set`: writes arguments and blocks from templates.

use super::{
    dynamic::{DynamicBlock, UNREADABLE, parse},
    reshape,
    rewrite::{Assignment, Content, Rewrite},
    template::{Input, Inputs},
};
use crate::{
    model::schema::Shape,
    plan::{
        breaking::constant,
        edit::{new_item::NewItem, patch::Obstacle},
    },
    syntax::{
        hcl::{
            blocks::Body,
            expr::{Expr, Kind},
            snippet::Snippet,
        },
        recipe::{Assign, Destination},
    },
};

/// The first argument in a block that none of the paths in `used` leads to.
fn unused<'a>(body: &'a Body, used: &[Vec<&str>]) -> Option<&'a str> {
    body.items.iter().find_map(|item| {
        let inner: Vec<_> = used
            .iter()
            .filter(|path| path.first() == Some(&item.name.as_str()))
            .map(|path| path[1..].to_vec())
            .collect();
        match inner.iter().any(Vec::is_empty) {
            true => None,
            false if inner.is_empty() => Some(item.name.as_str()),
            false => item.bodies.iter().find_map(|body| unused(body, &inner)),
        }
    })
}

impl<'a> Rewrite<'a> {
    pub fn set(&mut self, assign: &'a Assign, dropped: &[String]) -> Result<(), Obstacle> {
        let site = self.site;
        let uses = assign.to.iter().flat_map(|(_, template)| template.free()).filter(|free| free.name == "value");
        let mut used: Vec<Vec<&str>> = uses.map(|free| free.steps.into_iter().flatten().collect()).collect();
        let takes_whole = site.file().is_json() && used.iter().any(Vec::is_empty);
        used.extend(dropped.iter().map(|path| path.split('.').collect()));
        let mut bodies = site.items.iter().flat_map(|item| &item.bodies).filter(|_| !takes_whole);
        if let Some(name) = bodies.find_map(|body| unused(body, &used)) {
            return Err(format!("its `{name}` has no place in the new form").into());
        }
        let is_list = site.items.first().is_some_and(|item| item.is_argument());
        let assignments = match (assign.is_for_each, is_list) {
            (true, true) => return self.block_for_each_element(assign),
            (true, false)
                if assign
                    .to
                    .iter()
                    .all(|(to, _)| to.blocks.first() == assign.to[0].0.blocks.first() && !to.blocks.is_empty())
                    && self.takes_blocks(assign) =>
            {
                return self.block_for_each_block(assign);
            }
            (true, false) => {
                let list = |template| {
                    let element = |body| {
                        Ok(Inputs { value: Input::Block(body), ..self.inputs() }
                            .fill(template, assign.takes_null)?
                            .value)
                    };
                    reshape::list_of(site, &element, &|_| Default::default())
                };
                assign
                    .to
                    .iter()
                    .map(|(to, template)| Ok((to, Content::Value(list(template)?.into()))))
                    .collect::<Result<_, Obstacle>>()?
            }
            (false, _) => self.once(assign)?,
        };
        self.assign(assignments, assign.appends)
    }

    /// Whether each old block gives a new block, and not an element of one list: so it is if there may be several.
    fn takes_blocks(&self, assign: &Assign) -> bool {
        let path = [self.site.parents(), vec![assign.to[0].0.blocks[0].as_str()]].concat();
        let field = self.upgrade.new.and_then(|new| new.field(&self.site.subject.kind, &path));
        assign.appends || field.map_or(assign.to.len() > 1, |field| field.most != Some(1))
    }

    fn filled(&self, assign: &'a Assign, inputs: &Inputs) -> Result<Vec<Assignment<'a>>, Obstacle> {
        let mut assignments = Vec::new();
        for (to, template) in &assign.to {
            let filled = inputs.fill(template, assign.takes_null)?;
            let is_switched_off = to.is_empty_block && filled.value.text() == "false";
            if self.hides_a_value() || !(filled.value.is_null() || is_switched_off) {
                assignments.push((to, Content::Value(filled)));
            }
        }
        Ok(assignments)
    }

    fn once(&self, assign: &'a Assign) -> Result<Vec<Assignment<'a>>, Obstacle> {
        let site = self.site;
        if site.items.len() > 1 || site.items.iter().any(|item| item.bodies.len() > 1) {
            return Err(format!("there is more than one `{}` block", site.name).into());
        }
        let mut assignments = self.filled(assign, &self.inputs())?;
        if let Some(repeat) = site.items.first().map(|item| DynamicBlock::of(site.file(), item)).transpose()?.flatten()
        {
            for (_, content) in &mut assignments {
                if let Content::Value(filled) = content {
                    *filled = repeat.single(&filled.value)?.into();
                }
            }
        }
        Ok(assignments)
    }

    /// The new block that `inputs` give, with `for_each`.
    fn block(&self, assign: &'a Assign, inputs: &Inputs, for_each: Option<Snippet>) -> Result<NewItem, Obstacle> {
        let name = assign.to[0].0.blocks.first().ok_or("the recipe names no block to write for each element")?;
        Ok(NewItem::block(name, for_each, self.made(1, self.filled(assign, inputs)?, false)?))
    }

    fn put_blocks(&mut self, assign: &Assign, blocks: Vec<NewItem>) -> Result<(), Obstacle> {
        let to = Destination {
            levels_up: assign.to[0].0.levels_up,
            ..Destination::in_same_block(assign.to[0].0.blocks.first().map_or("", String::as_str))
        };
        self.assign(blocks.into_iter().map(|block| (&to, Content::Block(block))).collect(), true)
    }

    fn block_for_each_block(&mut self, assign: &'a Assign) -> Result<(), Obstacle> {
        let mut blocks = Vec::new();
        for (item, body) in self.site.items.iter().flat_map(|item| item.bodies.iter().map(move |body| (item, body))) {
            let mut block = self.block(assign, &Inputs { value: Input::Block(body), ..self.inputs() }, None)?;
            if let (Some(dynamic), NewItem::Block { for_each, iterator, .. }) = (item.dynamic(), &mut block) {
                *for_each = Some(DynamicBlock::new(self.site.file(), dynamic)?.for_each);
                *iterator = Some(dynamic.iterator.clone());
            }
            blocks.push(block);
        }
        self.put_blocks(assign, blocks)
    }

    fn block_for_each_element(&mut self, assign: &'a Assign) -> Result<(), Obstacle> {
        let list = self.site.value().ok_or(UNREADABLE)?;
        let of = |key: Snippet, element: Snippet| Inputs {
            value: Input::Expression(element),
            key: Some(key),
            is_required: true,
            ..self.inputs()
        };
        let blocks = match &list.tree.kind {
            Kind::Scalar => Ok(Vec::new()),
            Kind::Tuple(elements) => (0_u64..)
                .zip(elements)
                .map(|(key, element)| self.block(assign, &of(constant::written(&key.into()), list.part(element)), None))
                .collect(),
            Kind::Object(parts) => {
                let key = |key: &Expr| {
                    if matches!(key.kind, Kind::Scalar) {
                        constant::written(&list.at(key.span).into())
                    } else {
                        list.part(key)
                    }
                };
                parts
                    .chunks_exact(2)
                    .map(|pair| self.block(assign, &of(key(&pair[0]), list.part(&pair[1])), None))
                    .collect()
            }
            _ => {
                let name = assign.to[0].0.blocks.first().map_or("", String::as_str);
                let is_map = self.values.shape(&list).is_some_and(|shape| shape.converts_to(Shape::Map));
                let for_each = match self.values.is_never_null(&list) || self.inputs().is_required {
                    true => list.clone(),
                    false => parse(&format!(
                        "{} == null ? {} : {}",
                        list.operand(),
                        if is_map { "{}" } else { "[]" },
                        list.branch()
                    ))?,
                };
                let inputs = of(parse(&format!("{name}.key"))?, parse(&format!("{name}.value"))?);
                self.block(assign, &inputs, Some(for_each)).map(|block| vec![block])
            }
        };
        self.put_blocks(assign, blocks?)
    }
}
