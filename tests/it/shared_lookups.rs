//! What every command shares: its lookups, and its findings about what it could not see.

use crate::support::{Sandbox, calls, engines, module, needs, registry::Registry, server::Response, state, uses};

#[test]
#[ignore = "needs scripts/install-engines"]
fn state_apply_reports_a_registry_that_failed() {
    let mut sandbox = Sandbox::with(&[("main.tf", &needs("acme/demo", "")), ("terraform.tfstate", &state(&["ct"]))]);
    sandbox.use_engine(engines::TERRAFORM);
    let registry = Registry::public(&sandbox);
    registry.respond("/v1/providers/-/ct/versions", [Response::status(501)]);
    let run = sandbox.run("state apply --dry-run --format json").exits(0).says("HTTP 501");
    assert_eq!(
        (run.rules(), run.replacements()),
        (vec!["registry-unavailable".into()], vec!["-/ct poseidon/ct".into()])
    );
}

#[test]
fn mirror_verify_asks_for_the_sources_that_mirror_build_used() {
    let sandbox = Sandbox::with(&[("main.tf", &uses("demo"))]);
    let registry = Registry::public(&sandbox);
    registry.legacy("acme/demo", None, &["1.0.0"]);
    registry.publish("acme/demo", "1.0.0");
    sandbox.run("mirror build ../mirror --platform linux_amd64").exits(0);
    let verify = "mirror verify ../mirror . --platform linux_amd64 --format json";
    assert_eq!(sandbox.run(verify).exits(0).rules(), ["missing-source"]);
    registry.respond("/v1/providers/-/demo/versions", [Response::status(501)]);
    assert_eq!(sandbox.run(verify).exits(0).rules(), ["registry-unavailable", "missing-source"]);
}

#[test]
fn check_names_a_module_that_it_did_not_read_and_never_quotes_its_source() {
    let call = calls("git::https://me:hunter2@example.com/net.git").replace("mgithttpsmehunter2", "");
    let sandbox = Sandbox::with(&[("main.tf", &call)]);
    assert_eq!(sandbox.run("check --offline --format json").exits(0).findings(), ["module-not-downloaded main.tf:2"]);
    sandbox.run("check --offline --fail-on warning").exits(1).says("main.tf:2").never_says("hunter2");
    sandbox.write("main.tf", format!("# provup:ignore module-not-downloaded\n{call}"));
    assert!(sandbox.run("check --offline --format json").exits(0).findings().is_empty());
}

#[test]
fn a_map_that_matches_nothing_is_reported_unless_it_is_a_standing_setting() {
    let sandbox = Sandbox::with(&[("main.tf", &needs("acme/demo", "1.0.0"))]);
    let registry = Registry::public(&sandbox);
    registry.publish("acme/demo", "1.0.0");
    for command in ["scan", "upgrade", "state plan", "check", "lock", "bump", "mirror build ../mirror"] {
        let run = sandbox.run(&format!("{command} --map dmeo=acme/demo --map demo=acme/demo --format json"));
        assert_eq!(run.exits(0).says("`dmeo`").rules(), ["unused-option"], "{command}");
    }
    sandbox.write("provup.toml", "[map]\ndmeo = \"acme/demo\"\n");
    assert!(sandbox.run("check --format json").exits(0).rules().is_empty());
}

#[test]
fn every_sarif_result_is_in_a_file_of_the_tree() {
    let code = needs("acme/demo", "1.0.0") + &module("net", "acme/net/demo", "");
    let sandbox = Sandbox::with(&[("app/main.tf", &code), ("binary/main.tf", "\0")]);
    let registry = Registry::public(&sandbox);
    registry.publish_module("acme/net/demo", "1.0.0", &[("main.tf", &needs("acme/demo", "2.0.0")), ("bad.tf", "{")]);
    registry.respond("/v1/providers/acme/demo/versions", [Response::status(501)]);
    let sarif = sandbox.run("check --format sarif --map unused=acme/unused").exits(2).json();
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    for rule in ["registry-unavailable", "unused-option", "unreadable-file"] {
        assert!(results.iter().any(|result| result["ruleId"] == rule), "{rule}: {sarif:#}");
    }
    for result in results {
        let place = &result["locations"][0]["physicalLocation"];
        let file = place["artifactLocation"]["uri"].as_str().unwrap();
        assert!(sandbox.path(file).is_file() && place["region"]["startLine"].as_u64() >= Some(1), "{result:#}");
    }
}
