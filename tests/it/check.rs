//! `provup check`.

use crate::support::{Sandbox, calls, engines, lock, needs, registry::Registry, requires, state, uses};

const LOCK: &str = ".terraform.lock.hcl";

fn published(sandbox: &Sandbox) -> Registry {
    let registry = Registry::public(sandbox);
    ["1.0.0", "1.0.1", "1.2.0", "2.0.0", "3.0.0-rc1"].iter().for_each(|version| registry.publish("acme/demo", version));
    for source in ["other/demo", "hashicorp/github", "integrations/github", "hashicorp/template", "hashicorp/null"] {
        registry.list(source, &["2.0.0"]);
    }
    registry
}

fn demo(version: &str) -> String {
    needs("acme/demo", version) + &uses("demo")
}

#[test]
fn each_rule_fires_on_its_fault_and_is_silent_once_that_is_fixed() {
    let two_lines = |entry: &str| {
        requires(&format!("demo = {{ source = \"acme/demo\", version = \"2.0.0\" }}\n{entry}")) + &uses("demo")
    };
    let core = |version: &str| format!("terraform {{\n  required_version = \"{version}\"\n}}\n");
    let locked = |version| lock(&[("acme/demo", version)]);
    let null = "null = { source = \"hashicorp/null\", version = \"2.0.0\" }";
    // The file, its faulty and its fixed text, the settings, and the finding.
    let table: Vec<(&str, String, String, &str, &str)> = vec![
        ("m.tf", two_lines("null = \"2.0.0\""), two_lines(null), "", "missing-source m.tf:4"),
        ("c/m.tf", uses("demo"), demo(""), "", "undeclared-provider c/m.tf:1"),
        ("c/m.tf", needs("other/demo", "2.0.0"), demo(""), "", "conflicting-source c/m.tf:3"),
        ("c/m.tf", demo("~> 1.0"), demo(">= 1.0"), "", "conflicting-constraints m.tf:3"),
        ("m.tf", demo("v2.0.0"), demo("2.0.0"), "", "invalid-constraint m.tf:3"),
        (
            "c/m.tf",
            needs("a_b/demo", ""),
            demo(""),
            "rules.unknown-provider = \"off\"\nrules.unconstrained = \"off\"",
            "invalid-source c/m.tf:3",
        ),
        ("x.tf", "provider \"my_db\" {}".into(), String::new(), "", "invalid-name x.tf:1"),
        ("x.tf", requires(""), String::new(), "", "multiple-blocks x.tf:2"),
        ("x.tf", "\n}".into(), String::new(), "", "unreadable-file x.tf:2"),
        ("c/m.tf", calls("../c"), String::new(), "", "module-cycle c/m.tf:2"),
        ("x.tf", calls("./gone"), String::new(), "", "missing-module x.tf:2"),
        ("m.tf", demo("> 2.0"), demo(">= 2.0"), "", "no-matching-release m.tf:3"),
        (
            "provup.toml",
            "platforms = [\"plan9_386\"]".into(),
            "platforms = [\"linux_arm64\"]".into(),
            "",
            "no-matching-release m.tf:3",
        ),
        ("m.tf", needs("acme/nothing", "1.0"), demo("2.0"), "", "unknown-provider m.tf:3"),
        (LOCK, locked("1.2.0"), locked("2.0.0"), "rules.outdated = \"off\"", "lock-stale .terraform.lock.hcl:1"),
        (LOCK, lock(&[("acme/else", "1.0.0")]), locked("2.0.0"), "", "lock-stale .terraform.lock.hcl:1"),
        (LOCK, locked("2.0"), locked("2.0.0"), "", "unreadable-file .terraform.lock.hcl:1"),
        (
            "terraform.tfstate",
            state(&["demo"]),
            state(&["registry.terraform.io/acme/demo"]),
            "",
            "legacy-state terraform.tfstate:1",
        ),
        (
            "provup.toml",
            "allowed-sources = [\"hashicorp/*\"]".into(),
            "allowed-sources = [\"acme/*\"]".into(),
            "",
            "source-not-allowed m.tf:3",
        ),
        (
            "m.tf",
            demo("1.2.0"),
            demo("2.0.0"),
            "rules.outdated = \"off\"\nallowed-versions.\"acme/demo\" = \">= 2\"",
            "source-not-allowed m.tf:3",
        ),
        ("m.tf", demo("~> 1.0"), demo("~> 2.0"), "", "outdated m.tf:3"),
        (
            "c/m.tf",
            needs("hashicorp/github", "2.0"),
            needs("integrations/github", "2.0"),
            "",
            "moved-provider c/m.tf:3",
        ),
        ("c/m.tf", needs("hashicorp/template", "2.0"), String::new(), "", "archived-provider c/m.tf:3"),
        (
            "x.tf",
            "provider \"demo\" {\n  version = \"2.0\"\n}".into(),
            "provider \"demo\" {}".into(),
            "",
            "provider-block-version x.tf:2",
        ),
        ("m.tf", demo(""), demo(">= 1"), "", "unconstrained m.tf:3"),
        ("x.tf", core("~> 0.14"), core(">= 0.14"), "", "core-version x.tf:2"),
        (
            "m.tf",
            two_lines(null),
            two_lines(null) + "locals { x = provider::null::f() }",
            "rules.unused-provider = \"error\"",
            "unused-provider m.tf:4",
        ),
        ("x.tf", "# provup:ignore outdatd".into(), "# provup:ignore outdated".into(), "", "unused-option x.tf:1"),
    ];
    for (path, faulty, fixed, settings, finding) in table {
        let sandbox = Sandbox::with(&[
            ("m.tf", &demo("2.0.0")),
            ("call.tf", &calls("./c")),
            ("c/m.tf", ""),
            ("provup.toml", settings),
        ]);
        let _registry = published(&sandbox);
        sandbox.write(path, faulty);
        let before = sandbox.snapshot();
        assert_eq!(sandbox.run("check --format json --fail-on warning").exits(1).findings(), [finding]);
        assert!(sandbox.snapshot() == before);
        sandbox.write(path, fixed);
        assert_eq!(
            sandbox.run("check --fail-on warning").exits(0).out,
            "No findings in 2 modules of 1 root.\n",
            "{finding}"
        );
    }
}

