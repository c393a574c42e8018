//! Runs a command of the engine, with no input and with nothing of its output printed raw.

use std::{
    io,
    io::{BufRead, BufReader, Read},
    process::{Command, Stdio},
};

use super::failure::{Failure, FailureKind};
use crate::{
    os::interrupt,
    syntax::{engine_output, terragrunt},
};

pub fn text(output: &mut dyn BufRead) -> io::Result<String> {
    let mut bytes = Vec::new();
    output.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn ignore(_: &mut dyn BufRead) -> io::Result<()> {
    Ok(())
}

/// What a command wrote to stderr, though its exit status was one of those expected.
pub struct Stderr(String);

impl Stderr {
    pub fn contains(&self, text: &str) -> bool {
        self.0.contains(text)
    }

    /// The engine's errors, if a wrapper or Terragrunt has hidden its exit status.
    pub fn errors(&self, label: &str) -> Option<Failure> {
        let errors = engine_output::has_error(&self.0).then(|| terragrunt::errors(&self.0))?;
        (!errors.is_empty()).then(|| Failure::reported(label, errors))
    }

    /// Why a command's result is missing, if stderr says.
    pub fn cause(&self, label: &str) -> Option<Failure> {
        let cause = "Terragrunt did not run it, because of the unit's `exclude` or `skip`";
        self.errors(label)
            .or_else(|| terragrunt::was_skipped(&self.0).then(|| Failure::of_kind(FailureKind::Skipped, label, cause)))
    }
}

/// Streams stdout to `read`. It is an error if the exit status is not one of `expected`, and no proof of anything if it is.
pub fn run<T>(
    label: &str,
    command: &mut Command,
    expected: &[i32],
    read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
) -> Result<(T, Stderr), Failure> {
    let failed = |cause: io::Error| Failure::new(label, cause);
    let (mut child, _supervision) =
        interrupt::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped())).map_err(failed)?;
    let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else {
        unreachable!("both are piped")
    };
    let (result, stderr, status) = std::thread::scope(|scope| {
        let stderr = scope.spawn(|| text(&mut BufReader::new(stderr)).unwrap_or_default());
        let mut stdout = BufReader::with_capacity(64 << 10, stdout);
        let result = read(&mut stdout);
        // An engine whose pipe closes early would die with its state lock held.
        let _ = io::copy(stdout.by_ref(), &mut io::sink());
        let status = child.wait();
        (result, Stderr(stderr.join().unwrap_or_default()), status)
    });
    let status = status.map_err(failed)?;
    if !status.code().is_some_and(|code| expected.contains(&code)) {
        let errors = terragrunt::errors(&stderr.0);
        return Err(if errors.is_empty() { Failure::new(label, status) } else { Failure::reported(label, errors) });
    }
    match result {
        Ok(value) => Ok((value, stderr)),
        Err(cause) => Err(stderr.cause(label).unwrap_or_else(|| failed(cause))),
    }
}
