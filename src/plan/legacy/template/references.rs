//! Rewrites the references to a `template_file`, whose instances are to be strings and no longer objects.

use std::collections::BTreeMap;

use crate::{
    meaning::index::Subject,
    model::edit::{Edit, Span},
    syntax::hcl::{
        blocks::Item,
        expr::{Expr, Kind, Loop, Step, StepKind},
        parsed::Parsed,
    },
};

/// What one reference needs.
pub struct Rewrite {
    /// What the local value's address replaces.
    pub address: Span,
    pub other_edits: Vec<Edit>,
}

/// `references` has the span of each reference's type in `file`, and so has the result. One that needs more of the
/// object than its text is left out. Each argument is parsed once, however many references it has.
pub fn rewrites(file: &Parsed, references: &BTreeMap<Span, &Subject>) -> BTreeMap<Span, Rewrite> {
    let arguments: BTreeMap<_, _> = references.keys().filter_map(|&at| argument(&file.items, at)).collect();
    let mut found = BTreeMap::new();
    for (value, name) in arguments {
        let is_address = name == "depends_on";
        let Some(top) = (if is_address { file.addresses(value) } else { file.expression(value) }) else { continue };
        with_ancestors(&top, &mut Vec::new(), &mut |reference, ancestors| {
            let Kind::Reference(_, steps) = &reference.kind else { return };
            let [Step { kind: StepKind::Attribute(kind), .. }, name, rest @ ..] = &steps[..] else { return };
            let Some(subject) = references.get(kind) else { return };
            let rewriter =
                Rewriter { file, has_count: subject.argument("count").is_some(), is_repeated: subject.is_repeated() };
            let (end, edits) = match rest {
                _ if is_address => (reference.span.end, Some(Vec::new())),
                [] => (name.span.end, rewriter.whole(reference, ancestors)),
                _ => (name.span.end, rewriter.attribute(reference, rest)),
            };
            let address = Span::new(reference.span.start, end);
            found.extend(edits.map(|other_edits| (*kind, Rewrite { address, other_edits })));
        });
    }
    found
}

/// Visits each expression with those around it, outermost first.
fn with_ancestors<'e>(expr: &'e Expr, ancestors: &mut Vec<&'e Expr>, visit: &mut dyn FnMut(&Expr, &[&Expr])) {
    visit(expr, ancestors);
    ancestors.push(expr);
    expr.children().into_iter().for_each(|inner| with_ancestors(inner, ancestors, visit));
    ancestors.pop();
}

/// The value and name of the argument that holds `at`.
fn argument(items: &[Item], at: Span) -> Option<(Span, &str)> {
    let around = items[..items.partition_point(|item| item.node.value.start <= at.start)].last()?;
    if let Some(dynamic) = around.dynamic().filter(|dynamic| dynamic.for_each.contains(at)) {
        return Some((dynamic.for_each, "for_each"));
    }
    match around.bodies.iter().find(|body| body.braces.contains(at)) {
        Some(body) => argument(&body.items, at),
        None => around.node.value.contains(at).then_some((around.node.value, &around.name)),
    }
}

struct Rewriter<'a> {
    file: &'a Parsed,
    has_count: bool,
    is_repeated: bool,
}

impl Rewriter<'_> {
    /// For steps that may pick instances, and then take an attribute.
    fn attribute(&self, whole: &Expr, steps: &[Step]) -> Option<Vec<Edit>> {
        let is_text = |step: &Step| self.name(step).as_deref() == Some("rendered");
        // A dot picks an instance of a `for_each` too.
        let is_by_key = self.is_repeated && !self.has_count;
        let picks = steps.iter().take_while(|step| !matches!(step.kind, StepKind::Attribute(_))).count();
        let picks = if picks == 0 && is_by_key && steps.get(1).is_some_and(is_text) { 1 } else { picks };
        let (picked, [attribute, rest @ ..]) = steps.split_at(picks) else { return None };
        match (self.name(attribute)?.as_str(), picked) {
            ("rendered", [splat]) if splat.is_splat() => {
                let plain = if self.has_count { "" } else { "[*]" };
                let span = Span::new(splat.span.start, attribute.span.end);
                (self.has_count || rest.is_empty()).then(|| vec![Edit::replace(span, plain)])
            }
            _ if picked.iter().any(Step::is_splat) => None,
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
    fn whole(&self, reference: &Expr, ancestors: &[&Expr]) -> Option<Vec<Edit>> {
        let (parent, outer) = ancestors.split_last().filter(|_| self.is_repeated)?;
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
        let mut pending: Vec<_> = head.body().collect();
        while let Some(expr) = pending.pop() {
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
            pending.extend(expr.children());
        }
        Some(edits)
    }
}
