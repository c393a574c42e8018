//! The values that arrive at an argument, and those that could.

use std::rc::Rc;

use super::support::{Scene, call, possible, resource, variable};
use crate::{
    meaning::{At, constant, simplified},
    model::schema::Shape,
    syntax::hcl::snippet::Snippet,
};

fn takes_x(declaration: &str) -> String {
    variable(declaration) + &resource("it = var.x")
}

fn in_one_file(code: &str, body: &str) -> Vec<String> {
    Scene::new(&[("main.tf", &format!("{code}\n{}", resource(body)))]).arriving(".")
}

#[test]
fn a_value_is_followed_to_where_it_is_written() {
    let locals = "locals {\no = { a = \"low\", b = [1, null] }\n}";
    for (body, expected) in [
        ("it = local.o.a", &["\"low\" main.tf"][..]),
        ("it = merge(local.o, { c = 2 })[\"b\"]", &["1 main.tf"]),
        ("it = upper(local.o.a)", &["\"LOW\" computed"]),
        ("it = data.a.b.c ? local.o.a : 2", &["\"2\" here", "\"low\" main.tf"]),
        ("it = try(data.a.b.c, \"x\")", &["\"x\" here"]),
        ("it = lookup(data.a.b.c, \"k\", \"x\")", &["\"x\" here"]),
        ("it = concat(data.a.b.c, [\"x\"])", &["\"x\" here"]),
        ("it = { p = \"x\", q = \"y\" }[data.a.b.c]", &["\"x\" here", "\"y\" here"]),
        (
            "for_each = { p = local.o, q = { a = \"high\" } }\nit = each.value.a",
            &["\"high\" main.tf", "\"low\" main.tf"],
        ),
        ("count = 2\nit = [\"x\", \"y\", \"z\"][count.index]", &["\"x\" here", "\"y\" here"]),
        ("dynamic \"d\" {\nfor_each = [local.o]\niterator = i\ncontent {\nit = i.value.a\n}\n}", &["\"low\" main.tf"]),
        (
            "for_each = { p = [\"x\"] }\ndynamic \"d\" {\nfor_each = each.value\ncontent {\nit = d.value\n}\n}",
            &["\"x\" main.tf"],
        ),
    ] {
        assert_eq!(in_one_file(locals, body), expected, "{body}");
    }
}

