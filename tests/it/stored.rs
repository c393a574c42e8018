//! What a release stored must open in every later release. These texts are never changed.

use crate::support::{
    Sandbox,
    backend::{Backend, Kind},
    data, legacy, module, needs,
    registry::Registry,
    requires, uses,
};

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
fn a_format_1_schema_and_recipe_open() {
    let schema = r#"{"format":1,"address":"registry.terraform.io/acme/demo","stored":1,"value":{"stamp":null,"schema":{
        "types":{"demo_thing":{"w":"b","s":"any","b":1}},
        "bodies":[{},{"new":{"u":"r"},"id":{"u":"c"},"rules":{"w":"e","s":"set","b":0,"d":""},"disk":{"w":"b","s":"list","b":0,"m":1}}]}}}"#;
    let code = "resource \"demo_thing\" \"x\" {\n  old = 1\n  id = 1\n  rules {}\n  disk {}\n  disk {}\n}\n";
    let sandbox = Sandbox::with(&[
        ("main.tf", &(code.to_owned() + &needs("acme/demo", "2.0.0"))),
        ("provup.toml", "recipes = [\"recipes\"]"),
        ("recipes/acme/demo/2.toml", "format = 1\n[[breaking]]\nin = \"demo_thing\"\nrename = { old = \"new\" }\n"),
        ("../home/.cache/provup/v1/registry.terraform.io/acme/demo/2.0.0/schema.json", schema),
    ]);
    assert_eq!(
        sandbox.run("impact --offline --to 2.0.0 --format json").says("is `new` in").findings(),
        [
            "breaking-change main.tf:2",
            "breaking-change main.tf:3",
            "deprecated-use main.tf:4",
            "breaking-change main.tf:6"
        ]
    );
}

#[test]
fn a_format_1_recipe_of_a_module_opens() {
    let recipe = r#"format = 1
lowest = "2.0.0"
[[breaking]]
path = "defaults"
fold = "pools"
[[breaking]]
rename = { "pools.*.count" = "size" }
[[breaking]]
resource = "terraform_data.a"
forget = true
"#;
    let call = module("m", "acme/net/aws", "1.0.0").replace("\n}", "\ndefaults = { count = 1 }\npools = { a = {} }\n}");
    let sandbox =
        Sandbox::with(&[("main.tf", &call), ("provup.toml", "recipes = [\"r\"]"), ("r/acme/net/aws/2.toml", recipe)]);
    let registry = Registry::public(&sandbox);
    let old = "variable \"defaults\" {}\nvariable \"pools\" {}\nresource \"terraform_data\" \"a\" {}\n";
    registry.publish_module("acme/net/aws", "1.0.0", &[("main.tf", old)]);
    registry.publish_module("acme/net/aws", "2.0.0", &[("main.tf", "variable \"pools\" {}\n")]);
    sandbox.run("bump --modules --major --fix --unsafe-fixes").exits(0);
    assert!(
        ["pools = { a = { size = 1 } }", "destroy = false"].iter().all(|text| sandbox.read("main.tf").contains(text))
    );
}

#[test]
fn a_format_1_module_cache_opens() {
    for (source, version) in [
        ("acme/net/demo", "~> 1.0"),
        ("acme/net/demo", "1.2.0"),
        ("git::https://example.com/net.git//modules/net?ref=v1", ""),
        ("git::https://example.com/net.git//modules/net?ref=0123456789abcdef0123456789abcdef01234567", ""),
        ("https://example.com/net.zip//modules/net?id=7", ""),
    ] {
        let sandbox = Sandbox::with(&[("main.tf", &module("net", source, version))]);
        sandbox.copy_in(&data("module-cache-1"), "../home/.cache/provup");
        let run = sandbox.run("check --offline --format json").exits(0);
        assert_eq!(run.list("providers")[0]["source"], "acme/demo", "{source}");
    }
}

