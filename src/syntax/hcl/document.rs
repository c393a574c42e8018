//! The outline of one HCL file, native or JSON: blocks and arguments as spans of its bytes.

use std::borrow::Cow;

use super::{
    expr::Expr,
    json,
    layout::BOM,
    node::{Dialect, Item, Node},
    scanner::{Fault, Scanner},
};
use crate::{model::edit::Span, syntax::error::SyntaxError};

pub struct Document<'a> {
    pub text: &'a [u8],
    pub dialect: Dialect,
    /// The NAME of each `provider::NAME::function()` call.
    pub provider_calls: Vec<Span>,
    /// The first form that only Terraform 0.11 accepts.
    pub legacy: Option<SyntaxError>,
    nodes: Vec<Node>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a [u8], dialect: Dialect) -> Result<Self, SyntaxError> {
        refuse_other_encodings(text, dialect)?;
        if dialect == Dialect::Json {
            let nodes = json::outline(text)?;
            return Ok(Self { text, dialect, provider_calls: json_provider_calls(text), legacy: None, nodes });
        }
        let mut scanner = Scanner::new(text, if text.starts_with(BOM) { BOM.len() } else { 0 });
        let mut nodes = Vec::with_capacity((text.len() / 24).min(4096));
        let located = |fault: Fault| SyntaxError::at(text, fault.offset, fault.message);
        scanner.body(&mut nodes, None).map_err(located)?;
        Ok(Self { text, dialect, provider_calls: scanner.provider_calls, legacy: scanner.legacy.map(located), nodes })
    }

    /// Every block and argument, in the order of the text.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn root(&self) -> Body<'_> {
        Body { document: self, nodes: &self.nodes }
    }

    /// The text of a name, label or key, whether it is quoted or not.
    pub fn word(&self, span: Span) -> Cow<'a, str> {
        match &self.text[span] {
            [b'"' | b'(', ..] => self.string(span).unwrap_or_default(),
            bare => String::from_utf8_lossy(bare),
        }
    }

    /// The value of an expression that is a constant string.
    pub fn string(&self, span: Span) -> Option<Cow<'a, str>> {
        constant_string(&self.text[span], self.dialect)
    }

    /// The items of an expression that is an object.
    pub fn items(&self, span: Span) -> Option<Vec<Item>> {
        if self.text[span].first() != Some(&b'{') {
            return None;
        }
        if self.dialect == Dialect::Json {
            return json::items(self.text, span);
        }
        let mut items = Vec::new();
        let mut scanner = Scanner::new(self.text, span.start);
        scanner.object(&mut |item| items.push(item)).ok()?;
        (scanner.at == span.end).then_some(items)
    }

    /// The last item called `key`, which is the one that counts.
    pub fn item(&self, items: &[Item], key: &str) -> Option<Item> {
        items.iter().rfind(|item| self.word(item.key) == key).copied()
    }

    pub fn error(&self, offset: usize, message: impl Into<String>) -> SyntaxError {
        SyntaxError::at(self.text, offset, message)
    }
}

fn refuse_other_encodings(text: &[u8], dialect: Dialect) -> Result<(), SyntaxError> {
    let cause = match text {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
            "it is UTF-16, and the engine needs it saved as UTF-8"
        }
        _ if dialect == Dialect::Json && text.starts_with(BOM) => {
            "it begins with a byte order mark, which the engine rejects in JSON"
        }
        _ if memchr::memchr(0, text).is_some() => "it is binary, not text",
        _ => return Ok(()),
    };
    Err(SyntaxError::at(text, 0, cause))
}

/// In JSON, expressions live inside strings as `${…}`.
fn json_provider_calls(text: &[u8]) -> Vec<Span> {
    let call_at = |found: usize| {
        let string = &text[memchr::memrchr2(b'\n', b'}', &text[..found]).unwrap_or(0)..found];
        memchr::memmem::find(string, b"${")?;
        let mut scanner = Scanner::new(text, found + "provider::".len());
        scanner.name().ok().filter(|_| scanner.eat("::"))
    };
    memchr::memmem::find_iter(text, b"provider::").filter_map(call_at).collect()
}

/// The items directly inside a file or a block.
#[derive(Clone, Copy)]
pub struct Body<'d> {
    document: &'d Document<'d>,
    nodes: &'d [Node],
}

impl<'d> Iterator for Body<'d> {
    type Item = Element<'d>;

    fn next(&mut self) -> Option<Element<'d>> {
        let (node, rest) = self.nodes.split_first()?;
        let (inside, after) = rest.split_at(node.descendants);
        self.nodes = after;
        Some(Element { node, body: Body { document: self.document, nodes: inside } })
    }
}

impl<'d> Body<'d> {
    /// Every block and argument in it, at any depth.
    pub fn nodes(self) -> &'d [Node] {
        self.nodes
    }

    pub fn blocks(self, name: &str) -> impl Iterator<Item = Element<'d>> {
        self.filter(move |element| element.node.is_block && element.is(name))
    }

    pub fn argument(mut self, name: &str) -> Option<Element<'d>> {
        self.find(|element| !element.node.is_block && element.is(name))
    }

    /// The value of the argument `name`, if it is a constant string.
    pub fn string(self, name: &str) -> Option<Cow<'d, str>> {
        self.document.string(self.argument(name)?.node.value)
    }
}

#[derive(Clone, Copy)]
pub struct Element<'d> {
    pub node: &'d Node,
    pub body: Body<'d>,
}

impl<'d> Element<'d> {
    pub fn name(&self) -> Cow<'d, str> {
        self.body.document.word(self.node.key)
    }

    fn is(&self, name: &str) -> bool {
        match &self.body.document.text[self.node.key] {
            [b'"', ..] => self.name() == name,
            bare => bare == name.as_bytes(),
        }
    }

    pub fn label(&self, index: usize) -> Option<Cow<'d, str>> {
        self.node.labels[index].map(|span| self.body.document.word(span))
    }
}

/// The value of an expression that is a string and refers to nothing.
fn constant_string(text: &[u8], dialect: Dialect) -> Option<Cow<'_, str>> {
    if let [b'"', inner @ .., b'"'] = text
        && !inner.iter().any(|byte| matches!(byte, b'"' | b'\\' | b'$' | b'%'))
    {
        return str::from_utf8(inner).ok().map(Cow::Borrowed);
    }
    match dialect {
        Dialect::Json => serde_json::from_slice(text).ok().map(Cow::Owned),
        Dialect::Native if !matches!(text.first()?, b'"' | b'<' | b'(') => None,
        Dialect::Native => Expr::parse(text, Span::new(0, text.len()))?.string().map(Cow::Owned),
    }
}

/// The value of an expression that is a tuple of such strings.
pub fn constant_strings(text: &[u8], dialect: Dialect) -> Option<Vec<String>> {
    if dialect == Dialect::Json {
        return serde_json::from_slice(text).ok();
    }
    let mut elements = Vec::new();
    text.starts_with(b"[").then_some(())?;
    Scanner::new(text, 0).list("]", &mut |element| elements.push(element)).ok()?;
    elements.into_iter().map(|element| constant_string(&text[element], dialect).map(String::from)).collect()
}