#[test]
fn unused_providers_and_drift_are_off_until_they_are_asked_for() {
    let sandbox = Sandbox::with(&[
        ("a/m.tf", &(needs("acme/demo", "") + &calls("../c"))),
        ("b/m.tf", &needs("acme/demo", "")),
        ("c/m.tf", &demo("")),
    ]);
    sandbox.write(&format!("a/{LOCK}"), lock(&[("acme/demo", "1.0.0")]));
    sandbox.write(&format!("b/{LOCK}"), lock(&[("acme/demo", "1.2.0")]));
    let findings = || sandbox.run("check --offline --format json").exits(0).findings();
    assert!(findings().is_empty());
    sandbox.write("provup.toml", "[rules]\nunused-provider = \"warning\"\nversion-drift = \"warning\"\n");
    assert_eq!(findings(), [format!("version-drift a/{LOCK}:1"), "unused-provider b/m.tf:3".to_owned()]);
    sandbox.write(&format!("a/{LOCK}"), lock(&[("acme/demo", "1.2.0")]));
    assert_eq!(findings(), ["unused-provider b/m.tf:3"]);
    sandbox.write("provup.toml", "[rules]\nversion-drif = \"off\"\n");
    sandbox.run("check").exits(2).says("did you mean `version-drift`?");
}

#[test]
fn lock_platforms_goes_by_the_hashes_that_init_would_accept() {
    let sandbox =
        Sandbox::with(&[("m.tf", &demo("2.0.0")), ("provup.toml", "platforms = [\"linux_amd64\", \"darwin_arm64\"]")]);
    let registry = published(&sandbox);
    sandbox.run("lock --platform linux_amd64 --cache-dir ../other").exits(0);
    registry.take_paths();
    sandbox.run("check").exits(0);
    assert_eq!(registry.take_downloads(), 0);
    sandbox
        .write(LOCK, sandbox.read(LOCK).split_inclusive('\n').filter(|line| !line.contains("zh:")).collect::<String>());
    sandbox.run("check --offline").exits(1).says("fewer hashes");
    sandbox.run("check").exits(1).says("no hash of acme/demo 2.0.0 for darwin_arm64\n");
    sandbox.run("lock").exits(0);
    sandbox.run("check").exits(0);
}

#[test]
fn outdated_is_graded_and_fails_only_beyond_the_lag_allowed() {
    for (constraint, grade, passes_from) in [("1.0.0", "patch", 0), ("1.0.0", "minor", 1), ("1.0.0", "major", 2)] {
        let sandbox = Sandbox::with(&[("m.tf", &demo(constraint))]);
        let registry = Registry::public(&sandbox);
        registry.list("acme/demo", &["1.0.0", "9.0.0-rc1", ["1.0.1", "1.1.0", "2.0.0"][passes_from]]);
        sandbox
            .run("check")
            .exits(0)
            .says(&format!("a {grade} release behind"))
            .says("newest allowed")
            .says("    3 |     demo = {");
        for (index, lag) in ["patch", "minor", "major"].iter().enumerate() {
            sandbox.run(&format!("check --max-lag {lag}")).exits(i32::from(index < passes_from));
        }
    }
}

#[test]
fn a_registry_that_does_not_answer_is_never_a_pass_and_offline_says_what_it_left_out() {
    let sandbox = Sandbox::with(&[("m.tf", &demo("~> 1.0"))]);
    sandbox.run("check").exits(2).says("cannot be reached");
    let run = sandbox.run("check --offline").exits(0).says("no-matching-release, unknown-provider, outdated");
    assert_eq!(run.out.lines().count(), 1);
    let registry = published(&sandbox);
    sandbox.run("check").exits(0);
    drop(registry);
    sandbox.run("check").exits(2);
    sandbox.run("check --offline").exits(0).says("behind 2.0.0").never_says("Not run");
}

