//! The declarations of a release and of all that it calls. Each expression is parsed once, when it is first needed.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, OnceLock},
};

use super::address::StateBlocks;
use crate::{
    meaning::{index::Index, known::to_json, model, model::Model},
    os::file_system::FileSystem,
    syntax::{
        eval::{Expression, File, Files, Inputs, Instances, ModuleCode, Place, Surroundings, address_of},
        hcl::{
            blocks::{Body, Item},
            expr::{Expr, Kind},
            parsed::Parsed,
        },
    },
    tree::{ModuleId, RootId, SourceFile},
};

/// The ids of a release's modules begin here, which tells its resources from those of its caller.
pub(super) const FIRST_ID: usize = usize::MAX / 2;

/// How many instances of modules are looked at. Calls that fan out at each level would otherwise multiply.
pub(super) const MAX_CALLS: usize = 20_000;

pub struct Release {
    /// The one that is called comes first.
    pub(super) modules: Vec<Declarations>,
    pub state_blocks: StateBlocks,
    fallbacks: OnceLock<HashMap<String, Vec<serde_json::Value>>>,
}

pub(super) struct Declarations {
    pub code: Arc<ModuleCode>,
    files: Vec<(Arc<File>, Arc<Parsed>)>,
    /// By address, with data sources.
    pub resources: BTreeMap<String, Resource>,
    /// By address, the number of the module that each leads to, if that was read.
    pub calls: BTreeMap<String, Option<usize>>,
    pub validations: Vec<Condition>,
    pub preconditions: Vec<Condition>,
    /// The provider configurations, such as `aws.east`, that its callers have to pass.
    aliases: Vec<String>,
}

pub(super) struct Resource {
    pub members: Members,
    /// The paths in `ignore_changes`, without indexes. An empty one stands for `all`.
    pub ignored: Vec<Vec<String>>,
}

pub(super) type Members = BTreeMap<String, Member>;

pub(super) enum Member {
    Argument(Expression),
    Blocks(Vec<Block>),
}

pub(super) struct Block {
    /// For a `dynamic` one, with the name of its iterator.
    pub for_each: Option<(String, Expression)>,
    pub members: Members,
}

pub(super) struct Condition {
    /// The name of a variable, the address of a resource, or `output.NAME`.
    pub owner: String,
    pub condition: Expression,
    pub message: Option<String>,
}

fn members<'i>(file: &Arc<File>, items: impl Iterator<Item = &'i Item>) -> Members {
    let mut all = Members::new();
    for item in items {
        if item.has_value() {
            all.insert(item.name.clone(), Member::Argument(Expression::new(file, item.node.value)));
        } else if let Member::Blocks(blocks) = all.entry(item.name.clone()).or_insert(Member::Blocks(Vec::new())) {
            blocks.extend(item.bodies.iter().map(|body| Block {
                for_each: item.dynamic().map(|it| (it.iterator.clone(), Expression::new(file, it.for_each))),
                members: members(file, body.items.iter()),
            }));
        }
    }
    all
}

fn ignored(file: &Parsed, body: &Body) -> Option<Vec<Vec<String>>> {
    let list = body.get("lifecycle")?.bodies.first()?.get("ignore_changes")?;
    let Kind::Tuple(entries) = file.addresses(list.node.value)?.kind else { return Some(vec![Vec::new()]) };
    let path = |entry: &Expr| {
        let Kind::Reference(first, steps) = &entry.kind else { return None };
        let names = steps.iter().filter_map(|step| file.name_in(step));
        Some([file.code(*first).into_owned()].into_iter().chain(names).collect())
    };
    Some(entries.iter().filter_map(path).collect())
}

fn inner_blocks<'b>(body: &'b Body, name: &'b str) -> impl Iterator<Item = &'b Body> {
    body.named(name).flat_map(|block| &block.bodies)
}

/// In a `terraform` block.
fn configuration_aliases(file: &Parsed, body: &Body) -> Vec<String> {
    let list = |entry: &Item| {
        let entry = Body::of_object(&file.text, &file.expression(entry.node.value)?)?;
        let Kind::Tuple(all) = file.addresses(entry.get("configuration_aliases")?.node.value)?.kind else {
            return None;
        };
        Some(all.into_iter().map(|it| file.code(it.span).into_owned()))
    };
    inner_blocks(body, "required_providers").flat_map(|it| &it.items).filter_map(list).flatten().collect()
}

