//! Follows the calls that are not plain local ones: a loop of walking what is known and fetching what is not.
//! Most calls lead to the same module in every root, and are walked once. A root is walked by itself only as far as
//! it has copies from `init`, or has computed sources below it.

use std::{
    cell::{LazyCell, OnceCell},
    collections::BTreeMap,
    path::PathBuf,
    sync::Arc,
};

use super::{
    context::{ModuleDir, Reached},
    graph,
    modules::Modules,
    packages::{Fetch, Fetched, Packages},
    root_files::ModuleRecord,
    variables,
    variables::{GivenVariables, Variables},
};
use crate::{
    model::{
        engine::Engine,
        location::Location,
        module_fetch::{Caller, Fetcher, ModuleRequest},
        module_source::ModuleSource,
    },
    os::paths,
    registry::ConfigError,
    syntax::eval::{Instance, Instances, Marks, ModuleCode, Surroundings},
    tree::{
        call::{Call, CallSource, Target, Unread},
        id::{ModuleId, RootId},
    },
};

/// How deep calls are followed for one root, and how many times fetching goes on below what it brought.
const MAX_DEPTH: usize = 64;
/// How many instances of modules are evaluated for one root.
const MAX_INSTANCES: usize = 10_000;

pub struct Sources<'a> {
    pub fetch: Option<Fetch<'a>>,
    pub variables: &'a GivenVariables,
}

/// Gives every call below `tops` its targets. A top stands for its root, by its own number, until the roots are known.
pub fn follow(
    modules: &mut Modules,
    tops: &[ModuleId],
    mut packages: Packages,
    sources: &Sources,
) -> Result<(), ConfigError> {
    let is_local = |call: &Call| matches!(call.source, CallSource::Local(_));
    if modules.ids().all(|id| modules[id].all_calls().all(is_local)) {
        return Ok(());
    }
    let mut code = Vec::new();
    for wave in 0.. {
        code.resize_with(modules.list.len(), OnceCell::new);
        let mut walk = Walk {
            modules,
            packages: &packages,
            code: &code,
            computed_below: computed_below(modules, &packages),
            is_walked: vec![false; modules.list.len()],
            found: Found::default(),
        };
        for &top in tops {
            walk.top(top, sources.variables);
        }
        let Found { targets, requests, dirs, possible_callees } = walk.found;
        if (requests.is_empty() && dirs.is_empty()) || wave == MAX_DEPTH {
            keep(modules, targets);
            for (top, callee) in possible_callees {
                modules.list[top.0].reading.module.flaws.possible_callees.push(callee);
            }
            break;
        }
        let with_caller = |((engine, request), top): (_, ModuleId)| {
            let dir = modules[top].unit.as_ref().map_or(&modules[top].dir, |unit| &unit.dir).clone();
            (engine, request, Caller { fetcher: Fetcher::Engine, dir })
        };
        let arrived = packages.fetch(&Vec::from_iter(requests.into_iter().map(with_caller)), sources.fetch)?;
        modules.open([dirs, arrived].concat());
    }
    Ok(())
}

fn keep(modules: &mut Modules, mut targets: Vec<(ModuleId, usize, Target)>) {
    targets.sort_by(|a, b| (a.0, a.1, a.2.root, &a.2.callee).cmp(&(b.0, b.1, b.2.root, &b.2.callee)));
    targets.dedup_by(|a, b| (a.0, a.1, a.2.root, &a.2.callee) == (b.0, b.1, b.2.root, &b.2.callee));
    for (module, number, target) in targets {
        modules.call_mut(module, number).targets.push(target);
    }
}

/// For each module, whether it or one that it is known to call has a computed source.
fn computed_below(modules: &Modules, packages: &Packages) -> Vec<bool> {
    let has_computed = |id: &ModuleId| modules[*id].all_calls().any(|call| matches!(call.source, CallSource::Computed));
    let computed: Vec<_> = modules.ids().filter(has_computed).collect();
    let mut callers = vec![Vec::new(); modules.list.len()];
    for id in modules.ids().filter(|_| !computed.is_empty()) {
        for call in modules[id].all_calls() {
            let fetched = match &call.source {
                CallSource::Remote(request) => {
                    packages.get(modules[id].engine, request).and_then(|result| result.as_ref().ok())
                }
                _ => None,
            };
            for callee in call.callees().chain(fetched.and_then(|fetched| modules.find(&fetched.module)?.ok())) {
                callers[callee.0].push(id);
            }
        }
    }
    graph::reachable(callers.len(), computed, |id| callers[id.0].clone())
}

