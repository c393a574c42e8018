//! Unpublished plugins in `upgrade`.

use crate::support::{Sandbox, engines, needs, registry::Registry, requires, uses};

const MAP: &str = "--map secret=tweag.io/tweag/secret";
pub const MACH_O: &[u8] = b"\xcf\xfa\xed\xfe\x0c\0\0\x01";

fn laid_out(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .files_in("")
        .into_iter()
        .filter_map(|path| Some(path.split_once("terraform.d/plugins/tweag.io/tweag/secret/")?.1.to_owned()))
        .collect()
}

#[test]
fn a_mapped_plugin_is_copied_for_every_platform_and_the_old_files_stay() {
    let sandbox = Sandbox::with(&[
        ("m.tf", &(uses("secret") + &uses("aws"))),
        (".terraform/plugins/linux_amd64/terraform-provider-aws_v2.0.0_x4", "aws"),
    ]);
    sandbox.write("terraform.d/plugins/linux_amd64/terraform-provider-secret_v1.1.0_x4", "linux");
    sandbox.write("terraform-provider-secret_v1.0.0", MACH_O);
    let before = sandbox.snapshot();
    sandbox.run(&format!("upgrade --offline --dry-run {MAP}")).exits(0).says("Would copy 2 plugins");
    assert!(sandbox.snapshot() == before);

    assert!(sandbox.upgrade(MAP).exits(0).findings().is_empty());
    assert_eq!(
        laid_out(&sandbox),
        [
            "1.0.0/darwin_arm64/terraform-provider-secret_v1.0.0",
            "1.1.0/linux_amd64/terraform-provider-secret_v1.1.0_x4"
        ]
    );
    assert_eq!(
        sandbox.mode("terraform.d/plugins/tweag.io/tweag/secret/1.1.0/linux_amd64/terraform-provider-secret_v1.1.0_x4")
            & 0o100,
        0o100
    );
    assert!(
        before.keys().all(|path| sandbox.exists(path)) && !sandbox.exists("terraform.d/plugins/registry.terraform.io")
    );
    assert!(sandbox.upgrade("").list("plugins").is_empty());
}

#[test]
fn local_namespace_covers_only_unresolved_names_with_a_plugin_and_asks_no_network_for_them() {
    let mut sandbox = Sandbox::with(&[("m.tf", &["secret", "ct", "other"].map(uses).concat())]);
    ["secret", "ct"].iter().for_each(|name| {
        sandbox.write(&format!("terraform.d/plugins/linux_amd64/terraform-provider-{name}_v1.0.0"), "x")
    });
    let own = Registry::private(&mut sandbox);
    let run = sandbox.run(&format!("upgrade --format json --local-namespace {}/acme", own.host())).exits(1);
    assert_eq!(run.source(".", "secret"), format!("{}/acme/secret plugin", own.host()));
    assert_eq!([run.source(".", "ct"), run.source(".", "other")], ["poseidon/ct catalogue", "- -"]);
    assert!(own.take_paths().is_empty());
}

#[test]
fn a_plugin_with_no_version_needs_one() {
    for (code, args, expected) in
        [(uses("secret"), "--plugin-version secret=2.0.0", "2.0.0"), (requires("secret = \"= 1.5\""), "", "1.5.0")]
    {
        let sandbox = Sandbox::with(&[
            ("m.tf", &uses("secret")),
            ("terraform.d/plugins/linux_amd64/terraform-provider-secret", "x"),
        ]);
        assert_eq!(
            sandbox.run(&format!("upgrade --offline --dry-run --format json {MAP}")).exits(1).rules(),
            ["plugin-version"]
        );
        sandbox.write("m.tf", code);
        sandbox.upgrade(&format!("{MAP} {args}")).exits(0);
        assert_eq!(laid_out(&sandbox), [format!("{expected}/linux_amd64/terraform-provider-secret")]);
        sandbox.upgrade("").exits(0);
    }
}

#[test]
fn the_home_directory_is_written_only_on_request() {
    let sandbox = Sandbox::with(&[
        ("m.tf", &uses("secret")),
        ("../home/.terraform.d/plugins/linux_amd64/terraform-provider-secret_v1.0.0", "x"),
    ]);
    let target = "../home/.terraform.d/plugins/tweag.io/tweag/secret/1.0.0/linux_amd64";
    assert_eq!(sandbox.upgrade(MAP).exits(0).says("--home-plugins").rules(), ["home-plugin"]);
    assert!(!sandbox.exists(target) && laid_out(&sandbox).is_empty());
    sandbox.upgrade("--home-plugins").exits(0);
    assert!(sandbox.exists(target) && sandbox.upgrade("").findings().is_empty());
}

#[test]
fn a_hidden_layout_and_a_wrong_platform_are_reported() {
    let sandbox = Sandbox::with(&[
        ("m.tf", &needs("tweag.io/tweag/secret", "")),
        ("../home/.terraformrc", "provider_installation {\n  direct {}\n}\n"),
    ]);
    sandbox.write("terraform.d/plugins/linux_amd64/terraform-provider-secret_v1.0.0", "x");
    sandbox.write("terraform.d/plugins/linux_arm64/terraform-provider-secret_v1.0.0", MACH_O);
    assert_eq!(sandbox.upgrade("").exits(1).says("header says darwin_arm64").rules(), ["hidden-plugin", "bad-package"]);
    assert_eq!(laid_out(&sandbox).len(), 1);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_real_plugin_placed_as_an_unpublished_one_is_locked_and_applied() {
    for engine in [engines::FIRST, engines::TERRAFORM, engines::TOFU] {
        let mut sandbox = Sandbox::with(&[("m.tf", "resource \"random_id\" \"x\" {\n  byte_length = 2\n}\n")]);
        sandbox.use_engine(engine);
        sandbox.write(
            &format!("terraform.d/plugins/{}/terraform-provider-random_v2.3.0_x4", engines::platform()),
            engines::random_plugin(),
        );
        sandbox.run("upgrade --map random=example.com/acme/random").exits(0);
        sandbox.run("lock").exits(0);
        let lock = sandbox.read(".terraform.lock.hcl");
        sandbox.shell("$ENGINE init; $ENGINE apply -auto-approve").exits(0).says("1 added");
        assert_eq!(sandbox.read(".terraform.lock.hcl"), lock);
    }
}
