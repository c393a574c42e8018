//! An expression as a tree of spans, for finding references and rewriting around them.
//! Chains of operators and conditions are flat, so only brackets and templates use the stack.

use super::{
    scanner::{Scan, Scanner, starts_name},
    template,
    template::Element,
};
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
    /// A string or heredoc, with the expressions in it.
    Template(Vec<Expr>),
    /// A name, and the steps from it.
    Reference(Span, Vec<Step>),
    /// Steps from anything but a name.
    Traversal(Box<Expr>, Vec<Step>),
    Call(Span, Vec<Expr>),
    Tuple(Vec<Expr>),
    /// Keys and values in turn.
    Object(Vec<Expr>),
    Parens(Box<Expr>),
    /// The operands of unary and binary operators.
    Operation(Vec<Expr>),
    /// Conditions and their results in turn, and then the result if none holds.
    Choice(Vec<Expr>),
    For(Box<Loop>),
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub key: Option<Span>,
    pub value: Span,
    pub collection: Expr,
    /// All that sees `key` and `value`.
    pub body: Vec<Expr>,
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

impl Expr {
    /// The native expression at `span`.
    pub fn parse(text: &[u8], span: Span) -> Option<Self> {
        let mut scanner = Scanner::new(&text[..span.end], span.start);
        scanner.tree(true).ok().filter(|_| scanner.at_end())
    }

    /// The text at `span` as a template with no quotes around it. `whole` becomes its span.
    pub(super) fn template(text: &[u8], span: Span, whole: Span) -> Option<Self> {
        let inner = template::in_span(text, span).and_then(|template| Scanner::new(text, span.start).parts(template.elements)).ok()?;
        Some(Self { span: whole, kind: Kind::Template(inner) })
    }

    /// What is left without parentheses and `"${…}"`.
    pub fn bare(&self) -> &Self {
        match &self.kind {
            Kind::Parens(inner) => inner.bare(),
            Kind::Template(parts) => match &parts[..] {
                [only] if only.span == Span::new(self.span.start + 3, self.span.end - 2) => only.bare(),
                _ => self,
            },
            _ => self,
        }
    }

    /// Whether its value is written out.
    pub fn is_literal(&self) -> bool {
        match &self.kind {
            Kind::Scalar => true,
            Kind::Template(parts) => parts.is_empty(),
            Kind::Tuple(parts) | Kind::Object(parts) => parts.iter().all(Self::is_literal),
            _ => false,
        }
    }

    /// The expressions directly inside it.
    pub fn children(&self) -> Vec<&Self> {
        fn keys(steps: &[Step]) -> impl Iterator<Item = &Expr> {
            steps.iter().filter_map(|step| if let StepKind::Index(key) = &step.kind { Some(key) } else { None })
        }
        match &self.kind {
            Kind::Scalar => Vec::new(),
            Kind::Reference(_, steps) => keys(steps).collect(),
            Kind::Traversal(base, steps) => [&**base].into_iter().chain(keys(steps)).collect(),
            Kind::Parens(inner) => vec![inner],
            Kind::For(head) => [&head.collection].into_iter().chain(&head.body).collect(),
            Kind::Template(parts)
            | Kind::Call(_, parts)
            | Kind::Tuple(parts)
            | Kind::Object(parts)
            | Kind::Operation(parts)
            | Kind::Choice(parts) => parts.iter().collect(),
        }
    }
}

impl Scanner<'_> {
/// The expressions of a template. This scanner reads them, so that its limit on depth holds across templates.
fn parts(&mut self, elements: Vec<Element>) -> Scan<Vec<Expr>> {
    let here = (self.at, self.token_end);
    let mut found = Vec::new();
    for element in elements {
        match element {
            Element::Literal(_) => {}
            Element::Interpolation(span) => found.push(self.tree_at(span)?),
            Element::If { condition, then, otherwise } => {
                found.push(self.tree_at(condition)?);
                found.extend(self.parts(then)?);
                found.extend(self.parts(otherwise)?);
            }
            Element::For { head, body } => {
                let (collection, body) = (self.tree_at(head.collection)?, self.parts(body)?);
                let kind = Kind::For(Box::new(Loop { key: head.key, value: head.value, collection, body }));
                found.push(Expr { span: head.collection, kind });
            }
        }
    }
(self.at, self.token_end) = here;
    Ok(found)
}

