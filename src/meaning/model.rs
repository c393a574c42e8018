//! The inputs that each module is run with, by all the roots of a tree.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    io,
    mem::discriminant,
    path::{Path, PathBuf},
    rc::Rc,
    sync::{Arc, OnceLock},
};

use super::test_inputs;
use crate::{
    model::location::Location,
    os::{file_system::FileSystem, paths},
    syntax::{
        error::SyntaxError,
        eval::{
            Budget, Cause, Fault, File, FileAccess, Files, Input, Inputs, Instances, ModuleCode, Place, Surroundings,
            Value, VariableFile,
        },
        hcl::parsed::Parsed,
    },
    tree,
    tree::{
        Call, CallSource, ModuleId, Overrides, Root, RootId, RootInputs, SourceFile, Sources, Tree, VariableFileSearch,
    },
};

/// How many different sets of inputs one module is evaluated with.
const MAX_INSTANCES: usize = 20_000;

const EXAMPLE_DIRS: [&str; 6] = ["example", "examples", "_example", "_examples", "test", "tests"];

/// Threads share it, and each part of it is worked out once, when it is first needed.
pub struct Model<'a> {
    pub tree: &'a Tree,
    sources: Sources<'a>,
    root_inputs: RootInputs<'a>,
    files: Files<'a>,
    ids: Vec<Option<ModuleId>>,
    callers: OnceLock<Vec<Vec<ModuleId>>>,
    modules: Vec<Slots>,
    /// If only some roots count, those and the modules that they run.
    only: Option<(BTreeSet<RootId>, HashSet<ModuleId>)>,
    /// Otherwise a call of a remote module is like a resource whose attributes are its outputs.
    follows_remote_calls: bool,
    /// Whether a root's variable that nothing sets may be anything, unless overrides are unlikely.
    overrides_defaults: bool,
}

#[derive(Default)]
struct Slots {
    read: OnceLock<Option<ReadModule>>,
    inputs: OnceLock<Vec<Arc<Inputs>>>,
    overrides: OnceLock<Overrides>,
    /// What its instances give to each module that it calls.
    arguments: OnceLock<HashMap<ModuleId, Vec<Inputs>>>,
}

/// A module's code as it was read.
pub(super) struct ReadModule {
    pub parsed: Vec<Arc<Parsed>>,
    pub files: Vec<Arc<File>>,
    pub first_override: usize,
    pub code: Arc<ModuleCode>,
}

impl<'a> Model<'a> {
    pub fn new(tree: &'a Tree, sources: Sources<'a>) -> Self {
        let mut ids = vec![None; tree.by_index().len()];
        for (id, module) in tree.all_modules() {
            [id].into_iter().chain(module.other_reading).for_each(|id| ids[id.index()] = Some(id));
        }
        Self {
            tree,
            sources,
            root_inputs: RootInputs::new(tree, sources),
            files: Files::new(sources.fs, &tree.own_dirs()),
            modules: ids.iter().map(|_| Slots::default()).collect(),
            ids,
            callers: OnceLock::new(),
            only: None,
            follows_remote_calls: true,
            overrides_defaults: false,
        }
    }

    /// The same tree, in which the references to the outputs of remote modules can be found like those to attributes.
    pub fn with_remote_calls_unread(&self) -> Self {
        Self { follows_remote_calls: false, ..Self::new(self.tree, self.sources) }
    }

    /// The same tree, in which each root is run with every variable file that may be meant for it.
    pub fn with_all_variable_files(mut self, search: &'a VariableFileSearch<'a>) -> Self {
        self.root_inputs.search = Some(search);
        self
    }

    /// The same tree, as pipelines or workspaces may run it: with other values in the place of its roots' defaults.
    pub fn with_defaults_overridden(&self) -> Self {
        Self { overrides_defaults: true, ..self.reading(self.sources.fs) }
    }

    /// The same tree, with the inputs of only these roots.
    pub fn for_roots(&self, roots: &BTreeSet<RootId>) -> Self {
        let modules = roots.iter().flat_map(|&root| self.tree.closure(&self.tree[root])).collect();
        Self { only: Some((roots.clone(), modules)), ..Self::new(self.tree, self.sources) }
    }

