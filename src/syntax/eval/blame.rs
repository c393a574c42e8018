//! Why a value is unknown.

use std::{borrow::Cow, sync::Arc};

use super::place::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// Only a run can tell, as with a resource's attribute or a command's output.
    RunTime,
    /// A variable has no value.
    Unset,
    /// It may well be valid, but provup does not evaluate it.
    Unsupported,
    /// A function that provup does not evaluate, and whose result may be any value of the code.
    UnknownFunction,
    /// A variable file that may set the variable is missing or does not parse.
    UnreadableFile,
    /// The engine would report an error. Only this is caught by `try` and `can`.
    Invalid,
    /// It is the directory at the blame's place, as a path from a root that is not known.
    Directory,
    Cycle,
    Limit,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Blame {
    pub place: Place,
    pub cause: Cause,
    /// A clause such as "`var.tag` has no value". It may hold names from the code, and never a value.
    pub description: Cow<'static, str>,
}

/// What keeps one step of an evaluation from giving a value.
#[derive(Clone, Debug)]
pub enum Fault {
    /// This step is to blame. The evaluator adds the place.
    Here(Cause, Cow<'static, str>),
    /// It needs a value that is unknown.
    Earlier(Arc<Blame>),
}

impl Fault {
    pub fn new(cause: Cause, description: impl Into<Cow<'static, str>>) -> Self {
        Self::Here(cause, description.into())
    }

    pub fn invalid(description: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Cause::Invalid, description)
    }

    pub fn cause(&self) -> Cause {
        match self {
            Self::Here(cause, _) => *cause,
            Self::Earlier(blame) => blame.cause,
        }
    }

    pub fn at(self, place: &Place) -> Arc<Blame> {
        match self {
            Self::Here(cause, description) => Arc::new(Blame { place: place.clone(), cause, description }),
            Self::Earlier(blame) => blame,
        }
    }
}

impl From<&Arc<Blame>> for Fault {
    fn from(blame: &Arc<Blame>) -> Self {
        Self::Earlier(blame.clone())
    }
}

impl From<Arc<Blame>> for Fault {
    fn from(blame: Arc<Blame>) -> Self {
        Self::Earlier(blame)
    }
}
