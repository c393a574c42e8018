//! The registry client, its cache, and the versions that it reports.

use std::time::Duration;

use serde_json::json;

use crate::support::{
    Run, Sandbox, calls, lock, needs,
    registry::Registry,
    requires,
    server::{Response, Server},
    uses,
};

const DRY: &str = "upgrade --dry-run --format json";

fn selected(run: &Run) -> Vec<String> {
    run.list("versions")
        .iter()
        .map(|row| ["source", "selected"].map(|key| row[key].as_str().unwrap_or("-")).join(" "))
        .collect()
}

#[test]
fn each_provider_is_asked_for_once_and_a_live_answer_beats_the_catalogue() {
    let sandbox = Sandbox::new();
    (0..20).for_each(|index| sandbox.write(&format!("m{index}/main.tf"), uses("aws") + &uses("vultr")));
    sandbox.write("explicit/main.tf", needs("hashicorp/aws", "< 3.0"));
    let registry = Registry::public(&sandbox);
    registry.legacy("hashicorp/aws", None, &["2.70.0", "3.1.0", "4.0.0-rc1"]);
    registry.legacy("newhome/vultr", None, &["1.0.0"]);
    let run = sandbox.run(DRY).exits(0);
    assert_eq!(run.source("m7", "vultr"), "newhome/vultr registry");
    assert_eq!(selected(&run)[..2], ["hashicorp/aws 2.70.0", "hashicorp/aws 3.1.0"]);
    assert_eq!(registry.take_paths(), ["/v1/providers/-/aws/versions", "/v1/providers/-/vultr/versions"]);
}

#[test]
fn moved_to_is_followed_only_to_a_release_that_meets_the_constraints() {
    let sandbox =
        Sandbox::with(&[("new/m.tf", &requires("foo = \"~> 2.0\"")), ("old/m.tf", &requires("foo = \"~> 1.0\""))]);
    let registry = Registry::public(&sandbox);
    registry.legacy("terraform-providers/foo", Some("acme/foo"), &["1.5.0"]);
    registry.list("acme/foo", &["2.1.0"]);
    let run = sandbox.run(DRY).exits(0).says("--move terraform-providers/foo=acme/foo");
    assert_eq!(selected(&run), ["acme/foo 2.1.0", "terraform-providers/foo 1.5.0"]);
    assert_eq!(run.findings(), ["moved-provider old/m.tf:3"]);
}

#[test]
fn opentofu_gets_no_legacy_lookup_and_its_hashicorp_alias_proves_nothing() {
    let sandbox = Sandbox::with(&[("m.tf", &uses("foo"))]);
    let registry = Registry::public(&sandbox);
    registry.legacy("hashicorp/foo", None, &["1.0.0"]);
    sandbox.run("upgrade --engine tofu").exits(1);
    assert!(registry.take_paths().iter().all(|path| !path.ends_with("/versions")));
}

#[test]
fn search_hits_are_only_candidates() {
    let sandbox = Sandbox::with(&[("m.tf", &uses("foo"))]);
    let hit = |namespace, name| json!({"attributes": {"namespace": namespace, "name": name, "tier": null, "downloads": 5_000_000_000_u64}});
    let page = json!({"data": [hit("Acme", "foo"), hit("other", "foobar")]});
    let registry = Registry::public(&sandbox);
    registry.document("/v2/providers?filter%5Bname%5D=foo&page%5Bsize%5D=100", page);
    sandbox.run("upgrade").exits(1).says("acme/foo (5000000000 downloads)").never_says("foobar");
    assert!(!sandbox.exists("versions.tf"));
}

#[test]
fn major_jumps_unmet_constraints_and_registry_warnings_are_reported() {
    let sandbox = Sandbox::with(&[
        ("jump/m.tf", &uses("aws")),
        ("jump/.terraform/plugins/linux_amd64/terraform-provider-aws_v2.70.0_x4", ""),
        ("locked/m.tf", &needs("hashicorp/aws", "")),
        ("locked/.terraform.lock.hcl", &lock(&[("hashicorp/aws", "2.70.0")])),
        ("unmet/m.tf", &needs("acme/foo", "~> 9.0")),
    ]);
    let registry = Registry::public(&sandbox);
    registry.legacy("hashicorp/aws", None, &["2.70.0", "5.0.0"]);
    registry.list("acme/foo", &["1.0.0", "v1.1.0"]);
    registry.edit("/v1/providers/acme/foo/versions", |document| document["warnings"] = json!(["do not\u{1b}[2J use"]));
    let run = sandbox.run(DRY).exits(0);
    assert_eq!(
        run.findings(),
        ["major-jump jump/m.tf:1", "registry-warning unmet/m.tf:3", "no-matching-release unmet/m.tf:3"]
    );
    assert_eq!(selected(&run), ["hashicorp/aws 5.0.0", "hashicorp/aws 2.70.0", "acme/foo -"]);
    sandbox.run("upgrade").says("do not").never_says("\u{1b}");
}

