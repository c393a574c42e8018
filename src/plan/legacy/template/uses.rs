//! Rewrites one reference to a `template_file`, whose instances are to be strings and no longer objects.

use crate::{
    model::edit::{Edit, Span},
    syntax::hcl::{
        blocks::Item,
        expr::{Expr, Kind, Loop, Step, StepKind},
        parsed::Parsed,
    },
};

/// What a `template_file` becomes.
pub struct Local {
    /// Such as `local.user_data`.
    pub address: String,
    pub has_count: bool,
    pub is_repeated: bool,
}

fn holds(outer: Span, inner: Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// The edits for the reference whose type is spelt at `at`. `None` if it needs more of the object than its text.
pub fn rewrite(file: &Parsed, at: Span, local: &Local) -> Option<Vec<Edit>> {
    let (name, span) = argument(&file.items, at)?;
    let is_address = name == "depends_on";
    let top = if is_address { file.addresses(span) } else { file.expression(span) }?;
    let mut chain = vec![&top];
    while let Some(inner) = chain.last()?.children().into_iter().find(|inner| holds(inner.span, at)) {
        chain.push(inner);
    }
    let reference = chain.pop()?;
    let Kind::Reference(_, steps) = &reference.kind else { return None };
    if is_address {
        return Some(vec![Edit::replace(reference.span, &*local.address)]);
    }
    let head = Span::new(reference.span.start, steps.get(1)?.span.end);
    let rewriter = Rewriter { file, local };
    let mut edits = vec![Edit::replace(head, &*local.address)];
    edits.extend(match &steps[2..] {
        [] => rewriter.whole(reference, &chain)?,
        steps => rewriter.attribute(reference, steps)?,
    });
    Some(edits)
}

/// The name and value of the argument that holds `at`.
fn argument(items: &[Item], at: Span) -> Option<(&str, Span)> {
    let around = items[..items.partition_point(|item| item.node.value.start <= at.start)].last()?;
    if let Some(dynamic) = around.dynamic().filter(|dynamic| holds(dynamic.for_each, at)) {
        return Some(("for_each", dynamic.for_each));
    }
    match around.bodies.iter().find(|body| holds(body.braces, at)) {
        Some(body) => argument(&body.items, at),
        None => holds(around.node.value, at).then_some((&around.name, around.node.value)),
    }
}

struct Rewriter<'a> {
    file: &'a Parsed,
    local: &'a Local,
}

impl Rewriter<'_> {
    /// For steps that may pick instances, and then take an attribute.
    fn attribute(&self, whole: &Expr, steps: &[Step]) -> Option<Vec<Edit>> {
        let is_splat = |step: &Step| matches!(step.kind, StepKind::Splat | StepKind::DotSplat);
        let is_text = |step: &Step| self.name(step).as_deref() == Some("rendered");
        // A dot picks an instance of a `for_each` too.
        let is_by_key = self.local.is_repeated && !self.local.has_count;
        let picks = steps.iter().take_while(|step| !matches!(step.kind, StepKind::Attribute(_))).count();
        let picks = if picks == 0 && is_by_key && steps.get(1).is_some_and(is_text) { 1 } else { picks };
        let (picked, [attribute, rest @ ..]) = steps.split_at(picks) else { return None };
        match (self.name(attribute)?.as_str(), picked) {
            ("rendered", [splat]) if is_splat(splat) => {
                let plain = if self.local.has_count { "" } else { "[*]" };
                let span = Span::new(splat.span.start, attribute.span.end);
                (self.local.has_count || rest.is_empty()).then(|| vec![Edit::replace(span, plain)])
            }
            _ if picked.iter().any(is_splat) => None,
            ("rendered", _) => Some(vec![Edit::remove(attribute.span)]),
            ("id", _) => Some(vec![Edit::insert(whole.span.start, "sha256("), Edit::replace(attribute.span, ")")]),
            _ => None,
        }
    }

    fn name(&self, step: &Step) -> Option<String> {
        let StepKind::Attribute(name) = step.kind else { return None };
        Some(self.file.code(name).into_owned())
    }

    /// For all the instances together, by what stands around them.
    fn whole(&self, reference: &Expr, around: &[&Expr]) -> Option<Vec<Edit>> {
        let (parent, outer) = around.split_last().filter(|_| self.local.is_repeated)?;
        match &parent.kind {
            Kind::For(head) if head.collection.span == reference.span => self.in_loop(head),
            Kind::Call(name, arguments) if arguments.first()?.span == reference.span => {
                let steps = outer.last().and_then(|outer| match &outer.kind {
                    Kind::Traversal(base, steps) if base.span == parent.span => Some(&steps[..]),
                    _ => None,
                });
                match (&*self.file.code(*name), arguments.len(), steps) {
                    ("length" | "keys", ..) => Some(Vec::new()),
                    ("element" | "lookup", 2, Some([first, ..])) => self.without_rendered(first),
                    ("values", _, Some([_pick, second, ..])) => self.without_rendered(second),
                    ("values", _, None) => match &outer.last()?.kind {
                        Kind::For(head) if head.collection.span == parent.span => self.in_loop(head),
                        _ => None,
                    },
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn without_rendered(&self, step: &Step) -> Option<Vec<Edit>> {
        (self.name(step)? == "rendered").then(|| vec![Edit::remove(step.span)])
    }

    fn in_loop(&self, head: &Loop) -> Option<Vec<Edit>> {
        let name = self.file.code(head.value);
        let mut edits = Vec::new();
        let mut open: Vec<_> = head.body().collect();
        while let Some(expr) = open.pop() {
            match &expr.kind {
                Kind::Reference(first, steps) if self.file.code(*first) == name => {
                    edits.extend(self.without_rendered(steps.first()?)?);
                }
                Kind::For(inner)
                    if inner.key.iter().chain([&inner.value]).any(|bound| self.file.code(*bound) == name) =>
                {
                    return None;
                }
                _ => {}
            }
            open.extend(expr.children());
        }
        Some(edits)
    }
}
