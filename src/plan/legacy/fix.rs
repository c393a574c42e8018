//! The plan of `upgrade --fix`, which comes before that of the sources.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::PathBuf,
};

use super::{module_fixer::ModuleFixer, requirement, template, template::TestsAbove};
use crate::{
    meaning::{Model, STACK},
    model::{
        edit::{FileId, Span},
        finding::{Finding, sort_and_dedup},
        location::{Location, Region},
        rule::Rule,
    },
    os::parallel,
    plan::edit::{change, change::Change, editor::Editor, open_file::Edited},
    plan::sources::upgrade::Upgrade,
    syntax::hcl::{layout, layout::Lines},
    tree::{Module, ModuleId, Origin, Root, SourceFile, Tree},
};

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

pub fn plan(model: &Model) -> LegacyFixes {
    let tree = model.tree;
    let has_work = |module: &Module| !module.flaws.outdated.is_empty() || !requirement::names(module).is_empty();
    let candidates = tree.all_modules().flat_map(|(id, module)| [id].into_iter().chain(module.other_reading));
    let candidates = candidates.filter(|&id| tree[id].origin == Origin::Own && has_work(&tree[id]));
    let candidates: BTreeSet<_> = candidates.collect();
    let code = parallel::map(candidates, |id| Some((id, files_of(model, id)?)));
    let code: BTreeMap<_, _> = code.into_iter().flatten().collect();

    // A module around PATH is never changed for its own sake, but has a say in the files that it shares.
    let is_wanted = |id: ModuleId| [id].into_iter().chain(tree[id].other_reading).any(|id| tree[id].is_concerned());
    let wanted: HashSet<_> =
        code.iter().filter(|(id, _)| is_wanted(**id)).flat_map(|(_, files)| files).map(|file| &file.id).collect();
    let all_files = code.values().flatten().map(|file| &file.id);
    let mut disputed: HashSet<_> = all_files.filter(|file| !wanted.contains(file)).collect();
    let roots_by_module = roots_by_module(tree);
    let tests = if roots_by_module.is_empty() { TestsAbove::default() } else { TestsAbove::find(model) };
    loop {
        let (fixers, freed) = fix_modules(model, &code, &disputed, &roots_by_module, &tests);
        let mut agreed = HashMap::new();
        let before = disputed.len();
        for file in fixers.values().flat_map(|fixer| fixer.editor.files()) {
            if *agreed.entry(&file.id).or_insert(&file.text) != &file.text {
                disputed.extend(file.base.map(|base| &base.id));
            }
        }
        if disputed.len() == before {
            let mut fixes = write(tree, fixers.iter().filter(|(id, _)| is_wanted(**id)).map(|(_, fixer)| fixer));
            for (_, mut fixer) in fixers.into_iter().filter(|(id, _)| is_wanted(*id)) {
                if !fixes.changes.is_empty() {
                    fixes.fixed.append(&mut fixer.fixed);
                }
                fixes.findings.append(&mut fixer.left);
            }
            sort_and_dedup(&mut fixes.fixed);
            fixes.findings.extend(tree.roots().filter_map(|root| state_step(tree, root, &freed)));
            return fixes;
        }
    }
}

/// Tests come first, and only where they may read the `template` provider's data sources.
fn files_of(model: &Model, id: ModuleId) -> Option<Vec<SourceFile>> {
    let has_template = !requirement::names(&model.tree[id]).is_empty();
    let mut files = if has_template { model.read_tests(id) } else { Vec::new() };
    files.extend(model.read_code(id).ok()?);
    Some(files)
}

/// Also returns the modules that no longer need the `template` provider.
fn fix_modules<'a>(
    model: &Model<'a>,
    code: &'a BTreeMap<ModuleId, Vec<SourceFile>>,
    disputed: &HashSet<&FileId>,
    roots_by_module: &HashMap<ModuleId, Vec<&Root>>,
    tests: &TestsAbove,
) -> (BTreeMap<ModuleId, ModuleFixer<'a>>, HashSet<ModuleId>) {
    let tree = model.tree;
    let fix = |id: ModuleId, files: &'a [SourceFile]| {
        let mut fixer = ModuleFixer::new(&tree[id], files, |file| disputed.contains(file))?;
        fixer.fix_expressions();
        let roots = roots_by_module.get(&id).map_or(&[][..], Vec::as_slice);
        let is_unused = template::retire(&mut fixer, &template::Context { model, id, roots, tests });
        Some((id, fixer, is_unused))
    };
    let done = parallel::map(code, |(&id, files)| stacker::maybe_grow(STACK, STACK, || fix(id, files)));
    let done: Vec<_> = done.into_iter().flatten().collect();
    let unused: HashSet<_> = done.iter().filter(|(.., is_unused)| *is_unused).map(|(id, ..)| *id).collect();
    let mut fixers: BTreeMap<_, _> = done.into_iter().map(|(id, fixer, _)| (id, fixer)).collect();

    // A caller's constraint and configuration serve all that is below it, read or not.
    let mut freed = HashSet::new();
    for (&id, fixer) in fixers.iter_mut().filter(|(id, _)| !requirement::names(&tree[**id]).is_empty()) {
        let root = tree.root_in(id).map(|root| root.id);
        let can_do_without = |below: &ModuleId| {
            let module = &tree[*below];
            let is_read = !module.is_broken() && module.calls.iter().all(|call| call.is_read_in(root));
            is_read && (unused.contains(below) || requirement::names(module).is_empty())
        };
        if tree.below(id).iter().all(can_do_without) && requirement::remove(fixer) {
            freed.insert(id);
        }
    }
    parallel::map(fixers.values_mut(), |fixer| fixer.editor.realign());
    (fixers, freed)
}

/// The roots that run each module which has the `template` provider.
fn roots_by_module(tree: &Tree) -> HashMap<ModuleId, Vec<&Root>> {
    let mut roots_by_module = HashMap::<_, Vec<_>>::new();
    for root in tree.all_roots() {
        for id in tree.closure(root).into_iter().filter(|&id| !requirement::names(&tree[id]).is_empty()) {
            roots_by_module.entry(id).or_default().push(root);
        }
    }
    roots_by_module
}

fn write<'w, 'a: 'w>(tree: &Tree, fixers: impl Iterator<Item = &'w ModuleFixer<'a>>) -> LegacyFixes {
    let mut fixes = LegacyFixes::default();
    for fixer in fixers {
        for edited in fixer.editor.files().iter().filter_map(|file| file.edited()) {
            fixes.files.push(edited);
            fixes.dirs.insert(fixer.module.dir.clone());
        }
    }
    let mut editor = Editor::default();
    let resumed = fixes.files.iter().try_for_each(|edited| editor.resume(edited));
    match resumed.and_then(|()| editor.changes()) {
        Ok(changes) => LegacyFixes { changes, ..fixes },
        Err(refusal) => {
            let at = Location::whole(tree.shown(refusal.file.path()));
            let message = format!("this file cannot be rewritten safely: {}", refusal.cause);
            let finding = Finding::new(Rule::CannotRewrite, at, message, "change it by hand; no expression was fixed");
            LegacyFixes { findings: vec![finding], ..LegacyFixes::default() }
        }
    }
}

fn state_step(tree: &Tree, root: &Root, freed: &HashSet<ModuleId>) -> Option<Finding> {
    let users: Vec<_> =
        tree.closure(root).into_iter().filter(|&id| !requirement::names(&tree[id]).is_empty()).collect();
    if users.is_empty() || !users.iter().all(|id| freed.contains(id)) || !(root.has_state() || root.lock.is_some()) {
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
