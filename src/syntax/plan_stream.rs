//! What `plan` prints. With `-json` that is one message on each line, which names the changes and holds none of their
//! values. Plain text, as from an old engine or a remote run, tells only whether there are any.

use std::{collections::BTreeMap, io, io::BufRead};

use serde::Deserialize;

use super::{
    engine_output::Diagnostic,
    plan_json::{Change, Plan, ResourceChange},
};

#[derive(Default)]
pub struct Stream {
    pub plan: Plan,
    pub errors: Vec<Diagnostic>,
    /// Whether the summary came, which follows the last change.
    pub has_summary: bool,
    /// Whether the engine says that it has not held all the code against all the state.
    pub is_partial: bool,
}

const TARGETED: &str = "Resource targeting is in effect";

/// How the lines begin that show another mode of planning.
const OTHER_MODES: [&str; 3] = [
    "No changes. Your infrastructure still matches",
    "No changes. No objects need to be destroyed",
    "This is a refresh-only plan",
];

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Message {
    PlannedChange { change: Planned },
    ChangeSummary { changes: BTreeMap<String, serde_json::Value> },
    Outputs { outputs: BTreeMap<String, Planned> },
    Diagnostic { diagnostic: Reported },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Planned {
    resource: Resource,
    previous_resource: Option<Resource>,
    action: String,
    reason: String,
    importing: Option<serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    addr: String,
    /// The address within its module.
    resource: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reported {
    severity: String,
    summary: String,
    detail: String,
    address: Option<String>,
    range: Option<Range>,
    snippet: Option<Snippet>,
}

#[derive(Deserialize)]
struct Range {
    filename: String,
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: u32,
}

#[derive(Deserialize)]
struct Snippet {
    code: String,
    start_line: u32,
}

impl Stream {
    pub fn read(&mut self, output: &mut dyn BufRead) -> io::Result<()> {
        for line in output.split(b'\n') {
            let line = line?;
            match serde_json::from_slice(&line) {
                Ok(message) => self.add_message(message),
                Err(_) => self.add_text(&anstream::adapter::strip_str(&String::from_utf8_lossy(&line)).to_string()),
            }
        }
        Ok(())
    }

    fn add_message(&mut self, message: Message) {
        match message {
            Message::PlannedChange { change } => self.plan.resource_changes.push(change.into_resource()),
            Message::ChangeSummary { changes } => {
                self.has_summary = true;
                if changes.values().any(|number| number.as_u64() > Some(0)) {
                    self.plan.applyable = Some(true);
                }
            }
            Message::Outputs { outputs } => {
                self.plan.output_changes.extend(outputs.into_iter().map(|(name, output)| (name, output.change())));
            }
            Message::Diagnostic { diagnostic } if diagnostic.severity == "error" => {
                self.errors.push(diagnostic.into_diagnostic());
            }
            Message::Diagnostic { diagnostic } => self.is_partial |= diagnostic.summary == TARGETED,
        }
    }

    /// A value in a plan is indented, so it cannot pass for one of these lines.
    fn add_text(&mut self, line: &str) {
        let warning = line.trim_start_matches("│ ").strip_prefix("Warning: ").or(line.strip_prefix("- "));
        self.is_partial |= warning.is_some_and(|warning| warning.starts_with(TARGETED))
            || OTHER_MODES.iter().any(|start| line.starts_with(start));
        let has_changes = line.starts_with("Plan: ") || line.starts_with("Changes to Outputs:");
        self.has_summary |= has_changes || line.starts_with("No changes. ");
        if has_changes {
            self.plan.applyable = Some(true);
        }
    }
}

impl Planned {
    /// In the words of a saved plan.
    fn change(&self) -> Change {
        let actions = match self.action.as_str() {
            "noop" | "move" | "import" => vec!["no-op"],
            "replace" => vec!["delete", "create"],
            "remove" => vec!["forget"],
            other => vec![other],
        };
        let importing = self.importing.clone().or((self.action == "import").then_some(true.into()));
        Change { actions: actions.into_iter().map(String::from).collect(), importing, ..Change::default() }
    }

    fn into_resource(self) -> ResourceChange {
        let action_reason = match self.reason.as_str() {
            "tainted" => "replace_because_tainted",
            "requested" => "replace_by_request",
            "replace_triggered_by" => "replace_by_triggers",
            other => other,
        };
        let mode = self.resource.resource.split('.').next().filter(|first| ["data", "ephemeral"].contains(first));
        ResourceChange {
            change: self.change(),
            mode: mode.unwrap_or("managed").to_owned(),
            action_reason: action_reason.to_owned(),
            address: self.resource.addr,
            previous_address: self.previous_resource.map(|previous| previous.addr),
            ..ResourceChange::default()
        }
    }
}

impl Reported {
    fn into_diagnostic(self) -> Diagnostic {
        let place = self.range.map(|range| (range.filename, range.start.line));
        let source = || {
            let snippet = self.snippet.as_ref()?;
            let index = place.as_ref()?.1.checked_sub(snippet.start_line)?;
            Some(snippet.code.lines().nth(index as usize)?.trim().to_owned())
        };
        Diagnostic {
            summary: self.summary.clone(),
            source: source(),
            place,
            address: self.address,
            detail: self.detail.lines().filter(|line| !line.is_empty()).map(String::from).collect(),
        }
    }
}
