//! What the comparison of two releases finds, and what it leaves alone.

use super::{APP, FIX, call, impact, messages, output, published, resource, variable};
use crate::support::needs;

#[test]
fn a_value_that_a_type_or_a_validation_refuses_is_named_by_its_path() {
    let pools = |kind| variable("pools", &format!("type = map(object({{ labels = {kind}(string) }}))"));
    let found = impact(&[&pools("list"), &pools("map")], &call(1, "  pools = {\n    a = { labels = [\"x\"] }\n  }\n"));
    assert_eq!(
        found,
        [
            "module-interface 6: does not take `pools.*.labels` as it is: it needs a map or an object, and is given a list"
        ]
    );

    let checked = variable("size", "validation {\n condition = var.size < 5\n error_message = \"Too large.\"\n}");
    let releases = [&*variable("size", ""), &checked];
    let refused = "module-interface 5: has a `validation` that refuses the value of `size`";
    assert_eq!(impact(&releases, &call(1, "  size = 9\n")), [refused]);
    assert_eq!(impact(&releases, &call(1, "  size = 2\n")), [""; 0]);
}

#[test]
fn a_dropped_key_counts_only_if_the_old_release_read_it_and_is_one_finding() {
    let old = variable("app", "") + &resource("a", "input = var.app.listen_port");
    let new = variable("app", "type = object({ listen_ports = optional(list(number)) })")
        + &resource("a", "input = var.app.listen_ports");
    let root = "locals {\n  app = { listen_port = 80, typo = 1 }\n}\n".to_owned() + &call(1, "  app = local.app\n");
    let (sandbox, _registry) = published(&[&old, &new], &[("main.tf", &root)]);
    let run = sandbox.run(&format!("{FIX} --format json")).exits(1).says("its likely successor is `listen_ports`");
    assert_eq!(messages(&run), ["module-interface 2: has no key `app.listen_port`, and would drop it in silence"]);
    assert_eq!(sandbox.read("main.tf"), root);
}

#[test]
fn each_kind_of_silent_change_is_a_changed_default() {
    let password = variable("password", "") + &output("id", "1");
    let old = password.clone() + &resource("db", "input = var.password") + &resource("disk", "input = \"gp2\"");
    let new = variable("password", "")
        + &output("id", "null")
        + &variable("managed", "default = true")
        + &variable("alarm", "default = true")
        + &resource("db", "input = var.managed ? null : var.password")
        + &resource("disk", "input = \"gp3\"")
        + &resource("alarm", "count = var.alarm ? 1 : 0");
    let root = call(1, "  password = var.password\n") + &output("id", "module.app.id") + &variable("password", "");
    let (sandbox, _registry) =
        published(&[&old, &new], &[("main.tf", &root), ("terraform.tfvars", "password = \"hunter2\"\n")]);
    let expected = [
        "changed-default 2: has the new input `alarm`, which is on by default, and so makes a new `terraform_data.alarm`",
        "changed-default 2: has the new input `managed`, which is on by default, and so ignores the input `password`, which set `input` of `terraform_data.db`",
        "changed-default 2: sets `input` of `terraform_data.disk` to \"gp3\", which was \"gp2\"",
        "changed-default 8: gives the output `id` another value",
    ];
    assert_eq!(messages(&sandbox.run("impact --modules --format json").exits(0).never_says("hunter2")), expected);
    assert_eq!(messages(&sandbox.run(&format!("{FIX} --format json")).exits(1)), expected);
    assert!(sandbox.read("main.tf").contains("2.0.0"));
}

#[test]
fn a_change_that_can_replace_holds_the_call_until_it_is_silenced_or_forced() {
    let code = |name| resource("a", &format!("triggers_replace = \"{name}\""));
    for (comment, flags, is_raised) in
        [("", "", false), ("", "--force", true), ("# provup:ignore changed-default\n", "", true)]
    {
        let (sandbox, _registry) =
            published(&[&code("a"), &code("b")], &[("main.tf", &(comment.to_owned() + &call(1, "")))]);
        sandbox.run(&format!("{FIX} {flags}")).exits(i32::from(comment.is_empty()));
        assert_eq!(sandbox.read("main.tf").contains("2.0.0"), is_raised);
    }
}

