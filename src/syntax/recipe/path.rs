//! How a recipe names types, the places in them, and where something goes.

use std::{fmt, str::FromStr};

use serde::Deserialize;

/// In a path into a module's inputs, each element of a map or list.
pub const EACH: &str = "*";

fn names(text: &str) -> Result<Vec<String>, String> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    match text.split('.').all(|name| name == EACH || is_name(name)) {
        true => Ok(text.split('.').map(String::from).collect()),
        false => Err(format!("`{text}` is not a path of names with dots between them")),
    }
}

/// `aws_vpc`, `data.aws_vpc` or `provider`, in which `*` stands for any run of characters but a dot.
#[derive(Clone, Debug, Deserialize)]
pub struct TypePattern(pub String);

impl TypePattern {
    pub fn matches(&self, kind: &str) -> bool {
        let Some((first, rest)) = self.0.split_once('*') else { return self.0 == kind };
        let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
        let Some(mut between) = kind.strip_prefix(first).and_then(|kind| kind.strip_suffix(last)) else { return false };
        if between.contains('.') || kind == "provider" {
            return false;
        }
        for part in middle.split('*') {
            let Some((_, after)) = between.split_once(part) else { return false };
            between = after;
        }
        true
    }
}

#[derive(Clone, Debug)]
pub struct PathPattern {
    /// Whether any blocks may come before `names`.
    pub is_anywhere: bool,
    /// Never empty.
    pub names: Vec<String>,
}

impl FromStr for PathPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rest = text.strip_prefix("**.");
        Ok(Self { is_anywhere: rest.is_some(), names: names(rest.unwrap_or(text))? })
    }
}

impl PathPattern {
    pub fn last(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }

    /// Whether it names something in the block at `parents`.
    pub fn is_in(&self, parents: &[&str]) -> bool {
        let own = &self.names[..self.names.len() - 1];
        match parents.len().checked_sub(own.len()) {
            Some(skipped) if skipped == 0 || self.is_anywhere => parents[skipped..] == *own,
            _ => false,
        }
    }

    /// Whether it may name something in the block at `path`, or further in.
    pub fn is_below(&self, path: &[&str]) -> bool {
        self.is_anywhere || (self.names.len() > path.len() && self.names[..path.len()] == *path)
    }

    pub fn matches(&self, path: &[&str]) -> bool {
        path.split_last().is_some_and(|(name, parents)| *name == self.last() && self.is_in(parents))
    }
}

/// `TYPE.PATH`
#[derive(Clone, Debug)]
pub struct Argument {
    pub kind: String,
    pub path: Vec<String>,
}

impl FromStr for Argument {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut kind = names(text)?;
        let length = if matches!(kind[0].as_str(), "data" | "ephemeral") { 2 } else { 1 };
        match kind.len() > length {
            true => Ok(Self { path: kind.split_off(length), kind: kind.join(".") }),
            false => Err(format!("`{text}` is not a type and a path in it")),
        }
    }
}

/// A place relative to a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    /// How many blocks further out it starts.
    pub levels_up: usize,
    /// The blocks that it goes into.
    pub blocks: Vec<String>,
    /// Empty for `.`, which is the row's own path.
    pub name: String,
    /// Whether it is a block with nothing in it, and no argument.
    pub is_empty_block: bool,
}

impl FromStr for Destination {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "." {
            return Ok(Self::in_same_block(""));
        }
        let inner = text.trim_start_matches("../");
        let path = inner.strip_suffix("{}");
        let mut blocks = names(path.unwrap_or(inner))?;
        let name = blocks.pop().unwrap_or_default();
        Ok(Self { levels_up: (text.len() - inner.len()) / 3, blocks, name, is_empty_block: path.is_some() })
    }
}

impl Destination {
    pub fn in_same_block(name: &str) -> Self {
        Self { levels_up: 0, blocks: Vec::new(), name: name.to_owned(), is_empty_block: false }
    }

    /// Whether it is in the block that it is relative to.
    pub fn is_in_same_block(&self) -> bool {
        self.levels_up == 0 && self.blocks.is_empty()
    }

    /// Its whole path, for a block at `parents`.
    pub fn whole_path<'a>(&'a self, parents: &[&'a str]) -> Vec<&'a str> {
        let outer = parents[..parents.len().saturating_sub(self.levels_up)].iter().copied();
        outer.chain(self.blocks.iter().chain([&self.name]).map(String::as_str)).collect()
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.blocks.iter().try_for_each(|block| write!(f, "{block}."))?;
        f.write_str(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stays_within_one_kind_of_type() {
        let kinds = ["a_x_v1", "a_y", "data.a_x_v1", "provider"];
        let matched = |pattern: &str| kinds.map(|kind| TypePattern(pattern.to_owned()).matches(kind));
        assert_eq!(matched("*"), [true, true, false, false]);
        assert_eq!(matched("a_*x*1"), [true, false, false, false]);
        assert_eq!(matched("data.*"), [false, false, true, false]);
    }
}
