//! What format 1 stored must open in every later release. These texts are never changed.

use crate::support::{Sandbox, needs, uses};

#[test]
fn a_format_1_cache_opens() {
    let versions = r#"{"format":1,"address":"registry.terraform.io/acme/demo","value":{"id":null,"moved_to":null,
        "releases":[{"version":"1.2.0","platforms":["linux_amd64"]}],"warnings":[]}}"#;
    let hashes = r#"{"format":1,"address":"registry.terraform.io/acme/demo",
        "value":{"hashes":{"h1":"h1:a","zip_h1":"h1:a","zh":"zh:b"},"signed":["zh:b","zh:c"]}}"#;
    let sandbox = Sandbox::with(&[
        ("main.tf", &needs("acme/demo", "")),
        ("../home/.cache/provup/v1/registry.terraform.io/acme/demo/versions.json", versions),
        ("../home/.cache/provup/v1/registry.terraform.io/acme/demo/1.2.0/linux_amd64/hashes.json", hashes),
    ]);
    sandbox.run("lock --offline --platform linux_amd64").exits(0);
    assert!(
        sandbox
            .read(".terraform.lock.hcl")
            .ends_with("\"1.2.0\"\n  hashes = [\n    \"h1:a\",\n    \"zh:b\",\n    \"zh:c\",\n  ]\n}\n")
    );
}

#[test]
fn a_format_1_backup_is_restored() {
    let manifest = r#"{"format":1,"engine":"terraform","engine_version":"1.15.5","states":[{"workspace":"default",
        "file":"1-default.tfstate","sha256":"ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb",
        "method":"copied","path":"terraform.tfstate","encrypted":false,"lineage":"l","serial":1,
        "replace":[{"from":"registry.terraform.io/-/null","to":"registry.terraform.io/acme/null","resources":1}],
        "migrated":{"serial":2,"sha256":"3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d"},"restored":false}]}"#;
    let sandbox = Sandbox::with(&[
        ("main.tf", ""),
        ("terraform.tfstate", "b"),
        (".provup/backups/20261225T120000.000Z/manifest.json", manifest),
        (".provup/backups/20261225T120000.000Z/1-default.tfstate", "a"),
    ]);
    sandbox.run("state restore --yes").exits(0);
    assert_eq!(sandbox.read("terraform.tfstate"), "a");
}

#[test]
fn format_1_settings_open() {
    let settings = r#"
        format-version = 1
        engine = "terraform"
        offline = true
        cache-dir = ".cache/provup"
        exclude = ["archive/**"]
        platforms = ["linux_amd64"]
        local-namespace = "example.com/it"
        fail-on = "warning"
        max-lag = "minor"
        allowed-sources = ["hashicorp/*"]
        map.ct = "acme/ct"
        rules.undeclared-provider = "off"
        allowed-versions."hashicorp/aws" = ">= 5.0"
    "#;
    let sandbox = Sandbox::with(&[("provup.toml", settings), ("main.tf", &uses("ct")), ("archive/main.tf", "{")]);
    assert_eq!(
        sandbox.run("check --format json").exits(1).says("acme/ct").rules(),
        ["source-not-allowed", "unconstrained"]
    );
}
