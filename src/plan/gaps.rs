//! Findings about what could not be seen: registries that failed, and modules that were not read.

use std::collections::BTreeSet;

use super::{
    analysis::{Analysis, RootView},
    facts::known::Facts,
};
use crate::{
    model::{
        address::{Address, Name},
        finding::Finding,
        host::Host,
        location::Location,
        lookup::Failure,
        rule::Rule,
    },
    os::parallel,
    syntax::{cli_config::UnreadMethod, state::StateProvider},
    tree::{CallSource, Root, Unread},
};

/// One finding for each way in which a host failed. `consequence` completes the sentence.
pub fn registry_failures<'f>(
    failures: impl IntoIterator<Item = (Address, &'f Failure)>,
    consequence: &str,
) -> Vec<Finding> {
    let failures: BTreeSet<_> = failures.into_iter().map(|(address, failure)| (address.host, failure)).collect();
    let finding = |(host, failure): (Host, &Failure)| {
        Finding::new(
            Rule::RegistryUnavailable,
            None,
            format!("{host} {failure}, so {consequence}"),
            failure.help(&host),
        )
    };
    failures.into_iter().map(finding).collect()
}

/// The calls whose code could not be fetched for a root. `consequence` completes the sentence.
pub fn unread_modules<'v, 'a: 'v>(
    roots: impl IntoIterator<Item = &'v RootView<'a>>,
    consequence: &str,
) -> Vec<Finding> {
    let incomplete = roots.into_iter().filter(|view| !view.is_complete());
    let by_root = parallel::map(incomplete, |view| view.relocate(unread_in_root(view, consequence)));
    let mut findings: Vec<_> = by_root.into_iter().flatten().collect();
    findings.sort();
    findings.dedup();
    findings
}

fn unread_in_root(view: &RootView, consequence: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut add = |at: &Location, source: Option<&CallSource>, unread: &Unread| {
        let Unread::NotFetched { cause, help } = unread else { return };
        // A computed source may hold a variable's value.
        let module = match source {
            Some(CallSource::Remote(request)) => request.source.spelled(view.root.engine),
            _ => "a module".to_owned(),
        };
        let message = format!("{module} was not read, so {consequence}: {cause}");
        findings.push(Finding::new(Rule::ModuleNotDownloaded, at.clone(), message, &**help));
    };
    for call in view.calls() {
        for unread in call.targets_in(view.root.id).iter().filter_map(|target| target.callee.as_ref().err()) {
            add(&call.at, Some(&call.source), unread);
        }
    }
    if let Some(unit) = &view.module.unit
        && let (Some(at), Some(unread)) = (&unit.remote_at, &unit.unread)
    {
        add(at, None, unread);
    }
    findings
}

/// The installation method that may serve `address` and that provup cannot ask, such as an `oci_mirror`.
pub fn unread_method(facts: Facts, address: &Address, at: Option<&Location>) -> Option<Finding> {
    let UnreadMethod { name, file, line, .. } = facts.inventory.installation.as_ref()?.unread_method(address)?;
    let message = format!(
        "`init` may take {} from the `{name}` in {}:{line}, which provup does not read",
        facts.short(address),
        facts.tree.shown(file)
    );
    let help = "name a directory with its packages in `plugin-dirs` of provup.toml, or use a CLI configuration with another method";
    Some(Finding::new(Rule::UnreadMethod, at.cloned(), message, help))
}

/// A `--map` that names nothing is most likely misspelt.
pub fn unused_maps<'n>(analysis: &Analysis, names: impl IntoIterator<Item = &'n Name>) -> Vec<Finding> {
    let tree = analysis.tree;
    let is_stored = |name: &Name| {
        let mut stored = tree.all_roots().flat_map(Root::summaries).flat_map(|summary| summary.providers.keys());
        stored.any(|stored| match stored {
            StateProvider::Bare(bare) => bare == name.as_str(),
            StateProvider::Full(address) => address.kind == *name,
        })
    };
    let is_used =
        |name: &&Name| tree.all_modules().any(|(_, module)| module.requirements.contains_key(*name)) || is_stored(name);
    let finding = |name: &Name| {
        let message = format!("--map names `{name}`, which no module or local state uses");
        Finding::new(Rule::UnusedOption, None, message, "`provup scan` lists the names in use")
    };
    names.into_iter().filter(|name| !is_used(name)).map(finding).collect()
}