fn tree_at(&mut self, span: Span) -> Scan<Expr> {
self.at = span.start;
self.tree(true)
}

    fn since(&self, start: usize, kind: Kind) -> Expr {
        Expr { span: Span::new(start, self.token_end), kind }
    }

    fn tree(&mut self, newlines: bool) -> Scan<Expr> {
        let first = self.operation(newlines)?;
        if self.peek() != b'?' {
            return Ok(first);
        }
        let start = first.span.start;
        let mut parts = vec![first];
        while self.eat("?") {
            parts.push(self.nested(|s| s.tree(newlines))?);
            self.expect(":", "this conditional lacks its `:`")?;
            parts.push(self.operation(newlines)?);
        }
        Ok(self.since(start, Kind::Choice(parts)))
    }

    fn operation(&mut self, newlines: bool) -> Scan<Expr> {
        self.skip(newlines)?;
        let start = self.at;
        let mut operands = Vec::new();
        loop {
            self.skip(newlines)?;
            if self.eat("!") || (!self.peek_at(1).is_ascii_digit() && self.eat("-")) {
                continue;
            }
            let operand = self.term(newlines)?;
            match (self.peek(), self.peek_at(1)) {
                (b'&', b'&') | (b'|', b'|') | (b'=' | b'!' | b'<' | b'>', b'=') => self.take(2),
                (b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>', _) => self.take(1),
                _ if operand.span.start == start => return Ok(operand),
                _ => {
                    operands.push(operand);
                    return Ok(self.since(start, Kind::Operation(operands)));
                }
            }
            operands.push(operand);
        }
    }

    /// An operand with its steps, and the blanks after them.
    fn term(&mut self, newlines: bool) -> Scan<Expr> {
        let start = self.at;
        let kind = self.nested(|s| s.primary(newlines))?;
        let base = self.since(start, kind);
        let steps = self.steps(newlines)?;
        Ok(match base.kind {
            _ if steps.is_empty() => base,
            Kind::Reference(name, _) => self.since(start, Kind::Reference(name, steps)),
            _ => self.since(start, Kind::Traversal(Box::new(base), steps)),
        })
    }

    fn primary(&mut self, newlines: bool) -> Scan<Kind> {
        let start = self.at;
        match self.peek() {
            b'0'..=b'9' | b'-' => {
                self.eat("-");
                self.number();
                return Ok(Kind::Scalar);
            }
            b'(' => {
                self.take(1);
                let inner = self.tree(true)?;
                return self.expect(")", "`)` was expected here").map(|()| Kind::Parens(Box::new(inner)));
            }
            b'[' => return self.collection("]"),
            b'{' => return self.collection("}"),
            b'"' => drop(self.string()?),
            b'<' => self.heredoc()?,
            _ => return self.name_or_call(newlines),
        }
        let span = Span::new(start, self.at);
        if !self.text[span].contains(&b'{') {
            return Ok(Kind::Template(Vec::new()));
        }
        self.parts(template::in_expression(self.text, span)?.elements).map(Kind::Template)
    }

    fn name_or_call(&mut self, newlines: bool) -> Scan<Kind> {
        let mut name = self.name()?;
        self.skip(newlines)?;
        while self.eat("::") {
            self.skip(newlines)?;
            name.end = self.name()?.end;
            self.skip(newlines)?;
        }
        Ok(match &self.text[name] {
            _ if self.eat("(") => Kind::Call(name, self.elements(")")?),
            b"true" | b"false" | b"null" => Kind::Scalar,
            _ => Kind::Reference(name, Vec::new()),
        })
    }

    fn steps(&mut self, newlines: bool) -> Scan<Vec<Step>> {
        let mut steps = Vec::new();
        loop {
            self.skip(newlines)?;
            let start = self.at;
            let kind = if self.eat("[") {
                self.skip(true)?;
                let kind =
                    if self.eat("*") { StepKind::Splat } else { StepKind::Index(self.nested(|s| s.tree(true))?) };
                self.skip(true)?;
                self.expect("]", "`]` was expected here")?;
                kind
            } else if self.peek_at(1) != b'.' && self.eat(".") {
                self.skip(newlines)?;
                match self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count() {
                    0 if self.eat("*") => StepKind::DotSplat,
                    0 => StepKind::Attribute(self.name()?),
                    digits => {
                        self.take(digits);
                        StepKind::DotIndex
                    }
                }
            } else {
                return Ok(steps);
            };
            steps.push(Step { span: Span::new(start, self.at), kind });
        }
    }

    fn elements(&mut self, closer: &str) -> Scan<Vec<Expr>> {
        let mut elements = Vec::new();
        loop {
            self.skip(true)?;
            if self.eat(closer) {
                return Ok(elements);
            }
            elements.push(self.tree(true)?);
            self.eat("...");
            self.eat(",");
        }
    }

    fn collection(&mut self, closer: &str) -> Scan<Kind> {
        self.take(1);
        self.skip(true)?;
        if self.keyword("for") {
            return self.repetition(closer);
        } else if closer == "]" {
            return self.elements(closer).map(Kind::Tuple);
        }
        let mut parts = Vec::new();
        while !self.eat("}") {
            let mut key = self.tree(false)?;
            if matches!(&key.kind, Kind::Reference(_, steps) if steps.is_empty()) {
                key.kind = Kind::Scalar;
            }
            let _ = self.eat("=") || self.eat(":");
            parts.extend([key, self.tree(false)?]);
            self.eat(",");
            self.skip(true)?;
        }
        Ok(Kind::Object(parts))
    }

    /// What follows a `for`.
    fn repetition(&mut self, closer: &str) -> Scan<Kind> {
        let mut names = Vec::new();
        while names.is_empty() || self.eat(",") {
            self.skip(true)?;
            names.push(self.name()?);
            self.skip(true)?;
        }
        self.keyword("in");
        let collection = self.tree(true)?;
        let mut body = Vec::new();
        while self.eat(":") || self.eat("=>") || (starts_name(self.peek()) && self.keyword("if")) {
            body.push(self.tree(true)?);
            self.eat("...");
            self.skip(true)?;
        }
        self.expect(closer, "a closing bracket was expected here")?;
        let value = names.pop().unwrap_or_default();
        Ok(Kind::For(Box::new(Loop { key: names.pop(), value, collection, body })))
    }
}
