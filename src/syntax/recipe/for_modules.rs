//! What only the recipes of modules may say, and what they may not.

use super::{
    path::{Destination, EACH},
    row::{Only, ResourceFix, Row, Verb},
};
use crate::{
    model::{module_address::Subdir, rule::Rule, version::Version},
    syntax::eval::META_ARGUMENTS,
};

#[derive(Clone, Default)]
pub struct ModuleRecipes {
    pub rows: Vec<Row>,
    /// For some major versions, the first release that is fit for use.
    pub lowest: Vec<Version>,
}

impl ModuleRecipes {
    pub fn extend(&mut self, other: Self) {
        self.rows.extend(other.rows);
        self.lowest.extend(other.lowest);
    }
}

fn names(to: &Destination) -> impl Iterator<Item = &String> {
    to.blocks.iter().chain([&to.name])
}

/// For a provider's row.
pub(super) fn without_them(row: Row) -> Result<Row, String> {
    let paths = row.paths.iter().flat_map(|path| &path.names);
    let has_pattern = paths.chain(row.destinations().into_iter().flat_map(names)).any(|it| it == EACH || it.is_empty());
    match has_pattern || row.keeps_null || row.resource.is_some() || matches!(row.verb, Some(Verb::Fold(_))) {
        true => Err("`*` and `.` in a path, `fold`, `keep_null` and `resource` are only for modules".to_owned()),
        false => Ok(row),
    }
}

/// For a module's row. It gets the rule that its findings have.
pub(super) fn checked(row: Row) -> Result<Row, String> {
    if let Some(fault) = fault(&row) {
        return Err(fault.to_owned());
    }
    let rule = match (row.rule, &row.resource) {
        (Rule::BreakingChange, Some(_)) => Rule::ModuleDropsResource,
        (Rule::BreakingChange, None) => Rule::ModuleInterface,
        (rule, _) => rule,
    };
    Ok(Row { rule, why: row.why.filter(|why| !why.is_empty()), ..row })
}

fn fault(row: &Row) -> Option<&'static str> {
    let is_read = row.only == Some(Only::Read);
    let destinations = row.destinations();
    let is_for_blocks = match &row.verb {
        Some(Verb::Becomes(_) | Verb::Hoist | Verb::Split(_)) => true,
        Some(Verb::Set(set)) => set.is_for_each || set.appends,
        Some(Verb::Retype(retype)) => !retype.then.is_empty() || retype.import.is_some(),
        _ => row.was_computed || row.is_listed || !row.beside.is_empty() || (row.only.is_some() && !is_read),
    };
    let leaves_object = |to: &&Destination| to.levels_up > 0 || to.is_empty_block || to.name == EACH;
    let is_top = row.paths.iter().any(|path| path.names.len() == 1);
    let beside = destinations.iter().filter_map(|to| names(to).next()).chain(&row.drop).filter(|_| is_top);
    let mut inputs = row.paths.iter().map(|path| &path.names[0]).chain(beside).chain(match &row.verb {
        Some(Verb::Fold(into)) if is_top => Some(into),
        _ => None,
    });
    Some(match (&row.resource, &row.verb) {
        _ if row.rule == Rule::DeprecatedUse => "a module has no `[[deprecated]]` rows",
        _ if is_for_blocks => "this row has a key that is only for providers",
        (Some(_), Some(_)) => "a `resource` row has `move_to`, `forget`, `delete` or `same`, and no other verb",
        (Some(resource), None) => match (&resource.fix, row.rule) {
            (Some(ResourceFix::Same), Rule::BreakingChange) => "`same` goes only in `[[default]]`",
            (None | Some(ResourceFix::Same), _) | (_, Rule::BreakingChange) => return None,
            _ => "`move_to`, `forget` and `delete` of a resource go only in `[[breaking]]`",
        },
        (None, Some(Verb::Retype(retype))) if retype.to.parse::<Subdir>().is_err() || retype.to.contains(['"', '$', '%', '?', '\\']) => {
            "`retype` has to name a directory of the same package"
        }
        _ if row.paths.iter().any(|path| path.is_anywhere || path.last() == EACH) => "a path cannot have `**`, or end in `*`",
        _ if destinations.iter().any(leaves_object) => "a destination cannot have `../` or `{}`, or end in `*`",
        (None, None | Some(Verb::Rename(_))) if is_read => return None,
        _ if is_read => "a row about an output has `rename`, `read` or no verb",
        _ if row.read.is_some() => "`read` goes with `only = \"read\"`",
        _ if inputs.any(|name| META_ARGUMENTS.contains(&name.as_str())) => "a row cannot change what a call takes for itself, such as `source`",
        _ => return None,
    })
}
