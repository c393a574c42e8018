//! Puts a unit's module together as Terragrunt does: the files of its `source`, then its own, then the generated ones.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use super::{
    context::{Context, Folder, Reached},
    generate,
    generate::Effect,
    module::{ReadModule, assemble_files},
    reading::Reading,
    unit_plan::{Code, UnitPlan},
    unit_root_files, unit_sources, walk,
    walk::{ListedFile, Listing},
};
use crate::{
    model::engine::Engine,
    syntax::config::Config,
    tree::{
        file::{Layer, SourceFile},
        generated::location,
        module::{Module, Relevance, UnitCode},
        origin::Origin,
        remote_source::RemoteSource,
        units::Generate,
    },
};

enum Part<'a> {
    OfModule(&'a ListedFile),
    OfUnit(&'a ListedFile),
    Generated(&'a Generate),
}

pub fn read(plan: &Arc<UnitPlan>, engine: Engine, context: &Context) -> ReadModule {
    let (folder, package) = match &plan.code {
        Code::Local(dir) => (Folder::new(dir, Reached::FromOwnCode, None, context), None),
        Code::Fetched(named) => {
            (Folder::new(&named.dir, named.reached, named.package.as_deref(), context), named.package.clone())
        }
        Code::Own | Code::Wanted(_) | Code::Unread(_) | Code::Unknown => (plan.own.clone(), None),
    };
    let has_module = matches!(plan.code, Code::Own | Code::Local(_) | Code::Fetched(_));
    let empty = |folder: &Folder| Listing::empty(folder.dir.clone());
    let listed = if has_module { Listing::read(context.fs, folder.dir.clone()) } else { Ok(empty(&folder)) };
    let unlistable = listed.as_ref().err().map(|error| context.unlistable(&folder.dir, error));
    let listing = listed.unwrap_or_else(|_| empty(&folder));
    let own = Listing::read(context.fs, plan.own.dir.clone()).unwrap_or_else(|_| empty(&plan.own));

    let mut reading = Reading::start(&folder, &listing, engine);
    if let Some(finding) = unlistable {
        reading.reject(finding);
    }
    reading.findings.extend(plan.findings.iter().cloned());
    reading.module.unit = Some(Box::new(UnitCode {
        dir: plan.dir.clone(),
        remote_at: plan.source_at.clone().filter(|_| matches!(plan.code, Code::Fetched(_) | Code::Unread(_))),
        remote: plan.remote.as_ref().and_then(|(address, release)| {
            Some(RemoteSource { request: unit_sources::request(address, engine).ok()?, release: release.clone() })
        }),
        unread: if let Code::Unread(unread) = &plan.code { Some(unread.clone()) } else { None },
        is_partial: plan.has_hidden_files || matches!(plan.code, Code::Unknown),
        has_assumed_file: false,
        files: Vec::new(),
    }));
    if !has_module || !folder.origin.is_writable() {
        reading.module.text.free_names.clear();
    }
    let uncertain_block = plan.generates_in_any_environment.iter().find(|block| {
        generate::may_hide_entries(block, plan)
            && (generate::shows_requirements(block) || !generate::is_assumed_free_of_requirements(block, plan, context))
    });
    let cause = uncertain_block.map(|block| &block.place).or(plan.hook_effects.code_hook.as_ref());
    reading.module.text.may_get_entries_from = cause.map(|place| location(place, context.cwd));
    let copied = (plan.is_terragrunt && !matches!(plan.code, Code::Own)).then_some(&own);
    let parts = reading.merge_files(&listing, copied, plan, context);
    let files = reading.read_parts(parts, &folder, plan, context);
    let used_by_module: HashSet<_> = files
        .iter()
        .filter(|file| file.is_in_module())
        .flat_map(|file| &file.config.uses)
        .map(|used| used.name.clone())
        .collect();
    let tests = if has_module { reading.read_tests(&folder, &listing, context) } else { Vec::new() };

    let mut read = ReadModule { package, unit: Some(plan.clone()), ..assemble_files(reading, files, &tests, &listing) };
    let module = &mut read.reading.module;
    if module.text.files.iter().any(|file| file.origin.is_writable() && !file.config.requirements.is_empty()) {
        module.origin = Origin::Own;
    }
    adjust_requirements(module, &used_by_module);
    let is_under_path = plan.is_under_path || (context.in_scope(&folder.dir) && folder.origin == Origin::Own);
    module.relevance = if is_under_path { Relevance::UnderPath } else { Relevance::Around };
    read.link_only_files = None;
    read.root_files = Some(unit_root_files::read(plan, own, (&folder, listing), &mut read.reading, context));
    read
}

impl Reading {
    /// By name, what is in the directory when the engine starts.
    fn merge_files<'a>(
        &mut self,
        module: &'a Listing,
        own: Option<&'a Listing>,
        plan: &'a UnitPlan,
        context: &Context,
    ) -> BTreeMap<String, Part<'a>> {
        let mut parts: BTreeMap<_, _> =
            module.files.iter().map(|file| (file.name.clone(), Part::OfModule(file))).collect();
        let mut taken: Vec<_> = own.iter().flat_map(|own| &own.files).map(|file| file.name.clone()).collect();
        parts.extend(own.into_iter().flat_map(|own| &own.files).map(|file| (file.name.clone(), Part::OfUnit(file))));
        for block in &plan.generates {
            match generate::effect(block, plan) {
                Ok(Effect::Nothing) => {}
                Ok(Effect::Removes(name)) => {
                    parts.remove(&name);
                    taken.push(name);
                }
                Ok(Effect::Writes { name, keeps_existing }) => {
                    if !keeps_existing || !parts.contains_key(&name) {
                        parts.insert(name.clone(), Part::Generated(block));
                    }
                    taken.push(name);
                }
                Err(blame) if generate::may_concern_providers(block) => {
                    self.miss_generated(block, &blame, generate::shows_requirements(block), plan, context)
                }
                Err(_) => {}
            }
        }
        let is_taken = |name: &str| taken.iter().any(|taken| *taken == name || *taken == walk::twin_name(name));
        self.module.text.free_names.retain(|name| !is_taken(name));
        let names: HashSet<_> = parts.keys().cloned().collect();
        parts.retain(|name, _| match self.module.engine {
            Engine::Terraform => !walk::is_tofu(name),
            Engine::Tofu => walk::is_tofu(name) || !names.contains(&walk::twin_name(name)),
        });
        parts
    }

    fn read_parts(
        &mut self,
        parts: BTreeMap<String, Part>,
        module: &Folder,
        plan: &UnitPlan,
        context: &Context,
    ) -> Vec<SourceFile> {
        let mut files = Vec::new();
        for (name, part) in parts {
            files.extend(match part {
                Part::OfModule(listed) => self.read_file(module, listed, context),
                Part::OfUnit(listed) => {
                    self.read_file(&plan.own, listed, context).map(|file| SourceFile { layer: Layer::Unit, ..file })
                }
                Part::Generated(block) => self.generate(block, name, plan, context),
            });
        }
        let without_contents = |file: &SourceFile| SourceFile {
            id: file.id.clone(),
            name: file.name.clone(),
            path: file.path.clone(),
            link: file.link.clone(),
            layer: file.layer.clone(),
            text: Vec::new(),
            config: Config::default(),
            ..*file
        };
        self.module.unit.get_or_insert_default().files =
            files.iter().filter(|file| file.generation().is_none()).map(without_contents).collect();
        files
    }
}

/// Notes which names need no source in writing, and drops those that the unread part of a unit may declare.
fn adjust_requirements(module: &mut Module, used_by_module: &HashSet<String>) {
    // The entry of such a name may be in what was not read.
    if module.is_partial() {
        module.requirements.retain(|_, requirement| requirement.has_entry());
    }
    let home = module.file_with_requirements();
    let is_block_in_module =
        home.map_or(!module.text.free_names.is_empty(), |home| home.is_in_module() && home.origin.is_writable());
    let writable = module.text.files.iter().filter(|file| file.origin.is_writable());
    let mut spelled: HashSet<_> =
        writable.flat_map(|file| file.config.entries()).map(|entry| entry.name.to_lowercase()).collect();
    spelled.extend(home.into_iter().flat_map(|home| &home.config.block_versions).map(|block| block.name.clone()));
    for (name, requirement) in &mut module.requirements {
        let belongs_in_module =
            is_block_in_module && module.text.may_get_entries_from.is_none() && used_by_module.contains(name.as_str());
        requirement.may_stay_implied =
            !requirement.is_explicit && !belongs_in_module && !spelled.contains(name.as_str());
    }
}
