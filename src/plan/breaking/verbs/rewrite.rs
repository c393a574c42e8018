//! What every verb works with, and how it writes to a place that a recipe names.

use super::{
    dynamic::DynamicBlock,
    expression::{UNREADABLE, arguments_of, or_else, parse},
    template::{Filled, NullGuard, TemplateNames},
};
use crate::{
    model::{edit::Safety, schema::Usage},
    plan::{
        breaking::{provider_upgrade::ProviderUpgrade, site::Site},
        edit::{
            new_item::NewItem,
            patch::{Obstacle, Patch},
        },
    },
    syntax::{
        hcl::{
            blocks::{Body, Item},
            expr::Kind,
            snippet::Snippet,
        },
        recipe::Destination,
    },
};

const WHEN_PRESENT: &str = " ? [1] : []";

pub struct Rewrite<'a> {
    pub site: &'a Site<'a>,
    pub upgrade: &'a ProviderUpgrade<'a>,
    pub patch: Patch<'a>,
    pub safety: Safety,
    /// What the user still has to do once the fix is made.
    pub follow_up: Option<String>,
    /// Whether the patch is only the first half of the fix.
    pub is_preparation: bool,
}

#[derive(Clone)]
pub enum Content {
    Value(Filled),
    Block(NewItem),
}

pub type Assignment<'a> = (&'a Destination, Content);

impl<'a> Rewrite<'a> {
    pub fn new(site: &'a Site<'a>, upgrade: &'a ProviderUpgrade<'a>, safety: Safety) -> Self {
        Self { site, upgrade, patch: Patch::new(site.file()), safety, follow_up: None, is_preparation: false }
    }

