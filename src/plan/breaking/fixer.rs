//! Takes one module through every major version on its way, in memory. `impact` and `bump --fix` both run this, so a
//! finding promises only a fix that was really made, and that the target's schema took.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use super::{
    audit,
    audit::SchemaFinding,
    fix_context::{FixContext, PlannedFix},
    hits::{Finder, Hit, Place},
    ledger::{Entry, Key, Ledger, Wording},
    provider_upgrade::ProviderUpgrade,
    rounds::{FixPolicy, Outcome, Progress},
    split_resource,
    values::Values,
    wording,
};
use crate::{
    meaning::{index::Index, references},
    model::{
        edit::{Safety, Span},
        rule::Rule,
        version::Version,
    },
    plan::edit::{editor::Editor, patch::Obstacle},
    syntax::recipe::Row,
};

/// Which fixes are made.
#[derive(Clone, Copy)]
pub struct AllowedFixes {
    pub safety: Safety,
    pub deprecated: bool,
}

impl AllowedFixes {
    pub const ALL: Self = Self { safety: Safety::Unsafe, deprecated: true };
}

pub struct Task<'a> {
    pub code: &'a Editor<'a>,
    /// The number of the first override file.
    pub overrides: usize,
    pub upgrades: &'a [ProviderUpgrade<'a>],
    pub allowed: AllowedFixes,
    pub takes_imports: bool,
    pub is_silenced: &'a dyn Fn(&Key) -> bool,
}

pub struct Fixed<'a> {
    pub editor: Editor<'a>,
    pub ledger: Ledger,
    /// For each upgrade that changed the code, the lowest version that takes it.
    pub floors: BTreeMap<usize, Version>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    References,
    Written,
    Missing,
    Types,
}

struct Phase<'a> {
    upgrade: usize,
    kind: Kind,
    rows: Vec<&'a Row>,
}

/// Each major version in turn, and then what the target deprecates.
fn phases<'a>(upgrades: &[ProviderUpgrade<'a>]) -> Vec<Phase<'a>> {
    let mut phases = Vec::new();
    for (number, upgrade) in upgrades.iter().enumerate() {
        let mut steps = BTreeMap::<u64, Vec<&Row>>::new();
        for row in upgrade.rows {
            match (row.rule, upgrade.has_reached(row)) {
                (Rule::DeprecatedUse, true) => steps.entry(u64::MAX).or_default().push(row),
                (_, true) => steps.entry(row.major()).or_default().push(row),
                (Rule::BreakingChange, false) if !row.is_about_missing => steps.entry(u64::MAX).or_default().push(row),
                _ => {}
            }
        }
        steps.entry(u64::MAX).or_default().sort_by_key(|row| row.rule != Rule::DeprecatedUse);
        for (rows, kind) in steps
            .values()
            .flat_map(|rows| [Kind::References, Kind::Written, Kind::Missing, Kind::Types].map(|kind| (rows, kind)))
        {
            let belongs = |row: &&Row| match kind {
                Kind::Types => row.paths.is_empty(),
                Kind::Missing => row.is_about_missing,
                Kind::References | Kind::Written => !row.paths.is_empty() && !row.is_about_missing,
            };
            phases.push(Phase { upgrade: number, kind, rows: rows.iter().copied().filter(belongs).collect() });
        }
    }
    phases
}

/// A fix whose result the target's schema rejects is left out of the next attempt.
pub fn fix<'a>(task: &Task<'a>) -> Fixed<'a> {
    let phases = phases(task.upgrades);
    let mut banned = BTreeMap::new();
    loop {
        let mut run = Run {
            task,
            banned: &banned,
            ledger: Ledger::default(),
            floors: BTreeMap::new(),
            pending_names: BTreeSet::new(),
        };
        let mut editor = task.code.clone();
        let blamed = run.through(&phases, &mut editor);
        let Run { ledger, floors, .. } = run;
        let known = banned.len();
        banned.extend(blamed);
        if banned.len() == known {
            editor.realign();
            return Fixed { editor, ledger, floors };
        }
    }
}

