//! What `impact` reports, and where.

use serde_json::json;

use super::cloud::{graded, server, with_recipes, with_schemas};
use crate::support::{Sandbox, calls, lock, module, needs, requires};

const CODE: &str = r#"resource "cloud_server" "main" {
  password = "hunter2"
  zone     = "a"
  ports    = var.ports
  label    = "main"

  dynamic "nic" {
    for_each = var.nics
    content {
      mac = nic.value
    }
  }

  lifecycle {
    ignore_changes = [password]
  }
}

resource "cloud_queue" "jobs" {
  name = "jobs"
}

resource "cloud_queue" "empty" {}

resource "cloud_tape" "old" {}

output "read" {
  value = [
    cloud_server.main.disks[0],
    try(cloud_server.main.nic[*].mac, null),
    "%{for server in cloud_server.main[*]}${server.password}%{endfor}",
    cloud_tape.old.id,
    [for cloud_server in var.others : cloud_server.main.password],
    try(cloud_server.main.never_there, null),
  ]
}
"#;

#[test]
fn schemas_alone_show_each_cause_once_and_never_a_fix() {
    let (sandbox, _registry) = with_schemas(&[("main.tf", CODE), ("versions.tf", &needs("acme/cloud", "~> 1.0"))]);
    let before = sandbox.snapshot();
    let run = sandbox.run("impact --provider cloud --format json").exits(1);
    let at = |line| format!("{} main.tf:{line} -", if line == 5 { "deprecated-use" } else { "breaking-change" });
    assert_eq!(graded(&run), [2, 3, 4, 5, 10, 15, 20, 23, 25, 29, 30, 31].map(at));
    let row = json!({"root": ".", "source": "acme/cloud", "from": "1.4.0", "to": "3.1.0", "has_schema": true,
                     "places": 11, "safe": 0, "unsafe": 0, "need_a_person": 11, "deprecated": 1});
    assert_eq!(run.list("providers"), [row]);
    for format in ["text", "sarif", "github", "markdown"] {
        sandbox.run(&format!("impact -v --format {format}")).exits(1).says("and requires").never_says("hunter2");
    }
    assert!(sandbox.snapshot() == before);
}

#[test]
fn code_is_held_against_the_target_with_no_older_version() {
    let (sandbox, _registry) = with_schemas(&[("main.tf", &(server("size = 1") + &needs("acme/cloud", ">= 1.0")))]);
    let run = sandbox.run("impact --format json").exits(1);
    assert_eq!(
        (run.findings(), &run.list("providers")[0]["from"]),
        (vec!["breaking-change main.tf:2".to_owned()], &json!(null))
    );
    sandbox.run("impact --to 1.x").exits(0).says("No place was found");
}

#[test]
fn the_old_version_is_the_given_one_then_the_locked_one_then_the_newest_allowed() {
    let (sandbox, _registry) = with_schemas(&[("main.tf", &needs("acme/cloud", "< 3.0"))]);
    let versions = |options: &str| {
        let row = &sandbox.run(&format!("impact --format json {options}")).exits(0).list("providers")[0];
        format!("{} {}", row["from"].as_str().unwrap(), row["to"].as_str().unwrap())
    };
    assert_eq!(versions(""), "2.3.0 3.1.0");
    sandbox.write(".terraform.lock.hcl", lock(&[("acme/cloud", "1.0.0")]));
    assert_eq!(
        ["--major", "--to next", "--to 2.x", "--to 2", "--from 2.0.0 --to next"].map(versions),
        ["1.0.0 3.1.0", "1.0.0 2.3.0", "1.0.0 2.3.0", "1.0.0 2.0.0", "2.0.0 3.1.0"]
    );
    sandbox.run("impact --to 9.x").exits(1).says("no release for `--to 9.x`");
    sandbox.run("impact --to 2.1.x").exits(2).says("only a major version");
    sandbox.run("impact --from 1.0 --from 2.0").exits(2).says("more than one version");
    sandbox.run("impact --provider other").exits(2).says("no root under PATH uses that provider");
}

