//! The expression that gives what a `template_file` rendered.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::{files::TemplateFiles, text::Text};
use crate::{
    meaning::{At, Known, Values, simplified},
    plan::edit::patch::{INVALID, Obstacle},
    syntax::hcl::{
        blocks::Body,
        expr::Kind,
        literal::quoted,
        parsed::Parsed,
        snippet::{Free, Snippet},
    },
};

pub struct Renderer<'a> {
    pub files: &'a TemplateFiles<'a>,
    pub values: &'a Values<'a>,
    /// The body of the data source.
    pub at: At,
}

/// The `vars` argument.
struct Variables {
    whole: Snippet,
    /// `None` unless it is an object whose keys are written out.
    named: Option<BTreeMap<String, Snippet>>,
}

fn parse(text: &str) -> Result<Snippet, Obstacle> {
    Snippet::parse(text).ok_or(INVALID)
}

impl Renderer<'_> {
    /// One text, or a tuple or object of texts for `count` or `for_each`.
    pub fn block(&self, file: &Parsed, body: &Body) -> Result<Snippet, Obstacle> {
        let is_known = |name: &str| ["template", "vars", "count", "for_each", "provider"].contains(&name);
        if let Some(other) = body.items.iter().find(|item| !is_known(&item.name) || !item.is_argument()) {
            return Err(match other.name.as_str() {
                "vars" => "its `vars` is a block, as only 0.11 took it".into(),
                name => format!("a local value cannot have its `{name}`").into(),
            });
        }
        let argument = |name| body.get(name).map(|item| file.snippet(item.node.value).ok_or(INVALID)).transpose();
        let variables = Variables::new(argument("vars")?.filter(|vars| !vars.is_null()))?;
        let one = self.unmarked_text(&argument("template")?.ok_or("it has no `template`")?, variables)?;
        match (argument("count")?, argument("for_each")?) {
            (None, None) => Ok(one),
            (Some(count), None) => {
                let number = if self.may_be_sensitive(&count) { unmarked(&count)? } else { count.bare() };
                by_count(&one, &number, &self.values.arriving(self.at, &count))
            }
            (None, Some(collection)) => by_key(&one, &collection.bare()),
            (Some(_), Some(_)) => Err("it has both `count` and `for_each`".into()),
        }
    }

    fn may_be_sensitive(&self, value: &Snippet) -> bool {
        self.values.arriving(self.at, value).may_be_sensitive()
    }

    /// `rendered` is not sensitive, even if a provider marks an attribute that goes into it.
    fn unmarked_text(&self, template: &Snippet, variables: Variables) -> Result<Snippet, Obstacle> {
        let Some(named) = variables.named.as_ref().filter(|_| !self.may_be_sensitive(template)) else {
            let text = self.text(template, &variables)?;
            let is_marked = self.may_be_sensitive(template) || self.may_be_sensitive(&variables.whole);
            return if is_marked { unmarked(&text) } else { Ok(text) };
        };
        let mut values = Vec::new();
        for value in named.values().filter(|value| self.may_be_sensitive(value)) {
            values.push((value.tree.span, unmarked(value)?.text().to_owned()));
        }
        if values.is_empty() {
            return self.text(template, &variables);
        }
        self.text(template, &Variables::new(Some(variables.whole.with(values).ok_or(INVALID)?))?)
    }

    fn text(&self, template: &Snippet, variables: &Variables) -> Result<Snippet, Obstacle> {
        let template = template.bare();
        match &template.tree.kind {
            Kind::Call(name, arguments) if template.at(*name) == "file" && arguments.len() == 1 => {
                self.of_file(&template.part(&arguments[0]), variables)
            }
            Kind::Template(_) if template.tree.is_literal() => inline(&Text::of_literal(template.text())?, variables),
            Kind::Template(_) => {
                Err("values go into its `template`, and the provider then reads them as a template too".into())
            }
            Kind::Choice(parts) => {
                let mut results = Vec::new();
                for part in parts.iter().skip(1).step_by(2).chain(parts.last()) {
                    results.push((part.span, self.text(&template.part(part), variables)?.branch()));
                }
                template.with(results).ok_or(INVALID)
            }
            _ => Err("the text of its template is computed".into()),
        }
    }

    fn of_file(&self, path: &Snippet, variables: &Variables) -> Result<Snippet, Obstacle> {
        let mut is_bare = false;
        let mut as_strings = BTreeSet::new();
        let mut used = BTreeSet::new();
        for text in self.files.texts(&self.values.possible(self.at, path))? {
            is_bare |= text.is_bare;
            for free in text.snippet.free() {
                variables.require(&free)?;
                used.insert(free.name.to_owned());
                as_strings.extend(text.needs_string(&free).then(|| free.name.to_owned()));
            }
        }
        let whole = &variables.whole;
        let vars = match &variables.named {
            Some(named) => {
                let values = as_strings.iter().filter_map(|name| named.get(name));
                whole.with(values.map(|value| (value.tree.span, as_string(value))).collect()).ok_or(INVALID)?.element()
            }
            None => self.computed_variables(whole, &used)?,
        };
        let call = format!("templatefile({}, {vars})", path.element());
        parse(&if is_bare { format!("tostring({call})") } else { call })
    }

    /// The second argument of `templatefile`, for `vars` that are not written out. The provider took null, keys that are
    /// no identifiers, and a missing name in a branch that is not taken. The engine takes none of them.
    fn computed_variables(&self, vars: &Snippet, used: &BTreeSet<String>) -> Result<String, Obstacle> {
        let known = self.values.possible(self.at, vars);
        let is_taken = |keys: &Vec<&str>| {
            keys.iter().all(|key| is_identifier(key)) && used.iter().all(|name| keys.contains(&name.as_str()))
        };
        if !known.may_be_null() && known.keys().is_some_and(|cases| cases.iter().all(is_taken)) {
            return Ok(format!("{{ for name, value in {} : name => tostring(value) }}", vars.branch()));
        } else if used.is_empty() && known.is_known_early() {
            return Ok("{}".to_owned());
        } else if used.is_empty() {
            return Err("its template does not use its `vars`, which may be there to order resources".into());
        }
        let name = unused_name("name", vars);
        let names = used.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
        Ok(format!("{{\nfor {name} in [{names}] : {name} => try(tostring({}[{name}]), null)\n}}", vars.base()))
    }
}

