//! `retype` and `split`: the verbs that give things another address, with the blocks that let the state follow.

use super::{
    dynamic::DynamicBlock,
    expression::{UNREADABLE, parse},
    ignore_changes,
    rewrite::{Content, Rewrite},
    template::{Filled, NullGuard, TemplateNames},
};
use crate::{
    meaning::index::Index,
    plan::{
        breaking::{engine_limits, engine_limits::Engines, site::Site},
        edit::{
            new_item,
            new_item::NewItem,
            patch::{IN_JSON, Obstacle},
        },
    },
    syntax::{
        hcl::{
            expr::{Expr, Kind, Part},
            snippet::Snippet,
        },
        recipe::{Retype, Row, Split},
    },
};

const NO_ID: Obstacle = Obstacle::Borrowed("the code does not give the id to import it by");

/// Applies the `then` rows to the text of a new resource, which has moved there from a site.
pub type FixNewResource<'a> = &'a dyn Fn(&str, &[Row], &Site) -> Result<String, Obstacle>;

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

/// Whether an id is null, or has a null in its text, because the code lacks an argument that the template reads.
fn is_incomplete(id: &Snippet) -> bool {
    let is_null = |part: &Part| matches!(part, Part::Interpolation(inner) if id.part(inner.bare()).is_null());
    let has_null = |expr: &Expr| matches!(&expr.kind, Kind::Template(parts) if parts.iter().any(is_null));
    id.is_null() || id.tree.descendants().any(has_null)
}

