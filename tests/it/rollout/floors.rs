//! What `bump --fix` leaves of a library's constraint and variables.

use super::{demo, estate, publish, vm};
use crate::support::{Sandbox, needs};

#[test]
fn a_floor_rises_only_as_far_as_the_fixed_code_needs() {
    for (argument, constraint) in [
        ("size = 1", ">= 1.0, < 3.0"),
        ("cores = 1", ">= 1.4, < 3.0"),
        ("zone = 1", ">= 2.0, < 3.0"),
        ("memory = 1", ">= 2.0, < 3.0"),
    ] {
        for before in [">= 1.0, < 2.0", "~> 1.0"] {
            let (sandbox, _registry) = estate(&[("modules/x/m.tf", &(demo(before) + &vm(argument)))]);
            sandbox.run("bump --major --fix").exits(0);
            let code = sandbox.read("modules/x/m.tf");
            assert!(code.starts_with(&demo(constraint)), "{code}");
        }
    }
}

#[test]
fn a_floor_stops_at_the_first_release_that_takes_the_fix() {
    let (sandbox, registry) = estate(&[("modules/x/m.tf", &(demo("~> 1.0") + &vm("cores = 1")))]);
    publish(&registry, "1.1.0", "cores");
    ["1.2.0", "1.3.0", "1.5.0"].iter().for_each(|version| publish(&registry, version, "cores cpus"));
    sandbox.run("bump --major --fix").exits(0);
    assert_eq!(sandbox.read("modules/x/m.tf"), demo(">= 1.2, < 3.0") + &vm("cpus = 1"));
}

#[test]
fn the_domain_of_an_eip_needs_aws_5_and_no_more() {
    for (from, before) in [("5.100.0", ">= 5.0, < 6.0"), ("4.67.0", ">= 4.0, < 5.0")] {
        let code = needs("hashicorp/aws", before) + "resource \"aws_eip\" \"a\" {\n  vpc = true\n}\n";
        let sandbox = Sandbox::with(&[("modules/x/m.tf", &code)]);
        sandbox.cache_schemas(&[&format!("aws-{from}"), "aws-6.46.0"]);
        let run = sandbox.run(&format!("bump --offline --from {from} --to 6.46.0 --fix")).exits(0);
        assert_eq!(run.err.contains("still admits hashicorp/aws 5.0.0"), from == "5.100.0");
        let after = if from == "5.100.0" { ">= 5.0, < 7.0" } else { ">= 6.0, < 7.0" };
        assert!(sandbox.read("modules/x/m.tf").starts_with(&needs("hashicorp/aws", after)));
    }
}

#[test]
fn a_variable_that_a_fix_leaves_unused_is_named() {
    let variables = "variable \"direct\" {\n  validation {\n    condition = var.direct > 0\n  }\n}\n\
                     variable \"indirect\" {}\nvariable \"kept\" {}\nvariable \"never\" {}\n\
                     locals {\n  sum = var.indirect + var.kept\n}\n";
    let code = variables.to_owned() + &vm("legacy = var.direct + local.sum\n  size   = var.kept") + &demo("~> 1.0");
    let (sandbox, _registry) = estate(&[("m.tf", &code)]);
    let run = sandbox.run("bump --major --fix --format json").exits(0).says("`direct`").says("`indirect`");
    assert_eq!(run.findings(), ["unused-variable m.tf:1", "unused-variable m.tf:6"]);
}