#[test]
fn pin_takes_the_version_in_use_or_else_the_newest() {
    let sandbox = Sandbox::with(&[
        ("m.tf", &(uses("aws") + &calls("./lib"))),
        ("lib/m.tf", &(uses("tls") + &requires("null = \"~> 2.0\""))),
        (".terraform/plugins/linux_amd64/terraform-provider-aws_v2.70.1_x4", ""),
    ]);
    let registry = Registry::public(&sandbox);
    registry.legacy("hashicorp/aws", None, &["2.70.1", "5.0.0"]);
    registry.legacy("hashicorp/tls", None, &["4.1.3"]);
    registry.legacy("hashicorp/null", None, &["2.1.2"]);
    assert!(sandbox.run("upgrade --pin --format json").exits(0).findings().is_empty());
    let (root, child) = (sandbox.read("versions.tf"), sandbox.read("lib/m.tf"));
    assert!(
        root.contains("\"~> 2.70\"") && root.contains("\"~> 4.1\"") && !root.contains("null") && !child.contains("4.1"),
        "{root}"
    );
    assert!(sandbox.upgrade("--pin").list("changed").is_empty());
}

#[test]
fn offline_answers_from_the_cache_and_a_damaged_entry_is_fetched_again() {
    let sandbox = Sandbox::with(&[("m.tf", &uses("foo"))]);
    let registry = Registry::public(&sandbox);
    registry.legacy("acme/foo", None, &["1.0.0"]);
    let offline = || sandbox.run(&format!("{DRY} --offline"));
    offline().exits(1);
    sandbox.run(DRY).exits(0);
    assert_eq!(selected(&offline().exits(0)), ["acme/foo 1.0.0"]);
    assert_eq!(registry.take_paths().len(), 1);

    sandbox.write("../home/.cache/provup/v1/registry.terraform.io/-/foo/versions.json", "{\"format\": 1, \"add");
    offline().exits(1);
    sandbox.run(DRY).exits(0);
    offline().exits(0);
}

#[test]
fn with_no_network_it_says_so_once_and_goes_on() {
    let sandbox = Sandbox::with(&[("m.tf", &["aws", "ct", "github", "mystery"].map(uses).concat())]);
    let run = sandbox.run(DRY).exits(1).says("does not settle it, and registry.terraform.io cannot be reached");
    assert_eq!(run.rules(), ["registry-unavailable", "unresolved-provider"]);
    assert_eq!(run.source(".", "ct"), "poseidon/ct catalogue");
}

#[test]
fn a_failing_registry_is_named_for_what_it_did_and_retried_within_bounds() {
    let path = "/v1/providers/acme/foo/versions";
    for (response, words, requests) in [
        (Response::status(500), "HTTP 500", 3),
        (Response::status(501), "HTTP 501", 1),
        (Response::status(401), "refused the request (HTTP 401)", 1),
        (Response::status(429).header("Retry-After", "86400"), "HTTP 429", 1),
        (Response::bytes(&b"<html>log in</html>"[..]), "HTML, not JSON", 1),
        (Response::json(json!({"versions": []})).cut(), "cut off", 3),
        (Response::status(302).header("Location", path), "more than 10 redirects", 11),
        (Response::bytes(vec![b' '; 33 << 20]), "limit of 32 MiB", 1),
    ] {
        let sandbox = Sandbox::with(&[("m.tf", &needs("acme/foo", ""))]);
        let registry = Registry::public(&sandbox);
        registry.respond(path, [response]);
        assert_eq!(sandbox.run(DRY).exits(0).says(words).rules(), ["registry-unavailable"]);
        assert_eq!(registry.take_paths().len(), requests, "{words}");
    }
}

#[test]
fn a_slow_registry_times_out() {
    let mut sandbox = Sandbox::with(&[("m.tf", &uses("aws"))]);
    sandbox.set("TF_REGISTRY_CLIENT_TIMEOUT", "1");
    let registry = Registry::public(&sandbox);
    registry.delay(Duration::from_secs(60));
    sandbox.run(DRY).exits(0).says("timed out");
    assert_eq!(registry.take_paths().len(), 1);
}

