//! Parses text into an `Expr`. hcl-edit parses operators, calls, traversals and `for`.
//!
//! The scanner first sets the strings, numbers, objects, tuples and parentheses aside, and hcl-edit sees `""` in the
//! place of each. It would reject a repeated key or a long number, take quadratic time over an object's keys, and end
//! some heredocs too early.

use hcl::edit::{
    Span as _,
    expr::{BinaryOperator, Expression as Node, TraversalOperator, UnaryOperator},
};

use super::{
    expr::{Expr, Kind, Loop, Operator, Part, Step, StepKind},
    scanner::{Fault, Scan, Scanner, starts_name},
    template,
    template::Element,
};
use crate::model::edit::Span;

const MAX_TOKENS: usize = 50_000;

/// When the third operand of a chain fails to parse, hcl-edit tries it twice. Each such level doubles the time.
const MAX_NESTED_CHAINS: usize = 4;

/// The stack that hcl-edit may take for a level in a debug build, until it refuses to nest deeper.
const STACK_PER_LEVEL: usize = 128 << 10;
const MAX_LEVELS: usize = 96;

/// Enough for the scanner at its greatest depth, in a debug build.
const STACK_TO_SCAN: usize = 512 << 10;

const NOT_VALID: &str = "it is not valid HCL, or has more than 64 levels or 128 operators in a row";

/// Why an expression was not parsed. It never quotes the text.
pub type Refusal = &'static str;

impl Expr {
    /// The native expression at `span`.
    pub fn parse(text: &[u8], span: Span) -> Option<Self> {
        Self::parse_or_refuse(text, span).ok()
    }

    pub fn parse_or_refuse(text: &[u8], span: Span) -> Result<Self, Refusal> {
        let mut scanner = Scanner::new(&text[..span.end], span.start);
        let span = scanner.expression(true).map_err(|fault| fault.message)?;
        if !scanner.at_end() {
            return Err("more text follows the expression");
        }
        expression(text, span).map_err(|fault| fault.message)
    }

    /// The text at `span` as a template with no quotes around it. `whole` becomes its span.
    pub fn parse_template(text: &[u8], span: Span, whole: Span) -> Result<Self, Refusal> {
        let parts = template::in_span(text, span).and_then(|elements| parts(text, elements));
        Ok(Self { span: whole, kind: Kind::Template(parts.map_err(|fault| fault.message)?) })
    }
}

/// `span` is exactly one expression, which the scanner has passed.
fn expression(text: &[u8], span: Span) -> Scan<Expr> {
    if let Some(kind) = dotted_names(text, span) {
        return Ok(Expr { span, kind });
    }
    stacker::maybe_grow(STACK_TO_SCAN, 4 * STACK_TO_SCAN, || {
        let blanked = Blanked::new(text, span)?;
        if blanked.set_aside == [span] { set_aside(text, span) } else { blanked.parse() }
    })
}

/// Most expressions are only names with dots between them, and need no parser.
fn dotted_names(text: &[u8], span: Span) -> Option<Kind> {
    let mut scanner = Scanner::new(&text[..span.end], span.start);
    let first = starts_name(scanner.peek()).then(|| scanner.name().ok())??;
    let mut steps = Vec::new();
    while scanner.eat(".") {
        let name = scanner.name().ok()?;
        steps.push(Step { span: Span::new(name.start - 1, name.end), kind: StepKind::Attribute(name) });
    }
    match &text[first] {
        _ if !scanner.at_end() => None,
        b"true" | b"false" | b"null" => steps.is_empty().then_some(Kind::Scalar),
        _ => Some(Kind::Reference(first, steps)),
    }
}

/// A string, number, object, tuple or parentheses.
fn set_aside(text: &[u8], span: Span) -> Scan<Expr> {
    let mut scanner = Scanner::new(&text[..span.end], span.start);
    let kind = match text[span.start] {
        b'"' | b'<' => Kind::Template(parts(text, template::in_expression(text, span)?)?),
        b'(' => {
            scanner.take(1);
            Kind::Parens(Box::new(expression(text, scanner.expression(true)?)?))
        }
        b'[' => {
            let mut elements = Vec::new();
            scanner.list("]", &mut |element| elements.push(element))?;
            Kind::Tuple(elements.into_iter().map(|element| expression(text, element)).collect::<Scan<_>>()?)
        }
        b'{' => {
            let mut items = Vec::new();
            scanner.object(&mut |item| items.push(item))?;
            let mut parts = Vec::new();
            for item in items {
                let mut key = expression(text, item.key)?;
                if matches!(&key.kind, Kind::Reference(_, steps) if steps.is_empty()) {
                    key.kind = Kind::Scalar;
                }
                parts.extend([key, expression(text, item.value)?]);
            }
            Kind::Object(parts)
        }
        _ => Kind::Scalar,
    };
    Ok(Expr { span, kind })
}

