//! Whether a version from before a change takes its fix, and means the same by it. That lets roots on two versions share
//! the fixed code, and keeps a library's floor low.
//!
//! A schema shows names and shapes, and no meanings. So only a fix that says the same thing under another name passes.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    hit::{Hit, Target},
    ledger::Key,
    provider_upgrade::ProviderUpgrade,
    site::Site,
};
use crate::{
    meaning::{constant, mention::Mention},
    model::{
        address::Address,
        edit::{FileId, Safety},
        location::Location,
        rule::Rule,
        schema::{Schema, Shape, Usage, Written},
        version::Version,
    },
    syntax::{
        hcl::layout::Lines,
        recipe::{Row, Verb},
    },
    tree::SourceFile,
};

/// A fix that edits a module's code, or would if it were allowed.
pub struct CodeFix {
    pub address: Address,
    pub at: Location,
    pub rule: Rule,
    /// The files on the disk that it changes.
    pub files: Vec<FileId>,
    /// Those of them that it reaches through a link.
    pub link_targets: Vec<FileId>,
    pub portability: Portability,
    pub is_made: bool,
}

/// The same, before it is placed in the files.
pub(super) struct NotedFix {
    pub upgrade: usize,
    pub key: Key,
    /// The numbers of the files that it edits.
    pub files: BTreeSet<usize>,
    pub portability: Portability,
    pub is_made: bool,
}

impl CodeFix {
    pub(super) fn all(noted: Vec<NotedFix>, upgrades: &[ProviderUpgrade], files: &[&SourceFile]) -> Vec<Self> {
        let mut lines: Vec<_> = files.iter().map(|file| Lines::new(&file.text)).collect();
        let placed = |NotedFix { upgrade, key, files: edited, portability, is_made }| {
            let edited = || edited.iter().map(|&number| files[number]);
            Self {
                address: upgrades[upgrade].address.clone(),
                at: files[key.file].at(lines[key.file].region(key.span)),
                rule: key.rule,
                files: edited().flat_map(SourceFile::stored_in).cloned().collect(),
                link_targets: edited().filter(|file| file.link.is_some()).map(|file| file.id.clone()).collect(),
                portability,
                is_made,
            }
        };
        noted.into_iter().map(placed).collect()
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Portability {
    /// From this release on, the fix is right in any case.
    pub since: Version,
    /// What an earlier one has to have, or why none will do.
    before: Result<Conditions, &'static str>,
}

#[derive(Clone, PartialEq, Eq)]
struct Conditions {
    kind: String,
    /// Before this release, the argument had yet another default.
    lowest: Option<Version>,
    fields: Vec<(Vec<String>, Expected)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Expected {
    /// It can be written, in the form that the target has if it has one.
    Writable(Option<(Shape, Written)>),
    Readable(Option<(Shape, Written)>),
    Optional,
    Deprecated,
}

const UNSAFE: &str = "the fix is unsafe, so it may change what that root has";
const SAME_NAME: &str = "the fix keeps the name and changes the value, so the old version would read something else";
const RESHAPED: &str = "the old version has another form for it";

impl Portability {
    pub(super) fn of(hit: &Hit, upgrade: &ProviderUpgrade, safety: Safety, since: Version) -> Self {
        let mut finder = Finder {
            hit,
            upgrade,
            conditions: Conditions { kind: hit.kind().to_owned(), lowest: None, fields: Vec::new() },
        };
        let found = match &hit.target {
            _ if safety == Safety::Unsafe => Err(UNSAFE),
            _ if hit.rejected.is_some() => Err("no schema shows whether the old version takes the new value"),
            Target::Site(site) => finder.at_site(site),
            Target::Reference { mention, hop, .. } => finder.at_reference(mention, *hop),
        };
        Self { since, before: found.map(|()| finder.conditions) }
    }

    /// Whether a schema could show an earlier version to take it.
    pub fn depends_on_schema(&self, version: &Version) -> bool {
        let is_late_enough =
            |conditions: &Conditions| conditions.lowest.as_ref().is_none_or(|lowest| lowest <= version);
        version.release() < self.since && self.before.as_ref().is_ok_and(is_late_enough)
    }

    /// `Err` says why `version` may not get the fix.
    pub fn check(&self, version: &Version, schema: Option<&Schema>) -> Result<(), String> {
        if version.release() >= self.since {
            return Ok(());
        }
        let Conditions { kind, lowest, fields } = self.before.as_ref().map_err(|why| why.to_string())?;
        if lowest.as_ref().is_some_and(|lowest| version < lowest) {
            return Err(format!("{version} has yet another default"));
        }
        let schema = schema.ok_or_else(|| format!("there is no schema of {version} to show that it takes the fix"))?;
        for (path, expected) in fields {
            let flaw = match (*expected, schema.field(kind, path)) {
                (Expected::Optional, field) if field.is_none_or(|field| field.usage != Usage::Required) => continue,
                (Expected::Optional, _) => "requires",
                (Expected::Deprecated, Some(field)) if field.deprecated.is_none() => "may still act on",
                (Expected::Deprecated, _) => continue,
                (_, None) => "has no",
                (Expected::Writable(_), Some(field)) if field.usage == Usage::ReadOnly => "does not let you set",
                (Expected::Writable(form) | Expected::Readable(form), Some(field)) => match form {
                    Some(form) if form != (field.shape, field.written) => "has another form of",
                    _ => continue,
                },
            };
            return Err(format!("{version} {flaw} `{kind}.{}`", path.join(".")));
        }
        Ok(())
    }
}

struct Finder<'f> {
    hit: &'f Hit<'f>,
    upgrade: &'f ProviderUpgrade<'f>,
    conditions: Conditions,
}

impl Finder<'_> {
    fn expect(&mut self, path: &[&str], expected: Expected) {
        self.conditions.fields.push((path.iter().map(|name| name.to_string()).collect(), expected));
    }

    fn form(&self, path: &[&str]) -> Option<(Shape, Written)> {
        let field = self.upgrade.new?.field(self.hit.kind(), path)?;
        Some((field.shape, field.written))
    }

    fn writes(&mut self, path: &[&str]) {
        self.expect(path, Expected::Writable(self.form(path)));
    }

    fn reads(&mut self, path: &[&str]) {
        self.expect(path, Expected::Readable(self.form(path)));
    }

    /// All that is in the blocks of `site` comes to stand in the block at `path`.
    fn moves_contents(&mut self, site: &Site, path: &[&str]) {
        for inner in site.inside().flat_map(|body| body.written()) {
            let path = [path, &[inner.name]].concat();
            self.writes(&path);
            self.moves_contents(&inner, &path);
        }
    }

    /// The other rows by which leaving the argument out has come to mean something else.
    fn other_defaults<'s>(&'s self, path: &'s [&str]) -> impl Iterator<Item = &'s Row> {
        self.upgrade.rows.iter().filter(move |row| {
            row.rule == Rule::ChangedDefault
                && row.is_about(self.hit.kind())
                && row.paths.iter().any(|pattern| pattern.matches(path))
        })
    }

    fn at_site(&mut self, site: &Site) -> Result<(), &'static str> {
        let (row, path, parents) = (self.hit.row, site.path(), site.parents());
        if row.drop.iter().any(|name| site.has(name)) {
            return Err("the fix drops a setting that the old version may act on");
        }
        let is_written = !site.items.is_empty();
        match &row.verb {
            Some(Verb::Was(_)) => self.writes(&path),
            Some(Verb::Rename(_) | Verb::Set(_)) if is_written && row.keeps_name(site.name) => return Err(SAME_NAME),
            Some(Verb::Rename(to)) => {
                self.writes(&to.whole_path(&parents));
                self.moves_contents(site, &to.whole_path(&parents));
            }
            Some(Verb::Set(_)) => row.destinations().iter().for_each(|to| self.writes(&to.whole_path(&parents))),
            Some(Verb::Hoist) => self.moves_contents(site, &parents),
            Some(Verb::Delete(_)) => self.removes(site)?,
            _ => return Err(RESHAPED),
        }
        if is_written && !row.is_about_missing {
            self.expect(&path, Expected::Optional);
        } else {
            let earlier = self.other_defaults(&path).map(|other| &other.since).filter(|since| **since < row.since);
            self.conditions.lowest = earlier.max().cloned();
        }
        Ok(())
    }

