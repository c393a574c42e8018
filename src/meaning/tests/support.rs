//! Loads a tree from memory, and asks about the argument `it` of a module.

use std::{collections::HashMap, rc::Rc, sync::Arc};

use crate::{
    meaning::{At, Known, Model, Origin, Sources, Values, model::parse},
    os::memory::Memory,
    syntax::hcl::{blocks::Item, parsed::Parsed, snippet::Snippet},
    tree::{Excludes, GivenVariables, ModuleId, SourceFile, Tree, testing::load},
};

pub struct Scene {
    files: Memory,
    none: Excludes,
    pub variables: GivenVariables,
    environment: HashMap<String, String>,
    pub tree: Tree,
}

/// One module, with its tests first.
pub struct Opened<'a> {
    pub files: Vec<SourceFile>,
    pub parsed: Vec<Arc<Parsed>>,
    pub values: Values<'a>,
}

impl Scene {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let files = Memory::with(files);
        let tree = load(&files);
        Self {
            files,
            none: Excludes::default(),
            variables: GivenVariables::default(),
            environment: HashMap::new(),
            tree,
        }
    }

    pub fn model(&self) -> Model<'_> {
        let Self { files, none, variables, environment, tree } = self;
        Model::new(
            tree,
            Sources { fs: files, excludes: none, libraries: none, test_dir: "tests", variables, environment },
        )
    }

    pub fn id(&self, path: &str) -> ModuleId {
        self.tree.all_modules().find(|(_, module)| &*module.path == path).expect(path).0
    }

    pub fn with_module<T>(&self, path: &str, ask: impl FnOnce(&Opened) -> T) -> T {
        let (model, id) = (self.model(), self.id(path));
        let files = [model.read_tests(id), model.read_code(id).unwrap()].concat();
        let parsed: Vec<_> = files.iter().map(|file| parse(file).unwrap()).collect();
        ask(&Opened { values: model.values(id, &files, &parsed), files, parsed })
    }

    /// The literals that arrive at `it`, each as its JSON and its origins, with a `!` if it is private.
    pub fn arriving(&self, path: &str) -> Vec<String> {
        self.with_module(path, |module| {
            let (at, snippet) = module.it();
            let known = module.values.arriving(at, &snippet);
            let origin = |origin: &Origin| match origin {
                Origin::Asked(_) => "here".to_owned(),
                Origin::Module { file, .. } => module.files[*file].name.clone(),
                Origin::Elsewhere(place) => self.tree.shown(place.path()).to_string(),
                Origin::Computed => "computed".to_owned(),
            };
            let mut shown = Vec::new();
            for literal in known.literals() {
                let mut origins: Vec<_> = literal.origins.iter().map(origin).collect();
                origins.sort();
                shown.push(format!(
                    "{}{} {}",
                    literal.value,
                    if literal.is_private { "!" } else { "" },
                    origins.join(" ")
                ));
            }
            shown.sort();
            shown
        })
    }
}

impl Opened<'_> {
    /// The first argument called `it`, at any depth.
    pub fn it(&self) -> (At, Snippet) {
        fn find(items: &[Item]) -> Option<&Item> {
            let inside = || items.iter().flat_map(|item| &item.bodies).find_map(|body| find(&body.items));
            items.iter().find(|item| item.name == "it").or_else(inside)
        }
        let (file, item) =
            self.parsed.iter().enumerate().find_map(|(number, it)| Some((number, find(&it.items)?))).unwrap();
        (At { file, offset: item.key.start }, self.parsed[file].snippet(item.node.value).unwrap())
    }
}

pub fn resource(body: &str) -> String {
    format!("resource \"cloud_pool\" \"main\" {{\n{body}\n}}\n")
}

pub fn call(source: &str, body: &str) -> String {
    format!("module \"m\" {{\nsource = \"{source}\"\n{body}\n}}\n")
}

pub fn variable(body: &str) -> String {
    format!("variable \"x\" {{\n{body}\n}}\n")
}

/// What a resource with this body may have for `it`, with any input, in a module that also has `code`.
pub fn possible(code: &str, body: &str) -> Rc<Known> {
    Scene::new(&[("main.tf", &format!("{code}\n{}", resource(body)))]).with_module(".", |module| {
        let (at, snippet) = module.it();
        module.values.possible(at, &snippet)
    })
}
