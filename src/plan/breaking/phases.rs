//! The order in which the rows of recipes are applied.

use std::collections::BTreeMap;

use super::provider_upgrade::ProviderUpgrade;
use crate::{model::rule::Rule, syntax::recipe::Row};

/// The rows of one provider and one step, for one kind of place.
pub struct Phase<'a> {
    /// The number of the provider among the module's upgrades.
    pub upgrade: usize,
    /// The major version that the code is for afterwards.
    pub major: u64,
    pub kind: PhaseKind,
    pub rows: Vec<&'a Row>,
}

/// Rows speak in the old names, so what renames the most comes last.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PhaseKind {
    /// Lists of objects that stand for blocks, once for all the steps.
    Objects,
    References,
    Written,
    Missing,
    Types,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Major(u64),
    /// What the target deprecates. The rows of later versions may know how to fix that.
    Deprecations,
}

/// Each major version in turn, and then what the target deprecates.
pub fn of<'a>(upgrades: &[ProviderUpgrade<'a>]) -> Vec<Phase<'a>> {
    let mut phases = Vec::new();
    for (number, upgrade) in upgrades.iter().enumerate() {
        let rows = upgrade.rows.iter().filter(|row| upgrade.has_reached(row) && !row.paths.is_empty()).collect();
        phases.push(Phase { upgrade: number, major: upgrade.to.major(), kind: PhaseKind::Objects, rows });
        let mut steps = BTreeMap::<Step, Vec<&Row>>::new();
        for row in upgrade.rows {
            let step = match (row.rule, upgrade.has_reached(row)) {
                (Rule::DeprecatedUse, true) => Step::Deprecations,
                (_, true) => Step::Major(row.major()),
                (Rule::BreakingChange, false) if !row.is_about_missing => Step::Deprecations,
                _ => continue,
            };
            steps.entry(step).or_default().push(row);
        }
        for (step, mut rows) in steps {
            rows.sort_by_key(|row| row.rule != Rule::DeprecatedUse);
            let major = match step {
                Step::Major(major) => major,
                Step::Deprecations => upgrade.to.major(),
            };
            for kind in [PhaseKind::References, PhaseKind::Written, PhaseKind::Missing, PhaseKind::Types] {
                let rows: Vec<_> = rows.iter().copied().filter(|row| is_about(row, kind)).collect();
                if !rows.is_empty() {
                    phases.push(Phase { upgrade: number, major, kind, rows });
                }
            }
        }
    }
    phases
}

fn is_about(row: &Row, kind: PhaseKind) -> bool {
    match kind {
        PhaseKind::References | PhaseKind::Written => !row.paths.is_empty() && !row.is_about_missing,
        PhaseKind::Objects => false,
        PhaseKind::Missing => row.is_about_missing,
        PhaseKind::Types => row.paths.is_empty(),
    }
}
