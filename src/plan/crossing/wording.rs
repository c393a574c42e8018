//! The words that all findings of a crossing share.

use super::job::{Job, Stage};
use crate::{
    model::{edit::Safety, finding::Finding, location::Location, rule::Rule},
    plan::edit::patch::Obstacle,
    syntax::recipe::Row,
};

/// How safely it is fixed, or why it is not.
pub type Outcome = Result<Safety, Obstacle>;

pub const NO_FIX: Obstacle = Obstacle::Borrowed("");

pub const PASS_OVERRIDES: &str =
    "if a pipeline or a workspace sets the root's variables, run this with those values in --var-file";

/// How many names one sentence lists.
pub const NAMED: usize = 4;

pub fn successor(name: &str) -> String {
    format!("its likely successor is `{name}`")
}

/// For what one release brings.
pub struct Wording<'w> {
    pub job: &'w Job<'w>,
    pub stage: &'w Stage<'w>,
}

impl Wording<'_> {
    /// `what` completes "the module …".
    pub fn finding(&self, rule: Rule, at: Location, what: &str, advice: Option<&str>, outcome: &Outcome) -> Finding {
        let version = &self.stage.version;
        let major = if version.major() > self.job.today().version.major() { " --major" } else { "" };
        let fix = format!("provup bump --modules{major} --fix");
        let step = match (outcome, rule) {
            (Ok(Safety::Safe), _) => format!("`{fix}` fixes it"),
            (Ok(Safety::Unsafe), _) => format!("`{fix} --unsafe-fixes` fixes it; read the plan afterwards"),
            (Err(obstacle), _) if !obstacle.is_empty() => format!("change it by hand, since {obstacle}"),
            (Err(_), Rule::ChangedDefault) => format!("`{fix} --verify` shows what that does to the plan"),
            (Err(_), Rule::ModuleDropsResource) => {
                "write a `moved` or `removed` block for it, or let --verify judge the plan".to_owned()
            }
            (Err(_), _) => "raise the call all the same with --force, and then change it by hand".to_owned(),
        };
        let guide = self.stage.guide.as_ref().map(|path| format!("its upgrade guide is {path} in {version}"));
        let advice = advice.map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        let help = advice.into_iter().chain([step]).chain(guide).collect::<Vec<_>>().join("\n");
        let message = format!("{} {version} {what}", self.job.module);
        Finding { safety: outcome.clone().ok(), ..Finding::new(rule, at, message, help) }
    }

    /// For a unit that reads an output by its new name.
    pub fn apply_first(&self, at: Location) -> Finding {
        let message =
            format!("{} {} has this output only once its unit is applied", self.job.module, self.stage.version);
        let help = "apply that unit first. Until then, a plan here fails, or takes the value in `mock_outputs`";
        Finding::new(Rule::NeedsPlan, at, message, help)
    }

    pub fn of_row(&self, row: &Row, at: Location, what: &str, outcome: &Outcome) -> Finding {
        let mut finding = self.finding(row.rule, at, what, row.why.as_deref(), outcome);
        finding.help.extend(row.guide.iter().map(|guide| format!("\n{guide}")));
        if row.replaces { finding.into_error() } else { finding }
    }
}
