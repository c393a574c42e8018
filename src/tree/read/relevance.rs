//! Decides which modules are at the top of a root, and which of all that were read belong in the tree.

use std::{collections::HashSet, path::PathBuf};

use super::{graph, modules::Modules, run_by_units, walk::Listing};
use crate::{
    model::edit::FileId,
    syntax::eval::VariableFile,
    tree::{
        call::{Call, CallSource},
        file::SourceFile,
        id::ModuleId,
        module::Relevance,
    },
};

/// How much of the repository around PATH is read too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Around {
    /// The Terragrunt units that run a module under PATH, which is then no root.
    Units,
    /// The roots that share a module or a file with what is under PATH, unless they are excluded.
    Callers,
    /// Those, excluded or not.
    AllCallers,
    /// Those, and if a unit under PATH runs a remote module, whatever may read its outputs: units, and readers of states.
    CallersAndReaders,
    /// All callers, and the roots that share with them in turn, and so on.
    Connected,
    /// Every root, excluded or not.
    Everything,
}

impl Around {
    pub(super) fn is_for_a_bump(self) -> bool {
        matches!(self, Self::AllCallers | Self::CallersAndReaders | Self::Connected)
    }
}

fn callees(modules: &Modules, id: ModuleId) -> Vec<ModuleId> {
    modules[id].all_calls().flat_map(Call::callees).collect()
}

/// For each module, whether it is run in its own right: no module calls it and no unit runs it, or it stands alone.
pub fn tops(modules: &Modules) -> Vec<bool> {
    let is_run_by_units = run_by_units::find(modules);
    let mut is_called = vec![false; modules.list.len()];
    for callee in modules.ids().flat_map(|id| modules[id].callees()) {
        is_called[callee.0] = true;
    }
    let is_top = |id: ModuleId| {
        let is_called = is_called[id.0] || modules.other_reading(id).is_some_and(|other| is_called[other.0]);
        let root_files = modules.list[id.0].root_files.as_ref().filter(|_| !modules[id].origin.is_remote());
        modules[id].unit.is_some()
            || (!is_run_by_units[id.0]
                && root_files.is_some_and(|root_files| !is_called || root_files.is_run_by_itself()))
    };
    let mut tops: Vec<bool> = modules.ids().map(is_top).collect();
    for id in only_linked_to(modules, &is_called) {
        tops[id.0] = false;
    }
    tops
}

/// A directory that only holds settings for other modules to link to, or text for units to generate, is no module itself.
fn only_linked_to(modules: &Modules, is_called: &[bool]) -> Vec<ModuleId> {
    let mut linked = HashSet::new();
    for module in modules.ids().map(|id| &modules[id]) {
        let links = module.text.files.iter().filter(|file| file.link.is_some()).map(|file| file.id.path());
        linked.extend(links.filter(|target| target.parent() != Some(&module.dir)));
    }
    let generated = modules.ids().flat_map(|id| &modules[id].text.files).filter(|file| file.generation().is_some());
    let hosts: HashSet<_> = generated.flat_map(SourceFile::stored_in).map(FileId::path).collect();
    let host_dirs: HashSet<_> = hosts.iter().filter_map(|host| host.parent()).collect();
    let is_all_generated = |dir: &PathBuf| {
        let listing = host_dirs.contains(&**dir).then(|| Listing::read(modules.context.fs, dir.clone()).ok()).flatten();
        listing.is_some_and(|listing| listing.files.iter().all(|file| hosts.contains(&*dir.join(&file.name))))
    };
    let is_only_linked_to = |id: &ModuleId| {
        let read = &modules.list[id.0];
        let is_linked = |name: &String| linked.contains(modules[*id].dir.join(name).as_path());
        let is_used = is_called[id.0]
            || read
                .root_files
                .as_ref()
                .is_some_and(|root_files| !root_files.states.is_empty() || root_files.lock.is_some());
        let is_link_only =
            !linked.is_empty() && read.link_only_files.as_ref().is_some_and(|names| names.iter().all(is_linked));
        !is_used
            && read.unit.is_none()
            && ((is_link_only && !modules[*id].is_broken()) || is_all_generated(&modules[*id].dir))
    };
    modules.ids().filter(is_only_linked_to).collect()
}

pub struct Relevant {
    /// Under PATH, or called from there.
    pub is_concerned: Vec<bool>,
    /// Those, and what `Around` adds.
    pub is_kept: Vec<bool>,
}

