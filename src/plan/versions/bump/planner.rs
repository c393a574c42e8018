//! Plans a bump, one provider at a time.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::{Path, PathBuf},
};

use super::{
    constraint_graph::ConstraintGraph,
    edits::Edits,
    floors,
    floors::{Addition, CodeFixes, Floors, Lowest, SharedFloors},
    options::Options,
    shared_constraints,
    site::{Site, SiteId},
    staging,
    staging::{Kept, Staying},
    targets::RootTarget,
};
use crate::{
    model::{
        address::Address,
        constraint::{Constraint, Op},
        engine::Engine,
        finding::Finding,
        location::Location,
        rule::Rule,
        version::Version,
    },
    plan::{
        analysis::{Analysis, Need, RootView},
        edit::change::Change,
        needs,
        versions::{
            goal::Goal,
            install::Unavailable,
            lock, relock, required,
            required::{Required, UnreadStates},
        },
    },
    syntax::lock_file::{LockFile, Locked},
    tree::{Role, RootId},
};

/// Why a root does not get the newest release.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shortfall {
    HeldBack(String),
    NeedsMajor(Version),
    /// With the version that was tried.
    PutBack(Version),
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::HeldBack(reason) => f.write_str(reason),
            Self::PutBack(tried) => write!(f, "put back from {tried}"),
            Self::NeedsMajor(newest) => write!(f, "{newest} needs --major"),
        }
    }
}

pub struct Step {
    pub root: RootId,
    pub address: Address,
    pub from: Option<Version>,
    pub to: Option<Version>,
    pub reason: Option<Shortfall>,
    /// Like `from`, and the lowest that its constraints name will do.
    pub written_for: Option<Version>,
    pub crosses_major: bool,
}

impl Step {
    /// For a root whose files were put back, or not written.
    pub fn undo(&mut self) {
        self.reason = std::mem::replace(&mut self.to, self.from.clone()).map(Shortfall::PutBack);
        self.crosses_major = false;
    }
}

#[derive(Default)]
pub struct Bump {
    /// The places that were fixed, if that was asked for.
    pub fixed: Option<Vec<Finding>>,
    /// The floors that some root which runs their directory does not reach.
    pub unmet: BTreeSet<(Address, PathBuf, Version)>,
    pub steps: Vec<Step>,
    /// Those of the roots outside PATH that have no lock entry, and so follow a constraint that is raised.
    pub outside_steps: Vec<Step>,
    pub staying: Vec<Staying>,
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
    /// What an earlier plan showed, and roots are held in place for. No plan that holds them shows it again.
    pub causes_of_holds: Vec<Finding>,
    /// What a plan of the root settles.
    pub needs_plan: Vec<(RootId, Finding)>,
}

enum LockEntry {
    /// With the new entry and any warning about it, if the lock file changes.
    Ready(Option<Box<(Locked, Option<Finding>)>>),
    HeldBack,
}

struct Planner<'p, 'a> {
    options: &'p Options,
    bump: Bump,
    edits: Edits<'a>,
    /// The directories that Terragrunt units run.
    unit_dirs: BTreeSet<&'a Path>,
    differs: Vec<bool>,
    /// By where each file's bytes are.
    locks: BTreeMap<PathBuf, LockFile>,
}

