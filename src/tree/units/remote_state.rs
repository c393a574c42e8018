//! A unit's `remote_state`, and the backend file that it generates.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    file_cache::Known,
    generate::Generate,
    sections::{Placed, Section},
    session::Session,
};
use crate::syntax::{
    eval::{Blame, Data, Fault, Origin, Place, TextBuilder, Value},
    hcl::literal::quoted,
};

pub struct RemoteState {
    pub place: Place,
    /// Such as `s3`.
    pub backend: Known<String>,
    /// The strings, numbers and bools of `config`, as text. They may be secrets.
    pub settings: BTreeMap<String, Known<String>>,
    /// Why `config` may have other settings.
    pub hidden_settings: Option<Arc<Blame>>,
}

impl Session<'_> {
    pub fn remote_state(&self, section: &Section) -> (RemoteState, Option<Generate>) {
        let place = section.place().clone();
        let backend = self.required(section, "backend").to(Value::string);
        let mut state = RemoteState { place, backend, settings: BTreeMap::new(), hidden_settings: None };
        if let Some(config) = self.field(section, "config") {
            state.hidden_settings = config.to(|config| config.entries().map(drop)).err();
            if let Some(object) = config.value.as_object() {
                let is_plain = |value: &Value| !matches!(value.data, Data::Null(_) | Data::List(_) | Data::Object(_));
                for (key, value) in object.entries.iter().filter(|(_, value)| is_plain(value)) {
                    state.settings.insert(key.clone(), value.string().map_err(|fault| fault.at(&config.place)));
                }
            }
        }
        let generate = self.field(section, "generate").map(|generate| {
            let value = self.backend_file(&state).unwrap_or_else(|fault| fault.at(&state.place).into());
            let contents = Placed { value, place: state.place.clone() };
            self.generate("remote_state".to_owned(), &Section::Object(generate), contents)
        });
        (state, generate)
    }

    /// Terragrunt's own also has the nested settings, and lacks those that are meant for Terragrunt alone.
    fn backend_file(&self, state: &RemoteState) -> Result<Value, Fault> {
        let mut text = TextBuilder::new(self.budget);
        let push_string = |text: &mut TextBuilder, string: &Known<String>| match string {
            Ok(string) => text.push_str(&quoted(string)),
            Err(blame) => {
                text.push_str("\"")?;
                text.push_part("", Origin::Unknown(blame.clone()))?;
                text.push_str("\"")
            }
        };
        let is_name = |key: &str| hcl::Identifier::new(key).is_ok();
        text.push_str("terraform {\n  backend ")?;
        push_string(&mut text, &state.backend)?;
        text.push_str(" {\n")?;
        for (key, value) in state.settings.iter().filter(|(key, _)| is_name(key)) {
            text.push_str(&format!("    {key} = "))?;
            push_string(&mut text, value)?;
            text.push_str("\n")?;
        }
        if let Some(blame) = &state.hidden_settings {
            text.push_part("", Origin::Unknown(blame.clone()))?;
        }
        text.push_str("  }\n}\n")?;
        Ok(Value::from(text.finish()))
    }
}
