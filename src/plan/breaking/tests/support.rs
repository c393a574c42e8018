//! Takes a tree in memory from `acme/cloud` 1 to 3.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    model::{address::Source, engine::Engine, finding::Finding},
    plan::{
        breaking::{
            AllowedFixes,
            engine_limits::EngineLimit,
            survey::{Surveyed, Surveyor},
        },
        edit::{change::Change, editor::Editor, open_file::OpenFile},
        sources::filter::ProviderFilter,
        testing::{Scene, needs},
        upgrades,
        upgrades::{Knowledge, RootUpgrade},
    },
    syntax::recipe,
};

#[derive(Default)]
pub struct Upgrade {
    /// The rows for version 2, and for version 3.
    pub recipes: [String; 2],
    pub limits: Vec<EngineLimit>,
    /// The paths of the roots that keep version 1.
    pub staying: Vec<&'static str>,
}

pub struct Outcome {
    pub scene: Scene,
    pub findings: Vec<(Finding, bool)>,
}

/// One row about `cloud_pool`.
pub fn row(table: &str, keys: &str) -> Upgrade {
    Upgrade { recipes: [format!("[[{table}]]\nin = 'cloud_pool'\n{keys}\n"), String::new()], ..Upgrade::default() }
}

/// A module with one `cloud_pool`. The body's first line is line 2.
pub fn pool(body: &str) -> String {
    format!("resource \"cloud_pool\" \"main\" {{\n  {body}\n}}\n{}", needs("acme/cloud", ""))
}

pub fn variable(name: &str, body: &str) -> String {
    format!("variable \"{name}\" {{\n  {body}\n}}\n")
}

pub fn call(source: &str, body: &str) -> String {
    format!("module \"m\" {{\n  source = \"{source}\"\n\n  {body}\n}}\n")
}

impl Upgrade {
    pub fn run(&self, files: &[(&str, &str)]) -> Outcome {
        self.run_on(Scene::new(files))
    }

    pub fn run_on(&self, scene: Scene) -> Outcome {
        let surveyed = self.survey(&scene);
        let changes = changes(&surveyed);
        Outcome { scene: scene.after(&changes), findings: surveyed.into_iter().flat_map(|it| it.findings).collect() }
    }

    fn survey(&self, scene: &Scene) -> Vec<Surveyed> {
        let address = "acme/cloud".parse::<Source>().unwrap().on(Engine::Terraform);
        let parse = |(rows, major)| recipe::parse(format!("format = 1\n{rows}").as_bytes(), major).unwrap();
        let rows = self.recipes.iter().zip([2, 3]).flat_map(parse).collect();
        let knowledge = Knowledge { recipes: BTreeMap::from([(address, rows)]), ..Knowledge::default() };
        let analysis = scene.analyse();
        let from = "1.0.0".parse().unwrap();
        let mut upgrades = Vec::new();
        let mut by_module = BTreeMap::new();
        for (view, address, need) in upgrades::chosen(&analysis, &ProviderFilter(Vec::new())) {
            if !self.staying.contains(&&*view.root.path) {
                let upgrade = RootUpgrade::new(view, &address, &need, Some(&from), "3.0.0".parse().unwrap());
                upgrade.add_to(&mut by_module, |_| upgrade.versions.clone());
                upgrades.push(upgrade);
            }
        }
        let surveyor = Surveyor {
            tree: &scene.tree,
            knowledge: &knowledge,
            model: &scene.model(),
            upgrades: &upgrades,
            engine_limits: &|_| self.limits.clone(),
            off: &BTreeSet::new(),
        };
        let jobs: Vec<_> = by_module.iter().map(|(module, upgrades)| (*module, upgrades)).collect();
        surveyor.each(&jobs, AllowedFixes::ALL, true)
    }
}

fn changes(surveyed: &[Surveyed]) -> Vec<Change> {
    let mut editor = Editor::default();
    for edited in surveyed.iter().flat_map(|it| &it.files) {
        editor.resume(edited).unwrap();
    }
    let mut values = BTreeSet::new();
    for value in surveyed.iter().flat_map(|it| &it.value_edits) {
        editor.open(OpenFile::existing(&value.file.source));
        values.insert((&value.file.source.id, value.edit.clone()));
    }
    editor.apply_to_original(values).unwrap();
    editor.realign();
    editor.changes().unwrap()
}

impl Outcome {
    /// `rule path:line` for each finding, and `fixed` if it was.
    pub fn places(&self) -> Vec<String> {
        let place = |(finding, is_fixed): &(Finding, bool)| {
            format!("{} {}{}", finding.rule.id(), finding.at.as_ref().unwrap(), if *is_fixed { " fixed" } else { "" })
        };
        Vec::from_iter(self.findings.iter().map(place).collect::<BTreeSet<_>>())
    }

    /// All that the findings say.
    pub fn words(&self) -> String {
        self.findings.iter().map(|(finding, _)| format!("{}\n{}\n", finding.message, finding.help)).collect()
    }

    /// The value of the first argument called `name` that has a line of its own.
    #[track_caller]
    pub fn argument(&self, path: &str, name: &str) -> String {
        let text = self.scene.read(path);
        let value = |line: &str| line.split_once(" = ").filter(|(key, _)| key.trim() == name).map(|it| it.1.to_owned());
        text.lines().find_map(value).unwrap_or_else(|| panic!("no `{name}` in:\n{text}"))
    }
}
