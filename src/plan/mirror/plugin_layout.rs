//! Where old-style plugins have to be for 0.13 and later to find them.

use std::{collections::BTreeMap, path::PathBuf};

use crate::{
    model::{
        finding::Finding,
        location::Location,
        package::{Form, LocalPackage, PackageId, Place},
        rule::Rule,
    },
    plan::{analysis::Analysis, facts::known::Facts},
};

/// A plugin to copy into the new layout. The old file stays.
#[derive(Clone, Debug)]
pub struct Placement {
    pub id: PackageId,
    pub from: PathBuf,
    /// The plugin directory that gets `HOST/NAMESPACE/TYPE/VERSION/OS_ARCH`.
    pub mirror: PathBuf,
}

impl Placement {
    pub fn target(&self) -> PathBuf {
        self.id.unpacked_in(&self.mirror).join(self.id.executable_name(&self.from))
    }
}

pub struct Home {
    /// `~/.terraform.d/plugins`.
    pub dir: Option<PathBuf>,
    pub may_write: bool,
}

pub fn wrong_platform(facts: Facts, package: &LocalPackage) -> Option<Finding> {
    let message = format!(
        "this plugin lies in a {} directory, but its header says {}",
        package.platform,
        package.built_for.as_ref()?
    );
    Some(Finding::new(
        Rule::BadPackage,
        Location::whole(facts.tree.shown(&package.path)),
        message,
        "move it to the directory of its platform",
    ))
}

pub fn unversioned(facts: Facts, package: &LocalPackage) -> Finding {
    let message = "this plugin has no version in its name, and 0.13 and later never select 0.0.0";
    let help = format!("add --plugin-version {}=1.0.0, or give the provider an exact version constraint", package.kind);
    Finding::new(Rule::PluginVersion, Location::whole(facts.tree.shown(&package.path)), message, help)
}

pub fn plan(analysis: &Analysis, home: &Home, findings: &mut Vec<Finding>) -> Vec<Placement> {
    let mut placements = BTreeMap::new();
    for view in analysis.under_path() {
        let facts = view.facts;
        for (address, need) in view.needs.iter().filter(|(address, _)| !address.host.is_public()) {
            let packages = facts.local_packages(Some(view.root), address);
            let is_served = facts
                .newest_local(Some(view.root), address, &need.constraint, |place| place < Place::OldHome)
                .is_some();
            for package in packages.iter().filter(|package| package.form == Form::Binary) {
                let in_home = package.place == Place::OldHome;
                let is_laid_out = |id: &PackageId| {
                    packages.iter().any(|other| {
                        other.place == Place::Implicit
                            && (other.version.as_ref(), &other.platform) == (Some(&id.version), &id.platform)
                    })
                };
                if in_home && is_served && !home.may_write {
                    continue;
                }
                if let Some(finding) = wrong_platform(facts, package) {
                    findings.push(finding);
                    continue;
                }
                let Some(version) = facts.version_of(package, &need.constraint) else {
                    if !is_served {
                        findings.push(unversioned(facts, package));
                    }
                    continue;
                };
                let id = PackageId {
                    address: address.clone(),
                    version: version.clone(),
                    platform: package.platform.clone(),
                };
                if in_home && !home.may_write {
                    let message = format!(
                        "the plugin for {address} is in your home directory, where 0.13 and later do not find it as it lies"
                    );
                    let help = "add --home-plugins to lay it out there too, or copy it to terraform.d/plugins/OS_ARCH in the root and run again";
                    findings.push(Finding::new(
                        Rule::HomePlugin,
                        Location::whole(facts.tree.shown(&package.path)),
                        message,
                        help,
                    ));
                    continue;
                }
                let mirror = match &home.dir {
                    Some(dir) if in_home => dir.clone(),
                    _ => view.root.dir.join("terraform.d").join("plugins"),
                };
                if let Some(installation) = &facts.inventory.installation
                    && !installation.has_mirror_at(&mirror, &view.root.dir, address)
                {
                    let message = format!(
                        "the `provider_installation` block of your CLI configuration hides the plugin directory that serves {address}"
                    );
                    let help = format!(
                        "add a `filesystem_mirror` for {} to it, and exclude the provider from `direct`",
                        facts.tree.shown(&mirror)
                    );
                    findings.push(Finding::new(Rule::HiddenPlugin, need.at().clone(), message, help));
                }
                if !is_laid_out(&id) {
                    placements.entry(id.unpacked_in(&mirror)).or_insert(Placement {
                        id,
                        from: package.path.clone(),
                        mirror,
                    });
                }
            }
        }
    }
    placements.into_values().collect()
}
