//! `state plan --format script`: one POSIX script that backs up, stops at the first failure,
//! and is safe to run twice. No user's text stands outside quotes, or in a comment.

use std::{ffi::OsString, fmt::Write};

use sha2::{Digest, Sha256};

use super::shell::{directory, quote};
use crate::{os::paths, plan::state::replace::StatePlan, tree::Tree};

const FUNCTIONS: &str = r#"
# Runs `init` or `get`. A failure on a legacy address is the one that this script cures.
prepare() {
  if ! output=$("$engine" "$@" -no-color 2>&1); then
    case $output in
      *"legacy provider"*) ;;
      *) printf '%s\n' "$output" >&2; return 1 ;;
    esac
  fi
}

# back_up WORKSPACE [FILE]: the first copy is never overwritten.
back_up() (
  umask 077
  mkdir -p "$backups"
  echo '*' >.provup/.gitignore
  copy=$backups/$(printf '%s' "$1" | tr / _).tfstate
  if [ ! -e "$copy" ]; then
    if [ $# -gt 1 ]; then cat <"$2"; else TF_WORKSPACE=$1 "$engine" state pull; fi >"$copy.part"
    mv "$copy.part" "$copy"
  fi
)

# replace WORKSPACE [OPTION] FROM TO: does nothing if the state has no FROM.
replace() (
  export TF_WORKSPACE="$1"
  shift
  "$engine" state replace-provider -auto-approve -lock=true "$@"
)

# Prints the backend's workspaces, one a line.
workspaces() {
  if output=$("$engine" workspace list -no-color 2>&1); then
    printf '%s\n' "$output" | sed -n 's/^[* ] \([^ ][^ ]*\)$/\1/p'
  else
    case $output in
      *"workspaces not supported"*) echo default ;;
      *) printf '%s\n' "$output" >&2; return 1 ;;
    esac
  fi
}
"#;

/// `is_loose` says that each state is a file that belongs to no backend.
pub fn write(tree: &Tree, states: &[StatePlan], program: &str, backend_config: &[OsString], is_loose: bool) -> String {
    let pending: Vec<_> = states.iter().filter(|state| !state.replace.is_empty()).collect();
    let mut body = String::new();
    for states in pending.chunk_by(|a, b| a.root == b.root) {
        let root = &tree[states[0].root];
        let _ = writeln!(body, "\n(\n  cd {}", directory(&root.path));
        if let Some(step) = root.preparation(&tree[root.module], !backend_config.is_empty()) {
            let settings = backend_config.iter().filter(|_| root.backend.is_some());
            let options: String = settings
                .map(|setting| format!(" {}", quote(&format!("-backend-config={}", setting.display()))))
                .collect();
            let _ = writeln!(body, "  prepare {step}{options}");
        }
        if let Some((name, value)) = root.lock_file().and_then(|lock| lock.exemption(root.engine)) {
            let _ = writeln!(
                body,
                "  # The state commands start no provider, so the locked ones need not be installed.\n  export {name}={}",
                quote(&value)
            );
        }
        let file = |state: &StatePlan| {
            state.path.as_ref().map(|path| paths::relative(&paths::joined(&tree.cwd, &**path), &root.dir))
        };
        for state in states.iter().filter(|state| state.workspace.is_some()) {
            let from = file(state).map(|file| format!(" {}", quote(&file))).unwrap_or_default();
            let _ = writeln!(body, "  back_up {}{from}", quote(state.workspace.as_deref().unwrap_or_default()));
        }
        for state in states {
            let (workspace, indent) =
                state.workspace.as_ref().map_or(("\"$name\"".to_owned(), "    "), |name| (quote(name), "  "));
            if state.workspace.is_none() {
                body += "  names=$(workspaces)\n  for name in $names; do\n    back_up \"$name\"\n    grep -q '\"resources\"' \"$backups/$name.tfstate\" || continue\n";
            }
            let backup = || root.engine_backup(state.workspace.as_ref()?);
            let option = file(state).filter(|_| is_loose).map(|file| format!("-state={file}")).or_else(backup);
            let option = option.map(|option| format!(" {}", quote(&option))).unwrap_or_default();
            for step in &state.replace {
                let _ = writeln!(
                    body,
                    "{indent}replace {workspace}{option} {} {}",
                    quote(&step.from.to_string()),
                    quote(&step.to.to_string())
                );
            }
            if state.workspace.is_none() {
                body += "  done\n";
            }
        }
        body += ")\n";
    }
    // Another migration is another script, and gets backups of its own.
    let id = &format!("{:x}", Sha256::digest(&body))[..8];
    format!(
        "#!/bin/sh\n# Written by `provup state plan`. Run it from the directory where that was run.\nset -euf\nunset CDPATH\n\
         export TF_INPUT=0\nengine={}\nbackups=.provup/backups/script-{id}\n{FUNCTIONS}{body}",
        quote(program)
    )
}
