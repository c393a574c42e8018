//! Finds the objects at a path in a call's inputs: through conditionals, loops and `merge`, and into the locals and
//! variable files that feed nothing else.

use std::rc::Rc;

use super::{
    draft::{Edits, Loop, Scope, View, With},
    holder::{Holder, KeyChange, Part, Spot, arguments, has_key, may_lack, present},
    nested::type_at,
};
use crate::{
    model::edit::{Edit, Span},
    plan::edit::patch::{IN_JSON, INVALID, Obstacle},
    syntax::{
        eval::{ModuleCode, Value},
        hcl::{
            blocks::{Body, Item},
            expr::{Expr, Kind, Step},
            parsed::Parsed,
        },
        recipe::EACH,
    },
};

/// How many locals in a row are followed.
const MAX_HOPS: usize = 32;

/// The objects that matter, where they are not written out.
#[derive(Clone, Copy)]
pub enum Wanted<'w> {
    With(&'w str),
    Without(&'w str),
    All,
}

pub struct Walker<'w> {
    pub view: &'w View<'w>,
    /// Whether it leaves the call's arguments for the places where their values are written.
    pub follows: bool,
    pub wanted: Wanted<'w>,
    /// Its types tell a map from a list where the values do not.
    pub target: &'w ModuleCode,
    pub found: Vec<Holder>,
    /// Edits that change no value, and write out one more level of what may be wanted. Each has the place that it is for.
    pub openings: Vec<((usize, Span), Result<Edits, Obstacle>)>,
}

fn names_in(file: &Parsed, steps: &[Step]) -> Vec<String> {
    steps.iter().map_while(|step| file.name_in(step)).collect()
}

fn blocks<'p>(file: &'p Parsed, kind: &'p str, label: Option<&'p str>) -> impl Iterator<Item = (&'p Item, &'p Body)> {
    let named = file.items.iter().filter(move |it| it.name == kind && it.labels.first().map(String::as_str) == label);
    named.flat_map(|item| item.bodies.iter().map(move |body| (item, body)))
}

impl<'w> Walker<'w> {
    pub fn new(view: &'w View<'w>, follows: bool, wanted: Wanted<'w>, target: &'w ModuleCode) -> Self {
        Self { view, follows, wanted, target, found: Vec::new(), openings: Vec::new() }
    }

    fn spot(&self, file: usize, span: Span) -> Option<Spot> {
        let scope = Scope { file, offset: span.start, ..Scope::default() };
        Some(Spot { scope, expr: self.view.file(file).expression(span)? })
    }

    /// The arguments of the `module` block, or the `inputs` of the unit. `None` if there is no such block.
    pub fn top(&self) -> Option<Holder> {
        let (opened, mut parts) = (self.view.opened, Vec::new());
        let Some(name) = &opened.call.name else { return self.top_of_unit() };
        let mut at = None;
        for &file in &opened.code {
            for (item, body) in blocks(self.view.file(file), "module", Some(name)) {
                let scope = Scope { file, offset: body.braces.start, loops: Vec::new(), is_in_call: true };
                parts.push(Part::Written { scope, body: Rc::new(body.without_inner()), is_object: false });
                at.get_or_insert((file, item.key));
            }
        }
        Some(Holder { key: Vec::new(), parts, home: 0, whole: None, at: at? })
    }

    fn top_of_unit(&self) -> Option<Holder> {
        let (&own, included) = self.view.opened.unit_files.split_first()?;
        let inputs = |file: usize| {
            let item = self.view.file(file).items.iter().find(|item| item.name == "inputs" && item.has_value())?;
            let spot = self.spot(file, item.node.value)?;
            let only = <[Spot; 1]>::try_from(self.resolved(spot.clone(), false, 0)).map_or(spot, |[only]| only);
            Some(Holder { at: (file, item.key), ..self.holder(only, Vec::new()) })
        };
        let mut parts: Vec<_> = included.iter().filter_map(|&file| inputs(file)).flat_map(|it| it.parts).collect();
        let home = parts.len();
        let Some(own) = inputs(own) else {
            let scope = Scope { file: own, ..Scope::default() };
            let whole = Some(Spot { scope, expr: Expr { span: Span::default(), kind: Kind::Scalar } });
            return Some(Holder { key: Vec::new(), parts, home, whole, at: (own, Span::default()) });
        };
        parts.extend(own.parts);
        Some(Holder { parts, home, ..own })
    }

    /// For a unit that has no `inputs` of its own, the edit that gives it some.
    pub fn inputs_for(&self, holder: &Holder) -> Option<Edits> {
        let (file, _) = Some(holder.at).filter(|_| holder.home == holder.parts.len())?;
        let Parsed { text, style, .. } = &**self.view.file(file);
        let gap = style.newline.repeat(if text.ends_with(b"\n") { 1 } else { 2 });
        Some(vec![(file, Edit::insert(text.len(), format!("{gap}inputs = {{}}{}", style.newline)))])
    }

