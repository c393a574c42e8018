//! An expression that is parsed when it is first needed, one level at a time, and once for all threads.

use std::sync::{Arc, OnceLock};

use super::{
    blame::{Cause, Fault},
    budget::{Budget, MAX_SOURCE},
    json::Json,
    place::{File, Place},
    text::Text,
    value::Value,
};
use crate::{
    model::edit::Span,
    syntax::hcl::{
        literal::{Literal, Spelling},
        node::{Dialect, Item},
        shape::Shape,
        template::Element,
    },
};

/// Parsing a byte takes as much time and memory as making this many.
const PARSE_COST: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Native,
    /// A whole file of text with `${…}` in it.
    Template,
    /// JSON whose strings are templates.
    Json,
    /// JSON whose strings are as they are, as in a variable file.
    PlainJson,
}

pub struct Expression {
    pub(super) file: Arc<File>,
    pub(super) span: Span,
    syntax: Syntax,
    parsed: OnceLock<Box<Result<Parsed, Fault>>>,
}

pub(super) struct Parsed {
    pub form: Form,
    /// The expressions that `form` refers to by their spans, in the order of the text.
    pub inner: Vec<Expression>,
}

pub(super) enum Form {
    Constant(Value),
    /// The same as the one inner expression.
    Alias,
    /// Of the inner expressions.
    Tuple,
    Object(Vec<Item>),
    Template(Vec<Element>),
    /// The spans in `tree` count from `start`.
    Tree {
        tree: Box<hcl::edit::expr::Expression>,
        start: usize,
    },
}

impl Parsed {
    pub fn inner_at(&self, start: usize) -> Result<&Expression, Fault> {
        let found = self.inner.binary_search_by_key(&start, |inner| inner.span.start);
        found.map(|index| &self.inner[index]).map_err(|_| not_parsed("its parts cannot be told apart"))
    }
}

fn not_parsed(reason: &str) -> Fault {
    Fault::new(Cause::Unsupported, format!("the expression cannot be read: {reason}"))
}

impl Expression {
    pub(super) fn with_syntax(file: &Arc<File>, span: Span, syntax: Syntax) -> Self {
        Self { file: file.clone(), span, syntax, parsed: OnceLock::new() }
    }

    pub(super) fn new(file: &Arc<File>, span: Span) -> Self {
        let syntax = if file.dialect() == Dialect::Json { Syntax::Json } else { Syntax::Native };
        Self::with_syntax(file, span, syntax)
    }

    pub(super) fn whole(file: &Arc<File>, syntax: Syntax) -> Self {
        Self::with_syntax(file, file.whole(), syntax)
    }

    pub fn place(&self) -> Place {
        self.file.place(self.span)
    }

    pub(super) fn parsed(&self, budget: &Budget) -> Result<&Parsed, Fault> {
        if self.parsed.get().is_none() {
            let length = self.span.end - self.span.start;
            if length > MAX_SOURCE {
                return Err(Fault::new(Cause::Limit, "the expression is longer than the limit of 4 MiB"));
            }
            budget.spend(length * PARSE_COST)?;
        }
        self.parsed.get_or_init(|| Box::new(self.parse())).as_ref().as_ref().map_err(Fault::clone)
    }

    fn parse(&self) -> Result<Parsed, Fault> {
        let shape = match self.syntax {
            Syntax::Native => Shape::of_expression(self.file.text(), self.span),
            Syntax::Template => Shape::of_template_file(self.file.text()),
            Syntax::Json | Syntax::PlainJson => return self.parse_json(),
        };
        Ok(match shape.map_err(not_parsed)? {
            Shape::Object(items) => self.object(items),
            Shape::Tree { tree, start, inner } => self.holding(Form::Tree { tree, start }, inner),
            Shape::Template(template) => match &template.elements[..] {
                [Element::Literal(literal)] => self.constant(Value::Text(Text::written(&self.file, literal))),
                // `"${x}"` is `x`, whatever its type.
                [Element::Interpolation(_)] => self.holding(Form::Alias, template.expressions),
                _ => self.holding(Form::Template(template.elements), template.expressions),
            },
        })
    }

    fn parse_json(&self) -> Result<Parsed, Fault> {
        Ok(match Json::at(self.file.text(), self.span).ok_or_else(|| not_parsed("it is not valid JSON"))? {
            Json::Null => self.constant(Value::Null),
            Json::Bool(bool) => self.constant(Value::Bool(bool)),
            Json::Number(number) => self.constant(Value::from_number(number)?),
            Json::Array(elements) => self.holding(Form::Tuple, elements),
            Json::Object(items) => self.object(items),
            Json::String(text) if self.syntax == Syntax::Json && (text.contains("${") || text.contains("%{")) => {
                let template = Self::whole(&File::decoded(&text, &self.place()), Syntax::Template);
                Parsed { form: Form::Alias, inner: vec![template] }
            }
            Json::String(text) => self.constant(self.json_literal().map_or_else(|| text.into(), Value::Text)),
        })
    }

    /// `None` if it has an escape that only JSON knows.
    fn json_literal(&self) -> Option<Text> {
        let raw = str::from_utf8(&self.file.text()[self.span]).ok()?.strip_prefix('"')?.strip_suffix('"')?;
        let mut literal = Literal::new(Spelling::Json);
        literal.push(raw, self.span.start + 1)?;
        Some(Text::written(&self.file, &Arc::new(literal)))
    }

    fn constant(&self, value: Value) -> Parsed {
        self.holding(Form::Constant(value), Vec::new())
    }

    fn object(&self, items: Vec<Item>) -> Parsed {
        let inner = items.iter().flat_map(|item| [item.key, item.value]).collect();
        self.holding(Form::Object(items), inner)
    }

    fn holding(&self, form: Form, inner: Vec<Span>) -> Parsed {
        let syntax = if self.syntax == Syntax::Template { Syntax::Native } else { self.syntax };
        Parsed { form, inner: inner.into_iter().map(|span| Self::with_syntax(&self.file, span, syntax)).collect() }
    }
}
