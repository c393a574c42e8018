//! A stack's `autoinclude`, and units that it copies from elsewhere.

use super::{CURRENT, generate, unit, use_terragrunt};
use crate::support::{Sandbox, calls, engines, needs, registry::Registry, repository::Repository};

/// A `unit` or `stack` block whose path is its name.
fn member(kind: &str, name: &str, source: &str, autoinclude: &str) -> String {
    let autoinclude = if autoinclude.is_empty() { String::new() } else { format!("autoinclude {{\n{autoinclude}}}\n") };
    format!("{kind} \"{name}\" {{\nsource = \"{source}\"\npath = \"{name}\"\n{autoinclude}}}\n")
}

fn cap(version: &str) -> String {
    generate("cap_override.tf", &needs("acme/demo", version))
}

/// `units/app` runs `app`, and caps its provider at `< 9.0` in a file that `cap` overrides.
fn catalog() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("app/main.tf", &needs("acme/demo", "")),
        (
            "units/app/terragrunt.hcl",
            &(unit("${get_repo_root()}/app") + &generate("a_override.tf", &needs("acme/demo", "< 9.0"))),
        ),
    ]);
    sandbox.git_init();
    sandbox
}

/// The last name in each root's path, and its constraint.
#[track_caller]
fn constraints(sandbox: &Sandbox, args: &str) -> Vec<String> {
    let run = sandbox.run(&format!("check --format json {args}")).never_says("unit-not-read");
    let row = |row: &serde_json::Value| {
        let root = row["root"].as_str().unwrap();
        format!("{} {}", root.rsplit('/').next().unwrap(), row["constraint"].as_str().unwrap_or("-"))
    };
    run.list("providers").iter().map(row).collect()
}

#[test]
fn an_autoinclude_wins_over_the_unit_and_is_evaluated_in_the_stack() {
    let sandbox = catalog();
    sandbox.write("other/main.tf", needs("acme/demo", ""));
    sandbox.write("live/cap.txt", "< 3.0");
    let stack = [
        "locals {\n  cap = \"< 2.0\"\n}\n".to_owned(),
        member("unit", "a", "../units/app", &cap("${local.cap}")),
        member("unit", "b", "../units/app", &(unit("${get_terragrunt_dir()}/../other") + &cap("${file(\"cap.txt\")}"))),
        member("unit", "c", "../units/app", ""),
    ];
    sandbox.write("live/terragrunt.stack.hcl", stack.concat());
    assert_eq!(constraints(&sandbox, "--offline"), ["a < 2.0.0", "b < 3.0.0", "c < 9.0.0"]);
    sandbox.run("scan --offline").says(".terragrunt-stack/b -> other");
}

#[test]
fn a_constraint_in_an_autoinclude_is_heeded_and_raised_where_it_is_written() {
    let sandbox = catalog();
    let stack = |version| member("unit", "a", "../units/app", &cap(version));
    sandbox.write("live/terragrunt.stack.hcl", stack("~> 1.0"));
    let registry = Registry::public(&sandbox);
    registry.publish_all("acme/demo", &["1.2.0", "2.0.0"]);
    sandbox.run("lock").exits(0);
    assert_eq!(sandbox.locked("units/app"), ["acme/demo 1.2.0"]);
    sandbox.run("bump --major").exits(0);
    assert_eq!(sandbox.read("live/terragrunt.stack.hcl"), stack("~> 2.0"));
    assert_eq!(sandbox.locked("units/app"), ["acme/demo 2.0.0"]);
}

#[test]
fn the_autoinclude_of_a_nested_stack_adds_and_replaces_units() {
    let sandbox = catalog();
    let app = "${get_repo_root()}/units/app";
    let inner = member("unit", "kept", app, &cap("< 1.0")) + &member("unit", "replaced", app, &cap("< 1.0"));
    sandbox.write("stacks/inner/terragrunt.stack.hcl", inner);
    let injected = member("unit", "replaced", app, "") + &member("unit", "added", app, &cap("${local.cap}"));
    let outer = "locals {\n  cap = \"< 2.0\"\n}\n".to_owned() + &member("stack", "inner", "../stacks/inner", &injected);
    sandbox.write("live/terragrunt.stack.hcl", outer);
    assert_eq!(constraints(&sandbox, "--offline"), ["added < 2.0.0", "kept < 1.0.0", "replaced < 9.0.0"]);

    sandbox.shell("git add -A; git -c user.name=test -c user.email=test@example.com commit -qm x").exits(0);
    for file in ["live/terragrunt.stack.hcl", "stacks/inner/terragrunt.stack.hcl"] {
        sandbox.shell(&format!("git checkout -q .; echo >>{file}")).exits(0);
        sandbox.run("check --offline --changed-since HEAD").says("reach 3 of 3 roots");
    }
}

