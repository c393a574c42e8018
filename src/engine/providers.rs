//! Lets the roots of a run share one download and one unpacked copy of each provider.
//!
//! Each `init` gets a plugin cache of its own, which holds hard links to what provup has fetched or an earlier root has
//! installed. The engine still chooses the version, checks the hashes, and downloads the rest as the user's CLI
//! configuration says. Afterwards the packages move into the root's data directory, which then depends on no cache.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use elsa::sync::FrozenMap;

use super::{
    program::{Program, arguments_in},
    scratch,
};
use crate::{
    model::{
        address::Address,
        engine::{Engine, PerEngine},
        hash::Hash,
        package::{Form, Package, PackageId, PackageRequest},
        platform::Platform,
        version::Version,
    },
    os::{
        archive, atomic,
        atomic::Slot,
        file_system::{Disk, FileSystem},
        interrupt,
        interrupt::Temporary,
    },
    registry::{Purpose, Registry, plugin_cache_dir, read_cli_config},
    syntax::{cli_config::CliConfig, lock_file, lock_file::LockFile},
    tree::mirror::Mirror,
};

/// In the data directory, while `init` runs.
pub const OWN_CACHE: &str = "provup-plugin-cache";

/// One `init`.
pub(super) struct Init<'a> {
    pub program: &'a Program,
    pub is_unit: bool,
    pub locks: LockPaths,
    pub data_dir: &'a Path,
    /// The providers that the code needs.
    pub needs: &'a [Address],
    /// Those that the root may take from this machine. Only a lock file shows that such a build is the published one.
    pub local: &'a [Address],
}

/// Terragrunt copies the lock file between the two. In any other root they are one.
#[derive(Clone)]
pub(super) struct LockPaths {
    in_root: PathBuf,
    /// Where the engine runs.
    in_working_dir: PathBuf,
}

impl LockPaths {
    pub fn new(root: &Path, working_dir: &Path) -> Self {
        Self { in_root: root.join(lock_file::NAME), in_working_dir: working_dir.join(lock_file::NAME) }
    }

    fn both(&self) -> [&Path; 2] {
        [&self.in_root, &self.in_working_dir]
    }

    /// The one that counts.
    fn read(&self) -> Option<(&Path, LockFile)> {
        let path = self.both().into_iter().find(|path| path.exists())?;
        Some((path, read_lock(path)?))
    }
}

fn read_lock(path: &Path) -> Option<LockFile> {
    LockFile::parse(&Disk.read(path).ok()?).ok()
}

/// A provider, with its version if the lock file has one.
type Wanted = (Address, Option<Version>);

#[derive(Clone)]
struct Unpacked {
    /// The first outlasts every root's data directory. A later one may be on another root's file system.
    copies: Vec<PathBuf>,
    h1: Hash,
    /// A lock entry that has all of these accepts the package's zip.
    accepted_by: BTreeSet<Hash>,
    /// What `init` records when it downloads the package.
    recorded: BTreeSet<Hash>,
}

pub struct SharedProviders {
    cache_dir: Option<PathBuf>,
    configs: PerEngine<OnceLock<CliConfig>>,
    unpacked: Mutex<BTreeMap<PackageId, Unpacked>>,
    /// Whether a root has tried to get it. That root holds the lock meanwhile, so the others wait and do not download.
    first_tries: FrozenMap<Wanted, Box<Mutex<bool>>>,
    /// Whether it could be unpacked from provup's cache.
    unpackings: FrozenMap<PackageId, Box<OnceLock<bool>>>,
    kept_in: OnceLock<Option<Temporary>>,
    installed: Mutex<Vec<(PackageId, PathBuf, LockPaths)>>,
}

fn guard<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn for_this_machine(address: &Address, version: &Version) -> PackageId {
    PackageId { address: address.clone(), version: version.clone(), platform: Platform::current() }
}

fn init_has_option(name: &str) -> bool {
    ["TF_CLI_ARGS", "TF_CLI_ARGS_init"].into_iter().any(|variable| arguments_in(variable).has(name))
}

impl SharedProviders {
    /// `cache_dir` is provup's own.
    pub fn new(cache_dir: Option<PathBuf>) -> Self {
        Self {
            cache_dir,
            configs: PerEngine::default(),
            unpacked: Mutex::default(),
            first_tries: FrozenMap::new(),
            unpackings: FrozenMap::new(),
            kept_in: OnceLock::new(),
            installed: Mutex::default(),
        }
    }

    fn config(&self, engine: Engine) -> &CliConfig {
        self.configs[engine].get_or_init(|| read_cli_config(engine).unwrap_or_default())
    }