impl Condition {
    fn read(owner: &str, file: &Arc<File>, parsed: &Parsed, body: &Body) -> Option<Self> {
        Some(Self {
            owner: owner.to_owned(),
            condition: Expression::new(file, body.get("condition")?.node.value),
            message: body.get("error_message").and_then(|it| parsed.expression(it.node.value)?.string()),
        })
    }
}

impl Declarations {
    fn read(model: &Model, id: ModuleId, number: usize) -> Option<Self> {
        let mut sources = model.read_code(id).ok()?;
        sources.retain(SourceFile::is_in_module);
        let parsed: Vec<_> = sources.iter().map(model::parse).collect::<Option<_>>()?;
        let file = |(source, it): (&SourceFile, &Arc<Parsed>)| File::new(&*source.path, it.text.clone(), it.dialect);
        let files: Vec<_> = sources.iter().zip(&parsed).map(file).collect();
        let code = ModuleCode::new(
            FIRST_ID + number,
            model.tree[id].dir.clone(),
            files.iter().zip(parsed.iter().map(|it| &**it)),
        );

        let mut resources = BTreeMap::new();
        let index = Index::new(&parsed, sources.partition_point(|file| !file.is_override));
        for subject in index.subjects.iter().filter(|subject| !subject.is_provider()) {
            let mut resource = Resource { members: Members::new(), ignored: Vec::new() };
            for part in &subject.parts {
                let items = part.body.items.iter().filter(|item| !subject.is_meta(&item.name));
                resource.members.extend(members(&files[part.number], items));
                resource.ignored = ignored(part.file, part.body).unwrap_or(resource.ignored);
            }
            resources.insert(subject.address(), resource);
        }

        let (mut validations, mut preconditions, mut aliases) = (Vec::new(), Vec::new(), Vec::new());
        let mut calls = BTreeMap::new();
        for (file, parsed) in files.iter().zip(&parsed) {
            for (item, body) in parsed.items.iter().filter_map(|item| Some((item, item.bodies.first()?))) {
                let name = item.labels.first().cloned().unwrap_or_default();
                let add = |all: &mut Vec<_>, owner: &str, body: &Body, kind| {
                    all.extend(inner_blocks(body, kind).filter_map(|body| Condition::read(owner, file, parsed, body)));
                };
                match (item.name.as_str(), address_of(item)) {
                    ("variable", _) => add(&mut validations, &name, body, "validation"),
                    ("output", _) => add(&mut preconditions, &format!("output.{name}"), body, "precondition"),
                    ("terraform", _) => aliases.extend(configuration_aliases(parsed, body)),
                    ("module", Some(address)) => drop(calls.insert(address, None)),
                    (_, Some(address)) => {
                        inner_blocks(body, "lifecycle")
                            .for_each(|it| add(&mut preconditions, &address, it, "precondition"));
                    }
                    _ => {}
                }
            }
        }
        Some(Self {
            code: Arc::new(code),
            files: files.into_iter().zip(parsed).collect(),
            resources,
            calls,
            validations,
            preconditions,
            aliases,
        })
    }
}

impl Release {
    /// `ids` are the module that is called and all below it in `root`. `None` if a file cannot be read.
    pub fn read(model: &Model, root: RootId, ids: &[ModuleId]) -> Option<Self> {
        let mut modules = Vec::new();
        for (number, &id) in ids.iter().enumerate() {
            let mut module = Declarations::read(model, id, number)?;
            for call in &model.tree[id].calls {
                if let Some(callee) = module.calls.get_mut(&format!("module.{}", call.name)) {
                    *callee = call.callees_in(root).next().and_then(|callee| ids.iter().position(|id| *id == callee));
                }
            }
            modules.push(module);
        }
        let mut release = Self { modules, state_blocks: StateBlocks::default(), fallbacks: OnceLock::new() };
        for (calls, number) in release.calls() {
            release.modules[number].files.iter().for_each(|(_, file)| release.state_blocks.add(&calls, file));
        }
        Some(release)
    }

    /// The variables and outputs that a caller sees.
    pub fn code(&self) -> &ModuleCode {
        &self.modules[0].code
    }

    /// The provider configurations, such as `aws.east`, that a call has to pass.
    pub fn aliases(&self) -> &[String] {
        &self.modules[0].aliases
    }

