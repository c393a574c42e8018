//! One module in the course of `upgrade --fix`.

use super::findings;
use crate::{
    model::{
        edit::{Edit, FileId, Safety, Span},
        finding::Finding,
        location::Location,
        rule::Rule,
    },
    plan::edit::{editor::Editor, open_file::OpenFile, restriction::Restriction},
    syntax::{hcl::layout::Lines, outdated},
    tree::{Module, SourceFile},
};

pub struct ModuleFixer<'a> {
    pub module: &'a Module,
    /// Its tests, and then its code with the override files last.
    pub files: &'a [SourceFile],
    pub editor: Editor<'a>,
    /// For each file, why `template` cannot be retired in it.
    pub restrictions: Vec<Option<Restriction>>,
    pub fixed: Vec<Finding>,
    /// What `--fix` had to leave of the `template` provider.
    pub left: Vec<Finding>,
}

impl<'a> ModuleFixer<'a> {
    /// `None` if a file no longer parses.
    pub fn new(module: &'a Module, files: &'a [SourceFile], is_disputed: impl Fn(&FileId) -> bool) -> Option<Self> {
        let editor = Editor::with_blocks(files, |file| Restriction::of(module, file)).ok()?;
        let restriction = |file: &OpenFile| {
            let generated = file.is_generated().then_some(Restriction::Generated);
            file.restriction.clone().or(generated).or(is_disputed(&file.id).then_some(Restriction::Shared))
        };
        let restrictions = editor.files().iter().map(restriction).collect();
        Some(Self { module, files, editor, restrictions, fixed: Vec::new(), left: Vec::new() })
    }

    /// The number of the first override file.
    pub fn first_override(&self) -> usize {
        self.editor.files().partition_point(|file| !file.is_override)
    }

    /// Where spans of the edited files are in the files as they were read. In the order of the text, it takes one pass.
    pub fn locations(&self, spans: impl Iterator<Item = (usize, Span)>) -> Vec<Location> {
        let mut lines: Vec<_> = self.files.iter().map(|file| Lines::new(&file.text)).collect();
        spans
            .map(|(file, span)| self.files[file].at(lines[file].region(self.editor[file].original_span(span))))
            .collect()
    }

    /// Applies all of `edits`, unless the editor refuses one.
    pub fn apply(&mut self, edits: Vec<(usize, Edit)>) -> Option<()> {
        self.editor.apply(&[self.editor.fix(edits)]).ok()
    }

    pub fn note_fixed(&mut self, at: Location, message: impl Into<String>) {
        self.fixed
            .push(Finding { safety: Some(Safety::Safe), ..Finding::new(Rule::LegacyExpression, at, message, "") });
    }

    /// These edits follow from one file alone, so all the modules that share it agree on them.
    pub fn fix_expressions(&mut self) {
        for (number, parsed) in self.editor.parsed().into_iter().enumerate() {
            let OpenFile { base: Some(file), restriction: None, .. } = self.editor[number] else { continue };
            if file.is_test() {
                continue;
            }
            let mut lines = Lines::new(&file.text);
            let mut edits = Vec::new();
            let mut fixed = Vec::new();
            for found in outdated::find(&parsed).into_iter().filter(|found| !found.edits.is_empty()) {
                let at = file.at(lines.region(found.span));
                if !findings::is_ignored(self.module, &at) {
                    fixed.push(findings::finding(&at, found.outdated(), file.origin));
                    edits.extend(found.edits.into_iter().map(|edit| (number, edit)));
                }
            }
            if edits.is_empty() {
                continue;
            }
            match self.editor.apply(&[self.editor.fix(edits)]) {
                Ok(()) => self.fixed.append(&mut fixed),
                Err(refusal) => self.left.push(self.editor[number].unsafe_to_edit(&refusal.cause.to_string())),
            }
        }
    }
}
