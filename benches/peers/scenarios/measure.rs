//! Time and memory.

use std::{
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use crate::support::Sandbox;

/// Its name, and what runs it.
pub type Scenario = (&'static str, fn() -> Outcome);

/// Begins a shell loop over the modules, each as `${file%/*}`.
pub const EACH_MODULE: &str = "find . -name main.tf | while read -r file; do";

/// The median wall time of `runs` runs of a shell line, in seconds. `reset` runs untimed before each.
pub fn time(sandbox: &Sandbox, runs: usize, reset: &str, line: &str, status: i32) -> f64 {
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
pub fn memory(command: &mut Command) -> f64 {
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

/// The figures, and whether they meet the target.
pub type Outcome = (String, bool);

pub fn faster(ours: f64, theirs: f64, target: f64) -> Outcome {
    (
        format!("{:.1} ms against {theirs:.2} s: {:.0} times faster (target {target})", ours * 1e3, theirs / ours),
        theirs / ours >= target,
    )
}
