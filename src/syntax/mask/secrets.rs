//! The values that a message of the engine must not show. No type here has `Debug`.

use std::collections::HashSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{code::MASK, find};
use crate::syntax::url::without_credentials;

/// So many bytes of a secret in a row are taken for a part of it.
const PIECE: usize = 6;

/// A shorter word may as well be the message's own.
const MIN_WORD: usize = 4;

/// All is kept in lower case.
#[derive(Default)]
pub struct Secrets {
    /// Masked where they stand whole. A short one only in quotes.
    values: HashSet<String>,
    /// Masked wherever they are a word of their own.
    words: HashSet<Vec<u8>>,
    pieces: HashSet<[u8; PIECE]>,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

/// So that each quote that is left opens or closes a string.
fn without_escaped_quotes(text: &str) -> String {
    text.replace("\\\\", "").replace("\\\"", "")
}

/// The strings, numbers and heredoc lines of an expression in HCL or JSON.
fn literals(expression: &str) -> Vec<String> {
    let expression = expression.trim();
    if expression.starts_with("<<") {
        let mut lines: Vec<_> = expression.lines().skip(1).map(|line| line.trim().to_owned()).collect();
        lines.pop();
        return lines;
    }
    let unescaped = |text: &str| serde_json::from_str(&format!("\"{text}\"")).unwrap_or_else(|_| text.to_owned());
    let is_number = |word: &&str| word.parse::<f64>().is_ok();
    let without_escapes = without_escaped_quotes(expression);
    let unquoted = without_escapes.split('"').step_by(2);
    let numbers = unquoted.flat_map(|code| code.split(|c: char| c.is_whitespace() || ",=:[]{}".contains(c)));
    find::strings(expression).map(unescaped).chain(numbers.filter(is_number).map(String::from)).collect()
}

impl Secrets {
    /// A value that is not known to be secret, and is not printed either.
    pub fn add_value(&mut self, value: &str) {
        find::url_passwords(value).for_each(|password| self.add_secret(&value[password]));
        if !["", "true", "false", "null"].contains(&value) {
            self.values.insert(value.to_ascii_lowercase());
        }
    }

    /// A provider may quote a part of it, or encode it.
    pub fn add_secret(&mut self, secret: &str) {
        if ["", "true", "false", "null"].contains(&secret) {
            return;
        }
        let in_json = serde_json::Value::from(secret).to_string();
        let in_json = in_json[1..in_json.len() - 1].to_owned();
        let in_go_json = in_json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
        let in_url = utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string();
        for form in [secret, &in_json, &in_go_json, &in_url, &STANDARD.encode(secret)] {
            let form = form.to_ascii_lowercase();
            let words = form.as_bytes().split(|&byte| !is_word_byte(byte));
            self.words.extend(words.filter(|word| word.len() >= MIN_WORD || word.len() == form.len()).map(Vec::from));
            self.pieces.extend(form.as_bytes().array_windows::<PIECE>());
            self.values.insert(form);
        }
    }

    /// What an expression gives to a variable.
    pub fn add_expression(&mut self, expression: &str, is_secret: bool) {
        for literal in literals(expression) {
            if is_secret { self.add_secret(&literal) } else { self.add_value(&literal) }
        }
        // An object may have a secret among its attributes.
        self.add_code(expression);
    }

    /// The secrets that the lines of a file show to be such.
    pub fn add_code(&mut self, text: &str) {
        for line in text.lines() {
            find::in_line(line).into_iter().for_each(|secret| self.add_secret(&line[secret]));
        }
    }

