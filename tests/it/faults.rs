//! Runs that are killed, interrupted, starved of disk, doubled, or cut off from their reader.

use std::{
    collections::BTreeMap,
    process::Stdio,
    time::{Duration, Instant},
};

use crate::support::{LOCK, Run, Sandbox, calls, data, needs, registry::Registry, requires, state, uses};

fn old_tree() -> Sandbox {
    let block = "provider \"aws\" {\n  version = \"~> 2.7\" # why\n}\n";
    Sandbox::with(&[
        ("main.tf", &(calls("./c") + block + "terraform {\n  required_version = \"~> 0.12.0\"\n}\n")),
        ("c/a.tf", &requires("# lead\naws = \"< 3\"\nnull = \"2.1\"")),
        ("c/versions.tf", &requires("aws = \">= 2\"")),
        ("c/main.tf", &(uses("own") + block)),
        ("terraform.d/plugins/linux_amd64/terraform-provider-own_v1.0.0", "x"),
    ])
}

fn modern_tree(registry: &Registry) -> Sandbox {
    let root = needs("acme/demo", "~> 1.0") + &calls("../c");
    let sandbox = Sandbox::with(&[("a/m.tf", &root), ("b/m.tf", &root), ("c/m.tf", &needs("acme/demo", "1.0.0"))]);
    registry.stand_in(&sandbox);
    sandbox.run("lock a --platform linux_amd64").exits(0);
    sandbox
}

fn registry() -> Registry {
    let registry = Registry::public(&Sandbox::new());
    ["1.0.0", "2.1.0"].iter().for_each(|version| registry.publish("acme/demo", version));
    registry
}

fn is_temporary(path: &str) -> bool {
    path.contains(".provup-")
}

fn is_code(path: &str) -> bool {
    path.ends_with(".tf") || path.ends_with(LOCK)
}

#[derive(Clone, Copy, PartialEq)]
enum Lands {
    FileByFile,
    /// All the code and lock files of the tree are one group.
    Whole,
    /// Likewise, and the command puts them back, and fails.
    NotAtAll,
}

/// Brings on each kind of fault at each step of writing, until a run gets through untouched.
fn survives_every_fault(tree: &Sandbox, command: &str, lands: Lands) {
    let status = i32::from(lands == Lands::NotAtAll);
    let (undisturbed, tools) = (tree.copy(), Sandbox::new());
    let old = undisturbed.snapshot();
    undisturbed.run(command).exits(status);
    let new = undisturbed.snapshot();
    assert_eq!(old == new, lands == Lands::NotAtAll);
    let code =
        |files: &BTreeMap<String, Vec<u8>>| Vec::from_iter(files.clone().into_iter().filter(|(path, _)| is_code(path)));
    tools
        .run_program("cc", &["-shared", "-fPIC", "-o", "faults.so", data("faults.c").to_str().unwrap(), "-ldl"])
        .exits(0);
    for fault in ["kill", "interrupt", "full", "readonly"] {
        let trial = |step: &usize| {
            let sandbox = tree.copy();
            let settings = [("FAULT", fault.to_owned()), ("FAULT_AT", step.to_string())];
            let run = Run::of(
                sandbox.provup().args(command.split(' ')).envs(settings).env("LD_PRELOAD", tools.path("faults.so")),
            );
            let context = format!("{fault} at step {step}: {run:?}");
            let mut left = sandbox.snapshot();
            let is_unfinished = left.keys().any(|path| path.starts_with(".provup-journal/0"));
            if is_unfinished {
                assert!(fault != "interrupt" && run.code != Some(0), "{context}");
                sandbox.run("scan --offline").exits(1).says("unfinished-change");
            } else {
                left.retain(|path, _| fault != "kill" || !is_temporary(path));
                assert!(old.keys().all(|path| left.contains_key(path)), "{context}");
                assert!(lands == Lands::FileByFile || [code(&old), code(&new)].contains(&code(&left)), "{context}");
                for (path, bytes) in &left {
                    // An index lists the packages that have arrived so far.
                    let is_whole_index =
                        path.ends_with(".json") && serde_json::from_slice::<serde_json::Value>(bytes).is_ok();
                    assert!(
                        old.get(path) == Some(bytes) || new.get(path) == Some(bytes) || is_whole_index,
                        "{path} after {context}"
                    );
                }
            }
            assert!(run.code != Some(0) || left == new, "{context}");
            assert!(fault == "kill" || !sandbox.files_in("../home").iter().any(|path| is_temporary(path)), "{context}");
            sandbox.run(command).exits(status);
            assert_eq!(sandbox.files_in(""), Vec::from_iter(new.keys().cloned()), "the second run after {context}");
            assert!(sandbox.snapshot() == new, "the second run after {context}");
            run.err.contains("FAULT")
        };
        assert!((1..).take_while(trial).count() >= 3);
    }
}

