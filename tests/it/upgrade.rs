//! `upgrade` and `scan` as commands: bad input, output, settings and the prompt.

use crate::support::{Sandbox, calls, needs, requires, state, uses};

#[test]
fn bad_input_is_reported_and_kept_while_the_rest_is_upgraded() {
    let utf16: Vec<u8> = "\u{feff}locals {}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes, finding, cause) in [
        ("x.tf", b"\nlocals {\n".to_vec(), "unreadable-file bad/x.tf:2", "never closed"),
        ("x.tf", b"\x7fELF\0\0".to_vec(), "unreadable-file bad/x.tf:1", "binary"),
        ("x.tf", b"locals {\r}\r".to_vec(), "unreadable-file bad/x.tf:1", "CR alone"),
        ("x.tf", utf16, "unreadable-file bad/x.tf:1", "UTF-16"),
        ("x.tf.json", "\u{feff}{}".into(), "unreadable-file bad/x.tf.json:1", "byte order mark"),
        ("x.tf.json", "{\n\"a\": 1,}".into(), "unreadable-file bad/x.tf.json:2", "JSON"),
        ("x.tf", needs("a_b/c", "").into(), "invalid-source bad/x.tf:3", "a_b"),
        ("x.tf", requires("aws = { sorce = \"a/aws\" }").into(), "invalid-source bad/x.tf:3", "sorce"),
        ("x.tf", requires("aws = \"latest\"").into(), "invalid-constraint bad/x.tf:3", "latest"),
        ("x.tf", requires("aws = var.v").into(), "invalid-constraint bad/x.tf:3", "constant"),
        ("x.tf", calls("./").into(), "module-cycle bad/x.tf:2", "bad -> bad"),
    ] {
        let sandbox = Sandbox::with(&[("bad/main.tf", &uses("aws")), ("good/main.tf", &uses("aws"))]);
        sandbox.write(&format!("bad/{name}"), bytes);
        let run = sandbox.upgrade("").exits(1).says(cause);
        assert_eq!((run.findings(), run.list("changed")), (vec![finding.to_owned()], vec!["good/versions.tf".into()]));
    }
}

#[test]
fn a_cut_off_state_is_an_error_that_prints_no_value() {
    let whole = state(&["aws"]);
    let sandbox = Sandbox::with(&[("main.tf", &uses("aws")), ("terraform.tfstate", &whole[..whole.len() - 40])]);
    let run = sandbox.upgrade("").exits(1).says("cut off").never_says("hunter2");
    assert_eq!(run.findings(), ["unreadable-file terraform.tfstate:1"]);
}

#[test]
fn a_name_that_0_13_rejects_is_reported_with_its_new_name() {
    let sandbox = Sandbox::with(&[("main.tf", &requires("my_db = \"1.0\"\nAws = \"2.0\""))]);
    let run = sandbox.upgrade("").exits(1).says("rename `my_db` to `my-db`").says("rename `Aws` to `aws`");
    assert!(run.list("changed").is_empty());
}

#[test]
fn a_call_to_nowhere_is_a_warning() {
    assert_eq!(
        Sandbox::with(&[("main.tf", &calls("./gone"))]).upgrade("").exits(0).findings(),
        ["missing-module main.tf:2"]
    );
}

#[test]
fn what_cannot_run_is_exit_2_with_a_next_step() {
    let sandbox = Sandbox::with(&[("a/main.tf", ""), ("empty/readme", "")]);
    sandbox.run("upgrade empty").exits(2).says("no module under empty").says("help:");
    sandbox.run("upgrade gone").exits(2).says("cannot open gone");
    sandbox.run("upgrade --map ct=ct").exits(2).says("lacks a namespace");
    sandbox.run("upgrade --move a/x=b/x --move b/x=c/x").exits(2).says("both OLD and NEW");
    sandbox.run("upgrade --exclude 'a['").exits(2).says(".gitignore");
    sandbox.write("provup.toml", "\nexlude = []\n");
    sandbox.run("upgrade").exits(2).says("provup.toml:2: unknown key `exlude`").says("did you mean `exclude`?");
}

