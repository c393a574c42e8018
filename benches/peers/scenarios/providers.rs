//! Asking a registry for providers.

use std::time::Duration;

use super::measure::{EACH_MODULE, Outcome, Scenario, faster, time};
use crate::support::{
    Sandbox, engines, needs,
    registry::{PLATFORMS, Registry, zip},
    requires,
};

pub const SCENARIOS: &[Scenario] = &[("online", online), ("lock", lock)];

fn online() -> Outcome {
    let sandbox = Sandbox::new();
    let registry = Registry::public(&sandbox);
    for index in 0..50 {
        sandbox.write(&format!("r{index}/main.tf"), needs(&format!("acme/p{index}"), "~> 1.0"));
        registry.list(&format!("acme/p{index}"), &["1.0.0"]);
    }
    registry.delay(Duration::from_millis(100));
    let trips = time(&sandbox, 5, "rm -rf ../home/.cache", "exec $PROVUP check", 0) / 0.1;
    (format!("{trips:.1} round trips (target under 8)"), trips < 8.0)
}

fn lock() -> Outcome {
    let mut sandbox = Sandbox::new();
    sandbox.use_engine(engines::TERRAFORM);
    let registry = Registry::public(&sandbox);
    for name in ["a", "b", "c"] {
        let package = |platform| {
            (
                platform,
                zip(&[(&format!("terraform-provider-{name}"), format!("{platform:16}").repeat(1 << 16).as_bytes())]),
            )
        };
        registry.publish_zips(&format!("acme/{name}"), "1.0.0", &PLATFORMS.map(package));
    }
    let code = requires(&["a", "b", "c"].map(|name| format!("{name} = {{ source = \"acme/{name}\" }}")).join("\n"));
    (0..20).for_each(|index| sandbox.write(&format!("r{index}/main.tf"), &code));
    registry.delay(Duration::from_millis(20));
    let (reset, platforms) = ("rm -rf ../home/.cache ./*/.terraform.lock.hcl", PLATFORMS.join(" -platform="));
    let theirs = time(
        &sandbox,
        1,
        reset,
        &format!("{EACH_MODULE} terraform -chdir=\"${{file%/*}}\" providers lock -platform={platforms}; done"),
        0,
    );
    let written = sandbox.snapshot();
    let ours = time(&sandbox, 5, reset, &format!("exec $PROVUP lock --platform {}", PLATFORMS.join(",")), 0);
    assert!(sandbox.snapshot() == written, "the lock files differ");
    faster(ours, theirs, 40.0)
}
