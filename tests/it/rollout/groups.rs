//! The groups of roots that move together.

use serde_json::{Value, json};

use super::{demo, estate, vm};
use crate::support::{LOCK, Sandbox, calls, lock, module, needs, registry::Registry};

fn groups(sandbox: &Sandbox, args: &str) -> Vec<Value> {
    sandbox.run(&format!("{args} --format json")).list("groups")
}

fn roots(groups: &[Value]) -> Value {
    groups.iter().map(|group| group["roots"].clone()).collect()
}

/// Each kind of tie, a cap that ties nothing, a root inside another, and one that has arrived.
fn mixed() -> (Sandbox, Registry) {
    let own = demo("~> 1.0");
    let locked = lock(&[("acme/demo", "1.4.0")]);
    let (sandbox, registry) = estate(&[
        ("modules/x/m.tf", &own),
        ("modules/y/m.tf", &demo("< 2")),
        ("chain/first/m.tf", &calls("../../modules/x")),
        ("chain/middle/m.tf", &(calls("../../modules/x") + &calls("../../modules/y"))),
        ("far away/m.tf", &calls("../modules/y")),
        ("modules/code/m.tf", &(demo("") + &vm("zone = 1"))),
        ("code/a/m.tf", &(own.clone() + &calls("../../modules/code"))),
        ("code/b/m.tf", &(own.clone() + &calls("../../modules/code"))),
        ("modules/call/m.tf", &module("net", "acme/net/aws", "1.0.0")),
        ("call/a/m.tf", &calls("../../modules/call")),
        ("call/b/m.tf", &calls("../../modules/call")),
        ("link/a/m.tf", &own),
        ("link/b/m.tf", &own),
        (&format!("link/a/{LOCK}"), &locked),
        ("modules/cap/m.tf", &demo("< 2")),
        ("outer/m.tf", &calls("../modules/cap")),
        ("outer/inner/m.tf", &calls("../../modules/cap")),
        (&format!("outer/{LOCK}"), &locked),
        (&format!("outer/inner/{LOCK}"), &locked),
        ("done/m.tf", &demo("~> 2.1")),
    ]);
    sandbox.link(&format!("link/b/{LOCK}"), format!("../a/{LOCK}"));
    for (version, constraint) in [("1.0.0", "< 2.0"), ("2.0.0", "< 3.0")] {
        registry.publish_module("acme/net/aws", version, &[("main.tf", &demo(constraint))]);
    }
    (sandbox, registry)
}

#[test]
fn the_groups_come_easiest_first_and_each_command_moves_its_own_and_no_other() {
    let (sandbox, _registry) = mixed();
    let all = groups(&sandbox, "impact --provider demo");
    let chain = ["chain/first", "chain/middle", "far away"];
    let expected =
        json!([["outer"], ["outer/inner"], ["link/a", "link/b"], ["code/a", "code/b"], chain, ["call/a", "call/b"]]);
    assert_eq!(roots(&all), expected);
    let kinds: Vec<_> = all[2..].iter().map(|group| group["ties"][0]["kind"].clone()).collect();
    assert_eq!(kinds, ["lock-file", "code", "constraint", "call"]);
    assert_eq!(all[3]["safe"], 1);
    assert_eq!(all[4]["command"], "provup bump --provider acme/demo --to 2.1.0 --fix chain 'far away'");

    for (done, group) in (1..).zip(&all) {
        sandbox.run(group["command"].as_str().unwrap().strip_prefix("provup ").unwrap()).exits(0);
        assert_eq!(roots(&groups(&sandbox, "impact --provider demo")), roots(&all[done..]));
    }
}

