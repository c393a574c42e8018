//! An argument or block that a fix writes, in either syntax. Its layout is left to the patch.

use crate::syntax::hcl::{json_values, snippet::Snippet};

#[derive(Clone)]
pub enum NewItem {
    Argument(String, Snippet),
    /// With a `for_each`, it is `dynamic`.
    Block {
        name: String,
        for_each: Option<Snippet>,
        iterator: Option<String>,
        content: Vec<NewItem>,
    },
    /// Native text that is moved as it is.
    Moved {
        text: String,
        is_block: bool,
    },
}

impl NewItem {
    pub fn block(name: &str, for_each: Option<Snippet>, content: Vec<Self>) -> Self {
        Self::Block { name: name.to_owned(), for_each, iterator: None, content }
    }

    pub fn is_block(&self) -> bool {
        matches!(self, Self::Block { .. } | Self::Moved { is_block: true, .. })
    }

    fn native(&self) -> String {
        match self {
            Self::Argument(name, value) => format!("{name} = {}", value.value()),
            Self::Moved { text, .. } => text.clone(),
            Self::Block { name, for_each: None, content, .. } => braced(name, content),
            Self::Block { name, for_each: Some(for_each), iterator, content } => {
                let iterator = iterator
                    .as_ref()
                    .filter(|iterator| *iterator != name)
                    .map(|iterator| format!("\niterator = {iterator}"))
                    .unwrap_or_default();
                format!(
                    "dynamic \"{name}\" {{\nfor_each = {}{iterator}\n\n{}\n}}",
                    for_each.value(),
                    braced("content", content)
                )
            }
        }
    }

    /// As a property, on one line.
    pub fn json(&self) -> Option<String> {
        let object = |content: &[Self]| {
            let properties = content.iter().map(Self::json).collect::<Option<Vec<_>>>()?;
            Some(format!("{{{}}}", properties.join(", ")))
        };
        match self {
            Self::Argument(name, value) => Some(format!("\"{name}\": {}", json_values::from_native(value))),
            Self::Block { name, for_each: None, content, .. } => Some(format!("\"{name}\": {}", object(content)?)),
            Self::Block { name, for_each: Some(for_each), iterator: None, content } => Some(format!(
                "\"dynamic\": {{\"{name}\": {{\"for_each\": {}, \"content\": {}}}}}",
                json_values::from_native(for_each),
                object(content)?
            )),
            Self::Block { .. } | Self::Moved { .. } => None,
        }
    }
}

/// One on each line, with a blank line around each block.
pub fn native(items: &[NewItem]) -> String {
    let mut text = String::new();
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            text += if item.is_block() || items[index - 1].is_block() { "\n\n" } else { "\n" };
        }
        text += &item.native();
    }
    text
}

pub fn braced(head: &str, content: &[NewItem]) -> String {
    if content.is_empty() { format!("{head} {{}}") } else { format!("{head} {{\n{}\n}}", native(content)) }
}
