//! What `plan -json` prints: one message on each line. It names the changes, and holds none of their values.

use std::{collections::BTreeMap, io, io::BufRead};

use serde::Deserialize;

use super::{
    engine_output::Diagnostic,
    masked,
    plan_json::{Change, Plan, ResourceChange},
    url::without_credentials,
};

#[derive(Default)]
pub struct Stream {
    pub plan: Plan,
    pub errors: Vec<Diagnostic>,
    /// Whether the summary came, which follows the last change.
    pub is_complete: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Message {
    PlannedChange { change: Planned },
    ChangeSummary {},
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
    /// A remote run also prints lines of plain text, which are passed over.
    pub fn read(&mut self, output: &mut dyn BufRead) -> io::Result<()> {
        for line in output.split(b'\n') {
            match serde_json::from_slice(&line?) {
                Ok(Message::PlannedChange { change }) => self.plan.resource_changes.push(change.into_resource()),
                Ok(Message::ChangeSummary {}) => self.is_complete = true,
                Ok(Message::Outputs { outputs }) => {
                    self.plan.output_changes.extend(outputs.into_iter().map(|(name, output)| (name, output.change())));
                }
                Ok(Message::Diagnostic { diagnostic }) if diagnostic.severity == "error" => {
                    self.errors.push(diagnostic.into_diagnostic());
                }
                Ok(Message::Diagnostic { .. }) | Err(_) => {}
            }
        }
        Ok(())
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
            masked::line(snippet.code.lines().nth(place.as_ref()?.1.checked_sub(snippet.start_line)? as usize)?)
        };
        Diagnostic {
            summary: without_credentials(&self.summary),
            source: source(),
            place,
            address: self.address,
            detail: self.detail.lines().filter(|line| !line.is_empty()).map(without_credentials).collect(),
        }
    }
}
