//! Each reason that `provup verify` gives, on a real plan.

use serde_json::json;

use crate::support::{
    Run, Sandbox,
    backend::{Backend, Kind},
    calls, engines,
    server::{Response, Server},
    state,
};

fn with_plugins(engine: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.use_engine(engine);
    let host = if engine == engines::TOFU { "registry.opentofu.org" } else { "registry.terraform.io" };
    for (name, version) in [("null", "2.1.2"), ("random", "2.3.0"), ("digitalocean", "1.20.0")] {
        let bin = engines::installed("plugins", "");
        let real = bin
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .find(|path| path.to_str().unwrap().contains(&format!("provider-{name}")))
            .unwrap();
        sandbox.link(
            &format!(
                "terraform.d/plugins/{host}/hashicorp/{name}/{version}/{}/terraform-provider-{name}",
                engines::platform()
            ),
            real,
        );
    }
    sandbox
}

/// `⟦before|after⟧` marks what changes between the apply and the plan.
fn planned(engine: &str, code: &str, between: &str) -> Sandbox {
    let sandbox = with_plugins(engine);
    let side = |index: usize| -> String {
        let pick = |(at, part): (usize, &str)| {
            if at % 2 == 1 { part.split('|').nth(index).unwrap().to_owned() } else { part.to_owned() }
        };
        code.split(['⟦', '⟧']).enumerate().map(pick).collect()
    };
    sandbox.write("main.tf", side(0));
    sandbox.shell(&format!("$ENGINE init; $ENGINE apply -auto-approve; {between}")).exits(0);
    sandbox.write("main.tf", side(1));
    sandbox
}

