//! What `ignore_changes` covers, and what that means for the items that `split` moves to a resource of their own.

use super::{expression::UNREADABLE, rewrite::Rewrite};
use crate::{
    plan::{breaking::site::Site, edit::patch::Obstacle},
    syntax::hcl::{
        blocks::Item,
        expr::{Expr, Kind},
        node::Dialect,
        parsed::Parsed,
    },
};

/// Whether an entry names the site or a block around it, or the list is `all`.
pub fn is_ignored(site: &Site) -> bool {
    let mut last_first = site.subject.parts.iter().rev();
    let Some((file, list)) = last_first.find_map(|part| {
        Some((part.file, part.body.get("lifecycle")?.bodies.first()?.get("ignore_changes")?.node.value))
    }) else {
        return false;
    };
    let Some(list) = file.addresses(list) else { return false };
    let Kind::Tuple(entries) = list.kind else { return true };
    let is_name = |step: &&str| step.starts_with(|first: char| !first.is_ascii_digit());
    entries.iter().any(|entry| {
        let text = file.code(entry.span);
        site.path().starts_with(&Vec::from_iter(text.split(['.', '[', ']', '"']).filter(is_name)))
    })
}

impl Rewrite<'_> {
    /// Takes the entries for the site's items out of `ignore_changes`, and returns whether changes to them are ignored.
    pub fn take_ignored(&mut self) -> Result<bool, Obstacle> {
        let (site, file) = (self.site, self.site.file());
        let Some(block) = site.body().get("lifecycle") else { return Ok(false) };
        let Some((lifecycle, list)) = block.bodies.first().and_then(|body| Some((body, body.get("ignore_changes")?)))
        else {
            return Ok(false);
        };
        let Kind::Tuple(entries) = file.addresses(list.node.value).ok_or(UNREADABLE)?.kind else {
            // `all`
            return Ok(true);
        };
        let text = |entry: &Expr| file.code(entry.span).trim_matches('"').to_owned();
        let is_about = |entry: &Expr, item: &Item| text(entry).split(['.', '[']).next() == Some(&item.name);
        let ours: Vec<_> = entries.iter().filter(|entry| site.items.iter().any(|item| is_about(entry, item))).collect();
        if ours.is_empty() {
            return Ok(false);
        } else if !site.items.iter().all(|item| ours.iter().any(|entry| text(entry) == item.name)) {
            return Err("`ignore_changes` covers a part of it, and has to be written anew for the new resource".into());
        }
        match (ours.len() == entries.len(), lifecycle.items.len()) {
            (true, 1) => self.patch.remove(site.body(), block),
            (true, _) => self.patch.remove(lifecycle, list),
            (false, _) => {
                let spans: Vec<_> = entries.iter().map(|entry| entry.span).collect();
                ours.iter().for_each(|entry| self.patch.remove_element(&spans, entry.span));
            }
        }
        Ok(true)
    }
}

/// The text of a new resource, which then ignores changes to all that it has but for the arguments that tie it to the old one.
pub fn ignoring_all(resource: &str, is_link: impl Fn(&str) -> bool) -> Result<String, Obstacle> {
    let parsed = Parsed::new(format!("{resource}\n").as_bytes().into(), Dialect::Native).map_err(|_| UNREADABLE)?;
    let items = parsed.items.iter().flat_map(|block| &block.bodies).flat_map(|body| &body.items);
    let mut names: Vec<_> = items.map(|item| item.name.as_str()).filter(|name| !is_link(name)).collect();
    names.sort_unstable();
    names.dedup();
    let open = resource.strip_suffix('}').ok_or(UNREADABLE)?;
    Ok(format!("{open}\nlifecycle {{\nignore_changes = [{}]\n}}\n}}", names.join(", ")))
}
