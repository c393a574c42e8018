//! The plan of `upgrade --fix`, which comes before that of the sources.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::PathBuf,
};

use rayon::prelude::*;

use super::{module::Work, requirement, template};
use crate::{
    meaning::STACK,
    model::{
        edit::{FileId, Span},
        finding::{Finding, settle},
        location::{Location, Region},
        rule::Rule,
    },
    plan::edit::{change, change::Change, editor::Editor, open_file::Edited},
    plan::sources::upgrade::Upgrade,
    syntax::hcl::{layout, layout::Lines},
    tree::{Module, ModuleId, Origin, Root, SourceFile, Tree},
};

/// How the plan gets at what the tree does not keep.
pub struct Reader<'a> {
    /// All the files of a module, with override files last.
    pub code: &'a (dyn Fn(&Module) -> Option<Vec<SourceFile>> + Sync),
    pub file: &'a template::ReadFile<'a>,
}

#[derive(Default)]
pub struct LegacyFixes {
    pub changes: Vec<Change>,
    files: Vec<Edited>,
    fixed: Vec<Finding>,
    /// What is left of the `template` provider, and how it leaves the states.
    findings: Vec<Finding>,
    /// The directories of the modules that changed.
    dirs: HashSet<PathBuf>,
}

pub fn plan(tree: &Tree, reader: &Reader) -> LegacyFixes {
    let has_work = |module: &Module| !module.flaws.outdated.is_empty() || !requirement::names(module).is_empty();
    let candidates = tree.all_modules().flat_map(|(id, module)| [id].into_iter().chain(module.other_reading));
    let candidates = candidates.filter(|&id| tree[id].origin == Origin::Own && has_work(&tree[id]));
    let candidates: BTreeSet<_> = candidates.collect();
    let code: BTreeMap<_, _> = candidates.par_iter().filter_map(|&id| Some((id, (reader.code)(&tree[id])?))).collect();

    // A module around PATH is never changed for its own sake, but has a say in the files that it shares.
    let is_wanted = |id: ModuleId| [id].into_iter().chain(tree[id].other_reading).any(|id| tree[id].is_concerned());
    let wanted: HashSet<_> =
        code.iter().filter(|(id, _)| is_wanted(**id)).flat_map(|(_, files)| files).map(|file| &file.id).collect();
    let all_files = code.values().flatten().map(|file| &file.id);
    let mut disputed: HashSet<_> = all_files.filter(|file| !wanted.contains(file)).collect();
    let runners = runners(tree);
    loop {
        let (works, rid) = fix_modules(tree, &code, &disputed, &runners, reader);
        let mut agreed = HashMap::new();
        let before = disputed.len();
        for file in works.values().flat_map(|work| work.editor.files()) {
            if *agreed.entry(&file.id).or_insert(&file.text) != &file.text {
                disputed.extend(file.base.map(|base| &base.id));
            }
        }
        if disputed.len() == before {
            let mut fixes = write(tree, works.iter().filter(|(id, _)| is_wanted(**id)).map(|(_, work)| work));
            for (_, mut work) in works.into_iter().filter(|(id, _)| is_wanted(*id)) {
                if !fixes.changes.is_empty() {
                    fixes.fixed.append(&mut work.fixed);
                }
                fixes.findings.append(&mut work.left);
            }
            settle(&mut fixes.fixed);
            fixes.findings.extend(tree.roots().filter_map(|root| state_step(tree, root, &rid)));
            return fixes;
        }
    }
}

/// Also returns the modules that no longer need the `template` provider.
fn fix_modules<'a>(
    tree: &'a Tree,
    code: &'a BTreeMap<ModuleId, Vec<SourceFile>>,
    disputed: &HashSet<&FileId>,
    runners: &HashMap<ModuleId, Vec<&Root>>,
    reader: &Reader,
) -> (BTreeMap<ModuleId, Work<'a>>, HashSet<ModuleId>) {
    let fix = |id: ModuleId, files: &'a [SourceFile]| {
        let mut work = Work::new(&tree[id], files, |file| disputed.contains(file))?;
        work.fix_expressions();
        let roots = runners.get(&id).map_or(&[][..], Vec::as_slice);
        let is_unused = template::retire(&mut work, &template::Files { tree, id, roots, read: reader.file });
        Some((id, work, is_unused))
    };
    let done: Vec<_> =
        code.par_iter().filter_map(|(&id, files)| stacker::maybe_grow(STACK, STACK, || fix(id, files))).collect();
    let unused: HashSet<_> = done.iter().filter(|(.., is_unused)| *is_unused).map(|(id, ..)| *id).collect();
    let mut works: BTreeMap<_, _> = done.into_iter().map(|(id, work, _)| (id, work)).collect();

    // A caller's constraint and configuration serve all that is below it, read or not.
    let mut rid = HashSet::new();
    for (&id, work) in works.iter_mut().filter(|(id, _)| !requirement::names(&tree[**id]).is_empty()) {
        let root = tree.root_in(id).map(|root| root.id);
        let can_do_without = |below: &ModuleId| {
            let module = &tree[*below];
            let is_read = !module.is_broken() && module.calls.iter().all(|call| call.is_read_in(root));
            is_read && (unused.contains(below) || requirement::names(module).is_empty())
        };
        if tree.below(id).iter().all(can_do_without) && requirement::remove(work) {
            rid.insert(id);
        }
    }
    works.par_iter_mut().for_each(|(_, work)| work.editor.realign());
    (works, rid)
}

