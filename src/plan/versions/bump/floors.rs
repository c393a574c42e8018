//! Fixed code needs the version that it was fixed for. Its constraint has to say so, and every root that runs it has
//! to get there, or else none does.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use super::{
    constraint_graph::ConstraintGraph, raise, raise::Eagerness, shared_constraints, site::SiteId, targets::RootTarget,
};
use crate::{
    model::{
        address::Address,
        constraint::Constraint,
        edit::{Edit, Fix},
        version::Version,
    },
    plan::{
        analysis::User,
        breaking::origin_fixes::ValueEdit,
        edit::{
            editor::Editor,
            open_file::{Edited, OpenFile},
        },
    },
    syntax::{
        entry_edits::NewEntry,
        hcl::{indent::lay_out, literal::quoted, node::Dialect},
    },
    tree::Module,
};

/// The versions that the code in each directory would need once fixed.
pub type Floors = BTreeMap<PathBuf, BTreeSet<Version>>;

/// The lowest version that takes the fixed code in each directory. It may be below every floor: a root has to get to
/// the version that brings a change, and a constraint only has to rule out what cannot run the fix.
pub type Lowest = BTreeMap<PathBuf, Version>;

#[derive(Default)]
pub struct CodeFixes {
    /// By the provider's address on Terraform's registry.
    pub floors: BTreeMap<Address, Floors>,
    pub lowest: BTreeMap<Address, Lowest>,
    pub files: Vec<Edited>,
    pub values: Vec<ValueEdit>,
}

/// Each directory with floors, and the roots that run it, by their numbers.
pub struct SharedFloors<'f>(Vec<(&'f Path, &'f BTreeSet<Version>, BTreeSet<usize>)>);

impl<'f> SharedFloors<'f> {
    pub fn new(floors: Option<&'f Floors>, roots: &[RootTarget]) -> Self {
        let mut sharing = BTreeMap::new();
        for (number, root) in roots.iter().enumerate().filter(|_| floors.is_some()) {
            for module in root.view.modules() {
                if let Some((dir, versions)) = floors.and_then(|floors| floors.get_key_value(&module.dir)) {
                    sharing.entry(dir).or_insert((dir.as_path(), versions, BTreeSet::new())).2.insert(number);
                }
            }
        }
        Self(sharing.into_values().collect())
    }

    pub fn has(&self, dir: &Path) -> bool {
        self.0.binary_search_by_key(&dir, |(dir, ..)| dir).is_ok()
    }

    /// Keeps all the roots that run a directory below a floor that one of them does not reach. Returns whether that
    /// cost one its target.
    pub fn hold(&self, roots: &mut [RootTarget]) -> bool {
        let mut is_lowered = false;
        for (dir, floors, users) in &self.0 {
            let targets = users.iter().filter_map(|&user| Some((roots[user].target()?.clone(), roots[user].view)));
            let Some((lowest, view)) = targets.min_by(|a, b| a.0.cmp(&b.0)) else { continue };
            let Some(floor) = floors.iter().find(|floor| **floor > lowest.release()) else { continue };
            let reason = || {
                let (module, laggard) = (view.facts.tree.shown(dir), &view.root.path);
                format!(
                    "the code in {module} has to change for {floor}, and {laggard}, which runs it too, stays at {lowest}"
                )
            };
            for &user in users {
                if roots[user].current.as_ref() < Some(floor) {
                    is_lowered |= roots[user].restrict(|version| version.release() < *floor, reason);
                }
            }
        }
        is_lowered
    }

    /// The highest floor of each directory that all its roots reach.
    pub fn reached(&self, roots: &[RootTarget]) -> BTreeMap<&'f Path, &'f Version> {
        let highest = |(dir, floors, users): &(&'f Path, &'f BTreeSet<Version>, BTreeSet<usize>)| {
            let is_reached = |floor: &&Version| {
                users.iter().filter_map(|&user| roots[user].target()).all(|target| target.release() >= **floor)
            };
            Some((*dir, floors.iter().rfind(is_reached)?))
        };
        self.0.iter().filter_map(highest).collect()
    }
}

/// What the constraints in each directory have to ask for, given the floor that its roots reach.
pub fn needed<'f>(
    reached: &BTreeMap<&'f Path, &'f Version>,
    lowest: Option<&'f Lowest>,
) -> BTreeMap<&'f Path, &'f Version> {
    let of =
        |dir: &Path, floor: &'f Version| lowest.and_then(|lowest| lowest.get(dir)).map_or(floor, |it| it.min(floor));
    reached.iter().map(|(&dir, &floor)| (dir, of(dir, floor))).collect()
}

