//! `for` expressions, and what `for_each` and `count` repeat a block with.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    blame::{Blame, Cause, Fault},
    evaluator::Evaluator,
    marks::Marks,
    place::{File, Place},
    scope::Scope,
    value::{Attribute, Data, Hint, Type, Value},
};
use crate::syntax::hcl::expr::{Expr, Kind, Loop, Operator};

/// A greater `count` is taken as unknown.
const MAX_COUNT: usize = 1024;

impl Value {
    /// The key and value of each element. Where those are not known, a pair stands for any number of elements.
    pub fn pairs(&self) -> Result<Vec<(Self, Self)>, Fault> {
        let unknown_key = |blame: &Arc<Blame>, kind| Self::of_type(blame, &kind, false);
        let pairs: Vec<(Self, Self)> = match &self.data {
            Data::List(list) if list.is_set => list.items.iter().map(|item| (item.clone(), item.clone())).collect(),
            Data::List(list) => (0_usize..).map(Self::from).zip(list.items.iter().cloned()).collect(),
            Data::Object(object) => {
                let known = object.entries.iter().map(|(key, value)| (key.as_str().into(), value.clone()));
                let others = object.other_value().and_then(|it| Some((unknown_key(it.unknown()?, Type::String), it)));
                known.chain(others).collect()
            }
            Data::Unknown(_) if self.is_choice() => {
                self.alternatives().iter().filter_map(|case| case.pairs().ok()).flatten().collect()
            }
            Data::Unknown(unknown) => {
                let key = |element: &Self| match &unknown.kind {
                    Type::Set(_) => element.clone(),
                    kind if kind.is_mapping() => unknown_key(&unknown.blame, Type::String),
                    _ => unknown_key(&unknown.blame, Type::Any),
                };
                self.elements().iter().flat_map(Self::alternatives).map(|element| (key(&element), element)).collect()
            }
            _ => return Err(self.is_not("a collection")),
        };
        let marks = if self.as_unknown().is_some() { self.deep_marks() } else { self.marks };
        Ok(pairs.into_iter().map(|(key, value)| (key.marked(marks), value.marked(self.marks))).collect())
    }

    /// The values of `each`, or of a `dynamic` block's iterator, where this is the `for_each` at `place`.
    pub fn iterators(&self, place: &Place) -> Vec<Self> {
        let pairs = self.pairs().unwrap_or_else(|fault| {
            let unknown = Self::from(fault.at(place)).marked(self.marks);
            vec![(unknown.clone(), unknown)]
        });
        let iterator = |(key, value): (Self, Self)| {
            let key = key.non_null_alternatives().pop().unwrap_or(key);
            Self::from_entries([("key".into(), key), ("value".into(), value)].into())
        };
        pairs.into_iter().map(|pair| iterator(pair).unwrap_or_else(|fault| fault.at(place).into())).collect()
    }

    /// The values of `count`, where this is the argument of that name at `place`.
    pub fn counters(&self, place: &Place) -> Vec<Self> {
        let count = |case: &Self| usize::try_from(case.integer().ok()?).ok().filter(|count| *count <= MAX_COUNT);
        let counts: Option<Vec<_>> = self.alternatives().iter().map(count).collect();
        let indexes = match counts.and_then(|counts| counts.into_iter().max()) {
            Some(count) => (0..count).map(Self::from).collect(),
            None => {
                vec![Self::of_type(&Fault::new(Cause::RunTime, "`count` is not known").at(place), &Type::Number, false)]
            }
        };
        let counter = |index: Self| Self::from_entries([("index".into(), index.marked(self.deep_marks()))].into());
        indexes.into_iter().filter_map(|index| counter(index).ok()).collect()
    }

    /// Why it is not known which elements it has.
    pub(super) fn unknown_keys(&self) -> Option<&Arc<Blame>> {
        match &self.data {
            Data::Unknown(unknown) => Some(&unknown.blame),
            Data::Object(object) => object.others.as_ref()?.unknown(),
            _ => None,
        }
    }
}

