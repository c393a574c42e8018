//! The values that arrive at an argument and that a new version no longer takes, with the places where they are written.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
};

use serde_json::Value;

use super::{
    argument::{is_mapped, result_literals},
    site::Site,
};
use crate::{
    meaning::{Known, Literal, Origin},
    model::{
        edit::{FileId, Span},
        location::{Location, Region},
    },
    plan::edit::editor::Editor,
    syntax::{
        hcl::snippet::Snippet,
        recipe::{Judgement, ValueRule, as_text},
    },
    tree::Tree,
};

/// A value in a file as that was read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValuePlace {
    pub file: FileId,
    pub span: Span,
}

pub struct RejectedValue {
    pub value: Value,
    /// What takes its place, if anything does.
    pub new: Option<Value>,
    /// Whether it is an element of the argument's list.
    pub is_element: bool,
    /// Whether it is sensitive, or comes from a variable file or the environment. It is then written to no output.
    pub is_private: bool,
    /// Where it stands in the argument itself, and nothing there looks at it.
    pub in_argument: Vec<Span>,
    /// Where else it is written.
    pub places: Vec<ValuePlace>,
    /// Whether it also arrives by a way that has no literal to change.
    pub is_computed: bool,
}

pub struct Rejected {
    pub values: Vec<RejectedValue>,
    /// One of the `places`, for a person to look at.
    pub written_at: Option<Location>,
    /// Whether changing their `places` would do, as far as this argument can tell.
    pub can_fix_at_origin: bool,
    /// Whether a fix at the argument has to cover all the values of the row, and not only these.
    pub needs_whole_rule: bool,
}

impl RejectedValue {
    pub fn comes_from_elsewhere(&self) -> bool {
        self.is_computed || !self.places.is_empty()
    }
}

/// Which values may be changed where they are written.
#[derive(Clone, Copy)]
pub enum Changeable<'a> {
    Nothing,
    AllBut(&'a BTreeSet<ValuePlace>),
}

/// What it takes to follow a value to the place where it is written.
#[derive(Clone, Copy)]
pub struct OriginLookup<'a> {
    pub tree: &'a Tree,
    pub editor: &'a Editor<'a>,
    /// What fixes for earlier major versions will write. The model still has the old values.
    pub replaced: &'a BTreeMap<ValuePlace, Value>,
    pub changeable: Changeable<'a>,
    /// Units that run one directory get different values, and have to come to the same code.
    pub is_unit: bool,
}

type Answer = (Rc<Known>, Option<Arc<Rejected>>);

/// Judges each value once for each rule, however many arguments it arrives at.
pub struct ValueChecker<'a> {
    /// `None` for code that a fix has made.
    origins: Option<OriginLookup<'a>>,
    /// The offsets of the line ends in each file that a finding has named.
    line_ends: RefCell<HashMap<PathBuf, Vec<usize>>>,
    answers: RefCell<HashMap<(*const Known, *const ValueRule), Answer>>,
}

impl<'a> ValueChecker<'a> {
    pub fn new(origins: Option<OriginLookup<'a>>) -> Self {
        Self { origins, line_ends: RefCell::default(), answers: RefCell::default() }
    }

    /// Judges the site's argument. Unless the rule `lists_all_values`, a value that it does not list passes.
    pub fn check(&self, site: &Site, rule: &ValueRule, lists_all_values: bool) -> Option<Arc<Rejected>> {
        let value = site.value()?;
        let known = &site.arriving(&value);
        let mut answers = self.answers.borrow_mut();
        // The answer keeps the value, so that no other gets its address.
        let answer = || {
            (known.clone(), self.rejected(&value, known, &site.possible(&value), rule, lists_all_values).map(Arc::new))
        };
        answers.entry((Rc::as_ptr(known), rule)).or_insert_with(answer).1.clone()
    }

    /// Where a span of the module was when it was read. `None` if a fix has written or moved it.
    pub fn place_as_read(&self, file: usize, span: Span) -> Option<ValuePlace> {
        let file = &self.origins?.editor[file];
        let traced = file.trace(span, 0);
        (!traced.is_new).then(|| ValuePlace { file: file.id.clone(), span: traced.span })
    }

    fn place(&self, origin: &Origin) -> Option<ValuePlace> {
        match origin {
            Origin::Module { file, span } => self.place_as_read(*file, *span),
            Origin::Elsewhere(place) => Some(ValuePlace { file: FileId::new(place.path()), span: place.span }),
            Origin::Asked(_) | Origin::Computed => None,
        }
    }

