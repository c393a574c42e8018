//! The engine's commands in one root. A workspace is chosen for each command through the
//! environment, so the selected one stays as it was.

use std::{
    ffi::OsString,
    fs,
    fs::File,
    io,
    io::BufRead,
    path::{Path, PathBuf},
    process::Command,
};

use super::{
    engine,
    engine::{Failure, Program},
};
use crate::{
    model::{
        address::Address,
        finding::Finding,
        location::{Location, Region},
        rule::Rule,
        words::listed,
    },
    os::{
        atomic::Slot,
        file_system::{Disk, FileSystem},
        interrupt::Temporary,
        paths,
    },
    plan::{migration::ReadState, state::Replacement},
    syntax::{
        engine_output,
        engine_output::Diagnostic,
        hcl::{node::Dialect, value::quoted},
        lock_file,
        lock_file::LockFile,
        plan_json::Plan,
        state,
        state::{State, Summary},
    },
    tree::{Module, Root},
};

#[derive(Clone)]
pub struct Workdir<'a> {
    pub program: &'a Program,
    pub module: &'a Module,
    pub root: &'a Root,
    pub backend_config: &'a [OsString],
    /// The providers that the code needs.
    pub needs: Vec<Address>,
    /// Where the engine runs: the root, or a scratch directory with only its backend.
    pub dir: PathBuf,
}

const LEFTOVER: &str = "it was not run, because the root has a remote backend and also a local state";

fn option(name: &str, value: impl AsRef<std::ffi::OsStr>) -> OsString {
    let mut option = OsString::from(format!("{name}="));
    option.push(value);
    option
}

/// Passes the warnings that some commands print before their JSON.
fn skip_to_json(output: &mut dyn BufRead) -> io::Result<()> {
    while output.fill_buf()?.first().is_some_and(|&byte| byte != b'{') {
        output.skip_until(b'\n')?;
    }
    Ok(())
}

pub fn summarise(input: impl io::Read) -> io::Result<Summary> {
    match state::parse(input).map_err(io::Error::other)? {
        State::Plain(summary) => Ok(summary),
        State::Encrypted => Err(io::Error::other("the state is encrypted")),
    }
}

