//! Outputs that are read after the whole call, a whole dependency or a state was passed on.

use super::{APP, FIX, call, impact, messages, output, published, resource, variable};

const CHILD: &str = "module \"child\" {\n  source = \"./child\"\n  app    = module.app\n}\n";

/// The second drops `gone`, and the code proves that `old` is now `new`.
fn releases() -> [String; 2] {
    let code = resource("a", "") + &output("same", "1");
    [
        code.clone() + &output("old", "terraform_data.a.id") + &output("gone", "2"),
        code + &output("new", "terraform_data.a.id"),
    ]
}

fn found(files: &[(&str, &str)]) -> Vec<String> {
    let [old, new] = releases();
    let (sandbox, _registry) = published(&[&old, &new], files);
    messages(&sandbox.run("impact --modules --format json"))
}

#[test]
fn a_rename_follows_into_a_child_a_parent_and_a_test() {
    let [old, new] = releases();
    let child = |name| variable("app", "") + &output("id", &format!("var.app.{name}"));
    let parent = |name| {
        format!("module \"net\" {{\n  source = \"./net\"\n}}\n{}", output("id", &format!("module.net.all.{name}")))
    };
    let net = |major| call(major, "") + CHILD + &output("all", "module.app");
    let test = |name| {
        format!(
            "run \"a\" {{\n  assert {{\n    condition     = module.net.all.{name} != \"\"\n    error_message = \"no\"\n  }}\n}}\n"
        )
    };
    let (sandbox, _registry) = published(
        &[&old, &new],
        &[
            ("main.tf", &parent("old")),
            ("a.tftest.hcl", &test("old")),
            ("net/main.tf", &net(1)),
            ("net/child/main.tf", &child("old")),
        ],
    );
    sandbox.run(FIX).exits(0);
    let now = ["main.tf", "a.tftest.hcl", "net/main.tf", "net/child/main.tf"].map(|path| sandbox.read(path));
    assert_eq!(now, [parent("new"), test("new"), net(2), child("new")]);
}

#[test]
fn an_output_that_a_child_reads_or_its_type_needs_holds_the_call() {
    let [old, new] = releases();
    let children = [
        variable("app", "") + &output("id", "var.app.gone"),
        variable("app", "") + &output("id", "try(var.app[\"gone\"], null)"),
        variable("app", "type = object({ gone = number })"),
        variable("app", "type = object({ old = optional(string) })") + &output("id", "var.app.old"),
    ];
    for child in children {
        let root = call(1, "") + CHILD;
        let (sandbox, _registry) = published(&[&old, &new], &[("main.tf", &root), ("child/main.tf", &child)]);
        let before = sandbox.snapshot();
        sandbox.run(FIX).exits(1).says("module-interface");
        assert!(sandbox.snapshot() == before, "{child}");
    }
    let child = variable("app", "") + &output("id", "var.app.same");
    assert_eq!(found(&[("main.tf", &(call(1, "") + CHILD)), ("child/main.tf", &child)]), [""; 0]);
}

#[test]
fn a_read_inside_another_remote_module_is_reported_at_its_call() {
    let [old, new] = releases();
    let root = call(1, "")
        + "module \"web\" {\n  source  = \"acme/web/aws\"\n  version = \"1.0.0\"\n  app     = module.app\n}\n";
    let (sandbox, registry) = published(&[&old, &new], &[("main.tf", &root)]);
    registry.publish_module(
        "acme/web/aws",
        "1.0.0",
        &[("main.tf", &(variable("app", "") + &output("id", "var.app.old")))],
    );
    sandbox.run(FIX).exits(1).says("the file is part of a remote module").says("main.tf:6");
    assert_eq!(sandbox.read("main.tf"), root);
}

#[test]
fn a_use_of_all_outputs_is_told_what_changes_among_them() {
    let what = "changed-default 6: changes its outputs, which are all used here: it drops `gone`, `old`";
    assert_eq!(found(&[("main.tf", &(call(1, "") + &output("all", "{ app = module.app }")))]), [what]);
    for value in ["jsonencode(module.app)", "[for name, _ in module.app : name]", "[module.app]"] {
        let root = call(1, "") + &resource("b", &format!("input = {value}"));
        assert_eq!(found(&[("main.tf", &root)]), [format!("{what}; it adds `new`")], "{value}");
    }
    let unread = call(1, "  count = 1\n") + &resource("b", "input = length(module.app)\ndepends_on = [module.app]");
    assert_eq!(found(&[("main.tf", &unread)]), [""; 0]);
}

