//! Retiring the `template` provider.

use std::fs;

use crate::support::{LOCK, Sandbox, calls, data, engines, module, requires};

const INLINE: &str = "data \"template_file\" \"a\" {\n  template = \"x\"\n}\n";

fn with_sample(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_in(&data(&format!("templates/{name}")), ".");
    sandbox
}

#[test]
fn the_fixed_code_reads_well_and_needs_the_provider_no_more() {
    let sandbox = with_sample("same");
    assert_eq!(sandbox.upgrade("--fix").exits(0).rules(), [""; 0]);
    assert_eq!(sandbox.read("main.tf"), fs::read_to_string(data("templates/same.after.tf")).unwrap());
    assert!(!sandbox.read("child/main.tf").contains("template_file"));
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_text_is_that_of_the_real_provider_byte_for_byte() {
    let mut sandbox = with_sample("same");
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.use_providers(&["template-2.2.0", "cloudinit-2.3.7"]);
    let render = "terraform init >&2; terraform apply -auto-approve >&2; terraform output -json all";
    let before = sandbox.shell(render).exits(0).json();
    assert_eq!(before[0], "name=web\r\nport=8080 é ${literal} 100%\non\n\"8080\"\n");

    sandbox.upgrade("--fix").exits(0).says("the next `terraform apply` drops them");
    assert_eq!(sandbox.shell(render).exits(0).json(), before);
    sandbox.shell("terraform init").exits(0);
    assert!(!sandbox.read(LOCK).contains("template") && !sandbox.read("terraform.tfstate").contains("template_"));
}

#[test]
fn what_might_render_otherwise_is_left_with_its_reason_and_keeps_the_requirement() {
    let sandbox = with_sample("left");
    let before = sandbox.read("main.tf");
    assert_eq!(
        reasons(&sandbox),
        [
            "the text of its template is computed",
            "its template file was not found",
            "its template calls `substr`, which the engine may work out differently",
            "its template names `b`, which `vars` lacks",
            "a local value cannot have its `depends_on`",
            "main.tf:35 uses more of it than `rendered`",
            "it is a managed resource, which the plan would then destroy",
            "one of its `vars` is sensitive, and a local value would be so too, which `rendered` is not",
            "a `content_type` may be empty, which `cloudinit_config` rejects",
        ]
    );
    assert_eq!(sandbox.read("main.tf"), before);
    assert!(sandbox.read("versions.tf").contains("hashicorp/template"));
}

fn reasons(sandbox: &Sandbox) -> Vec<String> {
    let findings = sandbox.upgrade("--fix").exits(0).list("findings");
    let left = findings.iter().filter(|finding| finding["rule"] == "legacy-expression");
    left.map(|finding| finding["message"].as_str().unwrap().split_once(": ").unwrap().1.to_owned()).collect()
}

#[test]
fn a_sensitive_value_keeps_its_template_by_whatever_way_it_comes() {
    let secret = "variable \"token\" {\n  sensitive = true\n}\n";
    let takes = |value: &str| INLINE.replace("\"x\"", &format!("\"$${{a}}\"\n  vars = {{ a = {value} }}"));
    let call = "module \"m\" {\n  source = \"./m\"\n  a = { b = var.token, c = 1 }\n}\n";
    let in_child = |value| "variable \"a\" {}\n".to_owned() + &takes(value);
    let sandbox = Sandbox::with(&[
        ("local/main.tf", &format!("{secret}locals {{\n  a = upper(var.token)\n}}\n{}", takes("local.a"))),
        (
            "attribute/main.tf",
            &("resource \"random_password\" \"p\" {}\n".to_owned() + &takes("random_password.p.result")),
        ),
        ("caller/main.tf", &format!("{secret}{call}")),
        ("caller/m/main.tf", &in_child("var.a.b")),
        ("beside/main.tf", &format!("{secret}{call}")),
        ("beside/m/main.tf", &in_child("var.a.c")),
    ]);
    let reasons = reasons(&sandbox);
    assert!(reasons.len() == 3 && reasons.iter().all(|reason| reason.contains("is sensitive")), "{reasons:?}");
    assert!(!sandbox.read("beside/m/main.tf").contains("template_file"));
}

#[test]
fn an_attribute_that_a_provider_may_mark_does_not_make_the_text_sensitive() {
    let vars = "\"$${a}$${b}\"\n  vars = { a = random_bytes.r.base64, b = random_bytes.r.id }";
    let main = "resource \"random_bytes\" \"r\" {}\n".to_owned() + &INLINE.replace("\"x\"", vars);
    let sandbox = Sandbox::with(&[("main.tf", &main)]);
    assert!(reasons(&sandbox).is_empty());
    let text = "\"${try(nonsensitive(random_bytes.r.base64), random_bytes.r.base64)}${random_bytes.r.id}\"";
    assert!(sandbox.read("main.tf").contains(text), "{}", sandbox.read("main.tf"));
}

#[test]
fn a_test_follows_the_fix_or_keeps_the_data_source() {
    let run = |inside: &str| {
        format!("run \"r\" {{\n{inside}  assert {{\n    condition = data.template_file.a.rendered == \"x\"\n  }}\n}}\n")
    };
    let sandbox = Sandbox::with(&[
        ("a/main.tf", INLINE),
        ("a/tests/t.tftest.hcl", &run("")),
        ("b/main.tf", INLINE),
        ("b/t.tftest.hcl", "mock_provider \"template\" {}\n"),
        ("c/main.tf", INLINE),
        ("c/t.tftest.hcl", "override_data {\n  target = data.template_file.a\n}\n"),
        ("d/main.tf", &calls("./m")),
        ("d/m/main.tf", INLINE),
        ("d/t.tftest.hcl", &run("  module {\n    source = \"./m\"\n  }\n")),
    ]);
    assert_eq!(
        reasons(&sandbox),
        [
            "b/t.tftest.hcl mocks the provider",
            "c/t.tftest.hcl:2 uses more of it than `rendered`",
            "d/t.tftest.hcl, a test of another module, names it"
        ]
    );
    assert!(sandbox.read("a/tests/t.tftest.hcl").contains("condition = local.a == \"x\""));
}

#[test]
fn a_requirement_stays_for_code_below_that_keeps_the_provider_or_was_not_read() {
    let entry = requires("template = { source = \"hashicorp/template\" }");
    let sandbox = Sandbox::with(&[
        ("kept/main.tf", &(entry.clone() + INLINE + &calls("./child"))),
        ("kept/child/main.tf", &INLINE.replace("\"x\"", "var.text")),
        ("unread/main.tf", &(entry.clone() + INLINE + &module("m", "acme/net/aws", "1.0.0"))),
        ("free/main.tf", &(entry + INLINE)),
    ]);
    sandbox.upgrade("--fix").exits(0);
    for (root, is_kept) in [("kept", true), ("unread", true), ("free", false)] {
        let code = sandbox.read(&format!("{root}/main.tf"));
        assert_eq!((code.contains("hashicorp/template"), code.contains("template_file")), (is_kept, false), "{root}");
    }
}
