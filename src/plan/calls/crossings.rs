//! Takes each site to another release with `plan::crossing`: which releases lie on the way, and which recipes count.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    published::{Published, Unknown},
    remote_call,
    remote_call::RemoteCall,
    sites::{Site, SiteId, Sites},
};
use crate::{
    meaning::release::Release,
    model::{
        edit::{Edit, Safety, splice},
        finding::Finding,
        module_address::Subdir,
        module_release::ModuleRelease,
        rule::Rule,
    },
    plan::{
        crossing,
        crossing::{Crosser, Job, Rewrite, Stage},
        edit::change::Change,
    },
    syntax::recipe::{ModuleRecipes, Row},
    tree::Tree,
};

/// Each crossing is worked out once.
pub struct Crossings<'a> {
    sites: &'a Sites<'a>,
    published: &'a Published,
    crosser: &'a Crosser<'a>,
    known: RefCell<BTreeMap<Target, Rc<[Finding]>>>,
}

type Target = (SiteId, ModuleRelease);

/// A site, its new release, and the text that names that.
pub type Raise = (SiteId, ModuleRelease, String);

#[derive(Default)]
pub struct Written {
    pub changes: Vec<Change>,
    pub fixed: Vec<Finding>,
}

const NO_RECIPES: &ModuleRecipes = &ModuleRecipes { rows: Vec::new(), lowest: Vec::new() };

/// Whether a finding goes with the fixes that are `allowed`.
pub fn is_fixed(finding: &Finding, allowed: Option<Safety>) -> bool {
    finding.safety.is_some() && finding.safety <= allowed
}

fn unreadable() -> Unknown {
    Unknown::because("a file of its caller cannot be read", "`provup check` names the file")
}

/// Today's release, the last of each major version on the way, and the target.
fn way<'r>(
    onwards: &[&'r ModuleRelease],
    current: &'r ModuleRelease,
    target: &'r ModuleRelease,
) -> Vec<&'r ModuleRelease> {
    let majors = onwards.chunk_by(|a, b| a.version.major() == b.version.major()).filter_map(<[_]>::last).copied();
    let is_between =
        |it: &&ModuleRelease| (current.version.major() + 1..target.version.major()).contains(&it.version.major());
    [current].into_iter().chain(majors.filter(is_between)).chain([target]).collect()
}

impl<'a> Crossings<'a> {
    pub fn new(sites: &'a Sites<'a>, published: &'a Published, crosser: &'a Crosser<'a>) -> Self {
        Self { sites, published, crosser, known: RefCell::default() }
    }

    /// All that `target` changes for the calls of a site.
    pub fn findings(&self, id: SiteId, target: &ModuleRelease) -> Result<Rc<[Finding]>, Unknown> {
        let key = (id, target.clone());
        if let Some(known) = self.known.borrow().get(&key) {
            return Ok(known.clone());
        }
        let (site, mut findings) = (&self.sites.list[id], Vec::new());
        let jobs = self.jobs(site, target)?;
        if !jobs.is_empty() {
            findings = self.invalid_recipes(site.first(), target)?;
        }
        for job in jobs {
            findings.extend(self.crosser.assess(&job).ok_or_else(unreadable)?);
        }
        Ok(self.known.borrow_mut().entry(key).or_insert(findings.into()).clone())
    }

    /// For a release that lacks the directory which a call names.
    pub fn gone(&self, call: &RemoteCall, target: &ModuleRelease) -> Result<Option<Finding>, Unknown> {
        let subdir = call.request.source.subdir().to_string();
        let notes = self.published.notes(call, target)?.filter(|notes| !notes.has_module);
        let Some(notes) = notes.filter(|_| matches!(self.published.release(call, target), Ok(None))) else {
            return Ok(None);
        };
        let name = |path: &'_ str| path.rsplit('/').next().unwrap_or_default().to_owned();
        let names: Vec<_> = notes.siblings.iter().map(|path| name(path)).collect();
        let successor = crossing::most_alike(&name(&subdir), names.iter().map(String::as_str));
        let help = [
            successor.map(|name| format!("its likely successor is `{name}`")),
            Some("change the `source` by hand, or leave the module where it is".to_owned()),
            notes
                .guide(target.version.major())
                .map(|path| format!("its upgrade guide is {path} in {}", target.version)),
        ];
        let message = format!("{} {} no longer has the submodule `{subdir}`", call.module(), target.version);
        let help = help.into_iter().flatten().collect::<Vec<_>>().join("\n");
        Ok(Some(Finding::new(Rule::ModuleInterface, call.at.clone(), message, help)))
    }

