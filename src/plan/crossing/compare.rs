//! Runs releases, and holds two runs against each other.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use super::nested::change_input;
use crate::{
    meaning::release::{
        Address, Case, Comparison, Difference, Failure, Release, Run, Sketch, Strictness, digest, failures,
    },
    os::file_system::FileSystem,
    syntax::eval::{Inputs, Marks},
};

/// Runs a release once for each set of inputs and outputs.
pub struct Runs<'a> {
    fs: &'a dyn FileSystem,
    known: RefCell<HashMap<RunId, Rc<Run>>>,
}

/// A release, the digest of its inputs, and the outputs that are read.
type RunId = (*const Release, u64, BTreeSet<String>);

impl<'a> Runs<'a> {
    /// `fs` has the releases' files.
    pub fn new(fs: &'a dyn FileSystem) -> Self {
        Self { fs, known: RefCell::default() }
    }

    pub fn of(&self, release: &Release, inputs: &Inputs, outputs: &BTreeSet<String>) -> Rc<Run> {
        let run = || Rc::new(Run::of(release, &release.files(self.fs), inputs, outputs));
        self.known.borrow_mut().entry((release, digest(inputs), outputs.clone())).or_insert_with(run).clone()
    }

    pub fn failures(&self, release: &Release, inputs: &Inputs) -> BTreeMap<Failure, String> {
        failures(release, &release.files(self.fs), inputs)
    }

    /// Whether a value at one of `paths` reaches something that is not known, so that no comparison would show it.
    pub fn is_hidden(&self, release: &Release, case: &Case, paths: &[Vec<String>], outputs: &BTreeSet<String>) -> bool {
        let mut inputs = case.inputs.clone();
        for path in paths {
            change_input(&mut inputs, path, &|value| value.clone().marked(Marks::TRACED));
        }
        self.of(release, &inputs, outputs).hides_traced
    }
}

#[derive(Default)]
pub struct Changes<'r> {
    /// Managed instances, with their arguments.
    pub gone: Vec<&'r (Address, Sketch)>,
    pub added: Vec<&'r (Address, Sketch)>,
    /// The others, each with its new address and its arguments in both runs.
    pub kept: Vec<(&'r Address, &'r Sketch, &'r Sketch)>,
    /// With the old address and the new one.
    pub values: Vec<(&'r Address, &'r Address, Difference)>,
    /// By their old names.
    pub outputs: Vec<(&'r str, Difference)>,
}

impl<'r> Changes<'r> {
    /// `moved` gives the new address of an instance, and `outputs` the new name of each that has one.
    pub fn between(
        old: &'r Run,
        new: &'r Run,
        moved: &dyn Fn(&Address) -> Address,
        outputs: &BTreeMap<String, String>,
    ) -> Self {
        let (mut exact, mut by_block) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (number, (address, _)) in new.instances.iter().enumerate() {
            exact.entry(address).or_default().push(number);
            by_block.entry(address.block()).or_default().push(number);
        }
        let [old_names, new_names] = [old, new]
            .map(|run| run.instances.iter().filter_map(|(it, _)| Some(&it.0.last()?.0)).collect::<BTreeSet<_>>());
        let shared = old_names.intersection(&new_names).map(|name| name.to_string()).collect();
        let (mut changes, mut is_matched) = (Self::default(), vec![false; new.instances.len()]);
        for instance @ (address, arguments) in &old.instances {
            let wanted = moved(address);
            let mut same =
                exact.get(&wanted).filter(|_| wanted.keys().all(|key| key.is_known())).cloned().unwrap_or_default();
            if same.is_empty() {
                let candidates = by_block.get(&wanted.block()).into_iter().flatten().copied();
                same.extend(candidates.filter(|&number| wanted.may_be(&new.instances[number].0)));
            }
            same.iter().for_each(|&number| is_matched[number] = true);
            // The engine's own resource takes any type, and tells them apart.
            let strictness = if address.kind() == "terraform_data" { Strictness::Exact } else { Strictness::Loose };
            let differences = |number: &usize| {
                let (to, later) = &new.instances[*number];
                (to, later, Comparison::new(strictness, &shared).differences(arguments, later))
            };
            match same.iter().map(differences).min_by_key(|(.., all)| all.len()) {
                Some((to, later, all)) => {
                    changes.kept.push((to, arguments, later));
                    changes.values.extend(all.into_iter().map(|it| (address, to, it)));
                }
                None => changes.gone.extend(address.is_managed().then_some(instance)),
            }
        }
        let unmatched =
            new.instances.iter().zip(is_matched).filter(|(it, is_matched)| !is_matched && it.0.is_managed());
        changes.added = unmatched.map(|(instance, _)| instance).collect();
        for (name, value) in &old.outputs {
            let Some(later) = new.outputs.get(outputs.get(name).unwrap_or(name)) else { continue };
            changes.outputs.extend(
                Comparison::new(Strictness::Exact, &shared)
                    .differences(value, later)
                    .into_iter()
                    .map(|it| (name.as_str(), it)),
            );
        }
        changes
    }

    /// For two runs of one release.
    pub fn are_there(a: &Run, b: &Run) -> bool {
        let differ = |a, b| Changes::between(a, b, &Address::clone, &BTreeMap::new()).weight() != [0; 2];
        a.refusals != b.refusals || differ(a, b) || differ(b, a)
    }

    /// What counts most comes first.
    pub fn weight(&self) -> [usize; 2] {
        [self.gone.len() + self.added.len(), self.values.len() + self.outputs.len()]
    }
}