pub fn plan<'a>(analysis: &Analysis<'a>, options: &Options, code_fixes: &CodeFixes) -> Bump {
    let views: Vec<_> = analysis.under_path().chain(&analysis.around).collect();
    let today: Vec<_> = views.iter().map(|&view| (view, analysis.needs_today(view))).collect();
    // Roots of both engines may share a constraint, and each means its own registry by it.
    let mut providers = BTreeMap::<Address, Vec<_>>::new();
    for (view, needs) in &today {
        for (address, need) in needs {
            providers.entry(address.rehosted(Engine::Terraform)).or_default().push((*view, address, need));
        }
    }
    let mut planner = Planner {
        options,
        bump: Bump::default(),
        edits: Edits::default(),
        unit_dirs: views
            .iter()
            .filter(|view| view.module.unit.is_some())
            .map(|view| view.module.dir.as_path())
            .collect(),
        locks: BTreeMap::new(),
        differs: needs::differ_by_root(analysis.tree),
    };
    for (address, users) in &providers {
        let is_named = |(view, address, need): &(&RootView, &Address, &Need)| {
            view.root.role != Role::Around
                && need.users.iter().any(|user| options.filter.matches(user.name, address, view.root.engine))
        };
        // Most providers go by no name that is asked for, which one look at the modules shows.
        let goes_by_it = |engine| {
            users.iter().find(|(view, ..)| view.root.engine == engine).is_some_and(|(_, address, need)| {
                let mut all = analysis.tree.all_modules().flat_map(|(id, _)| need.users.in_module(id));
                all.any(|user| options.filter.matches(user.name, address, engine))
            })
        };
        if Engine::ALL.into_iter().any(goes_by_it) && users.iter().any(is_named) {
            planner.provider(users, code_fixes.floors.get(address), code_fixes.lowest.get(address));
        }
    }

    let Planner { mut bump, edits, locks, .. } = planner;
    bump.changes = match edits.changes(code_fixes) {
        Ok(changes) => changes,
        Err(refusal) => {
            let at = Location::whole(analysis.tree.shown(refusal.file.path()));
            let message = format!("this file cannot be rewritten safely: {}", refusal.cause);
            let help = if code_fixes.files.is_empty() {
                "raise its constraints by hand"
            } else {
                "change it by hand; nothing was changed"
            };
            return Bump { findings: vec![Finding::new(Rule::CannotRewrite, at, message, help)], ..Bump::default() };
        }
    };
    let moved: BTreeMap<_, _> =
        bump.steps.iter().filter_map(|step| Some(((step.root, step.address.clone()), step.to.clone()?))).collect();
    for view in views {
        let Some(mut file) = locks.get(&view.root.lock_target()).cloned() else { continue };
        if view.root.lock.is_none() {
            let moved = |address: &Address| moved.get(&(view.root.id, address.clone()));
            bump.findings.extend(staging::add_other_providers(
                analysis,
                view,
                &mut file,
                moved,
                &options.platforms_or_current(),
            ));
        }
        // `init -lockfile=readonly` refuses an entry that nothing needs.
        let needed = required::by_root(analysis, view, UnreadStates::WhatIsLocked);
        let is_shared = view.root.lock.as_ref().is_some_and(|lock| lock.is_shared);
        file.providers.retain(|address, _| is_shared || needed.iter().any(|required| required.address == *address));
        bump.changes.extend(lock::change(view, &file));
    }
    bump.changes.sort_by(|a, b| a.path.cmp(&b.path));
    bump.changes.dedup_by(|a, b| a.file == b.file && a.after == b.after);
    bump
}