#[test]
fn an_autoinclude_that_has_been_generated_counts_and_one_that_is_unknown_is_named() {
    let sandbox = catalog();
    sandbox.write("units/app/terragrunt.autoinclude.hcl", cap("< 2.0"));
    assert_eq!(constraints(&sandbox, "--offline"), ["app < 2.0.0"]);
    for unknown in [cap("${dependency.db.outputs.cap}"), "include {\npath = \"x.hcl\"\n}\n".to_owned()] {
        sandbox.write("live/terragrunt.stack.hcl", member("unit", "a", "../units/app", &unknown));
        sandbox.run("check --offline").says("unit-not-read");
    }
}

#[test]
fn the_inputs_of_an_autoinclude_count_for_a_modules_new_release() {
    let sandbox = Sandbox::with(&[("units/app/terragrunt.hcl", &unit("tfr:///acme/net/demo?version=1.0.0"))]);
    let registry = Registry::public(&sandbox);
    registry.publish_module("acme/net/demo", "1.0.0", &[("main.tf", "")]);
    registry.publish_module("acme/net/demo", "1.1.0", &[("main.tf", "variable \"new\" {}\n")]);
    sandbox.write("live/terragrunt.stack.hcl", member("unit", "a", "../units/app", "inputs = { other = 1 }\n"));
    sandbox.run("bump --modules").exits(1).says("requires the input `new`");
    sandbox.write("live/terragrunt.stack.hcl", member("unit", "a", "../units/app", "inputs = { new = unit.a.path }\n"));
    sandbox.run("bump --modules").exits(0);
    assert!(sandbox.read("units/app/terragrunt.hcl").contains("1.1.0"));
}

#[test]
fn a_remote_unit_reads_the_files_beside_it() {
    let sandbox = Sandbox::new();
    let config = "generate \"v\" {\npath = \"v.tf\"\nif_exists = \"overwrite\"\n\
                  contents = templatefile(\"text/v.tftpl\", yamldecode(file(\"v.values\")))\n}\n";
    let template = needs("acme/demo", "${cap}");
    let files = [
        ("app/terragrunt.hcl", config),
        ("app/main.tf", ""),
        ("app/text/v.tftpl", &template),
        ("app/v.values", "cap: < 2.0\n"),
        ("website/index.html", ""),
    ];
    let repository = Repository::new(&sandbox, "catalog");
    let commit = repository.release(&sandbox, "v1", &files);
    let git = format!("{}//app?ref={commit}", repository.source());
    let registry = Registry::public(&sandbox);
    registry.publish_module("acme/catalog/demo", "1.0.0", &files);

    // The same commit, fetched as a module first, has only its configuration files.
    sandbox.write("module/main.tf", calls(&git));
    sandbox.run("check module").exits(0);
    let stack = [
        member("unit", "git", &git, ""),
        member("unit", "tfr", "tfr:///acme/catalog/demo//app?version=1.0.0", ""),
        member("unit", "web", &format!("{}/files/acme/catalog/demo/1.0.0.zip//app", registry.server.url()), ""),
    ];
    sandbox.write("live/terragrunt.stack.hcl", &stack[0]);
    sandbox.run("check live --offline").says("unit-not-read").never_says("not in the cache");
    sandbox.run("check live").never_says("unit-not-read");
    assert!(sandbox.files_in("../home/.cache").iter().all(|file| !file.ends_with("index.html")));

    sandbox.remove("../home/.cache");
    sandbox.write("live/terragrunt.stack.hcl", stack.concat());
    for args in ["live", "live --offline"] {
        assert_eq!(constraints(&sandbox, args), ["git < 2.0.0", "tfr < 2.0.0", "web < 2.0.0"]);
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn terragrunt_accepts_the_lock_file_of_a_unit_with_an_autoinclude() {
    let mut sandbox = catalog();
    let stack =
        "locals {\n  cap = \"< 2.0\"\n}\n".to_owned() + &member("unit", "a", "../units/app", &cap("${local.cap}"));
    sandbox.write("live/terragrunt.stack.hcl", stack);
    use_terragrunt(&mut sandbox, CURRENT);
    sandbox.set("TG_EXPERIMENT", "stack-dependencies");
    let registry = Registry::public(&sandbox);
    for version in ["1.0.0", "2.0.0"] {
        registry.publish_plugin("acme/demo", version, &engines::null_plugin());
    }
    sandbox.run("lock").exits(0);
    sandbox
        .shell("cd live; terragrunt stack generate; cd .terragrunt-stack/a; terragrunt init -lockfile=readonly")
        .exits(0);
}
