//! The files that feed some calls and read them, as fixes change them, and the values that the calls then give.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashMap, HashSet},
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
};

use elsa::FrozenMap;

use super::{
    job::{Call, Context, Job},
    state_reads::StateRead,
};
use crate::{
    meaning::{
        At, CallReaches, Known, Model, Values, WholeUse,
        release::{Case, Release},
    },
    model::{
        edit::{Edit, FileId, Span},
        location::Location,
    },
    os::overlay::Overlay,
    plan::edit::{
        editor::Editor,
        open_file::OpenFile,
        patch::{INVALID, Obstacle, Patch, Patched},
        restriction::{Permission, Restriction},
    },
    syntax::hcl::{parsed::Parsed, snippet::Snippet},
    tree::{Dependency, ModuleId, RootId, SourceFile},
};

/// Each with the number of its file in the editor.
pub type Edits = Vec<(usize, Edit)>;

/// `file` is the number of the file that `patch` changes.
pub fn edits_of(file: usize, patch: Patch) -> Result<Edits, Obstacle> {
    let Patched::Done(edits) = patch.finish()? else { return Err(INVALID) };
    Ok(edits.into_iter().map(|edit| (file, edit)).collect())
}

/// Reads each file once.
#[derive(Default)]
pub struct Shelf {
    modules: FrozenMap<ModuleId, Vec<SourceFile>>,
    tests: FrozenMap<ModuleId, Vec<SourceFile>>,
    others: FrozenMap<PathBuf, Vec<SourceFile>>,
    reaches: CallReaches,
    pub state_reads: OnceCell<Vec<StateRead>>,
}

impl Shelf {
    pub fn code(&self, model: &Model, id: ModuleId) -> &[SourceFile] {
        self.modules.get(&id).unwrap_or_else(|| self.modules.insert(id, model.read_code(id).unwrap_or_default()))
    }

    fn tests(&self, model: &Model, id: ModuleId) -> &[SourceFile] {
        self.tests.get(&id).unwrap_or_else(|| self.tests.insert(id, model.read_tests(id)))
    }

    fn other(&self, model: &Model, path: &Path) -> Option<&SourceFile> {
        let read = || self.others.insert(path.to_owned(), Vec::from_iter(model.read_other_file(path)));
        self.others.get(path).unwrap_or_else(read).first()
    }
}

/// A call, with the numbers of its files in the editor.
pub struct Opened {
    pub call: Call,
    /// Those of the module that has the `module` block.
    pub code: Vec<usize>,
    /// By variable, the files that are all that sets it.
    pub variable_files: BTreeMap<String, Vec<usize>>,
    /// A unit's own file, and then those that it includes.
    pub unit_files: Vec<usize>,
    /// The modules that can read the outputs of a `module` block, each with its code and then its tests.
    pub reading_modules: Vec<(ModuleId, Vec<usize>)>,
    pub whole_uses: Vec<WholeUse>,
    /// The files that read a unit's outputs, each with the name of its `dependency` block and the units that it is for.
    pub readers: BTreeMap<(usize, String), Vec<RootId>>,
}

#[derive(Clone)]
pub struct Draft<'a> {
    pub context: Context<'a>,
    pub shelf: &'a Shelf,
    pub calls: Rc<[Opened]>,
    pub editor: Editor<'a>,
    /// The files that units which are no part of the job include too, or whose `inputs` any unit reads.
    shared_inputs: Rc<HashSet<usize>>,
    /// The `readers` whose `dependency` block may lead to other units too.
    pub shared_readers: Rc<HashSet<(usize, String)>>,
}

/// Where an expression is evaluated.
#[derive(Clone, Default)]
pub struct Scope {
    pub file: usize,
    pub offset: usize,
    /// Outermost first.
    pub loops: Vec<Loop>,
    /// Whether `each` and `count` are those of the call.
    pub is_in_call: bool,
}

#[derive(Clone)]
pub struct Loop {
    pub names: Vec<String>,
    pub collection: String,
    pub condition: Option<String>,
}

/// Which inputs of the calling module count.
#[derive(Clone, Copy)]
pub enum With {
    Today,
    Any,
}

/// One call in a draft that does not change.
#[derive(Clone, Copy)]
pub struct View<'v> {
    pub editor: &'v Editor<'v>,
    pub opened: &'v Opened,
    shared_inputs: &'v HashSet<usize>,
    evaluate: &'v dyn Fn(At, &Snippet, With) -> Rc<Known>,
}

