//! Gathers the values that the engine was given in a root, so that its messages can be masked. They are read only
//! when a command has failed.

use std::{
    collections::HashSet,
    env,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use serde_json::Value;

use super::{program::arguments_in, variables::Variables};
use crate::{
    os::file_system::{Disk, FileSystem},
    syntax::{
        engine_log::Arguments,
        hcl::{document::Document, node::Dialect},
        mask::{Secrets, find},
    },
};

/// What is known so far of one root.
#[derive(Default)]
pub struct RootSecrets {
    /// What `plan` really got, which a wrapper may have added to.
    arguments: Mutex<Vec<Arguments>>,
    gathered: Mutex<Option<Arc<Secrets>>>,
}

/// Where the values of one root come from.
pub(super) struct Sources<'a> {
    /// Where provup was started.
    pub cwd: &'a Path,
    /// Where the engine runs.
    pub dir: &'a Path,
    pub data_dir: PathBuf,
    pub variables: &'a Variables,
    pub backend_config: &'a [std::ffi::OsString],
    /// A unit's configuration, as Terragrunt has evaluated it.
    pub unit: Option<Value>,
}

impl RootSecrets {
    pub(super) fn add_arguments(&self, arguments: &[Arguments]) {
        self.arguments.lock().unwrap_or_else(PoisonError::into_inner).extend_from_slice(arguments);
        *self.gathered.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub(super) fn get<'a>(&self, sources: impl FnOnce() -> Sources<'a>) -> Arc<Secrets> {
        let mut gathered = self.gathered.lock().unwrap_or_else(PoisonError::into_inner);
        let arguments = self.arguments.lock().unwrap_or_else(PoisonError::into_inner);
        gathered.get_or_insert_with(|| Arc::new(gather(&sources(), &arguments))).clone()
    }
}

#[derive(Default)]
struct Gatherer {
    secrets: Secrets,
    /// The variables that any module of the root declares to be sensitive.
    sensitive: HashSet<String>,
}

fn gather(sources: &Sources, logged: &[Arguments]) -> Secrets {
    let mut gatherer = Gatherer::default();
    let files = code_files(sources);
    let code: Vec<_> =
        files.iter().filter_map(|(name, path)| Some((Disk.read(path).ok()?, Dialect::of(name)))).collect();
    code.iter().for_each(|(text, dialect)| gatherer.add_declarations(text, *dialect));
    code.iter().for_each(|(text, dialect)| gatherer.add_code(text, *dialect));

    for (name, value) in env::vars_os() {
        gatherer.add_environment(&name.to_string_lossy(), &value.to_string_lossy());
    }
    let is_loaded = |name: &str| {
        let name = name.strip_suffix(".json").unwrap_or(name);
        name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
    };
    let loaded = Disk.children(sources.dir).into_iter().filter(|(name, _)| is_loaded(name)).map(|(_, path)| path);
    for file in loaded.chain(sources.variables.all_files(sources.cwd, sources.dir)) {
        gatherer.add_variables_file(&file);
    }
    for (name, value) in sources.variables.by_name() {
        gatherer.add_assignment(&name, &value);
        // A short one, such as a number, would mask the message's own words.
        if value.len() > 3 {
            gatherer.secrets.add_secret(&value);
        }
    }
    let in_environment = ["", "_init", "_plan"].map(|command| arguments_in(&format!("TF_CLI_ARGS{command}")));
    for arguments in logged.iter().chain(&in_environment) {
        gatherer.add_arguments(arguments, sources.dir);
    }
    for setting in sources.backend_config {
        gatherer.add_backend_setting(&setting.to_string_lossy(), sources.dir);
    }
    if let Some(unit) = &sources.unit {
        gatherer.add_unit(unit, sources.dir);
    }
    gatherer.secrets
}

/// Of the root, and of every module that `init` has listed.
fn code_files(sources: &Sources) -> Vec<(String, PathBuf)> {
    let manifest = Disk.read(&sources.data_dir.join("modules/modules.json")).unwrap_or_default();
    let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
    let listed = manifest["Modules"].as_array().into_iter().flatten().filter_map(|module| module["Dir"].as_str());
    let dirs: HashSet<_> = listed.chain(["."]).collect();
    let is_code = |name: &str| [".tf", ".tofu"].iter().any(|ending| name.trim_end_matches(".json").ends_with(ending));
    dirs.into_iter().flat_map(|dir| Disk.children(&sources.dir.join(dir))).filter(|(name, _)| is_code(name)).collect()
}

impl Gatherer {
    fn is_secret(&self, variable: &str) -> bool {
        self.sensitive.contains(variable) || find::is_secret_name(variable)
    }

