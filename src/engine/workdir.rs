//! The engine's commands in one root. A workspace is chosen for each command through the
//! environment, so the selected one stays as it was.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs::File,
    io,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, PoisonError},
};

use super::{
    failure::{Failure, FailureKind, Problem},
    process,
    program::Program,
    providers::{Init, LockPaths, SharedProviders},
    secrets::{RootSecrets, Sources},
    terragrunt::Terragrunt,
    variables::Variables,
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
        engine_output::StreamedObject,
        lock_file,
        lock_file::LockFile,
        mask::Secrets,
        state::{BackendRecord, Summary, summarise, summarise_with_content},
    },
    tree::{Module, Root},
};

#[derive(Clone)]
pub struct Workdir<'a> {
    pub program: &'a Program,
    pub module: &'a Module,
    pub root: &'a Root,
    /// Where provup was started.
    pub cwd: &'a Path,
    pub backend_config: &'a [OsString],
    pub variables: &'a Variables,
    /// The providers that the code needs.
    pub needs: Vec<Address>,
    /// The providers that the root may take from this machine.
    pub local_providers: Vec<Address>,
    pub shared_providers: &'a SharedProviders,
    pub secrets: Arc<RootSecrets>,
    /// What runs the engine, if the root is a unit.
    pub terragrunt: Option<&'a Terragrunt>,
    /// A directory with only the root's backend, if the engine runs there and not in the root.
    pub scratch: Option<Arc<Temporary>>,
}

/// What an `init` that has passed did to the lock file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LockUse {
    OnlyRead,
    MayHaveWritten,
}

pub(super) fn option(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut option = OsString::from(format!("{name}="));
    option.push(value);
    option
}

