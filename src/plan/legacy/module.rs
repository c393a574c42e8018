//! One module in the course of `upgrade --fix`.

use super::findings;
use crate::{
    model::{
        edit::{Edit, Safety, Span},
        finding::Finding,
        location::Location,
        rule::Rule,
    },
    plan::{
        breaking::survey::why_frozen,
        edit::draft::{Draft, Revision},
    },
    syntax::{hcl::layout::Lines, outdated},
    tree::{Module, SourceFile},
};

pub struct Work<'a> {
    pub module: &'a Module,
    pub files: &'a [SourceFile],
    pub draft: Draft,
    /// For each file, why `template` cannot be retired in it.
    pub frozen: Vec<Option<&'static str>>,
    pub mended: Vec<Finding>,
    /// What `--fix` had to leave of the `template` provider.
    pub left: Vec<Finding>,
}

impl<'a> Work<'a> {
    /// `None` if a file no longer parses.
    pub fn new(module: &'a Module, files: &'a [SourceFile], is_disputed: impl Fn(&SourceFile) -> bool) -> Option<Self> {
        let mut draft = Draft::default();
        for file in files {
            draft.add(&file.text, file.dialect).ok()?;
        }
        let frozen = |file: &SourceFile| {
            why_frozen(module, file)
                .or(file.generation().map(|_| "Terragrunt generates that code"))
                .or(is_disputed(file).then_some("modules or units that need something else share that file"))
        };
        let frozen = files.iter().map(frozen).collect();
        Some(Self { module, files, draft, frozen, mended: Vec::new(), left: Vec::new() })
    }

    /// The number of the first override file.
    pub fn overrides(&self) -> usize {
        self.files.partition_point(|file| !file.is_override)
    }

    /// Where a span of the draft is in the file as it was read.
    pub fn place(&self, number: usize, span: Span) -> Location {
        let file = &self.files[number];
        file.at(Lines::new(&file.text).region(self.draft.trace(number, span, 0).span))
    }

    /// Lands all of `edits`, unless the result would not parse.
    pub fn land(&mut self, edits: Vec<(usize, Edit)>) -> Option<()> {
        // A place in new text is traced by searching its revision, so each edit is one by itself.
        let revision = |edit: (usize, Edit)| Revision { anchor: edit.1.span(), edits: vec![edit] };
        let revisions: Vec<_> = edits.into_iter().map(revision).collect();
        let round = self.draft.prepare(&revisions.iter().collect::<Vec<_>>())?;
        self.draft.land(round);
        Some(())
    }

    pub fn note_mended(&mut self, at: Location, message: impl Into<String>) {
        self.mended
            .push(Finding { safety: Some(Safety::Safe), ..Finding::new(Rule::LegacyExpression, at, message, "") });
    }

    /// These edits follow from one file alone, so all the modules that share it agree on them.
    pub fn mend_expressions(&mut self) {
        for (number, (file, parsed)) in self.files.iter().zip(self.draft.files()).enumerate() {
            let is_partial = file.generation().is_some_and(|generation| generation.is_partial);
            if is_partial || why_frozen(self.module, file).is_some() {
                continue;
            }
            let mut lines = Lines::new(&file.text);
            let (mut edits, mut mended) = (Vec::new(), Vec::new());
            for found in outdated::find(&parsed).into_iter().filter(|found| !found.edits.is_empty()) {
                let at = file.at(lines.region(found.span));
                if !findings::is_ignored(self.module, &at) {
                    mended.push(findings::finding(&at, found.outdated(), file.origin));
                    edits.extend(found.edits.into_iter().map(|edit| (number, edit)));
                }
            }
            if !edits.is_empty() && self.land(edits).is_some() {
                self.mended.append(&mut mended);
            }
        }
    }
}
