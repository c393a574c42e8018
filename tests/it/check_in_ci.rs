//! What lets an old estate take up `check` at once: baselines, `--changed-since`, `--check` and GitLab's report.

use serde_json::json;

use crate::support::{
    LOCK, REMOTE_BACKEND, Sandbox, calls, engines, lock, module, needs, registry::Registry, requires, uses,
};

const CHECK: &str = "check --offline --format json";

fn commit(sandbox: &Sandbox) {
    sandbox
        .shell("git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm change")
        .exits(0);
}

#[test]
fn a_baseline_holds_old_findings_wherever_they_move_and_counts_those_that_are_gone() {
    let clash = needs("acme/demo", "~> 1.0") + &calls("../lib");
    let sandbox = Sandbox::with(&[("infra/a/main.tf", &uses("aws")), ("infra/b/main.tf", &clash)]);
    sandbox.write("infra/lib/main.tf", needs("acme/demo", "~> 2.0"));
    sandbox.run("check --offline --update-baseline").exits(2).says("--baseline");
    sandbox.write("provup.toml", "baseline = \"known.json\"\n");
    sandbox.run(CHECK).exits(2).says("cannot read the baseline known.json");
    sandbox.run("check --offline --update-baseline").exits(0).says("now holds 3 findings");
    let written = sandbox.read("known.json");

    sandbox.write("infra/b/main.tf", format!("\n\n{clash}"));
    sandbox.write("known.json", format!("\u{feff}{}", written.replace('\n', "\r\n")));
    let run = sandbox.shell(&format!("cd infra/b; $PROVUP {CHECK} --fail-on warning ..")).exits(0);
    assert_eq!(run.json()["baseline"], json!({"known": 3, "stale": 0, "updated": false}));

    sandbox.write("infra/a/main.tf", uses("tls"));
    let run = sandbox.run(CHECK).exits(1);
    assert_eq!((run.rules().len(), &run.json()["baseline"]["stale"]), (2, &json!(2)));
    assert_eq!(sandbox.run(&format!("{CHECK} infra/b")).exits(0).json()["baseline"]["stale"], 0);

    sandbox.write("known.json", &written);
    sandbox.run("check --offline --update-baseline infra/b").exits(0);
    assert_eq!(sandbox.read("known.json"), written);
    sandbox.run("check --offline --update-baseline --baseline provup.toml").exits(2);
    assert!(sandbox.read("provup.toml").starts_with("baseline"));
}

#[test]
fn a_baseline_survives_a_new_release_and_hides_neither_a_repeat_nor_a_failed_registry() {
    let sandbox = Sandbox::with(&[("main.tf", &needs("acme/demo", "1.0.0"))]);
    let registry = Registry::public(&sandbox);
    registry.publish_all("acme/demo", &["1.0.0", "1.1.0"]);
    let check = "check --format json --fail-on warning --baseline b.json";
    sandbox.run(&format!("{check} --update-baseline")).exits(0);
    registry.publish("acme/demo", "1.2.0");
    sandbox.remove("../home/.cache");
    sandbox.run(check).exits(0);
    assert_eq!(sandbox.run(&format!("{check} --max-lag patch")).exits(1).rules(), ["outdated"]);

    let before = sandbox.read("b.json");
    sandbox.remove("../home/.terraformrc");
    sandbox.remove("../home/.cache");
    assert_eq!(sandbox.run(&format!("{check} --update-baseline")).exits(2).rules(), ["registry-unavailable"]);
    assert_eq!(sandbox.read("b.json"), before);

    let twice = "provider \"aws\" {\n  version = \"2.0.0\"\n}\n";
    sandbox.write("main.tf", twice);
    sandbox.run(&format!("{check} --offline --update-baseline")).exits(0);
    sandbox.append("main.tf", &twice.replace("{", "{\n  alias = \"b\""));
    assert_eq!(sandbox.run(&format!("{check} --offline")).exits(1).findings(), ["provider-block-version main.tf:6"]);
}

