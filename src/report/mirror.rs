//! The results of `provup mirror build` and `provup mirror verify`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{
    findings,
    text::{PLAIN, Page},
};
use crate::{
    apply::mirror::{Action, Layout},
    model::{
        address::Address,
        engine::Engine,
        finding::Finding,
        package::PackageId,
        platform::Platform,
        version::Version,
        words::{count, listed},
    },
};

#[derive(Serialize)]
struct PackageRecord<'a> {
    source: &'a Address,
    version: &'a Version,
    platform: &'a Platform,
    /// `added`, `kept`, `repaired`, `pruned` or `sound`.
    action: &'static str,
}

impl<'a> PackageRecord<'a> {
    fn new(id: &'a PackageId, action: &'static str) -> Self {
        Self { source: &id.address, version: &id.version, platform: &id.platform, action }
    }
}

/// One row for each release and action.
fn table(page: &mut Page, engine: Engine, records: &[PackageRecord]) {
    let mut releases = BTreeMap::<_, Vec<_>>::new();
    for record in records {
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
fn installation_block(dir: &Path, providers: &[Address]) -> String {
    // The CLI configuration is HCL 1, which has no `$${` but does have `\u`.
    let quote = |text: &str| serde_json::Value::from(text).to_string().replace("${", "\\u0024{");
    let list: String = providers.iter().map(|address| format!("      {},\n", quote(&address.to_string()))).collect();
    let path = quote(&dir.to_string_lossy());
    format!(
        "provider_installation {{\n  filesystem_mirror {{\n    path = {path}\n    include = [\n{list}    ]\n  }}\n  direct {{\n    exclude = [\n{list}    ]\n  }}\n}}"
    )
}

pub struct Built {
    /// Absolute.
    pub dir: PathBuf,
    pub layout: Layout,
    pub packages: Vec<(PackageId, Action)>,
    /// Every provider that the mirror has.
    pub providers: Vec<Address>,
    pub downloads: usize,
}

impl Built {
    fn records(&self) -> Vec<PackageRecord<'_>> {
        self.packages.iter().map(|(id, action)| PackageRecord::new(id, action.as_str())).collect()
    }

    pub fn json(&self) -> impl Serialize {
        let block = installation_block(&self.dir, &self.providers);
        serde_json::json!({"layout": self.layout, "packages": self.records(), "downloads": self.downloads, "provider_installation": block})
    }

    /// `named` is the mirror as the user typed it.
    pub fn text(&self, page: &mut Page, named: &Path, engine: Engine, dry_run: bool, findings: &[Finding]) {
        if !page.is_quiet() {
            let verb = if dry_run { "would serve" } else { "serves" };
            let served = count(self.packages.iter().filter(|(_, action)| *action != Action::Pruned).count(), "package");
            page.heading(&format!("{} {verb} {served}; {} downloaded.", named.display(), self.downloads));
            table(page, engine, &self.records());
        }
        findings::write(page, findings);
        if !self.providers.is_empty() && !page.is_quiet() {
            let config_file = if engine == Engine::Tofu { "~/.tofurc" } else { "~/.terraformrc" };
            page.heading(&format!("To use it, put this in {config_file}:"));
            installation_block(&self.dir, &self.providers).lines().for_each(|line| page.line(PLAIN, line));
        }
    }
}

pub struct Verified {
    pub sound: Vec<PackageId>,
    /// How many roots it was held against, if any code was read.
    pub roots: Option<usize>,
}

impl Verified {
    pub fn json(&self) -> impl Serialize {
        serde_json::json!({"packages": self.sound.iter().map(|id| PackageRecord::new(id, "sound")).collect::<Vec<_>>()})
    }

    pub fn text(&self, page: &mut Page, named: &Path, findings: &[Finding]) {
        findings::write(page, findings);
        page.gap();
        let verdict = match (findings::tally(findings), self.roots) {
            (Some(tally), _) => format!("; {tally}"),
            (None, Some(roots)) => format!(", and serves {}", count(roots, "root")),
            (None, None) => String::new(),
        };
        page.paragraph(&format!("{} has {}{verdict}.", named.display(), count(self.sound.len(), "sound package")));
    }
}
