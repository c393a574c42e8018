//! The state commands, through both generations of Terragrunt.

use super::{CURRENT, OLD, estate, generate, unit, use_terragrunt};
use crate::support::{
    LOCK, Sandbox,
    backend::{Backend, Kind},
    engines,
    legacy::{Edit, applied, is_legacy, is_migrated, old_engine, sample},
    needs,
    registry::Registry,
    server::Response,
};

fn remote_state(kind: &str, settings: &str) -> String {
    let file = "generate = { path = \"backend.tf\", if_exists = \"overwrite\" }";
    format!("remote_state {{\n  backend = \"{kind}\"\n  {file}\n  config = {{\n{settings}  }}\n}}\n")
}

/// Two upgraded units whose states 0.12 wrote. `prod` reads the outputs of `dev`.
fn legacy(release: &str, root: &str) -> (Sandbox, Registry) {
    let mut sandbox = estate(root, &(needs("acme/null", "") + "resource \"random_pet\" \"a\" {}\n"));
    sandbox.append(
        "live/prod/terragrunt.hcl",
        "dependency \"dev\" {\n  config_path = \"../dev\"\n  mock_outputs = {}\n}\n",
    );
    use_terragrunt(&mut sandbox, release);
    let registry = Registry::public(&sandbox);
    ["acme/null", "hashicorp/random"].iter().for_each(|source| registry.publish(source, "1.0.0"));
    (sandbox, registry)
}

