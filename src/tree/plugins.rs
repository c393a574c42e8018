//! Provider plugins on this machine.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use crate::{
    model::{
        address::{Address, Name},
        package::{Form, LocalPackage, PREFIX, Place},
        platform::Platform,
        version::Version,
    },
    os::file_system::FileSystem,
    syntax::binary,
};

/// A provider that `init` installed in a root's data directory.
#[derive(Clone, Debug)]
pub struct Installed {
    pub kind: Name,
    /// `None` for a plugin that 0.12 installed, which knew no addresses.
    pub address: Option<Address>,
    pub version: Version,
}

/// Reads `terraform-provider-NAME[_vVERSION[_xN]][.exe]` as 0.12 did.
pub fn parse_file_name(file_name: &str) -> Option<(Name, Option<Version>)> {
    let lower = file_name.to_lowercase();
    let rest = lower.strip_suffix(".exe").unwrap_or(&lower).strip_prefix(PREFIX)?;
    match rest.split_once("_v") {
        Some((name, version)) => Some((name.parse().ok()?, Some(version.split("_x").next()?.parse().ok()?))),
        None => Some((rest.parse().ok()?, None)),
    }
}

/// The platform in an executable's header.
pub fn built_for(fs: &dyn FileSystem, file: &Path) -> Option<Platform> {
    let mut header = Vec::new();
    fs.open(file).ok()?.take(binary::HEADER_LENGTH).read_to_end(&mut header).ok()?;
    binary::platform(&header)
}

/// A plugin's platform is that of its `OS_ARCH` directory, else of its header, else this machine's.
fn old_style(fs: &dyn FileSystem, path: &Path, kind: Name, version: Option<Version>, place: Place) -> LocalPackage {
    let claimed =
        path.parent().and_then(|dir| dir.file_name()?.to_str()?.parse::<Platform>().ok()).filter(Platform::is_known);
    let header = built_for(fs, path);
    LocalPackage {
        place,
        path: path.to_path_buf(),
        form: Form::Binary,
        kind,
        address: None,
        version: version.filter(|version| *version != Version::new(0, 0, 0)),
        built_for: header
            .clone()
            .filter(|header| claimed.as_ref().is_some_and(|claimed| binary::contradicts(header, claimed))),
        platform: claimed.or(header).unwrap_or_else(Platform::current),
    }
}

/// The old-style plugins directly in `dir`.
pub fn loose(fs: &dyn FileSystem, dir: &Path, place: Place) -> Vec<LocalPackage> {
    let plugin = |(name, path): (String, PathBuf)| {
        let (kind, version) = parse_file_name(&name)?;
        fs.is_file(&path).then(|| old_style(fs, &path, kind, version, place))
    };
    fs.children(dir).into_iter().filter_map(plugin).collect()
}

/// The old-style plugins in `dir` and in its `OS_ARCH` directories.
pub fn in_plugin_dir(fs: &dyn FileSystem, dir: &Path, place: Place) -> Vec<LocalPackage> {
    let platforms = fs.children(dir).into_iter().filter(|(name, _)| name.parse::<Platform>().is_ok());
    platforms.flat_map(|(_, dir)| loose(fs, &dir, place)).chain(loose(fs, dir, place)).collect()
}

/// The plugin or release zip that a user gives for `address`.
pub fn named(
    fs: &dyn FileSystem,
    path: &Path,
    address: Address,
    version: Option<Version>,
) -> Result<LocalPackage, &'static str> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let package = match name.strip_suffix(".zip").map(|stem| stem.rsplitn(4, '_').collect::<Vec<_>>()).as_deref() {
        _ if !fs.is_file(path) => return Err("it is not a file"),
        None => {
            let in_name = parse_file_name(&name).and_then(|(_, version)| version);
            old_style(fs, path, address.kind.clone(), version.or(in_name), Place::Named)
        }
        Some([arch, os, in_name, _]) if let Ok(platform) = format!("{os}_{arch}").parse() => {
            let package = old_style(fs, path, address.kind.clone(), version.or(in_name.parse().ok()), Place::Named);
            LocalPackage { form: Form::Zip, platform, ..package }
        }
        Some(_) => return Err("a zip must be called NAME_VERSION_OS_ARCH.zip"),
    };
    Ok(LocalPackage { address: Some(address), ..package })
}

/// 0.12 installed `plugins/OS_ARCH/FILE`, and later versions `providers/HOST/NAMESPACE/TYPE/VERSION`.
pub(super) fn installed(fs: &dyn FileSystem, data_dir: &Path) -> Vec<Installed> {
    let mut found = Vec::new();
    for (first, dir) in ["plugins", "providers"].iter().flat_map(|top| fs.children(&data_dir.join(top))) {
        for (second, dir) in fs.children(&dir) {
            if let Some((kind, version)) = parse_file_name(&second).filter(|_| !fs.is_dir(&dir)) {
                found.extend(version.map(|version| Installed { kind, address: None, version }));
                continue;
            }
            for (third, dir) in fs.children(&dir) {
                let Ok(address) = format!("{first}/{second}/{third}").parse::<Address>() else { continue };
                let versions = fs.children(&dir).into_iter().filter_map(|(name, _)| name.parse().ok());
                found.extend(versions.map(|version| Installed {
                    kind: address.kind.clone(),
                    address: Some(address.clone()),
                    version,
                }));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_are_read_as_0_12_read_them() {
        let parse = |name| {
            parse_file_name(name)
                .map(|(name, version)| format!("{name} {version:?}", version = version.map(|v| v.to_string())))
        };
        assert_eq!(parse("Terraform-Provider-Null_v2.1.2_x4.exe").unwrap(), "null Some(\"2.1.2\")");
        assert_eq!(parse("terraform-provider-my-db").unwrap(), "my-db None");
        assert_eq!(parse("terraform-provider-demo_1.0.0"), None);
        assert_eq!(parse("terraform-provisioner-x_v1.0.0"), None);
    }
}
