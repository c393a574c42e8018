//! Works out what a module requires once its override files are applied, by local name.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::reading::Reading;
use crate::{
    model::{
        address::{Name, Source},
        constraint,
        constraint::ConstraintError,
        edit::Fix,
        finding::Finding,
        location::Location,
        rule::Rule,
        words::listed,
    },
    syntax::{
        config::{Entry, Literal, Use, UseKind},
        entry_edits::replace_string,
    },
    tree::{
        file::SourceFile,
        requirement::{Bound, Declared},
    },
};

pub fn invalid_constraint(at: Location, literal: &Literal, cause: Option<ConstraintError>) -> Finding {
    let message = match (&literal.text, cause) {
        (Some(text), Some(cause)) => format!("`{text}` is not a version constraint: {cause}"),
        _ => "a version constraint must be a constant string".to_owned(),
    };
    Finding::new(Rule::InvalidConstraint, at, message, "write it like \"~> 1.2\" or \">= 1.2, < 2.0\", or leave it out")
}

/// `None` for the built-in provider, and for a name that 0.13 rejects, which is reported.
pub fn local_name(text: &str, at: &Location, findings: &mut Vec<Finding>) -> Option<Name> {
    let report = |cause| {
        let message = format!("Terraform 0.13 and later reject the local name `{text}`: {cause}");
        let new = Name::suggest(text);
        let help = format!(
            "rename `{text}` to `{new}` in `required_providers`, `provider` blocks, `provider` arguments and `providers` maps"
        );
        findings.push(Finding::new(Rule::InvalidName, at.clone(), message, help));
    };
    text.parse::<Name>().map_err(report).ok().filter(|name| !name.is_builtin())
}

/// An override changes a resource's provider only through a `provider` argument,
/// and an `import` block counts only if its target has no `resource` block.
fn uses_in_effect(files: &[SourceFile]) -> Vec<(&SourceFile, &Use)> {
    let all = || files.iter().flat_map(|file| file.config.uses.iter().map(move |used| (file, used)));
    let overriding: HashMap<_, _> = all()
        .filter(|(file, used)| file.is_override && used.chosen)
        .map(|(file, used)| ((used.kind, used.resource.as_str()), (file, used)))
        .collect();
    let defined: HashSet<_> = match all().any(|(_, used)| used.kind == UseKind::Import) {
        true => all().filter(|(_, used)| used.kind == UseKind::Resource).map(|(_, used)| &used.resource).collect(),
        false => HashSet::new(),
    };
    all()
        .filter_map(|(file, used)| match used.kind {
            _ if used.resource.is_empty() => Some((file, used)),
            UseKind::Import if defined.contains(&used.resource) => None,
            _ if file.is_override => None,
            kind => Some(overriding.get(&(kind, used.resource.as_str())).copied().unwrap_or((file, used))),
        })
        .collect()
}

impl Reading {
    pub fn read_requirements(&mut self, files: &[SourceFile], tests: &[SourceFile]) {
        for file in files {
            for entry in file.config.entries() {
                self.add_entry(entry, file);
            }
        }
        let blocks = files
            .iter()
            .filter(|file| !file.is_override)
            .flat_map(|file| file.config.requirements.iter().map(|block| file.at(block.region)));
        self.module.flaws.fixable.extend(blocks.skip(1).map(|at| {
            let message = "this is the module's second `required_providers` block, and only 0.12 allowed that";
            Finding::new(Rule::MultipleBlocks, at, message, "run `provup upgrade` to merge them")
        }));

        let tests = tests.iter().flat_map(|file| file.config.uses.iter().map(move |used| (file, used)));
        let configured_by_tests = tests.filter(|(_, used)| used.kind == UseKind::ProviderBlock);
        for (file, used) in uses_in_effect(files).into_iter().chain(configured_by_tests) {
            let at = file.at(used.region);
            if let Some(known) = self.module.requirements.get_mut(used.name.as_str()) {
                known.add_use(used.kind, at);
            } else if let Some(name) = local_name(&used.name, &at, &mut self.findings) {
                self.module.requirements.entry(name).or_default().add_use(used.kind, at);
            }
        }
        for (_, parent, at) in self.module.calls.iter().flat_map(|call| &call.passed_providers) {
            self.module.requirements.entry(parent.clone()).or_default().add_use(UseKind::Passed, at.clone());
        }

        let versions: Vec<_> =
            files.iter().flat_map(|file| file.config.block_versions.iter().map(move |block| (file, block))).collect();
        for (index, (file, block)) in versions.iter().enumerate() {
            let replaced = versions[index + 1..]
                .iter()
                .any(|(later, other)| later.is_override && (&other.name, &other.alias) == (&block.name, &block.alias));
            if let Some(bound) = self.bound(&block.name, &block.version, file, true).filter(|_| !replaced)
                && let Some(requirement) = self.module.requirements.get_mut(block.name.as_str())
            {
                requirement.bounds.push(bound);
            }
        }
    }

