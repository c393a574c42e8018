//! The words of `legacy-expression`.

use crate::{
    model::{edit::Safety, finding::Finding, location::Location, remedy::Remedy, rule::Rule},
    syntax::outdated::{Form, Outdated},
    tree::{Module, Origin},
};

/// What the module's files showed when they were read.
pub fn of_module(module: &Module) -> impl Iterator<Item = Finding> {
    let noted = module.flaws.outdated.iter().filter(|(at, _)| !is_ignored(module, at));
    noted.map(|(at, outdated)| finding(at, *outdated, module.origin))
}

pub fn is_ignored(module: &Module, at: &Location) -> bool {
    module.ignores(Rule::LegacyExpression, at)
}

pub(super) fn finding(at: &Location, Outdated { form, is_fixable }: Outdated, origin: Origin) -> Finding {
    let (message, by_hand) = words(form);
    let (help, safety) = match origin {
        Origin::Own if is_fixable => ("`provup upgrade --fix` fixes it", Some(Safety::Safe)),
        _ if origin.is_remote() => ("call a release of that module which runs on 1.x", None),
        _ => (by_hand, None),
    };
    Finding {
        safety,
        remedy: safety.and(Some(Remedy::UpgradeFix)),
        ..Finding::new(Rule::LegacyExpression, at.clone(), message, help)
    }
}

/// What is wrong, and what a person can do about it.
pub(super) fn words(form: Form) -> (String, &'static str) {
    let gone = |what: String| format!("1.x no longer has {what}");
    match form {
        Form::QuotedType => {
            ("1.x rejects a type constraint in quotes".to_owned(), "write `string`, `list(any)` or `map(any)`")
        }
        Form::ListCall => (gone("the `list` function".to_owned()), "write `tolist([…])`, or use `concat`"),
        Form::MapCall => (gone("the `map` function".to_owned()), "write `tomap({ key = value })`, or use `zipmap`"),
        Form::IgnoreWildcard => ("1.x rejects `\"*\"` in `ignore_changes`".to_owned(), "write `ignore_changes = all`"),
        Form::Experiments => {
            ("1.x rejects `experiments`, and has these features without it".to_owned(), "remove the argument")
        }
        Form::DestroyReference => (
            "1.x lets a destroy-time provisioner and its connection refer only to their own resource".to_owned(),
            "read the value from `self`. A new `triggers` entry replaces a `null_resource`, which runs this provisioner",
        ),
        Form::Provisioner(name) => (
            gone(format!("the `{name}` provisioner")),
            "start the tool from `remote-exec`, `local-exec` or the machine's user data",
        ),
        Form::Backend(name) => (
            gone(format!("the `{name}` backend")),
            "move the state to another backend first, with `init` of the engine that runs it today",
        ),
        Form::IdleBackendArgument(name) => (gone(format!("the backend's `{name}`")), "remove it"),
        Form::BackendArgument { old, new } => {
            (format!("1.x calls the backend's `{old}` `{new}`"), "keep only the new name, then run `init -reconfigure`")
        }
    }
}
