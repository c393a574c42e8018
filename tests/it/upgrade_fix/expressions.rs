//! Expressions and blocks of 0.12.

use std::fs;

use crate::support::{Sandbox, data, engines, registry::Registry};

fn sample(name: &str) -> String {
    fs::read_to_string(data(&format!("expressions/{name}.tf"))).unwrap()
}

#[test]
fn without_fix_they_are_warnings_that_change_nothing() {
    let code = "variable \"a\" {\n  type = \"list\"\n}\nlocals {\n  b = map(\"k\", 1)\n}\n";
    let sandbox = Sandbox::with(&[("main.tf", code)]);
    for command in ["check", "upgrade"] {
        let run = sandbox.run(&format!("{command} --offline --format json")).exits(0);
        assert_eq!(run.findings(), ["legacy-expression main.tf:2", "legacy-expression main.tf:5"]);
    }
    sandbox.run("check --offline").says("2 by `provup upgrade --fix`");
    sandbox.run("upgrade --offline --check").exits(0);
    sandbox.run("upgrade --offline --check --fix").exits(1).says("main.tf");
    sandbox.run("upgrade --offline --dry-run --fix").exits(0).says("+  type = list(any)");
    assert_eq!(sandbox.read("main.tf"), code);
}

#[test]
fn comments_line_ends_and_a_byte_order_mark_survive() {
    let saved: [fn(String) -> String; 2] = [|text| text, |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))];
    for save in saved {
        let sandbox = Sandbox::with(&[("main.tf", &save(sample("before")))]);
        assert_eq!(sandbox.upgrade("--fix").exits(0).rules(), [""; 0]);
        assert_eq!(sandbox.read("main.tf"), save(sample("after")));
    }
}

#[test]
fn what_takes_a_person_is_left_and_named() {
    let code = "terraform {\n  backend \"etcdv3\" {}\n}\nlocals {\n  a = map(var.pairs...)\n\
                \x20 b = list(1) # provup:ignore legacy-expression\n}\n\
                resource \"terraform_data\" \"a\" {\n  provisioner \"chef\" {}\n  provisioner \"local-exec\" {\n\
                \x20   when    = destroy\n    command = \"echo ${var.name} ${self.id}\"\n  }\n}\n";
    let sandbox = Sandbox::with(&[("main.tf", code)]);
    let lines = [2, 5, 9, 12].map(|line| format!("legacy-expression main.tf:{line}"));
    assert_eq!(sandbox.upgrade("--fix").exits(0).findings(), lines);
    assert_eq!(sandbox.read("main.tf"), code);
}

#[test]
fn the_arguments_of_backends_get_their_names_of_today() {
    let code = |name: &str, idle: &str| {
        format!(
            "terraform {{\n  backend \"s3\" {{\n    {name} = \"a\"\n{idle}  }}\n}}\n\
             data \"terraform_remote_state\" \"a\" {{\n  backend = \"s3\"\n  config = {{ {name} = \"a\" }}\n}}\n"
        )
    };
    let sandbox = Sandbox::with(&[("main.tf", &code("lock_table", "    skip_get_ec2_platforms = true\n"))]);
    sandbox.upgrade("--fix").exits(0);
    assert_eq!(sandbox.read("main.tf"), code("dynamodb_table", ""));
}

#[test]
fn json_is_fixed_and_excluded_code_is_not() {
    let json = r#"{"locals": {"a": "${list(1, 2)}"}, "module": {"m": {"source": "./vendor"}}}"#;
    let old = "locals {\n  a = list(1)\n}\n";
    let sandbox = Sandbox::with(&[("main.tf.json", json), ("vendor/main.tf", old)]);
    sandbox.upgrade("--fix --exclude vendor").exits(0);
    assert_eq!(sandbox.read("main.tf.json"), json.replace("list(1, 2)", "tolist([1, 2])"));
    assert_eq!(sandbox.read("vendor/main.tf"), old);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn both_engines_give_the_fixed_code_the_values_that_0_12_gave() {
    for engine in [engines::TERRAFORM, engines::TOFU] {
        let mut sandbox = Sandbox::with(&[("main.tf", &sample("before"))]);
        sandbox.write_program("../plugins/terraform-provider-random_v2.3.0", engines::random_plugin());
        let old = engines::path(engines::OLD).display().to_string();
        sandbox.shell(&format!("{old} init -plugin-dir ../plugins; {old} apply -auto-approve")).exits(0);
        let registry = Registry::public(&sandbox);
        registry.publish_plugin("hashicorp/random", "2.3.0", &engines::random_plugin());
        sandbox.use_engine(engine);
        sandbox.run("upgrade --fix --with-state --yes").exits(0);
        sandbox.shell("$ENGINE plan -detailed-exitcode").exits(0);
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_root_that_the_engine_rejects_keeps_its_state_and_hears_of_every_error() {
    let pet = "resource \"random_pet\" \"a\" {\n  length = 2\n}\n";
    let invalid = "locals {\n  a = map(list(\"k\", 1)...)\n}\nresource \"random_pet\" \"b\" {\n  gone = 1\n}\n";
    let mut sandbox = Sandbox::with(&[("good/main.tf", pet), ("bad/main.tf", pet)]);
    sandbox.write_program("../plugins/terraform-provider-random_v2.3.0", engines::random_plugin());
    let old = engines::path(engines::OLD).display().to_string();
    let apply = format!("{old} init -plugin-dir ../../plugins; {old} apply -auto-approve");
    sandbox.shell(&format!("for root in good bad; do (cd $root; {apply}); done")).exits(0);
    sandbox.append("bad/main.tf", invalid);
    let registry = Registry::public(&sandbox);
    registry.publish_plugin("hashicorp/random", "2.3.0", &engines::random_plugin());
    sandbox.use_engine(engines::TERRAFORM);
    let state = sandbox.read("bad/terraform.tfstate");

    let run = sandbox.run("upgrade --fix --with-state --yes --format json").exits(1);
    let mut findings = run.findings();
    findings.retain(|finding| !finding.starts_with("unpinned"));
    assert_eq!(findings, ["not-upgraded bad:0", "legacy-expression bad/main.tf:5", "engine-failed bad/main.tf:8"]);
    assert_eq!(sandbox.read("bad/terraform.tfstate"), state);
    assert!(sandbox.read("good/terraform.tfstate").contains("hashicorp/random"));
}