    fn add_entry(&mut self, entry: &Entry, file: &SourceFile) {
        let at = file.at(entry.region);
        let bound = entry.version.as_ref().and_then(|version| self.bound(&entry.name, version, file, false));
        let earlier_findings = self.findings.len();
        let declared = entry.source.as_ref().and_then(|source| self.declared(source, file));
        if let Some(key) = &entry.unknown_key {
            let help = "an entry takes only `source`, `version` and `configuration_aliases`";
            self.reject(Finding::new(
                Rule::InvalidSource,
                at.clone(),
                format!("this entry has the unknown key `{key}`"),
                help,
            ));
        }
        let has_invalid_source = self.findings.len() > earlier_findings;
        if let (Some(version), Some(bound)) = (&entry.version, &bound)
            && version.is_number
            && entry.items.is_some()
        {
            let message = "this `version` is a number, not a string";
            let fix = Fix::in_file(&file.id, [replace_string(version, &bound.text)]);
            self.module
                .flaws
                .fixable
                .push(Finding::new(Rule::InvalidConstraint, at.clone(), message, RESPELL_HELP).with_fix(fix));
        }
        let Some(name) = local_name(&entry.name, &at, &mut self.findings) else { return };
        if declared.as_ref().is_some_and(|declared| declared.address.is_builtin()) {
            return;
        }
        let requirement = self.module.requirements.entry(name).or_default();
        let sources: BTreeSet<_> = requirement
            .declared
            .iter()
            .chain(&declared)
            .map(|declared| declared.address.source(self.module.engine).to_string())
            .collect();
        if file.is_override {
            requirement.bounds.clear();
            requirement.is_explicit = false;
        }
        requirement.add_use(UseKind::Entry, at.clone());
        requirement.bounds.extend(bound);
        requirement.has_invalid_source |= has_invalid_source;
        match declared {
            Some(declared) => requirement.declare(declared),
            None => requirement.sourceless.push(at.clone()),
        }
        if sources.len() > 1 && !file.is_override {
            let message = format!("this module gives `{}` two sources: {}", entry.name, listed(sources));
            self.reject(Finding::new(Rule::ConflictingSource, at, message, "remove one of the two entries"));
        }
    }

    fn declared(&mut self, literal: &Literal, file: &SourceFile) -> Option<Declared> {
        let at = file.at(literal.region);
        let message = match literal.text.as_ref().map(|text| (text, text.parse::<Source>())) {
            Some((_, Ok(source))) if source.is_legacy() => return None,
            Some((text, Ok(source))) => {
                return Some(Declared { address: source.on(self.module.engine), spelled: text.clone(), at });
            }
            Some((text, Err(cause))) => format!("`{text}` is not a provider source: {cause}"),
            None => "a provider source must be a constant string".to_owned(),
        };
        self.reject(Finding::new(
            Rule::InvalidSource,
            at,
            message,
            "write it like \"hashicorp/aws\" or \"example.com/acme/demo\"",
        ));
        None
    }

    fn bound(&mut self, name: &str, literal: &Literal, file: &SourceFile, in_provider_block: bool) -> Option<Bound> {
        let at = file.at(literal.region);
        if name == "terraform" {
            let help = "remove it; `required_version` constrains the engine itself";
            self.findings.push(Finding::new(
                Rule::InvalidConstraint,
                at,
                "the built-in provider takes no version constraint",
                help,
            ));
            return None;
        }
        let parse = |text: &str| constraint::fix(text).and_then(|fixed| Ok((fixed.parse()?, fixed)));
        match literal.text.as_deref().map(parse) {
            Some(Ok((constraint, text))) => {
                if let Some(written) = literal.text.as_ref().filter(|written| **written != text) {
                    let message = format!("only 0.12 accepts `{written}`; later versions need `{text}`");
                    let fix = Fix::in_file(&file.id, [replace_string(literal, &text)]);
                    self.module
                        .flaws
                        .fixable
                        .push(Finding::new(Rule::InvalidConstraint, at.clone(), message, RESPELL_HELP).with_fix(fix));
                }
                Some(Bound { text, constraint, at, in_provider_block })
            }
            other => {
                self.reject(invalid_constraint(at, literal, other.and_then(Result::err)));
                None
            }
        }
    }
}

const RESPELL_HELP: &str = "run `provup upgrade` to respell it";
