//! `provup mirror build` and `provup mirror verify`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    str::FromStr,
};

use rayon::prelude::*;

use super::{
    Status,
    args::{Format, FullSource, Output, PackageOptions, Paths, Platforms},
    error::{Error, Result},
    session::Session,
    sources::Sources,
};
use crate::{
    apply::mirror::{Action, Builder, Layout},
    model::{
        constraint::Constraint, engine::Engine, finding, finding::Finding, location::Location, package::PackageId,
        rule::Rule, words::count,
    },
    os::paths,
    plan::{analysis::Analysis, mirror, mirror::Contents},
    report,
    report::{json, packages::PackageRecord},
    tree::{mirror::Mirror, mirror_audit},
};

/// Build and check a provider mirror
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  provup mirror build /srv/mirror && provup mirror verify /srv/mirror .")]
pub enum Command {
    Build(BuildArgs),
    Verify(VerifyArgs),
}

/// Build one mirror for every root under PATH, with no init
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup mirror build /srv/mirror --platform linux_amd64 --platform darwin_arm64
  provup mirror build /srv/mirror --provider 'hashicorp/aws@~> 5.0'
  provup mirror build /srv/mirror --plugin example.com/acme/db@1.2.0=./terraform-provider-db")]
pub struct BuildArgs {
    /// The mirror; it is created if need be
    dir: PathBuf,
    #[command(flatten)]
    pub paths: Paths,
    #[command(flatten)]
    platforms: Platforms,
    /// Add a provider that no code asks for; repeatable. Code is then read only if PATH is given
    #[arg(long, value_name = "SOURCE[@CONSTRAINT]")]
    provider: Vec<Wanted>,
    /// How packages are stored
    #[arg(long, default_value = "packed")]
    layout: Layout,
    /// Remove the packages of versions that no root needs
    #[arg(long)]
    prune: bool,
    /// Say what would change and leave the mirror alone; packages are still fetched into the cache
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    packages: PackageOptions,
}

/// Check a mirror's layout, names, zips and indexes, and with PATH that it serves every root
#[derive(clap::Args)]
#[command(after_help = "Example:\n  provup mirror verify /srv/mirror infra --platform linux_amd64")]
pub struct VerifyArgs {
    /// The mirror
    dir: PathBuf,
    /// Directories with the roots that it has to serve
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    platforms: Platforms,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone)]
struct Wanted(FullSource, Constraint);

impl FromStr for Wanted {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let Some((source, constraint)) = text.split_once('@') else {
            return Ok(Self(text.parse()?, Constraint::default()));
        };
        Ok(Self(
            source.parse()?,
            constraint.parse().map_err(|cause| format!("`{constraint}` is not a version constraint: {cause}"))?,
        ))
    }
}

pub fn build(session: &Session, args: &BuildArgs) -> Result<Status> {
    let tree = match (args.paths.paths.is_empty(), args.provider.is_empty()) {
        (true, false) => session.no_tree(),
        (true, true) if !args.packages.plugin.is_empty() => session.load().unwrap_or_else(|_| session.no_tree()),
        _ => session.load()?,
    };
    let (engine, dir) = (tree.engine, paths::joined(&session.cwd, &args.dir));
    let mut sources = Sources::with_packages(session, &tree, &args.packages)?;
    let builder = Builder::open(&dir, args.layout, args.dry_run).map_err(|cause| {
        Error::new(format!("cannot create {}: {cause}", args.dir.display()), "choose a directory that you can write to")
    })?;
    sources.build_into(&dir);
    let options = mirror::Options {
        platforms: session.platforms_or_current(&args.platforms),
        providers: args
            .provider
            .iter()
            .map(|Wanted(source, constraint)| (source.0.on(engine), constraint.clone()))
            .collect(),
        plugins: args.packages.plugin.iter().map(|plugin| plugin.source.on(engine)).collect(),
    };
    let mut contents = sources.gather(|analysis, supply| mirror::build(analysis, supply, &options));
    let done = fill(session, &builder, &mut contents, args.prune);
    finding::settle(&mut contents.findings);

    let records: Vec<_> = done.iter().map(|(id, action)| PackageRecord::new(id, action)).collect();
    let there = Mirror::read(&dir).packages.into_iter().map(|(id, ..)| id.address);
    let providers: BTreeSet<_> = there.chain(contents.packages.keys().map(|id| id.address.clone())).collect();
    let block = report::packages::installation_block(&dir, &providers.iter().cloned().collect::<Vec<_>>());
    if args.output.format == Format::Json {
        let body = serde_json::json!({"layout": args.layout, "packages": records, "downloads": sources.downloads(), "provider_installation": block});
        session.console.print(&json::document(body, &contents.findings));
    } else {
        let mut page = session.console.page();
        if !page.is_quiet() {
            let verb = if args.dry_run { "would serve" } else { "serves" };
            let served = count(done.iter().filter(|(_, action)| *action != PRUNED).count(), "package");
            page.heading(&format!("{} {verb} {served}; {} downloaded.", args.dir.display(), sources.downloads()));
        }
        report::packages::table(&mut page, engine, &records);
        report::findings::write(&mut page, &contents.findings);
        if !providers.is_empty() && !page.is_quiet() {
            report::packages::write_installation_block(
                &mut page,
                if engine == Engine::Tofu { "~/.tofurc" } else { "~/.terraformrc" },
                &block,
            );
        }
        session.console.show(page);
    }
    Ok(sources.status(&contents.findings))
}