#[test]
fn what_the_call_never_reaches_and_what_the_release_moves_itself_get_no_finding() {
    let cache = |size| {
        variable("cache", "default = false")
            + &variable("size", &format!("default = {size}"))
            + &resource("cache", "count = var.cache ? 1 : 0\ninput = var.size")
    };
    let old = cache(1) + &resource("a", "") + &resource("b", "") + &output("unread", "1");
    let blocks = "moved {\n from = terraform_data.a\n to = terraform_data.c\n}\nremoved {\n from = terraform_data.b\n lifecycle {\n destroy = false\n }\n}\n";
    let new = cache(2) + &resource("c", "") + blocks;
    assert_eq!(impact(&[&old, &new], &call(1, "")), [""; 0]);
    assert_eq!(
        impact(&[&old, &new], &call(1, "  cache = true\n")),
        ["changed-default 2: changes the default of `size` from 1 to 2"]
    );
}

#[test]
fn a_submodule_that_is_gone_is_named_with_its_successor_and_the_guide() {
    let root = call(1, "").replace(APP, &format!("{APP}//modules/user-role"));
    let (sandbox, registry) = published(&[], &[("main.tf", &root)]);
    registry.publish_module(APP, "1.0.0", &[("main.tf", ""), ("modules/user-role/main.tf", "")]);
    registry.publish_module(
        APP,
        "2.0.0",
        &[("main.tf", ""), ("modules/user-roles/main.tf", ""), ("docs/UPGRADE-2.0.md", "")],
    );
    for command in ["impact --modules", FIX] {
        let run =
            sandbox.run(&format!("{command} --format json")).exits(1).says("`user-roles`").says("docs/UPGRADE-2.0.md");
        assert_eq!(messages(&run), ["module-interface 2: no longer has the submodule `modules/user-role`"]);
    }
}

#[test]
fn impact_has_each_call_in_every_format() {
    let (sandbox, _registry) = published(&[&variable("a", ""), "", ""], &[("main.tf", &call(1, "  a = 1\n"))]);
    for format in ["text", "json", "markdown", "sarif", "github", "gitlab", "html"] {
        sandbox
            .run(&format!("impact --module {APP} --to 2.x --format {format}"))
            .exits(1)
            .says("has no input")
            .never_says("3.0.0");
    }
    let row = &sandbox.run("impact --modules --format json").list("modules")[0];
    assert_eq!((&row["from"], &row["to"], &row["need_a_person"]), (&"1.0.0".into(), &"3.0.0".into(), &1.into()));
    sandbox.run("impact --module acme/other/aws").exits(2);
}

#[test]
fn a_blocking_module_is_one_finding_and_is_work_for_a_person_only_if_it_cannot_be_raised() {
    let eips = |name: &str, argument: &str| {
        let eip = |label| format!("resource \"aws_eip\" \"{label}\" {{\n  {argument}\n  address = var.{name}\n}}\n");
        needs("hashicorp/aws", ">= 4.0") + &variable(name, "") + &eip("a") + &eip("b")
    };
    let (old, new) = (eips("ip", "vpc = true"), eips("address", "domain = \"vpc\""));
    for (extra, for_a_person) in [(String::new(), 0), (variable("zone", ""), 2)] {
        let root = needs("hashicorp/aws", "4.67.0") + &call(1, "  ip = 1\n");
        let (sandbox, registry) = published(&[&old, &(new.clone() + &extra)], &[("main.tf", &root)]);
        registry.publish_all("hashicorp/aws", &["4.67.0", "6.46.0"]);
        sandbox.cache_schemas(&["aws-4.67.0", "aws-6.46.0"]);
        let run =
            sandbox.run("impact --provider aws --to 6.x --format json").exits(1).says("renames `ip` to `address`");
        let blockers: Vec<_> = run.list("findings").into_iter().filter(|it| it["rule"] != "module-interface").collect();
        assert_eq!((blockers.len(), blockers[0]["details"].as_array().unwrap().len()), (1, 2));
        assert_eq!(run.list("providers")[0]["need_a_person"], for_a_person);
        sandbox.run("bump --provider aws --to 6.x --modules --fix").exits(for_a_person.min(1));
        assert_eq!(
            sandbox.read("main.tf").contains("6.46.0") && sandbox.read("main.tf").contains("address = 1"),
            for_a_person == 0
        );
    }
}
