//! Takes the calls of one job through each release on their way, in memory. `impact` and `bump` both run this.

use std::collections::BTreeMap;

use super::{
    changed_values,
    compare::Runs,
    draft::{Draft, Shelf},
    interface,
    job::{Context, Job},
    reads::Reads,
    renames::Renames,
    resources,
    resources::Moves,
    review,
    review::{Outputs, Review},
    state_blocks,
    step::{Step, Way},
    surroundings,
    wording::Wording,
};
use crate::{
    meaning::STACK,
    model::{
        edit::{Edit, FileId, Safety},
        finding::{Finding, sort_and_dedup},
    },
    plan::edit::{change::Change, editor::Editor, open_file::OpenFile},
};

pub struct Crosser<'a> {
    context: Context<'a>,
    shelf: &'a Shelf,
}

/// The files as the jobs so far have left them.
#[derive(Default)]
pub struct Rewrite<'a>(BTreeMap<FileId, OpenFile<'a>>);

impl<'a> Crosser<'a> {
    pub fn with<T>(context: Context, work: impl FnOnce(&Crosser) -> T) -> T {
        work(&Crosser { context, shelf: &Shelf::default() })
    }

    /// All that the target changes, each finding with how safely it can be fixed. `None` if a caller cannot be read.
    pub fn assess(&self, job: &Job) -> Option<Vec<Finding>> {
        let mut draft = Draft::open(self.context, self.shelf, job, &BTreeMap::new())?;
        Some(cross(job, &mut draft, Some(Safety::Unsafe)))
    }

    /// Writes `release` at the job's pin, and makes the fixes that are `allowed`. Returns the findings.
    pub fn fix(
        &self,
        job: &Job,
        release: &str,
        allowed: Option<Safety>,
        rewrite: &mut Rewrite<'a>,
    ) -> Option<Vec<Finding>> {
        let mut draft = Draft::open(self.context, self.shelf, job, &rewrite.0)?;
        let (file, span) = job.pin.as_ref()?;
        if draft.editor.file(file).is_some_and(|open| open.current_span(*span).is_some()) {
            draft.editor.apply_to_original([(file, Edit::replace(*span, release))]).ok()?;
        }
        let findings = cross(job, &mut draft, allowed);
        let changed = draft.editor.files().iter().filter(|file| file.is_changed());
        rewrite.0.extend(changed.map(|file| (file.id.clone(), file.clone())));
        Some(findings)
    }
}

impl Rewrite<'_> {
    pub fn has(&self, file: &FileId) -> bool {
        self.0.contains_key(file)
    }

    /// With the `pins` that no job has written, which are in files that it `has`.
    pub fn changes(self, pins: Vec<(&FileId, Edit)>) -> Vec<Change> {
        let mut editor = Editor::default();
        for file in self.0.into_values() {
            editor.open(file);
        }
        // The editor refuses a pin that is written already.
        pins.into_iter().for_each(|pin| drop(editor.apply_to_original([pin])));
        editor.realign();
        editor.direct_changes()
    }
}

fn cross(job: &Job, draft: &mut Draft, allowed: Option<Safety>) -> Vec<Finding> {
    stacker::maybe_grow(STACK, STACK, || {
        let (runs, at_first) = (Runs::new(draft.context.model.file_system()), draft.cases(job.today().release));
        let overridden = draft.cases_with_overrides(job.today().release);
        let read = Reads::find(job, draft).outputs(job).into_iter().map(|name| (name.clone(), name));
        let mut way = Way { outputs: Outputs(read.collect()), ..Way::default() };
        for stages in job.stages.windows(2) {
            let wording = Wording { job, stage: &stages[1] };
            let pairs = [(stages[0].release, stages[1].release)].into_iter().chain(stages[1].boundary);
            let renames: Vec<_> = pairs.map(|(old, new)| Renames::new(old, new)).collect();
            let mut step = Step {
                old: &stages[0],
                new: &stages[1],
                wording,
                renames: &renames,
                runs: &runs,
                allowed,
                way: &mut way,
            };
            step.take(draft);
        }

        let pairs = review::pairs(&at_first, draft.cases(job.target().release));
        let overridden = review::overridden(&overridden, draft.cases_with_overrides(job.target().release), &pairs);
        let likely = overridden.iter().filter(|pair| review::is_likely_overridden(job, draft.context, pair));
        let Way { outputs, explained, earlier, mut findings } = way;
        let reads = Reads::find(job, draft);
        let review = Review {
            job,
            runs: &runs,
            pairs: &pairs,
            samples: &review::samples(job, draft.context, &pairs),
            overridden: &overridden,
            overridden_samples: &review::samples(job, draft.context, likely),
            reads: &reads,
            outputs: &outputs,
            explained: &explained,
            earlier: &earlier,
        };
        let moves = Moves::new(&review, draft);
        let mut mismatches = interface::check(&review, draft);
        mismatches.findings.extend(surroundings::check(&review, draft, &moves));
        let dropped = resources::find(&review, &moves);
        findings.extend(changed_values::find(&review, draft.context, &moves, &dropped, &mismatches));
        findings.extend(state_blocks::settle(&review, draft, &moves, &dropped, allowed));
        findings.extend(mismatches.findings);
        let is_silenced = |it: &Finding| {
            it.safety.is_none()
                && job.calls.iter().any(|call| it.at.iter().any(|at| draft.context.is_silenced(call, it.rule, at)))
        };
        findings.retain(|finding| !is_silenced(finding));
        sort_and_dedup(&mut findings);
        findings
    })
}
