//! `provup bump`: the roots outside PATH that a change reaches, and the findings that only a crossing shows.

use crate::support::{Sandbox, calls, lock, module, needs, registry::Registry, requires, state};

const RENAME: &str = "[[breaking]]\nin = \"demo_vm\"\nrename = { size = \"flavor\" }\n";
const NO_FIX: &str =
    "[[default]]\nin = \"demo_disk\"\npath = \"tier\"\nmissing = true\nreplaces = true\nwhy = \"Write it\"\n";
const VM: &str = "resource \"demo_vm\" \"x\" {\n  size = 1\n}\n";
const DISK: &str = "resource \"demo_disk\" \"x\" {}\n";

/// A repository with these recipe rows for acme/demo 2.
fn estate(rows: &str, files: &[(&str, &str)]) -> (Sandbox, Registry) {
    let sandbox = Sandbox::with(files);
    sandbox.git_init();
    sandbox.write("provup.toml", "recipes = [\"recipes\"]\n");
    sandbox.write("recipes/acme/demo/2.toml", format!("format = 1\n{rows}"));
    let registry = Registry::public(&sandbox);
    registry.publish_all("acme/demo", &["0.9.0", "1.0.0", "1.4.0", "2.1.0"]);
    sandbox.write_engine("../engine", "no-op", "");
    (sandbox, registry)
}

/// `dev` and `prod` have no lock file, and take their constraint from `lib`.
fn shared(constraint: &str, in_lib: &str, in_prod: &str) -> (Sandbox, Registry) {
    let (lib, prod) = (needs("acme/demo", constraint) + in_lib, calls("../lib") + &needs("acme/demo", "") + in_prod);
    let files = [("lib/m.tf", &*lib), ("dev/m.tf", &calls("../lib")), ("prod/m.tf", &prod)];
    let (sandbox, registry) = estate(RENAME, &files);
    sandbox.write("prod/terraform.tfstate", state(&[]));
    (sandbox, registry)
}

#[test]
fn a_root_outside_path_follows_within_its_major_version_and_is_named() {
    let (sandbox, _registry) = shared("1.0.0", "", "");
    sandbox.run("bump dev").exits(0).says("prod, which then gets acme/demo 1.4.0");
}

#[test]
fn a_root_outside_path_is_not_taken_across_a_major_version_unchecked() {
    for constraint in ["1.4.0", ">= 1.0, < 2.0"] {
        for path in ["dev", "--exclude prod"] {
            let (sandbox, _registry) = shared(constraint, "", DISK);
            let before = sandbox.snapshot();
            let run = sandbox.run(&format!("bump --to 2.x {path} --format json")).exits(1);
            run.says("with prod, which stays at 1.4.0 and is outside PATH or excluded: it would cross a major version");
            assert!(sandbox.snapshot() == before, "{constraint} {path}");
        }
    }
}

#[test]
fn with_fixes_a_root_outside_path_follows_only_if_its_own_code_needs_none() {
    let bump = "bump --to 2.x --fix --verify --engine-path ../engine dev --format json";
    let (sandbox, _registry) = shared(">= 1.0, < 2.0", VM, VM);
    let before = sandbox.snapshot();
    sandbox.run(bump).exits(1).says("on 2.1.0 it has a `breaking-change` at prod/m.tf");
    assert!(sandbox.snapshot() == before);

    let (sandbox, _registry) = shared(">= 1.0, < 2.0", VM, "");
    let before = sandbox.snapshot_of("prod");
    let run = sandbox.run(bump).exits(0);
    assert_eq!(run.list("outside"), ["prod"]);
    assert_eq!(run.list("plans")[0]["root"], "prod");
    assert!(sandbox.read("lib/m.tf").contains("flavor") && sandbox.snapshot_of("prod") == before);
}

#[test]
fn a_root_outside_path_whose_plan_fails_has_the_bump_put_back() {
    let (sandbox, _registry) = shared("1.0.0", "", "");
    sandbox.write_engine("../engine", "delete", "");
    let before = sandbox.snapshot();
    let run = sandbox.run("bump --verify --engine-path ../engine dev --format json").exits(1);
    assert_eq!(run.findings(), ["left-behind dev:0", "plan-not-empty prod:0"]);
    assert!(sandbox.snapshot() == before);
}

#[test]
fn a_shared_call_crosses_a_major_version_for_a_root_outside_path_only_if_that_is_verified() {
    let call = module("net", "acme/net/aws", "1.0.0");
    let (sandbox, registry) =
        estate("", &[("lib/m.tf", &call), ("dev/m.tf", &calls("../lib")), ("prod/m.tf", &calls("../lib"))]);
    for version in ["1.0.0", "1.1.0", "2.0.0"] {
        registry.publish_module("acme/net/aws", version, &[("main.tf", "")]);
    }
    let run = sandbox.run("bump --modules --major dev --format json").exits(0).says("is raised only to 1.1.0");
    assert_eq!(run.says("for the root prod too").list("outside"), ["prod"]);
    let verify = "bump --modules --major dev --verify --engine-path ../engine --format json";
    sandbox.run(verify).says("stays at 1.1.0");
    sandbox.write("prod/terraform.tfstate", state(&[]));
    let run = sandbox.run(verify).exits(0);
    assert!(sandbox.read("lib/m.tf").contains("2.0.0") && run.list("verified").len() == 2);
}

