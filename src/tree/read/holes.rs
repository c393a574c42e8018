//! Tells the unknown parts of a generated file that concern providers from those that cost nothing.

use crate::{
    model::edit::Span,
    syntax::{
        config::{Config, Literal},
        hcl::{
            document::{Document, Element},
            node::Node,
        },
    },
    tree::units::{Hole, Position},
};

fn is_in(hole: &Hole, span: Span) -> bool {
    hole.position != Position::Comment && span.start <= hole.range.start && hole.range.end <= span.end
}

fn span_of(node: &Node) -> Span {
    Span::new(node.key.start, node.value.end)
}

pub fn has_hole(holes: &[Hole], span: Span) -> bool {
    holes.iter().any(|hole| is_in(hole, span))
}

/// Whether what stands in `hole` could change which providers are required, or at which versions.
pub fn matters(hole: &Hole, document: &Document) -> bool {
    let contains_hole = |element: &Element| is_in(hole, span_of(element.node));
    let Some(block) = document.root().find(contains_hole) else { return hole.position != Position::Comment };
    let inner = block.body.into_iter().find(contains_hole).map(|element| element.name());
    let is_in_first_label = block.node.labels[0].is_some_and(|label| is_in(hole, label));
    match (&*block.name(), inner.as_deref()) {
        _ if is_in(hole, block.node.key) => true,
        ("terraform", inner) => inner.is_none_or(|name| name == "required_providers"),
        ("provider", inner) => is_in_first_label || inner == Some("version"),
        ("resource" | "data" | "ephemeral" | "action", inner) => is_in_first_label || inner == Some("provider"),
        ("module", Some("source" | "version" | "providers")) => true,
        _ => false,
    }
}

/// Whether `hole` is part of a requirement or a module call, whatever stands in it.
pub fn is_in_requirement(hole: &Hole, document: &Document) -> bool {
    let contains_hole = |element: &Element| is_in(hole, span_of(element.node));
    let Some(block) = document.root().find(contains_hole) else { return false };
    let inner = block.body.into_iter().find(contains_hole).map(|element| element.name());
    matches!(
        (&*block.name(), inner.as_deref()),
        ("terraform", Some("required_providers"))
            | ("provider", Some("version"))
            | ("module", Some("source" | "version"))
    )
}

/// Drops what a placeholder would pass off as a value.
pub fn drop_unknown(config: &mut Config, holes: &[Hole]) {
    let is_known = |literal: &Literal| !has_hole(holes, literal.span);
    config.required_versions.retain(is_known);
    config.block_versions.retain(|block| is_known(&block.version));
    for block in &mut config.requirements {
        block.entries.retain(|entry| !has_hole(holes, entry.node.key) && entry.source.as_ref().is_none_or(is_known));
        for entry in &mut block.entries {
            entry.version.take_if(|version| !is_known(version));
        }
    }
    config.calls.retain(|call| call.source.iter().chain(&call.version).all(is_known));
    config.uses.retain(|used| !used.name.contains("unknown"));
}
