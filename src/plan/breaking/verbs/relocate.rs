//! `retype` and `split`: the verbs that give things another address, with the blocks that let the state follow.

use super::{
    dynamic::{DynamicBlock, UNREADABLE, parse},
    ignore_changes,
    rewrite::{Content, Rewrite},
    template::{Filled, Inputs},
};
use crate::{
    meaning::index::Index,
    plan::{
        breaking::site::Site,
        edit::{
            new_item,
            new_item::NewItem,
            patch::{IN_JSON, Obstacle},
        },
    },
    syntax::{
        hcl::{blocks::Item, snippet::Snippet},
        recipe::{Retype, Split},
    },
};

const NO_ID: Obstacle = Obstacle::Borrowed("the code does not give the id to import it by");

/// Applies rows to the text of a new resource.
pub type FixNewResource<'a> = &'a dyn Fn(&str, &Split) -> Result<String, Obstacle>;

#[derive(Clone)]
enum Repetition {
    Single,
    Count(Snippet),
    ForEach(Snippet),
}

impl Repetition {
    fn of(site: &Site) -> Result<Self, Obstacle> {
        let value =
            |name| site.subject.argument(name).map(|(file, span)| file.snippet(span).ok_or(UNREADABLE)).transpose();
        Ok(value("count")?.map(Self::Count).or(value("for_each")?.map(Self::ForEach)).unwrap_or(Self::Single))
    }

    fn index(&self) -> &'static str {
        match self {
            Self::Single => "",
            Self::Count(_) => "[count.index]",
            Self::ForEach(_) => "[each.key]",
        }
    }

    /// Only the instances for which `condition` holds.
    fn only_if(&self, condition: &Snippet) -> Result<Self, Obstacle> {
        Ok(match self {
            Self::Single => Self::Count(parse(&format!("{} ? 1 : 0", condition.branch()))?),
            Self::Count(_) if condition.uses("count") => {
                return Err("whether it is there depends on `count.index`".into());
            }
            Self::Count(count) => Self::Count(parse(&format!("{} ? {} : 0", condition.branch(), count.branch()))?),
            Self::ForEach(all) => {
                let named = condition.substitute(|free| {
                    let name = free.steps.first().copied().flatten().filter(|_| free.name == "each")?;
                    Some((1, Snippet::parse(name)?))
                });
                let condition = named.ok_or(UNREADABLE)?.element();
                Self::ForEach(parse(&format!(
                    "{{ for key, value in {} : key => value if {condition} }}",
                    all.branch()
                ))?)
            }
        })
    }

    fn argument(&self) -> Option<NewItem> {
        match self {
            Self::Single => None,
            Self::Count(count) => Some(NewItem::Argument("count".to_owned(), count.clone())),
            Self::ForEach(all) => Some(NewItem::Argument("for_each".to_owned(), all.clone())),
        }
    }

    /// The `import` block for each instance of `address`, with an `id` that may use `count.index` or `each`.
    fn import(&self, address: &str, id: &Snippet) -> Result<String, Obstacle> {
        let (for_each, index) = match self {
            Self::Single => (None, ""),
            Self::Count(count) => (Some(parse(&format!("range({})", count.element()))?), "[each.value]"),
            Self::ForEach(all) => (Some(all.clone()), "[each.key]"),
        };
        let each = parse("each.value")?;
        let id = id.substitute(|free| (free.name == "count").then(|| (1, each.clone()))).ok_or(UNREADABLE)?;
        let arguments = [("for_each", for_each), ("to", Some(parse(&format!("{address}{index}"))?)), ("id", Some(id))];
        let arguments: Vec<_> = arguments
            .into_iter()
            .filter_map(|(name, value)| Some(NewItem::Argument(name.to_owned(), value?)))
            .collect();
        Ok(new_item::braced("import", &arguments))
    }
}

