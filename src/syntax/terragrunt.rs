//! What a Terragrunt file does to the module it runs: its source, includes and generated files.

use std::{
    cell::Cell,
    path::{Path, PathBuf},
};

use hcl::edit::expr::{Expression, TraversalOperator};

use super::{
    error::SyntaxError,
    hcl::{document::Document, layout, layout::Lines, node::Dialect, value},
};
use crate::model::{edit::Span, location::Region};

/// The answers to Terragrunt's path functions.
pub struct Context<'a> {
    /// The directory of the unit's `terragrunt.hcl`.
    pub unit: &'a Path,
    /// The directory of the file being read, which may be an included one.
    pub own: &'a Path,
    pub repository: Option<&'a Path>,
    pub find_in_parents: &'a dyn Fn(&str) -> Option<PathBuf>,
    pub read: &'a dyn Fn(&Path) -> Option<String>,
}

#[derive(Clone, Debug)]
pub struct Generate {
    pub name: String,
    pub region: Region,
    pub path: Option<String>,
    pub contents: Vec<u8>,
    pub keeps_existing: bool,
}

#[derive(Debug, Default)]
pub struct Unit {
    /// `Some(None)` is a source that cannot be worked out without Terragrunt.
    pub source: Option<Option<String>>,
    pub includes: Vec<String>,
    pub generates: Vec<Generate>,
    pub has_remote_state: bool,
}

pub fn parse(text: &[u8], dialect: Dialect, context: &Context) -> Result<Unit, SyntaxError> {
    let document = Document::parse(text, dialect)?;
    let reader = Reader { document: &document, context, budget: Cell::new(0) };
    let mut unit = Unit::default();
    for element in document.root() {
        let argument = |name: &str| element.body.argument(name).map(|argument| argument.node.value);
        match (&*element.name(), element.node.is_block) {
            ("terraform", true) => unit.source = argument("source").map(|span| reader.string(span)),
            ("include", true) => unit.includes.extend(argument("path").and_then(|span| reader.string(span))),
            ("remote_state", _) => unit.has_remote_state = true,
            ("generate", true) => {
                let name = element.label(0).unwrap_or_default();
                unit.generates.extend(reader.generate(&name, element.node.key, &argument));
            }
            ("generate", false) => {
                for block in document.items(element.node.value).unwrap_or_default() {
                    let items = document.items(block.value).unwrap_or_default();
                    let argument = |name: &str| document.item(&items, name).map(|item| item.value);
                    unit.generates.extend(reader.generate(&document.word(block.key), block.key, &argument));
                }
            }
            _ => {}
        }
    }
    Ok(unit)
}

struct Reader<'a> {
    document: &'a Document<'a>,
    context: &'a Context<'a>,
    /// How many more locals one value may look up, since they can refer to each other.
    budget: Cell<u8>,
}

impl Reader<'_> {
    fn generate(&self, name: &str, at: Span, argument: &dyn Fn(&str) -> Option<Span>) -> Option<Generate> {
        let text = self.document.text;
        if argument("disable").is_some_and(|span| &text[span] == b"true") {
            return None;
        }
        let span = argument("contents")?;
        // Where the template cannot be evaluated, its own text still shows what it declares.
        let raw = match text[span].starts_with(b"<<") {
            true => Span::new(layout::next_line(text, span.start), layout::line_start(text, span.end)),
            false => span,
        };
        Some(Generate {
            name: name.to_owned(),
            region: Lines::new(text).region(at),
            path: argument("path").and_then(|span| self.string(span)),
            contents: self.string(span).map_or_else(|| text[raw].to_vec(), String::into_bytes),
            keeps_existing: argument("if_exists").and_then(|span| self.string(span)).as_deref() == Some("skip"),
        })
    }

    fn string(&self, span: Span) -> Option<String> {
        self.budget.set(16);
        self.value(span)
    }

    fn value(&self, span: Span) -> Option<String> {
        match self.document.dialect {
            Dialect::Native => self.evaluate(&value::parse(&self.document.text[span])?),
            Dialect::Json => self.document.string(span).map(String::from),
        }
    }

    fn evaluate(&self, expression: &Expression) -> Option<String> {
        value::evaluate(expression, &|inner| match inner {
            Expression::FuncCall(call) => {
                let arguments: Option<Vec<_>> = call.args.iter().map(|argument| self.evaluate(argument)).collect();
                self.call(&call.name.name, &arguments?)
            }
            Expression::Traversal(path) if path.expr.as_variable().is_some_and(|root| root.as_str() == "local") => {
                let [step] = &path.operators[..] else { return None };
                let TraversalOperator::GetAttr(name) = step.value() else { return None };
                self.budget.set(self.budget.get().checked_sub(1)?);
                let local = self.document.root().blocks("locals").find_map(|locals| locals.body.argument(name))?;
                self.value(local.node.value)
            }
            _ => None,
        })
    }

    fn call(&self, function: &str, arguments: &[String]) -> Option<String> {
        let Context { unit, own, repository, find_in_parents, read } = self.context;
        let path = match (function, arguments) {
            ("get_terragrunt_dir" | "get_original_terragrunt_dir", []) => unit.to_path_buf(),
            ("get_parent_terragrunt_dir", _) => own.to_path_buf(),
            ("get_repo_root", []) => (*repository)?.to_path_buf(),
            ("get_path_to_repo_root", []) => pathdiff::diff_paths((*repository)?, unit)?,
            ("path_relative_to_include", _) => pathdiff::diff_paths(unit, own)?,
            ("path_relative_from_include", _) => pathdiff::diff_paths(own, unit)?,
            ("find_in_parent_folders", []) => find_in_parents("terragrunt.hcl")?,
            ("find_in_parent_folders", [name, ..]) => find_in_parents(name)?,
            ("dirname", [path]) => Path::new(path).parent()?.to_path_buf(),
            ("file", [path]) => return read(&own.join(path)),
            _ => return None,
        };
        path.to_str().map(String::from)
    }
}
