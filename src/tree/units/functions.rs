//! Terragrunt's own functions. Those that would run or decrypt something, or call a cloud, are unknown.

use std::path::{Path, PathBuf};

use super::{
    file_cache::{STACK_FILE, VALUES_FILE},
    session::{FrameId, Lazy, Session},
};
use crate::{
    os::{file_system::Kind, paths},
    syntax::eval::{Arguments, Cause, Fault, Term, Value},
};

pub fn absolute(path: &Path) -> Value {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/").into() } else { Value::from(&*text) }
}

fn relative(path: &Path, base: &Path) -> Value {
    Value::from(&*paths::relative(path, base))
}

impl Session<'_> {
    /// `None` if `name` is not one of Terragrunt's.
    pub fn call(&self, id: FrameId, name: &str, arguments: &Arguments) -> Result<Option<Term<Lazy>>, Fault> {
        let frame = self.frame(id);
        let dir = &frame.unit_dir;
        // An `autoinclude` block is evaluated while Terragrunt is run on the stack.
        let original_dir = if frame.autoinclude.is_some() { dir } else { self.original_dir };
        let value = match name {
            "read_terragrunt_config" => return self.read_config(dir, arguments).map(Some),
            "read_tfvars_file" => {
                let path = self.on_disk(&paths::joined(dir, arguments.string(0)?));
                self.file_cache.variables_as_json(&path, self.budget)?.into()
            }
            "find_in_parent_folders" => self.find_in_parents(dir, arguments)?,
            "get_env" => self.get_env(arguments)?,
            "get_terragrunt_dir" => absolute(dir),
            "get_original_terragrunt_dir" => absolute(original_dir),
            "get_parent_terragrunt_dir" => absolute(&self.parent_dir(id, arguments)?),
            "path_relative_to_include" => relative(dir, &self.parent_dir(id, arguments)?),
            "path_relative_from_include" => relative(&self.parent_dir(id, arguments)?, dir),
            "get_repo_root" => absolute(self.repository(dir)?),
            "get_path_from_repo_root" => relative(dir, self.repository(dir)?),
            "get_path_to_repo_root" => relative(self.repository(dir)?, dir),
            "abspath" => absolute(&paths::joined(original_dir, arguments.string(0)?)),
            "get_platform" => if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS }.into(),
            "get_terragrunt_source_cli_flag" => "".into(),
            "mark_as_read" => arguments.get(0)?.clone(),
            "run_cmd"
            | "sops_decrypt_file"
            | "get_aws_account_alias"
            | "get_aws_account_id"
            | "get_aws_caller_identity_arn"
            | "get_aws_caller_identity_user_id" => {
                return Err(Fault::new(Cause::RunTime, format!("`{name}()` is never run by provup")));
            }
            "get_terraform_command" | "get_terraform_cli_args" | "get_working_dir" => {
                return Err(Fault::new(Cause::RunTime, format!("`{name}()` differs from run to run")));
            }
            _ => return Ok(None),
        };
        Ok(Some(value.into()))
    }

    fn get_env(&self, arguments: &Arguments) -> Result<Value, Fault> {
        let name = arguments.string(0)?;
        if self.hides_environment {
            return Err(Fault::new(Cause::RunTime, "it differs with the environment"));
        }
        self.accesses.borrow_mut().environment.insert(name.clone());
        match (self.file_cache.environment.get(&name), arguments.all()) {
            (Some(value), [_] | [_, _]) => {
                self.budget.spend(value.len())?;
                Ok(value.as_str().into())
            }
            (None, [_, default]) => default.text().map(Value::from),
            (None, [_]) => Err(Fault::invalid(format!("the environment variable {} is not set", name.escape_debug()))),
            _ => Err(Arguments::wrong_count()),
        }
    }

    fn find_in_parents(&self, dir: &Path, arguments: &Arguments) -> Result<Value, Fault> {
        let name = arguments.all().first().map(Value::string).transpose()?.unwrap_or_default();
        for parent in dir.ancestors().skip(1) {
            let path = paths::joined(parent, name.trim_start_matches('/'));
            let found = if name.is_empty() { self.unit_file(parent)? } else { self.kind(&path)?.map(|_| path) };
            if let Some(path) = found {
                return Ok(absolute(&path));
            }
        }
        let fallback = arguments.all().get(1).ok_or_else(|| Fault::invalid("no folder above has the file"))?;
        fallback.text().map(Value::from)
    }

    /// The directory of the included file that a path function is about, or else the unit's own.
    fn parent_dir(&self, id: FrameId, arguments: &Arguments) -> Result<PathBuf, Fault> {
        let frame = self.frame(id);
        if frame.is_included {
            return Ok(frame.own_dir.clone());
        }
        // Inside an `include` block there are no includes yet.
        let includes = self.includes_of(id).unwrap_or_default();
        let include = match &*includes {
            [] => return Ok(frame.unit_dir.clone()),
            [only] => only,
            several => {
                let label = arguments.string(0)?;
                let named = several.iter().find(|include| include.label == label);
                named.ok_or_else(|| Fault::invalid("no include has that label"))?
            }
        };
        Ok(paths::joined(include.path.as_ref()?, ".."))
    }

    fn repository<'p>(&self, dir: &'p Path) -> Result<&'p Path, Fault> {
        self.budget.spend_steps(dir.iter().count())?;
        let top = dir.ancestors().find(|dir| self.file_cache.kind(&dir.join(".git")).is_some());
        top.ok_or_else(|| Fault::invalid("the directory is in no git repository"))
    }

    fn read_config(&self, dir: &Path, arguments: &Arguments) -> Result<Term<Lazy>, Fault> {
        let path = paths::joined(dir, arguments.string(0)?);
        let found = match self.kind(&path)? {
            _ if path.ends_with(VALUES_FILE) && self.layout.values(&paths::joined(&path, "..")).is_some() => Some(path),
            Some(Kind::Directory) => self.unit_file(&path)?,
            other => other.map(|_| path),
        };
        match (found, arguments.all()) {
            (Some(path), _) if path.ends_with(VALUES_FILE) => self.values(&paths::joined(&path, "..")).map(Term::Value),
            (Some(path), _) if path.ends_with(STACK_FILE) => {
                Err(Fault::new(Cause::Unsupported, "a stack file is not evaluated"))
            }
            (Some(path), _) => Ok(Term::Lazy(Lazy::Config(self.open(&path, None)?))),
            (None, [_, default]) => Ok(default.clone().into()),
            (None, _) => Err(Fault::invalid("the file does not exist")),
        }
    }
}
