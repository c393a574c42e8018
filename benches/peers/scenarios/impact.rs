//! `impact` on aws roots, with the schemas in the cache.

use super::measure::{Outcome, Scenario, faster, memory, time};
use crate::support::{Sandbox, data, engines};

pub const SCENARIOS: &[Scenario] = &[("impact", one_root), ("impact-roots", many_roots)];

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
