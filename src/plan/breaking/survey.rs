//! Runs the fixer over every module that the moves touch, one module at a time, and turns the result into findings.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{
    fixer,
    fixer::{AllowedFixes, Fixed, Task},
    ledger::{Entry, Key},
    provider_upgrade::ProviderUpgrade,
    upgrades::{Knowledge, RootUpgrade, Versions},
    wording,
};
use crate::{
    meaning::{Model, STACK},
    model::{address::Address, finding::Finding, location::Location, rule::Rule, version::Version},
    plan::edit::{
        editor::Editor,
        open_file::{Edited, OpenFile},
        restriction::Restriction,
    },
    syntax::hcl::layout::Lines,
    tree::{Module, ModuleId, Origin, Role, Root, SourceFile, Tree},
};

pub struct Surveyor<'a> {
    pub tree: &'a Tree,
    pub knowledge: &'a Knowledge,
    pub model: &'a Model<'a>,
    /// The rules that the settings turn off.
    pub off: &'a BTreeSet<Rule>,
}

/// The providers of one module that move, each with its local names.
pub type ModuleUpgrades = BTreeMap<Versions, BTreeSet<String>>;

#[derive(Default)]
pub struct Surveyed {
    /// Each with whether it was fixed.
    pub findings: Vec<(Finding, bool)>,
    /// What a person has to do because of a fix.
    pub follow_ups: Vec<Finding>,
    pub files: Vec<Edited>,
    /// The lowest version of each provider that takes the new code.
    pub floors: Vec<(Address, Version)>,
}

impl Surveyor<'_> {
    pub fn each(&self, jobs: &[(ModuleId, &ModuleUpgrades)], allowed: AllowedFixes, keeps_text: bool) -> Vec<Surveyed> {
        let survey = |&(module, module_upgrades): &(ModuleId, &ModuleUpgrades)| {
            let surveyed = self.module(module, module_upgrades, allowed, None);
            if keeps_text { surveyed } else { Surveyed { files: Vec::new(), ..surveyed } }
        };
        jobs.par_iter().map(survey).collect()
    }

    /// With `held`, nothing is changed, for that reason.
    pub fn module(
        &self,
        id: ModuleId,
        module_upgrades: &ModuleUpgrades,
        allowed: AllowedFixes,
        held: Option<Restriction>,
    ) -> Surveyed {
        stacker::maybe_grow(STACK, STACK, || self.on_this_stack(id, module_upgrades, allowed, held))
    }

    fn on_this_stack(
        &self,
        id: ModuleId,
        module_upgrades: &ModuleUpgrades,
        allowed: AllowedFixes,
        held: Option<Restriction>,
    ) -> Surveyed {
        let module = &self.tree[id];
        let read = self.model.read_code(id);
        let restriction = |file: &SourceFile| Restriction::stricter(Restriction::of(module, file), held.clone());
        let opened = read.as_ref().map_err(Clone::clone).and_then(|files| Editor::with_blocks(files, restriction));
        let code = match opened {
            Ok(code) => code,
            // The tree has a finding for it.
            Err(_) if module.is_broken() => return Surveyed::default(),
            Err((at, error)) => {
                let finding = Finding::new(
                    Rule::UnreadableFile,
                    at,
                    format!("this file can no longer be read: {error}"),
                    "run again",
                );
                return Surveyed { findings: vec![(finding, false)], ..Surveyed::default() };
            }
        };
        let files: Vec<_> = code.files().iter().filter_map(|file| file.base).collect();
        let upgrades: Vec<_> =
            module_upgrades.iter().map(|(versions, names)| self.upgrade(module, versions, names)).collect();
        let place = |key: &Key| files[key.file].at(Lines::new(&files[key.file].text).region(key.span));
        let is_silenced = |key: &Key| {
            let is_not_ours = key.rule == Rule::DeprecatedUse && files[key.file].origin != Origin::Own;
            // A place takes a pass over its file, so it is worked out only if a comment names the rule.
            let is_named =
                module.flaws.ignores.iter().any(|(_, ignore)| ignore.rules.iter().any(|id| id == key.rule.id()));
            is_not_ours || self.off.contains(&key.rule) || (is_named && module.ignores(key.rule, &place(key)))
        };
        let Fixed { editor, ledger, floors } = fixer::fix(&Task {
            code: &code,
            overrides: files.partition_point(|file| !file.is_override),
            upgrades: &upgrades,
            allowed,
            takes_imports: self.takes_imports(id, &code),
            is_silenced: &is_silenced,
        });

        let mut surveyed = Surveyed::default();
        let mut lines: Vec<_> = files.iter().map(|file| Lines::new(&file.text)).collect();
        for (key, entry) in ledger.0 {
            let at = files[key.file].at(lines[key.file].region(key.span));
            if let Some(follow_up) = entry.follow_up.as_ref().filter(|_| entry.is_fixed) {
                surveyed.follow_ups.push(Finding::new(
                    Rule::StateStep,
                    at.clone(),
                    format!("{}, and its fix changes an address", entry.words.message),
                    follow_up,
                ));
            }
            let mut finding = finding(at, key.rule, &entry);
            if files[key.file].origin.is_remote() {
                finding.help = wording::help_in_remote_module(&entry, key.rule);
            }
            surveyed.findings.push((finding, entry.is_fixed));
        }
        surveyed.files = editor.files().iter().filter_map(OpenFile::edited).collect();
        let addresses: Vec<_> = module_upgrades.keys().map(|versions| &versions.address).collect();
        surveyed.floors = floors.into_iter().map(|(number, floor)| (addresses[number].clone(), floor)).collect();
        surveyed
    }

    fn upgrade<'c>(
        &'c self,
        module: &Module,
        versions: &'c Versions,
        names: &'c BTreeSet<String>,
    ) -> ProviderUpgrade<'c> {
        let Versions { address, from, oldest, ahead, to } = versions;
        let schema = |version| self.knowledge.schema(address, version)?.as_ref().ok();
        ProviderUpgrade {
            source: address.source(module.engine).to_string(),
            names: names.iter().map(String::as_str).collect(),
            from: from.as_ref(),
            oldest,
            ahead: ahead.as_ref(),
            to,
            rows: self.knowledge.recipes.get(address).map_or(&[], Vec::as_slice),
            old: from.as_ref().and_then(schema),
            new: schema(to),
        }
    }

    /// `import` blocks take references and `for_each` from 1.7 on. They belong in a root, and a module that nothing here
    /// calls may still be one that others do, unless something shows that it is run.
    fn takes_imports(&self, id: ModuleId, code: &Editor) -> bool {
        let module = &self.tree[id];
        let has_provider = code.parsed().iter().flat_map(|file| &file.items).any(|item| item.name == "provider");
        let is_run = |root: &Root| has_provider || root.has_state() || root.lock.is_some();
        let is_root = self
            .tree
            .root_in(id)
            .is_some_and(|root| root.role == Role::Root && !root.is_library && root.dir == module.dir && is_run(root));
        is_root && module.core_constraints.iter().all(|(constraint, _)| constraint.allows_any_from(1, 7))
    }
}

