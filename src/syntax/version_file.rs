//! The files in which version managers pin the engine: those of tfenv, tofuenv, tenv, asdf and mise.

use crate::model::{core_constraint::CoreConstraint, engine::Engine};

/// Relative to a directory.
pub const NAMES: [&str; 11] = [
    ".terraform-version",
    ".opentofu-version",
    "mise.local.toml",
    ".mise.local.toml",
    "mise.toml",
    ".mise.toml",
    "mise/config.toml",
    ".mise/config.toml",
    ".config/mise.toml",
    ".config/mise/config.toml",
    ".tool-versions",
];

/// Which release a file asks for.
#[derive(Debug, PartialEq, Eq)]
pub enum Pin {
    /// The newest that this admits.
    Within(CoreConstraint),
    /// The oldest that `required_version` admits.
    MinRequired,
    /// Such as `latest` or `system`.
    Open,
}

/// What the file called `name` says of `engine`. `None` if it says nothing.
pub fn pin(name: &str, bytes: &[u8], engine: Engine) -> Option<Pin> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let tool = match engine {
        Engine::Terraform => "terraform",
        Engine::Tofu => "opentofu",
    };
    let mut lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    match name {
        ".tool-versions" => lines.find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [listed, version, ..] if listed == tool => Some(parse(version)),
            _ => None,
        }),
        _ if name.ends_with(".toml") => in_mise(&text, tool),
        _ if name == format!(".{tool}-version") => lines.find(|line| !line.is_empty()).map(parse),
        _ => None,
    }
}

fn in_mise(text: &str, tool: &str) -> Option<Pin> {
    let file: toml::Table = toml::from_str(text).ok()?;
    // A tool may be named with its backend, as in `aqua:hashicorp/terraform`.
    let is_the_tool = |key: &str| key.rsplit([':', '/']).next() == Some(tool);
    let (_, entry) = file.get("tools")?.as_table()?.iter().find(|(key, _)| is_the_tool(key))?;
    let first = entry.get(0).unwrap_or(entry);
    Some(parse(first.get("version").unwrap_or(first).as_str()?))
}

fn parse(text: &str) -> Pin {
    if text == "min-required" {
        return Pin::MinRequired;
    }
    // `latest:` is followed by a regular expression, which is nearly always the start of a version.
    let start = text.trim_start_matches("latest:").trim_start_matches("prefix:").replace('\\', "");
    let start = start.trim_start_matches(['^', 'v']).trim_end_matches(['.', '*', '$']);
    let numbers: Vec<_> = start.split('.').collect();
    let constraint = match numbers.len() {
        1 | 2 if numbers.iter().all(|number| number.parse::<u64>().is_ok()) => format!("~> {start}.0"),
        _ => start.to_owned(),
    };
    constraint.parse().map_or(Pin::Open, Pin::Within)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_manager_has_its_own_way_to_name_a_release() {
        for (name, text, constraint) in [
            (".terraform-version", "\u{feff}v1.5.7\r\n", "1.5.7"),
            (".terraform-version", "# pinned\nlatest:^1\\.5\\.\n", "~> 1.5.0"),
            (".terraform-version", "~> 1.4.2", "~> 1.4.2"),
            (".tool-versions", "terraform-docs 0.19.0\nopentofu 1.9.0\nterraform  1.5.7 1.9.0 # old\n", "1.5.7"),
            ("mise.toml", "[tools]\nterraform = '1.5'\n", "~> 1.5.0"),
            ("mise.toml", "[tools]\n'aqua:hashicorp/terraform' = [{ version = '1' }]\n", "~> 1.0"),
        ] {
            let expected = Pin::Within(constraint.parse().unwrap());
            assert_eq!(pin(name, text.as_bytes(), Engine::Terraform), Some(expected), "{text}");
        }
        assert_eq!(pin(".opentofu-version", b"latest\n", Engine::Tofu), Some(Pin::Open));
        assert_eq!(pin(".opentofu-version", b"min-required\n", Engine::Tofu), Some(Pin::MinRequired));
        assert_eq!(pin(".opentofu-version", b"1.8.0\n", Engine::Terraform), None);
        assert_eq!(pin("mise.toml", b"[tools", Engine::Terraform), None);
    }
}
