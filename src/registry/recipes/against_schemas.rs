//! Holds the built-in recipes against the schemas of real providers, both ways: each row is about something that
//! changed, and each change has a row. `scripts/record-schemas` records the schemas.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::BufReader,
    path::Path,
};

use serde::Deserialize;

use crate::{
    model::{
        rule::Rule,
        schema::{Field, Schema, Usage, Written},
        version::Version,
    },
    os::memory::Memory,
    syntax::recipe::{Only, Row, Verb},
};

/// Some types nest their blocks in each other in millions of ways. Below this depth each body is looked at once.
const MAX_DEPTH: usize = 7;

struct Step<'a> {
    old: &'a Schema,
    new: &'a Schema,
    rows: Vec<&'a Row>,
    complaints: Vec<String>,
    seen: BTreeSet<(Option<usize>, Option<usize>)>,
}

fn recorded(name: &str) -> BTreeMap<Version, Schema> {
    #[derive(Deserialize)]
    struct Entry {
        value: Record,
    }
    #[derive(Deserialize)]
    struct Record {
        schema: Schema,
    }
    let files =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/schemas").read_dir().unwrap().map(Result::unwrap);
    let read = |file: std::fs::DirEntry| {
        let version =
            file.file_name().to_str()?.strip_prefix(name)?.strip_prefix('-')?.strip_suffix(".json.xz")?.parse().ok()?;
        let text =
            std::io::read_to_string(lzma_rust2::XzReader::new(BufReader::new(File::open(file.path()).unwrap()), false));
        Some((version, serde_json::from_str::<Entry>(&text.unwrap()).unwrap().value.schema))
    };
    files.filter_map(read).collect()
}

fn paths_in<'a>(schema: &'a Schema, kind: &str) -> Vec<Vec<&'a str>> {
    let (mut paths, mut seen, mut next) = (vec![Vec::<&str>::new()], BTreeSet::new(), 0);
    while let Some(path) = paths.get(next).cloned() {
        let field = schema
            .field(kind, &path)
            .filter(|field| path.len() < MAX_DEPTH || seen.insert((field.body, path.last().copied())));
        paths.extend(
            field
                .and_then(|field| schema.inside(field))
                .into_iter()
                .flatten()
                .map(|(name, _)| [&path[..], &[name]].concat()),
        );
        next += 1;
    }
    paths
}

/// What breaks between two fields that are both there.
fn difference(old: &Field, new: &Field, is_settable: bool) -> Option<&'static str> {
    let (takes_blocks, takes_value) =
        (|field: &Field| field.written != Written::AsArgument, |field: &Field| field.written != Written::AsBlock);
    match () {
        () if is_settable && new.usage == Usage::ReadOnly => Some("is read-only"),
        () if old.usage != Usage::Required && new.usage == Usage::Required => Some("is required"),
        () if is_settable && (takes_blocks(old) && !takes_blocks(new) || takes_value(old) && !takes_value(new)) => {
            Some("is written another way")
        }
        () if !old.shape.converts_to(new.shape) => Some("has another shape"),
        () => None,
    }
}

impl<'a> Step<'a> {
    fn complain(&mut self, kind: &str, path: &[&str], complaint: &str) {
        self.complaints.push(format!("{} {complaint}", [&[kind], path].concat().join(".")));
    }

    fn was_settable(&self, kind: &str, path: &[&str]) -> bool {
        (1..=path.len())
            .filter_map(|end| self.old.field(kind, &path[..end]))
            .all(|field| field.usage != Usage::ReadOnly)
    }