impl<'a> Planner<'_, 'a> {
    fn provider(
        &mut self,
        users: &[(&RootView<'a>, &Address, &Need<'a>)],
        floors: Option<&Floors>,
        lowest: Option<&Lowest>,
    ) {
        let mut graph = ConstraintGraph::default();
        let target =
            |&(view, address, need)| RootTarget::new(address, view, need, &mut graph, &self.differs, self.options);
        let mut roots: Vec<_> = users.iter().map(target).collect();
        let sites = graph.sites();
        let limiting = graph.by_root(|id| {
            let Site { bound, frozen, .. } = &sites[id];
            let excludes = bound.constraint.terms().iter().any(|term| term.op == Op::Not);
            (excludes || frozen.is_some()).then_some((&bound.text, frozen.is_some()))
        });
        for (root, limiting) in roots.iter_mut().zip(limiting) {
            root.apply_limits(sites, &limiting, self.options);
            if !root.view.is_readable() {
                root.restrict(|_| false, || "a file of the root is unreadable or invalid".to_owned());
            }
        }
        // A root whose packages or lock file cannot follow stays where it is, which may hold back others.
        let shared_floors = SharedFloors::new(floors, &roots);
        let is_staged = self.options.staged;
        let (texts, mut entries, added, reached, kept) = loop {
            let mut texts = shared_constraints::raise_together(&mut roots, &graph, self.options);
            if shared_floors.hold(&mut roots) {
                continue;
            }
            let reached = shared_floors.reached(&roots);
            let needed = floors::needed(&reached, lowest);
            floors::raise(&mut texts, &graph, &roots, &needed);
            if !is_staged && shared_constraints::hold_shared_caps(&mut roots, &graph, &texts) {
                continue;
            }
            let mut added = BTreeMap::new();
            let mut entries = Vec::new();
            let mut is_held = shared_constraints::hold_shared_locks(&mut roots);
            let text = |id: SiteId| texts.get(&id).unwrap_or(&sites[id].bound.text);
            let in_effect = graph.by_root(|id| Some(text(id)));
            for (root, in_effect) in roots.iter_mut().zip(in_effect).filter(|(root, _)| root.is_moving()) {
                let mut constraints: Vec<Constraint> =
                    in_effect.into_iter().filter_map(|id| text(id).parse().ok()).collect();
                constraints.extend(root.view.recorded_constraint(root.address));
                let fixed = (!reached.is_empty()).then(|| root.need.users.iter()).into_iter().flatten();
                for addition in fixed.filter_map(|user| Addition::for_user(root, user, &needed, &self.unit_dirs)) {
                    constraints.extend(addition.constraint());
                    added.insert((&addition.module.dir, addition.name.clone()), addition);
                }
                let required = Required {
                    constraint: constraints.iter().collect(),
                    ..Required::of(root.view, root.address, root.need)
                };
                match self.follow(root, &required) {
                    LockEntry::Ready(entry) => entries.extend(entry.map(|entry| (root.view, root.address, *entry))),
                    LockEntry::HeldBack => is_held = true,
                }
            }
            let kept = match (is_held, is_staged) {
                (true, _) => None,
                (false, true) => staging::keep_in_place(&mut roots, &graph, &texts, &self.options.platforms),
                (false, false) => Some(Kept::default()),
            };
            if let Some(kept) = kept {
                break (texts, entries, added, reached, kept);
            }
        };
        self.bump.staying.extend(kept.staying);
        entries.extend(
            kept.entries.into_iter().map(|(number, entry)| (roots[number].view, roots[number].address, (entry, None))),
        );
        self.edits.added.extend(added.into_values());
        for (dir, versions) in floors.into_iter().flatten().filter(|(dir, _)| shared_floors.has(dir)) {
            let unmet = versions.iter().filter(|floor| reached.get(dir.as_path()) < Some(floor));
            self.bump
                .unmet
                .extend(unmet.map(|floor| (users[0].1.rehosted(Engine::Terraform), dir.clone(), floor.clone())));
        }
        for (view, address, (entry, warning)) in entries {
            let file = self.locks.entry(view.root.lock_target());
            file.or_insert_with(|| view.lock_for_engine().unwrap_or_default()).providers.insert(address.clone(), entry);
            self.bump.findings.extend(warning);
        }
        for (site, text) in texts.iter().map(|(&id, text)| (&sites[id], text)) {
            if let Some((file, span)) = site.literal {
                self.edits.raised.push((file, span, text.clone()));
            }
        }
        for root in &roots {
            if root.is_chosen {
                self.record(root);
            } else if root.candidates.last().is_some_and(|target| !root.need.constraint.holds(target)) {
                self.bump.outside_steps.push(step(root, root.target().cloned(), None));
            }
        }
    }

    /// Gets a root's lock entry for its target, or else lowers the target.
    fn follow(&mut self, root: &mut RootTarget, required: &Required) -> LockEntry {
        let Some(target) = root.target().cloned() else { return LockEntry::Ready(None) };
        let platforms = &self.options.platforms_or_current();
        if root.view.root.lock.is_none() {
            let Some(why) = required.why_unusable_without_download(&target, &platforms[0]) else {
                return LockEntry::Ready(None);
            };
            root.restrict(|version| *version != target, || format!("{target} {why}"));
            return LockEntry::HeldBack;
        }
        let refusal = match self.lock_entry(root, required, &target) {
            Ok(entry) => return LockEntry::Ready(entry.map(Box::new)),
            Err(Unavailable::Pending) => return LockEntry::Ready(None),
            Err(Unavailable::Refused(refusal)) => refusal,
        };
        if let Some(why) = required.why_unusable(&target, platforms) {
            root.restrict(|version| *version != target, || format!("{target} {why}"));
        } else if refusal.iter().all(|finding| finding.rule == Rule::NoMatchingRelease) {
            root.restrict(|version| *version != target, || format!("for its lock file, {}", refusal[0].message));
        } else {
            root.restrict(|_| false, || "its lock file could not follow".to_owned());
            self.bump.findings.extend(root.view.relocate(refusal));
        }
        LockEntry::HeldBack
    }

    fn record(&mut self, root: &RootTarget) {
        let address = root.address;
        let to = root.target().filter(|_| root.is_moving() || root.is_known_release).cloned();
        if let Some(reason) = &root.reason {
            let stays = match &to {
                Some(to) if Some(to) == root.current.as_ref() => format!("stays at {to}"),
                Some(to) => format!("is raised only to {to}"),
                None => "stays".to_owned(),
            };
            let message = format!("{} {stays}: {reason}", root.view.facts.short(address));
            let help = "settle what holds it, or leave the provider where it is";
            let finding = Finding::new(Rule::LeftBehind, root.need.constrained_at().clone(), message, help);
            let misses_request = match &self.options.to {
                Some(Goal::Version(asked)) => to.as_ref() < Some(asked),
                _ => to.as_ref().map(Version::major) < root.asked_major,
            };
            self.bump.findings.extend(root.view.relocate([if misses_request {
                finding.into_error()
            } else {
                finding
            }]));
        }
        let reason =
            root.reason.clone().map(Shortfall::HeldBack).or(root.next_major.clone().map(Shortfall::NeedsMajor));
        self.bump.steps.push(step(root, to, reason));
    }

    /// The root's new entry, if it needs one, for the configured platforms and all that the old one had.
    fn lock_entry(
        &self,
        root: &RootTarget,
        required: &Required,
        target: &Version,
    ) -> Result<Option<(Locked, Option<Finding>)>, Unavailable> {
        let old = required.locked().filter(|(_, is_own)| *is_own).map(|(locked, _)| locked);
        let before: Constraint =
            [&root.need.constraint].into_iter().chain(&root.view.recorded_constraint(root.address)).collect();
        if old.is_some_and(|old| old.version == *target) && required.constraint == before {
            return Ok(None);
        }
        relock::entry(required, &root.need.constraint, target, &self.options.platforms).map(Some)
    }
}

