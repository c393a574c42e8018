//! Makes one `required_providers` block of the several that 0.12 allowed. No comment is lost,
//! and merging again after an interruption adds nothing twice.

use memchr::memmem;

use super::rewriter::Rewriter;
use crate::{
    model::{
        constraint,
        edit::{Edit, Span, splice},
        finding::Finding,
    },
    plan::edit::{open_file::OpenFile, restriction::Permission},
    syntax::{
        config::{Entry, Literal, RequirementsBlock},
        entry_edits::NewEntry,
        hcl::{
            layout::{blanks_after, line_start, newline_at},
            node::Dialect,
        },
    },
};

impl Rewriter<'_> {
    /// Moves every other block into the first block of the file `target`.
    pub(super) fn merge_into(&mut self, target: usize) -> Result<(), Finding> {
        loop {
            let extra_block = |(index, file): (usize, &OpenFile)| {
                // The first block of the target stays.
                let block = usize::from(index == target);
                (!file.is_override && file.config.requirements.len() > block).then_some((index, block))
            };
            let Some((source, block)) = self.editor.files().iter().enumerate().find_map(extra_block) else {
                return Ok(());
            };
            if let Some(file) = [source, target]
                .map(|index| &self.editor[index])
                .iter()
                .find(|file| file.permission() < Permission::Full)
            {
                return Err(file.not_permitted("the module's `required_providers` blocks must become one"));
            }
            self.unfold_block(target, 0)?;
            self.unfold_block(source, block)?;
            self.copy_entries(source, block, target)?;
            self.remove_block(source, block)?;
        }
    }

    fn copy_entries(&mut self, source: usize, block: usize, target: usize) -> Result<(), Finding> {
        let from = &self.editor[source];
        let to = &self.editor[target];
        let extra_block = &from.config.requirements[block];
        let kept = &to.config.requirements[0];
        let same_name = |entry: &Entry| kept.entries.iter().find(|known| known.name == entry.name);
        let (repeated, new_entries): (Vec<&Entry>, Vec<&Entry>) =
            extra_block.entries.iter().partition(|entry| same_name(entry).is_some());
        let is_verbatim = from.dialect == Dialect::Native && to.dialect == Dialect::Native;
        let loses_aliases = |entry: &Entry| {
            entry.has_aliases && same_name(entry).map_or(!is_verbatim, |same_name| !same_name.has_aliases)
        };
        let loses_comment =
            from.dialect == Dialect::Json && memmem::find(&from.text[extra_block.node.value], b"\"//\"").is_some();
        if loses_comment || extra_block.entries.iter().any(loses_aliases) {
            return Err(from.unsafe_to_edit(
                "merging its `required_providers` block would lose a comment or `configuration_aliases`",
            ));
        }
        let text = |literal: &Option<Literal>| literal.as_ref()?.text.clone();
        for (entry, version) in repeated.iter().filter_map(|entry| Some((entry, text(&entry.version)?))) {
            constraint::append(self.added_terms.entry(entry.name.clone()).or_default(), &version);
        }
        if is_verbatim {
            let lines = moved_lines(from, extra_block, &repeated, to)
                .ok_or_else(|| from.unsafe_to_edit("its entries overlap"))?;
            return self.edit(target, vec![to.native().append(kept.node.value, lines)]);
        }
        let copy = |entry: &&Entry| NewEntry {
            name: entry.name.clone(),
            source: text(&entry.source),
            version: text(&entry.version),
        };
        let copies: Vec<_> = new_entries.iter().map(copy).collect();
        if copies.is_empty() { Ok(()) } else { self.add_entries(target, &copies) }
    }

    /// Removes a block whose contents have moved, and a `terraform` block that held nothing else.
    fn remove_block(&mut self, file: usize, index: usize) -> Result<(), Finding> {
        let open = &self.editor[file];
        let block = &open.config.requirements[index];
        if open.dialect == Dialect::Json {
            return self.edit(file, vec![open.json().remove(&block.node)]);
        }
        let parent = block.parent.key;
        self.edit(file, vec![Edit::replace(block.node.value, "{}")])?;
        let open = &self.editor[file];
        self.edit(file, vec![open.native().remove_block(&open.config.requirements[index].node)])?;
        let open = &self.editor[file];
        let is_empty = |braces: Span| open.text[braces.start + 1..braces.end - 1].trim_ascii().is_empty();
        let emptied = open.config.terraform_blocks.iter().find(|node| node.key == parent && is_empty(node.value));
        self.edit(file, emptied.map(|node| open.native().remove_block(node)).into_iter().collect())
    }
}

/// The inside of `extra_block` without the `repeated` entries, laid out for the block in `to`.
fn moved_lines(
    from: &OpenFile,
    extra_block: &RequirementsBlock,
    repeated: &[&Entry],
    to: &OpenFile,
) -> Option<Vec<u8>> {
    let braces = extra_block.node.value;
    let kept = to.config.requirements[0].node.value;
    let mut edits: Vec<_> = repeated.iter().map(|entry| from.native().remove_argument(&entry.node)).collect();
    edits.push(Edit::remove(Span::new(0, blanks_after(&from.text, braces.start + 1).end)));
    edits.push(Edit::remove(Span::new(line_start(&from.text, braces.end - 1), from.text.len())));
    let body = splice(&from.text, edits)?;
    let body = body.trim_ascii();
    let is_known = |line: &[u8]| memmem::find(&to.text[kept], line.trim_ascii()).is_some();
    if body.is_empty()
        || (repeated.len() == extra_block.entries.len() && body.split(|&byte| byte == b'\n').all(is_known))
    {
        return Some(Vec::new());
    }
    let old_indent = from.native().inner_indent(braces);
    let new_indent = to.native().inner_indent(kept);
    let newline = newline_at(&to.text, kept.start);
    let mut lines = Vec::new();
    for (index, line) in body.split(|&byte| byte == b'\n').enumerate() {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        match line.strip_prefix(old_indent.as_bytes()).or((index == 0).then_some(line)) {
            Some(rest) => lines.extend([new_indent.as_bytes(), rest].concat()),
            None => lines.extend(line),
        }
        lines.extend(newline.as_bytes());
    }
    Some(lines)
}
