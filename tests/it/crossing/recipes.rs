//! A team's recipes for a module, and those that it ships.

use super::{APP, FIX, call, messages, output, published, resource, variable};

const TYPED: &str = "type = map(object({ size = optional(number), limits = optional(object({ cpu = number })) }))";

fn releases() -> [String; 2] {
    let old = "for_each = var.pools\ninput = { size = try(each.value.count, var.pool_defaults.count, null), cpu = try(each.value.cpu, null) }";
    let new = "for_each = var.pools\ninput = { size = each.value.size, cpu = try(each.value.limits.cpu, null) }";
    [
        variable("pools", "")
            + &variable("pool_defaults", "default = {}")
            + &resource("a", old)
            + &output("ids", "[1]"),
        variable("pools", TYPED) + &resource("a", new) + &output("id", "1"),
    ]
}

const RECIPE: &str = r#"format = 1
[[breaking]]
path = "pool_defaults"
fold = "pools"
[[breaking]]
rename = { "pools.*.count" = "size", "pools.*.cpu" = "limits.cpu" }
[[breaking]]
path = "ids"
only = "read"
read = "[self.id]"
"#;

#[test]
fn a_team_and_a_module_give_the_same_fixes_and_no_comment_is_lost() {
    let arguments = "  pool_defaults = {\n    count = 2 # the usual\n  }\n  pools = {\n    a = {\n      cpu = 4\n    }\n    b = {\n      count = 3 # more\n    }\n  }\n";
    let root = call(1, arguments) + &output("ids", "module.app.ids");
    let [old, new] = releases();
    let mut results = Vec::new();
    for is_shipped in [false, true] {
        let (sandbox, registry) = published(&[&old], &[("main.tf", &root)]);
        registry.publish_module(
            APP,
            "2.0.0",
            &[("main.tf", &new), (if is_shipped { "provup-upgrades/2.toml" } else { "other.toml" }, RECIPE)],
        );
        if !is_shipped {
            sandbox.write("provup.toml", "recipes = [\"recipes\"]");
            sandbox.write("recipes/acme/app/aws/2.toml", RECIPE);
        }
        sandbox.run(FIX).exits(0);
        results.push(sandbox.read("main.tf"));
    }
    let arguments = "  # the usual\n  pools = {\n    a = {\n      limits = { cpu = 4 }\n      size   = 2\n    }\n    b = {\n      size = 3 # more\n    }\n  }\n";
    assert_eq!(results, [0, 1].map(|_| call(2, arguments) + &output("ids", "[module.app.id]")));
}

#[test]
fn values_that_are_not_written_out_are_changed_on_their_way_in() {
    let typed = variable("pools", "type = map(object({ count = number }))\ndefault = { a = { count = 1 } }");
    let root = typed + &call(1, "  pools = var.pools\n");
    let [old, new] = releases();
    let (sandbox, _registry) = published(
        &[&old, &new],
        &[("main.tf", &root), ("provup.toml", "recipes = [\"r\"]"), ("r/acme/app/aws/2.toml", RECIPE)],
    );
    sandbox.run(FIX).exits(0);
    let after = sandbox.read("main.tf");
    assert!(after.contains("pools = { for key, item in var.pools : key => merge(item, { size = "), "{after}");
}

#[test]
fn a_shipped_recipe_cannot_reach_past_the_call() {
    for (row, cause) in [
        ("rename = { a = \"source\" }", "takes for itself"),
        ("path = \"a\"\nset = { b = \"var.token\" }", "and not `var`"),
        ("path = \"a\"\nset = { b = 'file(\"/etc/passwd\")' }", "cannot call `file`"),
        ("path = \"a\"\nonly = \"read\"\nwith = [\"b\"]\nwhy = \"Gone\"", "a row about an output has no `when`"),
        ("retype = \"../../other\"", "same package"),
        ("resource = \"x_y.a\"\nmove_to = \"x_y.b\\n}\\nresource\"", "is not the address"),
    ] {
        let root = call(1, "  a = 1\n");
        let (sandbox, registry) = published(&[&variable("a", "")], &[("main.tf", &root)]);
        let recipe = format!("format = 1\n[[breaking]]\n{row}\n");
        registry.publish_module(APP, "2.0.0", &[("main.tf", &variable("b", "")), ("provup-upgrades/2.toml", &recipe)]);
        sandbox.run(&format!("{FIX} --format json")).exits(1).says("provup-upgrades/2.toml:2").says(cause);
        assert_eq!(sandbox.read("main.tf"), root);
        sandbox.run(&format!("{FIX} --force"));
        assert_eq!(sandbox.read("main.tf"), call(2, "  a = 1\n"));
    }
}