#[test]
fn a_format_1_list_of_tags_opens() {
    let sandbox = Sandbox::with(&[
        ("main.tf", &module("net", "git::https://example.com/net.git//modules/net?ref=v1", "")),
        ("provup.toml", "[rules]\noutdated-module = \"warning\"\n"),
    ]);
    sandbox.copy_in(&data("module-cache-1"), "../home/.cache/provup");
    sandbox.run("check --offline").exits(0).says("the newest release is 2.0.0");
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

const BEFORE: &str = r#"{"version":4,"serial":1,"lineage":"l","outputs":{"o":{"value":[1.5,true],"type":["tuple",["number","bool"]]}},"resources":[{"mode":"managed","type":"null_resource","name":"x","provider":"provider.null","instances":[{"attributes":{"id":"a"}}]}]}"#;

fn after(state: &str) -> String {
    state.replace("provider.null", r#"provider[\"registry.terraform.io/acme/null\"]"#).replace(":1,", ":2,")
}

const FORMAT_2: &str = r#"{"format":2,"engine":"terraform","engine_version":"1.15.5","backend":null,"states":[{"workspace":"default",
    "file":"1-default.tfstate","sha256":"d81f5bfc3626a0addda7dc75b9b4b245ac7d787e5405079e185c5634a031ff6b","method":"copied",
    "path":"terraform.tfstate","encrypted":false,"lineage":"l","serial":1,"content":"c8c7fe3ca7698a67474733a9c2150074",
    "replace":[{"from":"registry.terraform.io/-/null","to":"registry.terraform.io/acme/null","resources":1}],
    "migrated":null,"restoring":null,"restored":false,"pushed":null}]}"#;

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_format_2_backup_is_gone_on_with_and_restored() {
    let sandbox = legacy::root("");
    sandbox.write("terraform.tfstate", BEFORE);
    sandbox.write(".provup/backups/20261226T120000.000Z/manifest.json", FORMAT_2);
    sandbox.write(".provup/backups/20261226T120000.000Z/1-default.tfstate", BEFORE);
    // Only a state that has the recorded digest is gone on with.
    sandbox.run("state apply --offline --yes --format json").exits(0).says("20261226T120000.000Z");
    sandbox.run("state restore --yes").exits(0);
    assert_eq!(sandbox.read("terraform.tfstate"), BEFORE);
}

#[test]
fn the_copies_of_the_first_releases_script_are_restored() {
    let sandbox = Sandbox::with(&[
        ("main.tf", ""),
        ("terraform.tfstate", &after(BEFORE).replace("\"a\"", "\"b\"")),
        (".provup/backups/script-0772cffa/default.tfstate", BEFORE),
    ]);
    sandbox.run("state restore --yes").exits(1).says("has been written since");
    sandbox.write("terraform.tfstate", after(BEFORE));
    sandbox.run("state restore --yes").exits(0);
    assert_eq!(sandbox.read("terraform.tfstate"), BEFORE);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_format_1_backup_of_a_remote_state_goes_only_to_that_state() {
    let manifest = r#"{"format":1,"engine":"terraform","engine_version":"1.15.5","states":[{"workspace":"default",
        "file":"1-default.tfstate","sha256":"d81f5bfc3626a0addda7dc75b9b4b245ac7d787e5405079e185c5634a031ff6b",
        "method":"pulled-by-old-engine","path":null,"encrypted":false,"lineage":"l","serial":1,
        "replace":[{"from":"registry.terraform.io/-/null","to":"registry.terraform.io/acme/null","resources":1}],
        "migrated":{"serial":2,"sha256":null},"restored":false}]}"#;
    let backend = Backend::start(Kind::Http);
    let sandbox = legacy::root(&backend.block(&backend.settings("main")));
    sandbox.write(".provup/backups/20261225T120000.000Z/manifest.json", manifest);
    sandbox.write(".provup/backups/20261225T120000.000Z/1-default.tfstate", BEFORE);
    sandbox.run("state restore --yes --force").exits(1).says("does not say which backend");
    backend.put("main", &after(BEFORE).replace("\"l\"", "\"other\""));
    sandbox.run("state restore --yes --force").exits(1).says("another lineage");
    backend.put("main", &after(BEFORE).replace("\"a\"", "\"b\""));
    sandbox.run("state restore --yes").exits(1).says("has been written since");
    backend.put("main", &after(BEFORE));
    sandbox.run("state restore --yes").exits(0);
    assert_eq!(backend.get("main"), BEFORE);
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