struct Run<'a> {
    task: &'a Task<'a>,
    /// With what the schema said.
    banned: &'a BTreeMap<Key, String>,
    ledger: Ledger,
    floors: BTreeMap<usize, Version>,
    /// The names that bodies will get once a fix that was not made is, by where the bodies were at first.
    pending_names: BTreeSet<(usize, usize, String)>,
}

fn origin(editor: &Editor, file: usize, span: Span) -> Span {
    editor[file].original_span(span)
}

fn body_origin(editor: &Editor, file: usize, braces: Span) -> usize {
    origin(editor, file, Span::new(braces.start, braces.start + 1)).start
}

fn keys(editor: &Editor, hit: &Hit) -> Vec<Key> {
    let key = |span| Key {
        file: hit.file(),
        span: origin(editor, hit.file(), span),
        lacks: hit.lacks().to_owned(),
        rule: hit.rule,
    };
    hit.places().into_iter().map(key).collect()
}

impl Run<'_> {
    /// Returns the fixes that made something invalid.
    fn through(&mut self, mut phases: &[Phase], editor: &mut Editor) -> Vec<(Key, String)> {
        let task = self.task;
        let mut progress = Progress::new(editor);
        'edited: loop {
            let files = editor.parsed();
            let (index, values) = (&Index::new(&files, task.overrides), &Values::new(&files));
            let found = OnceCell::new();
            let references = || found.get_or_init(|| references::find(index, &crate::meaning::Values::alone(&files)));
            while let [phase, later @ ..] = phases {
                let upgrade = &task.upgrades[phase.upgrade];
                let finder = Finder { upgrade, rows: &phase.rows, values, is_unconditional: false };
                let hits = match phase.kind {
                    Kind::References if finder.concerns(index) => finder.in_references(index, &references().mentions),
                    Kind::References => Vec::new(),
                    _ => finder.in_bodies(index),
                };
                let fix = &|text: &str, split: &_| split_resource::fix(text, split, values, upgrade);
                let context =
                    FixContext { index, values, references: &found, upgrade, takes_imports: task.takes_imports, fix };
                if progress.round(editor, hits, &mut Recorder { run: self, context, upgrade: phase.upgrade }) {
                    continue 'edited;
                }
                (phases, progress) = (later, Progress::new(editor));
            }
            for &(file, span) in &references().unread {
                let message = "this expression nests too deep, so its references were not checked".to_owned();
                let words = Wording { message, advice: vec!["split it into locals".to_owned()], guide: None };
                let key = Key { file, span: origin(editor, file, span), lacks: String::new(), rule: Rule::NotChecked };
                self.ledger.add(key, Entry { words, ..Entry::default() });
            }
            let remarks =
                task.upgrades.iter().flat_map(|upgrade| audit::audit(index, &references().mentions, values, upgrade));
            return remarks.filter_map(|remark| self.note(editor, remark)).collect();
        }
    }

    /// Enters what a schema shows, unless a recipe has spoken of it. Returns the fix to blame for it, if any.
    fn note(&mut self, editor: &Editor, remark: SchemaFinding) -> Option<(Key, String)> {
        let SchemaFinding { file, lacks, rule, words, .. } = remark;
        let traced = editor[file].trace(remark.span, 0);
        let key = Key { file, span: traced.span, lacks, rule };
        let is_pending =
            self.pending_names.contains(&(file, body_origin(editor, file, remark.body), key.lacks.clone()));
        let rewritten = remark
            .way
            .iter()
            .map(|&span| editor[file].trace(span, 0))
            .filter(|hop| hop.is_new && rule == Rule::BreakingChange);
        let misled = rewritten.flat_map(|hop| self.ledger.at(file, hop.span)).find(|(_, entry)| entry.is_fixed);
        if let Some((culprit, _)) = misled.filter(|_| !self.ledger.is_left(&key)) {
            return Some((culprit.clone(), words.message));
        }
        let mut here = self.ledger.at(file, traced.span).filter(|(other, _)| other.lacks == key.lacks || traced.is_new);
        let is_left = |(other, entry): (&Key, &Entry)| {
            !entry.is_fixed && (other.rule == rule || other.rule == Rule::BreakingChange)
        };
        if is_pending
            || (self.task.is_silenced)(&key)
            || self.ledger.at(file, traced.span).filter(|(other, _)| other.lacks == key.lacks).any(is_left)
        {
            return None;
        }
        match here.find(|(_, entry)| entry.is_fixed) {
            // A value of unknown shape still looks as it did to a schema.
            Some(_) if !traced.is_new && key.lacks.is_empty() => None,
            Some((culprit, _)) if traced.is_new && rule == Rule::BreakingChange => {
                Some((culprit.clone(), words.message))
            }
            _ => {
                drop(here);
                self.ledger.add(key, Entry { words, ..Entry::default() });
                None
            }
        }
    }
}

