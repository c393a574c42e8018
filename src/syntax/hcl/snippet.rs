//! A native expression apart from any file, to be put into other expressions or have others put into it.

use super::{
    expr::{Expr, Kind, Step, StepKind},
    layout,
};
use crate::model::edit::{Edit, Span, splice};

#[derive(Clone, Debug)]
pub struct Snippet {
    source: std::sync::Arc<str>,
    pub tree: Expr,
}

/// A reference whose first name no `for` around it binds.
pub struct Free<'a> {
    pub name: &'a str,
    /// The name of each step, or `None` for an index or a splat.
    pub steps: Vec<Option<&'a str>>,
    /// The number of its first step that is a splat.
    pub splat: Option<usize>,
    /// Where it ends after no step, after one, and so on.
    ends: Vec<usize>,
    pub start: usize,
    /// How what replaces it has to be written.
    spell: fn(&Snippet) -> String,
}

impl Free<'_> {
    pub fn name_span(&self) -> Span {
        Span::new(self.start, self.ends[0])
    }
}

impl Snippet {
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self { tree: Expr::parse(text.as_bytes(), Span::new(0, text.len()))?, source: text.into() })
    }

    pub fn null() -> Self {
        Self { source: "null".into(), tree: Expr { span: Span::new(0, 4), kind: Kind::Scalar } }
    }

    pub fn text(&self) -> &str {
        self.at(self.tree.span)
    }

    /// What the spans of its tree are of.
    pub fn source(&self) -> &std::sync::Arc<str> {
        &self.source
    }

    pub fn at(&self, span: Span) -> &str {
        &self.source[span.start..span.end]
    }

    /// One of the expressions in its tree.
    pub fn part(&self, part: &Expr) -> Self {
        Self { source: self.source.clone(), tree: part.clone() }
    }

    pub fn bare(&self) -> Self {
        self.part(self.tree.bare())
    }

    pub fn is_null(&self) -> bool {
        self.text() == "null"
    }

    /// `None` unless it is `true` or `false`, written out.
    pub fn as_bool(&self) -> Option<bool> {
        let bare = self.tree.bare();
        matches!(bare.kind, Kind::Scalar).then(|| self.at(bare.span).parse().ok())?
    }

    pub fn is_name(&self) -> bool {
        matches!(&self.tree.kind, Kind::Reference(_, steps) if steps.is_empty())
    }

    /// Its text as it may stand before a step, which a splat at its end would apply to each element.
    pub fn base(&self) -> String {
        match &self.tree.kind {
            Kind::Reference(_, steps) | Kind::Traversal(_, steps) if steps.iter().any(Step::is_splat) => {
                format!("({})", self.text())
            }
            _ => self.operand(),
        }
    }

    /// Its text as it may stand beside an operator.
    pub fn operand(&self) -> String {
        match self.tree.kind {
            Kind::Operation(..) | Kind::Choice(_) if !self.ends_in_heredoc() => format!("({})", self.text()),
            _ => self.element(),
        }
    }

    /// Its text as it may stand among the parts of a conditional.
    pub fn branch(&self) -> String {
        if matches!(self.tree.kind, Kind::Choice(_)) { self.operand() } else { self.element() }
    }

    /// Its text as it may stand before a comma or a bracket.
    pub fn element(&self) -> String {
        let is_open = matches!(self.tree.kind, Kind::Operation(..) | Kind::Choice(_) | Kind::Reference(..));
        match self.text() {
            text if self.ends_in_heredoc() => format!("({text}\n)"),
            text if is_open && layout::breaks_outside_brackets(text.as_bytes()) => format!("({text})"),
            text => text.to_owned(),
        }
    }

    /// Its text as it may stand at the end of a line.
    pub fn value(&self) -> String {
        if self.text().starts_with("<<") && self.ends_in_heredoc() { self.text().to_owned() } else { self.element() }
    }

    fn ends_in_heredoc(&self) -> bool {
        let mut last = &self.tree;
        while let Kind::Operation(_, parts) | Kind::Choice(parts) = &last.kind
            && let Some(inner) = parts.last()
        {
            last = inner;
        }
        self.at(last.span).starts_with("<<")
    }

    pub fn free(&self) -> Vec<Free<'_>> {
        let mut found = Vec::new();
        self.find_free(&self.tree, Self::element, &mut Vec::new(), &mut found);
        found
    }

    pub fn uses(&self, name: &str) -> bool {
        self.free().iter().any(|free| free.name == name)
    }

    fn find_free<'a>(
        &'a self,
        expr: &Expr,
        spell: fn(&Self) -> String,
        bound: &mut Vec<&'a str>,
        found: &mut Vec<Free<'a>>,
    ) {
        match &expr.kind {
            Kind::Reference(name, steps) if !bound.contains(&self.at(*name)) => {
                let step =
                    |step: &Step| if let StepKind::Attribute(name) = step.kind { Some(self.at(name)) } else { None };
                found.push(Free {
                    name: self.at(*name),
                    steps: steps.iter().map(step).collect(),
                    splat: steps.iter().position(Step::is_splat),
                    ends: [name.end].into_iter().chain(steps.iter().map(|step| step.span.end)).collect(),
                    start: name.start,
                    spell,
                });
            }
            Kind::For(head) => {
                self.find_free(&head.collection, Self::branch, bound, found);
                let outer = bound.len();
                bound.extend(head.key.into_iter().chain([head.value]).map(|name| self.at(name)));
                head.body().for_each(|inner| self.find_free(inner, Self::element, bound, found));
                return bound.truncate(outer);
            }
            _ => {}
        }
        let spell = match expr.kind {
            Kind::Operation(..) => Self::operand,
            Kind::Choice(_) => Self::branch,
            _ => Self::element,
        };
        expr.children().into_iter().for_each(|inner| self.find_free(inner, spell, bound, found));
    }

    /// Replaces each free name for which `with` gives a number of steps and what stands for the name and those steps.
    pub fn substitute(&self, mut with: impl FnMut(&Free) -> Option<(usize, Self)>) -> Option<Self> {
        let mut edits = Vec::new();
        for free in self.free() {
            let Some((taken, new)) = with(&free) else { continue };
            let span = Span::new(free.start, *free.ends.get(taken)?);
            if span == self.tree.span {
                return Some(new);
            }
            edits.push((span, if taken < free.steps.len() { new.base() } else { (free.spell)(&new) }));
        }
        self.with(edits)
    }

    /// Replaces spans of its tree.
    pub fn with(&self, replacements: Vec<(Span, String)>) -> Option<Self> {
        let start = self.tree.span.start;
        let edit = |(span, text): (Span, String)| Edit::replace(Span::new(span.start - start, span.end - start), text);
        let text = splice(self.text().as_bytes(), replacements.into_iter().map(edit).collect())?;
        Self::parse(str::from_utf8(&text).ok()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(template: &str, value: &str) -> String {
        let value = Snippet::parse(value).unwrap();
        let with = |free: &Free| (free.name == "v").then(|| (0, value.clone()));
        Snippet::parse(template).unwrap().substitute(with).unwrap().text().to_owned()
    }

    #[test]
    fn what_is_put_in_keeps_its_meaning() {
        assert_eq!(filled("!v", "a || b"), "!(a || b)");
        assert_eq!(filled("f(v, v.x, { v = 1 })", "a ? b : c"), "f(a ? b : c, (a ? b : c).x, { v = 1 })");
        assert_eq!(filled("v[0] + v", "a[*].b"), "(a[*].b)[0] + a[*].b");
        assert_eq!(filled("[v]", "<<A\nx\nA"), "[(<<A\nx\nA\n)]");
        assert_eq!(filled("[for v in v : v]", "a"), "[for v in a : v]");
        assert_eq!(
            filled(r#""%{ for v in v }${v}%{ endfor }${v[v]}""#, "a"),
            r#""%{ for v in a }${v}%{ endfor }${a[a]}""#
        );
    }
}
