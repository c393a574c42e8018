//! Why a command failed. The engine's words are read here and nowhere else.

use crate::syntax::{engine_output::Diagnostic, mask::Secrets};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// `init` was not run, because it would move or empty a local state.
    LeftoverState,
    /// Terragrunt did not run the engine, as the unit asks.
    Skipped,
    /// The command's exit status was 0, and what it is there to give is missing.
    NoResult,
    /// The plan leaves a part of the code or the state out.
    PartialPlan,
    /// Another run holds the state's lock.
    Locked,
    /// The backend refused the request.
    Backend,
    BackendUnreachable,
    /// A push was refused, because the state has moved on.
    Superseded,
    /// A workspace of the `remote` or `cloud` backend is set to another version of the engine.
    WorkspaceVersion,
    /// The `remote` backend takes no variables for a run.
    RunVariables,
    BackendChanged,
    NoWorkspaces,
    /// Terragrunt would run every command in one workspace, whichever is asked for.
    FixedWorkspace,
    /// `init` has not set the backend up.
    NotInitialized,
    /// The state is encrypted, and this engine lacks the key or knows no encryption.
    Encryption,
    /// The state is not JSON as the engine writes it.
    UnreadableState,
    LegacyAddress,
    /// A provider could not be installed. This is the start of the message, which names it.
    Install(String),
    CoreVersion,
    NoProviderConfiguration,
    /// With the resource that the plan would destroy.
    PreventDestroy(String),
    /// A precondition or postcondition.
    Condition,
    /// A root's variable has a value that its `validation` refuses.
    Validation,
    /// With the variable's name.
    MissingVariable(String),
    VariablesFile,
    UndeclaredVariable,
    /// A variable's value has the wrong type or form.
    InvalidVariable,
    /// A call gives its module a value of the wrong type, or one that a `validation` refuses.
    InvalidInput,
    /// The provider cannot read a resource as an earlier release of it stored it.
    StateTooOld,
    /// A newer release of the provider has written a resource in the state.
    StateTooNew,
    /// The state has a resource of a type that the provider lacks.
    UnknownTypeInState,
    /// Any other error that points at a line of the code.
    Code,
    Other,
}

impl FailureKind {
    /// Whether the engine's detail may quote values that provup does not know of.
    pub fn may_quote_values(&self) -> bool {
        matches!(
            self,
            Self::Condition | Self::Validation | Self::InvalidVariable | Self::InvalidInput | Self::StateTooOld
        )
    }

    /// Whether the engine never got at the state, so that its message holds none of the state's values.
    pub fn is_about_the_state(&self) -> bool {
        matches!(
            self,
            Self::Locked
                | Self::Backend
                | Self::BackendUnreachable
                | Self::WorkspaceVersion
                | Self::Encryption
                | Self::UnreadableState
        )
    }
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub kind: FailureKind,
    /// Not masked, so it stays in this layer.
    pub(super) diagnostic: Diagnostic,
}

#[derive(Clone, Debug)]
pub struct Failure {
    /// Such as `terraform init`.
    pub command: String,
    /// Never empty.
    pub problems: Vec<Problem>,
}

impl Failure {
    /// For a cause that provup found by itself.
    pub fn new(command: impl Into<String>, cause: impl ToString) -> Self {
        Self::of_kind(FailureKind::Other, command, cause)
    }

    pub fn of_kind(kind: FailureKind, command: impl Into<String>, cause: impl ToString) -> Self {
        let diagnostic = Diagnostic { summary: cause.to_string(), ..Diagnostic::default() };
        Self { command: command.into(), problems: vec![Problem { kind, diagnostic }] }
    }

    /// For the errors that the engine printed.
    pub(super) fn reported(command: &str, mut errors: Vec<Diagnostic>) -> Self {
        if !errors.iter().all(is_preface) {
            errors.retain(|error| !is_preface(error));
        }
        let problems = errors.into_iter().map(|diagnostic| Problem { kind: classify(&diagnostic), diagnostic });
        let mut problems: Vec<_> = problems.collect();
        // These come once for each module or setting, and have one cause.
        problems.dedup_by(|a, b| a.kind == b.kind && matches!(a.kind, FailureKind::CoreVersion | FailureKind::Backend));
        Self { command: command.to_owned(), problems }
    }

    pub fn has(&self, kind: &FailureKind) -> bool {
        self.problems.iter().any(|problem| problem.kind == *kind)
    }

