//! Which evidence gives a name its source.

use crate::support::{Sandbox, calls, lock, needs, requires, state, uses};

const REMOTE: &str = "terraform {\n  backend \"s3\" {}\n}\n";

#[test]
fn each_kind_of_evidence_is_recorded() {
    let sandbox = Sandbox::with(&[
        ("a/main.tf", &["mapped", "locked", "stored", "aws", "shared", "ct", "inner"].map(uses).concat()),
        ("a/calls.tf", &calls("./child")),
        ("a/child/main.tf", &(needs("acme/inner", "") + &uses("aws"))),
        ("a/.terraform.lock.hcl", &lock(&[("acme/locked", "1.0.0")])),
        ("a/terraform.tfstate", &state(&["registry.terraform.io/acme/stored"])),
        ("b/main.tf", &needs("acme/shared", "")),
        ("provup.toml", "[map]\nmapped = \"acme/mapped\"\n"),
    ]);
    let run = sandbox.upgrade("").exits(0);
    for (name, expected) in [
        ("mapped", "acme/mapped map"),
        ("inner", "acme/inner callee"),
        ("locked", "acme/locked lock"),
        ("stored", "acme/stored state"),
        ("aws", "hashicorp/aws catalogue"),
        ("shared", "acme/shared tree"),
        ("ct", "poseidon/ct catalogue"),
    ] {
        assert_eq!(run.source("a", name), expected);
    }
    assert_eq!(run.source("a/child", "aws"), "hashicorp/aws caller");
}

#[test]
fn flags_beat_the_environment_which_beats_the_file() {
    let mut sandbox = Sandbox::with(&[
        ("main.tf", &["a", "b", "c"].map(uses).concat()),
        ("provup.toml", "map = { a = \"file/a\", b = \"file/b\", c = \"file/c\" }"),
    ]);
    sandbox.set("PROVUP_MAP", "b=env/b, c=env/c");
    let run = sandbox.upgrade("--map c=flag/c");
    assert_eq!(["a", "b", "c"].map(|name| run.source(".", name)), ["file/a map", "env/b map", "flag/c map"]);
}

#[test]
fn a_candidate_is_listed_and_never_picked() {
    let sandbox = Sandbox::with(&[("main.tf", &uses("proxmox"))]);
    let run = sandbox.upgrade("").exits(1).says("bpg/proxmox").says("telmate/proxmox").says("--map proxmox=");
    assert_eq!(run.source(".", "proxmox"), "- -");
    assert!(!sandbox.exists("versions.tf"));
}

#[test]
fn modules_that_disagree_leave_a_third_to_a_person() {
    let sandbox =
        Sandbox::with(&[("a/m.tf", &needs("one/ct", "")), ("b/m.tf", &needs("two/ct", "")), ("c/m.tf", &uses("ct"))]);
    assert_eq!(sandbox.upgrade("").exits(1).findings(), ["unresolved-provider c/m.tf:1"]);
}

#[test]
fn a_move_is_followed_only_if_every_connected_root_has_a_release_there() {
    let root = |constraint: &str| requires(&format!("github = \"{constraint}\"")) + &calls("../lib");
    let sandbox = Sandbox::with(&[
        ("new/m.tf", &root("~> 5.0")),
        ("old/m.tf", &root("~> 2.4")),
        ("lib/m.tf", &uses("github")),
        ("apart/m.tf", &uses("github")),
    ]);
    let run = sandbox.upgrade("").exits(0).says("--move hashicorp/github=integrations/github");
    assert_eq!(run.source("new", "github"), "hashicorp/github catalogue");
    assert_eq!(run.source("apart", "github"), "integrations/github catalogue");
}

#[test]
fn a_root_that_may_run_on_an_implied_address_keeps_it() {
    let old = "terraform {\n  required_version = \"~> 0.12.0\"\n}\n";
    let sandbox = Sandbox::with(&[
        ("new/m.tf", &(uses("github") + &uses("datadog") + REMOTE)),
        ("old/m.tf", &(uses("github") + REMOTE + old)),
    ]);
    let run = sandbox.upgrade("").exits(0).says("--move hashicorp/github=integrations/github");
    assert_eq!(run.source("new", "github"), "hashicorp/github implied");
    assert_eq!(run.source("new", "datadog"), "datadog/datadog catalogue");
    assert_eq!(run.source("old", "github"), "integrations/github catalogue");
}

#[test]
fn one_roots_source_does_not_reach_another_through_a_shared_child() {
    let sandbox = Sandbox::with(&[
        ("lab/m.tf", &(needs("fork/aws", "") + &calls("../lib"))),
        ("prod/m.tf", &(uses("aws") + &calls("../lib"))),
        ("lib/m.tf", &uses("aws")),
    ]);
    let run = sandbox.upgrade("").exits(1);
    assert_eq!(run.findings(), ["conflicting-source lib/m.tf:1"]);
    assert_eq!([run.source("prod", "aws"), run.source("lib", "aws")], ["hashicorp/aws catalogue", "- -"]);
}

