//! The values that a module's tests give its variables.

use std::path::{Path, PathBuf};

use crate::{
    syntax::{
        eval::{Budget, Expression, File, Inputs, ModuleCode, VariableFile},
        hcl::{
            blocks::{Body, Item},
            node::Dialect,
            parsed::Parsed,
        },
    },
    tree::{SourceFile, Sources},
};

/// For each `run` that sets any variable, `usual` with those values. `dir` is the module's.
pub(super) fn of_runs(
    tests: &[SourceFile],
    dir: &Path,
    code: &ModuleCode,
    usual: &Inputs,
    sources: Sources,
) -> Vec<Inputs> {
    let mut all = Vec::new();
    let in_test_dir = if tests.is_empty() { Vec::new() } else { variable_files(&dir.join(sources.test_dir), sources) };
    for test in tests {
        let Ok(parsed) = Parsed::new(test.text.as_slice().into(), test.dialect) else { continue };
        let file = File::new(test.id.path(), parsed.text.clone(), test.dialect);
        let variables = |items: &[Item]| {
            let arguments = bodies_of(items, "variables").flat_map(|body| &body.items);
            VariableFile::from_iter(arguments.map(|it| (it.name.clone(), Expression::new(&file, it.node.value))))
        };
        let of_file = variables(&parsed.items);
        // One runs another module, and the other gives wrong values on purpose.
        let is_ordinary = |run: &&Body| run.get("module").is_none() && run.get("expect_failures").is_none();
        for run in bodies_of(&parsed.items, "run").filter(is_ordinary) {
            let of_run = variables(&run.items);
            let budget = Budget::default();
            let given = |name: &str| {
                let mut strongest_first = [&of_run, &of_file].into_iter().chain(in_test_dir.iter().rev());
                Some((name.to_owned(), strongest_first.find_map(|layer| layer.input(name, &budget))?))
            };
            let values: Vec<_> = code.variable_names().filter_map(given).collect();
            if !values.is_empty() {
                let mut inputs = usual.clone();
                inputs.values.extend(values);
                all.push(inputs);
            }
        }
    }
    all
}

fn bodies_of<'a>(items: &'a [Item], name: &'a str) -> impl Iterator<Item = &'a Body> {
    items.iter().filter(move |item| item.name == name).flat_map(|item| &item.bodies)
}

/// Those that the engine loads by itself. A later one wins.
fn variable_files(dir: &Path, sources: Sources) -> Vec<VariableFile> {
    let mut files = sources.fs.children(dir);
    let stem = |name: &str| name.trim_end_matches(".json").to_owned();
    files.retain(|(name, _)| stem(name) == "terraform.tfvars" || stem(name).ends_with(".auto.tfvars"));
    files.sort_by_key(|(name, _)| stem(name) != "terraform.tfvars");
    let read = |(name, path): &(String, PathBuf)| {
        let real = sources.fs.real(path).ok()?;
        VariableFile::parse(&File::new(&real, sources.fs.read(&real).ok()?, Dialect::of(name))).ok()
    };
    files.iter().filter_map(read).collect()
}
