//! What the engine prints with `-no-color`: its version, its workspaces and its errors.

use std::{io, io::BufRead};

use super::{masked, url::without_credentials};
use crate::model::{engine::Engine, version::Version};

pub fn version(output: &str) -> Option<(Engine, Version)> {
    output.lines().find_map(|line| {
        let (name, number) = line.trim().split_once(" v")?;
        let engine = [("Terraform", Engine::Terraform), ("OpenTofu", Engine::Tofu)]
            .into_iter()
            .find(|(known, _)| *known == name)?
            .1;
        Some((engine, number.split_whitespace().next()?.parse::<Version>().ok()?.release()))
    })
}

/// Passes the warnings that some commands print before their JSON.
pub fn skip_to_json(output: &mut dyn BufRead) -> io::Result<()> {
    while output.fill_buf()?.first().is_some_and(|&byte| byte != b'{') {
        output.skip_until(b'\n')?;
    }
    Ok(())
}

/// The list may come among warnings and the output of hooks, which may be indented too.
pub fn workspaces(output: &str) -> Vec<String> {
    let name = |line: &str| {
        Some(line.strip_prefix("* ").or(line.strip_prefix("  "))?.to_owned())
            .filter(|name| !name.is_empty() && !name.contains(' '))
    };
    let lines: Vec<_> = output.lines().collect();
    let is_list = |run: &&[&str]| run.iter().any(|line| line.starts_with("* ") || *line == "  default");
    let list = lines.split(|line| name(line).is_none()).rfind(is_list);
    list.into_iter().flatten().filter_map(|line| name(line)).collect()
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostic {
    pub summary: String,
    /// The file, relative to the root, and the line.
    pub place: Option<(String, u32)>,
    /// That line of the code, with its values masked.
    pub source: Option<String>,
    /// The resource that it is about, if the engine says.
    pub address: Option<String>,
    /// Without source snippets, the values shown beside them, or credentials in URLs.
    pub detail: Vec<String>,
}

pub fn errors(output: &str) -> Vec<Diagnostic> {
    let plain = anstream::adapter::strip_str(output).to_string();
    let (mut found, mut in_warning) = (Vec::<Diagnostic>::new(), false);
    for line in plain.lines().filter(|line| !line.starts_with(['╷', '╵'])) {
        let line = line.strip_prefix('│').map_or(line, |rest| rest.strip_prefix(' ').unwrap_or(rest));
        let (text, is_indented) = (line.trim(), line.starts_with(' '));
        let numbered = text.split_once(':').and_then(|(number, code)| Some((number.parse::<u32>().ok()?, code)));
        // From line 1000 on, the number fills the whole margin.
        let numbered = numbered.filter(|(number, _)| is_indented || *number >= 1000);
        let is_snippet = numbered.is_some() || (is_indented && text.starts_with(['├', '│', '|']));
        if line.starts_with("Warning: ") || line.starts_with("Error: ") {
            in_warning = line.starts_with('W');
        }
        match found.last_mut() {
            _ if in_warning || text.is_empty() => {}
            Some(last) if is_snippet => {
                if let Some((_, code)) =
                    numbered.filter(|(number, _)| last.place.as_ref().is_some_and(|place| place.1 == *number))
                {
                    last.source = masked::line(code);
                }
            }
            None if is_snippet => {}
            Some(last) if !line.starts_with("Error: ") => {
                let place = || {
                    let (file, rest) = text.strip_prefix("on ")?.rsplit_once(" line ")?;
                    Some((file.to_owned(), rest.split([',', ':']).next()?.parse().ok()?))
                };
                match (place().filter(|_| is_indented), text.strip_prefix("with ").filter(|_| is_indented)) {
                    (Some(place), _) => {
                        let labels: Vec<_> = text
                            .split_once(", in resource ")
                            .map_or(Vec::new(), |(_, rest)| rest.split('"').skip(1).step_by(2).collect());
                        last.address = last.address.take().or((labels.len() == 2).then(|| labels.join(".")));
                        last.place = Some(place);
                    }
                    (_, Some(address)) => last.address = Some(address.trim_end_matches(',').to_owned()),
                    _ => last.detail.push(without_credentials(text)),
                }
            }
            // Older commands print their failure with no heading.
            _ => found.push(Diagnostic {
                summary: without_credentials(text.trim_start_matches("Error: ")),
                ..Diagnostic::default()
            }),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_keep_their_place_and_lose_their_secrets() {
        let output = "\nWarning: Old\n\nnoise\n\nError: Bad backend\n\n  on b.tf line 4, in resource \"a_b\" \"c\":\n   4:   password = \"hunter2\"\n    \
                      ├────\n    │ var.x is \"hunter2\"\n\nGET http://me:hunter2@host/s?sig=hunter2 failed\n";
        let detail = vec!["GET http://host/s failed".to_owned()];
        let expected = Diagnostic {
            summary: "Bad backend".into(),
            place: Some(("b.tf".into(), 4)),
            source: Some("password = \"…\"".into()),
            address: Some("a_b.c".into()),
            detail,
        };
        assert_eq!(errors(output), [expected]);
    }

    #[test]
    fn workspaces_are_found_among_warnings() {
        assert_eq!(
            workspaces("Warning: x\n\n  on b.tf line 3:\n   3: a\n\n  default\n* prod-1\n\n"),
            ["default", "prod-1"]
        );
    }
}
