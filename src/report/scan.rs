//! The text of `provup scan`: a summary, then each root as a tree of calls, with the line that asks for each provider.

use std::collections::{BTreeMap, HashSet};

use super::{
    findings,
    json::constraint_text,
    text::{BOLD, CYAN, DIM, PLAIN, Page, YELLOW, count_roots},
};
use crate::{
    model::words::{count, listed},
    plan::{
        analysis::{Analysis, RootView},
        needs,
        sources::filter::ProviderFilter,
    },
    tree::{Call, ModuleId, Origin, Role, Unread},
};

pub fn write(page: &mut Page, analysis: &Analysis, filter: &ProviderFilter) {
    let tree = analysis.tree;
    let leading = filter.leading_to_matches(analysis);
    let roots: Vec<_> =
        analysis.under_path().filter(|view| view.closure.iter().any(|id| leading.contains(id))).collect();
    let users = tree.directories().filter(|(id, _)| filter.in_module(analysis, *id).next().is_some()).count();
    page.paragraph(&match filter.is_empty() {
        true => format!("{}, {}.", count_roots(tree), count(tree.directories().count(), "module")),
        false if users == 0 => "No module asks for that provider.".to_owned(),
        false => format!("Asked for by {} of {}.", count(users, "module"), count(roots.len(), "root")),
    });
    findings::count_incomplete(page, analysis.roots.iter().filter(|view| !view.is_complete()).count());
    if filter.is_empty() && roots.len() > 1 {
        page.gap();
        page.table(&["provider", "roots and libraries that need it"], &providers(&roots));
    }
    // What lies below a module may differ with the root, and then each root shows its own.
    let differs = needs::differ_by_root(tree);
    let mut shown = HashSet::new();
    for view in &roots {
        write_root(page, analysis, filter, view, &leading, &mut shown);
        view.closure.iter().filter(|id| differs[id.index()]).for_each(|id| _ = shown.remove(id));
    }
}

fn providers(roots: &[&RootView]) -> Vec<Vec<String>> {
    let mut users = BTreeMap::<String, usize>::new();
    for view in roots {
        view.needs.keys().for_each(|address| *users.entry(view.facts.short(address)).or_default() += 1);
    }
    users.into_iter().map(|(source, roots)| vec![source, roots.to_string()]).collect()
}

fn write_root(
    page: &mut Page,
    analysis: &Analysis,
    filter: &ProviderFilter,
    view: &RootView,
    leading: &HashSet<ModuleId>,
    shown: &mut HashSet<ModuleId>,
) {
    let tree = analysis.tree;
    let root = view.root;
    page.gap();
    let kind = match (root.role, root.unit()) {
        (Role::Library, _) => "library",
        (_, Some(_)) => "Terragrunt unit",
        (_, None) => "root",
    };
    let mut notes = vec![kind.to_owned()];
    if root.engine != tree.engine {
        notes.push(root.engine.to_string());
    }
    notes.extend(root.remote_backend().map(|kind| format!("{kind} backend")));
    notes.extend(view.module.is_partial().then(|| "not all read".to_owned()));
    page.put(BOLD, &root.path);
    if view.module.path != root.path {
        page.put(PLAIN, &format!(" -> {}", view.module.path));
    }
    page.line(DIM, &format!(" ({})", listed(notes)));
    write_providers(page, analysis, filter, root.module, "  ");

    // The next to be shown is last.
    let steps = |kind: &'static str, calls: &[Call], depth: usize| -> Vec<_> {
        let targets = calls.iter().flat_map(|call| call.targets_in(root.id).iter().map(move |target| (call, target)));
        targets.rev().map(|(call, target)| (depth, format!("{kind}.{}", call.name), target.callee.clone())).collect()
    };
    shown.insert(root.module);
    let mut stack = [steps("run", &view.module.test_calls, 1), steps("module", &view.module.calls, 1)].concat();
    while let Some((depth, name, callee)) = stack.pop() {
        if !callee.as_ref().map_or(filter.is_empty(), |id| leading.contains(id)) {
            continue;
        }
        let indent = "  ".repeat(depth);
        page.put(CYAN, &format!("{indent}{name}"));
        let Ok(id) = callee else {
            page.line(DIM, if callee == Err(Unread::Nowhere) { " (not followed)" } else { " (not read)" });
            continue;
        };
        page.put(PLAIN, &format!(" -> {}", tree[id].path));
        if !shown.insert(id) {
            page.line(DIM, " (see above)");
            continue;
        }
        page.line(DIM, if tree[id].origin == Origin::Downloaded { " (downloaded)" } else { "" });
        write_providers(page, analysis, filter, id, &format!("{indent}  "));
        stack.extend(steps("module", &tree[id].calls, depth + 1));
    }
}

fn write_providers(page: &mut Page, analysis: &Analysis, filter: &ProviderFilter, id: ModuleId, indent: &str) {
    let facts = analysis.inputs.of(id);
    for (name, requirement) in filter.in_module(analysis, id) {
        let today = requirement.address_today(name, facts.engine);
        let line = format!("{indent}{name} = {} {}", facts.short(&today), constraint_text(requirement));
        page.put(PLAIN, line.trim_end()).put(DIM, &format!("  {}", requirement.at()));
        let note = match analysis.resolution.choice(id, name) {
            _ if requirement.is_explicit => String::new(),
            Some(choice) if choice.address == today => " (implied)".to_owned(),
            Some(choice) => format!(" (implied; should be {})", facts.short(&choice.address)),
            None => " (implied; source unknown)".to_owned(),
        };
        page.line(YELLOW, &note);
        for (_, at) in requirement.uses.iter().skip(1).take(page.limit(0)) {
            page.line(DIM, &format!("{indent}  also {at}"));
        }
    }
}
