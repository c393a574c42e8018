//! The `count`, `for_each` and `dynamic` blocks around a place, and the names that they bind there.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    rc::Rc,
};

use crate::syntax::{
    eval::{Bindings, Expression, Instance, Marks, Place, Scope, Value},
    hcl::{blocks::Item, expr::Expr, node::Dialect, snippet::Snippet},
};

/// The `count` or `for_each` of one block.
pub struct Repeater {
    /// `count`, `each`, or the iterator of a `dynamic` block.
    pub name: String,
    is_count: bool,
    expression: Expression,
    /// Whether a literal in it could be the origin of a value.
    has_literals: bool,
    /// By the number of an instance, where no other repeater binds a name for it.
    values: RefCell<HashMap<usize, Value>>,
}

/// The same for repeaters that give the same answers.
#[derive(PartialEq, Eq, Hash)]
pub struct RepeaterKey {
    name: String,
    text: Vec<u8>,
    /// Its file and offset, if an origin may lie there.
    place: Option<(PathBuf, usize)>,
}

impl Repeater {
    pub fn new(name: &str, is_count: bool, place: &Place) -> Self {
        let is_native = place.file.dialect() == Dialect::Native;
        let tree = is_native.then(|| Expr::parse(place.file.text(), place.span)).flatten();
        Self {
            name: name.to_owned(),
            is_count,
            expression: Expression::new(&place.file, place.span),
            has_literals: tree.is_none_or(|tree| tree.descendants().any(Expr::is_literal)),
            values: RefCell::default(),
        }
    }

    pub fn key(&self, is_used: bool) -> RepeaterKey {
        let place = self.expression.place();
        RepeaterKey {
            name: self.name.clone(),
            text: place.bytes().to_vec(),
            place: (is_used && self.has_literals).then(|| (place.path().to_owned(), place.span.start)),
        }
    }

    fn value(&self, instance: Instance, outer: &Bindings) -> Value {
        let evaluate = || instance.evaluate(&self.expression, outer);
        if outer.is_empty() {
            self.values.borrow_mut().entry(instance.number).or_insert_with(evaluate).clone()
        } else {
            evaluate()
        }
    }
}

pub fn item_around(items: &[Item], offset: usize) -> Option<&Item> {
    // In JSON, several blocks may share one key.
    let candidates = &items[..items.partition_point(|item| item.node.key.start <= offset)];
    let last = candidates.last()?.node.key;
    candidates.iter().rev().take_while(|item| item.node.key == last).filter(|item| offset < item.node.value.end).last()
}

/// Whether the snippet needs each repeater's name, itself or by way of an inner repeater.
pub fn used(repeaters: &[Rc<Repeater>], snippet: &Snippet) -> Vec<bool> {
    let mut used = vec![false; repeaters.len()];
    for (number, repeater) in repeaters.iter().enumerate().rev() {
        let has_name = |inner: &Repeater| {
            memchr::memmem::find(inner.expression.place().bytes(), repeater.name.as_bytes()).is_some()
        };
        let by_inner = (number + 1..repeaters.len()).any(|inner| used[inner] && has_name(&repeaters[inner]));
        used[number] = by_inner || snippet.uses(&repeater.name);
    }
    used
}

/// The bindings for each time that the innermost block is repeated. A repeater that is not used only matters if it
/// repeats nothing, and for any input not even then.
pub fn repetitions(
    instance: Instance,
    repeaters: &[Rc<Repeater>],
    used: &[bool],
    is_for_any_input: bool,
) -> Vec<Bindings> {
    let mut scopes = vec![Bindings::new()];
    for (repeater, &is_used) in repeaters.iter().zip(used).filter(|(_, is_used)| **is_used || !is_for_any_input) {
        let place = repeater.expression.place();
        let repeat = |outer: Bindings| {
            let value = repeater.value(instance, &outer);
            if !is_used {
                let is_empty = value.integer().is_ok_and(|count| count == 0)
                    || value.items().is_ok_and(<[_]>::is_empty)
                    || value.entries().is_ok_and(BTreeMap::is_empty);
                return Vec::from_iter((!is_empty).then_some(outer));
            }
            let values = if repeater.is_count { value.counters(&place) } else { value.iterators(&place) };
            let values = match instance.budget().spend_steps(values.len()) {
                Ok(()) => values,
                Err(limit) => vec![Value::from(limit.at(&place)).marked(value.deep_marks())],
            };
            let marks = if value.deep_marks().has(Marks::ANY_INPUT) { Marks::ANY_INPUT } else { Marks::NONE };
            values.into_iter().map(|it| [&outer[..], &[(repeater.name.clone(), it.marked(marks))]].concat()).collect()
        };
        scopes = scopes.into_iter().flat_map(repeat).collect();
    }
    scopes
}
