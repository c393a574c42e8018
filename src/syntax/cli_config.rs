//! The engine's own CLI configuration: `.terraformrc`, `*.tfrc` and `*.tfrc.json`.

use std::{
    collections::HashMap,
    fmt,
    path::{Path, PathBuf},
};

use super::{error::SyntaxError, hcl::layout::Lines, hcl1, hcl1::Value};
use crate::model::{
    address::{Address, Source, SourcePattern},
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

/// An installation method that provup cannot ask, such as `oci_mirror`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnreadMethod {
    pub name: String,
    pub file: PathBuf,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Origin {
    Direct,
    Filesystem(PathBuf),
    Network(String),
    Unread(UnreadMethod),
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
pub struct Installation {
    methods: Vec<Method>,
    dev_overrides: Vec<Address>,
}

impl Installation {
    fn origins(&self, address: &Address) -> impl Iterator<Item = &Origin> {
        self.methods.iter().filter(|method| method.matches(address)).map(|method| &method.origin)
    }

    pub fn is_direct(&self, address: &Address) -> bool {
        self.origins(address).any(|origin| *origin == Origin::Direct)
    }

    /// Whether `dev_overrides` names it, so that the engine runs a local build whatever is locked.
    pub fn is_overridden(&self, address: &Address) -> bool {
        self.dev_overrides.contains(address)
    }

    /// The first method that matches `address` and that provup cannot ask.
    pub fn unread_method(&self, address: &Address) -> Option<&UnreadMethod> {
        self.origins(address).find_map(|origin| if let Origin::Unread(method) = origin { Some(method) } else { None })
    }

    pub fn reaches_network(&self, address: &Address) -> bool {
        self.origins(address).any(|origin| !matches!(origin, Origin::Filesystem(_)))
    }

    pub fn network_mirrors(&self, address: &Address) -> impl Iterator<Item = &str> {
        self.origins(address)
            .filter_map(|origin| if let Origin::Network(url) = origin { Some(url.as_str()) } else { None })
    }

    pub fn filesystem_mirrors(&self) -> impl Iterator<Item = (&Path, &Method)> {
        self.methods.iter().filter_map(|method| {
            if let Origin::Filesystem(dir) = &method.origin { Some((dir.as_path(), method)) } else { None }
        })
    }

    /// Whether an engine that runs in `cwd` looks for `address` in `dir`.
    pub fn has_mirror_at(&self, dir: &Path, cwd: &Path, address: &Address) -> bool {
        self.filesystem_mirrors().any(|(path, method)| method.matches(address) && cwd.join(path) == dir)
    }

    fn read(block: &Value, file: &Path, text: &[u8], engine: Engine) -> Result<Self, SyntaxError> {
        let mut installation = Self::default();
        for entry in block.entries() {
            let error = |message: String| SyntaxError::at(text, entry.offset, message);
            // In JSON, several methods of one kind are a list.
            for body in entry.value.items() {
                let required = |name| body.text(name).ok_or_else(|| error(format!("this method has no `{name}`")));
                let patterns = |name| -> Result<Vec<SourcePattern>, SyntaxError> {
                    body.texts(name).into_iter().map(|pattern| pattern.to_owned().try_into().map_err(error)).collect()
                };
                let origin = match entry.key.as_str() {
                    "dev_overrides" => {
                        let sources = body.entries().into_iter().filter_map(|item| item.key.parse::<Source>().ok());
                        installation.dev_overrides.extend(sources.map(|source| source.on(engine)));
                        continue;
                    }
                    "direct" => Origin::Direct,
                    "filesystem_mirror" => Origin::Filesystem(required("path")?.into()),
                    "network_mirror" => Origin::Network(required("url")?.into()),
                    name => Origin::Unread(UnreadMethod {
                        name: name.to_owned(),
                        file: file.to_path_buf(),
                        line: Lines::new(text).point(entry.offset).line,
                    }),
                };
                let include = patterns("include")?;
                let exclude = patterns("exclude")?;
                installation.methods.push(Method { origin, engine, include, exclude });
            }
        }
        Ok(installation)
    }
}

/// The URLs of a host's registries, from a `host` block or from service discovery.
#[derive(Clone, Debug, Default, serde::Deserialize)]
pub struct Services {
    #[serde(rename = "providers.v1")]
    pub providers: Option<String>,
    #[serde(rename = "modules.v1")]
    pub modules: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct CliConfig {
    pub installation: Option<Installation>,
    pub tokens: HashMap<Host, Token>,
    pub hosts: HashMap<Host, Services>,
    /// The name and arguments of the `credentials_helper`.
    pub helper: Option<(String, Vec<String>)>,
    /// As it is written, with any `$VARIABLE` in it.
    pub plugin_cache_dir: Option<String>,
}

impl CliConfig {
    /// Adds one file. A later file wins over an earlier one, except for `plugin_cache_dir`.
    pub fn merge(&mut self, file: &Path, text: &[u8], engine: Engine) -> Result<(), SyntaxError> {
        let root = hcl1::parse(text)?;
        let labelled = |name| root.all(name).into_iter().flat_map(Value::entries);
        let host = |block: &hcl1::Entry| {
            let host = block.key.parse::<Host>();
            host.map_err(|_| SyntaxError::at(text, block.offset, "this block's label is not a host name"))
        };
        for block in labelled("credentials") {
            if let Some(token) = block.value.text("token") {
                self.tokens.insert(host(block)?, Token::new(token));
            }
        }
        for block in labelled("host") {
            let url = |id| block.value.all("services").into_iter().find_map(|all| all.text(id)).map(String::from);
            self.hosts.insert(host(block)?, Services { providers: url("providers.v1"), modules: url("modules.v1") });
        }
        for block in labelled("credentials_helper") {
            self.helper = Some((block.key.clone(), block.value.texts("args").into_iter().map(String::from).collect()));
        }
        for block in root.all("provider_installation") {
            self.installation = Some(Installation::read(block, file, text, engine)?);
        }
        if self.plugin_cache_dir.is_none() {
            self.plugin_cache_dir = root.text("plugin_cache_dir").filter(|dir| !dir.is_empty()).map(String::from);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(files: &[&str]) -> CliConfig {
        let mut config = CliConfig::default();
        files.iter().for_each(|text| config.merge("rc".as_ref(), text.as_bytes(), Engine::Tofu).unwrap());
        config
    }

    #[test]
    fn reads_native_and_json_files() {
        let native = r#"
            credentials "A.example.com" { token = "first" }
            host "a.example.com" { services = { "providers.v1" = "http://127.0.0.1:1/v1/" } }
            credentials_helper "vault" { args = ["--x", "y"] }
            plugin_cache_dir = "$HOME/first"
        "#;
        let json = r#"{"credentials": {"a.example.com": {"token": "second"}}, "plugin_cache_dir": "/later"}"#;
        let config = read(&[native, json]);
        let host = "a.example.com".parse().unwrap();
        assert_eq!(config.tokens[&host].reveal(), "second");
        assert_eq!(config.hosts[&host].providers.as_deref(), Some("http://127.0.0.1:1/v1/"));
        assert_eq!(config.helper, Some(("vault".into(), vec!["--x".into(), "y".into()])));
        assert_eq!(config.plugin_cache_dir.as_deref(), Some("$HOME/first"));
        assert!(!format!("{config:?}").contains("second"));
    }

    #[test]
    fn overrides_and_unread_methods_are_known_by_address() {
        let native = r#"provider_installation {
            dev_overrides { "Acme/Own" = "/build" }
            oci_mirror { repository_template = "example.com/${namespace}/${type}" include = ["acme/*"] }
            direct { exclude = ["acme/*"] }
        }"#;
        let json = r#"{"provider_installation": [{
            "dev_overrides": {"acme/own": "/build"},
            "oci_mirror": [{"include": ["acme/own"]}, {"include": ["acme/demo"]}],
            "direct": [{"exclude": ["acme/*"]}]
        }]}"#;
        let [own, demo, other] =
            ["acme/own", "acme/demo", "other/demo"].map(|text| text.parse::<Source>().unwrap().on(Engine::Tofu));
        for text in [native, json] {
            let installation = read(&[text]).installation.unwrap();
            assert!(installation.is_overridden(&own) && !installation.is_overridden(&demo));
            let expected = UnreadMethod { name: "oci_mirror".into(), file: "rc".into(), line: 3 };
            assert_eq!(installation.unread_method(&demo), Some(&expected));
            assert_eq!(installation.unread_method(&other), None);
            assert!(installation.is_direct(&other) && !installation.is_direct(&demo));
        }
    }
}