    fn add_declarations(&mut self, text: &[u8], dialect: Dialect) {
        for (name, default) in find::sensitive_declarations(text, dialect) {
            self.secrets.add_expression(&default, true);
            self.sensitive.insert(name);
        }
    }

    /// Values in the code that have a secret's name, or that a call gives to a sensitive variable.
    fn add_code(&mut self, text: &[u8], dialect: Dialect) {
        self.secrets.add_code(&String::from_utf8_lossy(text));
        let Ok(document) = Document::parse(text, dialect) else { return };
        let expression = |span| String::from_utf8_lossy(&text[span]);
        for argument in document.root().blocks("module").flat_map(|call| call.body) {
            if self.sensitive.contains(&*argument.name()) {
                self.secrets.add_expression(&expression(argument.node.value), true);
            }
        }
        for variable in document.root().blocks("variable") {
            if let Some(default) = variable.body.argument("default")
                && variable.label(0).is_some_and(|name| self.is_secret(&name))
            {
                self.secrets.add_expression(&expression(default.node.value), true);
            }
        }
        for node in document.nodes().iter().filter(|node| !node.is_block) {
            let value = &text[node.value];
            if value.starts_with(b"sensitive(")
                || value.starts_with(b"<<") && find::is_secret_name(&document.word(node.key))
            {
                self.secrets.add_expression(&expression(node.value), true);
            }
        }
    }

    /// The text is a string as it stands, or an expression, according to the variable's type.
    fn add_assignment(&mut self, variable: &str, text: &str) {
        let is_secret = self.is_secret(variable);
        if text.trim_start().starts_with(['{', '[']) {
            self.secrets.add_expression(text, is_secret);
            self.secrets.add_value(text);
        } else if is_secret {
            self.secrets.add_secret(text);
        } else {
            self.secrets.add_value(text);
        }
    }

    fn add_environment(&mut self, name: &str, value: &str) {
        match name.strip_prefix("TF_VAR_") {
            Some(variable) => self.add_assignment(variable, value),
            // Providers and backends read their credentials from variables of their own.
            None if find::is_secret_name(name) || name.starts_with("TF_TOKEN_") => self.secrets.add_secret(value),
            None => {}
        }
    }

    fn add_variables_file(&mut self, path: &Path) {
        let Ok(text) = Disk.read(path) else { return };
        let Ok(document) = Document::parse(&text, Dialect::of(&path.to_string_lossy())) else {
            return self.secrets.add_expression(&String::from_utf8_lossy(&text), true);
        };
        for assignment in document.root() {
            let is_secret = self.is_secret(&assignment.name());
            self.secrets.add_expression(&String::from_utf8_lossy(&document.text[assignment.node.value]), is_secret);
        }
    }

    fn add_arguments(&mut self, arguments: &Arguments, dir: &Path) {
        for (variable, value) in arguments.values("var").filter_map(|assignment| assignment.split_once('=')) {
            self.add_assignment(variable, value);
        }
        arguments.values("var-file").for_each(|file| self.add_variables_file(&dir.join(file)));
        arguments.values("backend-config").for_each(|setting| self.add_backend_setting(setting, dir));
    }

    /// `KEY=VALUE`, or a file. An address or a bucket's name stays, since the message is of no use without it.
    fn add_backend_setting(&mut self, setting: &str, dir: &Path) {
        match setting.split_once('=') {
            Some((name, value)) if find::is_secret_name(name) => self.secrets.add_secret(value),
            Some(_) => {}
            None => self.secrets.add_code(&String::from_utf8_lossy(&Disk.read(&dir.join(setting)).unwrap_or_default())),
        }
    }

    fn add_unit(&mut self, unit: &Value, dir: &Path) {
        let entries = |value: &'_ Value| value.as_object().cloned().unwrap_or_default();
        let strings = |value: &Value| -> Vec<String> {
            value.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
        };
        for (variable, value) in entries(&unit["inputs"]) {
            let is_secret = self.is_secret(&variable);
            self.secrets.add_expression(&value.to_string(), is_secret);
        }
        self.secrets.add_code(&unit["remote_state"]["config"].to_string());
        for extra in entries(&unit["terraform"]["extra_arguments"]).values() {
            self.add_arguments(&Arguments(strings(&extra["arguments"])), dir);
            for file in ["required_var_files", "optional_var_files"].iter().flat_map(|key| strings(&extra[key])) {
                self.add_variables_file(&dir.join(file));
            }
            for (name, value) in entries(&extra["env_vars"]) {
                self.add_environment(&name, value.as_str().unwrap_or_default());
            }
        }
    }
}
