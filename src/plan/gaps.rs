//! Findings about what could not be seen: registries that failed, and modules that were not read.

use std::collections::BTreeSet;

use super::{analysis::RootView, facts::known::Facts};
use crate::{
    model::{
        address::Address, engine::Engine, finding::Finding, host::Host, location::Location, lookup::Failure, rule::Rule,
    },
    syntax::cli_config::UnreadMethod,
    tree::Target,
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

/// The calls whose code `init` has not fetched for a root. `consequence` completes the sentence.
pub fn unread_modules<'v, 'a: 'v>(
    roots: impl IntoIterator<Item = &'v RootView<'a>>,
    consequence: &str,
) -> Vec<Finding> {
    let mut places = BTreeSet::new();
    for view in roots {
        let calls = view.modules().flat_map(|module| &module.calls);
        let unread =
            calls.filter(|call| matches!(call.target, Target::Remote(_)) && call.callee_in(view.root.id).is_none());
        places.extend(unread.map(|call| (&call.at, view.root.engine)));
    }
    let finding = |(at, engine): (&Location, Engine)| {
        let message = format!("a remote module is not downloaded, so {consequence}");
        let help = format!("run `{engine} get` in the root, then run this again");
        Finding::new(Rule::ModuleNotDownloaded, at.clone(), message, help)
    };
    places.into_iter().map(finding).collect()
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
