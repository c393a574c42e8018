//! Fills the templates. Every value is escaped, and the page's policy lets nothing run or load but its own two parts.

use base64::{Engine, prelude::BASE64_STANDARD};
use minijinja::{Environment, Error, UndefinedBehavior, Value, context, escape_formatter, syntax::SyntaxConfig};
use sha2::{Digest, Sha256};

use crate::report::text::printable;

/// A style sheet or a script, with the hash by which the policy allows it.
fn inline(text: &str) -> Value {
    // A browser hashes the text with LF, however the file was checked out.
    let text = text.replace("\r\n", "\n");
    let hash = Value::from_safe_string(BASE64_STANDARD.encode(Sha256::digest(&text)));
    context! { hash, text => Value::from_safe_string(text) }
}

/// Spells out the characters that cannot be seen, or that would reorder the text around them.
fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}

fn fill(data: Value) -> Result<String, Error> {
    let mut environment = Environment::new();
    environment
        .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_formatter(|out, state, value| match value.as_str().filter(|_| !value.is_safe()) {
        Some(text) => escape_formatter(out, state, &Value::from(visible(text))),
        None => escape_formatter(out, state, value),
    });
    // The ending `.html` turns escaping on.
    for (name, source) in [
        ("page.html", include_str!("assets/page.html")),
        ("parts.html", include_str!("assets/parts.html")),
        ("overview.html", include_str!("assets/overview.html")),
        ("grid.html", include_str!("assets/grid.html")),
        ("findings.html", include_str!("assets/findings.html")),
    ] {
        environment.add_template(name, source)?;
    }
    environment.add_global("version", env!("CARGO_PKG_VERSION"));
    environment.add_global("style", inline(include_str!("assets/page.css")));
    environment.add_global("script", inline(include_str!("assets/page.js")));
    environment.get_template("page.html")?.render(data)
}

pub fn render(data: Value) -> String {
    fill(data).expect("the templates are built in, and take any text")
}
