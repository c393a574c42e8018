//! `upgrade` edits generated requirements where they are written.

use super::{INCLUDE, estate, generate, unit};
use crate::support::{Sandbox, needs, requires, uses};

const UPGRADED: &str = "ct = {\n      source  = \"poseidon/ct\"\n      version = \"~> 0.6\" # why\n    }";

fn shorthand() -> String {
    requires("ct = \"~> 0.6\" # why")
}

#[test]
fn a_heredoc_is_edited_once_for_all_units_and_keeps_its_interpolations() {
    let provider = "provider \"ct\" {\n  name = \"${path_relative_to_include()}-$${var.x}\"\n}\n";
    let before = generate("p.tf", &(shorthand() + provider));
    let after = before.replace("ct = \"~> 0.6\" # why", UPGRADED);
    let indented = |text: &str| text.replace("<<EOF", "<<-EOF").replace('\n', "\n\t");
    let crlf = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for save in [&str::to_owned as &dyn Fn(&str) -> String, &indented, &crlf] {
        let sandbox = estate(&save(&before), &(uses("ct") + &uses("random")));
        let run = sandbox.upgrade("").exits(0);
        assert_eq!(run.list("changed"), ["live/root.hcl"]);
        assert_eq!(sandbox.read("live/root.hcl"), save(&after));
        assert_eq!(sandbox.run("check --offline --format json").rules(), ["unconstrained"]);
    }
}

#[test]
fn a_file_that_a_block_reads_is_edited_and_is_no_module_itself() {
    for function in ["file(%s)", "templatefile(%s, {})"] {
        let contents = function.replace("%s", "\"${get_parent_terragrunt_dir()}/common/versions.tf\"");
        let sandbox = estate(&generate("p.tf", "").replace("<<EOF\nEOF", &contents), &uses("ct"));
        sandbox.write("live/common/versions.tf", shorthand() + &uses("tls"));
        assert_eq!(sandbox.upgrade("").exits(0).list("changed"), ["live/common/versions.tf"]);
        assert!(sandbox.read("live/common/versions.tf").contains(UPGRADED));
        assert_eq!(sandbox.run("scan --offline --format json").list("roots").len(), 2);
    }
}

#[test]
fn a_version_from_a_local_stays_one_and_computed_entries_are_left_to_a_person() {
    let locals = "locals {\n  v = \"~> 0.6\"\n}\n";
    let sandbox = estate(&(generate("p.tf", &requires("ct = \"${local.v}\"")) + locals), &uses("ct"));
    sandbox.upgrade("").exits(0);
    assert!(sandbox.read("live/root.hcl").contains("source  = \"poseidon/ct\"\n      version = \"${local.v}\"\n"));

    sandbox.write("live/root.hcl", generate("p.tf", &requires("${lower(\"CT = \\\"0.6.0\\\"\")}")));
    let before = sandbox.snapshot();
    let run = sandbox.upgrade("").exits(1).says("ct = poseidon/ct");
    assert_eq!(run.findings(), ["terragrunt-generate live/root.hcl:7"]);
    assert!(sandbox.snapshot() == before);
}

#[test]
fn a_missing_entry_joins_a_shared_block_only_if_all_its_units_need_it() {
    let block = generate("p.tf", &needs("hashicorp/aws", ""));
    let sandbox = estate(&block, &uses("ct"));
    sandbox.write("other/main.tf", uses("aws"));
    sandbox.write("live/other/terragrunt.hcl", unit("../../other") + INCLUDE);
    sandbox.git_init();
    let before = sandbox.snapshot();
    for path in ["", "live/dev", "app"] {
        assert_eq!(sandbox.upgrade(path).exits(1).says("`ct`").rules(), ["terragrunt-generate"], "{path}");
        assert!(sandbox.snapshot() == before, "{path}");
    }
    sandbox.remove("live/other");
    sandbox.upgrade("app").exits(0);
    assert!(sandbox.read("live/root.hcl").contains("poseidon/ct") && !sandbox.exists("app/versions.tf"));
}

#[test]
fn a_module_gets_no_block_while_any_unit_generates_one() {
    let sandbox = estate("", &uses("aws"));
    sandbox.git_init();
    sandbox.append("live/prod/terragrunt.hcl", &generate("p.tf", &needs("hashicorp/aws", "")));
    for path in ["", "live/dev"] {
        assert_eq!(sandbox.upgrade(path).findings(), ["terragrunt-generate live/prod/terragrunt.hcl:7"], "{path}");
        assert!(!sandbox.exists("app/versions.tf"));
    }
}

