//! Evaluates the few expressions whose values provup needs, and writes strings back.

use std::borrow::Cow;

use hcl::edit::{
    expr::Expression,
    template::{Element, Template},
};

use super::{node::Dialect, scanner::Scanner};

/// hcl-edit recurses on every operator and bracket. No constant comes near this many.
const MAX_WEIGHT: usize = 24;

/// Gives a value to an expression that is not a constant, such as a function call.
pub type Scope<'a> = &'a dyn Fn(&Expression) -> Option<String>;

pub fn string(text: &[u8], dialect: Dialect) -> Option<Cow<'_, str>> {
    if let [b'"', inner @ .., b'"'] = text
        && !inner.iter().any(|byte| matches!(byte, b'"' | b'\\' | b'$' | b'%'))
    {
        return str::from_utf8(inner).ok().map(Cow::Borrowed);
    }
    match dialect {
        Dialect::Json => serde_json::from_slice::<String>(text).ok(),
        Dialect::Native => evaluate(&parse(text)?, &|_| None),
    }
    .map(Cow::Owned)
}

/// A number as the engine turns it into text: `2.10` is `2.1`.
pub fn number(text: &[u8]) -> Option<String> {
    let number: f64 = str::from_utf8(text).ok()?.parse().ok()?;
    text.first()?.is_ascii_digit().then(|| number.to_string())
}

pub fn strings(text: &[u8], dialect: Dialect) -> Option<Vec<String>> {
    if dialect == Dialect::Json {
        return serde_json::from_slice(text).ok();
    }
    let mut scanner = Scanner::new(text, 0);
    let mut strings = Vec::new();
    scanner.eat("[").then_some(())?;
    loop {
        scanner.skip(true).ok()?;
        if scanner.eat("]") {
            return Some(strings);
        }
        strings.push(string(&text[scanner.expression(true).ok()?], dialect)?.into_owned());
        scanner.eat(",");
    }
}

pub fn parse(text: &[u8]) -> Option<Expression> {
    let mut scanner = Scanner::new(text, 0);
    scanner.expression(false).ok()?;
    (scanner.weight <= MAX_WEIGHT).then_some(())?;
    hcl::edit::parser::parse_expr(str::from_utf8(text).ok()?.trim_end()).ok()
}

pub fn evaluate(expression: &Expression, scope: Scope) -> Option<String> {
    let join = |template: &Template| {
        (template.iter())
            .map(|element| match element {
                Element::Literal(text) => Some(text.to_string()),
                Element::Interpolation(inner) => evaluate(&inner.expr, scope),
                Element::Directive(_) => None,
            })
            .collect()
    };
    match expression {
        Expression::String(text) => Some(text.to_string()),
        Expression::Parenthesis(inner) => evaluate(inner.inner(), scope),
        Expression::HeredocTemplate(heredoc) => join(&heredoc.template),
        Expression::StringTemplate(template) => join(&template.iter().cloned().collect()),
        other => scope(other),
    }
}

/// `text` as a native HCL string that holds no template.
pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>().replace("${", "$${").replace("%{", "%%{"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_reads_back_as_itself() {
        for text in ["form\u{c}feed\u{8}", "a\"\\\n", "${x} %{y}"] {
            assert_eq!(string(quoted(text).as_bytes(), Dialect::Native).as_deref(), Some(text));
        }
    }
}
