//! The resources, data sources and provider blocks of one module, with its override files merged in.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    model::{edit::Span, schema::PROVIDER},
    syntax::hcl::{
        blocks::{Body, Item},
        expr::Kind,
        parsed::Parsed,
        snippet::Snippet,
    },
};

/// One block of a subject. There are more only in override files.
pub struct Part<'a> {
    pub number: usize,
    pub file: &'a Parsed,
    pub item: &'a Item,
    pub body: &'a Body,
    pub is_override: bool,
}

/// Something whose body a provider's schema describes.
pub struct Subject<'a> {
    /// As a schema names it: `aws_vpc`, `data.aws_vpc` or `provider`.
    pub kind: String,
    pub name: String,
    /// The local name of its provider.
    pub provider: String,
    pub parts: Vec<Part<'a>>,
}

pub struct Index<'a> {
    pub files: &'a [Arc<Parsed>],
    pub subjects: Vec<Subject<'a>>,
    numbers: BTreeMap<(String, String), usize>,
    locals: BTreeMap<&'a str, (&'a Parsed, Span)>,
    counts: fn(&Item) -> bool,
}

impl<'a> Subject<'a> {
    pub fn is_provider(&self) -> bool {
        self.kind == PROVIDER
    }

    pub fn is_managed(&self) -> bool {
        !self.is_provider() && !self.kind.contains('.')
    }

    pub fn address(&self) -> String {
        format!("{}.{}", self.kind, self.name)
    }

    /// The argument that counts, from the last part that has it.
    pub fn argument(&self, name: &str) -> Option<(&'a Parsed, Span)> {
        self.parts.iter().rev().find_map(|part| Some((part.file, part.body.get(name)?.node.value)))
    }

    /// The expression of the `argument`.
    pub fn value(&self, name: &str) -> Option<Snippet> {
        let (file, span) = self.argument(name)?;
        file.snippet(span)
    }

    /// Whether it has `count` or `for_each`.
    pub fn is_repeated(&self) -> bool {
        !self.is_provider() && self.argument("count").or(self.argument("for_each")).is_some()
    }

    /// Whether the engine reads this name in its top body, and the provider does not.
    pub fn is_meta(&self, name: &str) -> bool {
        match self.is_provider() {
            true => matches!(name, "alias" | "version" | "for_each"),
            false => matches!(
                name,
                "count" | "for_each" | "provider" | "depends_on" | "lifecycle" | "provisioner" | "connection"
            ),
        }
    }

    fn chosen_provider(&self) -> Option<String> {
        let (file, span) = self.argument("provider").filter(|_| !self.is_provider())?;
        let written = file.addresses(span)?;
        let reference = if written.is_literal() { file.unquoted(span)? } else { written };
        let Kind::Reference(name, _) = reference.bare().kind else { return None };
        Some(file.code(name).to_lowercase())
    }
}

impl<'a> Index<'a> {
    /// Override files come last in `files`, from the number `overrides` on.
    pub fn new(files: &'a [Arc<Parsed>], overrides: usize) -> Self {
        Self::of(files, overrides, |item| item.name != "module")
    }

    fn of(files: &'a [Arc<Parsed>], overrides: usize, counts: fn(&Item) -> bool) -> Self {
        let mut index = Self { files, subjects: Vec::new(), numbers: BTreeMap::new(), locals: BTreeMap::new(), counts };
        for (number, file) in files.iter().enumerate() {
            for top in &file.items {
                let locals = top.bodies.iter().filter(|_| top.name == "locals").flat_map(|body| &body.items);
                index.locals.extend(locals.map(|item| (item.name.as_str(), (&**file, item.node.value))));
                let scoped = top.bodies.iter().filter(|_| top.name == "check").flat_map(|body| body.named("data"));
                for item in [top].into_iter().chain(scoped).filter(|item| counts(item)) {
                    if let Some(body) = item.bodies.first() {
                        index.add(Part { number, file, item, body, is_override: number >= overrides });
                    }
                }
            }
        }
        for subject in &mut index.subjects {
            if let Some(chosen) = subject.chosen_provider() {
                subject.provider = chosen;
            }
        }
        index
    }

    /// The module calls in place of what providers describe, so that the references to their outputs can be found.
    pub fn of_calls(files: &'a [Arc<Parsed>], overrides: usize) -> Self {
        Self::of(files, overrides, |item| item.name == "module")
    }

    /// The same kinds of subject in another module.
    pub(super) fn alike(&self, files: &'a [Arc<Parsed>], overrides: usize) -> Self {
        Self::of(files, overrides, self.counts)
    }

    fn add(&mut self, part: Part<'a>) {
        let Some((kind, name)) = identity(part.file, part.item) else { return };
        let provider = match &part.item.labels[0] {
            label if kind == PROVIDER => label.to_lowercase(),
            label => label.split('_').next().unwrap_or_default().to_lowercase(),
        };
        match self.find(&kind, &name).filter(|_| part.is_override) {
            Some(number) => self.subjects[number].parts.push(part),
            None => {
                self.numbers.insert((kind.clone(), name.clone()), self.subjects.len());
                self.subjects.push(Subject { kind, name, provider, parts: vec![part] });
            }
        }
    }

    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Subject<'a>> {
        let from_first = self.numbers.range((kind.to_owned(), String::new())..);
        from_first.take_while(move |((other, _), _)| other == kind).map(|(_, &number)| &self.subjects[number])
    }

    /// The expression of a local value.
    pub fn local(&self, name: &str) -> Option<Snippet> {
        let (file, span) = self.locals.get(name)?;
        file.snippet(*span)
    }

    pub fn is_in_a_local(&self, file: usize, span: Span) -> bool {
        let blocks = self.files[file].items.iter().filter(|item| item.name == "locals");
        blocks.flat_map(|item| &item.bodies).any(|body| body.braces.contains(span))
    }

    pub fn find(&self, kind: &str, name: &str) -> Option<usize> {
        self.numbers.get(&(kind.to_owned(), name.to_owned())).copied()
    }
}

fn identity(file: &Parsed, item: &Item) -> Option<(String, String)> {
    Some(match (item.name.as_str(), &item.labels[..]) {
        ("resource", [kind, name]) => (kind.clone(), name.clone()),
        (mode @ ("data" | "ephemeral"), [kind, name]) => (format!("{mode}.{kind}"), name.clone()),
        ("module", [name]) => (item.name.clone(), name.clone()),
        ("provider", [name]) => {
            let alias = item.bodies.first()?.get("alias").map(|alias| file.code(alias.node.value));
            (PROVIDER.to_owned(), format!("{name}.{}", alias.unwrap_or_default()))
        }
        _ => return None,
    })
}
