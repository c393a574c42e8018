//! Decides which hits in a user's module are fixed, and keeps the record of what became of each.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use serde_json::Value;

use super::{
    audit::SchemaFinding,
    fix_context::{FixContext, PlannedFix},
    hit::Hit,
    ledger::{Entry, Key, Ledger},
    origin_fixes::OriginFix,
    portability::{NotedFix, Portability},
    rejected::{Rejected, ValuePlace},
    rounds::{FixPolicy, Outcome},
    wording,
};
use crate::{
    model::{
        edit::{Safety, Span},
        rule::Rule,
        version::Version,
    },
    plan::edit::{editor::Editor, patch::Obstacle},
    syntax::recipe::Verb,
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

pub struct Permissions<'a> {
    pub allowed: AllowedFixes,
    pub is_silenced: &'a dyn Fn(&Key) -> bool,
    /// The `wrong_fixes` of earlier attempts.
    pub banned: &'a BTreeMap<Key, String>,
}

/// What one attempt at a module came to.
#[derive(Default)]
pub struct Attempt {
    pub ledger: Ledger,
    /// The fixes that edit the code, or would if they were allowed.
    pub fixes: Vec<NotedFix>,
    /// The values to change where they are written, in the order of the major versions.
    pub origin_fixes: Vec<OriginFix>,
    /// What those of the finished phases write.
    pub replaced: BTreeMap<ValuePlace, Value>,
    /// The files in which a resource was split, so that its `for_each` is now written twice.
    pub files_with_copies: BTreeSet<usize>,
    /// The fixes that were made, or begun, and should not have been, each with the reason.
    pub wrong_fixes: BTreeMap<Key, String>,
    /// How many of the `origin_fixes` belong to finished phases.
    finished_origin_fixes: usize,
    /// The fixes whose first half has been applied.
    begun: BTreeSet<Key>,
    /// Arguments and blocks that a withheld fix would add. They are not reported as missing.
    pending: BTreeSet<PendingName>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PendingName {
    file: usize,
    /// The offset of the block's opening brace, as the file was read.
    body: usize,
    name: String,
}

impl PendingName {
    fn new(editor: &Editor, file: usize, braces: Span, name: &str) -> Self {
        let body = editor[file].original_span(Span::new(braces.start, braces.start + 1)).start;
        Self { file, body, name: name.to_owned() }
    }
}

fn keys(editor: &Editor, hit: &Hit) -> Vec<Key> {
    let key = |span| Key {
        file: hit.file(),
        span: editor[hit.file()].original_span(span),
        missing_name: hit.missing_name().to_owned(),
        rule: hit.rule,
    };
    hit.spans().into_iter().map(key).collect()
}

impl Attempt {
    /// All the arguments of one phase have to see the same values, so the new ones count only from here on.
    pub fn finish_phase(&mut self) {
        for fix in &self.origin_fixes[self.finished_origin_fixes..] {
            self.replaced.extend(fix.changes().map(|change| (change.place.clone(), change.new.clone())));
        }
        self.finished_origin_fixes = self.origin_fixes.len();
    }

    /// For an expression whose references could not all be followed.
    pub fn add_unread(&mut self, editor: &Editor, permissions: &Permissions, file: usize, span: Span) {
        let key =
            Key { file, span: editor[file].original_span(span), missing_name: String::new(), rule: Rule::NotChecked };
        if !(permissions.is_silenced)(&key) {
            self.ledger.add(key, Entry { wording: wording::of_unread_expression(), ..Entry::default() });
        }
    }

