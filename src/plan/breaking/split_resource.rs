//! CodeFixes a resource that `split` has made, by the rows that go with it.

use std::cell::OnceCell;

use super::{
    fix_context::{FixContext, PlannedFix},
    hits::{Finder, Hit},
    provider_upgrade::ProviderUpgrade,
    rounds::{FixPolicy, Outcome, Progress},
    site::Site,
    values::Values,
    verbs::dynamic::{NO_FIX, UNREADABLE},
    wording,
};
use crate::{
    meaning::index::Index,
    plan::edit::{editor::Editor, open_file::OpenFile, patch::Obstacle},
    syntax::recipe::Split,
};

/// Makes every fix, and notes the first thing that has none.
struct Strict<'a> {
    context: FixContext<'a>,
    obstacle: Option<String>,
}

impl FixPolicy for Strict<'_> {
    fn is_open(&self, _: &Editor, _: &Hit) -> bool {
        true
    }

    fn plan_fix(&self, _: &Editor, hit: &Hit) -> Result<PlannedFix, Obstacle> {
        self.context.plan_fix(hit)
    }

    fn allows(&self, _: &Hit, _: &PlannedFix) -> bool {
        true
    }

    fn record(&mut self, _: &Editor, hit: &Hit, outcome: Outcome) {
        if let Outcome::Stuck(obstacle) = outcome {
            self.obstacle
                .get_or_insert(hit.row.why.clone().filter(|_| obstacle.is_empty()).unwrap_or(obstacle.to_owned()));
        }
    }
}

pub fn fix(text: &str, split: &Split, values: &Values, upgrade: &ProviderUpgrade) -> Result<String, Obstacle> {
    let text = format!("{text}\n");
    let mut editor = Editor::default();
    editor.open(OpenFile::scratch(text.as_bytes()).with_blocks().map_err(|_| UNREADABLE)?);
    for row in &split.then {
        let mut progress = Progress::new(&editor);
        loop {
            let files = editor.parsed();
            let index = &Index::new(&files, files.len());
            let hits = Finder { upgrade, rows: &[row], values, is_unconditional: true };
            let context = FixContext {
                index,
                values,
                references: &OnceCell::new(),
                upgrade,
                takes_imports: false,
                fix: &|_, _| Err(NO_FIX),
            };
            let mut policy = Strict { context, obstacle: None };
            let goes_on = progress.round(&mut editor, hits.in_bodies(index), &mut policy);
            policy.obstacle.map_or(Ok(()), Err)?;
            if !goes_on {
                break;
            }
        }
    }
    let files = editor.parsed();
    let index = Index::new(&files, files.len());
    let mut flaws = Vec::new();
    if let Some((schemas, subject)) = upgrade.schemas().zip(index.subjects.first()) {
        let top = Site::top(subject, &subject.parts[0]);
        let mut note = |site: &Site, flaw: Option<_>| {
            flaws.extend(flaw.map(|flaw| wording::of_flaw(upgrade, &subject.kind, &site.path(), flaw, None).message));
        };
        note(&top, schemas.flaw(&top, values));
        schemas.walk(&top, values, &mut note);
    }
    flaws
        .into_iter()
        .next()
        .map_or_else(|| Ok(String::from_utf8_lossy(&files[0].text).trim_end().to_owned()), |flaw| Err(flaw.into()))
}
