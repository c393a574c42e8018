//! No secret is printed: not from the engine's messages, nor from the code.

use crate::support::{Sandbox, engines, needs};

const BACKEND: &str = "terraform {\n  backend \"azurerm\" {\n    arm_client_secret = \"hunter2\" # hunter3\n  }\n}\n";

#[test]
fn no_format_shows_a_value_of_the_code() {
    let more = "resource \"terraform_data\" \"a\" {\n  input = \"${list(\"hunter4\", var.b)}\"\n}\n";
    let sandbox = Sandbox::with(&[("main.tf", &(BACKEND.to_owned() + more))]);
    sandbox.run("check --offline -v").says("3 |     arm_client_secret = \"…\"\n").says("\"${list(\"…\", var.b)}\"");
    for format in ["text", "json", "sarif", "github", "gitlab", "markdown", "html"] {
        sandbox.run(&format!("check --offline -v --format {format}")).says("arm").never_says("hunter");
    }
    for command in ["scan --format json", "upgrade --dry-run", "upgrade --fix --dry-run --format json"] {
        sandbox.run(&format!("{command} --offline")).never_says("hunter");
    }
}

#[test]
fn a_diff_leaves_a_secret_out_and_applies() {
    let code = "provider \"random\" {\n  token = \"hunter2\"\n  version = \"2.3.0\"\n}\nvariable \"a\" {\n  default = \"hunter3\"\n  sensitive = true\n}\n";
    let sandbox = Sandbox::with(&[("main.tf", code)]);
    sandbox.git_init();
    sandbox.write("../diff", sandbox.run("upgrade --offline --dry-run").never_says("hunter").never_says("***").out);
    sandbox.shell("git apply ../diff").exits(0);
    let applied = sandbox.read("main.tf");
    sandbox.write("main.tf", code);
    sandbox.run("upgrade --offline");
    assert!(applied != code && applied == sandbox.read("main.tf"), "{applied}");
}

#[test]
fn a_diff_that_masks_a_line_says_so_and_changes_nothing() {
    let sandbox = Sandbox::with(&[("main.tf", &BACKEND.replace(" # hunter3", ""))]);
    sandbox.git_init();
    let run = sandbox.run("upgrade --fix --offline --dry-run").never_says("hunter").says("client_secret = \"***\"");
    sandbox.write("../diff", run.says("cannot be applied").out);
    sandbox.shell("git apply ../diff").exits(1);
    assert!(sandbox.read("main.tf").contains("arm_client_secret = \"hunter2\""));
}

#[test]
fn a_message_of_the_engine_shows_no_value_that_it_was_given() {
    let declared = |name: &str| format!("variable \"{name}\" {{\n  sensitive = true\n}}\n");
    let code = ["a", "b", "c", "d", "e"].map(declared).concat()
        + "variable \"f\" {\n  sensitive = true\n  default = { x = \"foxtrot/6\" }\n}\nlocals {\n  db_password = \"golf-7\"\n}\n";
    let mut sandbox = Sandbox::with(&[
        ("main.tf", &code),
        ("terraform.tfstate", ""),
        ("terraform.tfvars", "\u{feff}a = \"alfa\\\"1/x\"\r\nplain = \"india\"\r\n"),
        ("x.auto.tfvars.json", "{\"b\": [\"bravo 2\"]}"),
        ("default.tfvars", "c = <<EOF\ncharlie3\nEOF\n"),
    ]);
    let quoted = r#"alfa\"1 bravo%202 charlie3 :delta echo5 foxtrot golf-7 hotel8 india"#;
    let script = format!(
        "#!/bin/sh\n[ $1 = version ] && echo Terraform v1.15.5 && exit\ncat >&2 <<'EOF'\nError: refused {quoted}\n\nreason {quoted}\nEOF\nexit 1\n"
    );
    sandbox.write_program("../engine", script);
    sandbox.set("TF_VAR_d", "delta/4");
    sandbox.set("CLOUD_TOKEN", "hotel8");
    let run = sandbox
        .run("verify --engine-path ../engine --var e=echo5 --var-file {workspace}.tfvars --format json")
        .exits(1);
    let finding = &run.list("findings")[0];
    assert_eq!(finding["message"], "`terraform init` failed: refused … … … :… … … … … …");
    assert!(finding["help"].as_str().unwrap().ends_with("reason … … … :… … … … … …"), "{finding}");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_detail_of_validate_shows_no_value_of_the_code() {
    let code = needs("hashicorp/random", "2.3.0")
        + "locals {\n  a = tonumber(\"hunter2\")\n  b = tonumber(file(\"pin\"))\n}\n";
    let mut sandbox = Sandbox::with(&[("main.tf", &code), ("pin", "hunter3")]);
    sandbox.use_engine(engines::TERRAFORM);
    let registry = crate::support::registry::Registry::public(&sandbox);
    for version in ["2.3.0", "2.4.0"] {
        registry.publish_plugin("hashicorp/random", version, &engines::random_plugin());
    }
    sandbox.run("bump --verify").exits(1).says("cannot convert \"…\" to number").never_says("hunter");
}