    /// The same tree, with variable files and units read from `fs`.
    pub fn reading<'f>(&self, fs: &'f dyn FileSystem) -> Model<'f>
    where
        'a: 'f,
    {
        let mut model = Model::new(self.tree, Sources { fs, ..self.sources });
        model.root_inputs.search = self.root_inputs.search;
        Model { overrides_defaults: self.overrides_defaults, ..model }
    }

    pub fn file_system(&self) -> &'a dyn FileSystem {
        self.sources.fs
    }

    /// What `root` would give to the variables of `code`, if that were the module which it runs.
    pub(super) fn inputs_for(&self, root: RootId, code: &ModuleCode) -> Vec<Inputs> {
        let root = &self.tree[root];
        self.root_inputs.read(root, &self.tree[root.module], code)
    }

    /// For a module that is only ever run as a root, the variable files that set each variable which nothing else sets.
    pub fn variable_files(&self, id: ModuleId) -> BTreeMap<String, BTreeSet<PathBuf>> {
        let module = &self.tree[id];
        let is_root = self.tree.root_in(id).is_some_and(|root| !root.is_library && root.unit().is_none());
        if !is_root || !self.callers(id).is_empty() {
            return BTreeMap::new();
        }
        let mut files = BTreeMap::<String, BTreeSet<PathBuf>>::new();
        let mut set_otherwise = HashSet::new();
        for (name, input) in self.inputs(id).iter().flat_map(|inputs| &inputs.values) {
            let Some(value) = input.value() else {
                set_otherwise.insert(name);
                continue;
            };
            value.for_each_part(&mut |part| {
                for path in part.origins.iter().flat_map(|places| places.iter()).map(Place::path) {
                    if path.starts_with(&module.dir) && VariableFile::is_name(&path.to_string_lossy()) {
                        files.entry(name.clone()).or_default().insert(path.to_owned());
                    } else {
                        set_otherwise.insert(name);
                    }
                }
            });
        }
        files.retain(|name, _| !set_otherwise.contains(name));
        files
    }

    /// A file that belongs to no module, such as a variable file. `path` has no links in it.
    pub fn read_other_file(&self, path: &Path) -> Option<SourceFile> {
        tree::read_other_file(self.tree, path, self.sources)
    }

    /// All the files of a module, with override files last.
    pub fn read_code(&self, id: ModuleId) -> Result<Vec<SourceFile>, (Location, SyntaxError)> {
        tree::read_code(self.sources.fs, &self.tree[id], self.sources.excludes)
    }

    /// A module's test files.
    pub fn read_tests(&self, id: ModuleId) -> Vec<SourceFile> {
        tree::read_tests(self.tree, &self.tree[id], self.sources)
    }

    /// `None` if there is no such file.
    pub fn read_file(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        self.sources.fs.read_optional(path)
    }

    pub(super) fn id(&self, index: usize) -> Option<ModuleId> {
        *self.ids.get(index)?
    }

    /// `None` if a file cannot be read.
    pub(super) fn module(&self, id: ModuleId) -> Option<&ReadModule> {
        let read = || {
            let sources = self.read_code(id).ok()?;
            let parsed: Vec<_> = sources.iter().map(parse).collect::<Option<_>>()?;
            let files: Vec<_> = sources
                .iter()
                .zip(&parsed)
                .map(|(file, it)| File::new(file.id.path(), it.text.clone(), it.dialect))
                .collect();
            let code = self.code(id, files.iter().zip(parsed.iter().map(|it| &**it)));
            let first_override = sources.partition_point(|file| !file.is_override);
            Some(ReadModule { parsed, files, first_override, code: Arc::new(code) })
        };
        self.modules[id.index()].read.get_or_init(read).as_ref()
    }

    /// The table of a module's declarations, from any text of its files.
    pub(super) fn code<'f>(
        &self,
        id: ModuleId,
        files: impl Iterator<Item = (&'f Arc<File>, &'f Parsed)>,
    ) -> ModuleCode {
        let module = &self.tree[id];
        let mut code = ModuleCode::new(id.index(), module.dir.clone(), files);
        if module.unit.as_ref().is_some_and(|unit| unit.dir != module.dir) {
            code.files = FileAccess::None;
        } else if self.tree.root_in(id).is_some_and(|root| !root.is_library) && self.callers(id).is_empty() {
            code.files = FileAccess::FromRoot;
        }
        code
    }

    /// The module that a call leads to, if that is the same in every root.
    pub(super) fn callee(&self, caller: ModuleId, name: &str) -> Option<ModuleId> {
        let call = self.tree[caller].calls.iter().find(|call| call.name == name)?;
        let mut callees = call.callees();
        callees.next().filter(|first| callees.all(|other| other == *first))
    }

    /// The module that a test of `id` names by this source.
    pub(super) fn tested_module(&self, id: ModuleId, source: &str) -> Option<ModuleId> {
        let module = &self.tree[id];
        if paths::joined(&module.dir, source) == module.dir {
            return Some(id);
        }
        let has_source = |call: &&Call| matches!(&call.source, CallSource::Local(path) if path == source);
        module.test_calls.iter().find(has_source)?.callees().next()
    }

    pub(super) fn surroundings(&self) -> Surroundings<'_> {
        let callee = |caller: usize, name: &str| {
            let id = self.callee(self.id(caller)?, name)?;
            let is_followed = self.follows_remote_calls || !self.tree[id].origin.is_remote();
            Some(self.module(is_followed.then_some(id)?)?.code.clone())
        };
        Surroundings {
            files: Some(&self.files),
            callees: Some(Box::new(callee)),
            budget: Rc::new(Budget::times(4)),
            ..Surroundings::default()
        }
    }

    /// The variables of a module. `None` if it cannot be read.
    pub fn variable_names(&self, id: ModuleId) -> Option<impl Iterator<Item = &str>> {
        Some(self.module(id)?.code.variable_names())
    }

    /// Without any call that would close a cycle.
    pub(super) fn callers(&self, id: ModuleId) -> &[ModuleId] {
        let find = || {
            let mut callers = vec![Vec::new(); self.ids.len()];
            let mut is_done = vec![false; self.ids.len()];
            for &caller in &self.tree.callers_first {
                is_done[caller.index()] = true;
                for callee in self.tree[caller].callees().filter(|callee| !is_done[callee.index()]) {
                    callers[callee.index()].push(caller);
                }
            }
            callers.iter_mut().for_each(Vec::dedup);
            callers
        };
        &self.callers.get_or_init(find)[id.index()]
    }

    /// The different sets of inputs that a module is run with. There is at least one.
    pub(super) fn inputs(&self, id: ModuleId) -> &[Arc<Inputs>] {
        self.modules[id.index()].inputs.get_or_init(|| stacker::maybe_grow(1 << 20, 4 << 20, || self.find_inputs(id)))
    }

    fn inputs_of_root(&self, root: &Root, code: &ModuleCode) -> Vec<Inputs> {
        let mut ways = self.root_inputs.read(root, &self.tree[root.module], code);
        if self.overrides_defaults {
            self.root_inputs.override_defaults(root, code, &mut ways);
        }
        ways
    }

    /// For the root that is most likely to have any, of those that run a module.
    pub fn overrides(&self, id: ModuleId) -> Overrides {
        *self.modules[id.index()].overrides.get_or_init(|| {
            let root = self.tree.root_in(id).filter(|root| !root.is_library).zip(self.module(id));
            let own = root.map(|(root, read)| {
                self.root_inputs.overrides(root, &read.code, &self.root_inputs.read(root, &self.tree[id], &read.code))
            });
            let above = |&caller: &ModuleId| stacker::maybe_grow(1 << 20, 4 << 20, || self.overrides(caller));
            self.callers(id).iter().map(above).chain(own).max().unwrap_or(Overrides::Unlikely)
        })
    }

    fn find_inputs(&self, id: ModuleId) -> Vec<Arc<Inputs>> {
        let root =
            self.tree.root_in(id).filter(|root| self.only.as_ref().is_none_or(|(roots, _)| roots.contains(&root.id)));
        let own = match root.filter(|root| !root.is_library).zip(self.module(id)) {
            Some((root, read)) => self.inputs_of_root(root, &read.code),
            None => Vec::from_iter((root.is_some() || self.is_library(id)).then(Inputs::any)),
        };
        let counts = |caller: &&ModuleId| self.only.as_ref().is_none_or(|(_, modules)| modules.contains(caller));
        let of_callers =
            self.callers(id).iter().filter(counts).filter_map(|&caller| self.arguments(caller).get(&id)).flatten();
        let mut given: Vec<_> = own.iter().chain(of_callers).collect();
        let of_tests = given.first().map(|usual| self.inputs_of_tests(id, usual)).unwrap_or_default();
        given.extend(&of_tests);
        // They keep their order, so that the sets before and after a fix can be paired.
        let (mut groups, mut numbers) = (Vec::<Vec<&Inputs>>::new(), HashMap::new());
        for inputs in given {
            let number = *numbers.entry(digest(inputs)).or_insert(groups.len());
            groups.resize(groups.len().max(number + 1), Vec::new());
            groups[number].push(inputs);
        }
        let mut all: Vec<_> = groups.iter().take(MAX_INSTANCES).map(|equal| Arc::new(joined(equal))).collect();
        if groups.len() > MAX_INSTANCES {
            all.push(Arc::new(self.past_limit(id)));
        } else if all.is_empty() {
            all.push(Arc::new(Inputs::any()));
        }
        all
    }

    /// Stands for the sets of inputs that were not worked out.
    fn past_limit(&self, id: ModuleId) -> Inputs {
        let limit = Fault::new(Cause::Limit, "the module is run with more than 20,000 sets of inputs");
        let unknown = limit.at(&Place::of_path(&self.tree[id].dir));
        Inputs { values: BTreeMap::new(), others: Some(Input::Value(unknown.into())) }
    }

    fn inputs_of_tests(&self, id: ModuleId, usual: &Inputs) -> Vec<Inputs> {
        let tests = self.read_tests(id);
        match Some(id).filter(|_| !tests.is_empty()).and_then(|id| self.module(id)) {
            Some(read) => test_inputs::of_runs(&tests, &self.tree[id].dir, &read.code, usual, self.sources),
            None => Vec::new(),
        }
    }

    /// Whether others may call it: the settings say so, or it has examples, which show only some of its uses.
    pub(super) fn is_library(&self, id: ModuleId) -> bool {
        let dir = &self.tree[id].dir;
        let is_example = |caller: &ModuleId| {
            let way = paths::relative(&self.tree[*caller].dir, dir);
            way.split('/').any(|name| EXAMPLE_DIRS.contains(&name))
        };
        self.sources.libraries.covers(dir, true) || self.callers(id).iter().any(is_example)
    }

    fn arguments(&self, caller: ModuleId) -> &HashMap<ModuleId, Vec<Inputs>> {
        self.modules[caller.index()].arguments.get_or_init(|| {
            let mut all = HashMap::<ModuleId, Vec<_>>::new();
            let Some(read) = self.module(caller) else {
                return self.tree[caller].callees().map(|callee| (callee, vec![Inputs::any()])).collect();
            };
            let mut count = 0;
            for inputs in self.inputs(caller) {
                if count > MAX_INSTANCES * self.tree[caller].calls.len() {
                    all.iter_mut().for_each(|(&callee, sets)| sets.push(self.past_limit(callee)));
                    break;
                }
                let instances = Instances::new(self.surroundings());
                let instance = instances.add(read.code.clone(), inputs.clone());
                for call in &self.tree[caller].calls {
                    let address = format!("module.{}", call.name);
                    for bindings in instance.repetitions(&address) {
                        count += 1;
                        instances.surroundings.budget.extend();
                        let arguments = read.code.inputs_of(&address);
                        let values =
                            arguments.map(|(name, it)| (name.clone(), Input::Value(instance.evaluate(it, &bindings))));
                        let inputs = Inputs { values: values.collect(), others: None };
                        for callee in call.callees() {
                            all.entry(callee).or_default().push(inputs.clone());
                        }
                    }
                }
            }
            all
        })
    }
}

pub(super) fn parse(file: &SourceFile) -> Option<Arc<Parsed>> {
    Parsed::new(file.text.as_slice().into(), file.dialect).ok().map(Arc::new)
}

/// Equal for sets of inputs that differ only in where their values are written.
pub fn digest(inputs: &Inputs) -> u64 {
    let mut hasher = DefaultHasher::new();
    let named = inputs.values.iter().map(|(name, input)| (Some(name), input));
    for (name, input) in named.chain(inputs.others.iter().map(|input| (None, input))) {
        (name, discriminant(input)).hash(&mut hasher);
        match input {
            Input::Value(value) => value.digest().hash(&mut hasher),
            Input::Text(text) => text.hash(&mut hasher),
            Input::Unreadable(_) | Input::Any(_) => {}
        }
    }
    hasher.finish()
}

/// One set for several equal ones. Each value keeps all the places where it is written.
fn joined(equal: &[&Inputs]) -> Inputs {
    let mut inputs = equal[0].clone();
    for (name, input) in &mut inputs.values {
        let values: Vec<_> = equal.iter().filter_map(|inputs| inputs.values.get(name)?.value()).collect();
        if !values.is_empty() {
            *input = Input::Value(Value::joined(&values));
        }
    }
    inputs
}