impl Variables {
    fn new(vars: Option<Snippet>) -> Result<Self, Obstacle> {
        let whole = vars.map_or_else(|| parse("{}"), |vars| Ok(vars.bare()))?;
        let Kind::Object(parts) = &whole.tree.kind else { return Ok(Self { whole, named: None }) };
        let mut named = BTreeMap::new();
        for [key, value] in parts.as_chunks::<2>().0 {
            if !key.is_literal() {
                return Ok(Self { whole, named: None });
            }
            let name = whole.at(key.span).trim_matches('"');
            if !is_identifier(name) {
                return Err("`templatefile` takes only variables whose names are identifiers".into());
            }
            named.insert(name.to_owned(), whole.part(value));
        }
        Ok(Self { whole, named: Some(named) })
    }

    /// The provider lets a branch that is not taken name a variable that is not there. The engine does not.
    fn require(&self, free: &Free) -> Result<(), Obstacle> {
        match &self.named {
            Some(named) if !named.contains_key(free.name) => {
                Err(format!("its template names `{}`, which `vars` lacks", free.name).into())
            }
            _ => Ok(()),
        }
    }
}

/// Before Terraform 1.7 `nonsensitive` refuses a value that is not sensitive, and before 0.15 there is no such function.
fn unmarked(value: &Snippet) -> Result<Snippet, Obstacle> {
    let value = value.bare().element();
    parse(&format!("try(nonsensitive({value}), {value})"))
}