fn unit(state: &str) -> String {
    format!("terraform {{\n  source = \"tfr:///{APP}?version=1.0.0\"\n}}\n{state}")
}

#[test]
fn a_dependency_is_followed_through_lookup_and_into_the_variables_of_its_reader() {
    let read = |inputs: &str, variables: &str| {
        let reader = format!("dependency \"app\" {{\n  config_path = \"../app\"\n}}\ninputs = {inputs}\n");
        found(&[
            ("app/terragrunt.hcl", &unit("")),
            ("web/terragrunt.hcl", &reader),
            ("web/main.tf", &variable(variables, "default = 0")),
        ])
    };
    let gone = "module-interface 4: has no output `gone`";
    assert_eq!(read("{ id = lookup(dependency.app.outputs, \"gone\", 0) }", "id"), [gone]);
    assert_eq!(read("merge(dependency.app.outputs, { a = 1 })", "gone"), [gone]);
    assert_eq!(read("dependency.app.outputs", "same"), [""; 0]);
    let whole = "changed-default 4: changes its outputs, which are all used here: it";
    assert_eq!(read("dependency.app.outputs", "new"), [format!("{whole} adds `new`")]);
    assert_eq!(read("{ id = dependency.app.outputs }", "id"), [format!("{whole} drops `gone`, `old`; it adds `new`")]);
}

#[test]
fn a_remote_state_counts_unless_it_is_known_to_be_another() {
    let state = "remote_state {\n  backend = \"s3\"\n  config  = { bucket = \"b\", key = \"${basename(get_terragrunt_dir())}.tfstate\" }\n}\n";
    let read = |key: &str| {
        let block = format!(
            "data \"terraform_remote_state\" \"a\" {{\n  backend = \"s3\"\n  config  = {{ bucket = \"b\", key = {key} }}\n}}\n"
        );
        let reader =
            block + "locals {\n  app = data.terraform_remote_state.a.outputs\n}\n" + &output("id", "local.app.gone");
        found(&[("app/terragrunt.hcl", &unit(state)), ("web/main.tf", &reader)])
    };
    assert_eq!(read("\"app.tfstate\""), ["module-interface 9: has no output `gone`"]);
    assert_eq!(read("\"${terraform.workspace}.tfstate\""), ["module-interface 9: has no output `gone`"]);
    assert_eq!(read("\"other.tfstate\""), [""; 0]);
}

#[test]
fn a_rename_follows_into_a_dependency_of_another_configuration_and_its_mocks() {
    let [old, new] = releases();
    let block =
        |name| format!("dependency \"app\" {{\n  config_path  = \"../app\"\n  mock_outputs = {{ {name} = 1 }}\n}}\n");
    let local = "locals {\n  common = read_terragrunt_config(\"../common/deps.hcl\")\n}\n";
    let exposed = "include \"deps\" {\n  path   = \"../common/deps.hcl\"\n  expose = true\n}\n";
    for (head, config) in [
        (local, "local.common."),
        ("", "read_terragrunt_config(\"../common/deps.hcl\")."),
        (exposed, "include.deps."),
        (exposed, ""),
    ] {
        let reader = |name| format!("{head}inputs = {{ id = {config}dependency.app.outputs.{name} }}\n");
        let (sandbox, _registry) = published(
            &[&old, &new],
            &[
                ("app/terragrunt.hcl", &unit("")),
                ("common/deps.hcl", &block("old")),
                ("web/terragrunt.hcl", &reader("old")),
                ("web/main.tf", &variable("id", "")),
            ],
        );
        sandbox.run(FIX).exits(0);
        assert_eq!(
            ["web/terragrunt.hcl", "common/deps.hcl"].map(|path| sandbox.read(path)),
            [reader("new"), block("new")]
        );
    }
}

#[test]
fn a_rename_that_a_reader_cannot_follow_holds_the_call() {
    let [old, new] = releases();
    let bump = |path: &str, mocks: &str| {
        let reader = format!(
            "locals {{\n  mocks = {{ old = 1 }}\n}}\ndependency \"app\" {{\n  config_path = \"{path}\"\n  {mocks}\n}}\n\
             inputs = {{ id = dependency.app.outputs.old }}\n"
        );
        let files = [("app/terragrunt.hcl", &*unit("")), ("web/terragrunt.hcl", &reader), ("web/main.tf", "")];
        let (sandbox, _registry) = published(&[&old, &new], &files);
        let code = sandbox.run(FIX).code.unwrap();
        assert_eq!(sandbox.read("web/terragrunt.hcl"), reader);
        (code, sandbox.read("app/terragrunt.hcl") == unit(""))
    };
    assert_eq!(bump("../app", "mock_outputs = local.mocks"), (1, true));
    assert_eq!(bump("${run_cmd(\"top\")}/app", ""), (1, true));
    assert_eq!(bump("${run_cmd(\"top\")}/other", ""), (0, false));
}

