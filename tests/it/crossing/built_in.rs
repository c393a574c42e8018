//! The recipes that are built in, on small modules of our own that have the real ones' names.

use super::{resource, variable};
use crate::support::{Sandbox, module, needs, registry::Registry};

const EKS: &str = "terraform-aws-modules/eks/aws";

#[test]
fn eks_gets_its_first_sound_release_its_new_names_and_its_defaults_folded() {
    let groups = |types: &str, monitoring: &str| {
        resource("group", &format!("for_each = var.eks_managed_node_groups\ninput = [{types}, {monitoring}]"))
    };
    let old = needs("acme/demo", "< 2.0")
        + &["cluster_name", "eks_managed_node_groups", "eks_managed_node_group_defaults"]
            .map(|name| variable(name, ""))
            .concat()
        + &groups(
            "try(each.value.instance_types, var.eks_managed_node_group_defaults.instance_types)",
            "try(each.value.enable_monitoring, true)",
        );
    let new = needs("acme/demo", ">= 2.0")
        + &["name", "eks_managed_node_groups"].map(|name| variable(name, "")).concat()
        + &groups("each.value.instance_types", "try(each.value.enable_monitoring, false)");
    let call = |version, arguments: &str| module("eks", EKS, version).replace("\n}", &format!("\n\n{arguments}\n}}"));
    let before = "  cluster_name = \"a\"\n  eks_managed_node_group_defaults = { instance_types = [\"t3.small\"] }\n  eks_managed_node_groups = { blue = {} }";
    let sandbox = Sandbox::with(&[("main.tf", &call("20.37.2", before))]);
    let registry = Registry::public(&sandbox);
    registry.publish_all("acme/demo", &["1.0.0", "2.0.0"]);
    registry.publish_module(EKS, "20.37.2", &[("main.tf", &old)]);
    ["21.0.0", "21.3.2", "21.4.0"]
        .iter()
        .for_each(|version| registry.publish_module(EKS, version, &[("main.tf", &new)]));
    sandbox.run("bump --provider demo --to 2.x --modules --fix").says("21.3.2");
    let after = "  name = \"a\"\n  eks_managed_node_groups = { blue = { instance_types = [\"t3.small\"], enable_monitoring = true } }";
    assert_eq!(sandbox.read("main.tf"), call("21.3.2", after));
}

#[test]
fn a_null_from_a_type_is_no_value_and_does_not_let_a_replacing_default_in() {
    let code = |version: &str, ami: &str| {
        let inputs = [version, "eks_managed_node_groups"].map(|name| variable(name, "")).concat();
        inputs + &resource("group", &format!("for_each = var.eks_managed_node_groups\ninput = {ami}"))
    };
    let typed =
        "type = map(object({ ami_type = optional(string), platform = optional(string) }))\ndefault = { a = {} }";
    let call = module("eks", EKS, "20.37.2")
        .replace("\n}", "\ncluster_version = \"1.29\"\neks_managed_node_groups = var.groups\n}");
    let sandbox = Sandbox::with(&[("main.tf", &(variable("groups", typed) + &call))]);
    let registry = Registry::public(&sandbox);
    registry.publish_module(EKS, "20.37.2", &[("main.tf", &code("cluster_version", "each.value.ami_type"))]);
    registry.publish_module(
        EKS,
        "21.3.2",
        &[("main.tf", &code("kubernetes_version", "coalesce(each.value.ami_type, \"new\")"))],
    );
    sandbox.run("bump --modules --major --fix").says("Changed 1 file");
    let after = sandbox.read("main.tf");
    assert!(after.contains(": \"AL2_x86_64\"") && !after.contains("bottlerocket"), "{after}");
}
