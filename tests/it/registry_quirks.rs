//! What registries, proxies and the engines' own settings do in the wild.

use std::{num::NonZero, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use pgp::{
    packet::{SignatureConfig, SignatureType, Subpacket, SubpacketData},
    types::{ExpirationDuration, KeyDetails, Password, Tag, Timestamp},
};
use rand::{SeedableRng, rngs::StdRng};
use serde_json::json;

use crate::support::{
    Sandbox, engines, needs,
    registry::{KEY, Registry, package},
    server::{Response, Server},
    uses,
};

const LOCK: &str = "lock --platform linux_amd64";
const LOCK_FILE: &str = ".terraform.lock.hcl";
const VERSIONS: &str = "/v1/providers/acme/demo/versions";
const METADATA: &str = "/v1/providers/acme/demo/1.0.0/download/linux/amd64";
const FILES: &str = "/files/acme/demo/1.0.0";
const ZIP: &str = "/files/acme/demo/1.0.0/linux_amd64.zip";

fn project() -> (Sandbox, Registry) {
    let sandbox = Sandbox::with(&[("m.tf", &needs("acme/demo", ""))]);
    let registry = Registry::public(&sandbox);
    registry.publish("acme/demo", "1.0.0");
    (sandbox, registry)
}

fn demo_zip() -> Vec<u8> {
    package("acme/demo", "1.0.0", "linux_amd64")
}

fn install_with(sandbox: &Sandbox, methods: &str) {
    sandbox.write("../home/.terraform.d/methods.tfrc", format!("provider_installation {{\n{methods}\n}}\n"));
}

fn network_mirror(mirror: &Registry) -> String {
    format!("network_mirror {{ url = \"{}/mirror/\" }}", mirror.server.url())
}

#[test]
fn errors_under_status_200_are_a_failing_registry() {
    let index = "/mirror/registry.terraform.io/acme/demo/index.json";
    for path in [VERSIONS, METADATA, index] {
        let (sandbox, registry) = project();
        install_with(&sandbox, &(network_mirror(&registry) + "\ndirect {}"));
        registry.document(path, json!({"errors": ["busy, s3cret"], "versions": null}));
        sandbox.run(LOCK).says("is failing (its reply has status 200 and reports errors)").never_says("s3cret");
        assert!(!sandbox.exists(LOCK_FILE));
    }
}

#[test]
fn a_listed_release_that_cannot_be_installed_says_why() {
    for (file, status, words) in
        [("linux_amd64.zip", 410, "zip"), ("SUMS", 404, "checksum list"), ("SUMS.sig", 410, "signature")]
    {
        let (sandbox, registry) = project();
        registry.respond(&format!("{FILES}/{file}"), [Response::status(status)]);
        sandbox.run(LOCK).exits(1).says(&format!("its {words} is gone"));
    }
    let (sandbox, registry) = project();
    registry.edit(METADATA, |reply| reply["protocols"] = json!(["4.0"]));
    sandbox.run(LOCK).exits(1).says("protocol 4.0");
}

#[test]
fn a_cache_that_cannot_be_made_is_not_called_full() {
    let (sandbox, _registry) = project();
    sandbox.run(&format!("{LOCK} --cache-dir m.tf")).exits(1).says("--cache-dir").never_says("space");
}

#[test]
fn a_netrc_login_goes_with_the_zip_and_to_no_other_origin() {
    let (mut sandbox, registry) = project();
    let machine = format!("127.0.0.1:{}", registry.server.port);
    let storage = Server::start(false, |_| Response::bytes(demo_zip()));
    registry.respond(ZIP, [Response::status(401), Response::status(302).header("Location", &storage.url())]);
    sandbox.write("../home/.netrc", format!("machine {machine} login me password wr0ng"));
    sandbox.run(LOCK).exits(1).says(&format!("machine {machine}")).never_says("wr0ng").never_says("terraform login");

    sandbox.write("../logins", format!("machine {machine} login me password s3cret"));
    sandbox.set("NETRC", sandbox.path("../logins"));
    sandbox.run(LOCK).exits(0).never_says("s3cret");
    let requests = registry.server.take_requests().into_iter().chain(storage.take_requests());
    let sent: Vec<_> = requests.filter_map(|mut request| request.headers.remove("authorization")).collect();
    assert_eq!(sent, ["me:wr0ng", "me:s3cret"].map(|login| format!("Basic {}", BASE64_STANDARD.encode(login))));
}

#[test]
fn a_zip_may_be_slower_than_the_registry_time_out() {
    let (mut sandbox, registry) = project();
    let scanner = Server::start(false, |_| {
        std::thread::sleep(Duration::from_millis(1500));
        Response::bytes(demo_zip())
    });
    registry.edit(METADATA, |reply| reply["download_url"] = json!(scanner.url()));
    sandbox.set("TF_REGISTRY_CLIENT_TIMEOUT", "1");
    sandbox.run(LOCK).exits(0);
    assert_eq!(scanner.take_requests().len(), 1);
}

#[test]
fn a_broken_download_is_resumed_or_else_started_again() {
    let zip = demo_zip();
    let half = zip.len() / 2;
    let range = format!("bytes {half}-{}/{}", zip.len() - 1, zip.len());
    let rest = Response::bytes(&zip[half..]).with_status(206).header("Content-Range", &range);
    for last in [rest, Response::bytes(&zip[..])] {
        let (sandbox, registry) = project();
        registry.respond(ZIP, [Response::bytes(&zip[..]).header("ETag", "\"1\"").cut(), Response::status(503), last]);
        sandbox.run(LOCK).exits(0);
        let headers = registry.server.take_requests().pop().unwrap().headers;
        assert_eq!([&headers["range"], &headers["if-range"]], [&format!("bytes={half}-"), "\"1\""]);
    }
}

fn list_key(registry: &Registry, armor: &str) {
    registry.edit(METADATA, |reply| reply["signing_keys"] = json!({"gpg_public_keys": [{"ascii_armor": armor}]}));
}

#[test]
fn a_key_may_have_unicode_spaces_around_its_lines() {
    let (sandbox, registry) = project();
    let armor = KEY.to_public_key().to_armored_string(Default::default()).unwrap();
    let pasted = armor.replacen("\n\n", "\nComment: \n\u{a0}\n\u{2003}", 1).replace('\n', "\u{202f}\r\n");
    list_key(&registry, &pasted);
    sandbox.run(LOCK).exits(0);
}

/// The registry's key, with a newer signature on it by which it expired a second after it was made.
fn expired_key() -> String {
    let mut key = KEY.to_public_key();
    let mut config =
        SignatureConfig::from_key(StdRng::seed_from_u64(0), &KEY.primary_key, SignatureType::CertPositive).unwrap();
    let facts = [
        SubpacketData::SignatureCreationTime(Timestamp::now()),
        SubpacketData::KeyExpirationTime(ExpirationDuration::from_secs(NonZero::<u32>::MIN)),
        SubpacketData::IssuerFingerprint(key.fingerprint()),
    ];
    config.hashed_subpackets = facts.map(|fact| Subpacket::regular(fact).unwrap()).into();
    let user = &mut key.details.users[0];
    let signed =
        config.sign_certification(&KEY.primary_key, &key.primary_key, &Password::empty(), Tag::UserId, &user.id);
    user.signatures.push(signed.unwrap());
    std::thread::sleep(Duration::from_secs(2));
    key.to_armored_string(Default::default()).unwrap()
}

#[test]
fn an_expired_key_is_refused_only_where_tofu_would_refuse_it() {
    let (mut sandbox, registry) = project();
    let lock =
        |sandbox: &Sandbox, engine| sandbox.shell(&format!("rm -f {LOCK_FILE}; $PROVUP {LOCK} --engine {engine}"));
    sandbox.set("OPENTOFU_ENFORCE_GPG_EXPIRATION", "true");
    lock(&sandbox, "tofu").exits(0);
    list_key(&registry, &expired_key());
    lock(&sandbox, "tofu").exits(1).says("has expired");
    lock(&sandbox, "terraform").exits(0);
    sandbox.set("OPENTOFU_ENFORCE_GPG_EXPIRATION", "false");
    lock(&sandbox, "tofu").exits(0);
}

#[test]
fn the_hashes_that_opentofu_lists_are_locked_with_no_download() {
    let (mut sandbox, registry) = project();
    registry.list_packages("acme/demo", "1.0.0");
    let lock = |sandbox: &Sandbox, flags: &str| {
        sandbox.shell(&format!("rm -f {LOCK_FILE}; $PROVUP {LOCK} {flags}")).exits(0);
        let written = sandbox.read(LOCK_FILE);
        (written.matches("h1:").count(), written.matches("zh:").count(), registry.take_downloads())
    };
    assert_eq!(lock(&sandbox, "--engine tofu"), (4, 5, 0));
    assert_eq!(lock(&sandbox, "--engine tofu --offline"), (4, 5, 0));
    assert_eq!(lock(&sandbox, "--engine terraform"), (1, 5, 1));

    // A mirror's index has the hash of the zip itself.
    sandbox.shell(&format!("rm {LOCK_FILE}; $PROVUP mirror build ../m --engine tofu --platform linux_amd64")).exits(0);
    assert_eq!(registry.take_downloads(), 1);
    assert!(!sandbox.read("../m/registry.opentofu.org/acme/demo/1.0.0.json").contains("linuxamd64"));

    sandbox.set("OPENTOFU_ENFORCE_GPG_VALIDATION", "true");
    assert_eq!(lock(&sandbox, "--engine tofu --cache-dir ../empty"), (1, 5, 1));
}

#[test]
fn a_list_of_packages_is_checked_as_tofu_checks_it() {
    let mirror = "mirror build ../m --platform linux_amd64";
    for (command, key, value, words) in [
        (LOCK, "package_size", json!(0), "gives it no size"),
        (LOCK, "hashes", json!(["h1:a"]), "does not have the checksum"),
        (LOCK, "hashes", json!(["h1:a", "zh:00"]), "does not have the checksum"),
        (mirror, "package_size", json!(1), "its size is not"),
    ] {
        let (sandbox, registry) = project();
        registry.list_packages("acme/demo", "1.0.0");
        registry.edit(METADATA, |reply| reply["packages"]["linux_amd64"][key] = value);
        sandbox.run(&format!("{command} --engine tofu")).exits(1).says(words);
    }
}

const CREDENTIALS: [&str; 9] = [
    r#"credentials = { "HOST" = { token = "t" } }"#,
    r#"credentials { "HOST" { token = "t" } }"#,
    r#"credentials { "HOST" = { token = "t", }, }"#,
    r#"credentials HOST { token = "t" other = 1 }"#,
    r#""credentials" "HOST" { "token" = "t" }"#,
    "Credentials \"HOST\"\n{\n  token =\n  \"\\u0074\"\n}",
    r#"credentials "HOST" { token = "old" } credentials "HOST" { token = "t" }"#,
    r#"{"credentials": [{"HOST": [{"token": "t"}]}]}"#,
    r#"{"credentials": {"HOST": {"token": "t", "other": null,},},}"#,
];

fn sends_every_form_of_credentials(engine: Option<&str>) {
    for form in CREDENTIALS {
        let (mut sandbox, registry) = project();
        let host = if engine == Some(engines::TOFU) { "registry.opentofu.org" } else { "registry.terraform.io" };
        sandbox.write("../home/.terraform.d/login.tfrc", form.replace("HOST", host));
        engine.inspect(|engine| sandbox.use_engine(engine));
        sandbox.shell(if engine.is_some() { "$ENGINE init" } else { "$PROVUP upgrade --dry-run" });
        assert_eq!(registry.server.take_requests()[0].headers["authorization"], "Bearer t", "{form}");
    }
}

#[test]
fn every_form_of_credentials_is_read() {
    sends_every_form_of_credentials(None);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_engines_read_those_forms_of_credentials() {
    sends_every_form_of_credentials(Some(engines::TERRAFORM));
    sends_every_form_of_credentials(Some(engines::TOFU));
}

#[test]
fn only_tofu_finds_plugins_under_its_own_data_directory() {
    let mut sandbox = Sandbox::with(&[("m.tf", &needs("corp.example/my_team/demo", ""))]);
    let dir = "../data/opentofu/plugins/corp.example/my_team/demo";
    sandbox.write(&format!("{dir}/terraform-provider-demo_1.0.0_linux_amd64.zip"), demo_zip());
    sandbox.set("XDG_DATA_HOME", sandbox.path("../data"));
    sandbox.run(&format!("{LOCK} --offline --engine terraform")).exits(1);
    sandbox.run(&format!("{LOCK} --offline --engine tofu")).exits(0);
    assert!(sandbox.read(LOCK_FILE).contains("corp.example/my_team/demo"));
}

#[test]
fn with_no_direct_method_the_origin_is_never_asked_and_its_cache_stays_true() {
    let (sandbox, origin) = project();
    sandbox.run(LOCK).exits(0);
    origin.take_paths();
    let mirror = Registry::public(&Sandbox::new());
    install_with(&sandbox, &format!("{}\ndirect {{ include = [\"other/*\"] }}", network_mirror(&mirror)));
    sandbox.write("old/m.tf", uses("aws") + &uses("mystery"));
    for command in ["check", "upgrade old --dry-run", "bump --dry-run", "lock --upgrade"] {
        sandbox.run(command);
    }
    sandbox.shell("rm -r old").exits(0);
    sandbox.run(LOCK).exits(1).says("no mirror of the CLI configuration has");
    sandbox.shell(&format!("rm {LOCK_FILE}")).exits(0);
    assert!(sandbox.run("check --format json").exits(1).rules().contains(&"unknown-provider".to_owned()));

    let dir = "/mirror/registry.terraform.io/acme/demo";
    mirror.document(&format!("{dir}/index.json"), json!({"versions": {"2.0.0": {}}}));
    mirror.document(&format!("{dir}/2.0.0.json"), json!({"archives": {"linux_amd64": {"url": "/a.zip"}}}));
    mirror.respond("/a.zip", [Response::bytes(demo_zip())]);
    let locks = |flags: &str, version: &str| {
        sandbox.shell(&format!("$PROVUP {LOCK} {flags}; cat {LOCK_FILE}; rm {LOCK_FILE}")).exits(0).says(version);
    };
    locks("", "\"2.0.0\"");
    locks("--offline", "\"2.0.0\"");
    assert_eq!(origin.take_paths(), [""; 0]);

    sandbox.write("../home/.terraform.d/methods.tfrc", "");
    locks("--offline", "\"1.0.0\"");
}

#[test]
fn a_method_that_is_not_read_leaves_a_provider_unknown_and_not_missing() {
    let (sandbox, origin) = project();
    install_with(&sandbox, "oci_mirror { repository_template = \"example.com/${namespace}/${type}\" }");
    sandbox.run("check --engine tofu --format json").never_says("has no provider");
    sandbox.run("lock --engine tofu").exits(1).never_says("has no provider");
    assert_eq!(origin.take_paths(), [""; 0]);
}