#[test]
fn a_release_that_a_raised_range_still_admits_is_not_the_one_that_is_verified() {
    let installed = r#"{"Modules":[{"Key":"net","Source":"registry.terraform.io/acme/net/aws","Version":"1.1.0","Dir":".terraform/modules/net"}]}"#;
    let (sandbox, registry) =
        estate("", &[("m.tf", &module("net", "acme/net/aws", "~> 1.0")), ("terraform.tfstate", &state(&[]))]);
    sandbox.write(".terraform/modules/modules.json", installed);
    sandbox.write(".terraform/modules/net/main.tf", "");
    for version in ["1.1.0", "1.1.5"] {
        registry.publish_module("acme/net/aws", version, &[("main.tf", "")]);
    }
    sandbox.write_engine(
        "../engine",
        "delete",
        "[ $1 = init ] && [ ! -e ../seen ] && cp .terraform/modules/modules.json ../seen",
    );
    sandbox.run("bump --modules --verify --engine-path ../engine").exits(1).says("put back");
    assert!(!sandbox.read("../seen").contains("1.1.0"));
    assert_eq!(sandbox.read(".terraform/modules/modules.json"), installed);
}

#[test]
fn upgrade_keeps_a_provider_that_a_root_outside_path_has_locked_and_names_that_root() {
    for path in ["dev", "--exclude prod"] {
        let code = "data \"template_file\" \"a\" {\n  template = \"up\"\n}\n";
        let (sandbox, _registry) =
            estate("", &[("lib/m.tf", code), ("dev/m.tf", &calls("../lib")), ("prod/m.tf", &calls("../lib"))]);
        sandbox.write("prod/.terraform.lock.hcl", lock(&[("hashicorp/template", "2.2.0")]));
        let run = sandbox.run(&format!("upgrade --fix --offline {path} --format json"));
        run.says("prod runs it too").says("this also reaches 1 root outside PATH or excluded");
        assert_eq!(sandbox.read("lib/m.tf"), code);
    }
}

#[test]
fn a_root_outside_path_that_links_to_the_lock_file_holds_it() {
    let code = needs("acme/demo", "~> 1.0");
    let (sandbox, _registry) = estate("", &[("dev/m.tf", &code), ("prod/m.tf", &code)]);
    sandbox.write("dev/.terraform.lock.hcl", lock(&[("acme/demo", "1.0.0")]));
    sandbox.link("prod/.terraform.lock.hcl", "../dev/.terraform.lock.hcl");
    for command in ["bump dev", "lock --upgrade dev"] {
        sandbox.run(command).says("prod");
        assert_eq!(sandbox.locked("dev"), ["acme/demo 1.0.0"], "{command}");
    }
}

#[test]
fn a_unit_outside_path_that_may_include_a_changed_file_is_named() {
    let code = needs("acme/demo", "1.0.0");
    let shared = format!(
        "generate \"v\" {{\n  path = \"v.tf\"\n  if_exists = \"overwrite\"\n  contents = <<EOF\n{code}EOF\n}}\n"
    );
    let include = |path| format!("include {{\n  path = {path}\n}}\n");
    let (known, unknown) = (include("\"../root.hcl\""), include("run_cmd(\"where\")"));
    let files = [
        ("root.hcl", &*shared),
        ("dev/terragrunt.hcl", &known),
        ("dev/m.tf", ""),
        ("prod/terragrunt.hcl", &unknown),
        ("prod/m.tf", ""),
    ];
    let (sandbox, _registry) = estate("", &files);
    assert_eq!(sandbox.run("bump --exclude prod --format json").list("outside"), ["prod"]);
}

#[test]
fn generated_text_is_not_fixed_under_a_unit_that_stays_on_the_old_version() {
    let rows = "[[breaking]]\nin = \"provider\"\nrename = { zone = \"region\" }\n";
    let shared = "generate \"p\" {\n  path = \"p.tf\"\n  if_exists = \"overwrite\"\n  contents = <<EOF\nprovider \"demo\" {\n  zone = 1\n}\nEOF\n}\n";
    let include = "include {\n  path = \"../root.hcl\"\n}\n";
    let code = needs("acme/demo", "~> 1.0");
    let (sandbox, _registry) = estate(
        rows,
        &[
            ("root.hcl", shared),
            ("dev/terragrunt.hcl", include),
            ("dev/m.tf", &code),
            ("prod/terragrunt.hcl", include),
            ("prod/m.tf", &code),
            ("prod/.terraform.lock.hcl", &lock(&[("acme/demo", "1.4.0")])),
        ],
    );
    sandbox.run("bump --to 2.x --fix dev").exits(1).says("prod");
    assert_eq!(sandbox.read("root.hcl"), shared);
}