fn over_http(release: &str) -> (Sandbox, Registry, Backend) {
    let backend = Backend::start(Kind::Http);
    ["dev", "prod"].iter().for_each(|name| backend.put(name, &sample()));
    let (sandbox, registry) =
        legacy(release, &remote_state("http", &backend.settings("${path_relative_to_include()}")));
    (sandbox, registry, backend)
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn states_are_migrated_with_a_way_back_that_spares_a_colleagues_write() {
    for release in [CURRENT, OLD] {
        let (sandbox, _registry, backend) = over_http(release);
        sandbox.git_init();
        sandbox.write(".gitignore", ".terragrunt-cache\n");
        let status = || sandbox.shell("git status --porcelain --untracked-files=all").out;
        let before = status();
        sandbox.run(&format!("state apply --offline --yes {}", old_engine())).exits(0);
        assert!(is_migrated(&backend.get("dev")) && is_migrated(&backend.get("prod")), "{release}");
        assert_eq!(status(), before, "{release}");

        let theirs = String::from_utf8(applied(backend.get("prod").as_bytes(), Edit::Output)).unwrap();
        backend.put("prod", &theirs);
        sandbox.run("state restore --yes").exits(1).says("has been written since").never_says("hunter2");
        assert!(is_legacy(&backend.get("dev")) && backend.get("dev").contains("0.12.31"), "{release}");
        assert_eq!(backend.get("prod"), theirs, "{release}");
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_script_and_the_printed_commands_work_as_printed() {
    for release in [CURRENT, OLD] {
        let (sandbox, _registry, backend) = over_http(release);
        sandbox
            .shell("$PROVUP state plan --offline --format script live/dev >../run.sh; sh ../run.sh; sh ../run.sh")
            .exits(0);
        assert!(is_migrated(&backend.get("dev")) && is_legacy(&backend.get("prod")), "{release}");

        let printed = sandbox.run("upgrade --offline live/prod").exits(0).out;
        let commands: Vec<_> = printed.lines().filter(|line| line.starts_with("  (cd ")).collect();
        assert_eq!(commands.len(), 3, "{printed}");
        sandbox.shell(commands[0]);
        for command in &commands[1..] {
            sandbox.shell(&format!("echo yes | {command}")).exits(0);
        }
        assert!(is_migrated(&backend.get("prod")), "{release}");
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn local_states_are_found_beside_the_unit_and_in_its_cache() {
    for release in [CURRENT, OLD] {
        let (sandbox, _registry) = legacy(release, "");
        sandbox.write("live/prod/terraform.tfstate", sample());
        sandbox.shell("cd live/dev; terragrunt init").exits(0);
        sandbox.remove(&format!("live/dev/{LOCK}"));
        let copy = sandbox.files_in("live/dev").into_iter().find(|file| file.ends_with("/main.tf")).unwrap();
        let files = [
            format!("live/dev/{}", copy.replace("main.tf", "terraform.tfstate")),
            "live/prod/terraform.tfstate".to_owned(),
        ];
        sandbox.write(&files[0], sample());
        assert_eq!(
            sandbox.run("check --offline --format json").rules().iter().filter(|rule| *rule == "legacy-state").count(),
            2
        );
        sandbox.run("state apply --offline --yes").exits(0);
        assert!(files.iter().all(|file| is_migrated(&sandbox.read(file))), "{release}");
        sandbox.run("state restore --yes").exits(0);
        assert!(files.iter().all(|file| sandbox.read(file) == sample()), "{release}");
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn upgrade_with_state_ends_on_an_empty_plan_and_verify_explains_one_that_is_not() {
    for release in [CURRENT, OLD] {
        let code = "variable \"n\" {}\nresource \"random_pet\" \"a\" {\n  length = var.n\n}\n";
        let backend = Backend::start(Kind::Http);
        let root = remote_state("http", &backend.settings("main")) + "inputs = { n = 2 }\n";
        let mut sandbox = estate(&root, code);
        sandbox.remove("live/dev");
        sandbox.write("../old/main.tf", code.to_owned() + &backend.block(&backend.settings("main")));
        sandbox.write_program("../old/terraform-provider-random_v2.3.0_x4", engines::random_plugin());
        let old = engines::path(engines::OLD);
        sandbox.shell(&format!("cd ../old; {0} init; {0} apply -auto-approve -var n=2", old.display())).exits(0);
        let registry = Registry::public(&sandbox);
        registry.publish_plugin("hashicorp/random", "2.3.0", &engines::random_plugin());
        sandbox.use_engine(engines::TERRAFORM);

        let before = sandbox.snapshot();
        sandbox.run("upgrade --with-state --yes").exits(2).says("--terragrunt-path");
        assert!(sandbox.snapshot() == before);
        let named = format!("--terragrunt-path {}", engines::path(release).display());
        sandbox.run(&format!("upgrade --with-state --yes {named}")).exits(0);
        assert!(backend.get("main").contains("hashicorp/random"), "{release}");

        sandbox.write("live/root.hcl", root.replace("n = 2", "n = 3"));
        sandbox.run(&format!("verify {named}")).exits(1).says("random_pet.a").says("length");
        sandbox.write("app/main.tf", code.replace("length", "lenght"));
        let run = sandbox.run(&format!("verify --format json --var n=hunter2 {named}")).never_says("hunter2");
        assert!(run.findings()[0].ends_with("app/main.tf:3"), "{run:?}");
        sandbox.append("live/root.hcl", "locals {\n  a = run_cmd(\"false\")\n}\n");
        sandbox.run(&format!("verify {named}")).exits(1).says("Terragrunt says");
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn what_hooks_print_stays_out_of_backups_and_a_dependency_is_set_up_first() {
    let (sandbox, _registry, backend) = over_http(CURRENT);
    let hook = |kind| {
        format!("  {kind}_hook \"a\" {{\n    commands = [\"state\"]\n    execute = [\"echo\", \"{{ hunter2\"]\n  }}\n")
    };
    let noise = "locals {\n  a = run_cmd(\"echo\", \"{\\\"a\\\": \\\"hunter2\\\"}\")\n}\n";
    sandbox.append("live/root.hcl", &format!("{noise}terraform {{\n{}{}}}\n", hook("before"), hook("after")));
    // With no `remote_state`, its outputs are read in the unit itself.
    sandbox
        .write("live/z/terragrunt.hcl", unit("../../app") + &generate("b.tf", &backend.block(&backend.settings("z"))));
    backend.put("z", &sample());
    sandbox.remove("live/prod");
    let dependency =
        "dependency \"z\" {\n  config_path = \"../z\"\n  mock_outputs = {}\n}\ninputs = { a = dependency.z.outputs }\n";
    sandbox.append("live/dev/terragrunt.hcl", dependency);
    for command in ["$PROVUP state apply --offline --yes", "$PROVUP state plan --offline --format script | sh"] {
        sandbox.shell(command).exits(0);
        assert!(is_migrated(&backend.get("dev")) && is_migrated(&backend.get("z")), "{command}");
        sandbox.shell("! grep -r hunter2 live/dev/.provup/backups").exits(0);
        sandbox.run("state restore --yes").exits(0);
        assert!(is_legacy(&backend.get("dev")), "{command}");
        sandbox.shell("rm -r live/*/.provup live/*/.terragrunt-cache").exits(0);
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_unit_that_chooses_among_several_workspaces_itself_is_refused() {
    let backend = Backend::start(Kind::S3Unlocked);
    ["main", "env:/stage/main"].iter().for_each(|name| backend.put(name, &sample()));
    backend.before_each(|request, _| {
        let list = "<ListBucketResult><Contents><Key>env:/stage/main</Key></Contents></ListBucketResult>";
        request.path.contains("list-type=").then(|| Response::bytes(list.as_bytes()))
    });
    let choice = "terraform {\n  extra_arguments \"a\" {\n    commands = [\"state\"]\n    env_vars = { TF_WORKSPACE = \"stage\" }\n  }\n}\n";
    let (sandbox, _registry) = legacy(CURRENT, &(generate("b.tf", &backend.block(&backend.settings("main"))) + choice));
    sandbox.run("state apply --offline --yes live/dev").exits(1).says("TF_WORKSPACE");
    sandbox.shell("$PROVUP state plan --offline --format script live/dev | sh").exits(1).says("TF_WORKSPACE");
    assert!(is_legacy(&backend.get("main")) && is_legacy(&backend.get("env:/stage/main")));
}
