//! A place that reads a resource's attributes, or names them in `ignore_changes`.

use std::sync::Arc;

use crate::{
    model::edit::Span,
    syntax::hcl::{
        expr::{Expr, Kind, Step, StepKind},
        parsed::Parsed,
    },
    tree::ModuleId,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    /// Any expression could stand here.
    Free,
    Operand,
    /// The list that `element()` picks from.
    Picked,
    /// In `replace_triggered_by` and the like, where only a reference may stand.
    Address,
    /// Its one hop is the key that `lookup()` is given.
    LookedUp,
    /// An entry of `ignore_changes`, with its quotes if it has any, and that list.
    Ignored {
        entry: Span,
        list: Span,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Position,
    Key,
    Splat,
}

#[derive(Clone, Copy)]
pub struct Splat {
    pub span: Span,
    pub is_dotted: bool,
    /// The end of the steps that it applies to each element.
    pub end: usize,
}

/// One attribute on the way.
pub struct Hop {
    pub name: String,
    pub key: Span,
    /// With its dot or brackets.
    pub span: Span,
    /// The index or splat that follows it directly.
    pub pick: Option<(Pick, Span)>,
    /// The splats before it that apply it to each element.
    pub splats: Vec<Splat>,
}

impl Hop {
    /// For a name that is no step, such as the key of `lookup()`.
    pub(super) fn of_key(file: &Parsed, key: Span) -> Self {
        Self { name: file.code(key).trim().to_owned(), key, span: key, pick: None, splats: Vec::new() }
    }
}

/// What a mention reads. It may be declared in another module.
pub struct Resource {
    /// `None` for code that belongs to no tree.
    pub module: Option<ModuleId>,
    /// As `Subject::kind`.
    pub kind: String,
    pub name: String,
    /// The local name of its provider, in the module that declares it.
    pub provider: String,
}

pub struct Mention {
    /// Its number in the index, unless another module declares it.
    pub subject: Option<usize>,
    pub resource: Arc<Resource>,
    /// Whether the name is written there, and nothing else arrives there. Otherwise an edit could break something.
    pub is_certain: bool,
    pub file: usize,
    pub whole: Span,
    pub setting: Setting,
    /// Whether the engine would refuse a sensitive value: as a `for_each` there, or in a root's output that it reaches.
    pub refuses_sensitive: bool,
    /// The attributes that were passed elsewhere, as in a local or in the head of a `for`.
    pub outer: Vec<String>,
    /// Never empty.
    pub hops: Vec<Hop>,
}

impl Mention {
    /// The path of one hop from the top of the subject.
    pub fn path(&self, hop: usize) -> Vec<&str> {
        self.outer.iter().chain(self.hops[..=hop].iter().map(|hop| &hop.name)).map(String::as_str).collect()
    }

    pub fn is_ignored(&self) -> bool {
        matches!(self.setting, Setting::Ignored { .. })
    }

    pub fn is_last(&self, hop: usize) -> bool {
        hop + 1 == self.hops.len()
    }

    /// Whether an element of the hop's value is taken by its position.
    pub fn is_indexed(&self, hop: usize) -> bool {
        match self.hops[hop].pick {
            Some((pick, _)) => pick == Pick::Position,
            None => self.is_last(hop) && self.setting == Setting::Picked && self.hops[hop].splats.is_empty(),
        }
    }

    /// Whether an attribute is taken from the hop's value directly.
    pub fn is_unindexed(&self, hop: usize) -> bool {
        !self.is_last(hop) && self.hops[hop].pick.is_none()
    }
}

/// The name in `"name"`.
pub(super) fn quoted_name(file: &Parsed, key: &Expr) -> Option<Span> {
    let is_name = matches!(key.kind, Kind::Template(_)) && key.is_literal() && file.code(key.span).starts_with('"');
    is_name.then(|| Span::new(key.span.start + 1, key.span.end - 1))
}

/// The name in `.name` or `["name"]`.
pub(super) fn key(file: &Parsed, step: &Step) -> Option<Span> {
    match &step.kind {
        StepKind::Attribute(name) => Some(*name),
        StepKind::Index(key) => quoted_name(file, key),
        _ => None,
    }
}

/// Adds the attributes that `steps` pass to `hops`. Those before the number `first` lead to the resource.
pub(super) fn follow(file: &Parsed, steps: &[Step], first: usize, mut hops: Vec<Hop>) -> Vec<Hop> {
    let mut splats: Vec<Splat> = Vec::new();
    for (number, step) in steps.iter().enumerate() {
        let ends_splat = step.is_in_brackets() && splats.pop_if(|splat| splat.is_dotted).is_some();
        let pick = match &step.kind {
            StepKind::Attribute(_) | StepKind::Index(Expr { kind: Kind::Template(_), .. }) => Pick::Key,
            StepKind::Index(_) | StepKind::DotIndex => Pick::Position,
            StepKind::Splat | StepKind::DotSplat => Pick::Splat,
        };
        match (key(file, step), hops.last_mut()) {
            _ if ends_splat || number < first => {}
            (Some(key), _) => {
                let name = file.code(key).trim().to_owned();
                hops.push(Hop { name, key, span: step.span, pick: None, splats: splats.clone() });
            }
            (None, Some(last)) => last.pick = last.pick.or(Some((pick, step.span))),
            (None, None) => {}
        }
        if pick == Pick::Splat {
            let is_dotted = !step.is_in_brackets();
            let scope = steps[number..].iter().take_while(|later| !is_dotted || !later.is_in_brackets());
            splats.push(Splat { span: step.span, is_dotted, end: scope.last().unwrap_or(step).span.end });
        }
    }
    hops
}
