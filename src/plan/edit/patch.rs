//! The edits of one fix in one file: remove, rename, replace and add arguments and blocks, native or JSON.
//! New text takes the layout around it, and no comment is lost.

use std::collections::HashMap;

use super::{new_item, new_item::NewItem};
use crate::{
    model::edit::{Edit, Span},
    syntax::hcl::{
        blocks::{Body, Item},
        indent::lay_out,
        json_edits::Json,
        json_values, layout,
        layout::{after_comments, begins_line, indent_at, line_start, next_line},
        native_edits::Native,
        parsed::Parsed,
        snippet::Snippet,
    },
};

/// Why a fix cannot be made, as a clause.
pub type Obstacle = std::borrow::Cow<'static, str>;

pub const IN_JSON: Obstacle = Obstacle::Borrowed("provup does not make this change in JSON");

pub const INVALID: Obstacle = Obstacle::Borrowed("the result would not be valid HCL");

pub struct Patch<'a> {
    file: &'a Parsed,
    edits: Vec<Edit>,
    /// The items to remove, by the braces around them.
    removed: Vec<(&'a Body, &'a Item)>,
    /// Blocks on one line, which have to be unfolded before anything can be added.
    folded: Vec<Span>,
    obstacle: Option<Obstacle>,
}

pub enum Patched {
    Done(Vec<Edit>),
    /// These make room, and the fix has to be worked out again.
    Prepared(Vec<Edit>),
}

impl<'a> Patch<'a> {
    pub fn new(file: &'a Parsed) -> Self {
        Self { file, edits: Vec::new(), removed: Vec::new(), folded: Vec::new(), obstacle: None }
    }

