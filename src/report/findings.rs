//! Findings as text. One that repeats in many places is shown once.

use std::collections::HashMap;

use super::text::{CYAN, PLAIN, Page, RED, YELLOW};
use crate::model::{
    finding::Finding,
    location::{Location, Region},
    rule::{Rule, Severity},
    words::count,
};

/// Groups findings that differ only in place. Errors come last, next to the prompt.
pub fn fold(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    let mut index = HashMap::new();
    for finding in findings {
        let at =
            *index.entry((finding.rule, finding.is_error(), &finding.message, &finding.help)).or_insert(groups.len());
        match groups.get_mut(at) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups.sort_by_key(|group| group[0].is_error());
    groups
}

/// Gives the line of source at a place, if it may be shown.
pub type Excerpts<'a> = &'a dyn Fn(&Location) -> Option<String>;

pub fn write(page: &mut Page, findings: &[Finding]) {
    write_with(page, findings, Severity::Error, &|_| None);
}

/// Shows a line and marks the token at the place. The inside of a one-line block may hold a secret, and is left out.
fn excerpt(page: &mut Page, line: &str, Region { line: number, column, .. }: Region) {
    let chars: Vec<char> = line.chars().map(|c| if c == '\t' { ' ' } else { c }).collect();
    let start = (column as usize - 1).min(chars.len());
    let is_quoted = chars.get(start) == Some(&'"');
    let length = chars[start..].iter().skip(1).position(|&c| if is_quoted { c == '"' } else { c == ' ' || c == '=' });
    let end = length.map_or(chars.len(), |length| start + 1 + length + usize::from(is_quoted));
    let opens_block = ["provider", "resource", "data", "module", "ephemeral", "action"]
        .iter()
        .any(|word| line.trim_start().starts_with(word))
        && line.contains('{');
    let brace = chars.iter().position(|&c| c == '{').filter(|_| opens_block);
    if chars.len() <= 200 && brace.is_none_or(|brace| start < brace) {
        let shown: String = chars[..brace.map_or(chars.len(), |brace| brace + 1)].iter().collect();
        page.put(CYAN, &format!("{number:>5} | ")).line(PLAIN, &shown);
        page.put(CYAN, "      | ").line(CYAN, &format!("{:start$}{}", "", "^".repeat((end - start).max(1))));
    }
}

/// A quiet page shows only what `fails` the run.
pub fn write_with(page: &mut Page, findings: &[Finding], fails: Severity, excerpts: Excerpts) {
    for group in fold(findings) {
        let first = group[0];
        if page.is_quiet() && first.severity > fails {
            continue;
        }
        let color = if first.severity == Severity::Error { RED } else { YELLOW };
        page.gap();
        page.hanging(color.bold(), &format!("{}[{}]: ", first.severity.as_str(), first.rule.id()), &first.message, 2);
        let places: Vec<_> = group.iter().filter_map(|finding| finding.at.as_ref()).collect();
        let limit = page.limit(3);
        for (index, place) in places.iter().take(limit).enumerate() {
            page.put(CYAN, "  --> ").line(PLAIN, &place.to_string());
            if let Some((line, region)) =
                (index == 0 && first.rule != Rule::UnreadableFile).then(|| excerpts(place)).flatten().zip(place.region)
            {
                excerpt(page, &line, region);
            }
        }
        if places.len() > limit {
            page.line(PLAIN, &format!("      and {} (-v lists them)", count(places.len() - limit, "more place")));
        }
        for (index, line) in first.help.lines().enumerate() {
            page.hanging(CYAN, if index == 0 { "  help: " } else { "        " }, line, 8);
        }
    }
}

/// One line for each finding, for a list in which all share their next step.
pub fn list(page: &mut Page, findings: &[Finding]) {
    for finding in findings {
        page.hanging(CYAN, &finding.at.as_ref().map(|at| format!("{at}: ")).unwrap_or_default(), &finding.message, 2);
    }
}

/// `2 errors and 1 warning`, or `None` if there are none.
pub fn tally(findings: &[Finding]) -> Option<String> {
    let errors = findings.iter().filter(|finding| finding.is_error()).count();
    let parts = [(errors, "error"), (findings.len() - errors, "warning")];
    let parts: Vec<_> = parts.into_iter().filter(|part| part.0 > 0).map(|(number, noun)| count(number, noun)).collect();
    (!parts.is_empty()).then(|| parts.join(" and "))
}
