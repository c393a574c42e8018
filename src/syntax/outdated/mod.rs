//! What Terraform 0.12 ran and 1.x rejects, as far as one file shows it, and the edits that keep its meaning.

mod blocks;
mod calls;

use super::{
    error::SyntaxError,
    hcl::{
        blocks::Item,
        document::{Document, Element},
        layout::{Style, blanks_before},
        node::{Dialect, Node},
        parsed::Parsed,
    },
};
use crate::model::edit::{Edit, Span};

const PROVISIONERS: [&str; 4] = ["chef", "habitat", "puppet", "salt-masterless"];
const BACKENDS: [&str; 7] = ["artifactory", "atlas", "azure", "etcd", "etcdv3", "manta", "swift"];
/// Each with its backend and its name today.
const BACKEND_ARGUMENTS: [(&str, &str, &str); 5] = [
    ("azurerm", "arm_client_id", "client_id"),
    ("azurerm", "arm_client_secret", "client_secret"),
    ("azurerm", "arm_subscription_id", "subscription_id"),
    ("azurerm", "arm_tenant_id", "tenant_id"),
    ("s3", "lock_table", "dynamodb_table"),
];

/// The `s3` backend took it, and did nothing with it.
const IDLE_ARGUMENT: &str = "skip_get_ec2_platforms";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    QuotedType,
    ListCall,
    MapCall,
    IgnoreWildcard,
    Experiments,
    /// A destroy-time provisioner, or its connection, refers to more than its own resource.
    DestroyReference,
    Provisioner(&'static str),
    Backend(&'static str),
    IdleBackendArgument(&'static str),
    BackendArgument {
        old: &'static str,
        new: &'static str,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Outdated {
    pub form: Form,
    pub is_fixable: bool,
}

pub struct Found {
    pub form: Form,
    pub span: Span,
    /// Empty if it takes a person. They overlap with those of no other.
    pub edits: Vec<Edit>,
}

impl Found {
    pub fn outdated(&self) -> Outdated {
        Outdated { form: self.form, is_fixable: !self.edits.is_empty() }
    }
}

pub fn find(file: &Parsed) -> Vec<Found> {
    let mut found = Vec::new();
    for item in &file.items {
        blocks::find(file, item, &mut found);
        find_calls(file, item, item.name == "variable", &mut found);
    }
    found
}

fn find_calls(file: &Parsed, block: &Item, is_variable: bool, found: &mut Vec<Found>) {
    let items = block.bodies.iter().flat_map(|body| &body.items);
    for item in items.filter(|item| !(is_variable && item.name == "type")) {
        let value = match item.dynamic() {
            Some(dynamic) => Some(dynamic.for_each),
            None => item.bodies.is_empty().then_some(item.node.value),
        };
        if let Some(span) = value
            && suspect_calls(&file.text[span]).next().is_some()
            && let Some(expr) = file.expression(span)
        {
            calls::find(file, &expr, found);
        }
        find_calls(file, item, false, found);
    }
}

/// Like `find`, for any file that is read. It parses only what a comparison of bytes cannot rule out.
pub fn find_in_outline(document: &Document, style: &Style) -> Result<Vec<Found>, SyntaxError> {
    let text = document.text;
    let parsed = match document.dialect {
        Dialect::Native => match suspect_blocks(document) {
            blocks if blocks.is_empty() => return Ok(Vec::new()),
            blocks => Parsed::of_blocks(document, blocks, style.clone()),
        },
        Dialect::Json if is_suspect_json(text) => Parsed::new(text.into(), Dialect::Json)?,
        Dialect::Json => return Ok(Vec::new()),
    };
    Ok(find(&parsed))
}

fn is_suspect_json(text: &[u8]) -> bool {
    let words = ["ignore_changes", "provisioner", "experiments", "backend"];
    words.iter().any(|word| memchr::memmem::find(text, word.as_bytes()).is_some())
        || suspect_calls(text).next().is_some()
}

/// The top-level blocks that may have an outdated form.
fn suspect_blocks<'d>(document: &'d Document) -> Vec<Element<'d>> {
    let text = document.text;
    let mut calls = suspect_calls(text).peekable();
    let is_suspect = |block: &Element| {
        // In the `type` of a variable, `list` and `map` are no functions.
        let is_variable = &text[block.node.key] == b"variable";
        let is_in_type = |offset: usize| {
            let argument = if is_variable { block.body.argument("type") } else { None };
            argument.is_some_and(|argument| (argument.node.value.start..argument.node.value.end).contains(&offset))
        };
        let mut has_call = false;
        while let Some(offset) = calls.next_if(|&offset| offset < block.node.value.end) {
            has_call = has_call || (offset >= block.node.value.start && !is_in_type(offset));
        }
        has_call || block.body.nodes().iter().any(|node| is_suspect_node(document, node))
    };
    document.root().filter(is_suspect).collect()
}

fn is_suspect_node(document: &Document, node: &Node) -> bool {
    let value = &document.text[node.value];
    let label = || node.labels[0].map(|label| document.word(label)).unwrap_or_default();
    match &document.text[node.key] {
        b"type" => matches!(value, b"\"string\"" | b"\"list\"" | b"\"map\""),
        b"ignore_changes" => value.contains(&b'*'),
        b"when" => matches!(value, b"destroy" | b"\"destroy\""),
        b"provisioner" => PROVISIONERS.contains(&&*label()),
        b"backend" => BACKENDS.contains(&&*label()),
        b"config" => BACKEND_ARGUMENTS.iter().any(|(_, old, _)| memchr::memmem::find(value, old.as_bytes()).is_some()),
        b"experiments" | b"skip_get_ec2_platforms" | b"lock_table" | [b'a', b'r', b'm', b'_', ..] => true,
        _ => false,
    }
}

/// The offset of each `(` that follows the word `list` or `map`.
fn suspect_calls(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(b'(', text).filter(|&offset| {
        let before = &text[..blanks_before(text, offset).start];
        let rest = before.strip_suffix(b"list").or_else(|| before.strip_suffix(b"map"));
        rest.is_some_and(|rest| !rest.last().is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::edit::splice;

    fn is_suspected(text: &str) -> bool {
        !suspect_blocks(&Document::parse(text.as_bytes(), Dialect::Native).unwrap()).is_empty()
    }

    fn fixed(expression: &str) -> String {
        let text = format!("locals {{\n  a = {expression}\n}}\n");
        assert!(is_suspected(&text), "{expression}");
        let file = Parsed::new(text.as_bytes().into(), Dialect::Native).unwrap();
        let after = splice(&file.text, find(&file).into_iter().flat_map(|found| found.edits).collect()).unwrap();
        assert!(!Parsed::new(after.as_slice().into(), Dialect::Native).unwrap().is_legacy, "{expression}");
        String::from_utf8(after["locals {\n  a = ".len()..after.len() - 3].to_vec()).unwrap()
    }

    #[test]
    fn calls_keep_their_arguments_and_comments() {
        for (before, after) in [
            ("list(a, list (b))", "tolist([a, tolist ([b])])"),
            ("list(a...)", "tolist(a)"),
            ("map()", "tomap({})"),
            (r#""${map("a", 1, b, map(c.d, 2))}""#, r#""${tomap({ "a" = 1, (b) = tomap({ (c.d) = 2 }) })}""#),
            ("map(\n\"a\",\n1, # one\n\"b\", c ?\n2 : 3\n)", "tomap({\n\"a\" = 1, # one\n\"b\" = (c ?\n2 : 3)\n})"),
            ("map(\"a\", # why, (\n1\n, \"b\", 2)", "tomap({ \"a\" = ( # why, (\n1)\n \"b\" = 2 })"),
            ("map(a...)", "map(a...)"),
            ("list(a, b...)", "list(a, b...)"),
            (r#""list(a) ${provider::x::map(1, 2)}""#, r#""list(a) ${provider::x::map(1, 2)}""#),
        ] {
            assert_eq!(fixed(before), after);
        }
    }

    #[test]
    fn clean_code_is_not_parsed_again() {
        let clean = "variable \"a\" {\n  type = map(object({\n    b = list(string)\n  }))\n}\n\
                     locals {\n  c = tolist(zipmap(d, e))\n}\nresource \"a_b\" \"c\" {\n  type = \"A\"\n}\n";
        assert!(!is_suspected(clean));
        assert!(is_suspected("locals {\n  type = list(a)\n}\n"));
    }
}
