//! Reads every byte of a mirror and reports damage. No remembered hash is trusted here.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use serde::de::DeserializeOwned;

use super::{mirror::Mirror, plugins};
use crate::{
    model::{
        finding::Finding,
        location::Location,
        package::{Form, Hashes, PackageId, is_executable_name},
        rule::Rule,
        version::Version,
    },
    os::{
        archive,
        file_system::{Disk, FileSystem},
        parallel, paths,
    },
    syntax::{
        binary,
        mirror_index::{Archives, INDEX, Index},
    },
};

pub struct Audit<'a> {
    cwd: &'a Path,
    pub sound: BTreeMap<PackageId, Hashes>,
    pub findings: Vec<Finding>,
}

const REBUILD: &str = "run `provup mirror build` again, which repairs what the roots need";

pub fn audit<'a>(dir: &Path, cwd: &'a Path) -> Audit<'a> {
    let mirror = Mirror::read(&Disk, dir);
    let mut audit = Audit { cwd, sound: BTreeMap::new(), findings: Vec::new() };
    for (path, why) in &mirror.misplaced {
        audit.report_damage(path, format!("the engine will not use this: {why}"), "rename, move or delete it");
    }
    let inspected: Vec<_> = parallel::map(&mirror.packages, |(id, form, path)| archive::inspect(path, *form, id));
    for ((id, form, path), hashes) in mirror.packages.iter().zip(&inspected) {
        match hashes {
            Err(error) => audit.report_damage(path, format!("this package is damaged: {error}"), REBUILD),
            Ok(_) if id.version == Version::new(0, 0, 0) => {
                audit.report_damage(path, "the engine never selects version 0.0.0".to_owned(), "give it a real version")
            }
            Ok(hashes) => {
                if audit.sound.insert(id.clone(), hashes.clone()).is_some_and(|other| other.h1 != hashes.h1) {
                    audit.report_damage(
                        path,
                        "this zip and the unpacked copy beside it differ, and the engine may take either".to_owned(),
                        "delete the one that you do not need, and run `provup mirror build` again",
                    );
                }
            }
        }
        if *form == Form::Directory {
            audit.check_executable(id, path);
        }
    }
    for (address, dir) in &mirror.providers {
        let mut zips = Vec::new();
        for ((id, form, path), hashes) in mirror.packages.iter().zip(&inspected) {
            if id.address == *address && *form == Form::Zip {
                zips.push((id, path.as_path(), hashes.as_ref().ok()));
            }
        }
        audit.check_indexes(dir, &zips);
    }
    audit
}

impl Audit<'_> {
    fn report_damage(&mut self, path: &Path, message: String, help: &str) {
        self.findings.push(Finding::new(
            Rule::MirrorDamaged,
            Location::whole(paths::relative(path, self.cwd)),
            message,
            help,
        ));
    }

    fn check_executable(&mut self, id: &PackageId, dir: &Path) {
        let Some((_, file)) =
            Disk.children(dir).into_iter().find(|(name, _)| is_executable_name(name, &id.address.kind))
        else {
            return;
        };
        if !archive::can_run(dir, id) {
            self.report_damage(&file, "this plugin is not executable".to_owned(), "run `chmod +x` on it");
        }
        if let Some(built_for) = plugins::built_for(&Disk, &file)
            && binary::contradicts(&built_for, &id.platform)
        {
            self.report_damage(
                &file,
                format!("this plugin lies in a {} directory, but its header says {built_for}", id.platform),
                "replace it with the right build",
            );
        }
    }

    fn document<T: DeserializeOwned>(&mut self, path: &Path) -> Option<T> {
        let parsed = Disk
            .read(path)
            .map_err(|error| error.to_string())
            .and_then(|bytes| serde_json::from_slice(&bytes).map_err(|error| error.to_string()));
        if let Err(why) = &parsed {
            self.report_damage(path, format!("this index cannot be read: {why}"), REBUILD);
        }
        parsed.ok()
    }

    fn check_indexes(&mut self, dir: &Path, zips: &[(&PackageId, &Path, Option<&Hashes>)]) {
        let is_index = |name: &str| {
            name == INDEX || name.strip_suffix(".json").is_some_and(|version| version.parse::<Version>().is_ok())
        };
        if !Disk.children(dir).iter().any(|(name, _)| is_index(name)) {
            if !zips.is_empty() {
                let at = Location::whole(paths::relative(dir, self.cwd));
                let message =
                    "these zips have no JSON indexes, so they serve no network mirror and have no hashes to check";
                self.findings.push(Finding::new(Rule::MirrorDamaged, at, message, REBUILD).into_warning());
            }
            return;
        }
        let Some(index) = self.document::<Index>(&dir.join(INDEX)) else { return };
        let mut unlisted: BTreeSet<_> = zips.iter().map(|(_, path, _)| *path).collect();
        for version in index.versions.keys() {
            if version.parse::<Version>().is_err() {
                self.report_damage(
                    &dir.join(INDEX),
                    format!("this index lists {version:?}, which is not a version"),
                    "remove that line",
                );
                continue;
            }
            let path = dir.join(format!("{version}.json"));
            for (platform, listed) in self.document::<Archives>(&path).unwrap_or_default().archives {
                let Some(name) = listed.file_name() else { continue };
                match zips.iter().find(|(_, zip, _)| zip.ends_with(name)) {
                    None => self.report_damage(&path, format!("this index lists {name}, which is missing"), REBUILD),
                    Some((id, ..))
                        if id.platform.to_string() != platform || version.parse().as_ref() != Ok(&id.version) =>
                    {
                        self.report_damage(
                            &path,
                            format!("this index lists {name} as {version} for {platform}"),
                            "delete the index, and run `provup mirror build` again",
                        );
                    }
                    Some((id, zip, hashes)) => {
                        unlisted.remove(zip);
                        if hashes.is_some_and(|hashes| !listed.hashes.is_empty() && !hashes.any_in(&listed.hashes)) {
                            self.sound.remove(id);
                            self.report_damage(
                                zip,
                                format!("this package matches none of its hashes in {version}.json"),
                                REBUILD,
                            );
                        }
                    }
                }
            }
        }
        for zip in unlisted {
            self.report_damage(
                zip,
                "no index lists this package, so a network mirror does not serve it".to_owned(),
                REBUILD,
            );
        }
    }
}
