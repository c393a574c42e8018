//! The names that a Terragrunt file can refer to: `local`, `include`, `feature`, `values`, `unit` and `stack`.

use std::path::{Path, PathBuf};

use super::{
    file_cache::VALUES_FILE,
    functions::absolute,
    session::{FrameId, Lazy, Session},
};
use crate::{
    os::paths,
    syntax::eval::{Arguments, Budget, Cause, Expression, Fault, Files, Scope, Term, Value, evaluate, force},
};

struct FileScope<'s, 'a> {
    session: &'s Session<'a>,
    id: FrameId,
}

impl Session<'_> {
    pub fn evaluate(&self, id: FrameId, expression: &Expression) -> Value {
        let scope = FileScope { session: self, id };
        force(&scope, evaluate(&scope, expression), &expression.place())
    }

    /// The configuration that an expression gives, through `read_terragrunt_config` or an exposed include.
    pub fn config(&self, id: FrameId, expression: &Expression) -> Option<FrameId> {
        match evaluate(&FileScope { session: self, id }, expression) {
            Term::Lazy(Lazy::Config(config)) => Some(config),
            _ => None,
        }
    }

    fn local(&self, id: FrameId, name: &str) -> Result<Option<Term<Lazy>>, Fault> {
        let body = &self.frame(id).config.body;
        self.budget.spend(body.blocks.len())?;
        let Some((name, local)) = body.blocks("locals").find_map(|block| block.arguments.get_key_value(name)) else {
            return Ok(None);
        };
        self.locals.get((id, name), || evaluate(&FileScope { session: self, id }, local)).map(Some)
    }

    /// What a stack gives to the unit or stack in `dir`.
    pub fn values(&self, dir: &Path) -> Result<Value, Fault> {
        if let Some(values) = self.layout.values(dir) {
            return Ok(values.clone());
        }
        let path = dir.join(VALUES_FILE);
        if self.kind(&path)?.is_none() {
            return Err(Fault::invalid("no stack gives `values` here"));
        }
        let id = self.open(&path, None)?;
        let arguments = self.frame(id).config.body.arguments.iter();
        let entries = arguments.map(|(name, argument)| (name.clone(), self.evaluate(id, argument)));
        let values = self.exports.get((id, "values".into()), || Value::from_entries(entries.collect()).map(Some))??;
        Ok(values.unwrap_or(Value::NULL))
    }

    /// `feature.NAME`, whose default `TG_FEATURE` overrides.
    fn feature(&self, id: FrameId, name: &str) -> Result<Option<Value>, Fault> {
        let body = &self.frame(id).config.body;
        self.budget.spend(body.blocks.len())?;
        let default = body.blocks("feature").find(|block| block.label == name).and_then(|block| block.get("default"));
        let default = default.map(|default| self.evaluate(id, default));
        let flags = self.file_cache.environment.get("TG_FEATURE").map_or("", String::as_str);
        let given = flags.split(',').filter_map(|flag| flag.split_once('=')).find(|(flag, _)| *flag == name);
        let value = match (given.map(|(_, text)| Value::from(text)), default) {
            (Some(given), Some(default)) if default.kind().is_primitive() => {
                default.kind().convert(&given, self.budget)?
            }
            (Some(value), _) | (None, Some(value)) => value,
            (None, None) => return Ok(None),
        };
        Value::from_entries([("name".into(), name.into()), ("value".into(), value)].into()).map(Some)
    }

    /// `unit.NAME` or `stack.NAME` in a stack file.
    fn member(&self, id: FrameId, kind: &str, name: &str) -> Result<Option<Value>, Fault> {
        let frame = self.frame(id);
        self.budget.spend(frame.config.body.blocks.len())?;
        let Some(block) = frame.config.body.blocks(kind).find(|block| block.label == name) else { return Ok(None) };
        let dir = self.generated_dir(id, block, &frame.own_dir)?;
        Value::from_entries([("name".into(), name.into()), ("path".into(), absolute(&dir))].into()).map(Some)
    }

    fn exposed(&self, id: FrameId, label: &str) -> Result<Option<Term<Lazy>>, Fault> {
        match self.includes_of(id)?.iter().find(|include| include.label == label) {
            Some(include) if include.is_exposed.clone()? => Ok(Some(Term::Lazy(Lazy::Config(include.frame.clone()?)))),
            _ => Ok(None),
        }
    }
}