impl Workdir<'_> {
    /// Returns the command and its name for messages.
    fn command(&self, words: &str, workspace: Option<&str>) -> (Command, String) {
        let mut command = self.program.command(&self.dir);
        command.args(words.split(' ')).arg("-no-color").envs(workspace.map(|name| ("TF_WORKSPACE", name)));
        if self.dir != self.module.dir {
            command.env_remove("TF_DATA_DIR");
        }
        (command, format!("{} {words}", self.program.engine))
    }

    fn state_command(&self, words: &str, workspace: Option<&str>) -> (Command, String) {
        let (mut command, label) = self.command(words, workspace);
        let lock = Disk.read(&self.dir.join(lock_file::NAME)).ok().and_then(|text| LockFile::parse(&text).ok());
        command.envs(lock.and_then(|lock| lock.exemption(self.program.engine)));
        (command, label)
    }

    pub fn init(&self) -> Result<(), Failure> {
        let init = |extra: &[&str]| {
            if !extra.is_empty() || self.root.read_stub().is_none() {
                self.refuse_leftover_state()?;
            }
            let (mut command, label) = self.command("init", None);
            let settings = self
                .backend_config
                .iter()
                .filter(|_| self.root.backend.is_some())
                .map(|setting| option("-backend-config", setting));
            engine::run(&label, command.arg("-input=false").args(extra).args(settings), &[0], engine::ignore).map(drop)
        };
        let may_reconfigure = || {
            self.root
                .initialised
                .as_ref()
                .is_some_and(|earlier| earlier.may_reconfigure(!self.backend_config.is_empty()))
        };
        match init(&[]) {
            Err(failure) if failure.mentions("Backend configuration changed") && may_reconfigure() => {
                init(&["-reconfigure"])
            }
            result => result,
        }
    }

    /// When `init` sets up a remote backend, it moves any local state there and empties the file.
    fn refuse_leftover_state(&self) -> Result<(), Failure> {
        let others = Disk.children(&self.dir.join("terraform.tfstate.d")).into_iter().map(|(_, dir)| dir);
        let mut files = [self.dir.clone()].into_iter().chain(others).map(|dir| dir.join("terraform.tfstate"));
        match files
            .find(|file| self.root.remote_backend().is_some() && file.metadata().is_ok_and(|meta| meta.len() > 0))
        {
            Some(file) => Err(Failure::new(
                format!("{} init", self.program.engine),
                format!("{LEFTOVER}, {}, which it would move or empty", paths::relative(&file, &self.dir)),
            )),
            None => Ok(()),
        }
    }

    /// Gets the backend and the modules ready for the state commands.
    pub fn prepare(&self) -> Result<(), Failure> {
        if self.root.backend.is_none() {
            let (mut command, label) = self.command("get", None);
            return if self.module.calls.is_empty() {
                Ok(())
            } else {
                engine::run(&label, &mut command, &[0], engine::ignore).map(drop)
            };
        }
        // `init` also locks providers, at versions that nobody chose, so the lock file is put back as it was.
        let lock = self.root.lock.as_ref().map_or(self.dir.join(lock_file::NAME), |lock| lock.real.clone());
        let failed = |cause| Failure::new("keeping the lock file", cause);
        let (before, result) = (Disk.read_optional(&lock).map_err(failed)?, self.init());
        if Disk.read_optional(&lock).map_err(failed)? != before {
            before.map_or_else(|| fs::remove_file(&lock), |bytes| Slot::claim(&lock).write(&bytes)).map_err(failed)?;
        }
        result.or_else(|failure| {
            if failure.errors.iter().all(|error| self.is_about_old_address(error)) { Ok(()) } else { Err(failure) }
        })?;
        match self.root.read_stub().map(|stub| stub.backend()) {
            Some(used) if self.root.remote_backend().is_none() && Some(&used) != self.root.backend.as_ref() => {
                Err(Failure::new(
                    format!("{} init", self.program.engine),
                    "it chose another state file than the one that provup read",
                ))
            }
            _ => Ok(()),
        }
    }

    /// The failure that a migration is there to cure: an address in the state that cannot be installed.
    fn is_about_old_address(&self, error: &Diagnostic) -> bool {
        let is_install = ["Failed to query available provider packages", "Failed to install provider"]
            .iter()
            .any(|summary| error.summary.starts_with(summary));
        // Further down, a hint may name the new address.
        let opening = error.detail.iter().take(2).cloned().collect::<Vec<_>>().join(" ");
        let is_needed =
            self.needs.iter().any(|address| opening.contains(&format!("{}/{}", address.namespace, address.kind)));
        error.summary.contains("legacy provider") || (is_install && !is_needed)
    }

    pub fn workspaces(&self) -> Result<Vec<String>, Failure> {
        if self.root.remote_backend().is_none() {
            let names: Vec<_> = self.root.states.iter().map(|state| state.workspace.clone()).collect();
            return Ok(if names.is_empty() { vec!["default".to_owned()] } else { names });
        }
        let (mut command, label) = self.state_command("workspace list", None);
        match engine::run(&label, &mut command, &[0], engine::text)
            .map(|(output, _)| engine_output::workspaces(&output))
        {
            Ok(names) if names.is_empty() => Err(Failure::new(label, "it listed no workspace")),
            Err(failure) if failure.mentions("workspaces not supported") => Ok(vec!["default".to_owned()]),
            result => result,
        }
    }

    pub fn pull<T>(&self, workspace: &str, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> Result<T, Failure> {
        let (mut command, label) = self.state_command("state pull", Some(workspace));
        Ok(engine::run(&label, &mut command, &[0], |output| skip_to_json(output).and_then(|()| read(output)))?.0)
    }

    /// The state as it is now: from its file, or through the engine if it is remote or encrypted.
    pub fn read(&self, workspace: &str, file: Option<&Path>, is_encrypted: bool) -> Result<Summary, Failure> {
        match file.filter(|_| !is_encrypted) {
            Some(file) => {
                File::open(file).and_then(summarise).map_err(|cause| Failure::new("reading the state", cause))
            }
            None => self.pull(workspace, |output| summarise(output)),
        }
    }

    /// Every state of a root that has one which only the engine can read.
    pub fn read_all(&self) -> Result<Vec<ReadState>, Failure> {
        self.prepare()?;
        let read = |workspace: String| {
            let local = self.root.states.iter().find(|state| state.workspace == workspace);
            let (file, is_encrypted) =
                (local.map(|state| state.file.clone()), local.is_some_and(|state| state.summary().is_none()));
            Ok(ReadState {
                summary: self.read(&workspace, file.as_deref(), is_encrypted)?,
                workspace,
                file,
                is_encrypted,
            })
        };
        self.workspaces()?.into_iter().map(read).collect()
    }

    pub fn replace_provider(&self, workspace: &str, step: &Replacement) -> Result<(), Failure> {
        let (mut command, label) = self.state_command("state replace-provider", Some(workspace));
        command.args(self.root.engine_backup(workspace)).args([
            "-auto-approve",
            "-lock=true",
            &step.from.to_string(),
            &step.to.to_string(),
        ]);
        engine::run(&label, &mut command, &[0], engine::ignore).map(drop)
    }

    pub fn push(&self, workspace: &str, file: &Path) -> Result<(), Failure> {
        let (mut command, label) = self.state_command("state push", Some(workspace));
        engine::run(&label, command.args(["-force", "-lock=true"]).arg(file), &[0], engine::ignore).map(drop)
    }

    /// A scratch root with only this one's backend, for an engine that cannot load the upgraded code.
    pub fn for_old_engine<'o>(&'o self, old: &'o Program, parent: &Path) -> Result<(Temporary, Workdir<'o>), Failure> {
        let failed = |cause: &dyn ToString| Failure::new("preparing the old engine", cause.to_string());
        let block = self.module.backend_block().ok_or_else(|| failed(&"the code has no `backend` block for it"))?;
        let scratch = Temporary::private_dir(parent).map_err(|cause| failed(&cause))?;
        let kind = quoted(&block.kind);
        let (name, head, tail) = match block.dialect {
            Dialect::Native => ("backend.tf", format!("terraform {{\n  backend {kind} "), "\n}\n"),
            Dialect::Json => ("backend.tf.json", format!("{{\"terraform\": {{\"backend\": {{{kind}: "), "}}}"),
        };
        fs::write(scratch.path().join(name), [head.as_bytes(), &block.body, tail.as_bytes()].concat())
            .map_err(|cause| failed(&cause))?;
        let workdir = Workdir { program: old, dir: scratch.path().to_path_buf(), ..self.clone() };
        let (mut command, label) = workdir.command("init", None);
        command.args(["-input=false", "-get-plugins=false"]).args(
            self.backend_config.iter().map(|setting| option("-backend-config", paths::file_from(&self.dir, setting))),
        );
        // With no plugins `init` fails, but only after it has set the backend up.
        match engine::run(&label, &mut command, &[0], engine::ignore) {
            Err(failure) if !scratch.path().join(".terraform/terraform.tfstate").exists() => Err(failure),
            _ => Ok((scratch, workdir)),
        }
    }

    /// Plans and never applies. Returns what is planned, `None` if nothing, and the failure that stopped it.
    pub fn plan(&self, workspace: &str, var_files: &[PathBuf]) -> (Option<Plan>, Option<Failure>) {
        // A saved plan holds every value of the state.
        let scratch = match Temporary::private_dir(&std::env::temp_dir()) {
            Ok(scratch) => scratch,
            Err(cause) => return (None, Some(Failure::new("making a temporary directory", cause))),
        };
        let saved = scratch.path().join("plan");
        let (mut command, label) = self.command("plan", Some(workspace));
        command
            .args(["-input=false", "-detailed-exitcode"])
            .arg(option("-out", &saved))
            .args(var_files.iter().map(|file| option("-var-file", file)));
        let stopped = match engine::run(&label, &mut command, &[0, 2], engine::ignore) {
            Ok(((), 0)) => return (None, None),
            Err(failure) if !saved.exists() => return (None, Some(failure)),
            result => result.err(),
        };
        let (mut command, label) = self.command("show", Some(workspace));
        let parse = |output: &mut dyn BufRead| {
            skip_to_json(output)?;
            serde::Deserialize::deserialize(&mut serde_json::Deserializer::from_reader(output))
                .map_err(|_| io::Error::other("it printed no plan that provup can read"))
        };
        match engine::run(&label, command.arg("-json").arg(&saved), &[0], parse) {
            Ok((plan, _)) => (Some(plan), stopped),
            Err(failure) => (None, stopped.or(Some(failure))),
        }
    }

    pub fn place(&self, error: &Diagnostic) -> Location {
        match &error.place {
            Some((file, line)) => Location::new(&paths::shown_in(&self.module.path, file), Region::point(*line, 1)),
            None => Location::whole(self.module.path.clone()),
        }
    }

    /// The engine's own message, and the next step.
    pub fn explain(&self, failure: &Failure, workspace: Option<&str>) -> Finding {
        let engine = self.program.engine;
        let extra = self.root.initialised.as_ref().map(|earlier| listed(&earlier.extra)).unwrap_or_default();
        let step = if failure.mentions(LEFTOVER) {
            "move that file out of the root if the backend has the state, or run `init` yourself to migrate it"
                .to_owned()
        } else if failure.mentions("state lock") {
            format!(
                "wait until the other run ends, then run this again; if it has died, `{engine} force-unlock ID` frees the lock"
            )
        } else if failure.mentions("Backend configuration changed") && !extra.is_empty() {
            format!(
                "the last `init` was also given {extra}: pass those with --backend-config, or run `{engine} init -reconfigure` yourself"
            )
        } else if failure.mentions("Backend configuration changed") {
            format!("run `{engine} init` yourself with -migrate-state or -reconfigure, then run this again")
        } else if failure.mentions("encrypt") || failure.mentions("decrypt") {
            "give tofu the state's key, in the code or in TF_ENCRYPTION, and use --engine tofu".to_owned()
        } else if failure.mentions("legacy provider") {
            "run `provup state apply` first".to_owned()
        } else if failure.mentions("Core version") {
            format!("run `provup upgrade --target {}`, or use an engine that the code admits", self.program.version)
        } else if self.root.remote_backend().is_some() && !failure.mentions("provider") {
            "check the backend's credentials and --backend-config, then run this again".to_owned()
        } else {
            "settle that, then run this again".to_owned()
        };
        let error = failure.errors.iter().find(|error| !self.is_about_old_address(error)).unwrap_or(&failure.errors[0]);
        let within = workspace.map(|name| format!(" in workspace {name}")).unwrap_or_default();
        let quoted: String = error.detail.iter().take(12).map(|line| format!("\n| {line}")).collect();
        Finding::new(
            Rule::EngineFailed,
            self.place(error),
            format!("`{}` failed{within}: {}", failure.command, error.summary),
            step + &quoted,
        )
    }
}
