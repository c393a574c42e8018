//! Parses one level of an expression, and leaves the strings and objects inside it for later.
//!
//! hcl-edit gets only operators, calls, traversals and `for`. Strings and objects are blanked out for it, since
//! it rejects a repeated key, takes quadratic time over an object's keys, and ends some heredocs too early.

use hcl::edit::expr::Expression;

use super::{
    node::Item,
    scanner::{Fault, Scan, Scanner, starts_name},
    template,
    template::Template,
};
use crate::model::edit::Span;

const MAX_TOKENS: usize = 50_000;

/// When the third operand of a chain fails to parse, hcl-edit tries it twice. Each such level doubles the time.
const MAX_NESTED_CHAINS: usize = 4;

/// The stack that hcl-edit may take for a token in a debug build, until it refuses to nest deeper.
const STACK_PER_TOKEN: usize = 96 << 10;
const MAX_RECURSION: usize = 128;

pub enum Shape {
    Template(Template),
    Object(Vec<Item>),
    /// The spans in `tree` count from `start`. Each string in it stands for the one of `inner` that begins there.
    Tree {
        tree: Box<Expression>,
        start: usize,
        inner: Vec<Span>,
    },
}

/// Why an expression was not parsed. It never quotes the text.
pub type Refusal = &'static str;

impl Shape {
    pub fn of_expression(text: &[u8], span: Span) -> Result<Self, Refusal> {
        parse(&text[..span.end], span.start).map_err(|fault| fault.message)
    }

    pub fn of_template_file(text: &[u8]) -> Result<Self, Refusal> {
        template::in_file(text).map(Self::Template).map_err(|fault| fault.message)
    }
}

fn parse(text: &[u8], start: usize) -> Scan<Shape> {
    let mut scanner = Scanner::new(text, start);
    let span = scanner.expression(true)?;
    if !scanner.at_end() {
        return Err(scanner.fault("more text follows the expression"));
    }
    if let Some(fault) = scanner.legacy {
        return Err(fault);
    }
    let mut scanner = Scanner::new(&text[..span.end], span.start);
    let mut items = Vec::new();
    if pass_inner(&mut scanner, &mut |item| items.push(item))? && scanner.at_end() {
        return match text[span.start] {
            b'{' => Ok(Shape::Object(items)),
            _ => template::in_expression(text, span).map(Shape::Template),
        };
    }
    tree(text, span)
}

/// Passes a string, heredoc or object, if one begins here.
fn pass_inner(scanner: &mut Scanner, found: &mut dyn FnMut(Item)) -> Scan<bool> {
    match scanner.rest() {
        [b'"', ..] => drop(scanner.string()?),
        [b'<', b'<', ..] => scanner.heredoc()?,
        [b'{', ..] => {
            let mut ahead = Scanner::new(scanner.text, scanner.at + 1);
            ahead.skip(true)?;
            if ahead.keyword("for") {
                return Ok(false);
            }
            scanner.object(found)?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn tree(text: &[u8], span: Span) -> Scan<Shape> {
    let mut scanner = Scanner::new(&text[..span.end], span.start);
    let mut blanked = vec![b' '; span.end - span.start];
    let mut inner = Vec::new();
    let mut chains = Chains::default();
    let mut tokens = 0;
    let mut end = 0;
    while !scanner.at_end() {
        let start = scanner.at;
        let token = if pass_inner(&mut scanner, &mut drop)? {
            inner.push(Span::new(start, scanner.at));
            b"\"\""
        } else {
            pass_token(&mut scanner)?;
            &text[start..scanner.at]
        };
        end = start - span.start + token.len();
        blanked[start - span.start..end].copy_from_slice(token);
        tokens += 1;
        if tokens > MAX_TOKENS {
            return Err(scanner.fault("it has more than the limit of 50,000 tokens"));
        }
        if chains.depth_after(token) > MAX_NESTED_CHAINS {
            return Err(scanner.fault("its chains of operators nest more than 4 levels deep"));
        }
        scanner.skip(true)?;
    }
    let refused = Fault { offset: span.start, message: "it is not valid HCL, or it nests more than 64 levels deep" };
    let blanked = str::from_utf8(&blanked[..end]).map_err(|_| refused)?;
    let stack = tokens.min(MAX_RECURSION) * STACK_PER_TOKEN;
    let tree = stacker::maybe_grow(stack, stack + STACK_PER_TOKEN, || hcl::edit::parser::parse_expr(blanked));
    Ok(Shape::Tree { tree: Box::new(tree.map_err(|_| refused)?), start: span.start, inner })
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
            b"," => self.current = 0,
            b"+" | b"-" | b"*" | b"/" | b"%" | b"<" | b">" | b"<=" | b">=" | b"==" | b"!=" | b"&&" | b"||" => {
                self.current += 1;
            }
            _ => {}
        }
        self.outer.iter().filter(|&&operators| operators >= 2).count()
    }
}