impl Scope for FileScope<'_, '_> {
    type Lazy = Lazy;

    fn budget(&self) -> &Budget {
        self.session.budget
    }

    fn variable(&self, name: &str) -> Result<Term<Lazy>, Fault> {
        let Self { session, id } = *self;
        match name {
            "local" => Ok(Term::Lazy(Lazy::Locals(id))),
            "feature" => Ok(Term::Lazy(Lazy::Features(id))),
            "values" => session.values(&session.frame(id).own_dir).map(Term::Value),
            // A lone include with no label is `include` itself.
            "include" => match &*session.includes_of(id)? {
                [only] if only.label.is_empty() => {
                    session.exposed(id, "")?.ok_or_else(|| Fault::invalid("the include is not exposed"))
                }
                _ => Ok(Term::Lazy(Lazy::Includes(id))),
            },
            "dependency" => Err(Fault::new(Cause::RunTime, "a dependency's outputs are not read")),
            "unit" => Ok(Term::Lazy(Lazy::Members(id, "unit"))),
            "stack" => Ok(Term::Lazy(Lazy::Members(id, "stack"))),
            _ => Err(Fault::invalid(format!("there is no `{name}` here"))),
        }
    }

    fn attribute(&self, object: &Lazy, name: &str) -> Result<Option<Term<Lazy>>, Fault> {
        match *object {
            Lazy::Config(id) => self.session.export(id, name),
            Lazy::Locals(id) => self.session.local(id, name),
            Lazy::Includes(id) => self.session.exposed(id, name),
            Lazy::Features(id) => Ok(self.session.feature(id, name)?.map(Term::Value)),
            Lazy::Members(id, kind) => Ok(self.session.member(id, kind, name)?.map(Term::Value)),
        }
    }

    fn attribute_names(&self, object: &Lazy) -> Result<Vec<String>, Fault> {
        let (Lazy::Config(id) | Lazy::Locals(id) | Lazy::Includes(id) | Lazy::Features(id) | Lazy::Members(id, _)) =
            *object;
        let body = &self.session.frame(id).config.body;
        self.session.budget.spend(body.blocks.len())?;
        let labels = |kind| body.blocks(kind).map(|block| block.label.clone()).collect();
        Ok(match object {
            Lazy::Config(_) => Session::export_names(),
            Lazy::Locals(_) => body.blocks("locals").flat_map(|block| block.arguments.keys().cloned()).collect(),
            Lazy::Includes(_) => labels("include"),
            Lazy::Features(_) => labels("feature"),
            Lazy::Members(_, kind) => labels(kind),
        })
    }

    fn call(&self, name: &str, arguments: &Arguments) -> Option<Result<Term<Lazy>, Fault>> {
        self.session.call(self.id, name, arguments).transpose()
    }

    fn guess(&self) -> Option<bool> {
        let mut assumed_branches = self.session.assumed_branches.as_ref()?.borrow_mut();
        if assumed_branches.used == assumed_branches.arms.len() {
            assumed_branches.arms.push(true);
        }
        assumed_branches.used += 1;
        Some(assumed_branches.arms[assumed_branches.used - 1])
    }

    fn locate(&self, path: &Path) -> Option<(&Files<'_>, PathBuf)> {
        let path = paths::joined(&self.session.frame(self.id).own_dir, path);
        Some((&self.session.file_cache.files, self.session.on_disk(&path)))
    }
}
