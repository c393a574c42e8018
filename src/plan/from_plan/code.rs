//! The code that a plan's addresses stand for, and the places in it where a fix can go.

use std::{collections::BTreeSet, sync::Arc};

use elsa::FrozenMap;
use serde_json::Value;

use super::fix::{PlanFix, Step};
use crate::{
    meaning::{Model, Values, index::Index},
    model::{
        edit::{FileId, Safety},
        finding::Finding,
        location::Location,
        rule::Rule,
    },
    plan::edit::{patch::Obstacle, restriction::Restriction},
    syntax::{
        hcl::{blocks::Item, parsed::Parsed},
        plan_json::{ResourceChange, calls_in},
    },
    tree::{Layer, Module, ModuleId, Role, Root, SourceFile},
};

pub const OUTSIDE_PATH: Obstacle = Obstacle::Borrowed("that code belongs to a root outside PATH");

pub struct ModuleCode<'a> {
    pub id: ModuleId,
    pub module: &'a Module,
    /// Override files come last.
    pub files: Vec<SourceFile>,
    pub parsed: Vec<Arc<Parsed>>,
}

/// Reads each module once.
pub struct Code<'a> {
    pub model: &'a Model<'a>,
    modules: FrozenMap<ModuleId, Box<Option<ModuleCode<'a>>>>,
}

/// Where a root gets its `moved` or `import` blocks for one resource.
pub struct RootPlace {
    pub file: FileId,
    pub after: Option<Step>,
    pub at: Location,
    pub obstacle: Option<Obstacle>,
}

impl<'a> Code<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        Self { model, modules: FrozenMap::new() }
    }

    /// `None` if a file cannot be read.
    pub fn module(&self, id: ModuleId) -> Option<&ModuleCode<'a>> {
        let read = || {
            let files = self.model.read_code(id).ok()?;
            let parse = |file: &SourceFile| Parsed::new(file.text.as_slice().into(), file.dialect).ok().map(Arc::new);
            let parsed = files.iter().map(parse).collect::<Option<_>>()?;
            Some(ModuleCode { id, module: &self.model.tree[id], files, parsed })
        };
        self.modules.get(&id).unwrap_or_else(|| self.modules.insert(id, Box::new(read()))).as_ref()
    }

    /// The modules from the root's to the one that has the resource.
    pub fn way_to(&self, root: &Root, resource: &ResourceChange) -> Option<Vec<ModuleId>> {
        let mut way = vec![root.module];
        for name in calls_in(&resource.module_address) {
            let call = self.model.tree[*way.last()?].calls.iter().find(|call| call.name == name)?;
            let callees: BTreeSet<_> = call.callees_in(root.id).collect();
            way.push(*callees.first().filter(|_| callees.len() == 1)?);
        }
        Some(way)
    }

    /// After the block that leads to the resource. A unit shares its module with others, so it gets a file of its own,
    /// like a root in JSON. That is called after `stem`.
    pub fn place_in_root(&self, root: &Root, resource: &ResourceChange, stem: &str) -> Option<RootPlace> {
        let code = self.module(root.module)?;
        let labels = match calls_in(&resource.module_address).into_iter().next() {
            Some(call) => ("module", vec![call]),
            None => ("resource", vec![resource.kind.clone(), resource.name.clone()]),
        };
        let is_own = |file: &SourceFile| {
            let is_only_here = code.module.dir == root.dir || matches!(file.layer, Layer::Unit);
            is_only_here && file.link.is_none() && !file.is_override && code.obstacle(file).is_none()
        };
        let own = || code.files.iter().zip(&code.parsed).filter(|(file, parsed)| is_own(file) && !parsed.is_json());
        let obstacle = match root {
            Root { role: Role::Around, .. } => Some(OUTSIDE_PATH),
            Root { template: Some(_), .. } => Some("a stack generates the unit".into()),
            _ if code.module.is_partial() => Some(Restriction::PartialUnit.to_string().into()),
            _ => None,
        };
        for (file, parsed) in own() {
            if let Some(item) = parsed.items.iter().find(|item| item.name == labels.0 && item.labels == labels.1) {
                let (after, at) = (Some(step_into(&parsed.items, item, 0)), file.location(item.key));
                return Some(RootPlace { file: file.id.clone(), after, at, obstacle });
            }
        }
        let is_usable = |name: &String| {
            let is_taken = |file: &SourceFile| file.name.split('.').next() == name.split('.').next();
            !code.files.iter().any(is_taken) || own().any(|(file, _)| file.name == *name)
        };
        let name = [format!("{stem}.tf")].into_iter().chain((2..).map(|n| format!("{stem}_{n}.tf"))).find(is_usable)?;
        let path = root.dir.join(name);
        let at = Location::whole(self.model.tree.shown(&path));
        Some(RootPlace { file: FileId::new(&path), after: None, at, obstacle })
    }
}

impl<'a> ModuleCode<'a> {
    pub fn index(&self) -> Index<'_> {
        Index::new(&self.parsed, self.files.partition_point(|file| !file.is_override))
    }

    pub fn values(&self, model: &'a Model<'a>) -> Values<'a> {
        model.values(self.id, &self.files, &self.parsed)
    }

    /// Why no fix goes into one of its files.
    pub fn obstacle(&self, file: &SourceFile) -> Option<Obstacle> {
        match Restriction::of(self.module, file) {
            Some(restriction) => Some(restriction.to_string().into()),
            None if file.generation().is_some() => Some(Restriction::Generated.to_string().into()),
            None => None,
        }
    }
}

/// The step into one body of `item`, which is among `items`.
pub fn step_into(items: &[Item], item: &Item, body: usize) -> Step {
    let nth = items.iter().filter(|other| other.name == item.name).take_while(|other| !std::ptr::eq(*other, item));
    Step::Block { name: item.name.clone(), nth: nth.count(), body }
}

/// The words and the place of a fix.
pub struct Description {
    pub at: Location,
    pub made: String,
    pub not_made: String,
}

impl Description {
    /// For a value in a file that is run by all who run `dir`.
    pub fn of_value(self, module: ModuleId, file: &FileId) -> PlanFix {
        self.into_fix(Rule::ChangedDefault, Safety::Safe, module, file)
    }

    pub fn of_state_block(self, root: &Root, file: &FileId) -> PlanFix {
        self.into_fix(Rule::StateStep, Safety::Unsafe, root.module, file)
    }

    fn into_fix(self, rule: Rule, safety: Safety, module: ModuleId, file: &FileId) -> PlanFix {
        PlanFix {
            value: Value::Null,
            module,
            dir: file.path().parent().unwrap_or(file.path()).to_owned(),
            finding: Finding { safety: Some(safety), ..Finding::new(rule, self.at, self.made, "") },
            not_made: self.not_made,
            wanted_by: BTreeSet::new(),
        }
    }
}
