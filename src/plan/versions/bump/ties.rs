//! The groups of roots that a bump without `--staged` can only move together, and what ties each.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    path::Path,
    sync::Arc,
};

use super::site::{Site, Sites};
use crate::{
    model::{address::Address, constraint::Op, engine::Engine, location::Location, version::Version},
    plan::{
        analysis::{Analysis, Need, RootView},
        breaking::impact::{Impact, Row, Tally},
        calls::remote_call,
        disjoint_sets::DisjointSets,
        edit::restriction::Restriction,
    },
    tree::{RootId, SourceFile},
};

/// Something that several roots share, and that has to change for the new version.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    Constraint {
        text: String,
        at: Location,
    },
    /// A module or a file.
    Code(Arc<str>),
    Call {
        module: Arc<str>,
        at: Location,
    },
    LockFile(Arc<str>),
}

impl fmt::Display for Tie {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Constraint { text, at } => write!(f, "the constraint `{text}` at {at}"),
            Self::Code(path) => write!(f, "the code that has to change in {path}"),
            Self::Call { module, at } => write!(f, "the call of {module} at {at}"),
            Self::LockFile(path) => write!(f, "the lock file {path}"),
        }
    }
}

pub struct TiedRoots {
    /// The provider, as the first root spells it.
    pub source: String,
    /// `None` if the roots have different targets.
    pub to: Option<Version>,
    pub roots: Vec<RootId>,
    /// Each with how many roots it ties. The widest comes first.
    pub ties: Vec<(Tie, usize)>,
    /// A place counts once, however many of the roots run it.
    pub tally: Tally,
    /// How many remote modules are in the way.
    pub blockers: usize,
    /// How many of the roots were not read in full, so that there may be more to do.
    pub incomplete: usize,
}

/// One root, for one provider.
struct Member<'m> {
    row: &'m Row,
    view: &'m RootView<'m>,
    need: Need<'m>,
    /// The remote modules that block it.
    blockers: BTreeSet<&'m Arc<str>>,
}

/// Each with the numbers of the members that share it.
type Ties = Vec<(Tie, BTreeSet<usize>)>;

/// The easiest come first. A root that has nothing left to do is in no group, unless something ties it to one.
pub fn find<'m>(analysis: &'m Analysis<'m>, impact: &'m Impact) -> Vec<TiedRoots> {
    let views: HashMap<_, _> = analysis.under_path().map(|view| (view.root.id, view)).collect();
    let mut blockers = HashMap::<_, BTreeSet<_>>::new();
    for blocker in &impact.blockers {
        blockers.entry((blocker.root, &blocker.address)).or_default().insert(&blocker.module);
    }
    let mut providers = BTreeMap::<Address, Vec<Member>>::new();
    for row in &impact.rows {
        let (view, address) = (views[&row.root], &row.versions.address);
        let Some(need) = analysis.needs_today(view).remove(address) else { continue };
        let blockers = blockers.remove(&(row.root, address)).unwrap_or_default();
        providers.entry(address.rehosted(Engine::Terraform)).or_default().push(Member { row, view, need, blockers });
    }
    let mut groups: Vec<_> = providers.values().flat_map(|members| of_provider(members)).collect();
    groups.sort_by_key(|TiedRoots { tally, blockers, roots, incomplete, .. }| {
        (*incomplete > 0, tally.need_a_person, tally.not_safe, *blockers, roots.len(), tally.safe)
    });
    groups
}

fn of_provider(members: &[Member]) -> Vec<TiedRoots> {
    let mut ties: Ties = [constraints, code, values, calls, lock_files].iter().flat_map(|find| find(members)).collect();
    ties.retain(|(_, sharers)| sharers.len() > 1);
    ties.sort_by_key(|(tie, sharers)| (Reverse(sharers.len()), tie.clone()));
    let mut sets = DisjointSets::new(members.len());
    let firsts: Vec<_> = ties.iter().filter_map(|(_, sharers)| sets.join(sharers.iter().copied())).collect();
    let mut groups = BTreeMap::<usize, (Vec<&Member>, Vec<(Tie, usize)>)>::new();
    for (number, member) in members.iter().enumerate() {
        groups.entry(sets.leader(number)).or_default().0.push(member);
    }
    for ((tie, sharers), first) in ties.into_iter().zip(firsts) {
        groups.entry(sets.leader(first)).or_default().1.push((tie, sharers.len()));
    }
    let group = |(members, ties): (Vec<&Member>, _)| {
        let Member { row, view, .. } = members[0];
        let work = members.iter().flat_map(|member| &member.row.work);
        let modules: BTreeMap<_, _> = work.map(|work| (Arc::as_ptr(work), work)).collect();
        let places = modules.values().flat_map(|work| &work.places);
        let places: BTreeMap<_, _> = places.map(|finding| ((&finding.at, &finding.message), finding)).collect();
        let is_shared_target = members.iter().all(|member| member.row.versions.to == row.versions.to);
        TiedRoots {
            source: view.facts.short(&row.versions.address),
            to: is_shared_target.then(|| row.versions.to.clone()),
            roots: members.iter().map(|member| member.row.root).collect(),
            ties,
            tally: Tally::of(places.into_values()),
            blockers: members.iter().flat_map(|member| &member.blockers).collect::<BTreeSet<_>>().len(),
            incomplete: members.iter().filter(|member| !member.view.is_complete()).count(),
        }
    };
    groups.into_values().filter(|(members, _)| members.iter().any(|member| member.has_to_move())).map(group).collect()
}

