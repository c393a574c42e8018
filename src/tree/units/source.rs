//! A unit's `source`, and where it is unknown, the directories that it might name.

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    address,
    address::Address,
    file_cache::variable,
    session::{AssumedBranches, FrameId, Session},
};
use crate::syntax::eval::{Blame, Origin, Place, Text, Value};

const MAX_GUESSES: usize = 16;

pub enum Source {
    /// The unit runs its own directory.
    Absent,
    Known {
        text: Text,
        address: Address,
        place: Place,
        /// The environment variables that were asked for on the way. Their values may be in the text.
        environment: Vec<String>,
        /// The local modules that it may name in another environment.
        elsewhere: Vec<PathBuf>,
    },
    Unknown {
        blame: Arc<Blame>,
        /// The local modules that it names under each outcome of its conditions. `None` if it could name any.
        might_run: Option<Vec<PathBuf>>,
    },
}

impl Session<'_> {
    /// Comes first in a session, so that the trail holds only what the source draws on.
    pub fn source(&self, id: FrameId, file: &Path) -> Source {
        let Some(setting) = self.source_setting(id) else { return Source::Absent };
        let text = setting.and_then(|placed| Ok((placed.to(|value| value.known()?.text())?, placed.place)));
        match text {
            Ok((text, _)) if text.known_parts().is_empty() => Source::Absent,
            Ok((text, place)) => {
                let environment: Vec<_> = self.accesses.borrow().environment.iter().cloned().collect();
                let elsewhere = if environment.is_empty() { None } else { self.might_run(file, true) };
                let address = self.address(text.known_parts());
                Source::Known { address, text, place, environment, elsewhere: elsewhere.unwrap_or_default() }
            }
            Err(blame) => {
                Source::Unknown { blame, might_run: self.might_run(file, true).or_else(|| self.might_run(file, false)) }
            }
        }
    }

    /// A directory that a stack would generate is given as the one that it would be copied from.
    pub fn address(&self, text: &str) -> Address {
        match Address::parse(text, self.original_dir) {
            Address::Local { top, dir } => Address::Local { top: self.on_disk(&top), dir: self.on_disk(&dir) },
            Address::Registry { host: None, module, version, subdir } => {
                let host = variable(self.file_cache.environment, "TG_TF_DEFAULT_REGISTRY_HOST").map(String::from);
                Address::Registry { host, module, version, subdir }
            }
            other => other,
        }
    }

    /// Evaluates the source again for each way through the conditions that are unknown.
    fn might_run(&self, file: &Path, hides_environment: bool) -> Option<Vec<PathBuf>> {
        let mut dirs = Vec::new();
        let mut arms = Vec::new();
        for _ in 0..MAX_GUESSES {
            let mut trial = Session::new(self.file_cache, self.layout, self.budget, self.original_dir);
            trial.hides_environment = hides_environment;
            trial.assumed_branches = Some(RefCell::new(AssumedBranches { arms, used: 0 }));
            let source = trial.source_setting(trial.start(file).ok()?).transpose().ok()?;
            let text = source.map_or_else(|| Value::from("."), |source| source.value).text().ok()?;
            match text.parts().iter().find(|part| matches!(part.origin, Origin::Unknown(_))) {
                Some(unknown) => address::is_remote(&text.known_parts()[..unknown.range.start]).then_some(())?,
                None => {
                    if let Address::Local { dir, .. } = self.address(text.known_parts()) {
                        dirs.push(dir);
                    }
                }
            }
            arms = trial.assumed_branches?.into_inner().arms;
            let Some(last_true) = arms.iter().rposition(|&arm| arm) else {
                dirs.sort();
                dirs.dedup();
                return Some(dirs);
            };
            arms.truncate(last_true);
            arms.push(false);
        }
        None
    }
}
