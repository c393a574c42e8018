//! `module-drops-resource`: the instances that the new release would destroy, and where each could go.

use std::collections::{BTreeMap, HashSet};

use super::{
    compare::Changes,
    draft::Draft,
    job::Call,
    renames::most_alike,
    review::{Pair, Review},
};
use crate::{
    meaning::{
        constant,
        release::{Address, Key, MAX_MOVES, Run, Sketch, StateBlocks, Strictness},
    },
    model::rule::Rule,
    syntax::{
        hcl::{json_values, parsed::Parsed, snippet::Snippet},
        recipe::{ResourceFix, Row},
    },
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Moved(Address),
    /// It is forgotten, and imported under another type with this id.
    Imported(Address, String),
    Forgotten,
    /// A recipe says that nothing can keep it.
    Destroyed,
    /// A `removed` block of the release asks for that.
    Removed,
    /// With the block that may be its successor.
    Open(Option<String>),
}

pub struct Dropped<'r> {
    pub pair: &'r Pair,
    /// Inside the call.
    pub address: Address,
    pub fate: Fate,
    pub row: Option<&'r Row>,
}

/// The `moved` and `removed` blocks that bear on the instances of one call.
pub struct Moves<'m> {
    review: &'m Review<'m>,
    /// Those beside each call.
    pub own: Vec<StateBlocks>,
}

/// From the calling module.
pub fn outer_address(review: &Review, pair: &Pair, inner: &Address) -> Address {
    let call = review.job.calls[pair.call].name.iter().map(|name| (format!("module.{name}"), pair.before.key.clone()));
    Address(call.chain(inner.0.iter().cloned()).collect())
}

impl<'m> Moves<'m> {
    pub fn new(review: &'m Review<'m>, draft: &Draft) -> Self {
        let of_call = |call: &Call| {
            let mut blocks = StateBlocks::default();
            let files = draft.shelf.code(draft.context.model, call.caller).iter();
            for file in files.filter(|file| call.name.is_some() || !file.is_in_module()) {
                Parsed::new(file.text.as_slice().into(), file.dialect).iter().for_each(|it| blocks.add(&[], it));
            }
            blocks
        };
        Self { review, own: review.job.calls.iter().map(of_call).collect() }
    }

    /// Where the engine would take an instance. `None` if that is out of the call, or out of the state.
    pub fn follow(&self, pair: &Pair, address: &Address) -> Option<Address> {
        let (own, release) = (&self.own[pair.call], self.review.job.target().release);
        let around = outer_address(self.review, pair, &Address::default());
        let mut address = address.clone();
        for _ in 0..MAX_MOVES {
            address = release.state_blocks.destination(&address);
            let outer = outer_address(self.review, pair, &address);
            match own.moved(&outer, 0).filter(|next| *next != outer) {
                Some(next) => address = Address(next.0.strip_prefix(&around.0[..])?.to_vec()),
                None if own.removed(&outer, 0).is_some() => return None,
                None => break,
            }
        }
        Some(address).filter(|it| release.state_blocks.removed(it, 0) != Some(false))
    }

    /// What differs between two runs of `pair`, once the blocks have moved their instances.
    fn changes<'r>(&self, pair: &Pair, old: &'r Run, new: &'r Run) -> Changes<'r> {
        Changes::between(old, new, &|address| self.follow(pair, address).unwrap_or_default(), &BTreeMap::new())
    }

    /// The instances that would be destroyed with the blocks that are there.
    pub fn gone(&self, pair: &Pair) -> Vec<Address> {
        let (old, new) = (self.review.old_run(&pair.before.inputs), self.review.new_run(pair));
        let gone = self.changes(pair, &old, &new).gone.into_iter();
        gone.map(|(address, _)| address.clone()).filter(|address| self.follow(pair, address).is_some()).collect()
    }
}

/// The `added` instances that have no other claim yet.
struct Free<'f>(Vec<&'f (Address, Sketch)>);

impl Free<'_> {
    /// The only one in `block`, or else the only one there that has the same arguments.
    fn take(&mut self, old: &(Address, Sketch), block: Option<&str>) -> Option<Address> {
        let outer_keys =
            |address: &Address| Vec::from_iter(address.0[..address.0.len() - 1].iter().map(|it| it.1.clone()));
        let may_be = |new: &Address| match block {
            Some(block) => new.block() == block && outer_keys(new) == outer_keys(&old.0),
            None => new.kind() == old.0.kind(),
        };
        let all: Vec<_> = (0..self.0.len()).filter(|&it| may_be(&self.0[it].0)).collect();
        let is_same = |it: &usize| old.1.differences(&self.0[*it].1, Strictness::Loose).is_empty();
        let same: Vec<_> = all.iter().copied().filter(is_same).collect();
        let by_key = || all.iter().copied().find(|&it| self.0[it].0.keys().eq(old.0.keys()));
        let number = match (&same[..], &all[..], block) {
            ([only], ..) | ([], [only], Some(_)) => *only,
            (_, _, Some(_)) => by_key()?,
            _ => by_key().filter(|it| {
                same.contains(it) && same.iter().all(|other| self.0[*other].0.block() == self.0[*it].0.block())
            })?,
        };
        Some(self.0.remove(number).0.clone())
    }
}

/// The `id` of an `import` block, from the arguments that the instance has.
fn import_id(template: &Snippet, arguments: &Sketch) -> Option<String> {
    let filled = template.substitute(|free| {
        let value = arguments.scalar(free.steps.first().copied()??)?;
        Some((1, Snippet::parse(&json_values::literal(value))?))
    })?;
    Some(json_values::literal(&constant(&filled).filter(|_| filled.free().is_empty())?))
}

