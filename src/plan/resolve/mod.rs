//! Chooses the source of every local name in every module.
//!
//! One round weighs the evidence. What it decides then counts as spelled out, and rounds repeat until
//! none decides more. The last round sees what a second run would see, so a second run changes nothing.

mod conflicts;
mod defaults;
mod graph;
mod round;

pub use defaults::{Defaults, has_release};

use self::{graph::Graph, round::Round};
use super::Facts;
use crate::{
    model::{
        address::{Address, Name},
        finding::Finding,
    },
    tree::{Access, Module, ModuleId},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    Explicit,
    Move,
    Map,
    Lock,
    State,
    Registry,
    Catalogue,
    Tree,
    /// `--local-namespace`.
    Plugin,
    /// The `hashicorp/NAME` that the code may be working on today.
    Implied,
    Callee,
    Caller,
}

impl Evidence {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Explicit => "explicit",
            Self::Move => "move",
            Self::Map => "map",
            Self::Lock => "lock",
            Self::State => "state",
            Self::Registry => "registry",
            Self::Catalogue => "catalogue",
            Self::Tree => "tree",
            Self::Plugin => "plugin",
            Self::Implied => "implied",
            Self::Callee => "callee",
            Self::Caller => "caller",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub address: Address,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    Known(Choice),
    /// Nothing says where it comes from.
    Unresolved,
    /// It is handed a name that is unresolved, or lies between modules that disagree.
    Blocked,
    /// The module does not use the name and has nothing to pass on.
    Silent,
}

impl Meaning {
    pub fn choice(&self) -> Option<&Choice> {
        match self {
            Self::Known(choice) => Some(choice),
            _ => None,
        }
    }
}

pub struct Resolution<'a> {
    graph: Graph<'a>,
    meanings: Vec<Meaning>,
    pub defaults: Defaults<'a>,
    pub conflicts: Vec<Finding>,
}

impl Resolution<'_> {
    pub fn meaning(&self, module: ModuleId, name: &Name) -> &Meaning {
        self.graph.find(module, name).map_or(&Meaning::Silent, |node| &self.meanings[node])
    }

    /// The address of this type in a root's lock file or states.
    pub fn recorded(&self, root: ModuleId, kind: &Name) -> Option<Address> {
        let facts = self.defaults.facts;
        round::recorded(facts, &facts.tree[root], kind).map(|choice| choice.address)
    }

    pub fn choice(&self, module: ModuleId, name: &Name) -> Option<&Choice> {
        self.meaning(module, name).choice()
    }
}

pub fn resolve(facts: Facts<'_>) -> Resolution<'_> {
    let graph = Graph::new(facts.tree);
    let spelled_out = |node: &graph::Node| {
        let declared = &node.requirement?.declared.as_ref()?.address;
        let address = facts.after_move(declared.clone());
        Some(Choice { evidence: if address == *declared { Evidence::Explicit } else { Evidence::Move }, address })
    };
    let mut fixed: Vec<Option<Choice>> = graph.nodes.iter().map(spelled_out).collect();
    let calls_outward = |module: &Module| {
        module.calls.iter().flat_map(|call| call.callees()).any(|id| facts.tree[id].contains(&module.dir))
    };
    let is_example: Vec<bool> = facts.tree.modules().map(|(_, module)| calls_outward(module)).collect();
    loop {
        let declared = graph.nodes.iter().zip(&fixed).filter(|(node, _)| facts.tree[node.module].in_scope);
        let defaults = Defaults::new(
            facts,
            declared.filter_map(|(node, choice)| Some((&choice.as_ref()?.address, is_example[node.module.index()]))),
        );
        let (meanings, conflicts) = Round::run(facts, &graph, &fixed, &defaults);
        let mut progressed = false;
        for ((node, fixed), meaning) in graph.nodes.iter().zip(&mut fixed).zip(&meanings) {
            let module = &facts.tree[node.module];
            if fixed.is_none() && node.requirement.is_some() && module.access == Access::Editable && !module.is_broken {
                *fixed = meaning.choice().cloned();
                progressed |= fixed.is_some();
            }
        }
        if !progressed {
            return Resolution { graph, meanings, defaults, conflicts };
        }
    }
}
