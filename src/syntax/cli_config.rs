//! The engine's own CLI configuration: `.terraformrc`, `*.tfrc` and `*.tfrc.json`.

use std::{collections::HashMap, fmt};

use super::{
    SyntaxError,
    document::{Dialect, Document, Element},
    layout::BOM,
    value,
};
use crate::model::address::Host;

/// A bearer token. It has no `Display`, and its `Debug` hides it.
#[derive(Clone, PartialEq, Eq, serde::Deserialize)]
pub struct Token(String);

impl Token {
    pub fn new(text: &str) -> Self {
        Self(text.trim().to_owned())
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Token(…)")
    }
}

#[derive(Clone, Debug, Default)]
pub struct CliConfig {
    pub tokens: HashMap<Host, Token>,
    /// The `providers.v1` URL of each `host` block, which may have none.
    pub hosts: HashMap<Host, Option<String>>,
    /// The name and arguments of the `credentials_helper`.
    pub helper: Option<(String, Vec<String>)>,
}

impl CliConfig {
    /// Adds one file. A later file wins over an earlier one.
    pub fn merge(&mut self, text: &[u8]) -> Result<(), SyntaxError> {
        // The engine goes by the content, not by the file's name.
        let text = text.strip_prefix(BOM).unwrap_or(text);
        let dialect = if text.trim_ascii_start().starts_with(b"{") { Dialect::Json } else { Dialect::Native };
        let document = Document::parse(text, dialect)?;
        let host = |block: Element| {
            let host = block.label(0).and_then(|label| label.parse::<Host>().ok());
            host.ok_or_else(|| document.error(block.node.key.start, "this block's label is not a host name"))
        };
        for block in document.root().blocks("credentials") {
            if let Some(token) = block.body.string("token") {
                self.tokens.insert(host(block)?, Token::new(&token));
            }
        }
        for block in document.root().blocks("host") {
            let services = { block.body }.find(|element| element.name() == "services");
            let items = services.and_then(|services| document.items(services.node.value)).unwrap_or_default();
            let url = document.item(&items, "providers.v1").and_then(|item| document.string(item.value));
            self.hosts.insert(host(block)?, url.map(String::from));
        }
        for block in document.root().blocks("credentials_helper") {
            let arguments =
                block.body.argument("args").and_then(|args| value::strings(&text[args.node.value], dialect));
            self.helper = block.label(0).map(|name| (name.into(), arguments.unwrap_or_default()));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_native_and_json_files() {
        let mut config = CliConfig::default();
        let native = br#"
            credentials "A.example.com" { token = "first" }
            host "a.example.com" { services = { "providers.v1" = "http://127.0.0.1:1/v1/" } }
            credentials_helper "vault" { args = ["--x", "y"] }
        "#;
        config.merge(native).unwrap();
        config.merge(br#"{"credentials": {"a.example.com": {"token": "second"}}}"#).unwrap();
        let host = "a.example.com".parse().unwrap();
        assert_eq!(config.tokens[&host].reveal(), "second");
        assert_eq!(config.hosts[&host].as_deref(), Some("http://127.0.0.1:1/v1/"));
        assert_eq!(config.helper, Some(("vault".into(), vec!["--x".into(), "y".into()])));
        assert!(!format!("{config:?}").contains("second"));
    }
}
