//! Generated code of a realistic size.

/// Four files, about 9 kB in all, with resources of two providers and no `terraform` block. `main.tf` is the first.
pub fn module_files([first, second]: [&str; 2]) -> Vec<(&'static str, String)> {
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