/// While `has_unresolved_sources`, the computed sources have not been followed yet, and any module with one may turn out to be a caller.
pub fn find(modules: &Modules, tops: &[bool], around: Around, has_unresolved_sources: bool) -> Relevant {
    let count = modules.list.len();
    let with_callees = |from: Vec<ModuleId>| graph::reachable(count, from, |id| callees(modules, id));
    let is_under_path = |id: &ModuleId| modules[*id].relevance == Relevance::UnderPath;
    // A directory that is read for both engines counts only in the readings that a root runs, if any does.
    let run = with_callees(modules.ids().filter(|id| tops[id.0]).collect());
    let called: HashSet<_> = modules.ids().flat_map(|id| modules[id].callees()).collect();
    let counts = |id: &ModuleId| {
        run[id.0]
            || (!modules.other_reading(*id).is_some_and(|other| run[other.0])
                && (modules[*id].origin.is_remote() || called.contains(id)))
    };
    let is_concerned = with_callees(modules.ids().filter(is_under_path).filter(counts).collect());
    if around == Around::Units {
        return Relevant { is_kept: is_concerned.clone(), is_concerned };
    }
    let mut is_kept = with_sharers(modules, tops, around, has_unresolved_sources, &is_concerned);
    while around == Around::Connected
        && let more = with_sharers(modules, tops, around, has_unresolved_sources, &is_kept)
        && more != is_kept
    {
        is_kept = more;
    }
    Relevant { is_concerned, is_kept }
}

/// The modules that are concerned, and all that a root runs if it shares something with one of them.
fn with_sharers(
    modules: &Modules,
    tops: &[bool],
    around: Around,
    has_unresolved_sources: bool,
    is_concerned: &[bool],
) -> Vec<bool> {
    let count = modules.list.len();
    let concerned = || modules.ids().filter(|id| is_concerned[id.0]);
    let files: HashSet<_> =
        concerned().flat_map(|id| &modules[id].text.files).flat_map(SourceFile::stored_in).collect();
    let dirs: HashSet<_> =
        concerned().filter(|&id| !modules[id].origin.is_remote()).map(|id| &modules[id].dir).collect();
    let release_file = |id: ModuleId| modules[id].unit.as_ref()?.remote.as_ref()?.release.as_ref()?.writable_file();
    let release_files: HashSet<_> = concerned().filter_map(release_file).collect();
    let lock_file = |id: ModuleId| Some(&modules.list[id.0].root_files.as_ref()?.lock.as_ref()?.real);
    let lock_files: HashSet<_> = concerned().filter_map(lock_file).collect();
    // A unit that was not read in full may include any file that another does.
    let may_include = |id: ModuleId| modules[id].unit.as_ref().is_some_and(|unit| unit.is_partial);
    let is_for_a_bump = around.is_for_a_bump();
    let units = || concerned().filter_map(|id| modules[id].unit.as_ref());
    let has_units = units().next().is_some();
    let wants_readers = around == Around::CallersAndReaders && units().any(|unit| unit.remote.is_some());
    let links_to_variables = |id: ModuleId| {
        let (fs, module) = (modules.context.fs, &modules[id]);
        let files = fs.children(module.unit.as_ref().map_or(&module.dir, |unit| &unit.dir)).into_iter();
        let mut links = files.filter(|(name, path)| VariableFile::is_name(name) && fs.is_link(path));
        links.any(|(_, path)| fs.real(&path).is_ok_and(|real| modules.context.in_scope(&real)))
    };
    let may_share = |id: &ModuleId| {
        let module = &modules[*id];
        around == Around::Everything
            || dirs.contains(&module.dir)
            || lock_file(*id).is_some_and(|file| lock_files.contains(file))
            || (is_for_a_bump && has_units && may_include(*id))
            || (is_for_a_bump && tops[id.0] && !is_concerned[id.0] && links_to_variables(*id))
            || (wants_readers && (module.unit.is_some() || modules.list[id.0].reads_states))
            || release_file(*id).is_some_and(|file| release_files.contains(file))
            || module
                .text
                .files
                .iter()
                .any(|file| !file.origin.is_remote() && file.stored_in().any(|id| files.contains(id)))
            || (has_unresolved_sources && module.all_calls().any(|call| matches!(call.source, CallSource::Computed)))
    };
    let mut callers = vec![Vec::new(); count];
    for id in modules.ids() {
        for callee in callees(modules, id) {
            callers[callee.0].push(id);
        }
    }
    let shares = graph::reachable(count, modules.ids().filter(may_share), |id| callers[id.0].clone());
    let kept: Vec<_> = modules.ids().filter(|id| is_concerned[id.0] || (tops[id.0] && shares[id.0])).collect();
    graph::reachable(count, kept, |id| callees(modules, id))
}
