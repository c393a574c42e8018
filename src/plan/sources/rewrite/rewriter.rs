//! One module in the course of its upgrade: its files in the editor, and what they are to say.

use std::collections::BTreeMap;

use crate::{
    model::{
        address::{Address, Name, Source},
        edit::{Edit, Fix},
        finding::Finding,
        location::Location,
        rule::Rule,
        words::listed,
    },
    plan::{
        edit::{
            editor::{Cause, Editor, Refusal},
            restriction::Restriction,
        },
        facts::known::Facts,
    },
    syntax::{config::Entry, entry_edits::NewEntry, hcl::node::Dialect},
    tree::Module,
};

pub struct Rewriter<'a> {
    pub facts: Facts<'a>,
    pub module: &'a Module,
    pub editor: Editor<'a>,
    /// The source that each resolved name is to have.
    pub sources: BTreeMap<Name, Address>,
    pub pins: BTreeMap<Name, String>,
    /// The constraint terms to add to each name's entry.
    pub added_terms: BTreeMap<String, String>,
    pub findings: Vec<Finding>,
}

impl Rewriter<'_> {
    /// The module is upgraded whole or not at all, so a fix that cannot be applied is an error.
    pub fn apply(&mut self, fixes: &[Fix]) -> Result<(), Finding> {
        self.editor.apply(fixes).map_err(|refusal| self.explain(refusal))
    }

    pub fn explain(&self, Refusal { file, cause }: Refusal) -> Finding {
        match (self.editor.file(&file), cause) {
            (_, Cause::Restricted(Restriction::Computed(at))) => {
                self.leave_to_a_person(&at, "Terragrunt computes the text that it goes into")
            }
            (Some(file), Cause::Restricted(_)) => file.not_permitted("the module needs a change in this file"),
            (Some(file), cause) => file.unsafe_to_edit(&cause.to_string()),
            (None, _) => {
                let at = Location::whole(self.facts.tree.shown(file.path()));
                Finding::new(Rule::CannotRewrite, at, "this file cannot be rewritten", "make the change by hand")
            }
        }
    }

    /// The finding for a change that has to be made by hand at `at`.
    pub fn leave_to_a_person(&self, at: &Location, problem: &str) -> Finding {
        let wanted = self.sources.iter().map(|(name, address)| format!("{name} = {}", self.facts.short(address)));
        let help = format!("the module was left as it is; make the change there by hand (sources: {})", listed(wanted));
        Finding::new(
            Rule::TerragruntGenerate,
            at.clone(),
            format!("{} needs a change, but {problem}", self.module.path),
            help,
        )
    }

    pub fn edit(&mut self, file: usize, edits: Vec<Edit>) -> Result<(), Finding> {
        self.apply(&[Fix::in_file(&self.editor[file].id, edits)])
    }

    /// Makes room for new lines in a `required_providers` block.
    pub fn unfold_block(&mut self, file: usize, block: usize) -> Result<(), Finding> {
        if self.editor[file].dialect == Dialect::Native {
            let open = &self.editor[file];
            self.edit(file, open.native().unfold(open.config.requirements[block].parent.value))?;
            let open = &self.editor[file];
            self.edit(file, open.native().unfold(open.config.requirements[block].node.value))?;
        }
        Ok(())
    }

    /// Adds entries to the first block of a file.
    pub fn add_entries(&mut self, file: usize, entries: &[NewEntry]) -> Result<(), Finding> {
        let open = &self.editor[file];
        let edit = match open.dialect {
            Dialect::Native => open.native().add_entries(&open.config.requirements[0], entries),
            Dialect::Json => open.json().add_entries(&open.config.requirements[0], entries),
        };
        self.edit(file, vec![edit])
    }

    /// The source to write into `entry`, if it lacks one or `--move` names the one it has.
    pub fn new_source(&self, entry: &Entry) -> Option<Address> {
        let written = entry.source.as_ref().and_then(|source| source.text.as_ref()?.parse::<Source>().ok());
        match written.filter(|source| !source.is_legacy()).map(|source| source.on(self.facts.engine)) {
            Some(address) => Some(self.facts.after_move(address.clone())).filter(|new| *new != address),
            None => self.sources.get(entry.name.as_str()).cloned(),
        }
    }
}
