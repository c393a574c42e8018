//! `check --baseline` and `--update-baseline`.

use std::path::{Path, PathBuf};

use super::{
    conclude::Status,
    error::{Error, Result},
    gather::Estate,
};
use crate::{
    apply::files,
    model::{
        edit::FileId,
        finding::Finding,
        location::Location,
        rule::{Rule, Severity},
    },
    os::{
        file_system::{Disk, FileSystem},
        paths,
    },
    plan::{
        check::{
            BaselineSummary, Report,
            baseline::{Baseline, Key, Keys},
        },
        edit::change::Change,
    },
};

pub struct Request {
    /// Absolute.
    pub file: PathBuf,
    pub update: bool,
    /// Whether some roots under PATH were not judged, so that no entry can be called stale.
    pub is_partial: bool,
}

/// Takes the known findings out of a check's report, and returns the status that the rest gives.
pub fn apply(
    estate: &Estate,
    request: &Request,
    report: &mut Report,
    status: Status,
    fail_on: Severity,
) -> Result<Status> {
    let path = estate.tree.shown(&request.file);
    let unreadable = |cause: String| Error::Baseline { path: path.to_string(), cause };
    let before = Disk.read_optional(&request.file).map_err(|cause| unreadable(cause.to_string()))?;
    let mut baseline = match before.as_deref().map(Baseline::parse) {
        Some(Ok(baseline)) => baseline,
        None if request.update => Baseline::default(),
        // A file that a merge has left in conflict is written anew. Any other may be no baseline at all.
        Some(Err(_)) if request.update && before.as_deref().is_some_and(was_a_baseline) => Baseline::default(),
        Some(Err(cause)) => return Err(unreadable(cause)),
        None => return Err(unreadable("there is no such file".to_owned())),
    };
    let base = Disk.real_once_made(request.file.parent().unwrap_or(&request.file));
    let keys = Keys::new(&estate.tree, &base);
    // What kept the check from running is never known, and neither is it written down.
    let is_update = request.update && status != Status::CouldNotRun;
    let mut known = Vec::new();
    for finding in std::mem::take(&mut report.findings) {
        let key = keys.of(&finding);
        if finding.rule != Rule::RegistryUnavailable && (baseline.take(key.clone()) || is_update) {
            known.push(key);
        } else {
            report.findings.push(finding);
        }
    }
    let was_judged = |key: &Key| {
        let file = paths::joined(&base, &key.path);
        let is_under_path = key.path.is_empty() || estate.settings.tops.iter().any(|top| file.starts_with(top));
        is_under_path
            && !estate.settings.excludes.covers(&file, false)
            && report.skipped.iter().all(|rule| rule.id() != key.rule)
    };
    let stale = if request.is_partial || status == Status::CouldNotRun { 0 } else { baseline.remove(was_judged) };
    let mut held = BaselineSummary { known: known.len(), stale, updated: false };
    if is_update {
        known.into_iter().for_each(|key| baseline.add(key));
        let failures = write(estate, &request.file, before, baseline.render());
        held.updated = failures.is_empty();
        report.findings.extend(failures);
    }
    report.baseline = (held.updated || !is_update).then_some(held);
    Ok(match status {
        Status::CouldNotRun => status,
        _ if report.findings.iter().any(|finding| finding.severity <= fail_on) => Status::NeedsAPerson,
        _ => Status::Done,
    })
}

fn was_a_baseline(text: &[u8]) -> bool {
    let has = |words: &str| memchr::memmem::find(text, words.as_bytes()).is_some();
    has("\"format\": 1,") && has("\"findings\"")
}

fn write(estate: &Estate, file: &Path, before: Option<Vec<u8>>, mut after: Vec<u8>) -> Vec<Finding> {
    let (real, path) = (Disk.real_once_made(file), estate.tree.shown(file));
    if Disk.is_link(file) && !estate.tree.is_inside(&real) {
        let message = "cannot write this file: it is a link that leads out of PATH and its repository";
        let at = Location::whole(path);
        return vec![Finding::new(Rule::WriteFailed, at, message, "name the file that it leads to with --baseline")];
    }
    if before.as_ref().is_some_and(|text| text.ends_with(b"\r\n")) {
        after = String::from_utf8_lossy(&after).replace('\n', "\r\n").into_bytes();
    }
    if before.as_ref() == Some(&after) {
        return Vec::new();
    }
    files::write(&mut vec![Change { file: FileId::new(&real), path, before, after }])
}
