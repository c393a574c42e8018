//! Makes a file of a `generate` block.

use std::{path::Path, sync::Arc};

use super::{
    context::{Context, Reached},
    holes,
    reading::{Reading, unknown},
    unit_plan::UnitPlan,
    walk,
};
use crate::{
    model::{edit::FileId, finding::Finding, rule::Rule},
    os::paths,
    syntax::{
        config::{Backend, Config},
        eval::{Blame, Cause, Fault, File},
        hcl::{document::Document, node::Dialect},
        ignore::Ignore,
    },
    tree::{
        file::{Layer, SourceFile},
        generated::{Generation, HostFile, location},
        units::{Generate, IfExists, Position},
    },
};

/// What a block does to the code.
pub enum Effect {
    Nothing,
    Removes(String),
    Writes { name: String, keeps_existing: bool },
}

/// Whether its text shows, or may hide, something that concerns providers.
pub fn may_concern_providers(generate: &Generate) -> bool {
    let contents = &generate.contents;
    ["provider", "module", "resource", "data"].iter().any(|word| contents.text.contains(word))
        || contents.holes.iter().any(|hole| hole.position == Position::Items)
}

/// `Err` if that is unknown.
pub fn effect(generate: &Generate, plan: &UnitPlan) -> Result<Effect, Arc<Blame>> {
    let path = generate.path.as_ref().map(Path::new);
    let is_code = |path: &&Path| path.file_name().is_some_and(|name| walk::is_config(&name.to_string_lossy()));
    if path.as_ref().is_ok_and(|path| !is_code(path)) {
        return Ok(Effect::Nothing);
    }
    let name = || {
        let path = path.map_err(Arc::clone)?;
        let inside = path.strip_prefix(&plan.dir).unwrap_or(path);
        let elsewhere = || Fault::new(Cause::Unsupported, "it writes into another directory").at(&generate.place);
        inside.to_str().filter(|_| inside.components().count() == 1).map(String::from).ok_or_else(elsewhere)
    };
    if generate.is_disabled.clone()? {
        return Ok(if generate.removes_if_disabled.clone()? { Effect::Removes(name()?) } else { Effect::Nothing });
    }
    Ok(Effect::Writes { name: name()?, keeps_existing: generate.if_exists.clone()? == IfExists::Skip })
}

/// Whether a block may give the unit a `required_providers`, or entries of one, in another environment than this.
/// It has been evaluated with every environment variable unknown.
pub fn may_hide_entries(generate: &Generate, plan: &UnitPlan) -> bool {
    let contents = &generate.contents;
    let is_all_unknown = contents.written().next().is_none() && !contents.holes.is_empty();
    let files = contents.written().map(|place| place.file).filter(|file| file.path() != contents.place.path());
    let mentions = |text: &[u8]| memchr::memmem::find(text, b"required_providers").is_some();
    let may_have_block = is_all_unknown
        || mentions(contents.text.as_bytes())
        || mentions(contents.place.bytes())
        || files.into_iter().any(|file| mentions(file.text()));
    match effect(generate, plan) {
        Ok(Effect::Writes { .. }) => {
            may_have_block && contents.holes.iter().any(|hole| hole.position == Position::Items)
        }
        Ok(Effect::Nothing | Effect::Removes(_)) => false,
        Err(_) => may_have_block,
    }
}

/// The name of the block's file, for `assume-no-requirements`.
fn file_name(generate: &Generate) -> Option<&str> {
    Path::new(generate.path.as_ref().ok()?).file_name()?.to_str()
}

pub fn is_assumed_free_of_requirements(generate: &Generate, plan: &UnitPlan, context: &Context) -> bool {
    file_name(generate).is_some_and(|name| context.without_requirements.covers_name(&plan.dir, name))
}

/// Whether the known part of the text has a requirement or a module call. It need not parse.
pub fn shows_requirements(generate: &Generate) -> bool {
    let mut words =
        generate.contents.text.lines().flat_map(|line| line.split(['{', ','])).map(|item| {
            item.trim_start_matches([' ', '\t', '"']).split([' ', '\t', '"', '=']).next().unwrap_or_default()
        });
    words.any(|word| matches!(word, "required_providers" | "version" | "module"))
}