#[derive(Default)]
struct Found {
    /// With the module and the number of the call.
    targets: Vec<(ModuleId, usize, Target)>,
    /// Each with the first root that makes it.
    requests: BTreeMap<(Engine, Arc<ModuleRequest>), ModuleId>,
    dirs: Vec<ModuleDir>,
    /// For each root, as `Flaws::possible_callees`.
    possible_callees: Vec<(ModuleId, (PathBuf, Location))>,
}

struct Walk<'w> {
    modules: &'w Modules<'w>,
    packages: &'w Packages,
    code: &'w [OnceCell<Arc<ModuleCode>>],
    computed_below: Vec<bool>,
    /// Whether a module has been walked for all roots.
    is_walked: Vec<bool>,
    found: Found,
}

/// One root while it is walked by itself.
struct RootWalk<'r> {
    top: ModuleId,
    downloads: &'r BTreeMap<String, ModuleRecord>,
    instances: usize,
}

/// What stands for a call until the next wave, and for good after the last.
fn too_deep() -> Unread {
    Unread::because(
        "it lies past the limit of 64 levels or 10,000 instances of calls",
        "run `get` in the root, and look for modules that call each other",
    )
}

impl<'w> Walk<'w> {
    fn top(&mut self, top: ModuleId, given: &GivenVariables) {
        let modules = self.modules;
        let none = BTreeMap::new();
        let downloads = modules.list[top.0].root_files.as_ref().map_or(&none, |root_files| &root_files.downloads);
        if downloads.is_empty() && !self.computed_below[top.0] {
            return self.for_all_roots(top, top);
        }
        // Files are not read: a source in a stranger's change could send their contents to any host.
        let root_dir = Some(modules[top].dir.as_path());
        let instances =
            Instances::new(Surroundings { root_dir, workspace: Some("default"), ..Surroundings::default() });
        let code = self.code;
        let instance = LazyCell::new(|| {
            let code = code_of(code, modules, top);
            let variables = Variables::of_root(&modules.list[top.0], given, modules.context.fs);
            let inputs = variables.inputs(&code, &instances.surroundings.budget);
            instances.add(code, Arc::new(inputs))
        });
        self.for_root(&mut RootWalk { top, downloads, instances: 0 }, top, &[], &|| *instance);
    }

    fn for_all_roots(&mut self, top: ModuleId, from: ModuleId) {
        let modules = self.modules;
        let mut queue = vec![from];
        while let Some(id) = queue.pop() {
            if std::mem::replace(&mut self.is_walked[id.0], true) {
                continue;
            }
            for (number, call) in modules[id].all_calls().enumerate() {
                if let CallSource::Local(_) = call.source {
                    queue.extend(call.callees());
                } else {
                    let target = self.resolve(top, id, &call.source);
                    queue.extend(target.callee.as_ref().ok());
                    self.found.targets.push((id, number, target));
                }
            }
        }
    }

