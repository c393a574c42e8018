//! Turns fixes into edits, which the one editor applies.

use std::collections::BTreeMap;

use serde_json::Value;

use super::fix::{Fixes, Step, Target};
use crate::{
    meaning::Model,
    model::edit::{Edit, FileId, Fix, Span},
    plan::edit::{
        change::Change,
        editor::Editor,
        new_item,
        new_item::NewItem,
        open_file::OpenFile,
        patch::{INVALID, Obstacle, Patch, Patched},
    },
    syntax::hcl::{
        blocks::{Body, Item},
        expr::{Expr, Kind},
        indent::lay_out,
        json_values,
        json_values::laid_out,
        layout,
        parsed::Parsed,
        snippet::Snippet,
    },
    tree::SourceFile,
};

#[derive(Default)]
pub struct Written {
    pub changes: Vec<Change>,
    /// The fixes that are not among them.
    pub(super) refused: Vec<(Target, Obstacle)>,
}

/// The fixes that make one patch: those of one body, or the blocks that follow one block.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Place<'f> {
    Body(&'f [Step]),
    After(Option<&'f Step>),
}

type Entries<'f> = Vec<(&'f Target, &'f Value)>;

fn place_of(target: &Target) -> Place<'_> {
    match target {
        Target::Value { steps, .. } => {
            Place::Body(&steps[..steps.partition_point(|it| matches!(it, Step::Block { .. }))])
        }
        Target::Move { after, .. } | Target::Import { after, .. } => Place::After(after.as_ref()),
    }
}

pub fn write(model: &Model, fixes: &Fixes) -> Written {
    let mut todo = BTreeMap::<(&FileId, Place), Entries>::new();
    let mut files = BTreeMap::<&FileId, (_, Option<SourceFile>)>::new();
    for (target, fix) in fixes {
        let id = target.file();
        todo.entry((id, place_of(target))).or_default().push((target, &fix.value));
        files.entry(id).or_insert_with(|| {
            let of_module = model.read_code(fix.module).ok().and_then(|all| all.into_iter().find(|it| it.id == *id));
            (fix.module, of_module.or_else(|| model.read_other_file(id.path())))
        });
    }
    let mut editor = Editor::default();
    for (&id, (module, file)) in &files {
        let new = || OpenFile::new_at(&model.tree[*module], id.clone(), model.tree.shown(id.path()));
        if let Ok(file) = file.as_ref().map_or_else(new, OpenFile::existing).with_blocks() {
            editor.open(file);
        }
    }

    let mut refused = Vec::new();
    let mut todo = Vec::from_iter(todo);
    // A block on one line is unfolded first, and gets its fixes in the next round.
    while !todo.is_empty() {
        let parsed: BTreeMap<_, _> = editor.files().iter().map(|file| &file.id).zip(editor.parsed()).collect();
        let patch =
            |((id, place), entries): &((&FileId, Place), Entries)| match (place, editor.file(id).zip(parsed.get(id))) {
                (_, None) => Err(INVALID),
                (Place::Body(steps), Some((_, file))) => set_values(file, steps, entries),
                (Place::After(block), Some((open, file))) => add_blocks(open, file, *block, entries),
            };
        let patches: Vec<_> = todo.iter().map(patch).collect();
        let fix = |(((id, _), _), patched): (&((&FileId, _), _), &Result<Patched, _>)| match patched {
            Ok(Patched::Done(edits) | Patched::Prepared(edits)) => Fix::in_file(id, edits.clone()),
            Err(_) => Fix::default(),
        };
        let round = editor.prepare(&todo.iter().zip(&patches).map(fix).collect::<Vec<_>>());
        let mut again = Vec::new();
        for (number, (job, patched)) in todo.into_iter().zip(patches).enumerate() {
            let refusal = round.refused.get(&number).map(|refusal| Err(refusal.cause.to_string().into()));
            match refusal.unwrap_or(patched) {
                Ok(Patched::Done(_)) => {}
                Ok(Patched::Prepared(_)) => again.push(job),
                Err(obstacle) => {
                    refused.extend(job.1.into_iter().map(|(target, _)| (target.clone(), obstacle.clone())))
                }
            }
        }
        editor.commit(round);
        todo = again;
    }
    editor.realign();
    Written { changes: editor.direct_changes(), refused }
}

fn block<'p>(items: &'p [Item], step: &Step) -> Option<(&'p Item, &'p Body)> {
    let Step::Block { name, nth, body } = step else { return None };
    let item = items.iter().filter(|item| item.name == *name).nth(*nth)?;
    Some((item, item.bodies.get(*body)?))
}

fn snippet(value: &Value) -> Result<Snippet, Obstacle> {
    Snippet::parse(&laid_out(value)).ok_or(INVALID)
}

/// What is set below one place, by the steps from there.
type Settings<'f> = Vec<(&'f [Step], &'f Value)>;

fn by_first_step<'f>(settings: &Settings<'f>) -> BTreeMap<&'f Step, Settings<'f>> {
    let mut groups = BTreeMap::<_, Settings>::new();
    for ((first, rest), value) in settings.iter().filter_map(|(steps, value)| Some((steps.split_first()?, *value))) {
        groups.entry(first).or_default().push((rest, value));
    }
    groups
}

/// The value that `settings` make where nothing is written.
fn whole(settings: &Settings) -> Value {
    if let [([], value)] = settings[..] {
        return value.clone();
    }
    let entry = |(step, inner): (&Step, Settings)| match step {
        Step::Argument(name) => Some((name.clone(), whole(&inner))),
        _ => None,
    };
    Value::Object(by_first_step(settings).into_iter().filter_map(entry).collect())
}

