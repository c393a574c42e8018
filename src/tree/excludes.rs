//! What the user has excluded.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// `--exclude` patterns, in `.gitignore` syntax, each relative to a base directory.
#[derive(Clone, Default)]
pub struct Excludes(Vec<Gitignore>);

impl Excludes {
    pub fn add(&mut self, base: &Path, patterns: &[String]) -> Result<(), ignore::Error> {
        if patterns.is_empty() {
            return Ok(());
        }
        let mut builder = GitignoreBuilder::new(base);
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            let anchored = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern);
            builder.add_line(None, anchored)?;
            // `archive/**` means the module in `archive` too.
            if let Some(dir) = anchored.strip_suffix("/**") {
                builder.add_line(
                    None,
                    &if dir.contains('/') || dir.starts_with('!') { format!("{dir}/") } else { format!("/{dir}/") },
                )?;
            }
        }
        self.0.push(builder.build()?);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the file `name` in `dir` matches. Outside a base directory, it is matched by its name alone.
    pub fn covers_name(&self, dir: &Path, name: &str) -> bool {
        self.0.iter().any(|patterns| {
            let inside = dir.strip_prefix(patterns.path()).unwrap_or(Path::new(""));
            patterns.matched_path_or_any_parents(inside.join(name), false).is_ignore()
        })
    }

    pub fn covers(&self, path: &Path, is_dir: bool) -> bool {
        self.0.iter().any(|patterns| {
            path.strip_prefix(patterns.path()).is_ok_and(|inside| {
                inside != Path::new("") && patterns.matched_path_or_any_parents(inside, is_dir).is_ignore()
            })
        })
    }
}
