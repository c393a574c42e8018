//! Fixes a resource that `split` or `retype` has made, by the `then` rows that go with it.

use std::rc::Rc;

use super::{
    body_hits::BodyFinder,
    engine_limits::Engines,
    fix_context::{FixContext, PlannedFix},
    hit::Hit,
    provider_upgrade::ProviderUpgrade,
    rejected::ValueChecker,
    rounds::{FixPolicy, Outcome, Progress},
    site::{Evaluate, Site},
    verbs::expression::{NO_FIX, UNREADABLE},
    wording,
};
use crate::{
    meaning::{At, Known, index::Index},
    plan::edit::{editor::Editor, open_file::OpenFile, patch::Obstacle},
    syntax::{hcl::snippet::Snippet, recipe::Row},
};

/// The new resource is not in the module yet. Its expressions mean what they meant at the site that they come from.
pub struct AsAtSite<'a>(pub &'a Site<'a>);

impl Evaluate for AsAtSite<'_> {
    fn arriving(&self, _: At, snippet: &Snippet) -> Rc<Known> {
        self.0.arriving(snippet)
    }

    fn possible(&self, _: At, snippet: &Snippet) -> Rc<Known> {
        self.0.possible(snippet)
    }

    fn index(&self) -> Option<&Index<'_>> {
        self.0.values.index()
    }
}

/// Makes every fix, and notes the first hit that has none.
struct FixAll<'a> {
    context: FixContext<'a>,
    obstacle: Option<String>,
}

impl FixPolicy for FixAll<'_> {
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
            let why = if obstacle == NO_FIX { hit.row.why.as_deref().unwrap_or_default() } else { obstacle };
            self.obstacle.get_or_insert(why.to_owned());
        }
    }
}

/// `text` is the new resource, with what has moved there from `site`.
pub fn fix(text: &str, rows: &[Row], site: &Site, upgrade: &ProviderUpgrade) -> Result<String, Obstacle> {
    let values = AsAtSite(site);
    let text = format!("{text}\n");
    let mut editor = Editor::default();
    editor.open(OpenFile::scratch(text.as_bytes()).with_blocks().map_err(|_| UNREADABLE)?);
    for row in rows {
        apply_row(&mut editor, row, &values, upgrade)?;
    }
    match first_flaw(&editor, &values, upgrade) {
        Some(flaw) => Err(flaw.into()),
        None => Ok(String::from_utf8_lossy(&editor[0].text).trim_end().to_owned()),
    }
}

fn apply_row(editor: &mut Editor, row: &Row, values: &dyn Evaluate, upgrade: &ProviderUpgrade) -> Result<(), Obstacle> {
    let mut progress = Progress::new(editor);
    // The whole resource is held against the module's engines later.
    let engines = Engines::new(false, &Vec::new);
    loop {
        let files = editor.parsed();
        let index = &Index::new(&files, files.len());
        let finder =
            BodyFinder { upgrade, rows: &[row], values, checker: ValueChecker::new(None), is_unconditional: true };
        let context = FixContext {
            index,
            upgrade,
            engines: &engines,
            spelled_types: &|_| Vec::new(),
            fix_new_resource: &|_, _, _| Err(NO_FIX),
        };
        let mut policy = FixAll { context, obstacle: None };
        let has_edited = progress.round(editor, finder.find(index), &mut policy);
        if let Some(obstacle) = policy.obstacle {
            return Err(obstacle.into());
        } else if !has_edited {
            return Ok(());
        }
    }
}

/// What the target's schema has against the resource.
fn first_flaw(editor: &Editor, values: &dyn Evaluate, upgrade: &ProviderUpgrade) -> Option<String> {
    let files = editor.parsed();
    let index = Index::new(&files, files.len());
    let subject = index.subjects.first()?;
    let checked = upgrade.schemas()?.check(subject, values);
    let (site, flaw) = checked.iter().find_map(|(site, flaw)| Some((site, (*flaw)?)))?;
    Some(wording::of_flaw(upgrade, &subject.kind, &site.path(), flaw, None).message)
}
