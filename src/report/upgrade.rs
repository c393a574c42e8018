//! The summary of `provup upgrade`: what changed, where each source came from, and what to run next.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    excerpt::Excerpts,
    findings,
    json::{StateRecord, UpgradeRecord},
    shell, state,
    state::Migration,
    text::{DIM, PLAIN, Page},
    verify::PlanRecord,
};
use crate::{
    engine::terragrunt::Flags,
    model::{
        rule::Severity,
        words::{count, listed},
    },
    plan::{
        analysis::Analysis,
        edit::change::Change,
        sources::{resolve::Evidence, upgrade::Upgrade},
        state::replace::{StatePlan, Unread},
    },
    tree::{Origin, Tree},
};

pub fn summary(page: &mut Page, analysis: &Analysis, plan: &Upgrade, dry_run: bool) {
    if !page.is_quiet() {
        changes(page, analysis.tree, plan, dry_run);
        findings::list_fixed(page, &plan.fixed, dry_run);
        if !plan.plugins.is_empty() {
            page.heading(&format!(
                "{} {} to:",
                if dry_run { "Would copy" } else { "Copied" },
                count(plan.plugins.len(), "plugin")
            ));
            page.list(
                &plan
                    .plugins
                    .iter()
                    .map(|plugin| analysis.tree.shown(&plugin.target()).to_string())
                    .collect::<Vec<_>>(),
            );
        }
        providers(page, analysis, plan);
    }
    let excerpts = Excerpts::of_labels(&analysis.tree.cwd, &plan.rewrite.changes);
    findings::write_with(page, &plan.findings, Severity::Error, Some(&excerpts));
    findings::count_incomplete(page, analysis.roots.iter().filter(|view| !view.is_complete()).count());
}

fn changes(page: &mut Page, tree: &Tree, plan: &Upgrade, dry_run: bool) {
    let rewrite = &plan.rewrite;
    let total = count(tree.directories().filter(|(_, module)| module.origin == Origin::Own).count(), "module");
    if rewrite.changes.is_empty() {
        let has_errors = plan.findings.iter().any(|finding| finding.is_error());
        page.heading(&if has_errors {
            format!("No file changed in {total}.")
        } else {
            format!("Nothing to change in {total}.")
        });
        return;
    }
    let verb = if dry_run { "Would change" } else { "Changed" };
    page.heading(&format!(
        "{verb} {} in {} of {total}{}",
        count(rewrite.changes.len(), "file"),
        rewrite.changed_dirs.len(),
        if dry_run { "." } else { ":" }
    ));
    if !dry_run {
        let describe =
            |change: &Change| format!("{}{}", change.path, if change.before.is_none() { " (new)" } else { "" });
        page.list(&rewrite.changes.iter().map(describe).collect::<Vec<_>>());
    }
}

fn providers(page: &mut Page, analysis: &Analysis, plan: &Upgrade) {
    let tree = analysis.tree;
    let mut sources = BTreeMap::<_, (BTreeSet<Evidence>, BTreeSet<_>)>::new();
    for (id, module) in tree.directories().filter(|(_, module)| module.origin == Origin::Own) {
        for choice in module.requirements.keys().filter_map(|name| analysis.resolution.choice(id, name)) {
            let (evidence, modules) = sources.entry((&choice.address, module.engine)).or_default();
            evidence.insert(choice.evidence);
            modules.insert(id);
        }
    }
    let mut selected = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for selection in &plan.versions.selections {
        if let Some(version) = &selection.selected {
            selected
                .entry((&selection.address, tree[selection.root].engine))
                .or_default()
                .entry(version)
                .or_default()
                .push(&*tree[selection.root].path);
        }
    }
    let mut rows = Vec::new();
    for ((address, engine), (mut evidence, modules)) in sources {
        // A source that came down or up a call started somewhere, and that is what people ask.
        if evidence.first().is_some_and(|first| *first < Evidence::Callee) {
            evidence.retain(|evidence| *evidence < Evidence::Callee);
        }
        let versions = selected.remove(&(address, engine)).unwrap_or_default();
        let mut selects = versions.iter().map(|(version, roots)| match &roots[..] {
            _ if versions.len() == 1 && analysis.under_path().count() == 1 => version.to_string(),
            roots if roots.len() <= page.limit(1) => format!("{version} in {}", listed(roots)),
            roots => format!("{version} in {} roots", roots.len()),
        });
        let used_by = match modules.len() <= page.limit(0) {
            true => listed(modules.iter().map(|&id| &tree[id].path)),
            false => count(modules.len(), "module"),
        };
        rows.push(vec![
            address.source(engine).to_string(),
            listed(evidence.iter().map(|e| e.as_str())),
            used_by,
            selects.next().unwrap_or_default(),
        ]);
        rows.extend(selects.map(|more| vec![String::new(), String::new(), String::new(), more]));
    }
    page.gap();
    page.table(&["provider", "source from", "needed by", "init selects"], &rows);
}

