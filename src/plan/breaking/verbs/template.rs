//! Fills a recipe's template from the code. What is literal is folded, and null stays null.

use std::rc::Rc;

use serde_json::Value;

use super::{
    expression::{UNREADABLE, calls, literal, parse, unless_null},
    look_up::{Resolved, look_up},
    other_resources,
    other_resources::{DataSource, SIBLING},
};
use crate::{
    meaning,
    meaning::{At, Known, simplified},
    plan::{breaking::site::Site, edit::patch::Obstacle},
    syntax::hcl::{
        blocks::Body,
        expr::{Expr, Kind},
        snippet::{Free, Snippet},
    },
};

/// What `value` stands for.
#[derive(Clone)]
pub enum Input<'a> {
    Expression(Snippet),
    Block(&'a Body),
}

/// What the names of a template stand for at one site.
#[derive(Clone)]
pub struct TemplateNames<'a> {
    pub site: &'a Site<'a>,
    pub value: Input<'a>,
    pub key: Option<Snippet>,
    /// `self`
    pub this: Option<Snippet>,
    /// Whether the old version required the value, so that it cannot be null.
    pub is_required: bool,
}

/// A template with the code put into it.
#[derive(Clone)]
pub struct Filled {
    pub value: Snippet,
    pub guard: Option<NullGuard>,
}

/// The parts of `INPUT == null ? null : UNGUARDED`.
#[derive(Clone)]
pub struct NullGuard {
    pub input: Snippet,
    pub unguarded: Snippet,
}

impl From<Snippet> for Filled {
    fn from(value: Snippet) -> Self {
        Self { value, guard: None }
    }
}

/// When a row's `when` holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    /// Whatever the module's inputs are.
    Always,
    Never,
    /// With inputs that the module gets today.
    Today,
    NotToday,
    Unknown,
}

impl<'a> TemplateNames<'a> {
    /// `value` is the site's argument or its one block, or else null.
    pub fn new(site: &'a Site<'a>) -> Self {
        let block = site.items.first().and_then(|item| item.bodies.first()).map(Input::Block);
        let value = block.unwrap_or_else(|| Input::Expression(site.value().unwrap_or_else(Snippet::null)));
        Self { site, value, key: None, this: None, is_required: false }
    }

    /// Inside the block that `value` is, since its arguments may use its iterator.
    fn scope(&self) -> At {
        match self.value {
            Input::Block(body) => At { offset: body.braces.start, ..self.site.scope() },
            Input::Expression(_) => self.site.scope(),
        }
    }

    fn possible(&self, snippet: &Snippet) -> Rc<Known> {
        self.site.values.possible(self.scope(), snippet)
    }

    fn arriving(&self, snippet: &Snippet) -> Rc<Known> {
        self.site.values.arriving(self.scope(), snippet)
    }

    fn resolve(&self, free: &Free) -> Result<Resolved, Obstacle> {
        let file = self.site.file();
        let first_name = free.steps.first().copied().flatten();
        let whole = |code: Option<Snippet>| match code {
            Some(code) => Ok(Resolved { steps: 0, code }),
            None => Err(format!("the recipe cannot use `{}` here", free.name).into()),
        };
        match (free.name, &self.value) {
            ("value", Input::Expression(value)) if value.is_null() => {
                Ok(Resolved { steps: free.steps.len(), code: value.clone() })
            }
            ("value", Input::Expression(value)) => match first_name.and_then(|name| attribute(value, name)) {
                Some(code) => Ok(Resolved { steps: 1, code }),
                None => whole(Some(value.clone())),
            },
            ("value", Input::Block(body)) if file.is_json() && free.steps.is_empty() => {
                whole(file.snippet(body.braces))
            }
            ("value", Input::Block(body)) => look_up(file, body, &free.steps, free.splat),
            ("old", _) if !self.site.is_top() => look_up(file, self.site.body(), &free.steps, free.splat),
            ("old" | "resource", _) => {
                let mut parts = self.site.subject.parts.iter();
                let last_to_set_it = first_name.and_then(|name| parts.rfind(|part| part.body.get(name).is_some()));
                let part = last_to_set_it.unwrap_or(self.site.part);
                look_up(part.file, part.body, &free.steps, free.splat)
            }
            ("data", _) => {
                let (index, kind) = self.site.values.index().zip(first_name).ok_or(UNREADABLE)?;
                Ok(Resolved {
                    steps: 1,
                    code: parse(&DataSource::for_subject(index, self.site.subject, kind).address)?,
                })
            }
            ("key", _) => whole(self.key.clone()),
            _ => whole(self.this.clone()),
        }
    }

    /// The template with its names replaced, and what each was replaced by.
    fn substituted(&self, template: &Snippet) -> Result<(Snippet, Vec<Snippet>), Obstacle> {
        let resolved = template.free().iter().map(|free| self.resolve(free)).collect::<Result<Vec<_>, _>>()?;
        let mut in_turn = resolved.iter().map(|it| (it.steps, it.code.clone()));
        let filled = template.substitute(|_| in_turn.next()).ok_or(UNREADABLE)?;
        let filled = other_resources::resolve_calls(template, filled, self.site)?;
        Ok((filled, resolved.into_iter().map(|it| it.code).collect()))
    }

