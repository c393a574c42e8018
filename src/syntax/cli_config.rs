//! The engine's own CLI configuration: `.terraformrc`, `*.tfrc` and `*.tfrc.json`.

use std::{
    collections::HashMap,
    fmt,
    path::{Path, PathBuf},
};

use super::{
    error::SyntaxError,
    hcl::{
        document::{Document, Element},
        layout::BOM,
        node::Dialect,
        value,
    },
};
use crate::model::{
    address::{Address, SourcePattern},
    engine::Engine,
    host::Host,
};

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

#[derive(Clone, Debug, PartialEq, Eq)]
enum Origin {
    Direct,
    Filesystem(PathBuf),
    Network(String),
}

/// One method of a `provider_installation` block.
#[derive(Clone, Debug)]
pub struct Method {
    origin: Origin,
    engine: Engine,
    include: Vec<SourcePattern>,
    exclude: Vec<SourcePattern>,
}

impl Method {
    pub fn matches(&self, address: &Address) -> bool {
        let fits = |pattern: &SourcePattern| pattern.matches(address, self.engine);
        (self.include.is_empty() || self.include.iter().any(fits)) && !self.exclude.iter().any(fits)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Installation(Vec<Method>);

impl Installation {
    fn origins(&self, address: &Address) -> impl Iterator<Item = &Origin> {
        self.0.iter().filter(|method| method.matches(address)).map(|method| &method.origin)
    }

    pub fn is_direct(&self, address: &Address) -> bool {
        self.origins(address).any(|origin| *origin == Origin::Direct)
    }

    pub fn reaches_network(&self, address: &Address) -> bool {
        self.origins(address).any(|origin| !matches!(origin, Origin::Filesystem(_)))
    }

    pub fn network_mirrors(&self, address: &Address) -> impl Iterator<Item = &str> {
        self.origins(address)
            .filter_map(|origin| if let Origin::Network(url) = origin { Some(url.as_str()) } else { None })
    }

    pub fn filesystem_mirrors(&self) -> impl Iterator<Item = (&Path, &Method)> {
        self.0.iter().filter_map(|method| {
            if let Origin::Filesystem(dir) = &method.origin { Some((dir.as_path(), method)) } else { None }
        })
    }

    /// Whether an engine that runs in `cwd` looks for `address` in `dir`.
    pub fn has_mirror_at(&self, dir: &Path, cwd: &Path, address: &Address) -> bool {
        self.filesystem_mirrors().any(|(path, method)| method.matches(address) && cwd.join(path) == dir)
    }
}

#[derive(Clone, Debug, Default)]
pub struct CliConfig {
    pub installation: Option<Installation>,
    pub tokens: HashMap<Host, Token>,
    /// The `providers.v1` URL of each `host` block, which may have none.
    pub hosts: HashMap<Host, Option<String>>,
    /// The name and arguments of the `credentials_helper`.
    pub helper: Option<(String, Vec<String>)>,
}

impl CliConfig {
    /// Adds one file. A later file wins over an earlier one.
    pub fn merge(&mut self, text: &[u8], engine: Engine) -> Result<(), SyntaxError> {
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
        for block in document.root().blocks("provider_installation") {
            let methods = block.body.filter_map(|method| {
                let patterns = |name| {
                    let list =
                        method.body.argument(name).and_then(|list| value::strings(&text[list.node.value], dialect));
                    list.into_iter().flatten().filter_map(|pattern| pattern.try_into().ok()).collect()
                };
                let origin = match &*method.name() {
                    "direct" => Origin::Direct,
                    "filesystem_mirror" => Origin::Filesystem(method.body.string("path")?.into_owned().into()),
                    "network_mirror" => Origin::Network(method.body.string("url")?.into()),
                    _ => return None,
                };
                Some(Method { origin, engine, include: patterns("include"), exclude: patterns("exclude") })
            });
            self.installation = Some(Installation(methods.collect()));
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
        config.merge(native, Engine::Terraform).unwrap();
        config.merge(br#"{"credentials": {"a.example.com": {"token": "second"}}}"#, Engine::Terraform).unwrap();
        let host = "a.example.com".parse().unwrap();
        assert_eq!(config.tokens[&host].reveal(), "second");
        assert_eq!(config.hosts[&host].as_deref(), Some("http://127.0.0.1:1/v1/"));
        assert_eq!(config.helper, Some(("vault".into(), vec!["--x".into(), "y".into()])));
        assert!(!format!("{config:?}").contains("second"));
    }
}