fn finding(at: Location, rule: Rule, entry: &Entry) -> Finding {
    let finding =
        Finding { safety: entry.safety, ..Finding::new(rule, at, &entry.words.message, wording::help(entry, rule)) };
    if entry.can_replace && rule == Rule::ChangedDefault { finding.into_error() } else { finding }
}

/// A finding for each schema that could not be had, at each root's first mention of the provider.
pub fn unchecked(tree: &Tree, knowledge: &Knowledge, upgrades: &[RootUpgrade]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for RootUpgrade { root, versions: Versions { address, from, to, .. }, users, .. } in upgrades {
        let why = |version| knowledge.schema(address, version)?.as_ref().err();
        let has_recipes = knowledge.recipes.get(address).is_some_and(|rows| !rows.is_empty());
        let source = address.source(tree[*root].engine);
        let message = match (why(to), from.as_ref().and_then(|from| Some((from, why(from)?)))) {
            (Some(why), _) if has_recipes => {
                format!("only recipes were applied, since there is no schema of {source} {to}: {why}")
            }
            (Some(why), _) => {
                format!("nothing was checked, since {source} has no recipes and there is no schema of {to}: {why}")
            }
            (None, Some((from, why))) => {
                format!(
                    "values that are not written out were not checked for a new type, since there is no schema of {source} {from}: {why}"
                )
            }
            (None, None) => continue,
        };
        let (module, name) = &users[0];
        let at = tree[*module]
            .requirements
            .iter()
            .find(|(known, _)| known.as_str() == name)
            .map(|(_, requirement)| requirement.at().clone());
        let help =
            "a schema takes the engine and the provider's package, once; name them with --engine-path and --from DIR";
        findings.push(Finding::new(Rule::NotChecked, at, message, help));
    }
    findings
}