#[test]
fn a_conflict_names_each_module_and_line_offline() {
    let sandbox = Sandbox::with(&[
        ("r/m.tf", &(demo(">= 5.0") + &calls("../a") + &calls("../b"))),
        ("a/m.tf", &demo("~> 3.0")),
        ("b/m.tf", &demo(">= 1.0")),
    ]);
    sandbox.run("check --offline").exits(1).says("`>= 5.0` (r/m.tf:3), `~> 3.0` (a/m.tf:3)\n");
}

#[test]
fn an_ignore_comment_silences_one_place_and_one_rule() {
    let entries = "# provup:ignore unconstrained, missing-source because, well\naws = {\n}\nnull = \"1\" # provup:ignore missing-source\ntls = \"1\" // provup:ignore outdated";
    let sandbox = Sandbox::with(&[(
        "m.tf",
        &(requires(entries) + "# provup:ignore provider-block-version\nprovider \"tls\" {\n  version = \"1\"\n}\n"),
    )]);
    assert_eq!(sandbox.run("check --offline --format json").exits(1).findings(), ["missing-source m.tf:7"]);
}

#[test]
fn every_format_keeps_users_text_as_text() {
    let sandbox = Sandbox::with(&[
        ("a,b:%|<i> é/m.tf", &requires("aws = \"[x](http://y) @me\\n::error::{0}\"")),
        ("t/m.tf", "provider \"aws\" { token = \"hunter2\" }"),
    ]);
    let run = |format| sandbox.run(&format!("check --offline --format {format}")).exits(1).never_says("hunter2");
    let github = run("github").says("file=a%2Cb%3A%25|<i> é/m.tf,line=3,col=11,title=invalid-constraint::");
    assert!(github.out.lines().all(|line| line.starts_with("::") && !line.starts_with("::error::")));
    run("markdown").says("a,b:%\\|&lt;i&gt; é").says("\\[x\\](http:&#8203;//y) @&#8203;me").never_says("<i>");
    assert!(run("text").out.lines().all(|line| !line.starts_with("::")));
    let sarif = run("sarif").says("a%2Cb%3A%25%7C%3Ci%3E%20%C3%A9/m.tf").says("{{0}}").json();
    for result in sarif["runs"][0]["results"].as_array().unwrap() {
        assert_eq!(
            sarif["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
            result["ruleId"]
        );
    }
}

#[test]
fn a_tree_that_upgrade_finishes_has_no_finding_about_sources() {
    for (name, expect, sandbox) in crate::upgrade_cases::all().filter(|(_, expect, _)| expect["exit"].is_null()) {
        let arguments = crate::upgrade_cases::arguments(&expect);
        sandbox.upgrade(&arguments).exits(0);
        let rules = sandbox
            .run(&format!("check --offline --format json {}", arguments.split("--move").next().unwrap()))
            .rules();
        assert!(
            rules
                .iter()
                .all(|rule| !["missing-source", "undeclared-provider", "conflicting-source"].contains(&rule.as_str())),
            "{name}: {rules:?}"
        );
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn terraform_init_agrees_with_the_constraint_and_lock_rules() {
    let mut sandbox = Sandbox::with(&[("call.tf", &calls("./c")), ("c/m.tf", ""), ("m.tf", &demo("1.2.0"))]);
    sandbox.use_engine(engines::TERRAFORM);
    let _registry = published(&sandbox);
    let here = engines::platform();
    let lock_for = |platform: &str| {
        sandbox.run(&format!("lock --platform {platform}")).exits(0);
        let text = sandbox.read(LOCK);
        std::fs::remove_file(sandbox.path(LOCK)).unwrap();
        text
    };
    let (whole, foreign) = (lock_for(&here), lock_for("windows_amd64"));
    let only_h1 = |text: &str| text.split_inclusive('\n').filter(|line| !line.contains("zh:")).collect::<String>();
    let locks = [
        None,
        Some(whole.clone()),
        Some(foreign.clone()),
        Some(only_h1(&whole)),
        Some(only_h1(&foreign)),
        Some("# empty\n".to_owned()),
    ];
    let mut passed = 0;
    for (root, child) in [
        ("~> 1.0", ">= 1.1"),
        ("~> 1.0", ">= 2.0"),
        ("1.0.1", ""),
        ("> 2.0", ""),
        ("3.0.0-rc1", ">= 1.0"),
        ("v1.2.0", ""),
    ] {
        for lock in &locks {
            sandbox.shell(&format!("rm -rf .terraform {LOCK}")).exits(0);
            sandbox.write("m.tf", demo(root));
            sandbox.write("c/m.tf", demo(child));
            lock.iter().for_each(|text| sandbox.write(LOCK, text));
            let ours = sandbox.run(&format!("check --platform {here}"));
            let theirs =
                sandbox.shell(if lock.is_some() { "terraform init -lockfile=readonly" } else { "terraform init" });
            assert_eq!(ours.code, theirs.code, "{root} {child} {lock:?}\n{ours:?}\n{theirs:?}");
            passed += usize::from(ours.code == Some(0));
        }
    }
    assert_eq!(passed, 6);
}