    pub fn users_plugin_cache(&self, engine: Engine) -> Option<PathBuf> {
        plugin_cache_dir(self.config(engine))
    }

    /// Runs `command` through `run`. Whatever cannot be shared is left to the engine, so nothing here is an error.
    pub(super) fn serve<T>(&self, init: &Init, command: &mut Command, run: impl FnOnce(&mut Command) -> T) -> T {
        let engine = init.program.engine;
        let is_on = |variable| env::var(variable).is_ok_and(|value| value == "1" || value == "true");
        let has_terragrunts_cache = init.is_unit && (is_on("TG_PROVIDER_CACHE") || is_on("TERRAGRUNT_PROVIDER_CACHE"));
        // An engine that has no lock files always unpacks over what is there, and so into other roots' files.
        if !init.program.has_lock_files() || init_has_option("plugin-dir") || has_terragrunts_cache {
            return run(command);
        }
        let lock = init.locks.read().map(|(_, lock)| lock);
        let wanted = wanted(init, lock.as_ref());
        if wanted.is_empty() && lock.is_some() {
            return run(command);
        }
        if let Some(cache) = self.users_plugin_cache(engine) {
            self.fill_users_cache(&cache, engine, lock.as_ref(), &wanted);
            return run(command);
        }
        // The data directory's `providers` may be a link to the root's own.
        let providers = Disk.real_once_made(&init.data_dir.join("providers"));
        let cache = providers.with_file_name(OWN_CACHE);
        move_into_place(&cache, &providers);
        // Ctrl-C may remove the cache, and then nothing must be added to it.
        if interrupt::uninterrupted(|| fs::create_dir_all(&cache)).is_err() {
            return run(command);
        }

        let first_tries: Vec<_> = wanted.iter().filter_map(|wanted| self.take_turn(init, wanted)).collect();
        let unlocked = interrupt::uninterrupted(|| self.fill_own_cache(init, &cache, &wanted));
        command.env("TF_PLUGIN_CACHE_DIR", &cache);
        if !unlocked.is_empty() {
            // The hashes that a download would have recorded are added below.
            command.env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "true");
        }
        let result = run(command);
        for path in init.locks.both() {
            let _ = add_hashes(path, engine, &unlocked);
        }
        for (id, dir) in interrupt::uninterrupted(|| move_into_place(&cache, &providers)) {
            self.remember(init, lock.as_ref(), id, dir);
        }
        // If `init` made nothing else, it leaves nothing.
        let _ = fs::remove_dir(init.data_dir);
        drop(first_tries);
        result
    }

    /// Waits for a root that is getting the package. Returns the lock if it is this root's turn to download it.
    fn take_turn(&self, init: &Init, wanted: &Wanted) -> Option<MutexGuard<'_, bool>> {
        let mut was_tried = guard(self.first_tries.insert(wanted.clone(), Box::default()));
        if std::mem::replace(&mut *was_tried, true) {
            return None;
        }
        // With no lock entry the engine has yet to choose, and most likely takes the newest.
        let Some((id, package)) = self.fetched(init.program.engine, wanted) else { return Some(was_tried) };
        let unpack = || guard(&self.unpacked).contains_key(&id) || self.unpack(init, id.clone(), &package).is_some();
        let is_unpacked = *self.unpackings.insert(id.clone(), Box::default()).get_or_init(unpack);
        (!is_unpacked || wanted.1.is_none()).then_some(was_tried)
    }

    /// From provup's cache, where a package lies only once it has passed its checks.
    fn fetched(&self, engine: Engine, (address, version): &Wanted) -> Option<(PackageId, Package)> {
        let offline = Registry::new(engine, self.config(engine).clone(), self.cache_dir.clone(), true);
        let versions = version.clone().map_or_else(|| offline.cached_versions(address), |version| vec![version]);
        versions.iter().rev().find_map(|version| {
            let request = PackageRequest { id: for_this_machine(address, version), local: None };
            let package = offline.package(&request, Purpose::File, &|_, _| {}).ok()?;
            Some((request.id, package))
        })
    }

    /// A new, empty directory that lasts until the end of the run.
    fn keep(&self, init: &Init, id: &PackageId) -> Option<PathBuf> {
        let top = self.kept_in.get_or_init(|| dir_to_link_from(init.locks.in_root.parent()?).ok()).as_ref()?;
        let dir = id.unpacked_in(top.path());
        fs::create_dir_all(dir.parent()?).and_then(|()| fs::create_dir(&dir)).ok().map(|()| dir)
    }

    fn unpack(&self, init: &Init, id: PackageId, package: &Package) -> Option<()> {
        let dir = self.keep(init, &id)?;
        archive::unpack(&package.path, package.form, &id, &dir).ok()?;
        let h1 = package.hashes.h1.clone();
        let recorded = package.signed.iter().chain([&h1]).cloned().collect();
        let accepted_by = package.hashes.zh.iter().cloned().collect();
        guard(&self.unpacked).insert(id, Unpacked { copies: vec![dir], h1, accepted_by, recorded });
        Some(())
    }

    /// Returns the hashes to record for those packages that the lock file has no entry for.
    fn fill_own_cache(&self, init: &Init, cache: &Path, wanted: &[Wanted]) -> Vec<(PackageId, BTreeSet<Hash>)> {
        let lock = init.locks.read();
        let mut unlocked = Vec::new();
        let available = guard(&self.unpacked).clone();
        for (id, package) in available {
            let entry = lock.as_ref().and_then(|(path, lock)| Some((path, lock.providers.get(&id.address)?)));
            let is_served = match entry {
                None => !init.local.contains(&id.address),
                Some(_) if !wanted.contains(&(id.address.clone(), Some(id.version.clone()))) => false,
                Some((_, entry)) if entry.hashes.contains(&package.h1) => true,
                // A lock file from another platform knows only the zip. `init` would add this hash too.
                Some((path, entry)) => {
                    !package.accepted_by.is_empty()
                        && entry.hashes.is_superset(&package.accepted_by)
                        && !init_has_option("lockfile")
                        && add_hashes(path, init.program.engine, &[(id.clone(), [package.h1.clone()].into())]).is_ok()
                }
            };
            if is_served && link_or_copy(&package.copies, &id.unpacked_in(cache)).is_ok() && entry.is_none() {
                unlocked.push((id, package.recorded));
            }
        }
        unlocked
    }

    /// Puts there what `init` would have downloaded to it.
    fn fill_users_cache(&self, cache: &Path, engine: Engine, lock: Option<&LockFile>, wanted: &[Wanted]) {
        for wanted @ (address, version) in wanted.iter().filter(|_| cache.is_absolute() && cache.is_dir()) {
            let Some(entry) = lock.and_then(|lock| lock.providers.get(address)).filter(|_| version.is_some()) else {
                continue;
            };
            let dir = for_this_machine(address, &entry.version).unpacked_in(cache);
            if dir.symlink_metadata().is_err()
                && let Some((id, package)) = self.fetched(engine, wanted)
                && entry.hashes.contains(&package.hashes.h1)
            {
                let unpack = |dir: &Path| archive::unpack(&package.path, package.form, &id, dir);
                let _ = atomic::prepare(&dir).and_then(|slot| slot.write_dir(unpack));
            }
        }
    }

    /// Offers a package that a root has installed in `dir` to the next ones. `before` is its lock file before `init`.
    fn remember(&self, init: &Init, before: Option<&LockFile>, id: PackageId, dir: PathBuf) -> Option<()> {
        guard(&self.installed).push((id.clone(), dir.clone(), init.locks.clone()));
        if let Some(known) = guard(&self.unpacked).get_mut(&id) {
            // One spare is enough to try, besides the first.
            known.copies.truncate(2);
            known.copies.push(dir);
            return Some(());
        }
        let entry_before = before.and_then(|lock| lock.providers.get(&id.address));
        if entry_before.is_none() && init.local.contains(&id.address) {
            return None;
        }
        let recorded = read_lock(&init.locks.in_working_dir)?.providers.remove(&id.address)?.hashes;
        let accepted_by = match entry_before {
            Some(entry) => entry.hashes.clone(),
            None => recorded.iter().filter(|hash| hash.is_zh()).cloned().collect(),
        };
        let h1 = archive::inspect(&dir, Form::Directory, &id).ok()?.h1;
        let kept = self.keep(init, &id)?;
        link_or_copy(std::slice::from_ref(&dir), &kept).ok()?;
        guard(&self.unpacked).insert(id, Unpacked { copies: vec![kept, dir], h1, accepted_by, recorded });
        Some(())
    }
}

