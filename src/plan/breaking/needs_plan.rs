//! What only a plan can tell of a root's upgrades. It is said once for each root, and not if the root is planned.

use std::collections::{BTreeMap, BTreeSet};

use super::survey::{Surveyed, Surveyor};
use crate::{
    model::{
        finding::{Finding, Label},
        rule::Rule,
        words::{count, listed},
    },
    plan::upgrades::{RootUpgrade, Versions},
    tree::RootId,
};

const VERIFY: &str = "`provup bump --fix --verify` plans the upgrade, and writes down the values that would change";

/// `surveyed` gives what the modules of an upgrade came to.
pub fn findings<'s, Modules: Iterator<Item = &'s Surveyed>>(
    surveyor: &Surveyor,
    upgrades: &[RootUpgrade],
    surveyed: impl Fn(usize) -> Modules,
) -> Vec<(RootId, Finding)> {
    let mut findings = Vec::new();
    let mut by_root = BTreeMap::<RootId, (&RootUpgrade, BTreeSet<&Label>)>::new();
    for (number, upgrade) in upgrades.iter().enumerate() {
        findings.extend(without_recipes(surveyor, upgrade).map(|finding| (upgrade.root, finding)));
        for argument in surveyed(number).flat_map(|module| &module.needs_plan) {
            by_root.entry(upgrade.root).or_insert((upgrade, BTreeSet::new())).1.insert(argument);
        }
    }
    for (root, (upgrade, arguments)) in by_root {
        let message = format!(
            "{} leaves out {} whose value was kept as the cloud had it, and is now overwritten (-v shows where)",
            if &*surveyor.tree[root].path == "." { "this root" } else { &surveyor.tree[root].path },
            count(arguments.len(), "argument"),
        );
        let note = Finding::new(Rule::NeedsPlan, upgrade.first_mention(surveyor.tree), message, VERIFY);
        findings.push((root, note.with_details(arguments.into_iter().cloned())));
    }
    findings
}

/// A warning for the major versions on the way that no recipe is about.
fn without_recipes(surveyor: &Surveyor, upgrade: &RootUpgrade) -> Option<Finding> {
    let Versions { address, from, to, .. } = &upgrade.versions;
    let rows = surveyor.knowledge.recipes.get(address).map_or(&[][..], Vec::as_slice);
    // Without a schema either, another warning says that nothing at all was checked.
    if rows.is_empty() && surveyor.knowledge.schema(address, to).is_some_and(Result::is_err) {
        return None;
    }
    let first = from.as_ref()?.major().checked_add(1)?;
    let is_unknown = |&major: &u64| !surveyor.knowledge.majors_with_recipes.contains(&(address.clone(), major));
    let unknown: Vec<_> = (first..=to.major()).filter(is_unknown).take(SHOWN + 1).collect();
    let majors = match unknown[..] {
        [] => return None,
        [first, ..] if unknown.len() > SHOWN => format!("{first} and several later major versions"),
        _ => listed(unknown),
    };
    let source = address.source(surveyor.tree[upgrade.root].engine);
    let message = format!("there are no recipes for {source} {majors}, so changed defaults were not checked");
    let help = format!("{VERIFY}\nor read the provider's upgrade guide");
    let finding = Finding::new(Rule::NotChecked, upgrade.first_mention(surveyor.tree), message, help);
    Some(finding).filter(|finding| !surveyor.off.contains(&finding.rule))
}

/// How many major versions a message lists. Some providers number theirs by the date.
const SHOWN: usize = 4;
