//! Fills a recipe's template from the code. What is literal is folded, and null stays null.

use super::dynamic::{DynamicBlock, NO_FIX, UNREADABLE, parse};
use crate::{
    meaning::index::Part,
    meaning::simplified,
    model::edit::Span,
    plan::{
        breaking::{constant, site::Site, values::Values},
        edit::patch::Obstacle,
    },
    syntax::hcl::{
        blocks::Body,
        expr::{Expr, Kind, StepKind},
        parsed::Parsed,
        snippet::{Free, Snippet},
    },
};

/// What `value` stands for.
#[derive(Clone)]
pub enum Input<'a> {
    Expression(Snippet),
    Block(&'a Body),
}

#[derive(Clone)]
pub struct Inputs<'a> {
    pub site: &'a Site<'a>,
    pub values: &'a Values<'a>,
    pub value: Input<'a>,
    pub key: Option<Snippet>,
    pub this: Option<Snippet>,
    /// Whether the old version required the value, so that it cannot be null.
    pub is_required: bool,
}

#[derive(Clone)]
pub struct Filled {
    pub value: Snippet,
    /// The input that makes `value` null by being null, and the value where it is not.
    pub guard: Option<(Snippet, Snippet)>,
}

impl From<Snippet> for Filled {
    fn from(value: Snippet) -> Self {
        Self { value, guard: None }
    }
}

/// What `steps` lead to in a body, and how many of them that takes.
fn look(file: &Parsed, body: &Body, steps: &[Option<&str>]) -> Result<(usize, Snippet), Obstacle> {
    let Some(first) = steps.iter().position(Option::is_some) else { return Ok((steps.len(), parse("{}")?)) };
    let items: Vec<_> = body.named(steps[first].unwrap_or_default()).collect();
    let rest = &steps[first + 1..];
    let (taken, value) = match items[..] {
        [] => (rest.len(), Snippet::null()),
        [item] if item.is_argument() || (item.has_value() && rest.is_empty()) => {
            (0, file.snippet(item.node.value).ok_or(UNREADABLE)?)
        }
        [item] if item.bodies.len() == 1 => {
            let (taken, inner) = look(file, &item.bodies[0], rest)?;
            (taken, DynamicBlock::of(file, item)?.map_or(Ok(inner.clone()), |repeat| repeat.single(&inner))?)
        }
        _ => return Err(format!("there is more than one `{}` block", items[0].name).into()),
    };
    Ok((first + 1 + taken, value))
}

/// An attribute of an object that is written out.
fn attribute(object: &Snippet, name: &str) -> Option<Snippet> {
    let Kind::Object(parts) = &object.tree.kind else { return None };
    let pair = parts
        .chunks_exact(2)
        .rfind(|pair| !pair[0].is_literal() || object.at(pair[0].span).trim_matches('"') == name)?;
    pair[0].is_literal().then(|| object.part(&pair[1]))
}

const SIBLING: &str = "sibling";

/// What each `sibling(TYPE.NAME.ATTRIBUTE, "TYPE.ATTRIBUTE", "OTHER")` stands for: `TYPE.NAME.OTHER`.
fn find_siblings(snippet: &Snippet, expr: &Expr, found: &mut Vec<(Span, String)>) -> Result<(), Obstacle> {
    let arguments = match &expr.kind {
        Kind::Call(name, arguments) if snippet.at(*name) == SIBLING => arguments,
        _ => return expr.children().into_iter().try_for_each(|inner| find_siblings(snippet, inner, found)),
    };
    let [reference, expected, other] = &arguments[..] else { return Err(UNREADABLE) };
    let [expected, other] = [expected, other].map(|word| snippet.at(word.span).trim_matches('"'));
    let (kind, attribute) = expected.rsplit_once('.').ok_or(UNREADABLE)?;
    let reference = reference.bare();
    let Kind::Reference(_, steps) = &reference.kind else { return Err(NO_FIX) };
    let (last, before) = steps.split_last().ok_or(NO_FIX)?;
    let text = snippet.at(Span::new(reference.span.start, last.span.start));
    let names = before.iter().filter(|step| matches!(step.kind, StepKind::Attribute(_))).count();
    let own = text.strip_prefix("data.").filter(|_| names == 2).or(Some(text).filter(|_| names == 1));
    if own.and_then(|own| own.split('.').next()) != Some(kind)
        || snippet.at(last.span).strip_prefix('.') != Some(attribute)
    {
        return Err(NO_FIX);
    }
    found.push((expr.span, format!("{text}.{other}")));
    Ok(())
}

impl<'a> Inputs<'a> {
    /// `value` is the site's argument or its one block, or else null.
    pub fn new(site: &'a Site<'a>, values: &'a Values<'a>) -> Self {
        let block = site.items.first().and_then(|item| item.bodies.first()).map(Input::Block);
        let value = block.unwrap_or_else(|| Input::Expression(site.value().unwrap_or_else(Snippet::null)));
        Self { site, values, value, key: None, this: None, is_required: false }
    }