pub fn find<'r>(review: &'r Review<'r>, moves: &Moves) -> Vec<Dropped<'r>> {
    let (stages, release) = (&review.job.stages[1..], review.job.target().release);
    let rows: Vec<_> =
        stages.iter().flat_map(|stage| &stage.rows).filter(|row| row.rule == Rule::ModuleDropsResource).collect();
    let mut dropped = Vec::new();
    for pair in review.pairs.iter().filter(|pair| pair.before.is_run) {
        let (old, new) = (review.old_run(&pair.before.inputs), review.new_run(pair));
        let moved = |address: &Address| moves.follow(pair, address).unwrap_or_default();
        let Changes { gone, added, .. } = moves.changes(pair, &old, &new);
        let (mut free, mut open) = (Free(added), Vec::new());
        for &instance in gone.iter().filter(|(address, _)| moves.follow(pair, address).is_some()) {
            // A release on the way may have had a `moved` block that the target no longer has.
            let way = stages.iter().scan(instance.0.clone(), |at, stage| {
                Some(std::mem::replace(at, stage.release.state_blocks.destination(at)))
            });
            let last = stages.iter().fold(instance.0.clone(), |at, stage| stage.release.state_blocks.destination(&at));
            let blocks: HashSet<_> = way.chain([last.clone()]).map(|address| address.block()).collect();
            let is_about_it =
                |row: &&Row| row.resource.iter().flat_map(|it| &it.addresses).any(|it| blocks.contains(it));
            let row = rows.iter().copied().find(is_about_it);
            let by_blocks = free.0.iter().position(|(address, _)| *address == last);
            let fate = match (by_blocks, row.and_then(|row| row.resource.as_ref()?.fix.as_ref())) {
                (Some(number), _) => Some(Fate::Moved(free.0.remove(number).0.clone())),
                _ if release.state_blocks.removed(&moved(&instance.0), 0).is_some() => Some(Fate::Removed),
                (_, Some(ResourceFix::Move { to, import: None })) => free.take(instance, Some(to)).map(Fate::Moved),
                (_, Some(ResourceFix::Move { to, import: Some(id) })) => {
                    import_id(id, &instance.1).and_then(|id| Some(Fate::Imported(free.take(instance, Some(to))?, id)))
                }
                (_, Some(ResourceFix::Forget)) => Some(Fate::Forgotten),
                (_, Some(ResourceFix::Destroy)) => Some(Fate::Destroyed),
                (_, Some(ResourceFix::Same) | None) => None,
            };
            match fate {
                Some(fate) => dropped.push(Dropped { pair, address: instance.0.clone(), fate, row }),
                None => open.push((instance, row)),
            }
        }
        let first_open = dropped.len();
        for &(instance @ (address, arguments), row) in &open {
            // As with a plan, a match counts only if neither side has another.
            let is_twin = |(other, _): &&(&(Address, Sketch), _)| {
                other.0.kind() == address.kind()
                    && other.0.block() != address.block()
                    && other.1.differences(arguments, Strictness::Loose).is_empty()
            };
            let taken =
                (row.is_none() && !open.iter().any(|it| is_twin(&it))).then(|| free.take(instance, None)).flatten();
            dropped.push(Dropped {
                pair,
                address: address.clone(),
                fate: taken.map_or(Fate::Open(None), Fate::Moved),
                row,
            });
        }
        for it in dropped[first_open..].iter_mut().filter(|it| it.fate == Fate::Open(None)) {
            let (block, kinds) = (it.address.block(), || free.0.iter().map(|(new, _)| new.kind()));
            let kind =
                kinds().find(|kind| *kind == it.address.kind()).or_else(|| most_alike(it.address.kind(), kinds()));
            let alike = free.0.iter().map(|(new, _)| new).filter(|new| Some(new.kind()) == kind).map(Address::block);
            let successor = alike.max_by_key(|new| *new == block);
            let is_left_over =
                it.row.is_none() && successor.is_none() && !release.declares(&moved(&it.address).block());
            it.fate = if is_left_over { Fate::Forgotten } else { Fate::Open(successor) };
        }
    }
    let rekeyed = review.samples.iter().flat_map(|pair| of_sample(review, moves, pair, &dropped)).collect::<Vec<_>>();
    dropped.extend(rekeyed);
    dropped
}

/// The blocks that lose instances on made-up inputs, and not on those that are known.
pub fn of_sample<'r>(review: &Review, moves: &Moves, pair: &'r Pair, known: &[Dropped]) -> Vec<Dropped<'r>> {
    let (old, new) = (review.old_run(&pair.before.inputs), review.new_run(pair));
    let moved = |address: &Address| moves.follow(pair, address).unwrap_or_default();
    let Changes { gone, added, .. } = moves.changes(pair, &old, &new);
    let dropped = |(address, _): &&(Address, Sketch)| {
        let (address, block) = (address.with_any_keys(), address.block());
        let is_known = known.iter().any(|it| it.pair.call == pair.call && it.address.block() == block);
        // The `moved` blocks for the real keys do not cover a made-up one.
        let is_covered = moved(&address).keys().any(Key::is_known) || moves.follow(pair, &address).is_none();
        let successor = added.iter().map(|(new, _)| new.block()).find(|new| *new == moved(&address).block());
        (!is_known && !is_covered).then_some(Dropped { pair, address, fate: Fate::Open(successor), row: None })
    };
    gone.iter().filter_map(dropped).collect()
}