fn step(root: &RootTarget, to: Option<Version>, reason: Option<Shortfall>) -> Step {
    Step {
        root: root.view.root.id,
        address: root.address.clone(),
        from: root.current.clone().filter(|_| root.is_known_release),
        to,
        reason,
        written_for: root.written_for().cloned(),
        crosses_major: root.crosses_major(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::testing::{Scene, calls, needs};

    fn bumped(scene: Scene, major: bool) -> Scene {
        let options = Options { major, ..Options::default() };
        let changes = plan(&scene.analyse(), &options, &CodeFixes::default()).changes;
        scene.after(&changes)
    }

    #[test]
    fn a_root_moves_up_and_its_child_only_where_it_is_in_the_way() {
        let root = |constraint| needs("acme/demo", constraint) + &calls("./c");
        let scene = Scene::new(&[("main.tf", &root("~> 1.0")), ("c/main.tf", &needs("acme/demo", ">= 1.0, < 2.0"))]);
        let scene = bumped(scene.publish("acme/demo", &["1.0.0", "1.4.0", "2.1.0"]), false);
        assert_eq!(
            [scene.read("main.tf"), scene.read("c/main.tf")],
            [root("~> 1.4"), needs("acme/demo", ">= 1.0, < 2.0")]
        );
        let scene = bumped(scene, true);
        assert_eq!(
            [scene.read("main.tf"), scene.read("c/main.tf")],
            [root("~> 2.1"), needs("acme/demo", ">= 1.0, < 3.0")]
        );
    }
}
