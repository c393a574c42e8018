//! Runs the user's `git` on a scratch repository: with no prompt, no hook, and a bound on time and size.

use std::{
    env, fs,
    fs::File,
    io,
    io::{Read, Seek, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{OnceLock, mpsc},
    thread,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{
    model::{
        lookup::Failure,
        module_fetch::{Limit, Missing, ModuleError, Server},
        source_url::GitUrl,
    },
    os::{interrupt, interrupt::Temporary},
};

/// A git hook that runs provup sets these for the user's own repository.
const REPOSITORY_VARIABLES: [&str; 9] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

const ENVIRONMENT: [(&str, &str); 7] = [
    ("LC_ALL", "C"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    // Whatever `ssh` would ask goes to a program that declines, even under a command of the user's own.
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    // A repository on this machine could otherwise have git fetch for it, by its own configuration.
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
];

const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=",
    "protocol.ext.allow=never",
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.unpackLimit=1",
    "http.lowSpeedLimit=512",
    "http.lowSpeedTime=120",
];

/// Room for all the files that may be kept, with git's line before each.
const MAX_OUTPUT: u64 = Limit::Code.most() + Limit::Entries.most() * 100;

pub struct Git {
    scratch: Temporary,
    host: String,
    /// `None` leaves the choice to git.
    ssh_command: Option<String>,
}

impl Git {
    /// `own_ssh_command` remembers the user's setting for the rest of the run.
    pub fn new(url: &GitUrl, own_ssh_command: &OnceLock<Option<String>>) -> Result<Self, ModuleError> {
        let scratch = Temporary::private_dir(&env::temp_dir())?;
        let mut git = Self { scratch, host: url.url().host().to_owned(), ssh_command: None };
        let own = own_ssh_command.get_or_init(|| {
            let configured = || String::from_utf8(git.run("config", &["--get", "core.sshCommand"]).ok()?).ok();
            env::var("GIT_SSH_COMMAND").ok().or_else(configured).filter(|command| !command.trim().is_empty())
        });
        let command = own.as_deref().map_or("ssh -o BatchMode=yes", str::trim);
        if let Some(key) = url.url().argument("sshkey") {
            git.write_key(&key)?;
            git.ssh_command = Some(format!("{command} -i \"$PROVUP_SSH_KEY\""));
        } else if own.is_none() && env::var_os("GIT_SSH").is_none() {
            git.ssh_command = Some(command.to_owned());
        }
        Ok(git)
    }

    fn key_file(&self) -> PathBuf {
        self.scratch.path().join("key")
    }

    fn write_key(&self, base64: &str) -> Result<(), ModuleError> {
        // A `+` that was not escaped has been read as a space.
        let key = BASE64_STANDARD.decode(base64.replace(' ', "+"));
        let key = key.map_err(|_| ModuleError::LoginRefused(Server::Git(self.host.clone())))?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        Ok(options.write(true).create_new(true).open(self.key_file())?.write_all(&key)?)
    }

    /// Naming the repository keeps git from finding the user's, or one that a stranger has put in their tree.
    fn repository(&self) -> PathBuf {
        self.scratch.path().join("repository")
    }

    pub fn run(&self, verb: &'static str, arguments: &[&str]) -> Result<Vec<u8>, ModuleError> {
        self.run_with_input(verb, arguments, "")
    }

    pub fn run_with_input(&self, verb: &'static str, arguments: &[&str], input: &str) -> Result<Vec<u8>, ModuleError> {
        // These files have no name. A pipe would be held open by an `ssh` that stays in the background.
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let mut stderr = tempfile::tempfile()?;
        let mut command = self.command();
        command.arg(verb).args(arguments).stdin(stdin).stdout(Stdio::piped()).stderr(stderr.try_clone()?);
        let (mut child, _supervision) = interrupt::spawn(&mut command).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => ModuleError::GitMissing,
            _ => ModuleError::GitFailed(verb),
        })?;
        let output = self.watch(&mut child, &stderr).inspect_err(|_| kill(&mut child));
        let status = child.wait()?;
        if output.is_err() || status.success() {
            return output;
        }
        let mut said = Vec::new();
        stderr.rewind()?;
        stderr.take(1 << 20).read_to_end(&mut said)?;
        Err(self.diagnose(verb, &String::from_utf8_lossy(&said).to_lowercase()))
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        command.current_dir(self.scratch.path()).env("GIT_DIR", self.repository()).envs(ENVIRONMENT);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        if let Some(ssh) = &self.ssh_command {
            command.env("GIT_SSH_COMMAND", ssh).env("PROVUP_SSH_KEY", self.key_file());
        }
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        command
    }

    /// Collects what git prints, unless it passes a limit first.
    fn watch(&self, child: &mut Child, stderr: &File) -> Result<Vec<u8>, ModuleError> {
        let stdout = child.stdout.take().ok_or(io::Error::from(io::ErrorKind::BrokenPipe))?;
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let mut output = Vec::new();
            sender.send(stdout.take(MAX_OUTPUT + 1).read_to_end(&mut output).map(|_| output))
        })?;
        let start = Instant::now();
        loop {
            let received = receiver.recv_timeout(Duration::from_millis(200));
            Limit::Download.check(size_of_files(&self.repository().join("objects/pack")) + stderr.metadata()?.len())?;
            match received {
                Ok(Ok(output)) if output.len() as u64 > MAX_OUTPUT => {
                    return Err(ModuleError::PastLimit(Limit::Entries));
                }
                Ok(output) => return Ok(output?),
                Err(_) => Limit::Seconds.check(start.elapsed().as_secs())?,
            }
        }
    }

    /// Tells the cause from git's words, none of which are passed on.
    fn diagnose(&self, verb: &'static str, said: &str) -> ModuleError {
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        let server = Server::Git(self.host.clone());
        let unreachable = |why: &str| server.failed(Failure::Unreachable(why.to_owned()));
        if mentions(&["no space left"]) {
            io::Error::from(io::ErrorKind::StorageFull).into()
        } else if mentions(&["could not resolve host", "could not resolve proxy", "unable to look up"]) {
            unreachable("its name is not known")
        } else if mentions(&["timed out", "too slow"]) {
            unreachable("it timed out")
        } else if mentions(&["failed to connect", "unable to connect", "connect to host", "connect tunnel failed"]) {
            unreachable("the connection failed")
        } else if mentions(&["ssl certificate", "certificate verif", "certificate subject"]) {
            unreachable("its certificate is not trusted")
        } else if mentions(&["authentication failed", "could not read username", "could not read password"])
            || mentions(&["permission denied (", "host key verification", "error: 401", "error: 403"])
        {
            ModuleError::LoginRefused(server)
        } else if mentions(&["' not found", "repository not found", "not appear to be a git repo", "not be found"]) {
            ModuleError::NotFound(Missing::Repository)
        } else if mentions(&["returned error: 5", "returned error: 429"]) {
            server.failed(Failure::Broken("it answered git with an error".to_owned()))
        } else {
            ModuleError::GitFailed(verb)
        }
    }
}

fn size_of_files(dir: &Path) -> u64 {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum()
}

/// Ends git, and the transport that it started in its group.
fn kill(child: &mut Child) {
    #[cfg(unix)]
    let _ = rustix::process::kill_process_group(rustix::process::Pid::from_child(child), rustix::process::Signal::KILL);
    let _ = child.kill();
}
