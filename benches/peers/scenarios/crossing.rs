//! A module's major version, and the proof of a bump.

use std::{collections::BTreeMap, fs::File, io::BufReader};

use serde_json::Value;

use super::measure::{Outcome, Scenario, faster, time};
use crate::support::{Sandbox, data, engines, module, needs, registry::Registry};

pub const SCENARIOS: &[Scenario] = &[("impact-module", impact), ("verify-roots", verify)];

const EKS: &str = "terraform-aws-modules/eks/aws";
const GROUP: &str = "modules/eks-managed-node-group";

/// From a record's types, which are by path.
fn type_of(inputs: &BTreeMap<String, Value>, path: &str) -> String {
    let attribute = |(inner, input): (&String, &Value)| {
        let name = inner.strip_prefix(path)?.strip_prefix('.').filter(|name| !name.contains('.'))?;
        let default =
            input["default"].get(0).filter(|it| !it.is_null()).map(|it| format!(", {it}")).unwrap_or_default();
        Some(format!("{name} = optional({}{default})\n", type_of(inputs, inner)))
    };
    match inputs.get(path).map_or("any", |input| input["type"].as_str().unwrap()) {
        "object" => format!("object({{\n{}}})", inputs.iter().filter_map(attribute).collect::<String>()),
        kind @ ("list" | "map" | "set") => format!("{kind}({})", type_of(inputs, &format!("{path}.*"))),
        kind => kind.to_owned(),
    }
}

/// A module with the recorded inputs, types, defaults and outputs of one in eks, and with as many resources. Each input
/// feeds three of those.
fn stand_in(record: &Value) -> (String, Vec<String>) {
    let inputs: BTreeMap<String, Value> = serde_json::from_value(record["inputs"].clone()).unwrap();
    let names: Vec<_> = inputs.keys().filter(|name| !name.contains('.')).cloned().collect();
    let mut code = needs("hashicorp/aws", ">= 5.0");
    for name in &names {
        let default = inputs[name]["default"].get(0).unwrap_or(&Value::Null);
        code += &format!("variable \"{name}\" {{\ntype = {}\ndefault = {default}\n}}\n", type_of(&inputs, name));
    }
    let resources =
        record["resources"].as_array().unwrap().iter().filter(|it| !it.as_str().unwrap().starts_with("module."));
    let count = resources.count();
    for number in 0..count {
        let own = names.iter().enumerate().filter(|(at, _)| (at + number) % count < 3);
        let value: String =
            own.map(|(_, name)| format!("{} = var.{name}\n", name.trim_start_matches("cluster_"))).collect();
        code += &format!(
            "resource \"aws_ssm_parameter\" \"r{number}\" {{\nname = \"a\"\ntype = \"String\"\nvalue = jsonencode({{\n{value}}})\n}}\n"
        );
    }
    let outputs = record["outputs"].as_array().unwrap().iter();
    code.extend(outputs.map(|name| format!("output {name} {{\nvalue = aws_ssm_parameter.r0.id\n}}\n")));
    (code, names)
}

fn impact() -> Outcome {
    let arguments = r#"cluster_name = "a"
cluster_version = "1.31"
cluster_addons = { coredns = {}, kube-proxy = {}, vpc-cni = {} }
eks_managed_node_group_defaults = { instance_types = ["m6i.large"] }
eks_managed_node_groups = { blue = { min_size = 1 }, green = { max_size = 4 } }"#;
    let root = module("eks", EKS, "20.37.2").replace("\n}", &format!("\n{arguments}\n}}"));
    let mut sandbox = Sandbox::with(&[("main.tf", &root)]);
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.use_providers(&["aws-6.46.0"]);
    let providers = sandbox.read("../home/.terraformrc");
    let registry = Registry::public(&sandbox);
    sandbox.write("../home/.terraformrc", sandbox.read("../home/.terraformrc").replace(&providers, "") + &providers);
    for version in ["20.37.2", "21.19.0"] {
        let packed = BufReader::new(File::open(data(&format!("interfaces/{EKS}/{version}.json.xz"))).unwrap());
        let record: Value = serde_json::from_reader(BufReader::new(lzma_rust2::XzReader::new(packed, false))).unwrap();
        let ((top, _), (group, names)) = (stand_in(&record["."]), stand_in(&record[GROUP]));
        let passed: String = names.iter().map(|name| format!("{name} = try(each.value.{name}, null)\n")).collect();
        let call = format!(
            "module \"group\" {{\nsource = \"./{GROUP}\"\nfor_each = var.eks_managed_node_groups\n{passed}}}\n"
        );
        registry.publish_module(EKS, version, &[("main.tf", &(top + &call)), (&format!("{GROUP}/main.tf"), &group)]);
    }
    sandbox.run("impact --modules").exits(1).says("renames `cluster_name` to `name`");
    let ours = time(&sandbox, 11, "", "exec $PROVUP impact --modules --offline", 1);
    let theirs = time(&sandbox, 3, "rm -rf .terraform*", "terraform init; terraform validate", 0);
    faster(ours, theirs, 20.0)
}

/// The engine is run through a script that counts its plans.
fn verify() -> Outcome {
    const ROOTS: usize = 20;
    let mut sandbox = Sandbox::new();
    sandbox.use_engine(engines::TERRAFORM);
    let registry = Registry::public(&sandbox);
    ["2.3.0", "2.4.0"].iter().for_each(|it| registry.publish_plugin("hashicorp/random", it, &engines::random_plugin()));
    let code = needs("hashicorp/random", "2.3.0") + "resource \"random_pet\" \"a\" {}\n";
    sandbox.write("../first/r0/main.tf", code);
    let copies = format!("for n in $(seq {}); do cp -r r0 r$n; done", ROOTS - 1);
    sandbox
        .shell(&format!(
            "cd ../first/r0; terraform init; terraform apply -auto-approve; rm -r .terraform; cd ..; {copies}"
        ))
        .exits(0);
    sandbox.write_program(
        "../counting",
        format!("#!/bin/sh\necho \"$1\" >>{:?}\nexec terraform \"$@\"\n", sandbox.path("../commands")),
    );

    let reset = "rm -rf ./r* ../home/.cache ../plugins; cp -r ../first/r* .; mkdir ../plugins";
    let each_root = "export TF_PLUGIN_CACHE_DIR=$PWD/../plugins; sed -i s/2.3.0/2.4.0/ r*/main.tf; \
                     for root in r*; do terraform -chdir=$root init -upgrade; terraform -chdir=$root plan; done";
    let theirs = time(&sandbox, 3, reset, each_root, 0);
    let ours = time(&sandbox, 3, reset, "exec $PROVUP bump --fix --verify 2>/dev/null", 0);
    sandbox.shell(reset).exits(0);
    sandbox.run("bump --fix --verify --engine-path ../counting").exits(0);
    let plans = sandbox.read("../commands").lines().filter(|command| *command == "plan").count();
    let find = "find . ../home -type f -name 'terraform-provider-random_v2.4.0*' -printf '%i\\n' | sort -u | wc -l";
    let stored = sandbox.shell(find).exits(0).out.trim().to_owned();
    let figures =
        format!("{ours:.1} s against {theirs:.1} s, {plans} plans for {ROOTS} roots, {stored} copy of the provider");
    (format!("{figures} (target: no slower, {ROOTS} and 1)"), ours <= theirs && plans == ROOTS && stored == "1")
}
