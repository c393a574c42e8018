//! Splits a string, heredoc or template file into literal text, interpolations and directives.
//! hcl-edit does not say which bytes spell a literal once it has taken off escapes and indentation.

use std::sync::Arc;

use memchr::memchr3;

use super::{
    layout,
    literal::{Literal, Spelling},
    scanner::{Fault, Scan, Scanner},
};
use crate::model::edit::Span;

const MAX_NESTING: usize = 32;

pub enum Element {
    Literal(Arc<Literal>),
    Interpolation(Span),
    If { condition: Span, then: Vec<Element>, otherwise: Vec<Element> },
    For { head: LoopHead, body: Vec<Element> },
}

#[derive(Clone, Copy)]
pub struct LoopHead {
    pub key: Option<Span>,
    pub value: Span,
    pub collection: Span,
}

#[derive(Clone, Copy)]
enum Token {
    /// At most one line.
    Text(Span),
    Interpolation(Span),
    If(Span),
    Else,
    EndIf,
    For(LoopHead),
    EndFor,
}

/// The quoted string or heredoc at `span`, which the scanner has passed.
pub(super) fn in_expression(text: &[u8], span: Span) -> Scan<Vec<Element>> {
    if text[span].starts_with(b"\"") {
        let tokens = tokens(text, Span::new(span.start + 1, span.end - 1), true)?;
        return build(text, &tokens, &Spelling::Quoted, span.start);
    }
    let body = Span::new(layout::next_line(text, span.start), layout::line_start(text, span.end));
    let mut tokens = tokens(text, body, false)?;
    let indent = if text[span].starts_with(b"<<-") { dedent(text, &mut tokens) } else { String::new() };
    build(text, &tokens, &Spelling::Heredoc { indent }, span.start)
}

/// Text with no quotes around it.
pub(super) fn in_span(text: &[u8], span: Span) -> Scan<Vec<Element>> {
    build(text, &tokens(text, span, false)?, &Spelling::Template, span.start)
}

fn tokens(text: &[u8], body: Span, is_quoted: bool) -> Scan<Vec<Token>> {
    let mut scanner = Scanner::new(&text[..body.end], body.start);
    let mut tokens = Vec::new();
    let mut trims_next = false;
    while !scanner.at_end() {
        let mut line = literal_line(&mut scanner);
        if line.start < line.end {
            if std::mem::take(&mut trims_next) {
                line.start = line.end - trim_start(&text[line], is_quoted).len();
            }
            tokens.push(Token::Text(line));
            continue;
        }
        let is_directive = scanner.peek() == b'%';
        scanner.take(2);
        if scanner.eat("~")
            && let Some(Token::Text(before)) = tokens.last_mut()
        {
            before.end = before.start + trim_end(&text[*before], is_quoted).len();
        }
        tokens.push(if is_directive {
            directive(&mut scanner)?
        } else {
            Token::Interpolation(scanner.expression(true)?)
        });
        scanner.skip(true)?;
        trims_next = scanner.eat("~");
        scanner.expect("}", "the `}` that ends this interpolation was expected here")?;
    }
    Ok(tokens)
}

/// Passes literal text through the next line end, or up to a `${` or `%{`.
fn literal_line(scanner: &mut Scanner) -> Span {
    let start = scanner.at;
    loop {
        scanner.at += memchr3(b'\n', b'$', b'%', scanner.rest()).unwrap_or(scanner.rest().len());
        match scanner.rest() {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => scanner.at += 3,
            [] | [b'$' | b'%', b'{', ..] => return Span::new(start, scanner.at),
            [b'\n', ..] => {
                scanner.at += 1;
                return Span::new(start, scanner.at);
            }
            _ => scanner.at += 1,
        }
    }
}

fn directive(scanner: &mut Scanner) -> Scan<Token> {
    let name = |scanner: &mut Scanner| {
        scanner.skip(true)?;
        let name = scanner.name()?;
        scanner.skip(true).map(|()| name)
    };
    let keyword = name(scanner)?;
    Ok(match &scanner.text[keyword] {
        b"if" => Token::If(scanner.expression(true)?),
        b"else" => Token::Else,
        b"endif" => Token::EndIf,
        b"endfor" => Token::EndFor,
        b"for" => {
            let first = name(scanner)?;
            let (key, value) = if scanner.eat(",") { (Some(first), name(scanner)?) } else { (None, first) };
            scanner.expect("in", "`in` was expected here")?;
            Token::For(LoopHead { key, value, collection: scanner.expression(true)? })
        }
        _ => return Err(scanner.fault("a template directive was expected here")),
    })
}