#[test]
fn a_format_1_journal_opens() {
    // "# old\n" and "# new\n".
    let change = r#"{"format":1,"files":[{"path":"main.tf","before":"IyBvbGQK","after":"IyBuZXcK"},
        {"path":"added.tf","before":null,"after":"IyBuZXcK"}],"new_locks":[],"data_dirs":[]}"#;
    let init = r#"{"format":1,"files":[],"new_locks":[".terraform.lock.hcl"],
        "data_dirs":[{"path":".terraform","providers":["providers/h.io/a/b/1.0.0"],"modules":"copied"}]}"#;
    let sandbox = Sandbox::with(&[
        (".provup-journal/.gitignore", "*\n"),
        (".provup-journal/00000001.json", change),
        (".provup-journal/00000002.json", init),
        ("main.tf", "# new\n"),
        ("added.tf", "# new\n"),
        (".terraform.lock.hcl", ""),
        (".terraform/providers/h.io/a/b/1.0.0/old", ""),
        (".terraform/providers/h.io/a/b/2.0.0/new", ""),
        (".terraform/modules/modules.json", "{}"),
        (".terraform/modules.provup-old/old", ""),
    ]);
    sandbox.run("bump --offline").exits(0).says("its change to 3 files was put back");
    assert_eq!(sandbox.files_in(""), [".terraform/modules/old", ".terraform/providers/h.io/a/b/1.0.0/old", "main.tf"]);
    assert_eq!(sandbox.read("main.tf"), "# old\n");

    // An edit keeps only the group that it is in.
    let groups = r#"{"format":1,"files":[{"path":"a.tf","before":"IyBvbGQK","after":"IyBuZXcK","group":0},
        {"path":"b.tf","before":"IyBvbGQK","after":"IyBuZXcK","group":1}],"new_locks":[],"data_dirs":[]}"#;
    let sandbox = Sandbox::with(&[(".provup-journal/1.json", groups), ("a.tf", "# mine\n"), ("b.tf", "# new\n")]);
    sandbox.run("bump --offline").says("unfinished-change");
    assert_eq!(["a.tf", "b.tf"].map(|name| sandbox.read(name)), ["# mine\n", "# old\n"]);
}

#[test]
fn a_format_1_baseline_opens() {
    let sandbox = Sandbox::with(&[("main.tf", &requires("aws = \"2.0.0\""))]);
    let entry = r#"{"path":"main.tf","rule":"missing-source","severity":"error","message":"the entry for `aws` has no source","count":1}"#;
    let text = format!("{{\n  \"format\": 1,\n  \"findings\": [\n    {entry}\n  ]\n}}\n");
    sandbox.write("b.json", &text);
    sandbox.run("check --offline --baseline b.json").exits(0);
    sandbox.run("check --offline --baseline b.json --update-baseline").exits(0);
    assert_eq!(sandbox.read("b.json"), text);
}

#[test]
fn a_format_1_package_with_data_files_opens() {
    let answer =
        r#"{"format":1,"stored":1,"value":{"package":"00000000000000000000000000000001","subdir":"","commit":null}}"#;
    let unit = "generate \"v\" {\n  path = \"v.tf\"\n  if_exists = \"skip\"\n  contents = file(\"v.txt\")\n}\n";
    let package = "../home/.cache/provup/v1/_modules/packages/00000000000000000000000000000001";
    let sandbox = Sandbox::with(&[
        (
            "terragrunt.stack.hcl",
            "unit \"a\" {\n  source = \"git::https://example.com/catalog.git?ref=v1\"\n  path = \"a\"\n}\n",
        ),
        ("provup.toml", "assume-no-requirements = [\"login.tf\"]"),
        ("../home/.cache/provup/v1/_modules/answers/6c4d21c4644a274e3f97a2dd411fde66.json", answer),
        (&format!("{package}/terragrunt.hcl"), unit),
        (&format!("{package}/v.txt"), &needs("acme/demo", "")),
    ]);
    sandbox.run("scan --offline").exits(0).says("acme/demo");
}
