//! Takes one module through every major version on its way, in memory. `impact` and `bump --fix` both run this, so a
//! finding promises only a fix that was really made, and that the target's schema took.

use std::{cell::OnceCell, collections::BTreeMap, ptr};

use super::{
    audit,
    body_hits::BodyFinder,
    engine_limits::Engines,
    fix_context::FixContext,
    ledger::Key,
    new_resource,
    object_hits::ObjectFinder,
    phases,
    phases::{Phase, PhaseKind},
    provider_upgrade::ProviderUpgrade,
    recorder::{AllowedFixes, Attempt, Permissions, PhaseRecorder},
    reference_hits::ReferenceFinder,
    rejected::{Changeable, OriginLookup, ValueChecker},
    rounds::Progress,
    site::InModule,
};
use crate::{
    meaning::{Model, index::Index, references},
    plan::edit::editor::Editor,
    tree::ModuleId,
};

pub(super) struct Task<'a> {
    pub module: ModuleId,
    /// The module's files and tests, with override files last.
    pub code: &'a Editor<'a>,
    pub upgrades: &'a [ProviderUpgrade<'a>],
    /// It has the inputs of all roots.
    pub model: &'a Model<'a>,
    /// It gives the model with the inputs of the roots that one of the `upgrades` takes to a major version.
    pub model_for: &'a dyn Fn(usize, u64) -> &'a Model<'a>,
    pub engines: &'a Engines<'a>,
    pub allowed: AllowedFixes,
    pub changeable: Changeable<'a>,
    pub is_silenced: &'a dyn Fn(&Key) -> bool,
}

/// A fix that turns out to be wrong is left out of the next attempt.
pub(super) fn fix<'a>(task: &Task<'a>) -> (Editor<'a>, Attempt) {
    let phases = phases::of(task.upgrades);
    let mut banned = BTreeMap::new();
    loop {
        let mut editor = task.code.clone();
        let permissions = Permissions { allowed: task.allowed, is_silenced: task.is_silenced, banned: &banned };
        let mut attempt = make_attempt(task, &permissions, &phases, &mut editor);
        let known = banned.len();
        banned.append(&mut attempt.wrong_fixes);
        if banned.len() == known {
            return (editor, attempt);
        }
    }
}

fn make_attempt(task: &Task, permissions: &Permissions, mut phases: &[Phase], editor: &mut Editor) -> Attempt {
    let tree = task.model.tree;
    let sources: Vec<_> = task.code.files().iter().filter_map(|file| file.base).collect();
    let first_override = sources.partition_point(|file| !file.is_override);
    let mut attempt = Attempt::default();
    let mut progress = Progress::new(editor);
    // No fix changes this, so it is found out once.
    let reads_other_modules = OnceCell::new();
    'edited: loop {
        let files = editor.parsed();
        let index = Index::new(&files, first_override);
        let values_in = |model| Model::values(model, task.module, sources.iter().copied(), &files);
        let all_values = values_in(task.model);
        let found = OnceCell::new();
        let references = || found.get_or_init(|| references::find(&index, &all_values));
        let by_subject = OnceCell::new();
        let spelled_types = |subject: usize| {
            let by_subject = by_subject.get_or_init(|| {
                let mut all = vec![Vec::new(); index.subjects.len()];
                references().types.iter().for_each(|&(subject, file, span)| all[subject].push((file, span)));
                all
            });
            by_subject[subject].clone()
        };

        while let [phase, later @ ..] = phases {
            let upgrade = &task.upgrades[phase.upgrade];
            let model = (task.model_for)(phase.upgrade, phase.major);
            let own_values = (!ptr::eq(model, task.model)).then(|| values_in(model));
            let values = &InModule { values: own_values.as_ref().unwrap_or(&all_values), index: &index };
            let hits = if phase.kind == PhaseKind::Objects {
                ObjectFinder { upgrade, rows: &phase.rows, values }.find(&index)
            } else if phase.kind == PhaseKind::References {
                let finder = ReferenceFinder { upgrade, rows: &phase.rows, values, index: &index };
                let find_out = || references().mentions.iter().any(|mention| mention.subject.is_none());
                if finder.concerns_a_subject() || *reads_other_modules.get_or_init(find_out) {
                    finder.find(&references().mentions)
                } else {
                    Vec::new()
                }
            } else {
                let is_unit = tree[task.module].unit.is_some();
                let origins =
                    OriginLookup { tree, editor, replaced: &attempt.replaced, changeable: task.changeable, is_unit };
                let checker = ValueChecker::new(Some(origins));
                BodyFinder { upgrade, rows: &phase.rows, values, checker, is_unconditional: false }.find(&index)
            };
            let context = FixContext {
                index: &index,
                upgrade,
                engines: task.engines,
                spelled_types: &spelled_types,
                fix_new_resource: &|text, rows, site| new_resource::fix(text, rows, site, upgrade),
            };
            let mut recorder = PhaseRecorder::new(&mut attempt, permissions, context, phase.upgrade);
            if progress.round(editor, hits, &mut recorder) {
                continue 'edited;
            }
            attempt.finish_phase();
            phases = later;
            progress = Progress::new(editor);
        }

        for &(file, span) in &references().unread {
            attempt.add_unread(editor, permissions, file, span);
        }
        for (number, upgrade) in task.upgrades.iter().enumerate() {
            let model = (task.model_for)(number, upgrade.to.major());
            let own_values = (!ptr::eq(model, task.model)).then(|| values_in(model));
            let values = own_values.as_ref().unwrap_or(&all_values);
            for finding in audit::audit(&index, &references().mentions, values, upgrade) {
                attempt.add_schema_finding(editor, permissions, finding);
            }
        }
        return attempt;
    }
}
