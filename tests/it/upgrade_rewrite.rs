//! The exact bytes that `upgrade` writes, and the files that it leaves alone.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{Sandbox, calls, engines, needs, requires, uses};

#[track_caller]
fn rewrites(name: &str, before: &str, after: &str) {
    let sandbox = Sandbox::with(&[(name, before)]);
    sandbox.upgrade("").exits(0);
    assert_eq!(sandbox.read(name), after);
}

#[test]
fn shorthand_keeps_its_comment_and_the_files_indentation() {
    rewrites(
        "main.tf",
        "terraform {\n\trequired_providers {\n\t\taws  = \"~> 2.0\" # why\n\t\tnull = 2.10\n\t}\n}",
        "terraform {\n\trequired_providers {\n\t\taws = {\n\t\t\tsource  = \"hashicorp/aws\"\n\t\t\tversion = \"~> 2.0\" # why\n\t\t}\n\
         \t\tnull = {\n\t\t\tsource  = \"hashicorp/null\"\n\t\t\tversion = \"2.1\"\n\t\t}\n\t}\n}",
    );
}

#[test]
fn one_line_forms_are_opened_only_where_they_must_be() {
    rewrites(
        "main.tf",
        &requires("aws = {}\nnull = { version = \"1\" }"),
        &requires("aws = { source = \"hashicorp/aws\" }\nnull = { source = \"hashicorp/null\", version = \"1\" }"),
    );
    rewrites(
        "versions.tf",
        "terraform { required_version = \">= 0.12\" }\nprovider \"aws\" { version = \"1\" }\n",
        "terraform {\n  required_version = \">= 0.12\"\n\n  required_providers {\n    aws = {\n      source  = \"hashicorp/aws\"\n      version = \"1\"\n    }\n  }\n}\nprovider \"aws\" {}\n",
    );
}

#[test]
fn a_new_file_follows_the_modules_habits() {
    let sandbox = Sandbox::with(&[("main.tf", "provider \"aws\" {\r\n    version = \"1\" # why\r\n}\r\n")]);
    sandbox.upgrade("").exits(0);
    assert_eq!(sandbox.read("main.tf"), "provider \"aws\" {\r\n    # why\r\n}\r\n");
    assert!(sandbox.read("versions.tf").starts_with("terraform {\r\n    required_providers {\r\n        aws = {\r\n"));
}

#[test]
fn json_is_edited_in_its_own_layout() {
    rewrites(
        "main.tf.json",
        r#"{"terraform":[{"required_providers":[{"aws":">= 1"},{"aws":"< 3","null":{}}]}],"provider":{"tls":{"version":"2.0"}}}"#,
        r#"{"terraform":[{"required_providers":[{"aws":{"source": "hashicorp/aws","version": ">= 1, < 3"},"null": {"source": "hashicorp/null"},"tls": {"source": "hashicorp/tls","version": "2.0"}}]}],"provider":{"tls":{}}}"#,
    );
}

#[test]
fn merged_blocks_bring_their_comments() {
    let sandbox = Sandbox::with(&[
        ("versions.tf", &requires("aws = \">= 2\"")),
        ("a.tf", &format!("# head\n\n{}\nlocals {{}}\n", requires("# lead\naws = \"< 3\" # cap\nmystery = \"1.0\""))),
    ]);
    sandbox.upgrade("").exits(1);
    assert_eq!(sandbox.read("a.tf"), "# head\n\nlocals {}\n");
    assert!(
        sandbox
            .read("versions.tf")
            .ends_with("version = \">= 2, < 3\"\n    }\n    # lead\n    # cap\n    mystery = \"1.0\"\n  }\n}\n")
    );
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn formatted_files_stay_formatted() {
    let mut sandbox = Sandbox::new();
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.copy_in(&crate::support::data("cases/comments-survive/input"), "comments");
    sandbox.copy_in(&crate::support::data("cases/several-blocks-merged/input"), "merged");
    sandbox.write("columns/main.tf", "provider \"aws\" {\nversion = \"~> 2.70\" # a\nid = 1 # b\ntags = {\n}\n}\nprovider \"tls\" {\nversion = \"1\"\n}\n");
    let entries = "a = \"1\" # x\ncloudflare = \"2.9\" # y\nbb = \"2\"\nnull = { version = \"1\" } # z\ntls = {\nconfiguration_aliases = [tls.x]\n}";
    sandbox.write(
        "columns/versions.tf",
        requires(entries)
            .replace("terraform {", "terraform {\nrequired_version = \"~> 0.12.29\" # p\nexperiments = [] # q"),
    );
    sandbox.shell("terraform fmt -recursive").exits(0);
    assert!(sandbox.upgrade("").list("changed").len() >= 6);
    sandbox.shell("terraform fmt -recursive -check -diff").exits(0);
}

#[test]
fn a_version_that_an_override_touches_stays() {
    let block = "provider \"aws\" {\n  version = \"~> 2.0\"\n}\n";
    for touching in [requires("aws = \"< 3\""), block.replace("2.0", "2.5")] {
        let sandbox = Sandbox::with(&[("main.tf", block), ("override.tf", &touching)]);
        assert!(sandbox.upgrade("").exits(0).findings().contains(&"provider-block-version main.tf:2".to_owned()));
        assert_eq!(sandbox.read("main.tf"), block);
    }
}

#[test]
fn target_widens_required_version_and_never_lowers_it() {
    let pinned = |text: &str| format!("terraform {{\n  required_version = \"{text}\"\n}}\n");
    let sandbox = Sandbox::with(&[
        ("a/v.tf", &pinned("~> 0.14.2, != 0.14.5")),
        ("b/v.tf", &pinned(">= 1.6")),
        ("c/v.tf", &pinned("~> 0.12")),
    ]);
    assert_eq!(sandbox.upgrade("").exits(0).findings(), ["core-version a/v.tf:2", "core-version c/v.tf:2"]);
    assert_eq!(sandbox.upgrade("--target 1.5.7").exits(0).findings(), ["core-version b/v.tf:2"]);
    assert_eq!(
        ["a", "b", "c"].map(|dir| sandbox.read(&format!("{dir}/v.tf"))),
        [">= 0.14.2, != 0.14.5", ">= 1.6", ">= 0.13"].map(pinned)
    );
}

fn linked(shared: &str, a: &str, b: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[("shared/versions.tf", shared), ("a/main.tf", a), ("b/main.tf", b)]);
    sandbox.link("a/versions.tf", "../shared/versions.tf");
    sandbox.link("b/versions.tf", "../shared/versions.tf");
    sandbox
}

