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
    failure::{Failure, FailureKind, Problem},
    process,
    program::Program,
};
use crate::{
    model::address::Address,
    os::{
        file_system::{Disk, FileSystem},
        interrupt::Temporary,
        paths,
    },
    plan::state::replace::Replacement,
    syntax::{
        engine_output,
        hcl::{node::Dialect, value::quoted},
        lock_file,
        lock_file::LockFile,
        plan_json::Plan,
        state::{Summary, summarise},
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

pub struct PlanRun {
    /// `None` if nothing is planned.
    pub plan: Option<Plan>,
    /// What kept it from finishing.
    pub stopped: Option<Failure>,
}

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

impl Workdir<'_> {
    /// Returns the command and its name for messages.
    fn command(&self, words: &str, workspace: Option<&str>) -> (Command, String) {
        let mut command = self.program.command(&self.dir);
        command.args(words.split(' ')).arg("-no-color").envs(workspace.map(|name| ("TF_WORKSPACE", name)));
        if self.dir != self.root.dir {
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
            if !extra.is_empty() || self.root.earlier.read_stub(&Disk).is_none() {
                self.refuse_leftover_state()?;
            }
            let (mut command, label) = self.command("init", None);
            let settings = self
                .backend_config
                .iter()
                .filter(|_| self.root.backend.is_some())
                .map(|setting| option("-backend-config", setting));
            process::run(&label, command.arg("-input=false").args(extra).args(settings), &[0], process::ignore)
                .map(drop)
        };
        let may_reconfigure = || {
            self.root
                .earlier
                .backend
                .as_ref()
                .is_some_and(|earlier| earlier.may_reconfigure(!self.backend_config.is_empty()))
        };
        match init(&[]) {
            Err(failure) if failure.has(&FailureKind::BackendChanged) && may_reconfigure() => init(&["-reconfigure"]),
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
            Some(file) => Err(Failure::of_kind(
                FailureKind::LeftoverState,
                format!("{} init", self.program.engine),
                format!(
                    "it was not run, because the root has a remote backend and also a local state, {}, which it would move or empty",
                    paths::relative(&file, &self.dir)
                ),
            )),
            None => Ok(()),
        }
    }

    pub fn get(&self) -> Result<(), Failure> {
        let (mut command, label) = self.command("get", None);
        process::run(&label, &mut command, &[0], process::ignore).map(drop)
    }

    /// The failure that a migration is there to cure: an address in the state that cannot be installed.
    pub fn is_about_old_address(&self, problem: &Problem) -> bool {
        match &problem.kind {
            FailureKind::LegacyAddress => true,
            FailureKind::Install(opening) => {
                !self.needs.iter().any(|address| opening.contains(&format!("{}/{}", address.namespace, address.kind)))
            }
            _ => false,
        }
    }

    pub fn workspaces(&self) -> Result<Vec<String>, Failure> {
        if self.root.remote_backend().is_none() {
            let names: Vec<_> = self.root.states.iter().map(|state| state.workspace.clone()).collect();
            return Ok(if names.is_empty() { vec!["default".to_owned()] } else { names });
        }
        let (mut command, label) = self.state_command("workspace list", None);
        match process::run(&label, &mut command, &[0], process::text)
            .map(|(output, _)| engine_output::workspaces(&output))
        {
            Ok(names) if names.is_empty() => Err(Failure::new(label, "it listed no workspace")),
            Err(failure) if failure.has(&FailureKind::NoWorkspaces) => Ok(vec!["default".to_owned()]),
            result => result,
        }
    }

    pub fn pull<T>(&self, workspace: &str, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> Result<T, Failure> {
        let (mut command, label) = self.state_command("state pull", Some(workspace));
        Ok(process::run(&label, &mut command, &[0], |output| skip_to_json(output).and_then(|()| read(output)))?.0)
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

    pub fn replace_provider(&self, workspace: &str, step: &Replacement) -> Result<(), Failure> {
        let (mut command, label) = self.state_command("state replace-provider", Some(workspace));
        command.args(self.root.engine_backup(workspace)).args([
            "-auto-approve",
            "-lock=true",
            &step.from.to_string(),
            &step.to.to_string(),
        ]);
        process::run(&label, &mut command, &[0], process::ignore).map(drop)
    }

    pub fn push(&self, workspace: &str, file: &Path) -> Result<(), Failure> {
        let (mut command, label) = self.state_command("state push", Some(workspace));
        process::run(&label, command.args(["-force", "-lock=true"]).arg(file), &[0], process::ignore).map(drop)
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
        match process::run(&label, &mut command, &[0], process::ignore) {
            Err(failure) if !scratch.path().join(".terraform/terraform.tfstate").exists() => Err(failure),
            _ => Ok((scratch, workdir)),
        }
    }

    /// Plans and never applies. It is an error if the plan could not be begun, or not be read.
    pub fn plan(&self, workspace: &str, var_files: &[PathBuf]) -> Result<PlanRun, Failure> {
        // A saved plan holds every value of the state.
        let scratch = Temporary::private_dir(&std::env::temp_dir())
            .map_err(|cause| Failure::new("making a temporary directory", cause))?;
        let saved = scratch.path().join("plan");
        let (mut command, label) = self.command("plan", Some(workspace));
        command
            .args(["-input=false", "-detailed-exitcode"])
            .arg(option("-out", &saved))
            .args(var_files.iter().map(|file| option("-var-file", file)));
        let stopped = match process::run(&label, &mut command, &[0, 2], process::ignore) {
            Ok(((), 0)) => return Ok(PlanRun { plan: None, stopped: None }),
            Err(failure) if failure.problems.iter().any(|problem| problem.kind.is_about_the_state()) => {
                return Err(failure);
            }
            Err(failure) if !saved.exists() => return Ok(PlanRun { plan: None, stopped: Some(failure) }),
            result => result.err(),
        };
        let (mut command, label) = self.command("show", Some(workspace));
        let parse = |output: &mut dyn BufRead| {
            skip_to_json(output)?;
            serde::Deserialize::deserialize(&mut serde_json::Deserializer::from_reader(output))
                .map_err(|_| io::Error::other("it printed no plan that provup can read"))
        };
        match process::run(&label, command.arg("-json").arg(&saved), &[0], parse) {
            Ok((plan, _)) => Ok(PlanRun { plan: Some(plan), stopped }),
            Err(_) if stopped.is_some() => Ok(PlanRun { plan: None, stopped }),
            Err(failure) => Err(failure),
        }
    }
}
