//! What a configuration's `terraform` block does at run time, as far as its text shows. None of it is evaluated.

use std::sync::Arc;

use memchr::memmem;

use crate::syntax::{
    eval::{File, Place},
    hcl::document::Document,
};

#[derive(Clone, Default)]
pub struct HookEffects {
    /// A hook that names a file of code, and so may copy one into the module.
    pub code_hook: Option<Place>,
    /// Whether `extra_arguments` sets `TF_WORKSPACE`, which then wins over the workspace that provup chooses.
    pub sets_workspace: bool,
}

impl HookEffects {
    pub(super) fn of(file: &Arc<File>) -> Self {
        let mut hook_effects = Self::default();
        let has = |text: &[u8], word: &str| memmem::find(text, word.as_bytes()).is_some();
        let text = file.text();
        // The variables may come from a local.
        hook_effects.sets_workspace = has(text, "TF_WORKSPACE") && has(text, "env_vars");
        let Some(document) = has(text, "_hook").then(|| Document::parse(text, file.dialect()).ok()).flatten() else {
            return hook_effects;
        };
        let blocks = document.root().filter(|block| block.name() == "terraform").flat_map(|block| block.body);
        let mut commands = blocks.filter_map(|hook| hook.body.argument("execute")).map(|execute| execute.node.value);
        let names_code = |words: &[u8]| [".tf\"", ".tf ", ".tofu\""].iter().any(|ending| has(words, ending));
        hook_effects.code_hook = commands.find(|&words| names_code(&text[words])).map(|words| file.place(words));
        hook_effects
    }

    pub(super) fn merge(self, other: &Self) -> Self {
        Self {
            code_hook: self.code_hook.or_else(|| other.code_hook.clone()),
            sets_workspace: self.sets_workspace || other.sets_workspace,
        }
    }
}
