//! Puts fixed code, raised constraints and new ones into the files, in that order.

use std::collections::BTreeSet;

use super::floors::{Addition, CodeFixes};
use crate::{
    model::edit::{Edit, Span},
    plan::breaking::origin_fixes::ValueEdit,
    plan::edit::{
        change::Change,
        editor::{Editor, Refusal},
        open_file::OpenFile,
    },
    syntax::hcl::literal,
    tree::SourceFile,
};

#[derive(Default)]
pub struct Edits<'a> {
    /// Each constraint's file, its span there as it was read, and its new text.
    pub raised: Vec<(&'a SourceFile, Span, String)>,
    pub added: Vec<Addition<'a>>,
}

impl<'a> Edits<'a> {
    pub fn changes(&self, code_fixes: &'a CodeFixes) -> Result<Vec<Change>, Refusal> {
        let mut editor = Editor::default();
        for edited in &code_fixes.files {
            editor.resume(edited)?;
        }

        let mut values = BTreeSet::new();
        for ValueEdit { file, edit } in &code_fixes.values {
            editor.open(OpenFile::existing(&file.source));
            values.insert((&file.source.id, edit.clone()));
        }
        editor.apply_to_original(values)?;

        let mut constraints = Vec::new();
        for (file, span, text) in &self.raised {
            editor.open(OpenFile::existing(file));
            constraints.push((&file.id, Edit::replace(*span, literal::quoted(text))));
        }
        editor.apply_to_original(constraints)?;

        for addition in &self.added {
            let unfolding = addition.unfolding(&mut editor);
            editor.apply(unfolding.as_slice())?;
            let fix = addition.fix(&mut editor);
            editor.apply(fix.as_slice())?;
        }
        editor.realign();
        editor.changes()
    }
}
