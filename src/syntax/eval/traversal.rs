//! Attributes, indexes and splats.

use std::sync::Arc;

use super::{
    blame::Fault,
    evaluator::Evaluator,
    place::File,
    scope::{Scope, Term},
    value::{Data, Type, Value},
};
use crate::{
    model::edit::Span,
    syntax::hcl::expr::{Step, StepKind},
};

impl<S: Scope> Evaluator<'_, S> {
    pub fn follow(
        &mut self,
        file: &Arc<File>,
        mut term: Term<S::Lazy>,
        mut steps: &[Step],
        whole: Span,
    ) -> Result<Term<S::Lazy>, Fault> {
        while let Some(step) = steps.split_off_first() {
            if !step.is_splat() {
                term = self.step(file, &term, step)?;
                continue;
            }
            // `[*]` takes all the steps after it, and `.*` those that are written with a dot.
            let is_taken = |later: &&Step| step.is_in_brackets() || !(later.is_in_brackets() || later.is_splat());
            let (each, rest) = steps.split_at(steps.iter().take_while(is_taken).count());
            steps = rest;
            let source = [self.force(term, || file.place(whole))];
            term = self.for_each_case(&source, |this, case| this.splat(file, &case[0], each, whole))?.into();
        }
        Ok(term)
    }

    /// One step. A splat gives any one of the elements.
    pub fn step(&mut self, file: &Arc<File>, term: &Term<S::Lazy>, step: &Step) -> Result<Term<S::Lazy>, Fault> {
        self.scope.budget().spend_steps(1)?;
        if let Term::Value(value) = term {
            self.seen = self.seen | value.marks;
            // What is taken from it may be known, and yet not be there.
            if let Some(unknown) = value.as_unknown() {
                self.try_state.doubt.get_or_insert_with(|| unknown.blame.clone());
            }
        }
        let key = match &step.kind {
            StepKind::Attribute(name) => {
                let name = file.word(*name);
                return self
                    .attribute(term, &name)?
                    .ok_or_else(|| Fault::invalid(format!("there is no `{name}` here")));
            }
            StepKind::Splat | StepKind::DotSplat => {
                let place = file.place(step.span);
                let source = self.force(term.clone(), || place.clone());
                let elements = source.alternatives().iter().flat_map(splat_elements).collect();
                return Ok(Value::any_of(&place, elements).into());
            }
            StepKind::DotIndex => Value::parse_number(file.word(step.span)[1..].trim())?,
            StepKind::Index(key) => self.value(file, key),
        };
        let collection = match term {
            Term::Value(collection) => collection.clone(),
            lazy => return self.attribute(lazy, &key.string()?)?.ok_or_else(no_such_element),
        };
        let marks = key.deep_marks();
        Ok(self.for_each_case(&[collection, key], |this, case| this.index(&case[0], &case[1]))?.marked(marks).into())
    }

    fn splat(&mut self, file: &Arc<File>, source: &Value, each: &[Step], whole: Span) -> Result<Value, Fault> {
        let items = splat_elements(source);
        let budget = self.scope.budget();
        budget.spend_steps(items.len())?;
        let mut results = Vec::new();
        for item in items {
            let marks = item.marks;
            results.push(match budget.step(|| self.follow(file, item.into(), each, whole)) {
                Ok(term) => self.force(term, || file.place(whole)),
                Err(Fault::Earlier(blame)) => Value::from(self.try_state.doubt.insert(blame).clone()).marked(marks),
                Err(_) if source.as_unknown().is_some() => continue,
                Err(fault) => return Err(fault),
            });
        }
        let result = match &source.data {
            Data::Unknown(unknown) => Value::collection(&unknown.blame, Type::any_list(), results),
            Data::List(list) if list.element_type.is_some() => {
                let element = list.element_type.clone().filter(|_| each.is_empty());
                Value::list_of(element.unwrap_or(Type::Any), results, budget)?
            }
            Data::Null(kind) if kind.is_sequence() => return Err(source.is_not("a list")),
            _ => Value::from_list(results)?,
        };
        Ok(result.marked(source.marks))
    }

    pub fn attribute(&self, term: &Term<S::Lazy>, name: &str) -> Result<Option<Term<S::Lazy>>, Fault> {
        self.scope.budget().spend(name.len())?;
        match term {
            Term::Lazy(object) => self.scope.attribute(object, name),
            Term::Value(value) => {
                if value.is_choice() {
                    self.scope.budget().spend_steps(value.parts().count() / 4)?;
                }
                Ok(value.attribute(name)?.map(Term::Value))
            }
        }
    }

    fn index(&self, collection: &Value, key: &Value) -> Result<Value, Fault> {
        self.scope.budget().spend(key.size())?;
        let is_by_name = matches!(key.data, Data::Text(_)) && !collection.kind().is_sequence();
        let found = match (&collection.data, key.unknown()) {
            _ if collection.is_set() => return Err(Fault::invalid("a set has no index")),
            (Data::Unknown(_), None) if is_by_name => collection.attribute(&key.string()?)?,
            (Data::Unknown(unknown), _) => Some(Value::one_of(&unknown.blame, collection.elements())),
            (Data::List(_) | Data::Object(_), Some(blame)) => {
                let elements = collection.elements();
                self.scope.budget().spend_steps(elements.len())?;
                Some(Value::one_of(blame, elements))
            }
            (Data::List(list), None) => {
                let item = usize::try_from(key.integer()?).ok().and_then(|index| list.items.get(index));
                item.map(|item| item.clone().marked(collection.marks))
            }
            _ => collection.attribute(&key.string()?)?,
        };
        found.ok_or_else(no_such_element)
    }
}

fn no_such_element() -> Fault {
    Fault::invalid("the collection has no such element")
}

/// A splat takes anything but a sequence for a list of one.
fn splat_elements(source: &Value) -> Vec<Value> {
    let kind = source.kind();
    let is_instance = source.as_attribute().is_some_and(|attribute| attribute.path.is_empty());
    match &source.data {
        Data::Null(_) => Vec::new(),
        Data::Unknown(_) if kind == Type::Any && !is_instance => source.elements(),
        _ if kind.is_sequence() => source.elements(),
        _ => source.non_null_alternatives(),
    }
}