impl<'a> Draft<'a> {
    /// Goes on with the files that are in `earlier`. `None` if one cannot be read.
    pub fn open(
        context: Context<'a>,
        shelf: &'a Shelf,
        job: &Job,
        earlier: &BTreeMap<FileId, OpenFile<'a>>,
    ) -> Option<Self> {
        let (model, mut editor) = (context.model, Editor::default());
        let mut open = |file: &'a SourceFile, restriction| {
            let fresh = || OpenFile::existing(file).restricted(restriction).with_blocks().ok();
            let open = editor.file(&file.id).or(earlier.get(&file.id)).cloned().or_else(fresh)?;
            Some(editor.open(open))
        };
        let units: HashSet<_> = job.calls.iter().filter(|it| it.name.is_none()).map(|it| it.root).collect();
        let unit_dirs: HashSet<_> = units.iter().map(|&root| &model.tree[root].dir).collect();
        let (mut included_elsewhere, mut read_elsewhere) = (HashSet::new(), HashSet::new());
        let mut reads = HashMap::<_, Vec<_>>::new();
        for (root, wiring) in context.wirings.iter().filter(|_| !units.is_empty()) {
            included_elsewhere.extend(wiring.files.iter().filter(|_| !units.contains(root)));
            included_elsewhere.extend(&wiring.takes_inputs_of);
            for read in &wiring.reads {
                let ours: Vec<_> = match &read.unit {
                    Dependency::At(dir) => Vec::from_iter(unit_dirs.get(dir)),
                    Dependency::EndingIn(end) => unit_dirs.iter().filter(|dir| dir.ends_with(end)).collect(),
                };
                if ours.is_empty() || matches!(read.unit, Dependency::EndingIn(_)) {
                    read_elsewhere.insert((&read.file, &read.name));
                }
                ours.into_iter().for_each(|&dir| reads.entry(dir).or_default().push((&read.file, &read.name, *root)));
            }
        }

        let (mut calls, mut shared_inputs, mut shared_readers) = (Vec::new(), HashSet::new(), HashSet::new());
        for call in &job.calls {
            let (mut code, mut unit_files, mut readers) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
            let (mut reading_modules, mut whole_uses) = (Vec::new(), Vec::new());
            let mut variable_files = BTreeMap::new();
            if let Some(name) = &call.name {
                for file in shelf.code(model, call.caller) {
                    code.push(open(file, Restriction::of(&model.tree[call.caller], file))?);
                }
                let reach = shelf.reaches.of(context.model_for_reads, call.caller, name);
                whole_uses = reach.whole_uses;
                for id in reach.modules {
                    let mut open = |file| open(file, Restriction::of(&model.tree[id], file));
                    let mut files: Vec<_> = shelf.code(model, id).iter().map(&mut open).collect::<Option<_>>()?;
                    files.extend(shelf.tests(model, id).iter().filter_map(open));
                    reading_modules.push((id, files));
                }
                for (name, paths) in model.variable_files(call.caller) {
                    let files: Option<Vec<_>> = paths.iter().map(|it| open(shelf.other(model, it)?, None)).collect();
                    variable_files.extend(files.map(|files| (name, files)));
                }
            } else {
                for path in &context.wirings.get(&call.root)?.files {
                    unit_files.push(open(shelf.other(model, path)?, None)?);
                    let is_shared = included_elsewhere.contains(path) || model.tree.may_be_read_elsewhere(path);
                    shared_inputs.extend(unit_files.last().filter(|_| is_shared));
                }
                for &(path, name, root) in reads.get(&model.tree[call.root].dir).into_iter().flatten() {
                    let reader = (open(shelf.other(model, path)?, None)?, name.clone());
                    shared_readers.extend(read_elsewhere.contains(&(path, name)).then(|| reader.clone()));
                    readers.entry(reader).or_default().push(root);
                }
            }
            if code.is_empty() && unit_files.is_empty() {
                return None;
            }
            calls.push(Opened {
                call: call.clone(),
                code,
                variable_files,
                unit_files,
                reading_modules,
                whole_uses,
                readers,
            });
        }
        let (shared_inputs, shared_readers) = (Rc::new(shared_inputs), Rc::new(shared_readers));
        Some(Self { context, shelf, calls: calls.into(), editor, shared_inputs, shared_readers })
    }

    /// `model` with the variable files and units as they are now.
    fn with_model<T>(&self, model: &'a Model<'a>, work: &mut dyn for<'m> FnMut(&'m Model<'m>) -> T) -> T {
        let others = self.calls.iter().flat_map(|it| it.variable_files.values().flatten().chain(&it.unit_files));
        let changed = others.map(|&number| &self.editor[number]).filter(|file| file.is_changed());
        let files: HashMap<_, _> = changed.map(|file| (file.id.path().to_owned(), file.text.to_vec())).collect();
        if files.is_empty() {
            return work(model);
        }
        let overlay = Overlay { below: model.file_system(), files };
        work(&model.reading(&overlay))
    }

    pub fn values<'m>(&self, model: &'m Model<'m>, id: ModuleId, files: &[usize]) -> Values<'m> {
        model.values(id, files.iter().filter_map(|&number| self.editor[number].base), &self.parsed(files))
    }

    pub fn parsed(&self, files: &[usize]) -> Vec<Arc<Parsed>> {
        files.iter().filter_map(|&number| self.editor[number].blocks().cloned()).collect()
    }

    /// `look` is also given the number of each call.
    pub fn each_view(&self, mut look: impl FnMut(usize, View)) {
        self.with_model(self.context.model, &mut |model| {
            for (number, opened) in self.calls.iter().enumerate() {
                let values = self.values(model, opened.call.caller, &opened.code);
                let evaluate = |at, snippet: &Snippet, with| match with {
                    With::Today => values.arriving(at, snippet),
                    With::Any => values.possible(at, snippet),
                };
                let shared_inputs = &*self.shared_inputs;
                look(number, View { editor: &self.editor, opened, shared_inputs, evaluate: &evaluate });
            }
        });
    }

    /// For each call, what it would give to `release`. One that only defaults turn off is there to be turned on.
    pub fn cases(&self, release: &Release) -> Vec<Vec<Case>> {
        let is_run = |cases: &[Case]| cases.iter().any(|case| case.is_run);
        let today = self.cases_in(self.context.model, release);
        if today.iter().all(|cases| is_run(cases)) {
            return today;
        }
        let running = |(today, other): (Vec<_>, Vec<_>)| if !is_run(&today) && is_run(&other) { other } else { today };
        today.into_iter().zip(self.cases_with_overrides(release)).map(running).collect()
    }

    /// The same, with anything in the place of the roots' defaults.
    pub fn cases_with_overrides(&self, release: &Release) -> Vec<Vec<Case>> {
        self.cases_in(self.context.model_with_overrides, release)
    }

    fn cases_in(&self, model: &'a Model<'a>, release: &Release) -> Vec<Vec<Case>> {
        self.with_model(model, &mut |model| {
            let cases = |opened: &Opened| match &opened.call.name {
                Some(name) => Case::of_call(&self.values(model, opened.call.caller, &opened.code), name),
                None => Case::of_unit(model, opened.call.root, release),
            };
            self.calls.iter().map(cases).collect()
        })
    }

    /// All or none. Calls that share a file ask for the same edits there.
    pub fn apply(&mut self, mut edits: Edits) -> Result<(), Obstacle> {
        let mut seen = HashSet::new();
        edits.retain(|(file, edit)| seen.insert((*file, edit.span().start, edit.span().end, edit.text().to_vec())));
        edits.iter().try_for_each(|(file, _)| may_write(&self.editor[*file]))?;
        self.editor.apply(&[self.editor.fix(edits)]).map_err(|refusal| refusal.cause.to_string().into())
    }
}

