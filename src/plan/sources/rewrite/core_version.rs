//! Widens `required_version` for the engine that is to run the module.

use super::rewriter::Rewriter;
use crate::{
    model::{core_constraint::CoreConstraint, edit::Edit, finding::Finding, rule::Rule, version::Version},
    syntax::entry_edits::replace_string,
};

impl Rewriter<'_> {
    pub(super) fn widen_core_versions(&mut self, target: Option<&Version>) -> Result<(), Finding> {
        for index in 0..self.editor.files().len() {
            let file = &self.editor[index];
            let mut edits: Vec<Edit> = Vec::new();
            for literal in &file.config.required_versions {
                let Some(old) = &literal.text else { continue };
                let Ok(constraint) = old.parse::<CoreConstraint>() else { continue };
                let mut warn = |rule, message: String, help: &str| {
                    self.findings.push(Finding::new(rule, file.location(literal.span), message, help));
                };
                if !constraint.allows_any_from(0, 12) {
                    let help = "that command cannot read upgraded code: run it with Terraform 0.12 on the module as it was, then run this again";
                    warn(
                        Rule::LegacySyntax,
                        "this module was pinned to 0.11, so its syntax needs `terraform 0.12upgrade`".to_owned(),
                        help,
                    );
                }
                let widened = target
                    .filter(|target| !constraint.allows(target))
                    .map(|target| (target, constraint.widened(target)));
                match widened {
                    Some((_, Some(new))) => edits.push(replace_string(literal, &new)),
                    _ if !constraint.allows_any_from(0, 13) => edits.push(replace_string(literal, ">= 0.13")),
                    Some((target, None)) => {
                        let message = format!(
                            "`required_version = \"{old}\"` rules out {target} by a lower bound or `!=`, which stay"
                        );
                        warn(Rule::CoreVersion, message, "use an engine that it admits, or change it by hand");
                    }
                    None if target.is_none() && !constraint.allows_any_from(1, 0) => {
                        let message = format!("`required_version = \"{old}\"` admits no 1.x");
                        warn(
                            Rule::CoreVersion,
                            message,
                            "add --target VERSION to widen it for the engine that you will run",
                        );
                    }
                    None => {}
                }
            }
            self.edit(index, edits)?;
        }
        Ok(())
    }
}
