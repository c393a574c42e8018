//! Takes the `template` provider out of a module that has no more use for it.

use super::{findings, module_fixer::ModuleFixer};
use crate::{
    model::{address::Name, edit::Span},
    plan::edit::patch::{Patch, Patched},
    syntax::hcl::{
        blocks::{Body, Item},
        expr::Kind,
        native_edits::Native,
        parsed::Parsed,
    },
    tree::Module,
};

/// The module's local names for `hashicorp/template`.
pub fn names(module: &Module) -> Vec<&Name> {
    let mut names = Vec::new();
    for (name, requirement) in module.requirements.iter().filter(|(_, requirement)| !requirement.has_invalid_source) {
        let address = requirement.address_today(name, module.engine);
        let is_official = address.is_hashicorp() || address.is_legacy();
        if is_official && address.kind.as_str() == "template" {
            names.push(name);
        }
    }
    names
}

/// Removes its entries, its `provider` blocks and its items in `providers` maps, all or none.
/// Returns whether the module no longer has it.
pub fn remove(fixer: &mut ModuleFixer) -> bool {
    let names = names(fixer.module);
    let is_ours = |name: &str| names.iter().any(|ours| ours.as_str().eq_ignore_ascii_case(name));
    let mut edits = Vec::new();
    let mut first = None;
    for (number, file) in fixer.editor.parsed().iter().enumerate() {
        let mut removal = Removal { file, patch: Patch::new(file), blocks: Vec::new(), places: Vec::new() };
        file.items.iter().for_each(|item| removal.visit(item, &is_ours));
        let Removal { patch, blocks, places, .. } = removal;
        let Some(&place) = places.first() else { continue };
        let is_ignored =
            places.iter().any(|&span| findings::is_ignored(fixer.module, &fixer.editor[number].location(span)));
        if is_ignored || fixer.restrictions[number].is_some() || (file.is_json() && !blocks.is_empty()) {
            return false;
        }
        let Ok(Patched::Done(inner)) = patch.finish() else { return false };
        let native = Native { text: &file.text, style: &file.style };
        let blocks = blocks.into_iter().map(|block| native.remove_block(&block.node));
        edits.extend(inner.into_iter().chain(blocks).map(|edit| (number, edit)));
        first.get_or_insert(fixer.editor[number].location(place));
    }
    let Some(at) = first else { return true };
    let is_applied = fixer.apply(edits).is_some();
    if is_applied {
        fixer.note_fixed(at, "nothing needs the `template` provider any more");
    }
    is_applied
}

struct Removal<'a> {
    file: &'a Parsed,
    patch: Patch<'a>,
    /// The `provider` blocks.
    blocks: Vec<&'a Item>,
    places: Vec<Span>,
}

impl<'a> Removal<'a> {
    fn visit(&mut self, top: &'a Item, is_ours: &dyn Fn(&str) -> bool) {
        let inside = |name: &'static str| top.bodies.iter().flat_map(move |body| body.named(name));
        match top.name.as_str() {
            "provider" if top.labels.first().is_some_and(|name| is_ours(name)) => {
                self.blocks.push(top);
                self.places.push(top.key);
            }
            "terraform" => {
                for body in inside("required_providers").flat_map(|block| &block.bodies) {
                    for entry in body.items.iter().filter(|entry| is_ours(&entry.name)) {
                        self.patch.remove(body, entry);
                        self.places.push(entry.key);
                    }
                }
            }
            "module" | "run" => {
                for call in &top.bodies {
                    call.named("providers").for_each(|map| self.passed_providers(call, map, is_ours));
                }
            }
            _ => {}
        }
    }

    fn passed_providers(&mut self, call: &'a Body, map: &'a Item, is_ours: &dyn Fn(&str) -> bool) {
        let file = self.file;
        let is_passed = |value: Span| is_ours(file.code(value).trim_matches('"').split('.').next().unwrap_or_default());
        for body in &map.bodies {
            for item in body.items.iter().filter(|item| is_passed(item.node.value)) {
                self.patch.remove(body, item);
                self.places.push(item.key);
            }
        }
        let object = file.expression(map.node.value).filter(|_| map.bodies.is_empty());
        let Some(Kind::Object(parts)) = object.map(|object| object.kind) else { return };
        let pairs = parts.as_chunks::<2>().0;
        if !pairs.is_empty() && pairs.iter().all(|[_, value]| is_passed(value.span)) {
            self.patch.remove(call, map);
            return self.places.push(map.key);
        }
        let spans: Vec<_> = pairs.iter().map(|[key, value]| Span::new(key.span.start, value.span.end)).collect();
        for (_, &span) in pairs.iter().zip(&spans).filter(|([_, value], _)| is_passed(value.span)) {
            self.patch.remove_element(&spans, span);
            self.places.push(span);
        }
    }
}
