//! Values that the new version spells differently, by every way that they may arrive.

use super::support::{Upgrade, call, pool, row, variable};

fn tiers() -> Upgrade {
    row("breaking", "path = 'tier'\nvalues = { low = 'LOW', high = 'HIGH' }")
}

fn module() -> String {
    pool("tier = var.tier") + &variable("tier", "")
}

const MAPPED: &str = r#"var.tier == "low" ? "LOW" : var.tier"#;
const WHOLE_RULE: &str = r#"var.tier == "low" ? "LOW" : var.tier == "high" ? "HIGH" : var.tier"#;

#[test]
fn a_value_changes_where_it_is_written_and_nothing_else_does() {
    let each = pool("tier = each.value.tier\n\n  for_each = { a = { tier = \"low\" } }");
    let with_default = pool("tier = var.tier") + &variable("tier", "default = \"low\"");
    let unit = "terraform {\n  source = \"../app\"\n}\ninputs = {\n  tier = \"low\"\n}\n";
    for files in [
        vec![("main.tf", pool("tier = \"low\""))],
        vec![("main.tf", pool("tier = local.pool.tiers") + "locals {\n  pool = { tiers = [\"low\", \"HIGH\"] }\n}\n")],
        vec![("main.tf", each)],
        vec![("main.tf", call("./app", "")), ("app/main.tf", with_default)],
        vec![("main.tf", module()), ("terraform.tfvars", "tier = \"low\"\n".into())],
        vec![("main.tf", module()), ("a.auto.tfvars.json", "{\"tier\": \"low\"}".into())],
        vec![("main.tf", call("./app", "tier = \"low\"")), ("app/main.tf", module())],
        vec![("dev/terragrunt.hcl", unit.into()), ("app/main.tf", module())],
    ] {
        let files: Vec<_> = files.iter().map(|(path, text)| (*path, text.as_str())).collect();
        let outcome = tiers().run(&files);
        assert!(matches!(&outcome.places()[..], [only] if only.ends_with("main.tf:2 fixed")), "{files:?}");
        for (path, text) in files {
            assert_eq!(outcome.scene.read(path), text.replace("low", "LOW"));
        }
        assert_eq!(tiers().run_on(outcome.scene).places(), [""; 0]);
    }
}

#[test]
fn a_default_that_never_arrives_is_no_finding_and_a_literal_in_another_branch_is_one() {
    let overridden = pool("tier = var.tier") + &variable("tier", "default = \"low\"");
    assert_eq!(tiers().run(&[("main.tf", &overridden), ("terraform.tfvars", "tier = \"LOW\"\n")]).places(), [""; 0]);
    let branches = pool("tier = var.on ? \"LOW\" : \"high\"") + &variable("on", "default = true");
    assert_eq!(tiers().run(&[("main.tf", &branches)]).argument("main.tf", "tier"), "var.on ? \"LOW\" : \"HIGH\"");
}

#[test]
fn a_value_with_another_use_is_mapped_at_the_argument() {
    for other_use in [
        "output \"a\" {\n  value = var.tier\n}\n",
        "resource \"cloud_tag\" \"a\" {\n  name = var.tier\n}\n",
        "resource \"cloud_tag\" \"a\" {\n  count = var.tier == \"low\" ? 1 : 0\n}\n",
    ] {
        let caller = call("./app", "tier = \"low\"");
        let outcome = tiers().run(&[("main.tf", &caller), ("app/main.tf", &(module() + other_use))]);
        assert_eq!(outcome.scene.read("main.tf"), caller);
        assert_eq!(outcome.argument("app/main.tf", "tier"), MAPPED);
        assert_eq!(tiers().run_on(outcome.scene).places(), [""; 0]);
    }
}

#[test]
fn a_value_that_a_test_gives_too_is_mapped_at_the_argument() {
    let test = "run \"a\" {\n  variables {\n    tier = \"low\"\n  }\n}\n";
    let files = [("main.tf", &*module()), ("terraform.tfvars", "tier = \"low\"\n"), ("tests/a.tftest.hcl", test)];
    assert_eq!(tiers().run(&files).argument("main.tf", "tier"), WHOLE_RULE);
}

