//! Releases that are listed and cannot be installed, or are locked and no longer listed.

use serde_json::json;

use crate::support::{
    LOCK, Sandbox, lock, needs,
    registry::{PLATFORMS, Registry},
    server::Response,
};

const CHECK: &str = "check --format json";

fn project(constraint: &str) -> (Sandbox, Registry) {
    let sandbox = Sandbox::with(&[("main.tf", &needs("acme/demo", constraint))]);
    let registry = Registry::public(&sandbox);
    registry.publish_all("acme/demo", &["1.0.0", "1.1.0", "1.2.0"]);
    (sandbox, registry)
}

fn make_newest_speak_protocol_4(registry: &Registry) {
    registry.edit("/v1/providers/acme/demo/versions", |list| list["versions"][0]["protocols"] = json!(["4.0"]));
}

fn remove_files_of_newest(registry: &Registry) {
    for file in PLATFORMS.map(|platform| format!("{platform}.zip")).into_iter().chain(["SUMS".to_owned()]) {
        registry.respond(&format!("/files/acme/demo/1.2.0/{file}"), [Response::status(404)]);
    }
}

#[test]
fn check_names_a_release_that_the_engine_cannot_run_and_nobody_lags_behind_it() {
    let (sandbox, registry) = project("~> 1.0");
    make_newest_speak_protocol_4(&registry);
    assert_eq!(sandbox.run(CHECK).exits(1).says("protocol 4.0").rules(), ["no-matching-release"]);
    sandbox.write(LOCK, lock(&[("acme/demo", "1.1.0")]));
    assert!(sandbox.run(CHECK).exits(0).rules().is_empty());
}

#[test]
fn lock_mirror_and_bump_take_the_newest_release_that_can_be_installed() {
    for spoil in [make_newest_speak_protocol_4, remove_files_of_newest] {
        let (sandbox, registry) = project("~> 1.0");
        spoil(&registry);
        assert_eq!(sandbox.run("mirror build ../mirror --format json").exits(0).rules(), ["left-behind"]);
        assert_eq!(sandbox.run("lock --format json").exits(0).rules(), ["left-behind"]);
        assert_eq!([sandbox.mirrored("../mirror"), sandbox.locked(".")], [["acme/demo 1.1.0"]; 2]);

        sandbox.write(LOCK, lock(&[("acme/demo", "1.0.0")]));
        assert_eq!(sandbox.run("bump --format json").exits(0).rules(), ["left-behind"]);
        assert_eq!(sandbox.locked("."), ["acme/demo 1.1.0"]);
    }
}

#[test]
fn bump_does_not_pin_a_root_with_no_lock_file_to_a_release_that_cannot_be_installed() {
    for spoil in [make_newest_speak_protocol_4, remove_files_of_newest] {
        let (sandbox, registry) = project("1.0.0");
        spoil(&registry);
        assert_eq!(sandbox.run("bump --format json").exits(0).rules(), ["left-behind"]);
        assert_eq!(sandbox.read("main.tf"), needs("acme/demo", "1.1.0"));
    }
}

#[test]
fn check_names_a_release_whose_files_are_gone_when_it_looks_at_platforms() {
    let (sandbox, registry) = project("~> 1.0");
    sandbox.run("lock --platform linux_amd64").exits(0);
    sandbox.remove("../home/.cache");
    remove_files_of_newest(&registry);
    let run = sandbox.run(&format!("{CHECK} --platform linux_amd64")).exits(1).says("is gone");
    assert_eq!(run.rules(), ["no-matching-release"]);
    sandbox.remove(LOCK);
    sandbox.run(&format!("{CHECK} --platform linux_amd64")).exits(1).says("is gone");
}

#[test]
fn a_withdrawn_locked_version_is_named_as_such() {
    let (sandbox, _registry) = project("~> 1.0");
    sandbox.write(LOCK, lock(&[("acme/demo", "1.0.5")]));
    for command in ["check", "lock", "mirror build ../mirror"] {
        let run = sandbox.run(&format!("{command} --format json")).exits(1).says("withdrawn").says("lock --upgrade");
        assert!(run.rules().contains(&"no-matching-release".to_owned()), "{command}");
    }
    sandbox.run("lock --upgrade").exits(0);
    assert!(sandbox.run(CHECK).exits(0).rules().is_empty());
}

#[test]
fn offline_a_cached_list_is_given_with_its_age_and_proves_no_release_missing() {
    let (sandbox, _registry) = project("~> 1.0");
    sandbox.run(CHECK).exits(0);
    let entry = "../home/.cache/provup/v1/registry.terraform.io/acme/demo/versions.json";
    let mut list: serde_json::Value = serde_json::from_str(&sandbox.read(entry)).unwrap();
    list["stored"] = (list["stored"].as_u64().unwrap() - 9 * 24 * 3600).into();
    sandbox.write(entry, list.to_string());

    sandbox.write("main.tf", needs("acme/demo", "1.3.0"));
    sandbox.run("check --offline").exits(0).says("9 days");
    let run = sandbox.run(&format!("{CHECK} --offline")).exits(0);
    assert!(run.rules().is_empty() && run.list("skipped").contains(&json!("no-matching-release")));
    let run = sandbox.run("lock --offline --format json").exits(1).says("9 days");
    assert_eq!(run.rules(), ["package-unavailable"]);
    assert!(sandbox.upgrade("").exits(0).rules().is_empty());
    sandbox.write("main.tf", needs("acme/demo", "1.0.0"));
    sandbox.run("bump --offline --dry-run").exits(0).says("9 days");
}
