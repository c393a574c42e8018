//! Findings for machines that show them beside the code: SARIF 2.1.0 and GitHub's workflow commands.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::{Value, json};

use crate::{
    model::{finding::Finding, location::Region, rule::Rule},
    syntax::url::percent_encoded,
};

/// In a SARIF message, brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")})
}

/// Code scanning rejects a result with no location, so a finding that has none, or that is about a directory, is put
/// in the file that `file_for` gives.
pub fn sarif(
    findings: &[Finding],
    file_for: &dyn Fn(Option<&str>) -> Arc<str>,
    note: Option<String>,
    has_run: bool,
) -> Vec<u8> {
    let rules: Vec<_> = findings.iter().map(|finding| finding.rule).collect::<BTreeSet<_>>().into_iter().collect();
    let result = |finding: &Finding| {
        let at = finding.at.as_ref();
        let region = at.and_then(|at| at.region);
        let path =
            at.filter(|_| region.is_some()).map_or_else(|| file_for(at.map(|at| &*at.path)), |at| at.path.clone());
        let Region { line, column, .. } = region.unwrap_or(Region::START);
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
    let run = json!({
        "tool": {"driver": {"name": "provup", "version": env!("CARGO_PKG_VERSION"), "rules": rules.iter().map(describe).collect::<Vec<_>>()}},
        "invocations": [{"executionSuccessful": has_run, "toolExecutionNotifications": notes}],
        "columnKind": "unicodeCodePoints",
        "results": findings.iter().map(result).collect::<Vec<_>>(),
    });
    format!(
        "{:#}\n",
        json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
    )
    .into_bytes()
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
        format!("::{} {}title={}::{text}\n", finding.severity.as_str(), place.unwrap_or_default(), finding.rule.id())
    };
    findings.iter().map(command).chain(note.map(|note| format!("::notice title=provup::{}\n", data(&note)))).collect()
}
