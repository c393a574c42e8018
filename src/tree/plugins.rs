//! Provider plugins on this machine.

use std::path::Path;

use crate::model::{
    address::{Address, Name},
    version::Version,
};
use crate::os::places::children;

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
    let rest = lower.strip_suffix(".exe").unwrap_or(&lower).strip_prefix("terraform-provider-")?;
    match rest.split_once("_v") {
        Some((name, version)) => Some((name.parse().ok()?, Some(version.split("_x").next()?.parse().ok()?))),
        None => Some((rest.parse().ok()?, None)),
    }
}

pub(super) fn installed(data_dir: &Path) -> Vec<Installed> {
    let mut found = Vec::new();
    for (first, dir) in ["plugins", "providers"].iter().flat_map(|top| children(&data_dir.join(top))) {
        for (second, dir) in children(&dir) {
            if let Some((kind, version)) = parse_file_name(&second).filter(|_| !dir.is_dir()) {
                found.extend(version.map(|version| Installed { kind, address: None, version }));
                continue;
            }
            for (third, dir) in children(&dir) {
                let Ok(address) = format!("{first}/{second}/{third}").parse::<Address>() else { continue };
                let versions = children(&dir).into_iter().filter_map(|(name, _)| name.parse().ok());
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
