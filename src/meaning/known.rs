//! What is known of an expression, over all the instances that evaluate it. Questions go to this, never to its text.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    path::PathBuf,
    rc::Rc,
    sync::Arc,
};

use serde_json::Value as Json;

use crate::{
    model::{edit::Span, schema::Shape},
    syntax::eval::{Cause, Data, File, Marks, Place, Type, Value},
};

pub struct Known {
    /// What it may be. Any of them may be unknown, in whole or in part.
    alternatives: Vec<Value>,
    marks: Marks,
    asked: Arc<File>,
    module_files: Vec<Arc<File>>,
    literals: OnceCell<Vec<Literal>>,
    gave_up: OnceCell<Option<String>>,
}

/// A known string, number, bool or null that an expression may be, or may have among its elements.
pub struct Literal {
    pub value: Json,
    pub is_element: bool,
    /// Whether it is sensitive, or comes from a variable file or the environment. It must then reach no output.
    pub is_private: bool,
    /// Never empty.
    pub origins: Vec<Origin>,
}

/// Where a literal is written, so that replacing the text there changes the value.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// In the snippet that was asked about.
    Asked(Span),
    /// In the module, as its text is now.
    Module { file: usize, span: Span },
    /// In a caller, a variable file or a unit's `inputs`, as that was read.
    Elsewhere(Place),
    /// Nowhere: it is a function's result, comes from the environment, or is an optional attribute that was left out.
    Computed,
}

impl Known {
    pub(super) fn new(results: Vec<Value>, asked: Arc<File>, module_files: Vec<Arc<File>>) -> Self {
        let marks = results.iter().fold(Marks::NONE, |marks, result| marks | result.deep_marks());
        Self {
            alternatives: distinct(&results),
            marks,
            asked,
            module_files,
            literals: OnceCell::new(),
            gave_up: OnceCell::new(),
        }
    }

    /// What any of `all` may be, or with a `depth`, what their elements so many levels down may be.
    pub fn elements_of(all: &[Rc<Self>], depth: usize) -> Rc<Self> {
        if let ([only], 0) = (all, depth) {
            return only.clone();
        }
        let mut values: Vec<_> = all.iter().flat_map(|known| known.alternatives.clone()).collect();
        for _ in 0..depth {
            values = values.iter().flat_map(Value::elements).collect();
        }
        Rc::new(Self::new(values, Place::of_path("".as_ref()).file, Vec::new()))
    }

    pub fn alternatives(&self) -> &[Value] {
        &self.alternatives
    }

    /// Whether no instance evaluates it.
    pub(super) fn is_empty(&self) -> bool {
        self.alternatives.is_empty()
    }

    /// Whether it rests on a variable that may be given anything.
    pub fn depends_on_inputs(&self) -> bool {
        self.marks.has(Marks::ANY_INPUT)
    }

    /// The one value that it always has.
    pub fn constant(&self) -> Option<Json> {
        let (first, others) = self.alternatives.split_first()?;
        let json = to_json(first)?;
        others.iter().all(|other| to_json(other).as_ref() == Some(&json)).then_some(json)
    }

    /// Whether a condition holds, if that is the same in every case.
    pub fn truth(&self) -> Option<bool> {
        let mut truths = self.alternatives.iter().map(|value| value.bool().ok());
        let first = truths.next()??;
        truths.all(|other| other == Some(first)).then_some(first)
    }

    /// Whether a condition is known to hold in at least one case.
    pub fn can_be_true(&self) -> bool {
        self.alternatives.iter().any(|value| value.bool().is_ok_and(|holds| holds))
    }

    /// Whether the engine would report an error in every case.
    pub fn fails(&self) -> bool {
        self.alternatives.iter().all(|value| value.unknown().is_some_and(|blame| blame.cause == Cause::Invalid))
    }

    /// A value that is not known for certain counts as possibly null.
    pub fn may_be_null(&self) -> bool {
        self.alternatives.iter().any(Value::may_be_null)
    }

    /// Whether null is a case that the code provides for: it is written, is a default, or stands for a missing attribute.
    pub fn is_likely_null(&self) -> bool {
        self.alternatives.iter().any(Value::is_null)
    }

    /// `None` if it is null or cannot be told.
    pub fn shape(&self) -> Option<Shape> {
        let shape = |value: &Value| match value.kind() {
            Type::String => Some(Shape::String),
            Type::Number => Some(Shape::Number),
            Type::Bool => Some(Shape::Bool),
            Type::List(_) | Type::Tuple(_) => Some(Shape::List),
            Type::Set(_) => Some(Shape::Set),
            Type::Map(_) | Type::Object(_) => Some(Shape::Map),
            Type::Any | Type::Optional(_) => None,
        };
        // A variable without a type may be given something other than its default.
        let is_open = |value: &Value| value.marks.has(Marks::ANY_INPUT) && value.kind() == Type::Any;
        let present = || self.alternatives.iter().filter(|value| !value.is_null());
        let common = present().filter_map(shape).min_by_key(|shape| *shape != Shape::String)?;
        // An attribute of an object whose keys are not known counts as any of its values, of whatever shapes.
        let all_agree = present().filter_map(shape).all(|other| other.converts_to(common));
        (all_agree && !present().any(is_open)).then_some(common)
    }

    pub fn is_sensitive(&self) -> bool {
        self.marks.has(Marks::SENSITIVE)
    }

    /// Whether it rests on an attribute that only a provider's schema could show not to be sensitive.
    pub fn may_be_sensitive(&self) -> bool {
        self.marks.has(Marks::MAYBE_SENSITIVE)
    }

