//! Finds the secrets that code shows to be such: by an argument's name, a login in a URL, or `sensitive = true`.

use std::{ops::Range, sync::LazyLock};

use regex_lite::Regex;

use crate::{
    model::{engine::Engine, module_source::ModuleSource},
    syntax::hcl::{
        document::{Document, Element},
        node::Dialect,
    },
};

const SECRET_ENDINGS: [&str; 23] = [
    "password",
    "password_wo",
    "passwd",
    "passphrase",
    "secret",
    "secret_string",
    "token",
    "access_key",
    "secret_key",
    "private_key",
    "api_key",
    "apikey",
    "account_key",
    "customer_key",
    "encryption_key",
    "connection_string",
    "conn_str",
    "http_auth",
    "credentials",
    "private_key_pem",
    "client_key",
    "key_material",
    "client_certificate",
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// `db_password` and `API_KEY` are. `secret_name` and `password_length` are not.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace('-', "_");
    SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// What stands between the quotes of each string that is no key, with its escapes as they are written.
pub fn strings(expression: &str) -> impl Iterator<Item = &str> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#""((?:[^"\\\n]|\\.)*)"(\s*[=:])?"#));
    STRING
        .captures_iter(expression)
        .filter(|found| found.get(2).is_none())
        .filter_map(|found| Some(found.get(1)?.as_str()))
}

/// The password of each URL. It may hold a `/`, which makes the URL invalid, and so gets it quoted in an error.
pub fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r#"://[^/\s:@"]*:([^\s"]+)@"#));
    let is_port = |text: &str| text.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let passwords = LOGIN.captures_iter(text).filter_map(|found| found.get(1));
    passwords
        .filter(move |found| !is_port(found.as_str()) && !found.as_str().starts_with("${"))
        .map(|found| found.range())
}

/// In one line of native code or JSON.
pub fn in_line(line: &str) -> Vec<Range<usize>> {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w-]+)"?\s*[=:]\s*"((?:[^"\\]|\\.)+)"#));
    // Most lines have none, and the patterns are slow.
    let lowercase = line.to_ascii_lowercase();
    if !["@", "?", "pass", "secret", "token", "key", "conn", "auth", "cred", "cert"]
        .iter()
        .any(|sign| lowercase.contains(sign))
    {
        return Vec::new();
    }
    let is_secret = |name: &str, value: &str| match name {
        "source" => has_credentials(value),
        _ => is_secret_name(name) && !value.starts_with("${"),
    };
    let settings = SETTING.captures_iter(line).filter(|found| is_secret(&found[1], &found[2]));
    settings.filter_map(|found| Some(found.get(2)?.range())).chain(url_passwords(line)).collect()
}

/// Whether printing a module's source as a parsed one would hide a part of it.
fn has_credentials(source: &str) -> bool {
    fn login(url: &str) -> Option<&str> {
        Some(url.split_once("://")?.1.split('/').next()?.rsplit_once('@')?.0)
    }
    let Ok(parsed) = ModuleSource::parse(source, Engine::Terraform) else {
        // Terragrunt's sources, and those with interpolations.
        let is_open = |argument: &str| ["ref=", "depth=", "version="].iter().any(|name| argument.starts_with(name));
        let location = source.trim_start_matches("git::").trim_start_matches("ssh://").trim_start_matches("git@");
        return location.contains('@') || !source.split(['?', '&']).skip(1).all(is_open);
    };
    let shown = parsed.to_string();
    shown.ends_with("***") || login(source).is_some_and(|written| login(&shown) != Some(written))
}

fn sensitive_variables<'d>(document: &'d Document) -> impl Iterator<Item = Element<'d>> {
    let is_set = |variable: &Element, name| {
        let value = variable.body.argument(name).map(|argument| &document.text[argument.node.value]);
        matches!(value, Some(b"true" | b"\"true\""))
    };
    document
        .root()
        .blocks("variable")
        .filter(move |variable| is_set(variable, "sensitive") || is_set(variable, "ephemeral"))
}

/// The expressions that a line alone does not show to be secret: the defaults of sensitive variables, and heredocs
/// with a secret's name. For native code.
pub fn in_file(text: &[u8]) -> Vec<Range<usize>> {
    let has = |word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
    let may_have_any = has("sensitive") || has("ephemeral") || has("<<");
    let Some(document) = may_have_any.then(|| Document::parse(text, Dialect::Native).ok()).flatten() else {
        return Vec::new();
    };
    let defaults = sensitive_variables(&document).filter_map(|variable| Some(variable.body.argument("default")?.node));
    let heredocs = document
        .nodes()
        .iter()
        .filter(|node| text[node.value].starts_with(b"<<") && is_secret_name(&document.word(node.key)));
    let is_empty = |value: &[u8]| matches!(value, b"null" | b"\"\"" | b"[]" | b"{}");
    let secret = defaults.chain(heredocs).filter(|node| !is_empty(&text[node.value]));
    secret.map(|node| node.value.start..node.value.end).collect()
}

/// The name of each variable that a file declares to be sensitive or ephemeral, with the text of any default.
pub fn sensitive_declarations(text: &[u8], dialect: Dialect) -> Vec<(String, String)> {
    if dialect == Dialect::Json {
        let file: serde_json::Value = serde_json::from_slice(text).unwrap_or_default();
        let variables = file["variable"].as_object().into_iter().flatten();
        let sensitive = variables.filter(|(_, body)| body["sensitive"] == true || body["ephemeral"] == true);
        return sensitive.map(|(name, body)| (name.clone(), body["default"].to_string())).collect();
    }
    let Ok(document) = Document::parse(text, dialect) else { return Vec::new() };
    let declaration = |variable: Element| {
        let default = variable.body.argument("default").map(|default| &text[default.node.value]);
        Some((variable.label(0)?.into_owned(), String::from_utf8_lossy(default.unwrap_or_default()).into_owned()))
    };
    sensitive_variables(&document).filter_map(declaration).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(line: &str) -> Vec<&str> {
        in_line(line).into_iter().map(|range| &line[range]).collect()
    }

    #[test]
    fn only_a_source_with_credentials_is_secret() {
        let line = |source: &str| format!("  source = \"{source}\" # see https://me@a.test/?q=1\n");
        for open in [
            "acme/demo",
            "git@a.test:b?ref=v1",
            "git::ssh://git@a.test/b//c?ref=v1&depth=1",
            "./a@b",
            "${local.base}?ref=v1",
            "tfr:///a/b/c?version=1.0.0",
        ] {
            assert_eq!(found(&line(open)), [""; 0], "{open}");
        }
        for secret in [
            "git::https://t@a.test/b",
            "git::ssh://git:t@a.test/b",
            "https://a.test/b.zip?sig=t",
            "u:t@a/b",
            "${local.base}?ref=v1&sig=t",
        ] {
            assert_eq!(found(&line(secret))[0], secret);
        }
    }

    #[test]
    fn a_secret_is_known_by_its_name_or_its_place_in_a_url() {
        assert_eq!(found(r#"arm_client_secret = "a\"b", "DB_PASSWORD": "c""#), [r#"a\"b"#, "c"]);
        assert_eq!(found(r#"address = "https://me:a/b@a.test:8080/c""#), ["a/b"]);
        for name in ["http_auth", "credentials", "client_private_key_pem", "client_key", "key_material"] {
            assert_eq!(found(&format!("{name} = \"a\"")), ["a"]);
        }
        for open in [r#"password = "${var.a}""#, r#"secret_name = "a""#, r#"url = "https://a.test:443/@b""#] {
            assert_eq!(found(open), [""; 0], "{open}");
        }
    }
}
