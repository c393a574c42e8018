//! A module's major version: what `impact --modules` finds in it, and what `bump --modules --fix` makes of the call.

mod built_in;
mod finding;
mod fixing;
mod outputs;
mod overrides;
mod recipes;
mod refusals;
mod state_blocks;
mod units;
mod unknown_values;

use crate::support::{Run, Sandbox, registry::Registry};

const APP: &str = "acme/app/aws";
const FIX: &str = "bump --modules --major --fix";

/// `releases` become 1.0.0, 2.0.0 and so on.
pub fn published(releases: &[&str], files: &[(&str, &str)]) -> (Sandbox, Registry) {
    let sandbox = Sandbox::with(files);
    let registry = Registry::public(&sandbox);
    for (major, code) in (1..).zip(releases) {
        registry.publish_module(APP, &format!("{major}.0.0"), &[("main.tf", code)]);
    }
    (sandbox, registry)
}

/// A call of release `major`. `arguments` are whole lines.
pub fn call(major: u32, arguments: &str) -> String {
    let gap = if arguments.is_empty() { "" } else { "\n" };
    format!("module \"app\" {{\n  source  = \"{APP}\"\n  version = \"{major}.0.0\"\n{gap}{arguments}}}\n")
}

pub fn variable(name: &str, arguments: &str) -> String {
    format!("variable \"{name}\" {{\n{arguments}\n}}\n")
}

pub fn resource(name: &str, arguments: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n{arguments}\n}}\n")
}

fn output(name: &str, value: &str) -> String {
    format!("output \"{name}\" {{\n  value = {value}\n}}\n")
}

/// `rule line: message`, without the module and its release.
fn messages(run: &Run) -> Vec<String> {
    let show = |finding: serde_json::Value| {
        let message = finding["message"].as_str().unwrap().splitn(3, ' ').nth(2).unwrap().to_owned();
        format!("{} {}: {message}", finding["rule"].as_str().unwrap(), finding["line"])
    };
    run.list("findings").into_iter().map(show).collect()
}

/// What `impact --modules` says of a root.
fn impact(releases: &[&str], root: &str) -> Vec<String> {
    let (sandbox, _registry) = published(releases, &[("main.tf", root)]);
    let (before, run) = (sandbox.snapshot(), sandbox.run("impact --modules --format json"));
    assert!(sandbox.snapshot() == before);
    messages(&run)
}
