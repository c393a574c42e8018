//! Runs the real `terraform` or `tofu`, with no input and with nothing of its output printed raw.

use std::{
    io,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::{
    model::{engine::Engine, version::Version},
    os::interrupt,
    syntax::{engine_output, engine_output::Diagnostic},
};

#[derive(Clone, Debug)]
pub struct Program {
    /// Absolute, since it is run in many directories.
    pub path: PathBuf,
    pub engine: Engine,
    pub version: Version,
}

#[derive(Clone, Debug)]
pub struct Failure {
    /// Such as `terraform init`.
    pub command: String,
    /// Never empty.
    pub errors: Vec<Diagnostic>,
}

impl Failure {
    pub fn new(command: impl Into<String>, cause: impl ToString) -> Self {
        Self {
            command: command.into(),
            errors: vec![Diagnostic { summary: cause.to_string(), ..Diagnostic::default() }],
        }
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.errors.iter().any(|error| error.mentions(text))
    }
}

impl Program {
    /// Asks the program at `path` what it is.
    pub fn probe(path: PathBuf) -> Result<Self, String> {
        let mut command = command(&path);
        let (output, _) =
            run("version", command.arg("version"), &[0], text).map_err(|failure| failure.errors[0].summary.clone())?;
        let (engine, version) =
            engine_output::version(&output).ok_or("its `version` names neither Terraform nor OpenTofu")?;
        Ok(Self { path, engine, version })
    }

    pub fn has_lock_files(&self) -> bool {
        self.version >= Version::new(0, 14, 0)
    }

    pub fn command(&self, dir: &Path) -> Command {
        let mut command = command(&self.path);
        command.current_dir(dir);
        command
    }
}

fn command(path: &Path) -> Command {
    let mut command = Command::new(path);
    command.envs([
        ("CHECKPOINT_DISABLE", "1"),
        ("TF_IN_AUTOMATION", "1"),
        ("TF_INPUT", "0"),
        ("GIT_TERMINAL_PROMPT", "0"),
    ]);
    // The engine has no terminal, so a prompt of ssh's must fail and not wait.
    if std::env::var_os("SSH_ASKPASS").is_none() {
        command.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]);
    }
    // Logs hold state values, and would be taken for errors.
    if std::env::var_os("TF_LOG_PATH").is_none() {
        command.env_remove("TF_LOG").env_remove("TF_LOG_CORE").env_remove("TF_LOG_PROVIDER");
    }
    command
}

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
    match (status.code().filter(|code| expected.contains(code)), engine_output::errors(&complaints)) {
        (Some(code), _) => Ok((result.map_err(failed)?, code)),
        (None, errors) if errors.is_empty() => Err(Failure::new(label, status)),
        (None, errors) => Err(Failure { command: label.to_owned(), errors }),
    }
}
