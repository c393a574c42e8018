//! Evaluates expressions in one module, as its text is now.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    rc::Rc,
    sync::Arc,
};

use super::{
    known::Known,
    model::Model,
    repeaters::{Repeater, RepeaterKey, item_around, repetitions, used},
};
use crate::{
    syntax::{
        eval::{
            Expression, File, Identity, Input, Inputs, Instance, Instances, Marks, ModuleCode, Place, Scope,
            Surroundings, Value, address_of,
        },
        hcl::{node::Dialect, parsed::Parsed, snippet::Snippet},
    },
    tree::{ModuleId, SourceFile},
};

/// A place in a module, which decides what `each`, `count` and the iterators of `dynamic` blocks are.
#[derive(Clone, Copy, Default)]
pub struct At {
    pub file: usize,
    pub offset: usize,
}

/// Make a new one whenever the text has changed. That costs little, since all is evaluated on demand.
pub struct Values<'a> {
    pub(super) parsed: Vec<Arc<Parsed>>,
    pub(super) files: Vec<Arc<File>>,
    pub(super) is_test: Vec<bool>,
    pub(super) home: Option<(&'a Model<'a>, ModuleId)>,
    pub(super) instances: Instances<'a>,
    code: OnceCell<Arc<ModuleCode>>,
    /// Numbers in `instances`.
    with_any_inputs: OnceCell<usize>,
    with_given_inputs: OnceCell<Vec<usize>>,
    /// By the file and offset of their expressions.
    repeaters: RefCell<HashMap<(*const File, usize), Rc<Repeater>>>,
    answers: RefCell<HashMap<Question, Rc<Known>>>,
    /// Different questions that give the very same values share their answer too.
    answers_by_values: RefCell<HashMap<Results, Rc<Known>>>,
}

/// The alternatives of an answer, and all its marks.
type Results = (Vec<Identity>, Marks);

/// All that an answer depends on.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    text: String,
    start: usize,
    repeaters: Vec<RepeaterKey>,
    is_for_any_input: bool,
}

impl<'a> Model<'a> {
    /// `parsed` is the present text of `files`, whose override files come last.
    pub fn values<'f>(
        &'a self,
        id: ModuleId,
        files: impl IntoIterator<Item = &'f SourceFile>,
        parsed: &[Arc<Parsed>],
    ) -> Values<'a> {
        let files: Vec<_> = files.into_iter().collect();
        let file = |(file, parsed): (&SourceFile, &Arc<Parsed>)| {
            File::new(file.id.path(), parsed.text.clone(), parsed.dialect)
        };
        let is_test = files.iter().map(|file| file.is_test()).collect();
        let files: Vec<_> = files.into_iter().zip(parsed).map(file).collect();
        Values { is_test, ..Values::new(&parsed[..files.len()], files, Some((self, id))) }
    }
}

impl<'a> Values<'a> {
    /// For code that belongs to no tree. Its inputs may be anything, and its calls are not followed.
    pub fn alone(parsed: &[Arc<Parsed>]) -> Self {
        Self::new(parsed, parsed.iter().map(|it| File::new("", it.text.clone(), it.dialect)).collect(), None)
    }

    pub(super) fn new(parsed: &[Arc<Parsed>], files: Vec<Arc<File>>, home: Option<(&'a Model<'a>, ModuleId)>) -> Self {
        Self {
            parsed: parsed.to_vec(),
            is_test: vec![false; files.len()],
            files,
            home,
            instances: Instances::new(home.map_or_else(Surroundings::default, |(model, _)| model.surroundings())),
            code: OnceCell::new(),
            with_any_inputs: OnceCell::new(),
            with_given_inputs: OnceCell::new(),
            repeaters: RefCell::default(),
            answers: RefCell::default(),
            answers_by_values: RefCell::default(),
        }
    }

    pub fn code(&self) -> &Arc<ModuleCode> {
        self.code.get_or_init(|| {
            let numbers = (0..self.files.len()).filter(|&number| !self.is_test[number]);
            let files = numbers.map(|number| (&self.files[number], &*self.parsed[number]));
            Arc::new(match self.home {
                Some((model, id)) => model.code(id, files),
                None => ModuleCode::new(0, PathBuf::new(), files),
            })
        })
    }

    /// What `snippet` comes to with the inputs that roots and callers give today, in each instance of its block.
    /// This is for findings. If no instance reaches it, it is what is `possible`.
    pub fn arriving(&self, at: At, snippet: &Snippet) -> Rc<Known> {
        let possible = self.possible(at, snippet);
        if self.home.is_none() || !possible.depends_on_inputs() {
            return possible;
        }
        Some(self.answer(at, snippet, self.given(), false)).filter(|known| !known.is_empty()).unwrap_or(possible)
    }