    /// For a command that got no values. For any other, `Workdir::explain` knows what to mask.
    pub fn summary(&self) -> String {
        Secrets::default().mask(&self.problems[0].diagnostic.summary, &Secrets::default())
    }
}

/// `init` announces the errors in the code before it prints them.
fn is_preface(error: &Diagnostic) -> bool {
    ["encountered problems during initiali", "There are some problems with the"]
        .iter()
        .any(|phrase| error.summary.contains(phrase))
}

/// Goes by whole phrases of the engines, since a message also quotes the user's own names.
fn classify(error: &Diagnostic) -> FailureKind {
    let detail = error.detail.join(" ");
    let whole = format!("{} {detail}", error.summary);
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| whole.contains(phrase));
    let begins = |phrases: &[&str]| phrases.iter().any(|phrase| error.summary.starts_with(phrase));
    // The engine reads a local state while it takes the lock, so these two come under the lock's heading too.
    if says(&["state file is encrypted", "decryption failed", "of type \"encryption\" are not expected"]) {
        FailureKind::Encryption
    } else if says(&["Unsupported state file format", "Invalid state file format"]) {
        FailureKind::UnreadableState
    } else if says(&["Lock Info:", "state already locked", "resource temporarily unavailable"]) {
        FailureKind::Locked
    } else if says(&["cannot import state with", "cannot overwrite existing state with serial"]) {
        FailureKind::Superseded
    } else if says(&["version for remote workspace", "requirements for remote workspace", "-ignore-remote-version"]) {
        FailureKind::WorkspaceVersion
    } else if begins(&["Run variables are currently not supported"]) {
        FailureKind::RunVariables
    } else if says(&["Backend configuration changed", "Backend configuration block has changed"]) {
        FailureKind::BackendChanged
    } else if begins(&["Backend initialization required"]) {
        FailureKind::NotInitialized
    } else if says(&["workspaces not supported"]) {
        FailureKind::NoWorkspaces
    } else if error.summary.contains("legacy provider") {
        FailureKind::LegacyAddress
    } else if begins(&["Failed to query available provider packages", "Failed to install provider"]) {
        // Further down, a hint may name another provider.
        FailureKind::Install(error.detail[..error.detail.len().min(2)].join(" "))
    } else if begins(&["Provider configuration not present"]) {
        FailureKind::NoProviderConfiguration
    } else if error.summary.ends_with("Core version") {
        FailureKind::CoreVersion
    } else if begins(&["Instance cannot be destroyed", "Resource instance cannot be destroyed"]) {
        let after = |lead: &str| Some(detail.split_once(lead)?.1.split(" has ").next()?.to_owned());
        let address = after("Resource instance ").or_else(|| after("Resource ")).or(error.address.clone());
        FailureKind::PreventDestroy(address.unwrap_or_default())
    } else if says(&["managed by newer provider version", "created by a newer provider version"]) {
        FailureKind::StateTooNew
    } else if says(STATE_UPGRADE) {
        FailureKind::StateTooOld
    } else if says(&["no schema available for"]) && says(&["while reading state"]) {
        FailureKind::UnknownTypeInState
    } else if begins(&[
        "Invalid value for variable",
        "Invalid value for input variable",
        "Invalid value for module argument",
    ]) && is_in_a_call(error)
    {
        FailureKind::InvalidInput
    } else if begins(&["Invalid value for variable"]) {
        FailureKind::Validation
    } else if error.summary.ends_with("condition failed") {
        FailureKind::Condition
    } else if begins(&["No value for required variable"]) {
        FailureKind::MissingVariable(detail.split('"').nth(1).unwrap_or_default().to_owned())
    } else if begins(&["Failed to read variables file"]) {
        FailureKind::VariablesFile
    } else if begins(&["Value for undeclared variable"]) {
        FailureKind::UndeclaredVariable
    } else if begins(&["Invalid value for input variable"]) || is_in_a_value(error) {
        FailureKind::InvalidVariable
    } else if begins(&["Missing "]) && is_at_block(error, "backend") {
        FailureKind::Backend
    } else if error.place.is_some() {
        FailureKind::Code
    } else if says(BACKEND) && says(&["connection refused", "no such host", "i/o timeout", "network is unreachable"]) {
        FailureKind::BackendUnreachable
    } else if says(BACKEND) {
        FailureKind::Backend
    } else {
        FailureKind::Other
    }
}