pub fn next_steps(page: &mut Page, tree: &Tree, plan: &Upgrade, dry_run: bool, flags: Flags) {
    let pending: Vec<&StatePlan> = plan.states.iter().filter(|state| !state.replace.is_empty()).collect();
    if !pending.is_empty() {
        page.heading(if dry_run { "After the upgrade, update the states:" } else { "Next, update the states:" });
        if !page.is_quiet() {
            page.paragraph("`provup state apply` backs them up and does it. By hand, copy each state first, then run:");
        }
        if pending.iter().any(|state| tree[state.root].needs_init()) {
            page.paragraph("This first `init` may fail on a legacy address; go on all the same.");
        }
    }
    for states in pending.chunk_by(|a, b| a.root == b.root) {
        page.gap();
        let root = &tree[states[0].root].path;
        let note = match states.iter().find_map(|state| state.unread.as_ref()).map(Unread::backend) {
            Some(Some(kind)) => {
                format!("the state ({kind}) was not read, so these come from the code; run them in each workspace")
            }
            Some(None) => "the encrypted state was not read, so these come from the code".to_owned(),
            None => listed(states.iter().filter_map(|state| Some(format!("workspace {}", state.workspace.as_ref()?)))),
        };
        page.hanging(DIM, &format!("Root {root}: "), &note, 2);
        shell::commands(tree, states, flags).iter().for_each(|command| page.line(PLAIN, &format!("  {command}")));
    }
    if page.is_quiet() {
        return;
    }
    page.gap();
    let unread = plan.states.iter().filter(|state| state.unread.is_some() && state.replace.is_empty()).count();
    if unread > 0 {
        page.paragraph(&format!(
            "{} not read; nothing in the code or lock file calls for a command there.",
            count(unread, "remote state") + if unread == 1 { " was" } else { " were" }
        ));
    }
    if let Some(tally) =
        findings::tally(&plan.findings).filter(|_| plan.findings.iter().any(|finding| finding.is_error()))
    {
        page.paragraph(&format!("{tally}. Fix the errors above and run this again."));
    } else if dry_run && !plan.rewrite.changes.is_empty() {
        page.paragraph("Nothing was written. Run again without --dry-run to apply this.");
    } else if !pending.is_empty() || !plan.rewrite.changes.is_empty() {
        let lead = if pending.is_empty() { "Next," } else { "Then" };
        page.paragraph(&format!("{lead} run `init` and `plan` in each root."));
    }
}

/// What `--check` says in place of the next steps.
pub fn checked(page: &mut Page, plan: &Upgrade) {
    if !plan.rewrite.changes.is_empty() || !plan.plugins.is_empty() {
        page.heading("Nothing was written. Without --check, this run writes:");
        let files = plan.rewrite.changes.iter().map(|change| change.path.to_string());
        let plugins = (!plan.plugins.is_empty()).then(|| count(plan.plugins.len(), "plugin"));
        page.list(&files.chain(plugins).collect::<Vec<_>>());
    }
}

/// What a dry run with `--with-state` says in place of the next steps.
pub fn steps_with_state(page: &mut Page, tree: &Tree, plan: &Upgrade) {
    state::plan(page, tree, &plan.states);
    page.gap();
    page.paragraph(
        "Without --dry-run, the versions in use are then locked, these states migrated, and every workspace planned.",
    );
}

/// The JSON of `upgrade --with-state`, which each step adds to.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct UpgradeDocument(Value);

impl UpgradeDocument {
    pub fn upgraded(&mut self, record: UpgradeRecord) {
        self.0 = json!(record);
    }

    pub fn locked(&mut self, changes: &[Change]) {
        if let Some(changed) = self.0["changed"].as_array_mut() {
            changed.extend(changes.iter().map(|change| json!(change.path)));
        }
    }

    pub fn migrated(&mut self, tree: &Tree, migration: &Migration) {
        self.0["states"] = migration.states.iter().map(|state| json!(StateRecord::new(tree, state, false))).collect();
        self.0["migrated"] = json!(migration.done);
    }

    pub fn verified(&mut self, plans: &[PlanRecord]) {
        self.0["plans"] = json!(plans);
    }
}
