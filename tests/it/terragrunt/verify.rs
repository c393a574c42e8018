//! `verify` in units.

use super::{CURRENT, OLD, estate, unit, use_terragrunt};
use crate::support::{
    Sandbox, engines, needs,
    registry::Registry,
    server::{Response, Server},
};

const LOCAL: &str = r#"remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/state" }
}
"#;

/// One unit that would create a resource. `inside` goes in its `terraform` block, and `more` after it.
fn configure(sandbox: &Sandbox, inside: &str, more: &str) {
    sandbox.write("live/terragrunt.hcl", format!("terraform {{\n  source = \"../app\"\n{inside}\n}}\n{LOCAL}{more}"));
}

fn one_unit(release: &str) -> Sandbox {
    let mut sandbox = Sandbox::with(&[("app/main.tf", "resource \"terraform_data\" \"a\" {}\n")]);
    use_terragrunt(&mut sandbox, release);
    sandbox
}

fn for_plan(setting: &str) -> String {
    format!("extra_arguments \"a\" {{\n commands = [\"plan\"]\n {setting}\n}}\n")
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_unit_that_is_skipped_or_planned_in_part_proves_nothing() {
    let exclude = "exclude {\n if = true\n no_run = true\n actions = [\"plan\"]\n}\n";
    for (release, skip) in [(CURRENT, exclude), (OLD, "skip = true\n")] {
        let sandbox = one_unit(release);
        configure(&sandbox, "", skip);
        sandbox.run("verify").exits(1).says("did not run it");
        configure(&sandbox, &for_plan("arguments = [\"-refresh-only\"]"), "");
        sandbox.run("verify").exits(1).says("made with -refresh-only");
        configure(&sandbox, &for_plan("env_vars = { TF_CLI_ARGS_plan = \"-target=a_b.c\" }"), "");
        sandbox.run("verify").exits(1).says("made with -target");
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_unit_keeps_saving_its_plan_for_a_hook() {
    let saving = for_plan("arguments = [\"-out\", \"own plan\"]");
    for (release, hook) in [(CURRENT, "test -s 'own plan'"), (OLD, "rm 'own plan'")] {
        let sandbox = one_unit(release);
        let hook = format!("after_hook \"a\" {{\n commands = [\"plan\"]\n execute = [\"sh\", \"-c\", \"{hook}\"]\n}}");
        configure(&sandbox, &(saving.clone() + &hook), "");
        sandbox.run("verify").exits(1).says("create terraform_data.a").never_says("plan-stopped");
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn an_input_that_only_terragrunt_can_work_out_is_masked() {
    for release in [CURRENT, OLD] {
        let mut sandbox = one_unit(release);
        sandbox.write("app/main.tf", "variable \"a\" {\n  sensitive = true\n}\n");
        configure(
            &sandbox,
            "",
            "inputs = { a = run_cmd(\"--terragrunt-quiet\", \"sh\", \"-c\", \"echo hunter$((1+1))/x\") }\n",
        );
        let engine =
            "#!/bin/sh\n[ $1 = plan ] && echo \"Error: no host ${TF_VAR_a%/*}\" >&2 && exit 1\nexec terraform \"$@\"\n";
        sandbox.write_program("../engine", engine);
        sandbox.set("PROVUP_ENGINE_PATH", sandbox.path("../engine"));
        sandbox.run("verify").exits(1).says("no host …").never_says("hunter");
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn units_share_one_download() {
    let mut sandbox = estate(LOCAL, &needs("hashicorp/random", "2.3.0"));
    use_terragrunt(&mut sandbox, CURRENT);
    let registry = Registry::public(&sandbox);
    for version in ["2.3.0", "2.4.0"] {
        registry.publish_plugin("hashicorp/random", version, &engines::random_plugin());
    }
    sandbox.run("verify").exits(0);
    assert_eq!(registry.take_downloads(), 1);
    sandbox.run("lock").exits(0);
    sandbox.run("bump --verify").exits(0);
    assert_eq!(registry.take_downloads_of("2.4.0"), 1);
    sandbox.shell("rm -r ../home/.cache; cd live/dev; terragrunt plan").exits(0);
    assert_eq!(registry.take_downloads(), 0);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn no_release_is_let_create_a_bucket() {
    for release in [CURRENT, "terragrunt-0.85.1", OLD] {
        let store = Server::start(false, |_| Response::status(404));
        let settings = format!(
            "bucket = \"b\"\nkey = \"k\"\nregion = \"us-east-1\"\nendpoint = \"{}\"\nforce_path_style = true\n\
             skip_credentials_validation = true\nskip_requesting_account_id = true\nskip_metadata_api_check = true\n",
            store.url()
        );
        let backend = LOCAL
            .replace("\"local\"", "\"s3\"")
            .replace(" path = \"${get_terragrunt_dir()}/state\" ", &format!("\n{settings}"));
        let mut sandbox = one_unit(release);
        let registry = Registry::public(&sandbox);
        registry.publish("acme/null", "1.0.0");
        sandbox.write("app/main.tf", needs("acme/null", ""));
        sandbox.write("live/terragrunt.hcl", unit("../app") + &backend);
        for (name, value) in
            [("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "b"), ("TG_BACKEND_BOOTSTRAP", "true")]
        {
            sandbox.set(name, value);
        }
        sandbox.set("AWS_ENDPOINT_URL", store.url());
        let verify = sandbox.run("verify").exits(1);
        sandbox.shell("$PROVUP state plan --offline --format script >../migrate.sh; ! sh ../migrate.sh").exits(0);
        let requests = store.take_requests();
        let methods: Vec<_> = requests.iter().map(|request| request.method.as_str()).collect();
        assert!(!methods.is_empty() && !methods.contains(&"PUT"), "{release}: {methods:?}\n{}", verify.out);
    }
}

/// No build of these releases is at hand, so one that knows both ways stands in.
#[test]
#[ignore = "needs scripts/install-engines"]
fn a_release_in_which_run_is_an_experiment_is_called_without_it() {
    let sandbox = one_unit(CURRENT);
    configure(&sandbox, "", "");
    let refusal = "echo 'requires that the cli-redesign experiment is enabled' >&2; exit 1";
    let real = engines::path("terragrunt-0.85.1");
    sandbox.write_program(
        "../terragrunt",
        format!("#!/bin/sh\ncase $1 in run | info) {refusal};; esac\nexec {real:?} \"$@\"\n"),
    );
    sandbox.run("verify --terragrunt-path ../terragrunt --allow create").exits(0).says("create terraform_data.a");
}
