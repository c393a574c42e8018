//! Upgrades one module, or says why it has to stay as it is.

use std::collections::{BTreeMap, HashMap};

use super::{obstacles, rewriter::Rewriter, verify};
use crate::{
    model::{
        address::{Address, Name},
        constraint,
        edit::FileId,
        engine::PerEngine,
        finding::Finding,
        location::Location,
        rule::Rule,
        version::Version,
    },
    plan::{
        analysis::Analysis,
        edit::{
            change::Change,
            editor::Editor,
            generated::HostEdits,
            open_file::OpenFile,
            restriction::{Permission, Restriction},
        },
        facts::known::Facts,
        versions::selection::Pins,
    },
    syntax::{
        config::{BlockVersion, Entry},
        entry_edits::{NewEntry, replace_string},
        hcl::node::Dialect,
    },
    tree::ModuleId,
};

pub struct Request<'a> {
    pub pins: &'a Pins,
    /// The engine version that `required_version` must admit.
    pub target: &'a PerEngine<Option<Version>>,
}

#[derive(Default)]
pub struct Outcome {
    pub changes: Vec<Change>,
    pub host_edits: HostEdits,
    pub findings: Vec<Finding>,
}

impl Outcome {
    pub fn refused(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }
}

/// The source that each resolved name of a module is to have.
pub type Sources = BTreeMap<Name, Address>;

pub fn sources(analysis: &Analysis, request: &Request, id: ModuleId) -> Sources {
    let module = &analysis.tree[id];
    let resolved = module.requirements.iter().filter_map(|(name, requirement)| {
        let address = &analysis.resolution.choice(id, name)?.address;
        let stays = requirement.may_stay_implied && *address == requirement.address_today(name, module.engine);
        (!stays).then_some((name, address))
    });
    let pinned = request.pins.get(&id).into_iter().flatten().map(|(name, pin)| (name, &pin.address));
    resolved.chain(pinned).map(|(name, address)| (name.clone(), address.clone())).collect()
}

/// `pinned` is the module whose pins it gets, and `facts` are those that `sources` were chosen by.
pub fn plan(
    facts: Facts,
    request: &Request,
    id: ModuleId,
    pinned: ModuleId,
    sources: Sources,
    restrictions: &HashMap<FileId, Restriction>,
) -> Outcome {
    let module = &facts.tree[id];
    if module.is_broken() {
        return Outcome::default();
    }
    let pins = request.pins.get(&pinned).into_iter().flatten().filter(|(name, _)| sources.contains_key(*name));
    let pins: BTreeMap<_, _> = pins.map(|(name, pin)| (name.clone(), pin.text.clone())).collect();
    let mut editor = Editor::default();
    for file in &module.text.files {
        // Nothing moves between a module and what a unit lays over it, since other units have only one of the two.
        let may_move =
            module.file_with_requirements().map_or(file.is_in_module(), |block_file| file.goes_with(block_file));
        let restriction = restrictions.get(&file.id).cloned().or((!may_move).then_some(Restriction::Shared));
        editor.open(OpenFile::existing(file).restricted(restriction));
    }
    let is_disputed =
        module.text.free_names.iter().any(|name| restrictions.contains_key(&FileId::new(&module.dir.join(name))));
    let added_terms = pins.iter().map(|(name, text)| (name.to_string(), text.clone())).collect();
    let mut rewriter = Rewriter { facts, module, editor, sources, added_terms, pins, findings: Vec::new() };
    match rewriter.run(request.target[facts.engine].as_ref(), is_disputed) {
        Ok(changes) => match rewriter.editor.host_edits() {
            Ok(host_edits) => Outcome { changes, host_edits, findings: rewriter.findings },
            Err(refusal) => Outcome::refused(vec![rewriter.explain(refusal)]),
        },
        Err(finding) => Outcome::refused(vec![finding]),
    }
}

