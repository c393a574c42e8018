//! Roots that a pipeline or a workspace may run with other values than their defaults.

use super::{APP, FIX, call, impact, messages, published, resource, variable};

const IF_OVERRIDDEN: &str = "if the root's defaults are overridden";

#[test]
fn a_call_that_only_a_default_turns_off_is_compared() {
    let [old, new] = [resource("a", "") + &resource("b", "input = 1"), resource("a", "")];
    let found = |count: &str, values: &str| {
        let root = call(1, &format!("  count = {count}\n")) + &variable("env", "default = \"dev\"");
        let (sandbox, _registry) = published(&[&old, &new], &[("main.tf", &root), ("terraform.tfvars", values)]);
        messages(&sandbox.run("impact --modules --format json"))
    };
    let in_prod = "var.env == \"prod\" ? 1 : 0";
    let dropped = "no longer has `terraform_data.b`, which is destroyed unless a `removed` block forgets it";
    assert_eq!(found(in_prod, ""), [format!("module-drops-resource 2: {dropped}")]);
    let note = "needs-plan 2: not compared, since this call is off with the variables that are set here";
    assert_eq!(found(in_prod, "env = \"dev\""), [note]);
    assert_eq!(found("0", ""), [""; 0]);
}

#[test]
fn changed_keys_under_a_default_are_fixed_or_reported() {
    let pools = |kind: &str, key: &str| {
        variable("pools", &format!("type = {kind}"))
            + &resource("a", &format!("for_each = var.pools\ninput = try(each.value.{key}, null)"))
    };
    let rows = "format = 1\n[[breaking]]\nrename = { \"pools.*.nodes\" = \"size\" }\n";
    let bump = |declaration: &str, key: &str, rows: &[(&str, &str)], options: &str| {
        let root = call(1, "  pools = var.p\n") + &variable("p", declaration);
        let (sandbox, registry) = published(&[&pools("any", "nodes")], &[("main.tf", &root)]);
        let new = pools(&format!("map(object({{ {key} = optional(number) }}))"), key);
        registry.publish_module(APP, "2.0.0", &[&[("main.tf", &*new)], rows].concat());
        let found = messages(&sandbox.run(&format!("{FIX} --format json{options}")));
        (found, sandbox.read("main.tf").contains("size = try(item.nodes, null)"))
    };
    let recipe = &[("provup-upgrades/2.toml", rows)][..];
    let unknown = |rule| {
        vec![format!(
            "{rule} 5: gives `pools` another type, and the keys that `pools.*` gets are not known {IF_OVERRIDDEN}"
        )]
    };
    assert_eq!(bump("default = {}", "size", recipe, ""), (unknown("module-interface"), false));
    assert_eq!(bump("type = any\ndefault = {}", "size", recipe, " --var p={a={nodes=9}}"), (Vec::new(), true));
    assert_eq!(bump("default = { a = { nodes = 2 } }", "size", recipe, ""), (unknown("changed-default"), true));
    let typed = "type = map(object({ nodes = optional(number) }))\ndefault = {}";
    assert_eq!(bump(typed, "size", recipe, ""), (Vec::new(), true));
    assert_eq!(bump("default = {}", "size", &[], ""), (unknown("changed-default"), false));
    assert_eq!(bump("default = {}", "nodes", &[], ""), (Vec::new(), false));
}

#[test]
fn moved_blocks_for_the_keys_of_a_default_say_that_others_may_be_missing() {
    let [old, new] = ["a", "b"].map(|name| resource(name, "input = 1"));
    let bump = |repeater: &str, values: &str| {
        let root = call(1, repeater) + &variable("keys", "type = set(string)\ndefault = [\"dev\"]");
        let root = root + &variable("on", "type = bool\ndefault = true");
        let (sandbox, _registry) = published(&[&old, &new], &[("main.tf", &root), ("prod.tfvars", values)]);
        let found = messages(&sandbox.run(&format!("{FIX} --unsafe-fixes --format json")));
        (found, sandbox.read("main.tf").matches("moved {").count())
    };
    let others = "changed-default 2: needs a block for each instance of `terraform_data.a`, \
                  and only those of the root's defaults are known";
    assert_eq!(bump("  for_each = var.keys\n", ""), (vec![others.to_owned()], 1));
    assert_eq!(bump("  for_each = var.keys\n", "keys = [\"prod\"]"), (Vec::new(), 2));
    assert_eq!(bump("  count = var.on ? 1 : 0\n", ""), (Vec::new(), 1));
}

