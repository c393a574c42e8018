//! One row of a recipe, checked and with its templates parsed.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use super::{
    path::{Argument, Destination, PathPattern, TypePattern},
    value_rule::ValueRule,
};
use crate::{
    model::{edit::Safety, rule::Rule, schema::Shape, version::Version},
    syntax::hcl::snippet::Snippet,
};

#[derive(Clone, Debug)]
pub struct Row {
    pub rule: Rule,
    /// The first release that it is true of.
    pub since: Version,
    pub types: Vec<TypePattern>,
    /// Empty for a row about the type.
    pub paths: Vec<PathPattern>,
    pub only: Option<Only>,
    /// Whether it is about its path being absent from a block.
    pub is_about_missing: bool,
    /// Whether the old version kept the cloud's value where its path was left out.
    pub was_computed: bool,
    /// The new default.
    pub now: Option<Value>,
    /// Unless it is empty, the module has to declare a resource of one of these types.
    pub beside: Vec<TypePattern>,
    /// Whether the provider rejects it although its schema lists it.
    pub is_listed: bool,
    /// The shape of the values that it is about.
    pub given: Option<Shape>,
    pub when: Option<Snippet>,
    /// Neighbours, each with whether it has to be written or must not be.
    pub neighbours: Vec<(Destination, bool)>,
    /// The values that it is about. With none, it is about any.
    pub value_rule: Option<ValueRule>,
    pub verb: Option<Verb>,
    /// Neighbours that go with it, or arguments of its block that the verb may lose.
    pub drop: Vec<String>,
    /// Whether a null that a template gives is written.
    pub keeps_null: bool,
    /// For a module's row that is about what it makes. Its paths are then arguments of those resources.
    pub resource: Option<ResourceRow>,
    /// What takes the place of a reference.
    pub read: Option<Snippet>,
    /// The arguments that take the attribute's new meaning, so that a reference in them stays.
    pub except: Vec<Argument>,
    pub safety: Safety,
    /// Whether the change can replace the resource.
    pub replaces: bool,
    /// Whether what it is about came after the old release that the tests have a schema of.
    #[cfg(test)]
    pub is_added_late: bool,
    /// Whether the tests' schema of the new release is of a preview that lacks this change.
    #[cfg(test)]
    pub is_unrecorded: bool,
    pub why: Option<String>,
    pub guide: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Only {
    Written,
    Block,
    Argument,
    Read,
    Indexed,
    Unindexed,
    /// References where the engine refuses a sensitive value.
    Shown,
}

#[derive(Clone, Debug)]
pub enum Verb {
    /// With the values whose removal is safe.
    Delete(Vec<Value>),
    Rename(Destination),
    Set(Set),
    /// Writes out the old default.
    Was(Value),
    Becomes(Becomes),
    Hoist,
    Retype(Retype),
    Split(Split),
    /// Puts each key into each element of this neighbour that lacks it.
    Fold(String),
}

#[derive(Clone, Debug)]
pub struct ResourceRow {
    /// Without keys.
    pub addresses: Vec<String>,
    pub fix: Option<ResourceFix>,
}

#[derive(Clone, Debug)]
pub enum ResourceFix {
    Move {
        to: String,
        import: Option<Snippet>,
    },
    Forget,
    /// There is no way to keep it.
    Destroy,
    /// A difference in the code is none in a plan.
    Same,
}

#[derive(Clone, Debug)]
pub struct Set {
    pub to: Vec<(Destination, Snippet)>,
    /// `nulls`: the templates are given a null too.
    pub takes_null: bool,
    /// `each`
    pub is_for_each: bool,
    /// `append`: a block is always a new one.
    pub appends: bool,
}

impl Set {
    /// The block that the first destination goes into.
    pub fn first_block(&self) -> Option<&str> {
        let (to, _) = self.to.first()?;
        to.blocks.first().map(String::as_str)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Becomes {
    List,
    Object,
    Block,
}

#[derive(Clone, Debug)]
pub struct Retype {
    pub to: String,
    pub import: Option<Snippet>,
    pub then: Vec<Row>,
}

#[derive(Clone, Debug)]
pub struct Split {
    pub to: String,
    pub link: Vec<(String, Snippet)>,
    pub import: Option<Snippet>,
    pub then: Vec<Row>,
}

impl Row {
    /// What a comparison of two releases of a module has shown.
    pub fn proven(rule: Rule, since: Version, names: Vec<String>, verb: Verb) -> Self {
        Self {
            rule,
            since,
            types: Vec::new(),
            paths: vec![PathPattern { is_anywhere: false, names }],
            only: None,
            is_about_missing: matches!(verb, Verb::Was(_)),
            was_computed: false,
            now: None,
            beside: Vec::new(),
            is_listed: false,
            given: None,
            when: None,
            neighbours: Vec::new(),
            value_rule: None,
            verb: Some(verb),
            drop: Vec::new(),
            keeps_null: false,
            resource: None,
            read: None,
            except: Vec::new(),
            safety: Safety::Safe,
            replaces: false,
            #[cfg(test)]
            is_added_late: false,
            #[cfg(test)]
            is_unrecorded: false,
            why: None,
            guide: None,
        }
    }

    pub fn major(&self) -> u64 {
        self.since.major()
    }

    pub fn is_about(&self, kind: &str) -> bool {
        self.types.iter().any(|pattern| pattern.matches(kind))
    }

    /// Whether it is about a default, which null brings in as leaving the argument out does.
    pub fn is_about_default(&self) -> bool {
        self.was_computed || matches!(self.verb, Some(Verb::Was(_)))
    }

    /// Whether it is only about some of the code that has its path.
    pub fn has_condition(&self) -> bool {
        self.when.is_some() || self.given.is_some() || !self.neighbours.is_empty() || !self.beside.is_empty()
    }

    /// Whether its verb writes to the same `name` again.
    pub fn keeps_name(&self, name: &str) -> bool {
        self.destinations().iter().any(|to| to.is_in_same_block() && to.name == name)
    }

    /// Its condition and what its verb writes, with those of its `then` rows.
    pub fn templates(&self) -> Vec<&Snippet> {
        let (own, then): (Vec<_>, &[Row]) = match &self.verb {
            Some(Verb::Set(set)) => (set.to.iter().map(|(_, template)| template).collect(), &[]),
            Some(Verb::Retype(retype)) => (retype.import.iter().collect(), &retype.then),
            Some(Verb::Split(split)) => {
                (split.link.iter().map(|(_, it)| it).chain(&split.import).collect(), &split.then)
            }
            _ => (Vec::new(), &[]),
        };
        self.when.iter().chain(own).chain(then.iter().flat_map(Self::templates)).collect()
    }

    /// The types of the data sources that its templates read.
    pub fn data_sources(&self) -> BTreeSet<&str> {
        let references = self.templates().into_iter().flat_map(Snippet::free).filter(|free| free.name == "data");
        references.filter_map(|free| *free.steps.first()?).collect()
    }

    /// Where its verb writes, relative to the block that holds its path.
    pub fn destinations(&self) -> Vec<&Destination> {
        match &self.verb {
            Some(Verb::Rename(to)) => vec![to],
            Some(Verb::Set(set)) => set.to.iter().map(|(to, _)| to).collect(),
            _ => Vec::new(),
        }
    }
}
