//! Findings for machines that show them beside the code: SARIF 2.1.0, GitHub's workflow commands and GitLab's Code Quality.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    io,
    io::Write,
    sync::Arc,
};

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    model::{
        finding::Finding,
        location::{Location, Region},
        rule::{Rule, Severity},
    },
    plan::check::baseline::Keys,
    syntax::url::percent_encoded,
};

/// In a SARIF message, brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")})
}

/// A list whose items are made as they are written.
struct Streamed<'a>(&'a [Finding], &'a dyn Fn(&Finding) -> Value);

impl Serialize for Streamed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(self.1))
    }
}

/// A file that can stand for a path, or for a finding with none.
pub type FileFor<'a> = &'a dyn Fn(Option<&str>) -> Arc<str>;

fn place(finding: &Finding, file_for: FileFor) -> (Arc<str>, Region) {
    match &finding.at {
        Some(Location { path, region: Some(region) }) => (path.clone(), *region),
        at => (file_for(at.as_ref().map(|at| &*at.path)), Region::START),
    }
}

/// Code scanning rejects a result with no location, so a finding that has none, or that is about a directory, is put
/// in the file that `file_for` gives.
pub fn sarif(
    out: &mut dyn Write,
    findings: &[Finding],
    file_for: FileFor,
    note: Option<String>,
    has_run: bool,
) -> io::Result<()> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Run<'a> {
        column_kind: &'static str,
        invocations: Value,
        results: Streamed<'a>,
        tool: Value,
    }
    #[derive(Serialize)]
    struct Log<'a> {
        #[serde(rename = "$schema")]
        schema: &'static str,
        runs: [Run<'a>; 1],
        version: &'static str,
    }
    let rules: Vec<_> = findings.iter().map(|finding| finding.rule).collect::<BTreeSet<_>>().into_iter().collect();
    let result = |finding: &Finding| {
        let (path, Region { line, column, .. }) = place(finding, file_for);
        let location = json!({"physicalLocation": {"artifactLocation": {"uri": percent_encoded(&path)}, "region": {"startLine": line, "startColumn": column}}});
        json!({
            "ruleId": finding.rule.id(),
            "ruleIndex": rules.binary_search(&finding.rule).unwrap_or_default(),
            "level": finding.severity,
            "message": message(&format!("{}\nNext step: {}", finding.message, finding.help)),
            "locations": [location],
        })
    };
    let describe = |rule: &Rule| json!({"id": rule.id(), "shortDescription": {"text": rule.summary()}, "defaultConfiguration": {"level": rule.severity()}});
    let notes = Vec::from_iter(note.map(|note| json!({"level": "note", "message": message(&note)})));
    let run = Run {
        column_kind: "unicodeCodePoints",
        invocations: json!([{"executionSuccessful": has_run, "toolExecutionNotifications": notes}]),
        results: Streamed(findings, &result),
        tool: json!({"driver": {"name": "provup", "version": env!("CARGO_PKG_VERSION"), "rules": rules.iter().map(describe).collect::<Vec<_>>()}}),
    };
    let log = Log { schema: "https://json.schemastore.org/sarif-2.1.0.json", runs: [run], version: "2.1.0" };
    serde_json::to_writer_pretty(&mut *out, &log)?;
    writeln!(out)
}

/// GitLab compares two runs by fingerprints, so each is unique and survives moved lines. It wants paths from the top
/// of the repository, which `keys` must be for.
pub fn gitlab(out: &mut dyn Write, findings: &[Finding], file_for: FileFor, keys: &Keys) -> io::Result<()> {
    let seen = RefCell::new(BTreeMap::new());
    let issue = |finding: &Finding| {
        let (path, region) = place(finding, file_for);
        let digest = Sha256::digest(json!(keys.of(finding)).to_string());
        let repeat = *seen.borrow_mut().entry(digest).and_modify(|count| *count += 1).or_insert(0_u64);
        json!({
            "description": format!("{}. Next step: {}", finding.message, finding.help),
            "check_name": finding.rule.id(),
            "fingerprint": format!("{:x}", Sha256::new().chain_update(digest).chain_update(repeat.to_le_bytes()).finalize()),
            "severity": match finding.severity {
                Severity::Error => "major",
                Severity::Warning => "minor",
                Severity::Note => "info",
            },
            "location": {"path": keys.path(&path), "lines": {"begin": region.line}},
        })
    };
    serde_json::to_writer_pretty(&mut *out, &Streamed(findings, &issue))?;
    writeln!(out)
}

pub fn github(findings: &[Finding], note: Option<String>) -> String {
    let data = |text: &str| {
        super::text::printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |finding: &Finding| {
        let place = finding.at.as_ref().map(|at| {
            let Region { line, column, .. } = at.region.unwrap_or(Region::START);
            format!("file={},line={line},col={column},", property(&at.path))
        });
        let text = data(&format!("{}\n{}", finding.message, finding.help));
        let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.as_str() };
        format!("::{level} {}title={}::{text}\n", place.unwrap_or_default(), finding.rule.id())
    };
    findings.iter().map(command).chain(note.map(|note| format!("::notice title=provup::{}\n", data(&note)))).collect()
}