    fn resolve(&self, free: &Free) -> Result<(usize, Snippet), Obstacle> {
        let file = self.site.file();
        let given = |snippet: &Option<Snippet>| {
            Ok((0, snippet.clone().ok_or_else(|| format!("the recipe cannot use `{}` here", free.name))?))
        };
        match (free.name, &self.value) {
            ("value", Input::Expression(value)) if value.is_null() => Ok((free.steps.len(), value.clone())),
            ("value", Input::Expression(value)) => {
                let picked = free.steps.first().copied().flatten().and_then(|name| attribute(value, name));
                Ok(picked.map_or((0, value.clone()), |picked| (1, picked)))
            }
            ("value", Input::Block(body)) if file.is_json() && free.steps.is_empty() => {
                given(&file.snippet(body.braces))
            }
            ("value", Input::Block(body)) => look(file, body, &free.steps),
            ("old", _) if self.site.is_top() => {
                let has_it = |part: &&Part| {
                    free.steps.first().copied().flatten().is_some_and(|name| part.body.get(name).is_some())
                };
                let part = self.site.subject.parts.iter().rfind(has_it).unwrap_or(self.site.part);
                look(part.file, part.body, &free.steps)
            }
            ("old", _) => look(file, self.site.body(), &free.steps),
            ("key", _) => given(&self.key),
            _ => given(&self.this),
        }
    }

    /// The template with its names replaced, and what each was replaced by.
    fn substituted(
        &self,
        template: &Snippet,
        change: impl Fn(&Free, Snippet) -> Snippet,
    ) -> Result<(Snippet, Vec<Snippet>), Obstacle> {
        let resolved = template.free().iter().map(|free| self.resolve(free)).collect::<Result<Vec<_>, _>>()?;
        let mut used = Vec::new();
        let mut resolved = resolved.into_iter();
        let filled = template.substitute(|free| {
            let (taken, input) = resolved.next()?;
            used.push(change(free, input));
            Some((taken, used.last()?.clone()))
        });
        let filled = filled.ok_or(UNREADABLE)?;
        let mut siblings = Vec::new();
        if template.text().contains(SIBLING) {
            find_siblings(&filled, &filled.tree, &mut siblings)?;
        }
        Ok((filled.with(siblings).ok_or(UNREADABLE)?, used))
    }

    /// Whether a condition holds, if that can be told.
    pub fn holds(&self, condition: &Snippet) -> Option<bool> {
        // JSON writes several blocks as one item.
        if condition.uses("value") && self.site.items.iter().any(|item| item.bodies.len() > 1) {
            return None;
        }
        let stand_in = parse("true").ok()?;
        let is_tested =
            |free: &Free| ["==null", "!=null"].iter().any(|test| free.following.replace(' ', "").starts_with(test));
        let known = |free: &Free, input: Snippet| {
            if is_tested(free) && self.values.is_never_null(&input) { stand_in.clone() } else { input }
        };
        let (filled, used) = self.substituted(condition, known).ok()?;
        match constant::of(&filled) {
            Some(value) => Some(constant::text(&value) == "true"),
            // It fails on a null.
            None => used.iter().all(|input| input.tree.is_literal()).then_some(false),
        }
    }

    /// The one input of `value` that a template uses, if null there is to give null.
    fn nullable_input(&self, template: &Snippet) -> Option<Snippet> {
        let uses: Vec<_> = template.free().into_iter().filter(|free| free.name == "value").collect();
        let copes = ["== null", "!= null", "coalesce(", "try("].iter().any(|word| template.text().contains(word));
        match &self.value {
            _ if template.text().contains(SIBLING) => self.site.value().filter(Snippet::is_null),
            Input::Expression(value) => (!self.site.items.is_empty() && !self.is_required).then(|| value.clone()),
            Input::Block(_)
                if copes || uses.iter().any(|free| free.steps != uses[0].steps || free.steps.is_empty()) =>
            {
                None
            }
            Input::Block(_) => Some(self.resolve(uses.first()?).ok()?.1),
        }
    }

    pub fn fill(&self, template: &Snippet, takes_null: bool) -> Result<Filled, Obstacle> {
        let nullable = self.nullable_input(template).filter(|input| !takes_null && !self.values.is_never_null(input));
        if nullable.as_ref().is_some_and(Snippet::is_null) {
            return Ok(Snippet::null().into());
        }
        if let Some(value) = self.for_each_branch(template, takes_null)? {
            return Ok(value.into());
        }
        let plain = self.folded(template)?;
        let Some(input) = nullable else { return Ok(plain.into()) };
        let value = match plain.text() == input.text() {
            true => plain.clone(),
            false => parse(&format!("{} == null ? null : {}", input.operand(), plain.branch()))?,
        };
        Ok(Filled { value, guard: Some((input, plain)) })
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

    fn folded(&self, template: &Snippet) -> Result<Snippet, Obstacle> {
        let (filled, used) = self.substituted(template, |_, input| input)?;
        if used.iter().any(|input| input.text() == filled.text()) || used.is_empty() {
            return Ok(filled);
        }
        if used.iter().all(|input| input.tree.is_literal()) && !filled.tree.is_literal() {
            return match constant::of(&filled) {
                Some(value) => Ok(constant::written(&value)),
                None if used.iter().any(Snippet::is_null) => Err("it lacks a value that the new form needs".into()),
                None => Ok(filled),
            };
        }
        Ok(simplified(filled))
    }
}