    fn location(&self, origin: &Origin) -> Option<Location> {
        let OriginLookup { tree, editor, .. } = self.origins?;
        match origin {
            Origin::Module { file, span } => {
                let file = &editor[*file];
                let Some(base) = file.base.filter(|_| !file.is_generated()) else { return Some(file.location(*span)) };
                Some(Location::new(&base.path, self.line(base.id.path(), &base.text, file.original_span(*span).start)))
            }
            Origin::Elsewhere(place) if tree.is_inside(place.path()) => Some(Location::new(
                &tree.shown(place.path()),
                self.line(place.path(), place.file.text(), place.span.start),
            )),
            _ => None,
        }
    }

    fn line(&self, path: &Path, text: &[u8], offset: usize) -> Region {
        let mut line_ends = self.line_ends.borrow_mut();
        let ends = line_ends.entry(path.to_owned()).or_insert_with(|| memchr::memchr_iter(b'\n', text).collect());
        Region::point(1 + ends.partition_point(|&end| end < offset) as u32, 1)
    }

    fn rejected(
        &self,
        argument: &Snippet,
        arriving: &Known,
        possible: &Known,
        rule: &ValueRule,
        lists_all_values: bool,
    ) -> Option<Rejected> {
        let mut found = BTreeMap::<(bool, String), RejectedValue>::new();
        let mut written_at = None;
        let results = result_literals(argument);
        // A literal in the argument itself counts even in a branch that today's inputs do not take.
        for (known, is_in_argument) in [(possible, true), (arriving, false)] {
            let all =
                known.literals().iter().flat_map(|literal| literal.origins.iter().map(move |origin| (literal, origin)));
            for (literal, origin) in all.filter(|(_, origin)| matches!(origin, Origin::Asked(_)) == is_in_argument) {
                let Literal { value, is_element, is_private, .. } = literal;
                let place = self.place(origin);
                let replaced = self.origins.zip(place.as_ref()).and_then(|(all, place)| all.replaced.get(place));
                let value = replaced.unwrap_or(value);
                // A variable's empty default is mostly there to be replaced.
                let is_placeholder = *value == "" && !is_in_argument;
                let new = match rule.judge(value) {
                    Judgement::Taken => continue,
                    Judgement::Unlisted if !lists_all_values || is_placeholder => continue,
                    Judgement::Unlisted | Judgement::Rejected => None,
                    Judgement::Becomes(new) => Some(new.clone()),
                };
                let is_a_result = matches!(origin, Origin::Asked(span) if results.contains(span));
                if !is_a_result && is_mapped(argument, value) {
                    continue;
                }
                let rejected = found.entry((*is_element, as_text(value))).or_insert_with(|| RejectedValue {
                    value: value.clone(),
                    new,
                    is_element: *is_element,
                    is_private: false,
                    in_argument: Vec::new(),
                    places: Vec::new(),
                    is_computed: false,
                });
                rejected.is_private |= *is_private && !is_in_argument;
                written_at = written_at.or_else(|| self.location(origin));
                match (origin, place) {
                    (Origin::Asked(span), _) if is_a_result => rejected.in_argument.push(*span),
                    (_, Some(place)) => rejected.places.push(place),
                    (_, None) => rejected.is_computed = true,
                }
            }
        }
        let values: Vec<_> = found.into_values().collect();
        if values.is_empty() {
            return None;
        }
        Some(Rejected {
            // Inputs that are not known may have the old spelling too.
            can_fix_at_origin: !arriving.depends_on_inputs() && self.can_fix_at_origin(&values),
            needs_whole_rule: values.iter().any(|it| it.is_private) || self.origins.is_some_and(|it| it.is_unit),
            values,
            written_at,
        })
    }

    fn can_fix_at_origin(&self, values: &[RejectedValue]) -> bool {
        let Some(Changeable::AllBut(disputed)) = self.origins.map(|origins| origins.changeable) else { return false };
        // A value of another type might not fit the variables on its way.
        let can_change = |rejected: &RejectedValue| {
            let is_same_type = |new| std::mem::discriminant(new) == std::mem::discriminant(&rejected.value);
            !rejected.is_computed
                && rejected.new.as_ref().is_some_and(is_same_type)
                && !rejected.places.iter().any(|place| disputed.contains(place))
        };
        let mut from_elsewhere = values.iter().filter(|it| it.comes_from_elsewhere()).peekable();
        from_elsewhere.peek().is_some() && from_elsewhere.all(can_change)
    }
}
