//! A backend's settings, as the engine takes them from its record of `init` and from the environment.

use std::env;

use crate::syntax::state::BackendRecord;

pub struct Settings {
    pub recorded: BackendRecord,
}

impl Settings {
    /// A backend's argument, or else the first of the variables that stand in for it.
    pub fn get(&self, key: &str, variables: &[&str]) -> Option<String> {
        self.recorded
            .text(key)
            .or_else(|| variables.iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty())))
    }

    pub fn required(&self, key: &str, variables: &[&str]) -> Result<String, String> {
        self.get(key, variables).ok_or_else(|| format!("the backend's `{key}` is not known"))
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.recorded.text(key).as_deref() == Some("true")
    }

    /// The URL that stands in for a service of AWS, if any does.
    pub fn endpoint(&self, service: &str, old_key: &str) -> Option<String> {
        let upper = service.to_uppercase();
        let variables = [&format!("AWS_ENDPOINT_URL_{upper}"), &format!("AWS_{upper}_ENDPOINT"), "AWS_ENDPOINT_URL"];
        let nested = self.recorded.settings.get("endpoints").and_then(|all| all[service].as_str()).map(String::from);
        let named = nested.or_else(|| self.get(old_key, &variables))?;
        Some(if named.contains("://") { named } else { format!("https://{named}") })
    }
}