pub fn may_write(file: &OpenFile) -> Result<(), Obstacle> {
    match file.restriction.clone().or(file.is_generated().then_some(Restriction::Generated)) {
        Some(restriction) if restriction.permission() < Permission::Full => Err(restriction.to_string().into()),
        _ => Ok(()),
    }
}

impl<'v> View<'v> {
    pub fn file(&self, number: usize) -> &'v Arc<Parsed> {
        self.editor[number].blocks().expect("a draft opens each file with its blocks")
    }

    pub fn location(&self, (file, span): (usize, Span)) -> Location {
        self.editor[file].location(span)
    }

    /// Whether what feeds the call may be changed in a file.
    pub fn may_write(&self, file: usize) -> Result<(), Obstacle> {
        match self.shared_inputs.contains(&file) {
            true => Err(format!("the `inputs` in {} may be read elsewhere too", self.editor[file].path).into()),
            false => may_write(&self.editor[file]),
        }
    }

    pub fn is_variable_file(&self, file: usize) -> bool {
        self.opened.variable_files.values().flatten().any(|other| *other == file)
    }

    /// What a snippet comes to, in any turn of the loops around it.
    pub fn known(&self, scope: &Scope, snippet: &Snippet, with: With) -> Rc<Known> {
        let around = |inner: String, Loop { names, collection, condition }: &Loop| {
            let condition = condition.as_ref().map(|it| format!(" if {it}")).unwrap_or_default();
            format!("[for {} in {collection} : {inner}{condition}]", names.join(", "))
        };
        let whole = Snippet::parse(&scope.loops.iter().rev().fold(snippet.element(), around));
        let whole = whole.as_ref().unwrap_or(snippet);
        let known = match self.opened.code.iter().position(|file| *file == scope.file) {
            Some(file) => (self.evaluate)(At { file, offset: scope.offset }, whole, with),
            None => Values::alone(std::slice::from_ref(self.file(scope.file))).possible(At::default(), whole),
        };
        Known::elements_of(&[known], scope.loops.len())
    }
}