impl Rewriter<'_> {
    /// `is_disputed` says that others who run its directory would not write the same new file.
    fn run(&mut self, target: Option<&Version>, is_disputed: bool) -> Result<Vec<Change>, Finding> {
        self.warn_of_changed_meanings();
        let respellings: Vec<_> =
            self.module.flaws.fixable.iter().filter_map(|flaw| flaw.fix.as_deref().cloned()).collect();
        self.apply(&respellings)?;
        self.widen_core_versions(target)?;
        let block_file = self.file_with_block();
        if let Some(block_file) = block_file {
            self.merge_into(block_file)?;
        }
        let can_add = block_file.is_none_or(|block_file| self.editor[block_file].permission() == Permission::Full);
        self.move_block_versions(can_add)?;
        for index in 0..self.editor.files().len() {
            self.write_sources(index)?;
            self.write_versions(index, block_file == Some(index))?;
        }
        let missing = self.missing_entries();
        if !missing.is_empty() {
            if let Some(at) = &self.module.text.may_get_entries_from {
                return Err(self.leave_to_a_person(at, "in some runs this may give it entries that are not seen now"));
            }
            if block_file.is_none() && is_disputed {
                return Err(obstacles::disputed_block(self));
            }
            let index = match block_file {
                Some(index) => index,
                None => self.add_empty_block()?,
            };
            if can_add {
                self.unfold_block(index, 0)?;
                self.add_entries(index, &missing)?;
            } else {
                for NewEntry { name, .. } in &missing {
                    self.findings.push(
                        self.editor[index]
                            .not_permitted(&format!("the module needs an entry for `{name}` in this file")),
                    );
                    self.sources.remove(name.as_str());
                    self.pins.remove(name.as_str());
                }
            }
        }
        self.finish()
    }

    /// The file whose block stays: one of the module's own, native, and called `versions` if possible.
    fn file_with_block(&self) -> Option<usize> {
        let with_block = self
            .editor
            .files()
            .iter()
            .enumerate()
            .filter(|(_, file)| !file.is_override && !file.config.requirements.is_empty());
        let rank = |file: &OpenFile| {
            (file.permission() != Permission::Full, file.dialect == Dialect::Json, !file.name.starts_with("versions."))
        };
        with_block.min_by_key(|(_, file)| rank(file)).map(|(index, _)| index)
    }

    /// Adds an empty block to `versions.tf`, or to a new file if that one is not the module's own.
    fn add_empty_block(&mut self) -> Result<usize, Finding> {
        let is_usable = |file: &OpenFile| {
            ["versions.tf", "versions.tofu"].contains(&file.name) && file.permission() == Permission::Full
        };
        let index = match (self.editor.files().iter().position(is_usable), self.module.text.free_names.first()) {
            (Some(index), _) => index,
            (None, Some(name)) => self.editor.open(OpenFile::new_in(self.module, name)),
            (None, None) => {
                let message = "no file of this module can take its `required_providers` block";
                let help = "add an empty one to any of its own files, and run again";
                return Err(Finding::new(
                    Rule::CannotRewrite,
                    Location::whole(self.module.path.clone()),
                    message,
                    help,
                ));
            }
        };
        let file = &self.editor[index];
        if let Some(block) = file.config.terraform_blocks.first() {
            self.edit(index, file.native().unfold(block.value))?;
        }
        let file = &self.editor[index];
        self.edit(index, vec![file.native().add_block(file.config.terraform_blocks.first())])?;
        Ok(index)
    }

    fn missing_entries(&self) -> Vec<NewEntry> {
        let has_entry = |name: &Name| {
            self.editor
                .files()
                .iter()
                .flat_map(|file| file.config.entries())
                .any(|entry| entry.name.eq_ignore_ascii_case(name.as_str()))
        };
        let entry = |(name, address): (&Name, &Address)| NewEntry {
            name: name.to_string(),
            source: Some(self.facts.short(address)),
            version: self.added_terms.get(name.as_str()).cloned(),
        };
        self.sources.iter().filter(|(name, _)| !has_entry(name)).map(entry).collect()
    }

    fn write_sources(&mut self, index: usize) -> Result<(), Finding> {
        for block in 0..self.editor[index].config.requirements.len() {
            let becomes_object = |entry: &Entry| entry.items.is_none() && self.new_source(entry).is_some();
            if self.editor[index].config.requirements[block].entries.iter().any(becomes_object) {
                self.unfold_block(index, block)?;
            }
        }
        let file = &self.editor[index];
        let mut edits = Vec::new();
        let blocks = file.config.requirements.iter();
        for (block, entry) in blocks.flat_map(|block| block.entries.iter().map(move |entry| (block, entry))) {
            let Some(source) = self.new_source(entry).map(|address| self.facts.short(&address)) else { continue };
            edits.extend(match (&entry.source, file.dialect) {
                (Some(old), _) => vec![replace_string(old, &source)],
                (None, Dialect::Native) => file.native().add_source(entry, &source),
                (None, Dialect::Json) => file.json().add_source(block, entry, &source),
            });
        }
        self.edit(index, edits)
    }

    /// Gives the entries that are in effect their extra terms, and quotes a number that now stands in an object.
    fn write_versions(&mut self, index: usize, is_block_file: bool) -> Result<(), Finding> {
        let file = &self.editor[index];
        let mut edits = Vec::new();
        for entry in file.config.entries().filter(|entry| self.module.requirements.contains_key(entry.name.as_str())) {
            let mut text = entry.version.as_ref().map(|version| version.as_text().to_owned()).unwrap_or_default();
            let pin = self.pins.get(entry.name.as_str());
            if let Some(added_terms) = if is_block_file { self.added_terms.get(&entry.name) } else { pin } {
                constraint::append(&mut text, added_terms);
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
        self.edit(index, edits)
    }

    /// Why a provider block's `version` cannot move without changing what some module gets.
    fn reason_to_stay(&self, file: &OpenFile, block: &BlockVersion, can_add: bool) -> Option<&'static str> {
        let overrides = || self.editor.files().iter().filter(|file| file.is_override).map(|file| &file.config);
        let same_block = |other: &BlockVersion| (&other.name, &other.alias) == (&block.name, &block.alias);
        let lacks_terms = |entry: &Entry| {
            let before = entry.version.as_ref().map(|version| version.as_text().to_owned()).unwrap_or_default();
            let mut after = before.clone();
            constraint::append(&mut after, block.version.as_text());
            after != before
        };
        let overriding_entry =
            overrides().flat_map(|config| config.entries()).filter(|entry| entry.name == block.name).last();
        if overrides().flat_map(|config| &config.block_versions).any(same_block)
            || overriding_entry.is_some_and(lacks_terms)
        {
            Some("an override file touches that provider, so moving it would change the constraint in effect")
        } else if file.permission() < Permission::Full || !can_add {
            Some("a file that it would leave or enter is shared with other modules or units, or is not ours to change")
        } else {
            None
        }
    }

    fn move_block_versions(&mut self, can_add: bool) -> Result<(), Finding> {
        for index in 0..self.editor.files().len() {
            let file = &self.editor[index];
            let mut moved = Vec::new();
            for (number, block) in file.config.block_versions.iter().enumerate() {
                if !self.sources.contains_key(block.name.as_str()) {
                    continue;
                }
                let Some(reason) = self.reason_to_stay(file, block, can_add) else {
                    constraint::append(
                        self.added_terms.entry(block.name.clone()).or_default(),
                        block.version.as_text(),
                    );
                    moved.push(number);
                    continue;
                };
                let message = format!("`version` stays in the provider block of `{}`: {reason}", block.name);
                let help = "it still works; move it into `required_providers` by hand to silence the engine's warning";
                self.findings.push(Finding::new(
                    Rule::ProviderBlockVersion,
                    file.location(block.version.span),
                    message,
                    help,
                ));
            }
            let remove = |&number: &usize| match (&file.config.block_versions[number].argument, file.dialect) {
                (argument, Dialect::Native) => file.native().remove_argument(argument),
                (argument, Dialect::Json) => file.json().remove(argument),
            };
            let edits = moved.iter().map(remove).collect();
            self.edit(index, edits)?;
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

    fn finish(&mut self) -> Result<Vec<Change>, Finding> {
        let Some(first) = self.editor.files().iter().position(OpenFile::is_changed) else { return Ok(Vec::new()) };
        self.editor.realign();
        obstacles::refuse_held(self)?;
        verify::intent(self).map_err(|why| self.editor[first].unsafe_to_edit(&why))?;
        Ok(self.editor.direct_changes())
    }
}
