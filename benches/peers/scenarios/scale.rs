//! How time and memory grow with the input.

use std::io::Write;

use super::measure::{Outcome, Scenario, memory, time};
use crate::support::{LOCK, Sandbox, calls, lock, needs, registry::Registry};

pub const SCENARIOS: &[Scenario] = &[
    ("roots", roots),
    ("shared", shared),
    ("sarif", sarif),
    ("chain", chain),
    ("large-state", large_state),
    ("large-package", large_package),
];

fn roots() -> Outcome {
    let measure = |count: usize| {
        let sandbox = Sandbox::with(&[("shared/main.tf", &needs("hashicorp/aws", ">= 4.0"))]);
        for index in 0..count {
            sandbox
                .write(&format!("roots/r{index}/main.tf"), needs("hashicorp/aws", "~> 5.0") + &calls("../../shared"));
            sandbox.write(&format!("roots/r{index}/.terraform.lock.hcl"), lock(&[("hashicorp/aws", "5.1.0")]));
        }
        (
            time(&sandbox, 7, "", "exec $PROVUP check --offline", 0),
            memory(sandbox.provup().args(["check", "--offline"])),
        )
    };
    let ((few, _), (many, peak)) = (measure(1000), measure(10_000));
    (
        format!(
            "{:.0} ms against {:.0} ms: {:.1} times (target 13), {peak:.0} MB (target 300)",
            many * 1e3,
            few * 1e3,
            many / few
        ),
        many / few <= 13.0 && peak < 300.0,
    )
}

/// Every root reaches every module: each module calls the next two, and a root calls the first and one more.
fn shared() -> Outcome {
    let measure = |roots: usize, modules: usize| {
        let sandbox = Sandbox::new();
        let registry = Registry::public(&sandbox);
        registry.publish_all("acme/demo", &["1.0.0", "1.1.0"]);
        for index in 0..modules {
            let callees: String = (index + 1..modules).take(2).map(|next| calls(&format!("../m{next}"))).collect();
            sandbox.write(&format!("shared/m{index}/main.tf"), needs("acme/demo", ">= 1.0") + &callees);
        }
        for index in 0..roots {
            let callees = calls("../../shared/m0") + &calls(&format!("../../shared/m{}", 1 + index % (modules - 1)));
            sandbox.write(&format!("roots/r{index}/main.tf"), needs("acme/demo", "~> 1.0") + &callees);
            sandbox.write(&format!("roots/r{index}/{LOCK}"), lock(&[("acme/demo", "1.0.0")]));
        }
        sandbox.shell("$PROVUP lock; $PROVUP bump --dry-run").exits(0);
        ["check", "lock", "bump --dry-run"]
            .map(|words| time(&sandbox, 7, "", &format!("exec $PROVUP {words} --offline 2>&1"), 0))
    };
    let (few, many) = (measure(200, 50), measure(2000, 500));
    let figure =
        |(name, (few, many)): (&str, (&f64, &f64))| format!("{name} {:.0} ms, {:.1} times", many * 1e3, many / few);
    let figures: Vec<_> = ["check", "lock", "bump"].into_iter().zip(few.iter().zip(&many)).map(figure).collect();
    (format!("{} (target 13)", figures.join("; ")), few.iter().zip(&many).all(|(few, many)| many / few <= 13.0))
}

fn sarif() -> Outcome {
    let sandbox = Sandbox::new();
    let code: String = (0..50)
        .map(|index| format!("provider \"aws\" {{\n  alias = \"a{index}\"\n  version = \"2.0.0\"\n}}\n"))
        .collect();
    (0..1000).for_each(|index| sandbox.write(&format!("r{index}/main.tf"), needs("hashicorp/aws", "") + &code));
    let size = sandbox.run("check --offline --format sarif").exits(0).out.len() as f64 / 1e6;
    let [sarif, text] =
        ["sarif", "text"].map(|format| memory(sandbox.provup().args(["check", "--offline", "--format", format])));
    (
        format!(
            "{sarif:.0} MB for a report of {size:.0} MB, against {text:.0} MB for text (target: a tenth of its size more)"
        ),
        sarif - text < size / 10.0,
    )
}

fn chain() -> Outcome {
    let measure = |depth: usize| {
        let sandbox = Sandbox::with(&[(&format!("m{depth}/main.tf"), &needs("hashicorp/aws", ">= 4.0"))]);
        (1..depth).for_each(|level| {
            sandbox.write(
                &format!("m{level}/main.tf"),
                calls(&format!("../m{}", level + 1)) + &calls(&format!("../m1/../m{}", level + 1)),
            )
        });
        (0..100).for_each(|index| sandbox.write(&format!("r{index}/main.tf"), calls("../m1")));
        time(&sandbox, 11, "", "exec $PROVUP check --offline", 0)
    };
    let (short, long) = (measure(20), measure(40));
    (
        format!("{:.1} ms for 40 modules against {:.1} ms for 20 (target under 3 times)", long * 1e3, short * 1e3),
        long < 3.0 * short,
    )
}

fn large_state() -> Outcome {
    let sandbox = Sandbox::with(&[("main.tf", &needs("hashicorp/aws", ""))]);
    let mut out = std::io::BufWriter::new(std::fs::File::create(sandbox.path("terraform.tfstate")).unwrap());
    write!(out, "{{\"version\": 4, \"resources\": [").unwrap();
    for index in 0..1_000_000 {
        let instance = format!("{{\"attributes\": {{\"id\": \"{index:0380}\"}}}}");
        let separator = if index == 0 { "" } else { "," };
        write!(out, "{separator}{{\"mode\": \"managed\", \"type\": \"aws_thing\", \"name\": \"r{index}\", \"provider\": \"provider.aws\", \"instances\": [{instance}]}}").unwrap();
    }
    write!(out, "]}}").and_then(|()| out.flush()).unwrap();
    let size = sandbox.path("terraform.tfstate").metadata().unwrap().len() / 1_000_000;
    let peak = memory(sandbox.provup().args(["state", "plan", "--offline"]));
    (format!("{peak:.0} MB for a state of {size} MB (target 50)"), peak < 50.0 && size >= 500)
}

fn large_package() -> Outcome {
    let sandbox = Sandbox::new();
    let registry = Registry::public(&sandbox);
    registry.publish_plugin("acme/big", "1.0.0", &vec![7; 700_000_000]);
    let peak = memory(sandbox.provup().args(["mirror", "build", "mirror", "--provider", "acme/big"]));
    (format!("{peak:.0} MB for a package of 700 MB (target 100)"), peak < 100.0)
}
