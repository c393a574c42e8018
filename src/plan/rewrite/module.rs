//! Upgrades one module, or says why it has to stay as it is.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    path::PathBuf,
};

use super::{
    Request,
    draft::{Draft, Freedom},
    obstacles, verify,
};
use crate::{
    model::{
        address::{Address, Name, Source},
        constraint,
        finding::Finding,
        location::Location,
        rule::Rule,
        version::Version,
    },
    os::paths,
    plan::{Facts, analysis::Analysis, change::Change},
    syntax::{
        config::{BlockVersion, Config, Entry, Literal},
        entry_edits::{NewEntry, replace_string},
        hcl::{align, node::Dialect},
    },
    tree::{Access, Module, ModuleId},
};

#[derive(Default)]
pub struct Outcome {
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
}

pub fn plan(analysis: &Analysis, request: &Request, id: ModuleId, limits: &HashMap<PathBuf, Freedom>) -> Outcome {
    let (facts, module) = (analysis.facts, &analysis.facts.tree[id]);
    if module.access != Access::Editable {
        return Outcome { changes: Vec::new(), findings: obstacles::read_only(analysis, id, request.target) };
    }
    if module.is_broken {
        return Outcome::default();
    }
    let pinned = || request.pins.get(&id).into_iter().flatten();
    let pins: BTreeMap<_, _> = pinned().map(|(name, pin)| (name.clone(), pin.text.clone())).collect();
    let resolved =
        module.requirements.keys().filter_map(|name| Some((name, &analysis.resolution.choice(id, name)?.address)));
    let sources = resolved
        .chain(pinned().map(|(name, pin)| (name, &pin.address)))
        .map(|(name, address)| (name.clone(), address.clone()))
        .collect();
    let limit = |file| if limits.is_empty() { None } else { limits.get(&module.real_path(file)).copied() };
    let mut rewriter = Rewriter {
        facts,
        module,
        files: module.files.iter().map(|file| Draft::of(file, limit(file).unwrap_or(Freedom::Open))).collect(),
        sources,
        extra: pins.iter().map(|(name, text)| (name.to_string(), text.clone())).collect(),
        pins,
        findings: Vec::new(),
    };
    match rewriter.run(request.target) {
        Ok(changes) => Outcome { changes, findings: rewriter.findings },
        Err(finding) => Outcome { changes: Vec::new(), findings: vec![finding] },
    }
}

pub struct Rewriter<'a> {
    pub facts: Facts<'a>,
    pub module: &'a Module,
    pub files: Vec<Draft<'a>>,
    /// The source that each resolved name is to have.
    pub sources: BTreeMap<Name, Address>,
    pub pins: BTreeMap<Name, String>,
    /// Terms that are on their way into each name's entry.
    pub extra: BTreeMap<String, String>,
    pub findings: Vec<Finding>,
}

