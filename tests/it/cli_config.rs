//! The engine's CLI configuration and plugin directories, as each command reads them.

use crate::support::{
    LOCK, Sandbox, engines, legacy, lock, needs,
    registry::{Registry, package},
    requires,
};

const RC: &str = "../home/.terraformrc";

#[test]
fn a_provider_under_dev_overrides_is_not_asked_for_and_its_lock_entry_stays() {
    let entries = "demo = { source = \"acme/demo\", version = \"1.0.0\" }\ndraft = { source = \"acme/draft\" }";
    let sandbox = Sandbox::with(&[("main.tf", &requires(entries))]);
    let registry = Registry::public(&sandbox);
    registry.publish("acme/demo", "1.0.0");
    assert!(sandbox.run("check --format json").exits(1).rules().contains(&"unknown-provider".to_owned()));

    let methods = "dev_overrides {\n    \"acme/draft\" = \"/nowhere\"\n  }\n  direct {}";
    sandbox.append(RC, &format!("provider_installation {{\n  {methods}\n}}\n"));
    for command in ["lock", "check", "upgrade", "bump", "mirror build ../mirror", "mirror verify ../mirror ."] {
        assert!(sandbox.run(&format!("{command} --format json")).exits(0).rules().is_empty(), "{command}");
    }
    assert_eq!([sandbox.locked("."), sandbox.mirrored("../mirror")], [["acme/demo 1.0.0"]; 2]);
    sandbox.append(LOCK, &lock(&[("acme/draft", "0.1.0")]));
    sandbox.run("lock --upgrade --prune").exits(0);
    assert_eq!(sandbox.locked("."), ["acme/demo 1.0.0", "acme/draft 0.1.0"]);
}

#[test]
fn plugin_dirs_in_the_settings_serve_every_command_and_need_not_exist() {
    let sandbox = Sandbox::with(&[("app/main.tf", &needs("acme/inhouse", "~> 1.0"))]);
    let _registry = Registry::public(&sandbox);
    sandbox.run("check").exits(1).says("plugin-dirs");
    sandbox.write("provup.toml", "plugin-dirs = [\"plugins\", \"absent\"]\nplatforms = [\"linux_amd64\"]\n");
    let zip = "plugins/registry.terraform.io/acme/inhouse/terraform-provider-inhouse_1.1.0_linux_amd64.zip";
    sandbox.write(zip, package("acme/inhouse", "1.1.0", "linux_amd64"));
    sandbox.shell("cd app; $PROVUP lock; $PROVUP check --fail-on warning; $PROVUP mirror build ../../mirror").exits(0);
    assert_eq!([sandbox.locked("app"), sandbox.mirrored("../mirror")], [["acme/inhouse 1.1.0"]; 2]);
}

#[test]
fn a_method_that_is_not_read_is_a_warning_for_check_and_an_error_where_a_package_is_needed() {
    let sandbox = Sandbox::with(&[("main.tf", &needs("acme/demo", "1.0.0"))]);
    let registry = Registry::public(&sandbox);
    let method = "oci_mirror {\n    repository_template = \"example.com/${namespace}/${type}\"\n  }";
    sandbox.append(RC, &format!("provider_installation {{\n  {method}\n}}\n"));
    for (command, status) in [("check", 0), ("lock", 1), ("mirror build ../mirror", 1)] {
        let run = sandbox.run(&format!("{command} --engine tofu --format json")).exits(status).says("oci_mirror");
        assert_eq!(run.findings(), ["unread-method main.tf:3"], "{command}");
    }
    assert!(registry.take_paths().is_empty());
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn roots_take_turns_when_the_setting_gives_them_one_plugin_cache() {
    let sandbox = legacy::root("");
    sandbox
        .shell("mkdir ../root ../plugin-cache; mv ./* ../root; for name in a b c; do cp -R ../root $name; done")
        .exits(0);
    let log = sandbox.path("../log");
    let engine = engines::path(engines::TERRAFORM);
    let noting = format!(
        "#!/bin/sh\necho in >>'{log}'\n'{engine}' \"$@\"\nstatus=$?\necho out >>'{log}'\nexit $status\n",
        log = log.display(),
        engine = engine.display(),
    );
    sandbox.write_program("../bin/terraform", noting);
    sandbox.write(RC, "plugin_cache_dir = \"$HOME/../plugin-cache\"\n");
    let run = sandbox.run("verify a b c --offline --jobs 3 --engine-path ../bin/terraform --format json");
    assert_eq!(run.list("plans").len(), 3);
    assert!(!sandbox.files_in("../plugin-cache").is_empty());
    assert!(!sandbox.read("../log").contains("in\nin"), "two engines ran at once");
}
