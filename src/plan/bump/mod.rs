//! Raises constraints across the tree, and the lock files with them.

mod raise;
mod targets;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
};

use self::targets::Party;
use super::{
    Facts, advice,
    analysis::{Analysis, Need, RootView},
    change::Change,
    filter::ProviderFilter,
    lock,
    lock::Locks,
    supply,
    supply::{Demand, Refusal, Supply},
};
use crate::{
    model::{
        address::Address,
        constraint::Constraint,
        edit::{Edit, Span, splice},
        finding::Finding,
        location::Location,
        platform::Platform,
        rule::{Rule, Severity},
        version::Version,
        words::{count, listed},
    },
    syntax::{
        config::Config,
        hcl::{align, node::Dialect, value},
        lock_file::{LockFile, Locked},
    },
    tree::{Access, Bound, ModuleId, SourceFile},
};

pub struct Options {
    pub filter: ProviderFilter,
    pub to: Option<Version>,
    pub major: bool,
    pub platforms: Vec<Platform>,
    pub allowed_versions: BTreeMap<Address, Constraint>,
    /// The directories of the roots under PATH, if the tree holds others too.
    pub roots: Option<BTreeSet<PathBuf>>,
}

impl Options {
    fn covers(&self, view: &RootView) -> bool {
        self.roots.as_ref().is_none_or(|roots| roots.contains(&view.module.dir))
    }
}

pub struct Step {
    pub root: ModuleId,
    pub address: Address,
    pub from: Option<Version>,
    pub to: Option<Version>,
    /// Why it does not get the newest release.
    pub reason: Option<String>,
}

#[derive(Default)]
pub struct Bump {
    pub steps: Vec<Step>,
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
}

type SiteId = usize;

/// A constraint as it stands in one file, however many modules link to that.
struct Site<'a> {
    module: ModuleId,
    bound: &'a Bound,
    literal: Option<(&'a SourceFile, Span)>,
    /// Why it cannot be changed, as the words that go before its module.
    frozen: Option<&'static str>,
}

impl<'a> Site<'a> {
    fn new(facts: Facts<'a>, module: ModuleId, bound: &'a Bound) -> Self {
        let file = facts.tree[module].files.iter().find(|file| file.path == bound.at.path);
        let span = file.and_then(|file| {
            let mut literals = file
                .config
                .entries()
                .filter_map(|entry| entry.version.as_ref())
                .chain(file.config.block_versions.iter().map(|block| &block.version));
            literals.find(|literal| Some(literal.region) == bound.at.region).map(|literal| literal.span)
        });
        let frozen = match file.map(|file| (file.access, file.link.as_ref().is_some_and(|link| link.leaves_scope))) {
            None => Some("what Terragrunt generates in"),
            Some((Access::Downloaded, _)) => Some("the downloaded module"),
            Some((Access::Excluded, _)) => Some("the excluded module"),
            Some((Access::Outside, _) | (_, true)) => Some("code from outside PATH and its repository in"),
            Some((Access::Editable, false)) => facts.tree[module].is_broken.then_some("the unreadable module"),
        };
        Self { module, bound, literal: file.zip(span), frozen }
    }
}

struct Planner<'p, 'a> {
    supply: Supply<'a>,
    options: &'p Options,
    bump: Bump,
    edits: BTreeMap<PathBuf, (&'a SourceFile, Vec<Edit>)>,
    locks: BTreeMap<ModuleId, LockFile>,
}

pub fn plan<'a>(analysis: &Analysis<'a>, supply: Supply<'a>, options: &Options) -> Bump {
    let (facts, tree) = (analysis.facts, analysis.facts.tree);
    let needs: Vec<_> =
        analysis.roots.iter().map(|view| (view, supply::needs_today(analysis, view, &mut Vec::new()))).collect();
    let mut users = BTreeMap::<&Address, Vec<_>>::new();
    for (view, needs) in &needs {
        needs.iter().for_each(|(address, need)| users.entry(address).or_default().push((*view, need)));
    }
    let mut planner =
        Planner { supply, options, bump: Bump::default(), edits: BTreeMap::new(), locks: BTreeMap::new() };
    for (address, users) in users {
        let is_named =
            |need: &Need| need.users.iter().any(|user| options.filter.matches(user.1, address, facts.engine()));
        if users.iter().any(|(view, need)| options.covers(view) && is_named(need)) {
            planner.provider(address, &users);
        }
    }

