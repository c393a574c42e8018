//! The plan of `upgrade --fix`, which comes before that of the sources.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::PathBuf,
};

use rayon::prelude::*;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{module::Work, requirement, template};
use crate::{
    model::{
        edit::{Edit, FileId, Fix, Span},
        finding::{Finding, settle},
        location::Location,
        rule::Rule,
    },
    plan::breaking::survey::STACK,
    plan::edit::{
        change,
        change::Change,
        editor::Editor,
        open_file::{OpenFile, Permission},
    },
    plan::sources::upgrade::Upgrade,
    tree::{Module, ModuleId, Origin, Root, SourceFile, Tree},
};

/// How the plan gets at what the tree does not keep.
pub struct Reader<'a> {
    /// All the files of a module, with override files last.
    pub code: &'a (dyn Fn(&Module) -> Option<Vec<SourceFile>> + Sync),
    pub file: &'a template::ReadFile<'a>,
}

#[derive(Default)]
pub struct Mending {
    pub changes: Vec<Change>,
    mended: Vec<Finding>,
    /// What is left of the `template` provider, and how it leaves the states.
    findings: Vec<Finding>,
    /// The directories of the modules that changed.
    dirs: HashSet<PathBuf>,
}

pub fn plan(tree: &Tree, reader: &Reader) -> Mending {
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
        let (works, rid) = mend_modules(tree, &code, &disputed, &runners, reader);
        let texts: Vec<_> = works.iter().flat_map(|(id, work)| texts_of(work).map(move |text| (*id, text))).collect();
        let mut agreed = HashMap::new();
        let before = disputed.len();
        for (_, (file, text)) in &texts {
            if *agreed.entry(&file.id).or_insert(text) != text {
                disputed.insert(&file.id);
            }
        }
        if disputed.len() == before {
            let mut mending = write(tree, texts.iter().filter(|(id, _)| is_wanted(*id)));
            for (_, mut work) in works.into_iter().filter(|(id, _)| is_wanted(*id)) {
                mending.mended.append(&mut work.mended);
                mending.findings.append(&mut work.left);
            }
            settle(&mut mending.mended);
            mending.findings.extend(tree.roots().filter_map(|root| state_step(tree, root, &rid)));
            return mending;
        }
    }
}

/// Also returns the modules that no longer need the `template` provider.
fn mend_modules<'a>(
    tree: &'a Tree,
    code: &'a BTreeMap<ModuleId, Vec<SourceFile>>,
    disputed: &HashSet<&FileId>,
    runners: &HashMap<ModuleId, Vec<&Root>>,
    reader: &Reader,
) -> (BTreeMap<ModuleId, Work<'a>>, HashSet<ModuleId>) {
    let mend = |id: ModuleId, files: &'a [SourceFile]| {
        let mut work = Work::new(&tree[id], files, |file| disputed.contains(&file.id))?;
        work.mend_expressions();
        let roots = runners.get(&id).map_or(&[][..], Vec::as_slice);
        let is_unused = template::retire(&mut work, &template::Files { tree, id, roots, read: reader.file });
        Some((id, work, is_unused))
    };
    let done: Vec<_> =
        code.par_iter().filter_map(|(&id, files)| stacker::maybe_grow(STACK, STACK, || mend(id, files))).collect();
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

/// A file, and its new text if it has one.
type NewText<'a> = (&'a SourceFile, Option<Vec<u8>>);

fn texts_of<'w, 'a>(work: &'w Work<'a>) -> impl Iterator<Item = NewText<'a>> + 'w {
    work.files.iter().enumerate().map(|(number, file)| (file, work.draft.finished(number)))
}

fn write<'t, 'a: 't>(tree: &Tree, texts: impl Iterator<Item = &'t (ModuleId, NewText<'a>)>) -> Mending {
    let mut editor = Editor::default();
    let (mut fixes, mut dirs) = (BTreeMap::new(), HashSet::new());
    for (id, (file, text)) in texts {
        let Some(text) = text else { continue };
        editor.open(OpenFile::existing(file, Permission::Full));
        fixes.insert(&file.id, Fix::in_file(&file.id, [Edit::replace(Span::new(0, file.text.len()), text.clone())]));
        dirs.insert(tree[*id].dir.clone());
    }
    let refused = editor.apply(&fixes.into_values().collect::<Vec<_>>()).into_values();
    let findings =
        refused.filter_map(|refusal| Some(editor.file(&refusal.file)?.unsafe_to_edit(&refusal.cause.to_string())));
    Mending { changes: editor.changes(), findings: findings.collect(), dirs, mended: Vec::new() }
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

impl Mending {
    /// Makes a plan for the mended code, and its findings, into those for the files as they are.
    pub fn join(self, plan: &mut Upgrade) {
        self.trace(&mut plan.findings);
        change::put_after(&self.changes, &mut plan.rewrite.changes);
        plan.rewrite.changed_dirs.extend(self.dirs);
        plan.findings.extend(self.findings);
        plan.mended = self.mended;
    }

    /// Gives findings about the mended code the lines that they have in the files as they were.
    fn trace(&self, findings: &mut [Finding]) {
        let changes: HashMap<_, _> = self.changes.iter().map(|change| (&*change.path, change)).collect();
        let mut lines = HashMap::new();
        for finding in findings {
            for at in finding.at.iter_mut().chain(finding.labels.iter_mut().map(|label| &mut label.at)) {
                let Some((region, change)) = at.region.as_mut().zip(changes.get(&*at.path)) else { continue };
                let earlier = lines.entry(&change.file).or_insert_with(|| earlier_lines(change));
                region.line = earlier.get(region.line as usize - 1).copied().unwrap_or(region.line);
            }
        }
    }
}

/// For each line after the change, its number before.
fn earlier_lines(change: &Change) -> Vec<u32> {
    fn lines(text: &[u8]) -> Vec<&[u8]> {
        text.split(|&byte| byte == b'\n').collect()
    }
    let (old, new) = (lines(change.before.as_deref().unwrap_or_default()), lines(&change.after));
    let mut earlier = Vec::new();
    for step in capture_diff_slices(Algorithm::Myers, &old, &new).iter().filter(|step| step.tag() != DiffTag::Delete) {
        let (start, last) = (step.old_range().start, step.old_range().len().saturating_sub(1));
        earlier.extend((0..step.new_range().len()).map(|offset| (start + offset.min(last) + 1) as u32));
    }
    earlier
}