    /// What its `file()` and `templatefile()` may read.
    pub fn files<'f>(&self, fs: &'f dyn FileSystem) -> Files<'f> {
        Files::new(fs, &Vec::from_iter(self.modules.iter().map(|module| module.code.dir.clone()))).partial()
    }

    /// Each way to one of its modules, as the addresses of the calls, with the module's number.
    pub(super) fn calls(&self) -> Vec<(Vec<String>, usize)> {
        let mut found = vec![(Vec::new(), 0)];
        let mut next = 0;
        while let Some((calls, number)) = found.get(next).filter(|_| next < MAX_CALLS).cloned() {
            let callees = self.modules[number].calls.iter().filter_map(|(name, callee)| Some((name, (*callee)?)));
            found.extend(callees.map(|(name, callee)| ([&calls[..], std::slice::from_ref(name)].concat(), callee)));
            next += 1;
        }
        found
    }

    pub(super) fn surroundings<'s>(&'s self, files: &'s Files) -> Surroundings<'s> {
        let callee = |caller: usize, name: &str| {
            let number = (*self.modules.get(caller.checked_sub(FIRST_ID)?)?.calls.get(&format!("module.{name}"))?)?;
            Some(self.modules[number].code.clone())
        };
        Surroundings {
            callees: Some(Box::new(callee)),
            files: Some(files),
            is_optimistic: true,
            ..Surroundings::default()
        }
    }

    /// The resource at an address without keys, which may lead through calls.
    pub(super) fn resource(&self, block: &str) -> Option<&Resource> {
        let (mut module, mut rest) = (&self.modules[0], block);
        while let Some((name, inner)) = rest.strip_prefix("module.").and_then(|rest| rest.split_once('.')) {
            (module, rest) = (&self.modules[(*module.calls.get(&format!("module.{name}"))?)?], inner);
        }
        module.resources.get(rest)
    }

    pub fn declares(&self, block: &str) -> bool {
        self.resource(block).is_some()
    }

    /// Whether `ignore_changes` of that resource covers `path`.
    pub fn ignores(&self, block: &str, path: &[String]) -> bool {
        self.resource(block).is_some_and(|resource| resource.ignored.iter().any(|ignored| path.starts_with(ignored)))
    }

    /// Whether a place is in its code.
    pub fn has(&self, place: &Place) -> bool {
        self.modules.iter().flat_map(|module| &module.files).any(|(file, _)| Arc::ptr_eq(file, &place.file))
    }

    /// Whether its code has this word anywhere.
    pub fn mentions(&self, word: &str) -> bool {
        let is_letter = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        self.modules.iter().flat_map(|module| &module.files).map(|(file, _)| file.text()).any(|text| {
            memchr::memmem::find_iter(text, word)
                .any(|start| !is_letter(text[..start].last()) && !is_letter(text.get(start + word.len())))
        })
    }

    /// By the name of a key, the constants that the code falls back on where an object lacks it: in `try` and `lookup`,
    /// and as the default of a variable of that name in a module that it calls.
    pub fn fallbacks(&self) -> &HashMap<String, Vec<serde_json::Value>> {
        self.fallbacks.get_or_init(|| {
            let mut all = HashMap::<_, Vec<_>>::new();
            let mut add = |name: String, value| {
                let known = all.entry(name).or_default();
                if !known.contains(&value) {
                    known.push(value);
                }
            };
            for (number, module) in self.modules.iter().enumerate() {
                let instances = Instances::new(Surroundings::default());
                let instance = instances.add(module.code.clone(), Arc::new(Inputs::any()));
                for (file, parsed) in module.files.iter().filter(|(_, parsed)| !parsed.is_json()) {
                    for whole in parsed.expressions_with("(") {
                        for (name, last) in whole.descendants().filter_map(|expr| fallback(parsed, expr)) {
                            let value = instance.evaluate_tree(file, last, &[]);
                            to_json(&value).into_iter().for_each(|value| add(name.clone(), value));
                        }
                    }
                }
                for name in module.code.variable_names().filter(|_| number > 0) {
                    let default = module.code.variable_default(name);
                    default.as_ref().and_then(to_json).into_iter().for_each(|it| add(name.to_owned(), it));
                }
            }
            all
        })
    }
}

/// The key and the last resort in `try(x.KEY, …, LAST)`, `coalesce(x.KEY, LAST)` or `lookup(x, "KEY", LAST)`.
fn fallback<'e>(file: &Parsed, expr: &'e Expr) -> Option<(String, &'e Expr)> {
    let Kind::Call(function, arguments) = &expr.kind else { return None };
    let name = match (&*file.code(*function), &arguments[..]) {
        ("lookup", [_, key, _]) => key.string()?,
        ("try" | "coalesce", [Expr { kind: Kind::Reference(_, steps), .. }, _, ..]) => file.name_in(steps.last()?)?,
        _ => return None,
    };
    let last = arguments.last()?;
    Some((name, fallback(file, last).map_or(last, |(_, inner)| inner)))
}