    let Planner { mut bump, edits, locks, .. } = planner;
    for (file, (source, edits)) in edits {
        let after = splice(&source.text, edits).map(|after| {
            align::preserve(&source.text, &after).filter(|_| source.dialect == Dialect::Native).unwrap_or(after)
        });
        match after.filter(|after| Config::parse(after, source.dialect).is_ok()) {
            Some(after) => bump.changes.push(Change {
                path: tree.shown(&file),
                file,
                before: Some(source.text.clone()),
                after,
                follows: Vec::new(),
            }),
            None => {
                let finding = Finding::new(
                    Rule::CannotRewrite,
                    Location::whole(source.path.clone()),
                    "this file cannot be rewritten safely",
                    "raise its constraints by hand",
                );
                return Bump { findings: vec![finding], ..Bump::default() };
            }
        }
    }
    let chosen = analysis.roots.iter().filter(|view| !bump.changes.is_empty() && options.covers(view));
    bump.findings.extend(advice::not_downloaded(
        tree,
        chosen,
        "a remote module is not downloaded, so any cap that it puts on a provider was not seen",
    ));
    // A lock file follows its code, so that a run that stops half-way can be run again.
    let mut written = Locks::default();
    let code: Vec<_> = bump.changes.iter().map(|change| change.file.clone()).collect();
    for (view, file) in analysis.roots.iter().filter_map(|view| Some((view, locks.get(&view.id)?))) {
        let files = view.closure.iter().flat_map(|&id| tree[id].files.iter().map(move |file| tree[id].real_path(file)));
        let (mut file, needed) = (file.clone(), supply::demands(analysis, view, &mut Vec::new()));
        // `init -lockfile=readonly` refuses an entry that nothing needs.
        if tree.is_complete(view.id, &view.closure) {
            let is_needed = |old: &Address| {
                needed.iter().any(|demand| {
                    demand.address == *old
                        || (demand.address == old.rehosted(tree.engine)
                            && !locks[&view.id].providers.contains_key(&demand.address))
                })
            };
            file.providers.retain(|old, _| is_needed(old));
        }
        written.write(tree, view, file);
        let follows: Vec<_> = files.filter(|file| code.binary_search(file).is_ok()).collect();
        bump.changes.extend(written.changes.pop().map(|change| Change { follows, ..change }));
    }
    bump.changes.sort_by(|a, b| a.path.cmp(&b.path));
    bump.changes.dedup_by(|a, b| a.file == b.file && a.after == b.after);
    bump
}

