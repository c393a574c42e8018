//! What Terragrunt prints: its log, as one JSON object a line, and where it runs the engine.

use std::path::PathBuf;

use serde::Deserialize;

use super::{engine_output, engine_output::Diagnostic};

#[derive(Deserialize)]
struct Entry {
    level: String,
    msg: String,
}

#[derive(Deserialize)]
pub struct Info {
    #[serde(alias = "WorkingDir")]
    pub working_dir: PathBuf,
}

/// Whether it says that it did not run the engine, for `exclude { no_run }` or `skip`.
pub fn was_skipped(log: &str) -> bool {
    ["Early exit in terragrunt unit", "due to skip = true"].iter().any(|phrase| log.contains(phrase))
}

/// The engine's errors, or else Terragrunt's first. Its log repeats the engine's options and output, and is not shown.
pub fn errors(output: &str) -> Vec<Diagnostic> {
    let entry = |line: &str| serde_json::from_str::<Entry>(line).ok();
    let of_engine: Vec<_> = output.lines().filter(|line| entry(line).is_none()).collect();
    let errors = engine_output::errors(&of_engine.join("\n"));
    if !errors.is_empty() {
        return errors;
    }
    let messages: Vec<_> = output.lines().filter_map(entry).filter(|entry| entry.level == "error").collect();
    let lines =
        messages.iter().flat_map(|entry| entry.msg.lines()).map(|line| line.trim_start_matches(['*', ' ', '\t']));
    let mut lines = lines.filter(|line| !line.is_empty() && !line.ends_with("occurred:"));
    let Some(first) = lines.next().filter(|line| !line.starts_with("Failed to execute")) else { return Vec::new() };
    let place = lines.next().and_then(|line| line.strip_prefix("on ")?.split(',').next());
    let place = place.map(|place| format!(", on {place}")).unwrap_or_default();
    let summary = format!("Terragrunt says: {}{place}", first.trim_start_matches("Error: "));
    vec![Diagnostic { summary, ..Diagnostic::default() }]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_never_shows_the_options_that_it_repeats() {
        let log =
            r#"{"level":"error","msg":"error occurred:\n\n* Failed to execute \"terraform init -var=a=hunter2\""}"#;
        assert_eq!(errors(log), []);
        let summaries: Vec<_> =
            errors(&format!("\nError: Bad\n\n{log}\n")).into_iter().map(|e| (e.summary, e.detail)).collect();
        assert_eq!(summaries, [("Bad".to_owned(), Vec::new())]);
    }
}
