//! The arguments that a literal reaches.

use std::path::Path;

use super::support::{Scene, call, resource, variable};
use crate::{meaning::LiteralUses, model::edit::Span, os::memory::Memory};

/// The text of each argument that the `"low"` of the first file reaches.
fn uses(files: &[(&str, &str)]) -> Option<Vec<String>> {
    let scene = Scene::new(files);
    let model = scene.model();
    let start = files[0].1.find("\"low\"").unwrap();
    let groups = LiteralUses::new(&model).of(&Path::new(Memory::TOP).join(files[0].0), Span::new(start, start + 5))?;
    let text = |path: &Path| files.iter().find(|(name, _)| *name == &*scene.tree.shown(path)).unwrap().1;
    let all = groups.iter().flat_map(|group| group.iter());
    let mut texts: Vec<_> = all.map(|it| text(&it.path)[it.span.start..it.span.end].to_owned()).collect();
    texts.sort();
    Some(texts)
}

#[test]
fn a_literal_may_change_only_if_nothing_but_arguments_takes_it() {
    let with = |body: &str, more: &str| {
        let main = format!("locals {{\no = {{ a = \"low\", b = 1 }}\n}}\n{}{more}", resource(body));
        uses(&[("main.tf", &main)])
    };
    assert_eq!(with("it = local.o.a\nother = upper(local.o.b)", "").unwrap(), ["local.o.a"]);
    assert_eq!(with("it = [for v in local.o : v]\nn = length(local.o)", "").unwrap(), ["[for v in local.o : v]"]);
    assert_eq!(with("for_each = local.o\nit = each.value", "").unwrap(), ["each.value"]);
    assert_eq!(with("it = local.o.a != null ? local.o.a : 1", "").unwrap().len(), 1);
    for body in [
        "it = local.o.a == \"a\"",
        "it = \"a-${local.o.a}\"",
        "it = jsonencode(local.o)",
        "it = { a = 1 }[local.o.a]",
        "for_each = toset([local.o.a])",
    ] {
        assert_eq!(with(body, ""), None, "{body}");
    }
    assert_eq!(with("", "output \"o\" {\nvalue = local.o\n}\n"), None);
    assert_eq!(with("", &call("acme/a/b", "x = local.o.a")), None);
}

#[test]
fn a_literal_of_a_variable_file_is_followed_into_the_modules_below() {
    let root = variable("") + &call("./m", "x = { a = var.x }");
    let with = |declaration: &str| {
        let module = variable(declaration) + &resource("it = var.x.a");
        uses(&[("terraform.tfvars", "x = \"low\""), ("main.tf", &root), ("m/main.tf", &module)])
    };
    assert_eq!(with("type = object({ a = string })").unwrap(), ["var.x.a"]);
    assert_eq!(with("validation {\ncondition = contains([\"a\"], var.x.a)\n}"), None);
}

#[test]
fn a_literal_that_decides_the_order_or_size_of_a_set_may_not_change() {
    let with = |value: &str| {
        let locals = "locals {\nl = [\"low\", \"high\"]\ns = toset(local.l)\n}\n".to_owned();
        uses(&[("main.tf", &(locals + &resource(&format!("it = {value}"))))])
    };
    for value in [
        "tolist(local.s)[1]",
        "tolist(toset(local.l))",
        "[for t in local.s : t]",
        "local.s[*]",
        "flatten([local.s])",
        "length(local.s)",
        "distinct(local.l)",
        "sort(local.l)[0]",
    ] {
        assert_eq!(with(value), None, "{value}");
    }
    for value in ["local.s", "tolist(local.l)", "length(local.s) > 0 ? local.s : null"] {
        assert_eq!(with(value).unwrap(), [value]);
    }
    let main = "locals {\nl = [\"low\", \"high\"]\n}\n".to_owned() + &call("./m", "x = toset(local.l)");
    let passed = |kind| uses(&[("main.tf", &main), ("m/main.tf", &(variable(kind) + &resource("it = var.x")))]);
    assert_eq!(passed("type = list(string)"), None);
    assert_eq!(passed("type = set(string)").unwrap(), ["var.x"]);
}

#[test]
fn a_call_that_is_switched_off_today_may_look_at_a_literal() {
    let with = |default: bool, body: &str| {
        let main =
            "locals {\nt = \"low\"\n}\n".to_owned() + &variable(&format!("default = {default}")) + &call("./m", body);
        uses(&[("main.tf", &main), ("m/main.tf", &(variable("") + &resource("it = var.x")))])
    };
    for body in ["count = var.x ? 1 : 0\nx = local.t", "x = var.x ? local.t : \"a\""] {
        assert_eq!(with(false, body), None, "{body}");
        assert_eq!(with(true, body).unwrap(), ["var.x"], "{body}");
    }
}
