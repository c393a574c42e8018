//! Runs the fixer over every module that upgrades touch, one module at a time, and turns the result into findings.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use super::{
    engine_limits::{EngineLimit, Engines},
    fixer,
    fixer::Task,
    ledger::{Entry, Key, Ledger},
    origin_fixes::{OriginChecker, OriginFix, ValueEdit},
    portability::CodeFix,
    provider_upgrade::ProviderUpgrade,
    recorder::AllowedFixes,
    rejected::{Changeable, ValuePlace},
    unused, wording,
};
use crate::{
    meaning::{Model, STACK},
    model::{
        address::Address,
        engine::Engine,
        finding::{Finding, Label},
        location::Location,
        rule::Rule,
        version::Version,
    },
    os::parallel,
    plan::{
        edit::{
            editor::Editor,
            open_file::{Edited, OpenFile},
            restriction::Restriction,
        },
        upgrades::{Knowledge, ModuleUpgrades, RootUpgrade, Versions},
    },
    syntax::{config::Config, error::SyntaxError, hcl::layout::Lines},
    tree::{Module, ModuleId, Origin, Role, RootId, SourceFile, Tree},
};

#[derive(Clone, Copy)]
pub struct Surveyor<'a> {
    pub tree: &'a Tree,
    pub knowledge: &'a Knowledge,
    pub model: &'a Model<'a>,
    /// Only the values that these roots give are judged. With none, those of all roots are.
    pub upgrades: &'a [RootUpgrade],
    /// Gives what is known of the engines that run a module.
    pub engine_limits: &'a (dyn Fn(ModuleId) -> Vec<EngineLimit> + Sync),
    /// The rules that the settings turn off.
    pub off: &'a BTreeSet<Rule>,
}

#[derive(Default)]
pub struct Surveyed {
    /// Each with whether it was fixed.
    pub findings: Vec<(Finding, bool)>,
    /// What a person has to do because of a fix.
    pub follow_ups: Vec<Finding>,
    /// The arguments that are left out, and of which only a plan can tell whether they change.
    pub needs_plan: Vec<Label>,
    pub files: Vec<Edited>,
    pub fixes: Vec<CodeFix>,
    /// The values that change where they are written, which may be outside the module.
    pub value_edits: Vec<ValueEdit>,
    /// The directories of the modules that get those values first, each with the lowest version that takes them.
    pub value_floors: BTreeSet<(PathBuf, Address, Version)>,
    /// What the findings rely on, until it is checked and turned into `value_edits`.
    origin_fixes: Vec<OriginFix>,
    /// The values of the module that other fixes have moved or copied, so that they have no one place any more.
    lost_places: Vec<ValuePlace>,
}

/// For each provider and major version, a model with the inputs of only those roots that get at least so far.
#[derive(Default)]
struct Models<'a> {
    /// The number in `some_roots`, or `None` if all roots do.
    numbers: BTreeMap<(Address, u64), Option<usize>>,
    some_roots: Vec<Model<'a>>,
}

/// How one module is surveyed.
#[derive(Clone, Copy)]
struct Job<'a> {
    id: ModuleId,
    upgrades: &'a ModuleUpgrades,
    allowed: AllowedFixes,
    held: Option<&'a Restriction>,
    changeable: Changeable<'a>,
    /// Whether the fixed text is going to be written.
    keeps_text: bool,
}

