//! Which input or output of a new release takes the place of one that is gone.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use crate::meaning::release::{Flow, Release, StateBlocks, Trace};

/// For each input, the places that it feeds, with the expression there and its own position in that.
type Uses = BTreeMap<String, BTreeSet<(String, u64, u64)>>;

/// Two releases, in whose expressions the inputs that only one has go without a name.
pub struct Renames<'a> {
    old: &'a Release,
    new: &'a Release,
    flows: [Flow<'a>; 2],
    uses: OnceCell<[Uses; 2]>,
}

/// The one of `names` that is spelled most like `name`, if it is much like it.
pub fn most_alike<'n>(name: &str, names: impl Iterator<Item = &'n str>) -> Option<&'n str> {
    let scored = names.map(|other| (strsim::sorensen_dice(name, other), other)).filter(|(score, _)| *score >= 0.6);
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| other)
}

impl<'a> Renames<'a> {
    pub fn new(old: &'a Release, new: &'a Release) -> Self {
        let flow = |own, other: &'a Release| Flow::with_nameless(own, move |name| !other.code().has_variable(name));
        Self { old, new, flows: [flow(old, new), flow(new, old)], uses: OnceCell::new() }
    }

    /// Of the inputs that are gone, and of those that are new.
    fn uses(&self) -> &[Uses; 2] {
        let uses = |flow: &Flow, other: &Release, later: &StateBlocks| {
            let shared = self.old.code().output_names().filter(|name| self.new.code().has_output(name));
            let mut all = Uses::new();
            let mut add = |places: Vec<(String, Rc<Trace>)>, known: &BTreeSet<String>| {
                for (place, trace) in places {
                    for (name, position) in &trace.inputs {
                        if !other.code().has_variable(name) && !known.contains(name) {
                            all.entry(name.clone()).or_default().insert((place.clone(), trace.shape, *position));
                        }
                    }
                }
                all.keys().cloned().collect::<BTreeSet<_>>()
            };
            // Outputs count only for an input that feeds nothing else.
            let known = add(flow.places(later), &BTreeSet::new());
            add(shared.map(|name| (format!("output.{name}"), flow.output(name))).collect(), &known);
            all
        };
        self.uses.get_or_init(|| {
            [
                uses(&self.flows[0], self.new, &self.new.state_blocks),
                uses(&self.flows[1], self.old, &StateBlocks::default()),
            ]
        })
    }

    /// The new input that gives the same expressions at the same places.
    pub fn proven_input(&self, name: &str) -> Option<&str> {
        if self.new.code().has_variable(name) {
            return None;
        }
        let [gone, added] = self.uses();
        let own = gone.get(name)?;
        added.iter().find(|(_, uses)| *uses == own).map(|(new, _)| new.as_str())
    }

    /// The new input that feeds most of the same places, or else has a similar name.
    pub fn likely_input(&self, name: &str) -> Option<&str> {
        let [gone, added] = self.uses();
        let places =
            |uses: &'_ BTreeSet<(String, u64, u64)>| uses.iter().map(|it| it.0.clone()).collect::<BTreeSet<_>>();
        let own = gone.get(name).map(places).unwrap_or_default();
        let overlap = |uses| {
            let other = places(uses);
            own.intersection(&other).count() as f64 / own.union(&other).count() as f64
        };
        let scored = added.iter().map(|(new, uses)| (overlap(uses), strsim::sorensen_dice(name, new), new.as_str()));
        let best = scored.filter(|it| it.0 >= 0.3).max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let new_names = self.new.code().variable_names().filter(|new| !self.old.code().has_variable(new));
        best.map(|it| it.2).or_else(|| most_alike(name, new_names))
    }

    /// Whether what an input feeds names a key in the old release that it does not name in the new one.
    pub fn reads_fewer_keys(&self, old: &str, new: &str) -> bool {
        let words = |flow: &Flow, input| -> BTreeSet<String> {
            let fed = flow.places(&StateBlocks::default()).into_iter().filter(|(_, it)| it.inputs.contains_key(input));
            fed.flat_map(|(_, trace)| trace.words.clone()).collect()
        };
        !words(&self.flows[0], old).is_subset(&words(&self.flows[1], new))
    }

    /// A new output with the same expression.
    pub fn proven_output(&self, name: &str) -> Option<&'a str> {
        let own = Some(name).filter(|it| self.old.code().has_output(it)).map(|it| self.flows[0].output(it))?;
        let renamed =
            |(input, position): (&String, &u64)| (self.proven_input(input).unwrap_or(input).to_owned(), *position);
        let inputs: BTreeMap<_, _> = own.inputs.iter().map(renamed).collect();
        let is_same =
            |new: &&str| Some(self.flows[1].output(new)).is_some_and(|it| it.shape == own.shape && it.inputs == inputs);
        let same = self.new.code().output_names().filter(|new| !self.old.code().has_output(new)).filter(is_same);
        same.max_by(|a, b| strsim::sorensen_dice(name, a).total_cmp(&strsim::sorensen_dice(name, b)))
    }

    /// A new output that reads the same attributes, or else has a similar name.
    pub fn likely_output(&self, name: &str) -> Option<&'a str> {
        let added = || self.new.code().output_names().filter(|new| !self.old.code().has_output(new));
        let words = self.flows[0].output(name).words.clone();
        let same: Vec<_> =
            added().filter(|new| !words.is_empty() && self.flows[1].output(new).words == words).collect();
        if let [only] = same[..] { Some(only) } else { most_alike(name, added()) }
    }
}
