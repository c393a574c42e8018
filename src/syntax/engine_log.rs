//! The arguments that the engine really got, as its log records them. It logs them after it has added those of
//! `TF_CLI_ARGS`, and whatever a wrapper or Terragrunt has added is there too.

use std::{io::BufRead, path::Path};

/// The arguments of one run, the subcommand first. It has no `Debug`: a `-var` may hold a secret.
#[derive(Clone)]
pub struct Arguments(pub Vec<String>);

/// Each run that wrote to the log, in order.
pub fn runs(log: impl BufRead) -> Vec<Arguments> {
    let arguments = |line: Vec<u8>| {
        let line = String::from_utf8_lossy(&line);
        Some(Arguments(go_strings(line.split_once("CLI command args: []string{")?.1)))
    };
    log.split(b'\n').map_while(Result::ok).filter_map(arguments).collect()
}

fn go_strings(list: &str) -> Vec<String> {
    let mut strings = Vec::new();
    let mut chars = list.chars();
    while chars.any(|c| c == '"') {
        let mut string = String::new();
        while let Some(c) = chars.next().filter(|&c| c != '"') {
            string.push(match (c == '\\').then(|| chars.next()).flatten() {
                Some('n') => '\n',
                Some('t') => '\t',
                Some(escaped) => escaped,
                None => c,
            });
        }
        strings.push(string);
    }
    strings
}

impl Arguments {
    pub fn is_plan(&self) -> bool {
        self.0.first().is_some_and(|subcommand| subcommand == "plan")
    }

    /// What follows the name in each `-NAME`, `--NAME` or `-NAME=…`, with the next argument.
    fn uses(&self, name: &str) -> impl Iterator<Item = (Option<&str>, Option<&str>)> {
        self.0.iter().enumerate().filter_map(move |(index, argument)| {
            let rest = argument.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)?;
            let value = rest.strip_prefix('=');
            (rest.is_empty() || value.is_some()).then(|| (value, self.0.get(index + 1).map(String::as_str)))
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.uses(name).next().is_some()
    }

    /// Of an option that takes one, as `-NAME=VALUE` or `-NAME VALUE`.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.uses(name).filter_map(|(value, next)| value.or(next))
    }

    /// The last use counts.
    fn is_on(&self, name: &str) -> bool {
        let is_off = |value: &str| ["0", "f", "false"].contains(&value.to_ascii_lowercase().as_str());
        self.uses(name).last().is_some_and(|(value, _)| !value.is_some_and(is_off))
    }

    /// Where `plan` saves its plan.
    pub fn plan_file(&self) -> Option<&Path> {
        self.values("out").last().filter(|file| !file.is_empty()).map(Path::new)
    }

    /// The option with which `plan` does not hold all the code against all the state.
    pub fn partial_plan_option(&self) -> Option<&'static str> {
        let selects = ["target", "target-file", "exclude", "exclude-file", "invoke"];
        let other_modes = ["refresh-only", "destroy"];
        selects.into_iter().find(|name| self.has(name)).or(other_modes.into_iter().find(|name| self.is_on(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(arguments: &str) -> Arguments {
        runs(format!("noise\n2026-01-01 [INFO]  CLI command args: []string{{\"plan\", {arguments}}}\n").as_bytes())
            .remove(0)
    }

    #[test]
    fn an_option_counts_in_each_spelling_and_not_inside_a_value() {
        for (arguments, option) in [
            (r#""-target=a.b[\"c\"]""#, Some("target")),
            (r#""--exclude", "a.b""#, Some("exclude")),
            (r#""-target-file=list""#, Some("target-file")),
            (r#""-destroy=false", "-destroy""#, Some("destroy")),
            (r#""-refresh-only", "-refresh-only=false""#, None),
            (r#""-var=a=\" -target\"", "-var-file=no-destroy.tfvars", "-refresh=false""#, None),
        ] {
            assert_eq!(logged(arguments).partial_plan_option(), option, "{arguments}");
        }
    }

    #[test]
    fn the_last_plan_file_counts() {
        assert_eq!(logged(r#""-out=a", "-out", "b c\\d""#).plan_file(), Some(Path::new("b c\\d")));
    }
}