/// The roots that run each module which has the `template` provider.
fn runners(tree: &Tree) -> HashMap<ModuleId, Vec<&Root>> {
    let mut runners = HashMap::<_, Vec<_>>::new();
    for root in tree.all_roots() {
        for id in tree.closure(root).into_iter().filter(|&id| !requirement::names(&tree[id]).is_empty()) {
            runners.entry(id).or_default().push(root);
        }
    }
    runners
}

fn write<'w, 'a: 'w>(tree: &Tree, works: impl Iterator<Item = &'w Work<'a>>) -> LegacyFixes {
    let mut fixes = LegacyFixes::default();
    for work in works {
        for edited in work.editor.files().iter().filter_map(|file| file.edited()) {
            fixes.files.push(edited);
            fixes.dirs.insert(work.module.dir.clone());
        }
    }
    let mut editor = Editor::default();
    match fixes.files.iter().try_for_each(|edited| editor.resume(edited)).and_then(|()| editor.changes()) {
        Ok(changes) => LegacyFixes { changes, ..fixes },
        Err(refusal) => {
            let at = Location::whole(tree.shown(refusal.file.path()));
            let message = format!("this file cannot be rewritten safely: {}", refusal.cause);
            let finding = Finding::new(Rule::CannotRewrite, at, message, "change it by hand; no expression was fixed");
            LegacyFixes { findings: vec![finding], ..LegacyFixes::default() }
        }
    }
}

fn state_step(tree: &Tree, root: &Root, rid: &HashSet<ModuleId>) -> Option<Finding> {
    let users: Vec<_> =
        tree.closure(root).into_iter().filter(|&id| !requirement::names(&tree[id]).is_empty()).collect();
    if users.is_empty() || !users.iter().all(|id| rid.contains(id)) || !(root.has_state() || root.lock.is_some()) {
        return None;
    }
    let program = root.program();
    Some(Finding::new(
        Rule::StateStep,
        Location::whole(root.path.clone()),
        "the code no longer needs hashicorp/template, and `init` installs it for as long as a state lists its data sources",
        format!(
            "the next `{program} apply` drops them. Where the provider has no build, `{program} state rm` each \
             `data.template_…` that `{program} state list` shows, once the state is migrated. \
             The `init` after that takes it out of the lock file"
        ),
    ))
}

impl LegacyFixes {
    /// Makes a plan for the fixed code, and its findings, into those for the files as they are.
    pub fn join(self, plan: &mut Upgrade) {
        self.trace(&mut plan.findings);
        change::put_after(&self.changes, &mut plan.rewrite.changes);
        plan.rewrite.changed_dirs.extend(self.dirs);
        plan.findings.extend(self.findings);
        plan.fixed = self.fixed;
    }

    /// Gives findings about the fixed code the places that they have in the files as they were.
    fn trace(&self, findings: &mut [Finding]) {
        let on_disk = self.files.iter().filter(|edited| edited.base.generation().is_none());
        let files: HashMap<_, _> = on_disk.map(|edited| (&*edited.base.path, edited)).collect();
        for finding in findings {
            for at in finding.at.iter_mut().chain(finding.labels.iter_mut().map(|label| &mut label.at)) {
                let (Some(region), Some(edited)) = (&mut at.region, files.get(&*at.path)) else { continue };
                let start = layout::offset(&edited.text, *region);
                let original = edited.map.back(&edited.text, Span::new(start, edited.text.len().min(start + 1)), 0);
                *region = Region { width: region.width, ..Lines::new(&edited.base.text).point(original.span.start) };
            }
        }
    }
}
