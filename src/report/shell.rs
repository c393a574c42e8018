//! Commands for a POSIX shell. Every path and workspace name stays one word.

use crate::{
    plan::state::replace::{Replacement, StatePlan},
    syntax::config::Backend,
    tree::{Root, Runner, Tree},
};

pub fn quote(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./:@+,=".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A directory as `cd` takes it: never as an option.
pub fn directory(path: &str) -> String {
    quote(&if path.starts_with('-') { format!("./{path}") } else { path.to_owned() })
}

fn run_in(dir: &str, command: &str) -> String {
    if dir == "." { command.to_owned() } else { format!("(cd {} && {command})", directory(dir)) }
}

/// The engine leaves copies of a local state beside the code, for all to read. This moves them out of sight.
fn hide_backups(root: &Root, state: &StatePlan) -> Option<String> {
    let workspace = state.workspace.as_ref().filter(|_| state.unread.is_none())?;
    let dir = match &root.backend {
        _ if workspace == "default" => String::new(),
        Some(Backend::Local { workspace_dir: Some(dir), .. }) => directory(&format!("{dir}/{workspace}/")),
        _ => quote(&format!("terraform.tfstate.d/{workspace}/")),
    };
    let to = quote(&format!(".provup/replaced/{workspace}"));
    Some(format!(
        "mkdir -p {to} && chmod 700 .provup && echo '*' >.provup/.gitignore && mv {dir}terraform.tfstate.*.backup {to}"
    ))
}

/// The commands for the states of one root. Each line stands by itself, so any can be pasted alone.
pub fn commands(tree: &Tree, states: &[&StatePlan]) -> Vec<String> {
    let Some(root) = states.first().map(|state| &tree[state.root]) else { return Vec::new() };
    let (program, dirs) = if root.has_terragrunt_states {
        let units = tree
            .roots_of(root.module)
            .iter()
            .filter(|unit| unit.runner == Runner::Terragrunt && unit.has_terragrunt_states);
        ("terragrunt", units.map(|unit| &unit.path).collect())
    } else {
        (root.engine.program(), vec![&root.path])
    };
    let has_workspaces = root.states.iter().any(|state| state.workspace != "default");
    let preparation = root.preparation(&tree[root.module], false);
    let mut lines = Vec::new();
    for dir in dirs {
        lines.extend(preparation.map(|step| run_in(dir, &format!("{program} {step}"))));
        for state in states {
            let workspace = state.workspace.as_ref().filter(|_| has_workspaces);
            let select = workspace.map(|name| format!("TF_WORKSPACE={} ", quote(name))).unwrap_or_default();
            let backup = workspace
                .and_then(|name| root.engine_backup(name))
                .map(|option| quote(&option) + " ")
                .unwrap_or_default();
            let command = |Replacement { from, to, .. }: &Replacement| {
                format!("{select}{program} state replace-provider {backup}{from} {to}")
            };
            lines.extend(state.replace.iter().map(|replacement| run_in(dir, &command(replacement))));
            lines.extend(hide_backups(root, state).map(|command| run_in(dir, &command)));
        }
    }
    lines
}
