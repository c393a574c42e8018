//! Where the outputs of a module call go when they are passed on as one object.

use std::collections::HashSet;

use elsa::FrozenMap;

use super::{
    model::Model,
    references::has_resource,
    values::Values,
    walk::{Visit, Visitor, Walk},
};
use crate::{
    model::edit::Span,
    syntax::{
        eval::Value,
        hcl::expr::{Expr, Kind},
    },
    tree::ModuleId,
};

/// The functions that may read all that is in their arguments, at any depth.
const ENCODING: [&str; 6] = ["format", "formatlist", "jsonencode", "templatefile", "templatestring", "yamlencode"];
/// Those that go through the attributes of their argument.
const LISTING: [&str; 3] = ["keys", "length", "values"];

#[derive(Default)]
pub struct CallReach {
    /// The modules that can read an output by its name. The first has the call.
    pub modules: Vec<ModuleId>,
    pub whole_uses: Vec<WholeUse>,
}

/// A place past which it is not known which outputs are read.
pub struct WholeUse {
    pub module: ModuleId,
    pub file: usize,
    pub span: Span,
    /// Whether it only shows them to those outside the tree, whom one more output cannot harm.
    pub is_output: bool,
}

/// An expression that takes all the outputs of a call.
struct WholeReference {
    /// The index of the module that has the call, and its name.
    call: (usize, String),
    file: usize,
    span: Span,
    to: Receiver,
}

#[derive(Clone)]
enum Receiver {
    Call(String),
    Output,
    Other,
}

/// Walks each module once.
#[derive(Default)]
pub struct CallReaches(FrozenMap<ModuleId, Vec<WholeReference>>);

impl CallReaches {
    /// `model` is always the same, and `with_remote_calls_unread`.
    pub fn of(&self, model: &Model, caller: ModuleId, name: &str) -> CallReach {
        let mut reach = CallReach { modules: vec![caller], whole_uses: Vec::new() };
        let (mut seen, mut next) = (HashSet::from([caller]), 0);
        while let Some(&id) = reach.modules.get(next) {
            next += 1;
            let is_own = |it: &&WholeReference| it.call.0 == caller.index() && it.call.1 == name;
            for WholeReference { file, span, to, .. } in
                self.0.get(&id).unwrap_or_else(|| self.0.insert(id, whole_references(model, id))).iter().filter(is_own)
            {
                let (receivers, is_for_others): (Vec<_>, _) = match to {
                    Receiver::Call(name) => {
                        let calls = model.tree[id].calls.iter().filter(|call| call.name == *name);
                        (calls.flat_map(|call| call.callees()).collect(), false)
                    }
                    Receiver::Output if !model.tree[id].origin.is_remote() => {
                        (model.callers(id).to_vec(), model.tree.root_in(id).is_some() || model.is_library(id))
                    }
                    Receiver::Output | Receiver::Other => (Vec::new(), false),
                };
                let (read, unread): (Vec<_>, Vec<_>) =
                    receivers.into_iter().partition(|it| model.module(*it).is_some());
                if read.is_empty() || !unread.is_empty() || is_for_others {
                    let is_output = matches!(to, Receiver::Output);
                    reach.whole_uses.push(WholeUse { module: id, file: *file, span: *span, is_output });
                }
                reach.modules.extend(read.into_iter().filter(|id| seen.insert(*id)));
            }
        }
        reach
    }
}

fn whole_references(model: &Model, id: ModuleId) -> Vec<WholeReference> {
    let mut finder = Finder(Vec::new());
    if let Some(read) = model.module(id) {
        let values = Values::new(&read.parsed, read.files.clone(), Some((model, id)));
        Walk::new(&values, &has_resource, false).run(&mut finder);
    }
    finder.0
}

struct Finder(Vec<WholeReference>);

impl Visitor for Finder {
    fn visit(&mut self, place: &Visit, expr: &Expr) {
        if place.holds_addresses {
            return;
        }
        match &expr.kind {
            Kind::Call(name, arguments) if ENCODING.contains(&&*place.parsed.code(*name)) => {
                arguments.iter().for_each(|argument| self.add_all(place, argument, Receiver::Other));
            }
            Kind::Call(name, arguments) if LISTING.contains(&&*place.parsed.code(*name)) => {
                arguments.iter().for_each(|argument| self.add_listed(place, argument));
            }
            Kind::For(head) => self.add_listed(place, &head.collection),
            _ => {}
        }
        match (place.block.name.as_str(), place.argument.0, place.call_name()) {
            _ if place.parent.is_some() => {}
            ("locals", ..) => {}
            (_, "for_each", _) => self.add_listed(place, expr),
            ("output", ..) => self.add_all(place, expr, Receiver::Output),
            (.., Some(name)) => self.add_all(place, expr, Receiver::Call(name.to_owned())),
            _ => self.add_all(place, expr, Receiver::Other),
        }
    }

    fn skip(&mut self, _: usize, _: Span) {}
}

impl Finder {
    /// The calls that `expr` is or holds.
    fn add_all(&mut self, place: &Visit, expr: &Expr, to: Receiver) {
        let (value, mut all) = (place.evaluate(expr), Vec::new());
        if value.has_instance() {
            value.for_each_part(&mut |part| all.push(part.clone()));
        }
        self.add(place, expr, &all, to);
    }

    /// The calls that `expr` is. Of one with `count` or `for_each`, only the instances are listed.
    fn add_listed(&mut self, place: &Visit, expr: &Expr) {
        self.add(place, expr, &place.evaluate(expr).with_merged_instances(""), Receiver::Other);
    }

    fn add(&mut self, place: &Visit, expr: &Expr, values: &[Value], to: Receiver) {
        let whole = values.iter().filter_map(Value::as_attribute).filter(|it| it.path.is_empty());
        let calls: HashSet<_> =
            whole.map(|it| &*it.resource).filter(|it| it.kind == "module").map(|it| (it.module, &it.name)).collect();
        self.0.extend(calls.into_iter().map(|(module, name)| WholeReference {
            call: (module, name.clone()),
            file: place.file,
            span: expr.span,
            to: to.clone(),
        }));
    }
}
