//! Puts packages into a mirror, keeps its indexes true, and prunes it.
//! At every moment the indexes name only packages that are there.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    fs::File,
    io,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;

use crate::{
    model::{
        package::{Form, Hashes, Package, PackageId},
        version::Version,
    },
    os::{
        archive, atomic,
        atomic::Slot,
        file_system::{Disk, FileSystem},
    },
    syntax::{
        mirror_index,
        mirror_index::{Archives, INDEX, Index},
    },
    tree::mirror::Mirror,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// Zips with JSON indexes, for a filesystem or network mirror
    Packed,
    /// Directories, which `init` links to instead of copying
    Unpacked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Added,
    Kept,
    /// What was there was damaged.
    Repaired,
    Pruned,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Kept => "kept",
            Self::Repaired => "repaired",
            Self::Pruned => "pruned",
        }
    }
}

/// One writer at a time: a second run waits here until the first is done.
pub struct Builder<'a> {
    dir: &'a Path,
    layout: Layout,
    dry_run: bool,
    _lock: Option<File>,
}

fn read_document<T: DeserializeOwned + Default>(path: &Path) -> T {
    // A damaged index is made anew from the packages beside it.
    Disk.read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn write_document(path: &Path, document: &impl serde::Serialize, is_empty: bool) -> io::Result<()> {
    let slot = Slot::claim(path);
    let bytes = mirror_index::render(document);
    match Disk.read_optional(path)? {
        Some(_) if is_empty => fs::remove_file(path),
        old if is_empty || old.as_ref() == Some(&bytes) => Ok(()),
        _ => slot.write(&bytes),
    }
}

impl<'a> Builder<'a> {
    pub fn open(dir: &'a Path, layout: Layout, dry_run: bool) -> io::Result<Self> {
        if !dry_run {
            fs::create_dir_all(dir)?;
        }
        Ok(Self { dir, layout, dry_run, _lock: File::open(dir).ok().filter(|dir| dir.lock().is_ok()) })
    }

    pub fn target(&self, id: &PackageId) -> (PathBuf, Form) {
        match self.layout {
            Layout::Packed => (id.packed_in(self.dir), Form::Zip),
            Layout::Unpacked => (id.unpacked_in(self.dir), Form::Directory),
        }
    }

    pub fn put(&self, id: &PackageId, package: &Package) -> io::Result<Action> {
        let (target, form) = self.target(id);
        let action = match target.symlink_metadata() {
            Err(_) => Action::Added,
            Ok(_) => self.action_for_existing(id, package, &target, form)?,
        };
        if action != Action::Kept && !self.is_inside(&target) {
            return Err(io::Error::other("a link leads from there out of the mirror"));
        }
        if action != Action::Kept && !self.dry_run {
            let slot = atomic::prepare(&target)?;
            match form {
                Form::Zip => slot.write_with(|file| {
                    archive::pack(&package.path, package.form, id, file).and_then(|()| file.sync_data())
                })?,
                _ => slot.write_dir(|dir| archive::unpack(&package.path, package.form, id, dir))?,
            }
        }
        Ok(action)
    }

    /// An undamaged package of the same version is replaced only by a signed one: lock files may hold its hashes.
    fn action_for_existing(&self, id: &PackageId, package: &Package, target: &Path, form: Form) -> io::Result<Action> {
        if form == Form::Zip && (target == package.path || archive::zh(target).ok() == package.hashes.zh) {
            return Ok(Action::Kept);
        }
        let Ok(existing) = archive::inspect(target, form, id) else { return Ok(Action::Repaired) };
        let is_signed = !package.signed.is_empty();
        if existing.h1 == package.hashes.h1 {
            let is_usable = if form == Form::Zip { !is_signed } else { archive::can_run(target, id) };
            return Ok(if is_usable { Action::Kept } else { Action::Repaired });
        }
        let document: Archives = read_document(&target.with_file_name(format!("{}.json", id.version)));
        let listed = document.archives.get(&id.platform.to_string());
        let is_indexed = listed.is_some_and(|listed| package.hashes.any_in(&listed.hashes));
        match is_signed || is_indexed {
            true => Ok(Action::Repaired),
            false => Err(io::Error::other(
                "the mirror holds a different package of this version; give the new one another version, or delete the old",
            )),
        }
    }

    /// Lists every zip in the indexes, keeps what others put there, and drops what is gone or `pruned`.
    pub fn index(
        &self,
        known_hashes: &BTreeMap<&PackageId, &Hashes>,
        pruned: &BTreeSet<&PackageId>,
    ) -> Result<(), (PathBuf, io::Error)> {
        let mirror = Mirror::read(&Disk, self.dir);
        for (address, dir) in &mirror.providers {
            let has_index = self.layout == Layout::Packed || dir.join(INDEX).exists();
            if has_index && !self.dry_run && self.is_inside(&dir.join(INDEX)) {
                let zips = mirror.packages.iter().filter(|(id, form, _)| id.address == *address && *form == Form::Zip);
                let zips: Vec<_> = zips.map(|(id, _, path)| (id, path.as_path(), pruned.contains(id))).collect();
                index_provider(dir, &zips, known_hashes).map_err(|error| (dir.clone(), error))?;
            }
        }
        Ok(())
    }

    /// The packages that `is_unneeded` picks.
    pub fn surplus(&self, is_unneeded: impl Fn(&PackageId) -> bool) -> Vec<(PackageId, Form, PathBuf)> {
        let mut packages = Mirror::read(&Disk, self.dir).packages;
        // What a link leads to may be needed under another name.
        let is_linked = |path: &Path| path.ancestors().skip(1).take_while(|dir| *dir != self.dir).any(Path::is_symlink);
        packages.retain(|(id, _, path)| is_unneeded(id) && !is_linked(path));
        packages
    }

    /// Whether the directory that holds `path` is in the mirror, past any links.
    fn is_inside(&self, path: &Path) -> bool {
        Disk.real_once_made(path.parent().unwrap_or(path)).starts_with(Disk.real_once_made(self.dir))
    }

    pub fn remove(&self, path: &Path) -> io::Result<()> {
        if !self.dry_run {
            Slot::claim(path).remove()?;
            // `remove_dir` takes only what is empty.
            let _ = path.ancestors().skip(1).take_while(|dir| *dir != self.dir).try_for_each(fs::remove_dir);
        }
        Ok(())
    }
}

/// `zips` holds each zip in `dir`, and whether it is about to be removed.
fn index_provider(
    dir: &Path,
    zips: &[(&PackageId, &Path, bool)],
    known_hashes: &BTreeMap<&PackageId, &Hashes>,
) -> io::Result<()> {
    let mut index: Index = read_document(&dir.join(INDEX));
    let listed = index.versions.keys().filter(|version| version.parse::<Version>().is_ok()).cloned();
    let versions: BTreeSet<String> = listed.chain(zips.iter().map(|(id, ..)| id.version.to_string())).collect();
    let mut emptied = Vec::new();
    for version in versions {
        let path = dir.join(format!("{version}.json"));
        let mut document: Archives = read_document(&path);
        let stays = |name: &str| {
            dir.join(name).is_file() && !zips.iter().any(|(_, path, is_pruned)| *is_pruned && path.ends_with(name))
        };
        document.archives.retain(|_, archive| archive.file_name().is_none_or(stays));
        for &(id, zip, _) in zips.iter().filter(|(id, _, is_pruned)| !is_pruned && id.version.to_string() == version) {
            let platform = id.platform.to_string();
            let hashes = match (known_hashes.get(id), document.archives.get(&platform)) {
                (Some(hashes), Some(listed)) if hashes.any_in(&listed.hashes) => continue,
                (None, Some(_)) => continue,
                (Some(&hashes), _) => hashes.clone(),
                // A damaged zip gets no entry, and `mirror verify` reports it.
                (None, None) => match archive::inspect(zip, Form::Zip, id) {
                    Ok(hashes) => hashes,
                    Err(_) => continue,
                },
            };
            let archive = document.archives.entry(platform).or_default();
            archive.url = zip.file_name().unwrap_or_default().to_string_lossy().into_owned();
            archive.hashes = [hashes.h1].into_iter().chain(hashes.zip_h1).collect();
        }
        if document.archives.is_empty() {
            index.versions.remove(&version);
            emptied.push((path, document));
        } else {
            write_document(&path, &document, false)?;
            index.versions.entry(version).or_insert(serde_json::json!({}));
        }
    }
    write_document(&dir.join(INDEX), &index, index.versions.is_empty())?;
    emptied.iter().try_for_each(|(path, document)| write_document(path, document, true))
}
