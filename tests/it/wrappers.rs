//! The engine behind a wrapper or a shim, in every command that runs it.

use crate::support::{
    Sandbox,
    backend::{Backend, Kind},
    engines,
    legacy::{is_legacy, is_migrated, sample},
    needs,
    registry::Registry,
};

const TWO: &str = "resource \"terraform_data\" \"a\" {}\nresource \"terraform_data\" \"b\" {}\n";

/// Like that of the setup actions, it prints lines of its own before and after. It also turns any status into 0.
const NOISY: &str = r#"echo "[command]$REAL $*"
"$REAL" "$@"
echo '::debug::stdout: {"planned_values": 1}'
"#;

fn applied(engine: &str, code: &str) -> Sandbox {
    let mut sandbox = Sandbox::with(&[("main.tf", code)]);
    sandbox.use_engine(engine);
    sandbox.shell("$ENGINE init; $ENGINE apply -auto-approve").exits(0);
    sandbox
}

/// `$REAL` is the engine.
fn wrap(sandbox: &mut Sandbox, engine: &str, script: &str) {
    let program = format!("../bin/{}", engines::program(engine));
    sandbox.write_program(&program, format!("#!/bin/sh\nREAL={:?}\n{script}", engines::path(engine)));
    sandbox.set("PATH", format!("{}:/usr/bin:/bin", sandbox.path("../bin").display()));
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_plan_is_judged_by_what_it_contains() {
    let mut sandbox = applied(engines::TERRAFORM, TWO);
    wrap(&mut sandbox, engines::TERRAFORM, NOISY);
    sandbox.run("verify").exits(0).says("no changes");
    sandbox.write("main.tf", "resource \"terraform_data\" \"a\" {}\n");
    sandbox.run("verify").exits(1).says("delete terraform_data.b");
    sandbox.write("main.tf", TWO.to_owned() + "output \"a\" {\n  value = file(terraform_data.a.id)\n}\n");
    sandbox.run("verify").exits(1).says("plan-stopped").says("main.tf:4");

    sandbox.write("main.tf", TWO);
    wrap(&mut sandbox, engines::TERRAFORM, "[ $1 = plan ] || exec $REAL \"$@\"\n");
    sandbox.run("verify").exits(1).says("nothing was planned");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_partial_plan_proves_nothing() {
    let mut sandbox = applied(engines::TOFU, TWO);
    let adding = |option: &str| format!("[ $1 = plan ] && set -- \"$@\" {option}\nexec $REAL \"$@\"\n");
    for option in ["-target terraform_data.a", "-exclude=terraform_data.a", "-refresh-only", "-destroy"] {
        wrap(&mut sandbox, engines::TOFU, &adding(option));
        let name = option.split([' ', '=']).next().unwrap();
        sandbox.run("verify --allow delete").exits(1).says(&format!("proves nothing: it was made with {name}"));
    }
    for option in ["-target=terraform_data.a", "-refresh-only"] {
        wrap(&mut sandbox, engines::TOFU, &format!("unset TF_LOG TF_LOG_PATH\n{}", adding(option)));
        sandbox.run("verify").exits(1).says("the plan is a partial one");
    }

    sandbox.use_engine(engines::TOFU);
    sandbox.write("no-destroy.tfvars", "");
    sandbox.set("TF_CLI_ARGS_plan", "-var-file=no-destroy.tfvars -detailed-exitcode");
    sandbox.run("verify").exits(0);
    sandbox.set("TF_CLI_ARGS_plan", "--target terraform_data.a");
    sandbox.run("verify").exits(2).says("unset TF_CLI_ARGS_plan");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_data_source_of_a_check_and_the_outputs_of_an_old_engine_are_no_changes() {
    let check = r#"check "a" {
      data "terraform_remote_state" "own" { backend = "local" }
      assert {
        condition     = data.terraform_remote_state.own.outputs != null
        error_message = "None."
      }
    }"#;
    let output = "output \"a\" {\n  value = 1\n}\n";
    for (engine, more) in [(engines::TERRAFORM, check), (engines::TOFU, check), (engines::FIRST, "")] {
        let sandbox = applied(engine, output);
        sandbox.append("main.tf", more);
        sandbox.run("verify").exits(0).says("no changes");
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn code_is_valid_only_if_validate_says_so() {
    let mut sandbox = Sandbox::with(&[(
        "main.tf",
        &(needs("hashicorp/random", "2.3.0") + "resource \"random_pet\" \"a\" {\n  gone = 1\n}\n"),
    )]);
    let registry = Registry::public(&sandbox);
    for version in ["2.3.0", "2.4.0"] {
        registry.publish_plugin("hashicorp/random", version, &engines::random_plugin());
    }
    wrap(&mut sandbox, engines::TERRAFORM, NOISY);
    sandbox.run("bump --verify").exits(1).says("Unsupported argument");
    wrap(&mut sandbox, engines::TERRAFORM, "[ $1 = validate ] || exec $REAL \"$@\"\n");
    sandbox.run("bump --verify").exits(1).says("did not say that the code is valid");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_backup_holds_the_state_and_none_of_the_wrappers_lines() {
    let backend = Backend::start(Kind::Http);
    backend.put("a", &sample());
    let code = backend.block(&backend.settings("a")) + &needs("acme/null", "") + "resource \"random_pet\" \"a\" {}\n";
    let mut sandbox = Sandbox::with(&[("main.tf", &code)]);
    let registry = Registry::public(&sandbox);
    ["acme/null", "hashicorp/random"].iter().for_each(|source| registry.publish(source, "1.0.0"));
    wrap(&mut sandbox, engines::TERRAFORM, NOISY);
    sandbox.run("state apply --offline --yes").exits(0);
    assert!(is_migrated(&backend.get("a")));
    sandbox.run("state restore --yes").exits(0);
    assert!(is_legacy(&backend.get("a")));
    sandbox.shell("$PROVUP state plan --offline --pull --format script >../migrate.sh; sh ../migrate.sh").exits(0);
    assert!(is_migrated(&backend.get("a")));
    let copies: Vec<_> = sandbox
        .snapshot_of(".provup/backups")
        .into_iter()
        .filter(|(name, _)| name.ends_with("default.tfstate"))
        .collect();
    assert!(copies.len() >= 2);
    for (name, copy) in copies {
        assert!(serde_json::from_slice::<serde_json::Value>(&copy).is_ok(), "{name}");
    }

    wrap(
        &mut sandbox,
        engines::TERRAFORM,
        "[ $2 = pull ] && echo 'Error: Failed to load state' >&2 || exec $REAL \"$@\"\n",
    );
    sandbox.run("state apply --offline --yes").exits(1).says("Failed to load state");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_shim_chooses_the_release_by_the_roots_directory() {
    // The first reads tfenv's file. The second reads one that provup cannot write for it.
    for file in [".terraform-version", ".prototools"] {
        let code = needs("hashicorp/random", "2.3.0") + "resource \"random_pet\" \"a\" {\n  gone = 1\n}\n";
        let mut sandbox = Sandbox::with(&[("envs/a/main.tf", &code), (&format!("envs/{file}"), "1.15.5\n")]);
        sandbox.write("envs/b/main.tf", "");
        sandbox.link("../home/versions/1.15.5", engines::path(engines::TERRAFORM));
        let find = format!("until [ -f $PWD/{file} ]; do [ $PWD = / ] && exit 1; cd ..; done; cat {file}");
        wrap(&mut sandbox, engines::TERRAFORM, &format!("version=$({find}) && exec $HOME/$IN/$version \"$@\"\n"));
        sandbox.set("IN", "versions");
        let registry = Registry::public(&sandbox);
        for version in ["2.3.0", "3.0.0"] {
            registry.publish_plugin("hashicorp/random", version, &engines::random_plugin());
        }
        sandbox.run("impact").exits(1).says("has no `random_pet.gone`");
        sandbox.run("verify envs/b").exits(0).says("no changes");
    }
}