#[test]
fn a_change_reaches_roots_through_calls_links_and_includes() {
    let code = needs("acme/demo", "1.0.0");
    let unit =
        "terraform {\n  source = \"../../../app\"\n}\ninclude {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";
    let sandbox = Sandbox::with(&[
        ("a/main.tf", &calls("../mid")),
        ("b/main.tf", &code),
        ("b/boot.tf", "locals {\n  boot = file(\"${path.module}/../data/boot.sh\")\n}\n"),
        ("c/main.tf", &uses("demo")),
        ("common/versions.tf", &code),
        ("mid/main.tf", &calls("../lib")),
        ("lib/main.tf", &code),
        ("app/main.tf", &code),
        ("live/root.hcl", "inputs = read_terragrunt_config(find_in_parent_folders(\"env.hcl\")).locals\n"),
        ("provup.toml", ""),
    ]);
    sandbox.link("c/versions.tf", "../common/versions.tf");
    for env in ["dev", "prod"] {
        sandbox.write(&format!("live/{env}/env.hcl"), "locals {}\n");
        sandbox.write(&format!("live/{env}/app/terragrunt.hcl"), unit);
    }
    commit(&sandbox);
    for (change, roots) in [
        ("echo >README.md", ""),
        ("echo >>lib/main.tf", "a"),
        ("mkdir lib/files; echo >lib/files/new.tpl", "a"),
        ("git mv lib/main.tf lib/other.tf; echo >>b/main.tf", "a b"),
        ("echo >>common/versions.tf", "c"),
        ("mkdir data; echo >data/boot.sh", "b"),
        ("echo >>live/dev/env.hcl", "live/dev/app"),
        ("echo >>live/root.hcl", "live/dev/app live/prod/app"),
        ("echo >>provup.toml", "a b c live/dev/app live/prod/app"),
    ] {
        sandbox.shell(change).exits(0);
        let run = sandbox.run(&format!("{CHECK} --changed-since HEAD")).exits(0);
        let found: Vec<_> = run.list("providers").iter().map(|row| row["root"].as_str().unwrap().to_owned()).collect();
        assert_eq!(found.join(" "), roots, "{change}");
        commit(&sandbox);
    }
    sandbox.remove("lib");
    assert_eq!(sandbox.run(&format!("{CHECK} --changed-since HEAD")).findings(), ["missing-module mid/main.tf:2"]);
}

#[test]
fn a_change_to_what_all_roots_draw_on_reaches_them_all() {
    let code = needs("acme/demo", "1.0.0");
    let baseline = "{\"format\": 1, \"findings\": []}\n";
    let sandbox = Sandbox::with(&[
        ("infra/a/main.tf", &code),
        ("infra/b/main.tf", &code),
        ("infra/provup.toml", "recipes = ['../recipes']\nbaseline = '../known.json'\nplugin-dirs = ['../plugins']\n"),
        ("provup.toml", ""),
        ("recipes/acme/demo/2.toml", "format = 1\n"),
        ("elsewhere/3.toml", "format = 1\n"),
        ("known.json", baseline),
        ("named.json", baseline),
    ]);
    sandbox.link("recipes/acme/demo/3.toml", "../../../elsewhere/3.toml");
    commit(&sandbox);
    for (change, args, roots) in [
        ("echo >recipes.md", "", 0),
        ("echo >>recipes/acme/demo/2.toml", "", 2),
        ("cp elsewhere/3.toml recipes/acme/demo/4.toml", "", 2),
        ("rm recipes/acme/demo/4.toml", "", 2),
        ("echo >>elsewhere/3.toml", "", 2),
        ("echo >>known.json", "", 2),
        ("echo >>named.json", "", 0),
        ("echo >>named.json", "--baseline named.json", 2),
        ("mkdir plugins; echo >plugins/terraform-provider-x", "", 2),
        ("echo 1.9.0 >.terraform-version", "", 2),
        ("echo >infra/all.tfvars", "--var-file ../all.tfvars", 2),
        ("echo >infra/a/own.tfvars", "--var-file own.tfvars", 1),
        ("echo >prod.tfvars", "--var-file {workspace}.tfvars", 2),
        ("rm infra/provup.toml", "", 2),
    ] {
        sandbox.shell(change).exits(0);
        sandbox.run(&format!("check infra --offline --changed-since HEAD {args}")).says(&format!("reach {roots} of 2"));
        commit(&sandbox);
    }
}

#[test]
fn a_new_commit_of_a_submodule_reaches_the_callers_of_its_modules() {
    let sandbox = Sandbox::with(&[
        ("a/main.tf", &calls("../vendor/modules/net")),
        ("b/main.tf", ""),
        ("vendor/modules/net/main.tf", ""),
    ]);
    let commit_inside =
        "cd vendor; git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm x";
    sandbox.shell(commit_inside).exits(0);
    commit(&sandbox);
    sandbox.append("vendor/modules/net/main.tf", "\n");
    sandbox.shell(commit_inside).exits(0);
    sandbox.run("check --offline --changed-since HEAD").says("reach 1 of 2");
}

