//! Makes references and `ignore_changes` follow a row.

use std::collections::BTreeSet;

use super::expression::{NO_FIX, UNREADABLE, arguments_of, parse};
use crate::{
    meaning::{
        index::Subject,
        mention::{Hop, Mention, Pick, Setting},
    },
    model::{
        edit::{Safety, Span},
        schema::{Schema, Shape},
    },
    plan::edit::patch::{IN_JSON, Obstacle, Patch},
    syntax::{
        hcl::{
            expr::{Expr, Kind, Step, StepKind},
            parsed::Parsed,
            snippet::{Free, Snippet},
        },
        recipe::{Becomes, Destination, Row, Verb},
    },
};

const SPLATS: Obstacle = Obstacle::Borrowed("it is read through more than one splat");

pub struct ReferenceFix<'a> {
    pub file: &'a Parsed,
    /// `None` if another module declares the resource.
    pub subject: Option<&'a Subject<'a>>,
    pub mention: &'a Mention,
    pub hop: usize,
    /// That of the target.
    pub schema: Option<&'a Schema>,
}

/// The steps of a template that is nothing but `self.NAME…`.
fn steps_from_self(template: &Snippet) -> Option<&[Step]> {
    let Kind::Reference(name, steps) = &template.tree.kind else { return None };
    let starts_with_name = matches!(steps.first()?.kind, StepKind::Attribute(_));
    (template.at(*name) == "self" && starts_with_name).then_some(steps)
}

/// The text before and after `self`, in a template that has it once.
pub fn around_self(template: &Snippet) -> Option<(&str, &str)> {
    let [only] = &template.free()[..] else { return None };
    let Span { start, end } = template.tree.span;
    let name = only.name_span();
    (only.name == "self").then(|| (template.at(Span::new(start, name.start)), template.at(Span::new(name.end, end))))
}

