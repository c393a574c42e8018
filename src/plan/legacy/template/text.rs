//! Checks that the engine renders a template as the provider does. The provider renders with the language and functions of early 2019.

use std::collections::BTreeSet;

use crate::{
    plan::edit::patch::Obstacle,
    syntax::hcl::{
        expr::{Expr, Kind},
        snippet::{Free, Snippet},
    },
};

/// Those that give the same in the provider and in the engine. `substr`, for one, does not.
const SAME_FUNCTIONS: [&str; 29] = [
    "base64decode",
    "base64encode",
    "basename",
    "chomp",
    "coalesce",
    "compact",
    "concat",
    "contains",
    "dirname",
    "distinct",
    "element",
    "format",
    "formatlist",
    "indent",
    "join",
    "jsonencode",
    "length",
    "lower",
    "md5",
    "replace",
    "sha1",
    "sha256",
    "sort",
    "split",
    "title",
    "tostring",
    "trimspace",
    "upper",
    "urlencode",
];

const UNREADABLE: Obstacle = Obstacle::Borrowed("its template could not be parsed");

/// A template, as a string or heredoc.
pub struct Text {
    pub snippet: Snippet,
    /// Whether it is one interpolation and nothing else. The engine then does not make its value a string.
    pub is_bare: bool,
    /// The start of each reference that is only put into the text.
    printed: BTreeSet<usize>,
}

impl Text {
    pub fn of_file(text: &str) -> Result<Self, Obstacle> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let marker =
            (0..).map(|number| format!("END{number}")).find(|marker| !text.contains(marker)).unwrap_or_default();
        let is_alone = |snippet: &Snippet| snippet.tree.children().len() == 1;
        Self::new(&format!("<<{marker}\n{text}\n{marker}"), |snippet| {
            is_alone(snippet)
                && text.trim_start().starts_with("${")
                && text.trim_end().ends_with('}')
                && (text.starts_with('$') || text.contains("${~"))
                && (text.ends_with('}') || text.contains("~}"))
        })
    }

    /// What a string or heredoc with no interpolation gives the provider: itself, with one level of escapes less.
    pub fn of_literal(source: &str) -> Result<Self, Obstacle> {
        let inner = source.replace("$${", "${").replace("%%{", "%{");
        let is_plain_heredoc = inner.starts_with("<<") && !inner.starts_with("<<-");
        let has_codes = inner.starts_with('"') && (inner.contains("\\u") || inner.contains("\\U"));
        let text = Self::new(&inner, |snippet| snippet.tree.bare().span != snippet.tree.span)?;
        // Elsewhere, blanks would be stripped and indentation be measured in another order than they are now.
        let spans_lines = text.snippet.tree.children().iter().any(|part| text.snippet.at(part.span).contains('\n'));
        if has_codes || (!is_plain_heredoc && (inner.contains("{~") || inner.contains("~}") || spans_lines)) {
            return Err("its template has escapes or `~` marks that would be read in another order".into());
        }
        Ok(text)
    }

    fn new(source: &str, is_bare: impl Fn(&Snippet) -> bool) -> Result<Self, Obstacle> {
        for (at, _) in source.match_indices('{') {
            let marks = &source[source[..at].trim_end_matches(['$', '%']).len()..at];
            if !["", "$", "%", "$$", "%%"].contains(&marks) {
                let shown = &marks[marks.len().saturating_sub(3)..];
                return Err(format!("its template has `{shown}{{`, which the engine reads differently").into());
            }
        }
        let snippet = Snippet::parse(source).ok_or(UNREADABLE)?;
        let Kind::Template(_) = &snippet.tree.kind else { return Err(UNREADABLE) };
        if let Some(name) = other_function(&snippet, &snippet.tree) {
            return Err(format!("its template calls `{name}`, which the engine may work out differently").into());
        }
        let is_bare = is_bare(&snippet);
        let is_printed = |part: &&Expr| {
            let is_interpolated = source[..part.span.start].trim_end().trim_end_matches('~').ends_with("${");
            !is_bare && is_interpolated && snippet.part(part).is_name()
        };
        let printed = snippet.tree.descendants().filter(is_printed).map(|part| part.span.start).collect();
        Ok(Self { snippet, is_bare, printed })
    }

    /// Whether it matters there that the provider made every variable a string.
    pub fn needs_string(&self, free: &Free) -> bool {
        !self.printed.contains(&free.start)
    }
}

fn other_function<'a>(snippet: &'a Snippet, expr: &Expr) -> Option<&'a str> {
    match &expr.kind {
        Kind::Call(name, _) if !SAME_FUNCTIONS.contains(&snippet.at(*name)) => Some(snippet.at(*name)),
        _ => expr.children().into_iter().find_map(|inner| other_function(snippet, inner)),
    }
}