#[test]
fn each_command_keeps_to_the_changes_and_says_when_git_cannot_tell() {
    let code = needs("acme/demo", "1.0.0");
    let sandbox = Sandbox::with(&[("a/main.tf", &code), ("b/main.tf", "broken {")]);
    sandbox.run("check --changed-since HEAD").exits(2).says("is not in a git repository");
    commit(&sandbox);
    for command in ["check", "lock", "verify", "impact --provider demo"] {
        sandbox.run(&format!("{command} --changed-since HEAD")).exits(0).says("reach 0 of 2 roots");
    }
    sandbox.append("a/main.tf", "\n");
    commit(&sandbox);
    let registry = Registry::public(&sandbox);
    registry.publish("acme/demo", "1.0.0");
    assert_eq!(
        sandbox.run("lock --changed-since HEAD~1 --format json").exits(0).list("changed"),
        [format!("a/{LOCK}")]
    );
    sandbox.run("check --changed-since=--output=x").exits(2).says("knows no commit");
    let shallow = "git clone -q --depth 1 file://$PWD ../clone; cd ../clone; $PROVUP check --changed-since HEAD~1";
    sandbox.shell(shallow).exits(2).says("this clone is shallow");
}

#[test]
fn lock_check_writes_nothing_and_sees_what_init_would_rewrite() {
    let sandbox = Sandbox::with(&[("main.tf", &(needs("acme/demo", "1.0.0") + REMOTE_BACKEND))]);
    let registry = Registry::public(&sandbox);
    ["acme/demo", "acme/old"].iter().for_each(|source| registry.publish(source, "1.0.0"));
    sandbox.run("lock --check").exits(1).says(LOCK);
    assert!(!sandbox.exists(LOCK));
    sandbox.run("lock --platform windows_amd64").exits(0);
    assert_eq!(sandbox.run("lock --check --platform windows_amd64 --format json").exits(1).rules(), ["lock-platforms"]);
    sandbox.append(LOCK, &lock(&[("acme/old", "1.0.0")]));
    sandbox.run("lock").exits(0);
    assert_eq!(sandbox.run("lock --check --format json").exits(0).rules(), ["unused-lock-entry"]);

    assert_eq!(sandbox.run(CHECK).rules(), [""; 0]);
    sandbox.write("provup.toml", "[rules]\nunused-lock-entry = \"error\"\n");
    sandbox.run("check").exits(1).says("nothing needs acme/old, unless a state that was not read does");
    sandbox.append("main.tf", &calls("s3::https://bucket/module.zip"));
    sandbox.run("check").exits(0);
    sandbox.write("main.tf", needs("acme/demo", "1.0.0"));
    sandbox.run("lock --check").exits(1);
}

#[test]
fn the_gitlab_report_has_paths_from_the_top_and_fingerprints_that_survive_moved_lines() {
    let block = "provider \"aws\" {\n  version = \"2.0.0\"\n}\n";
    let code = requires("aws = \"2.0.0\"") + block + &block.replace("{", "{\n  alias = \"b\"");
    let sandbox = Sandbox::with(&[("infra/main.tf", &code)]);
    sandbox.git_init();
    let report = || {
        sandbox.shell("cd infra; $PROVUP check --offline --format gitlab").exits(1).json().as_array().unwrap().clone()
    };
    let before = report();
    assert_eq!(before[0]["location"], json!({"path": "infra/main.tf", "lines": {"begin": 3}}));
    assert_eq!(
        [&before[0]["check_name"], &before[0]["severity"], &before[1]["severity"]],
        ["missing-source", "major", "minor"]
    );
    assert_ne!(before[1]["fingerprint"], before[2]["fingerprint"]);
    sandbox.write("infra/main.tf", format!("\n{code}"));
    assert!(report().iter().zip(&before).all(|(now, then)| now["fingerprint"] == then["fingerprint"] && now != then));
}

#[test]
fn upgrade_check_writes_nothing_and_fails_only_while_there_is_something_to_write() {
    let sandbox = Sandbox::with(&[("main.tf", &uses("aws"))]);
    let before = sandbox.snapshot();
    sandbox.run("upgrade --offline --check").exits(1).says("versions.tf").never_says("@@");
    assert_eq!(sandbox.run("upgrade --offline --check --format json").exits(1).list("changed"), ["versions.tf"]);
    sandbox.run("upgrade --offline --check --with-state").exits(2);
    assert!(sandbox.snapshot() == before);
    sandbox.run("upgrade --offline").exits(0);
    sandbox.run("upgrade --offline --check").exits(0);
}