    /// One for each module that the site names, from the oldest release that any root runs.
    fn jobs(&self, site: &Site, target: &ModuleRelease) -> Result<Vec<Job<'a>>, Unknown> {
        let mut by_module = BTreeMap::<_, Vec<_>>::new();
        for call in site.uses().filter(|call| !call.is_in_test()) {
            by_module.entry(call.module()).or_default().push((self.published.list(call)?.0, call));
        }
        let mut jobs = Vec::new();
        for (module, mut uses) in by_module {
            uses.sort_by(|a, b| a.0.cmp(&b.0));
            let (current, first) = uses[0].clone();
            let mut seen = BTreeSet::new();
            uses.retain(|(_, call)| seen.insert((call.caller, call.name)));
            let call = |(_, call): (_, &RemoteCall)| crossing::Call {
                caller: call.caller,
                name: call.name.map(String::from),
                root: call.view.root.id,
                at: call.at.clone(),
            };
            let pin = site.pin().ok().map(|pin| (pin.file.clone(), pin.span));
            if current < *target {
                let stages = self.stages(first, &current, target)?;
                jobs.push(Job { module, calls: uses.into_iter().map(call).collect(), pin, stages });
            }
        }
        Ok(jobs)
    }

    fn shipped(&self, call: &RemoteCall, release: &ModuleRelease) -> Result<&'a ModuleRecipes, Unknown> {
        Ok(self.published.notes(call, release)?.map_or(NO_RECIPES, |notes| &notes.recipes))
    }

    /// For the shipped recipes of the major versions on the way that cannot be read, and that `target` does not correct.
    fn invalid_recipes(&self, call: &RemoteCall, target: &ModuleRelease) -> Result<Vec<Finding>, Unknown> {
        let (current, releases) = self.published.list(call)?;
        let (newest, mut findings) = (self.shipped(call, target)?, Vec::new());
        for release in way(&remote_call::onwards(releases, &current), &current, target).into_iter().skip(1) {
            let counts = |major: u64| {
                (current.version.major() + 1..=release.version.major()).contains(&major)
                    && (release == target || newest.rows.iter().all(|row| row.major() != major))
            };
            let all = self.published.notes(call, release)?.into_iter().flat_map(|notes| &notes.invalid_recipes);
            for (_, why) in all.filter(|(major, _)| counts(major.unwrap_or(release.version.major()))) {
                let message = format!("{} {} has a recipe that is not valid: {why}", call.module(), release.version);
                let help = "tell its publisher. --force raises the call without that recipe";
                findings.push(Finding::new(Rule::UnreadableFile, call.at.clone(), message, help));
            }
        }
        Ok(findings)
    }

    /// The last of `releases` before a major version, and the first of that.
    fn boundary(
        &self,
        call: &RemoteCall,
        releases: &[&ModuleRelease],
        major: u64,
    ) -> Result<Option<(&'a Release, &'a Release)>, Unknown> {
        let start = releases.partition_point(|release| release.version.major() < major);
        let Some([last, first]) = releases.get(start.saturating_sub(1)..=start) else { return Ok(None) };
        match [last, first].map(|release| self.published.release(call, release)) {
            [Err(Unknown::Pending), _] | [_, Err(Unknown::Pending)] => Err(Unknown::Pending),
            [Ok(Some(last)), Ok(Some(first))] => Ok(Some((last.declarations, first.declarations))),
            _ => Ok(None),
        }
    }

    fn stages(
        &self,
        call: &RemoteCall,
        current: &ModuleRelease,
        target: &ModuleRelease,
    ) -> Result<Vec<Stage<'a>>, Unknown> {
        let published = self.published;
        let onwards = remote_call::onwards(published.list(call)?.1, current);
        let way = way(&onwards, current, target);
        // All are asked for before any is waited for.
        let loaded: Vec<_> = way.iter().map(|release| published.release(call, release)).collect();
        let mut stages = Vec::<Stage>::new();
        for (release, loaded) in way.into_iter().zip(loaded) {
            let is_needed = release == current || release == target;
            let (code, subdir): (&Release, Subdir) = match loaded {
                Ok(Some(it)) => (it.declarations, it.subdir),
                Err(Unknown::Because { .. }) | Ok(None) if !is_needed => continue,
                Ok(None) => {
                    let cause = format!("{} lacks the module, or is not valid", release.version);
                    return Err(Unknown::because(cause, "change the call by hand, or leave the module where it is"));
                }
                Err(unknown) => return Err(unknown),
            };
            let mut rows = Vec::<Row>::new();
            if let Some(before) = stages.last() {
                let (own, newest) = (self.shipped(call, release)?, self.shipped(call, target)?);
                let is_outdated = |row: &&Row| newest.rows.iter().any(|it| it.major() == row.major());
                let all = published
                    .recipes(call)?
                    .rows
                    .iter()
                    .chain(&newest.rows)
                    .chain(own.rows.iter().filter(|it| !is_outdated(it)));
                let counts = |row: &&Row| {
                    before.version < row.since
                        && row.since <= release.version
                        && row.is_about(before.subdir.in_recipes())
                };
                rows.extend(all.filter(counts).cloned());
                rows.sort_by_key(Row::major);
            }
            let guide = published.notes(call, release)?.and_then(|notes| notes.guide(release.version.major()));
            let is_major = stages.last().is_some_and(|before| before.version.major() < release.version.major());
            let has_lost_names = |before: &Stage| {
                let (old, new) = (before.release.code(), code.code());
                old.variable_names().any(|it| !new.has_variable(it)) || old.output_names().any(|it| !new.has_output(it))
            };
            let is_wanted = is_major && stages.last().is_some_and(has_lost_names);
            let boundary = if is_wanted { self.boundary(call, &onwards, release.version.major())? } else { None };
            stages.push(Stage {
                version: release.version.clone(),
                release: code,
                boundary,
                subdir,
                rows,
                guide: guide.filter(|_| is_major).cloned(),
            });
        }
        Ok(stages)
    }

    /// `None` if the fixes of one site stand in the way of those of another, whose findings then say so.
    pub fn write(&self, tree: &Tree, raises: &[Raise], allowed: Option<Safety>) -> Option<Written> {
        let (mut rewrite, mut fixed) = (Rewrite::default(), Vec::new());
        let is_unfit = |it: &Finding| it.rule == Rule::ModuleInterface && it.safety.is_none();
        for (id, release, text) in raises {
            let known = self.known.borrow().get(&(*id, release.clone())).cloned().unwrap_or_default();
            let site = &self.sites.list[*id];
            let has_fixes = known.iter().any(|finding| is_fixed(finding, allowed));
            for job in has_fixes.then(|| self.jobs(site, release).ok()).flatten().unwrap_or_default() {
                let clash = || {
                    let message = format!("the fixes for {} and for another call change the same text", job.module);
                    vec![Finding::new(
                        Rule::ModuleInterface,
                        site.first().at.clone(),
                        message,
                        "raise one of them first, with --module",
                    )]
                };
                let findings = self.crosser.fix(&job, text, allowed, &mut rewrite).unwrap_or_else(clash);
                if findings.iter().any(is_unfit) && known.iter().all(|it| !it.is_error() || is_fixed(it, allowed)) {
                    self.known.borrow_mut().insert((*id, release.clone()), findings.into());
                    return None;
                }
                fixed.extend(findings.into_iter().filter(|finding| is_fixed(finding, allowed)));
            }
        }

        let (mut in_rewrite, mut by_file) = (Vec::new(), BTreeMap::<_, (_, Vec<_>)>::new());
        for (pin, text) in raises.iter().filter_map(|(id, _, text)| Some((self.sites.list[*id].pin().ok()?, text))) {
            let edit = Edit::replace(pin.span, text.clone());
            match rewrite.has(&pin.file) {
                true => in_rewrite.push((&pin.file, edit)),
                false => by_file.entry(&pin.file).or_insert((&pin.text, Vec::new())).1.push(edit),
            }
        }
        let mut changes = rewrite.changes(in_rewrite);
        changes.extend(by_file.into_iter().filter_map(|(file, (text, edits))| {
            Some(Change {
                file: file.clone(),
                path: tree.shown(file.path()),
                before: Some(text.to_vec()),
                after: splice(text, edits)?,
            })
        }));
        Some(Written { changes, fixed })
    }
}
