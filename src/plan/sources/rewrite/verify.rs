//! Compares a module's new bytes with the intent, before anything is written.

use std::collections::{BTreeMap, HashSet};

use super::rewriter::Rewriter;
use crate::{
    model::{constraint::Constraint, edit::Span},
    syntax::{
        config::Literal,
        hcl::{layout, node::Dialect},
    },
};

/// Says what differs, if anything does.
pub fn intent(rewriter: &Rewriter) -> Result<(), String> {
    let files = rewriter.editor.files();
    let blocks: usize = files.iter().filter(|file| !file.is_override).map(|file| file.config.requirements.len()).sum();
    if blocks > 1 {
        return Err("the module would have two `required_providers` blocks".to_owned());
    }
    if files
        .iter()
        .any(|file| file.config.legacy.is_some() && file.base.is_none_or(|base| base.config.legacy.is_none()))
    {
        return Err("the result would not parse".to_owned());
    }
    if let Some(entry) =
        files.iter().flat_map(|file| file.config.entries()).find(|entry| rewriter.new_source(entry).is_some())
    {
        return Err(format!("`{}` would not get its source", entry.name));
    }
    let constraints = constraints_in_effect(rewriter);
    for name in rewriter.module.requirements.keys().chain(rewriter.pins.keys()) {
        let pin = rewriter.pins.get(name).and_then(|text| text.parse::<Constraint>().ok());
        let bounds = rewriter.module.requirements.get(name).into_iter().flat_map(|requirement| &requirement.bounds);
        let expected: Constraint = bounds.map(|bound| &bound.constraint).chain(&pin).collect();
        if constraints.get(name.as_str()).into_iter().flatten().collect::<Constraint>() != expected {
            return Err(format!("the constraint on `{name}` would change"));
        }
    }
    let native = || files.iter().filter(|file| file.dialect == Dialect::Native);
    let after: HashSet<_> = native().flat_map(|file| comment_lines(&file.text)).collect();
    let changed = native().filter(|file| file.is_changed()).filter_map(|file| file.base);
    let mut before = changed.flat_map(|base| comment_lines(&base.text));
    match before.all(|line| after.contains(line)) {
        true => Ok(()),
        false => Err("a comment would be lost".to_owned()),
    }
}

fn constraints_in_effect<'r>(rewriter: &'r Rewriter) -> BTreeMap<&'r str, Vec<Constraint>> {
    // An entry is keyed by its name, a provider block by its name and alias. An override replaces either.
    let mut in_effect = BTreeMap::<_, Vec<&Literal>>::new();
    for is_override in [false, true] {
        for config in
            rewriter.editor.files().iter().filter(|file| file.is_override == is_override).map(|file| &file.config)
        {
            let entries = config.entries().map(|entry| ((entry.name.as_str(), None), entry.version.as_ref()));
            let blocks = config
                .block_versions
                .iter()
                .map(|block| ((block.name.as_str(), Some(&block.alias)), Some(&block.version)));
            for (key, version) in entries.chain(blocks) {
                let versions = in_effect.entry(key).or_default();
                if is_override {
                    versions.clear();
                }
                versions.extend(version);
            }
        }
    }
    let mut constraints = BTreeMap::<_, Vec<_>>::new();
    for ((name, _), versions) in in_effect {
        constraints
            .entry(name)
            .or_default()
            .extend(versions.into_iter().filter_map(|version| version.as_text().parse::<Constraint>().ok()));
    }
    constraints
}

/// A comment that moves may be indented anew, so its lines are compared trimmed.
fn comment_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let comments = layout::comments(text, Span::new(0, text.len())).into_iter();
    comments.flat_map(|comment| text[comment].split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii))
}
