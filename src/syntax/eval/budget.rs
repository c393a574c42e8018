//! The limits on depth and work, which bound the time and memory that hostile input can take.

use std::cell::Cell;

use super::blame::{Cause, Fault};

/// Work is counted in bytes made or read.
const MAX_WORK: usize = 128 << 20;

/// What one step, or one element of a collection, counts for.
pub const STEP: usize = 128;

/// Expressions inside each other, also by way of files.
const MAX_DEPTH: usize = 1024;

/// Locals, variables and outputs that refer to each other in a row.
const MAX_NAMES: usize = 10_000;

/// The longest expression that is parsed, and the longest file that a function reads.
pub const MAX_SOURCE: usize = 4 << 20;

/// The most stack that one step takes in a debug build, with the scanner or a walk over a value below it.
const STACK_PER_STEP: usize = 768 << 10;

/// What is left for one job, such as a root with all its modules.
pub struct Budget {
    work: Cell<usize>,
    depth: Cell<usize>,
    names: Cell<usize>,
}

impl Default for Budget {
    fn default() -> Self {
        Self::times(1)
    }
}

impl Budget {
    /// For a job that is as large as `jobs` usual ones.
    pub fn times(jobs: usize) -> Self {
        Self { work: Cell::new(MAX_WORK.saturating_mul(jobs)), depth: Cell::new(0), names: Cell::new(0) }
    }

    pub fn spend(&self, work: usize) -> Result<(), Fault> {
        let left = self.work.get().checked_sub(work);
        self.work.set(left.unwrap_or(0));
        left.map(drop).ok_or_else(|| Fault::new(Cause::Limit, "evaluating it takes more work than the limit allows"))
    }

    /// Allows for one more question, so that the work allowed grows with the job.
    pub fn extend(&self) {
        self.work.set(self.work.get().saturating_add(MAX_WORK / 128));
    }

    /// Evaluates what a name stands for, whose depth does not add to that of the reference.
    pub fn follow_name<T>(&self, evaluate: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        let names = self.names.get();
        if names == MAX_NAMES {
            return Err(Fault::new(Cause::Limit, "it lies at the end of a chain of more than 10,000 references"));
        }
        let depth = self.depth.replace(0);
        self.names.set(names + 1);
        let result = self.step(evaluate);
        self.names.set(names);
        self.depth.set(depth);
        result
    }

    pub fn spend_steps(&self, steps: usize) -> Result<(), Fault> {
        self.spend(steps.saturating_mul(STEP))
    }

    /// Takes one step, a level deeper, on a stack that has room for it.
    pub fn step<T>(&self, step: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        self.spend(STEP)?;
        let depth = self.depth.get();
        if depth == MAX_DEPTH {
            return Err(Fault::new(Cause::Limit, "it nests more than 1024 levels deep, with what it refers to"));
        }
        self.depth.set(depth + 1);
        let result = stacker::maybe_grow(STACK_PER_STEP, 4 * STACK_PER_STEP, step);
        self.depth.set(depth);
        result
    }
}
