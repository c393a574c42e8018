//! The test files that would break if a data source of the `template` provider went, and that no fix can follow.

use std::{collections::HashMap, sync::Arc};

use memchr::memmem;

use crate::{
    meaning::{Model, index::Subject},
    os::parallel,
    syntax::hcl::parsed::Parsed,
    tree::{ModuleId, SourceFile},
};

/// For each module, the tests that run it, directly or through other modules, and have the word `template`.
#[derive(Default)]
pub struct TestsAbove(HashMap<ModuleId, Vec<Arc<Test>>>);

struct Test {
    owner: ModuleId,
    file: SourceFile,
    mocks_provider: bool,
}

impl TestsAbove {
    pub fn find(model: &Model) -> Self {
        let tree = model.tree;
        let modules: Vec<_> = tree.all_modules().map(|(id, _)| id).collect();
        let tests_of = |&owner: &ModuleId| {
            let files =
                model.read_tests(owner).into_iter().filter(|file| memmem::find(&file.text, b"template").is_some());
            files.map(|file| Arc::new(Test { owner, mocks_provider: mocks_provider(&file), file })).collect::<Vec<_>>()
        };
        let mut by_module = HashMap::<_, Vec<_>>::new();
        for test in parallel::map(&modules, tests_of).into_iter().flatten() {
            let tested = tree[test.owner].test_calls.iter().flat_map(|call| call.callees()).chain([test.owner]);
            for id in tested.flat_map(|id| tree.below(id)) {
                by_module.entry(id).or_default().push(test.clone());
            }
        }
        Self(by_module)
    }

    /// Why a data source of the module `id` has to stay. The references in a module's own tests are rewritten.
    pub fn obstacle(&self, id: ModuleId, subject: &Subject) -> Option<String> {
        self.0.get(&id)?.iter().find_map(|test| {
            let is_named = test.owner != id && memmem::find(&test.file.text, subject.address().as_bytes()).is_some();
            match (test.mocks_provider, is_named) {
                (true, _) => Some(format!("{} mocks the provider", test.file.path)),
                (_, true) => Some(format!("{}, a test of another module, names it", test.file.path)),
                _ => None,
            }
        })
    }
}

fn mocks_provider(file: &SourceFile) -> bool {
    let Ok(parsed) = Parsed::new(file.text.as_slice().into(), file.dialect) else { return true };
    parsed.items.iter().filter(|item| item.name == "mock_provider").any(|item| {
        item.labels.iter().any(|name| name == "template")
            || item.bodies.iter().any(|body| body.get("template").is_some())
    })
}