#[test]
fn inputs_that_another_unit_reads_keep_their_names() {
    let [old, new] = ["x", "y"].map(|name| variable(name, "") + &resource("a", &format!("input = var.{name}")));
    let app = unit("inputs = { x = 1 }\n");
    for reader in [
        "inputs = read_terragrunt_config(\"../app\").inputs\n",
        "dependency \"app\" {\n  config_path = \"../app\"\n}\ninputs = { x = dependency.app.inputs.x }\n",
    ] {
        let files = [("app/terragrunt.hcl", &*app), ("web/terragrunt.hcl", reader), ("web/main.tf", "")];
        let (sandbox, _registry) = published(&[&old, &new], &files);
        sandbox.run(FIX).exits(1).says("may be read elsewhere too");
        assert_eq!(sandbox.read("app/terragrunt.hcl"), app);
    }
}

#[test]
fn readers_outside_path_count() {
    let [old, new] = releases();
    let state = "data \"terraform_remote_state\" \"a\" {\n  backend = \"s3\"\n}\n".to_owned()
        + &output("id", "data.terraform_remote_state.a.outputs.gone");
    let of_config = "dependency \"app\" {\n  config_path = \"app\"\n}\ninputs = { id = dependency.app.outputs.gone }\n";
    for (path, reader) in [
        ("web/main.tf", &*state),
        ("web/terragrunt.hcl", "inputs = read_terragrunt_config(\"../deps.hcl\").inputs\n"),
        ("web/terragrunt.hcl", "terraform {\n  source = \"tfr:///acme/web/aws?version=1.0.0\"\n}\n"),
    ] {
        let files = [(".git/HEAD", ""), ("app/terragrunt.hcl", &unit("")), ("deps.hcl", of_config), (path, reader)];
        let (sandbox, registry) = published(&[&old, &new], &files);
        registry.publish_module("acme/web/aws", "1.0.0", &[("main.tf", &state)]);
        let before = sandbox.snapshot();
        for command in [FIX, "impact --modules"] {
            sandbox.run(&format!("{command} app")).exits(1).says("has no output `gone`");
        }
        assert!(sandbox.snapshot() == before, "{reader}");
    }
}

#[test]
fn the_order_of_a_list_counts_in_an_output_and_is_left_to_the_plan_in_an_argument() {
    let root = call(1, "") + &output("first", "module.app.zones[0]");
    let zones = |value| output("zones", value);
    let changed = ["changed-default 6: gives the output `zones` another value"];
    assert_eq!(impact(&[&zones("[1, 2]"), &zones("[2, 1]")], &root), changed);
    let no_index = ["module-interface 6: makes the output `zones` a set, which has no index"];
    assert_eq!(impact(&[&zones("[1, 2]"), &zones("toset([1, 2])")], &root), no_index);
    assert_eq!(impact(&[&zones("[1, 2]"), &zones("concat([1], [2])")], &root), [""; 0]);

    let job = |command| format!("resource \"acme_job\" \"a\" {{\n  command = {command}\n}}\n");
    let doubt = "needs-plan 2: may change the order of a list, or a value that only a plan knows: `acme_job.a.command`";
    assert_eq!(impact(&[&job("[1, 2]"), &job("[2, 1]")], &call(1, "")), [doubt]);
    assert_eq!(impact(&[&job("1"), &job("length(timestamp())")], &call(1, "")), [doubt]);
}

#[test]
fn a_rename_follows_into_what_a_test_mocks() {
    let [old, new] = releases();
    let test = |name| format!("override_module {{\n  target  = module.app\n  outputs = {{ {name} = 1 }}\n}}\n");
    let root = call(1, "") + &output("id", "module.app.old");
    let (sandbox, _registry) = published(&[&old, &new], &[("main.tf", &root), ("tests/a.tftest.hcl", &test("old"))]);
    sandbox.run(FIX).exits(0);
    assert_eq!(sandbox.read("tests/a.tftest.hcl"), test("new"));
}
