//! Each reason that `provup verify` gives, on a real plan.

use serde_json::json;

use crate::support::{
    Run, Sandbox, engines,
    server::{Response, Server},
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