fn parts(text: &[u8], elements: Vec<Element>) -> Scan<Vec<Part>> {
    let part = |element| {
        Ok(match element {
            Element::Literal(literal) => Part::Literal(literal),
            Element::Interpolation(span) => Part::Interpolation(expression(text, span)?),
            Element::If { condition, then, otherwise } => Part::If {
                condition: expression(text, condition)?,
                then: parts(text, then)?,
                otherwise: parts(text, otherwise)?,
            },
            Element::For { head, body } => {
                let span = head.collection;
                let repeated = Loop {
                    key: head.key,
                    value: head.value,
                    collection: expression(text, span)?,
                    result_key: None,
                    result: Expr { span, kind: Kind::Template(parts(text, body)?) },
                    condition: None,
                    groups: false,
                };
                Part::For(Expr { span, kind: Kind::For(Box::new(repeated)) })
            }
        })
    };
    elements.into_iter().map(part).collect()
}

/// One level of an expression as hcl-edit gets it. Every token keeps its offset.
struct Blanked<'a> {
    text: &'a [u8],
    start: usize,
    blanked: Vec<u8>,
    /// What each `""` stands for.
    set_aside: Vec<Span>,
    /// No less than the depth of hcl-edit's recursion.
    levels: usize,
}

impl<'a> Blanked<'a> {
    fn new(text: &'a [u8], span: Span) -> Scan<Self> {
        let mut scanner = Scanner::new(&text[..span.end], span.start);
        let mut this = Self { text, start: span.start, blanked: Vec::new(), set_aside: Vec::new(), levels: 1 };
        let mut chains = Chains::default();
        let mut previous: &[u8] = b"";
        let mut tokens = 0;
        while !scanner.at_end() {
            let start = scanner.at;
            let token = if pass_set_aside(&mut scanner, previous)? {
                this.set_aside.push(Span::new(start, scanner.at));
                b"\"\""
            } else {
                pass_token(&mut scanner)?;
                &text[start..scanner.at]
            };
            this.blanked.resize(start - span.start, b' ');
            this.blanked.extend_from_slice(token);
            this.levels += usize::from(matches!(token, b"(" | b"[" | b"{" | b"?" | b"!" | b"-"));
            previous = token;
            tokens += 1;
            if tokens > MAX_TOKENS {
                return Err(scanner.fault("it has more than the limit of 50,000 tokens"));
            }
            if chains.depth_after(token) > MAX_NESTED_CHAINS {
                return Err(scanner.fault("its chains of operators nest more than 4 levels deep"));
            }
            scanner.skip(true)?;
        }
        Ok(this)
    }

    fn refusal(&self) -> Fault {
        Fault { offset: self.start, message: NOT_VALID }
    }

    fn parse(&self) -> Scan<Expr> {
        let blanked = str::from_utf8(&self.blanked).map_err(|_| self.refusal())?;
        let stack = self.levels.min(MAX_LEVELS) * STACK_PER_LEVEL;
        stacker::maybe_grow(stack, stack + STACK_TO_SCAN, || {
            self.lower(&hcl::edit::parser::parse_expr(blanked).map_err(|_| self.refusal())?)
        })
    }

    fn span(&self, range: Option<std::ops::Range<usize>>) -> Span {
        let range = range.unwrap_or_default();
        Span::new(self.start + range.start, self.start + range.end)
    }

