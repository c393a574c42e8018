//! Puts fixed code, raised constraints and new ones into the files, in that order.

use super::floors::{Addition, CodeFixes};
use crate::{
    model::edit::{Edit, Fix, Span},
    plan::edit::{
        change::Change,
        editor::{Cause, Editor, Refusal},
        open_file::OpenFile,
    },
    syntax::hcl::literal,
    tree::SourceFile,
};

#[derive(Default)]
pub struct Writing<'a> {
    /// Each constraint's file, its span there as it was read, and its new text.
    pub raised: Vec<(&'a SourceFile, Span, String)>,
    pub added: Vec<Addition<'a>>,
}

impl<'a> Writing<'a> {
    pub fn changes(&self, code_fixes: &'a CodeFixes) -> Result<Vec<Change>, Refusal> {
        let mut editor = Editor::default();
        for edited in &code_fixes.files {
            editor.resume(edited)?;
        }

        let mut fixes = Vec::new();
        for (file, span, text) in &self.raised {
            let number = editor.open(OpenFile::existing(file));
            let span = editor[number].current_span(*span);
            let span = span.ok_or_else(|| Refusal { file: file.id.clone(), cause: Cause::Overlap })?;
            fixes.push(Fix::in_file(&file.id, [Edit::replace(span, literal::quoted(text))]));
        }
        editor.apply(&fixes)?;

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