#[test]
fn what_a_default_leaves_off_counts_in_a_root_that_gets_values_from_elsewhere() {
    let switched = |name, input| resource(name, &format!("count = var.on ? 1 : 0\ninput = {input}"));
    let [old, new] = [switched("a", 1) + &switched("b", 3), switched("a", 2)].map(|it| variable("on", "") + &it);
    let root = call(1, "  on = var.on\n") + &variable("on", "default = false");
    assert_eq!(impact(&[&old, &new], &root), [""; 0]);
    let more = format!(
        "changed-default 2: changes more {IF_OVERRIDDEN}: it changes `terraform_data.a.input`; destroys `terraform_data.b`"
    );
    for evidence in [&*variable("region", ""), "terraform {\n  cloud {}\n}\n"] {
        assert_eq!(impact(&[&old, &new], &(root.clone() + evidence)), [&*more], "{evidence}");
    }
    let shared_file = [("infra/main.tf", &*root), ("envs/prod.tfvars", "on = true\nof_another_root = 1")];
    let (sandbox, _registry) = published(&[&old, &new], &shared_file);
    assert_eq!(messages(&sandbox.run("impact --modules --format json")), [more]);

    let files = [("main.tf", &*(root + &variable("region", ""))), ("prod.tfvars", "region = 1")];
    let (sandbox, _registry) = published(&[&old, &new], &files);
    sandbox.run(FIX).exits(0);
}

#[test]
fn every_variable_file_that_may_be_meant_for_a_root_counts() {
    let [old, new] = ["a", "b"].map(|name| resource(name, "input = 1"));
    let root = call(1, "  for_each = var.keys\n") + &variable("keys", "type = set(string)");
    for (path, options, keys) in [
        ("envs/prod.tfvars", "", 2),
        ("stacks/app/envs/prod/eu/main.tfvars", "", 2),
        ("stacks/app/prod.tfvars", "--var-file dev.tfvars", 2),
        ("stacks/app/prod.tfvars", "--var-file prod.tfvars --var-file dev.tfvars", 2),
        ("stacks/web/envs/prod.tfvars", "", 1),
    ] {
        let files = [
            ("stacks/app/main.tf", &*root),
            ("stacks/app/terraform.tfvars", "keys = [\"dev\"]"),
            ("stacks/app/dev.tfvars", "keys = [\"dev\"]"),
            ("stacks/web/main.tf", ""),
            (path, "keys = [\"prod\"]"),
        ];
        let (sandbox, _registry) = published(&[&old, &new], &files);
        sandbox.git_init();
        sandbox.run(&format!("{FIX} --unsafe-fixes stacks/app {options}")).exits(0);
        assert_eq!(sandbox.read("stacks/app/main.tf").matches("moved {").count(), keys, "{path} {options}");
    }
}

#[test]
fn the_elements_of_an_empty_default_are_made_up_where_overrides_are_likely() {
    let release = |key: &str| {
        variable("pools", "type = map(string)")
            + &resource("a", &format!("for_each = {{ for name, it in var.pools : {key} => it }}"))
    };
    let root = call(1, "  pools = var.p\n") + &variable("p", "default = {}") + &variable("region", "");
    let destroys = format!("changed-default 2: changes more {IF_OVERRIDDEN}: it destroys `terraform_data.a`");
    assert_eq!(impact(&[&release("name"), &release("\"p-${name}\"")], &root), [destroys]);
}
