//! Each scenario prints its figures and whether they meet its target. Any miss fails the run.

use std::{
    io::Write,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use crate::support::{
    Sandbox, calls, engines, needs,
    registry::{PLATFORMS, Registry, zip},
    requires,
};

const LEGACY: [(&str, &str); 6] = [
    ("aws", "hashicorp/aws"),
    ("random", "hashicorp/random"),
    ("null", "hashicorp/null"),
    ("tls", "hashicorp/tls"),
    ("cloudflare", "cloudflare/cloudflare"),
    ("datadog", "datadog/datadog"),
];

/// A 0.12 tree of roots with three children each. A module has five files, about 9 kB in all.
fn legacy_tree(modules: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    for index in 0..modules {
        let dir = format!("stack{}{}", index / 4, ["", "/modules/a", "/modules/b", "/modules/c"][index % 4]);
        let [first, second] = [LEGACY[index % 6].0, LEGACY[(index + 1) % 6].0];
        let resource = |kind: &str, n: usize| {
            format!(
                "# Part {n} of the service.\nresource \"{kind}_thing\" \"r{n}\" {{\n  count = var.v{n} == \"\" ? 0 : 1\n  name  = \"${{var.v{n}}}-${{count.index}}\"\n  \
                 zones = [for zone in [\"a\", \"b\"] : upper(zone)]\n\n  tags = {{\n    Name = lookup(local.names, \"r{n}\", \"none\")\n  }}\n\n  \
                 policy = <<-EOT\n    {{\"Version\": \"2012-10-17\", \"Resource\": \"${{var.v{n}}}\"}}\n  EOT\n}}\n\n"
            )
        };
        let each = |make: &dyn Fn(usize) -> String| (0..8).map(make).collect::<String>();
        let children = if index % 4 == 0 {
            ["a", "b", "c"].map(|name| calls(&format!("./modules/{name}"))).concat()
        } else {
            String::new()
        };
        sandbox.write(
            &format!("{dir}/main.tf"),
            each(&|n| resource(first, n)) + &children + "locals {\n  names = {}\n}\n",
        );
        sandbox.write(&format!("{dir}/extra.tf"), each(&|n| resource(second, n)));
        let variable = |n| {
            format!(
                "variable \"v{n}\" {{\n  description = \"The name of part {n}, or nothing to leave that part out of this deployment\"\n  type        = string\n  default     = \"\"\n}}\n\n"
            )
        };
        sandbox.write(&format!("{dir}/variables.tf"), each(&variable));
        sandbox.write(&format!("{dir}/outputs.tf"), each(&|n| format!("output \"o{n}\" {{\n  description = \"The ids of part {n}\"\n  value       = {first}_thing.r{n}.*.id\n}}\n\n")));
        sandbox.write(&format!("{dir}/versions.tf"), requires(&format!("{first} = \">= 2.0\"")));
    }
    sandbox
}

/// The median wall time of `runs` runs of a shell line, in seconds. `reset` runs untimed before each.
fn time(sandbox: &Sandbox, runs: usize, reset: &str, line: &str, status: i32) -> f64 {
    let once = |_| {
        sandbox.shell(reset).exits(0);
        let mut command = sandbox.command("sh");
        command.args(["-ec", line]).env("PROVUP", env!("CARGO_BIN_EXE_provup")).stdout(Stdio::null());
        let start = Instant::now();
        assert_eq!(command.status().unwrap().code(), Some(status), "{line}");
        start.elapsed().as_secs_f64()
    };
    let mut times: Vec<f64> = (0..runs).map(once).collect();
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

/// Peak resident memory in MB: Linux's high-water mark, read every millisecond until the process ends.
fn memory(command: &mut Command) -> f64 {
    let (mut child, mut peak) = (command.stdout(Stdio::null()).spawn().unwrap(), 0.0);
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        peak =
            status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next()?.parse().ok()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(child.wait().unwrap().success() && peak > 0.0);
    peak * 1024.0 / 1e6
}

type Outcome = (String, bool);

fn faster(ours: f64, theirs: f64, target: f64) -> Outcome {
    (
        format!("{:.1} ms against {theirs:.2} s: {:.0} times faster (target {target})", ours * 1e3, theirs / ours),
        theirs / ours >= target,
    )
}

fn against_cat(sandbox: &Sandbox, line: &str, status: i32, target: f64) -> Outcome {
    let (ours, cat) =
        (time(sandbox, 11, "", line, status), time(sandbox, 11, "", "find . -name '*.tf' -print0 | xargs -0 cat", 0));
    (
        format!("{:.1} ms against {:.1} ms: {:.2} times cat (target {target})", ours * 1e3, cat * 1e3, ours / cat),
        ours / cat <= target,
    )
}

const EACH_MODULE: &str = "find . -name main.tf | while read -r file; do";

fn upgrade() -> Outcome {
    let mut sandbox = legacy_tree(80);
    sandbox.use_engine(engines::FIRST);
    let registry = Registry::public(&sandbox);
    LEGACY.iter().for_each(|(_, id)| registry.legacy(id, None, &["2.99.0"]));
    sandbox.shell("cp -R . ../original").exits(0);
    let reset = "rm -rf ./*; cp -R ../original/. .; sync";
    let theirs =
        time(&sandbox, 3, reset, &format!("{EACH_MODULE} terraform 0.13upgrade -yes \"${{file%/*}}\"; done"), 0);
    faster(time(&sandbox, 11, reset, "exec $PROVUP upgrade --offline", 0), theirs, 100.0)
}

fn check() -> Outcome {
    let sandbox = legacy_tree(80);
    let tflint =
        format!("{} --recursive --only=terraform_required_providers", engines::installed("tflint", "tflint").display());
    faster(time(&sandbox, 21, "", "exec $PROVUP check --offline", 1), time(&sandbox, 3, "", &tflint, 2), 300.0)
}

fn dry_run() -> Outcome {
    against_cat(&legacy_tree(200), "exec $PROVUP upgrade --offline --dry-run", 0, 3.0)
}

fn large_check() -> Outcome {
    against_cat(&legacy_tree(2000), "exec $PROVUP check --offline --format json", 1, 1.5)
}

fn online() -> Outcome {
    let sandbox = Sandbox::new();
    let registry = Registry::public(&sandbox);
    for index in 0..50 {
        sandbox.write(&format!("r{index}/main.tf"), needs(&format!("acme/p{index}"), "~> 1.0"));
        registry.list(&format!("acme/p{index}"), &["1.0.0"]);
    }
    registry.delay(Duration::from_millis(100));
    let trips = time(&sandbox, 5, "rm -rf ../home/.cache", "exec $PROVUP check", 0) / 0.1;
    (format!("{trips:.1} round trips (target under 8)"), trips < 8.0)
}

fn lock() -> Outcome {
    let mut sandbox = Sandbox::new();
    sandbox.use_engine(engines::TERRAFORM);
    let registry = Registry::public(&sandbox);
    for name in ["a", "b", "c"] {
        let package = |platform| {
            (
                platform,
                zip(&[(&format!("terraform-provider-{name}"), format!("{platform:16}").repeat(1 << 16).as_bytes())]),
            )
        };
        registry.publish_zips(&format!("acme/{name}"), "1.0.0", &PLATFORMS.map(package));
    }
    let code = requires(&["a", "b", "c"].map(|name| format!("{name} = {{ source = \"acme/{name}\" }}")).join("\n"));
    (0..20).for_each(|index| sandbox.write(&format!("r{index}/main.tf"), &code));
    registry.delay(Duration::from_millis(20));
    let (reset, platforms) = ("rm -rf ../home/.cache ./*/.terraform.lock.hcl", PLATFORMS.join(" -platform="));
    let theirs = time(
        &sandbox,
        1,
        reset,
        &format!("{EACH_MODULE} terraform -chdir=\"${{file%/*}}\" providers lock -platform={platforms}; done"),
        0,
    );
    let written = sandbox.snapshot();
    let ours = time(&sandbox, 5, reset, &format!("exec $PROVUP lock --platform {}", PLATFORMS.join(",")), 0);
    assert!(sandbox.snapshot() == written, "the lock files differ");
    faster(ours, theirs, 40.0)
}

fn roots() -> Outcome {
    let measure = |count: usize| {
        let sandbox = Sandbox::with(&[("shared/main.tf", &needs("hashicorp/aws", ">= 4.0"))]);
        for index in 0..count {
            sandbox
                .write(&format!("roots/r{index}/main.tf"), needs("hashicorp/aws", "~> 5.0") + &calls("../../shared"));
            sandbox.write(
                &format!("roots/r{index}/.terraform.lock.hcl"),
                crate::support::lock(&[("hashicorp/aws", "5.1.0")]),
            );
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

pub fn run(wanted: &[String]) {
    let scenarios = [
        ("upgrade", upgrade as fn() -> Outcome),
        ("check", check),
        ("dry-run", dry_run),
        ("large-check", large_check),
        ("online", online),
        ("lock", lock),
        ("roots", roots),
        ("chain", chain),
        ("large-state", large_state),
        ("large-package", large_package),
    ];
    let mut misses = 0;
    for (name, scenario) in
        scenarios.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        let (figures, is_met) = scenario();
        println!("{name:14} {:4} {figures}", if is_met { "ok" } else { "MISS" });
        misses += usize::from(!is_met);
    }
    assert_eq!(misses, 0, "a target was missed");
}
