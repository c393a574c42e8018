//! Roots that share remote modules.

use std::time::Duration;

use super::{
    code::module_files,
    measure::{Outcome, Scenario, faster, time},
};
use crate::support::{Sandbox, engines, module, registry::Registry, repository::Repository, requires};

pub const SCENARIOS: &[Scenario] = &[("lock-modules", lock), ("check-modules", check)];

const ROOTS: usize = 30;
const MODULES: usize = 10;
const PROVIDERS: [&str; 3] = ["a", "b", "c"];

fn shared_module(index: usize) -> Vec<(&'static str, String)> {
    let names = [index, index + 1].map(|index| PROVIDERS[index % PROVIDERS.len()]);
    let entries = names.map(|name| format!("{name} = {{ source = \"acme/{name}\", version = \">= 0.{index}\" }}"));
    [module_files(names), vec![("versions.tf", requires(&entries.join("\n")))]].concat()
}

/// Every root calls every module. `call` writes the call of one.
fn write_roots(sandbox: &Sandbox, call: impl Fn(&str) -> String) {
    let code: String = (0..MODULES).map(|index| call(&format!("m{index}"))).collect();
    (0..ROOTS).for_each(|index| sandbox.write(&format!("r{index}/main.tf"), &code));
}

fn with_providers() -> (Sandbox, Registry) {
    let sandbox = Sandbox::new();
    let registry = Registry::public(&sandbox);
    PROVIDERS.iter().for_each(|name| registry.publish(&format!("acme/{name}"), "1.0.0"));
    (sandbox, registry)
}

/// The registry gives half of the modules as archives, and half as tags of git repositories.
fn with_remote_modules() -> (Sandbox, Registry) {
    let (sandbox, registry) = with_providers();
    for index in 0..MODULES {
        let source = format!("acme/m{index}/demo");
        let files = shared_module(index);
        let files: Vec<_> = files.iter().map(|(name, text)| (*name, text.as_str())).collect();
        if index % 2 == 0 {
            registry.publish_module(&source, "1.0.0", &files);
        } else {
            let repository = Repository::new(&sandbox, &format!("m{index}"));
            repository.release(&sandbox, "v1.0.0", &files);
            registry.publish_module_at(&source, "1.0.0", &format!("{}?ref=v1.0.0", repository.source()));
        }
    }
    write_roots(&sandbox, |name| module(name, &format!("acme/{name}/demo"), "~> 1.0"));
    (sandbox, registry)
}

fn with_local_modules() -> (Sandbox, Registry) {
    let (sandbox, registry) = with_providers();
    for index in 0..MODULES {
        shared_module(index).iter().for_each(|(name, text)| sandbox.write(&format!("shared/m{index}/{name}"), text));
    }
    write_roots(&sandbox, |name| module(name, &format!("../shared/{name}"), ""));
    (sandbox, registry)
}

fn lock() -> Outcome {
    let (mut sandbox, registry) = with_remote_modules();
    sandbox.use_engine(engines::TERRAFORM);
    registry.delay(Duration::from_millis(20));
    let reset = "rm -rf ../home/.cache ./*/.terraform ./*/.terraform.lock.hcl";
    let each_root = "for root in ./*; do terraform -chdir=$root get; terraform -chdir=$root providers lock; done";
    let theirs = time(&sandbox, 1, reset, each_root, 0);
    sandbox.shell("rm -rf ./*/.terraform").exits(0);
    let written = sandbox.snapshot();
    let ours = time(&sandbox, 5, reset, "exec $PROVUP lock --fail-on warning", 0);
    assert!(sandbox.snapshot() == written, "the lock files differ");
    faster(ours, theirs, 20.0)
}

fn check() -> Outcome {
    let measure = |(sandbox, _registry): (Sandbox, Registry)| {
        sandbox.run("lock").exits(0);
        // A module that the cache lacked would be a warning.
        time(&sandbox, 21, "", "exec $PROVUP check --offline --fail-on warning", 0)
    };
    let remote = measure(with_remote_modules());
    let local = measure(with_local_modules());
    let figures =
        format!("{:.1} ms against {:.1} ms: {:.2} times local modules", remote * 1e3, local * 1e3, remote / local);
    (format!("{figures} (target 2)"), remote <= 2.0 * local)
}
