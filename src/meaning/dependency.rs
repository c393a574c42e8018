//! The places in a Terragrunt file that read the outputs of a `dependency` block.

use std::sync::Arc;

use super::{
    mention,
    mention::{Hop, Mention, Resource, Setting},
};
use crate::{
    model::edit::Span,
    syntax::hcl::{
        expr::{Expr, Kind, Step},
        parsed::Parsed,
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
        let mut found = Self::default();
        for top in parsed.expressions_with("dependency") {
            let is_inputs = parsed.items.iter().any(|it| it.name == "inputs" && it.node.value.contains(top.span));
            let inputs = if is_inputs { merged(parsed, &top) } else { Vec::new() };
            let (mut looked_up, mut whole) = (Vec::new(), Vec::new());
            for expr in top.descendants() {
                if let Kind::Call(function, arguments) = &expr.kind
                    && parsed.code(*function) == "lookup"
                    && let [object, key, ..] = &arguments[..]
                    && steps_to_outputs(parsed, object, name).is_some_and(|steps| steps.len() == 2)
                    && let Some(key) = mention::quoted_name(parsed, key)
                {
                    looked_up.push(object.span);
                    found.mentions.push(mention(expr.span, Setting::LookedUp, vec![Hop::of_key(parsed, key)]));
                }
                let Some(steps) = steps_to_outputs(parsed, expr, name) else { continue };
                match steps.get(2).map(|step| mention::key(parsed, step)) {
                    Some(Some(_)) => {
                        let hops = mention::follow(parsed, steps, 2, Vec::new());
                        found.mentions.push(mention(expr.span, Setting::Operand, hops));
                    }
                    None if inputs.contains(&expr.span) => found.as_inputs.push(expr.span),
                    _ => whole.push(expr.span),
                }
            }
            found.whole.extend(whole.into_iter().filter(|span| !looked_up.contains(span)));
        }
        found
    }
}

/// All the steps of a reference that begins with `dependency.NAME.outputs`.
fn steps_to_outputs<'e>(parsed: &Parsed, expr: &'e Expr, name: &str) -> Option<&'e [Step]> {
    let Kind::Reference(first, steps) = &expr.kind else { return None };
    let word = |number: usize| Some(parsed.code(mention::key(parsed, steps.get(number)?)?));
    (parsed.code(*first) == "dependency" && word(0)? == name && word(1)? == "outputs").then_some(steps)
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
