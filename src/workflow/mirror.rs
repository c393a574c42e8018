//! `provup mirror build` and `provup mirror verify`.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::Path,
};

use super::{
    conclude::{Conclusion, Job, conclude},
    error::{Error, Named, Result},
    gather::Estate,
    load::LoadScope,
    settings::Settings,
    ui::Ui,
};
use crate::{
    apply::mirror::{Action, Builder, Layout},
    model::{
        address::Source, constraint::Constraint, finding::Finding, location::Location, package::PackageId,
        platform::Platform, rule::Rule,
    },
    os::{
        file_system::{Disk, FileSystem},
        parallel, paths,
    },
    plan::{
        analysis::Analysis,
        mirror::{contents, contents::Contents, coverage, prune, prune::CannotPrune},
    },
    report::mirror::{Built, Verified},
    tree::{Around, mirror::Mirror, mirror_audit, mirror_audit::Audit},
};

pub struct Build<'a> {
    pub dir: &'a Path,
    pub platforms: Vec<Platform>,
    /// Providers that no code has to ask for.
    pub providers: Vec<(Source, Constraint)>,
    pub layout: Layout,
    pub prune: bool,
    pub dry_run: bool,
}

/// With no PATH, a build for named providers reads no code, and one for named plugins does without if there is none.
pub fn load<'a>(settings: &'a Settings, ui: &'a dyn Ui, build: &Build) -> Result<Estate<'a>> {
    let dir = paths::joined(&settings.cwd, build.dir);
    if settings.paths.is_empty() && !build.providers.is_empty() {
        return Estate::without_code(settings, ui, dir);
    }
    let stand_in = (settings.paths.is_empty() && !settings.packages.plugins.is_empty()).then(|| settings.no_tree());
    // Nothing is pruned on account of code that was not read.
    let reach = if build.prune { LoadScope::with(Around::Everything) } else { LoadScope::USUAL };
    Estate::load_or(settings, ui, reach, stand_in, Some(dir))
}

pub fn build(estate: &Estate, build: &Build) -> Result<(Built, Conclusion)> {
    let engine = estate.tree.engine;
    let dir = paths::joined(&estate.settings.cwd, build.dir);
    let builder = Builder::open(&dir, build.layout, build.dry_run)
        .map_err(|cause| Error::CannotCreateMirror { path: build.dir.to_path_buf(), cause })?;
    let options = contents::Options {
        platforms: build.platforms.clone(),
        providers: build.providers.iter().map(|(source, constraint)| (source.on(engine), constraint.clone())).collect(),
        plugins: estate.settings.packages.plugins.iter().map(|plugin| plugin.source.on(engine)).collect(),
    };
    let analysis = estate.analyse();
    let mut contents = estate.complete(|| contents::plan(&analysis, &options));
    let packages = fill(&analysis, &builder, &mut contents, build.prune);

    let there = Mirror::read(&Disk, &dir).packages.into_iter().map(|(id, ..)| id.address);
    let providers: BTreeSet<_> = there.chain(contents.packages.keys().map(|id| id.address.clone())).collect();
    let built = Built {
        dir: dir.clone(),
        layout: build.layout,
        packages,
        providers: Vec::from_iter(providers),
        downloads: estate.downloads(),
    };
    Ok((built, conclude(estate, &analysis, Job::MirrorBuild, contents.findings)))
}

/// Adds packages, then lists them, and only then removes others. Returns what happened to each.
fn fill(analysis: &Analysis, builder: &Builder, contents: &mut Contents, prune: bool) -> Vec<(PackageId, Action)> {
    let mut findings = Vec::new();
    let packages = &contents.packages;
    let failure = |path: &Path, cause: io::Error| {
        Finding::new(
            Rule::WriteFailed,
            Location::whole(analysis.tree.shown(path)),
            format!("cannot write this: {cause}"),
            "the mirror still works; run again once the cause is gone",
        )
    };
    let results = parallel::map(packages, |(id, package)| (id, package, builder.put(id, package)));
    let mut done = Vec::new();
    let mut fresh = BTreeMap::new();
    for (id, package, result) in results {
        let Ok(action) = result.map_err(|cause| findings.push(failure(&builder.target(id).0, cause))) else { continue };
        fresh.insert(id, &package.hashes);
        done.push((id.clone(), action));
    }
    let mut surplus = Vec::new();
    if prune {
        let there: Vec<_> = builder.surplus(|_| true).into_iter().map(|(id, ..)| id).collect();
        match if done.len() == packages.len() {
            prune::needed(analysis, contents, &there)
        } else {
            Err(CannotPrune::Incomplete)
        } {
            Ok(needed) => surplus = builder.surplus(|id| needed.can_prune(id)),
            Err(doubt) => {
                let help = if matches!(doubt, CannotPrune::NoCode) {
                    "name the roots as PATH"
                } else {
                    "settle that, and run again"
                };
                findings.push(Finding::new(
                    Rule::UnusedOption,
                    None,
                    format!("nothing was pruned, because {doubt}"),
                    help,
                ));
            }
        }
    }
    if let Err((path, cause)) = builder.index(&fresh, &surplus.iter().map(|(id, ..)| id).collect()) {
        findings.push(failure(&path, cause));
        surplus.clear();
    }
    for (id, _, path) in surplus {
        match builder.remove(&path) {
            Ok(()) => done.push((id, Action::Pruned)),
            Err(cause) => findings.push(failure(&path, cause)),
        }
    }
    contents.findings.extend(findings);
    done
}

/// With a PATH, the mirror is also held against the roots there.
pub fn verify(
    settings: &Settings,
    ui: &dyn Ui,
    named: &Path,
    platforms: &[Platform],
) -> Result<(Verified, Conclusion)> {
    let dir = paths::joined(&settings.cwd, named);
    Disk.list(&dir).map_err(|cause| Error::CannotOpen { named: Named::Mirror, path: named.to_path_buf(), cause })?;
    let estate = (!settings.paths.is_empty()).then(|| Estate::load(settings, ui, LoadScope::USUAL)).transpose()?;
    let Audit { sound, mut findings, .. } = mirror_audit::audit(&dir, &settings.cwd);
    let conclusion = match &estate {
        None if sound.is_empty() && findings.is_empty() => return Err(Error::EmptyMirror(named.to_path_buf())),
        None => Conclusion::of(findings),
        Some(estate) => {
            let analysis = estate.analyse();
            findings.extend(estate.complete(|| coverage::findings(&analysis, &sound, platforms)));
            conclude(estate, &analysis, Job::MirrorVerify, findings)
        }
    };
    let roots = estate.map(|estate| estate.tree.roots().count());
    Ok((Verified { sound: sound.into_keys().collect(), roots }, conclusion))
}