fn new_items(step: &Step, settings: &Settings) -> Result<Vec<NewItem>, Obstacle> {
    match step {
        Step::Argument(name) => Ok(vec![NewItem::Argument(name.clone(), snippet(&whole(settings))?)]),
        Step::NewBlocks(name) => {
            let elements = by_first_step(settings);
            let count = settings.iter().find(|(steps, _)| steps.is_empty()).and_then(|(_, count)| count.as_u64());
            let block = |number: u64| {
                let inside = elements.get(&Step::Element(number as usize)).map(by_first_step).unwrap_or_default();
                let content = inside.iter().map(|(step, inner)| new_items(step, inner));
                let mut content = content.collect::<Result<Vec<_>, _>>()?.concat();
                content.sort_by_key(NewItem::is_block);
                Ok(NewItem::block(name, None, content))
            };
            (0..count.ok_or(INVALID)?).map(block).collect()
        }
        Step::Block { .. } | Step::Element(_) => Err(INVALID),
    }
}

fn set_values(file: &Parsed, way: &[Step], entries: &Entries) -> Result<Patched, Obstacle> {
    let mut body = None::<&Body>;
    for step in way {
        body = Some(block(body.map_or(&file.items, |body| &body.items), step).ok_or(INVALID)?.1);
    }
    let items = body.map_or(&file.items, |body| &body.items);
    let mut settings = Settings::new();
    for (target, value) in entries {
        if let Target::Value { steps, .. } = target {
            settings.push((&steps[way.len()..], value));
        }
    }
    let (mut patch, mut new) = (Patch::new(file), Vec::new());
    for (step, inner) in by_first_step(&settings) {
        match items.iter().find(|item| matches!(step, Step::Argument(name) if *name == item.name)) {
            Some(item) => {
                set_in(&mut patch, file, &file.expression(item.node.value).ok_or(INVALID)?, item.node.value, &inner)?
            }
            None => new.extend(new_items(step, &inner)?),
        }
    }
    match body {
        Some(body) => patch.add(body, &new),
        None if new.is_empty() => {}
        None => patch.add_after(items.last().ok_or(INVALID)?, &new_item::native(&new)),
    }
    patch.finish()
}

/// Sets values in an expression that is written at `span`.
fn set_in(patch: &mut Patch, file: &Parsed, expr: &Expr, span: Span, settings: &Settings) -> Result<(), Obstacle> {
    if let [([], value)] = settings[..] {
        let (old, new) = (file.snippet(span).ok_or(INVALID)?, snippet(value)?);
        let unless_null =
            || Snippet::parse(&format!("{} != null ? {} : {}", old.operand(), old.branch(), new.branch()));
        patch.set_value(span, &if old.is_null() { new.clone() } else { unless_null().ok_or(INVALID)? });
        return Ok(());
    }
    let mut new = Vec::new();
    for (step, inner) in by_first_step(settings) {
        let part = match (step, &expr.kind) {
            (Step::Element(at), Kind::Tuple(items)) => items.get(*at).ok_or(INVALID)?,
            (Step::Argument(name), Kind::Object(parts)) if !file.is_json() => {
                let is_key = |key: &Expr| key.string().unwrap_or_else(|| file.code(key.span).into_owned()) == *name;
                let Some([_, value]) = parts.as_chunks().0.iter().find(|[key, _]| is_key(key)) else {
                    new.push(format!("{} = {}", json_values::key(name), laid_out(&whole(&inner))));
                    continue;
                };
                value
            }
            _ => return Err("the object that would get it is not written out there".into()),
        };
        set_in(patch, file, part, part.span, &inner)?;
    }
    if !new.is_empty() {
        add_keys(patch, file, expr, &new);
    }
    Ok(())
}

fn add_keys(patch: &mut Patch, file: &Parsed, object: &Expr, entries: &[String]) {
    let (text, close) = (&*file.text, object.span.end - 1);
    let at = |offset| Span::new(offset, offset);
    match object.children().last() {
        None => patch.splice(object.span, &format!("{{\n{}\n}}", entries.join("\n"))),
        Some(_) if layout::begins_line(text, close) => {
            patch.splice(at(text[..close].trim_ascii_end().len()), &format!("\n{}", entries.join("\n")));
        }
        Some(last) => patch.splice(at(last.span.end), &format!(", {}", entries.join(", "))),
    }
}

fn add_blocks(open: &OpenFile, file: &Parsed, after: Option<&Step>, entries: &Entries) -> Result<Patched, Obstacle> {
    let mut blocks = Vec::new();
    for (target, value) in entries {
        match target {
            Target::Move { from, .. } => {
                blocks.push((from, format!("moved {{\nfrom = {from}\nto = {}\n}}", value.as_str().ok_or(INVALID)?)));
            }
            Target::Import { to, .. } => {
                blocks.push((to, format!("import {{\nto = {to}\nid = {}\n}}", laid_out(value))))
            }
            Target::Value { .. } => {}
        }
    }
    // `[2]` comes before `[10]`.
    blocks.sort_by_key(|(address, _)| {
        address
            .rsplit_once('[')
            .map_or((address.as_str(), 0), |(name, key)| (name, key.trim_end_matches(']').parse::<u64>().unwrap_or(0)))
    });
    let blocks = blocks.into_iter().map(|(_, block)| block).collect::<Vec<_>>().join("\n\n");
    let Some(item) = after.and_then(|step| Some(block(&file.items, step)?.0)).or(file.items.last()) else {
        let style = &open.config.style;
        return Ok(Patched::Done(vec![Edit::insert(file.text.len(), lay_out(&blocks, "", style) + style.newline)]));
    };
    let mut patch = Patch::new(file);
    patch.add_after(item, &blocks);
    patch.finish()
}
