//! Generated code of a realistic size.

use crate::support::module;

/// Each file's name and text.
pub type Files = Vec<(&'static str, String)>;

/// Four files, about 9 kB in all, with resources of two providers and no `terraform` block. `main.tf` is the first.
pub fn module_files([first, second]: [&str; 2]) -> Files {
    let resource = |kind: &str, n: usize| {
        format!(
            "# Part {n} of the service.\nresource \"{kind}_thing\" \"r{n}\" {{\n  count = var.v{n} == \"\" ? 0 : 1\n  name  = \"${{var.v{n}}}-${{count.index}}\"\n  \
                 zones = [for zone in [\"a\", \"b\"] : upper(zone)]\n\n  tags = {{\n    Name = lookup(local.names, \"r{n}\", \"none\")\n  }}\n\n  \
                 policy = <<-EOT\n    {{\"Version\": \"2012-10-17\", \"Resource\": \"${{var.v{n}}}\"}}\n  EOT\n}}\n\n"
        )
    };
    let each = |make: &dyn Fn(usize) -> String| (0..8).map(make).collect::<String>();
    let variable = |n| {
        format!(
            "variable \"v{n}\" {{\n  description = \"The name of part {n}, or nothing to leave that part out of this deployment\"\n  type        = string\n  default     = \"\"\n}}\n\n"
        )
    };
    let output = |n| {
        format!(
            "output \"o{n}\" {{\n  description = \"The ids of part {n}\"\n  value       = {first}_thing.r{n}.*.id\n}}\n\n"
        )
    };
    vec![
        ("main.tf", each(&|n| resource(first, n)) + "locals {\n  names = {}\n}\n"),
        ("extra.tf", each(&|n| resource(second, n))),
        ("variables.tf", each(&variable)),
        ("outputs.tf", each(&output)),
    ]
}

/// The files of `module_files` as 0.12 was really written. Of 2,140 files in seven public repositories of mid-2020, one
/// in seven has a form that 1.x rejects, and there are about two remote calls and ten findings for each module.
pub fn old_module_files(providers: [&str; 2], index: usize) -> Files {
    let mut files = module_files(providers);
    for (name, text) in &mut files {
        match *name {
            "variables.tf" if index.is_multiple_of(2) => *text = text.replace("= string", "= \"string\""),
            "main.tf" if index.is_multiple_of(4) => {
                let old_tags = "tags = \"${merge(map(\"Name\", var.v0), map(\"Zones\", list(\"a\", \"b\")))}\"";
                *text += &format!("\nlocals {{\n  {old_tags}\n}}\n");
            }
            "extra.tf" => *text += &remote_calls(index),
            _ => {}
        }
    }
    files
}

/// A call of a git repository and one of a registry, out of 100 releases in all.
fn remote_calls(index: usize) -> String {
    let (number, patch) = (index % 10, index % 50 / 10);
    let git = format!("git::https://git.example.com/acme/terraform-part{number}.git?ref=tags/0.{patch}.0");
    module("git", &git, "") + &module("registry", &format!("acme/part{number}/aws"), &format!("2.{patch}.0"))
}
