//! Puts mended code, raised constraints and new ones into the files, in that order.

use super::floors::{Addition, Mends};
use crate::{
    model::edit::{Edit, Fix, Span},
    plan::edit::{
        change::Change,
        editor::{Cause, Editor, Refusal},
        open_file::{OpenFile, Permission},
    },
    syntax::{config::Config, hcl::value},
    tree::SourceFile,
};

#[derive(Default)]
pub struct Writing<'a> {
    /// Each constraint's file, its span there as it was read, and its new text.
    pub raised: Vec<(&'a SourceFile, Span, String)>,
    pub added: Vec<Addition<'a>>,
}

fn constraints(config: &Config) -> impl Iterator<Item = Span> {
    let in_entries = config.entries().filter_map(|entry| entry.version.as_ref());
    in_entries.chain(config.block_versions.iter().map(|block| &block.version)).map(|literal| literal.span)
}

impl<'a> Writing<'a> {
    pub fn changes(&self, mends: &'a Mends) -> Result<Vec<Change>, Refusal> {
        let mut editor = Editor::default();
        let land = |editor: &mut Editor, fixes: &[Fix]| {
            editor.apply(fixes).pop_first().map_or(Ok(()), |(_, refusal)| Err(refusal))
        };
        let mut fixes = Vec::new();
        for (file, text) in &mends.files {
            editor.open(OpenFile::existing(file, Permission::Full));
            fixes.push(Fix::in_file(&file.id, [Edit::replace(Span::new(0, file.text.len()), text.clone())]));
        }
        // Modules that share a file have to agree on it, or the fixes overlap.
        fixes.sort();
        fixes.dedup();
        land(&mut editor, &fixes)?;

        fixes.clear();
        for (file, span, text) in &self.raised {
            let number = editor.open(OpenFile::existing(file, Permission::InPlace));
            // Mending moves constraints, and neither adds nor removes any.
            let now = constraints(&file.config).zip(constraints(&editor[number].config)).find(|(old, _)| old == span);
            let (_, span) = now.ok_or(Refusal { file: file.id.clone(), cause: Cause::Overlap })?;
            fixes.push(Fix::in_file(&file.id, [Edit::replace(span, value::quoted(text))]));
        }
        land(&mut editor, &fixes)?;

        for addition in &self.added {
            let fixes = Vec::from_iter(addition.unfolding(&mut editor));
            land(&mut editor, &fixes)?;
            let fixes = Vec::from_iter(addition.fix(&mut editor));
            land(&mut editor, &fixes)?;
        }
        editor.realign();
        Ok(editor.changes())
    }
}
