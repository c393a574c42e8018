//! What a `dynamic` block means, as an expression.

use super::expression::{UNREADABLE, parse};
use crate::{
    model::edit::{Edit, Span, splice},
    plan::edit::patch::Obstacle,
    syntax::hcl::{
        blocks::{Body, Dynamic, Item},
        expr::{Expr, Kind, Operator},
        parsed::Parsed,
        snippet::{Free, Snippet},
    },
};

pub struct DynamicBlock<'a> {
    pub for_each: Snippet,
    pub iterator: &'a str,
}

/// `CONDITION ? [ELEMENT] : []`, either way round.
struct Switch {
    condition: Snippet,
    element: Snippet,
    is_inverted: bool,
}

impl Switch {
    fn choose(&self, present: &Snippet, absent: &str) -> Result<Snippet, Obstacle> {
        let present = present.branch();
        let (first, second) = if self.is_inverted { (absent, &*present) } else { (&*present, absent) };
        parse(&format!("{} ? {first} : {second}", self.condition.element()))
    }
}

impl<'a> DynamicBlock<'a> {
    pub fn new(file: &Parsed, dynamic: &'a Dynamic) -> Result<Self, Obstacle> {
        Ok(Self { for_each: file.snippet(dynamic.for_each).ok_or(UNREADABLE)?, iterator: &dynamic.iterator })
    }

    /// `None` for a block that is not `dynamic`.
    pub fn of(file: &Parsed, item: &'a Item) -> Result<Option<Self>, Obstacle> {
        item.dynamic().map(|dynamic| Self::new(file, dynamic)).transpose()
    }

    fn switch(&self) -> Option<Switch> {
        let for_each = self.for_each.bare();
        let Kind::Choice(parts) = &for_each.tree.kind else { return None };
        let [condition, first, second] = &parts[..] else { return None };
        let (Kind::Tuple(first), Kind::Tuple(second)) = (&first.kind, &second.kind) else { return None };
        let (([element], []) | ([], [element])) = (&first[..], &second[..]) else { return None };
        Some(Switch {
            condition: for_each.part(condition),
            element: for_each.part(element),
            is_inverted: first.is_empty(),
        })
    }

    /// The condition under which there is any block.
    pub fn presence(&self) -> Result<Snippet, Obstacle> {
        match self.switch() {
            Some(switch) if switch.is_inverted => parse(&format!("!{}", switch.condition.operand())),
            Some(switch) => Ok(switch.condition),
            None => parse(&format!("length({}) > 0", self.for_each.element())),
        }
    }

    /// For `a != null || b != null ? [1] : []`, the condition and each value that it tests.
    pub fn null_tests(&self) -> Option<(Snippet, Vec<Snippet>)> {
        let Switch { condition, .. } = self.switch().filter(|it| !it.is_inverted && it.element.tree.is_literal())?;
        let mut tested = Vec::new();
        let mut pending: Vec<&Expr> = vec![&condition.tree];
        while let Some(expr) = pending.pop().map(Expr::bare) {
            match &expr.kind {
                Kind::Operation(Operator::Or, operands) => pending.extend(operands),
                Kind::Operation(Operator::NotEqual, _) => {
                    tested.push(condition.part(expr.compared_with_null(condition.source().as_bytes())?));
                }
                _ => return None,
            }
        }
        Some((condition, tested))
    }

    /// Puts `key` and `value` where `inner` uses the iterator.
    fn bound(&self, inner: &Snippet, key: &Snippet, value: &Snippet) -> Result<Snippet, Obstacle> {
        let both = parse(&format!("{{ key = {}, value = {} }}", key.element(), value.element()))?;
        let with = |free: &Free| match free.steps.first() {
            _ if free.name != self.iterator => None,
            Some(Some("value")) => Some((1, value.clone())),
            Some(Some("key")) => Some((1, key.clone())),
            _ => Some((0, both.clone())),
        };
        inner.substitute(with).ok_or(UNREADABLE)
    }

