//! What only the recipes of modules may say, and what they may not.

use super::{
    path::{Destination, EACH},
    row::{Only, ResourceFix, ResourceRow, Row, Verb},
};
use crate::{
    model::{module_address::Subdir, rule::Rule, version::Version},
    syntax::{
        eval::META_ARGUMENTS,
        hcl::{expr::Kind, snippet::Snippet},
    },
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
    let import = row
        .resource
        .iter()
        .filter_map(|it| if let Some(ResourceFix::Move { import, .. }) = &it.fix { import.as_ref() } else { None });
    if let Some(name) = row.templates().into_iter().chain(&row.read).chain(import).find_map(reaching_out) {
        return Err(format!("a module's recipe cannot call `{name}`"));
    }
    if let Some(text) = row.resource.iter().flat_map(addresses).find(|text| !is_address(text)) {
        return Err(format!("`{}` is not the address of a resource", text.escape_debug()));
    }
    let rule = match (row.rule, &row.resource) {
        (Rule::BreakingChange, Some(_)) => Rule::ModuleDropsResource,
        (Rule::BreakingChange, None) => Rule::ModuleInterface,
        (rule, _) => rule,
    };
    Ok(Row { rule, why: row.why.filter(|why| !why.is_empty()), ..row })
}

/// A function in a template that reads more than its arguments.
fn reaching_out(template: &Snippet) -> Option<&str> {
    let called = template
        .tree
        .descendants()
        .filter_map(|expr| if let Kind::Call(name, _) = expr.kind { Some(template.at(name)) } else { None });
    // Terragrunt's have an underscore, and a provider's have colons.
    let reaches_out = |name: &&str| {
        name.starts_with("file") || name.starts_with("template") || name.contains(['_', ':']) || *name == "nonsensitive"
    };
    called.into_iter().find(reaches_out)
}

fn addresses(resource: &ResourceRow) -> impl Iterator<Item = &String> {
    resource.addresses.iter().chain(if let Some(ResourceFix::Move { to, .. }) = &resource.fix {
        Some(to)
    } else {
        None
    })
}

fn is_address(text: &str) -> bool {
    text.contains('.')
        && text.split('.').all(|name| Snippet::parse(name).is_some_and(|it| it.is_name() && it.text() == name))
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
        (None, Some(Verb::Retype(retype)))
            if retype.to.parse::<Subdir>().is_err() || retype.to.contains(['"', '$', '%', '?', '\\']) =>
        {
            "`retype` has to name a directory of the same package"
        }
        _ if row.paths.iter().any(|path| path.is_anywhere || path.last() == EACH) => {
            "a path cannot have `**`, or end in `*`"
        }
        _ if destinations.iter().any(leaves_object) => "a destination cannot have `../` or `{}`, or end in `*`",
        _ if is_read && row.has_condition() => "a row about an output has no `when`, `given`, `with` or `without`",
        (None, None | Some(Verb::Rename(_))) if is_read => return None,
        _ if is_read => "a row about an output has `rename`, `read` or no verb",
        _ if row.read.is_some() => "`read` goes with `only = \"read\"`",
        _ if inputs.any(|name| META_ARGUMENTS.contains(&name.as_str())) => {
            "a row cannot change what a call takes for itself, such as `source`"
        }
        _ => return None,
    })
}
