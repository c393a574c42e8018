//! `provup bump --verify`.

use std::{process::Stdio, thread, time::Duration};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{LOCK, Run, Sandbox, calls, engines, needs, registry::Registry};

const PET: &str = "variable \"n\" {\n  default = 2\n}\nresource \"random_pet\" \"a\" {\n  length = var.n\n}\n";

/// `a` and `b` share `lib`, `c` stands alone, and `d` has neither state nor lock file. All are at 2.3.0, and 2.4.0 is out.
fn applied() -> (Sandbox, Registry) {
    let pin = needs("hashicorp/random", "2.3.0");
    let mut sandbox = Sandbox::with(&[
        ("lib/main.tf", &pin),
        ("c/main.tf", &(pin.clone() + PET)),
        ("d/main.tf", &(pin.clone() + PET)),
    ]);
    ["a", "b"].iter().for_each(|root| sandbox.write(&format!("{root}/main.tf"), calls("../lib") + PET));
    sandbox.use_engine(engines::TERRAFORM);
    let registry = Registry::public(&sandbox);
    registry.publish_plugin("hashicorp/random", "2.3.0", &engines::random_plugin());
    sandbox
        .shell("for r in a b c; do terraform -chdir=$r init; terraform -chdir=$r apply -auto-approve; done")
        .exits(0);
    registry.publish_plugin("hashicorp/random", "2.4.0", &engines::random_plugin());
    (sandbox, registry)
}

fn code_and_locks(sandbox: &Sandbox, dirs: &[&str]) -> Vec<String> {
    let files = dirs.iter().flat_map(|dir| [format!("{dir}/main.tf"), format!("{dir}/{LOCK}")]);
    files.filter(|file| sandbox.exists(file)).map(|file| sandbox.read(&file)).collect()
}

/// `root passed put_back`.
fn verdicts(run: &Run) -> Vec<String> {
    let show = |root: Value| format!("{} {} {}", root["root"].as_str().unwrap(), root["passed"], root["put_back"]);
    run.list("verified").into_iter().map(show).collect()
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_root_that_would_replace_a_resource_is_put_back_with_those_that_share_its_module() {
    let (sandbox, _registry) = applied();
    sandbox.write("a/terraform.tfvars", "n = 3\n");
    let before = code_and_locks(&sandbox, &["a", "b", "lib"]);
    let run = sandbox.run("bump --verify --format json").exits(1).says("`length` forces it");
    assert_eq!(verdicts(&run), ["a false true", "b true true", "c true false", "d true false"]);
    assert_eq!(run.findings(), ["plan-not-empty a:0", "left-behind b:0"]);
    assert_eq!(run.list("changed"), [&format!("c/{LOCK}"), "c/main.tf", "d/main.tf"]);
    assert_eq!(code_and_locks(&sandbox, &["a", "b", "lib"]), before);
    assert_eq!(sandbox.locked("c"), ["hashicorp/random 2.4.0"]);
    assert_eq!(sandbox.files_in("d"), ["main.tf"]);

    sandbox.run("bump --verify --keep").exits(1).says("Failed, and left bumped");
    assert_eq!(sandbox.locked("a"), ["hashicorp/random 2.4.0"]);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn invalid_code_is_reported_whole_and_the_options_of_verify_apply() {
    let (mut sandbox, _registry) = applied();
    sandbox.append("d/main.tf", "resource \"random_pet\" \"b\" {\n  gone = 1\n  lost = 2\n}\n");
    let before = code_and_locks(&sandbox, &["d"]);
    let run = sandbox.run("bump d --verify --format json").exits(1);
    assert_eq!(run.findings(), ["engine-failed d/main.tf:13", "engine-failed d/main.tf:14"]);
    assert_eq!(code_and_locks(&sandbox, &["d"]), before);
    sandbox
        .run("bump c --verify --var n=3 --allow replace")
        .exits(0)
        .says("(allowed)")
        .says("Verified 1 root.")
        .never_says("Only validated");
    sandbox.write("e/main.tf", needs("hashicorp/random", "2.3.0") + PET);
    sandbox.run("bump e --verify").exits(0).says("Only validated, for want of a state to plan: 1 root.");

    sandbox.set("PATH", "/nowhere");
    let before = sandbox.snapshot();
    sandbox.run("bump --verify").exits(2).says("cannot find `terraform`");
    assert!(sandbox.snapshot() == before);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn ctrl_c_puts_back_the_roots_that_are_not_proven_yet() {
    let (sandbox, _registry) = applied();
    let before = code_and_locks(&sandbox, &["c", "d"]);
    let stalling =
        "#!/bin/sh\ncase \"$1 $PWD\" in plan*/c) touch ../reached; exec sleep 60;; esac\nexec terraform \"$@\"\n";
    sandbox.write_program("../stalling", stalling);
    let arguments = ["bump", "--verify", "--jobs", "1", "--engine-path", "../stalling"];
    let mut run = sandbox.provup().args(arguments).stdout(Stdio::null()).spawn().unwrap();
    while !sandbox.exists("reached") {
        assert!(run.try_wait().unwrap().is_none(), "it ended before the plan");
        thread::sleep(Duration::from_millis(20));
    }
    assert_ne!(code_and_locks(&sandbox, &["c", "d"]), before);
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert_eq!(code_and_locks(&sandbox, &["c", "d"]), before);
    assert_eq!([sandbox.locked("a"), sandbox.locked("b")].concat(), ["hashicorp/random 2.4.0"; 2]);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_root_with_a_state_fails_on_invalid_code_that_would_plan_nothing() {
    let (sandbox, _registry) = applied();
    let code = sandbox.read("c/main.tf");
    sandbox.append("c/main.tf", "resource \"random_pet\" \"b\" {\n  count = 0\n  gone = 1\n}\n");
    assert_eq!(sandbox.run("bump c --verify --format json").exits(1).findings(), ["engine-failed c/main.tf:14"]);

    sandbox.write("c/main.tf", &code);
    sandbox.write("c/tests/a.tftest.hcl", "run \"a\" {\n  module {\n    source = \"./tests/setup\"\n  }\n}\n");
    sandbox.write("c/tests/setup/main.tf", "output \"a\" {\n  value = var.none\n}\n");
    sandbox.run("bump c --verify").exits(1).says("terraform validate").says("undeclared input variable");
    assert_eq!(sandbox.read("c/main.tf"), code);
}
