//! `state plan --format script`: one POSIX script that backs up, stops at the first failure,
//! and is safe to run twice. No user's text stands outside quotes, or in a comment.

use std::{ffi::OsString, fmt::Write, path::PathBuf};

use sha2::{Digest, Sha256};

use super::shell::{directory, engine_of, quote};
use crate::{
    engine::{
        program::Program,
        terragrunt::Flags,
        variables::{Variables, WORKSPACE},
    },
    os::paths,
    plan::state::replace::StatePlan,
    tree::{Root, Tree},
};

const FUNCTIONS: &str = r#"
# went_wrong OUTPUT: Terragrunt exits 0 from a unit that it skips, and a wrapper may after any failure.
went_wrong() {
  printf '%s\n' "$1" | grep -q -e '^Error[: ]' -e '^Failed to ' -e 'Early exit in terragrunt' -e 'due to skip = true'
}

# Runs `init` or `get`. A failure on a legacy address is the one that this script cures.
prepare() {
  output=$(run "$@" -no-color 2>&1) && failed= || failed=1
  case $output in
    *"legacy provider"*) return ;;
    *"successfully initialized"*) ;;
    *) if went_wrong "$output"; then failed=1; fi ;;
  esac
  if [ -n "$failed" ]; then printf '%s\n' "$output" >&2; return 1; fi
}

# pull FILE: it stays empty only for a workspace with no state.
pull() {
  errors=$(run 'state pull' -no-color 2>&1 >"$1") && failed= || failed=1
  keep_state "$1"
  if [ ! -s "$1" ] && went_wrong "$errors"; then failed=1; fi
  if [ -n "$failed" ]; then printf '%s\n' "$errors" >&2; return 1; fi
}

lineage() {
  head -c 4096 "$1" | sed -n 's/.*"lineage": *"\([^"]*\)".*/\1/p' | head -n 1
}

