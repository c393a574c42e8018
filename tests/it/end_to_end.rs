//! From Terraform 0.12 and aws 2 to today's, with real engines and providers, and moto in place of AWS.

use std::path::Path;

use crate::support::{Sandbox, data, engines, moto::Moto};

#[test]
#[ignore = "needs scripts/install-engines"]
fn two_commands_take_a_root_from_0_12_and_aws_2_to_an_empty_plan() {
    let mut sandbox = Sandbox::new();
    sandbox.copy_in(&data("whole-way"), ".");
    let _moto = Moto::start(&mut sandbox);
    let in_mirror = |name: &str, version: &str| {
        format!(
            "registry.terraform.io/hashicorp/{name}/{version}/{}/terraform-provider-{name}_v{version}",
            engines::platform()
        )
    };
    let installed = |name: &str, version: &str| {
        let release = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!(".engines/{name}-{version}"));
        release.join("plugins").join(in_mirror(name, version))
    };
    let old_aws = engines::installed("aws-2.70.0", "terraform-provider-aws_v2.70.0_x4");
    for (name, version, binary) in [
        ("aws", "2.70.0", old_aws),
        ("template", "2.2.0", installed("template", "2.2.0")),
        ("aws", "6.46.0", installed("aws", "6.46.0")),
    ] {
        sandbox.link(&format!("../mirror/{}", in_mirror(name, version)), &binary);
        sandbox.link(&format!("../old-plugins/terraform-provider-{name}_v{version}"), &binary);
    }
    let old = engines::path(engines::OLD);
    sandbox.shell(&format!("{0} init -plugin-dir ../old-plugins; {0} apply -auto-approve", old.display())).exits(0);

    let mirror = sandbox.path("../mirror");
    sandbox.write(
        "../home/.terraformrc",
        format!("provider_installation {{\n  filesystem_mirror {{\n    path = {mirror:?}\n  }}\n}}\n"),
    );
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.run("upgrade --fix --with-state --yes").exits(0);
    sandbox
        .run("bump --provider hashicorp/aws --to 6.x --fix --unsafe-fixes --verify")
        .exits(0)
        .says("Verified 1 root.");

    assert!(sandbox.locked(".").contains(&"hashicorp/aws 6.46.0".to_owned()));
    assert!(!sandbox.read("network/main.tf").contains("template_file"));
    sandbox.shell("terraform init -lockfile=readonly; terraform plan -detailed-exitcode").exits(0).says("No changes.");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn what_aws_4_applied_plans_empty_on_6_after_the_safe_fixes() {
    let mut sandbox = Sandbox::new();
    sandbox.copy_in(&data("aws-4"), ".");
    let _moto = Moto::start(&mut sandbox);
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.use_providers(&["aws-4.67.0", "aws-6.46.0"]);
    sandbox.cache_schemas(&["aws-4.67.0", "aws-6.46.0"]);
    sandbox.shell("terraform init; terraform apply -auto-approve").exits(0);

    let fixed = sandbox.run("bump --provider aws --to 6.x --fix --format json").exits(0).list("mended");
    assert!(fixed.len() >= 6 && fixed.iter().all(|place| place["fix"] == "safe"), "{fixed:?}");
    assert_eq!(sandbox.locked("."), ["hashicorp/aws 6.46.0"]);
    sandbox.shell("terraform init -lockfile=readonly; terraform plan -detailed-exitcode").exits(0).says("No changes.");
}