#[test]
fn a_file_stands_for_its_module_alone() {
    let sandbox = Sandbox::with(&[("main.tf", &uses("aws")), ("other/main.tf", &uses("aws"))]);
    assert_eq!(sandbox.upgrade("main.tf").list("changed"), ["versions.tf"]);
}

#[test]
fn a_repeated_finding_is_shown_once() {
    let sandbox = Sandbox::new();
    (0..200).for_each(|index| sandbox.write(&format!("m{index}/main.tf"), uses("mystery") + &uses("aws")));
    let run = sandbox.run("upgrade --offline").exits(1).says("197 more places");
    assert_eq!(run.out.matches("unresolved-provider").count(), 1);
    assert!(run.out.lines().count() < 30, "{}", run.out);
}

#[test]
fn git_applies_a_diff_of_odd_paths_and_bytes() {
    let sandbox = Sandbox::new();
    for dir in ["a b", "q\"uote", "größe"] {
        sandbox.write(&format!("{dir}/main.tf"), b"# caf\xe9\rx\r\nprovider \"aws\" { version = \"1\" }");
    }
    sandbox.shell("$PROVUP upgrade --offline --dry-run | git apply").exits(0);
    assert!(sandbox.upgrade("").list("changed").is_empty());
}

#[test]
fn scan_answers_who_pulls_in_a_provider() {
    let sandbox = Sandbox::with(&[
        ("main.tf", &(needs("integrations/github", "~> 5.0") + &calls("./mid") + &calls("./other"))),
        ("mid/main.tf", &calls("../leaf")),
        ("leaf/main.tf", &(uses("aws") + &uses("github"))),
        ("other/main.tf", &uses("aws")),
    ]);
    sandbox
        .run("scan --offline")
        .exits(0)
        .says("github = integrations/github ~> 5.0  main.tf:3")
        .says("1 root, 4 modules.");
    assert_eq!(
        sandbox.run("scan --offline --provider hashicorp/github").out,
        "Asked for by 1 module of 1 root.\n\n. (root)\n  module.mmid -> mid\n    module.mleaf -> leaf\n      \
         github = hashicorp/github  leaf/main.tf:2 (implied; should be integrations/github)\n"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_person_at_a_terminal_picks_a_candidate_and_saves_it() {
    let sandbox = Sandbox::with(&[("main.tf", &uses("proxmox")), ("provup.toml", "# ours\n[map]\nx = \"a/x\"")]);
    sandbox
        .shell("printf '2\\ny\\n' | script -qec \"$PROVUP upgrade --offline\" /dev/null")
        .exits(0)
        .says("bpg/proxmox");
    assert!(sandbox.read("versions.tf").contains("telmate/proxmox"));
    assert_eq!(sandbox.read("provup.toml"), "# ours\n[map]\nproxmox = \"telmate/proxmox\"\nx = \"a/x\"\n");
}

#[test]
fn the_readme_shows_what_the_example_really_prints() {
    let (sandbox, top) = (Sandbox::new(), std::path::Path::new(env!("CARGO_MANIFEST_DIR")));
    sandbox.copy_in(&top.join("examples"), "examples");
    let readme = std::fs::read_to_string(top.join("README.md")).unwrap();
    let commands: Vec<_> = readme.lines().filter_map(|line| line.strip_prefix("cargo run -- ")).collect();
    assert_eq!(commands.len(), 2);
    for (command, rest) in commands.into_iter().zip(readme.split("```diff\n").skip(1)) {
        let run = sandbox.run(command).exits(0).never_says("not-checked");
        rest.split_once("```").unwrap().0.split("…\n").fold(run, |run, part| run.says(part));
    }
}
