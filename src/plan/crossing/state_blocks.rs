//! Writes the `moved`, `removed` and `import` blocks that keep a call's resources, and reports those that have none.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    draft::{Draft, may_write},
    resources::{Dropped, Fate, Moves, outer_address},
    review::{Pair, Review},
    wording::{NO_FIX, Outcome, PASS_OVERRIDES, successor},
};
use crate::{
    meaning::release::{Address, Key},
    model::{
        edit::{Edit, FileId, Safety},
        finding::Finding,
        rule::Rule,
    },
    plan::{
        breaking::engine_limits::{Engines, LITERAL_IMPORT, MOVED_IN_CALL, REMOVED},
        edit::{
            open_file::OpenFile,
            patch::{INVALID, Obstacle, Patch, Patched},
        },
    },
    syntax::hcl::indent::lay_out,
};

/// A unit runs the module itself, so its blocks get a file beside its `terragrunt.hcl`. Terragrunt copies that over
/// a file of the same name in the release, and many have a `moved.tf`.
const UNIT_FILE: &str = "moved_in_unit";

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\nfrom = {from}\nto = {to}\n}}")
}

/// Those of a `moved` block. The engine refuses two with one start or one end, so it goes between those of the release.
fn ends(review: &Review, it: &Dropped, to: &Address) -> [Address; 2] {
    let theirs = &review.job.target().release.state_blocks;
    let from = theirs.destination(&it.address);
    let to = if from.block() == to.block() { to.clone() } else { theirs.origin(to) };
    [from, to].map(|address| outer_address(review, it.pair, &address))
}

/// The ends of one `moved` block for all the instances of a block, if each keeps its key.
fn renamed(review: &Review, all: &[&Dropped]) -> Option<[String; 2]> {
    let [old, new] = [review.job.today(), review.job.target()].map(|stage| stage.release);
    let last_key = |address: &Address| address.0.last().map(|(_, key)| key.clone());
    let is_direct = |it: &Dropped, address: &Address| {
        outer_address(review, it.pair, address).0.iter().rev().skip(1).all(|(_, key)| *key == Key::Single)
    };
    let of_one = |it: &&Dropped| match &it.fate {
        Fate::Moved(to) if !old.declares(&to.block()) && last_key(to) == last_key(&it.address) && is_direct(it, to) => {
            Some(ends(review, it, to).map(|address| address.block()))
        }
        _ => None,
    };
    let first =
        of_one(&all[0]).filter(|_| !new.declares(&all[0].address.block()) && is_direct(all[0], &all[0].address));
    first.filter(|first| all.iter().all(|it| of_one(it).as_ref() == Some(first)))
}

/// For all the instances of one block of one call.
fn blocks(review: &Review, engines: &Engines, all: &[&Dropped]) -> Result<Vec<String>, Obstacle> {
    if let Some([from, to]) = renamed(review, all) {
        return engines.require(&MOVED_IN_CALL).map(|()| vec![moved(&from, &to)]);
    }
    let outer = |it: &Dropped, address: &Address| outer_address(review, it.pair, address);
    let is_declared = review.job.target().release.declares(&all[0].address.block());
    let from = outer(all[0], &all[0].address);
    let known = |address: Address| {
        let is_known = address.keys().all(Key::is_known);
        is_known
            .then_some(address)
            .ok_or("only a plan knows the keys of its instances; --verify writes the blocks from that")
    };
    let (mut moves, mut others) = (BTreeMap::new(), BTreeSet::new());
    for it in all {
        match &it.fate {
            Fate::Open(_) => return Err(NO_FIX),
            Fate::Destroyed | Fate::Removed => {}
            Fate::Moved(to) => {
                engines.require(&MOVED_IN_CALL)?;
                let [from, to] = ends(review, it, to).map(known);
                let to = to?;
                if *moves.entry(from?).or_insert(to.clone()) != to {
                    return Err("the roots that run this call need different `moved` blocks".into());
                }
            }
            Fate::Forgotten | Fate::Imported(..) if is_declared => {
                return Err("a `removed` block cannot name a resource that is still declared".into());
            }
            Fate::Forgotten | Fate::Imported(..) => {
                engines.require(&REMOVED)?;
                others.insert(format!("removed {{\nfrom = {}\n\nlifecycle {{\ndestroy = false\n}}\n}}", from.block()));
            }
        }
        if let Fate::Imported(to, id) = &it.fate {
            engines.require(&LITERAL_IMPORT)?;
            let is_alone = review
                .pairs
                .iter()
                .filter(|other| other.call == it.pair.call && other.before.key == it.pair.before.key)
                .count()
                == 1;
            if !engines.is_root || !is_alone {
                return Err("only a root with one set of inputs can have its `import` block".into());
            }
            others.insert(format!("import {{\nto = {}\nid = {id}\n}}", known(outer(it, to))?));
        }
    }
    if moves.values().collect::<BTreeSet<_>>().len() < moves.len() {
        return Err("the roots that run this call need different `moved` blocks".into());
    }
    let moves = moves.iter().map(|(from, to)| moved(&from.to_string(), &to.to_string()));
    Ok(moves.chain(others.into_iter().rev()).collect())
}