    fn row_for(&self, kind: &str, path: &[&str]) -> Option<&'a Row> {
        let names = |row: &&&Row| {
            if path.is_empty() { row.paths.is_empty() } else { row.paths.iter().any(|pattern| pattern.matches(path)) }
        };
        self.rows
            .iter()
            .filter(|row| row.rule == Rule::BreakingChange && row.value_rule.is_none() && row.is_about(kind))
            .find(names)
            .copied()
    }

    /// Whether a fix writes `path`, so that code which needs it has a finding already.
    fn is_written_by_a_fix(&self, kind: &str, path: &[&str]) -> bool {
        let writes = |row: &&Row| {
            row.is_about(kind)
                && row
                    .destinations()
                    .iter()
                    .any(|to| to.blocks.iter().chain([&to.name]).any(|name| Some(&&**name) == path.last()))
        };
        self.rows.iter().any(writes)
    }

    fn every_change_has_a_row(&mut self, kind: &'a str, path: Vec<&'a str>) {
        let (old, new) = (self.old.field(kind, &path), self.new.field(kind, &path));
        let change = match (old, new) {
            (Some(old), Some(new)) => difference(old, new, self.was_settable(kind, &path)).filter(|_| !path.is_empty()),
            (Some(_), None) => Some("is gone"),
            (None, new) => new
                .filter(|new| new.usage == Usage::Required && !self.is_written_by_a_fix(kind, &path))
                .map(|_| "is new and required"),
        };
        if let Some(change) = change {
            let is_covered = self.row_for(kind, &path).is_some()
                || (change == "is required" && self.is_written_by_a_fix(kind, &path));
            if !is_covered {
                self.complain(kind, &path, &format!("{change}, and has no row"));
            }
        }
        let Some((old, new)) = old.zip(new).filter(|_| {
            (path.len() < MAX_DEPTH || self.seen.insert((old.and_then(|old| old.body), new.and_then(|new| new.body))))
                && change.is_none_or(|change| change == "is required")
        }) else {
            return;
        };
        let (old, new) = (self.old.inside(old), self.new.inside(new));
        let names = old
            .into_iter()
            .flatten()
            .chain(new.into_iter().flatten().filter(|(name, _)| old.is_some_and(|old| !old.contains_key(*name))));
        names.for_each(|(name, _)| self.every_change_has_a_row(kind, [&path[..], &[name]].concat()));
    }

    /// Each type and each path of a row names something, and what a breaking row names has changed.
    fn is_true(&mut self, row: &'a Row) {
        let is_of_the_new = row.is_about_missing || row.rule == Rule::DeprecatedUse || row.is_added_late;
        let schemas = if is_of_the_new { vec![self.new, self.old] } else { vec![self.old] };
        let is_recorded = !(row.is_added_late || row.is_unrecorded && is_of_the_new);
        let mut named = Vec::new();
        for (schema, (kind, _)) in
            schemas.into_iter().flat_map(|schema| schema.types.iter().map(move |pair| (schema, pair)))
        {
            let mut paths = Vec::new();
            if !row.is_about(kind) {
                continue;
            } else if row.paths.iter().any(|pattern| pattern.is_anywhere) {
                paths = paths_in(schema, kind);
            }
            paths.retain(|path| row.paths.iter().any(|pattern| pattern.matches(path)));
            let spelled = row.paths.iter().map(|pattern| pattern.names.iter().map(String::as_str).collect::<Vec<_>>());
            paths.extend(
                spelled.filter(|path| schema.field(kind, path).is_some()).chain(row.paths.is_empty().then(Vec::new)),
            );
            named.extend(paths.into_iter().map(|path| (kind.as_str(), path)));
        }
        for pattern in
            row.types.iter().filter(|pattern| is_recorded && !named.iter().any(|(kind, _)| pattern.matches(kind)))
        {
            self.complain(&pattern.0, &row.paths.first().map_or(Vec::new(), |path| vec![path.last()]), "names nothing");
        }
        for pattern in
            row.paths.iter().filter(|pattern| is_recorded && !named.iter().any(|(_, path)| pattern.matches(path)))
        {
            self.complain(&row.types[0].0, &[&pattern.names.join(".")], "names nothing");
        }
        for argument in &row.except {
            let path: Vec<_> = argument.path.iter().map(String::as_str).collect();
            if self.new.field(&argument.kind, &path).is_none() && !self.is_written_by_a_fix(&argument.kind, &path) {
                self.complain(&argument.kind, &path, "is in `except`, and names nothing");
            }
        }
        for (kind, path) in named.into_iter().filter(|_| !row.is_unrecorded) {
            self.has_changed(row, kind, &path);
            self.leads_somewhere(row, kind, &path);
        }
    }

    fn has_changed(&mut self, row: &Row, kind: &str, path: &[&str]) {
        let is_beyond_schemas = row.value_rule.is_some()
            || row.when.is_some()
            || row.is_listed
            || row.is_about_missing
            || row.given.is_some()
            || !row.neighbours.is_empty();
        let Some((old, new)) = self.old.field(kind, path).zip(self.new.field(kind, path)) else { return };
        let is_read_another_way =
            matches!(row.only, Some(Only::Indexed | Only::Unindexed | Only::Read)) && old.shape != new.shape;
        let has_fewer = new.most.is_some() && old.most.is_none_or(|most| Some(most) > new.most);
        let is_under_a_change = (1..path.len()).any(|end| {
            self.old
                .field(kind, &path[..end])
                .zip(self.new.field(kind, &path[..end]))
                .is_some_and(|(old, new)| difference(old, new, true).is_some())
        });
        if row.rule == Rule::BreakingChange
            && !(is_beyond_schemas || is_read_another_way || has_fewer || is_under_a_change)
            && difference(old, new, self.was_settable(kind, path)).is_none()
        {
            self.complain(kind, path, "has a row, and has not changed");
        }
    }

    fn leads_somewhere(&mut self, row: &Row, kind: &str, path: &[&str]) {
        let mode = kind.split_once('.').map_or(String::new(), |(mode, _)| format!("{mode}."));
        let new_type = match &row.verb {
            Some(Verb::Retype(retype)) => Some(format!("{mode}{}", retype.to)),
            Some(Verb::Split(split)) => Some(split.to.clone()),
            _ => None,
        };
        if new_type.is_some_and(|new_type| !self.new.types.contains_key(&new_type)) {
            self.complain(kind, path, "goes to a type that is not there");
        }
        let parents = &path[..path.len().saturating_sub(1)];
        for to in row.destinations() {
            // Where the block around it changes too, the schema has the destination under another name.
            let base = &parents[..parents.len().saturating_sub(to.levels_up)];
            if self.new.field(kind, base).is_some()
                && self.new.field(kind, &to.whole_path(parents)).is_none_or(|field| {
                    field.usage == Usage::ReadOnly
                        && self.old.field(kind, path).is_some_and(|old| old.usage != Usage::ReadOnly)
                })
            {
                self.complain(kind, path, &format!("goes to `{to}`, which cannot be written"));
            }
        }
    }
}