/// Raises the floor of each constraint in a fixed module, unless a root that stays below it shares the constraint.
pub fn raise(
    texts: &mut BTreeMap<SiteId, String>,
    graph: &ConstraintGraph,
    roots: &[RootTarget],
    reached: &BTreeMap<&Path, &Version>,
) {
    if reached.is_empty() {
        return;
    }
    for (id, (site, users)) in graph.sites().iter().zip(shared_constraints::readers(roots, graph).users).enumerate() {
        let users = || users.iter().map(|&user| &roots[user]).filter(|root| root.target().is_some());
        let Some(target) = users().filter_map(RootTarget::target).min() else { continue };
        let is_own = users().all(|root| root.owns(id));
        let floor = reached.get(roots[0].view.facts.tree[site.module].dir.as_path()).filter(|floor| target >= **floor);
        if let Some(floor) = floor.filter(|_| site.frozen.is_none() && users().any(|root| root.is_chosen)) {
            texts.extend(
                floored(texts.get(&id).unwrap_or(&site.bound.text), floor, target, is_own).map(|text| (id, text)),
            );
        }
    }
}

/// A root's own constraint goes on up to its target, as the next bump would take it anyway.
fn floored(text: &str, floor: &Version, target: &Version, is_own: bool) -> Option<String> {
    let text = raise::with_floor(text, floor)?;
    Some(if is_own { raise::raise(&text, target, target, Eagerness::All) } else { text })
}

/// A constraint for a fixed module that has none.
pub struct Addition<'a> {
    pub module: &'a Module,
    pub name: String,
    pub source: String,
    pub text: String,
}

impl<'a> Addition<'a> {
    pub fn for_user(
        root: &RootTarget<'_, 'a>,
        user: &User,
        reached: &BTreeMap<&Path, &Version>,
        unit_dirs: &BTreeSet<&Path>,
    ) -> Option<Self> {
        let module = &root.view.facts.tree[user.module];
        let target = root.target()?;
        let floor = reached.get(module.dir.as_path()).filter(|floor| target >= **floor)?;
        let is_own = user.module == root.view.root.module && !root.view.root.is_library;
        // What a unit runs may get its requirements from generated text, which a second block would collide with.
        let is_open = module.origin.is_writable() && module.unit.is_none() && !unit_dirs.contains(module.dir.as_path());
        let has_place = module
            .file_with_requirements()
            .map_or(!module.text.free_names.is_empty(), |home| home.origin.is_writable() && home.link.is_none());
        (user.requirement.bounds.is_empty() && is_open && has_place).then(|| Self {
            module,
            name: user.name.to_string(),
            source: root.view.facts.short(root.address),
            text: floored("", floor, target, is_own).unwrap_or_default(),
        })
    }

    pub fn constraint(&self) -> Option<Constraint> {
        self.text.parse().ok()
    }

    /// Makes room, if the block is on one line.
    pub fn unfolding(&self, editor: &mut Editor<'a>) -> Option<Fix> {
        let number = editor.open(OpenFile::existing(self.module.file_with_requirements()?));
        let file = Some(&editor[number]).filter(|file| file.dialect == Dialect::Native)?;
        Some(Fix::in_file(&file.id, file.native().unfold(file.config.requirements.first()?.node.value)))
    }

    /// The edit, for the files as the editor has them now.
    pub fn fix(&self, editor: &mut Editor<'a>) -> Option<Fix> {
        let file = match self.module.file_with_requirements() {
            Some(home) => OpenFile::existing(home),
            None => OpenFile::new_in(self.module, self.module.text.free_names.first()?),
        };
        let number = editor.open(file);
        let file = &editor[number];
        let Some(block) = file.config.requirements.first() else {
            let (name, source, version) = (&self.name, quoted(&self.source), quoted(&self.text));
            let text = format!(
                "terraform {{\nrequired_providers {{\n{name} = {{\nsource = {source}\nversion = {version}\n}}\n}}\n}}\n"
            );
            let text = lay_out(&text, "", &file.config.style);
            return Some(Fix::in_file(&file.id, [Edit::insert(0, text)]));
        };
        let entry = block.entries.iter().find(|entry| entry.name.eq_ignore_ascii_case(&self.name));
        let new =
            [NewEntry { name: self.name.clone(), source: Some(self.source.clone()), version: Some(self.text.clone()) }];
        let edit = match (entry, file.dialect) {
            (Some(entry), Dialect::Native) => file.native().add_version(entry, &self.text),
            (Some(entry), Dialect::Json) => file.json().add_version(entry, &self.text),
            (None, Dialect::Native) => file.native().add_entries(block, &new),
            (None, Dialect::Json) => file.json().add_entries(block, &new),
        };
        Some(Fix::in_file(&file.id, [edit]))
    }
}