/// `init` unpacks over a package that the lock file does not vouch for, and so would write to other roots' files too.
/// Where the lock file was put back, a shared package therefore goes.
impl Drop for SharedProviders {
    fn drop(&mut self) {
        let (installed, unpacked) = (guard(&self.installed), guard(&self.unpacked));
        let mut roots = BTreeMap::<_, usize>::new();
        installed.iter().for_each(|(id, ..)| *roots.entry(id).or_default() += 1);
        for (id, dir, locks) in installed.iter().filter(|(id, ..)| roots[id] > 1) {
            let entry = locks.read().and_then(|(_, mut lock)| lock.providers.remove(&id.address));
            let is_locked =
                entry.zip(unpacked.get(id)).is_some_and(|(entry, package)| entry.hashes.contains(&package.h1));
            if !is_locked {
                let _ = fs::remove_dir_all(dir);
                let _ = dir.parent().map(fs::remove_dir);
            }
        }
    }
}

/// A hard link cannot leave its file system, and the temporary directory is often on another.
fn dir_to_link_from(root: &Path) -> io::Result<Temporary> {
    #[cfg(unix)]
    let file_system = |dir: &Path| dir.metadata().ok().map(|dir| std::os::unix::fs::MetadataExt::dev(&dir));
    #[cfg(not(unix))]
    let file_system = |dir: &Path| dir.components().next().map(|drive| drive.as_os_str().to_owned());
    if file_system(root) == file_system(&env::temp_dir()) {
        scratch::hidden_dir()
    } else {
        scratch::hidden_dir_in(root)
    }
}