#[test]
fn a_new_block_avoids_the_names_that_units_overwrite_and_takes_nothing_from_them() {
    let sandbox = estate(&generate("p.tf", "provider \"aws\" {\n  version = \"~> 2.0\"\n}\n"), &uses("aws"));
    sandbox.append("live/prod/terragrunt.hcl", &generate("versions.tf", "# nothing\n"));
    sandbox.write("live/dev/extra.tf", uses("random"));
    let run = sandbox.upgrade("").exits(0);
    assert_eq!(run.list("changed"), ["app/required_providers.tf"]);
    assert_eq!(run.findings(), ["provider-block-version live/root.hcl:6"]);
    let entry = "terraform {\n  required_providers {\n    aws = {\n      source = \"hashicorp/aws\"\n    }\n  }\n}\n";
    assert_eq!(sandbox.read("app/required_providers.tf"), entry);
}

#[test]
fn an_ignore_comment_works_inside_a_heredoc() {
    let sandbox = Sandbox::with(&[("main.tf", ""), ("terragrunt.hcl", &generate("p.tf", &shorthand()))]);
    assert_eq!(sandbox.run("check --offline --format json").findings(), ["missing-source terragrunt.hcl:7"]);
    sandbox.write("terragrunt.hcl", generate("p.tf", &shorthand().replace("why", "provup:ignore missing-source")));
    assert_eq!(sandbox.run("check --offline --format json").exits(0).rules(), [""; 0]);
}

#[test]
fn an_entry_grows_inside_the_arm_that_it_is_written_in() {
    for (start, end) in [("%{ if true ~}\n", "%{ endif ~}\n"), ("%{~ if true }\n", "%{~ endif }\n")] {
        let block = |entries: [&str; 2]| {
            let [first, second] = entries;
            generate(
                "p.tf",
                &format!("terraform {{\n  required_providers {{\n{start}    {first}\n{end}    {second}\n  }}\n}}\n"),
            )
        };
        let grown = |name: &str| {
            format!("{name} = {{\n      source  = \"hashicorp/{name}\"\n      version = \"1.0.0\"\n    }}")
        };
        let sandbox = estate(&block(["aws = \"1.0.0\"", "tls = \"1.0.0\""]), "");
        sandbox.upgrade("").exits(0);
        assert_eq!(sandbox.read("live/root.hcl"), block([&grown("aws"), &grown("tls")]));
    }
}

#[test]
fn no_entry_is_added_where_another_environment_or_a_hook_may_bring_one() {
    let is_prod = "get_env(\"STAGE\", \"dev\") == \"prod\"";
    let block = needs("poseidon/ct", "");
    let hook = "terraform {\n  before_hook \"a\" {\n    commands = [\"init\"]\n    execute = [\"cp\", \"../versions.tf\", \".\"]\n  }\n}\n";
    for root in [
        generate("p.tf", &block).replace("  path", &format!("  disable = !({is_prod})\n  path")),
        generate("p.tf", &format!("%{{ if {is_prod} }}\n{block}%{{ endif }}\n")),
        generate("p.tf", &requires(&format!("%{{ if {is_prod} }}\nct = {{ source = \"poseidon/ct\" }}\n%{{ endif }}"))),
        hook.to_owned(),
    ] {
        let sandbox = estate(&root, &uses("aws"));
        let before = sandbox.snapshot();
        sandbox.upgrade("").exits(0);
        assert!(sandbox.snapshot() == before, "{root}");
        sandbox.write("app/main.tf", uses("ct"));
        let run = sandbox.upgrade("").exits(1);
        assert_eq!((run.rules(), run.list("changed")), (vec!["terragrunt-generate".to_owned()], Vec::new()), "{root}");
    }
}

#[test]
fn units_outside_path_or_excluded_still_count_for_the_module_that_they_run() {
    let sandbox = estate(&generate("p.tf", &needs("hashicorp/aws", "1.0.0")), &uses("aws"));
    sandbox.git_init();
    let before = sandbox.snapshot();
    for command in ["upgrade --exclude live", "check app", "lock app", "upgrade app"] {
        sandbox.run(&format!("{command} --offline")).exits(0);
        assert!(sandbox.snapshot() == before, "{command}");
    }
}
