//! A place in the code that a row of a recipe is about.

use std::sync::Arc;

use super::{
    ledger::Wording,
    rejected::{Rejected, ValuePlace},
    site::Site,
};
use crate::{
    meaning::{
        index::Subject,
        mention::{Mention, Setting},
    },
    model::{edit::Span, rule::Rule},
    syntax::recipe::Row,
};

pub struct Hit<'a> {
    pub row: &'a Row,
    pub rule: Rule,
    pub target: Target<'a>,
    /// For a row about values, those that arrive here and are no longer taken.
    pub rejected: Option<Arc<Rejected>>,
    /// If those can be changed where they are written, this argument's value as its file was read.
    pub argument_if_fixed_at_origin: Option<ValuePlace>,
    /// A hit with a doubt is reported, and never fixed.
    pub doubt: Option<Doubt>,
    /// Set if its site is a list of objects that stand for blocks, and it is about something in them.
    pub objects: Option<Objects>,
}

pub struct Objects {
    pub fix: Option<ObjectsFix>,
    pub wording: Wording,
}

#[derive(Clone, Copy)]
pub enum ObjectsFix {
    /// They become blocks, which the row then fixes.
    ToBlocks,
    /// They get the attributes that they lack.
    Complete,
}

pub enum Target<'a> {
    /// An argument or block that is written or missing. With no name, the type.
    Site(Site<'a>),
    /// One attribute in a reference. There is no subject if another module declares the resource.
    Reference { mention: &'a Mention, hop: usize, subject: Option<&'a Subject<'a>> },
}

pub enum Doubt {
    /// The row's condition cannot be decided.
    UnknownCondition,
    /// The row's condition holds for inputs that the module gets today, and would not for others.
    DependsOnInputs,
    /// The reference may read something other than this resource.
    OtherValues,
    /// The value may go to an argument that wants its new meaning, and to others that want the old one.
    BothMeanings,
    /// The value was not worked out, for this reason.
    GaveUp(String),
}

impl<'a> Hit<'a> {
    pub fn new(row: &'a Row, rule: Rule, target: Target<'a>) -> Self {
        Self { row, rule, target, rejected: None, argument_if_fixed_at_origin: None, doubt: None, objects: None }
    }

    pub fn site(&self) -> Option<&Site<'a>> {
        if let Target::Site(site) = &self.target { Some(site) } else { None }
    }

    /// `None` if another module declares it.
    pub fn subject(&self) -> Option<&'a Subject<'a>> {
        match &self.target {
            Target::Site(site) => Some(site.subject),
            Target::Reference { subject, .. } => *subject,
        }
    }

    /// The type, as a schema names it.
    pub fn kind(&self) -> &str {
        match &self.target {
            Target::Site(site) => &site.subject.kind,
            Target::Reference { mention, .. } => &mention.resource.kind,
        }
    }

    pub fn file(&self) -> usize {
        match &self.target {
            Target::Site(site) => site.part.number,
            Target::Reference { mention, .. } => mention.file,
        }
    }

    pub fn path(&self) -> Vec<&str> {
        match &self.target {
            Target::Site(site) => site.path(),
            Target::Reference { mention, hop, .. } => mention.path(*hop),
        }
    }

    /// Where its findings go. Never empty.
    pub fn spans(&self) -> Vec<Span> {
        match &self.target {
            Target::Site(site) => site.spans(),
            Target::Reference { mention, hop, .. } => vec![mention.hops[*hop].key],
        }
    }

    /// The name of what is missing at its place. Empty if it is about something that is written.
    pub fn missing_name(&self) -> &str {
        self.site().map_or("", Site::missing_name)
    }

    /// The text in which its fix may edit, so that no other fix may in the same round.
    pub fn claim(&self) -> Span {
        match &self.target {
            Target::Reference { mention, .. } => match mention.setting {
                Setting::Ignored { list, .. } => list,
                _ => mention.whole,
            },
            Target::Site(site) => {
                let levels_up = self.row.destinations().iter().map(|to| to.levels_up).max().unwrap_or(0);
                site.outer_body(levels_up).braces
            }
        }
    }
}
