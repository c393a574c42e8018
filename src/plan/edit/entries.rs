//! Changes the keys of an object that is written out, or the arguments of a block, in a file or in a snippet.

use super::{
    new_item::NewItem,
    patch::{INVALID, Obstacle, Patch, Patched},
};
use crate::{
    model::edit::{Edit, Span},
    syntax::hcl::{
        blocks::{Body, Item},
        expr::{Expr, Kind},
        layout,
        literal::quoted,
        parsed::Parsed,
        snippet::Snippet,
    },
};

/// An object that would be longer than this on one line gets a line for each key.
const MAX_LINE: usize = 80;

/// What becomes of one item.
#[derive(Clone, Default)]
pub enum EntryChange {
    #[default]
    Kept,
    Removed,
    /// With neither, the name and the value stay as they are written.
    Changed {
        name: Option<String>,
        value: Option<Snippet>,
    },
}

#[derive(Default)]
pub struct EntryChanges {
    /// For the items of a body, in their order.
    pub items: Vec<EntryChange>,
    /// Each with the number of the removed item whose place it takes, if there is one.
    pub added: Vec<(Option<usize>, String, Snippet)>,
}

/// As the key of an object.
pub fn key(name: &str) -> String {
    let is_name = Snippet::parse(name).is_some_and(|it| it.is_name()) && name != "for";
    if is_name { name.to_owned() } else { quoted(name) }
}

/// From lines such as `a = 1`.
pub fn object(lines: &[String]) -> String {
    let inline = format!("{{ {} }}", lines.join(", "));
    match lines {
        [] => "{}".to_owned(),
        _ if inline.len() <= MAX_LINE && !inline.contains('\n') => inline,
        _ => format!("{{\n{}\n}}", lines.join("\n")),
    }
}

pub fn line(name: &str, value: &Snippet) -> String {
    format!("{} = {}", key(name), value.value())
}

impl EntryChanges {
    fn of(&self, number: usize) -> &EntryChange {
        self.items.get(number).unwrap_or(&EntryChange::Kept)
    }

    fn added_at(&self, place: Option<usize>) -> impl Iterator<Item = (&String, &Snippet)> {
        self.added.iter().filter(move |(at, ..)| *at == place).map(|(_, name, value)| (name, value))
    }

    /// `body` is that of a block or, with `is_object`, of an object.
    pub fn edits(&self, file: &Parsed, body: &Body, is_object: bool) -> Result<Vec<Edit>, Obstacle> {
        let text = &*file.text;
        let has_own_lines = body.items.iter().all(|item| layout::begins_line(text, item.key.start))
            && layout::begins_line(text, body.braces.end - 1);
        let is_regrouped = !self.added.is_empty() || self.items.iter().any(|it| matches!(it, EntryChange::Removed));
        let mut patch = Patch::new(file);
        if is_regrouped && !has_own_lines && !file.is_json() {
            let lines = self.lines(file, body);
            patch
                .splice(body.braces, &if is_object { object(&lines) } else { format!("{{\n{}\n}}", lines.join("\n")) });
        } else {
            self.patch(&mut patch, file, body);
        }
        match patch.finish()? {
            Patched::Done(edits) => Ok(edits),
            Patched::Prepared(_) => Err(INVALID),
        }
    }

    fn patch<'a>(&self, patch: &mut Patch<'a>, file: &Parsed, body: &'a Body) {
        let new_items = |place| -> Vec<_> {
            let spelled = |name: &String| if file.is_json() { name.clone() } else { key(name) };
            self.added_at(place).map(|(name, value)| NewItem::Argument(spelled(name), value.clone())).collect()
        };
        for (number, item) in body.items.iter().enumerate() {
            match self.of(number) {
                EntryChange::Kept => {}
                EntryChange::Removed => patch.replace(body, item, &new_items(Some(number))),
                EntryChange::Changed { name, value } => {
                    name.iter().for_each(|name| patch.rename(item.key, name));
                    value.iter().for_each(|value| patch.set_value(item.node.value, value));
                }
            }
        }
        patch.add(body, &new_items(None));
    }

    fn lines(&self, file: &Parsed, body: &Body) -> Vec<String> {
        let added = |place| self.added_at(place).map(|(name, value)| line(name, value));
        let written = |item: &Item, name: Option<&String>, value: Option<&Snippet>| {
            let name = name.map_or_else(|| file.code(item.key).into_owned(), |name| key(name));
            format!("{name} = {}", value.map_or_else(|| file.code(item.node.value).into_owned(), Snippet::value))
        };
        let mut lines = Vec::new();
        for (number, item) in body.items.iter().enumerate() {
            match self.of(number) {
                EntryChange::Kept => lines.push(written(item, None, None)),
                EntryChange::Removed => lines.extend(added(Some(number))),
                EntryChange::Changed { name, value } => lines.push(written(item, name.as_ref(), value.as_ref())),
            }
        }
        lines.extend(added(None));
        lines
    }
}

/// What a snippet has under `name`, if it is an object that is written out.
pub fn entry(object: &Snippet, name: &str) -> Option<Snippet> {
    let Kind::Object(parts) = &object.tree.kind else { return None };
    let is_it =
        |[key, _]: &&[_; 2]| object.part(key).text() == name || object.part(key).tree.string().as_deref() == Some(name);
    parts.as_chunks::<2>().0.iter().rfind(is_it).map(|[_, value]| object.part(value))
}

/// An object that is written out, with `value` under `name`. All else in it stays as it is written.
pub fn with_entry(written: &Snippet, name: &str, value: &Snippet) -> Option<Snippet> {
    let Kind::Object(parts) = &written.tree.kind else { return None };
    if let Some(old) = entry(written, name) {
        return written.with(vec![(old.tree.span, value.element())]);
    }
    let inside = written.text().strip_suffix('}')?.trim_end();
    if written.text().contains('\n') {
        return Snippet::parse(&format!("{inside}\n{}\n}}", line(name, value)));
    }
    let pair = |[key, value]: &[Expr; 2]| written.at(Span::new(key.span.start, value.span.end)).to_owned();
    let lines: Vec<_> = parts.as_chunks::<2>().0.iter().map(pair).chain([line(name, value)]).collect();
    Snippet::parse(&object(&lines))
}

/// `written`, or with none a new object, with `value` at `path` inside it. `None` if something on the way is not
/// written out.
pub fn with_value_at(written: Option<&Snippet>, path: &[impl AsRef<str>], value: &Snippet) -> Option<Snippet> {
    let Some((name, rest)) = path.split_first() else { return Some(value.clone()) };
    let outer = written.filter(|it| !it.is_null()).cloned().or_else(|| Snippet::parse("{}"))?;
    with_entry(&outer, name.as_ref(), &with_value_at(entry(&outer, name.as_ref()).as_ref(), rest, value)?)
}