    /// Enters what the target's schema shows, unless a recipe has spoken of it or a fix has caused it.
    pub fn add_schema_finding(&mut self, editor: &Editor, permissions: &Permissions, finding: SchemaFinding) {
        let SchemaFinding { file, span, missing_name, rule, wording, body, earlier_hops, is_news } = finding;
        let traced = editor[file].trace(span, 0);
        let rewritten_hops: Vec<_> =
            earlier_hops.iter().map(|&hop| editor[file].trace(hop, 0)).filter(|hop| hop.is_new).collect();
        if !is_news && !traced.is_new && rewritten_hops.is_empty() {
            return;
        }
        let key = Key { file, span: traced.span, missing_name, rule };
        let is_breaking = rule == Rule::BreakingChange;
        let why_wrong = || format!("after the recipe's fix, {}", wording.message);

        // A fix of an attribute earlier in the reference has led it astray.
        let mut on_the_way = rewritten_hops.iter().flat_map(|hop| self.ledger.at(file, hop.span));
        if let Some((culprit, _)) = on_the_way.find(|(_, entry)| entry.is_fixed)
            && is_breaking
            && !self.ledger.is_left(&key)
        {
            self.wrong_fixes.insert(culprit.clone(), why_wrong());
            return;
        }
        drop(on_the_way);

        let is_reported =
            self.ledger.is_left(&key) || self.ledger.is_left(&Key { rule: Rule::BreakingChange, ..key.clone() });
        let is_pending = self.pending.contains(&PendingName::new(editor, file, body, &key.missing_name));
        if is_reported || is_pending || (permissions.is_silenced)(&key) {
            return;
        }

        let is_fix_here = |(other, entry): &(&Key, &Entry)| {
            entry.is_fixed && (traced.is_new || other.missing_name == key.missing_name)
        };
        let fix_here = self.ledger.at(file, traced.span).find(is_fix_here).map(|(culprit, _)| culprit.clone());
        match fix_here {
            // A fixed value of unknown shape still looks to a schema as it did.
            Some(_) if !traced.is_new && key.missing_name.is_empty() => {}
            Some(culprit) if traced.is_new && is_breaking => drop(self.wrong_fixes.insert(culprit, why_wrong())),
            _ => self.ledger.add(key, Entry { wording, ..Entry::default() }),
        }
    }
}

/// The policy for one round of one phase.
pub struct PhaseRecorder<'r, 'c> {
    attempt: &'r mut Attempt,
    permissions: &'r Permissions<'r>,
    context: FixContext<'c>,
    upgrade: usize,
    /// The number of the `OriginFix` for values that have been seen in this round.
    origin_fixes: HashMap<*const Rejected, usize>,
}

impl<'r, 'c> PhaseRecorder<'r, 'c> {
    pub fn new(
        attempt: &'r mut Attempt,
        permissions: &'r Permissions<'r>,
        context: FixContext<'c>,
        upgrade: usize,
    ) -> Self {
        Self { attempt, permissions, context, upgrade, origin_fixes: HashMap::new() }
    }

    /// The first release that is known to take the fix. For what replaces a deprecated use, that is the target.
    fn floor(&self, hit: &Hit) -> Version {
        if hit.rule == Rule::DeprecatedUse { self.context.upgrade.to.release() } else { hit.row.since.clone() }
    }

    fn note_edits(&mut self, hit: &Hit, key: &Key, planned: &PlannedFix, is_made: bool) {
        if !planned.edits.is_empty() && hit.objects.is_none() {
            let portability = Portability::of(hit, self.context.upgrade, planned.safety, self.floor(hit));
            let files = planned.edits.iter().map(|(file, _)| *file).collect();
            self.attempt.fixes.push(NotedFix { upgrade: self.upgrade, key: key.clone(), files, portability, is_made });
        }
    }

    fn note_fixed(&mut self, hit: &Hit) {
        let floor = self.floor(hit);
        if let (Some(rejected), Some(argument)) = (&hit.rejected, &hit.argument_if_fixed_at_origin) {
            let fixes = &mut self.attempt.origin_fixes;
            let number = *self.origin_fixes.entry(Arc::as_ptr(rejected)).or_insert(fixes.len());
            if number == fixes.len() {
                let rejected = rejected.clone();
                fixes.push(OriginFix { rejected, arguments: Vec::new(), upgrade: self.upgrade, floor });
            }
            fixes[number].arguments.push(argument.clone());
        }
        if matches!(hit.row.verb, Some(Verb::Split(_) | Verb::Retype(_))) {
            self.attempt.files_with_copies.insert(hit.file());
        }
    }