    pub fn inputs(&self) -> TemplateNames<'a> {
        let old = self.upgrade.old.and_then(|old| old.field(&self.site.subject.kind, &self.site.path()));
        TemplateNames {
            is_required: old.is_some_and(|old| old.usage == Usage::Required),
            ..TemplateNames::new(self.site)
        }
    }

    /// Removes the neighbours with these names. A name inside the site's own block means that one.
    pub fn remove_neighbours(&mut self, names: &[String]) {
        let site = self.site;
        let is_inner =
            |name: &str| site.items.iter().flat_map(|item| &item.bodies).any(|body| body.get(name).is_some());
        let is_named = |item: &&Item| names.contains(&item.name) && item.name != site.name && !is_inner(&item.name);
        site.body().items.iter().filter(is_named).for_each(|item| self.patch.remove(site.body(), item));
    }

    pub fn remove_all(&mut self) {
        self.site.items.iter().for_each(|item| self.patch.remove(self.site.body(), item));
    }

    /// Blocks in override files replace whole blocks, so a block cannot be made in just one of them.
    pub fn refuse_overrides(&self) -> Result<(), Obstacle> {
        if self.site.subject.parts.len() > 1 { Err("an override file has a part of this block".into()) } else { Ok(()) }
    }

    /// Whether it is in an override file, and the value of an earlier file would count if it were just removed.
    pub fn hides_a_value(&self) -> bool {
        let Site { subject, part, name, .. } = self.site;
        let mut earlier = subject.parts.iter().take_while(|other| !std::ptr::eq(*other, *part));
        self.site.is_top() && !self.site.items.is_empty() && earlier.any(|other| other.body.get(name).is_some())
    }

    /// Replaces the site's items by the assignments. With `appends`, no block that is there already is written into.
    pub fn assign(&mut self, mut assignments: Vec<Assignment>, appends: bool) -> Result<(), Obstacle> {
        let site = self.site;
        if !self.hides_a_value() {
            assignments.retain(|(_, content)| !matches!(content, Content::Value(filled) if filled.value.is_null()));
        } else if assignments.is_empty() || assignments.iter().any(|(to, _)| to.is_empty_block) {
            self.refuse_overrides()?;
        }
        let (here, further): (Vec<_>, Vec<_>) = assignments.into_iter().partition(|(to, _)| to.levels_up == 0);
        let new = self.merge_into(site.body(), 0, here, appends)?;
        let is_block = site.items.first().is_some_and(|item| !item.has_value());
        // An argument's place goes only to arguments. New blocks go after the other arguments.
        let (instead, added): (Vec<_>, Vec<_>) = new
            .into_iter()
            .partition(|new| !site.items.is_empty() && (is_block || !new.is_block() || site.file().is_json()));
        for (number, item) in site.items.iter().enumerate() {
            match number {
                0 if instead.is_empty() && !added.is_empty() => self.patch.take(site.body(), item),
                0 => self.patch.replace(site.body(), item, &instead),
                _ => self.patch.remove(site.body(), item),
            }
        }
        self.patch.add(site.body(), &added);
        for group in further.chunk_by(|a, b| a.0.levels_up == b.0.levels_up) {
            let level = site
                .levels
                .len()
                .checked_sub(group[0].0.levels_up + 1)
                .ok_or("the recipe leads out of the resource")?;
            let moved = group
                .iter()
                .map(|(to, content)| Ok((*to, self.moved_out(content.clone(), level)?)))
                .collect::<Result<_, Obstacle>>()?;
            let new = self.merge_into(site.levels[level].body, 0, moved, appends)?;
            self.patch.add(site.levels[level].body, &new);
        }
        Ok(())
    }

    /// `content` as it has to be written further out, in the body at `level`.
    fn moved_out(&self, mut content: Content, level: usize) -> Result<Content, Obstacle> {
        for pair in self.site.levels[level..].windows(2).rev() {
            let item = pair[1].item;
            if pair[0].body.named(&item.name).count() > 1 || item.bodies.len() > 1 {
                return Err(format!("there is more than one `{}` block", item.name).into());
            }
            content = match (DynamicBlock::of(self.site.file(), item)?, content) {
                (None, content) => content,
                (Some(dynamic), Content::Value(filled)) => Content::Value(dynamic.single(&filled.value)?.into()),
                (Some(_), Content::Block(_)) => return Err("a block would have to leave a `dynamic` block".into()),
            };
        }
        Ok(content)
    }

    /// Writes into the arguments and blocks that `body` has already, and returns those that it lacks. `body` is `depth`
    /// blocks down the way of each destination.
    fn merge_into(
        &mut self,
        body: &'a Body,
        depth: usize,
        mut assignments: Vec<Assignment>,
        appends: bool,
    ) -> Result<Vec<NewItem>, Obstacle> {
        let mut new = Vec::new();
        while let Some((to, _)) = assignments.first() {
            let (block, name) = (to.blocks.get(depth), to.blocks.get(depth).unwrap_or(&to.name));
            let is_alike = |(other, _): &mut Assignment| {
                other.blocks.get(depth) == block && (block.is_some() || other.name == *name)
            };
            let group: Vec<_> = assignments.extract_if(.., is_alike).collect();
            let is_leaving = |item: &&Item| self.site.items.iter().any(|own| own.key == item.key);
            let existing: Vec<_> = body.named(name).filter(|item| !appends && !is_leaving(item)).collect();
            if block.is_some() || group.iter().any(|(_, content)| matches!(content, Content::Block(_))) {
                self.refuse_overrides()?;
            }
            match (block, &existing[..], &group[0].1) {
                (_, [], _) => new.extend(self.new_items(depth, group, false)?),
                (None, [item], Content::Value(filled)) if item.has_value() => self.fall_back(item, &filled.value)?,
                (Some(_), [item], _) if item.bodies.len() == 1 => {
                    self.widen(item, &group)?;
                    let inner = self.merge_into(&item.bodies[0], depth + 1, group, false)?;
                    self.patch.add(&item.bodies[0], &inner);
                }
                _ => return Err(format!("`{name}` is already written here").into()),
            }
        }
        Ok(new)
    }

    /// The old and the new argument are both there, as in a module that serves both. The new one wins unless it is null.
    fn fall_back(&mut self, item: &Item, value: &Snippet) -> Result<(), Obstacle> {
        let present = self.site.file().snippet(item.node.value).ok_or(UNREADABLE)?;
        if present.is_null() {
            self.patch.set_value(item.node.value, value);
        } else if present.text() != value.text() {
            self.safety = Safety::Unsafe;
            if !self.site.is_never_null(&present) {
                self.patch.set_value(item.node.value, &or_else(&present, value)?);
            }
        }
        Ok(())
    }

    /// The condition under which a content has to be written. `None` is always.
    fn presence(&self, content: &Content) -> Option<String> {
        let Content::Value(Filled { value, guard }) = content else { return None };
        let is_likely_null = |snippet: &Snippet| self.site.possible(snippet).is_likely_null();
        let tested = match guard {
            Some(NullGuard { input, unguarded }) if unguarded.text() == input.text() || !is_likely_null(unguarded) => {
                input
            }
            _ if is_likely_null(value) || arguments_of("one", value, &value.tree).is_some() => value,
            _ => return None,
        };
        if let Kind::Choice(parts) = &tested.tree.kind
            && let [condition, present, absent] = &parts[..]
            && present.is_literal()
            && tested.part(absent).is_null()
        {
            return Some(tested.part(condition).element());
        }
        Some(format!("{} != null", tested.operand()))
    }

    /// The condition under which any of them has to be written, in its parts. Empty for always.
    pub fn presences<'c>(&self, contents: impl Iterator<Item = &'c Content>) -> Vec<String> {
        let mut conditions: Vec<_> =
            contents.map(|content| self.presence(content)).collect::<Option<_>>().unwrap_or_default();
        conditions.dedup();
        conditions
    }

    /// Makes a `dynamic` block appear for `group` too. Only one that appears for the sake of its own arguments can.
    fn widen(&mut self, item: &Item, group: &[Assignment]) -> Result<(), Obstacle> {
        let Some(dynamic) = item.dynamic() else { return Ok(()) };
        let file = self.site.file();
        let is_in_the_way = || format!("`{}` is already written here, as a `dynamic` block", item.name);
        let (condition, tested) = DynamicBlock::new(file, dynamic)?.null_tests().ok_or_else(is_in_the_way)?;
        let is_tested = |inner: &Item| {
            let value = file.snippet(inner.node.value).filter(|_| inner.is_argument());
            value.is_some_and(|value| tested.iter().any(|tested| tested.text() == value.bare().text()))
        };
        if !item.bodies[0].items.iter().all(is_tested) {
            return Err(is_in_the_way().into());
        }
        let more = self.presences(group.iter().map(|(_, content)| content)).join(" || ");
        let widened =
            if more.is_empty() { "[1]".to_owned() } else { format!("{} || {more}{WHEN_PRESENT}", condition.branch()) };
        self.patch.set_value(dynamic.for_each, &parse(&widened)?);
        Ok(())
    }

    /// New arguments and blocks for assignments. With `is_guarded`, they are written only where their inputs are not null.
    pub fn new_items(
        &self,
        depth: usize,
        mut assignments: Vec<Assignment>,
        is_guarded: bool,
    ) -> Result<Vec<NewItem>, Obstacle> {
        let mut new = Vec::new();
        while let Some((to, _)) = assignments.first() {
            let Some(name) = to.blocks.get(depth) else {
                new.push(match assignments.remove(0) {
                    (_, Content::Block(block)) => block,
                    (to, Content::Value(filled)) if to.is_empty_block => {
                        let for_each = (filled.value.as_bool() != Some(true))
                            .then(|| parse(&format!("{} == true{WHEN_PRESENT}", filled.value.operand())));
                        NewItem::block(&to.name, for_each.transpose()?, Vec::new())
                    }
                    (to, Content::Value(Filled { value, guard })) => NewItem::Argument(
                        to.name.clone(),
                        guard.filter(|_| is_guarded).map_or(value, |guard| guard.unguarded),
                    ),
                });
                continue;
            };
            let group: Vec<_> =
                assignments.extract_if(.., |(other, _)| other.blocks.get(depth) == Some(name)).collect();
            let conditions =
                if is_guarded { Vec::new() } else { self.presences(group.iter().map(|(_, content)| content)) };
            let for_each =
                (!conditions.is_empty()).then(|| parse(&(conditions.join(" || ") + WHEN_PRESENT))).transpose()?;
            new.push(NewItem::block(
                name,
                for_each,
                self.new_items(depth + 1, group, is_guarded || conditions.len() == 1)?,
            ));
        }
        Ok(new)
    }
}
