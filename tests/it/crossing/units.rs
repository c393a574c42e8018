//! The `inputs` of Terragrunt units, and the outputs that others read.

use super::{APP, FIX, output, published, resource, variable};

fn source(major: u32) -> String {
    format!("terraform {{\n  source = \"tfr:///{APP}?version={major}.0.0\"\n}}\n")
}

fn release(input: &str, name: &str, default: &str) -> String {
    variable(input, "")
        + &variable("backups", default)
        + &resource("a", &format!("input = [var.{input}, var.backups]"))
        + &output(name, "terraform_data.a.id")
}

const INCLUDE: &str = "include {\n  path = \"../common.hcl\"\n}\n";

#[test]
fn inputs_dependency_outputs_and_their_mocks_follow() {
    let releases =
        [&*release("a", "x", "type = bool\ndefault = true"), &release("b", "y", "type = bool\ndefault = false")];
    let reader = |name| {
        format!(
            "dependency \"app\" {{\n  config_path  = \"../dev\"\n  mock_outputs = {{ {name} = 1 }}\n}}\ninputs = {{\n  id = dependency.app.outputs.{name}\n}}\n"
        )
    };
    let inputs = |lines| format!("inputs = {{\n{lines}}}\n");
    let (sandbox, _registry) = published(
        &releases,
        &[
            ("common.hcl", &(source(1) + &inputs("  a = 1\n"))),
            ("dev/terragrunt.hcl", &(INCLUDE.to_owned() + &inputs("  a = 2 # own\n"))),
            ("prod/terragrunt.hcl", INCLUDE),
            ("web/terragrunt.hcl", &reader("x")),
            ("web/main.tf", &variable("id", "")),
        ],
    );
    sandbox.run(FIX).exits(0);
    assert_eq!(sandbox.read("common.hcl"), source(2) + &inputs("  b = 1\n"));
    assert_eq!(
        sandbox.read("dev/terragrunt.hcl"),
        INCLUDE.to_owned() + &inputs("  b       = 2 # own\n  backups = true\n")
    );
    assert_eq!(sandbox.read("prod/terragrunt.hcl"), format!("{INCLUDE}\ninputs = {{ backups = true }}\n"));
    assert_eq!(sandbox.read("web/terragrunt.hcl"), reader("y"));
}

#[test]
fn a_file_that_units_on_the_old_release_include_stays_and_text_is_not_taken_for_a_bool() {
    let releases = [&*release("a", "x", "default = true"), &release("b", "x", "default = false")];
    let unit = INCLUDE.to_owned() + &source(1);
    let (sandbox, _registry) = published(
        &releases,
        &[("common.hcl", "inputs = { a = 1 }\n"), ("dev/terragrunt.hcl", &unit), ("prod/terragrunt.hcl", &unit)],
    );
    let before = sandbox.snapshot();
    sandbox.run(&format!("{FIX} --format json")).exits(1).says("the `inputs` in common.hcl may be read elsewhere too");
    assert!(sandbox.snapshot() == before);

    // Terragrunt would pass "true" to a variable with no type.
    let (sandbox, _registry) = published(&releases, &[("terragrunt.hcl", &(source(1) + "inputs = { a = 1 }\n"))]);
    sandbox.run(FIX).exits(1).says("changes the default of `backups`");
    assert_eq!(sandbox.read("terragrunt.hcl"), source(2) + "inputs = { b = 1 }\n");
}

#[test]
fn units_outside_path_keep_what_they_include_and_follow_what_they_read() {
    let releases = [&*release("a", "x", "default = 1"), &release("b", "y", "default = 1")];
    let reader = |name| {
        format!(
            "dependency \"app\" {{\n  config_path = \"../dev\"\n}}\ninputs = {{ id = dependency.app.outputs.{name} }}\n"
        )
    };
    let own = source(1) + "inputs = { a = 1 }\n";
    let files =
        [("dev/terragrunt.hcl", &*own), ("web/terragrunt.hcl", &reader("x")), ("web/main.tf", &variable("id", ""))];
    let (sandbox, _registry) = published(&releases, &files);
    sandbox.git_init();
    sandbox.run(&format!("{FIX} dev")).exits(0).says("only once its unit is applied");
    assert_eq!(sandbox.read("web/terragrunt.hcl"), reader("y"));

    let unit = INCLUDE.to_owned() + &source(1);
    let files = [("common.hcl", "inputs = { a = 1 }\n"), ("dev/terragrunt.hcl", &unit), ("prod/terragrunt.hcl", &unit)];
    let (sandbox, _registry) = published(&releases, &files);
    sandbox.git_init();
    sandbox.run(&format!("{FIX} dev")).exits(1).says("common.hcl may be read elsewhere too");
    assert_eq!(sandbox.read("common.hcl"), files[0].1);
}