/// Of its provider blocks, those in lines 1 and 2 of the child are empty.
fn with_provider_blocks() -> Sandbox {
    let entry = needs("hashicorp/null", "");
    let child = "provider \"null\" {}\nprovider \"null\" {\n  alias = \"a\" # west\n}\n\
                 provider \"null\" {\n  alias = \"b\"\n  set = 1\n}\nprovider \"null\" {\n  alias = \"c\"\n}\n";
    let call = "module \"m\" {\n  source = \"./child\"\n  providers = { null = null, null.a = null }\n}\n";
    Sandbox::with(&[
        ("main.tf", &format!("provider \"null\" {{}}\n{call}{entry}")),
        ("child/main.tf", &(child.to_owned() + &entry)),
        ("child/override.tf.json", r#"{"provider": {"null": {"alias": "c", "set": 1}}}"#),
        ("provup.toml", "[rules]\nempty-provider-block = \"warning\"\nunconstrained = \"off\"\n"),
    ])
}

#[test]
fn an_empty_provider_block_is_reported_in_a_child_once_the_rule_is_on() {
    let sandbox = with_provider_blocks();
    let run = sandbox.run(CHECK).exits(0).says("add `null.a` to the entry's `configuration_aliases`");
    assert_eq!(run.findings(), ["empty-provider-block child/main.tf:1", "empty-provider-block child/main.tf:2"]);
    sandbox.remove("provup.toml");
    sandbox.run(CHECK).exits(0).never_says("empty-provider-block");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_engine_warns_of_the_same_provider_blocks() {
    let mut sandbox = with_provider_blocks();
    sandbox.use_engine(engines::TERRAFORM);
    let registry = Registry::public(&sandbox);
    registry.publish_plugin("hashicorp/null", "2.1.2", &engines::null_plugin());
    let said = sandbox.shell("terraform init >&2; terraform validate -json || true").list("diagnostics");
    let empty: Vec<_> = said.iter().filter(|it| it["summary"] == "Redundant empty provider block").collect();
    // It gives one warning for all the blocks of a provider, and lists their aliases.
    let [warning] = empty[..] else { panic!("{said:?}") };
    assert_eq!(
        (&warning["range"]["filename"], &warning["range"]["start"]["line"]),
        (&json!("child/main.tf"), &json!(1))
    );
    let is_listed = |alias| warning["detail"].as_str().unwrap().contains(alias);
    assert_eq!(["null.a", "null.b"].map(is_listed), [true, false]);
}

#[test]
fn a_long_report_is_folded_with_errors_last_and_its_count_of_fixable_findings_holds() {
    let sandbox = Sandbox::new();
    let names =
        ["aws", "google", "tls", "null", "random", "time", "local", "http", "dns", "helm", "vault", "nomad", "consul"];
    for (number, name) in names.iter().chain(&names).chain(&["unheardof"]).enumerate() {
        sandbox.write(&format!("r{number}/main.tf"), uses(name));
    }
    let text = sandbox.run("check --offline").exits(1).says("undeclared-provider has 15 other findings").out;
    assert!(text.rfind("warning[") < text.find("error[") && text.lines().count() < 110, "{text}");
    assert!(text.ends_with("undeclared-provider  27 errors    26 by `provup upgrade`\n"), "{text}");
    assert_eq!(sandbox.run("check --offline -v").out.matches("error[").count(), 14);
    sandbox.run("upgrade --offline");
    sandbox.run("check --offline").says("undeclared-provider  1 error      none");
}

#[test]
fn a_baseline_holds_an_unread_module_whatever_the_cause_and_keeps_what_is_excluded() {
    let sandbox = Sandbox::with(&[("a/main.tf", &module("m", "acme/gone/aws", "1.0.0")), ("b/main.tf", &uses("aws"))]);
    let registry = Registry::public(&sandbox);
    registry.publish("hashicorp/aws", "1.0.0");
    sandbox.run("check --baseline b.json --update-baseline").exits(0);
    let written = sandbox.read("b.json");
    assert!(written.contains("\"acme/gone/aws was not read\""), "{written}");
    sandbox.run("check --baseline b.json --offline --fail-on warning").exits(0);
    sandbox.run("check --baseline b.json --update-baseline --exclude b").exits(0);
    assert_eq!(sandbox.read("b.json"), written);
    sandbox.run("check --baseline no/such/b.json --update-baseline").exits(1).never_says("now holds");
}

#[test]
fn a_provider_that_only_unread_code_may_use_is_not_called_unused() {
    let sandbox = Sandbox::with(&[("main.tf", &module("m", "acme/net/aws", "1.0.0"))]);
    for command in ["impact", "bump"] {
        sandbox.run(&format!("{command} --offline --provider aws")).exits(0).says("1 root is incomplete");
    }
}