#[test]
fn an_unsafe_fix_in_shared_code_waits_for_the_roots_outside_path() {
    let rows =
        "[[breaking]]\nin = \"demo_vm\"\npath = \"size\"\ndelete = true\nsafety = \"unsafe\"\nwhy = \"It is gone\"\n";
    let (sandbox, _registry) = shared(">= 1.0", VM, "");
    sandbox.write("recipes/acme/demo/2.toml", format!("format = 1\n{rows}"));
    sandbox.run("bump --to 2.x --fix --unsafe-fixes dev --format json").exits(1).says("this fix is unsafe, and prod");
    assert!(sandbox.read("lib/m.tf").contains("size"));
}

#[test]
fn an_old_default_is_not_written_under_a_root_that_is_past_the_change() {
    let rows = "[[default]]\nin = \"demo_disk\"\nwas = { tier = \"basic\" }\nreplaces = true\nwhy = \"It is gold\"\n";
    let root = |constraint| needs("acme/demo", constraint) + &calls("../lib");
    let lib = needs("acme/demo", ">= 1.0") + DISK;
    let (sandbox, _registry) =
        estate(rows, &[("lib/m.tf", &lib), ("old/m.tf", &root("~> 1.0")), ("new/m.tf", &root("~> 2.1"))]);
    let before = sandbox.snapshot();
    sandbox.run("bump --major --fix old").exits(1).says("changed-default");
    assert!(sandbox.snapshot() == before);
}

#[test]
fn a_root_with_a_changed_default_that_can_replace_keeps_its_version_until_that_is_settled() {
    let start = || {
        let code = requires(
            "demo = { source = \"acme/demo\", version = \"~> 1.0\" }\nother = { source = \"acme/other\", version = \"~> 1.0\" }",
        );
        let (sandbox, registry) =
            estate(&format!("{RENAME}{NO_FIX}"), &[("a/m.tf", &(code.clone() + VM + DISK)), ("b/m.tf", &(code + VM))]);
        registry.publish_all("acme/other", &["1.0.0", "2.0.0"]);
        (sandbox, registry)
    };
    let (sandbox, _registry) = start();
    for _ in 0..2 {
        let run = sandbox.run("bump --major --fix --format json").exits(1).says("acme/demo stays at 1.4.0");
        assert!(run.findings().contains(&"changed-default a/m.tf:10".to_owned()));
    }
    let held = sandbox.read("a/m.tf");
    assert!(
        held.contains("size = 1")
            && held.contains("demo\", version = \"~> 1.0")
            && held.contains("other\", version = \"~> 2.0")
    );
    assert!(sandbox.read("b/m.tf").contains("flavor"));
    sandbox.write("a/m.tf", held.replace(DISK, &format!("# provup:ignore changed-default\n{DISK}")));
    sandbox.run("bump --major --fix").exits(0);
    assert!(sandbox.read("a/m.tf").contains("flavor"));

    let (sandbox, _registry) = start();
    sandbox.run("bump --major --fix --force").exits(1).says("changed-default");
    assert!(sandbox.read("a/m.tf").contains("flavor"));
}

#[test]
fn a_held_root_with_no_lock_file_keeps_the_cap_that_it_shares() {
    let root = needs("acme/demo", ">= 1.0") + &calls("../lib");
    let files = [("lib/m.tf", &*needs("acme/demo", "< 2.0")), ("a/m.tf", &(root.clone() + DISK)), ("b/m.tf", &root)];
    let (sandbox, _registry) = estate(NO_FIX, &files);
    sandbox.run("bump --major --fix --format json").exits(1).says("no lock file holds that root there");
    assert_eq!(sandbox.read("lib/m.tf"), needs("acme/demo", "< 2.0"));
}

#[test]
fn each_crossing_is_named_with_its_own_versions_and_roots_offline_too() {
    let files = [
        ("a/m.tf", &*needs("acme/demo", "~> 0.9")),
        ("b c/m.tf", &needs("acme/demo", "~> 1.4")),
        ("d/m.tf", &needs("acme/demo", "< 2")),
    ];
    let run = Sandbox::with(&files).run("bump --offline --to 2.1.0").exits(0);
    let said = run.out.split_whitespace().collect::<Vec<_>>().join(" ");
    for (from, root) in [("0.9.0", "a"), ("1.4.0", "'b c'"), ("VERSION", "d")] {
        assert!(
            said.contains(&format!("`provup impact --provider acme/demo --from {from} --to 2.1.0 {root}`")),
            "{said}"
        );
    }
}

#[test]
fn a_root_that_stops_on_the_way_is_not_said_to_stay() {
    let (sandbox, _registry) = estate("", &[("m.tf", &needs("acme/demo", "0.9.0"))]);
    sandbox.append("provup.toml", "allowed-versions.\"acme/demo\" = \"< 2\"\n");
    sandbox.run("bump --major").exits(0).says("acme/demo is raised only to 1.4.0").never_says("stays");
}