impl Rewrite<'_> {
    /// The subject's address with another type, unless that is taken.
    fn new_address(&self, index: &Index, kind: &str) -> Result<String, Obstacle> {
        let subject = self.site.subject;
        let kind = subject.kind.split_once('.').map_or(kind.to_owned(), |(mode, _)| format!("{mode}.{kind}"));
        let address = format!("{kind}.{}", subject.name);
        if index.find(&kind, &subject.name).is_some() {
            Err(format!("`{address}` exists already").into())
        } else {
            Ok(address)
        }
    }

    /// Applies the `then` rows, and adds the blocks that go with a new type. The caller changes the type wherever it stands.
    pub fn retype(
        &mut self,
        retype: &Retype,
        index: &Index,
        engines: &Engines,
        fix_new_resource: FixNewResource,
    ) -> Result<(), Obstacle> {
        let body = self.retyped_body(retype, fix_new_resource)?;
        self.move_state(retype, index, engines)?;
        if let Some(body) = body.filter(|_| !self.is_preparation) {
            self.patch.splice(self.site.body().braces, &body);
        }
        Ok(())
    }

    /// The block's braces with all in them, if there are `then` rows.
    fn retyped_body(&self, retype: &Retype, fix_new_resource: FixNewResource) -> Result<Option<String>, Obstacle> {
        let site = self.site;
        if retype.then.is_empty() {
            return Ok(None);
        } else if site.file().is_json() {
            return Err(IN_JSON);
        }
        self.refuse_overrides()?;
        let head = format!("{} \"{}\" \"{}\" ", site.part.item.name, retype.to, site.subject.name);
        let fixed = fix_new_resource(&format!("{head}{}", site.file().code(site.body().braces)), &retype.then, site)?;
        Ok(Some(fixed.strip_prefix(&head).ok_or(UNREADABLE)?.to_owned()))
    }

    fn move_state(&mut self, retype: &Retype, index: &Index, engines: &Engines) -> Result<(), Obstacle> {
        let site = self.site;
        let old = site.subject.address();
        let new = self.new_address(index, &retype.to)?;
        if !site.subject.is_managed() {
            return Ok(());
        }
        let Some(id) = &retype.import else {
            engines.require(&engine_limits::MOVED)?;
            self.patch.add_after(site.part.item, &format!("moved {{\nfrom = {old}\nto = {new}\n}}"));
            return Ok(());
        };
        if !engines.is_root {
            return Err("it has to be imported anew, which only a root module can do".into());
        }
        engines.require(&engine_limits::IMPORT)?;
        engines.require(&engine_limits::REMOVED)?;
        let id = self.inputs().fill(id, true)?.value;
        if is_incomplete(&id) {
            return Err(NO_ID);
        }
        let import = Repetition::of(site)?.import(&new, &id)?;
        self.follow_up = Some(format!("if the plan cannot read `{old}` from the state, run `state rm` on it first"));
        // The id may read what is retyped in the same round, so the blocks are written a round before any type changes.
        if !self.has_removed_block(&old) {
            self.is_preparation = true;
            let removed = format!("removed {{\nfrom = {old}\n\nlifecycle {{\ndestroy = false\n}}\n}}");
            self.patch.add_after(site.part.item, &format!("{removed}\n\n{import}"));
        }
        Ok(())
    }

    fn has_removed_block(&self, address: &str) -> bool {
        let file = self.site.file();
        let blocks = file.items.iter().filter(|item| item.name == "removed").flat_map(|item| &item.bodies);
        blocks.filter_map(|body| body.get("from")).any(|from| file.code(from.node.value) == address)
    }

    /// The condition under which any of the site's items has an effect. `None` is always.
    fn condition(&self) -> Result<Option<Snippet>, Obstacle> {
        let file = self.site.file();
        let mut conditions = Vec::new();
        for item in &self.site.items {
            let value = file.snippet(item.node.value).filter(|_| item.is_argument());
            match (DynamicBlock::of(file, item)?, value) {
                (Some(dynamic), _) => conditions.push(dynamic.presence()?.branch()),
                (None, Some(value)) if !self.site.is_never_null(&value) => {
                    let guard = Some(NullGuard { input: value.clone(), unguarded: value.clone() });
                    conditions.extend(self.presences([&Content::Value(Filled { value, guard })].into_iter()));
                }
                (None, _) => return Ok(None),
            }
        }
        parse(&conditions.join(" || ")).map(Some)
    }

    pub fn split(
        &mut self,
        split: &Split,
        index: &Index,
        engines: &Engines,
        fix_new_resource: FixNewResource,
    ) -> Result<(), Obstacle> {
        let site = self.site;
        if site.value().is_some_and(|value| value.is_null()) {
            self.remove_all();
            return Ok(());
        } else if site.file().is_json() || !site.is_top() {
            return Err(IN_JSON);
        }
        self.refuse_overrides()?;
        let address = self.new_address(index, &split.to)?;
        let own = Repetition::of(site)?;
        let repetition = match self.condition()? {
            None => own.clone(),
            Some(condition) if site.possible(&condition).is_known_early() => own.only_if(&condition)?,
            Some(_) => return Err("whether it is there may be known only after an apply".into()),
        };
        let this = parse(&format!("{}{}", site.subject.address(), own.index()))?;
        let inputs = TemplateNames { this: Some(this), ..self.inputs() };

        let resource = self.move_to_new_resource(split, &repetition, &inputs)?;
        let mut blocks = fix_new_resource(&resource, &split.then, site)?;
        if self.take_ignored()? {
            let is_link = |name: &str| site.subject.is_meta(name) || split.link.iter().any(|(link, _)| link == name);
            blocks = ignore_changes::ignoring_all(&blocks, is_link)?;
        }
        if let Some(template) = &split.import {
            let id = inputs.fill(template, true)?.value;
            if is_incomplete(&id) {
                return Err(NO_ID);
            } else if engines.is_root && engines.require(&engine_limits::IMPORT).is_ok() {
                blocks += &format!("\n\n{}", repetition.import(&address, &id)?);
            } else {
                let id = id.text();
                self.follow_up = Some(format!(
                    "import `{address}` by the id `{id}` in each root that runs this module, or its plan will create it"
                ));
            }
        }
        self.patch.add_after(site.part.item, &blocks);
        Ok(())
    }

    /// Takes the site's items out of their block, and returns the text of a resource that has them.
    fn move_to_new_resource(
        &mut self,
        split: &Split,
        repetition: &Repetition,
        inputs: &TemplateNames,
    ) -> Result<String, Obstacle> {
        let site = self.site;
        let file = site.file();
        let mut meta_arguments = Vec::from_iter(repetition.argument());
        if let Some(provider) = site.subject.argument("provider").and_then(|(file, span)| file.snippet(span)) {
            meta_arguments.push(NewItem::Argument("provider".to_owned(), provider));
        }
        let mut content = Vec::new();
        for (name, template) in &split.link {
            content.push(NewItem::Argument(name.clone(), inputs.fill(template, true)?.value));
        }
        for item in &site.items {
            // The new resource is there only when the block is, so a block that stands alone need not be `dynamic`.
            let dynamic = DynamicBlock::of(file, item)?.filter(|_| site.items.len() == 1);
            let unwrapped = dynamic.and_then(|dynamic| dynamic.unwrapped(file, item));
            let text = unwrapped.unwrap_or_else(|| file.code(item.span()).into_owned());
            let (above, after) = self.patch.comments_around(item);
            content.push(NewItem::Moved { text: format!("{above}{text}{after}"), is_block: !item.is_argument() });
            self.patch.take(site.body(), item);
        }
        let sections = [&meta_arguments, &content].into_iter().filter(|items| !items.is_empty());
        let body = sections.map(|items| new_item::native(items)).collect::<Vec<_>>().join("\n\n");
        Ok(format!("resource \"{}\" \"{}\" {{\n{body}\n}}", split.to, site.subject.name))
    }
}
