//! The state commands that `upgrade` prints.

use crate::support::{Sandbox, calls, data, engines, needs, registry::Registry, state, uses};

#[test]
fn real_states_of_every_format_get_their_commands() {
    let legacy = ["-/null hashicorp/null", "-/random hashicorp/random"];
    for (sample, expected) in [
        ("v3-terraform-0.11.14", &legacy[..]),
        ("v4-terraform-0.12.31", &legacy),
        ("v4-half-migrated-0.13.7", &legacy[1..]),
        ("v4-terraform-1.15.5", &[]),
        ("v4-tofu-1.11.5", &[]),
        ("encrypted-tofu-1.11.5", &legacy[..1]),
    ] {
        let sandbox = Sandbox::with(&[("main.tf", &uses("null"))]);
        sandbox.link("terraform.tfstate", data(&format!("states/{sample}.tfstate")));
        let run = sandbox.upgrade("").exits(0);
        assert_eq!(run.replacements(), expected, "{sample}");
        assert_eq!(run.list("states")[0]["read"], !sample.starts_with("encrypted"));
    }
}

#[test]
fn commands_carry_their_directory_and_workspace_as_single_words() {
    let backend =
        "terraform {\n  backend \"local\" {\n    path = \"../s/main.json\"\n    workspace_dir = \"ws\"\n  }\n}\n";
    let sandbox = Sandbox::with(&[
        ("it's $x/m.tf", &(uses("ct") + backend)),
        ("s/main.json", &state(&["ct"])),
        ("it's $x/ws/a b/terraform.tfstate", &state(&["ct"])),
    ]);
    let run = sandbox.run("upgrade --offline").exits(0).never_says("hunter2");
    let commands: Vec<_> = run.out.lines().filter(|line| line.contains("replace-provider")).collect();
    let script = format!("terraform() {{ echo \"${{PWD##*/}}|$TF_WORKSPACE|$*\"; }}\n{}", commands.join("\n"));
    let (verb, addresses) = ("state replace-provider", "registry.terraform.io/-/ct registry.terraform.io/poseidon/ct");
    let backup = "-backup=ws/a b/terraform.tfstate.replaced.backup";
    assert_eq!(
        sandbox.shell(&script).out,
        format!("it's $x|default|{verb} {addresses}\nit's $x|a b|{verb} {backup} {addresses}\n")
    );
}

#[test]
fn a_remote_state_gets_commands_from_the_code() {
    let sandbox = Sandbox::with(&[
        ("m.tf", &(uses("ct") + "terraform {\n  backend \"s3\" {}\n}\n")),
        ("terraform.tfstate", &state(&["aws"])),
    ]);
    sandbox
        .run("upgrade --offline")
        .exits(0)
        .says("was not read")
        .says("terraform state replace-provider registry.terraform.io/-/ct")
        .never_says("aws");
}

#[test]
fn an_address_that_the_code_left_behind_is_replaced_only_when_that_is_certain() {
    let sandbox = Sandbox::with(&[
        ("m.tf", &needs("acme/foo", "")),
        ("terraform.tfstate", &state(&["registry.terraform.io/hashicorp/foo"])),
    ]);
    assert_eq!(sandbox.upgrade("").replacements(), ["hashicorp/foo acme/foo"]);

    sandbox.write("remote.tf", calls("git::https://example.com/x"));
    let run = sandbox.upgrade("").exits(0);
    assert!(run.replacements().is_empty() && run.rules().contains(&"state-mismatch".to_owned()));

    sandbox.write("remote.tf", "");
    sandbox.write("terraform.tfstate", state(&["registry.terraform.io/stranger/foo"]));
    assert_eq!(sandbox.upgrade("").exits(0).rules(), ["state-mismatch"]);
    assert_eq!(sandbox.upgrade("--move stranger/foo=acme/foo").replacements(), ["stranger/foo acme/foo"]);
}

#[test]
fn states_that_the_command_cannot_migrate_are_errors() {
    for (provider, args) in [("My_Null", ""), ("registry.terraform.io/-/null", "--engine tofu")] {
        let sandbox = Sandbox::with(&[("m.tf", &uses("null")), ("terraform.tfstate", &state(&[provider]))]);
        assert_eq!(sandbox.upgrade(args).exits(1).findings(), ["unmovable-state terraform.tfstate:1"]);
    }
}

fn printed_commands_lead_to_a_valid_root(engine: &str) {
    let child = "resource \"null_resource\" \"x\" {}\n";
    let root = format!("provider \"null\" {{\n  version = \"~> 2.1\"\n}}\n{}{}", calls("./a"), calls("./b"));
    let mut sandbox =
        Sandbox::with(&[("infra/main.tf", &root), ("infra/a/main.tf", child), ("infra/b/main.tf", child)]);
    sandbox.write_program("../old/terraform-provider-null_v2.1.2_x4", engines::null_plugin());
    sandbox.use_engine(engines::OLD);
    sandbox
        .shell("cd infra; terraform init -plugin-dir ../../old; terraform apply -auto-approve; rm -r .terraform")
        .exits(0);

    sandbox.use_engine(engine);
    let registry = Registry::public(&sandbox);
    registry.publish_plugin("acme/null", "2.1.2", &engines::null_plugin());
    let run = sandbox.run("upgrade --map null=acme/null").exits(0).says("2.1.2");
    let commands: Vec<_> = run
        .out
        .lines()
        .filter(|line| line.starts_with("  (cd infra"))
        .map(|line| format!("echo yes | {line}"))
        .collect();
    sandbox.shell(&commands.join("\n")).exits(0).says("Successfully replaced provider for 2 resources");
    sandbox.shell("cd infra; $ENGINE init; $ENGINE validate; $ENGINE plan -detailed-exitcode").exits(0);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn printed_commands_work_on_terraform_0_13() {
    printed_commands_lead_to_a_valid_root(engines::FIRST);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn printed_commands_work_on_terraform_1() {
    printed_commands_lead_to_a_valid_root(engines::TERRAFORM);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn printed_commands_work_on_opentofu() {
    printed_commands_lead_to_a_valid_root(engines::TOFU);
}
