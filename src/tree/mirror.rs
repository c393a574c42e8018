//! Reads a mirror directory in either layout: its packages, and what the engine would pass over.

use std::path::{Path, PathBuf};

use crate::{
    model::{
        address::Address,
        package::{Form, LocalPackage, PREFIX, PackageId, Place, is_executable_name},
    },
    os::file_system::FileSystem,
};

#[derive(Default)]
pub struct Mirror {
    pub packages: Vec<(PackageId, Form, PathBuf)>,
    /// Each `HOST/NAMESPACE/TYPE` directory.
    pub providers: Vec<(Address, PathBuf)>,
    /// What looks like a package and is not found as one, with the reason.
    pub misplaced: Vec<(PathBuf, String)>,
}

impl Mirror {
    pub fn read(fs: &dyn FileSystem, top: &Path) -> Self {
        let mut mirror = Self::default();
        mirror.descend(fs, top, &[]);
        mirror
    }

    /// `within` is the host, namespace and type so far.
    fn descend(&mut self, fs: &dyn FileSystem, dir: &Path, within: &[&str]) {
        for (name, path) in fs.children(dir).into_iter().filter(|(name, _)| !name.starts_with('.')) {
            let parts = [within, &[&name]].concat();
            if !fs.is_dir(&path) {
                if name.starts_with(PREFIX) {
                    self.misplaced.push((path, "it is not under HOST/NAMESPACE/TYPE".to_owned()));
                }
            } else if parts.len() < 3 {
                self.descend(fs, &path, &parts);
            } else {
                match parts.join("/").parse::<Address>() {
                    Ok(_) if fs.is_link(&path) => self.misplaced.push((path, LINKED.to_owned())),
                    Ok(address) if address.to_string() == parts.join("/") => self.read_provider(fs, address, path),
                    _ if holds_plugin(fs, &path, 2) => {
                        self.misplaced
                            .push((path, format!("{} is not a lower-case HOST/NAMESPACE/TYPE", parts.join("/"))));
                    }
                    _ => {}
                }
            }
        }
    }

    fn read_provider(&mut self, fs: &dyn FileSystem, address: Address, dir: PathBuf) {
        let id = |version: &str, platform: &str| {
            Some(PackageId {
                address: address.clone(),
                version: version.parse().ok()?,
                platform: platform.parse().ok()?,
            })
        };
        for (name, path) in fs.children(&dir).into_iter().filter(|(name, _)| !name.starts_with('.')) {
            if !fs.is_dir(&path) {
                let rest =
                    name.strip_prefix(&format!("{PREFIX}{}_", address.kind)).and_then(|rest| rest.strip_suffix(".zip"));
                match rest.and_then(|rest| rest.split_once('_')).and_then(|(version, platform)| id(version, platform)) {
                    Some(id) => self.packages.push((id, Form::Zip, path)),
                    None if name.starts_with(PREFIX)
                        && (name.ends_with(".zip") || !name.contains("SHA256SUMS") && !name.ends_with(".json")) =>
                    {
                        self.misplaced
                            .push((path, format!("its name is not {PREFIX}{}_VERSION_OS_ARCH.zip", address.kind)));
                    }
                    None => {}
                }
                continue;
            }
            for (platform, inner) in fs.children(&path).into_iter().filter(|(name, _)| !name.starts_with('.')) {
                let has_executable =
                    || fs.children(&inner).iter().any(|(name, _)| is_executable_name(name, &address.kind));
                let why = match id(&name, &platform).filter(|_| fs.is_dir(&inner)) {
                    Some(_) if fs.is_link(&path) => LINKED.to_owned(),
                    Some(id) if has_executable() => {
                        self.packages.push((id, Form::Directory, inner));
                        continue;
                    }
                    Some(_) => format!("it has no {PREFIX}{} at its top", address.kind),
                    None if platform.starts_with(PREFIX) || holds_plugin(fs, &inner, 0) => {
                        format!("{name}/{platform} is not a VERSION/OS_ARCH directory such as 1.2.3/linux_amd64")
                    }
                    None => continue,
                };
                self.misplaced.push((inner, why));
            }
        }
        self.providers.push((address, dir));
    }

    pub fn into_local(self, place: Place) -> impl Iterator<Item = LocalPackage> {
        self.packages.into_iter().map(move |(PackageId { address, version, platform }, form, path)| LocalPackage {
            place,
            path,
            form,
            kind: address.kind.clone(),
            address: Some(address),
            version: Some(version),
            platform,
            built_for: None,
        })
    }
}

const LINKED: &str = "the engine does not follow a TYPE or VERSION directory that is a link";

fn holds_plugin(fs: &dyn FileSystem, dir: &Path, depth: usize) -> bool {
    fs.children(dir)
        .iter()
        .any(|(name, path)| name.starts_with(PREFIX) || (depth > 0 && holds_plugin(fs, path, depth - 1)))
}