    fn lower_all<'n>(&self, nodes: impl IntoIterator<Item = &'n Node>) -> Scan<Vec<Expr>> {
        nodes.into_iter().map(|node| self.lower(node)).collect()
    }

    fn lower(&self, node: &Node) -> Scan<Expr> {
        let mut span = self.span(node.span());
        let kind = match node {
            Node::String(_) => {
                let found = self.set_aside.binary_search_by_key(&span.start, |inner| inner.start);
                return set_aside(self.text, self.set_aside[found.map_err(|_| self.refusal())?]);
            }
            Node::Null(_) | Node::Bool(_) | Node::Number(_) => Kind::Scalar,
            Node::Variable(_) => Kind::Reference(span, Vec::new()),
            Node::Parenthesis(inner) => Kind::Parens(Box::new(self.lower(inner.inner())?)),
            Node::Array(items) => Kind::Tuple(self.lower_all(items.iter())?),
            Node::Traversal(traversal) => {
                let steps = traversal.operators.iter().map(|step| self.step(step.value(), self.span(step.span())));
                let steps = steps.collect::<Scan<_>>()?;
                match self.lower(&traversal.expr)? {
                    Expr { kind: Kind::Reference(name, _), .. } => Kind::Reference(name, steps),
                    base => Kind::Traversal(Box::new(base), steps),
                }
            }
            Node::FuncCall(call) => {
                let mut arguments = self.lower_all(call.args.iter())?;
                if let Some(last) = arguments.pop_if(|_| call.args.expand_final()) {
                    let dots = self.blanked[..span.end - self.start].iter().rposition(|&byte| byte == b'.');
                    let span = Span::new(last.span.start, self.start + dots.ok_or(self.refusal())? + 1);
                    arguments.push(Expr { span, kind: Kind::Spread(Box::new(last)) });
                }
                let head = self.blanked[span.start - self.start..].split(|&byte| byte == b'(').next();
                let length = head.unwrap_or_default().trim_ascii_end().len();
                Kind::Call(Span::new(span.start, span.start + length), arguments)
            }
            Node::UnaryOp(operation) => {
                let operand = self.lower(&operation.expr)?;
                span.end = operand.span.end;
                let is_number = matches!(operand.kind, Kind::Scalar) && self.text[span.start + 1].is_ascii_digit();
                match operation.operator.value() {
                    UnaryOperator::Neg if is_number => Kind::Scalar,
                    UnaryOperator::Neg => Kind::Operation(Operator::Negate, vec![operand]),
                    UnaryOperator::Not => Kind::Operation(Operator::Not, vec![operand]),
                }
            }
            Node::BinaryOp(operation) => {
                let operands = self.lower_all([&operation.lhs_expr, &operation.rhs_expr])?;
                span = Span::new(operands[0].span.start, operands[1].span.end);
                Kind::Operation(operator(*operation.operator.value()), operands)
            }
            Node::Conditional(choice) => {
                let mut parts = self.lower_all([&choice.cond_expr, &choice.true_expr])?;
                let otherwise = self.lower(&choice.false_expr)?;
                span = Span::new(parts[0].span.start, otherwise.span.end);
                match otherwise.kind {
                    Kind::Choice(rest) => parts.extend(rest),
                    _ => parts.push(otherwise),
                }
                Kind::Choice(parts)
            }
            Node::ForExpr(repeated) => Kind::For(Box::new(Loop {
                key: repeated.intro.key_var.as_ref().map(|name| self.span(name.span())),
                value: self.span(repeated.intro.value_var.span()),
                collection: self.lower(&repeated.intro.collection_expr)?,
                result_key: repeated.key_expr.as_ref().map(|key| self.lower(key)).transpose()?,
                result: self.lower(&repeated.value_expr)?,
                condition: repeated.cond.as_ref().map(|condition| self.lower(&condition.expr)).transpose()?,
                groups: repeated.grouping,
            })),
            Node::Object(_) | Node::StringTemplate(_) | Node::HeredocTemplate(_) => return Err(self.refusal()),
        };
        Ok(Expr { span, kind })
    }

    fn step(&self, step: &TraversalOperator, span: Span) -> Scan<Step> {
        let kind = match step {
            TraversalOperator::GetAttr(name) => {
                StepKind::Attribute(Span::new(span.end - name.as_str().len(), span.end))
            }
            TraversalOperator::Index(key) => StepKind::Index(self.lower(key)?),
            TraversalOperator::LegacyIndex(_) => StepKind::DotIndex,
            TraversalOperator::FullSplat(_) => StepKind::Splat,
            TraversalOperator::AttrSplat(_) => StepKind::DotSplat,
        };
        Ok(Step { span, kind })
    }
}

fn operator(operator: BinaryOperator) -> Operator {
    match operator {
        BinaryOperator::And => Operator::And,
        BinaryOperator::Or => Operator::Or,
        BinaryOperator::Eq => Operator::Equal,
        BinaryOperator::NotEq => Operator::NotEqual,
        BinaryOperator::Less => Operator::Less,
        BinaryOperator::LessEq => Operator::LessOrEqual,
        BinaryOperator::Greater => Operator::Greater,
        BinaryOperator::GreaterEq => Operator::GreaterOrEqual,
        BinaryOperator::Plus => Operator::Add,
        BinaryOperator::Minus => Operator::Subtract,
        BinaryOperator::Mul => Operator::Multiply,
        BinaryOperator::Div => Operator::Divide,
        BinaryOperator::Mod => Operator::Modulo,
    }
}

