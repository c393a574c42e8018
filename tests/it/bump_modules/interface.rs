//! `module-interface`.

use super::{NET, bump, estate, release};
use crate::support::{calls, module};

const OLD: &str = r#"
variable "kept" {}
variable "gone" { default = 1 }
variable "unused" { default = 1 }
variable "later" { default = 1 }
output "id" { value = 1 }
output "old" { value = 1 }
output "unread" { value = 1 }
"#;
const NEW: &str = r#"
variable "kept" {}
variable "later" {}
variable "optional" { default = null }
output "id" { value = 1 }
"#;

const CALLER: &str = r#"module "m" {
  source     = "acme/net/aws"
  version    = "1.0.0"
  for_each   = toset(["a"])
  depends_on = []
  kept       = 1
  gone       = 2
}
locals {
  all  = module.m
  fine = [module.m["a"].id, module.other.old, "module.m.old"]
  a    = "x${module.m["a"].old}"
  b    = [for m in module.m : m.old]
  c    = values(local.all)[*].old
  d    = module.m["a"]["old"]
}
"#;

#[test]
fn each_mismatch_is_an_error_at_its_line_and_only_force_raises_that_call() {
    let fitting = |version| {
        format!("module \"other\" {{\n  source = \"{NET}\"\n  version = \"{version}\"\n  kept = 1\n  later = 1\n}}\n")
    };
    let (sandbox, registry) = estate(&[("a/main.tf", CALLER), ("b/main.tf", &fitting("1.0.0"))]);
    release(&registry, NET, "1.0.0", OLD);
    release(&registry, NET, "1.1.0", NEW);
    let expected = [2, 7, 12, 13, 14, 15].map(|line| format!("module-interface a/main.tf:{line}"));
    let run = bump(&sandbox, "--modules").exits(1);
    assert_eq!(run.findings(), expected);
    run.says("acme/net/aws 1.1.0 requires the input `later`").says("has no input `gone`").says("has no output `old`");
    assert_eq!([sandbox.read("a/main.tf"), sandbox.read("b/main.tf")], [CALLER.to_owned(), fitting("1.1.0")]);

    assert_eq!(bump(&sandbox, "--modules --force").exits(1).findings(), expected);
    assert_eq!(sandbox.read("a/main.tf"), CALLER.replace("1.0.0", "1.1.0"));
}

#[test]
fn a_required_version_counts_at_any_depth_and_against_every_root() {
    let engine = |constraint| format!("terraform {{\n  required_version = \"{constraint}\"\n}}\n");
    let (sandbox, registry) = estate(&[
        ("a/main.tf", &(engine(">= 1.0") + &calls("../lib"))),
        ("b/main.tf", &(engine("~> 1.3.0") + &calls("../lib"))),
        ("lib/main.tf", &module("m", NET, "1.0.0")),
    ]);
    release(&registry, NET, "1.0.0", &engine(">= 0.13"));
    registry.publish_module(NET, "1.1.0", &[("main.tf", &calls("./inner")), ("inner/main.tf", &engine(">= 1.5.7"))]);
    let run = bump(&sandbox, "--modules").exits(1).says("`>= 1.5.7`").says("`~> 1.3.0` (b/main.tf:2)");
    assert_eq!((run.findings(), run.list("changed").len()), (vec!["module-interface lib/main.tf:2".to_owned()], 0));
    sandbox.write("b/main.tf", engine("~> 1.3") + &calls("../lib"));
    assert_eq!(bump(&sandbox, "--modules").exits(0).list("changed"), ["lib/main.tf"]);
}
