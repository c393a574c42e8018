//! A fix writes only what the engines take.

use super::support::{Upgrade, pool, row};
use crate::{
    model::{core_constraint::CoreConstraint, engine::Engine},
    plan::breaking::engine_limits::{EngineLimit, Releases},
};

/// Whether the fix is made. If it is not, the code has to be as it was.
fn is_fixed(keys: &str, engine: Engine, releases: fn(Vec<CoreConstraint>) -> Releases, constraint: &str) -> bool {
    let code = pool("old = var.a") + "provider \"cloud\" {}\nlocals {\n  a = cloud_pool.main.old\n}\n";
    let limit =
        EngineLimit { engine, releases: releases(vec![constraint.parse().unwrap()]), reason: "it is old".into() };
    let outcome = Upgrade { limits: vec![limit], ..row("breaking", keys) }.run(&[("main.tf", &code)]);
    let is_fixed = outcome.scene.read("main.tf") != code;
    assert_eq!(outcome.words().contains("and it is old"), !is_fixed, "{}", outcome.words());
    is_fixed
}

#[test]
fn each_block_and_function_has_its_first_release() {
    let import = "retype = 'cloud_group'\nimport = 'old.old'";
    let moved = "retype = 'cloud_group'\nmoved = true";
    let function = "path = 'old'\nonly = 'read'\nread = 'one(self.new)'";
    for (keys, engine, too_old, first) in [
        (import, Engine::Terraform, "1.6.6", "1.7.0"),
        (import, Engine::Tofu, "1.9.4", "1.10.0"),
        (moved, Engine::Terraform, "~> 1.7.0", "1.8.0"),
        (moved, Engine::Tofu, "< 1.10", ">= 1.0"),
        (function, Engine::Terraform, "0.14.11", "0.15.0"),
    ] {
        assert!(!is_fixed(keys, engine, Releases::Newest, too_old), "{keys} {too_old}");
        assert!(is_fixed(keys, engine, Releases::Newest, first), "{keys} {first}");
    }
    assert!(!is_fixed(moved, Engine::Terraform, Releases::Oldest, ">= 1.0"));
    assert!(is_fixed(moved, Engine::Terraform, Releases::Oldest, ">= 1.8"));
}