impl Workdir<'_> {
    /// Where the engine runs.
    pub fn dir(&self) -> &Path {
        match (&self.scratch, self.terragrunt) {
            (Some(scratch), _) => scratch.path(),
            // If Terragrunt cannot say, every command of it fails too, with the cause.
            (None, Some(terragrunt)) => terragrunt.working_dir(&self.root.dir, self.program).unwrap_or(&self.root.dir),
            (None, None) => &self.root.dir,
        }
    }

    pub fn data_dir(&self) -> PathBuf {
        match (&self.scratch, self.terragrunt) {
            (Some(scratch), _) => scratch.path().join(".terraform"),
            (None, Some(_)) => {
                self.dir().join(env::var_os("TF_DATA_DIR").filter(|dir| !dir.is_empty()).unwrap_or(".terraform".into()))
            }
            (None, None) => self.root.earlier_init.data_dir.clone(),
        }
    }

    /// The backend's settings, as the last `init` here recorded them.
    pub fn backend_record(&self) -> Option<BackendRecord> {
        BackendRecord::parse(File::open(self.data_dir().join("terraform.tfstate")).ok()?)
    }

    /// Every command of the engine in a root starts here. Returns it with its name for messages.
    pub(super) fn bare_command(&self, words: &str, workspace: Option<&str>) -> (Command, String) {
        let terragrunt = self.terragrunt.filter(|_| self.scratch.is_none());
        let mut command = match terragrunt {
            Some(terragrunt) => terragrunt.command(&self.root.dir, self.program),
            None if self.scratch.is_some() => self.program.command_in_scratch(self.dir()),
            None => self.program.command(self.dir()),
        };
        command.args(words.split(' ')).arg("-no-color").envs(workspace.map(|name| ("TF_WORKSPACE", name)));
        if self.scratch.is_some() {
            command.env_remove("TF_DATA_DIR");
        }
        (command, format!("{} {words}", terragrunt.map_or(self.program.engine.program(), |_| "terragrunt")))
    }

    /// Which commands take variables differs with the engine and its version, and each one's help says.
    pub(super) fn takes_variables(&self, words: &'static str) -> bool {
        // A scratch directory declares none.
        if self.variables.is_empty() || self.scratch.is_some() {
            return false;
        }
        // Terraform's `show` needs them since the same release as its state commands, and its help does not say so.
        let words = if words == "show" { "state pull" } else { words };
        let mut known = self.program.takes_variables.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry(words).or_insert_with(|| {
            let mut command = self.program.command(&self.root.dir);
            let help = process::run(words, command.args(words.split(' ')).arg("-help"), &[0], process::text);
            help.is_ok_and(|(help, _)| help.contains("-var-file"))
        })
    }

    /// With the variables of the workspace, or else of the selected one, if the command takes them.
    pub(super) fn command(&self, words: &'static str, workspace: Option<&str>) -> (Command, String) {
        let (mut command, label) = self.bare_command(words, workspace);
        if self.takes_variables(words) {
            command.args(match workspace {
                Some(workspace) => self.variables.for_loading(self.cwd, self.dir(), workspace),
                None => self.variables.for_any_workspace(self.cwd, self.dir(), &self.selected_workspace()),
            });
        }
        (command, label)
    }

    fn selected_workspace(&self) -> String {
        let recorded = || String::from_utf8(Disk.read(&self.data_dir().join("environment")).ok()?).ok();
        let name = env::var("TF_WORKSPACE").ok().filter(|name| !name.is_empty()).or_else(recorded);
        name.map_or("default".to_owned(), |name| name.trim().to_owned())
    }

    fn state_command(&self, words: &'static str, workspace: Option<&str>) -> (Command, String) {
        let (mut command, label) = self.command(words, workspace);
        let lock = Disk.read(&self.dir().join(lock_file::NAME)).ok().and_then(|text| LockFile::parse(&text).ok());
        command.envs(lock.and_then(|lock| lock.exemption(self.program.engine)));
        (command, label)
    }

    pub fn init(&self) -> Result<LockUse, Failure> {
        self.init_with(None)
    }

    /// A variable may choose a module's source, so each workspace with files of its own needs its own `init`.
    pub fn init_again_for(&self, workspace: &str) -> Result<LockUse, Failure> {
        let may_differ = self.variables.differ_by_workspace() && !self.module.calls.is_empty();
        if may_differ && self.takes_variables("init") { self.init_with(Some(workspace)) } else { Ok(LockUse::OnlyRead) }
    }

    /// Has Terragrunt fill the directory that the engine runs in.
    pub(super) fn copy_code_of_unit(&self) -> Result<(), Failure> {
        let Some(terragrunt) = self.terragrunt else { return Ok(()) };
        let copy = terragrunt.working_dir(&self.root.dir, self.program)?;
        if !self.root.unit().is_some_and(|unit| unit.keeps_lock_in_module) {
            return Ok(());
        }
        if !self.module.origin.is_remote() {
            terragrunt.copy_source_again(&self.root.dir, self.program)?;
        }
        // Only an earlier `init` has put one there, and a fresh checkout has none. If it stays, `init` says so.
        if self.root.lock.is_none() && copy != self.root.dir {
            let _ = std::fs::remove_file(copy.join(lock_file::NAME));
        }
        Ok(())
    }

    /// Every `init` that installs providers ends here.
    pub(super) fn run_init(&self, label: &str, command: &mut Command, data_dir: &Path) -> Result<LockUse, Failure> {
        // An -upgrade from TF_CLI_ARGS or the unit would install other versions than those that stay locked.
        command.args(["-input=false", "-upgrade=false"]);
        let init = Init {
            program: self.program,
            is_unit: self.terragrunt.is_some(),
            locks: LockPaths::new(&self.root.dir, self.dir()),
            data_dir,
            needs: &self.needs,
            local: &self.local_providers,
        };
        let read_lock = || Disk.read(&self.root.dir.join(lock_file::NAME)).ok();
        let before = read_lock();
        let mut has_added_hashes = false;
        let run = |command: &mut Command| {
            has_added_hashes = read_lock() != before;
            process::run(label, command, &[0], process::text)
        };
        let (output, stderr) = self.shared_providers.serve(&init, command, run)?;
        if !engine_output::is_initialized(&output) {
            // A wrapper may silence `init`. The commands that follow show whether it has run.
            return stderr.cause(label).map_or(Ok(LockUse::MayHaveWritten), Err);
        }
        // The engine names the file only when it has written it.
        let has_written = has_added_hashes || output.contains(lock_file::NAME);
        Ok(if has_written { LockUse::MayHaveWritten } else { LockUse::OnlyRead })
    }

    fn init_with(&self, workspace: Option<&str>) -> Result<LockUse, Failure> {
        self.copy_code_of_unit()?;
        let init = |extra: &[&str]| {
            if !extra.is_empty() || self.backend_record().is_none() {
                self.refuse_leftover_state()?;
            }
            let (mut command, label) = self.command("init", workspace);
            let settings = self
                .backend_config
                .iter()
                .filter(|_| self.root.backend.is_some() && self.terragrunt.is_none())
                .map(|setting| option("-backend-config", setting));
            self.run_init(&label, command.args(extra).args(settings), &self.data_dir())
        };
        let may_reconfigure = || {
            self.root
                .earlier_init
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
        let others = Disk.children(&self.dir().join("terraform.tfstate.d")).into_iter().map(|(_, dir)| dir);
        let mut files = [self.dir().to_path_buf()].into_iter().chain(others).map(|dir| dir.join("terraform.tfstate"));
        match files.find(|file| {
            self.root.remote_backend().is_some_and(|kind| kind != "local")
                && file.metadata().is_ok_and(|meta| meta.len() > 0)
        }) {
            Some(file) => Err(Failure::of_kind(
                FailureKind::LeftoverState,
                format!("{} init", self.program.engine),
                format!(
                    "it was not run, because the root has a remote backend and also a local state, {}, which it would move or empty",
                    paths::relative(&file, self.dir())
                ),
            )),
            None => Ok(()),
        }
    }

    pub fn get(&self) -> Result<(), Failure> {
        let (mut command, label) = self.command("get", None);
        process::run(&label, &mut command, &[0], process::ignore)?.1.errors(&label).map_or(Ok(()), Err)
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
        let list = |output: &mut dyn BufRead| match engine_output::workspaces(&process::text(output)?) {
            names if names.is_empty() => Err(io::Error::other("it listed no workspace")),
            names => Ok(names),
        };
        match process::run(&label, &mut command, &[0], list).map(|(names, _)| names) {
            Ok(names) if names.len() > 1 && self.root.unit().is_some_and(|unit| unit.sets_workspace) => {
                let cause = "the backend has several workspaces, and the unit's `env_vars` may choose among them";
                Err(Failure::of_kind(FailureKind::FixedWorkspace, label, cause))
            }
            Err(failure) if failure.has(&FailureKind::NoWorkspaces) => Ok(vec!["default".to_owned()]),
            result => result,
        }
    }

    pub fn pull<T>(&self, workspace: &str, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> Result<T, Failure> {
        let (mut command, label) = self.state_command("state pull", Some(workspace));
        let read_state = |state: &mut dyn BufRead| Ok((state.fill_buf()?.is_empty(), read(state)?));
        let ((is_empty, value), stderr) = process::run(&label, &mut command, &[0], |output| {
            if self.terragrunt.is_none() || self.scratch.is_some() {
                return read_state(&mut BufReader::with_capacity(64 << 10, StreamedObject::new(output)?));
            }
            // A hook may print JSON of its own.
            let mut all = Vec::new();
            output.read_to_end(&mut all)?;
            read_state(&mut engine_output::find_object(&all, &["lineage"]))
        })?;
        // A workspace with no state prints nothing, and so does a command that has failed or was never run.
        stderr.cause(&label).filter(|_| is_empty).map_or(Ok(value), Err)
    }

    pub(super) fn secrets(&self) -> Arc<Secrets> {
        self.secrets.get(|| Sources {
            cwd: self.cwd,
            dir: if self.scratch.is_some() { &self.root.dir } else { self.dir() },
            data_dir: self.data_dir(),
            variables: self.variables,
            backend_config: self.backend_config,
            unit: self.terragrunt.and_then(|terragrunt| terragrunt.render(&self.root.dir, self.program)),
        })
    }

    /// The providers of a state: from its file, or through the engine if it is remote or encrypted.
    pub fn read(&self, workspace: &str, file: Option<&Path>, is_encrypted: bool) -> Result<Summary, Failure> {
        self.read_with(workspace, file.filter(|_| !is_encrypted), |state| summarise(state))
    }

    /// Like `read`, with the digest of the content.
    pub fn summarise_with_content(
        &self,
        workspace: &str,
        file: Option<&Path>,
        is_encrypted: bool,
    ) -> Result<Summary, Failure> {
        self.read_with(workspace, file.filter(|_| !is_encrypted), |state| summarise_with_content(state))
    }

    fn read_with(
        &self,
        workspace: &str,
        file: Option<&Path>,
        parse: fn(&mut dyn io::Read) -> io::Result<Summary>,
    ) -> Result<Summary, Failure> {
        match file {
            Some(file) => File::open(file)
                .and_then(|mut file| parse(&mut file))
                .map_err(|cause| Failure::new("reading the state", cause)),
            None => self.pull(workspace, |mut output| parse(&mut output)),
        }
    }

    /// The engine copies a local state to `backup` first. Left to itself, it puts that copy beside the code.
    pub fn replace_provider(&self, workspace: &str, step: &Replacement, backup: &Path) -> Result<(), Failure> {
        let (mut command, label) = self.state_command("state replace-provider", Some(workspace));
        command.arg(option("-backup", backup)).args(["-auto-approve", "-lock=true"]);
        // Terragrunt would have the engine write its own copy of a state that lies in the unit.
        let local = self.root.states.iter().find(|state| state.workspace == workspace && self.terragrunt.is_some());
        command.args(local.map(|state| option("-state", &state.file)));
        command.args([step.from.to_string(), step.to.to_string()]);
        process::run(&label, &mut command, &[0], process::ignore).map(drop)
    }

    /// Never forced. Under the backend's lock, the engine then refuses to overwrite another lineage, a higher serial,
    /// or the same serial with other content.
    pub fn push(&self, workspace: &str, file: &Path) -> Result<(), Failure> {
        let (mut command, label) = self.state_command("state push", Some(workspace));
        // These come after any options in TF_CLI_ARGS, and so win.
        process::run(&label, command.args(["-force=false", "-lock=true"]).arg(file), &[0], process::ignore).map(drop)
    }
}