impl Rewriter<'_> {
    fn run(&mut self, target: Option<&Version>) -> Result<Vec<Change>, Finding> {
        self.warn_of_changed_meanings();
        self.widen_core_versions(target)?;
        if obstacles::is_supplied_by_terragrunt(self)? {
            return Ok(Vec::new());
        }
        let mut home = self.existing_home();
        if let Some(home) = home {
            self.merge_into(home)?;
        }
        let can_add = home.is_none_or(|home| self.files[home].freedom == Freedom::Open);
        self.move_block_versions(can_add)?;
        for index in 0..self.files.len() {
            self.write_sources(index)?;
            self.write_versions(index, home == Some(index))?;
        }
        let missing = self.missing_entries();
        if !missing.is_empty() {
            let index = home.map_or_else(|| self.make_home(), Ok)?;
            home = Some(index);
            if can_add {
                self.files[index].unfold_block(0)?;
                let edit = self.files[index].new_entries(&missing);
                self.files[index].edit(vec![edit])?;
            } else {
                for NewEntry { name, .. } in &missing {
                    self.findings.push(
                        self.files[index].not_ours(&format!("the module needs an entry for `{name}` in this file")),
                    );
                    self.sources.remove(name.as_str());
                    self.pins.remove(name.as_str());
                }
            }
        }
        self.finish(home)
    }

    /// The file whose block stays: one of the module's own, native, and called `versions` if possible.
    fn existing_home(&self) -> Option<usize> {
        let with_block =
            self.files.iter().enumerate().filter(|(_, file)| !file.is_override && !file.config.requirements.is_empty());
        let rank = |file: &Draft| {
            (file.freedom != Freedom::Open, file.dialect == Dialect::Json, !file.name.starts_with("versions."))
        };
        with_block.min_by_key(|(_, file)| rank(file)).map(|(index, _)| index)
    }

    /// Adds an empty block to `versions.tf`, or to a new file if that one is not the module's own.
    fn make_home(&mut self) -> Result<usize, Finding> {
        let is_usable =
            |file: &Draft| ["versions.tf", "versions.tofu"].contains(&file.name) && file.freedom == Freedom::Open;
        if !self.files.iter().any(is_usable) {
            let Some(&name) = self.module.free_names.first() else {
                let (at, message) = (
                    Location::whole(self.module.path.clone()),
                    "no file of this module can take its `required_providers` block",
                );
                return Err(Finding::new(
                    Rule::CannotRewrite,
                    at,
                    message,
                    "add an empty one to any of its own files, and run again",
                ));
            };
            self.files.push(Draft {
                base: None,
                name,
                path: paths::shown_in(&self.module.path, name),
                dialect: Dialect::Native,
                is_override: false,
                freedom: Freedom::Open,
                text: Cow::Borrowed(&[]),
                config: Cow::Owned(Config { style: self.module.style.clone(), ..Config::default() }),
            });
        }
        let index = self.files.iter().position(is_usable).unwrap_or(self.files.len() - 1);
        let file = &mut self.files[index];
        file.edit(
            file.config.terraform_blocks.first().map(|block| file.native().unfold(block.value)).unwrap_or_default(),
        )?;
        file.edit(vec![file.native().add_block(file.config.terraform_blocks.first())])?;
        Ok(index)
    }

    fn missing_entries(&self) -> Vec<NewEntry> {
        let has_entry = |name: &Name| {
            self.files
                .iter()
                .flat_map(|file| file.config.entries())
                .any(|entry| entry.name.eq_ignore_ascii_case(name.as_str()))
        };
        let entry = |(name, address): (&Name, &Address)| NewEntry {
            name: name.to_string(),
            source: Some(self.facts.short(address)),
            version: self.extra.get(name.as_str()).cloned(),
        };
        self.sources.iter().filter(|(name, _)| !has_entry(name)).map(entry).collect()
    }

    /// The source to write into `entry`, if it lacks one or `--move` names the one it has.
    pub fn new_source(&self, entry: &Entry) -> Option<Address> {
        let written = entry.source.as_ref().and_then(|source| source.text.as_ref()?.parse::<Source>().ok());
        match written.filter(|source| !source.is_legacy()).map(|source| source.on(self.facts.engine())) {
            Some(address) => Some(self.facts.after_move(address.clone())).filter(|new| *new != address),
            None => self.sources.get(entry.name.as_str()).cloned(),
        }
    }

    fn write_sources(&mut self, index: usize) -> Result<(), Finding> {
        for block in 0..self.files[index].config.requirements.len() {
            let grows = |entry: &Entry| entry.items.is_none() && self.new_source(entry).is_some();
            if self.files[index].config.requirements[block].entries.iter().any(grows) {
                self.files[index].unfold_block(block)?;
            }
        }
        let file = &self.files[index];
        let mut edits = Vec::new();
        for (block, entry) in
            file.config.requirements.iter().flat_map(|block| block.entries.iter().map(move |entry| (block, entry)))
        {
            let Some(source) = self.new_source(entry).map(|address| self.facts.short(&address)) else { continue };
            edits.extend(match (&entry.source, file.dialect) {
                (Some(old), _) => vec![replace_string(old, &source)],
                (None, Dialect::Native) => file.native().add_source(entry, &source),
                (None, Dialect::Json) => file.json().add_source(block, entry, &source),
            });
        }
        self.files[index].edit(edits)
    }

    /// Mends each constraint's spelling, and gives the entries that are in effect their extra terms.
    fn write_versions(&mut self, index: usize, is_home: bool) -> Result<(), Finding> {
        let file = &self.files[index];
        let mut edits = Vec::new();
        for entry in file.config.entries().filter(|entry| self.module.requirements.contains_key(entry.name.as_str())) {
            let mut text = entry.version.as_ref().map(mended).unwrap_or_default();
            let pin = self.pins.get(entry.name.as_str());
            if let Some(extra) = if is_home { self.extra.get(&entry.name) } else { pin } {
                constraint::append(&mut text, extra);
            }
            edits.extend(match (&entry.version, file.dialect) {
                (Some(old), _) if old.text.as_ref() != Some(&text) || (old.is_number && entry.items.is_some()) => {
                    Some(replace_string(old, &text))
                }
                (None, Dialect::Native) if !text.is_empty() => Some(file.native().add_version(entry, &text)),
                (None, Dialect::Json) if !text.is_empty() => Some(file.json().add_version(entry, &text)),
                _ => None,
            });
        }
        let respell = |block: &BlockVersion| {
            let text = mended(&block.version);
            (block.version.text.as_ref() != Some(&text)).then(|| replace_string(&block.version, &text))
        };
        edits.extend(file.config.block_versions.iter().filter_map(respell));
        self.files[index].edit(edits)
    }

    /// Why a provider block's `version` cannot move without changing what some module gets.
    fn reason_to_stay(&self, file: &Draft, block: &BlockVersion, can_add: bool) -> Option<&'static str> {
        let overrides = || self.files.iter().filter(|file| file.is_override).map(|file| &file.config);
        let same_block = |other: &BlockVersion| (&other.name, &other.alias) == (&block.name, &block.alias);
        let lacks_terms = |entry: &Entry| {
            let before = entry.version.as_ref().map(mended).unwrap_or_default();
            let mut after = before.clone();
            constraint::append(&mut after, &mended(&block.version));
            after != before
        };
        let overriding_entry =
            overrides().flat_map(|config| config.entries()).filter(|entry| entry.name == block.name).last();
        if overrides().flat_map(|config| &config.block_versions).any(same_block)
            || overriding_entry.is_some_and(lacks_terms)
        {
            Some("an override file touches that provider, so moving it would change the constraint in effect")
        } else if file.freedom < Freedom::Open || !can_add {
            Some("a file that it would leave or enter is shared with other modules, or is not ours to change")
        } else {
            None
        }
    }

    fn move_block_versions(&mut self, can_add: bool) -> Result<(), Finding> {
        for index in 0..self.files.len() {
            let (file, mut leaving) = (&self.files[index], Vec::new());
            for (number, block) in file
                .config
                .block_versions
                .iter()
                .enumerate()
                .filter(|(_, block)| self.sources.contains_key(block.name.as_str()))
            {
                let Some(reason) = self.reason_to_stay(file, block, can_add) else {
                    constraint::append(self.extra.entry(block.name.clone()).or_default(), &mended(&block.version));
                    leaving.push(number);
                    continue;
                };
                let region = file.base.map_or(block, |base| &base.config.block_versions[number]).version.region;
                let message = format!("`version` stays in the provider block of `{}`: {reason}", block.name);
                let help = "it still works; move it into `required_providers` by hand to silence the engine's warning";
                self.findings.push(Finding::new(
                    Rule::ProviderBlockVersion,
                    Location::new(&file.path, region),
                    message,
                    help,
                ));
            }
            let remove = |&number: &usize| match (&file.config.block_versions[number].argument, file.dialect) {
                (argument, Dialect::Native) => file.native().remove_argument(argument),
                (argument, Dialect::Json) => file.json().remove(argument),
            };
            let edits = leaving.iter().map(remove).collect();
            self.files[index].edit(edits)?;
        }
        Ok(())
    }

    fn warn_of_changed_meanings(&mut self) {
        let unsourced = self.module.requirements.values().filter(|requirement| !requirement.is_explicit);
        for bound in unsourced.flat_map(|requirement| &requirement.bounds) {
            let mut terms = bound.text.split(',').filter_map(|term| term.parse::<constraint::Term>().ok());
            if let Some(term) = terms.find(|term| term.op == constraint::Op::Pessimistic && term.precision == 1) {
                let major = term.version.major();
                let message = format!(
                    "`~> {major}` allowed every later major version on 0.12, and from 0.13 on allows only {major}.x"
                );
                let help = format!("write `>= {major}.0` if a later major version is in use");
                self.findings.push(Finding::new(Rule::ConstraintMeaning, bound.at.clone(), message, help));
            }
        }
    }

    fn finish(&mut self, home: Option<usize>) -> Result<Vec<Change>, Finding> {
        let Some(first) = self.files.iter().position(Draft::is_changed) else { return Ok(Vec::new()) };
        for file in self.files.iter_mut().filter(|file| file.dialect == Dialect::Native && file.is_changed()) {
            if let Some(aligned) = file.base.and_then(|base| align::preserve(&base.text, &file.text)) {
                file.set_text(aligned)?;
            }
        }
        obstacles::refuse_overwritten(self)?;
        verify::intent(self).map_err(|why| self.files[first].unsafe_to_edit(&why))?;
        let real = |file: &Draft| {
            file.base.map_or_else(|| self.module.dir.join(file.name), |base| self.module.real_path(base))
        };
        let home = home.map(|home| &self.files[home]).filter(|home| home.is_changed()).map(real);
        let change = |file: &Draft| Change {
            file: real(file),
            path: file.base.and_then(|base| base.link.as_ref()).map_or(&file.path, |link| &link.shown).clone(),
            before: file.base.map(|base| base.text.clone()),
            after: file.text.to_vec(),
            follows: home.iter().filter(|home| **home != real(file)).cloned().collect(),
        };
        Ok(self.files.iter().filter(|file| file.is_changed()).map(change).collect())
    }
}

/// A constraint in the spelling that 0.13 accepts. The tree has refused those that have none.
pub fn mended(literal: &Literal) -> String {
    let text = literal.text.as_deref().unwrap_or_default();
    constraint::mend(text).unwrap_or_else(|_| text.to_owned())
}
