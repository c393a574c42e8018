//! What one configuration file says about providers, modules and its backend.

use std::{borrow::Cow, collections::HashSet};

use super::{
    error::SyntaxError,
    hcl::{
        document::{Body, Document, Element},
        layout::{Lines, Style},
        node::{Dialect, Item, Node},
    },
    ignore,
    ignore::Ignore,
    outdated,
    outdated::Outdated,
};
use crate::model::{edit::Span, location::Region};

/// A constant value and where it is written.
#[derive(Clone, Debug)]
pub struct Literal {
    /// `None` if the expression is not a constant string or number.
    pub text: Option<String>,
    pub is_number: bool,
    pub span: Span,
    pub region: Region,
}

impl Literal {
    /// Empty if it is no constant.
    pub fn as_text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }
}

/// One entry of a `required_providers` block.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub region: Region,
    pub node: Node,
    /// `None` for the shorthand `name = "constraint"`.
    pub items: Option<Vec<Item>>,
    pub source: Option<Literal>,
    pub version: Option<Literal>,
    pub has_aliases: bool,
    /// A key that 1.x rejects, most likely a misspelt one.
    pub unknown_key: Option<String>,
}

#[derive(Clone, Debug)]
pub struct RequirementsBlock {
    pub region: Region,
    pub node: Node,
    /// The `terraform` block around it.
    pub parent: Node,
    pub entries: Vec<Entry>,
}

/// `version` in a `provider` block.
#[derive(Clone, Debug)]
pub struct BlockVersion {
    pub name: String,
    pub alias: Option<String>,
    pub argument: Node,
    pub version: Literal,
}

#[derive(Clone, Debug)]
pub struct ProviderBlock {
    pub name: String,
    pub alias: Option<String>,
    pub region: Region,
    /// Whether it has nothing but an alias.
    pub is_empty: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum UseKind {
    Entry,
    ProviderBlock,
    Resource,
    Data,
    Ephemeral,
    Action,
    Import,
    Function,
    /// Named on the right of a `providers` map.
    Passed,
    /// Named on the left of a caller's `providers` map.
    Handed,
}

#[derive(Clone, Debug)]
pub struct Use {
    pub name: String,
    pub kind: UseKind,
    pub region: Region,
    /// `TYPE.NAME`, by which overrides and imports refer to a resource.
    pub resource: String,
    /// Whether a `provider` argument gave the name, not the type's prefix.
    pub chosen: bool,
}

/// One `child = parent` of a `providers` map, without aliases.
#[derive(Clone, Debug)]
pub struct PassedProvider {
    pub child: String,
    pub parent: String,
    pub region: Region,
}

#[derive(Clone, Debug)]
pub struct ModuleCall {
    pub name: String,
    pub region: Region,
    pub source: Option<Literal>,
    pub version: Option<Literal>,
    pub providers: Option<Vec<PassedProvider>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Backend {
    Local { path: Option<String>, workspace_dir: Option<String> },
    Remote(String),
}

/// A `backend` block as it is written.
#[derive(Clone, Debug)]
pub struct BackendBlock {
    pub dialect: Dialect,
    pub kind: String,
    /// The braces and all between them.
    pub body: Vec<u8>,
    /// Each setting, with its value if that is a plain one.
    pub settings: Vec<(String, Option<String>)>,
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub terraform_blocks: Vec<Node>,
    pub requirements: Vec<RequirementsBlock>,
    pub required_versions: Vec<Literal>,
    pub block_versions: Vec<BlockVersion>,
    pub provider_blocks: Vec<ProviderBlock>,
    pub uses: Vec<Use>,
    pub calls: Vec<ModuleCall>,
    /// The modules that a test file runs, each under the name of its `run` block.
    pub test_calls: Vec<ModuleCall>,
    /// Whether it has a block that only OpenTofu knows.
    pub is_for_tofu: bool,
    pub backend: Option<Backend>,
    pub backend_block: Option<Box<BackendBlock>>,
    /// The first form that only Terraform 0.11 accepts.
    pub legacy: Option<SyntaxError>,
    /// What 0.12 ran and 1.x rejects.
    pub outdated: Vec<(Region, Outdated)>,
    pub style: Style,
    pub ignores: Vec<Ignore>,
}

impl Config {
    pub fn parse(text: &[u8], dialect: Dialect) -> Result<Self, SyntaxError> {
        let document = Document::parse(text, dialect)?;
        let nested = match dialect {
            Dialect::Native => document.root().find_map(|mut block| block.body.next()),
            Dialect::Json => document.root().next(),
        };
        let config = Self {
            legacy: document.legacy.clone(),
            ignores: ignore::find(&document),
            style: Style::of(text, nested.map(|element| element.node.key.start)),
            ..Self::default()
        };
        let mut reader = Reader { document: &document, lines: Lines::new(text), config };
        reader.config.is_for_tofu = document
            .root()
            .any(|element| element.name() == "language" && (element.node.is_block || dialect == Dialect::Json));
        for block in document.root().filter(|element| element.node.is_block) {
            reader.block(block)?;
        }
        for &name in &document.provider_calls {
            reader.add_use(document.word(name).into(), UseKind::Function, name, String::new(), true);
        }
        let found = outdated::find_in_outline(&document, &reader.config.style)?;
        reader.config.outdated =
            found.iter().map(|found| (reader.lines.region(found.span), found.outdated())).collect();
        Ok(reader.config)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.requirements.iter().flat_map(|block| &block.entries)
    }
}

struct Reader<'a> {
    document: &'a Document<'a>,
    lines: Lines<'a>,
    config: Config,
}

impl Reader<'_> {
    fn block(&mut self, block: Element) -> Result<(), SyntaxError> {
        match &*block.name() {
            "resource" => self.resource(block, UseKind::Resource)?,
            "data" => self.resource(block, UseKind::Data)?,
            "ephemeral" => self.resource(block, UseKind::Ephemeral)?,
            "action" => self.resource(block, UseKind::Action)?,
            "check" => block.body.blocks("data").try_for_each(|data| self.resource(data, UseKind::Data))?,
            "run" => {
                for module in block.body.blocks("module") {
                    let call = self.call(block, module.body)?;
                    self.config.test_calls.push(call);
                }
            }
            "import" => self.import(block),
            "provider" => self.provider(block)?,
            "module" => {
                let call = self.call(block, block.body)?;
                self.config.calls.push(call);
            }
            "terraform" => self.terraform(block)?,
            _ => {}
        }
        Ok(())
    }

