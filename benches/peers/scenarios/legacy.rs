//! `upgrade` and `check` on a tree of 0.12.

use super::{
    code::{Files, module_files, old_module_files},
    measure::{EACH_MODULE, Outcome, Scenario, faster, time},
};
use crate::support::{Sandbox, calls, engines, registry::Registry, requires};

pub const SCENARIOS: &[Scenario] =
    &[("upgrade", upgrade), ("check", check), ("dry-run", dry_run), ("large-check", large_check)];

const LEGACY: [(&str, &str); 6] = [
    ("aws", "hashicorp/aws"),
    ("random", "hashicorp/random"),
    ("null", "hashicorp/null"),
    ("tls", "hashicorp/tls"),
    ("cloudflare", "cloudflare/cloudflare"),
    ("datadog", "datadog/datadog"),
];

/// A 0.12 tree of roots with three children each. A module has five files, about 9 kB in all.
fn legacy_tree(modules: usize) -> Sandbox {
    tree_of(modules, |providers, _| module_files(providers))
}

/// `files` gets the two providers of a module, and its number.
fn tree_of(modules: usize, files: fn([&str; 2], usize) -> Files) -> Sandbox {
    let sandbox = Sandbox::new();
    for index in 0..modules {
        let dir = format!("stack{}{}", index / 4, ["", "/modules/a", "/modules/b", "/modules/c"][index % 4]);
        let [first, second] = [LEGACY[index % 6].0, LEGACY[(index + 1) % 6].0];
        for (name, text) in files([first, second], index) {
            sandbox.write(&format!("{dir}/{name}"), text);
        }
        if index % 4 == 0 {
            let children = ["a", "b", "c"].map(|name| calls(&format!("./modules/{name}")));
            sandbox.append(&format!("{dir}/main.tf"), &children.concat());
        }
        sandbox.write(&format!("{dir}/versions.tf"), requires(&format!("{first} = \">= 2.0\"")));
    }
    sandbox
}

fn against_cat(sandbox: &Sandbox, line: &str, status: i32, target: f64) -> Outcome {
    let (ours, cat) =
        (time(sandbox, 11, "", line, status), time(sandbox, 11, "", "find . -name '*.tf' -print0 | xargs -0 cat", 0));
    (
        format!("{:.1} ms against {:.1} ms: {:.2} times cat (target {target})", ours * 1e3, cat * 1e3, ours / cat),
        ours / cat <= target,
    )
}

fn upgrade() -> Outcome {
    let mut sandbox = legacy_tree(80);
    sandbox.use_engine(engines::FIRST);
    let registry = Registry::public(&sandbox);
    LEGACY.iter().for_each(|(_, id)| registry.legacy(id, None, &["2.99.0"]));
    // ext4 without a journal passes over every inode that was freed nearby in the last minutes, whenever it makes a
    // file. So nothing is deleted between runs, and `+T` asks for each copy to lie apart from earlier files.
    sandbox.shell("cp -R . ../original; chattr +T .. || true").exits(0);
    let reset = "tree=$PWD; cd ..; mv \"$tree\" \"$(mktemp -d used.XXXXXX)\"; \
                 copy=$(mktemp -d copy.XXXXXX); cp -R original/. $copy; mv $copy \"$tree\"; sync";
    let theirs =
        time(&sandbox, 3, reset, &format!("{EACH_MODULE} terraform 0.13upgrade -yes \"${{file%/*}}\"; done"), 0);
    faster(time(&sandbox, 11, reset, "exec $PROVUP upgrade --offline", 0), theirs, 100.0)
}

fn check() -> Outcome {
    let sandbox = legacy_tree(80);
    let tflint =
        format!("{} --recursive --only=terraform_required_providers", engines::installed("tflint", "tflint").display());
    faster(time(&sandbox, 21, "", "exec $PROVUP check --offline", 1), time(&sandbox, 3, "", &tflint, 2), 300.0)
}

fn dry_run() -> Outcome {
    against_cat(&legacy_tree(200), "exec $PROVUP upgrade --offline --dry-run", 0, 3.0)
}

fn large_check() -> Outcome {
    let sandbox = tree_of(2000, old_module_files);
    // With no cache at all, nothing would be looked up in it.
    sandbox.shell("mkdir -p ../cache/v1").exits(0);
    against_cat(&sandbox, "exec $PROVUP check --offline --format json --cache-dir ../cache", 1, 1.2)
}
