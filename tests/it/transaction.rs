//! A change lands whole: beside a person's edits, another run, and what a killed run has left.

use std::process::Stdio;

use crate::support::{LOCK, REMOTE_BACKEND, Run, Sandbox, calls, needs, registry::Registry, state};

const BUMP: &str = "bump --major --verify --jobs 1 --engine-path ../engine --format json";

/// `a` has a state and a lock file, `b` a state and none, and both run `c`. `before_plan` is shell code, run in `a`.
fn estate(action: &str, before_plan: &str) -> (Sandbox, Registry) {
    let root = needs("acme/demo", "~> 1.0") + &calls("../c");
    let sandbox = Sandbox::with(&[("a/m.tf", &root), ("b/m.tf", &root), ("c/m.tf", &needs("acme/demo", "1.0.0"))]);
    ["a", "b"].iter().for_each(|root| sandbox.write(&format!("{root}/terraform.tfstate"), state(&[])));
    let registry = Registry::public(&sandbox);
    registry.publish_all("acme/demo", &["1.0.0", "2.1.0"]);
    sandbox.run("lock a").exits(0);
    sandbox.write_engine("../engine", action, &format!("case \"$1 $PWD\" in plan*/a) {before_plan};; esac"));
    (sandbox, registry)
}

fn killed() -> (Sandbox, Registry) {
    let (sandbox, registry) = estate("no-op", "kill -KILL $PPID; exit");
    sandbox.git_init();
    assert_eq!(sandbox.run(BUMP).code, None);
    sandbox.write_engine("../engine", "no-op", "");
    (sandbox, registry)
}

#[test]
fn a_bump_that_is_put_back_leaves_nothing_that_init_made() {
    let (sandbox, _registry) = estate("delete", ":");
    sandbox.write("a/.terraform/providers/registry.terraform.io/acme/demo/1.0.0/plugin", "old");
    let before = sandbox.snapshot();
    sandbox.run(BUMP).exits(1);
    assert!(sandbox.snapshot() == before && !sandbox.exists("b/.terraform"), "{:?}", sandbox.files_in(""));
}

#[test]
fn an_edit_during_a_plan_is_kept_and_the_plan_then_proves_nothing() {
    for (action, rules) in
        [("delete", &["plan-not-empty", "plan-not-empty", "edited-meanwhile"][..]), ("no-op", &["edited-meanwhile"])]
    {
        let (sandbox, _registry) = estate(action, "echo '# why' >>../c/m.tf");
        let mut expected = sandbox.snapshot();
        expected.get_mut("c/m.tf").unwrap().extend(b"# why\n");
        assert_eq!(sandbox.run(BUMP).exits(1).rules(), rules);
        assert!(sandbox.snapshot() == expected);
    }
    let (sandbox, _registry) = estate("no-op", "echo 'size = 9' >new.auto.tfvars");
    assert_eq!(sandbox.run(BUMP).exits(1).findings(), ["edited-meanwhile a/new.auto.tfvars:0"]);
    let (sandbox, _registry) = estate("no-op", "echo 'size = 9' >../env/all.tfvars");
    sandbox.write("env/all.tfvars", "");
    let run = sandbox.run(&format!("{BUMP} --var-file env/all.tfvars"));
    assert_eq!(run.exits(1).findings(), ["edited-meanwhile env/all.tfvars:0"]);
}

#[test]
fn an_edit_of_a_raised_line_leaves_all_the_roots_wholly_new() {
    let (sandbox, _registry) = estate("delete", "sed -i 's/2.1.0/>= 2.1.0/' ../c/m.tf");
    let run = sandbox.run(BUMP).exits(1).says("the bump stays, unverified");
    assert!(run.list("verified").iter().all(|root| root["passed"] == false && root["put_back"] == false));
    assert!(sandbox.read("c/m.tf").contains(">= 2.1.0") && sandbox.read("b/m.tf").contains("~> 2.1"));
    assert_eq!(sandbox.locked("a"), ["acme/demo 2.1.0"]);
}