impl Reading {
    /// Notes that `blame` keeps a generated file from being known. The settings may say that it holds no
    /// requirements, unless it `shows_requirements`.
    pub fn miss_generated(
        &mut self,
        generate: &Generate,
        blame: &Blame,
        shows_requirements: bool,
        plan: &UnitPlan,
        context: &Context,
    ) {
        if !shows_requirements && is_assumed_free_of_requirements(generate, plan, context) {
            self.module.unit.get_or_insert_default().has_assumed_file = true;
            return;
        }
        let what = format!("what `generate \"{}\"` says of providers", generate.name);
        let mut finding = unknown(&what, blame, &plan.at, context.cwd);
        if let Some(name) = file_name(generate).filter(|_| !shows_requirements) {
            finding.help += &format!(
                "; or, if the file has no `required_providers`, `version` or module call, put `assume-no-requirements = [{name:?}]` in provup.toml"
            );
        }
        self.findings.push(finding);
        self.module.unit.get_or_insert_default().is_partial = true;
    }

    pub fn generate(
        &mut self,
        generate: &Generate,
        name: String,
        plan: &UnitPlan,
        context: &Context,
    ) -> Option<SourceFile> {
        let contents = &generate.contents;
        let dialect = Dialect::of(&name);
        let text = contents.text.as_bytes();
        let at = location(&generate.place, context.cwd);
        let (document, mut config) = match Document::parse(text, dialect)
            .and_then(|document| Ok((document, Config::parse(text, dialect)?)))
        {
            Ok(parsed) => parsed,
            Err(error) => {
                if let Some(hole) = contents.holes.first() {
                    self.miss_generated(generate, &hole.blame, shows_requirements(generate), plan, context);
                } else {
                    let message =
                        format!("cannot read line {} of the {name} that this generates: {error}", error.region.line);
                    self.reject(Finding::new(Rule::UnreadableFile, at, message, "fix its `contents`"));
                }
                return None;
            }
        };
        let in_requirement = contents.holes.iter().find(|hole| holes::is_in_requirement(hole, &document));
        let missed = in_requirement.or_else(|| contents.holes.iter().find(|hole| holes::matters(hole, &document)));
        if let Some(hole) = missed {
            self.miss_generated(generate, &hole.blame, in_requirement.is_some(), plan, context);
        }
        if !contents.holes.is_empty() {
            holes::drop_unknown(&mut config, &contents.holes);
        }
        let has_unknown_settings =
            config.terraform_blocks.iter().any(|block| holes::has_hole(&contents.holes, block.value));
        if has_unknown_settings && let Some(Backend::Local { .. }) = config.backend {
            config.backend = Some(Backend::Remote("local".to_owned()));
        }
        // Of `remote_state`, only the plain settings are in the text.
        config.backend_block.take_if(|_| has_unknown_settings || generate.name == "remote_state");

        let generation = Generation {
            block: generate.name.clone(),
            is_partial: missed.is_some(),
            hosts: hosts(generate, context),
            contents: contents.clone(),
            cwd: context.cwd.into(),
            at,
        };
        self.module.flaws.ignores.extend(config.ignores.iter().map(|ignore| in_host(ignore, &generation)));
        let host_origin = generation.hosts.iter().map(|host| host.origin).min_by_key(|origin| !origin.is_writable());
        Some(SourceFile {
            id: FileId::new(&plan.dir.join(".terragrunt-cache").join(&name)),
            path: generation.at.path.clone(),
            link: None,
            origin: host_origin.unwrap_or(plan.own.origin),
            layer: Layer::Generated(Arc::new(generation)),
            dialect,
            is_override: walk::is_override(&name),
            text: text.to_vec(),
            config,
            name,
        })
    }
}

pub fn hosts(generate: &Generate, context: &Context) -> Vec<HostFile> {
    let mut files: Vec<_> = generate.contents.written().map(|place| place.file).collect();
    files.sort_by(|a, b| a.path().cmp(b.path()));
    files.dedup_by(|a, b| a.path() == b.path());
    let host = |file: Arc<File>| HostFile {
        id: FileId::new(file.path()),
        path: paths::relative(file.path(), context.cwd),
        origin: context.origin(file.path(), false, Reached::FromOwnCode),
        file,
    };
    files.into_iter().map(host).collect()
}

fn in_host(ignore: &Ignore, generation: &Generation) -> (Arc<str>, Ignore) {
    let at = generation.location(ignore.region);
    let region = at.region.unwrap_or(ignore.region);
    let moved = |line: &u32| (line + region.line).saturating_sub(ignore.region.line);
    (
        at.path,
        Ignore { rules: ignore.rules.clone(), lines: moved(ignore.lines.start())..=moved(ignore.lines.end()), region },
    )
}