#[test]
fn a_shared_file_is_edited_once_and_keeps_its_links_and_mode() {
    let sandbox = linked(&requires("aws = \"1.0\""), &uses("null"), &uses("null"));
    fs::set_permissions(sandbox.path("shared/versions.tf"), fs::Permissions::from_mode(0o640)).unwrap();
    assert_eq!(sandbox.upgrade("").exits(0).list("changed"), ["shared/versions.tf"]);
    assert!(sandbox.path("a/versions.tf").is_symlink() && sandbox.read("b/versions.tf").contains("hashicorp/null"));
    assert_eq!(sandbox.mode("shared/versions.tf"), 0o640);
}

#[test]
fn modules_that_need_different_entries_get_files_of_their_own_where_that_is_legal() {
    let sandbox = linked("terraform {\n  required_version = \"~> 0.12.0\"\n}\n", &uses("null"), &uses("tls"));
    assert_eq!(
        sandbox.upgrade("").exits(0).list("changed"),
        ["a/required_providers.tf", "b/required_providers.tf", "shared/versions.tf"]
    );

    let sandbox = linked(&requires("aws = \"1.0\""), &uses("null"), "");
    assert_eq!(sandbox.upgrade("").exits(1).findings(), ["shared-file a/versions.tf:2"]);
    assert!(sandbox.read("b/versions.tf").contains("hashicorp/aws") && !sandbox.read("b/versions.tf").contains("null"));
}

#[test]
fn a_constraint_never_leaves_a_file_that_unscanned_modules_may_share() {
    let block = "provider \"aws\" {\n  version = \"~> 2.0\"\n}\n";
    let sandbox = linked(block, "", "");
    sandbox.write(".git/HEAD", "");
    assert_eq!(sandbox.upgrade("a").exits(0).rules(), ["provider-block-version"]);
    assert_eq!(sandbox.read("shared/versions.tf"), block);
}

#[test]
fn a_module_outside_path_is_written_only_inside_the_repository() {
    let sandbox = Sandbox::with(&[("root/main.tf", &calls("../lib")), ("lib/main.tf", &(uses("ct") + &uses("aws")))]);
    assert_eq!(sandbox.upgrade("root").exits(1).findings(), ["read-only-module lib/main.tf:1"]);
    assert!(!sandbox.exists("lib/versions.tf"));
    sandbox.write(".git/HEAD", "");
    assert_eq!(sandbox.upgrade("root").exits(0).list("changed"), ["lib/versions.tf"]);
}

#[test]
fn tofu_files_hide_their_twins() {
    let sandbox = Sandbox::with(&[
        ("main.tf", &needs("hashicorp/aws", "")),
        ("main.tofu", &uses("tls")),
        ("a.tftest.hcl", "provider \"null\" {}\n"),
    ]);
    let run = sandbox.upgrade("--engine tofu").exits(0);
    assert_eq!(run.list("changed"), ["versions.tofu"]);
    assert_eq!(
        [run.source(".", "tls"), run.source(".", "null")],
        ["hashicorp/tls catalogue", "hashicorp/null catalogue"]
    );
    assert!(sandbox.upgrade("--engine terraform").list("changed").is_empty());
}