    /// Adds the objects at `path` in `holder`.
    pub fn descend(&mut self, holder: &Holder, path: &[String]) {
        let Some((name, rest)) = path.split_first() else { return self.found.push(holder.clone()) };
        let Some(entry) = holder.entry(self.view, name) else { return };
        let key = [&holder.key[..], std::slice::from_ref(name)].concat();
        match entry.written {
            Some(expr) => self.enter(Spot { scope: entry.scope, expr }, key, rest),
            None if self
                .may_be_wanted(self.view.known(&entry.scope, &entry.value, With::Today).alternatives(), rest) =>
            {
                let edits = holder.edits(self.view, &[KeyChange::Set(name.clone(), entry.value)]);
                self.openings.push((entry.at, edits));
            }
            None => {}
        }
    }

    fn enter(&mut self, spot: Spot, key: Vec<String>, path: &[String]) {
        let is_each = path.first().is_some_and(|step| step == EACH);
        for (number, spot) in self.resolved(spot, is_each, 0).into_iter().enumerate() {
            let key = key.iter().cloned().chain((number > 0).then(|| format!("?{number}"))).collect();
            match is_each {
                true => self.enter_elements(spot, key, path),
                false => self.descend(&self.holder(spot, key), path),
            }
        }
    }

    /// `path` begins with `*`.
    fn enter_elements(&mut self, spot: Spot, key: Vec<String>, path: &[String]) {
        let file = self.view.file(spot.scope.file);
        let at = |expr: &Expr| Spot { scope: spot.scope.clone(), expr: expr.clone() };
        let with = |last: String| key.iter().cloned().chain([last]).collect();
        if let Some(all) = arguments(file, &spot.expr, &["merge", "concat", "tomap", "tolist"]) {
            return all
                .iter()
                .enumerate()
                .for_each(|(number, it)| self.enter(at(it), with(format!("#{number}")), path));
        }
        match &spot.expr.kind {
            Kind::Tuple(all) => {
                all.iter()
                    .enumerate()
                    .for_each(|(number, it)| self.enter(at(it), with(number.to_string()), &path[1..]));
            }
            Kind::Object(all) => {
                for [name, value] in all.as_chunks().0 {
                    self.enter(at(value), with(file.code(name.span).trim_matches('"').to_owned()), &path[1..]);
                }
            }
            Kind::For(head) if !head.groups => {
                let mut inner = at(&head.result);
                inner.scope.loops.push(Loop {
                    names: head.key.into_iter().chain([head.value]).map(|it| file.code(it).into_owned()).collect(),
                    collection: file.code(head.collection.span).into_owned(),
                    condition: head.condition.as_ref().map(|it| file.code(it.span).into_owned()),
                });
                self.enter(inner, with(EACH.to_owned()), &path[1..]);
            }
            _ => self.open_elements(&spot, &key, path),
        }
    }

    fn open_elements(&mut self, spot: &Spot, key: &[String], path: &[String]) {
        let values = spot.all_values(self.view);
        let declared = type_at(self.target, key.iter().filter(|step| !step.starts_with(['?', '#'])));
        let kind = values.iter().map(Value::kind).chain(declared).find(|kind| kind.is_sequence() || kind.is_mapping());
        let Some(kind) = kind.filter(|_| self.may_be_wanted(&values, path)) else { return };
        let edits = || {
            let all = spot.snippet(self.view).ok_or(INVALID)?;
            let suffix =
                Some(spot.scope.loops.len()).filter(|it| *it > 0).map(|it| (it + 1).to_string()).unwrap_or_default();
            let (key, item, collection) = (format!("key{suffix}"), format!("item{suffix}"), all.branch());
            let each = match kind.is_sequence() {
                true => format!("[for {item} in {collection} : {item}]"),
                false => format!("{{ for {key}, {item} in {collection} : {key} => {item} }}"),
            };
            match (self.view.file(spot.scope.file).is_json(), spot.is_likely_null(self.view)) {
                (true, _) => Err(IN_JSON),
                (_, true) => spot.replaced(self.view, &format!("{} == null ? null : {each}", all.operand())),
                (_, false) => spot.replaced(self.view, &each),
            }
        };
        self.openings.push(((spot.scope.file, spot.expr.span), edits()));
    }

    fn may_be_wanted(&self, values: &[Value], path: &[String]) -> bool {
        let inside = |value: &Value, step: &String| match step.as_str() {
            EACH => value.elements(),
            name => Vec::from_iter(has_key(value, name).then(|| value.attribute(name).ok()?).flatten()),
        };
        let below =
            |values: Vec<Value>, step| present(&values.iter().flat_map(|it| inside(it, step)).collect::<Vec<_>>());
        path.iter().fold(present(values), below).iter().any(|value| match self.wanted {
            Wanted::With(name) => has_key(value, name),
            Wanted::Without(name) => may_lack(value, name) || matches!(value.get(name), Ok(Some(it)) if it.is_null()),
            Wanted::All => true,
        })
    }

