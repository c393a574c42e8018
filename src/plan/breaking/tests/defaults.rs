//! An old default is written so that null cannot get through.

use super::support::{Outcome, call, pool, row, variable};

fn run(files: &[(&str, &str)]) -> Outcome {
    row("default", "was = { sku = 'Basic' }").run(files)
}

#[test]
fn null_is_replaced_where_it_stands_only_if_no_other_null_can_come() {
    let variables = variable("it", "type = object({ sku = optional(string) })\n  default = {}")
        + &variable("on", "type = bool")
        + &variable("maybe", "type = string");
    for (value, fixed) in [
        ("null", r#""Basic""#),
        (r#"var.on ? "Gold" : null"#, r#"var.on ? "Gold" : "Basic""#),
        ("var.it.sku", r#"var.it.sku != null ? var.it.sku : "Basic""#),
        ("try(var.it.sku, null)", r#"try(var.it.sku, null) != null ? try(var.it.sku, null) : "Basic""#),
        ("var.on ? var.maybe : null", r#"(var.on ? var.maybe : null) != null ? (var.on ? var.maybe : null) : "Basic""#),
    ] {
        let outcome = run(&[("main.tf", &(pool(&format!("sku = {value}")) + &variables))]);
        assert_eq!(outcome.argument("main.tf", "sku"), fixed);
        assert_eq!(row("default", "was = { sku = 'Basic' }").run_on(outcome.scene).places(), [""; 0], "{fixed}");
    }
}

#[test]
fn it_is_a_finding_only_if_null_arrives() {
    let module = pool("sku = var.sku") + &variable("sku", "default = null");
    let called_with = |body| run(&[("main.tf", &call("./app", body)), ("app/main.tf", &module)]).places();
    assert_eq!(called_with("sku = \"Gold\""), [""; 0]);
    assert_eq!(called_with(""), ["changed-default app/main.tf:2 fixed"]);
}

#[test]
fn a_missing_argument_is_added_and_the_finding_names_the_old_default() {
    let outcome = run(&[("main.tf", &pool("name = 1"))]);
    assert_eq!(outcome.argument("main.tf", "sku"), "\"Basic\"");
    assert!(outcome.words().contains("has a new default in acme/cloud 2; it was `Basic`"), "{}", outcome.words());
    let words = row("default", "was = { sku = 'Basic' }\nnow = 'Gold'").run(&[("main.tf", &pool(""))]).words();
    assert!(words.contains("has a new default in acme/cloud 2: `Gold`, was `Basic`"), "{words}");
}

#[test]
fn a_value_that_the_cloud_gave_is_in_danger_only_where_it_is_left_out_and_not_ignored() {
    let upgrade = row("default", "path = 'disk.tier'\ncomputed = true\nreplaces = true");
    let ignoring = |entries| format!("disk {{}}\n  lifecycle {{\n    ignore_changes = {entries}\n  }}");
    for (body, is_found) in [
        ("disk {}".to_owned(), true),
        ("disk { tier = null }".to_owned(), true),
        ("disk { tier = 1 }".to_owned(), false),
        (ignoring("[disk[0].size, tier]"), true),
        (ignoring("[disk[0].tier]"), false),
        (ignoring("[disk]"), false),
        (ignoring("all"), false),
    ] {
        assert_eq!(upgrade.run(&[("main.tf", &pool(&body))]).places().len(), usize::from(is_found), "{body}");
    }
}

#[test]
fn a_trigger_keeps_the_attribute_that_changes_with_its_resource() {
    let user = "resource \"cloud_job\" \"a\" {\n  pool = cloud_pool.main.id\n  lifecycle {\n    replace_triggered_by = [cloud_pool.main.id]\n  }\n}\n";
    let upgrade = row("default", "path = 'id'\nonly = 'read'\nread = 'self.name'");
    let outcome = upgrade.run(&[("main.tf", &(pool("") + user))]);
    assert_eq!(outcome.argument("main.tf", "pool"), "cloud_pool.main.name");
    assert_eq!(outcome.argument("main.tf", "replace_triggered_by"), "[cloud_pool.main.id]");
}

#[test]
fn the_conditions_of_a_row_about_references_are_put_to_the_resource() {
    let user = "output \"id\" {\n  value = cloud_pool.main.id\n}\n";
    for condition in ["with = ['zone']", "without = ['region']", "when = 'old.zone != null'"] {
        for rest in ["read = 'self.name'", "why = 'It is now a URL'"] {
            let upgrade = row("default", &format!("path = 'id'\nonly = 'read'\n{condition}\n{rest}"));
            let places = |body: &str| upgrade.run(&[("main.tf", &(pool(body) + user))]).places().len();
            assert_eq!((places("zone = \"a\""), places("region = \"a\"")), (1, 0), "{condition}, {rest}");
        }
    }
}
