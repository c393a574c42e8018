//! Makes references and `ignore_changes` follow a row.

use std::collections::BTreeSet;

use super::dynamic::{NO_FIX, UNREADABLE, parse};
use crate::{
    meaning::{
        index::Subject,
        mention::{Hop, Mention, Pick, Setting},
    },
    model::{
        edit::{Safety, Span},
        schema::Shape,
    },
    plan::{
        breaking::provider_upgrade::ProviderUpgrade,
        edit::patch::{IN_JSON, Obstacle, Patch},
    },
    syntax::{
        hcl::{
            expr::{Expr, Kind},
            parsed::Parsed,
            snippet::{Free, Snippet},
        },
        recipe::{Becomes, Destination, Row, Verb},
    },
};

pub struct ReferenceFix<'a> {
    pub file: &'a Parsed,
    pub subject: &'a Subject<'a>,
    pub mention: &'a Mention,
    pub hop: usize,
    pub upgrade: &'a ProviderUpgrade<'a>,
}

impl ReferenceFix<'_> {
    fn hop(&self) -> &Hop {
        &self.mention.hops[self.hop]
    }

    pub fn follow(&self, row: &Row, patch: &mut Patch) -> Result<Safety, Obstacle> {
        let (hop, is_ignored) = (self.hop(), self.mention.is_ignored());
        let is_new_name = match (&row.read, &row.verb) {
            (Some(template), _) => {
                template.text().strip_prefix("self.").and_then(Snippet::parse).is_some_and(|name| name.is_name())
            }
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
                let blocks = self.subject.parts.iter().flat_map(|part| part.body.named(&hop.name));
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
            (_, Some(Verb::Set(assign))) if is_ignored && assign.to.iter().all(|(to, _)| to.levels_up == 0) => {
                let before = self.file.code(Span::new(self.mention.whole.start, hop.span.start));
                let name = |to: &Destination| {
                    if assign.is_for_each { to.blocks.first().unwrap_or(&to.name).clone() } else { self.steps(to) }
                };
                let mut entries: Vec<_> =
                    assign.to.iter().map(|(to, _)| format!("{before}{}", self.step(hop, &name(to)))).collect();
                entries.dedup();
                self.replace_entry(&entries, patch)?;
            }
            (_, Some(Verb::Set(assign)))
                if assign.to.len() == 1 && assign.to[0].1.text() == "value" && !assign.is_for_each =>
            {
                self.rename(&assign.to[0].0, patch)?;
            }
            _ => return Err(NO_FIX),
        }
        Ok(row.safety)
    }

    /// `name` as a step in place of `hop`, which has no dot at the start of an `ignore_changes` entry.
    fn step(&self, hop: &Hop, name: &str) -> String {
        if hop.span == hop.key { name.to_owned() } else { format!(".{name}") }
    }

    fn first(&self) -> &'static str {
        if self.hop().splats.last().is_some_and(|splat| splat.is_dotted) { ".0" } else { "[0]" }
    }

    fn shape_of_block(&self, to: &Destination, number: usize) -> Shape {
        let path = self.mention.path(self.hop);
        let whole = to.from(&path[..path.len() - 1]);
        let block = &whole[..whole.len() - to.blocks.len() + number];
        self.upgrade.new.and_then(|new| new.field(&self.subject.kind, block)).map_or(Shape::List, |field| field.shape)
    }

    /// The way to a destination, up to a set, whose elements cannot be named.
    fn steps(&self, to: &Destination) -> String {
        let mut text = String::new();
        for (number, block) in to.blocks.iter().enumerate() {
            match self.shape_of_block(to, number) {
                Shape::Set => return text + block,
                Shape::Object => text += &format!("{block}."),
                _ => text += &format!("{block}{}.", self.first()),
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
        if let Some(steps) =
            template.text().strip_prefix("self.").filter(|_| matches!(template.tree.kind, Kind::Reference(..)))
        {
            patch.splice(hop.span, &self.step(hop, &steps.replace("[0]", self.first())));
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
        let is_tight = *setting == Setting::Operand || hop.span.end < whole.end;
        let spelled = |new: Snippet| if is_tight { new.operand() } else { new.element() };
        let copied = |start, end| {
            Some(code(start, end)).filter(|text| !self.file.is_json() || !text.contains('"')).ok_or(IN_JSON)
        };
        match hop.splats[..] {
            // What comes before the attribute stays in place, so that later rows still find it.
            [] if template.text().matches("self").count() == 1 => {
                let text = spelled(template.clone());
                let (before, after) = text.split_once("self").ok_or(UNREADABLE)?;
                patch.splice(Span::new(whole.start, whole.start), before);
                patch.splice(hop.span, after);
            }
            [] => patch
                .splice(Span::new(whole.start, hop.span.end), &spelled(filled(&copied(whole.start, hop.span.start)?)?)),
            [splat] => {
                let new = filled(&format!("item{}", copied(splat.span.end, hop.span.start)?))?;
                let rest = copied(hop.span.end, splat.end)?;
                let list = code(whole.start, splat.span.start);
                let is_list = (self.subject.is_repeated() && list == self.subject.address())
                    || (list.starts_with("values(") && list.ends_with(')'));
                let as_list = if is_list { "" } else { "[*]" };
                patch.splice(Span::new(whole.start, whole.start), "[for item in ");
                let element = if rest.is_empty() { new.element() } else { new.operand() };
                patch.splice(Span::new(splat.span.start, splat.end), &format!("{as_list} : {element}{rest}]"));
            }
            _ => return Err("it is read through more than one splat".into()),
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
