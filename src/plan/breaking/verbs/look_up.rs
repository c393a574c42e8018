//! What is written in blocks, as expressions.

use super::{
    dynamic::DynamicBlock,
    expression::{UNREADABLE, parse},
};
use crate::{
    plan::edit::patch::Obstacle,
    syntax::hcl::{
        blocks::{Body, Item},
        parsed::Parsed,
        snippet::Snippet,
    },
};

/// What a reference in a template stands for.
pub struct Resolved {
    /// How many of the reference's steps that takes.
    pub steps: usize,
    pub code: Snippet,
}

/// What `steps` lead to in a body. What is not written is null. The step with the number `splat` gives a list over blocks.
pub fn look_up(file: &Parsed, body: &Body, steps: &[Option<&str>], splat: Option<usize>) -> Result<Resolved, Obstacle> {
    let Some((position, name)) = steps.iter().enumerate().find_map(|(position, name)| Some((position, (*name)?)))
    else {
        return Ok(Resolved { steps: steps.len(), code: parse("{}")? });
    };
    let rest = &steps[position + 1..];
    let splat = splat.and_then(|splat| splat.checked_sub(position + 1));
    let items: Vec<_> = body.named(name).collect();
    let inner = match items[..] {
        _ if splat == Some(0) && !items.iter().any(|item| item.is_argument()) => {
            let element = |body| Ok(look_up(file, body, rest, None)?.code);
            Resolved { steps: rest.len(), code: list_of(file, &items, &element, &|_| Default::default())? }
        }
        [] => Resolved { steps: rest.len(), code: Snippet::null() },
        [item] if item.is_argument() || (item.has_value() && rest.is_empty()) => {
            Resolved { steps: 0, code: file.snippet(item.node.value).ok_or(UNREADABLE)? }
        }
        [item] if item.bodies.len() == 1 => {
            let inner = look_up(file, &item.bodies[0], rest, splat)?;
            match DynamicBlock::of(file, item)? {
                Some(dynamic) => Resolved { code: dynamic.single(&inner.code)?, ..inner },
                None => inner,
            }
        }
        _ => return Err(format!("there is more than one `{name}` block").into()),
    };
    Ok(Resolved { steps: position + 1 + inner.steps, ..inner })
}

/// A list of `element` for each of the blocks, in their order. `comments` gives what goes before and after each.
pub fn list_of<'a>(
    file: &Parsed,
    items: &[&'a Item],
    element: &dyn Fn(&'a Body) -> Result<Snippet, Obstacle>,
    comments: &dyn Fn(&Item) -> (String, String),
) -> Result<Snippet, Obstacle> {
    let line = |item: &Item, text: &str| {
        let (above, after) = comments(item);
        format!("{above}{text},{after}\n")
    };
    // Plain blocks that follow each other give one list, and each `dynamic` block gives its own.
    let runs: Vec<_> = items.chunk_by(|a, b| a.dynamic().is_none() && b.dynamic().is_none()).collect();
    if runs.is_empty() {
        return parse("[]");
    }
    let mut lists = String::new();
    for run in &runs {
        let mut elements = Vec::new();
        for &item in *run {
            for body in &item.bodies {
                elements.push((item, element(body)?));
            }
        }
        let dynamic = DynamicBlock::of(file, run[0])?;
        let fits_one_line = elements.iter().all(|(_, element)| !element.text().contains(['\n', '{']));
        let list = match (&dynamic, &elements[..]) {
            (Some(dynamic), [(_, element)]) => dynamic.list(element)?.text().to_owned(),
            (Some(_), _) => return Err(UNREADABLE),
            (None, _) if fits_one_line => {
                let texts: Vec<_> = elements.iter().map(|(_, element)| element.element()).collect();
                format!("[{}]", texts.join(", "))
            }
            (None, _) => {
                let lines: String = elements.iter().map(|(item, element)| line(item, &element.element())).collect();
                format!("[\n{lines}]")
            }
        };
        if runs.len() == 1 {
            return parse(&list);
        } else if dynamic.is_some() {
            lists += &line(run[0], &list);
        } else {
            lists += &format!("{list},\n");
        }
    }
    parse(&format!("concat(\n{lists})"))
}