    fn native(&self) -> Native<'a> {
        Native { text: &self.file.text, style: &self.file.style }
    }

    fn json(&self) -> Json<'a> {
        Json { text: &self.file.text, style: &self.file.style }
    }

    /// Replaces a span of an expression or a name by native text.
    pub fn splice(&mut self, span: Span, text: &str) {
        let text = match self.file.is_json() {
            true => text.replace('\\', "\\\\").replace('"', "\\\""),
            false if text.contains('\n') => lay_out(text, indent_at(&self.file.text, span.start), &self.file.style),
            false => text.to_owned(),
        };
        self.edits.push(Edit::replace(span, text));
    }

    /// Replaces a name or label, inside its quotes if it has any.
    pub fn rename(&mut self, word: Span, name: &str) {
        let quote = usize::from(self.file.text[word.start] == b'"');
        self.splice(Span::new(word.start + quote, word.end - quote), name);
    }

    pub fn set_value(&mut self, span: Span, value: &Snippet) {
        match self.file.is_json() {
            true => self.edits.push(Edit::replace(span, json_values::from_native(value))),
            false => self.splice(span, &value.value()),
        }
    }

    pub fn remove(&mut self, body: &'a Body, item: &'a Item) {
        self.removed.push((body, item));
    }

    /// Removes one of a list's `elements` with its comma, and with its line if that holds nothing else.
    pub fn remove_element(&mut self, elements: &[Span], element: Span) {
        let text = &*self.file.text;
        let previous = elements.iter().rfind(|other| other.end <= element.start);
        let comma = layout::blanks_after(text, element.end).end;
        let end = if text[comma] == b',' { layout::blanks_after(text, comma + 1).end } else { element.end };
        let has_own_line = begins_line(text, element.start) && text[end..next_line(text, end)].trim_ascii().is_empty();
        self.edits.push(Edit::remove(match previous {
            Some(previous) if end == element.end && (self.file.is_json() || !has_own_line) => {
                Span::new(previous.end, end)
            }
            _ if has_own_line => Span::new(line_start(text, element.start), next_line(text, end)),
            _ => Span::new(element.start, end),
        }));
    }

    /// Removes an item whose text has been moved elsewhere, with the comment lines above it.
    pub fn take(&mut self, body: &'a Body, item: &'a Item) {
        self.remove(body, item);
        self.edits.push(Edit::remove(Span::new(
            self.start_with_comments(item),
            line_start(&self.file.text, item.span().start).max(self.start_with_comments(item)),
        )));
    }

    /// Where the comment lines directly above an item begin, or else its own line.
    fn start_with_comments(&self, item: &Item) -> usize {
        let text = &self.file.text;
        let mut start = line_start(text, item.span().start);
        while !self.file.is_json() && begins_line(text, item.span().start) && start > line_start(text, 0) {
            let above = line_start(text, start - 1);
            match text[above..start].trim_ascii_start() {
                line @ ([b'#', ..] | [b'/', b'/', ..]) if !line.trim_ascii_end().ends_with(b"*/") => start = above,
                _ => break,
            }
        }
        start
    }

    /// The comment lines above an item, and the comment after it.
    pub fn comments_around(&self, item: &Item) -> (String, String) {
        let text = |start, end| self.file.code(Span::new(start, end)).into_owned();
        let line = line_start(&self.file.text, item.span().start);
        (text(self.start_with_comments(item), line), text(item.span().end, item.node.line_end).trim_end().to_owned())
    }

    /// Puts `new` where `item` is.
    pub fn replace(&mut self, body: &'a Body, item: &'a Item, new: &[NewItem]) {
        if new.is_empty() {
            return self.remove(body, item);
        }
        if self.file.is_json() {
            let properties = self.properties(body, new).join(&format!(",{}", self.json().gap(body.braces)));
            if item.dynamic().is_some() {
                self.obstacle = Some(IN_JSON);
            }
            return self.edits.push(Edit::replace(item.span(), properties));
        }
        let text = new_item::native(new);
        if text.contains('\n') || new[0].is_block() {
            self.unfold(body);
        }
        self.splice(item.span(), &text);
    }

    /// As JSON. Two with one key, or one that JSON cannot express, are an obstacle.
    fn properties(&mut self, body: &Body, new: &[NewItem]) -> Vec<String> {
        let properties: Vec<_> = new.iter().filter_map(NewItem::json).collect();
        let key = |property: &String| property.split(':').next().map(String::from);
        let mut keys: Vec<_> = properties.iter().filter_map(key).collect();
        if body.items.iter().any(|item| item.dynamic().is_some()) {
            keys.push("\"dynamic\"".to_owned());
        }
        keys.sort();
        if properties.len() < new.len() || keys.windows(2).any(|pair| pair[0] == pair[1]) {
            self.obstacle = Some(IN_JSON);
        }
        properties
    }

    /// Notes a block on one line, which can take nothing more.
    fn unfold(&mut self, body: &Body) {
        if !self.native().unfold(body.braces).is_empty() && !self.folded.contains(&body.braces) {
            self.folded.push(body.braces);
        }
    }

    /// Arguments go after the last argument, and blocks at the end, before any `lifecycle`.
    pub fn add(&mut self, body: &Body, new: &[NewItem]) {
        if new.is_empty() {
            return;
        }
        if self.file.is_json() {
            let properties = self.properties(body, new);
            return self.edits.push(self.json().append(body.braces, &properties));
        }
        self.unfold(body);
        let text = &*self.file.text;
        let is_kept = |item: &&Item| self.removed.iter().all(|(_, removed)| removed.key != item.key);
        let belongs_last = |item: &&Item| matches!(item.name.as_str(), "lifecycle" | "depends_on" | "provisioner");
        let kept: Vec<_> = body.items.iter().filter(is_kept).collect();
        let ordinary = || kept.iter().copied().filter(|item| !belongs_last(item));
        let is_simple = |item: &&Item| item.is_argument() && !text[item.span()].contains(&b'\n');
        let (blocks, arguments): (Vec<_>, Vec<_>) = new.iter().cloned().partition(NewItem::is_block);
        let last_argument = ordinary().take_while(|item| item.is_argument()).filter(is_simple).last();
        let newline = self.file.style.newline;
        let indent = self.native().inner_indent(body.braces);
        let has_blank_line_above = |item: &Item| {
            self.start_with_comments(item) > 0
                && self.native().is_blank_line(line_start(text, self.start_with_comments(item) - 1))
        };
        let mut is_first = true;
        let mut edits = Vec::new();
        for (group, after) in [(&arguments, last_argument), (&blocks, ordinary().next_back())] {
            let Some(first) = group.first() else { continue };
            let at = next_line(text, after.map_or(body.braces.start, |item| item.node.line_end));
            let gap = |is_wanted: bool| if is_wanted { newline } else { "" };
            let before = gap(first.is_block() && (after.is_some() || !is_first));
            let next = kept.iter().find(|item| item.key.start >= at);
            let behind =
                gap(next.is_some_and(|next| (first.is_block() || !next.is_argument()) && !has_blank_line_above(next)));
            let lines = lay_out(&new_item::native(group), &indent, &self.file.style);
            edits.push(Edit::insert(at, format!("{before}{indent}{lines}{newline}{behind}")));
            is_first = false;
        }
        self.edits.extend(edits);
    }

    /// Adds top-level blocks after `item`.
    pub fn add_after(&mut self, item: &Item, blocks: &str) {
        if self.file.is_json() {
            self.obstacle = Some(IN_JSON);
        }
        let newline = self.file.style.newline;
        let blocks = lay_out(blocks, "", &self.file.style);
        self.edits.push(Edit::insert(item.node.line_end, format!("{newline}{newline}{blocks}")));
    }

    pub fn finish(mut self) -> Result<Patched, Obstacle> {
        if let Some(obstacle) = self.obstacle {
            return Err(obstacle);
        }
        if let Some(&braces) = self.folded.iter().min() {
            return Ok(Patched::Prepared(self.native().unfold(braces)));
        }
        let mut gone: Vec<Span> =
            self.edits.extract_if(.., |edit| edit.text().is_empty()).map(|edit| edit.span()).collect();
        for (body, item) in &self.removed {
            gone.push(if self.file.is_json() { self.json_removal(body, item)? } else { self.removal(item) });
        }
        let mut gone = joined(gone);
        if !self.file.is_json() {
            self.keep_comments(&gone);
            gone = joined(gone.into_iter().map(|span| self.with_spare_blank_line(span)).collect());
        }
        // An insertion inside removed text goes to where that began.
        for edit in &mut self.edits {
            let at = edit.span().start;
            if let Some(around) = gone.iter().find(|span| span.start < at && at < span.end && edit.span().end == at) {
                *edit = Edit::insert(around.start, edit.text());
            }
        }
        self.edits.extend(gone.into_iter().map(Edit::remove));
        let has_lost_bytes = |edit: &Edit| memchr::memmem::find(edit.text(), "\u{fffd}".as_bytes()).is_some();
        if self.edits.iter().any(has_lost_bytes) && str::from_utf8(&self.file.text).is_err() {
            return Err("the text that would move is not UTF-8".into());
        }
        Ok(Patched::Done(self.edits))
    }

    /// An item with its line if it has that to itself, or with the blanks before it if it is all that its block holds.
    fn removal(&self, item: &Item) -> Span {
        let text = &self.file.text;
        let span = Span::new(item.span().start, item.node.line_end);
        match begins_line(text, span.start) && after_comments(text, span.end).1 {
            true => Span::new(line_start(text, span.start), next_line(text, span.end)),
            false if self.removed.len() == 1 && text[span.end..].starts_with(b"}") => {
                Span::new(layout::blanks_before(text, span.start).start, span.end)
            }
            false => span,
        }
    }

    /// A property with the comma after it, or with the one before it if nothing that stays follows.
    fn json_removal(&self, body: &Body, item: &Item) -> Result<Span, Obstacle> {
        if item.dynamic().is_some() {
            return Err(IN_JSON);
        }
        let mut later = body.items.iter().filter(|other| other.key > item.key).peekable();
        let is_removed = |other: &Item| self.removed.iter().any(|(_, removed)| removed.key == other.key);
        let before = self.file.text[..item.key.start].trim_ascii_end();
        match later.peek().is_some() && later.all(is_removed) && before.ends_with(b",") {
            true => Ok(Span::new(before.len() - 1, item.span().end)),
            false => Ok(self.json().remove(&item.node).span()),
        }
    }

    /// Whole lines, with a blank line that would be left beside another or beside a brace.
    fn with_spare_blank_line(&self, span: Span) -> Span {
        let text = &self.file.text;
        let native = self.native();
        if span.start != line_start(text, span.start)
            || span.start == line_start(text, 0)
            || text[span.end - 1] != b'\n'
        {
            return span;
        }
        let above = line_start(text, span.start - 1);
        let gets_new_text = self.edits.iter().any(|edit| {
            (span.start..=span.end).contains(&edit.span().start)
                && !edit.text().starts_with(self.file.style.newline.as_bytes())
        });
        match (native.is_blank_line(above), native.is_blank_line(span.end)) {
            _ if gets_new_text => span,
            (true, below) if below || text[span.end..].trim_ascii_start().starts_with(b"}") => {
                Span::new(above, span.end)
            }
            (false, true) if text[..span.start].trim_ascii_end().ends_with(b"{") => {
                Span::new(span.start, next_line(text, span.end))
            }
            _ => span,
        }
    }

    /// Each comment that is in replaced text and in no new text gets a line of its own: above the first new item, or
    /// with none, where it was.
    fn keep_comments(&mut self, gone: &[Span]) {
        let text = &*self.file.text;
        let mut written = HashMap::<Vec<u8>, usize>::new();
        for new in self.edits.iter().map(Edit::text) {
            for comment in layout::comments(new, Span::new(0, new.len())) {
                *written.entry(new[comment].trim_ascii_end().to_vec()).or_default() += 1;
            }
        }
        let newline = self.file.style.newline.as_bytes();
        let mut spans: Vec<_> = self.edits.iter().map(Edit::span).chain(gone.iter().copied()).collect();
        spans.sort();
        let mut lost = Vec::new();
        for (span, comment) in spans
            .into_iter()
            .flat_map(|span| layout::comments(text, span).into_iter().map(move |comment| (span, comment)))
        {
            let comment = text[comment].trim_ascii_end();
            match written.get_mut(comment).filter(|left| **left > 0) {
                Some(left) => *left -= 1,
                None => lost.push((span, comment)),
            }
        }
        for (span, comment) in lost.into_iter().rev() {
            let line = |indent: &[u8]| [indent, comment, newline].concat();
            let is_in_body = |edit: &&mut Edit| !edit.text().starts_with(&newline.repeat(2));
            match self
                .edits
                .iter_mut()
                .find(is_in_body)
                .filter(|edit| edit.span().start == edit.span().end && edit.text().starts_with(newline))
            {
                Some(edit) => {
                    let lines = &edit.text()[newline.len()..];
                    *edit =
                        Edit::replace(edit.span(), [newline, &line(indent_at(lines, 0).as_bytes()), lines].concat());
                }
                None => {
                    let first = self.edits.iter().map(Edit::span).find(|new| new.start < new.end).unwrap_or(span);
                    let indent = indent_at(text, first.end - text[first].trim_ascii_start().len());
                    self.edits.insert(0, Edit::insert(line_start(text, first.start), line(indent.as_bytes())));
                }
            }
        }
    }
}

/// The spans that are not empty, with those that touch made one.
fn joined(mut spans: Vec<Span>) -> Vec<Span> {
    spans.retain(|span| span.start < span.end);
    spans.sort();
    spans.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    spans
}
