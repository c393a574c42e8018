//! Terragrunt units that share their includes.

use super::{
    code::module_files,
    measure::{Outcome, Scenario, faster, time},
};
use crate::support::{Sandbox, engines};

pub const SCENARIOS: &[Scenario] = &[("terragrunt", check)];

const ENVIRONMENTS: usize = 10;
const MODULES: usize = 10;

const ROOT: &str = r#"
locals {
  env      = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals
  versions = merge({ aws = "~> 5.0", random = "~> 3.0" }, local.env.versions)
}
remote_state {
  backend  = "s3"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { bucket = "states-${local.env.name}", key = "${path_relative_to_include()}/state", region = "eu-west-1" }
}
generate "providers" {
  path      = "providers.tf"
  if_exists = "overwrite"
  contents  = <<-EOT
    terraform {
      required_providers {
        aws    = { source = "hashicorp/aws", version = "${local.versions.aws}" }
        random = { source = "hashicorp/random", version = "${local.versions.random}" }
      }
    }
  EOT
}
inputs = { environment = local.env.name }
"#;

const COMMON: &str = r#"
locals {
  module = "${get_parent_terragrunt_dir()}/../modules//${basename(get_terragrunt_dir())}"
}
"#;

const UNIT: &str = r#"
include "root" {
  path = find_in_parent_folders("root.hcl")
}
include "common" {
  path   = find_in_parent_folders("common.hcl")
  expose = true
}
terraform {
  source = include.common.locals.module
}
"#;

fn check() -> Outcome {
    let mut sandbox = Sandbox::with(&[("live/root.hcl", ROOT), ("live/common.hcl", COMMON)]);
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.set("AWS_EC2_METADATA_DISABLED", "true");
    for module in 0..MODULES {
        let files = module_files(["aws", "random"]);
        files.iter().for_each(|(name, text)| sandbox.write(&format!("modules/m{module}/{name}"), text));
    }
    for env in 0..ENVIRONMENTS {
        let locals = format!("locals {{\n  name = \"e{env}\"\n  versions = {{ aws = \"~> 5.{env}\" }}\n}}\n");
        sandbox.write(&format!("live/e{env}/env.hcl"), locals);
        (0..MODULES).for_each(|module| sandbox.write(&format!("live/e{env}/m{module}/terragrunt.hcl"), UNIT));
    }
    let roots = sandbox.run("scan --offline --format json").exits(0).list("roots");
    assert_eq!(roots.iter().filter(|root| root["complete"] == true).count(), ENVIRONMENTS * MODULES);
    let terragrunt = engines::path("terragrunt-1.0.6");
    let each_unit = format!("for unit in live/*/m*; do (cd $unit; {} render --json 2>&1); done", terragrunt.display());
    let theirs = time(&sandbox, 1, "", &each_unit, 0);
    faster(time(&sandbox, 21, "", "exec $PROVUP check --offline --fail-on warning", 0), theirs, 100.0)
}