fn is_identifier(key: &str) -> bool {
    Snippet::parse(key).is_some_and(|name| name.is_name() && name.text() == key)
}

fn as_string(value: &Snippet) -> String {
    let bare = value.bare();
    match bare.tree.kind {
        Kind::Template(_) => value.text().to_owned(),
        _ => format!("tostring({})", bare.element()),
    }
}

/// A string template, with the value of each variable in its place.
fn inline(text: &Text, variables: &Variables) -> Result<Snippet, Obstacle> {
    let named = variables.named.as_ref().ok_or("its template is inline, and the names in its `vars` are computed")?;
    let used = text.snippet.free();
    used.iter().try_for_each(|free| variables.require(free))?;
    if let Some((name, _)) =
        named.iter().find(|(name, value)| !value.free().is_empty() && used.iter().all(|free| free.name != *name))
    {
        return Err(format!("its template does not use `{name}`, which may be there to order resources").into());
    }
    let value = |free: &Free| {
        let value = &named[free.name];
        if text.needs_string(free) { Snippet::parse(&as_string(value)) } else { Some(value.bare()) }
    };
    let filled = text.snippet.substitute(|free| Some((0, value(free)?))).ok_or(INVALID)?;
    if filled.free().len() != used.iter().map(|free| named[free.name].free().len()).sum::<usize>() {
        return Err("a loop in its template would hide a name that one of its `vars` needs".into());
    }
    match text.is_bare {
        true if text.snippet.bare().is_name() => Ok(filled.bare()),
        true => parse(&as_string(&filled)),
        false => Ok(simplified(filled)),
    }
}

/// `wanted`, or else a name like it, that nothing in `body` refers to or binds.
fn unused_name(wanted: &str, body: &Snippet) -> String {
    let mut words = BTreeSet::new();
    for expr in body.tree.descendants() {
        match &expr.kind {
            Kind::Reference(name, _) => words.extend([body.at(*name)]),
            Kind::For(head) => words.extend(head.key.into_iter().chain([head.value]).map(|name| body.at(name))),
            _ => {}
        }
    }
    let mut names = [wanted.to_owned()].into_iter().chain((2..).map(|number| format!("{wanted}_{number}")));
    names.find(|name| !words.contains(name.as_str())).unwrap_or_default()
}

/// `body` with a name in place of each of the attributes of `object`.
fn rebound(body: &Snippet, object: &str, names: &[(&str, &str)]) -> Result<Snippet, Obstacle> {
    let name = |free: &Free| {
        let (_, name) = names.iter().find(|(old, _)| free.name == object && free.steps.first() == Some(&Some(old)))?;
        Some((1, Snippet::parse(name)?))
    };
    body.substitute(name)
        .filter(|body| !body.uses(object))
        .ok_or_else(|| format!("it uses `{object}` as a whole").into())
}

fn by_count(one: &Snippet, count: &Snippet, arriving: &Known) -> Result<Snippet, Obstacle> {
    let number = |value: &Json| value.as_u64().or_else(|| value.as_str()?.parse().ok());
    if arriving.literals().iter().any(|literal| number(&literal.value).is_some_and(|count| count > 1024)) {
        return Err("its `count` is more than the 1024 that `range` allows".into());
    }
    let index = unused_name("index", one);
    let body = rebound(one, "count", &[("index", &index)])?;
    parse(&format!("[\nfor {index} in range({}) : {}\n]", count.element(), body.element()))
}

fn by_key(one: &Snippet, collection: &Snippet) -> Result<Snippet, Obstacle> {
    let (key, value) = (unused_name("key", one), unused_name("value", one));
    let body = rebound(one, "each", &[("key", &key), ("value", &value)])?;
    parse(&format!("{{\nfor {key}, {value} in {} : {key} => {}\n}}", collection.branch(), body.element()))
}
