//! What a fix may write, given the engines that run the module.

use std::cell::OnceCell;

use memchr::memmem;

use crate::{
    model::{core_constraint::CoreConstraint, engine::Engine},
    plan::edit::patch::Obstacle,
};

/// One reason to think that a root is run with certain releases only.
#[derive(Clone)]
pub struct EngineLimit {
    pub engine: Engine,
    pub releases: Releases,
    /// As a clause, such as "envs/prod/.terraform-version names an older one".
    pub reason: String,
}

#[derive(Clone)]
pub enum Releases {
    /// The newest that all of these admit.
    Newest(Vec<CoreConstraint>),
    /// The oldest that all of these admit.
    Oldest(Vec<CoreConstraint>),
}

/// A part of the language, with the first minor version of each engine that has it.
pub struct Feature {
    name: &'static str,
    terraform: &'static str,
    tofu: &'static str,
}

/// The blocks that fixes write have `for_each`, or an `id` that is no literal.
pub const IMPORT: Feature = Feature { name: "an `import` block", terraform: "1.7", tofu: "1.7" };
pub const REMOVED: Feature = Feature { name: "a `removed` block with `lifecycle`", terraform: "1.7", tofu: "1.10" };
pub const MOVED: Feature = Feature { name: "a `moved` block between two types", terraform: "1.8", tofu: "1.10" };

/// A plan gives blocks with literal addresses and ids, which may lie in a remote module.
pub const MOVED_IN_CALL: Feature = Feature { name: "a `moved` block", terraform: "1.3", tofu: "1.6" };
pub const LITERAL_IMPORT: Feature = Feature { name: "an `import` block", terraform: "1.5", tofu: "1.6" };

/// The functions that came after Terraform 0.13.
const FUNCTIONS: [Feature; 14] = [
    Feature { name: "alltrue", terraform: "0.14", tofu: "1.6" },
    Feature { name: "anytrue", terraform: "0.14", tofu: "1.6" },
    Feature { name: "textdecodebase64", terraform: "0.14", tofu: "1.6" },
    Feature { name: "textencodebase64", terraform: "0.14", tofu: "1.6" },
    Feature { name: "one", terraform: "0.15", tofu: "1.6" },
    Feature { name: "sensitive", terraform: "0.15", tofu: "1.6" },
    Feature { name: "nonsensitive", terraform: "0.15", tofu: "1.6" },
    Feature { name: "startswith", terraform: "1.3", tofu: "1.6" },
    Feature { name: "endswith", terraform: "1.3", tofu: "1.6" },
    Feature { name: "timecmp", terraform: "1.3", tofu: "1.6" },
    Feature { name: "strcontains", terraform: "1.5", tofu: "1.6" },
    Feature { name: "plantimestamp", terraform: "1.5", tofu: "1.6" },
    Feature { name: "issensitive", terraform: "1.8", tofu: "1.7" },
    Feature { name: "templatestring", terraform: "1.9", tofu: "1.7" },
];

/// What the engines of one module take. Finding that out may start a program, so it waits until a fix has to know.
pub struct Engines<'a> {
    /// Whether the module is a root that somebody runs. Only such a module may have `import` blocks.
    pub is_root: bool,
    find_limits: &'a dyn Fn() -> Vec<EngineLimit>,
    limits: OnceCell<Vec<EngineLimit>>,
}

impl<'a> Engines<'a> {
    pub fn new(is_root: bool, find_limits: &'a dyn Fn() -> Vec<EngineLimit>) -> Self {
        Self { is_root, find_limits, limits: OnceCell::new() }
    }

    pub fn require(&self, feature: &Feature) -> Result<(), Obstacle> {
        self.lack_of(feature).map_or(Ok(()), |lack| Err(format!("it needs {}, {lack}", feature.name).into()))
    }

    /// For the text of one edit, which need not be a whole expression.
    pub fn require_functions_in(&self, text: &[u8]) -> Result<(), Obstacle> {
        for function in FUNCTIONS.iter().filter(|function| has_call(text, function.name)) {
            if let Some(lack) = self.lack_of(function) {
                return Err(format!("it needs the function `{}`, {lack}", function.name).into());
            }
        }
        Ok(())
    }

    /// Why an engine does not have the feature, as a clause.
    fn lack_of(&self, feature: &Feature) -> Option<String> {
        self.limits.get_or_init(self.find_limits).iter().find_map(|limit| {
            let (name, first) = match limit.engine {
                Engine::Terraform => ("Terraform", feature.terraform),
                Engine::Tofu => ("OpenTofu", feature.tofu),
            };
            let admits = |constraints: &[CoreConstraint], operator: &str| {
                let bound = format!("{operator} {first}").parse::<CoreConstraint>();
                CoreConstraint::agree(constraints.iter().chain(&bound))
            };
            let has_it = match &limit.releases {
                // OpenTofu has had it from its first release.
                _ if limit.engine == Engine::Tofu && first == "1.6" => true,
                Releases::Newest(constraints) => admits(constraints, ">="),
                Releases::Oldest(constraints) => !admits(constraints, "<"),
            };
            (!has_it).then(|| format!("which {name} has from {first} on, and {}", limit.reason))
        })
    }
}

fn has_call(text: &[u8], function: &str) -> bool {
    let is_part_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-:".contains(byte);
    let is_call = |start: usize| {
        !text[..start].last().is_some_and(is_part_of_name) && text[start + function.len()..].starts_with(b"(")
    };
    memmem::find_iter(text, function).any(is_call)
}