impl<S: Scope> Evaluator<'_, S> {
    /// Runs `body` for each element of `collection`, with the loop's names bound.
    pub fn each(
        &mut self,
        file: &File,
        head: &Loop,
        collection: &Value,
        mut body: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let names_length = head.value.end - head.key.unwrap_or(head.value).start;
        for (key, value) in collection.pairs()? {
            self.scope.budget().spend(key.size() + names_length)?;
            let outer = self.bindings.len();
            self.bindings.extend(head.key.map(|name| (file.word(name).into_owned(), key)));
            self.bindings.push((file.word(head.value).into_owned(), value));
            let result = body(self);
            self.bindings.truncate(outer);
            result?;
        }
        Ok(())
    }

    pub fn for_expression(&mut self, file: &Arc<File>, head: &Loop) -> Result<Value, Fault> {
        let collection = [self.value(file, &head.collection)];
        self.for_each_case(&collection, |this, case| this.repeat(file, head, &case[0]))
    }

    fn repeat(&mut self, file: &Arc<File>, head: &Loop, collection: &Value) -> Result<Value, Fault> {
        // Why it is not known which elements the result has.
        let mut doubt = collection.unknown_keys().cloned();
        let mut marks = collection.marks;
        let mut results = Vec::new();
        if let Some(blame) = doubt.as_ref().filter(|_| !self.scope.explores()) {
            return Err(blame.into());
        }
        self.each(file, head, collection, |this| {
            let mut element = |this: &mut Self| this.element(file, head, &mut doubt, &mut marks);
            results.extend(match collection.as_unknown() {
                None => element(this)?,
                // It may have no such element, so a failure is not certain.
                Some(_) => this.speculate(element).and_then(Result::ok).flatten(),
            });
            Ok(())
        })?;
        let values = |results: Vec<(String, Value)>| results.into_iter().map(|(_, value)| value).collect();
        let value = match (&doubt, &head.result_key) {
            (Some(blame), None) => Value::collection(blame, Type::any_list(), values(results)),
            (Some(blame), Some(_)) if head.groups => {
                let group = Value::collection(blame, Type::any_list(), values(results));
                Value::collection(blame, Type::any_map(), vec![group])
            }
            (Some(blame), Some(key)) => match copied_instance(file, head, key, collection) {
                Some(instance) => {
                    let copy = Attribute { is_merged: true, is_narrowed: true, ..instance.clone() };
                    let mut others = values(results);
                    others.push(Value::hinted(blame, Type::Any, true, Hint::Attribute(copy)));
                    Value::mapping(BTreeMap::new(), None, Some(Value::one_of(blame, others)))?
                }
                None => Value::collection(blame, Type::any_map(), values(results)),
            },
            (None, None) => Value::from_list(values(results))?,
            (None, Some(_)) => object(results, head.groups)?,
        };
        Ok(value.marked(marks))
    }

    /// The key, if the loop has any, and the value. `None` if the condition leaves the element out.
    fn element(
        &mut self,
        file: &Arc<File>,
        head: &Loop,
        doubt: &mut Option<Arc<Blame>>,
        marks: &mut Marks,
    ) -> Result<Option<(String, Value)>, Fault> {
        let mut is_certain = true;
        if let Some(condition) = &head.condition {
            let decider = self.value(file, condition);
            *marks = *marks | decider.deep_marks();
            match decider.bool() {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                Err(Fault::Earlier(blame)) => {
                    doubt.get_or_insert(blame);
                    is_certain = false;
                }
                Err(fault) => return Err(fault),
            }
        }
        if !is_certain {
            return Ok(self.speculate(|this| this.filtered_result(file, head)).map(|value| (String::new(), value)));
        }
        let key = head.result_key.as_ref().map(|key| self.value(file, key));
        *marks = key.iter().fold(*marks, |marks, key| marks | key.deep_marks());
        let key = match key.map(|key| self.key(&key)).transpose() {
            Err(Fault::Earlier(blame)) => {
                doubt.get_or_insert(blame);
                None
            }
            key => key?,
        };
        Ok(Some((key.unwrap_or_default(), self.value(file, &head.result))))
    }

    /// The result where the condition is unknown. In `x if x != null` it is not null.
    fn filtered_result(&mut self, file: &Arc<File>, head: &Loop) -> Value {
        let value = self.value(file, &head.result);
        let tested = head.condition.as_ref().and_then(|condition| condition.bare().compared_with_null(file.text()));
        let is_tested = tested.is_some_and(|tested| file.text()[tested.span] == file.text()[head.result.bare().span]);
        let is_not_equal = |it: &Expr| matches!(it.bare().kind, Kind::Operation(Operator::NotEqual, _));
        match value.unknown() {
            Some(blame) if is_tested && head.condition.iter().any(is_not_equal) => {
                Value::one_of(blame, value.non_null_alternatives())
            }
            _ => value,
        }
    }
}

/// The resource whose attributes keep their names, as in `{ for name, value in aws_vpc.main : name => value }`.
fn copied_instance<'v>(file: &File, head: &Loop, key: &Expr, collection: &'v Value) -> Option<&'v Attribute> {
    let keeps_names = file.word(head.key?) == file.word(key.bare().span);
    collection.as_attribute().filter(|attribute| keeps_names && attribute.path.is_empty())
}

fn object(results: Vec<(String, Value)>, is_grouped: bool) -> Result<Value, Fault> {
    let mut groups = BTreeMap::<String, Vec<Value>>::new();
    results.into_iter().for_each(|(key, value)| groups.entry(key).or_default().push(value));
    let entry = |(key, group): (String, Vec<Value>)| match &group[..] {
        _ if is_grouped => Ok((key, Value::from_list(group)?)),
        [only] => Ok((key, only.clone())),
        _ => Err(Fault::invalid("two elements give the same key")),
    };
    Value::from_entries(groups.into_iter().map(entry).collect::<Result<_, _>>()?)
}