    fn holder(&self, spot: Spot, key: Vec<String>) -> Holder {
        let written = |spot: &Spot| {
            let body = Body::of_object(&self.view.file(spot.scope.file).text, &spot.expr)?;
            Some(Part::Written { scope: spot.scope.clone(), body: Rc::new(body), is_object: true })
        };
        let part = |expr: &Expr| {
            let own = Spot { scope: spot.scope.clone(), expr: expr.clone() };
            let only = <[Spot; 1]>::try_from(self.resolved(own.clone(), false, 0)).ok();
            let in_code =
                only.filter(|[it]| it.scope.file == own.scope.file || !self.view.is_variable_file(it.scope.file));
            // With a conditional on the way, the object is not always there.
            let is_sure = !own.is_likely_null(self.view);
            in_code.filter(|_| is_sure).and_then(|[it]| written(&it)).unwrap_or(Part::Computed(own))
        };
        let parts = match arguments(self.view.file(spot.scope.file), &spot.expr, &["merge"]) {
            Some(all) => all
                .iter()
                .map(|it| written(&Spot { scope: spot.scope.clone(), expr: it.clone() }).unwrap_or_else(|| part(it)))
                .collect(),
            None => vec![written(&spot).unwrap_or_else(|| Part::Computed(spot.clone()))],
        };
        Holder { key, parts, home: 0, at: (spot.scope.file, spot.expr.span), whole: Some(spot) }
    }

    /// The expressions that give its value, without those that are null.
    fn resolved(&self, spot: Spot, is_for_elements: bool, hops: usize) -> Vec<Spot> {
        let file = self.view.file(spot.scope.file);
        let expr = if file.is_json() { &spot.expr } else { spot.expr.bare() };
        let at = |expr: &Expr| Spot { scope: spot.scope.clone(), expr: expr.clone() };
        let next = match &expr.kind {
            Kind::Scalar if file.code(expr.span) == "null" => Some(Vec::new()),
            Kind::Choice(parts) => Some(parts.chunks(2).filter_map(<[_]>::last).map(at).collect()),
            Kind::Reference(first, steps) if self.follows && hops < MAX_HOPS => {
                let names = Some(names_in(file, steps)).filter(|names| names.len() == steps.len());
                match (&*file.code(*first), names.as_deref()) {
                    ("local", Some(names @ [_, ..])) => self.local(spot.scope.file, names).map(|it| vec![it]),
                    ("var", Some([name])) => self.variable(name, is_for_elements),
                    _ => None,
                }
            }
            _ => None,
        };
        match next {
            Some(all) => all.into_iter().flat_map(|it| self.resolved(it, is_for_elements, hops + 1)).collect(),
            None => vec![at(expr)],
        }
    }

    /// Whether one reference in `files` is all that reads `first.NAMES`, or anything around it or in it.
    fn is_read_once(&self, files: &[usize], first: &str, names: &[String]) -> bool {
        let count = |file: &Parsed| {
            let overlaps = |expr: &&Expr| match &expr.kind {
                Kind::Reference(name, steps) => {
                    file.code(*name) == first && names_in(file, steps).iter().zip(names).all(|(a, b)| a == b)
                }
                _ => false,
            };
            file.expressions_with(&names[0]).iter().flat_map(Expr::descendants).filter(overlaps).count()
        };
        files.iter().map(|&file| count(self.view.file(file))).sum::<usize>() == 1
    }

    fn local(&self, from: usize, names: &[String]) -> Option<Spot> {
        let opened = self.view.opened;
        // Those who include a file may read its locals.
        let files = opened.unit_files.get(..1).map_or(&opened.code[..], |own| own);
        let defined = |&file: &usize| {
            let item = blocks(self.view.file(file), "locals", None).find_map(|(_, body)| body.get(&names[0]))?;
            self.spot(file, item.node.value)
        };
        let is_own = files.contains(&from) && self.is_read_once(files, "local", names);
        let whole = files.iter().rev().filter(|_| is_own).find_map(defined)?;
        names[1..].iter().try_fold(whole, |spot, name| {
            let body = Body::of_object(&self.view.file(spot.scope.file).text, &spot.expr)?;
            self.spot(spot.scope.file, body.named(name).last()?.node.value)
        })
    }

    /// Its default, and its value in each variable file. `None` unless its type takes any keys.
    fn variable(&self, name: &String, is_for_elements: bool) -> Option<Vec<Spot>> {
        let opened = self.view.opened;
        let files = opened.variable_files.get(name)?;
        let declared = |&file: &usize| Some((file, blocks(self.view.file(file), "variable", Some(name)).next()?.1));
        let [(file, body)] = opened.code.iter().filter_map(declared).collect::<Vec<_>>()[..] else { return None };
        let kind = body.get("type").map(|item| self.view.file(file).code(item.node.value).replace(' ', ""));
        let takes_any =
            kind.is_none_or(|it| it == "any" || (is_for_elements && (it == "map(any)" || it == "list(any)")));
        if !takes_any || !self.is_read_once(&opened.code, "var", std::slice::from_ref(name)) {
            return None;
        }
        let given = |&file: &usize| {
            let parsed = Some(self.view.file(file)).filter(|it| !it.is_json())?;
            self.spot(file, parsed.items.iter().find(|item| item.name == *name)?.node.value)
        };
        body.get("default")
            .map(|item| self.spot(file, item.node.value))
            .into_iter()
            .chain(files.iter().map(given))
            .collect()
    }
}
