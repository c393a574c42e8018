//! Terragrunt estates, in every command.

mod editing;
mod reading;
mod sources;
mod stacks;
mod states;
mod verify;
mod versions;

use crate::support::{Sandbox, engines};

const CURRENT: &str = "terragrunt-1.0.6";
const OLD: &str = "terragrunt-0.67.16";

const INCLUDE: &str = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";

/// Its `source` is on the second line.
fn unit(source: &str) -> String {
    format!("terraform {{\n  source = \"{source}\"\n}}\n")
}

/// A block whose `contents` begin on the fifth line.
fn generate(path: &str, contents: &str) -> String {
    let name = path.split('.').next().unwrap();
    format!(
        "generate \"{name}\" {{\n  path = \"{path}\"\n  if_exists = \"overwrite\"\n  contents = <<EOF\n{contents}EOF\n}}\n"
    )
}

/// `live/dev` and `live/prod` both run `app`, and include `live/root.hcl`.
fn estate(root: &str, app: &str) -> Sandbox {
    let unit = unit("../../app") + INCLUDE;
    Sandbox::with(&[
        ("live/root.hcl", root),
        ("live/dev/terragrunt.hcl", &unit),
        ("live/prod/terragrunt.hcl", &unit),
        ("app/main.tf", app),
    ])
}

/// Puts Terraform and one Terragrunt on PATH.
fn use_terragrunt(sandbox: &mut Sandbox, release: &str) {
    let dirs =
        [engines::path(engines::TERRAFORM), engines::path(release)].map(|path| path.parent().unwrap().to_owned());
    sandbox.set("PATH", format!("{}:{}:/usr/local/bin:/usr/bin:/bin", dirs[0].display(), dirs[1].display()));
    sandbox.set("AWS_EC2_METADATA_DISABLED", "true");
}
