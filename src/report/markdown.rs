//! Findings and tables as a comment on a pull request.

use std::fmt::Write;

use super::{findings::fold, text::printable};
use crate::model::{
    finding::Finding,
    words::{count, listed},
};

/// GitHub refuses a comment of more than 65,536 characters.
const MAX_COMMENT: usize = 50_000;

/// Text that stays text in a table cell: no markup, no HTML, no link and no mention.
fn escape(text: &str) -> String {
    let mut out = String::new();
    for c in printable(text).chars() {
        match c {
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            '@' => out += "@&#8203;",
            '/' if out.ends_with(':') => out += "&#8203;/",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '!' | '#' | '$' => out.extend(['\\', c]),
            other => out.push(other),
        }
    }
    out
}

pub fn table(out: &mut String, header: &[&str], rows: &[Vec<String>]) {
    let _ = writeln!(out, "\n| {} |\n|{}", header.join(" | "), " --- |".repeat(header.len()));
    let limit = out.len() + (MAX_COMMENT - out.len().min(MAX_COMMENT)) * 3 / 4;
    for (index, row) in rows.iter().enumerate() {
        if out.len() > limit {
            let _ = writeln!(out, "\n{} left out for length.", count(rows.len() - index, "more row"));
            return;
        }
        let _ = writeln!(out, "| {} |", row.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" | "));
    }
}

pub const FINDING_HEADER: [&str; 5] = ["Severity", "Rule", "Where", "Finding", "Next step"];

pub fn finding_rows(findings: &[Finding]) -> Vec<Vec<String>> {
    let mut groups = fold(findings);
    groups.sort_by_key(|group| group[0].severity);
    let row = |group: &Vec<&Finding>| {
        let first = group[0];
        let more = if group.len() > 3 { format!(" and {} more", group.len() - 3) } else { String::new() };
        let places = listed(group.iter().take(3).filter_map(|finding| finding.at.as_ref())) + &more;
        vec![
            first.severity.as_str().to_owned(),
            first.rule.id().to_owned(),
            places,
            first.message.clone(),
            first.help.replace('\n', " "),
        ]
    };
    groups.iter().map(row).collect()
}

pub fn findings(title: &str, verdict: &str, findings: &[Finding]) -> String {
    let mut out = format!("### {title}\n\n{}\n", escape(verdict));
    if !findings.is_empty() {
        table(&mut out, &FINDING_HEADER, &finding_rows(findings));
    }
    out
}
