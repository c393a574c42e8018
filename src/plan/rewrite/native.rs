//! The splices that change native HCL. New lines take the indentation and line ends around them.

use crate::{
    model::edit::{Edit, Span},
    syntax::{
        config::{Entry, RequirementsBlock},
        document::Node,
        layout::{
            self, Style, after_comments, begins_line, blanks_after, blanks_before, indent_at, line_start, newline_at,
            next_line,
        },
        value::quoted,
    },
};

pub struct NewEntry {
    pub name: String,
    pub source: Option<String>,
    pub version: Option<String>,
}

pub struct Native<'a> {
    pub text: &'a [u8],
    pub style: &'a Style,
}

impl Native<'_> {
    /// The indentation of what is inside the braces at `braces`.
    pub fn inner_indent(&self, braces: Span) -> String {
        let first =
            (braces.start + 1..braces.end).find(|&at| !self.text[at].is_ascii_whitespace()).unwrap_or(braces.end - 1);
        match first < braces.end - 1 && begins_line(self.text, first) {
            true => indent_at(self.text, first).to_owned(),
            false => format!("{}{}", indent_at(self.text, braces.start), self.style.step),
        }
    }

    /// Puts the braces of a one-line block or empty object on lines of their own.
    pub fn unfold(&self, braces: Span) -> Vec<Edit> {
        let (text, close) = (self.text, braces.end - 1);
        let (newline, outer) = (newline_at(text, braces.start), indent_at(text, braces.start));
        let mut edits = Vec::new();
        let opening = blanks_after(text, braces.start + 1);
        if opening.end < close && !after_comments(text, braces.start + 1).1 {
            edits.push(Edit::replace(opening, format!("{newline}{outer}{}", self.style.step)));
        }
        if !begins_line(text, close) {
            edits.push(Edit::replace(blanks_before(text, close), format!("{newline}{outer}")));
        }
        edits
    }

    /// Adds whole lines at the end of an unfolded block.
    pub fn append(&self, braces: Span, lines: impl Into<Vec<u8>>) -> Edit {
        Edit::insert(line_start(self.text, braces.end - 1), lines)
    }

    pub fn add_source(&self, entry: &Entry, source: &str) -> Vec<Edit> {
        let (text, node, source) = (self.text, entry.node, quoted(source));
        let newline = newline_at(text, node.key.start);
        let Some(items) = &entry.items else {
            // The constraint, and any comment around it, ends up on the `version` line.
            let equals = after_comments(text, node.key.end).0;
            let (outer, step) = (indent_at(text, node.key.start), &self.style.step);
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
        let (text, version) = (self.text, quoted(version));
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
        let (text, braces) = (self.text, block.node.value);
        let (indent, step, newline) = (self.inner_indent(braces), &self.style.step, newline_at(text, braces.start));
        let blank_follows = |entry: &Entry| self.is_blank_line(next_line(text, entry.node.line_end));
        let is_airy =
            block.entries.split_last().is_some_and(|(_, rest)| !rest.is_empty() && rest.iter().all(blank_follows));
        let mut lines = String::new();
        for NewEntry { name, source, version } in entries {
            lines += &format!("{}{indent}{name} = {{{newline}", if is_airy { newline } else { "" });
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
        let (braces, indent) = (terraform.value, self.inner_indent(terraform.value));
        let last_line = line_start(self.text, line_start(self.text, braces.end - 1) - 1);
        let gap = if terraform.descendants == 0 || self.is_blank_line(last_line) { "" } else { newline };
        self.append(braces, format!("{gap}{indent}required_providers {{{newline}{indent}}}{newline}"))
    }

    fn is_blank_line(&self, start: usize) -> bool {
        start < self.text.len() && self.text[start..next_line(self.text, start)].trim_ascii().is_empty()
    }

    /// The span that goes with an item, and the comments in it that must stay.
    pub fn removal(&self, node: &Node) -> (Span, Vec<u8>) {
        let text = self.text;
        // Only 0.11 allowed a comma here.
        let end = if text.get(node.line_end) == Some(&b',') {
            after_comments(text, node.line_end + 1).0
        } else {
            node.line_end
        };
        let item = Span::new(node.key.start, end);
        let separator = format!("{}{}", newline_at(text, item.start), indent_at(text, item.start));
        let (begins, ends) = (begins_line(text, item.start), after_comments(text, end).1);
        let comments: Vec<_> = layout::comments(text, item).into_iter().map(|comment| &text[comment]).collect();
        match comments.is_empty() {
            false if ends => (item, comments.join(separator.as_bytes())),
            false => (item, [comments.join(&b' '), vec![b' ']].concat()),
            true if begins && ends => (Span::new(line_start(text, item.start), next_line(text, end)), Vec::new()),
            true if begins => (item, Vec::new()),
            true if ends || text[end] == b'}' => (Span::new(blanks_before(text, item.start).start, end), Vec::new()),
            true => (item, Vec::new()),
        }
    }

    pub fn remove_argument(&self, node: &Node) -> Edit {
        let (span, kept) = self.removal(node);
        Edit::replace(span, kept)
    }

    /// Removes a block along with the blank line that set it apart.
    pub fn remove_block(&self, node: &Node) -> Edit {
        let (mut span, kept) = self.removal(node);
        if kept.is_empty() && span.start == line_start(self.text, span.start) {
            let previous = (span.start > line_start(self.text, 0)).then(|| line_start(self.text, span.start - 1));
            match previous.filter(|&start| self.is_blank_line(start)) {
                Some(start) => span.start = start,
                None if self.is_blank_line(span.end) => span.end = next_line(self.text, span.end),
                None => {}
            }
        }
        Edit::replace(span, kept)
    }
}