    /// A safe removal says that the new version does without the setting. The old one does only if it is null, or is
    /// both off and deprecated.
    fn removes(&mut self, site: &Site) -> Result<(), &'static str> {
        let path = site.path();
        match site.value().and_then(|value| constant(&value)) {
            Some(Value::Null) => Ok(()),
            Some(value) if (value == false || value == "") && self.other_defaults(&path).next().is_none() => {
                self.expect(&path, Expected::Deprecated);
                Ok(())
            }
            _ => Err("the fix removes a setting that the old version may act on"),
        }
    }

    fn at_reference(&mut self, mention: &Mention, hop: usize) -> Result<(), &'static str> {
        let (row, path) = (self.hit.row, mention.path(hop));
        let (parents, name) = (&path[..path.len() - 1], path[path.len() - 1]);
        match (&row.read, &row.verb) {
            (Some(template), verb) if !mention.is_ignored() || verb.is_none() => {
                for free in template.free().iter().filter(|free| free.name == "self") {
                    let steps: Vec<_> = free.steps.iter().copied().flatten().collect();
                    if steps.first().is_none_or(|first| *first == name) {
                        return Err(SAME_NAME);
                    }
                    self.reads(&[parents, &steps].concat());
                }
            }
            (_, Some(Verb::Rename(_) | Verb::Set(_))) if row.keeps_name(name) => return Err(SAME_NAME),
            (_, Some(Verb::Rename(_) | Verb::Set(_))) => {
                row.destinations().iter().for_each(|to| self.reads(&to.whole_path(parents)));
            }
            (_, Some(Verb::Hoist)) if !mention.is_last(hop) => {
                self.reads(&[parents, &[&*mention.hops[hop + 1].name]].concat());
            }
            _ => return Err(RESHAPED),
        }
        Ok(())
    }
}