impl<'a> Surveyor<'a> {
    /// Surveys modules together, so that a value which they share may change where it is written.
    pub fn each(&self, jobs: &[(ModuleId, &ModuleUpgrades)], allowed: AllowedFixes, keeps_text: bool) -> Vec<Surveyed> {
        let models = self.models();
        let survey = |&(id, upgrades): &(ModuleId, &ModuleUpgrades), disputed: &BTreeSet<ValuePlace>| {
            let surveyed = self.run(
                Job { id, upgrades, allowed, held: None, changeable: Changeable::AllBut(disputed), keeps_text },
                &models,
            );
            if keeps_text { surveyed } else { Surveyed { files: Vec::new(), ..surveyed } }
        };
        let mut disputed = BTreeSet::new();
        let mut all = parallel::map(jobs, |job| survey(job, &disputed));
        let mut checker = OriginChecker::new(self.model);
        loop {
            let edits = checker.edits(&all.iter().flat_map(|surveyed| &surveyed.origin_fixes).collect::<Vec<_>>());
            let known = disputed.len();
            disputed.extend(edits.iter().filter(|(_, edit)| edit.is_none()).map(|(place, _)| place.clone()));
            disputed.extend(all.iter().flat_map(|surveyed| &surveyed.lost_places).cloned());
            if disputed.len() == known {
                let targets =
                    self.upgrades.iter().map(|it| ((it.root, &it.versions.address), &it.versions.to)).collect();
                for (surveyed, (_, upgrades)) in all.iter_mut().zip(jobs) {
                    self.add_value_edits(surveyed, upgrades, &edits, &targets);
                }
                return all;
            }
            parallel::map(all.iter_mut().zip(jobs), |(surveyed, job)| {
                if surveyed.origin_fixes.iter().flat_map(OriginFix::changes).any(|it| disputed.contains(it.place)) {
                    *surveyed = survey(job, &disputed);
                }
            });
        }
    }

    /// One module by itself, and no value is changed where it is written. With `held`, nothing is changed, for that reason.
    pub fn module(
        &self,
        id: ModuleId,
        upgrades: &ModuleUpgrades,
        allowed: AllowedFixes,
        held: Option<Restriction>,
    ) -> Surveyed {
        self.run(
            Job { id, upgrades, allowed, held: held.as_ref(), changeable: Changeable::Nothing, keeps_text: false },
            &self.models(),
        )
    }

