//! The one expression tree. Every node has its span, and names and numbers are read from the text at theirs.

use std::sync::Arc;

use super::literal::Literal;
use crate::model::edit::Span;

#[derive(Clone, Debug)]
pub struct Expr {
    pub span: Span,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// A number, `true`, `false`, `null`, or an object's bare key.
    Scalar,
    /// A string or heredoc.
    Template(Vec<Part>),
    /// A name, and the steps from it.
    Reference(Span, Vec<Step>),
    /// Steps from anything but a name.
    Traversal(Box<Expr>, Vec<Step>),
    Call(Span, Vec<Expr>),
    /// The last argument of a call, with the `...` after it.
    Spread(Box<Expr>),
    Tuple(Vec<Expr>),
    /// Keys and values in turn.
    Object(Vec<Expr>),
    Parens(Box<Expr>),
    /// One operand or two.
    Operation(Operator, Vec<Expr>),
    /// A chain of conditionals: conditions and their results in turn, and then the result if none holds.
    Choice(Vec<Expr>),
    For(Box<Loop>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Not,
    Negate,
    And,
    Or,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

/// One part of a template.
#[derive(Clone, Debug)]
pub enum Part {
    Literal(Arc<Literal>),
    Interpolation(Expr),
    If {
        condition: Expr,
        then: Vec<Part>,
        otherwise: Vec<Part>,
    },
    /// A `Kind::For` whose result is the template of its body. Both have the span of the collection.
    For(Expr),
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub key: Option<Span>,
    pub value: Span,
    pub collection: Expr,
    /// What comes before `=>`, if it makes an object.
    pub result_key: Option<Expr>,
    pub result: Expr,
    pub condition: Option<Expr>,
    /// Whether `...` follows the result.
    pub groups: bool,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// With its dot or brackets.
    pub span: Span,
    pub kind: StepKind,
}

#[derive(Clone, Debug)]
pub enum StepKind {
    Attribute(Span),
    Index(Expr),
    /// `.0`
    DotIndex,
    Splat,
    /// `.*`, which ends at the first bracket.
    DotSplat,
}

impl Loop {
    /// All that sees `key` and `value`.
    pub fn body(&self) -> impl Iterator<Item = &Expr> {
        self.result_key.iter().chain([&self.result]).chain(&self.condition)
    }
}

impl Step {
    pub fn is_splat(&self) -> bool {
        matches!(self.kind, StepKind::Splat | StepKind::DotSplat)
    }

    pub fn is_in_brackets(&self) -> bool {
        matches!(self.kind, StepKind::Index(_) | StepKind::Splat)
    }
}

impl Expr {
    /// What is left without parentheses and `"${…}"`.
    pub fn bare(&self) -> &Self {
        match &self.kind {
            Kind::Parens(inner) => inner.bare(),
            Kind::Template(parts) => match &parts[..] {
                [Part::Interpolation(only)] if only.span == Span::new(self.span.start + 3, self.span.end - 2) => {
                    only.bare()
                }
                _ => self,
            },
            _ => self,
        }
    }

    /// Whether its value is written out.
    pub fn is_literal(&self) -> bool {
        match &self.kind {
            Kind::Scalar => true,
            Kind::Template(parts) => parts.iter().all(|part| matches!(part, Part::Literal(_))),
            Kind::Tuple(parts) | Kind::Object(parts) => parts.iter().all(Self::is_literal),
            _ => false,
        }
    }

    /// The text of a string that refers to nothing.
    pub fn string(&self) -> Option<String> {
        let text = |part: &Part| match part {
            Part::Literal(literal) => Some(literal.text.clone()),
            Part::Interpolation(inner) => inner.string(),
            Part::If { .. } | Part::For(_) => None,
        };
        match &self.kind {
            Kind::Parens(inner) => inner.string(),
            Kind::Template(parts) => parts.iter().map(text).collect(),
            _ => None,
        }
    }

    /// The `x` of `x == null`, `null != x` and the like. `text` is what the spans are of.
    pub fn compared_with_null(&self, text: &[u8]) -> Option<&Self> {
        let Kind::Operation(Operator::Equal | Operator::NotEqual, operands) = &self.kind else { return None };
        let is_null = |operand: &Self| &text[operand.bare().span] == b"null";
        match &operands[..] {
            [other, null] | [null, other] if is_null(null) => Some(other.bare()),
            _ => None,
        }
    }

    /// The expressions directly inside it, in the order of the text.
    pub fn children(&self) -> Vec<&Self> {
        fn keys(steps: &[Step]) -> impl Iterator<Item = &Expr> {
            steps.iter().filter_map(|step| if let StepKind::Index(key) = &step.kind { Some(key) } else { None })
        }
        match &self.kind {
            Kind::Scalar => Vec::new(),
            Kind::Template(parts) => expressions_in(parts),
            Kind::Reference(_, steps) => keys(steps).collect(),
            Kind::Traversal(base, steps) => [&**base].into_iter().chain(keys(steps)).collect(),
            Kind::Parens(inner) | Kind::Spread(inner) => vec![inner],
            Kind::For(head) => [&head.collection].into_iter().chain(head.body()).collect(),
            Kind::Call(_, parts)
            | Kind::Tuple(parts)
            | Kind::Object(parts)
            | Kind::Operation(_, parts)
            | Kind::Choice(parts) => parts.iter().collect(),
        }
    }

    /// It and every expression inside it, at any depth, outer ones first.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().into_iter().rev());
            Some(next)
        })
    }
}

fn expressions_in(parts: &[Part]) -> Vec<&Expr> {
    let mut found = Vec::new();
    for part in parts {
        match part {
            Part::Literal(_) => {}
            Part::Interpolation(expr) | Part::For(expr) => found.push(expr),
            Part::If { condition, then, otherwise } => {
                found.push(condition);
                found.extend(expressions_in(then));
                found.extend(expressions_in(otherwise));
            }
        }
    }
    found
}
