//! What is held against each other once all fixes are made: the calls as they were, and as they are now.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    rc::Rc,
};

use super::{
    compare::Runs,
    job::{Context, Job},
    reads::Reads,
    wording::Wording,
};
use crate::{
    meaning::release::{Case, Run, digest, sampled},
    syntax::eval::{Input, Inputs, Value},
    tree::Overrides,
};

/// One set of inputs of one call.
pub struct Pair {
    pub call: usize,
    pub before: Case,
    pub after: Case,
    /// Whether it has other values in the place of its root's defaults.
    pub is_overridden: bool,
}

/// Each with the cases that it had.
pub fn pairs(before: &[Vec<Case>], after: Vec<Vec<Case>>) -> Vec<Pair> {
    let of_call = |(call, (before, after)): (usize, (&Vec<Case>, _))| {
        Case::paired(before.clone(), after).into_iter().map(move |(before, after)| Pair {
            call,
            before,
            after,
            is_overridden: false,
        })
    };
    before.iter().zip(after).enumerate().flat_map(of_call).collect()
}

pub fn is_likely_overridden(job: &Job, context: Context, pair: &Pair) -> bool {
    context.model.overrides(job.calls[pair.call].caller) == Overrides::Likely
}

/// Like `pairs`, for the cases with overrides that are run, and are not among the `known` ones.
pub fn overridden(before: &[Vec<Case>], after: Vec<Vec<Case>>, known: &[Pair]) -> Vec<Pair> {
    let identity = |pair: &Pair| (pair.call, pair.before.key.clone(), digest(&pair.before.inputs));
    let known: HashSet<_> = known.iter().map(identity).collect();
    let new = pairs(before, after).into_iter().filter(|pair| pair.before.is_run && !known.contains(&identity(pair)));
    new.map(|pair| Pair { is_overridden: true, ..pair }).collect()
}

/// For the pairs that have unknown inputs, the same with made-up ones.
pub fn samples<'p>(job: &Job, context: Context, pairs: impl IntoIterator<Item = &'p Pair>) -> Vec<Pair> {
    let [old, new] = [job.today(), job.target()].map(|stage| stage.release.code());
    let sample = |pair: &Pair| {
        let call = &job.calls[pair.call];
        let wiring = context.wirings.get(&call.root).filter(|it| call.name.is_none() && it.has_unknown_inputs);
        let [before, mut after] = [(&pair.before, old), (&pair.after, new)].map(|(case, code)| {
            let mut inputs = case.inputs.clone();
            // What a unit's unknown `inputs` may set, they may as well leave to its default.
            let may_be_unset = |name: &str, input: &Input| {
                wiring.is_some_and(|wiring| wiring.inputs.iter().all(|(written, _)| written != name))
                    && input.value().is_some_and(|value| value.as_unknown().is_some())
                    && [old, new].iter().all(|code| code.has_variable(name) && !code.requires(name))
            };
            inputs.values.retain(|name, input| !may_be_unset(name, input));
            sampled(&inputs, code)
        });
        let is_unchanged = |name: &String| {
            let [before, after] =
                [&pair.before, &pair.after].map(|it| it.inputs.values.get(name)?.value().map(Value::digest));
            before == after
        };
        // What no fix has touched is still what the old type says.
        after.values.extend(before.values.clone().into_iter().filter(|(name, _)| is_unchanged(name)));
        let with = |case: &Case, inputs| Case { inputs, key: case.key.clone(), is_run: case.is_run };
        let differs = digest(&before) != digest(&pair.before.inputs);
        differs.then(|| Pair { before: with(&pair.before, before), after: with(&pair.after, after), ..*pair })
    };
    pairs.into_iter().filter(|pair| pair.before.is_run).filter_map(sample).collect()
}

/// The outputs that are read, by their old names, with their new ones.
#[derive(Clone, Default)]
pub struct Outputs(pub BTreeMap<String, String>);

impl Outputs {
    pub fn old(&self) -> BTreeSet<String> {
        self.0.keys().cloned().collect()
    }

    pub fn now(&self) -> BTreeSet<String> {
        self.0.values().cloned().collect()
    }
}

/// The names that a row has had a finding for.
#[derive(Clone, Default)]
pub struct Explained {
    pub inputs: BTreeSet<String>,
    pub nested_keys: BTreeSet<String>,
    /// Those of both kinds that are still wrong.
    pub unfixed: BTreeSet<String>,
    pub outputs: BTreeSet<String>,
    /// Those that a recipe gives for others, and so vouches for.
    pub new_outputs: BTreeSet<String>,
}

pub struct Review<'r> {
    pub job: &'r Job<'r>,
    pub runs: &'r Runs<'r>,
    pub pairs: &'r [Pair],
    /// A difference on one of these counts. A failure does not, and neither does a key.
    pub samples: &'r [Pair],
    /// With anything in the place of the roots' defaults, which a pipeline or a workspace may override.
    pub overridden: &'r [Pair],
    /// For those of them whose roots are likely to have overrides.
    pub overridden_samples: &'r [Pair],
    /// As they are now.
    pub reads: &'r Reads,
    pub outputs: &'r Outputs,
    pub explained: &'r Explained,
    /// The name in today's release of each input that has another in the target.
    pub earlier: &'r BTreeMap<String, Option<String>>,
}

impl Review<'_> {
    pub fn wording(&self) -> Wording<'_> {
        Wording { job: self.job, stage: self.job.target() }
    }

    pub fn old_run(&self, inputs: &Inputs) -> Rc<Run> {
        self.runs.of(self.job.today().release, inputs, &self.outputs.old())
    }

    pub fn new_run(&self, pair: &Pair) -> Rc<Run> {
        self.runs.of(self.job.target().release, &pair.after.inputs, &self.outputs.now())
    }
}