#[test]
fn retry_after_is_waited_for() {
    let sandbox = Sandbox::with(&[("m.tf", &needs("acme/foo", ""))]);
    let registry = Registry::public(&sandbox);
    let listing = Response::json(json!({"versions": [{"version": "1.0.0"}]}));
    registry.respond("/v1/providers/acme/foo/versions", [Response::status(429).header("Retry-After", "1"), listing]);
    let start = std::time::Instant::now();
    assert_eq!(selected(&sandbox.run(DRY)), ["acme/foo 1.0.0"]);
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_private_host_is_discovered_over_https_and_its_token_goes_nowhere_else() {
    let mut sandbox = Sandbox::new();
    let registry = Registry::private(&mut sandbox);
    let elsewhere = Server::start(false, |_| Response::status(404));
    let host = registry.host();
    sandbox.write("m.tf", needs(&format!("{host}/acme/foo"), ""));
    sandbox.write(
        "../home/.terraform.d/credentials.tfrc.json",
        json!({"credentials": {&host: {"token": "s3cret"}}}).to_string(),
    );
    registry.list("acme/foo", &["1.0.0"]);
    assert_eq!(selected(&sandbox.run(DRY).never_says("s3cret")), [format!("{host}/acme/foo 1.0.0")]);
    let tokens: Vec<_> =
        registry.server.take_requests().into_iter().map(|request| request.headers["authorization"].clone()).collect();
    assert_eq!(tokens, ["Bearer s3cret"; 2]);

    registry.respond("/v1/providers/acme/foo/versions", [Response::status(302).header("Location", &elsewhere.url())]);
    sandbox.run(DRY).says("from https to http");
    sandbox.write("../trusted.pem", Server::start(true, |_| Response::status(404)).certificate.as_ref().unwrap());
    sandbox.run(DRY).says("certificate");
}

#[test]
fn tokens_come_from_the_environment_then_the_files_then_the_helper() {
    let mut sandbox = Sandbox::with(&[("m.tf", &needs("my-reg.example.com/acme/foo", ""))]);
    let elsewhere = Server::start(false, |_| Response::status(404));
    let redirect = Response::status(302).header("Location", &elsewhere.url());
    let server = Server::start(false, move |_| redirect.clone());
    let config = format!(
        "host \"my-reg.example.com\" {{ services = {{ \"providers.v1\" = \"{}/\" }} }}\ncredentials_helper \"h\" {{}}\n",
        server.url()
    );
    let sent = |sandbox: &Sandbox| {
        sandbox.run(DRY).exits(0);
        assert!(!elsewhere.take_requests()[0].headers.contains_key("authorization"));
        server.take_requests()[0].headers["authorization"].clone()
    };
    sandbox.write("../home/.terraformrc", &config);
    sandbox.write_program(
        "../home/.terraform.d/plugins/terraform-credentials-h",
        "#!/bin/sh\necho \"{\\\"token\\\": \\\"$1-$2\\\"}\"",
    );
    assert_eq!(sent(&sandbox), "Bearer get-my-reg.example.com");
    sandbox.write("../home/.terraformrc", config + "credentials \"my-reg.example.com\" { token = \"file\" }\n");
    assert_eq!(sent(&sandbox), "Bearer file");
    sandbox.set("TF_TOKEN_my__reg_example_com", "env");
    assert_eq!(sent(&sandbox), "Bearer env");
}

#[test]
fn requests_go_through_the_proxy() {
    let mut sandbox = Sandbox::with(&[("m.tf", &uses("aws"))]);
    let proxy = Server::start(false, |_| Response::status(403));
    sandbox.set("HTTPS_PROXY", proxy.url());
    sandbox.run(DRY).exits(0).says("cannot be reached");
    assert_eq!(
        proxy.take_requests().iter().map(|request| &request.path).collect::<Vec<_>>(),
        ["registry.terraform.io:443"]
    );
}

#[test]
fn catalogue_verify_lists_what_the_registry_contradicts() {
    let sandbox = Sandbox::new();
    sandbox.run("catalogue verify").exits(2).says("cannot be reached");
    let registry = Registry::public(&sandbox);
    registry.legacy("hashicorp/aws", None, &["1.0.0"]);
    registry.legacy("newhome/vultr", None, &["1.0.0"]);
    registry.list("vultr/vultr", &["2.0.0"]);
    let run = sandbox.run("catalogue verify").exits(1).never_says("hashicorp/aws ");
    run.says("the legacy lookup of `vultr` gives newhome/vultr, not vultr/vultr")
        .says("the first release of vultr/vultr is 2.0.0, not 1.3.3")
        .says("poseidon/ct is not in the registry");
}
