//! The places that read a resource.

use super::support::{Scene, call, resource, variable};
use crate::meaning::{index::Index, mention::Mention, references};

/// `file: path` for each, with `?` if something else may arrive there, and `^` if another module declares the resource.
fn mentions(files: &[(&str, &str)], path: &str) -> Vec<String> {
    Scene::new(files).with_module(path, |module| {
        let found = references::find(&Index::new(&module.parsed, module.parsed.len()), &module.values);
        assert!(found.unread.is_empty());
        let show = |it: &Mention| {
            let marks =
                [(!it.is_certain, "?"), (it.subject.is_none(), "^")].map(|(is, mark)| if is { mark } else { "" });
            format!("{}: {}{}", module.files[it.file].name, it.path(it.hops.len() - 1).join("."), marks.concat())
        };
        found.mentions.iter().map(show).collect()
    })
}

#[test]
fn a_resource_is_followed_through_objects_loops_and_functions() {
    let many = "resource \"cloud_pool\" \"many\" {\nfor_each = var.x\n}\n";
    let code = variable("") + &resource("") + many + "locals {\no = { db = cloud_pool.main, id = 1 }\n}\n";
    for (value, expected) in [
        ("cloud_pool.main.a[0].b", Some("a.b")),
        ("cloud_pool.many.key.a", Some("a")),
        ("local.o.db.a", Some("a")),
        ("local.o[\"db\"][\"a\"]", Some("a")),
        ("local.o.id", None),
        ("merge(local.o, { b = 1 }).db.a", Some("a")),
        ("merge(cloud_pool.main, { b = 1 }).a", Some("a")),
        ("merge(cloud_pool.main, { b = 1 }).b", None),
        ("merge({ a = 1 }, cloud_pool.main).a", Some("a?")),
        ("{ for k, v in cloud_pool.main : k => v }.a", Some("a?")),
        ("cloud_pool.main[lower(\"A\")]", Some("a?")),
        ("lookup(cloud_pool.main, lower(\"A\"), null)", Some("a?")),
        ("cloud_pool.many[lower(\"A\")]", None),
        ("[for p in merge(cloud_pool.many, cloud_pool.many) : p.a]", Some("a")),
        ("[for p in [for q in cloud_pool.many : { q = q }] : p.q.a]", Some("a")),
        ("values(cloud_pool.many)[*].a", Some("a")),
        ("one(values(cloud_pool.many)).a", Some("a")),
        ("lookup(local.o.db, \"a\", null)", Some("a")),
        ("try(cloud_pool.many[\"k\"], null).a", Some("a")),
        ("(var.x ? cloud_pool.main : { a = 1 }).a", Some("a?")),
        ("[for cloud_pool in var.x : cloud_pool.main.a]", None),
    ] {
        let main = format!("{code}output \"o\" {{\nvalue = {value}\n}}\n");
        let expected = Vec::from_iter(expected.map(|path| format!("main.tf: {path}")));
        assert_eq!(mentions(&[("main.tf", &main)], "."), expected, "{value}");
    }
}

#[test]
fn a_resource_is_followed_through_outputs_and_inputs() {
    let giver = resource("") + "output \"pool\" {\nvalue = cloud_pool.main\n}\n";
    let main = "module \"g\" {\nsource = \"./g\"\n}\nlocals {\na = module.g.pool.a\n}\n".to_owned()
        + &call("./m", "x = module.g.pool");
    let taker = |declaration| variable(declaration) + "locals {\nb = var.x.b\n}\n";
    let files = [("main.tf", &*main), ("g/main.tf", &giver), ("m/main.tf", &taker(""))];
    assert_eq!(mentions(&files, "."), ["main.tf: a^"]);
    assert_eq!(mentions(&files, "m"), ["main.tf: b^"]);
    assert_eq!(
        mentions(&[files[0], files[1], ("m/main.tf", &taker("type = object({ b = string })"))], "m"),
        ["main.tf: b?^"]
    );
    let other = call("../m", "x = { b = 1 }");
    assert_eq!(mentions(&[&files[..], &[("other/main.tf", &*other)]].concat(), "m"), ["main.tf: b?^"]);
}

#[test]
fn a_test_reads_the_module_that_it_runs() {
    let main = resource("") + "output \"pool\" {\nvalue = cloud_pool.main\n}\n";
    let run =
        |module: &str, condition: &str| format!("run \"r\" {{\n{module}\nassert {{\ncondition = {condition}\n}}\n}}\n");
    let test =
        run("", "cloud_pool.main.a && output.pool.b") + &run("module {\nsource = \"./setup\"\n}", "cloud_pool.main.c");
    let files = [("main.tf", &*main), ("setup/main.tf", &main), ("tests/a.tftest.hcl", &test)];
    assert_eq!(mentions(&files, "."), ["a", "b", "c^"].map(|path| format!("tests/a.tftest.hcl: {path}")));
}

#[test]
fn a_long_chain_of_locals_is_followed() {
    let lines: String = (0..2000).map(|number| format!("l{} = local.l{number}\n", number + 1)).collect();
    let main = resource("") + &format!("locals {{\nl0 = cloud_pool.main\n{lines}a = local.l2000.a\n}}\n");
    assert_eq!(mentions(&[("main.tf", &main)], "."), ["main.tf: a"]);
}

#[test]
fn a_test_reads_the_outputs_of_an_earlier_run() {
    let main = resource("") + "output \"pool\" {\nvalue = cloud_pool.main\n}\n";
    let test = "run \"a\" {}\nrun \"b\" {\nassert {\ncondition = run.a.pool.size\n}\n}\n";
    assert_eq!(mentions(&[("main.tf", &main), ("a.tftest.hcl", test)], "."), ["a.tftest.hcl: size"]);
}

#[test]
fn the_type_of_a_variable_reads_the_attributes_that_it_requires() {
    let with = |value: &str, kind: &str| {
        let main = resource("") + &call("./m", &format!("x = {value}"));
        mentions(&[("main.tf", &main), ("m/main.tf", &variable(&format!("type = {kind}")))], ".")
    };
    assert_eq!(with("cloud_pool.main", "object({ a = number, b = optional(number) })"), ["main.tf: a?"]);
    assert_eq!(with("{ k = [cloud_pool.main] }", "map(list(object({ a = number })))"), ["main.tf: a?"]);
    assert_eq!(with("{ a = cloud_pool.main.b }", "object({ a = number })"), ["main.tf: b"]);
    assert!(with("cloud_pool.main", "any").is_empty());
}
