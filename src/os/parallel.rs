//! Maps a list in parallel, and keeps its order.
//!
//! Only the thin outer layer is generic. Rayon's iterators and the code that starts a thread would otherwise be
//! compiled again for every caller.

use std::{
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use rayon::prelude::*;

/// Works on the item with this index.
type Job<'a> = &'a (dyn Fn(usize) + Sync);

/// For work that computes. It runs on one thread for each core.
pub fn map<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    map_with(items, work, &run_on_cores)
}

/// For work that waits, on the network or for a program. It runs on up to `threads` threads of its own.
pub fn map_on_threads<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    map_with(items, work, &|count, job| run_on_threads(threads, count, job))
}

fn map_with<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
    run: &dyn Fn(usize, Job),
) -> Vec<R> {
    let items: Vec<_> = items.into_iter().map(|item| Mutex::new(Some(item))).collect();
    let results: Vec<_> = items.iter().map(|_| Mutex::new(None)).collect();
    run(items.len(), &|index| {
        let item = items[index].lock().unwrap_or_else(PoisonError::into_inner).take();
        *results[index].lock().unwrap_or_else(PoisonError::into_inner) = item.map(&work);
    });
    results.into_iter().filter_map(|result| result.into_inner().unwrap_or_else(PoisonError::into_inner)).collect()
}

fn run_on_cores(count: usize, job: Job) {
    (0..count).into_par_iter().for_each(job);
}

fn run_on_threads(threads: usize, count: usize, job: Job) {
    let next = AtomicUsize::new(0);
    let worker = || {
        loop {
            match next.fetch_add(1, Ordering::Relaxed) {
                index if index < count => job(index),
                _ => break,
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads.min(count) {
            // With fewer threads than asked for, the work still gets done.
            let _ = thread::Builder::new().spawn_scoped(scope, worker);
        }
        worker();
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_mapped_in_its_order() {
        let items: Vec<usize> = (0..1000).collect();
        let doubled: Vec<_> = items.iter().map(|item| item * 2).collect();
        assert_eq!(map(&items, |item| item * 2), doubled);
        assert_eq!(map_on_threads(&items, 7, |item| item * 2), doubled);
        assert_eq!(map_on_threads(&items[..0], 7, |item| item * 2), [0; 0]);
    }
}