fn write(draft: &mut Draft, call: usize, blocks: &str) -> Result<(), Obstacle> {
    let (calls, model) = (draft.calls.clone(), draft.context.model);
    let (opened, tree) = (&calls[call], model.tree);
    let Some(name) = &opened.call.name else {
        let root = &tree[opened.call.root];
        if root.template.is_some() {
            return Err("a stack generates the unit".into());
        }
        let taken = draft.shelf.code(model, root.module);
        let names = [UNIT_FILE.to_owned()].into_iter().chain((2..).map(|number| format!("{UNIT_FILE}_{number}")));
        let mut free = names.filter(|stem| !taken.iter().any(|file| file.name.split('.').next() == Some(stem)));
        let path = root.dir.join(format!("{}.tf", free.next().ok_or(INVALID)?));
        let file = OpenFile::new_at(&tree[root.module], FileId::new(&path), tree.shown(&path));
        let number = draft.editor.open(file.with_blocks().map_err(|_| INVALID)?);
        let (text, style) = (&draft.editor[number].text, &draft.editor[number].config.style);
        let gap = if text.is_empty() { "" } else { style.newline };
        let edit = Edit::insert(text.len(), format!("{gap}{}{}", lay_out(blocks, "", style), style.newline));
        return draft.apply(vec![(number, edit)]);
    };
    for &number in &opened.code {
        let file = draft.editor[number].blocks().ok_or(INVALID)?.clone();
        let Some(item) = file.items.iter().find(|item| item.name == "module" && item.labels == [&**name]) else {
            continue;
        };
        may_write(&draft.editor[number])?;
        let mut patch = Patch::new(&file);
        patch.add_after(item, blocks);
        let Patched::Done(edits) = patch.finish()? else { break };
        return draft.apply(edits.into_iter().map(|edit| (number, edit)).collect());
    }
    Err(INVALID)
}

