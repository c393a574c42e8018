//! `provup state restore`.

use super::{
    Status,
    args::{Format, Output, Paths},
    error::{Error, Result},
    migration::Consent,
    runner::{EngineArgs, Runner},
    session::Session,
    sources::Sources,
};
use crate::{
    apply::{backup, backup::Backup, migrate::backup_failure, restore::Restore},
    model::{
        finding,
        words::{count, listed},
    },
    plan::analysis::Analysis,
    report,
    report::json,
};

/// Put back the states that a migration saved
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup state restore
  provup state restore envs/prod --backup 20260301T093000.120Z --yes")]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    /// A directory's name in .provup/backups [default: each root's latest]
    #[arg(long, value_name = "ID")]
    backup: Option<String>,
    /// Restore a state even if it has been written since the migration
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    consent: Consent,
    /// Say what would be restored and change no state
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    pub engine: EngineArgs,
}

pub fn run(session: &Session, args: &Args) -> Result<Status> {
    let tree = session.load()?;
    let sources = Sources::new(session, &tree)?;
    let (analysis, mut findings) = (Analysis::new(sources.facts()), Vec::new());
    let wanted = args.backup.as_deref().and_then(|id| std::path::Path::new(id).file_name()?.to_str());
    let (mut backups, mut known) = (Vec::new(), std::collections::BTreeSet::new());
    for view in &analysis.roots {
        let ids = backup::ids(&view.module.dir);
        match ids
            .iter()
            .rfind(|id| wanted.is_none_or(|wanted| wanted == *id))
            .map(|id| Backup::open(&view.module.dir, id))
        {
            Some(Ok(backup)) => backups.push((view, backup)),
            Some(Err(cause)) => findings.push(backup_failure(view.module, cause)),
            None => known.extend(ids),
        }
    }
    if backups.is_empty() && findings.is_empty() {
        let help = if known.is_empty() {
            "`provup state apply` makes them; a script's copies, in .provup/backups/script-*, are put back by hand"
                .to_owned()
        } else {
            format!("there are: {}", listed(known))
        };
        return Err(Error::new(
            format!("no root has a backup{}", wanted.map(|id| format!(" called {id}")).unwrap_or_default()),
            help,
        ));
    }
    // The engine that migrated a state is the one that can read it.
    let engine = backups.iter().find(|(_, backup)| backup.needs_engine()).map(|(_, backup)| backup.manifest.engine);
    let runner = engine.map(|engine| Runner::new(session, &args.engine, engine)).transpose()?;
    let mut jobs = Vec::new();
    for (view, backup) in backups {
        let restore = Restore {
            module: view.module,
            workdir: runner.as_ref().filter(|_| backup.needs_engine()).map(|runner| runner.workdir(view)),
            backup,
        };
        match restore.pending(args.force) {
            Ok(pending) if pending.is_empty() => {}
            Ok(pending) => jobs.push((restore, pending)),
            Err(finding) => findings.push(finding),
        }
    }

    let describe = |(restore, pending): &(Restore, Vec<usize>)| {
        let titles = pending.iter().map(|&index| {
            report::state::title(&restore.module.path, Some(&restore.backup.manifest.states[index].workspace))
        });
        titles.map(|title| format!("{title}: backup {}", restore.backup.id)).collect::<Vec<_>>()
    };
    let lines: Vec<_> = jobs.iter().flat_map(describe).collect();
    let (console, is_text, pending) =
        (session.console, args.output.format == Format::Text, count(lines.len(), "state"));
    let show = |page: &mut report::text::Page| lines.iter().for_each(|line| page.paragraph(line));
    if is_text {
        console.section(show)
    } else {
        console.aside(show)
    }
    let goes_on = !jobs.is_empty() && !args.dry_run && args.consent.ask(session, &format!("Restore {pending}?"))?;
    let (old_engine, mut restored) = (args.consent.old_engine(session)?, Vec::new());
    for (restore, pending) in jobs.iter_mut().filter(|_| goes_on) {
        let workspaces = restore.run(pending, args.force, old_engine.as_ref(), &mut findings);
        restored.extend(workspaces.iter().map(
            |name| serde_json::json!({"root": restore.module.path, "workspace": name, "backup": restore.backup.id}),
        ));
    }
    finding::settle(&mut findings);
    if is_text {
        console.section(|page| {
            report::findings::write(page, &findings);
            page.gap();
            page.paragraph(&match jobs.is_empty() && findings.is_empty() {
                true => "The states are already as the backup has them.".to_owned(),
                false if args.dry_run => format!("Would restore {pending}."),
                false => format!(
                    "Restored {}. The code was not touched: use version control for that.",
                    count(restored.len(), "state")
                ),
            });
        });
    } else {
        console.print(&json::document(serde_json::json!({ "restored": restored }), &findings));
    }
    Ok(if !jobs.is_empty() && !goes_on && !args.dry_run { Status::NeedsAPerson } else { Status::of(&findings) })
}
