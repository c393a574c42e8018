//! Runs that write take turns in a tree, and each first undoes what an earlier one left unfinished.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    error::{Error, Result},
    gather::Estate,
    load::LoadScope,
    settings::Settings,
    ui::Ui,
};
use crate::{
    apply::transaction::{Ending, Journal, Leftover, NEXT_RUN, Transaction, UndoError, is_unfinished, write_groups},
    model::{
        edit::FileId,
        finding::Finding,
        location::Location,
        rule::Rule,
        words::{count, listed},
    },
    os::{
        file_system::{Disk, FileSystem},
        paths,
    },
    plan::groups::Group,
    tree::{JOURNAL, Tree},
};

/// The right to write in a tree, until it is dropped.
pub struct Turn {
    pub(super) journal: Journal,
    /// For each unfinished change that could not be undone, and stays.
    pub(super) findings: Vec<Finding>,
}

/// Reads the tree once it is this run's turn.
pub fn load<'a>(settings: &'a Settings, ui: &'a dyn Ui, reach: LoadScope) -> Result<(Estate<'a>, Turn)> {
    let tops = tops(settings);
    let shown = |path: &Path| paths::relative(path, &settings.cwd);
    let announce_wait = |top: &Path| ui.note(&format!("waiting for another run of provup in {}", shown(top)));
    let mut known: BTreeSet<_> = tops.iter().map(|top| top.join(JOURNAL)).collect();
    let mut findings = Vec::new();
    // Each run makes its own journal before it looks for others, so of two that overlap, one sees the other.
    loop {
        let journal = Journal::take(&tops, &known, &announce_wait);
        let mut put_back = BTreeSet::new();
        for leftover in journal.recover()? {
            match leftover {
                Leftover::PutBack(files) => put_back.extend(files.iter().map(|file| shown(file))),
                Leftover::Stays(file) => findings.push(stays_unverified(shown(&file))),
            }
        }
        if !put_back.is_empty() {
            let (files, names) = (count(put_back.len(), "file"), listed(put_back));
            ui.note(&format!("an earlier run did not finish, so its change to {files} was put back: {names}"));
        }
        let estate = Estate::load(settings, ui, reach)?;
        let unknown: Vec<_> = journals(&estate).filter(|dir| !known.contains(dir)).collect();
        if unknown.is_empty() {
            return Ok((estate, Turn { journal, findings }));
        }
        known.extend(unknown);
    }
}

/// What became of one group of changes.
pub(super) struct Landing {
    /// Whether the tree has them.
    pub stays: bool,
    pub findings: Vec<Finding>,
}

impl Turn {
    /// Writes each group whole or not at all, and leaves it to the caller to keep or undo it.
    pub(super) fn begin(
        &self,
        groups: &[Group],
        ending: Ending,
    ) -> Vec<std::result::Result<Transaction, Vec<Finding>>> {
        write_groups(&self.journal, &Vec::from_iter(groups.iter().map(|group| &group.changes[..])), ending)
    }

    /// Writes each group whole or not at all.
    pub(super) fn write(&self, tree: &Tree, groups: &[Group]) -> Vec<Landing> {
        let land = |written| match written {
            Ok(transaction) => Landing { stays: true, findings: Vec::from_iter(keep(tree, transaction)) },
            Err(findings) => Landing { stays: false, findings },
        };
        self.begin(groups, Ending::Together).into_iter().map(land).collect()
    }
}

pub(super) fn keep(tree: &Tree, transaction: Transaction) -> Option<Finding> {
    let UndoError { path, cause } = transaction.keep().err()?;
    let message = format!("cannot remove this record, so a change that was made counts as unfinished: {cause}");
    Some(Finding::new(Rule::WriteFailed, Location::whole(tree.shown(&path)), message, NEXT_RUN))
}

/// The files of the groups that the tree does not have.
pub(super) fn not_changed(groups: &[Group], landings: &[Landing]) -> HashSet<FileId> {
    let undone = groups.iter().zip(landings).filter(|(_, landing)| !landing.stays);
    undone.flat_map(|(group, _)| &group.changes).map(|change| change.file.clone()).collect()
}

fn stays_unverified(edited: Arc<str>) -> Finding {
    let message = "an earlier run did not finish, and its change stays unverified, because this file was edited or committed since";
    Finding::new(Rule::UnfinishedChange, Location::whole(edited), message, "run `provup verify`, or read a plan")
}

/// What a run may write in: the git repository around each PATH, or else that PATH. None lies in another.
fn tops(settings: &Settings) -> Vec<PathBuf> {
    let mut tops = BTreeSet::new();
    for path in &settings.tops {
        let dir = if Disk.is_dir(path) { path } else { path.parent().unwrap_or(path) };
        tops.insert(Disk.repository_around(dir).unwrap_or(dir));
    }
    let is_outermost = |top: &&&Path| !top.ancestors().skip(1).any(|above| tops.contains(above));
    tops.iter().filter(is_outermost).map(PathBuf::from).collect()
}

/// The journals that there are at, above or below PATH.
fn journals<'e>(estate: &'e Estate) -> impl Iterator<Item = PathBuf> + 'e {
    let above: BTreeSet<_> = estate.settings.tops.iter().flat_map(|top| top.ancestors()).collect();
    let above = above.into_iter().map(|dir| dir.join(JOURNAL)).filter(|journal| is_ours(journal));
    above.chain(estate.tree.journals.iter().cloned())
}

/// Anybody may make a directory in a place such as `/tmp`.
#[cfg(unix)]
fn is_ours(dir: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    dir.symlink_metadata().is_ok_and(|found| found.uid() == rustix::process::geteuid().as_raw())
}

#[cfg(not(unix))]
fn is_ours(dir: &Path) -> bool {
    dir.exists()
}

/// A finding for each journal with a change that is half made, or made and not verified.
pub(super) fn unfinished(estate: &Estate) -> Vec<Finding> {
    let finding = |journal: PathBuf| {
        let message = "a run of provup has not finished its change to this tree";
        Finding::new(Rule::UnfinishedChange, Location::whole(estate.tree.shown(&journal)), message, FINISH)
    };
    journals(estate).filter(|journal| is_unfinished(journal)).map(finding).collect()
}

pub const FINISH: &str = "wait for it; if it was stopped, run that command again, which first puts its change back";

/// For a job that would make a state agree with the code.
pub(super) fn refuse_unfinished(estate: &Estate) -> Result<()> {
    journals(estate).find(|journal| is_unfinished(journal)).map_or(Ok(()), |journal| Err(Error::Unfinished(journal)))
}