#[test]
fn a_later_source_of_a_variable_wins() {
    let main = takes_x("default = \"default\"");
    let mut files = vec![("main.tf", main.as_str()), (".ci/named.tfvars", "x = \"named\"")];
    let arriving = |files: &[(&str, &str)], named: &[&str]| {
        let mut scene = Scene::new(files);
        scene.variables.environment.insert("x".into(), "environment".into());
        scene.variables.files = named.iter().map(Into::into).collect();
        scene.arriving(".")
    };
    assert_eq!(Scene::new(&files).arriving("."), ["\"default\" main.tf"]);
    assert_eq!(arriving(&files, &[]), ["\"environment\"! computed"]);
    files.push(("terraform.tfvars", "x = \"plain\""));
    assert_eq!(arriving(&files, &[]), ["\"plain\"! terraform.tfvars"]);
    files.extend([("b.auto.tfvars.json", r#"{"x": "${b}"}"#), ("a.auto.tfvars", "x = \"a\"")]);
    assert_eq!(arriving(&files, &[]), ["\"${b}\"! b.auto.tfvars.json"]);
    assert_eq!(arriving(&files, &[".ci/named.tfvars"]), ["\"named\"! .ci/named.tfvars"]);
    assert_eq!(arriving(&files, &["missing.tfvars"]), [""; 0]);
}

#[test]
fn any_other_variable_file_of_a_root_may_be_passed_unless_one_is_named() {
    let main = takes_x("default = 0");
    let files = [
        ("main.tf", &*main),
        ("dev.tfvars", "x = 1"),
        ("env/prod/eu.tfvars", "x = 2"),
        ("other/main.tf", ""),
        ("other/a.tfvars", "x = 3"),
    ];
    let mut scene = Scene::new(&files);
    assert_eq!(scene.arriving("."), ["0 main.tf", "1! dev.tfvars", "2! env/prod/eu.tfvars"]);
    scene.variables.files = vec!["dev.tfvars".into()];
    assert_eq!(scene.arriving("."), ["1! dev.tfvars"]);
}

#[test]
fn a_value_is_read_from_a_file_that_the_code_names() {
    for path in ["a.yaml", "${path.module}/a.yaml"] {
        let main = resource(&format!("it = yamldecode(file(\"{path}\")).tier"));
        assert_eq!(Scene::new(&[("main.tf", &main), ("a.yaml", "tier: low")]).arriving("."), ["\"low\"! computed"]);
    }
}

#[test]
fn many_optional_parts_are_merged_without_trying_each_combination() {
    let parts =
        |part: &str| (0..20).map(|number| part.replace('N', &number.to_string())).collect::<Vec<_>>().join(", ");
    let merged = format!("merge({{ k3 = \"first\" }}, {})", parts("data.a.b.cN ? { kN = \"vN\" } : {}"));
    assert_eq!(in_one_file("", &format!("it = {merged}.k3")), ["\"first\" here", "\"v3\" here"]);
    assert_eq!(in_one_file("", &format!("it = lookup({merged}, \"k4\", \"none\")")), ["\"none\" here", "\"v4\" here"]);
    assert_eq!(in_one_file("", &format!("it = concat({})", parts("data.a.b.cN ? [N] : []"))).len(), 20);
}

#[test]
fn what_is_made_from_a_private_value_is_private() {
    for value in ["upper(var.x.a)", "\"-${var.x.a}\"", "keys(var.x)", "[for k, v in var.x : k]", "length(var.x)"] {
        let main = variable("") + &resource(&format!("it = {value}"));
        let arriving = Scene::new(&[("main.tf", &main), ("terraform.tfvars", "x = { a = \"s\" }")]).arriving(".");
        assert!(arriving[0].ends_with("! computed"), "{value}: {arriving:?}");
    }
}

#[test]
fn a_unit_gives_its_inputs_and_variable_files() {
    let arriving = |unit: &str| {
        let unit = format!("include {{\npath = \"../root.hcl\"\n}}\nlocals {{\nx = \"local\"\n}}\n{unit}");
        let files = [
            ("app/main.tf", takes_x("")),
            ("app/terragrunt.hcl", unit),
            ("root.hcl", "inputs = { x = \"root\" }".into()),
            ("common.tfvars", "x = \"common\"".into()),
        ];
        Scene::new(&files.each_ref().map(|(name, text)| (*name, text.as_str()))).arriving("app")
    };
    let extra = |body: &str| {
        let commands = "commands = get_terraform_commands_that_need_vars()";
        arriving(&format!("terraform {{\nextra_arguments \"a\" {{\n{commands}\n{body}\n}}\n}}\n"))
    };
    assert_eq!(arriving(""), ["\"root\"! root.hcl"]);
    assert_eq!(arriving("inputs = { x = \"own\" }"), ["\"own\"! app/terragrunt.hcl"]);
    assert_eq!(arriving("inputs = { x = local.x }"), ["\"local\"! computed"]);
    assert_eq!(
        extra("optional_var_files = [\"${get_terragrunt_dir()}/../common.tfvars\", \"no\"]"),
        ["\"common\"! common.tfvars"]
    );
    assert_eq!(extra("arguments = [\"-var\", \"x=a=b\"]"), ["\"a=b\"! computed"]);
    assert_eq!(extra("env_vars = { TF_VAR_x = \"env\" }"), ["\"env\"! computed"]);
    assert_eq!(extra("required_var_files = [run_cmd(\"a\")]"), [""; 0]);
}

#[test]
fn roots_that_give_the_same_values_share_an_instance() {
    let (same, other) = (call("../m", "x = [\"a\"]"), call("../m", "for_each = toset([\"b\"])\nx = [each.key]"));
    let module = takes_x("type = list(string)\ndefault = [\"unused\"]");
    let scene = Scene::new(&[("m/main.tf", &module), ("a/a.tf", &same), ("b/b.tf", &same), ("c/c.tf", &other)]);
    assert_eq!(scene.model().inputs(scene.id("m")).len(), 2);
    assert_eq!(scene.arriving("m"), ["\"a\" a/a.tf b/b.tf", "\"b\" c/c.tf"]);
}

#[test]
fn a_value_passes_through_the_outputs_of_other_calls() {
    let names = variable("") + "output \"o\" {\nvalue = { a = var.x }\n}\n";
    let main = "module \"n\" {\nsource = \"./n\"\ncount = 1\nx = \"low\"\n}\n".to_owned()
        + &call("./m", "x = module.n[0].o.a");
    let scene = Scene::new(&[("main.tf", &main), ("n/main.tf", &names), ("m/main.tf", &takes_x(""))]);
    assert_eq!(scene.arriving("m"), ["\"low\" main.tf"]);
}

#[test]
fn a_library_may_get_anything_whatever_its_examples_give() {
    let (module, example) = (takes_x("default = null"), call("../..", "x = \"a\""));
    let scene = Scene::new(&[("main.tf", &module), ("examples/one/main.tf", &example)]);
    assert_eq!(scene.arriving("."), ["\"a\" examples/one/main.tf", "null main.tf"]);
}

#[test]
fn a_block_that_is_not_made_gets_no_value() {
    let module = variable("default = null") + &resource("count = var.x == null ? 0 : 1\nit = var.x");
    let scene =
        Scene::new(&[("m/main.tf", &module), ("a/a.tf", &call("../m", "")), ("b/b.tf", &call("../m", "x = 1"))]);
    assert_eq!(scene.arriving("m"), ["1 b/b.tf"]);
}

#[test]
fn null_is_told_from_what_is_only_unknown() {
    let objects = "type = map(object({ a = optional(string), b = optional(string, \"d\"), c = string }))";
    let each = |value: &str| format!("for_each = {{ for k, v in var.x : k => v if v.c != \"\" }}\nit = {value}");
    for (declaration, body, may_be_null, is_likely) in [
        ("", "it = var.x".into(), true, false),
        ("nullable = false", "it = var.x".into(), false, false),
        ("default = null", "it = var.x".into(), true, true),
        ("default = null", "it = var.x != null ? var.x : 1".into(), false, false),
        ("default = null", "it = var.x==null || var.x == \"\" ? 1 : var.x".into(), false, false),
        ("default = null", "it = coalesce(var.x, 1)".into(), false, false),
        ("default = null", "it = \"a${var.x}\"".into(), false, false),
        ("", "it = try(var.x.a, null) != null ? try(var.x.a, null) : 1".into(), false, false),
        ("", "it = cidrhost(var.x, 1)".into(), false, false),
        ("", "it = cloud_pool.main.id".into(), false, false),
        ("", "it = cloud_pool.main.zone".into(), true, false),
        (objects, each("each.value.a"), true, true),
        (objects, each("try(each.value.a, \"Basic\")"), true, true),
        (objects, each("lookup(each.value, \"a\", \"Basic\")"), true, true),
        (objects, each("each.value.b"), false, false),
        (objects, each("each.value.c"), true, false),
        (objects, each("each.key"), false, false),
    ] {
        let body: String = body;
        let known = possible(&variable(declaration), &body);
        assert_eq!((known.may_be_null(), known.is_likely_null()), (may_be_null, is_likely), "{declaration}: {body}");
    }
}

#[test]
fn a_value_that_a_condition_has_replaced_does_not_arrive() {
    let mapped = "it = var.x == \"low\" ? \"LOW\" : var.x";
    assert_eq!(possible(&variable("default = \"low\""), mapped).literals().len(), 1);
    let each = "it = var.x == null ? null : [for item in var.x : item == \"low\" ? \"LOW\" : item]";
    let known = possible(&variable("default = [\"low\"]"), each);
    assert!(known.literals().iter().all(|literal| literal.value != "low"));
}

#[test]
fn the_type_and_the_marks_of_an_unknown_value_are_known() {
    let secret = variable("type = set(string)\nsensitive = true") + "locals {\no = { a = var.x, b = 1 }\n}";
    let known = |value: &str| possible(&secret, &format!("it = {value}"));
    assert_eq!(known("local.o.a").shape(), Some(Shape::Set));
    assert_eq!(known("join(\"\", local.o.a)").shape(), Some(Shape::String));
    assert_eq!(known("cloud_pool.main.id").shape(), None);
    for value in
        ["local.o", "length(local.o.a) > 0 ? 1 : 2", "sensitive(1)", "[for v in var.x : 1]", "pathexpand(var.x)"]
    {
        assert!(known(value).is_sensitive(), "{value}");
    }
    assert!(!known("local.o.b").is_sensitive() && !known("nonsensitive(var.x)").is_sensitive());
    assert!(known("local.o").is_known_early() && !known("upper(cloud_pool.main.id) == \"\"").is_known_early());
}

#[test]
fn a_long_chain_of_locals_is_followed_and_a_limit_is_named() {
    let chain = |length: usize| {
        let lines: String = (0..length).map(|number| format!("l{} = local.l{number}\n", number + 1)).collect();
        possible(&format!("locals {{\nl0 = \"low\"\n{lines}}}"), &format!("it = local.l{length}"))
    };
    assert_eq!(chain(2000).constant(), Some("low".into()));
    assert!(chain(10_001).gave_up().unwrap().contains("10,000"));
}

#[test]
fn resources_that_share_a_list_share_the_answer() {
    let main = "locals {\nl = [1]\n}\nresource \"a_b\" \"c\" {\nit = local.l\n}\nresource \"a_b\" \"d\" {\nit = { a = local.l }.a\n}\n";
    Scene::new(&[("main.tf", main)]).with_module(".", |module| {
        let (at, snippet) = module.it();
        let other = At { offset: main.rfind("it =").unwrap(), ..at };
        let known = module.values.arriving(at, &snippet);
        assert!(Rc::ptr_eq(&known, &module.values.arriving(other, &snippet)));
        assert!(Rc::ptr_eq(&known, &module.values.arriving(other, &Snippet::parse("{ a = local.l }.a").unwrap())));
    });
}

#[test]
fn json_and_override_files_are_part_of_the_module() {
    let main = r#"{"locals": {"m": {"k": "a"}}, "resource": {"a_b": {"c": {"for_each": "${local.m}", "it": "${each.value}"}}}}"#;
    assert_eq!(Scene::new(&[("main.tf.json", main)]).arriving("."), ["\"a\" main.tf.json"]);
    let over = "resource \"a_b\" \"c\" {\nfor_each = { k = \"b\" }\n}\n";
    assert_eq!(Scene::new(&[("main.tf.json", main), ("override.tf", over)]).arriving("."), ["\"b\" override.tf"]);
}

#[test]
fn what_needs_no_module_is_worked_out() {
    let parse = |text| Snippet::parse(text).unwrap();
    assert_eq!(constant(&parse("{ a = [1 + 1.5, null] }")), Some(serde_json::json!({ "a": [2.5, null] })));
    assert_eq!(constant(&parse("var.x")), None);
    for (text, simpler) in
        [("1==1 ? (a) : b", "a"), ("! ( !a)", "a"), ("\"${\"a\"}-${b}\"", "\"a-${b}\""), ("-(-a)", "-(-a)")]
    {
        assert_eq!(simplified(parse(text)).text(), simpler);
    }
}

#[test]
fn a_function_that_hides_a_value_is_named() {
    let why = |value: &str| possible("", &format!("it = {value}")).gave_up().map(String::from);
    assert_eq!(why("csvdecode(\"a\")[*].a").unwrap(), "`csvdecode()` is not evaluated");
    assert_eq!(why("[matchkeys([\"low\"], [1], [1])[0]]").unwrap(), "`matchkeys()` is not evaluated");
    assert_eq!(why("matchkeys(cloud_pool.main.a, [1], [1])"), None);
    assert_eq!(why("pathexpand(\"~\")"), None);
}

#[test]
fn a_variable_file_that_cannot_be_read_is_named() {
    let main = variable("") + &resource("it = var.x");
    let why = |scene: &Scene| {
        scene.with_module(".", |module| {
            let (at, snippet) = module.it();
            module.values.arriving(at, &snippet).gave_up().map(String::from)
        })
    };
    let expected = |name| Some(format!("{name}, which may set `var.x`, is missing or does not parse"));
    for name in ["terraform.tfvars", "prod.tfvars"] {
        assert_eq!(why(&Scene::new(&[("main.tf", &main), (name, "x = secret y")])), expected(name));
    }
    let mut scene = Scene::new(&[("main.tf", &main)]);
    assert_eq!(why(&scene), None);
    scene.variables.files.push("absent.tfvars".into());
    assert_eq!(why(&scene), expected("absent.tfvars"));
}

#[test]
fn a_provider_may_mark_any_attribute_that_does_not_identify_its_resource() {
    let may_be = |value: &str| possible("", &format!("it = {value}")).may_be_sensitive();
    for value in [
        "cloud_pool.main.base64",
        "upper(cloud_pool.main.a[0].name)",
        "jsonencode(cloud_pool.main)",
        "merge(cloud_pool.main, {}).a",
        "[for v in cloud_pool.main : v]",
    ] {
        assert!(may_be(value), "{value}");
    }
    assert!(!may_be("upper(cloud_pool.main.id)") && !may_be("\"a\""));
}