/// Only a run that finds the old constraint writes the old default. `a` has a lock file and a state, and `b` neither.
fn tree_to_fix(registry: &Registry) -> Sandbox {
    let sandbox = modern_tree(registry);
    sandbox.write("c/thing.tf", "resource \"demo_thing\" \"x\" {\n  zone = split(\",\", var.zones)\n}\n");
    sandbox.write("a/terraform.tfstate", state(&[]));
    sandbox.write("provup.toml", "recipes = [\"recipes\"]\n");
    let rows = "[[breaking]]\nin = \"demo_thing\"\npath = \"zone\"\nset = { zones = \"value\" }\n\
                [[default]]\nin = \"demo_thing\"\nwas = { tier = \"basic\" }\nreplaces = true\nwhy = \"It is now gold\"\n";
    sandbox.write("recipes/acme/demo/2.toml", format!("format = 1\n{rows}"));
    // This fills the cache, whose writes other tests cover.
    sandbox.run("bump --major --fix --dry-run").exits(0);
    sandbox
}

#[test]
fn upgrade_survives_a_fault_at_every_write() {
    survives_every_fault(&old_tree(), "upgrade --offline --map own=corp.example/x/own", Lands::Whole);
}

#[test]
fn upgrade_with_fixes_survives_a_fault_at_every_write() {
    let tree = old_tree();
    tree.write("c/boot.tf", "data \"template_file\" \"boot\" {\n  template = \"up\"\n}\n");
    tree.write("c/outputs.tf", "output \"boot\" {\n  value = list(data.template_file.boot.rendered)\n}\n");
    survives_every_fault(&tree, "upgrade --fix --offline --map own=corp.example/x/own", Lands::Whole);
}

#[test]
fn lock_survives_a_fault_at_every_write() {
    let registry = registry();
    survives_every_fault(&modern_tree(&registry), "lock --platform darwin_arm64", Lands::FileByFile);
}

#[test]
fn bump_survives_a_fault_at_every_write() {
    let registry = registry();
    survives_every_fault(&modern_tree(&registry), "bump --major", Lands::Whole);
}

#[test]
fn bump_with_fixes_survives_a_fault_at_every_write() {
    let registry = registry();
    survives_every_fault(&tree_to_fix(&registry), "bump --offline --major --fix", Lands::Whole);
}

#[test]
fn a_verified_bump_survives_a_fault_at_every_write() {
    let registry = registry();
    for (actions, lands) in [("no-op", Lands::Whole), ("delete", Lands::NotAtAll)] {
        let tree = tree_to_fix(&registry);
        tree.write_engine("../engine", actions, "");
        survives_every_fault(&tree, "bump --offline --major --fix --verify --jobs 1 --engine-path ../engine", lands);
    }
}

#[test]
fn mirror_build_survives_a_fault_at_every_write() {
    let registry = registry();
    for layout in ["packed", "unpacked"] {
        survives_every_fault(
            &modern_tree(&registry),
            &format!("mirror build m --platform linux_amd64 --layout {layout}"),
            Lands::FileByFile,
        );
    }
}

