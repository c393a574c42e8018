//! A page of text for people: colour that adds no meaning, tables, and wrapping on a terminal.

use std::{borrow::Cow, fmt::Write};

use anstyle::{AnsiColor, Style};

use crate::{
    model::words::count,
    tree::{Role, Tree},
};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Quiet,
    Normal,
    Verbose,
}

#[derive(Clone, Copy, Debug)]
pub struct TextOptions {
    pub color: bool,
    /// The terminal's width. Piped text is not wrapped.
    pub width: Option<usize>,
    pub detail: Detail,
}

/// Text from files and registries must not move the cursor or start a line of its own.
pub fn printable(text: &str) -> Cow<'_, str> {
    match text.contains(char::is_control) {
        true => {
            text.chars().flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] }).collect()
        }
        false => Cow::Borrowed(text),
    }
}

pub struct Page {
    pub options: TextOptions,
    text: String,
}

impl Page {
    pub fn new(options: TextOptions) -> Self {
        Self { options, text: String::new() }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.text.into_bytes()
    }

    pub fn is_quiet(&self) -> bool {
        self.options.detail == Detail::Quiet
    }

    /// How many rows of a long list to show.
    pub fn limit(&self, usual: usize) -> usize {
        if self.options.detail == Detail::Verbose { usize::MAX } else { usual }
    }

    pub fn put(&mut self, style: Style, text: &str) -> &mut Self {
        let style = if self.options.color { style } else { PLAIN };
        let _ = write!(self.text, "{style}{}{style:#}", printable(text));
        self
    }

    /// A line that is never wrapped, such as a command.
    pub fn line(&mut self, style: Style, text: &str) {
        self.put(style, text).text.push('\n');
    }

    /// Starts a new section.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.line(BOLD, text);
    }

    pub fn paragraph(&mut self, text: &str) {
        self.hanging(PLAIN, "", text, 0);
    }

    /// `lead`, then `text`, whose further lines are indented.
    pub fn hanging(&mut self, style: Style, lead: &str, text: &str, indent: usize) {
        self.put(style, lead);
        let mut column = lead.chars().count();
        for (index, word) in printable(text).split(' ').enumerate() {
            let length = word.chars().count();
            if index > 0 && self.options.width.is_some_and(|width| column + 1 + length > width) {
                let _ = write!(self.text, "\n{:indent$}", "");
                column = indent;
            } else if index > 0 {
                self.text.push(' ');
                column += 1;
            }
            self.text.push_str(word);
            column += length;
        }
        self.text.push('\n');
    }

    /// An indented table. A column with nothing in it is left out.
    pub fn table(&mut self, header: &[&str], rows: &[Vec<String>]) {
        let width = |column: usize| {
            let widest = rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
            if widest == 0 { 0 } else { widest.max(header.get(column).map_or(0, |title| title.len())) }
        };
        let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
        let mut row = |style, cells: Vec<&str>| {
            let shown = cells.iter().zip(&widths).filter(|(_, width)| **width > 0);
            self.line(style, shown.map(|(cell, width)| format!("  {cell:width$}")).collect::<String>().trim_end());
        };
        if !header.is_empty() && !rows.is_empty() {
            row(DIM, header.to_vec());
        }
        rows.iter().for_each(|cells| row(PLAIN, cells.iter().map(String::as_str).collect()));
    }

    /// A table that is cut short unless the page is verbose.
    pub fn short_table(&mut self, header: &[&str], rows: &[Vec<String>], usual: usize) {
        let (shown, rest) = rows.split_at(self.limit(usual).min(rows.len()));
        self.table(header, shown);
        if !rest.is_empty() {
            self.line(DIM, &format!("  and {} (-v lists them)", count(rest.len(), "more row")));
        }
    }

    /// An indented list, cut short unless the page is verbose.
    pub fn list(&mut self, items: &[String]) {
        let limit = self.limit(10);
        items.iter().take(limit).for_each(|item| self.line(PLAIN, &format!("  {item}")));
        if items.len() > limit {
            self.line(DIM, &format!("  and {} more (-v lists them)", items.len() - limit));
        }
    }
}

/// `3 roots`, or `3 roots and 1 library`.
pub fn count_roots(tree: &Tree) -> String {
    let roots = count(tree.roots().count(), "root");
    match tree.all_roots().filter(|root| root.role == Role::Library).count() {
        0 => roots,
        1 => format!("{roots} and 1 library"),
        libraries => format!("{roots} and {libraries} libraries"),
    }
}