#[test]
fn a_group_reaches_beyond_path_and_a_held_bump_names_all_of_it() {
    let (sandbox, _registry) = mixed();
    let chain = json!([["chain/first", "chain/middle", "far away"]]);
    for command in ["impact chain/first", "bump --major chain/first", "bump --major --fix chain/first"] {
        sandbox.write(&format!("chain/middle/{LOCK}"), lock(&[("acme/demo", "1.4.0")]));
        let found = groups(&sandbox, command);
        assert_eq!((roots(&found), &found[0]["outside"]), (chain.clone(), &json!(["chain/middle", "far away"])));
    }
    let command =
        "provup bump --provider acme/demo --to 2.1.0 --platform linux_amd64 chain/first chain/middle 'far away'";
    sandbox.run("bump --major chain/first --platform linux_amd64").says(command).says("add --staged");
    sandbox.run("impact --format markdown code").says("| code/a, code/b | 1 place with a safe fix |");
}

#[test]
fn the_command_works_outside_a_repository_too() {
    let call = calls("../lib");
    let files = [("lib/m.tf", &*demo("~> 1.0")), ("a/m.tf", &call), ("b/m.tf", &call), ("c/m.tf", &demo("~> 1.0"))];
    let (sandbox, _registry) = estate(&files);
    std::fs::remove_dir_all(sandbox.path(".git")).unwrap();
    sandbox.run(groups(&sandbox, "impact")[1]["command"].as_str().unwrap().strip_prefix("provup ").unwrap()).exits(0);
    assert_eq!(roots(&groups(&sandbox, "impact")), json!([["c"]]));
}

#[test]
fn a_path_that_is_a_module_run_from_elsewhere_names_what_runs_it() {
    let unit = "terraform {\n  source = \"../../app\"\n}\n";
    let (sandbox, _registry) = estate(&[
        ("app/m.tf", &demo("~> 1.0")),
        ("live/dev/terragrunt.hcl", unit),
        ("live/prod/terragrunt.hcl", unit),
        ("lib/m.tf", &demo("~> 1.0")),
        ("plain/m.tf", &calls("../lib")),
    ]);
    for command in ["impact", "bump"] {
        sandbox.run(&format!("{command} --provider demo app")).exits(2).says("run by live/dev, live/prod");
        sandbox.run(&format!("{command} app")).exits(0).says("run by live/dev, live/prod");
    }
    sandbox.run("bump --provider demo lib").exits(2).says("run by plain");
    sandbox.run("impact --provider other plain").exits(2).says("no root under PATH uses that provider");
}

#[test]
fn a_value_ties_the_roots_that_read_it_and_not_all_that_run_the_module() {
    let call =
        |source: &str, value: &str| format!("module \"m\" {{\n  source = \"{source}\"\n  tier   = \"{value}\"\n}}\n");
    let pool = "variable \"tier\" {}\nresource \"cloud_pool\" \"a\" {\n  tier = var.tier\n}\n";
    let sandbox = Sandbox::with(&[
        ("provup.toml", "recipes = ['recipes']\n"),
        (
            "recipes/acme/cloud/2.toml",
            "format = 1\n[[breaking]]\nin = 'cloud_pool'\npath = 'tier'\nvalues = { low = 'LOW' }\n",
        ),
        ("modules/pool/m.tf", &(needs("acme/cloud", "") + pool)),
        ("modules/cheap/m.tf", &call("../pool", "low")),
        ("own/a/m.tf", &call("../../modules/pool", "low")),
        ("own/b/m.tf", &call("../../modules/pool", "low")),
        ("shared/a/m.tf", &calls("../../modules/cheap")),
        ("shared/b/m.tf", &calls("../../modules/cheap")),
    ]);
    let found = groups(&sandbox, "impact --offline --provider cloud --from 1.0.0 --to 2.0.0");
    assert_eq!(roots(&found), json!([["own/a"], ["own/b"], ["shared/a", "shared/b"]]));
}

#[test]
fn a_group_that_was_not_read_in_full_says_so_and_comes_last() {
    let unread = demo("~> 1.0") + &calls("acme/missing/aws");
    let (sandbox, _registry) = estate(&[("a/m.tf", &unread), ("b/m.tf", &(demo("~> 1.0") + &vm("size = 1")))]);
    sandbox
        .run("impact --provider demo --to 2.x")
        .says("1. b: 1 place with a safe fix")
        .says("2. a: 1 root not read in full");
}
