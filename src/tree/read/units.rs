//! Finds the Terragrunt units among the directories that were listed, those of stacks included.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::{
    context::{Context, Folder, Reached},
    reading::{unknown, unreadable},
    unit_plan::{Code, MightRun, UnitPlan},
    unit_sources::{UnitSources, refuse_secrets, release_text},
    walk::Listing,
};
use crate::{
    model::{engine::Engine, finding::Finding, location::Location, module_fetch::Fetcher, rule::Rule},
    os::{parallel, paths},
    registry::ConfigError,
    tree::{
        generated::location,
        module::Relevance,
        units::{
            Address, Environment, FileError, Member, Reader, Role, Roles, STACK_FILE, Source, Stack, Unit, Unread,
            variable,
        },
    },
};

const MAX_WAVES: usize = 16;

pub struct Finder<'a> {
    pub context: &'a Context<'a>,
    pub environment: &'a Environment,
    /// The engine whose registry a stack's `tfr:///` means.
    pub engine: Engine,
    /// Whether what the stacks around PATH copy is fetched too.
    pub fetches_around: bool,
}

impl Finder<'_> {
    pub fn find(
        &self,
        listings: &[(Listing, Relevance)],
        sources: &mut UnitSources,
    ) -> Result<Vec<UnitPlan>, ConfigError> {
        let context = self.context;
        let reader = self.reader();
        let unit_files = listings
            .iter()
            .filter_map(|(listing, relevance)| Some((listing.dir.join(listing.terragrunt_file()?), *relevance)));
        let read = |(file, relevance): (PathBuf, Relevance)| Found {
            config: reader.unit(&file),
            file,
            is_under_path: relevance == Relevance::UnderPath,
        };
        let units: Vec<_> = parallel::map(unit_files, read);
        let stacks = self.stacks(listings, sources)?;

        let members = stacks.iter().flat_map(|found| &found.config).flat_map(|stack| &stack.members);
        let roles = Roles::new(
            units.iter().flat_map(|found| &found.config).chain(members.clone().flat_map(|member| &member.unit)),
        );
        // A stack may generate its units where the walk finds them.
        let generated: HashSet<_> = members.filter_map(|member| member.dir.as_deref()).collect();
        let is_run = |unit: &Unit| roles.of(unit, context.fs) == Role::Unit && !generated.contains(&*unit.dir);
        let are_run: Vec<_> = units.iter().map(|found| found.config.as_ref().map_or(true, is_run)).collect();

        let mut plans = Vec::new();
        for (Found { config: unit, file, is_under_path }, _) in
            units.into_iter().zip(are_run).filter(|(_, is_run)| *is_run)
        {
            let at = Location::whole(paths::relative(&file, context.cwd));
            plans.push(match unit {
                Ok(unit) => self.plan(unit, at, is_under_path),
                Err(error) => self.broken(file.parent().unwrap_or(&file), at, is_under_path, &error),
            });
        }
        for Found { config: stack, file, is_under_path } in stacks {
            let dir = file.parent().unwrap_or(&file);
            let at = Location::whole(paths::relative(&file, context.cwd));
            match stack {
                Ok(Stack { members, errors, .. }) => {
                    plans.extend(members.into_iter().map(|member| self.member(member, dir, is_under_path, sources)));
                    plans.extend(errors.first().map(|error| self.broken(dir, at, is_under_path, error)));
                }
                Err(error) => plans.push(self.broken(dir, at, is_under_path, &error)),
            }
        }
        Ok(plans)
    }

    fn reader(&self) -> Reader<'_> {
        let context = self.context;
        let within = context.scope.iter().chain(&context.repositories).chain(&context.cache).cloned();
        Reader::new(context.fs, self.environment, &within.collect::<Vec<_>>())
    }

    /// Each stack that no other copies.
    fn stacks(
        &self,
        listings: &[(Listing, Relevance)],
        sources: &mut UnitSources,
    ) -> Result<Vec<Found<Stack>>, ConfigError> {
        let files: Vec<_> = listings.iter().filter(|(listing, _)| listing.has(STACK_FILE)).collect();
        let mut stacks = Vec::new();
        for _ in 0..=MAX_WAVES {
            // A new one, since the cache may not have existed before the last fetch.
            let reader = self.reader();
            let fetched = |address: &Address| Some(sources.get(self.engine, address, Fetcher::Stack).ok()?.dir);
            let read = |(listing, relevance): &&(Listing, Relevance)| {
                let file = listing.dir.join(STACK_FILE);
                Found { config: reader.stack(&file, &fetched), file, is_under_path: *relevance == Relevance::UnderPath }
            };
            stacks = files.iter().map(read).collect::<Vec<Found<Stack>>>();
            let nested: HashSet<_> =
                stacks.iter().flat_map(|found| &found.config).flat_map(|stack| stack.nested_files.clone()).collect();
            stacks.retain(|found| !nested.contains(&found.file));
            let to_fetch_for = stacks.iter().filter(|found| found.is_under_path || self.fetches_around);
            let mut wanted = Vec::new();
            for Found { config: stack, file, .. } in to_fetch_for {
                for member in stack.iter().flat_map(|stack| &stack.members) {
                    if let Err(Unread::Remote { address, environment }) = &member.unit
                        && refuse_secrets(address, environment, self.environment).is_ok()
                    {
                        wanted.push((self.engine, address, file.parent().unwrap_or(file)));
                    }
                }
            }
            if !sources.fetch(wanted, Fetcher::Stack)? {
                break;
            }
        }
        Ok(stacks)
    }

    fn folder(&self, dir: &Path) -> Folder {
        Folder::new(dir, Reached::ByWalk, None, self.context)
    }

    fn unreadable(&self, error: &FileError) -> Finding {
        let help = "fix it, or --exclude its directory; until then, what it might run is left as it is";
        unreadable(&paths::relative(&error.path, self.context.cwd), &error.error, help)
    }

    fn broken(&self, dir: &Path, at: Location, is_under_path: bool, error: &FileError) -> UnitPlan {
        let plan = UnitPlan::unknown(self.folder(dir), at, is_under_path, Some(self.unreadable(error)));
        UnitPlan { might_run: MightRun::Any, ..plan }
    }

    fn member(&self, member: Member, stack_dir: &Path, is_under_path: bool, sources: &UnitSources) -> UnitPlan {
        let cwd = self.context.cwd;
        let at = location(&member.place, cwd);
        let dir = member.dir.unwrap_or_else(|| stack_dir.join(".terragrunt-stack").join(&member.name));
        match member.unit {
            Ok(unit) => self.plan(unit, at, is_under_path),
            Err(Unread::Broken(error)) => self.broken(&dir, at, is_under_path, &error),
            Err(Unread::Unknown(blame)) => {
                let finding = unknown(&format!("what `{}` of this stack copies", member.name), &blame, &at, cwd);
                let plan = UnitPlan::unknown(self.folder(&dir), at, is_under_path, Some(finding));
                UnitPlan { might_run: MightRun::Any, ..plan }
            }
            Err(Unread::Remote { address, environment }) => {
                let fetched = refuse_secrets(&address, &environment, self.environment)
                    .and_then(|()| sources.get(self.engine, &address, Fetcher::Stack));
                let code = fetched.err().map_or(Code::Unknown, Code::Unread);
                let plan = UnitPlan::unknown(self.folder(&dir), at.clone(), is_under_path, None);
                UnitPlan { code, source_at: Some(at), ..plan }
            }
        }
    }

    fn plan(&self, unit: Unit, at: Location, is_under_path: bool) -> UnitPlan {
        let cwd = self.context.cwd;
        let own = self.context.fs.real(&unit.files_dir).unwrap_or(unit.files_dir);
        // The environment wins over the configuration, as in Terragrunt.
        let named = ["TG_TF_PATH", "TERRAGRUNT_TFPATH"].iter().find_map(|name| variable(self.environment, name));
        let mut plan = UnitPlan {
            dir: unit.dir,
            generates: unit.generates,
            has_hidden_files: !unit.hidden_generates.is_empty(),
            remote_state: unit.remote_state,
            binary: named.map(|name| Ok(name.to_owned())).or(unit.terraform_binary),
            copies_lock_file: unit.copies_lock_file,
            layout: unit.layout,
            inputs: unit.inputs,
            dependencies: unit.dependencies,
            generates_in_any_environment: unit.generates_in_any_environment,
            hook_effects: unit.hook_effects,
            findings: unit.errors.iter().map(|error| self.unreadable(error)).collect(),
            ..UnitPlan::unknown(self.folder(&own), at, is_under_path, None)
        };
        match unit.source {
            Source::Absent => plan.code = Code::Own,
            Source::Known { text, address, place, environment, elsewhere } => {
                plan.might_run = MightRun::These(elsewhere);
                self.follow(&mut plan, address, location(&place, cwd), &environment);
                if let Code::Wanted(address) = &plan.code {
                    plan.remote = Some((address.clone(), release_text(address, &text, &place, self.context)));
                }
            }
            Source::Unknown { blame, might_run } => {
                plan.findings.push(unknown("this unit's `source`", &blame, &plan.at, cwd));
                plan.might_run = might_run.map_or(MightRun::Any, MightRun::These);
                return plan;
            }
        }
        if let Some(blame) = unit.hidden_generates.first() {
            plan.findings.push(unknown("what this unit generates", blame, &plan.at, cwd));
        }
        plan
    }

    fn follow(&self, plan: &mut UnitPlan, address: Address, at: Location, variables: &[String]) {
        let fs = self.context.fs;
        plan.code = match address {
            Address::Local { top, dir } => {
                plan.subdir = dir.strip_prefix(&top).map(PathBuf::from).unwrap_or_default();
                match fs.real(&dir).ok().filter(|dir| fs.is_dir(dir)) {
                    Some(dir) if dir == plan.own.dir => Code::Own,
                    Some(dir) => Code::Local(dir),
                    None => {
                        let shown = paths::relative(&dir, self.context.cwd);
                        let message =
                            format!("the unit {} runs {shown}, which is not a readable directory", plan.own.path);
                        plan.findings.push(Finding::new(
                            Rule::MissingModule,
                            at.clone(),
                            message,
                            "correct its `source`",
                        ));
                        Code::Unknown
                    }
                }
            }
            remote => match refuse_secrets(&remote, variables, self.environment) {
                Ok(()) => Code::Wanted(remote),
                Err(unread) => Code::Unread(unread),
            },
        };
        plan.source_at = Some(at);
    }
}

/// The file of a unit or a stack, and what it evaluates to.
struct Found<T> {
    config: Result<T, FileError>,
    file: PathBuf,
    is_under_path: bool,
}