impl<'a> Planner<'_, 'a> {
    fn provider(&mut self, address: &Address, users: &[(&RootView<'a>, &Need<'a>)]) {
        let facts = self.supply.facts;
        let (mut sites, mut ids, mut parties) = (Vec::new(), HashMap::new(), Vec::new());
        for &(view, need) in users {
            let bounds = need
                .users
                .iter()
                .flat_map(|user| user.2.bounds.iter().map(move |bound| Site::new(facts, user.0, bound)));
            let own = bounds.map(|site| {
                let place = site.literal.map(|(file, span)| (facts.tree[site.module].real_path(file), span.start));
                *ids.entry(place.ok_or((site.module, site.bound.text.as_str()))).or_insert_with(|| {
                    sites.push(site);
                    sites.len() - 1
                })
            });
            let mut party = Party::new(facts, address, view, need, own.collect(), self.options);
            party.heed_limits(facts, address, &sites, self.options);
            if !view.is_readable(facts.tree) {
                party.restrict(|_| false, || "a file of the root is unreadable or invalid".to_owned());
            }
            parties.push(party);
        }
        // A root whose lock file cannot follow stays where it is, which may hold back others.
        let (texts, entries) = loop {
            let texts = targets::settle(&mut parties, &sites);
            let (mut entries, mut is_held) = (Vec::new(), false);
            for party in parties.iter_mut().filter(|party| party.is_moving() && party.view.root.lock.is_some()) {
                let text = |&id: &SiteId| texts.get(&id).unwrap_or(&sites[id].bound.text).parse::<Constraint>().ok();
                let demand = Demand {
                    constraint: party.sites.iter().filter_map(text).collect::<Vec<_>>().iter().collect(),
                    ..Demand::of(party.view, address, party.need)
                };
                match party.target().map(|target| self.lock_entry(party, &demand, target)) {
                    Some(Ok(entry)) => entries.extend(entry.map(|entry| (party.view, entry))),
                    // A package is on its way, and planning will run again.
                    Some(Err(refusal)) if refusal.is_empty() => {}
                    Some(Err(refusal)) if refusal.iter().all(|finding| finding.rule == Rule::NoMatchingRelease) => {
                        let lacking = party.target().cloned();
                        is_held |= party.restrict(
                            |version| Some(version) != lacking.as_ref(),
                            || format!("for its lock file, {}", refusal[0].message),
                        );
                    }
                    Some(Err(refusal)) => {
                        is_held |= party.restrict(|_| false, || "its lock file could not follow".to_owned());
                        self.bump.findings.extend(refusal);
                    }
                    None => {}
                }
            }
            if !is_held {
                break (texts, entries);
            }
        };
        for (view, (entry, warning)) in entries {
            self.locks
                .entry(view.id)
                .or_insert_with(|| view.root.lock_file().cloned().unwrap_or_default())
                .providers
                .insert(address.clone(), entry);
            self.bump.findings.extend(warning);
        }
        for (site, text) in texts.iter().map(|(&id, text)| (&sites[id], text)) {
            if let Some((file, span)) = site.literal {
                self.edits
                    .entry(facts.tree[site.module].real_path(file))
                    .or_insert((file, Vec::new()))
                    .1
                    .push(Edit::replace(span, value::quoted(text)));
            }
        }
        parties.iter().filter(|party| party.is_chosen).for_each(|party| self.record(address, party));
    }

    fn record(&mut self, address: &Address, party: &Party) {
        let to = party.target().filter(|_| party.is_moving() || party.is_settled).cloned();
        if let Some(reason) = &party.reason {
            let stays = to.as_ref().map(|version| format!(" at {version}")).unwrap_or_default();
            let message = format!("{} stays{stays}: {reason}", self.supply.facts.short(address));
            let finding = Finding::new(
                Rule::LeftBehind,
                party.need.constrained_at().clone(),
                message,
                "change what holds it by hand, or leave the provider where it is",
            );
            let misses_request = self.options.to.is_some() && to < self.options.to;
            self.bump.findings.push(Finding {
                severity: if misses_request { Severity::Error } else { Severity::Warning },
                ..finding
            });
        }
        let reason = party.reason.clone().or(party.next_major.as_ref().map(|newest| format!("{newest} needs --major")));
        self.bump.steps.push(Step {
            root: party.view.id,
            address: address.clone(),
            from: party.current.clone().filter(|_| party.is_settled),
            to,
            reason,
        });
    }

    /// The root's new entry, if it needs one, for the configured platforms and all that the old one had.
    fn lock_entry(
        &self,
        party: &Party,
        demand: &Demand,
        target: &Version,
    ) -> Result<Option<(Locked, Option<Finding>)>, Refusal> {
        let (supply, old) = (self.supply, demand.locked().filter(|(_, is_own)| *is_own).map(|(locked, _)| locked));
        if let Some(old) = old.filter(|old| old.version == *target) {
            let constraints = Some(demand.constraint.to_string());
            return Ok(
                (demand.constraint != party.need.constraint).then(|| (Locked { constraints, ..old.clone() }, None))
            );
        }
        let before = Demand { constraint: party.need.constraint.clone(), ..demand.clone() };
        let (had, unknown) = match old {
            Some(old) => supply
                .locked_platforms(&before, &old.version, &old.hashes, &self.options.platforms)
                .ok_or_else(Vec::new)?,
            None => (Vec::new(), 0),
        };
        let mut platforms: BTreeSet<_> = had.into_iter().chain(self.options.platforms.iter().cloned()).collect();
        if platforms.is_empty() {
            platforms.insert(Platform::current());
        }
        let platforms: Vec<_> = platforms.into_iter().collect();
        let warning = (unknown > 0).then(|| {
            let message = format!(
                "{} of {} in the old lock file belonged to no package that could be found, so a platform may be lost; the new one has {}",
                count(unknown, "h1: checksum"),
                supply.facts.short(&demand.address),
                listed(&platforms)
            );
            Finding::new(Rule::LockPlatforms, demand.locked_at(), message, "set `platforms` in provup.toml, and run `provup lock`").into_warning()
        });
        Ok(Some((lock::entry(demand, supply.deliver(demand, target.clone(), &platforms)?), warning)))
    }
}
