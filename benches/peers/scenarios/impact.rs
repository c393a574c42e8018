//! `impact` on aws roots with the schemas in the cache, and how following values and references grows.

use super::measure::{Outcome, Scenario, faster, memory, time};
use crate::support::{Sandbox, data, engines, needs};

pub const SCENARIOS: &[Scenario] = &[
    ("impact", one_root),
    ("impact-roots", many_roots),
    ("shared-list", shared_list),
    ("shared-values", shared_values),
    ("template-refs", template_references),
];

const IMPACT: &str = "impact --offline --provider aws --from 4.67.0 --to 6.46.0";

fn roots(dirs: impl Iterator<Item = String>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.cache_schemas(&["aws-4.67.0", "aws-6.46.0"]);
    dirs.for_each(|dir| sandbox.copy_in(&data("fixes/aws/before"), &dir));
    sandbox
}

fn one_root() -> Outcome {
    let mut sandbox = roots([".".to_owned()].into_iter());
    let ours = time(&sandbox, 11, "", &format!("exec $PROVUP {IMPACT}"), 1);
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.use_providers(&["aws-6.46.0"]);
    sandbox.write("versions.tf", sandbox.read("versions.tf").replace("4.67", "6.46"));
    let validate = "terraform init || exit 3; terraform validate 2>&1";
    faster(ours, time(&sandbox, 3, "rm -rf .terraform .terraform.lock.hcl", validate, 1), 50.0)
}

fn many_roots() -> Outcome {
    let sandbox = roots((0..1000).map(|number| format!("root{number}")));
    sandbox.write("provup.toml", "[rules]\nbreaking-change = \"warning\"\nchanged-default = \"warning\"\n");
    let places = sandbox.run(&format!("{IMPACT} --format json")).exits(0).list("findings").len();
    assert!(places > 10_000);
    let peak = memory(sandbox.provup().args(IMPACT.split(' ')).args(["--format", "json"]));
    (format!("{peak:.0} MB for 1,000 roots with {places} findings (target 300)"), peak < 300.0)
}

/// Ten times the size may take 13 times as long.
fn growth(size: usize, make: fn(usize) -> Sandbox, command: &str, status: i32) -> Outcome {
    let [small, large] =
        [size, 10 * size].map(|size| time(&make(size), 7, "", &format!("exec $PROVUP {command}"), status));
    let times = large / small;
    (format!("{:.0} ms against {:.0} ms: {times:.1} times (target 13)", large * 1e3, small * 1e3), times <= 13.0)
}

const CLOUD: &str = "impact --offline --provider cloud --from 1.0.0 --to 2.0.0";

fn with_recipe() -> Sandbox {
    let recipe = "format = 1\n[[breaking]]\nin = 'cloud_pool'\npath = 'tiers'\nvalues = { low = 'LOW' }\n";
    let mut sandbox =
        Sandbox::with(&[("provup.toml", "recipes = ['recipes']\n"), ("recipes/acme/cloud/2.toml", recipe)]);
    // Starting an engine to ask for a schema would take longer than the small size, and so hide the growth.
    sandbox.set("PATH", "/usr/bin:/bin");
    sandbox
}

fn pools(count: usize, tiers: &str) -> String {
    let pool = |number| format!("resource \"cloud_pool\" \"p{number}\" {{\n  tiers = {tiers}\n}}\n");
    (0..count).map(pool).collect::<String>() + &needs("acme/cloud", "")
}

/// As many resources as the one list that they all take has elements.
fn shared_list() -> Outcome {
    let make = |size: usize| {
        let sandbox = with_recipe();
        let list = format!("locals {{\n  tiers = [\n{}  ]\n}}\n", "    \"low\",\n".repeat(size));
        sandbox.write("main.tf", list + &pools(size, "local.tiers"));
        sandbox
    };
    growth(500, make, CLOUD, 1)
}

/// As many roots as the one module that they all give the same value has resources.
fn shared_values() -> Outcome {
    let make = |size: usize| {
        let sandbox = with_recipe();
        sandbox.write("app/main.tf", pools(size, "var.tiers") + "variable \"tiers\" {}\n");
        let call = "module \"app\" {\n  source = \"../app\"\n  tiers  = [\"low\"]\n}\n";
        (0..size).for_each(|number| sandbox.write(&format!("root{number}/main.tf"), call));
        sandbox
    };
    growth(100, make, CLOUD, 1)
}

fn template_references() -> Outcome {
    let make = |size: usize| {
        let template = "data \"template_file\" \"a\" {\n  template = \"text\"\n}\n";
        let reads: String = (0..size).map(|number| format!("  l{number} = data.template_file.a.rendered\n")).collect();
        Sandbox::with(&[("main.tf", &format!("{template}locals {{\n{reads}}}\n"))])
    };
    growth(2000, make, "upgrade --offline --fix --dry-run", 0)
}
