//! The providers that new releases ask for, and the lock files that follow them.

use super::{NET, bump, estate, release, steps};
use crate::support::{LOCK, Sandbox, engines, module, needs, registry::Registry, requires, server::Response};

const DEMO: &str = "acme/demo";

/// Locked to demo 1.0.0 and `gone` for two platforms, with newer releases of everything out.
fn locked(own: &str) -> (Sandbox, Registry) {
    let (sandbox, registry) = estate(&[("main.tf", &(module("m", NET, "1.0.0") + own))]);
    let with = |demo: &str, other: &str| {
        requires(&format!(
            "demo = {{ source = \"{DEMO}\", version = \"{demo}\" }}\n{other} = {{ source = \"acme/{other}\" }}"
        ))
    };
    release(&registry, NET, "1.0.0", &with(">= 1.0", "gone"));
    ["acme/demo", "acme/gone", "acme/new", "acme/other"].iter().for_each(|source| registry.publish(source, "1.0.0"));
    sandbox.run("lock --platform linux_amd64,darwin_arm64").exits(0);
    registry.publish_all(DEMO, &["1.5.0", "1.6.0", "2.0.0"]);
    registry.publish("acme/other", "1.1.0");
    release(&registry, NET, "1.1.0", &with(">= 0.9", "gone"));
    release(&registry, NET, "1.2.0", &with(">= 1.5", "new"));
    release(&registry, NET, "1.3.0", &with(">= 2.0", "new"));
    (sandbox, registry)
}

#[test]
fn a_lock_file_changes_only_where_the_release_needs_it_and_keeps_its_platforms() {
    let (sandbox, _registry) = locked(&needs("acme/other", "~> 1.0"));
    let run = bump(&sandbox, "--modules").exits(0).says("the root . has 1.0.0, so that takes --major");
    assert_eq!((steps(&run), run.rules()), (vec!["1.0.0 1.2.0".to_owned()], vec!["left-behind".to_owned()]));
    assert_eq!(sandbox.locked("."), ["acme/demo 1.6.0", "acme/new 1.0.0", "acme/other 1.0.0"]);
    assert_eq!(sandbox.read(LOCK).split("\nprovider ").nth(1).unwrap().matches("h1:").count(), 2);
    bump(&sandbox, "--modules --major").exits(0);
    assert_eq!(sandbox.locked(".")[0], "acme/demo 2.0.0");
}

#[test]
fn the_roots_own_constraint_holds_a_module_at_the_newest_release_that_fits() {
    let (sandbox, _registry) = locked(&needs(DEMO, "~> 1.0.0"));
    let before = sandbox.read(LOCK);
    let run = bump(&sandbox, "--modules --major")
        .exits(0)
        .says("1.3.0 needs acme/demo `>= 2.0.0`")
        .says("`~> 1.0.0` (main.tf:7)");
    assert_eq!(steps(&run), ["1.0.0 1.1.0"]);
    assert_eq!(sandbox.read(LOCK), before.replace(">= 1.0.0, ", ">= 0.9.0, "));
}

#[test]
fn a_call_stays_if_its_lock_file_cannot_follow_or_its_root_was_not_read_in_full() {
    let (sandbox, registry) = locked("");
    let before = sandbox.snapshot();
    registry.respond("/files/acme/demo/1.6.0/linux_amd64.zip", [Response::bytes(&b"not the package"[..])]);
    bump(&sandbox, "--modules").exits(1).says("could not follow");
    assert!(sandbox.snapshot() == before);

    sandbox.append("main.tf", &module("private", "s3::https://s3.example.com/a/b.zip", ""));
    let run = bump(&sandbox, "--modules").exits(0).says("not all that the root . runs was read");
    assert_eq!((steps(&run), &sandbox.snapshot()[LOCK]), (vec!["1.0.0 1.1.0".to_owned()], &before[LOCK]));
}

#[test]
fn modules_that_can_only_move_together_do() {
    let file = |version| module("a", NET, version) + &module("b", "acme/dns/aws", version);
    let (sandbox, registry) = estate(&[("main.tf", &file("1.0.0"))]);
    registry.publish_all(DEMO, &["1.0.0", "2.0.0"]);
    for source in [NET, "acme/dns/aws"] {
        release(&registry, source, "1.0.0", &needs(DEMO, "~> 1.0"));
        release(&registry, source, "2.0.0", &needs(DEMO, "~> 2.0"));
    }
    assert!(bump(&sandbox, "--module acme/net/aws --major").exits(0).list("changed").is_empty());
    bump(&sandbox, "--modules --major").exits(0);
    assert_eq!(sandbox.read("main.tf"), file("2.0.0"));
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_engine_takes_the_result_with_a_read_only_lock_file() {
    let (mut sandbox, _registry) = locked(&needs("acme/other", "~> 1.0"));
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.shell("terraform init").exits(0);
    bump(&sandbox, "--modules --major").exits(0);
    sandbox.shell("terraform init -lockfile=readonly").exits(0).says("acme/net/aws 1.3.0").says("acme/demo v2.0.0");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn verify_puts_back_a_call_whose_new_release_would_replace_a_resource() {
    let (mut sandbox, registry) = estate(&[("main.tf", &module("m", NET, "1.0.0"))]);
    sandbox.use_engine(engines::TERRAFORM);
    registry.publish_plugin("hashicorp/random", "2.3.0", &engines::random_plugin());
    let pet = |length| format!("resource \"random_pet\" \"a\" {{\n  length = {length}\n}}\n");
    release(&registry, NET, "1.0.0 1.1.0", &pet(2));
    release(&registry, NET, "2.0.0", &pet(3));
    sandbox.shell("terraform init; terraform apply -auto-approve").exits(0);
    assert_eq!(steps(&sandbox.run("bump --modules --verify --format json").exits(0)), ["1.0.0 1.1.0"]);
    assert_eq!(steps(&sandbox.run("bump --modules --major --verify --format json").exits(1)), ["1.1.0 1.1.0"]);
    assert_eq!(sandbox.read("main.tf"), module("m", NET, "1.1.0"));
}