    pub fn decide(&self, condition: &Snippet) -> Condition {
        // JSON writes several blocks as one item.
        if condition.uses("value") && self.site.items.iter().any(|item| item.bodies.len() > 1) {
            return Condition::Unknown;
        }
        let Ok((filled, inputs)) = self.substituted(condition) else { return Condition::Unknown };
        // A condition that is null, or that fails on inputs which are known, does not hold.
        let truth = |evaluate: &dyn Fn(&Snippet) -> Rc<Known>| {
            let known = evaluate(&filled);
            let fails = known.fails() && inputs.iter().all(|input| evaluate(input).constant().is_some());
            if fails || known.constant() == Some(Value::Null) { Some(false) } else { known.truth() }
        };
        if let Some(holds) = truth(&|snippet| self.possible(snippet)) {
            return if holds { Condition::Always } else { Condition::Never };
        }
        match truth(&|snippet| self.arriving(snippet)) {
            Some(true) => Condition::Today,
            Some(false) => Condition::NotToday,
            // The cases of two inputs may exclude each other.
            None if inputs.len() == 1 && self.arriving(&filled).can_be_true() => Condition::Today,
            None => Condition::Unknown,
        }
    }

    /// Why the model could not work out a condition, if a limit is the cause.
    pub fn gave_up(&self, condition: &Snippet) -> Option<String> {
        let (filled, _) = self.substituted(condition).ok()?;
        self.arriving(&filled).gave_up().map(String::from)
    }

    /// The one input that a template takes from `value`, if null there is to give null.
    fn nullable_input(&self, template: &Snippet) -> Option<Snippet> {
        if calls(template, SIBLING) {
            return self.site.value().filter(Snippet::is_null);
        }
        match &self.value {
            Input::Expression(_) if self.site.items.is_empty() || self.is_required => None,
            Input::Expression(value) => Some(value.clone()),
            Input::Block(_) if handles_null(template) => None,
            Input::Block(_) => {
                let uses: Vec<_> = template.free().into_iter().filter(|free| free.name == "value").collect();
                let first = uses.first().filter(|first| !first.steps.is_empty())?;
                let is_only_input = uses.iter().all(|other| other.steps == first.steps);
                Some(self.resolve(first).ok()?.code).filter(|_| is_only_input)
            }
        }
    }

    /// With `takes_null`, the template is given a null too.
    pub fn fill(&self, template: &Snippet, takes_null: bool) -> Result<Filled, Obstacle> {
        let nullable = self.nullable_input(template).filter(|input| !takes_null && self.possible(input).may_be_null());
        if nullable.as_ref().is_some_and(Snippet::is_null) {
            return Ok(Snippet::null().into());
        }
        if let Some(value) = self.for_each_branch(template, takes_null)? {
            return Ok(value.into());
        }
        let unguarded = self.folded(template)?;
        let Some(input) = nullable else { return Ok(unguarded.into()) };
        let value =
            if unguarded.text() == input.text() { input.clone() } else { unless_null(&input, "null", &unguarded)? };
        Ok(Filled { value, guard: Some(NullGuard { input, unguarded }) })
    }

    /// `c ? 1 : 2` becomes `c ? f(1) : f(2)`, each folded.
    fn for_each_branch(&self, template: &Snippet, takes_null: bool) -> Result<Option<Snippet>, Obstacle> {
        let Input::Expression(value) = &self.value else { return Ok(None) };
        let Kind::Choice(parts) = &value.tree.kind else { return Ok(None) };
        let results: Vec<_> = parts.chunks(2).filter_map(<[_]>::last).collect();
        if !results.iter().all(|result| result.is_literal()) || !template.uses("value") {
            return Ok(None);
        }
        let mut replacements = Vec::new();
        for result in results {
            let inputs = Self { value: Input::Expression(value.part(result)), ..self.clone() };
            replacements.push((result.span, inputs.fill(template, takes_null)?.value.branch()));
        }
        Ok(value.with(replacements))
    }

    /// The filled template, or its value if all its inputs are literals.
    fn folded(&self, template: &Snippet) -> Result<Snippet, Obstacle> {
        let (filled, inputs) = self.substituted(template)?;
        if inputs.is_empty() || inputs.iter().any(|input| input.text() == filled.text()) {
            return Ok(filled);
        }
        if other_resources::are_read_in(template) && filled.free().is_empty() {
            return Ok(meaning::constant(&filled).map_or(filled, |value| literal(&value)));
        }
        if filled.tree.is_literal() || !inputs.iter().all(|input| input.tree.is_literal()) {
            return Ok(simplified(filled));
        }
        match meaning::constant(&filled) {
            Some(value) => Ok(literal(&value)),
            None if inputs.iter().any(Snippet::is_null) => Err("it lacks a value that the new form needs".into()),
            None => Ok(filled),
        }
    }
}

/// Whether the template itself says what a null comes to.
fn handles_null(template: &Snippet) -> bool {
    let tests_for_null = |expr: &Expr| expr.compared_with_null(template.source().as_bytes()).is_some();
    template.tree.descendants().any(tests_for_null) || calls(template, "coalesce") || calls(template, "try")
}

/// An attribute of an object that is written out. A later key that is computed might be the same.
fn attribute(object: &Snippet, name: &str) -> Option<Snippet> {
    let Kind::Object(parts) = &object.tree.kind else { return None };
    let may_be_it = |key: &Expr| !key.is_literal() || object.at(key.span).trim_matches('"') == name;
    let [key, value] = parts.as_chunks::<2>().0.iter().rfind(|[key, _]| may_be_it(key))?;
    key.is_literal().then(|| object.part(value))
}
