//! The summaries of `provup lock` and `provup mirror`.

use std::{collections::BTreeMap, path::Path};

use serde::Serialize;

use super::text::{PLAIN, Page};
use crate::{
    model::{
        address::Address,
        engine::Engine,
        package::PackageId,
        platform::Platform,
        version::Version,
        words::{count, listed},
    },
    plan::lock::Locks,
    syntax::lock_file::LockFile,
    tree::Tree,
};

#[derive(Serialize)]
pub struct PackageRecord<'a> {
    source: &'a Address,
    version: &'a Version,
    platform: &'a Platform,
    /// `added`, `kept`, `repaired`, `pruned` or `sound`.
    action: &'static str,
}

impl<'a> PackageRecord<'a> {
    pub fn new(id: &'a PackageId, action: &'static str) -> Self {
        Self { source: &id.address, version: &id.version, platform: &id.platform, action }
    }
}

/// One row for each release and action.
pub fn table(page: &mut Page, engine: Engine, records: &[PackageRecord]) {
    let mut releases = BTreeMap::<_, Vec<_>>::new();
    for record in records.iter().filter(|_| !page.is_quiet()) {
        releases.entry((record.source, record.version, record.action)).or_default().push(record.platform);
    }
    let row = |((source, version, action), platforms): ((&Address, &Version, &str), Vec<&Platform>)| {
        let name = source.source(engine).to_string();
        let platforms =
            if platforms.len() > page.limit(2) { count(platforms.len(), "platform") } else { listed(platforms) };
        vec![action.to_owned(), name, version.to_string(), platforms]
    };
    let rows: Vec<_> = releases.into_iter().map(row).collect();
    page.table(&[], &rows);
}

/// The block that makes the engine take these providers from `dir`, and only from there.
pub fn installation_block(dir: &Path, providers: &[Address]) -> String {
    // The CLI configuration is HCL 1, which has no `$${` but does have `\u`.
    let quote = |text: &str| serde_json::Value::from(text).to_string().replace("${", "\\u0024{");
    let list: String = providers.iter().map(|address| format!("      {},\n", quote(&address.to_string()))).collect();
    let path = quote(&dir.to_string_lossy());
    format!(
        "provider_installation {{\n  filesystem_mirror {{\n    path = {path}\n    include = [\n{list}    ]\n  }}\n  direct {{\n    exclude = [\n{list}    ]\n  }}\n}}"
    )
}

pub fn write_installation_block(page: &mut Page, config_file: &str, block: &str) {
    page.heading(&format!("To use it, put this in {config_file}:"));
    block.lines().for_each(|line| page.line(PLAIN, line));
}

#[derive(Serialize)]
pub struct LockRecord<'a> {
    root: &'a str,
    providers: Vec<LockedRecord<'a>>,
}

#[derive(Serialize)]
struct LockedRecord<'a> {
    source: &'a Address,
    version: &'a Version,
}

pub fn lock_records<'a>(tree: &'a Tree, locks: &'a Locks) -> Vec<LockRecord<'a>> {
    let record = |(id, file): &'a (_, LockFile)| LockRecord {
        root: &tree[*id].path,
        providers: file
            .providers
            .iter()
            .map(|(source, locked)| LockedRecord { source, version: &locked.version })
            .collect(),
    };
    locks.roots.iter().map(record).collect()
}

pub fn lock_summary(page: &mut Page, tree: &Tree, locks: &Locks, platforms: &[Platform], dry_run: bool) {
    if page.is_quiet() {
        return;
    }
    let verb = if dry_run { "Would write" } else { "Wrote" };
    let (written, roots) = (count(locks.changes.len(), "lock file"), count(tree.roots().count(), "root"));
    page.heading(&match locks.changes.is_empty() && locks.roots.len() == tree.roots().count() {
        true => format!("The lock files of {roots} are up to date for {}.", listed(platforms)),
        false => format!("{verb} {written} in {roots}, for {}.", listed(platforms)),
    });
    let mut versions = BTreeMap::<_, usize>::new();
    for (address, locked) in locks.roots.iter().flat_map(|(_, file)| &file.providers) {
        *versions.entry((address, &locked.version)).or_default() += 1;
    }
    let rows: Vec<_> = versions
        .into_iter()
        .map(|((address, version), roots)| {
            vec![address.source(tree.engine).to_string(), version.to_string(), count(roots, "root")]
        })
        .collect();
    page.table(&[], &rows);
}
