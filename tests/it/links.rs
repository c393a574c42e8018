//! No write follows a link out of PATH and its repository.

use crate::support::{LOCK, Sandbox, calls, legacy, lock, needs, registry::Registry, requires};

fn published(sandbox: &Sandbox) -> Registry {
    let registry = Registry::public(sandbox);
    registry.publish_all("acme/demo", &["1.0.0", "1.2.0"]);
    registry
}

#[test]
fn a_lock_file_is_written_through_a_link_only_inside_the_repository() {
    let text = lock(&[("acme/demo", "1.0.0")]);
    let code = needs("acme/demo", "~> 1.0");
    let sandbox = Sandbox::with(&[("app/main.tf", &code), ("../out/lock", &text), ("common/lock", &text)]);
    sandbox.git_init();
    let _registry = published(&sandbox);
    sandbox.link(&format!("app/{LOCK}"), "../../out/lock");
    assert_eq!(sandbox.run("lock --format json").exits(1).rules(), ["read-only-module"]);
    assert_eq!(sandbox.run("bump --format json").exits(0).rules(), ["left-behind"]);
    assert_eq!([sandbox.read("../out/lock"), sandbox.read("app/main.tf")], [text, code]);

    sandbox.remove(&format!("app/{LOCK}"));
    sandbox.link(&format!("app/{LOCK}"), "../common/lock");
    sandbox.run("bump app").exits(0);
    assert!(sandbox.path(&format!("app/{LOCK}")).is_symlink() && sandbox.read("common/lock").contains("1.2.0"));
}

#[test]
fn a_link_to_nothing_makes_no_file_outside() {
    for (name, command, code) in [
        (LOCK, "lock", needs("acme/demo", "")),
        ("versions.tf", "upgrade --map demo=acme/demo", "provider \"demo\" {}\n".to_owned()),
    ] {
        let sandbox = Sandbox::with(&[("main.tf", &code), ("../out/other", "")]);
        let _registry = published(&sandbox);
        sandbox.link(name, "../out/missing");
        sandbox.run(command).exits(1).says(name);
        assert_eq!(sandbox.files_in("../out"), ["other"]);
    }
}

#[test]
fn code_behind_a_link_that_leads_out_is_read_and_not_written() {
    let pin = requires("demo = \"1.0.0\"");
    let sandbox = Sandbox::with(&[
        ("dir/main.tf", &(needs("acme/demo", "") + &calls("./child"))),
        ("file/main.tf", ""),
        ("../out/child/main.tf", &pin),
        ("../out/versions.tf", &pin),
    ]);
    sandbox.git_init();
    sandbox.link("dir/child", "../../out/child");
    sandbox.link("file/versions.tf", "../../out/versions.tf");
    let _registry = published(&sandbox);
    let before = sandbox.snapshot_of("../out");
    for dir in ["dir", "file"] {
        let rules = sandbox.upgrade(&format!("{dir} --map demo=acme/demo")).exits(1).rules();
        assert!(rules.contains(&"read-only-module".to_owned()), "{dir}: {rules:?}");
    }
    assert!(sandbox.snapshot_of("../out") == before);
    before.keys().for_each(|file| sandbox.write(&format!("../out/{file}"), needs("acme/demo", "1.0.0")));
    let pinned = sandbox.snapshot_of("../out");
    assert_eq!(sandbox.run("bump --format json").exits(0).rules(), ["left-behind"; 2]);
    assert!(sandbox.snapshot_of("../out") == pinned);
}

#[test]
fn a_plugin_is_not_laid_out_through_a_link_that_leads_out() {
    let sandbox = Sandbox::with(&[("main.tf", "provider \"secret\" {}\n"), ("../out/other", "")]);
    sandbox.write_program("terraform-provider-secret_v1.0.0", "#!/bin/sh\n");
    sandbox.link("terraform.d", "../out");
    sandbox.run("upgrade --offline --map secret=example.com/it/secret").exits(1).says("terraform.d");
    assert_eq!(sandbox.files_in("../out"), ["other"]);
}

#[test]
fn pruning_removes_nothing_behind_a_link_in_the_mirror() {
    let sandbox = Sandbox::with(&[("main.tf", &needs("acme/demo", "1.2.0"))]);
    let registry = published(&sandbox);
    registry.publish("acme/old", "1.0.0");
    sandbox.run("mirror build ../out --provider acme/old").exits(0);
    sandbox.run("mirror build ../mirror --provider acme/demo@1.0.0").exits(0);
    sandbox.link("../mirror/registry.terraform.io/acme/old", sandbox.path("../out/registry.terraform.io/acme/old"));
    let before = sandbox.snapshot_of("../out");
    sandbox.run("mirror build ../mirror --prune").exits(0);
    assert_eq!(sandbox.mirrored("../mirror"), ["acme/demo 1.2.0"]);
    assert!(sandbox.snapshot_of("../out") == before);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_state_or_a_backup_directory_that_leads_out_is_neither_migrated_nor_restored() {
    for name in ["terraform.tfstate", ".provup"] {
        let sandbox = legacy::root("");
        sandbox.write("terraform.tfstate", legacy::sample());
        let move_out = format!("mkdir -p ../out .provup; mv {name} ../out/; ln -s ../out/{name} {name}");
        let refuses = |command: &str| {
            sandbox.shell(&move_out).exits(0);
            let before = (sandbox.snapshot_of("../out"), sandbox.read("terraform.tfstate"));
            sandbox.run(&format!("{command} --yes")).exits(1).says("link");
            assert!((sandbox.snapshot_of("../out"), sandbox.read("terraform.tfstate")) == before, "{command} {name}");
            sandbox.shell(&format!("rm {name}; mv ../out/{name} .")).exits(0);
            sandbox.run(&format!("{command} --yes")).exits(0);
        };
        refuses(legacy::APPLY);
        refuses(legacy::RESTORE);
    }
}