struct Recorder<'r, 'a, 's> {
    run: &'r mut Run<'a>,
    context: FixContext<'s>,
    upgrade: usize,
}

impl FixPolicy for Recorder<'_, '_, '_> {
    fn is_open(&self, editor: &Editor, hit: &Hit) -> bool {
        let Run { task, ledger, pending_names, .. } = &*self.run;
        let is_pending = match &hit.place {
            Place::Site(site) => pending_names.contains(&(
                hit.file(),
                body_origin(editor, hit.file(), site.body().braces),
                hit.lacks().to_owned(),
            )),
            Place::Mention(..) => false,
        };
        let is_closed = |key: &Key| {
            (task.is_silenced)(key)
                || ledger.is_left(key)
                || ledger.is_left(&Key { rule: Rule::BreakingChange, ..key.clone() })
        };
        !is_pending && !keys(editor, hit).iter().any(is_closed)
    }

    fn plan_fix(&self, editor: &Editor, hit: &Hit) -> Result<PlannedFix, Obstacle> {
        if let Some(flaw) = keys(editor, hit).iter().find_map(|key| self.run.banned.get(key)) {
            return Err(format!("after the recipe's fix, {flaw}").into());
        }
        if let Some(ahead) =
            self.context.upgrade.ahead.filter(|ahead| hit.rule == Rule::ChangedDefault && **ahead >= hit.row.since)
        {
            return Err(format!(
                "another root already runs this code on {ahead}, and the old meaning would change what that has"
            )
            .into());
        }
        let planned = self.context.plan_fix(hit)?;
        match planned.edits.iter().find_map(|(file, _)| editor[*file].restriction.as_ref()) {
            Some(restriction) => Err(restriction.to_string().into()),
            None => Ok(planned),
        }
    }

    fn allows(&self, hit: &Hit, planned: &PlannedFix) -> bool {
        let allowed = self.run.task.allowed;
        planned.safety <= allowed.safety && (allowed.deprecated || hit.rule != Rule::DeprecatedUse)
    }

    fn record(&mut self, editor: &Editor, hit: &Hit, outcome: Outcome) {
        let upgrade = self.context.upgrade;
        let (planned, obstacle) = match outcome {
            Outcome::Fixed(planned) | Outcome::Withheld(planned) => (Some(planned), ""),
            Outcome::Stuck(obstacle) => (None, obstacle),
        };
        let is_fixed = matches!(outcome, Outcome::Fixed(_));
        if is_fixed {
            // Only the target is known to take what replaces a deprecated use.
            let floor = if hit.rule == Rule::DeprecatedUse { &upgrade.to.release() } else { &hit.row.since };
            let known = self.run.floors.entry(self.upgrade).or_insert(floor.clone());
            *known = floor.max(known).clone();
        } else if let Place::Site(site) = &hit.place {
            for to in hit.row.destinations() {
                let body = site.levels[(site.levels.len() - 1).saturating_sub(to.levels_up)].body.braces;
                let name = to.blocks.first().unwrap_or(&to.name).clone();
                self.run.pending_names.insert((hit.file(), body_origin(editor, hit.file(), body), name));
            }
        }
        let entry = Entry {
            words: wording::of_hit(hit, upgrade, obstacle),
            safety: planned.map(|planned| planned.safety),
            is_fixed,
            can_replace: hit.row.replaces,
            follow_up: planned.and_then(|planned| planned.follow_up.clone()),
        };
        keys(editor, hit).into_iter().for_each(|key| self.run.ledger.add(key, entry.clone()));
    }
}