const PRUNED: &str = "pruned";

/// Adds packages, then lists them, and only then removes others. Returns what happened to each.
fn fill(session: &Session, builder: &Builder, contents: &mut Contents, prune: bool) -> Vec<(PackageId, &'static str)> {
    let Contents { packages, is_complete, findings } = contents;
    let failure = |path: &Path, cause: std::io::Error| {
        Finding::new(
            Rule::WriteFailed,
            Location::whole(session.shown(path)),
            format!("cannot write this: {cause}"),
            "the mirror still works; run again once the cause is gone",
        )
    };
    let results: Vec<_> = packages.par_iter().map(|(id, package)| (id, package, builder.put(id, package))).collect();
    let (mut done, mut fresh) = (Vec::new(), BTreeMap::new());
    for (id, package, result) in results {
        let Ok(action) = result.map_err(|cause| findings.push(failure(&builder.target(id).0, cause))) else { continue };
        fresh.insert(id, &package.hashes);
        done.push((id.clone(), Action::as_str(action)));
    }
    let may_prune = prune && *is_complete && done.len() == packages.len();
    if prune && !may_prune {
        let message = "nothing was pruned, because what the roots need is not wholly known or not all in the mirror";
        findings.push(Finding::new(Rule::UnusedOption, None, message, "settle the other findings, and run again"));
    }
    let surplus = if may_prune {
        builder.surplus(&packages.keys().map(|id| (&id.address, &id.version)).collect())
    } else {
        Vec::new()
    };
    if let Err((path, cause)) = builder.index(&fresh, &surplus.iter().map(|(id, ..)| id).collect()) {
        findings.push(failure(&path, cause));
        return done;
    }
    for (id, _, path) in surplus {
        match builder.remove(&path) {
            Ok(()) => done.push((id, PRUNED)),
            Err(cause) => findings.push(failure(&path, cause)),
        }
    }
    done
}

pub fn verify(session: &Session, args: &VerifyArgs) -> Result<Status> {
    let dir = paths::joined(&session.cwd, &args.dir);
    dir.read_dir().map_err(|cause| {
        Error::new(format!("cannot open {}: {cause}", args.dir.display()), "DIR is the mirror's top directory")
    })?;
    let tree = (!args.paths.is_empty()).then(|| session.load()).transpose()?;
    let mirror_audit::Audit { sound, mut findings, .. } = mirror_audit::audit(&dir, &session.cwd);
    if sound.is_empty() && findings.is_empty() && tree.is_none() {
        return Err(Error::new(
            format!("no provider package under {}", args.dir.display()),
            "DIR is the directory that holds HOST/NAMESPACE/TYPE",
        ));
    }
    if let Some(tree) = &tree {
        let sources = Sources::new(session, tree)?;
        findings.extend(mirror::coverage(
            &Analysis::new(sources.facts()),
            &sound,
            &session.platforms_or_current(&args.platforms),
        ));
    }
    finding::settle(&mut findings);

    let records: Vec<_> = sound.keys().map(|id| PackageRecord::new(id, "sound")).collect();
    if args.output.format == Format::Json {
        session.console.print(&json::document(serde_json::json!({ "packages": records }), &findings));
    } else {
        let mut page = session.console.page();
        report::findings::write(&mut page, &findings);
        page.gap();
        let verdict = match (report::findings::tally(&findings), &tree) {
            (Some(tally), _) => format!("; {tally}"),
            (None, Some(tree)) => format!(", and serves {}", count(tree.roots().count(), "root")),
            (None, None) => String::new(),
        };
        page.paragraph(&format!("{} has {}{verdict}.", args.dir.display(), count(sound.len(), "sound package")));
        session.console.show(page);
    }
    Ok(Status::of(&findings))
}
