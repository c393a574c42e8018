//! Gives the objects that stand for blocks each attribute that they lack, as null.

use super::{
    expression::{UNREADABLE, attributes, parse, unless_null, written_objects},
    rewrite::Rewrite,
};
use crate::{
    model::edit::Span,
    plan::edit::patch::{IN_JSON, Obstacle},
    syntax::hcl::{
        layout::{begins_line, line_start},
        snippet::Snippet,
    },
};

impl Rewrite<'_> {
    pub fn complete_objects(&mut self) -> Result<(), Obstacle> {
        let site = self.site;
        let (list, schemas) = site.value().zip(self.upgrade.schemas()).ok_or(UNREADABLE)?;
        let fields = schemas.field(site).and_then(|field| schemas.new.inside(field)).ok_or(UNREADABLE)?;
        if site.file().is_json() {
            return Err(IN_JSON);
        }
        let nulls = |names: Vec<&str>| Vec::from_iter(names.into_iter().map(|name| format!("{name} = null")));
        let written = written_objects(&list).filter(|all| all.iter().all(|object| attributes(object).is_some()));
        let Some(objects) = written else {
            let nulls = nulls(schemas.lacking_in_computed(site, &list)).join(", ");
            let name = site.name;
            let merged = parse(&format!("[for {name} in {} : merge({{ {nulls} }}, {name})]", list.branch()))?;
            let value = if site.is_never_null(&list) { merged } else { unless_null(&list, "null", &merged)? };
            self.patch.set_value(site.items[0].node.value, &value);
            return Ok(());
        };
        let mut additions = Vec::new();
        for object in objects {
            let given = attributes(&object).ok_or(UNREADABLE)?;
            let lacking = fields.keys().filter(|name| given.iter().all(|(key, _)| key != *name));
            let last = given.last().map(|(_, value)| value.tree.span.end);
            additions.extend(addition(&object, last, &nulls(lacking.map(String::as_str).collect())));
        }
        self.patch.set_value(site.items[0].node.value, &list.with(additions).ok_or(UNREADABLE)?);
        Ok(())
    }
}

/// Where `entries` go in an object whose last value ends at `last`, and as what text.
fn addition(object: &Snippet, last: Option<usize>, entries: &[String]) -> Option<(Span, String)> {
    let (text, closing) = (object.source().as_bytes(), object.tree.span.end - 1);
    let (at, new) = match last {
        _ if entries.is_empty() => return None,
        _ if begins_line(text, closing) => (line_start(text, closing), entries.join("\n") + "\n"),
        Some(last) => (last, format!(", {}", entries.join(", "))),
        None => (closing, format!(" {} ", entries.join(", "))),
    };
    Some((Span::new(at, at), new))
}