    /// Takes these secrets out of a message, along with those of `more` and the credentials of any URL.
    pub fn mask(&self, message: &str, more: &Self) -> String {
        let text = message.to_ascii_lowercase();
        let mut is_hidden = vec![false; text.len()];
        let mut of_urls = Self::default();
        find::url_passwords(message).for_each(|password| of_urls.add_secret(&message[password]));
        for secrets in [self, more, &of_urls] {
            secrets.mark(&text, &mut is_hidden);
        }
        let mut masked = String::new();
        let mut at = 0;
        // What is left of a word would give a part of the secret away.
        for word in message.as_bytes().chunk_by(|&a, &b| is_word_byte(a) && is_word_byte(b)) {
            let range = at..at + word.len();
            at = range.end;
            if !is_hidden[range.clone()].contains(&true) {
                masked += &message[range];
            } else if !masked.ends_with(MASK) {
                masked += MASK;
            }
        }
        without_credentials(&masked)
    }

    fn mark(&self, text: &str, is_hidden: &mut [bool]) {
        let bytes = text.as_bytes();
        for (at, piece) in bytes.array_windows::<PIECE>().enumerate() {
            if self.pieces.contains(piece) {
                is_hidden[at..at + PIECE].fill(true);
            }
        }
        let mut at = 0;
        for word in bytes.chunk_by(|&a, &b| is_word_byte(a) && is_word_byte(b)) {
            if self.words.contains(word) {
                is_hidden[at..at + word.len()].fill(true);
            }
            at += word.len();
        }
        for (start, value) in self.values.iter().flat_map(|value| text.match_indices(value)) {
            let end = start + value.len();
            let mut around = [bytes[..start].last(), bytes.get(end)].into_iter().map(|byte| *byte.unwrap_or(&b' '));
            let stands_whole = match value.len() {
                MIN_WORD.. => !around.any(|byte| is_word_byte(byte) || byte == b'_'),
                _ => around.all(|byte| byte == b'"' || byte == b'\''),
            };
            if stands_whole {
                is_hidden[start..end].fill(true);
            }
        }
    }

    /// Masks each quoted text for which `is_name` does not hold. A value that comes from the state or from a data source
    /// is known in no other way.
    pub fn mask_quoted(message: &str, is_name: impl Fn(&str) -> bool) -> String {
        let show = |(index, part): (usize, &'_ str)| {
            if index % 2 == 0 || part.is_empty() || is_name(part) { part.to_owned() } else { MASK.to_owned() }
        };
        without_escaped_quotes(message).split('"').enumerate().map(show).collect::<Vec<_>>().join("\"")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_whole_in_part_and_encoded() {
        let mut secrets = Secrets::default();
        secrets.add_expression(r#"{ login = "Swordfish/4<2\"x", pin = 71, note = "größe" }"#, true);
        for (message, masked) in [
            (r#"invalid port ":Swordfish" after host"#, r#"invalid port ":…" after host"#),
            (r#"got "Swordfish/4<2\"x" for login"#, r#"got "…" for login"#),
            (r#"got "swordf..." and Swordfish/4\u003c2\"x"#, r#"got "…..." and …"#),
            ("GET /Swordfish%2F4%3C2%22x failed", "GET /… failed"),
            ("Basic U3dvcmRmaXNoLzQ8MiJ4", "Basic …"),
            ("71 is not 171, nor größe", "… is not 171, nor …"),
        ] {
            assert_eq!(secrets.mask(message, &Secrets::default()), masked);
        }
    }

    #[test]
    fn another_value_is_masked_only_whole() {
        let mut secrets = Secrets::default();
        secrets.add_expression(r#"["a", "prod", "the state of it"]"#, false);
        let masked = secrets.mask(r#"a state "a" of prod in production"#, &Secrets::default());
        assert_eq!(masked, r#"a state "…" of … in production"#);
    }

    #[test]
    fn a_url_gives_its_own_password_away() {
        let message = r#"parse "https://me:hunter2/x@a.test/b": invalid port ":hunter2""#;
        let masked = Secrets::default().mask(message, &Secrets::default());
        assert_eq!(masked, r#"parse "https://a.test/b": invalid port ":…""#);
    }

    #[test]
    fn quoted_text_stays_only_if_it_is_a_name() {
        let masked = Secrets::mask_quoted(r#"expected "size" to be one of ["a"], got "b\"c""#, |text| text == "size");
        assert_eq!(masked, r#"expected "size" to be one of ["…"], got "…""#);
    }
}
