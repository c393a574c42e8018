//! The releases that a module has.

use super::{git_process::Git, store::Key};
use crate::{
    model::{
        module_fetch::{Caller, ModuleError},
        module_release::{ModuleRelease, ReleaseList},
        module_source::ModuleSource,
        source_url::GitUrl,
        version::Version,
    },
    registry::client::Registry,
};

impl Registry {
    /// Offline, the last answer is used.
    pub fn module_releases(&self, source: &ModuleSource, caller: &Caller) -> Result<ReleaseList, ModuleError> {
        let (mut releases, age): (Vec<_>, _) = match (source, &self.http) {
            (ModuleSource::Registry { address, .. }, Some(http)) => {
                let ask = || self.module_versions(http, address);
                (self.modules.versions.get_or_init(address.clone(), ask)?.into_iter().map(Into::into).collect(), None)
            }
            (ModuleSource::Registry { address, .. }, None) => {
                let cached = self.modules.read::<Vec<Version>>(&Key::Versions(address.clone()));
                let (versions, age) = cached.ok_or(ModuleError::NotCached)?;
                (versions.into_iter().map(Into::into).collect(), Some(age))
            }
            (ModuleSource::Git { url, .. }, Some(_)) => (releases_in_tags(&self.tags(url, caller)?), None),
            (ModuleSource::Git { url, .. }, None) => {
                let cached = self.modules.read::<Vec<String>>(&Key::Tags(url.reveal_remote()));
                let (tags, age) = cached.ok_or(ModuleError::NotCached)?;
                (releases_in_tags(&tags), Some(age))
            }
            _ => (Vec::new(), None),
        };
        releases.sort();
        Ok(ReleaseList { releases, age })
    }

    fn tags(&self, url: &GitUrl, caller: &Caller) -> Result<Vec<String>, ModuleError> {
        let remote = url.reveal_remote();
        let git = Git::new(url, caller, &self.modules)?;
        let output = git.run("ls-remote", &["--tags", "--refs", "--", remote.as_str()])?;
        let output = String::from_utf8_lossy(&output);
        let names = output.lines().filter_map(|line| line.split_once("\trefs/tags/"));
        let tags: Vec<_> = names.map(|(_, name)| name.to_owned()).collect();
        self.modules.write(&Key::Tags(remote), &tags);
        Ok(tags)
    }
}

fn releases_in_tags(tags: &[String]) -> Vec<ModuleRelease> {
    tags.iter().filter_map(|tag| ModuleRelease::of_tag(tag)).collect()
}
