//! Runs the user's `git` on a scratch repository: with no prompt, no hook, and a bound on time and size.

use std::{
    env, fs,
    fs::File,
    io,
    io::{Read, Seek, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::store::{GitSettings, Store};
use crate::{
    model::{
        lookup::Failure,
        module_fetch::{Caller, Limit, Missing, ModuleError, Server},
        source_url::GitUrl,
    },
    os::{
        file_system::{Disk, FileSystem},
        interrupt,
        interrupt::Temporary,
    },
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
const MAX_OUTPUT: u64 = Limit::Code.maximum() + Limit::Entries.maximum() * 100;

pub struct Git {
    scratch: Temporary,
    url: GitUrl,
    /// The path by which git is told of the repository.
    git_dir: PathBuf,
    /// `None` leaves the choice to git.
    ssh_command: Option<String>,
}

impl Git {
    pub fn new(url: &GitUrl, caller: &Caller, store: &Store) -> Result<Self, ModuleError> {
        let scratch = Temporary::private_dir(&env::temp_dir())?;
        let mut git = Self { scratch, url: url.clone(), git_dir: PathBuf::new(), ssh_command: None };
        git.make_placeholder()?;
        let repository = Disk.real(&git.repository())?;
        let GitSettings { clone_dir, ssh_command: own } = store.git_settings.get_or_init(url.reveal_remote(), || {
            git.git_dir = path_through(&caller.dir, &repository);
            let configured = || String::from_utf8(git.run("config", &["--get", "core.sshCommand"]).ok()?).ok();
            let ssh_command = env::var("GIT_SSH_COMMAND").ok().or_else(configured);
            GitSettings {
                clone_dir: caller.dir.clone(),
                ssh_command: ssh_command.filter(|command| !command.trim().is_empty()),
            }
        });
        git.git_dir = path_through(&clone_dir, &repository);
        let command = own.as_deref().map_or("ssh -o BatchMode=yes", str::trim);
        if let Some(key) = url.url().argument("sshkey") {
            git.write_key(&key)?;
            git.ssh_command = Some(format!("{command} -i \"$PROVUP_SSH_KEY\""));
        } else if own.is_none() && env::var_os("GIT_SSH").is_none() {
            git.ssh_command = Some(command.to_owned());
        }
        Ok(git)
    }

    /// git heeds `includeIf` only in a repository. The real one cannot be made until the remote has shown its kind of
    /// hash, so this makes the least that git takes for one.
    fn make_placeholder(&self) -> io::Result<()> {
        fs::create_dir_all(self.repository().join("objects"))?;
        fs::create_dir(self.repository().join("refs"))?;
        fs::write(self.repository().join("HEAD"), "ref: refs/heads/main\n")?;
        fs::write(self.repository().join("config"), "[core]\nbare = true\n")
    }

    /// Makes the repository to fetch into. `format` is the option that names its kind of hash.
    pub fn init(&self, format: &str) -> Result<(), ModuleError> {
        fs::remove_dir_all(self.repository())?;
        self.run("init", &["--quiet", "--bare", "--template=", format]).map(drop)
    }

    fn server(&self) -> Server {
        let url = self.url.url();
        Server::Git(if url.host().is_empty() { url.scheme() } else { url.host() }.to_owned())
    }

    fn key_file(&self) -> PathBuf {
        self.scratch.path().join("key")
    }

    fn write_key(&self, base64: &str) -> Result<(), ModuleError> {
        // A `+` that was not escaped has been read as a space.
        let key = BASE64_STANDARD.decode(base64.replace(' ', "+"));
        let key = key.map_err(|_| ModuleError::LoginRefused(self.server()))?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        Ok(options.write(true).create_new(true).open(self.key_file())?.write_all(&key)?)
    }

    /// Naming the repository keeps git from finding the user's, or one that a stranger has put in their tree.
    fn repository(&self) -> PathBuf {
        self.scratch.path().join(".git")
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
        let mut stderr_text = Vec::new();
        stderr.rewind()?;
        stderr.take(1 << 20).read_to_end(&mut stderr_text)?;
        Err(self.diagnose(verb, &String::from_utf8_lossy(&stderr_text).to_lowercase()))
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        command.current_dir(self.scratch.path()).env("GIT_DIR", &self.git_dir).envs(ENVIRONMENT);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        if let Some(ssh) = &self.ssh_command {
            command.env("GIT_SSH_COMMAND", ssh).env("PROVUP_SSH_KEY", self.key_file());
        }
        if self.url.needs_helper() {
            // git then runs a helper only where the user's settings allow it, as for the URL of a submodule.
            command.env("GIT_PROTOCOL_FROM_USER", "0");
        }
        // A clone has this setting, and `includeIf "hasconfig:remote.*.url:…"` looks for it.
        command.arg("-c").arg(format!("remote.origin.url={}", self.url.reveal_remote()));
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
    fn diagnose(&self, verb: &'static str, stderr_text: &str) -> ModuleError {
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| stderr_text.contains(phrase));
        let server = self.server();
        let unreachable = |why: &str| server.failed(Failure::Unreachable(why.to_owned()));
        if mentions(&["no space left"]) {
            io::Error::from(io::ErrorKind::StorageFull).into()
        } else if self.url.needs_helper() && mentions(&["' not allowed"]) {
            ModuleError::HelperNotAllowed(self.url.url().scheme().to_owned())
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

/// A path to `repository` that begins with `dir`, and climbs back from there with `..`. `includeIf "gitdir:…"` also
/// matches the path as it is spelled, so the settings of a clone below `dir` apply, and nothing is written there.
fn path_through(dir: &Path, repository: &Path) -> PathBuf {
    let existing = dir.ancestors().find(|dir| dir.is_dir()).and_then(|dir| Disk.real(dir).ok());
    match existing.and_then(|dir| Some((pathdiff::diff_paths(repository, &dir)?, dir))) {
        Some((way_back, dir)) => dir.join(way_back),
        None => repository.to_path_buf(),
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