    fn label(&self, block: Element, index: usize) -> Result<String, SyntaxError> {
        self.borrowed_label(block, index).map(String::from)
    }

    fn borrowed_label<'d>(&self, block: Element<'d>, index: usize) -> Result<Cow<'d, str>, SyntaxError> {
        let missing =
            || self.document.error(block.node.key.start, format!("this `{}` block lacks a label", block.name()));
        block.label(index).ok_or_else(missing)
    }

    fn literal(&mut self, span: Span) -> Literal {
        let number = number_as_text(&self.document.text[span]);
        Literal {
            is_number: number.is_some(),
            text: number
                .or_else(|| self.document.string(span).map(|text| text.trim_end_matches(['\r', '\n']).to_owned())),
            span,
            region: self.lines.region(span),
        }
    }

    /// The local name in `NAME`, `NAME.ALIAS` or `NAME.ALIAS[key]`, quoted or not.
    fn provider_name(&self, span: Span) -> String {
        let text = self.document.string(span).unwrap_or_else(|| String::from_utf8_lossy(&self.document.text[span]));
        let text = text.trim_start_matches(|c: char| "(\"${".contains(c) || c.is_whitespace());
        text.split(|c: char| ".[)}\"/#".contains(c) || c.is_whitespace()).next().unwrap_or_default().to_owned()
    }

    fn add_use(&mut self, name: String, kind: UseKind, at: Span, resource: String, chosen: bool) {
        let region = self.lines.region(at);
        self.config.uses.push(Use { name, kind, region, resource, chosen });
    }

    /// Records the provider that `body` chooses, or else the one that the resource's type implies.
    fn add_resource(&mut self, body: Body, kind: UseKind, at: Span, resource: String) {
        match body.argument("provider") {
            Some(chosen) => {
                self.add_use(self.provider_name(chosen.node.value), kind, chosen.node.value, resource, true)
            }
            None => {
                let prefix = resource.split(['_', '.']).next().unwrap_or_default().to_lowercase();
                self.add_use(prefix, kind, at, resource, false);
            }
        }
    }

    fn resource(&mut self, block: Element, kind: UseKind) -> Result<(), SyntaxError> {
        let resource = [&*self.borrowed_label(block, 0)?, ".", &self.borrowed_label(block, 1)?].concat();
        self.add_resource(block.body, kind, block.node.labels[0].unwrap_or_default(), resource);
        Ok(())
    }

    fn import(&mut self, block: Element) {
        let Some(to) = block.body.argument("to") else { return };
        let target = self.document.word(to.node.value);
        if !target.starts_with("module.") {
            let resource = target.split('[').next().unwrap_or_default().to_owned();
            self.add_resource(block.body, UseKind::Import, to.node.value, resource);
        }
    }

    fn provider(&mut self, block: Element) -> Result<(), SyntaxError> {
        let name = self.label(block, 0)?;
        let label = block.node.labels[0].unwrap_or_default();
        self.add_use(name.clone(), UseKind::ProviderBlock, label, String::new(), true);
        let alias = block.body.string("alias").map(String::from);
        if let Some(argument) = block.body.argument("version") {
            let version = self.literal(argument.node.value);
            let name = name.clone();
            let alias = alias.clone();
            self.config.block_versions.push(BlockVersion { name, alias, argument: *argument.node, version });
        }
        let mut settings = block.body;
        let is_empty = settings.all(|setting| matches!(&*setting.name(), "alias" | "//"));
        self.config.provider_blocks.push(ProviderBlock { name, alias, region: self.lines.region(label), is_empty });
        Ok(())
    }

    /// `named` is the block with the label, and `body` holds the arguments.
    fn call(&mut self, named: Element, body: Body) -> Result<ModuleCall, SyntaxError> {
        let name = self.label(named, 0)?;
        let region = self.lines.region(named.node.labels[0].unwrap_or_default());
        let source = body.argument("source").map(|source| self.literal(source.node.value));
        let version = body.argument("version").map(|version| self.literal(version.node.value));
        // 0.11 also took the map as a block.
        let map = body.argument("providers").or_else(|| body.blocks("providers").next());
        let providers = map.and_then(|map| self.document.items(map.node.value)).map(|items| {
            let passed = |item: Item| PassedProvider {
                child: self.provider_name(item.key),
                parent: self.provider_name(item.value),
                region: self.lines.region(item.key),
            };
            items.into_iter().map(passed).collect()
        });
        Ok(ModuleCall { name, region, source, version, providers })
    }

    fn terraform(&mut self, block: Element) -> Result<(), SyntaxError> {
        self.config.terraform_blocks.push(*block.node);
        for element in block.body {
            match (&*element.name(), element.node.is_block) {
                ("required_version", false) => {
                    let literal = self.literal(element.node.value);
                    self.config.required_versions.push(literal);
                }
                ("required_providers", true) => self.requirements(element, *block.node)?,
                ("required_providers", false) => {
                    return Err(self
                        .document
                        .error(element.node.key.start, "`required_providers` is a block and takes no `=`"));
                }
                ("encryption", true) => self.config.is_for_tofu = true,
                ("cloud", true) => self.config.backend = Some(Backend::Remote("cloud".to_owned())),
                ("backend", true) => {
                    let setting = |name| element.body.string(name).map(String::from);
                    let document = self.document;
                    let kind = self.label(element, 0)?;
                    let plain = |span: Span| match &document.text[span] {
                        bare @ (b"true" | b"false" | [b'0'..=b'9', ..]) => String::from_utf8(bare.to_vec()).ok(),
                        _ => document.string(span).map(String::from),
                    };
                    let settings = element.body.map(|item| (item.name().into(), plain(item.node.value))).collect();
                    let body = document.text[element.node.value].to_vec();
                    self.config.backend_block =
                        Some(Box::new(BackendBlock { dialect: document.dialect, kind: kind.clone(), body, settings }));
                    self.config.backend = Some(match kind {
                        kind if kind == "local" => {
                            Backend::Local { path: setting("path"), workspace_dir: setting("workspace_dir") }
                        }
                        kind => Backend::Remote(kind),
                    });
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn requirements(&mut self, block: Element, parent: Node) -> Result<(), SyntaxError> {
        let region = self.lines.region(block.node.key);
        let mut entries = Vec::new();
        let mut seen = HashSet::new();
        for element in block.body {
            let name = element.name();
            let node = *element.node;
            if node.is_block {
                return Err(self
                    .document
                    .error(node.key.start, format!("the entry `{name}` needs an `=` before its value")));
            }
            if !seen.insert(name.clone()) {
                return Err(self.document.error(node.key.start, format!("`{name}` stands twice in this block")));
            }
            let region = self.lines.region(node.key);
            let items = self.document.items(node.value);
            let find = |key| self.document.item(items.as_deref()?, key).map(|item| item.value);
            let source = find("source");
            let has_aliases = find("configuration_aliases").is_some();
            let mut keys = items.iter().flatten().map(|item| self.document.word(item.key));
            let unknown_key =
                keys.find(|key| !["source", "version", "configuration_aliases"].contains(&&**key)).map(String::from);
            let version = if items.is_some() { find("version") } else { Some(node.value) };
            let source = source.map(|span| self.literal(span));
            let version = version.map(|span| self.literal(span));
            entries.push(Entry { name: name.into(), region, node, items, source, version, has_aliases, unknown_key });
        }
        self.config.requirements.push(RequirementsBlock { region, node: *block.node, parent, entries });
        Ok(())
    }
}

/// A number as the engine turns it into text: `2.10` is `2.1`.
fn number_as_text(text: &[u8]) -> Option<String> {
    let number: f64 = str::from_utf8(text).ok()?.parse().ok()?;
    text.first()?.is_ascii_digit().then(|| number.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uses(text: &str, dialect: Dialect) -> Vec<String> {
        Config::parse(text.as_bytes(), dialect).unwrap().uses.into_iter().map(|used| used.name).collect()
    }

    #[test]
    fn every_construct_gives_its_local_name() {
        let text = r#"
            resource "Foo_x" "a" {}
            data "google-beta_x" "a" {}
            resource "a_x" "b" { provider = "quoted.alias" }
            resource "a_x" "c" { provider = keyed.alias[each.key] }
            ephemeral "eph_x" "a" {}
            action "act_x" "a" {}
            check "c" {
              data "http" "a" {}
            }
            import { to = imp_x.a["k"] }
            import { to = module.m.other_x.a }
            removed { from = gone_x.a }
            provider bare {}
            output "o" { value = "${provider::time::rfc3339_parse("x")}" }
        "#;
        let expected = ["foo", "google-beta", "quoted", "keyed", "eph", "act", "http", "imp", "bare", "time"];
        assert_eq!(uses(text, Dialect::Native), expected);
    }

    #[test]
    fn json_blocks_may_be_arrays_at_any_level() {
        let text = r#"[{"resource": [{"//": "c", "a_x": [{"one": [{"provider": "baz.x"}], "two": {}}]}]},
                       {"provider": {"p": [{}, {"alias": "b"}]}, "locals": {"v": "${provider::f::g()}"}}]"#;
        assert_eq!(uses(text, Dialect::Json), ["baz", "a", "p", "p", "f"]);
    }

    #[test]
    fn broken_syntax_is_an_error_at_its_line() {
        for (text, line) in [
            ("a = 1\nb =\n", 2),
            ("a = 1 +\n2\n", 1),
            ("\nx {\n", 2),
            ("}\n", 1),
            ("a = [1 2]\n", 1),
            ("a = \"open\nb = 1\n", 1),
            ("\na = <<EOT\ntext\n", 2),
            ("a = \"\\d\"\n", 1),
            ("a = \u{201c}x\u{201d}\n", 1),
            ("a = x ? 1\n", 1),
            ("/* open\n", 1),
            ("resource \"a\" {}\n", 1),
        ] {
            let error = Config::parse(text.as_bytes(), Dialect::Native).expect_err(text);
            assert_eq!(error.region.line, line, "{text}");
        }
    }

    #[test]
    fn deep_nesting_is_refused_without_overflow() {
        for opener in ["[", "(", "{a=", "\"${", "f(", "a["] {
            let text = format!("a = {}", opener.repeat(200_000));
            let error = Config::parse(text.as_bytes(), Dialect::Native).unwrap_err();
            assert!(error.message.contains("256 levels"), "{opener}");
        }
        assert!(Config::parse("x {\n".repeat(200_000).as_bytes(), Dialect::Native).is_err());
        assert!(Config::parse("[".repeat(200_000).as_bytes(), Dialect::Json).is_err());
        for long in ["!".repeat(200_000) + "1", "1 + ".repeat(200_000) + "1", "(".repeat(200) + "1" + &")".repeat(200)]
        {
            let text = format!("terraform {{\n required_version = {long}\n}}");
            assert_eq!(Config::parse(text.as_bytes(), Dialect::Native).unwrap().required_versions[0].text, None);
        }
    }
}