fn causes(run: &Run) -> Vec<String> {
    let changes = run.list("plans")[0]["changes"].as_array().unwrap().clone();
    let describe = |change: &serde_json::Value| {
        Some(format!("{} {}", change["address"].as_str()?, change["reasons"][0]["cause"].as_str()?))
    };
    changes.iter().filter_map(describe).collect()
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn each_replacement_and_deletion_gets_its_reason() {
    let code = r#"
        resource "null_resource" "edited" { triggers = { a = "⟦hunter2|hunter3⟧" } }
        resource "null_resource" "counted" { count = ⟦2|1⟧ }
        resource "null_resource" "keyed" { for_each = toset(["a"⟦, "b"|⟧]) }
        resource "null_resource" "tainted" {}
        ⟦resource "null_resource" "gone" {}|⟧
        resource "null_resource" "follower" {
          lifecycle { replace_triggered_by = [null_resource.edited] }
        }
        resource "random_pet" "all" {
          for_each = { a = ⟦1|2⟧ }
          length   = each.value
        }
        resource "random_pet" "user" { prefix = lookup(random_pet.all, "a").id }
    "#;
    for engine in [engines::TERRAFORM, engines::TOFU] {
        let sandbox = planned(engine, code, "$ENGINE taint null_resource.tainted");
        let state = sandbox.read("terraform.tfstate");
        let expected = [
            "null_resource.edited code",
            "null_resource.follower triggered",
            "null_resource.tainted tainted",
            "random_pet.all[\"a\"] code",
            "random_pet.user unknown",
            "null_resource.counted[1] count-index",
            "null_resource.gone removed",
            "null_resource.keyed[\"b\"] each-key",
        ];
        assert_eq!(causes(&sandbox.run("verify --format json").exits(1).never_says("hunter")), expected);
        let run = sandbox.run("verify --allow create,update").exits(1).never_says("hunter");
        run.says("`triggers` forces it, and changed in the code")
            .says("ignore_changes = [triggers]")
            .says("direct reference such as random_pet.all[key].id");
        assert_eq!(sandbox.read("terraform.tfstate"), state);
        assert!(sandbox.files_in("../tmp").iter().all(|file| !file.contains("provup")));
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn drift_is_told_from_a_change_in_the_code() {
    let cloud = Server::start(false, |_| {
        Response::json(json!({"ssh_key": {"id": 7, "name": "k", "fingerprint": "f", "public_key": "hunter3"}}))
    });
    let sandbox = with_plugins(engines::TERRAFORM);
    let provider = format!("provider \"digitalocean\" {{\n  token = \"t\"\n  api_endpoint = \"{}\"\n}}\n", cloud.url());
    sandbox.write(
        "main.tf",
        provider + "resource \"digitalocean_ssh_key\" \"k\" {\n  name = \"k\"\n  public_key = \"hunter2\"\n}\n",
    );
    let instance = json!({"schema_version": 0, "attributes": {"id": "7", "name": "k", "fingerprint": "f", "public_key": "hunter2"}});
    let resource = json!({"mode": "managed", "type": "digitalocean_ssh_key", "name": "k", "instances": [instance],
                          "provider": "provider[\"registry.terraform.io/hashicorp/digitalocean\"]"});
    sandbox.write(
        "terraform.tfstate",
        json!({"version": 4, "serial": 1, "lineage": "l", "resources": [resource]}).to_string(),
    );
    sandbox
        .run("verify")
        .exits(1)
        .says("`public_key` forces it, and drifted outside Terraform")
        .says("ignore_changes = [public_key]")
        .never_says("hunter");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_stopped_plan_says_what_stopped_it() {
    for (lifecycle, words) in [
        ("prevent_destroy = true", "`prevent_destroy` stopped the plan, which would destroy random_pet.x"),
        (
            "precondition {\n condition = local.v == \"hunter2\"\n error_message = \"not ${local.v}\"\n}",
            "a failed condition stopped the plan for random_pet.x",
        ),
    ] {
        let code = format!(
            "locals {{ v = \"⟦hunter2|hunter3⟧\" }}\nresource \"random_pet\" \"x\" {{\n prefix = local.v\n lifecycle {{\n{lifecycle}\n}}\n}}\n"
        );
        let run = planned(engines::TERRAFORM, &code, "")
            .run("verify --format json")
            .exits(1)
            .says(words)
            .never_says("hunter");
        assert_eq!(run.rules(), ["plan-stopped"]);
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn allow_covers_kinds_of_change_and_var_files_are_passed_on() {
    let code = "variable \"n\" { ⟦default = 1|⟧ }\nresource \"null_resource\" \"x\" { count = var.n }\noutput \"n\" { value = var.n }\n";
    let sandbox = planned(engines::TERRAFORM, code, "");
    sandbox.write("../default.tfvars", "n = 1");
    sandbox.write("../two.tfvars", "n = 2");
    sandbox.run("verify").exits(1).says("no value for the variable n").says("--var-file");
    sandbox.run("verify --var-file ../{workspace}.tfvars").exits(0).says("no changes");
    sandbox.run("verify --var-file ../two.tfvars").exits(1).says("create null_resource.x[1]");
    sandbox.run("verify --var-file ../two.tfvars --allow create").exits(0).says("(allowed)");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn variables_reach_every_command_that_needs_them_and_are_never_printed() {
    let declared = |extra| {
        format!(
            "variable \"size\" {{\n  type = string\n{extra}}}\nvariable \"secret\" {{\n  type = number\n  default = 1\n}}\n"
        )
    };
    let call = "module \"m\" {\n  source = \"./${var.size}\"\n}\n";
    for (engine, extra) in [(engines::TOFU, ""), (engines::TERRAFORM, "  const = true\n")] {
        let mut sandbox = Sandbox::with(&[
            ("main.tf", &(declared(extra) + call)),
            ("small/main.tf", "resource \"terraform_data\" \"small\" {}\n"),
            ("large/main.tf", "resource \"terraform_data\" \"large\" {}\n"),
            ("vars/dev.tfvars", "size = \"small\"\n"),
            ("vars/prod.tfvars", "size = \"large\"\n"),
            ("terraform.tfstate.d/dev/terraform.tfstate", &state(&[])),
            ("terraform.tfstate.d/prod/terraform.tfstate", &state(&["registry.terraform.io/old/x"])),
        ]);
        sandbox.use_engine(engine);
        let migrate = "state apply --offline --yes --move registry.terraform.io/old/x=new/x";
        sandbox.run(&format!("{migrate} --var size=large")).exits(0).says("Migrated and confirmed 1");
        sandbox.run("state restore --yes").exits(0);
        let script = sandbox
            .run("state plan --offline --format script --move registry.terraform.io/old/x=new/x --var size=large");
        sandbox.write("../migrate.sh", script.never_says("terraform_data.large").out);
        sandbox.shell("sh ../migrate.sh").exits(1).says("set TF_VAR_size");
        sandbox.shell("TF_VAR_size=large sh ../migrate.sh; grep new/x terraform.tfstate.d/prod/*").exits(0);

        sandbox.write("terraform.tfstate.d/prod/terraform.tfstate", state(&[]));
        let verify = "verify . --var-file vars/{workspace}.tfvars --allow create";
        sandbox.run(verify).exits(0).says("module.m.terraform_data.small").says("module.m.terraform_data.large");
        sandbox.run(&format!("{verify} --var size=small")).exits(0).never_says("terraform_data.large");
        sandbox.run(&format!("{verify} --var size=hunter2")).exits(1).never_says("hunter2");
        sandbox.run(&format!("{verify} --var secret=hunter2")).exits(1).never_says("hunter2").says("--var");
        sandbox.run("verify --var hunter2").exits(2).never_says("hunter2");
    }
}

/// An engine whose `plan` and `show` are these shell commands.
fn with_stand_in(code: &str, plan: &str, show: &str) -> Sandbox {
    let mut sandbox = Sandbox::with(&[("main.tf", code), ("terraform.tfstate", "")]);
    let cases =
        format!("version) echo OpenTofu v1.11.5;;\nworkspace) echo '* default';;\nplan) {plan};;\nshow) {show};;");
    sandbox.write_program("../engine", format!("#!/bin/sh\ncase $1 in\n{cases}\nesac\n"));
    sandbox.set("PROVUP_ENGINE_PATH", sandbox.path("../engine"));
    sandbox
}

#[test]
fn opening_an_ephemeral_resource_is_no_change() {
    let saving = r#"for word; do case $word in -out=*) echo plan >"${word#-out=}";; esac; done"#;
    let showing =
        |changes| format!("echo '{}'", json!({"planned_values": {}, "applyable": true, "resource_changes": changes}));
    let opening = json!([{"address": "ephemeral.a.b", "mode": "ephemeral", "change": {"actions": ["open"]}}]);
    with_stand_in("", saving, &showing(opening)).run("verify").exits(0).says("no changes");
    with_stand_in("", saving, &showing(json!([]))).run("verify --allow create").exits(1).says("did not list");
    with_stand_in("", saving, "echo {}").run("verify").exits(1).says("no plan that provup can read");
}

const CLOUD: &str = "terraform {\n  cloud {}\n}\n";

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_backend_that_saves_no_plan_is_judged_by_the_stream() {
    let code = r#"
        resource "terraform_data" "edited" { triggers_replace = "⟦hunter2|hunter3⟧" }
        resource "terraform_data" "counted" { count = ⟦2|1⟧ }
        resource "terraform_data" "tainted" {}
        resource "terraform_data" "⟦old|new⟧" {}
        ⟦|moved {
          from = terraform_data.old
          to   = terraform_data.new
        }⟧
        output "same" { value = 1 }
    "#;
    for engine in [engines::TERRAFORM, engines::TOFU] {
        // The real engine plans another directory, as the server would.
        let real = planned(engine, code, "$ENGINE taint terraform_data.tainted");
        let plan = format!(
            "case $* in *-out*) exit 1;; esac; echo Running; cd {:?}; exec {:?} \"$@\"",
            real.path(""),
            engines::path(engine)
        );
        let sandbox = with_stand_in(CLOUD, &plan, "exit 1");
        let mut found = causes(&sandbox.run("verify --format json").exits(1).never_says("hunter"));
        found.sort();
        let expected = ["counted[1] count-index", "edited unstated", "tainted tainted"];
        assert_eq!(found, expected.map(|cause| format!("terraform_data.{cause}")));
        sandbox.run("verify --allow replace,delete,move").exits(0).says("move terraform_data.new");
        real.write("main.tf", "resource \"terraform_data\" \"x\" {\n  inptu = \"hunter2\"\n}\n");
        sandbox.run("verify").exits(1).says("2 | inptu = \"…\"").never_says("hunter2");
    }
}

#[test]
fn a_stream_counts_by_its_summary_and_not_by_the_exit_status() {
    let summary = |add| json!({"type": "change_summary", "changes": {"add": add, "operation": "plan"}}).to_string();
    let targeted = json!({"type": "diagnostic", "diagnostic": {"severity": "warning", "summary": "Resource targeting is in effect"}});
    for (printed, code, words) in [
        (summary(0), 0, "no changes"),
        (summary(1), 1, "did not list"),
        (format!("{}\n{targeted}", summary(0)), 1, "partial"),
        ("No changes. Your infrastructure matches the configuration.".to_owned(), 0, "no changes"),
        ("Plan: 1 to add, 0 to change, 0 to destroy.".to_owned(), 1, "did not list"),
        ("Running".to_owned(), 1, "nothing was planned"),
    ] {
        with_stand_in(CLOUD, &format!("echo '{printed}'"), "").run("verify").exits(code).says(words);
    }
}

#[test]
fn a_workspace_on_an_older_version_gets_the_real_remedy() {
    let error = "Error: Incompatible version\\n\\nThe requirements for remote workspace o/w are 0.12.31. See -ignore-remote-version.";
    let run = with_stand_in(CLOUD, &format!("printf '{error}' >&2; exit 1"), "").run("verify").exits(1);
    run.says("choose 1.11.5 in its settings").never_says("-ignore-remote-version");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_failure_shows_its_line_and_a_next_step_that_fits() {
    for engine in [engines::TERRAFORM, engines::TOFU] {
        let mut sandbox = Sandbox::with(&[
            ("envs/a/main.tf", &calls("../../m")),
            ("m/main.tf", "resource \"terraform_data\" \"x\" {\n  input = tonumber(\"hunter2\")\n}\n"),
        ]);
        sandbox.use_engine(engine);
        let fails = || sandbox.run("verify envs/a").exits(1).never_says("hunter2");
        fails().says("--> m/main.tf:2").says("(`input`)").says("2 | input = tonumber(\"…\")");

        let backend = Backend::start(Kind::Http);
        sandbox.write("envs/a/main.tf", backend.block(&backend.settings("a")) + "locals {\n  a = \"hunter2\" 1\n}\n");
        fails().says("fix the code").says("--> envs/a/main.tf:9").never_says("credentials");
        sandbox.write("envs/a/main.tf", backend.block(&backend.settings("a")));
        backend.before_each(|_, _| Some(Response::status(401)));
        fails().says("check the backend's credentials").never_says("force-unlock");
        backend.before_each(|_, _| None);
        backend.objects().0.insert(Kind::Http.lock("a"), br#"{"ID": "held-by-ci"}"#.to_vec());
        fails().says("held-by-ci").says("force-unlock").never_says("credentials");

        sandbox.shell("rm -r envs/a/.terraform; : >envs/a/main.tf").exits(0);
        let utf16: Vec<_> = format!("\u{feff}{}", state(&[])).encode_utf16().flat_map(u16::to_le_bytes).collect();
        sandbox.write("envs/a/terraform.tfstate", utf16);
        fails().says("UTF-8").never_says("force-unlock");
    }
}