/// Passes what hcl-edit is not to see, if that begins here. `previous` is the token before.
fn pass_set_aside(scanner: &mut Scanner, previous: &[u8]) -> Scan<bool> {
    // After these, a bracket may begin an index or the arguments of a call.
    let follows_operand = previous.first().is_some_and(|&first| {
        starts_name(first) || first.is_ascii_digit() || matches!(first, b'"' | b')' | b']' | b'}' | b'*' | b'.')
    });
    let begins_for = || {
        let mut ahead = Scanner::new(scanner.text, scanner.at + 1);
        ahead.skip(true).is_ok() && ahead.keyword("for")
    };
    match scanner.rest() {
        [b'"', ..] => drop(scanner.string()?),
        [b'<', b'<', ..] => scanner.heredoc()?,
        [b'0'..=b'9', b'0'..=b'9', ..] | [b'0'..=b'9', b'.' | b'e' | b'E', b'0'..=b'9', ..] if previous != b"." => {
            scanner.number()
        }
        [b'{', ..] if !begins_for() => scanner.object(&mut drop)?,
        [b'[', ..] if !follows_operand && !begins_for() => scanner.list("]", &mut drop)?,
        [b'(', ..] if !follows_operand => scanner.enclosed(")")?,
        _ => return Ok(false),
    }
    Ok(true)
}

fn pass_token(scanner: &mut Scanner) -> Scan {
    match scanner.rest() {
        [b'0'..=b'9', ..] => scanner.number(),
        [first, ..] if starts_name(*first) => drop(scanner.name()?),
        [b'&', b'&', ..] | [b'|', b'|', ..] | [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] => {
            scanner.take(2)
        }
        [b':', b':', ..] => scanner.take(2),
        _ => scanner.take(1),
    }
    Ok(())
}

/// Counts the operators in a row, inside each open bracket.
#[derive(Default)]
struct Chains {
    outer: Vec<usize>,
    current: usize,
}

impl Chains {
    /// How many of the open brackets follow two operators or more.
    fn depth_after(&mut self, token: &[u8]) -> usize {
        match token {
            b"(" | b"[" | b"{" => self.outer.push(std::mem::take(&mut self.current)),
            b")" | b"]" | b"}" => self.current = self.outer.pop().unwrap_or(0),
            b"," | b"?" | b":" => self.current = 0,
            b"+" | b"-" | b"*" | b"/" | b"%" | b"<" | b">" | b"<=" | b">=" | b"==" | b"!=" | b"&&" | b"||" => {
                self.current += 1;
            }
            _ => {}
        }
        self.outer.iter().filter(|&&operators| operators >= 2).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each expression that has others inside it is put in angle brackets.
    fn outline(text: &str) -> String {
        fn write(text: &str, expr: &Expr) -> String {
            let mut out = String::new();
            let mut done = expr.span.start;
            for child in expr.children() {
                out += &text[done..child.span.start];
                out += &format!("‹{}›", write(text, child));
                done = child.span.end;
            }
            out + &text[done..expr.span.end]
        }
        write(text, &Expr::parse(text.as_bytes(), Span::new(0, text.len())).unwrap())
    }

    #[test]
    fn operators_nest_by_precedence_and_every_node_has_its_span() {
        for (text, expected) in [
            ("a+b*c==-12||!d", "‹‹‹a›+‹‹b›*‹c›››==‹-12››||‹!‹d››"),
            ("a ? \"x\" : b ? [1] : (c)", "‹a› ? ‹\"x\"› : ‹b› ? ‹[‹1›]› : ‹(‹c›)›"),
            ("f({ a = 1 }, [b] ...).c[d]", "‹f(‹{ ‹a› = ‹1› }›, ‹‹[‹b›]› ...›)›.c[‹d›]"),
            ("{for k, v in m: k => v... if v}", "{for k, v in ‹m›: ‹k› => ‹v›... if ‹v›}"),
            ("1 - 2 /* é */ - 99999999999999999999", "‹‹1› - ‹2›› /* é */ - ‹99999999999999999999›"),
        ] {
            assert_eq!(outline(text), expected);
        }
    }
}
