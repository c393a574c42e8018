//! Ctrl-C: removes this run's temporary files before the process ends.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

#[derive(Default)]
struct Pending {
    paths: HashSet<PathBuf>,
}

/// The handler is installed on first use, so a run that writes nothing pays nothing.
static PENDING: LazyLock<Mutex<Pending>> = LazyLock::new(|| {
    // Without a handler, an interruption leaves only what the next run clears.
    let _ = ctrlc::set_handler(|| {
        // The guard is never released, so no other thread starts anything new.
        let pending = pending();
        pending.paths.iter().for_each(|path| remove(path));
        std::process::exit(130);
    });
    Mutex::default()
});

fn pending() -> MutexGuard<'static, Pending> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a short step that must not fall between the clean-up and the end of the process.
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    let _pending = pending();
    step()
}

pub(super) fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// A file or directory that is removed when this is dropped or the run is interrupted.
pub struct Temporary(PathBuf);

impl Temporary {
    pub fn create<T>(path: PathBuf, create: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<(Self, T)> {
        let mut pending = pending();
        let created = create(&path)?;
        pending.paths.insert(path.clone());
        Ok((Self(path), created))
    }

    pub fn persist(self, to: &Path) -> io::Result<()> {
        let mut pending = pending();
        let renamed = fs::rename(&self.0, to);
        if renamed.is_ok() {
            pending.paths.remove(&self.0);
        }
        drop(pending);
        renamed
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut pending = pending();
        if pending.paths.remove(&self.0) {
            remove(&self.0);
        }
    }
}