#[test]
fn a_block_belongs_to_the_provider_that_it_names() {
    let names =
        requires("mine = { source = \"acme/cloud\", version = \"1.4.0\" }\ncloud = { source = \"other/cloud\" }");
    let theirs = "resource \"cloud_server\" \"theirs\" {\n  size = 1\n}\n";
    let (sandbox, registry) =
        with_recipes(&[("main.tf", &(server("size = 1\n  provider = mine.eu") + theirs + &names))]);
    registry.list("other/cloud", &["1.0.0"]);
    assert_eq!(graded(&sandbox.run("impact --provider acme/cloud --format json")), ["breaking-change main.tf:2 safe"]);
    sandbox.run("impact --from 1.0.0").exits(2).says("--from needs one provider");
}

#[test]
fn an_override_file_may_give_what_is_required() {
    let (sandbox, _registry) = with_schemas(&[
        ("main.tf", &("resource \"cloud_queue\" \"jobs\" {}\n".to_owned() + &needs("acme/cloud", "2.0.0"))),
        ("a_override.tf.json", r#"{"resource": {"cloud_queue": {"jobs": {"queue_name": "a"}}}}"#),
        ("b_override.tf", "resource \"cloud_queue\" \"jobs\" {\n  other = 1\n}\n"),
    ]);
    assert_eq!(sandbox.run("impact --format json").findings(), ["breaking-change b_override.tf:2"]);
}

#[test]
fn recipes_grade_their_fixes_and_a_default_that_replaces_is_an_error() {
    let code = server("size = 1\n  legacy = var.legacy\n  label = \"a\"") + "resource \"cloud_address\" \"main\" {}\n";
    let (sandbox, _registry) = with_recipes(&[("main.tf", &code), ("versions.tf", &needs("acme/cloud", "~> 1.0"))]);
    let run = sandbox
        .run("impact --format json")
        .exits(1)
        .says("https://docs.example.com/2")
        .says("is `machine` in acme/cloud 3");
    let expected = [
        "breaking-change main.tf:2 safe",
        "breaking-change main.tf:3 unsafe",
        "deprecated-use main.tf:4 safe",
        "changed-default main.tf:6 safe",
    ];
    assert_eq!(graded(&run), expected);
    assert_eq!(run.list("findings")[3]["severity"], "error");
    // A default that changed before the old version is no news.
    assert_eq!(graded(&sandbox.run("impact --from 2.0.0 --format json")), expected[..3]);
}

#[test]
fn comments_and_settings_silence_a_place_and_keep_it_from_being_fixed() {
    let code = server("size = 1 # provup:ignore breaking-change\n  label = \"a\"") + &needs("acme/cloud", "~> 3.1");
    let (sandbox, _registry) = with_recipes(&[("main.tf", &code)]);
    sandbox.run("impact --fail-on warning").exits(1).never_says("breaking-change");
    sandbox.write("provup.toml", "recipes = [\"recipes\"]\nrules.deprecated-use = \"off\"\n");
    sandbox.run("impact --fail-on warning").exits(0);
    sandbox.run("bump --fix --deprecated").exits(0).says("Nothing to change");
}

#[test]
fn each_root_counts_its_children_and_a_remote_module_is_shown_at_its_call() {
    let (sandbox, registry) = with_recipes(&[
        ("a/main.tf", &(needs("acme/cloud", "~> 1.0") + &calls("../child"))),
        (
            "b/main.tf",
            &(module("net", "acme/net/cloud", "1.0.0") + &needs("acme/cloud", "~> 1.0") + &calls("../child")),
        ),
        ("child/main.tf", &(server("size = 1") + &needs("acme/cloud", ""))),
    ]);
    registry.publish_module(
        "acme/net/cloud",
        "1.0.0",
        &[("main.tf", &(server("size = 1\n  label = 2") + &needs("acme/cloud", "")))],
    );
    let run = sandbox.run("impact --format json").exits(1);
    assert_eq!(graded(&run), ["module-blocks-upgrade b/main.tf:2 -", "breaking-change child/main.tf:2 safe"]);
    assert_eq!(run.list("findings")[0]["details"][0]["path"], "acme/net/cloud@1.0.0/main.tf");
    let counts: Vec<_> =
        run.list("providers").iter().map(|row| (row["places"].clone(), row["need_a_person"].clone())).collect();
    assert_eq!(counts, [(json!(1), json!(0)), (json!(2), json!(1))]);
}

#[test]
fn a_bad_recipe_stops_the_run_with_its_place() {
    let (sandbox, _registry) = with_recipes(&[("main.tf", &needs("acme/cloud", ""))]);
    sandbox.write("recipes/acme/cloud/4.toml", "format = 1\n[[breaking]]\nin = 'x'\nrenam = 1\n");
    sandbox.run("impact").exits(2).says("4.toml:4: unknown field `renam`").says("docs/recipes.md");
    sandbox.write("provup.toml", "recipes = [\"nowhere\"]\n");
    sandbox.run("bump --fix").exits(2).says("cannot open nowhere").says("`recipes` in provup.toml");
}

#[test]
fn with_no_engine_registry_or_cache_the_built_in_recipes_still_apply() {
    let code = "resource \"google_container_cluster\" \"main\" {\n  provider = google-beta\n  enable_binary_authorization = true\n}\n";
    let sandbox = Sandbox::with(&[("main.tf", code), ("versions.tf", &needs("hashicorp/google-beta", "~> 4.0"))]);
    let run = sandbox.run("impact --offline --to next --format json").exits(1).says("only recipes were applied");
    assert!(run.findings().contains(&"breaking-change main.tf:3".to_owned()), "{run:?}");
    assert_eq!(run.list("providers")[0]["has_schema"], false);
    sandbox.write("provider.tf", "provider \"google\" {}\n");
    sandbox.run("impact --offline --provider google").exits(0).says("uses hashicorp/google-beta was not checked");
}

#[test]
fn objects_in_place_of_blocks_need_every_new_attribute() {
    let code = "resource \"aws_route_table\" \"a\" {\n  vpc_id = 1\n  route = [{ cidr_block = 1 }]\n}\n";
    let sandbox = Sandbox::with(&[("main.tf", code)]);
    sandbox.cache_schemas(&["aws-6.46.0"]);
    assert_eq!(sandbox.run("impact --offline --to 6.46.0 --format json").findings(), ["breaking-change main.tf:3"]);
}

#[test]
fn the_deepest_code_is_read_or_said_not_to_be() {
    let nested = |open: &str, close: &str, depth| {
        format!("{}cloud_server.main.password{}", open.repeat(depth), close.repeat(depth))
    };
    let locals = format!(
        "locals {{\n  a = {}\n  b = {}\n  c = {}\n}}\n",
        nested("[", "]", 250),
        nested("\"${", "}\"", 250),
        nested("a ? ", " : 1", 100_000)
    );
    let (sandbox, _registry) = with_schemas(&[("main.tf", &(locals + &server("") + &needs("acme/cloud", "~> 1.0")))]);
    assert_eq!(
        sandbox.run("impact --format json").findings(),
        ["breaking-change main.tf:2", "breaking-change main.tf:3", "not-checked main.tf:4"]
    );
}

#[test]
fn an_argument_that_was_read_only_before_is_no_break_while_it_may_be_null() {
    let code = "variable \"unset\" {\n  default = null\n}\n".to_owned()
        + &server("zone = var.unset")
        + &server("zone = \"a\"").replace("main", "other")
        + &server("zone = each.value.zone").replace("main", "third");
    let (sandbox, _registry) = with_schemas(&[("main.tf", &code), ("versions.tf", &needs("acme/cloud", ""))]);
    for (from, lines) in [("--from 1.4.0", &[5, 8, 11][..]), ("--from 2.3.0", &[8]), ("", &[8])] {
        let expected: Vec<_> = lines.iter().map(|line| format!("breaking-change main.tf:{line}")).collect();
        assert_eq!(sandbox.run(&format!("impact --format json {from}")).exits(1).findings(), expected, "{from}");
    }
}
