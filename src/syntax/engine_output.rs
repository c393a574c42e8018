//! What the engine prints with `-no-color`: its version, its workspaces and its errors.

use std::{
    collections::BTreeMap,
    io,
    io::{BufRead, Read},
};

use serde::de::IgnoredAny;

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

/// The first JSON object with one of `keys`, among what wrappers, hooks and `run_cmd` print. Empty if there is none.
pub fn find_object<'a>(mut output: &'a [u8], keys: &[&str]) -> &'a [u8] {
    while let Some(start) = memchr::memchr(b'{', output) {
        let rest = &output[start..];
        let mut objects = serde_json::Deserializer::from_slice(rest).into_iter::<BTreeMap<String, IgnoredAny>>();
        let length = match objects.next() {
            Some(Ok(object)) if keys.iter().any(|key| object.contains_key(*key)) => {
                return &rest[..objects.byte_offset()];
            }
            Some(Ok(_)) => objects.byte_offset(),
            // A state that is cut off must not pass for none.
            Some(Err(error)) if error.is_eof() => return rest,
            _ => 1,
        };
        output = &rest[length..];
    }
    &[]
}

/// Passes the warnings that some commands print before their JSON.
pub fn skip_to_json(output: &mut dyn BufRead) -> io::Result<()> {
    while output.fill_buf()?.first().is_some_and(|&byte| byte != b'{') {
        output.skip_until(b'\n')?;
    }
    Ok(())
}

/// Like `find_object`, for an object of any size: the first one that begins a line, and the line break after it.
pub struct StreamedObject<'a> {
    output: &'a mut dyn BufRead,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    has_ended: bool,
}

impl<'a> StreamedObject<'a> {
    pub fn new(output: &'a mut dyn BufRead) -> io::Result<Self> {
        skip_to_json(output)?;
        Ok(Self { output, depth: 0, is_in_string: false, is_escaped: false, has_ended: false })
    }
}

impl Read for StreamedObject<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let available = self.output.fill_buf()?;
        let mut length = 0;
        for &byte in available.iter().take(buffer.len()) {
            if self.has_ended && !b"\r\n".contains(&byte) {
                break;
            }
            length += 1;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = true,
                b'"' => self.is_in_string = !self.is_in_string,
                b'{' if !self.is_in_string => self.depth += 1,
                b'}' if !self.is_in_string => {
                    self.depth -= 1;
                    self.has_ended = self.depth == 0;
                }
                _ => {}
            }
        }
        buffer[..length].copy_from_slice(&available[..length]);
        self.output.consume(length);
        Ok(length)
    }
}

/// Whether `init` says that it has finished.
pub fn is_initialized(output: &str) -> bool {
    ["has been successfully initialized", "initialized in an empty directory"]
        .iter()
        .any(|phrase| output.contains(phrase))
}

/// Whether `validate` says so, in text or in JSON.
pub fn is_valid(output: &str) -> bool {
    output.contains("The configuration is valid") || output.contains("\"valid\": true")
}

/// Whether there is an error of the engine, whose older commands print no heading. Other text on stderr may be a
/// hook's or a wrapper's.
pub fn has_error(output: &str) -> bool {
    const OPENINGS: [&str; 4] = ["Error: ", "Error ", "Failed to ", "workspaces not supported"];
    let plain = anstream::adapter::strip_str(output).to_string();
    plain.lines().any(|line| OPENINGS.iter().any(|opening| line.trim_start_matches("│ ").starts_with(opening)))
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

/// As the engine gave it, so any text here may hold a secret.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostic {
    pub summary: String,
    /// The file, relative to the root, and the line.
    pub place: Option<(String, u32)>,
    /// That line of the code.
    pub source: Option<String>,
    /// The resource that it is about, if the engine says.
    pub address: Option<String>,
    /// Without source snippets, or the values shown beside them.
    pub detail: Vec<String>,
}

pub fn errors(output: &str) -> Vec<Diagnostic> {
    let plain = anstream::adapter::strip_str(output).to_string();
    let mut found = Vec::<Diagnostic>::new();
    let mut in_warning = false;
    for line in plain.lines().filter(|line| !line.starts_with(['╷', '╵'])) {
        let line = line.strip_prefix('│').map_or(line, |rest| rest.strip_prefix(' ').unwrap_or(rest));
        let text = line.trim();
        let is_indented = line.starts_with(' ');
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
                    last.source = Some(code.trim().to_owned());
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
                    _ => last.detail.push(text.to_owned()),
                }
            }
            // Older commands print their failure with no heading.
            _ => found
                .push(Diagnostic { summary: text.trim_start_matches("Error: ").to_owned(), ..Diagnostic::default() }),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_keep_their_place_and_lose_the_values_beside_it() {
        let output = "\nWarning: Old\n\nnoise\n\nError: Bad backend\n\n  on b.tf line 4, in resource \"a_b\" \"c\":\n   4:   password = \"hunter2\"\n    \
                      ├────\n    │ var.x is \"hunter2\"\n\nGET http://host/s failed\n";
        let detail = vec!["GET http://host/s failed".to_owned()];
        let expected = Diagnostic {
            summary: "Bad backend".into(),
            place: Some(("b.tf".into(), 4)),
            source: Some("password = \"hunter2\"".into()),
            address: Some("a_b.c".into()),
            detail,
        };
        assert_eq!(errors(output), [expected]);
    }

    #[test]
    fn a_streamed_object_ends_where_the_wrapper_goes_on() {
        let object = "{\n  \"a\": {\"b\": \"}\\\"\\\\\"}\n}\n";
        let output = format!("[command]terraform state pull\n{object}::debug::stdout: {{}}\n");
        let mut small_reads = io::BufReader::with_capacity(3, output.as_bytes());
        assert_eq!(io::read_to_string(StreamedObject::new(&mut small_reads).unwrap()).unwrap(), object);
    }

    #[test]
    fn workspaces_are_found_among_warnings() {
        assert_eq!(
            workspaces("Warning: x\n\n  on b.tf line 3:\n   3: a\n\n  default\n* prod-1\n\n"),
            ["default", "prod-1"]
        );
    }
}
