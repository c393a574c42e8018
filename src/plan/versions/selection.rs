//! The version that `init` would select in each root, and what is worth a warning about it.

use std::collections::BTreeMap;

use crate::{
    model::{
        address::{Address, Name},
        constraint::Constraint,
        engine::PerEngine,
        finding::Finding,
        lookup::Answer,
        package::Place,
        rule::Rule,
        version::Version,
    },
    plan::{
        analysis::{Analysis, Need, RootView},
        sources::resolve::has_release,
    },
    tree::{ModuleId, RootId},
};

pub struct Selection {
    pub root: RootId,
    pub address: Address,
    pub constraint: Constraint,
    pub in_use: Option<Version>,
    /// `None` if no release matches, or the releases are not known.
    pub selected: Option<Version>,
}

/// A constraint that `--pin` adds to a root.
#[derive(Clone)]
pub struct Pin {
    pub address: Address,
    pub text: String,
}

pub type Pins = BTreeMap<ModuleId, BTreeMap<Name, Pin>>;

#[derive(Default)]
pub struct Versions {
    pub selections: Vec<Selection>,
    pub pins: Pins,
    pub findings: Vec<Finding>,
}

/// `will_lock` says whether the roots that have a state are about to get the versions in use locked.
pub fn plan(analysis: &Analysis, pin: bool, will_lock: &PerEngine<bool>) -> Versions {
    let mut versions = Versions::default();
    let mut findings = Vec::new();
    for view in analysis.under_path() {
        for (address, need) in &view.needs {
            let mut constraint = need.constraint.clone();
            if pin && !view.root.is_library && constraint.is_empty() {
                constraint = versions.pin(analysis, view, address, need).unwrap_or_default();
            }
            let selection = versions.select(view, address, need, constraint, will_lock[view.root.engine]);
            versions.selections.push(selection);
        }
        findings.extend(view.relocate(versions.findings.drain(..)));
    }
    Versions { findings, ..versions }
}

impl Versions {
    fn pin(&mut self, analysis: &Analysis, view: &RootView, address: &Address, need: &Need) -> Option<Constraint> {
        let facts = view.facts;
        let newest = || Constraint::default().select(facts.answers.listing(address)?.versions());
        // The root gets an entry for a provider that only its children use, if the name is free there.
        let means_it = |name: &&Name| match analysis.resolution.choice(view.root.module, name) {
            Some(choice) => choice.address == *address,
            None => !view.module.requirements.contains_key(*name),
        };
        let name = need.users.iter().map(|user| user.name).find(means_it);
        let Some((name, version)) = name.zip(view.version_in_use(address).or_else(newest)) else {
            let message = format!("{} was not pinned: no version of it is known", facts.short(address));
            let help = "run again where its registry can be reached, or write the constraint by hand";
            self.findings.push(Finding::new(Rule::Unpinned, need.at().clone(), message, help));
            return None;
        };
        let text = if version.is_prerelease() {
            version.to_string()
        } else {
            format!("~> {}.{}", version.major(), version.minor())
        };
        self.pins
            .entry(view.root.module)
            .or_default()
            .insert(name.clone(), Pin { address: address.clone(), text: text.clone() });
        text.parse().ok()
    }

    fn select(
        &mut self,
        view: &RootView,
        address: &Address,
        need: &Need,
        constraint: Constraint,
        will_lock: bool,
    ) -> Selection {
        let facts = view.facts;
        let source = facts.short(address);
        let at = need.constrained_at();
        let mut warn = |rule, message: String, help: String| {
            self.findings.push(Finding::new(rule, at.clone(), message, help).into_warning())
        };
        let answer = facts.answers.get(address);
        let listed = facts.answers.listing(address).and_then(|listing| constraint.select(listing.versions()));
        let on_disk = facts.newest_local(Some(view.root), address, &constraint, |place| {
            !address.host.is_public() || place < Place::Old
        });
        let newest_allowed = if address.host.is_public() { listed.max(on_disk) } else { on_disk.or(listed) };
        if on_disk.is_some() || facts.is_overridden(address) {
            // A plugin or a mirror serves it, whatever the registry says.
        } else if *answer == Answer::NotFound {
            let help = "correct the source with --map or --move; a provider that a mirror serves needs nothing";
            warn(Rule::UnknownProvider, facts.not_found_message(address), help.to_owned());
        } else if !constraint.allows_any_from(&Version::new(0, 0, 0)) {
            let message = format!("no version of {source} can meet all of {}", need.describe_bounds());
            warn(Rule::NoMatchingRelease, message, "change one of the constraints".to_owned());
        } else if !constraint.is_empty()
            && !has_release(facts, address, &constraint)
            && facts.answers.failure(address).is_none()
            && facts.answers.age(address).is_none()
        {
            let range = facts
                .answers
                .listing(address)
                .and_then(|listing| listing.releases.first().zip(listing.releases.last()));
            let help = match range {
                Some((first, last)) => format!("change the constraint; its releases run from {} to {}", first.version, last.version),
                None => "change the constraint; the catalogue's estimate is that such old releases were never published there".to_owned(),
            };
            warn(Rule::NoMatchingRelease, format!("no release of {source} meets `{constraint}`"), help);
        }
        let held = if will_lock && view.root.has_state() { view.version_in_use(address) } else { view.locked(address) };
        let selected = held.filter(|held| constraint.allows(held)).or(newest_allowed).cloned();
        let in_use = view.version_in_use(address).cloned();
        if let Some((old, new)) = in_use.as_ref().zip(selected.as_ref()).filter(|(old, new)| new.major() != old.major())
        {
            let message = format!("`init` will now select {source} {new}, a major jump from the {old} in use");
            let pin = if constraint.is_empty() { ", which --pin does" } else { "" };
            warn(
                Rule::MajorJump,
                message,
                format!("to stay, constrain it to \"~> {}.{}\"{pin}", old.major(), old.minor()),
            );
        }
        Selection { root: view.root.id, address: address.clone(), constraint, in_use, selected }
    }
}
