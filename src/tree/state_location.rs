//! As much as the code says of where a root keeps its state.

use super::module::Module;

/// The type of a backend, as `backend`, and those of its `SETTINGS` that are known.
#[derive(Clone)]
pub struct StateLocation(Vec<(String, String)>);

impl StateLocation {
    /// What tells one state from another in the common backends. None is a secret.
    pub const SETTINGS: [&str; 7] =
        ["backend", "bucket", "container_name", "key", "path", "prefix", "storage_account_name"];

    pub(super) fn new(backend: Option<String>, settings: impl Iterator<Item = (String, Option<String>)>) -> Self {
        let all =
            settings.chain([("backend".to_owned(), backend)]).filter(|(name, _)| Self::SETTINGS.contains(&&**name));
        Self(all.filter_map(|(name, value)| Some((name, value?))).collect())
    }

    /// By its `backend` block.
    pub fn of_module(module: &Module) -> Self {
        let block = module.backend_block();
        Self::new(block.map(|it| it.kind.clone()), block.into_iter().flat_map(|it| it.settings.clone()))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }
}