    fn models(&self) -> Models<'a> {
        let key =
            |upgrade: &RootUpgrade| (upgrade.versions.address.rehosted(Engine::Terraform), upgrade.versions.to.major());
        let keyed: Vec<_> = self.upgrades.iter().map(|upgrade| (key(upgrade), upgrade.root)).collect();
        let root_count = self.tree.all_roots().count();
        let mut models = Models::default();
        let mut by_roots = BTreeMap::<BTreeSet<RootId>, usize>::new();
        for (address, major) in keyed.iter().map(|(key, _)| key).collect::<BTreeSet<_>>() {
            let so_far = keyed.iter().filter(|((other, to), _)| other == address && to >= major);
            let roots: BTreeSet<_> = so_far.map(|(_, root)| *root).collect();
            let number = (roots.len() < root_count).then(|| {
                *by_roots.entry(roots).or_insert_with_key(|roots| {
                    models.some_roots.push(self.model.for_roots(roots));
                    models.some_roots.len() - 1
                })
            });
            models.numbers.insert((address.clone(), *major), number);
        }
        models
    }

    fn add_value_edits(
        &self,
        surveyed: &mut Surveyed,
        upgrades: &ModuleUpgrades,
        edits: &BTreeMap<ValuePlace, Option<ValueEdit>>,
        targets: &BTreeMap<(RootId, &Address), &Version>,
    ) {
        let addresses: Vec<_> = upgrades.keys().map(|versions| &versions.address).collect();
        for fix in std::mem::take(&mut surveyed.origin_fixes) {
            let mut files = BTreeMap::new();
            for edit in fix.changes().filter_map(|change| edits.get(change.place)?.as_ref()) {
                files.insert(&edit.file.source.id, &edit.file.readers);
                surveyed.value_edits.push(edit.clone());
            }
            let address = addresses[fix.upgrade];
            // A floor would hold for all the units that run one directory, and each has its own inputs.
            let is_unit_that_gets_there = |reader: ModuleId| {
                let unit = self.tree.root_in(reader).filter(|_| self.tree[reader].unit.is_some());
                unit.and_then(|root| targets.get(&(root.id, address))).is_some_and(|to| to.release() >= fix.floor)
            };
            for &reader in files.into_values().flatten().filter(|&&reader| !is_unit_that_gets_there(reader)) {
                surveyed.value_floors.insert((self.tree[reader].dir.clone(), address.clone(), fix.floor.clone()));
            }
        }
    }

    fn run(&self, job: Job, models: &Models) -> Surveyed {
        match stacker::maybe_grow(STACK, STACK, || self.try_run(job, models)) {
            Ok(surveyed) => surveyed,
            // The tree has a finding for it.
            Err(_) if self.tree[job.id].is_broken() => Surveyed::default(),
            Err((at, error)) => {
                let message = format!("this file can no longer be read: {error}");
                let finding = Finding::new(Rule::UnreadableFile, at, message, "run again");
                Surveyed { findings: vec![(finding, false)], ..Surveyed::default() }
            }
        }
    }

    fn try_run(&self, job: Job, models: &Models) -> Result<Surveyed, (Location, SyntaxError)> {
        let module = &self.tree[job.id];
        let sources = self.read(job.id)?;
        let restriction = |file: &SourceFile| Restriction::stricter(Restriction::of(module, file), job.held.cloned());
        let code = Editor::with_blocks(&sources, restriction)?;
        let files: Vec<_> = code.files().iter().filter_map(|file| file.base).collect();
        let upgrades: Vec<_> =
            job.upgrades.iter().map(|(versions, names)| self.upgrade(module, versions, names)).collect();
        let model_for = |upgrade: usize, major: u64| {
            let address = upgrades[upgrade].address.rehosted(Engine::Terraform);
            let next =
                models.numbers.range((address.clone(), major)..).next().filter(|((other, _), _)| *other == address);
            next.and_then(|(_, number)| *number).map_or(self.model, |number| &models.some_roots[number])
        };
        let find_limits = || (self.engine_limits)(job.id);
        let engines = Engines::new(self.is_run_as_root(job.id, &code), &find_limits);
        let is_silenced = |key: &Key| self.is_silenced(module, files[key.file], key);
        let (editor, attempt) = fixer::fix(&Task {
            module: job.id,
            code: &code,
            upgrades: &upgrades,
            model: self.model,
            model_for: &model_for,
            engines: &engines,
            allowed: job.allowed,
            changeable: job.changeable,
            is_silenced: &is_silenced,
        });

        let is_lost = |place: &&ValuePlace| {
            let has_copies = attempt.files_with_copies.iter().any(|&number| editor[number].id == place.file);
            has_copies || editor.file(&place.file).is_some_and(|file| file.current_span(place.span).is_none())
        };
        let mut surveyed = Surveyed {
            files: editor.files().iter().filter_map(OpenFile::edited).collect(),
            fixes: CodeFix::all(attempt.fixes, &upgrades, &files),
            lost_places: attempt.replaced.keys().filter(is_lost).cloned().collect(),
            origin_fixes: attempt.origin_fixes,
            ..Surveyed::default()
        };
        surveyed.add_findings(attempt.ledger, &files);
        if job.keeps_text && !surveyed.files.is_empty() && !self.off.contains(&Rule::UnusedVariable) {
            let unused = unused::variables(&code, &editor, &files).into_iter();
            surveyed
                .follow_ups
                .extend(unused.filter(|it| it.at.as_ref().is_none_or(|at| !module.ignores(it.rule, at))));
        }
        Ok(surveyed)
    }

    /// A module's tests and code, with override files last. The tree has a finding for a test that does not parse.
    fn read(&self, id: ModuleId) -> Result<Vec<SourceFile>, (Location, SyntaxError)> {
        let parse =
            |file: SourceFile| Some(SourceFile { config: Config::parse(&file.text, file.dialect).ok()?, ..file });
        let tests = self.model.read_tests(id).into_iter().filter_map(parse);
        Ok(tests.chain(self.model.read_code(id)?).collect())
    }

    fn is_silenced(&self, module: &Module, file: &SourceFile, key: &Key) -> bool {
        if key.rule == Rule::NeedsPlan
            && self.is_silenced(module, file, &Key { rule: Rule::ChangedDefault, ..key.clone() })
        {
            return true;
        }
        if self.off.contains(&key.rule) || (key.rule == Rule::DeprecatedUse && file.origin != Origin::Own) {
            return true;
        }
        // A region takes a pass over its file, so it is worked out only if a comment names the rule.
        let region = || Lines::new(&file.text).region(key.span);
        if file.is_test() {
            return file.config.ignores.iter().any(|ignore| ignore.covers(key.rule, region()));
        }
        let mut named_rules = module.flaws.ignores.iter().flat_map(|(_, ignore)| &ignore.rules);
        named_rules.any(|id| id == key.rule.id()) && module.ignores(key.rule, &file.at(region()))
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
            tree: self.tree,
            address,
            source: address.source(module.engine).to_string(),
            names,
            from: from.as_ref(),
            oldest,
            ahead: ahead.as_ref(),
            to,
            rows: self.knowledge.recipes.get(address).map_or(&[], Vec::as_slice),
            old: from.as_ref().and_then(schema),
            new: schema(to),
        }
    }

    /// A module that nothing here calls may still be one that others do, unless something shows that it is run.
    fn is_run_as_root(&self, id: ModuleId, code: &Editor) -> bool {
        let Some(root) = self.tree.root_in(id) else { return false };
        let parsed = code.parsed();
        let outside_tests =
            code.files().iter().zip(&parsed).filter(|(file, _)| !file.base.is_some_and(SourceFile::is_test));
        let has_provider = outside_tests.flat_map(|(_, file)| &file.items).any(|item| item.name == "provider");
        let is_run = has_provider || root.has_state() || root.lock.is_some();
        is_run && root.role == Role::Root && !root.is_library && root.dir == self.tree[id].dir
    }
}

