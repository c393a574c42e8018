//! `module-drops-resource`, and the blocks that keep a resource.

use super::{APP, FIX, call, impact, published, resource, variable};
use crate::support::engines;

fn disks(repetition: &str) -> String {
    variable("zones", "") + &resource("disk", repetition)
}

const BY_COUNT: &str = "count = length(var.zones)\ninput = var.zones[count.index]";
const BY_NAME: &str = "for_each = toset(var.zones)\ninput = each.key";
const ZONES: &str = "  zones = [\"b\", \"a\"]\n";

#[test]
fn a_resource_that_is_gone_or_has_other_keys_holds_the_call_unless_the_caller_moves_it() {
    let releases = [&*disks(BY_COUNT), &disks(BY_NAME)];
    let found = ["module-drops-resource 2: gives other keys to `terraform_data.disk`, with no `moved` block"];
    assert_eq!(impact(&releases, &call(1, ZONES)), found);
    let moved = |from, to| {
        format!(
            "moved {{\n from = module.app.terraform_data.disk[{from}]\n to = module.app.terraform_data.disk[\"{to}\"]\n}}\n"
        )
    };
    assert_eq!(impact(&releases, &(call(1, ZONES) + &moved(0, "b"))), found);
    assert_eq!(impact(&releases, &(call(1, ZONES) + &moved(0, "b") + &moved(1, "a"))), [""; 0]);
    let (sandbox, _registry) = published(&releases, &[("main.tf", &call(1, ZONES))]);
    sandbox.run(FIX).exits(1);
    assert_eq!(sandbox.read("main.tf"), call(1, ZONES));
}

#[test]
fn an_engine_that_lacks_the_block_gets_none() {
    let root = "terraform {\n  required_version = \"< 1.7\"\n}\n".to_owned() + &call(1, "");
    let (sandbox, _registry) = published(&[&resource("a", ""), ""], &[("main.tf", &root)]);
    sandbox.run(&format!("{FIX} --unsafe-fixes")).exits(1).says("from 1.7 on");
    assert_eq!(sandbox.read("main.tf"), root);
}

#[test]
fn a_recipe_imports_a_resource_under_its_new_type() {
    let (sandbox, registry) =
        published(&["resource \"x_old\" \"a\" {\n  name = \"web\"\n}\n"], &[("main.tf", &call(1, ""))]);
    let recipe =
        "format = 1\n[[breaking]]\nresource = \"x_old.a\"\nmove_to = \"x_new.a\"\nimport = '\"apps/${old.name}\"'\n";
    registry.publish_module(
        APP,
        "2.0.0",
        &[("main.tf", "resource \"x_new\" \"a\" {}\n"), ("provup-upgrades/2.toml", recipe)],
    );
    sandbox.run(&format!("{FIX} --unsafe-fixes")).exits(0);
    let blocks = "\nremoved {\n  from = module.app.x_old.a\n\n  lifecycle {\n    destroy = false\n  }\n}\n\n\
                  import {\n  to = module.app.x_new.a\n  id = \"apps/web\"\n}\n";
    assert_eq!(sandbox.read("main.tf"), call(2, "") + blocks);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn with_unsafe_fixes_the_engine_destroys_nothing() {
    let first = disks(BY_COUNT) + &resource("one", "input = 1") + &resource("old", "input = 2");
    // Only the release in between says where `one` has gone.
    let second = disks(BY_COUNT)
        + &resource("two", "input = 1")
        + "moved {\n from = terraform_data.one\n to = terraform_data.two\n}\n";
    let third = disks(BY_NAME) + &resource("two", "input = 1");
    let (mut sandbox, _registry) = published(&[&first, &second, &third], &[("main.tf", &call(1, ZONES))]);
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.shell("terraform init; terraform apply -auto-approve").exits(0);
    sandbox.run(&format!("{FIX} --unsafe-fixes")).exits(0);
    sandbox
        .shell("terraform init -upgrade; terraform plan -no-color")
        .exits(0)
        .says("0 to add, 0 to change, 0 to destroy")
        .says("no longer be managed");
}
