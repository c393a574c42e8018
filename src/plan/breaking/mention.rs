//! A place that reads a resource's attributes, or names them in `ignore_changes`.

use crate::{
    model::edit::Span,
    syntax::hcl::{
        expr::{Kind, Step, StepKind},
        parsed::Parsed,
    },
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

pub struct Mention {
    pub subject: usize,
    pub file: usize,
    pub whole: Span,
    pub setting: Setting,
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

/// Follows `steps` from a value that is `wraps` collections around an object. Returns the attributes passed, after
/// `hops`, and how many collections there are around the result.
pub fn follow(file: &Parsed, steps: &[Step], mut wraps: usize, mut hops: Vec<Hop>) -> (Vec<Hop>, usize) {
    let mut splats: Vec<Splat> = Vec::new();
    for (number, step) in steps.iter().enumerate() {
        let in_brackets = |step: &Step| matches!(step.kind, StepKind::Index(_) | StepKind::Splat);
        let ends_splat = in_brackets(step) && splats.pop_if(|splat| splat.is_dotted).is_some();
        let (key, pick) = match &step.kind {
            StepKind::Attribute(name) => (Some(*name), Pick::Key),
            StepKind::Index(key) if matches!(key.kind, Kind::Template(_)) => {
                let is_word = key.is_literal() && file.code(key.span).starts_with('"');
                (is_word.then(|| Span::new(key.span.start + 1, key.span.end - 1)), Pick::Key)
            }
            StepKind::Index(_) | StepKind::DotIndex => (None, Pick::Position),
            StepKind::Splat | StepKind::DotSplat => (None, Pick::Splat),
        };
        match (key, hops.last_mut()) {
            _ if ends_splat => {}
            (_, None) if wraps > 0 => wraps -= 1,
            (Some(key), _) => {
                let name = file.code(key).trim().to_owned();
                hops.push(Hop { name, key, span: step.span, pick: None, splats: splats.clone() });
            }
            (None, Some(last)) => drop(last.pick.get_or_insert((pick, step.span))),
            (None, None) => {}
        }
        if pick == Pick::Splat {
            let is_dotted = !in_brackets(step);
            let scope = steps[number..].iter().take_while(|later| !is_dotted || !in_brackets(later));
            splats.push(Splat { span: step.span, is_dotted, end: scope.last().unwrap_or(step).span.end });
        }
    }
    (hops, wraps + splats.len())
}