    /// The block as it is when it is there, if there can be only one.
    pub fn unwrapped(&self, file: &Parsed, item: &Item) -> Option<String> {
        let (switch, body, key) = (self.switch()?, item.bodies.first()?, Snippet::parse("0")?);
        let bind = |span| Some((span, self.bound(&file.snippet(span)?, &key, &switch.element).ok()?.value()));
        let values = expressions_seeing(body, self.iterator).into_iter().map(bind).collect::<Option<_>>()?;
        Some(format!("{} {}", item.name, with_replacements(file, body.braces, values).ok()?))
    }

    /// `inner` for the one block that there may be, or else null.
    pub fn single(&self, inner: &Snippet) -> Result<Snippet, Obstacle> {
        match self.switch() {
            _ if inner.is_null() => Ok(inner.clone()),
            Some(switch) => switch.choose(&self.bound(inner, &parse("0")?, &switch.element)?, "null"),
            None => parse(&format!("one({})", self.list(inner)?.text())),
        }
    }

    /// `inner` for each block.
    pub fn list(&self, inner: &Snippet) -> Result<Snippet, Obstacle> {
        if let Some(switch) = self.switch().filter(|_| !inner.uses(self.iterator)) {
            return switch.choose(&parse(&format!("[{}]", inner.element()))?, "[]");
        }
        let mut key = format!("{}_key", self.iterator);
        while inner.text().contains(&key) {
            key.push('_');
        }
        let body = self.bound(inner, &parse(&key)?, &parse(self.iterator)?)?;
        let names = if body.uses(&key) { format!("{key}, {}", self.iterator) } else { self.iterator.to_owned() };
        let head = format!("for {names} in {} : {}", self.for_each.branch(), body.element());
        parse(&if head.contains('\n') { format!("[\n{head}\n]") } else { format!("[{head}]") })
    }
}

/// Each expression in a body in which `name` is not the iterator of a nested block.
pub fn expressions_seeing(body: &Body, name: &str) -> Vec<Span> {
    let of_item = |item: &Item| {
        let own = item.dynamic().map(|dynamic| dynamic.for_each).or(item.is_argument().then_some(item.node.value));
        let is_hidden = item.dynamic().is_some_and(|dynamic| dynamic.iterator == name);
        let inner = item.bodies.iter().filter(|_| !is_hidden).flat_map(|body| expressions_seeing(body, name));
        own.into_iter().chain(inner).collect::<Vec<_>>()
    };
    body.items.iter().flat_map(of_item).collect()
}

/// The text at `span` with parts of it replaced.
pub fn with_replacements(file: &Parsed, span: Span, replacements: Vec<(Span, String)>) -> Result<String, Obstacle> {
    let edit = |(at, text): (Span, String)| Edit::replace(Span::new(at.start - span.start, at.end - span.start), text);
    let text = splice(&file.text[span], replacements.into_iter().map(edit).collect()).ok_or(UNREADABLE)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// The edits that give an item another name. An iterator that had the old name follows.
pub fn renaming(file: &Parsed, item: &Item, name: &str) -> Result<Vec<(Span, String)>, Obstacle> {
    let quote = usize::from(file.text[item.key.start] == b'"');
    let mut edits = vec![(Span::new(item.key.start + quote, item.key.end - quote), name.to_owned())];
    if item.name == name || item.dynamic().is_none_or(|dynamic| dynamic.names_iterator) {
        return Ok(edits);
    }
    let new = parse(name)?;
    for span in item.bodies.iter().flat_map(|body| expressions_seeing(body, &item.name)) {
        let value = file.snippet(span).ok_or(UNREADABLE)?;
        if value.uses(name) || (value.uses(&item.name) && file.is_json()) {
            return Err("the iterator of this `dynamic` block cannot take the new name".into());
        } else if value.uses(&item.name) {
            let renamed =
                value.substitute(|free| (free.name == item.name).then(|| (0, new.clone()))).ok_or(UNREADABLE)?;
            edits.push((span, renamed.text().to_owned()));
        }
    }
    Ok(edits)
}
