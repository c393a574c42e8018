//! Nothing is removed from a lock file or a mirror on account of what was not read.

use crate::support::{LOCK, REMOTE_BACKEND, Sandbox, lock, module, needs, registry::Registry, state, tofu_lock};

const BOTH: [(&str, &str); 2] = [("acme/demo", "1.0.0"), ("acme/orphan", "1.0.0")];
const PRUNE: &str = "mirror build ../mirror --prune --format json";

fn demo(version: &str) -> String {
    needs("acme/demo", version)
}

fn published(sandbox: &Sandbox) -> Registry {
    let registry = Registry::public(sandbox);
    registry.publish_all("acme/demo", &["1.0.0", "1.1.0", "1.2.0"]);
    registry.publish_all("acme/orphan", &["1.0.0", "1.2.0"]);
    registry
}

/// Fills the mirror with every release of `acme/demo`.
fn stock(sandbox: &Sandbox, args: &str) {
    let providers = ["1.0.0", "1.1.0", "1.2.0"].map(|version| format!("--provider acme/demo@{version}")).join(" ");
    sandbox.run(&format!("mirror build ../mirror {providers} {args}")).exits(0);
}

#[test]
fn the_entries_of_a_root_with_an_unread_state_stay_and_are_mirrored_until_lock_prunes_them() {
    let encrypted = r#"{"serial":1,"lineage":"l","meta":{},"encrypted_data":"AA==","encryption_version":"v0"}"#;
    for unread in [("backend.tf", REMOTE_BACKEND), ("terraform.tfstate", encrypted)] {
        let sandbox = Sandbox::with(&[("main.tf", &demo("~> 1.0")), (LOCK, &lock(&BOTH)), unread]);
        let _registry = published(&sandbox);
        for command in ["lock", "lock --upgrade", "bump"] {
            sandbox.run(command).exits(0);
            assert_eq!(sandbox.locked(".")[1], "acme/orphan 1.0.0", "{command}");
        }
        sandbox.run(PRUNE).exits(0);
        assert_eq!(sandbox.mirrored("../mirror"), ["acme/demo 1.2.0", "acme/orphan 1.0.0"]);

        sandbox.run("lock --prune").exits(0);
        sandbox.run(PRUNE).exits(0);
        assert_eq!([sandbox.locked("."), sandbox.mirrored("../mirror")], [["acme/demo 1.2.0"]; 2]);
    }
}

#[test]
fn lock_prune_keeps_what_a_local_state_or_an_unread_module_may_need() {
    let unread = module("net", "acme/net/demo", "");
    let stored = state(&["registry.terraform.io/acme/orphan"]);
    for file in [("terraform.tfstate", &*stored), ("net.tf", &*unread)] {
        let sandbox = Sandbox::with(&[("main.tf", &demo("")), (LOCK, &lock(&BOTH)), file]);
        let _registry = published(&sandbox);
        sandbox.run("lock --prune").exits(0);
        assert_eq!(sandbox.locked("."), ["acme/demo 1.0.0", "acme/orphan 1.0.0"], "{}", file.0);
    }
}

#[test]
fn a_mirror_is_not_pruned_on_account_of_code_that_was_not_read() {
    let sandbox = Sandbox::with(&[("app/main.tf", &demo("1.2.0"))]);
    let _registry = published(&sandbox);
    stock(&sandbox, "");
    let full = sandbox.mirrored("../mirror");
    sandbox.run(&format!("{PRUNE} --provider acme/demo")).exits(0).says("no code was read");
    sandbox.write("other/main.tf", module("net", "acme/net/demo", ""));
    sandbox.run(PRUNE).exits(0).says("nothing was pruned");
    sandbox.git_init();
    sandbox.run(&format!("{PRUNE} app")).exits(0).says("what other needs is not wholly known");
    sandbox.write("other/main.tf", "{");
    sandbox.run(PRUNE).exits(1).says("nothing was pruned");
    sandbox.run(&format!("{PRUNE} app")).exits(0).says("nothing was pruned");
    assert_eq!(sandbox.mirrored("../mirror"), full);

    sandbox.remove("other");
    sandbox.run(&format!("{PRUNE} --dry-run")).exits(0);
    assert_eq!(sandbox.mirrored("../mirror"), full);
    sandbox.run(PRUNE).exits(0);
    assert_eq!(sandbox.mirrored("../mirror"), ["acme/demo 1.2.0"]);
}

#[test]
fn libraries_and_roots_that_are_excluded_or_outside_path_keep_their_releases() {
    for (dir, args) in [("other", "app"), ("other", "--exclude other"), ("modules/net", "")] {
        let sandbox = Sandbox::with(&[("app/main.tf", &demo("1.2.0")), (&format!("{dir}/main.tf"), &demo("1.0.0"))]);
        sandbox.git_init();
        let _registry = published(&sandbox);
        stock(&sandbox, "");
        sandbox.run(&format!("{PRUNE} {args}")).exits(0);
        assert_eq!(sandbox.mirrored("../mirror"), ["acme/demo 1.0.0", "acme/demo 1.2.0"], "{dir} {args}");
    }
}

#[test]
fn an_excluded_root_that_is_not_wholly_known_keeps_what_it_shows_and_holds_nothing_back() {
    let old = demo("1.0.0") + &module("net", "acme/net/demo", "");
    let sandbox = Sandbox::with(&[("app/main.tf", &demo("1.2.0")), ("old/main.tf", &old)]);
    sandbox.git_init();
    let _registry = published(&sandbox);
    stock(&sandbox, "");
    sandbox.run(&format!("{PRUNE} app")).exits(0).says("what old needs is not wholly known");
    sandbox.run(&format!("{PRUNE} app --exclude old")).exits(0);
    assert_eq!(sandbox.mirrored("../mirror"), ["acme/demo 1.0.0", "acme/demo 1.2.0"]);
}

#[test]
fn the_other_engines_host_is_pruned_only_when_a_root_under_path_runs_that_engine() {
    let sandbox = Sandbox::with(&[("app/main.tf", &demo("1.2.0"))]);
    let _registry = published(&sandbox);
    stock(&sandbox, "--engine tofu");
    sandbox.run(PRUNE).exits(0);
    assert_eq!(sandbox.mirrored("../mirror").len(), 4);
    sandbox.run("lock").exits(0);
    sandbox.write("tofu/main.tf", demo(""));
    sandbox.write(&format!("tofu/{LOCK}"), tofu_lock(&[("acme/demo", "1.1.0")]));
    sandbox.run(PRUNE).exits(0);
    assert_eq!(sandbox.mirrored("../mirror"), ["registry.opentofu.org/acme/demo 1.1.0", "acme/demo 1.2.0"]);
}
