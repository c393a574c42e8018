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