#[test]
fn an_invalid_recipe_holds_no_call_if_it_is_corrected_or_about_another_version() {
    let rename = "format = 1\n[[breaking]]\nrename = { a = \"b\" }\n";
    let (sandbox, registry) = published(&[&variable("a", "")], &[("main.tf", &call(1, "  a = 1\n"))]);
    let code = variable("b", "");
    registry.publish_module(APP, "2.0.0", &[("main.tf", &code), ("provup-upgrades/2.toml", "path =")]);
    let recipes = [("main.tf", &*code), ("provup-upgrades/1.toml", "path ="), ("provup-upgrades/2.toml", rename)];
    registry.publish_module(APP, "3.0.0", &recipes);
    sandbox.run(FIX).exits(0);
    assert_eq!(sandbox.read("main.tf"), call(3, "  b = 1\n"));
}

#[test]
fn an_unsafe_row_waits_for_its_flag_and_a_submodule_moves_with_its_source() {
    let recipe = "format = 1\n[[breaking]]\nin = \"modules/a\"\nretype = \"modules/b\"\n\
                  [[breaking]]\nin = \"modules/a\"\npath = \"old\"\ndelete = true\nsafety = \"unsafe\"\n";
    let root = |major, dir: &str, arguments| call(major, arguments).replace(APP, &format!("{APP}//modules/{dir}"));
    let (sandbox, registry) = published(&[], &[("main.tf", &root(1, "a", "  old = 1\n"))]);
    registry.publish_module(APP, "1.0.0", &[("main.tf", ""), ("modules/a/main.tf", &variable("old", ""))]);
    registry.publish_module(
        APP,
        "2.0.0",
        &[("main.tf", ""), ("modules/b/main.tf", ""), ("provup-upgrades/2.toml", recipe)],
    );
    let run = sandbox.run(&format!("{FIX} --format json")).exits(1).says("--unsafe-fixes");
    assert_eq!(
        messages(&run),
        ["module-interface 2: has `modules/b` in the place of `modules/a`", "module-interface 5: has no input `old`"]
    );
    sandbox.run(&format!("{FIX} --unsafe-fixes")).exits(0);
    assert_eq!(sandbox.read("main.tf"), root(2, "b", ""));
}

#[test]
fn keys_that_only_other_inputs_bring_are_fixed_too_and_unknown_ones_hold_the_call() {
    let [old, new] = releases();
    let run = |root: String| {
        let files = [("main.tf", &*root), ("provup.toml", "recipes = [\"r\"]"), ("r/acme/app/aws/2.toml", RECIPE)];
        let (sandbox, _registry) = published(&[&old, &new], &files);
        (sandbox.run(FIX), sandbox.read("main.tf"))
    };
    let by_stage = "locals {\n  all = { dev = { a = {} }, prod = { a = { count = 9 } } }\n}\n";
    let (done, after) =
        run(variable("stage", "default = \"dev\"") + by_stage + &call(1, "  pools = local.all[var.stage]\n"));
    done.exits(0);
    assert!(after.contains("size = try(item.count, null)"), "{after}");

    let given = call(1, "  pools = var.pools\n");
    let (done, after) = run(variable("pools", "type = map(object({ count = number }))") + &given);
    done.exits(0);
    assert!(after.contains("merge(item, { size = "), "{after}");

    let (held, after) = run(variable("pools", "") + &given);
    held.exits(1).says("the keys that `pools.*` gets are not known");
    assert!(after.ends_with(&given));

    let root = variable("pools", "") + &given;
    let files =
        [("main.tf", &*root), ("dev.tfvars", "pools = { a = { count = 1 } }"), ("provup.toml", "recipes = [\"r\"]")];
    let (sandbox, _registry) = published(&[&old, &new], &files);
    sandbox.write("r/acme/app/aws/2.toml", RECIPE);
    sandbox.run(FIX).exits(0);
}
