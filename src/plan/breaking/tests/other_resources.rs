//! Rows that look at the other resources of a module, and a resource that gets another type.

use super::support::{pool, row};

fn resource(kind: &str, name: &str, body: &str) -> String {
    format!("resource \"{kind}\" \"{name}\" {{\n  {body}\n}}\n")
}

#[test]
fn sibling_finds_the_resource_through_locals_each_and_its_own_name() {
    let upgrade = row("breaking", "path = 'net'\nset = { net_id = 'sibling(value, \"cloud_net.name\", \"id\")' }");
    let others = resource("cloud_net", "a", "name = var.a\n  region = 1")
        + &resource("cloud_net", "many", "count = 2\n  name = var.many")
        + &resource("cloud_net", "b", "name = var.twice")
        + &resource("cloud_net", "c", "name = var.twice")
        + "locals {\n  a = \"${local.b}\"\n  b = cloud_net.many[1].name\n  round = local.round\n}\n";
    let run = |body: &str| upgrade.run(&[("main.tf", &(pool(body) + &others))]);
    for (body, id) in [
        ("net = local.a", "cloud_net.many[1].id"),
        ("for_each = cloud_net.many\n  net = each.value.name", "each.value.id"),
        ("net = var.a", "cloud_net.a.id"),
    ] {
        assert_eq!(run(body).argument("main.tf", "net_id"), id);
    }
    for body in ["net = var.many", "net = var.twice", "net = local.round", "net = var.a\n  region = 2"] {
        assert_eq!(run(body).places(), ["breaking-change main.tf:2"], "{body}");
    }
}

#[test]
fn try_keeps_the_first_alternative_that_finds_its_resource() {
    let template = r#"try(sibling(value, "cloud_net.name", "id"), "${sibling(value, "cloud_lan.name", "id")}/net")"#;
    let upgrade = row("breaking", &format!("path = 'net'\nset = {{ net_id = '{template}' }}"));
    let run = |value: &str| upgrade.run(&[("main.tf", &pool(&format!("net = {value}")))]);
    assert_eq!(run("cloud_net.a.name").argument("main.tf", "net_id"), "cloud_net.a.id");
    assert_eq!(run("cloud_lan.a.name").argument("main.tf", "net_id"), r#""${cloud_lan.a.id}/net""#);
    assert_eq!(run("var.net").places(), ["breaking-change main.tf:2"]);
}

#[test]
fn a_data_source_is_added_once_for_each_provider() {
    let upgrade = row("breaking", "path = 'net'\nset = { net_id = '\"${data.cloud_me.account}/${value}\"' }");
    let code = pool("net = \"a\"")
        + &resource("cloud_pool", "second", "net = \"b\"")
        + &resource("cloud_pool", "far", "provider = cloud.far\n  net = \"c\"");
    let text = upgrade.run(&[("main.tf", &code)]).scene.read("main.tf");
    assert_eq!(text.matches("data \"cloud_me\" \"current\" {}").count(), 1, "{text}");
    assert_eq!(text.matches("${data.cloud_me.current.account}").count(), 2, "{text}");
    assert!(text.contains("data \"cloud_me\" \"far\" {\n  provider = cloud.far\n}"), "{text}");

    let outcome = upgrade.run(&[("main.tf", &(pool("net = var.a") + "data \"cloud_me\" \"mine\" {}\n"))]);
    assert!(outcome.argument("main.tf", "net_id").contains("data.cloud_me.mine.account"));
    assert!(!outcome.scene.read("main.tf").contains("current"));
}

#[test]
fn a_row_may_need_another_type_beside_it() {
    let upgrade = row("default", "path = 'table'\nmissing = true\nbeside = ['cloud_link']\nwhy = 'It is cleared'");
    assert_eq!(upgrade.run(&[("main.tf", &pool(""))]).places(), [""; 0]);
    let code = pool("") + &resource("cloud_link", "a", "");
    assert_eq!(upgrade.run(&[("main.tf", &code)]).places(), ["changed-default main.tf:1"]);
}

#[test]
fn a_new_type_is_chosen_by_what_another_resource_was_and_its_rows_apply_whole_or_not_at_all() {
    let retype = |os: &str, test: &str| {
        format!(
            "[[breaking]]\nin = 'cloud_pool'\nwhen = 'argument(old.plan, \"cloud_plan.id\", \"linux\") {test} true'\n\
             retype = 'cloud_{os}_pool'\nmoved = true\n\
             [[breaking.then]]\nrename = {{ plan = 'host' }}\n[[breaking.then]]\npath = 'odd'\nwhy = 'No place for it'\n"
        )
    };
    let plan_rows = "[[breaking]]\nin = 'cloud_plan'\nretype = 'cloud_host'\nmoved = true\n\
                     [[breaking.then]]\nrename = { linux = 'os' }\n";
    let rows = format!("{plan_rows}{}{}", retype("linux", "=="), retype("windows", "!="));
    let upgrade = super::support::Upgrade { recipes: [rows, String::new()], ..Default::default() };
    let run = |plan: &str, body: &str| upgrade.run(&[("main.tf", &(resource("cloud_plan", "a", plan) + &pool(body)))]);
    for (plan, kind) in [("linux = true", "cloud_linux_pool"), ("", "cloud_windows_pool")] {
        let text = run(plan, "plan = cloud_plan.a.id # paid").scene.read("main.tf");
        assert!(text.contains(&resource(kind, "main", "host = cloud_host.a.id # paid")), "{text}");
    }
    let outcome = run("", "plan = cloud_plan.a.id\n  odd = 1");
    assert!(outcome.words().contains("No place for it"), "{}", outcome.words());
    assert_eq!(outcome.argument("main.tf", "plan"), "cloud_host.a.id");
}

#[test]
fn all_that_follows_from_a_new_type_is_one_finding() {
    let rows = "retype = 'cloud_group'\nmoved = true\n[[breaking]]\nin = 'cloud_pool'\nrename = { a = 'b' }\n\
                [[breaking]]\nin = 'cloud_pool'\npath = 'odd'\nwhy = 'No place for it'";
    let code = pool("a = 1\n  odd = 2") + "locals {\n  x = cloud_pool.main.a\n}\n";
    let outcome = row("breaking", rows).run(&[("main.tf", &code)]);
    assert_eq!(outcome.places(), ["breaking-change main.tf:1 fixed", "breaking-change main.tf:3"]);
    assert_eq!(outcome.findings[0].0.details.len(), 2);
    assert_eq!(outcome.argument("main.tf", "x"), "cloud_group.main.b");
}

#[test]
fn a_reference_stays_in_an_argument_that_wants_the_new_meaning() {
    let upgrade = row("default", "path = 'id'\nonly = 'read'\nread = 'self.url'\nexcept = 'cloud_job.run.pool'");
    let job = |value: &str| resource("cloud_job", "a", &format!("link = {value}\n  run {{\n    pool = {value}\n  }}"));
    let outcome = upgrade.run(&[("main.tf", &(pool("") + &job("cloud_pool.main.id")))]);
    assert_eq!(outcome.argument("main.tf", "link"), "cloud_pool.main.url");
    assert_eq!(outcome.argument("main.tf", "pool"), "cloud_pool.main.id");

    let local = "locals {\n  id = cloud_pool.main.id\n}\n";
    let outcome = upgrade.run(&[("main.tf", &(pool("") + &job("local.id") + local))]);
    assert_eq!(outcome.argument("main.tf", "id"), "cloud_pool.main.id");
    assert!(outcome.words().contains("needs the new value"), "{}", outcome.words());
}
