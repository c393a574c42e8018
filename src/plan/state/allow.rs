//! `--allow`: the changes that do not fail a run.

use std::{collections::BTreeSet, str::FromStr};

use clap::ValueEnum;

use super::explain::{Action, PlannedChange, references};
use crate::{
    model::words::listed,
    syntax::plan_json::{Module, Plan, has_mark, without_keys},
};

#[derive(Clone, Debug, PartialEq, Eq)]
enum Waiver {
    /// What the code from before the bump plans too.
    Pending,
    Kind(Action),
    /// For the resources at or below an address, in which `*` stands for anything.
    At(Action, String),
}

#[derive(Clone, Debug, Default)]
pub struct Allow(Vec<Waiver>);

impl FromStr for Waiver {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, address) = text.split_once(':').map_or((text, None), |(kind, address)| (kind, Some(address.trim())));
        match (kind, Action::from_str(kind, false), address) {
            ("pending", _, None) => Ok(Self::Pending),
            ("pending", ..) => Err("`pending` takes no address".to_owned()),
            (_, Err(_), _) => {
                let kinds = listed(Action::value_variants().iter().map(|action| action.as_str()));
                Err(format!("`{kind}` is no kind of change; use {kinds} or pending, or KIND:ADDRESS"))
            }
            (_, Ok(action), None) => Ok(Self::Kind(action)),
            (_, Ok(Action::Output), Some(name)) if !name.is_empty() => {
                Ok(Self::At(Action::Output, format!("output.{}", name.trim_start_matches("output."))))
            }
            (_, Ok(action), Some(address)) if address.contains(['.', '*']) => Ok(Self::At(action, address.to_owned())),
            _ => Err(format!("`{text}` has no address of a resource or module, as in {kind}:module.net.aws_vpc.main")),
        }
    }
}

/// A list with commas. Those in a key belong to it.
impl FromStr for Allow {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut is_in_key = false;
        let is_separator = |c: char| {
            is_in_key = c == '[' || (is_in_key && c != ']');
            c == ',' && !is_in_key
        };
        text.split(is_separator).map(|part| part.trim().parse()).collect::<Result<_, _>>().map(Self)
    }
}

impl FromIterator<Allow> for Allow {
    fn from_iter<I: IntoIterator<Item = Self>>(lists: I) -> Self {
        Self(lists.into_iter().flat_map(|list| list.0).collect())
    }
}

impl Allow {
    pub fn has_pending(&self) -> bool {
        self.0.contains(&Waiver::Pending)
    }

    /// Sets `allowed` in the changes of `plan` that it covers.
    pub fn mark(&self, plan: &Plan, changes: &mut [PlannedChange]) {
        let mut named = BTreeSet::new();
        // Outputs come last, and follow the resources that they are made of.
        for change in changes {
            for waiver in &self.0 {
                change.allowed |= match waiver {
                    Waiver::Pending => change.pending,
                    Waiver::Kind(Action::Create | Action::Update) if change.action == Action::Output => true,
                    Waiver::Kind(action) => *action == change.action,
                    Waiver::At(action, pattern) if *action == change.action && covers(pattern, &change.address) => {
                        named.insert(without_keys(&change.address));
                        true
                    }
                    Waiver::At(..) => false,
                };
            }
            if let Some(output) = change.address.strip_prefix("output.").filter(|_| change.action == Action::Output) {
                let is_unknown = plan.output_changes.get(output).is_some_and(|it| has_mark(&it.after_unknown));
                change.allowed |= reads(&plan.configuration.root_module, "", output, &named, is_unknown);
            }
        }
    }
}

/// Whether an output of the module at `prefix` reads one of `resources`. A plan does not say what a local is made of,
/// so one counts if the output `is_unknown` until apply, which only a changed resource can cause.
fn reads(module: &Module, prefix: &str, output: &str, resources: &BTreeSet<String>, is_unknown: bool) -> bool {
    let mut sources = BTreeSet::new();
    module.outputs.get(output).inspect(|output| references(&output.expression, &mut sources));
    let sources: BTreeSet<_> = sources.into_iter().map(without_keys).collect();
    sources.iter().any(|source| match source.split('.').collect::<Vec<_>>()[..] {
        ["local" | "var", ..] => is_unknown && resources.iter().any(|resource| !resource.starts_with("output.")),
        ["module", name, ref rest @ ..] => module.module_calls.get(name).is_some_and(|call| {
            let inner =
                |output: &str| reads(&call.module, &format!("{prefix}module.{name}."), output, resources, is_unknown);
            let is_read_whole = || !sources.iter().any(|other| other.starts_with(&format!("{source}.")));
            match rest.first() {
                Some(output) => inner(output),
                None => is_read_whole() && call.module.outputs.keys().any(|output| inner(output)),
            }
        }),
        _ => resources.contains(&format!("{prefix}{source}")),
    })
}

/// A pattern may leave out all the keys, or their quotes, which a shell takes away.
fn covers(pattern: &str, address: &str) -> bool {
    let forms = [address.to_owned(), address.replace('"', ""), without_keys(address)];
    forms.iter().any(|address| {
        let ends = address.match_indices(['.', '[']).map(|(at, _)| at).chain([address.len()]);
        ends.into_iter().any(|end| matches(pattern, &address[..end]))
    })
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    middle.split('*').fold(between, |text, part| Some(text?.split_once(part)?.1)).is_some()
}