    /// Whether no resource or data source is on the way to it, so that `count` may depend on it.
    pub fn is_known_early(&self) -> bool {
        let is_hidden = |value: &Value| {
            value.unknown().is_some_and(|blame| matches!(blame.cause, Cause::Limit | Cause::Cycle | Cause::RunTime))
                && !value.deep_marks().has(Marks::ANY_INPUT)
                && value.kind() == Type::Any
        };
        !self.marks.has(Marks::RESOURCE) && self.limit().is_none() && !self.alternatives.iter().any(is_hidden)
    }

    /// Why a part of it was not worked out, unless only a plan could tell that part anyway.
    pub fn gave_up(&self) -> Option<&str> {
        let counts = |cause, value: &Value| match cause {
            Cause::Limit | Cause::UnreadableFile => true,
            Cause::UnknownFunction => !value.marks.has(Marks::RESOURCE),
            _ => false,
        };
        self.gave_up.get_or_init(|| self.why_unknown(counts)).as_deref()
    }

    /// The limit that a part of it is past. The marks of that part are not known either.
    pub fn limit(&self) -> Option<String> {
        self.gave_up()?;
        self.why_unknown(|cause, _| cause == Cause::Limit)
    }

    fn why_unknown(&self, counts: fn(Cause, &Value) -> bool) -> Option<String> {
        let why = |value: &Value| {
            value.unknown().filter(|blame| counts(blame.cause, value)).map(|blame| blame.description.to_string())
        };
        self.alternatives.iter().find_map(|value| why(value).or_else(|| value.parts().find_map(why)))
    }

    /// The keys of each object that it may be. `None` if those of one are not all known.
    pub fn keys(&self) -> Option<Vec<Vec<&str>>> {
        let present = self.alternatives.iter().filter(|value| !value.is_null());
        present.map(|value| Some(value.entries().ok()?.keys().map(String::as_str).collect())).collect()
    }

    /// Each file that it may name. A relative path counts from the root's directory.
    pub fn paths(&self) -> Option<Vec<PathBuf>> {
        self.alternatives.iter().map(|value| value.text().ok()?.as_path()).collect()
    }

    /// Each once, in the order of their first origins.
    pub fn literals(&self) -> &[Literal] {
        self.literals.get_or_init(|| {
            let mut found = Literals::default();
            for value in &self.alternatives {
                self.add(value, false, &mut found);
            }
            found.all
        })
    }

    fn add(&self, value: &Value, is_element: bool, found: &mut Literals) {
        if value.kind().is_sequence() && !value.is_null() {
            let is_plain = value.as_unknown().is_some() && value.parts().next().is_none();
            let elements = if is_plain { Vec::new() } else { distinct(&value.elements()) };
            return elements.iter().filter(|it| !it.is_null()).for_each(|element| self.add(element, true, found));
        }
        let Some(json) = value.as_object().is_none().then(|| to_json(value)).flatten() else { return };
        let number = *found.numbers.entry((json.to_string(), is_element)).or_insert(found.all.len());
        if number == found.all.len() {
            found.all.push(Literal { value: json, is_element, is_private: false, origins: Vec::new() });
        }
        let literal = &mut found.all[number];
        literal.is_private |= value.marks.has(Marks::PRIVATE | Marks::SENSITIVE);
        let places: Vec<_> = value.origins.as_ref().map_or(vec![None], |places| places.iter().map(Some).collect());
        for place in places {
            let key =
                place.map(|place| (place.path().to_owned(), Arc::ptr_eq(&place.file, &self.asked), place.span.start));
            if found.origins.insert((number, key)) {
                literal.origins.push(place.map_or(Origin::Computed, |place| self.origin(place)));
            }
        }
    }

    fn origin(&self, place: &Place) -> Origin {
        match self.module_files.iter().position(|file| Arc::ptr_eq(file, &place.file)) {
            _ if Arc::ptr_eq(&place.file, &self.asked) => Origin::Asked(place.span),
            Some(file) => Origin::Module { file, span: place.span },
            None => Origin::Elsewhere(place.clone()),
        }
    }
}

#[derive(Default)]
struct Literals {
    all: Vec<Literal>,
    /// By a literal's JSON, and whether it is an element.
    numbers: HashMap<(String, bool), usize>,
    origins: HashSet<(usize, Option<PlaceKey>)>,
}

/// A path, whether it is that of the snippet, and an offset.
type PlaceKey = (PathBuf, bool, usize);

fn distinct(values: &[Value]) -> Vec<Value> {
    let mut all: Vec<_> = values.iter().flat_map(Value::alternatives).collect();
    let mut seen = HashSet::new();
    all.retain(|value| seen.insert(value.identity()));
    all
}

/// `None` if any part is unknown.
pub fn to_json(value: &Value) -> Option<Json> {
    Some(match &value.known().ok()?.data {
        Data::Null(_) | Data::Unknown(_) => Json::Null,
        Data::Bool(bool) => Json::Bool(*bool),
        Data::Number(number) if number.fract() == 0.0 => (*number as i64).into(),
        Data::Number(number) => (*number).into(),
        Data::Text(text) => text.known_parts().into(),
        Data::List(list) => list.items.iter().map(to_json).collect::<Option<_>>()?,
        Data::Object(object) => {
            let entries = object.entries.iter().map(|(key, value)| Some((key.clone(), to_json(value)?)));
            Json::Object(entries.collect::<Option<_>>()?)
        }
    })
}
