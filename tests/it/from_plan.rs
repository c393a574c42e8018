//! `bump --fix --verify` fixes what the plan shows.

use crate::{
    crossing::{call, published, resource, variable},
    support::{Sandbox, calls, engines, moto::Moto, needs, registry::Registry},
};

const PROVE: &str = "bump --modules --major --fix --verify";

fn applied(releases: &[&str], root: &str) -> (Sandbox, Registry) {
    let (mut sandbox, registry) = published(releases, &[("main.tf", root)]);
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.shell("terraform init; terraform apply -auto-approve").exits(0);
    (sandbox, registry)
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_remote_module_gets_the_input_that_keeps_a_value_and_the_switch_that_keeps_a_resource_away() {
    let old = resource("db", "input = \"small\"");
    let new = variable("create", "default = true")
        + &variable("size", "default = \"large\"")
        + &variable("with_alarm", "default = true")
        + &resource("db", "count = var.create ? 1 : 0\ninput = var.size")
        + &resource("alarm", "count = var.create && var.with_alarm ? 1 : 0");
    let (sandbox, _registry) = applied(&[&old, &new], &call(1, ""));
    let run = sandbox.run(&format!("{PROVE} --format json")).exits(0);
    assert_eq!((run.list("from_plan").len(), run.list("settled").len(), run.rules().len()), (2, 2, 0));
    let after = sandbox.read("main.tf");
    assert!(
        after.contains("size       = \"small\"") && after.contains("with_alarm = false") && !after.contains("create"),
        "{after}"
    );
    sandbox.shell("terraform init -upgrade; terraform plan -no-color").says("0 to add, 0 to change, 0 to destroy");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn instances_that_need_different_values_get_none_and_one_change_can_be_allowed() {
    let old = resource("db", "for_each = toset([\"a\", \"b\"])\ninput = each.key");
    let new =
        variable("size", "default = \"large\"") + &resource("db", "for_each = toset([\"a\", \"b\"])\ninput = var.size");
    let (sandbox, _registry) = applied(&[&old, &new], &call(1, ""));
    sandbox.run(&format!("{PROVE} --format json")).exits(1).says("these need different values").says(r#"db[\"b\"]"#);
    sandbox.run(&format!("{PROVE} --allow 'update:module.other.*'")).exits(1);
    assert_eq!(sandbox.read("main.tf"), call(1, ""));
    let body = sandbox.run(&format!("{PROVE} --allow 'update:module.app.*' --format markdown")).exits(0).out;
    assert!(body.contains("| acme/app/aws |") && body.contains("2.0.0") && body.contains("allowed"), "{body}");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_pending_change_is_marked_and_never_taken_over() {
    let release = |default| variable("size", &format!("default = {default}")) + &resource("db", "input = 1");
    let (sandbox, _registry) = applied(&[&release(1), &release(2)], &(call(1, "") + &resource("own", "input = 1")));
    let edited = call(1, "") + &resource("own", "");
    sandbox.write("main.tf", &edited);
    sandbox.run(PROVE).exits(1).says("pending");
    assert_eq!(sandbox.read("main.tf"), edited);
    sandbox.run(&format!("{PROVE} --allow pending")).exits(0);
    assert_eq!(sandbox.read("main.tf"), edited.replace("1.0.0", "2.0.0"));
}

const PROVIDER: &str = r#"provider "aws" {
  region                      = "us-east-1"
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true

  endpoints {
    ec2    = "http://moto"
    events = "http://moto"
    s3     = "http://moto"
    sts    = "http://moto"
  }
}
"#;

/// Applies the tree with the real aws 4.67.0, under `namespace`. 6.46.0 is at hand too.
fn on_aws(namespace: &str, files: &[(&str, &str)]) -> (Sandbox, Moto) {
    let mut sandbox = Sandbox::with(files);
    let moto = Moto::start(&mut sandbox);
    sandbox.use_engine(engines::TERRAFORM);
    for version in ["4.67.0", "6.46.0"] {
        let path = |namespace| {
            format!(
                "registry.terraform.io/{namespace}/aws/{version}/{}/terraform-provider-aws_v{version}",
                engines::platform()
            )
        };
        let binary = format!("{}/.engines/aws-{version}/plugins/{}", env!("CARGO_MANIFEST_DIR"), path("hashicorp"));
        sandbox.link(&format!("../mirror/{}", path(namespace)), binary);
    }
    let mirror = sandbox.path("../mirror");
    sandbox.write(
        "../home/.terraformrc",
        format!("provider_installation {{\n  filesystem_mirror {{\n    path = {mirror:?}\n  }}\n}}\n"),
    );
    sandbox.shell("terraform init; terraform apply -auto-approve").exits(0);
    (sandbox, moto)
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_changed_default_in_a_nested_block_is_fixed_for_a_provider_that_no_recipe_knows() {
    let code = r#"resource "aws_cloudwatch_event_rule" "nightly" {
  name                = "nightly"
  schedule_expression = "rate(1 day)"
}

resource "aws_cloudwatch_event_target" "report" {
  rule     = aws_cloudwatch_event_rule.nightly.name
  arn      = "arn:aws:ecs:us-east-1:123456789012:cluster/jobs"
  role_arn = "arn:aws:iam::123456789012:role/events"

  ecs_target {
    task_definition_arn = "arn:aws:ecs:us-east-1:123456789012:task-definition/report:1"
  }
}
"#;
    let root = needs("acme/aws", "4.67.0").replace("acme = ", "aws = ") + PROVIDER + code;
    let (sandbox, _moto) = on_aws("acme", &[("main.tf", &root)]);
    let run = sandbox.run("bump --provider aws --to 6.x --fix --verify --format json").exits(0);
    assert_eq!((run.list("mended").len(), run.list("from_plan").len()), (0, 1));
    assert!(sandbox.read("main.tf").contains("    propagate_tags      = \"TASK_DEFINITION\"\n  }"));
    sandbox.shell("terraform init -lockfile=readonly; terraform plan -detailed-exitcode").exits(0);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn what_is_split_off_a_bucket_in_a_child_module_is_imported_in_the_root() {
    let bucket = "resource \"aws_s3_bucket\" \"a\" {\n  count  = 2\n  bucket = \"data-${count.index}\"\n\n  versioning {\n    enabled = true\n  }\n}\n";
    let root = needs("hashicorp/aws", "4.67.0") + PROVIDER + &calls("./store");
    let (sandbox, _moto) = on_aws("hashicorp", &[("main.tf", &root), ("store/main.tf", bucket)]);
    sandbox.cache_schemas(&["aws-4.67.0", "aws-6.46.0"]);
    sandbox.run("bump --provider aws --to 6.x --fix --unsafe-fixes --deprecated --verify").exits(0);
    assert_eq!(sandbox.read("main.tf").matches("import {").count(), 2);
    let plan = sandbox.shell("terraform init -lockfile=readonly; terraform plan -no-color").exits(0);
    plan.says("2 to import, 0 to add, 0 to change, 0 to destroy");
}
