//! Which modules share a file, through links or as the units of one module, and where they disagree about it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::module::Outcome;
use crate::{
    model::edit::FileId,
    tree::{ModuleId, SourceFile, Tree},
};

pub type Outcomes = BTreeMap<ModuleId, Outcome>;

/// The modules to plan again, by the file on which they disagree.
type Disputes = BTreeMap<FileId, Vec<ModuleId>>;

pub struct Sharing<'a> {
    tree: &'a Tree,
    /// The modules that have each file, or could get it as a new one.
    files: BTreeMap<FileId, Vec<ModuleId>>,
    /// The generated files, by each file that they are written in.
    hosts: HashMap<&'a FileId, Vec<(ModuleId, &'a SourceFile)>>,
}

impl<'a> Sharing<'a> {
    pub fn new(tree: &'a Tree, modules: &[ModuleId]) -> Self {
        let mut sharing = Self { tree, files: BTreeMap::new(), hosts: HashMap::new() };
        let mut run_by_units = HashSet::new();
        for module in modules.iter().map(|&id| &tree[id]) {
            let shared = module.text.files.iter().filter(|file| file.link.is_some() || module.unit.is_some());
            sharing.files.extend(shared.map(|file| (file.id.clone(), Vec::new())));
            if module.unit.is_some() {
                run_by_units.insert(&module.dir);
            }
        }
        if sharing.files.is_empty() && run_by_units.is_empty() {
            return sharing;
        }
        for (id, module) in modules.iter().map(|&id| (id, &tree[id])) {
            for file in &module.text.files {
                sharing.files.entry(file.id.clone()).and_modify(|sharers| sharers.push(id));
                for host in file.stored_in().filter(|_| file.generation().is_some()) {
                    sharing.hosts.entry(host).or_default().push((id, file));
                }
            }
            for name in module.text.free_names.iter().filter(|_| run_by_units.contains(&module.dir)) {
                sharing.files.entry(FileId::new(&module.dir.join(name))).or_default().push(id);
            }
        }
        sharing.files.retain(|_, sharers| sharers.len() > 1);
        sharing
    }

    /// Only a change that the command is about can be disputed.
    pub fn disputes(&self, outcomes: &Outcomes) -> Disputes {
        let is_concerned = |id: &ModuleId| self.tree[*id].is_concerned();
        let mut disputes = Disputes::new();
        for (file, sharers) in &self.files {
            let proposal = |id: &ModuleId| {
                outcomes[id].changes.iter().find(|change| change.file == *file).map(|change| &change.after)
            };
            let wanted = sharers.iter().filter(|id| is_concerned(id)).find_map(proposal);
            if wanted.is_some() && sharers.iter().any(|id| proposal(id) != wanted) {
                disputes.insert(file.clone(), sharers.clone());
            }
        }
        let concerned = outcomes.iter().filter(|(id, _)| is_concerned(id));
        for (host, edit) in concerned.flat_map(|(_, outcome)| outcome.host_edits.iter()).collect::<BTreeSet<_>>() {
            let is_changed_by_it =
                |(_, file): &&(_, &SourceFile)| file.generation().is_some_and(|text| text.draws_on(host, edit.span()));
            let readers: Vec<_> = self.hosts.get(host).into_iter().flatten().filter(is_changed_by_it).collect();
            if readers.iter().any(|(id, _)| !outcomes[id].host_edits.has(host, edit)) {
                disputes.extend(readers.into_iter().map(|(id, file)| (file.id.clone(), vec![*id])));
            }
        }
        disputes
    }
}
