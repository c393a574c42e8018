//! Finds the blocks that are written as a list of objects, as in `route = [{ … }]`, and that the upgrade touches.
//!
//! Rows speak of blocks. Where one applies inside such a list, the list becomes blocks first. Where the objects only
//! lack a new attribute, they get it as null.

use std::sync::{Arc, LazyLock};

use super::{
    body_hits::BodyFinder,
    conform::{Flaw, Schemas},
    hit::{Hit, Objects, ObjectsFix, Target},
    new_resource::AsAtSite,
    provider_upgrade::ProviderUpgrade,
    rejected::ValueChecker,
    site::{Evaluate, Site},
    verbs::{expression::parse, rewrite::Rewrite},
    wording,
};
use crate::{
    meaning::index::Index,
    model::{edit::Safety, rule::Rule, schema::Written},
    plan::edit::{new_item, new_item::NewItem},
    syntax::{
        hcl::{expr::Kind, node::Dialect, parsed::Parsed},
        recipe,
        recipe::Row,
    },
};

/// For what no recipe has to say. Every version takes its fix.
static INCOMPLETE: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let row = "format = 1\n[[breaking]]\nin = '*'\nwhy = 'An object has to give each attribute'";
    recipe::parse(row.as_bytes(), 0).unwrap_or_default()
});

pub struct ObjectFinder<'a> {
    pub upgrade: &'a ProviderUpgrade<'a>,
    pub rows: &'a [&'a Row],
    pub values: &'a dyn Evaluate,
}

impl<'a> ObjectFinder<'a> {
    pub fn find(&self, index: &'a Index<'a>) -> Vec<Hit<'a>> {
        let Some(schemas) = self.upgrade.schemas() else { return Vec::new() };
        let subjects = index.subjects.iter().filter(|subject| self.upgrade.provides(subject));
        let mut bodies: Vec<_> = subjects
            .flat_map(|subject| subject.parts.iter().map(|part| Site::top(subject, part, self.values)))
            .collect();
        let mut hits = Vec::new();
        while let Some(body) = bodies.pop() {
            for site in body.written() {
                bodies.extend(site.inside());
                let takes_objects = || schemas.field(&site).is_some_and(|field| field.written == Written::EitherWay);
                if site.items[0].is_argument() && takes_objects() {
                    hits.extend(self.judge(site, schemas));
                }
            }
        }
        hits
    }

    fn judge(&self, site: Site<'a>, schemas: Schemas) -> Option<Hit<'a>> {
        let (row, rule, objects) = self.first_inside(&site, schemas).or_else(|| {
            let flaw = schemas.flaw(&site).filter(|&flaw| flaw == Flaw::Incomplete)?;
            let wording = wording::of_flaw(self.upgrade, &site.subject.kind, &site.path(), flaw, None);
            Some((INCOMPLETE.first()?, Rule::BreakingChange, Objects { fix: Some(ObjectsFix::Complete), wording }))
        })?;
        Some(Hit { objects: Some(objects), ..Hit::new(row, rule, Target::Site(site)) })
    }

    /// What a row would find in the objects if they were blocks. One with a fix comes before one without.
    fn first_inside(&self, site: &Site<'a>, schemas: Schemas) -> Option<(&'a Row, Rule, Objects)> {
        let path = site.path();
        let is_inside = |row: &&Row| row.is_about(&site.subject.kind) && row.paths.iter().any(|it| it.is_below(&path));
        let rows: Vec<_> = self.rows.iter().copied().filter(is_inside).collect();
        rows.first()?;
        let files = [Arc::new(Parsed::new(self.as_blocks(site, schemas)?.as_bytes().into(), Dialect::Native).ok()?)];
        let (index, values) = (Index::new(&files, files.len()), AsAtSite(site));
        let checker = ValueChecker::new(None);
        let finder =
            BodyFinder { upgrade: self.upgrade, rows: &rows, values: &values, checker, is_unconditional: false };
        let can_fix = |hit: &Hit| {
            let respells = hit.rejected.as_ref().is_some_and(|it| it.values.iter().any(|value| value.new.is_some()));
            hit.doubt.is_none() && (hit.row.verb.is_some() || respells)
        };
        let hits = finder.find(&index).into_iter().filter(|hit| hit.path().starts_with(&path));
        let hit = hits.min_by_key(|hit| (hit.rule == Rule::NeedsPlan, !can_fix(hit)))?;
        if hit.rule == Rule::NeedsPlan && schemas.flaw(site).is_some() {
            return None;
        }
        let row = rows.iter().copied().find(|&row| std::ptr::eq(row, hit.row))?;
        let fix = can_fix(&hit).then_some(ObjectsFix::ToBlocks);
        Some((row, hit.rule, Objects { fix, wording: wording::of_hit(&hit, self.upgrade, "") }))
    }

    /// The site's resource with nothing in it but the objects, as blocks. A computed list gives one block, with a list of
    /// the values for each attribute.
    fn as_blocks(&self, site: &Site, schemas: Schemas) -> Option<String> {
        let (list, rewrite) = (site.value()?, Rewrite::new(site, self.upgrade, Safety::Safe));
        let mut items = if matches!(list.tree.kind, Kind::Tuple(_)) || list.is_null() {
            rewrite.blocks(&site.path(), &list).ok()?
        } else {
            let schema = schemas.old.unwrap_or(schemas.new);
            let names = schema.inside(schema.field(&site.subject.kind, &site.path())?)?.keys();
            let values = |name: &String| {
                Some(NewItem::Argument(name.clone(), parse(&format!("{}[*].{name}", list.base())).ok()?))
            };
            let content = names.filter(|name| !rewrite.is_blank_in(&list, name)).filter_map(values).collect();
            vec![NewItem::block(site.name, None, content)]
        };
        for parent in site.parents().into_iter().rev() {
            items = vec![NewItem::block(parent, None, items)];
        }
        items.extend(site.subject.value("provider").map(|it| NewItem::Argument("provider".to_owned(), it)));
        let block = site.part.item;
        Some(new_item::braced(&format!("{} \"{}\"", block.name, block.labels.join("\" \"")), &items) + "\n")
    }
}
