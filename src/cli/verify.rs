//! `provup verify`.

use super::{
    Status,
    args::{Format, Output, Paths},
    error::{Error, Result},
    runner::{EngineArgs, Runner},
    session::Session,
    sources::Sources,
};
use crate::{
    apply::workdir::Workdir,
    model::{finding, finding::Finding, location::Location, rule::Rule},
    os::paths,
    plan::{
        analysis::{Analysis, RootView},
        explain,
        explain::Action,
        migration,
    },
    report,
    report::{
        json,
        verify::{PlanRecord, Verdict},
    },
};

/// Plan every root and workspace, and explain what would be replaced or destroyed
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  provup verify
  provup verify envs/prod --var-file '{workspace}.tfvars' --allow create,update")]
pub struct Args {
    #[command(flatten)]
    pub paths: Paths,
    #[command(flatten)]
    plan: PlanOptions,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    pub engine: EngineArgs,
}

#[derive(clap::Args)]
pub struct PlanOptions {
    /// Passed on to plan as -var-file, with {workspace} filled in; repeatable
    #[arg(long, value_name = "FILE")]
    var_file: Vec<String>,
    /// The kinds of change that do not fail the run
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    allow: Vec<Action>,
}

/// An empty plan proves nothing if the environment makes it a partial one.
pub fn refuse_partial_plans() -> Result<()> {
    let narrows = |name: &&str| {
        std::env::var(name).is_ok_and(|words| {
            ["-target", "-exclude", "-refresh-only", "-destroy"].iter().any(|word| words.contains(word))
        })
    };
    match ["TF_CLI_ARGS", "TF_CLI_ARGS_plan"].into_iter().find(narrows) {
        Some(name) => Err(Error::new(
            format!("{name} narrows every plan, so an empty one would prove nothing"),
            format!("unset {name} for this run"),
        )),
        None => Ok(()),
    }
}

fn plan_workspace(
    session: &Session,
    workdir: &Workdir,
    workspace: String,
    options: &PlanOptions,
    findings: &mut Vec<Finding>,
) -> PlanRecord {
    // A file is looked for from the working directory first, and otherwise in each root.
    let locate = |name: &String| paths::file_from(&session.cwd, name.replace("{workspace}", &workspace));
    let (plan, stopped) = workdir.plan(&workspace, &options.var_file.iter().map(locate).collect::<Vec<_>>());
    let changes = plan.as_ref().map(explain::changes).unwrap_or_default();
    let is_allowed = !changes.is_empty() && changes.iter().all(|change| change.action.is_covered_by(&options.allow));
    let verdict = match (&stopped, &plan) {
        (Some(_), _) => Verdict::Failed,
        (None, None) => Verdict::Empty,
        (None, Some(_)) if is_allowed => Verdict::Allowed,
        (None, Some(_)) => Verdict::Changes,
    };
    match &stopped {
        Some(failure) if failure.mentions("state lock") || !failure.command.ends_with("plan") => {
            findings.push(workdir.explain(failure, Some(&workspace)))
        }
        Some(failure) => findings.extend(failure.errors.iter().map(|error| {
            let (message, help) = explain::stop(error);
            Finding::new(Rule::PlanStopped, workdir.place(error), format!("in workspace {workspace}, {message}"), help)
        })),
        None if verdict == Verdict::Changes => {
            let message =
                format!("the plan of workspace {workspace} is not empty: {}", report::verify::tally(&changes));
            let help = "do not apply until each change is understood; --allow accepts whole kinds of change";
            findings.push(Finding::new(
                Rule::PlanNotEmpty,
                Location::whole(workdir.module.path.clone()),
                message,
                help,
            ));
        }
        None => {}
    }
    PlanRecord { root: workdir.module.path.clone(), workspace, verdict, changes }
}

pub fn plan_roots(
    session: &Session,
    runner: &Runner,
    roots: &[&RootView],
    options: &PlanOptions,
    findings: &mut Vec<Finding>,
) -> Vec<PlanRecord> {
    let plan_root = |view: &&RootView| {
        let (workdir, mut findings) = (runner.workdir(view), Vec::new());
        let workspaces = workdir
            .init()
            .and_then(|()| workdir.workspaces())
            .map_err(|failure| findings.push(workdir.explain(&failure, None)));
        let plans: Vec<_> = workspaces
            .into_iter()
            .flatten()
            .map(|name| plan_workspace(session, &workdir, name, options, &mut findings))
            .collect();
        (plans, findings)
    };
    let results = runner.each("Planning", roots, plan_root).into_iter();
    results
        .flat_map(|(plans, mut more)| {
            findings.append(&mut more);
            plans
        })
        .collect()
}

pub fn run(session: &Session, args: &Args) -> Result<Status> {
    refuse_partial_plans()?;
    let tree = session.load()?;
    let runner = Runner::new(session, &args.engine, tree.engine)?;
    let sources = Sources::new(session, &tree)?;
    let (analysis, mut findings) = (Analysis::new(sources.facts()), Vec::new());
    let mut roots = migration::chosen_roots(
        &analysis,
        if args.paths.paths.is_empty() { &[] } else { &session.tops[..] },
        &mut findings,
    );
    if roots.is_empty() {
        roots = migration::chosen_roots(&analysis, &session.tops, &mut Vec::new());
    }
    if roots.is_empty() {
        return Err(Error::new(
            "no root here has a backend or a state that provup can plan",
            "name a root as PATH to plan it all the same",
        ));
    }
    let plans = plan_roots(session, &runner, &roots, &args.plan, &mut findings);
    finding::settle(&mut findings);
    match args.output.format {
        Format::Json => session.console.print(&json::document(serde_json::json!({ "plans": plans }), &findings)),
        Format::Text => session.console.section(|page| {
            report::verify::write(page, &plans);
            report::findings::write(page, &findings);
        }),
    }
    Ok(Status::of(&findings))
}