fn is_in_a_value(error: &Diagnostic) -> bool {
    let is_of_values = |file: &str| file.starts_with("<value for ") || file.contains(".tfvars");
    error.place.as_ref().is_some_and(|(file, _)| is_of_values(file))
}

fn is_at_block(error: &Diagnostic, kind: &str) -> bool {
    let start = format!("{kind} \"");
    error.source.as_ref().is_some_and(|line| line.trim_start_matches(|c: char| !c.is_alphabetic()).starts_with(&start))
}

/// The error about a root's variable points at its value or its declaration.
fn is_in_a_call(error: &Diagnostic) -> bool {
    let names_a_module = error.detail.join(" ").contains("not suitable for module.");
    names_a_module || (error.place.is_some() && !is_in_a_value(error) && !is_at_block(error, "variable"))
}

const STATE_UPGRADE: &[&str] = &[
    "Unable to Upgrade Resource State",
    "Unable to Read Previously Saved State",
    "Failed to upgrade resource state",
    "Invalid resource state upgrade",
    "Failed to decode resource from state",
    "Failed to decode current state",
];

const BACKEND: &[&str] = &[
    "Error accessing remote state",
    "Failed to read organization",
    "Retrieving AWS account details",
    "Error acquiring the state lock",
    "Error locking state",
    "Error loading state",
    "Error loading the state",
    "Error refreshing state",
    "error loading state",
    "Failed to load state",
    "Failed to refresh state",
    "Failed to get existing workspaces",
    "Failed to persist state",
    "HTTP remote state endpoint",
    "No valid credential sources",
    "error configuring S3 Backend",
    "validating provider credentials",
    "Required token could not be found",
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::engine_output;

    #[test]
    fn a_failure_goes_by_what_went_wrong_and_not_by_a_word_in_it() {
        let lock = "Error: Error acquiring the state lock\n\nError message: ";
        for (output, kind) in [
            ("Error: Unsupported argument\n\n  on b.tf line 3:\n\nAn argument named \"encrypted\" is not expected here.".into(), FailureKind::Code),
            ("Error: Failed to load state: bucket encrypt-state-lock is gone".into(), FailureKind::Backend),
            ("Error: Missing Required Value\n\n  on a.tf line 2, in terraform:\n   2: backend \"s3\" {}\n\nIt is required.".into(), FailureKind::Backend),
            (format!("{lock}HTTP remote state already locked: ID=x"), FailureKind::Locked),
            (format!("{lock}HTTP remote state endpoint invalid auth"), FailureKind::Backend),
            (format!("{lock}2 problems:\n\n- Unsupported state file format: not JSON"), FailureKind::UnreadableState),
            (format!("{lock}Unsupported state file format: This state file is\nencrypted and can not be read"), FailureKind::Encryption),
            ("Error: Failed to load state: Get \"http://h/s\": connect: connection refused".into(), FailureKind::BackendUnreachable),
            ("Failed to write state: cannot import state with serial 9 over newer state with serial 10".into(), FailureKind::Superseded),
            ("Error: Invalid value for input variable\n\n  on a.tf line 3, in module \"m\":\n   3:   n = \"x\"\n\nA number is required.".into(), FailureKind::InvalidInput),
            ("Error: Invalid value for variable\n\n  on a.tf line 1:\n   1: variable \"n\" {\n\nToo small.".into(), FailureKind::Validation),
            ("Error: Unable to Upgrade Resource State\n\n  on a.tf line 1:\n\nNo upgrade from version 0.".into(), FailureKind::StateTooOld),
            ("Error: no schema available for a_b.c while reading state; this is a bug".into(), FailureKind::UnknownTypeInState),
            ("Error: Mismatch\n\n1.15.5 is not the configured\nversion for remote workspace o/w (0.12.31).".into(), FailureKind::WorkspaceVersion),
        ] {
            assert_eq!(classify(&engine_output::errors(&output)[0]), kind, "{output}");
        }
    }

    #[test]
    fn an_engine_that_many_modules_refuse_is_one_problem() {
        let refusal = |file| format!("Error: Unsupported Terraform Core version\n\n  on {file} line 2:\n\nNo.\n\n");
        let errors = engine_output::errors(&(refusal("a/v.tf") + &refusal("b/v.tf")));
        assert_eq!((errors.len(), Failure::reported("init", errors).problems.len()), (2, 1));
    }
}
