//! Runs a command of the engine, with no input and with nothing of its output printed raw.

use std::{
    io,
    io::{BufRead, BufReader, Read},
    process::{Command, Stdio},
};

use super::failure::Failure;
use crate::{os::interrupt, syntax::terragrunt};

pub fn text(output: &mut dyn BufRead) -> io::Result<String> {
    let mut bytes = Vec::new();
    output.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn ignore(_: &mut dyn BufRead) -> io::Result<()> {
    Ok(())
}

/// Streams stdout to `read`, and returns its result with the exit status if that is one of `expected`.
pub fn run<T>(
    label: &str,
    command: &mut Command,
    expected: &[i32],
    read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
) -> Result<(T, i32), Failure> {
    let failed = |cause: io::Error| Failure::new(label, cause);
    let (mut child, _supervision) =
        interrupt::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped())).map_err(failed)?;
    let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else {
        unreachable!("both are piped")
    };
    let (result, complaints, status) = std::thread::scope(|scope| {
        let complaints = scope.spawn(|| text(&mut BufReader::new(stderr)).unwrap_or_default());
        let mut stdout = BufReader::with_capacity(64 << 10, stdout);
        let result = read(&mut stdout);
        // An engine whose pipe closes early would die with its state lock held.
        let _ = io::copy(stdout.by_ref(), &mut io::sink());
        let status = child.wait();
        (result, complaints.join().unwrap_or_default(), status)
    });
    let status = status.map_err(failed)?;
    match (status.code().filter(|code| expected.contains(code)), terragrunt::errors(&complaints)) {
        (Some(code), _) => Ok((result.map_err(failed)?, code)),
        (None, errors) if errors.is_empty() => Err(Failure::new(label, status)),
        (None, errors) => Err(Failure::reported(label, errors)),
    }
}
