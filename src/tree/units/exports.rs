//! A configuration as other files see it, through an exposed include or `read_terragrunt_config`.

use super::{
    sections::Section,
    session::{FrameId, Lazy, Session, Strategy},
};
use crate::syntax::eval::{Budget, Cause, Data, Fault, ObjectBuilder, Term, Value};

/// Each is the empty string unless it is set.
const STRINGS: [&str; 7] = [
    "download_dir",
    "iam_assume_role_session_name",
    "iam_role",
    "iam_web_identity_token",
    "terraform_binary",
    "terraform_version_constraint",
    "terragrunt_version_constraint",
];
const EVALUATED: [&str; 5] = ["generate", "inputs", "locals", "remote_state", "terraform"];
const NOT_EVALUATED: [&str; 10] = [
    "catalog",
    "dependencies",
    "dependency",
    "engine",
    "errors",
    "exclude",
    "feature",
    "iam_assume_role_duration",
    "prevent_destroy",
    "skip",
];

impl Session<'_> {
    pub fn export_names() -> Vec<String> {
        STRINGS.iter().chain(&EVALUATED).chain(&NOT_EVALUATED).map(|name| name.to_string()).collect()
    }

    pub fn export(&self, id: FrameId, name: &str) -> Result<Option<Term<Lazy>>, Fault> {
        let body = &self.frame(id).config.body;
        self.budget.spend(body.blocks.len())?;
        match name {
            "locals" if body.blocks("locals").all(|block| block.arguments.is_empty()) => Ok(Some(Value::NULL.into())),
            "locals" => Ok(Some(Term::Lazy(Lazy::Locals(id)))),
            "dependency" => Err(Fault::new(Cause::RunTime, "a dependency's outputs are not read")),
            _ if NOT_EVALUATED.contains(&name) => {
                Err(Fault::new(Cause::Unsupported, format!("`{name}` is not evaluated")))
            }
            _ => Ok(self.exports.get((id, name.to_owned()), || self.exported(id, name))??.map(Term::Value)),
        }
    }

    fn exported(&self, id: FrameId, name: &str) -> Result<Option<Value>, Fault> {
        Ok(Some(match name {
            "inputs" => self.inputs(id)?,
            "remote_state" => match self.remote_state_section(id).transpose()? {
                Some(section) => self.object(&section)?,
                None => return Ok(None),
            },
            "generate" => {
                let generates = self.generate_sections(id);
                let entries = generates.by_name.iter().map(|(name, section)| Ok((name.clone(), self.object(section)?)));
                Value::from_some_entries(entries.collect::<Result<_, Fault>>()?, generates.hidden.first().cloned())?
            }
            "terraform" => {
                let Some(block) = self.first(id, |id| self.frame(id).blocks("terraform").next()) else {
                    return Ok(None);
                };
                let others = Fault::new(Cause::Unsupported, "of `terraform`, only `source` is evaluated");
                let source = self.source_setting(id).transpose()?.map_or(Value::NULL, |source| source.value);
                Value::from_some_entries([("source".into(), source)].into(), Some(others.at(&block?.place)))?
            }
            _ if STRINGS.contains(&name) => self.setting(id, name).transpose()?.map_or("".into(), |set| set.value),
            _ => return Ok(None),
        }))
    }

    fn object(&self, section: &Section) -> Result<Value, Fault> {
        match section {
            Section::Object(object) => Ok(object.value.clone()),
            Section::Block(id, block) => {
                let arguments = block.arguments.iter();
                Value::from_entries(arguments.map(|(name, given)| (name.clone(), self.evaluate(*id, given))).collect())
            }
        }
    }

    fn inputs(&self, id: FrameId) -> Result<Value, Fault> {
        let mut merged = Value::NULL;
        for layer in self.layers(id) {
            let (inputs, strategy) = match layer {
                Ok(layer) => match self.frame(layer.id).argument("inputs") {
                    Some(inputs) => (self.evaluate(layer.id, inputs), layer.strategy),
                    None => continue,
                },
                Err(blame) => (Value::from(blame), Strategy::Deep),
            };
            merged = match (inputs.is_null(), merged.is_null()) {
                (_, true) => inputs,
                (true, _) => merged,
                _ => merge(&inputs, &merged, strategy, self.budget)?,
            };
        }
        Ok(merged)
    }
}

/// Two objects, or unknown values that stand for objects.
fn merge(under: &Value, over: &Value, strategy: Strategy, budget: &Budget) -> Result<Value, Fault> {
    budget.spend(under.size() + over.size())?;
    let mut merged = ObjectBuilder::default();
    merged.extend(under)?;
    merged.extend(over)?;
    if let (Strategy::Deep, Some(object)) = (strategy, over.as_object()) {
        for (key, above) in &object.entries {
            let below = match under.get(key) {
                Ok(None) => continue,
                Ok(Some(below)) => below.clone(),
                Err(Fault::Earlier(blame)) => Value::from(blame),
                Err(fault) => return Err(fault),
            };
            let value = match (&below.data, &above.data) {
                (Data::Object(_) | Data::Unknown(_), Data::Object(_)) => merge(&below, above, strategy, budget)?,
                (Data::List(first), Data::List(last)) => Value::from_list([&first.items[..], &last.items].concat())?,
                (Data::Unknown(_), Data::List(_)) => below,
                _ => above.clone(),
            };
            merged.insert(key.clone(), value);
        }
    }
    merged.finish()
}