fn hold(name: &str, steps: usize) {
    let rows =
        super::load(&Memory::with(&[]), &[], &format!("registry.terraform.io/hashicorp/{name}").parse().unwrap())
            .unwrap()
            .rows;
    let schemas = Vec::from_iter(recorded(name));
    assert_eq!(schemas.len(), steps + 1);
    let mut complaints = Vec::new();
    for pair in schemas.windows(2) {
        let ((_, old), (version, new)) = (&pair[0], &pair[1]);
        let mut step = Step {
            old,
            new,
            rows: rows.iter().filter(|row| row.major() == version.major()).collect(),
            complaints: Vec::new(),
            seen: BTreeSet::new(),
        };
        old.types.keys().for_each(|kind| step.every_change_has_a_row(kind, Vec::new()));
        step.rows.clone().into_iter().for_each(|row| step.is_true(row));
        complaints.extend(step.complaints.into_iter().map(|complaint| format!("{}: {complaint}", version.major())));
    }
    complaints.dedup();
    assert!(complaints.is_empty(), "{name}:\n{}", complaints.join("\n"));
}

#[test]
fn aws() {
    hold("aws", 4);
}

#[test]
fn google() {
    hold("google", 4);
}

#[test]
fn azurerm() {
    hold("azurerm", 3);
}

#[test]
fn azuread() {
    hold("azuread", 1);
}

#[test]
fn kubernetes() {
    hold("kubernetes", 2);
}

#[test]
fn helm() {
    hold("helm", 1);
}