impl Rewrite<'_> {
    fn refuse_taken(&self, index: &Index, kind: &str) -> Result<String, Obstacle> {
        let subject = self.site.subject;
        let kind = subject.kind.split_once('.').map_or(kind.to_owned(), |(mode, _)| format!("{mode}.{kind}"));
        let address = format!("{kind}.{}", subject.name);
        if index.find(&kind, &subject.name).is_some() {
            Err(format!("`{address}` exists already").into())
        } else {
            Ok(address)
        }
    }

    /// The blocks that go with a new type. The caller respells the type wherever it stands.
    pub fn retype(&mut self, retype: &Retype, index: &Index, takes_imports: bool) -> Result<(), Obstacle> {
        let site = self.site;
        let (old, new) = (site.subject.address(), self.refuse_taken(index, &retype.to)?);
        let blocks = match &retype.import {
            _ if !site.subject.is_managed() => return Ok(()),
            None => format!("moved {{\nfrom = {old}\nto = {new}\n}}"),
            Some(_) if !takes_imports => {
                return Err("it has to be imported anew, which takes a root that admits Terraform 1.7".into());
            }
            Some(id) => {
                let id = self.inputs().fill(id, true)?.value;
                if id.is_null() || id.text().contains("${null}") {
                    return Err(NO_ID);
                }
                let import = Repetition::of(site)?.import(&new, &id)?;
                self.follow_up =
                    Some(format!("if the plan cannot read `{old}` from the state, run `state rm` on it first"));
                // The id may read what is retyped in the same round, so the blocks are written before any type changes.
                let from = |block: &Item| Some(site.file().code(block.bodies.first()?.get("from")?.node.value));
                if site
                    .file()
                    .items
                    .iter()
                    .any(|block| block.name == "removed" && from(block).is_some_and(|from| from == old))
                {
                    return Ok(());
                }
                self.is_preparation = true;
                format!("removed {{\nfrom = {old}\n\nlifecycle {{\ndestroy = false\n}}\n}}\n\n{import}")
            }
        };
        self.patch.add_after(site.part.item, &blocks);
        Ok(())
    }

    /// The condition under which any of the site's items has an effect. `None` is always.
    fn condition(&self) -> Result<Option<Snippet>, Obstacle> {
        let mut conditions = Vec::new();
        for item in &self.site.items {
            let value = self.site.file().snippet(item.node.value).filter(|_| item.is_argument());
            let found = match (DynamicBlock::of(self.site.file(), item)?, value) {
                (Some(repeat), _) => vec![repeat.presence()?.branch()],
                (None, Some(value)) if !self.values.is_never_null(&value) => {
                    let filled = Filled { guard: Some((value.clone(), value.clone())), value };
                    self.presences([&Content::Value(filled)].into_iter())
                }
                (None, _) => return Ok(None),
            };
            conditions.extend(found);
        }
        parse(&conditions.join(" || ")).map(Some)
    }

    pub fn split(
        &mut self,
        split: &Split,
        index: &Index,
        takes_imports: bool,
        fix: FixNewResource,
    ) -> Result<(), Obstacle> {
        let (site, file) = (self.site, self.site.file());
        if site.value().is_some_and(|value| value.is_null()) {
            self.remove_all();
            return Ok(());
        } else if file.is_json() || !site.is_top() {
            return Err(IN_JSON);
        }
        self.refuse_overrides()?;
        let address = self.refuse_taken(index, &split.to)?;
        let own = Repetition::of(site)?;
        let condition = self.condition()?;
        if condition.as_ref().is_some_and(|condition| !self.values.is_known_early(condition)) {
            return Err("whether it is there may be known only after an apply".into());
        }
        let repetition = condition.map_or(Ok(own.clone()), |condition| own.only_if(&condition))?;
        let this = parse(&format!("{}{}", site.subject.address(), own.index()))?;
        let inputs = Inputs { this: Some(this), ..self.inputs() };

        let provider = site.subject.argument("provider").and_then(|(file, span)| file.snippet(span));
        let meta: Vec<_> = repetition
            .argument()
            .into_iter()
            .chain(provider.map(|name| NewItem::Argument("provider".to_owned(), name)))
            .collect();
        let mut content = Vec::new();
        for (name, template) in &split.link {
            content.push(NewItem::Argument(name.clone(), inputs.fill(template, true)?.value));
        }
        for item in &site.items {
            // The new resource is there only when the block is, so a block that stands alone need not be `dynamic`.
            let repeat = DynamicBlock::of(file, item)?.filter(|_| site.items.len() == 1);
            let text =
                repeat.and_then(|repeat| repeat.unwrapped(file, item)).unwrap_or(file.code(item.span()).into_owned());
            let (above, after) = self.patch.comments_around(item);
            content.push(NewItem::Moved { text: format!("{above}{text}{after}"), is_block: !item.is_argument() });
            self.patch.take(site.body(), item);
        }
        let sections = [new_item::native(&meta), new_item::native(&content)];
        let body = sections.iter().filter(|section| !section.is_empty()).cloned().collect::<Vec<_>>().join("\n\n");
        let mut blocks = fix(&format!("resource \"{}\" \"{}\" {{\n{body}\n}}", split.to, site.subject.name), split)?;
        if self.take_ignored()? {
            let is_tie = |name: &str| site.subject.is_meta(name) || split.link.iter().any(|(link, _)| link == name);
            blocks = ignore_changes::ignoring_all(&blocks, is_tie)?;
        }
        // Where the value is null the resource is not there, and no id is needed.
        let fill = |id| match inputs.fill(id, true)?.value {
            filled if filled.text().contains("${null}") => inputs.fill(id, false).map(|filled| filled.value),
            filled => Ok(filled),
        };
        match split.import.as_ref().map(fill).transpose()? {
            Some(id) if id.text().contains("${null}") => return Err(NO_ID),
            Some(id) if takes_imports => blocks += &format!("\n\n{}", repetition.import(&address, &id)?),
            Some(id) => {
                let id = id.text();
                self.follow_up = Some(format!(
                    "import `{address}` by the id `{id}` in each root that runs this module, or its plan will create it"
                ))
            }
            None => {}
        }
        self.patch.add_after(site.part.item, &blocks);
        Ok(())
    }
}