/// What the root has not installed, in the one order in which all roots wait for each other.
fn wanted(init: &Init, lock: Option<&LockFile>) -> Vec<Wanted> {
    let providers = init.data_dir.join("providers");
    let mut wanted = BTreeSet::new();
    for (address, entry) in lock.iter().flat_map(|lock| &lock.providers) {
        if !for_this_machine(address, &entry.version).unpacked_in(&providers).is_dir() {
            wanted.insert((address.clone(), Some(entry.version.clone())));
        }
    }
    let is_locked = |address| lock.is_some_and(|lock| lock.providers.contains_key(address));
    let unlocked = init.needs.iter().filter(|address| !is_locked(address) && !init.local.contains(address));
    wanted.extend(unlocked.map(|address| (address.clone(), None)));
    Vec::from_iter(wanted)
}

/// Puts each package in the place of the link that `init` made to it, and removes the cache. Returns those that were
/// unpacked there, and are not themselves links to a mirror.
fn move_into_place(cache: &Path, providers: &Path) -> Vec<(PackageId, PathBuf)> {
    let mut moved = Vec::new();
    let mut is_still_needed = false;
    for (id, _, cached) in Mirror::read(&Disk, cache).packages {
        let installed = id.unpacked_in(providers);
        if !Disk.is_link(&installed) || Disk.real(&installed).ok() != Disk.real(&cached).ok() {
            continue;
        }
        // On Windows a link to a directory is removed as one.
        let unlinked = fs::remove_file(&installed).or_else(|_| fs::remove_dir(&installed));
        match unlinked.and_then(|()| fs::rename(&cached, &installed)) {
            Ok(()) if Disk.is_link(&installed) => {}
            Ok(()) => moved.push((id, installed)),
            Err(_) => is_still_needed = true,
        }
    }
    if !is_still_needed {
        let _ = fs::remove_dir_all(cache);
    }
    moved
}

/// Fills `to` with hard links to one of `copies`, or else with a copy. It is whole or not there.
fn link_or_copy(copies: &[PathBuf], to: &Path) -> io::Result<()> {
    type Place = fn(&Path, &Path) -> io::Result<()>;
    fn fill(from: &Path, to: &Path, place: Place) -> io::Result<()> {
        fs::create_dir_all(to)?;
        from.read_dir()?.try_for_each(|entry| {
            let entry = entry?;
            let target = to.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                fill(&entry.path(), &target, place)
            } else {
                place(&entry.path(), &target)
            }
        })
    }
    let link: Place = |from, to| fs::hard_link(from, to);
    let copy: Place = |from, to| fs::copy(from, to).map(drop);
    let mut result = Ok(());
    for (from, place) in copies.iter().map(|from| (from, link)).chain(copies.first().map(|from| (from, copy))) {
        result = fill(from, to, place);
        if result.is_ok() {
            break;
        }
        let _ = fs::remove_dir_all(to);
    }
    result
}

/// Adds to the entries that the lock file has for these releases.
fn add_hashes(path: &Path, engine: Engine, hashes: &[(PackageId, BTreeSet<Hash>)]) -> io::Result<()> {
    // The engine refuses a misspelt file, and writing it anew would hide that.
    let mut lock = read_lock(path).filter(|lock| lock.misspelt.is_none()).ok_or(io::ErrorKind::InvalidData)?;
    let mut has_changed = false;
    for (id, hashes) in hashes {
        if let Some(entry) = lock.providers.get_mut(&id.address).filter(|entry| entry.version == id.version) {
            has_changed |= !entry.hashes.is_superset(hashes);
            entry.hashes.extend(hashes.iter().cloned());
        }
    }
    if has_changed { Slot::claim(&Disk.real(path)?).write(&lock.render(engine)) } else { Ok(()) }
}
