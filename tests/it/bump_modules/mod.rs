//! The calls of remote modules: `bump --modules`, `module-blocks-upgrade`, `module-interface` and `outdated-module`.

mod blocking;
mod interface;
mod locks;
mod outdated;
mod raising;
mod units;

use serde_json::Value;

use crate::support::{Run, Sandbox, registry::Registry};

const NET: &str = "acme/net/aws";

fn estate(files: &[(&str, &str)]) -> (Sandbox, Registry) {
    let sandbox = Sandbox::with(files);
    let registry = Registry::public(&sandbox);
    (sandbox, registry)
}

/// Publishes each of `versions` with the same `main.tf`.
fn release(registry: &Registry, source: &str, versions: &str, code: &str) {
    versions.split(' ').for_each(|version| registry.publish_module(source, version, &[("main.tf", code)]));
}

/// `from to` for each call of a bump.
fn steps(run: &Run) -> Vec<String> {
    let show = |step: Value| ["from", "to"].map(|key| step[key].as_str().unwrap()).join(" ");
    run.list("modules").into_iter().map(show).collect()
}

/// Runs a bump, and checks that a dry run first names the same and writes nothing, and that a second changes nothing.
#[track_caller]
fn bump(sandbox: &Sandbox, args: &str) -> Run {
    let args = format!("bump --format json {args}");
    let before = sandbox.snapshot();
    let dry = sandbox.run(&format!("{args} --dry-run"));
    assert!(sandbox.snapshot() == before, "a dry run changed files");
    let (run, after) = (sandbox.run(&args), sandbox.snapshot());
    assert_eq!((&dry.out, dry.code), (&run.out, run.code));
    sandbox.run(&args);
    assert!(sandbox.snapshot() == after, "a second run changed files");
    run
}
