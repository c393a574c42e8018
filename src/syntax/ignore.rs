//! `# provup:ignore RULE[, RULE]`, and the lines that each such comment covers.

use std::ops::RangeInclusive;

use memchr::memmem;

use super::hcl::{document::Document, layout, layout::Lines, node::Dialect};
use crate::model::{edit::Span, location::Region, rule::Rule};

const MARK: &str = "provup:ignore";

#[derive(Clone, Debug)]
pub struct Ignore {
    pub rules: Vec<String>,
    pub lines: RangeInclusive<u32>,
    pub region: Region,
}

impl Ignore {
    /// `region` is in the comment's own file.
    pub fn covers(&self, rule: Rule, region: Region) -> bool {
        self.lines.contains(&region.line) && self.rules.iter().any(|id| id == rule.id())
    }
}

/// A comment covers the argument that it is in, else the item on its line, else the item below it.
pub fn find(document: &Document) -> Vec<Ignore> {
    let text = document.text;
    if document.dialect == Dialect::Json || memmem::find(text, MARK.as_bytes()).is_none() {
        return Vec::new();
    }
    let mut lines = Lines::new(text);
    let ignore = |comment: Span| {
        let words = String::from_utf8_lossy(&text[comment]);
        let list = words.trim_start_matches(['#', '/', '*', ' ', '\t']).strip_prefix(MARK)?.trim_end_matches("*/");
        // Rules are separated by commas, and whatever follows the last is a reason for people.
        let mut rules = Vec::new();
        for part in list.split(',') {
            let mut words = part.split_whitespace();
            rules.extend(words.next().map(|word| word.trim_end_matches(':').to_owned()));
            if words.next().is_some() {
                break;
            }
        }
        let nodes = document.nodes();
        let line_start = layout::line_start(text, comment.start);
        let after = nodes.partition_point(|node| node.key.start < comment.start);
        let before = nodes[..after]
            .last()
            .filter(|node| node.key.start >= line_start || (!node.is_block && node.line_end >= comment.end));
        let covered = before.or(nodes.get(after)).map_or(comment, |node| Span::new(node.key.start, node.line_end));
        let region = lines.region(comment);
        Some(Ignore { rules, lines: lines.point(covered.start).line..=lines.point(covered.end).line, region })
    };
    layout::comments(text, Span::new(0, text.len())).into_iter().filter_map(ignore).collect()
}
