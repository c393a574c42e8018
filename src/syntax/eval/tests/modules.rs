//! Sources and versions that are built from variables and locals.

use super::support::{argument, code, with_root};
use crate::syntax::{
    eval::{Budget, Cause, File, Input, Marks, VariableFile},
    hcl::node::Dialect,
};

fn source(declaration: &str, expression: &str, input: Option<Input>) -> Result<String, Cause> {
    let main = format!("variable \"x\" {{\n{declaration}\n}}\nmodule \"m\" {{\nsource = {expression}\n}}\n");
    with_root(&[("main.tf", &main)], input, |root| {
        argument(root, "m", "source").unwrap().string().map_err(|fault| fault.cause())
    })
}

fn from_file(name: &str, text: &str) -> Option<Input> {
    VariableFile::parse(&File::new(name, text.as_bytes(), Dialect::of(name))).unwrap().input("x", &Budget::default())
}

#[test]
fn text_for_a_variable_is_read_as_its_type_says() {
    for (declaration, expression, text, expected) in [
        ("", "var.x", "\"b\"", Ok("\"b\"")),
        ("default = [\"a\"]", "var.x[0]", "[\"b\"]", Err(Cause::Invalid)),
        ("type = any", "var.x", "\"b\"", Ok("b")),
        ("type = any", "var.x", "b", Err(Cause::Invalid)),
        ("type = number", "var.x", "2.10", Ok("2.1")),
        ("type = bool", "var.x", "1", Ok("true")),
        ("type = map(string)", "var.x.a", "{ a = 1 }\n", Ok("1")),
        ("type = list(string)", "var.x[0]", "[lower(\"B\")]", Err(Cause::Invalid)),
    ] {
        let input = Some(Input::Text(text.into()));
        assert_eq!(source(declaration, expression, input), expected.map(String::from), "{declaration}");
    }
}

#[test]
fn a_default_applies_when_nothing_is_given() {
    assert_eq!(source("", "var.x", None), Err(Cause::Unset));
    assert_eq!(source("type = object({ p = optional(string, \"b\") })\ndefault = {}", "var.x.p", None).unwrap(), "b");
    assert_eq!(source("type = set(string)\ndefault = [\"b\", \"a\"]", "tolist(var.x)[0]", None).unwrap(), "a");
    let null = || from_file("a.tfvars", "x = null");
    assert_eq!(source("default = \"a\"\nnullable = false", "var.x", null()).unwrap(), "a");
    assert_eq!(source("default = \"a\"", "var.x == null", null()).unwrap(), "true");
}

#[test]
fn strings_in_a_json_variable_file_are_no_templates() {
    assert_eq!(source("", "var.x[0]", from_file("a.tfvars.json", r#"{"x": ["${b}"]}"#)).unwrap(), "${b}");
}

#[test]
fn json_and_override_files_count() {
    let main = r#"{"variable": {"x": {"type": "list(string)", "default": ["a"]}},
        "locals": [{"//": "", "l": {"${\"k\"}": "${var.x}"}}],
        "module": {"m": {"source": "./${local.l.k[0]}", "version": "1"}}}"#;
    let over = "variable \"x\" {\ndefault = [2]\n}\nmodule \"m\" {\nversion = null\n}\n";
    with_root(&[("main.tf.json", main), ("override.tf", over)], None, |root| {
        assert_eq!(argument(root, "m", "source").unwrap().string().unwrap(), "./2");
        assert!(argument(root, "m", "version").unwrap().is_null());
    });
}

#[test]
fn a_child_gets_its_values_and_their_sensitivity_from_the_call() {
    let main = "variable \"token\" {\ndefault = \"t\"\nsensitive = true\n}\nlocals {\nt = var.token\n}\n\
        module \"m\" {\nsource = \"./k\"\na = local.t\nb = 1\nc = each.key\n}\n";
    let child = "variable \"a\" {}\nvariable \"b\" {}\nvariable \"c\" {}\n\
        module \"a\" {\nsource = var.a\n}\nmodule \"c\" {\nsource = var.c\n}\n\
        module \"b\" {\nsource = \"${var.b} ${path.module} ${path.root} ${terraform.workspace}\"\n}\n";
    with_root(&[("main.tf", main)], None, |root| {
        let child = root.called("m", code("k", &[("k/main.tf", child)]), Vec::new());
        let source = |call| argument(child, call, "source").unwrap();
        assert!(source("a").marks.has(Marks::SENSITIVE));
        assert_eq!(source("b").string().unwrap(), "1 k . default");
        assert!(!source("b").marks.has(Marks::SENSITIVE));
        assert_eq!(format!("{:?}", source("c").unknown().unwrap().place), "main.tf:12:5");
    });
}
