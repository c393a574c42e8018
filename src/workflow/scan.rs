//! `provup scan`.

use super::{
    conclude::{Conclusion, Job, conclude},
    gather::Estate,
};
use crate::plan::analysis::Analysis;

pub fn run<'e>(estate: &'e Estate) -> (Analysis<'e>, Conclusion) {
    let analysis = estate.analyse();
    let conclusion = conclude(estate, &analysis, Job::Scan, Vec::new());
    (analysis, conclusion)
}

/// For a report that shows the estate beside the outcome of a job that has ended.
pub fn analysis<'a>(estate: &'a Estate) -> Analysis<'a> {
    estate.analyse()
}
