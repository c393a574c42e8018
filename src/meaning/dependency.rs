//! The places in a Terragrunt file that read the outputs of a `dependency` block.

use std::sync::Arc;

use super::{
    mention,
    mention::{Hop, Mention, Resource, Setting},
};
use crate::{
    model::edit::Span,
    syntax::{
        dependency_read::{DependencyRead, Taken},
        hcl::{
            expr::{Expr, Kind},
            parsed::Parsed,
        },
    },
};

#[derive(Default)]
pub struct DependencyReads {
    /// Those that name an output.
    pub mentions: Vec<Mention>,
    /// Those that give each output to the variable of its name.
    pub as_inputs: Vec<Span>,
    /// The others.
    pub whole: Vec<Span>,
}

impl DependencyReads {
    /// For the block `name`. `file` is the number of `parsed`.
    pub fn find(file: usize, parsed: &Parsed, name: &str) -> Self {
        let (kind, provider) = ("dependency".to_owned(), String::new());
        let resource = Arc::new(Resource { module: None, kind, name: name.to_owned(), provider });
        let mention = |whole, setting, hops| {
            let (resource, outer) = (resource.clone(), Vec::new());
            Mention {
                subject: None,
                resource,
                is_certain: true,
                file,
                whole,
                setting,
                refuses_sensitive: false,
                outer,
                hops,
            }
        };
        let is_ours = |read: &DependencyRead| read.name.as_ref().is_none_or(|it| it == name);
        let mut found = Self::default();
        for top in parsed.expressions_with("dependency") {
            let is_inputs = parsed.items.iter().any(|it| it.name == "inputs" && it.node.value.contains(top.span));
            let inputs = if is_inputs { merged(parsed, &top) } else { Vec::new() };
            let read = |expr| DependencyRead::of(parsed, expr).filter(is_ours);
            let (mut looked_up, mut whole) = (Vec::new(), Vec::new());
            for expr in top.descendants() {
                if let Kind::Call(function, arguments) = &expr.kind
                    && parsed.code(*function) == "lookup"
                    && let [object, key, ..] = &arguments[..]
                    && read(object).is_some_and(|it| matches!(it.taken, Taken::Outputs([])))
                    && let Some(key) = mention::quoted_name(parsed, key)
                {
                    looked_up.push(object.span);
                    found.mentions.push(mention(expr.span, Setting::LookedUp, vec![Hop::of_key(parsed, key)]));
                }
                let Some(read) = read(expr) else { continue };
                match read.taken {
                    Taken::Outputs(steps @ [first, ..]) if mention::key(parsed, first).is_some() => {
                        let hops = mention::follow(parsed, steps, 0, Vec::new());
                        found.mentions.push(mention(expr.span, Setting::Operand, hops));
                    }
                    Taken::Outputs([]) if inputs.contains(&expr.span) => found.as_inputs.push(expr.span),
                    Taken::Inputs => {}
                    _ => whole.push(expr.span),
                }
            }
            found.whole.extend(whole.into_iter().filter(|span| !looked_up.contains(span)));
        }
        found
    }
}

/// The objects whose entries become those of `expr`.
fn merged(parsed: &Parsed, expr: &Expr) -> Vec<Span> {
    match &expr.bare().kind {
        Kind::Call(function, arguments) if parsed.code(*function) == "merge" => {
            arguments.iter().flat_map(|argument| merged(parsed, argument)).collect()
        }
        _ => vec![expr.bare().span],
    }
}