# back_up WORKSPACE [FILE]: the first copy of a state is never overwritten. Leaves its path in $copy.
back_up() {
  (umask 077 && mkdir -p "$backups" .provup/replaced)
  chmod 700 .provup
  echo '*' >.provup/.gitignore
  copy=$backups/$(printf '%s' "$1" | tr / _).tfstate
  part=$copy.part
  (
    umask 077
    export TF_WORKSPACE="$1"
    if [ $# -gt 1 ]; then cat <"$2" >"$part"; else pull "$part"; fi
  )
  # The root may have been set up for another backend since the last run.
  if [ -e "$copy" ] && [ "$(lineage "$copy")" != "$(lineage "$part")" ]; then
    copy=$backups-$(lineage "$part" | cksum | cut -d ' ' -f 1)/${copy##*/}
    mkdir -p "${copy%/*}"
  fi
  if [ -e "$copy" ]; then rm "$part"; else mv "$part" "$copy"; fi
}

# replace WORKSPACE [OPTION] FROM TO: does nothing if the state has no FROM.
replace() (
  umask 077
  export TF_WORKSPACE="$1"
  backup=$PWD/.provup/replaced/$(printf '%s' "$1" | tr / _).tfstate
  shift
  run 'state replace-provider' -auto-approve -lock=true -backup="$backup" "$@"
)

# Prints the backend's workspaces, one a line.
workspaces() {
  output=$(run 'workspace list' -no-color 2>&1) && names=$output || names=
  names=$(printf '%s\n' "$names" | sed -n 's/^[* ] \([^ ][^ ]*\)$/\1/p')
  case $output in *"workspaces not supported"*) names=default ;; esac
  if [ -z "$names" ]; then printf '%s\n' "$output" >&2; return 1; fi
  printf '%s\n' "$names"
}

# keep_state FILE: drops what a wrapper, hooks and run_cmd printed around a pulled state.
keep_state() (
  umask 077
  awk 'done { next }
    inside { print; done = ($0 == "}"); next }
    /\{"version":.*"lineage"/ { print substr($0, index($0, "{\"version\":")); done = 1; next }
    /\{$/ { head = "{\n"; next }
    { head = head $0 "\n" }
    /^ *"lineage":/ { printf "%s", head; inside = 1 }' "$1" >"$1.clean"
  mv "$1.clean" "$1"
)
"#;

const ONE_WORKSPACE: &str = r#"  if [ "$(workspaces)" != default ]; then
    echo "error: $PWD has several workspaces, and sets TF_WORKSPACE itself" >&2
    exit 1
  fi
"#;

const EACH_WORKSPACE: &str = r#"  names=$(workspaces)
  for name in $names; do
    back_up "$name"
    grep -q '"resources"' "$copy" || continue
"#;

pub struct Script<'a> {
    /// The program that the user named. It runs the roots of its engine.
    pub program: Option<Program>,
    /// The Terragrunt that the user named.
    pub terragrunt: Option<PathBuf>,
    pub backend_config: &'a [OsString],
    pub variables: &'a Variables,
    /// Whether each state is a file that belongs to no backend.
    pub is_loose: bool,
}

impl Script<'_> {
    pub fn write(&self, tree: &Tree, states: &[StatePlan]) -> String {
        let pending: Vec<_> = states.iter().filter(|state| !state.replace.is_empty()).collect();
        let mut by_root: Vec<_> = pending.chunk_by(|a, b| a.root == b.root).collect();
        tree.put_dependencies_first(&mut by_root, |states| states[0].root);
        let body: String = by_root.into_iter().map(|states| self.root(tree, states)).collect();
        let has_units = pending.iter().any(|state| tree[state.root].unit().is_some());
        let for_units = if has_units { self.unit_function() } else { String::new() };
        // Another migration is another script, and gets backups of its own.
        let id = &format!("{:x}", Sha256::digest(&body))[..8];
        format!(
            "#!/bin/sh\n# Written by `provup state plan`. Run it from the directory where that was run.\nset -euf\n\
             unset CDPATH unit_engine\nexport TF_INPUT=0\nbackups=.provup/backups/script-{id}\n{}{FUNCTIONS}{for_units}{body}",
            self.run_function()
        )
    }

    /// A variable's value is never printed, so the script takes it from the environment.
    fn run_function(&self) -> String {
        let mut text = String::new();
        let mut options = String::new();
        // Each option goes before the others, so the last comes first.
        for name in self.variables.values.iter().rev().map(|assignment| &assignment.name) {
            let source = quote(&format!("TF_VAR_{name}"));
            let _ = writeln!(text, "printenv {source} >/dev/null || {{ echo error: set {source} first >&2; exit 1; }}");
            let _ = writeln!(options, "    set -- {}\"$(printenv {source})\" \"$@\"", quote(&format!("-var={name}=")));
        }
        for pattern in self.variables.files.iter().rev() {
            let parts: Vec<_> = pattern.split(WORKSPACE).map(quote).collect();
            let _ = writeln!(options, "    file={}", parts.join("\"${TF_WORKSPACE:-$(\"$engine\" workspace show)}\""));
            options += "    if [ -f \"$top/$file\" ]; then file=$top/$file; fi\n";
            options += "    if [ -f \"$file\" ]; then set -- \"-var-file=$file\" \"$@\"; fi\n";
        }
        if !options.is_empty() {
            text += "top=$PWD\n";
            options = format!(
                "  if \"${{unit_engine:-$engine}}\" $words -help 2>&1 | grep -q -e -var-file; then\n{options}  fi\n"
            );
        }
        format!(
            "{text}\n# run 'COMMAND' [ARGUMENT...]\nrun() (\n  words=$1\n  shift\n{options}  \"$engine\" $words \"$@\"\n)\n"
        )
    }

    /// Terragrunt's flags are chosen when the script runs, which may be on another machine.
    fn unit_function(&self) -> String {
        let terragrunt =
            self.terragrunt.as_ref().map_or("terragrunt".to_owned(), |path| quote(&path.to_string_lossy()));
        let [prefixed, without_run, current] = [Flags::Prefixed, Flags::WithoutRun, Flags::Current].map(|flags| {
            let variables = flags.unattended().map(|(name, value)| format!("{name}={value} ")).collect::<String>();
            let (before, after) = flags.around("\"$unit_engine\"");
            format!(
                "    {variables}\\\n      {}",
                [vec![&*terragrunt], before, vec!["\"$@\""], after].concat().join(" ")
            )
        });
        let (prefixed_sign, experiment_sign) = (Flags::PREFIXED_SIGN, quote(Flags::EXPERIMENT_SIGN));
        format!(
            "\n# Runs the engine through Terragrunt, whose release may differ from unit to unit.\nin_unit() {{\n  \
             if {terragrunt} --help 2>&1 | grep -q -e {prefixed_sign}; then\n{prefixed}\n  \
             elif {terragrunt} run 2>&1 | grep -q {experiment_sign}; then\n{without_run}\n  \
             else\n{current}\n  fi\n}}\n"
        )
    }

    fn program_for(&self, root: &Root) -> String {
        let named = self.program.as_ref().filter(|program| program.engine == root.engine);
        named.map_or(engine_of(root).to_owned(), |program| program.path.display().to_string())
    }

    /// The subshell for the states of one root.
    fn root(&self, tree: &Tree, states: &[&StatePlan]) -> String {
        let root = &tree[states[0].root];
        let program = quote(&self.program_for(root));
        let engine = if root.unit().is_some() { format!("in_unit unit_engine={program}") } else { program };
        let mut text = format!("\n(\n  cd {}\n  engine={engine}\n", directory(&root.path));
        if let Some(step) = root.preparation(&tree[root.module], !self.backend_config.is_empty()) {
            let settings = self.backend_config.iter().filter(|_| root.backend.is_some() && root.unit().is_none());
            let options: String = settings
                .map(|setting| format!(" {}", quote(&format!("-backend-config={}", setting.display()))))
                .collect();
            let _ = writeln!(text, "  prepare {step}{options}");
        }
        if let Some((name, value)) = root.lock_file().and_then(|lock| lock.exemption(root.engine)) {
            text += "  # The state commands start no provider, so the locked ones need not be installed.\n";
            let _ = writeln!(text, "  export {name}={}", quote(&value));
        }
        if root.unit().is_some_and(|unit| unit.sets_workspace) && root.remote_backend().is_some() {
            text += ONE_WORKSPACE;
        }
        let file = |state: &StatePlan| {
            state.path.as_ref().map(|path| paths::relative(&paths::joined(&tree.cwd, &**path), &root.dir))
        };
        for state in states {
            if let Some(workspace) = &state.workspace {
                let from = file(state).map(|file| format!(" {}", quote(&file))).unwrap_or_default();
                let _ = writeln!(text, "  back_up {}{from}", quote(workspace));
            }
        }
        for state in states {
            let option = match file(state) {
                // Terragrunt runs the engine in a copy of the unit.
                Some(file) if root.unit().is_some() => format!("-state=\"$PWD\"/{} ", quote(&file)),
                Some(file) if self.is_loose => quote(&format!("-state={file}")) + " ",
                _ => String::new(),
            };
            let steps = |start: &str| -> String {
                let pairs =
                    state.replace.iter().map(|step| [&step.from, &step.to].map(|address| quote(&address.to_string())));
                pairs.map(|[from, to]| format!("{start} {option}{from} {to}\n")).collect()
            };
            text += &match &state.workspace {
                Some(workspace) => steps(&format!("  replace {}", quote(workspace))),
                None => format!("{EACH_WORKSPACE}{}  done\n", steps("    replace \"$name\"")),
            };
        }
        text + ")\n"
    }
}