#[test]
fn a_hash_that_a_person_adds_to_a_lock_file_stays() {
    let add = format!("sed -i 's/hashes = \\[/&\\n    \"h1:added\",/' {LOCK}");
    let (sandbox, _registry) = estate("no-op", &add);
    sandbox.run(BUMP).exits(0);
    assert!(sandbox.read(&format!("a/{LOCK}")).contains("h1:added") && !sandbox.exists(&format!("b/{LOCK}")));
}

#[test]
fn an_edit_of_a_lock_file_during_init_stays() {
    for command in [BUMP, "verify --engine-path ../engine"] {
        let (sandbox, _registry) = estate("no-op", ":");
        sandbox.write_engine(
            "../engine",
            "no-op",
            &format!("case \"$1 $PWD\" in init*/a) echo '# why' >>{LOCK};; esac"),
        );
        sandbox.run(command).exits(0);
        assert!(sandbox.read(&format!("a/{LOCK}")).ends_with("# why\n") && !sandbox.exists(&format!("b/{LOCK}")));
    }
}

#[test]
fn ctrl_c_during_init_leaves_no_lock_file_in_any_command() {
    let interrupt = format!("[ $1 = init ] && echo >{LOCK} && kill -INT $PPID && exec sleep 60");
    for command in ["verify", "state plan --pull", "state apply --yes", "bump --offline --to 2.0.0 --verify"] {
        let sandbox = Sandbox::with(&[("m.tf", &(needs("acme/demo", "1.0.0") + REMOTE_BACKEND))]);
        sandbox.write_engine("../engine", "no-op", &interrupt);
        let before = sandbox.snapshot();
        sandbox.run(&format!("{command} --engine-path ../engine")).exits(130);
        assert!(sandbox.snapshot() == before, "{command}: {:?}", sandbox.files_in(""));
    }
}

#[test]
fn what_a_killed_run_left_is_reported_by_those_that_read_and_put_back_by_those_that_write() {
    let (sandbox, _registry) = killed();
    assert!(!sandbox.run_program("git", &["status", "--porcelain", "-uall"]).out.contains("provup"));
    for command in ["check", "impact", "bump --dry-run", "check b", "verify --engine-path ../engine"] {
        sandbox.run(command).exits(1).says("unfinished-change");
    }
    sandbox.run("state apply --yes --engine-path ../engine").exits(2).says("has not finished its change");
    sandbox.append("b/m.tf", "# why\n");
    sandbox.run("lock a").exits(0).says("its change to 4 files was put back");
    assert_eq!(sandbox.locked("a"), ["acme/demo 1.0.0"]);
    assert_eq!(sandbox.read("b/m.tf"), needs("acme/demo", "~> 1.0") + &calls("../c") + "# why\n");
    assert!(!sandbox.exists(".provup-journal") && !sandbox.exists("a/.terraform"));
}

#[test]
fn an_unverified_change_that_an_edit_keeps_in_place_is_not_taken_for_done() {
    let (sandbox, _registry) = killed();
    sandbox.write("c/m.tf", needs("acme/demo", ">= 2.1.0"));
    assert_eq!(sandbox.run("bump --major --format json").exits(1).findings(), ["unfinished-change c/m.tf:0"]);
    assert_eq!(sandbox.locked("a"), ["acme/demo 2.1.0"]);
}

#[test]
fn an_unfinished_change_that_a_person_has_committed_stays() {
    let (sandbox, _registry) = killed();
    sandbox.shell("git add -A; git -c user.name=a -c user.email=a@example.com commit -qm bump").exits(0);
    assert_eq!(sandbox.run("lock a --format json").exits(1).rules(), ["unfinished-change"]);
    assert_eq!(sandbox.locked("a"), ["acme/demo 2.1.0"]);
}

#[test]
fn a_journal_is_found_from_above_and_from_below() {
    for (journal, file, path) in [("sub", "m.tf", "."), (".", "sub/m.tf", "sub")] {
        let record = format!(
            r#"{{"format":1,"files":[{{"path":"{file}","before":"","after":"IyBuZXcK"}}],"new_locks":[],"data_dirs":[]}}"#
        );
        let sandbox =
            Sandbox::with(&[(&format!("{journal}/.provup-journal/1.json"), &record), ("sub/m.tf", "# new\n")]);
        sandbox.run(&format!("bump --offline {path}")).exits(0);
        assert_eq!(sandbox.snapshot(), [("sub/m.tf".to_owned(), Vec::new())].into());
    }
}