#[test]
fn the_values_that_only_tests_give_count_too() {
    let code = pool("tier = var.tier") + &variable("tier", "default = \"LOW\"");
    let run = |test: &str, values: &str| {
        tiers().run(&[("main.tf", &code), ("tests/a.tftest.hcl", test), ("tests/terraform.tfvars", values)])
    };
    let variables = "variables {\n  tier = \"low\"\n}\n";
    assert_eq!(run(&format!("{variables}run \"a\" {{}}\n"), "").argument("main.tf", "tier"), WHOLE_RULE);
    assert_eq!(run("run \"a\" {}\n", "tier = \"low\"\n").argument("tests/terraform.tfvars", "tier"), "\"LOW\"");
    assert_eq!(run(&format!("run \"a\" {{\n{variables}expect_failures = [var.tier]\n}}\n"), "").places(), [""; 0]);
}

#[test]
fn a_literal_that_its_own_expression_looks_at_stays_and_the_result_is_mapped() {
    for (value, is_list) in [
        (r#"[for t in ["low", "high"] : t if contains(var.e, t)]"#, true),
        (r#"[for t in ["low"] : t if var.e[t]]"#, true),
        (r#"sort(["low", "high"])[var.e]"#, false),
        (r#"element(tolist(toset(["low", "high"])), 1)"#, false),
    ] {
        let outcome = tiers().run(&[("main.tf", &(pool(&format!("tier = {value}")) + &variable("e", "")))]);
        let fixed = outcome.argument("main.tf", "tier");
        let expected_start = if is_list { format!("[for item in {value} : ") } else { format!("{value} == ") };
        assert!(fixed.starts_with(&expected_start) && fixed.contains(r#"== "low" ? "LOW""#), "{fixed}");
        assert_eq!(tiers().run_on(outcome.scene).places(), [""; 0], "{fixed}");
    }
}

#[test]
fn modules_that_want_the_same_change_share_it() {
    let root = call("./a", "tier = local.tier") + &call("./b", "tier = local.tier").replace("\"m\"", "\"n\"");
    let root = root + "locals {\n  tier = \"low\"\n}\n";
    let outcome = tiers().run(&[("main.tf", &root), ("a/main.tf", &module()), ("b/main.tf", &module())]);
    assert_eq!(outcome.scene.read("main.tf"), root.replace("low", "LOW"));

    let silenced = module().replace("var.tier", "var.tier # provup:ignore breaking-change");
    let outcome = tiers().run(&[("main.tf", &root), ("a/main.tf", &module()), ("b/main.tf", &silenced)]);
    assert_eq!((outcome.scene.read("main.tf"), outcome.argument("a/main.tf", "tier")), (root, MAPPED.to_owned()));
}

#[test]
fn a_default_that_others_may_override_in_the_same_spelling_is_mapped() {
    let library = pool("tier = var.tier") + &variable("tier", "default = \"low\"");
    assert_eq!(tiers().run(&[("main.tf", &library)]).scene.read("main.tf"), library.replacen("var.tier", MAPPED, 1));
    let outcome = tiers().run(&[("main.tf", &library), ("examples/a/main.tf", &call("../..", ""))]);
    assert_eq!(outcome.scene.read("main.tf"), library.replacen("var.tier", MAPPED, 1));
    assert_eq!(tiers().run_on(outcome.scene).places(), [""; 0]);
}

#[test]
fn a_computed_value_or_list_is_mapped() {
    let outcome = tiers().run(&[("main.tf", &pool("tier = lower(\"LOW\")"))]);
    assert_eq!(outcome.argument("main.tf", "tier"), r#"lower("LOW") == "low" ? "LOW" : lower("LOW")"#);
    let outcome = tiers().run(&[("main.tf", &pool("tier = split(\",\", \"low,x\")"))]);
    assert_eq!(
        outcome.argument("main.tf", "tier"),
        r#"[for item in split(",", "low,x") : item == "low" ? "LOW" : item]"#
    );
}

#[test]
fn neither_a_finding_nor_the_code_shows_which_value_a_variable_file_has() {
    let code = module() + "output \"a\" {\n  value = var.tier\n}\n";
    let spellings = row("breaking", "path = 'tier'\nspellings = ['Low', 'High']");
    let by_case = r#"var.tier == null ? null : lookup({ "low" = "Low", "high" = "High" }, lower(var.tier), var.tier)"#;
    for (upgrade, fixed) in [(tiers(), WHOLE_RULE), (spellings, by_case)] {
        let run =
            |value: &str| upgrade.run(&[("main.tf", &code), ("terraform.tfvars", &format!("tier = \"{value}\"\n"))]);
        let (low, high) = (run("low"), run("high"));
        assert_eq!((low.words(), low.scene.read("main.tf")), (high.words(), high.scene.read("main.tf")));
        assert!(low.words().contains("the value is written at terraform.tfvars:1"), "{}", low.words());
        assert_eq!(low.argument("main.tf", "tier"), fixed);
        assert_eq!(upgrade.run_on(low.scene).places(), [""; 0]);
    }
}

#[test]
fn a_value_goes_through_each_major_version() {
    let mut upgrade = tiers();
    upgrade.recipes[1] = "[[breaking]]\nin = 'cloud_pool'\npath = 'tier'\nvalues = { LOW = 'Small' }\n".to_owned();
    let outcome = upgrade.run(&[("main.tf", &module()), ("terraform.tfvars", "tier = \"low\"\n")]);
    assert_eq!(outcome.scene.read("terraform.tfvars"), "tier = \"Small\"\n");
    assert_eq!(outcome.scene.read("main.tf"), module());
}

#[test]
fn the_values_of_a_root_that_stays_are_left_alone() {
    let root = call("../app", "tier = var.tier") + &variable("tier", "");
    let low = "tier = \"low\"\n";
    let outcome = Upgrade { staying: vec!["prod"], ..tiers() }.run(&[
        ("app/main.tf", &module()),
        ("dev/main.tf", &root),
        ("dev/terraform.tfvars", low),
        ("prod/main.tf", &root),
        ("prod/terraform.tfvars", low),
    ]);
    let texts = ["dev/terraform.tfvars", "prod/terraform.tfvars", "app/main.tf"].map(|path| outcome.scene.read(path));
    assert_eq!(texts, ["tier = \"LOW\"\n", low, &module()]);
}

#[test]
fn units_with_different_values_come_to_the_same_code() {
    // Terragrunt may use a local for more than inputs, so it is never changed.
    let unit = |tier: &str| {
        format!(
            "terraform {{\n  source = \"../app\"\n}}\nlocals {{\n  t = \"{tier}\"\n}}\ninputs = {{ tier = local.t }}\n"
        )
    };
    let outcome = tiers().run(&[
        ("app/main.tf", &module()),
        ("a/terragrunt.hcl", &unit("low")),
        ("b/terragrunt.hcl", &unit("high")),
        ("c/terragrunt.hcl", &unit("LOW")),
    ]);
    assert_eq!(outcome.scene.read("a/terragrunt.hcl"), unit("low"));
    assert_eq!(outcome.argument("app/main.tf", "tier"), WHOLE_RULE);
}

#[test]
fn a_value_has_no_shape_if_what_it_may_be_has_several() {
    let upgrade = row("breaking", "path = 'tier'\ngiven = 'list'\nset = { tiers = 'value' }");
    let filtered = "locals {\n  a = { for k, v in { name = \"a\", list = [1] } : k => v if var.on }\n}\n";
    let code = pool("tier = local.a.list") + filtered + &variable("on", "");
    assert_eq!(upgrade.run(&[("main.tf", &code)]).argument("main.tf", "tiers"), "local.a.list");
}

#[test]
fn a_long_chain_is_followed_or_reported() {
    let run = |length: usize| {
        let chain: String = (0..length).map(|number| format!("  l{number} = local.l{}\n", number + 1)).collect();
        let code = pool("tier = local.l0") + &format!("locals {{\n{chain}  l{length} = \"low\"\n}}\n");
        tiers().run(&[("main.tf", &code)]).places()
    };
    assert_eq!(run(30), ["breaking-change main.tf:2 fixed"]);
    let longest = run(3000);
    assert!(longest.contains(&"not-checked main.tf:2".to_owned()) || longest == run(30), "{longest:?}");
}

#[test]
fn a_condition_is_judged_by_what_arrives_and_fixed_only_if_it_always_holds() {
    let upgrade = row("breaking", "path = 'tier'\nwhen = 'value == \"old\"'\ndelete = true\nsafety = 'safe'");
    let given =
        |tier: &str| upgrade.run(&[("main.tf", &module()), ("terraform.tfvars", &format!("tier = \"{tier}\"\n"))]);
    assert_eq!(given("old").places(), ["breaking-change main.tf:2"]);
    assert_eq!(given("new").places(), [""; 0]);
    let by_local = pool("tier = local.a.tier") + "locals {\n  a = { tier = \"old\" }\n}\n";
    assert_eq!(upgrade.run(&[("main.tf", &by_local)]).places(), ["breaking-change main.tf:2 fixed"]);
}
