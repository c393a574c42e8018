//! Ctrl-C: stops this run's engines, undoes what is unfinished and removes temporary files before the process ends.

use std::{
    cell::Cell,
    collections::{BTreeMap, HashSet},
    fs, io, mem,
    path::{Path, PathBuf},
    process::{Child, Command},
    sync::{
        LazyLock, Mutex, MutexGuard, PoisonError, RwLock,
        atomic::{AtomicBool, Ordering},
    },
};

#[derive(Default)]
struct Pending {
    paths: HashSet<PathBuf>,
    children: HashSet<u32>,
    /// By the order in which they were added.
    cleanups: BTreeMap<u64, Box<dyn FnOnce() + Send>>,
    next_cleanup: u64,
}

/// The handler is installed on first use, so a run that writes nothing pays nothing.
static PENDING: LazyLock<Mutex<Pending>> = LazyLock::new(|| {
    // Without a handler, an interruption leaves only what the next run clears.
    let _ = ctrlc::set_handler(|| {
        HAS_COME.store(true, Ordering::Relaxed);
        // The gate is never opened again, so no other thread starts anything new.
        let _closed = GATE.write();
        HOLDS_GATE.set(true);
        let (children, cleanups) = {
            let mut pending = pending();
            (pending.children.clone(), mem::take(&mut pending.cleanups))
        };
        stop(&children);
        cleanups.into_values().rev().for_each(|cleanup| cleanup());
        pending().paths.iter().for_each(|path| remove(path));
        std::process::exit(130);
    });
    Mutex::default()
});

/// Each uninterrupted step holds it for reading. The handler takes it for writing, and so waits for them.
static GATE: RwLock<()> = RwLock::new(());

static HAS_COME: AtomicBool = AtomicBool::new(false);

/// From then on, a thread that holds a lock may never let go of it.
pub(super) fn has_come() -> bool {
    HAS_COME.load(Ordering::Relaxed)
}

thread_local! {
    static HOLDS_GATE: Cell<bool> = const { Cell::new(false) };
}

fn pending() -> MutexGuard<'static, Pending> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Interrupts each engine once, so that it can release its state lock, and kills what outlasts the grace period.
#[cfg(unix)]
fn stop(children: &HashSet<u32>) {
    use std::time::{Duration, Instant};

    use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};
    let groups: Vec<_> = children.iter().filter_map(|&id| Pid::from_raw(id.try_into().ok()?)).collect();
    let signal = |signal| groups.iter().for_each(|&group| kill_process_group(group, signal).unwrap_or_default());
    signal(Signal::INT);
    let deadline = Instant::now() + Duration::from_secs(15);
    while Instant::now() < deadline && groups.iter().any(|&leader| test_kill_process(leader).is_ok()) {
        std::thread::sleep(Duration::from_millis(20));
    }
    signal(Signal::KILL);
}

/// On Windows the console hands Ctrl-C to the engines itself.
#[cfg(not(unix))]
fn stop(_: &HashSet<u32>) {}

/// Marks a child as running until it is dropped.
pub struct Supervision(u32);

pub fn spawn(command: &mut Command) -> io::Result<(Child, Supervision)> {
    // In a group of its own, an engine gets one interrupt from us and not a second, fatal one from the terminal.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    uninterrupted(|| {
        let child = command.spawn()?;
        let id = child.id();
        pending().children.insert(id);
        Ok((child, Supervision(id)))
    })
}

impl Drop for Supervision {
    fn drop(&mut self) {
        // After Ctrl-C this never returns, so nothing is made of the engine's failure.
        uninterrupted(|| pending().children.remove(&self.0));
    }
}

/// Runs a step to its end before Ctrl-C takes effect. Steps may be nested.
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    // A second read lock would queue behind the handler, which waits for the first.
    if HOLDS_GATE.replace(true) {
        return step();
    }
    LazyLock::force(&PENDING);
    let _open = GATE.read();
    let result = step();
    HOLDS_GATE.set(false);
    result
}

pub(super) fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// A file or directory that is removed when this is dropped or the run is interrupted.
pub struct Temporary(PathBuf);

impl Temporary {
    fn adopt(path: PathBuf) -> Self {
        pending().paths.insert(path.clone());
        Self(path)
    }

    pub fn create<T>(path: PathBuf, create: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<(Self, T)> {
        uninterrupted(|| create(&path).map(|created| (Self::adopt(path), created)))
    }

    /// A new directory under `parent` that only this user can enter.
    pub fn private_dir(parent: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        uninterrupted(|| Ok(Self::adopt(builder.prefix(".provup-tmp").tempdir_in(parent)?.keep())))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn persist(self, to: &Path) -> io::Result<()> {
        uninterrupted(|| fs::rename(&self.0, to).map(|()| _ = pending().paths.remove(&self.0)))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        uninterrupted(|| {
            let is_there = pending().paths.remove(&self.0);
            if is_there {
                remove(&self.0);
            }
        });
    }
}

/// Work that Ctrl-C does, the latest first, unless this is dropped before.
pub struct Cleanup(u64);

impl Cleanup {
    /// `work` must not wait for a lock that another thread may hold outside an uninterrupted step.
    pub fn new(work: impl FnOnce() + Send + 'static) -> Self {
        let mut pending = pending();
        pending.next_cleanup += 1;
        let number = pending.next_cleanup;
        pending.cleanups.insert(number, Box::new(work));
        Self(number)
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        uninterrupted(|| pending().cleanups.remove(&self.0));
    }
}