#[test]
fn several_runs_at_once_damage_nothing() {
    let registry = registry();
    let modern = || modern_tree(&registry);
    let to_fix = || tree_to_fix(&registry);
    let trials: [(&dyn Fn() -> Sandbox, &str); 4] = [
        (&to_fix, "bump --major --fix"),
        (&old_tree, "upgrade --offline --map own=corp.example/x/own"),
        (&modern, "lock --platform darwin_arm64,linux_arm64"),
        (&modern, "mirror build m --platform darwin_arm64,linux_arm64"),
    ];
    for (tree, command) in trials {
        let (alone, together) = (tree(), tree());
        alone.run(command).exits(0);
        together.shell(&format!("for run in 1 2 3 4; do $PROVUP {command} & done; wait")).never_says("panicked");
        assert!(together.snapshot() == alone.snapshot(), "{command}");
    }
}

#[test]
fn an_interrupt_stops_the_engine_and_what_it_started() {
    let sandbox = Sandbox::with(&[("main.tf", &needs("acme/null", "")), ("terraform.tfstate", &state(&["null"]))]);
    let engine = "#!/bin/sh\n[ $1 = version ] && echo 'Terraform v1.9.0' && exit\nsh -c 'echo $$ > $HOME/pid.new; mv $HOME/pid.new $HOME/pid; exec sleep 600'\n";
    sandbox.write_program("../engine", engine);
    let mut provup = sandbox
        .provup()
        .args("state apply --offline --yes --engine-path ../engine".split(' '))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let wait_until = |is_done: &dyn Fn() -> bool| {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !is_done() {
            assert!(Instant::now() < deadline);
            std::thread::sleep(Duration::from_millis(10));
        }
    };
    wait_until(&|| sandbox.exists("../home/pid"));
    sandbox.shell(&format!("kill -INT {}", provup.id())).exits(0);
    assert_eq!(provup.wait().unwrap().code(), Some(130));
    let status = format!("/proc/{}/stat", sandbox.read("../home/pid").trim());
    wait_until(&|| std::fs::read_to_string(&status).map_or(true, |status| status.contains(") Z ")));
    assert!(!sandbox.files_in("").iter().any(|path| is_temporary(path)));
}

#[test]
fn a_closed_pipe_keeps_the_exit_status_and_a_full_one_is_an_error() {
    let sandbox = Sandbox::with(&[("main.tf", &uses("aws"))]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::of(sandbox.provup().args(["check", "--offline"]).stdout(writer)).exits(1);
    assert_eq!(run.err, "");
    sandbox.shell("$PROVUP scan --offline > /dev/full").exits(2).says("cannot print the result");
}

#[test]
fn input_past_a_limit_is_refused_within_a_gigabyte_of_memory() {
    let sandbox = Sandbox::with(&[
        ("brackets/m.tf", &format!("a = {}", "[".repeat(200_000))),
        ("templates/m.tf", &format!("a = {}", "\"${".repeat(100_000))),
        ("json/m.tf.json", &"[".repeat(200_000)),
        ("state/m.tf", ""),
        ("state/terraform.tfstate", &format!("{{\"version\": 4, \"outputs\": {}", "[".repeat(200_000))),
        ("large/m.tf", ""),
        ("dense/m.tf", &"a{}\n".repeat(15_000_000)),
    ]);
    std::fs::File::options().write(true).open(sandbox.path("large/m.tf")).unwrap().set_len(20 << 30).unwrap();
    let run = sandbox.shell("ulimit -v 1000000; $PROVUP upgrade --offline --format json").exits(1);
    assert_eq!(
        run.says("256 levels").says("limit of 64 MiB").says("limit of 1,000,000").rules(),
        ["unreadable-file"; 6]
    );
}
