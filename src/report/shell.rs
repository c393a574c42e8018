//! Commands for a POSIX shell. Every path and workspace name stays one word.

use crate::{
    engine::terragrunt::Flags,
    os::paths,
    plan::state::replace::{Replacement, StatePlan},
    syntax::config::Backend,
    tree::{Root, Tree},
};

const HIDDEN: &str = "mkdir -p .provup && chmod 700 .provup && echo '*' >.provup/.gitignore";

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

/// The engine's program, as a unit's runner is to be told.
pub fn engine_of(root: &Root) -> &str {
    let named = root.unit().and_then(|unit| unit.binary.as_deref());
    named.filter(|binary| binary.contains(root.engine.program())).unwrap_or(root.engine.program())
}

/// The command that has the root's runner do `words`, which are quoted already.
fn through_runner(root: &Root, flags: Flags, words: &str) -> String {
    if root.unit().is_none() {
        return format!("{} {words}", root.engine);
    }
    let engine = quote(engine_of(root));
    let (before, after) = flags.around(&engine);
    // Only `init` would set up the backend's bucket.
    let variables = flags.without_bootstrap().iter().filter(|_| words.starts_with("init"));
    let variables: String = variables.map(|(name, value)| format!("{name}={value} ")).collect();
    variables + &[vec!["terragrunt"], before, vec![words], after].concat().join(" ")
}

/// The commands for the states of one root. Each line stands by itself, so any can be pasted alone.
pub fn commands(tree: &Tree, states: &[&StatePlan], flags: Flags) -> Vec<String> {
    let Some(root) = states.first().map(|state| &tree[state.root]) else { return Vec::new() };
    let has_workspaces = root.states.iter().any(|state| state.workspace != "default");
    let preparation = root.preparation(&tree[root.module], false);
    let mut lines = Vec::from_iter(preparation.map(|step| through_runner(root, flags, step)));
    for state in states {
        let workspace = state.workspace.as_ref().filter(|_| has_workspaces);
        let select = workspace.map(|name| format!("TF_WORKSPACE={} ", quote(name))).unwrap_or_default();
        let mut options =
            Vec::from_iter(workspace.and_then(|name| root.engine_backup(name)).map(|option| quote(&option)));
        // Terragrunt runs the engine in a copy of the unit, so its local state is named outright.
        let file = state.path.as_ref().filter(|_| root.unit().is_some());
        let file = file.map(|path| paths::relative(&paths::joined(&tree.cwd, &**path), &root.dir));
        if let Some(file) = &file {
            lines.push(format!("{HIDDEN} && mkdir -p .provup/replaced"));
            options = vec![
                format!("-state=\"$PWD\"/{}", quote(file)),
                "-backup=\"$PWD\"/.provup/replaced/state.backup".to_owned(),
            ];
        }
        let options: String = options.into_iter().map(|option| option + " ").collect();
        let command = |Replacement { from, to, .. }: &Replacement| {
            select.clone() + &through_runner(root, flags, &format!("state replace-provider {options}{from} {to}"))
        };
        lines.extend(state.replace.iter().map(command));
        lines.extend(hide_backups(root, state).filter(|_| file.is_none()));
    }
    lines.iter().map(|line| run_in(&root.path, line)).collect()
}