#[test]
fn a_journal_that_cannot_be_trusted_changes_nothing() {
    let naming = |path: &str| {
        format!(
            r#"{{"format":1,"files":[{{"path":"{path}","before":"","after":"eA=="}}],"new_locks":[],"data_dirs":[]}}"#
        )
    };
    for (record, cause) in [
        (naming("../home/file"), "no file of this tree"),
        (naming(".git/config"), "no file of this tree"),
        (naming("link/file"), "through a link"),
        (r#"{"format":2}"#.to_owned(), "takes a newer provup"),
        ("{".to_owned(), "it is damaged"),
    ] {
        let files = [(".provup-journal/1.json", &*record), ("m.tf", ""), ("../home/file", "x"), (".git/config", "x")];
        let sandbox = Sandbox::with(&files);
        sandbox.link("link", "../home");
        sandbox.run("bump --offline").exits(2).says(cause).says("delete");
        assert_eq!([sandbox.read("../home/file"), sandbox.read(".git/config")], ["x", "x"]);
    }
}

#[test]
fn a_second_run_waits_and_then_reads_what_the_first_has_made() {
    let wait =
        "if mkdir ../../home/planning; then until grep -q waiting ../../home/log; do sleep 0.02; done; fi 2>/dev/null";
    let (sandbox, _registry) = estate("no-op", wait);
    let mut first = sandbox.provup().args(BUMP.split(' ')).stdout(Stdio::null()).spawn().unwrap();
    while !sandbox.exists("../home/planning") {
        assert!(first.try_wait().unwrap().is_none(), "it ended before the plan");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let log = std::fs::File::create(sandbox.path("../home/log")).unwrap();
    let second = Run::of(sandbox.provup().args(BUMP.split(' ')).arg("b").stderr(log)).exits(0);
    assert!(first.wait().unwrap().success());
    assert!(second.list("changed").is_empty() && second.list("verified").len() == 1);
    assert_eq!(sandbox.locked("a"), ["acme/demo 2.1.0"]);
}

#[test]
fn a_root_whose_backend_may_be_in_a_file_that_cannot_be_read_is_not_passed_over() {
    let (sandbox, _registry) = estate("no-op", ":");
    sandbox.write("d/m.tf", format!("{REMOTE_BACKEND}resource {{"));
    sandbox.write_engine(
        "../engine",
        "no-op",
        "case \"$1 $PWD\" in init*/d) echo 'Error: Unclosed block' >&2; exit 1;; esac",
    );
    assert_eq!(sandbox.run("verify --engine-path ../engine --format json").exits(1).findings(), ["engine-failed d:0"]);
}

#[test]
fn a_unit_is_not_verified_on_other_code_than_its_source() {
    let mut sandbox = Sandbox::with(&[("terragrunt.hcl", ""), ("m.tf", &needs("acme/demo", "1.0.0"))]);
    sandbox.set("TG_SOURCE", "../elsewhere");
    sandbox.run("bump --offline --to 1.1.0 --verify").exits(2).says("unset TG_SOURCE");
    assert_eq!(sandbox.read("m.tf"), needs("acme/demo", "1.0.0"));
}

#[test]
fn with_nothing_left_to_change_the_roots_are_verified_all_the_same() {
    let (sandbox, _registry) = estate("delete", ":");
    let bump = "bump --major --verify --engine-path ../engine";
    sandbox.run(&format!("{bump} --keep")).exits(1).says("Failed, and left bumped");
    sandbox.run(bump).exits(1).says("Failed, with nothing left to change");
    sandbox.write("d/m.tf", needs("acme/demo", "~> 1.0"));
    let run = sandbox.run(bump).exits(0).says("Not changed, and so not verified: 2 roots.\n  a\n  b");
    run.says("Only validated, for want of a state to plan: 1 root.\n  d").never_says("Verified");
}
