//! What an expression can refer to. Terraform and Terragrunt each give their own names and functions.

use std::{
    cell::RefCell,
    collections::HashMap,
    hash::Hash,
    path::{Path, PathBuf},
};

use super::{
    blame::{Cause, Fault},
    budget::Budget,
    files::Files,
    functions::Arguments,
    place::Place,
    value::Value,
};

/// A value, or an object such as `local` whose attributes are evaluated one by one as they are needed.
#[derive(Clone)]
pub enum Term<L> {
    Value(Value),
    Lazy(L),
}

impl<L> From<Value> for Term<L> {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

pub trait Scope {
    type Lazy: Clone;

    fn budget(&self) -> &Budget;

    /// The first name of a reference.
    fn variable(&self, name: &str) -> Result<Term<Self::Lazy>, Fault>;

    /// `None` if the object has no such attribute.
    fn attribute(&self, object: &Self::Lazy, name: &str) -> Result<Option<Term<Self::Lazy>>, Fault>;

    fn attribute_names(&self, object: &Self::Lazy) -> Result<Vec<String>, Fault>;

    /// A function of the scope's own, which hides a common one. `None` if it has none of that name.
    fn call(&self, _name: &str, _arguments: &Arguments) -> Option<Result<Term<Self::Lazy>, Fault>> {
        None
    }

    /// The arm to take where a condition is unknown, for a caller that tries each in turn.
    fn guess(&self) -> Option<bool> {
        None
    }

    /// Whether results that a run may not take are evaluated too. That gives alternatives, and the type of a conditional.
    /// A scope whose functions note what they are asked must not.
    fn explores(&self) -> bool {
        false
    }

    /// Whether what only a run can tell is taken to be there: it is not null, and reading it does not fail.
    fn is_optimistic(&self) -> bool {
        false
    }

    /// Whether a JSON string is a template.
    fn has_json_templates(&self) -> bool {
        true
    }

    /// What reads the file that a function names, and the file's path. `None` if no file may be read.
    fn locate(&self, _path: &Path) -> Option<(&Files<'_>, PathBuf)> {
        None
    }
}

/// Evaluates all that is left of `term`. An attribute that fails is unknown, and `place` is blamed for it.
pub fn force<S: Scope>(scope: &S, term: Term<S::Lazy>, place: &Place) -> Value {
    let object = match term {
        Term::Value(value) => return value,
        Term::Lazy(object) => object,
    };
    let forced = scope.budget().step(|| {
        let mut entries = Vec::new();
        for name in scope.attribute_names(&object)? {
            scope.budget().spend(name.len())?;
            scope.budget().spend_steps(1)?;
            match scope.attribute(&object, &name) {
                Ok(Some(term)) => entries.push((name, force(scope, term, place))),
                Ok(None) => {}
                Err(fault) => entries.push((name, fault.at(place).into())),
            }
        }
        Value::from_entries(entries.into_iter().collect())
    });
    forced.unwrap_or_else(|fault| fault.at(place).into())
}

/// Works out each named value once, and notices one that needs itself.
pub struct Memo<K, V>(RefCell<HashMap<K, Option<V>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    /// Whether it has been asked for.
    pub fn has(&self, key: &K) -> bool {
        self.0.borrow().contains_key(key)
    }

    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> Result<V, Fault> {
        if let Some(slot) = self.0.borrow().get(&key) {
            return slot.clone().ok_or_else(|| Fault::new(Cause::Cycle, "it depends on itself"));
        }
        self.0.borrow_mut().insert(key.clone(), None);
        let value = make();
        self.0.borrow_mut().insert(key, Some(value.clone()));
        Ok(value)
    }
}