fn trim_start(raw: &[u8], is_quoted: bool) -> &[u8] {
    let mut rest = raw.trim_ascii_start();
    while is_quoted && let [b'\\', b'n' | b'r' | b't', after @ ..] = rest {
        rest = after.trim_ascii_start();
    }
    rest
}

fn trim_end(raw: &[u8], is_quoted: bool) -> &[u8] {
    let mut rest = raw.trim_ascii_end();
    while is_quoted
        && let [before @ .., b'\\', b'n' | b'r' | b't'] = rest
        && before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
    {
        rest = before.trim_ascii_end();
    }
    rest
}

/// Takes off the indentation that all lines share, and returns it. Blank lines stay as they are,
/// and so does a line that a `~` has joined to the one before.
fn dedent(text: &[u8], tokens: &mut [Token]) -> String {
    let mut lines = Vec::new();
    let mut begins_line = true;
    for token in tokens {
        let Token::Text(line) = token else {
            if begins_line {
                return String::new();
            }
            continue;
        };
        let ends_line = text[*line].ends_with(b"\n");
        if begins_line && !(ends_line && text[*line].trim_ascii().is_empty()) {
            lines.push(line);
        }
        begins_line = ends_line;
    }
    let indent_of = |line: Span| &text[line.start..line.end - text[line].trim_ascii_start().len()];
    let indent = lines.iter().map(|line| indent_of(**line)).min_by_key(|indent| indent.len()).unwrap_or_default();
    for line in lines {
        line.start += indent.len();
    }
    String::from_utf8_lossy(indent).into_owned()
}

fn build(text: &[u8], tokens: &[Token], spelling: &Spelling, offset: usize) -> Scan<Vec<Element>> {
    let mut builder = Builder { text, tokens, spelling, offset };
    match builder.elements(0)? {
        (elements, None) => Ok(elements),
        (_, Some(_)) => Err(builder.unbalanced()),
    }
}

struct Builder<'a> {
    text: &'a [u8],
    tokens: &'a [Token],
    spelling: &'a Spelling,
    offset: usize,
}

impl Builder<'_> {
    fn unbalanced(&self) -> Fault {
        Fault { offset: self.offset, message: "the directives of this template do not pair up" }
    }

    /// The elements up to the end or to a directive that closes something, and that directive.
    fn elements(&mut self, depth: usize) -> Scan<(Vec<Element>, Option<Token>)> {
        if depth > MAX_NESTING {
            return Err(Fault { offset: self.offset, message: "its directives nest more than 32 levels deep" });
        }
        let mut elements = Vec::new();
        while let Some(&token) = self.tokens.split_off_first() {
            elements.push(match token {
                Token::Text(first) => Element::Literal(Arc::new(self.literal(first)?)),
                Token::Interpolation(expression) => Element::Interpolation(expression),
                Token::If(condition) => {
                    let (then, closer) = self.elements(depth + 1)?;
                    let (otherwise, closer) = match closer {
                        Some(Token::Else) => self.elements(depth + 1)?,
                        other => (Vec::new(), other),
                    };
                    let Some(Token::EndIf) = closer else { return Err(self.unbalanced()) };
                    Element::If { condition, then, otherwise }
                }
                Token::For(head) => {
                    let (body, Some(Token::EndFor)) = self.elements(depth + 1)? else { return Err(self.unbalanced()) };
                    Element::For { head, body }
                }
                Token::Else | Token::EndIf | Token::EndFor => return Ok((elements, Some(token))),
            });
        }
        Ok((elements, None))
    }

    /// `line` and the lines that follow it directly.
    fn literal(&mut self, mut line: Span) -> Scan<Literal> {
        let mut literal = Literal::new(self.spelling.clone());
        loop {
            let pushed = str::from_utf8(&self.text[line]).ok().and_then(|raw| literal.push(raw, line.start));
            pushed.ok_or(Fault { offset: line.start, message: "this text is not valid Unicode" })?;
            let [Token::Text(next), rest @ ..] = self.tokens else { return Ok(literal) };
            (line, self.tokens) = (*next, rest);
        }
    }
}
