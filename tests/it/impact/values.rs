//! Values that come from variable files, the environment and units, and the engines that a fix has to suit.

use super::cloud::{graded, server, with_recipes};
use crate::support::{Sandbox, calls, needs, registry::Registry};

const RECIPE: &str = "format = 1\n[[breaking]]\nin = 'cloud_server'\npath = 'label'\nvalues = { lowly = 'Humble' }\n";
const VARIABLES: &str = "variable \"label\" {}\nvariable \"other\" {\n  default = 1\n}\n";

fn world(files: &[(&str, &str)]) -> (Sandbox, Registry) {
    let (sandbox, registry) = with_recipes(files);
    sandbox.write("recipes/acme/cloud/2.toml", RECIPE);
    (sandbox, registry)
}

fn module(constraint: &str) -> String {
    server("label = var.label") + VARIABLES + &needs("acme/cloud", constraint)
}

#[test]
fn a_variable_file_is_fixed_and_none_of_its_values_is_shown() {
    let values = "\u{feff}other = \"neighbour\"\r\nlabel = \"lowly\" # why\r\n";
    let (sandbox, _registry) = world(&[("main.tf", &module("~> 1.0")), ("terraform.tfvars", values)]);
    let formats = ["text", "json", "sarif", "markdown", "html"].map(|format| format!("impact --format {format}"));
    let bumps = ["--dry-run", "--dry-run --format json", ""].map(|options| format!("bump --major --fix {options}"));
    for command in formats.iter().chain(&bumps) {
        let run = sandbox.run(command.trim()).says("main.tf");
        run.never_says("lowly").never_says("Humble").never_says("neighbour");
    }
    assert_eq!(sandbox.read("terraform.tfvars"), values.replace("lowly", "Humble"));
    assert_eq!(sandbox.read("main.tf"), module("~> 3.1"));
}

#[test]
fn a_value_from_the_environment_is_mapped_at_the_argument() {
    let (mut sandbox, _registry) = world(&[("main.tf", &module("~> 1.0"))]);
    sandbox.set("TF_VAR_label", "lowly");
    let run = sandbox.run("impact --format json").exits(1).never_says("lowly").never_says("Humble");
    assert_eq!(graded(&run)[0], "breaking-change main.tf:2 safe");
    sandbox.run("bump --major --fix").exits(0);
    assert!(sandbox.read("main.tf").contains("label = var.label == \"lowly\" ? \"Humble\" : var.label\n"));
}

#[test]
fn one_root_or_unit_moves_with_its_own_values_and_the_other_keeps_its_own() {
    let root = needs("acme/cloud", "~> 1.0") + VARIABLES + &calls("../app").replace('}', "  label  = var.label\n}");
    let unit = "terraform {\n  source = \"../app\"\n}\ninputs = {\n  label = \"lowly\"\n}\n";
    for (files, changed) in [
        (vec![("main.tf", &*root), ("terraform.tfvars", "label = \"lowly\"\n")], "terraform.tfvars"),
        (vec![("terragrunt.hcl", unit)], "terragrunt.hcl"),
    ] {
        let (sandbox, _registry) = world(&[(".git/HEAD", ""), ("app/main.tf", &module("< 2.0"))]);
        for (name, text) in files {
            ["dev", "prod"].iter().for_each(|dir| sandbox.write(&format!("{dir}/{name}"), text));
        }
        sandbox.run("lock").exits(0);
        sandbox.write("app/main.tf", module(">= 1.0"));
        let prod = sandbox.snapshot_of("prod");
        sandbox.run("bump dev --to 2.x --fix").exits(0);
        assert!(sandbox.read(&format!("dev/{changed}")).contains("\"Humble\""));
        assert!(sandbox.read("dev/.terraform.lock.hcl").contains("\"2.3.0\""));
        assert!(sandbox.snapshot_of("prod") == prod);
        assert!(sandbox.read("app/main.tf").contains("label = var.label\n"));
    }
}

#[test]
fn a_units_inputs_and_its_generated_constraint_change_together() {
    let unit = |constraint: &str, label: &str| {
        let contents = needs("acme/cloud", constraint);
        format!(
            "generate \"versions\" {{\n  path      = \"versions.tf\"\n  if_exists = \"overwrite\"\n  \
             contents  = <<EOF\n{contents}EOF\n}}\ninputs = {{\n  label = \"{label}\"\n}}\n"
        )
    };
    let code = server("label = var.label") + VARIABLES;
    let (sandbox, _registry) = world(&[("dev/terragrunt.hcl", &unit("~> 1.0", "lowly")), ("dev/main.tf", &code)]);
    sandbox.run("bump --major --fix").exits(0);
    assert_eq!((sandbox.read("dev/terragrunt.hcl"), sandbox.read("dev/main.tf")), (unit("~> 3.1", "Humble"), code));
}

#[test]
fn an_excluded_variable_file_stays_and_the_argument_is_fixed() {
    let (sandbox, _registry) = world(&[("main.tf", &module("~> 1.0")), ("terraform.tfvars", "label = \"lowly\"\n")]);
    sandbox.run("bump --major --fix --exclude terraform.tfvars").exits(0);
    assert_eq!(sandbox.read("terraform.tfvars"), "label = \"lowly\"\n");
    assert!(sandbox.read("main.tf").contains("? \"Humble\""));
}

fn retyping(files: &[(&str, &str)]) -> (Sandbox, Registry) {
    let code = "provider \"cloud\" {}\nresource \"cloud_tape\" \"a\" {}\n".to_owned();
    let (sandbox, registry) = with_recipes(files);
    sandbox.write("env/main.tf", code + &needs("acme/cloud", "~> 1.0"));
    let row = "[[breaking]]\nin = 'cloud_tape'\nretype = 'cloud_server'\nimport = '\"a\"'\n";
    sandbox.write("recipes/acme/cloud/2.toml", format!("format = 1\n{row}"));
    (sandbox, registry)
}

#[test]
fn version_files_and_the_engine_at_hand_decide_whether_a_resource_is_imported_anew() {
    for (path, text, is_fixed) in [
        ("env/.terraform-version", "1.7.0\n", true),
        (".terraform-version", "1.5.7\n", false),
        (".tool-versions", "terraform 1.6.6\n", false),
        ("mise.toml", "[tools]\nterraform = \"1.6\"\n", false),
        ("env/.opentofu-version", "1.9.1\n", false),
        ("env/.opentofu-version", "1.10.0\n", true),
    ] {
        let (sandbox, _registry) = retyping(&[(path, text)]);
        let run = sandbox.run("bump --major --fix --unsafe-fixes");
        assert_eq!(sandbox.read("env/main.tf").contains("removed {"), is_fixed, "{path}: {text}");
        if !is_fixed {
            run.exits(1).says(&format!("{path} asks for an older one"));
        }
    }
    let (sandbox, _registry) = retyping(&[]);
    sandbox.write_program("../bin/terraform", sandbox.read("../bin/terraform").replace("1.15.5", "1.5.7"));
    sandbox.run("bump --major --fix --unsafe-fixes").exits(1).says("the `terraform` here is 1.5.7");
    assert!(!sandbox.read("env/main.tf").contains("removed {"));
}

#[test]
fn a_new_type_that_an_excluded_reference_cannot_follow_leaves_no_half_of_its_fix() {
    let (sandbox, _registry) = retyping(&[("env/old.tf", "locals {\n  a = cloud_tape.a.id\n}\n")]);
    sandbox.run("bump --major --fix --unsafe-fixes --exclude old.tf").exits(1).says("the file is excluded");
    assert!(!sandbox.read("env/main.tf").contains("removed {"));
}
