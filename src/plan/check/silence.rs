//! `provup:ignore` comments, and excluded files.

use std::collections::{BTreeSet, HashMap};

use crate::{
    model::{finding::Finding, location::Location, rule::Rule},
    syntax::ignore::Ignore,
    tree::{Origin, Tree},
};

/// Drops what an ignore comment covers, and what lies in excluded files.
pub fn apply(tree: &Tree, findings: &mut Vec<Finding>) {
    let mut comments = HashMap::<&str, Vec<_>>::new();
    for (path, ignore) in tree.modules().flat_map(|(_, module)| &module.flaws.ignores) {
        comments.entry(path).or_default().push(ignore);
        let unknown_ids = ignore.rules.iter().filter(|id| Rule::from_id(id).is_none());
        let mut problems: Vec<_> = unknown_ids.map(|id| format!("`{id}` is no rule")).collect();
        if ignore.rules.is_empty() {
            problems.push("it names no rule".to_owned());
        }
        for problem in problems {
            findings.push(Finding::new(
                Rule::UnusedOption,
                Location::new(path, ignore.region),
                format!("this comment silences nothing: {problem}"),
                "write `# provup:ignore RULE`, with an id from docs/rules.md",
            ));
        }
    }
    let files = tree.modules().flat_map(|(_, module)| &module.text.files);
    let excluded: BTreeSet<&str> =
        files.filter(|file| file.origin == Origin::Excluded).map(|file| &*file.path).collect();
    findings.retain(|finding| {
        let Some(Location { path, region: Some(region) }) = &finding.at else { return true };
        let covers = |ignore: &&Ignore| ignore.covers(finding.rule, *region);
        let is_of_the_code = matches!(
            finding.rule,
            Rule::MissingSource | Rule::ProviderBlockVersion | Rule::CoreVersion | Rule::UnusedProvider
        );
        let is_ignored = comments.get(&**path).is_some_and(|here| here.iter().any(covers));
        !(is_ignored || (is_of_the_code && excluded.contains(&**path)))
    });
}
