//! The findings that an estate has chosen to live with. An entry has no line number, so it survives edits around it.

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
};

use serde::{Deserialize, Serialize};

use crate::{
    model::{
        finding::Finding,
        rule::{Rule, Severity},
        version::Version,
    },
    os::paths,
    tree::Tree,
};

const FORMAT: u32 = 1;

/// What tells one finding from another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    /// Relative to the baseline's directory. Empty for a finding with no place.
    pub path: String,
    /// As text, since a later release may have written the file.
    pub rule: String,
    pub severity: Severity,
    pub message: String,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    key: Key,
    count: usize,
}

/// Makes the keys of findings, which are the same wherever provup is run.
pub struct Keys<'a> {
    cwd: &'a Path,
    base: &'a Path,
    shown_dirs: HashSet<&'a str>,
}

impl<'a> Keys<'a> {
    pub fn new(tree: &'a Tree, base: &'a Path) -> Self {
        let modules =
            tree.all_modules().filter(|(_, module)| !module.origin.is_remote()).map(|(_, module)| &*module.path);
        Self { cwd: &tree.cwd, base, shown_dirs: modules.chain(tree.all_roots().map(|root| &*root.path)).collect() }
    }

    /// A shown path, relative to the base.
    pub fn path(&self, shown: &str) -> String {
        paths::relative(&paths::joined(self.cwd, shown), self.base).to_string()
    }

    pub fn of(&self, finding: &Finding) -> Key {
        // Why a module was not read differs from one machine to the next.
        let message = match finding.message.split_once(", so ") {
            Some((what, _why)) if finding.rule == Rule::ModuleNotDownloaded => what,
            _ => &finding.message,
        };
        let words = message.split(' ').map(|word| self.stable(word, finding.rule));
        Key {
            path: finding.at.as_ref().map(|at| self.path(&at.path)).unwrap_or_default(),
            rule: finding.rule.id().to_owned(),
            severity: finding.severity,
            message: words.collect::<Vec<_>>().join(" "),
        }
    }

    /// A word of a message, without the parts that change while the finding stays: a line number, the path to a
    /// directory, and the newest release.
    fn stable(&self, word: &str, rule: Rule) -> String {
        let bare = word.trim_start_matches('(').trim_end_matches([')', ',', ':', ';']);
        let last_name =
            |path: &str| paths::joined(self.cwd, path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let place = bare.rsplit_once(':').filter(|(file, line)| file.contains('.') && line.parse::<u32>().is_ok());
        let names_newest_release = rule.id().starts_with("outdated") || rule == Rule::VersionDrift;
        let stable = match place {
            Some((file, _)) => last_name(file),
            None if self.shown_dirs.contains(bare) && bare.contains(['/', '.']) => last_name(bare),
            None if names_newest_release && bare.contains('.') && bare.parse::<Version>().is_ok() => {
                "VERSION".to_owned()
            }
            None => return word.to_owned(),
        };
        word.replacen(bare, &stable, 1)
    }
}

#[derive(Clone, Default)]
pub struct Baseline(BTreeMap<Key, usize>);

impl Baseline {
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        #[derive(Deserialize)]
        struct File {
            findings: Vec<Entry>,
        }
        let (text, ..) = encoding_rs::UTF_8.decode(text);
        let Header { format } = serde_json::from_str(&text).map_err(|error| error.to_string())?;
        if format != FORMAT {
            return Err(format!("it has format {format}, and this provup reads {FORMAT}"));
        }
        let File { findings } = serde_json::from_str(&text).map_err(|error| error.to_string())?;
        let mut baseline = Self::default();
        for Entry { key, count } in findings {
            let known = baseline.0.entry(key).or_default();
            *known = known.saturating_add(count);
        }
        Ok(baseline)
    }

    /// One entry on each line, sorted.
    pub fn render(&self) -> Vec<u8> {
        let line = |(key, &count): (&Key, &usize)| {
            format!(
                "\n    {}",
                serde_json::to_string(&Entry { key: key.clone(), count }).expect("every key is a string")
            )
        };
        let lines: Vec<_> = self.0.iter().map(line).collect();
        format!("{{\n  \"format\": {FORMAT},\n  \"findings\": [{}\n  ]\n}}\n", lines.join(",")).into_bytes()
    }

    pub fn add(&mut self, key: Key) {
        *self.0.entry(key).or_default() += 1;
    }

    /// Uses up an entry for `key`, if one is left. An entry for an error also covers the same finding as a warning.
    pub fn take(&mut self, key: Key) -> bool {
        let as_error = Key { severity: Severity::Error, ..key.clone() };
        let Some(key) = [key, as_error].into_iter().find(|key| self.0.contains_key(key)) else { return false };
        let left = self.0.remove(&key).unwrap_or_default();
        if left > 1 {
            self.0.insert(key, left - 1);
        }
        left > 0
    }

    /// Drops the entries that match, and returns how many findings they stood for.
    pub fn remove(&mut self, predicate: impl Fn(&Key) -> bool) -> usize {
        self.0.extract_if(.., |key, _| predicate(key)).fold(0, |sum, (_, count)| sum.saturating_add(count))
    }
}