impl Surveyed {
    fn add_findings(&mut self, ledger: Ledger, files: &[&SourceFile]) {
        let mut lines: Vec<_> = files.iter().map(|file| Lines::new(&file.text)).collect();
        let mut place = |key: &Key| files[key.file].at(lines[key.file].region(key.span));
        for (key, entry) in ledger.into_entries() {
            let (file, at) = (files[key.file], place(&key));
            if key.rule == Rule::NeedsPlan {
                self.needs_plan.push(Label { at, text: entry.wording.message });
                continue;
            }
            if let Some(follow_up) = entry.follow_up.as_ref().filter(|_| entry.is_fixed) {
                let message = format!("{}, and its fix changes an address", entry.wording.message);
                self.follow_ups.push(Finding::new(Rule::StateStep, at.clone(), message, follow_up));
            }
            let details = entry.consequences.iter().map(|(key, it)| Label { at: place(key), text: it.message.clone() });
            self.findings.push((finding(at, key.rule, &entry, file).with_details(details), entry.is_fixed));
        }
    }
}

/// The places in one module of any tree that `upgrades` break, apart from the settings and from every root's engine.
pub fn breaks(model: &Model, knowledge: &Knowledge, id: ModuleId, upgrades: &ModuleUpgrades) -> Vec<Location> {
    let surveyor = Surveyor {
        tree: model.tree,
        knowledge,
        model,
        upgrades: &[],
        engine_limits: &|_| Vec::new(),
        off: &BTreeSet::new(),
    };
    let findings =
        surveyor.module(id, upgrades, AllowedFixes::ALL, None).findings.into_iter().map(|(finding, _)| finding);
    findings.filter(|finding| finding.rule == Rule::BreakingChange).filter_map(|finding| finding.at).collect()
}

fn finding(at: Location, rule: Rule, entry: &Entry, file: &SourceFile) -> Finding {
    let help = if file.origin.is_remote() && entry.safety.is_none() {
        wording::help_in_remote_module(entry, rule)
    } else {
        wording::help(entry, rule)
    };
    let finding = Finding { safety: entry.safety, ..Finding::new(rule, at, &entry.wording.message, help) };
    if entry.can_replace && rule == Rule::ChangedDefault { finding.into_error() } else { finding }
}

/// A finding for each schema that could not be had, at each root's first mention of the provider.
pub fn unchecked(tree: &Tree, knowledge: &Knowledge, upgrades: &[RootUpgrade]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for upgrade @ RootUpgrade { root, versions: Versions { address, from, to, .. }, .. } in upgrades {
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
        let help =
            "a schema takes the engine and the provider's package, once; name them with --engine-path and --from DIR";
        findings.push(Finding::new(Rule::NotChecked, upgrade.first_mention(tree), message, help));
    }
    findings
}