    /// `path` has the names of the calls that led from the root to `id`, and `instance` is made when a source needs it.
    fn for_root<'i>(
        &mut self,
        root: &mut RootWalk,
        id: ModuleId,
        path: &[&str],
        instance: &dyn Fn() -> Instance<'i, 'i>,
    ) {
        let modules = self.modules;
        let module = &modules[id];
        let code = self.code;
        let calls = if path.is_empty() { module.calls.len() + module.test_calls.len() } else { module.calls.len() };
        for (number, call) in module.all_calls().enumerate().take(calls) {
            root.instances += 1;
            let path = [path, &[&call.name]].concat();
            let key = path.join(".");
            let evaluated =
                matches!(call.source, CallSource::Computed).then(|| evaluate(instance(), &call.name, module.engine));
            if let Some(start) =
                matches!(evaluated, Some(Err(_))).then(|| local_start(instance(), &call.name)).flatten()
            {
                self.found.possible_callees.push((root.top, (paths::joined(&module.dir, start), call.at.clone())));
            }
            let target = match evaluated.as_ref().map_or(Ok(&call.source), Result::as_ref) {
                _ if path.len() > MAX_DEPTH || root.instances > MAX_INSTANCES => Err(too_deep()).into(),
                Ok(source) => self.copy(root, &key, source).unwrap_or_else(|| self.resolve(root.top, id, source)),
                Err(unread) => Err(unread.clone()).into(),
            };
            let callee = target.callee.clone();
            if !matches!(call.source, CallSource::Local(_)) || callee == Err(too_deep()) {
                let source = evaluated.and_then(Result::ok);
                self.found.targets.push((id, number, Target { root: Some(RootId(root.top.0)), source, ..target }));
            }
            let Ok(callee) = callee else { continue };
            let below = format!("{key}.");
            let has_copies =
                root.downloads.range(below.clone()..).next().is_some_and(|(key, _)| key.starts_with(&below));
            if has_copies || self.computed_below[callee.0] {
                let called =
                    LazyCell::new(|| instance().called(&call.name, code_of(code, modules, callee), Vec::new()));
                self.for_root(root, callee, &path, &|| *called);
            } else {
                self.for_all_roots(root.top, callee);
            }
        }
    }

    /// The copy that `init` made for a call, if that is still what the call asks for and is still there.
    fn copy(&mut self, root: &RootWalk, key: &str, source: &CallSource) -> Option<Target> {
        let CallSource::Remote(request) = source else { return None };
        let top = &self.modules[root.top];
        let is_link = matches!(request.source, ModuleSource::Absolute { .. });
        let record = root.downloads.get(key).filter(|record| !is_link && record.matches(request, top.engine))?;
        let dir = paths::joined(&top.dir, record.dir.replace('\\', "/"));
        match self.open(ModuleDir { dir, engine: top.engine, reached: Reached::FromDownload, package: None }) {
            Err(Unread::Nowhere) => None,
            callee => Some(Target { version: record.version(), ..callee.into() }),
        }
    }

    fn resolve(&mut self, top: ModuleId, caller: ModuleId, source: &CallSource) -> Target {
        let read = &self.modules.list[caller.0];
        let engine = read.reading.module.engine;
        let request = match source {
            CallSource::Local(path) => return self.open(read.callee(path, self.modules.context)).into(),
            CallSource::Remote(request) => request,
            CallSource::Computed => {
                return Err(Unread::because("its source has no value here", "write it as a literal")).into();
            }
            CallSource::Invalid(cause) => return Err(Unread::because(cause, "correct the call")).into(),
        };
        if let ModuleSource::Absolute { package, subdir } = &request.source {
            if read.package.is_some() {
                return Err(Unread::because(
                    "a remote module may not call a directory of this machine",
                    "call another release of it",
                ))
                .into();
            }
            let dir = subdir.parts().fold(package.clone(), |dir, part| dir.join(part));
            return self.open(ModuleDir { dir, ..read.callee(".", self.modules.context) }).into();
        }
        match self.packages.get(engine, request) {
            Some(Ok(Fetched { module, version, commit })) => {
                Target { version: version.clone(), commit: commit.clone(), ..self.open(module.clone()).into() }
            }
            Some(Err(unread)) => Err(unread.clone()).into(),
            None => {
                self.found.requests.entry((engine, request.clone())).or_insert(top);
                Err(too_deep()).into()
            }
        }
    }

    fn open(&mut self, named: ModuleDir) -> Result<ModuleId, Unread> {
        self.modules.find(&named).unwrap_or_else(|| {
            self.found.dirs.push(named);
            Err(too_deep())
        })
    }
}

fn code_of(all: &[OnceCell<Arc<ModuleCode>>], modules: &Modules, id: ModuleId) -> Arc<ModuleCode> {
    all[id.0].get_or_init(|| Arc::new(variables::code_of(&modules[id], modules.context.fs))).clone()
}

/// The directory that a `source` which is not known begins with, unless it is known to be a remote one.
fn local_start(instance: Instance, call: &str) -> Option<String> {
    let code = instance.code();
    let source = instance.evaluate(code.argument(&format!("module.{call}"), "source")?, &[]).text();
    match source.as_ref().map_or("", |text| text.known_start()) {
        // Only a registry module has a version.
        "" if code.argument(&format!("module.{call}"), "version").is_none() => Some("/".to_owned()),
        start => Some(start.rsplit_once('/').filter(|_| start.starts_with('.'))?.0.to_owned()),
    }
}

fn evaluate(instance: Instance, call: &str, engine: Engine) -> Result<CallSource, Unread> {
    let text = |name: &str| {
        let Some(expression) = instance.code().argument(&format!("module.{call}"), name) else { return Ok(None) };
        let value = instance.evaluate(expression, &[]);
        if value.is_null() {
            return Ok(None);
        } else if value.deep_marks().has(Marks::SENSITIVE) {
            return Err(Unread::because(
                format!("its `{name}` draws on a sensitive value"),
                "the engines refuse that too: build it from other values",
            ));
        }
        value.string().map(Some).map_err(|fault| {
            Unread::because(
                format!("its `{name}` cannot be worked out, since {}", fault.at(&expression.place()).description),
                "give the variables that it needs a default, or pass --var-file or set TF_VAR_NAME",
            )
        })
    };
    let version = text("version")?;
    Ok(match text("source")? {
        Some(source) => CallSource::parse(&source, version.as_deref(), engine),
        None => CallSource::Invalid("its `source` cannot be read".to_owned()),
    })
}
