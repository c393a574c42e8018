//! Operating-system plumbing that several layers need.

pub mod archive;
pub mod atomic;
pub mod file_system;
pub mod git;
pub mod interrupt;
#[cfg(test)]
pub mod memory;
pub mod overlay;
pub mod paths;
pub mod places;
pub mod rollback;

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

/// Maps `items` on up to `threads` threads and keeps their order. For work that waits, not computes.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < items.len());
        std::iter::from_fn(claim).map(|index| (index, work(&items[index]))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        // With fewer threads than asked for, the work still gets done.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, worker).ok();
        let helpers: Vec<_> = (1..threads.min(items.len())).filter_map(spawn).collect();
        let mut results = worker();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