#[test]
fn a_module_between_two_sources_gets_no_entry() {
    let sandbox = Sandbox::with(&[
        ("m.tf", &(needs("one/foo", "") + &calls("./mid"))),
        ("mid/m.tf", &(uses("foo") + &calls("./leaf"))),
        ("mid/leaf/m.tf", &needs("two/foo", "")),
    ]);
    for args in ["", "--map foo=one/foo"] {
        assert_eq!(sandbox.upgrade(args).exits(1).rules(), ["conflicting-source"]);
        assert!(!sandbox.exists("mid/versions.tf"));
    }
}

#[test]
fn two_names_for_different_providers_of_one_type_conflict_unless_a_module_declares_both() {
    let sandbox = Sandbox::with(&[
        ("m.tf", &(requires("gh = { source = \"fork/aws\" }") + &calls("./lib"))),
        ("lib/m.tf", &uses("aws")),
    ]);
    assert_eq!(sandbox.upgrade("").exits(1).rules(), ["conflicting-source"]);
    assert!(!sandbox.exists("lib/versions.tf"));
    sandbox.write("more.tf", uses("aws"));
    sandbox.upgrade("").exits(0);
}

#[test]
fn an_example_is_no_evidence_for_the_module_around_it() {
    let sandbox =
        Sandbox::with(&[("m.tf", &uses("aws")), ("examples/x/m.tf", &(needs("fork/aws", "") + &calls("../..")))]);
    assert_eq!(sandbox.upgrade("").source(".", "aws"), "hashicorp/aws catalogue");
    let sandbox =
        Sandbox::with(&[("m.tf", &uses("foo")), ("examples/x/m.tf", &(needs("acme/foo", "") + &calls("../..")))]);
    assert_eq!(sandbox.upgrade("").says("acme/foo (declared in this tree)").source(".", "foo"), "- -");
}

#[test]
fn a_childs_name_does_not_decide_the_provider_that_it_is_handed() {
    let root = "provider \"google-beta\" {}\nmodule \"m\" {\n  source = \"./lib\"\n  providers = { google = google-beta }\n}\n";
    let sandbox = Sandbox::with(&[("m.tf", root), ("lib/m.tf", &needs("hashicorp/google", ""))]);
    let run = sandbox.upgrade("").exits(1);
    assert_eq!(
        (run.source(".", "google-beta"), run.rules()),
        ("hashicorp/google-beta catalogue".into(), vec!["conflicting-source".into()])
    );
}

#[test]
fn an_override_changes_which_provider_a_resource_needs() {
    let sandbox = Sandbox::with(&[
        ("m.tf", &(uses("google") + "import {\n  to = google_thing.x\n}\n")),
        ("m_override.tf", "resource \"google_thing\" \"x\" {\n  provider = google-beta\n}\n"),
    ]);
    sandbox.upgrade("").exits(0);
    assert!(
        sandbox.read("versions.tf").contains("google-beta = {") && !sandbox.read("versions.tf").contains("google = {")
    );
}

#[test]
fn shared_chains_do_not_multiply_with_call_paths() {
    let sandbox = Sandbox::with(&[("m60/m.tf", &uses("ct"))]);
    for level in 0..60 {
        sandbox.write(
            &format!("m{level}/m.tf"),
            calls(&format!("../m{}", level + 1)) + &calls(&format!("../m0/../m{}", level + 1)),
        );
    }
    assert_eq!(sandbox.upgrade("").exits(0).list("changed"), ["m60/versions.tf"]);
    sandbox.run("scan --offline").exits(0).says("(see above)");
}

#[test]
fn a_root_that_only_calls_a_shared_child_does_not_get_another_roots_fork() {
    let sandbox = Sandbox::with(&[
        ("lab/m.tf", &(needs("fork/aws", "") + &calls("../lib"))),
        ("prod/m.tf", &calls("../lib")),
        ("prod/terraform.tfstate", &state(&["aws"])),
        ("lib/m.tf", &uses("aws")),
    ]);
    let run = sandbox.upgrade("").exits(1);
    assert_eq!((run.findings(), run.replacements()), (vec!["conflicting-source lib/m.tf:1".to_owned()], vec![]));

    // An earlier address of the same provider is no fork.
    sandbox.write("lab/m.tf", needs("hashicorp/github", "") + &calls("../lib"));
    sandbox.write("lib/m.tf", uses("github"));
    assert_eq!(sandbox.upgrade("").exits(0).source("lib", "github"), "hashicorp/github caller");
}

#[test]
fn nothing_is_guessed_against_what_an_unreadable_file_seems_to_say() {
    let stored = state(&["registry.terraform.io/acme/ct"]);
    for (path, text) in [
        ("broken.tf", needs("acme/ct", "") + "{"),
        ("invalid.tf", needs("my_org/ct", "")),
        (".terraform.lock.hcl", lock(&[("acme/ct", "1.0.0")]) + "{"),
        ("terraform.tfstate", stored[..stored.len() - 2].to_owned()),
    ] {
        let sandbox =
            Sandbox::with(&[("m.tf", &calls("./lib")), (path, &text), ("lib/m.tf", &(uses("ct") + &uses("aws")))]);
        let run = sandbox.upgrade("").exits(1);
        assert_eq!([run.source("lib", "ct"), run.source("lib", "aws")], ["- -", "hashicorp/aws catalogue"], "{path}");
    }
}