    /// The numbers of the instances that have the inputs which roots and callers give today.
    pub(super) fn given(&self) -> &[usize] {
        let add = |inputs: &Arc<Inputs>| self.instances.add(self.code().clone(), inputs.clone()).number;
        self.with_given_inputs
            .get_or_init(|| self.home.iter().flat_map(|(model, id)| model.inputs(*id)).map(add).collect())
    }

    /// What `snippet` may come to with any inputs. This is for the form of a fix, which has to outlast today's inputs.
    pub fn possible(&self, at: At, snippet: &Snippet) -> Rc<Known> {
        self.answer(at, snippet, &[self.with_any_inputs()], true)
    }

    /// The number of that instance.
    pub(super) fn with_any_inputs(&self) -> usize {
        *self.with_any_inputs.get_or_init(|| self.instances.add(self.code().clone(), Arc::new(Inputs::any())).number)
    }

    /// One instance for all. A variable is any of the values that arrive, if one of them `matters`, and else anything.
    pub(super) fn joined(&self, matters: &dyn Fn(&Value) -> bool, or_anything: bool) -> Instance<'_, 'a> {
        let all = self.home.map_or(&[][..], |(model, id)| model.inputs(id));
        let mut values = BTreeMap::new();
        for name in self.code().variable_names() {
            let given: Vec<_> = all.iter().filter_map(|inputs| inputs.values.get(name)?.value().cloned()).collect();
            if given.iter().any(matters) {
                let is_all = given.len() == all.len() && !or_anything;
                let place = Place::of_path(&self.code().dir);
                let input = if is_all { Input::Value(Value::any_of(&place, given)) } else { Input::Any(given) };
                values.insert(name.to_owned(), input);
            }
        }
        self.instances.add(self.code().clone(), Arc::new(Inputs { values, ..Inputs::any() }))
    }

    fn answer(&self, at: At, snippet: &Snippet, instances: &[usize], is_for_any_input: bool) -> Rc<Known> {
        let repeaters = self.repeaters(at);
        let used = used(&repeaters, snippet);
        let key = |(repeater, &is_used): (&Rc<Repeater>, &bool)| repeater.key(is_used);
        let counted = repeaters.iter().zip(&used).filter(|(_, is_used)| **is_used || !is_for_any_input);
        let question = Question {
            text: snippet.text().to_owned(),
            start: snippet.tree.span.start,
            repeaters: counted.map(key).collect(),
            is_for_any_input,
        };
        if let Some(known) = self.answers.borrow().get(&question) {
            return known.clone();
        }
        let asked = File::new("", snippet.source().as_bytes(), Dialect::Native);
        let mut results = Vec::new();
        for instance in instances.iter().map(|&number| self.instances.get(number)) {
            instance.budget().extend();
            let mut scopes = repetitions(instance, &repeaters, &used, is_for_any_input);
            if scopes.is_empty() && is_for_any_input {
                let unknown = Value::any_of(&asked.place(snippet.tree.span), Vec::new());
                scopes.push(repeaters.iter().map(|repeater| (repeater.name.clone(), unknown.clone())).collect());
            }
            results.extend(scopes.iter().map(|bindings| instance.evaluate_tree(&asked, &snippet.tree, bindings)));
        }
        let identities = results.iter().flat_map(Value::alternatives).map(|value| value.identity()).collect();
        let marks = results.iter().fold(Marks::NONE, |marks, result| marks | result.deep_marks());
        let new = || Rc::new(Known::new(results, asked, self.files.clone()));
        let known = self.answers_by_values.borrow_mut().entry((identities, marks)).or_insert_with(new).clone();
        self.answers.borrow_mut().insert(question, known.clone());
        known
    }

    /// Outermost first.
    fn repeaters(&self, at: At) -> Vec<Rc<Repeater>> {
        let mut found = Vec::new();
        let mut items = self.parsed.get(at.file).map_or(&[][..], |file| &file.items[..]);
        let mut is_top = true;
        while let Some(item) = item_around(items, at.offset) {
            if let Some(address) = address_of(item).filter(|_| is_top) {
                for (argument, name) in [("count", "count"), ("for_each", "each")] {
                    let place = self.code().argument(&address, argument).map(Expression::place);
                    found.extend(place.map(|place| self.repeater(name, name == "count", place)));
                }
            }
            let Some(body) = item.bodies.iter().find(|body| (body.braces.start..body.braces.end).contains(&at.offset))
            else {
                break;
            };
            if let Some(dynamic) = item.dynamic() {
                found.push(self.repeater(&dynamic.iterator, false, self.files[at.file].place(dynamic.for_each)));
            }
            (items, is_top) = (&body.items, false);
        }
        found
    }

    fn repeater(&self, name: &str, is_count: bool, place: Place) -> Rc<Repeater> {
        let key = (Arc::as_ptr(&place.file), place.span.start);
        self.repeaters.borrow_mut().entry(key).or_insert_with(|| Rc::new(Repeater::new(name, is_count, &place))).clone()
    }
}