impl Member<'_> {
    fn has_to_move(&self) -> bool {
        let versions = &self.row.versions;
        let is_capped = !self.need.constraint.allows_any_from(&versions.to);
        versions.from.is_some() || is_capped || self.row.tally.places > 0 || !self.blockers.is_empty()
    }
}

/// A pin cannot admit two major versions. A cap can, and ties its roots only if lifting it would move one.
fn constraints(members: &[Member]) -> Ties {
    let mut sites = Sites::default();
    let mut sharers = BTreeMap::<_, BTreeSet<usize>>::new();
    for (number, Member { row, view, need, .. }) in members.iter().enumerate() {
        for user in need.users.iter() {
            for bound in user.requirement.bounds.iter().filter(|it| !it.constraint.allows_any_from(&row.versions.to)) {
                sharers.entry(sites.add(Site::new(view.facts.tree, user.module, bound))).or_default().insert(number);
            }
        }
    }
    // A remote module's constraint changes with each call of it.
    sharers.retain(|&site, _| sites.list[site].frozen != Some(Restriction::Remote));
    let has_own_cap: BTreeSet<_> = sharers.values().filter(|numbers| numbers.len() == 1).flatten().copied().collect();
    let floats = |number: &usize| {
        let Member { view, row, .. } = &members[*number];
        view.locked(&row.versions.address).is_none() && !has_own_cap.contains(number)
    };
    let tie = |(site, numbers): (usize, BTreeSet<usize>)| {
        let bound = sites.list[site].bound;
        let is_pin = bound.constraint.terms().iter().any(|term| matches!(term.op, Op::Exact | Op::Pessimistic));
        let tie = Tie::Constraint { text: bound.text.clone(), at: bound.at.clone() };
        (is_pin || numbers.iter().any(floats)).then_some((tie, numbers))
    };
    sharers.into_iter().filter_map(tie).collect()
}

/// Changed code ties the roots that run it, unless they have a version that takes it already.
fn code(members: &[Member]) -> Ties {
    let mut changed = BTreeMap::<&Path, (Option<&Version>, BTreeSet<usize>)>::new();
    for (number, member) in members.iter().enumerate() {
        for (path, floor) in member.row.work.iter().flat_map(|work| &work.changes) {
            let (highest, sharers) = changed.entry(path).or_insert((floor.as_ref(), BTreeSet::new()));
            *highest = highest.zip(floor.as_ref()).map(|(known, floor)| known.max(floor));
            sharers.insert(number);
        }
    }
    if changed.is_empty() {
        return Vec::new();
    }
    for (number, Member { row, view, .. }) in members.iter().enumerate() {
        for module in view.modules() {
            let files = module.text.files.iter().flat_map(SourceFile::stored_in);
            for path in files.map(|file| file.path()).chain([&*module.dir]) {
                if let Some((floor, sharers)) = changed.get_mut(path)
                    && floor.is_none_or(|floor| row.versions.from.as_ref().is_some_and(|from| from < floor))
                {
                    sharers.insert(number);
                }
            }
        }
    }
    let tree = members[0].view.facts.tree;
    changed.into_iter().map(|(path, (_, sharers))| (Tie::Code(tree.shown(path)), sharers)).collect()
}

/// A changed value ties the roots that read its file, unless they have a version that takes it already.
fn values(members: &[Member]) -> Ties {
    let tree = members[0].view.facts.tree;
    let work = members.iter().flat_map(|member| &member.row.work);
    let modules: BTreeMap<_, _> = work.map(|work| (Arc::as_ptr(work), work)).collect();
    let mut read_in = HashMap::<&Path, Vec<_>>::new();
    for work in modules.values() {
        for (file, readers) in &work.value_files {
            readers.iter().for_each(|&id| read_in.entry(&tree[id].dir).or_default().push((file, &work.value_floor)));
        }
    }
    let mut sharers = BTreeMap::<_, BTreeSet<usize>>::new();
    for (number, Member { row, view, .. }) in members.iter().enumerate().filter(|_| !read_in.is_empty()) {
        for (file, floor) in view.modules().filter_map(|module| read_in.get(&*module.dir)).flatten() {
            if row.versions.from.as_ref().zip(floor.as_ref()).is_none_or(|(from, floor)| from < floor) {
                sharers.entry(file).or_default().insert(number);
            }
        }
    }
    sharers.into_iter().map(|(file, numbers)| (Tie::Code(tree.shown(file)), numbers)).collect()
}

/// A call that has to be raised is raised for all that run it.
fn calls(members: &[Member]) -> Ties {
    let blocking: BTreeSet<_> = members.iter().flat_map(|member| member.blockers.iter().copied()).collect();
    let mut sharers = BTreeMap::<_, BTreeSet<usize>>::new();
    for (number, Member { view, .. }) in members.iter().enumerate().filter(|_| !blocking.is_empty()) {
        for call in remote_call::of_root(view) {
            let label = call.code.as_ref().map(|code| &code.tree[code.modules[0]].path);
            let Some(module) = label.filter(|label| blocking.contains(label)) else { continue };
            sharers.entry(Tie::Call { module: module.clone(), at: call.at.clone() }).or_default().insert(number);
        }
    }
    sharers.into_iter().collect()
}

fn lock_files(members: &[Member]) -> Ties {
    let mut sharers = BTreeMap::<&Path, BTreeSet<usize>>::new();
    for (number, member) in members.iter().enumerate() {
        if let Some(lock) = member.view.root.lock.as_ref().filter(|lock| lock.is_shared) {
            sharers.entry(&lock.real).or_default().insert(number);
        }
    }
    let tree = members[0].view.facts.tree;
    sharers.into_iter().map(|(file, numbers)| (Tie::LockFile(tree.shown(file)), numbers)).collect()
}