impl ReferenceFix<'_> {
    fn hop(&self) -> &Hop {
        &self.mention.hops[self.hop]
    }

    pub fn follow(&self, row: &Row, patch: &mut Patch) -> Result<Safety, Obstacle> {
        let (hop, is_ignored) = (self.hop(), self.mention.is_ignored());
        let is_new_name = match (&row.read, &row.verb) {
            (Some(template), _) => steps_from_self(template).is_some_and(|steps| steps.len() == 1),
            (None, Some(Verb::Rename(to))) => to.is_in_same_block(),
            (None, _) => false,
        };
        match (&row.read, &row.verb) {
            _ if self.mention.setting == Setting::LookedUp && !is_new_name => return Err("`lookup` reads it".into()),
            (Some(template), verb) if !is_ignored || verb.is_none() => self.rewrite(template, patch)?,
            (_, Some(Verb::Rename(to))) => self.rename(to, patch)?,
            (_, Some(Verb::Hoist))
                if !self.mention.is_last(self.hop) && hop.pick.is_none_or(|(pick, _)| pick != Pick::Splat) =>
            {
                let next = &self.mention.hops[self.hop + 1];
                patch.splice(Span::new(hop.span.start, next.span.end), &self.step(hop, &next.name));
            }
            (_, Some(Verb::Hoist)) if is_ignored && hop.span == hop.key => {
                let blocks =
                    self.subject.iter().flat_map(|subject| &subject.parts).flat_map(|part| part.body.named(&hop.name));
                let inside = blocks.flat_map(|block| &block.bodies).flat_map(|body| &body.items);
                let names: BTreeSet<_> = inside.map(|item| item.name.clone()).collect();
                self.replace_entry(&Vec::from_iter(names), patch)?;
            }
            (_, Some(Verb::Becomes(Becomes::Object))) => match hop.pick {
                Some((Pick::Position, span)) if self.file.code(span).trim_matches(['[', ']', '.', ' ']) == "0" => {
                    patch.splice(span, "")
                }
                None if hop.splats.iter().all(|splat| !splat.is_dotted) => {
                    patch.splice(Span::new(hop.span.end, hop.span.end), "[*]")
                }
                _ => return Err(NO_FIX),
            },
            (_, Some(Verb::Delete(_) | Verb::Split(_))) if is_ignored => {
                return self.replace_entry(&[], patch).map(|()| Safety::Safe);
            }
            (_, Some(Verb::Set(set))) if is_ignored && set.to.iter().all(|(to, _)| to.levels_up == 0) => {
                let before = self.file.code(Span::new(self.mention.whole.start, hop.span.start));
                let name = |to: &Destination| {
                    if set.is_for_each { to.blocks.first().unwrap_or(&to.name).clone() } else { self.steps(to) }
                };
                let mut entries: Vec<_> =
                    set.to.iter().map(|(to, _)| format!("{before}{}", self.step(hop, &name(to)))).collect();
                entries.dedup();
                self.replace_entry(&entries, patch)?;
            }
            (_, Some(Verb::Set(set)))
                if set.to.len() == 1 && set.to[0].1.bare().text() == "value" && !set.is_for_each =>
            {
                self.rename(&set.to[0].0, patch)?;
            }
            _ => return Err(NO_FIX),
        }
        Ok(row.safety)
    }

    /// `name` as a step in place of `hop`, which has no dot at the start of an `ignore_changes` entry.
    fn step(&self, hop: &Hop, name: &str) -> String {
        if hop.span == hop.key { name.to_owned() } else { format!(".{name}") }
    }

    /// How the first element is picked here. After `.*`, a bracket would pick from all the results.
    fn first_element(&self) -> &'static str {
        if self.hop().splats.last().is_some_and(|splat| splat.is_dotted) { ".0" } else { "[0]" }
    }

    fn shape_of_block(&self, to: &Destination, number: usize) -> Shape {
        let path = self.mention.path(self.hop);
        let whole = to.whole_path(&path[..path.len() - 1]);
        let block = &whole[..whole.len() - to.blocks.len() + number];
        self.schema
            .and_then(|new| new.field(&self.mention.resource.kind, block))
            .map_or(Shape::List, |field| field.shape)
    }

    /// The way to a destination, up to a set, whose elements cannot be named.
    fn steps(&self, to: &Destination) -> String {
        let mut text = String::new();
        for (number, block) in to.blocks.iter().enumerate() {
            match self.shape_of_block(to, number) {
                Shape::Set => return text + block,
                Shape::Object => text += &format!("{block}."),
                _ => text += &format!("{block}{}.", self.first_element()),
            }
        }
        text + &to.name
    }

    fn rename(&self, to: &Destination, patch: &mut Patch) -> Result<(), Obstacle> {
        let hop = self.hop();
        if to.is_in_same_block() {
            patch.splice(hop.key, &to.name);
            return Ok(());
        }
        let passes_set = (0..to.blocks.len()).any(|number| self.shape_of_block(to, number) == Shape::Set);
        let start = self.hop.checked_sub(to.levels_up).map(|start| &self.mention.hops[start]);
        let start = start.filter(|start| start.splats.len() == hop.splats.len()).ok_or(NO_FIX)?;
        match &to.blocks[..] {
            [block] if passes_set && to.levels_up == 0 && !self.mention.is_ignored() => {
                self.rewrite(&parse(&format!("one(self.{block}[*].{})", to.name))?, patch)?;
            }
            _ if passes_set && !self.mention.is_ignored() => return Err(NO_FIX),
            _ => patch.splice(Span::new(start.span.start, hop.span.end), &self.step(start, &self.steps(to))),
        }
        Ok(())
    }

    fn rewrite(&self, template: &Snippet, patch: &mut Patch) -> Result<(), Obstacle> {
        let (Mention { whole, setting, .. }, hop) = (self.mention, self.hop());
        if let Some(steps) = steps_from_self(template) {
            let spell = |step: &Step| match &step.kind {
                StepKind::Attribute(name) => format!(".{}", template.at(*name)),
                StepKind::Index(index) if template.at(index.span) == "0" => self.first_element().to_owned(),
                _ => template.at(step.span).to_owned(),
            };
            let text: String = steps.iter().map(spell).collect();
            let mut text = self.step(hop, &text[1..]);
            // An index after the template's splat has to pick from the list, and not from each element.
            if steps.iter().any(Step::is_splat)
                && matches!(hop.pick, Some((Pick::Position, _)))
                && !self.mention.is_ignored()
            {
                if !hop.splats.is_empty() {
                    return Err(SPLATS);
                }
                patch.splice(Span::new(whole.start, whole.start), "(");
                text.push(')');
            }
            patch.splice(hop.span, &text);
            return Ok(());
        } else if self.mention.is_ignored() {
            return Err(NO_FIX);
        } else if *setting == Setting::Address {
            // It changes when the one attribute that it now rests on does.
            let [Free { steps, .. }] = &template.free()[..] else { return Err(NO_FIX) };
            let name = steps.first().copied().flatten().filter(|_| self.mention.is_last(self.hop)).ok_or(NO_FIX)?;
            patch.splice(Span::new(hop.span.start, whole.end), &self.step(hop, name));
            return Ok(());
        }
        let code = |start, end| self.file.code(Span::new(start, end));
        let filled = |this: &str| {
            let this = parse(this)?;
            template.substitute(|free| (free.name == "self").then(|| (0, this.clone()))).ok_or(UNREADABLE)
        };
        let spelled = |new: Snippet| match setting {
            _ if hop.span.end < whole.end => new.base(),
            Setting::Operand => new.operand(),
            _ => new.element(),
        };
        let copied = |start, end| {
            Some(code(start, end)).filter(|text| !self.file.is_json() || !text.contains('"')).ok_or(IN_JSON)
        };
        match hop.splats[..] {
            // What comes before the attribute stays in place, so that later rows still find it.
            [] if around_self(template).is_some() => {
                let spelled = parse(&spelled(template.clone()))?;
                let (before, after) = around_self(&spelled).ok_or(UNREADABLE)?;
                patch.splice(Span::new(whole.start, whole.start), before);
                patch.splice(hop.span, after);
            }
            [] => patch
                .splice(Span::new(whole.start, hop.span.end), &spelled(filled(&copied(whole.start, hop.span.start)?)?)),
            [splat] => {
                let new = filled(&format!("item{}", copied(splat.span.end, hop.span.start)?))?;
                let rest = copied(hop.span.end, splat.end)?;
                let list = code(whole.start, splat.span.start);
                let is_list = self.subject.is_some_and(|subject| subject.is_repeated() && list == subject.address())
                    || Snippet::parse(&list).is_some_and(|list| arguments_of("values", &list, &list.tree).is_some());
                let as_list = if is_list { "" } else { "[*]" };
                patch.splice(Span::new(whole.start, whole.start), "[for item in ");
                let element = if rest.is_empty() { new.element() } else { new.base() };
                patch.splice(Span::new(splat.span.start, splat.end), &format!("{as_list} : {element}{rest}]"));
            }
            _ => return Err(SPLATS),
        }
        Ok(())
    }

    /// Replaces the entry of `ignore_changes`. With none in its place, its comma goes too.
    fn replace_entry(&self, entries: &[String], patch: &mut Patch) -> Result<(), Obstacle> {
        let Setting::Ignored { entry, list } = self.mention.setting else { return Err(UNREADABLE) };
        let Some(Expr { kind: Kind::Tuple(all), .. }) = self.file.expression(list) else { return Err(UNREADABLE) };
        let listed = |new: &&String| {
            all.iter().any(|other| other.span != entry && self.file.code(other.span).trim_matches('"') == **new)
        };
        let entries: Vec<_> = entries.iter().filter(|new| !listed(new)).cloned().collect();
        match entries.len() {
            0 => patch.remove_element(&all.iter().map(|other| other.span).collect::<Vec<_>>(), entry),
            1 => patch.splice(self.mention.whole, &entries[0]),
            _ if self.file.is_json() => return Err(IN_JSON),
            _ => patch.splice(entry, &entries.join(", ")),
        }
        Ok(())
    }
}