    /// The place of the resource that a hit is about a part of, if the same version gives that another type.
    fn retyped_resource(&self, editor: &Editor, hit: &Hit) -> Option<(usize, Span)> {
        let part = &hit.subject().filter(|_| !hit.row.paths.is_empty())?.parts[0];
        self.context.upgrade.retype_row(hit.kind(), hit.row.major()).filter(|row| row.rule == hit.row.rule)?;
        Some((part.number, editor[part.number].original_span(part.item.key)))
    }

    fn note_left(&mut self, editor: &Editor, hit: &Hit) {
        let Some(site) = hit.site().filter(|_| hit.rule != Rule::NotChecked) else { return };
        for to in hit.row.destinations() {
            let name = to.blocks.first().unwrap_or(&to.name);
            self.attempt.pending.insert(PendingName::new(
                editor,
                hit.file(),
                site.outer_body(to.levels_up).braces,
                name,
            ));
        }
    }
}

impl FixPolicy for PhaseRecorder<'_, '_> {
    fn is_open(&self, editor: &Editor, hit: &Hit) -> bool {
        let Attempt { ledger, pending, .. } = &*self.attempt;
        let is_pending = hit.site().is_some_and(|site| {
            pending.contains(&PendingName::new(editor, hit.file(), site.body().braces, site.missing_name()))
        });
        let is_closed = |key: &Key| {
            (self.permissions.is_silenced)(key)
                || ledger.is_left(key)
                || ledger.is_left(&Key { rule: Rule::BreakingChange, ..key.clone() })
        };
        !is_pending && !keys(editor, hit).iter().any(is_closed)
    }

    fn plan_fix(&self, editor: &Editor, hit: &Hit) -> Result<PlannedFix, Obstacle> {
        if let Some(why) = keys(editor, hit).iter().find_map(|key| self.permissions.banned.get(key)) {
            return Err(why.clone().into());
        }
        if let Some(ahead) = self.context.upgrade.ahead
            && hit.rule == Rule::ChangedDefault
            && *ahead >= hit.row.since
        {
            let why = format!(
                "another root already runs this code on {ahead}, and the old meaning would change what that has"
            );
            return Err(why.into());
        }
        let planned = self.context.plan_fix(hit)?;
        match planned.edits.iter().find_map(|(file, _)| editor[*file].restriction.as_ref()) {
            Some(restriction) => Err(restriction.to_string().into()),
            None => Ok(planned),
        }
    }

    fn allows(&self, hit: &Hit, planned: &PlannedFix) -> bool {
        let allowed = self.permissions.allowed;
        planned.safety <= allowed.safety && (allowed.deprecated || hit.rule != Rule::DeprecatedUse)
    }

    fn record(&mut self, editor: &Editor, hit: &Hit, outcome: Outcome) {
        let keys = keys(editor, hit);
        let (planned, obstacle) = match outcome {
            Outcome::Begun => return self.attempt.begun.extend(keys),
            Outcome::Fixed(planned) => {
                self.note_fixed(hit);
                self.note_edits(hit, &keys[0], planned, true);
                (Some(planned), "")
            }
            Outcome::Withheld(planned) => {
                self.note_left(editor, hit);
                self.note_edits(hit, &keys[0], planned, false);
                (Some(planned), "")
            }
            Outcome::Stuck(obstacle) => {
                self.note_left(editor, hit);
                let begun = keys.iter().filter(|key| self.attempt.begun.contains(key));
                self.attempt.wrong_fixes.extend(begun.map(|key| (key.clone(), obstacle.to_owned())));
                (None, obstacle)
            }
        };
        let entry = Entry {
            wording: wording::of_hit(hit, self.context.upgrade, obstacle),
            safety: planned.map(|planned| planned.safety),
            is_fixed: matches!(outcome, Outcome::Fixed(_)),
            can_replace: hit.row.replaces,
            follow_up: planned.and_then(|planned| planned.follow_up.clone()),
            cause: self.retyped_resource(editor, hit),
            consequences: Vec::new(),
        };
        for key in keys {
            self.attempt.ledger.add(key, entry.clone());
        }
    }
}