fn finding(review: &Review, all: &[&Dropped], outcome: &Outcome) -> Finding {
    let first = all.iter().find(|it| matches!(it.fate, Fate::Open(_))).unwrap_or(&all[0]);
    let (block, at) = (first.address.block(), review.job.calls[first.pair.call].at.clone());
    let is_declared = review.job.target().release.declares(&block);
    let what = match &first.fate {
        Fate::Removed => {
            let what = format!("destroys `{block}`, with a `removed` block of its own");
            return review.wording().finding(Rule::ChangedDefault, at, &what, None, &Err(NO_FIX));
        }
        Fate::Moved(to) | Fate::Imported(to, _) if to.block() != block => {
            format!("has `{}` in the place of `{block}`, with no `moved` block", to.block())
        }
        Fate::Moved(_) => format!("gives other keys to `{block}`, with no `moved` block"),
        Fate::Open(Some(new)) if *new == block => format!("gives other keys to `{block}`, with no `moved` block"),
        Fate::Forgotten => format!("no longer has `{block}`, which is destroyed unless a `removed` block forgets it"),
        _ if is_declared => format!("no longer makes some of `{block}`, which would be destroyed"),
        _ => format!("no longer has `{block}`, which would be destroyed"),
    };
    match (first.row, &first.fate) {
        (Some(row), _) => review.wording().of_row(row, at, &what, outcome),
        (None, Fate::Open(Some(new))) if *new != block => {
            review.wording().finding(Rule::ModuleDropsResource, at, &what, Some(&successor(new)), outcome)
        }
        (None, _) => review.wording().finding(Rule::ModuleDropsResource, at, &what, None, outcome),
    }
}

/// For blocks that name each instance of a resource, where other values than the root's defaults give other instances.
fn other_keys(review: &Review, moves: &Moves, all: &[&Dropped]) -> Option<Finding> {
    let (call, block) = (all[0].pair.call, all[0].address.block());
    let is_keyed = all.iter().any(|it| matches!(it.fate, Fate::Moved(_) | Fate::Imported(..)));
    let covered: BTreeSet<_> = all.iter().map(|it| outer_address(review, it.pair, &it.address)).collect();
    let has_others = |pair: &Pair| {
        let mut gone = moves.gone(pair).into_iter().filter(|address| address.block() == block);
        gone.any(|address| !covered.contains(&outer_address(review, pair, &address)))
    };
    let mut overridden = review.overridden.iter().filter(|pair| pair.call == call);
    (is_keyed && renamed(review, all).is_none() && overridden.any(has_others)).then(|| {
        let what =
            format!("needs a block for each instance of `{block}`, and only those of the root's defaults are known");
        let at = review.job.calls[call].at.clone();
        review.wording().finding(Rule::ChangedDefault, at, &what, Some(PASS_OVERRIDES), &Err(NO_FIX))
    })
}

/// One finding for each block. The blocks are written if unsafe fixes are `allowed`.
pub fn settle(
    review: &Review,
    draft: &mut Draft,
    moves: &Moves,
    dropped: &[Dropped],
    allowed: Option<Safety>,
) -> Vec<Finding> {
    // The modules that units make of one directory share their `module` blocks.
    let mut by_call = BTreeMap::<_, BTreeMap<String, Vec<&Dropped>>>::new();
    for it in dropped {
        let call = &review.job.calls[it.pair.call];
        let key = (&call.at, call.name.is_none().then_some(call.root));
        by_call.entry(key).or_default().entry(it.address.block()).or_default().push(it);
    }
    let (context, mut findings) = (draft.context, Vec::new());
    for by_block in by_call.into_values() {
        let Some(number) = by_block.values().next().map(|all| all[0].pair.call) else { continue };
        let call = &review.job.calls[number];
        if context.is_silenced(call, Rule::ModuleDropsResource, &call.at) {
            continue;
        }
        let limits = || (context.engine_limits)(call.caller);
        let engines =
            Engines::new(context.model.tree.root_in(call.caller).is_some_and(|root| !root.is_library), &limits);
        let planned: Vec<_> = by_block.values().map(|all| blocks(review, &engines, all)).collect();
        let text = planned.iter().flatten().flatten().cloned().collect::<Vec<_>>().join("\n\n");
        let written =
            if text.is_empty() || allowed < Some(Safety::Unsafe) { Ok(()) } else { write(draft, number, &text) };
        for (all, blocks) in by_block.values().zip(planned) {
            let outcome = blocks.and_then(|it| if it.is_empty() { Ok(()) } else { written.clone() });
            findings.extend(outcome.is_ok().then(|| other_keys(review, moves, all)).flatten());
            findings.push(finding(review, all, &outcome.map(|()| Safety::Unsafe)));
        }
    }
    findings
}
