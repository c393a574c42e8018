//! The splices that write `required_providers`, in both dialects.

use super::{
    config::{Entry, Literal, RequirementsBlock},
    hcl::{
        json_edits::Json,
        layout::{Style, after_comments, blanks_after, blanks_before, indent_at, line_start, newline_at, next_line},
        literal::quoted,
        native_edits::Native,
        node::Node,
    },
};
use crate::model::edit::{Edit, Span};

pub struct NewEntry {
    pub name: String,
    pub source: Option<String>,
    pub version: Option<String>,
}

impl Native<'_> {
    pub fn add_source(&self, entry: &Entry, source: &str) -> Vec<Edit> {
        let text = self.text;
        let node = entry.node;
        let source = quoted(source);
        let newline = newline_at(text, node.key.start);
        let Some(items) = &entry.items else {
            // The constraint, and any comment around it, ends up on the `version` line.
            let equals = after_comments(text, node.key.end).0;
            let outer = indent_at(text, node.key.start);
            let step = &self.style.step;
            let head = format!(" = {{{newline}{outer}{step}source  = {source}{newline}{outer}{step}version = ");
            let assignment = Span::new(blanks_before(text, equals).start, blanks_after(text, equals + 1).end);
            return vec![Edit::replace(assignment, head), Edit::insert(node.line_end, format!("{newline}{outer}}}"))];
        };
        match after_comments(text, node.value.start + 1) {
            (end, true) => {
                let at = next_line(text, end);
                let beside_version = items
                    .first()
                    .is_some_and(|item| line_start(text, item.key.start) == at && &text[item.key] == b"version");
                let key = if beside_version { "source " } else { "source" };
                vec![Edit::insert(at, format!("{}{key} = {source}{newline}", self.inner_indent(node.value)))]
            }
            _ if items.is_empty() => {
                vec![Edit::replace(blanks_before(text, node.value.end - 1), format!(" source = {source} "))]
            }
            _ => vec![Edit::replace(blanks_after(text, node.value.start + 1), format!(" source = {source}, "))],
        }
    }

    /// Adds `version` to an object, after its source.
    pub fn add_version(&self, entry: &Entry, version: &str) -> Edit {
        let text = self.text;
        let version = quoted(version);
        let Some(anchor) = entry.source.as_ref().map(|source| source.span).or(entry
            .items
            .iter()
            .flatten()
            .last()
            .map(|item| item.value))
        else {
            return Edit::insert(entry.node.value.start + 1, format!(" version = {version} "));
        };
        let (after, _) = after_comments(text, anchor.end);
        let comma = if text[after] == b',' { "," } else { "" };
        match after_comments(text, after + comma.len()) {
            (end, true) => {
                let line = format!(
                    "{}version = {version}{comma}{}",
                    self.inner_indent(entry.node.value),
                    newline_at(text, end)
                );
                Edit::insert(next_line(text, end), line)
            }
            _ => Edit::insert(anchor.end, format!(", version = {version}")),
        }
    }

    pub fn add_entries(&self, block: &RequirementsBlock, entries: &[NewEntry]) -> Edit {
        let text = self.text;
        let braces = block.node.value;
        let indent = self.inner_indent(braces);
        let step = &self.style.step;
        let newline = newline_at(text, braces.start);
        let blank_follows = |entry: &Entry| self.is_blank_line(next_line(text, entry.node.line_end));
        let has_blank_lines =
            block.entries.split_last().is_some_and(|(_, rest)| !rest.is_empty() && rest.iter().all(blank_follows));
        let mut lines = String::new();
        for NewEntry { name, source, version } in entries {
            lines += &format!("{}{indent}{name} = {{{newline}", if has_blank_lines { newline } else { "" });
            let width = if version.is_some() { "version".len() } else { 0 };
            for (key, value) in [("source", source), ("version", version)] {
                lines.extend(
                    value.as_ref().map(|value| format!("{indent}{step}{key:width$} = {}{newline}", quoted(value))),
                );
            }
            lines += &format!("{indent}}}{newline}");
        }
        self.append(braces, lines)
    }

    /// Adds an empty `required_providers` block to an unfolded `terraform` block, or a new one.
    pub fn add_block(&self, terraform: Option<&Node>) -> Edit {
        let Style { newline, step } = self.style;
        let Some(terraform) = terraform else {
            let body = &self.text[line_start(self.text, 0)..];
            let gap = match body.last() {
                None => 0,
                Some(b'\n') => usize::from(!self.is_blank_line(line_start(self.text, self.text.len() - 1))),
                Some(_) => 2,
            };
            let block =
                format!("terraform {{{newline}{step}required_providers {{{newline}{step}}}{newline}}}{newline}");
            return Edit::insert(self.text.len(), newline.repeat(gap) + &block);
        };
        let braces = terraform.value;
        let indent = self.inner_indent(terraform.value);
        let last_line = line_start(self.text, line_start(self.text, braces.end - 1) - 1);
        let gap = if terraform.descendants == 0 || self.is_blank_line(last_line) { "" } else { newline };
        self.append(braces, format!("{gap}{indent}required_providers {{{newline}{indent}}}{newline}"))
    }
}

impl Json<'_> {
    pub fn add_source(&self, block: &RequirementsBlock, entry: &Entry, source: &str) -> Vec<Edit> {
        let value = entry.node.value;
        let source = format!("\"source\": {}", quoted(source));
        if entry.items.is_none() {
            let (inner, outer) = self.nested(&self.gap(block.node.value));
            return vec![
                Edit::insert(value.start, format!("{{{inner}{source},{inner}\"version\": ")),
                Edit::insert(value.end, format!("{outer}}}")),
            ];
        }
        vec![match self.is_empty(value) {
            true => self.append(value, &[source]),
            false => Edit::insert(value.start + 1, format!("{}{source},", self.gap(value))),
        }]
    }

    pub fn add_version(&self, entry: &Entry, version: &str) -> Edit {
        self.append(entry.node.value, &[format!("\"version\": {}", quoted(version))])
    }

    pub fn add_entries(&self, block: &RequirementsBlock, entries: &[NewEntry]) -> Edit {
        let (inner, outer) = self.nested(&self.gap(block.node.value));
        let property = |entry: &NewEntry| {
            let values = [("source", &entry.source), ("version", &entry.version)];
            let items =
                values.iter().filter_map(|(key, value)| Some(format!("{inner}\"{key}\": {}", quoted(value.as_ref()?))));
            format!("{}: {{{}{outer}}}", quoted(&entry.name), items.collect::<Vec<_>>().join(","))
        };
        self.append(block.node.value, &entries.iter().map(property).collect::<Vec<_>>())
    }
}

/// The edit that gives a literal a new value. Sources and constraints need no escapes that
/// the two dialects would write differently.
pub fn replace_string(literal: &Literal, text: &str) -> Edit {
    Edit::replace(literal.span, quoted(text))
}
