//! The text of `provup scan`: each root as a tree of calls, with the line that asks for each provider.

use std::collections::HashSet;

use super::{
    json::constraint_text,
    text::{BOLD, CYAN, DIM, PLAIN, Page, YELLOW},
};
use crate::{
    model::words::count,
    plan::{
        analysis::{Analysis, RootView},
        sources::filter::ProviderFilter,
    },
    tree::{ModuleId, Origin, Target},
};

pub fn write(page: &mut Page, analysis: &Analysis, filter: &ProviderFilter) {
    let tree = analysis.tree;
    // The modules that use a matching provider, or lead to one that does.
    let mut relevant = HashSet::new();
    for &id in tree.callers_first.iter().rev() {
        let mut callees = tree[id].callees();
        if filter.is_empty()
            || filter.in_module(analysis, id).next().is_some()
            || callees.any(|id| relevant.contains(&id))
        {
            relevant.insert(id);
        }
    }
    let roots: Vec<_> = analysis.roots.iter().filter(|view| relevant.contains(&view.root.module)).collect();
    for view in &roots {
        write_root(page, analysis, filter, view, &relevant);
    }
    page.gap();
    let users = tree.modules().filter(|(id, _)| filter.in_module(analysis, *id).next().is_some()).count();
    page.paragraph(&match filter.is_empty() {
        true => format!("{}, {}.", count(roots.len(), "root"), count(tree.len(), "module")),
        false if users == 0 => "No module asks for that provider.".to_owned(),
        false => format!("Asked for by {} of {}.", count(users, "module"), count(roots.len(), "root")),
    });
}

fn write_root(
    page: &mut Page,
    analysis: &Analysis,
    filter: &ProviderFilter,
    view: &RootView,
    relevant: &HashSet<ModuleId>,
) {
    let tree = analysis.tree;
    page.gap();
    let backend = view
        .root
        .has_terragrunt_states
        .then_some("terragrunt")
        .or(view.root.remote_backend())
        .map(|kind| format!(", {kind} backend"))
        .unwrap_or_default();
    page.put(BOLD, &view.root.path).line(DIM, &format!(" (root{backend})"));
    write_providers(page, analysis, filter, view.root.module, "  ");
    let mut shown = HashSet::from([view.root.module]);
    let mut stack: Vec<_> = view.module.calls.iter().rev().map(|call| (1, call)).collect();
    while let Some((depth, call)) = stack.pop() {
        let callee = call.callee_in(view.root.id);
        if !callee.map_or(filter.is_empty(), |id| relevant.contains(&id)) {
            continue;
        }
        let indent = "  ".repeat(depth);
        page.put(CYAN, &format!("{indent}module.{}", call.name));
        let Some(id) = callee else {
            page.line(
                DIM,
                if matches!(call.target, Target::Remote(_)) { " (remote, not downloaded)" } else { " (not followed)" },
            );
            continue;
        };
        page.put(PLAIN, &format!(" -> {}", tree[id].path));
        if !shown.insert(id) {
            page.line(DIM, " (see above)");
            continue;
        }
        page.line(DIM, if tree[id].origin == Origin::Downloaded { " (downloaded)" } else { "" });
        write_providers(page, analysis, filter, id, &format!("{indent}  "));
        stack.extend(tree[id].calls.iter().rev().map(|call| (depth + 1, call)));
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
