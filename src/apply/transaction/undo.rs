//! Undoes a record, and keeps what a person has edited since.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use similar::TextMerge;

use super::{
    installed,
    record::{ChangedFile, Record},
};
use crate::{
    apply::files,
    os::file_system::{Disk, FileSystem},
};

pub enum Undone {
    /// All of the change is gone.
    Wholly,
    /// All of it stays, because someone has edited the same lines of this file.
    NotAtAll(PathBuf),
}

/// Some files may be old and some new, so the record has to stay.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct UndoError {
    pub path: PathBuf,
    pub cause: io::Error,
}

fn at(path: &Path) -> impl Fn(io::Error) -> UndoError {
    move |cause| UndoError { path: path.to_path_buf(), cause }
}

/// What a file holds now, and what it is to hold. `None` is no file.
struct Step<'r> {
    path: &'r Path,
    now: Option<Vec<u8>>,
    wanted: Option<Vec<u8>>,
}

pub fn undo(record: &Record) -> Result<Undone, UndoError> {
    for (path, before) in &record.locks {
        let now = Disk.read_optional(path).map_err(at(path))?;
        take(&Step { path, now, wanted: before.clone() })?;
    }
    for dir in &record.data_dirs {
        installed::put_back(dir).map_err(at(&dir.path))?;
    }
    let mut now = Vec::new();
    for file in &record.files {
        now.push(Disk.read_optional(&file.path).map_err(at(&file.path))?);
    }
    let files = || record.files.iter().zip(&now);
    match files().map(|(file, now)| step_back(file, now)).collect::<Result<Vec<_>, _>>() {
        Ok(steps) => steps.iter().try_for_each(take).map(|()| Undone::Wholly),
        // A run that was stopped while it wrote has left some files old, and nothing tells which text was edited.
        Err(edited) if files().any(|(file, now)| *now == file.before) => {
            Err(at(edited)(io::Error::other("someone has edited the lines that provup changes")))
        }
        Err(edited) => Ok(Undone::NotAtAll(edited.to_path_buf())),
    }
}

/// `Err` is the file, if an edit stands in the way.
fn step_back<'r>(file: &'r ChangedFile, now: &Option<Vec<u8>>) -> Result<Step<'r>, &'r Path> {
    let wanted = match (&file.before, now) {
        (before, Some(now)) if *now == file.after => before.clone(),
        // Someone has deleted it, or it was never made.
        (_, None) => None,
        (Some(before), Some(now)) => Some(without_change(before, &file.after, now).ok_or(&*file.path)?),
        (None, Some(_)) => return Err(&file.path),
    };
    Ok(Step { path: &file.path, now: now.clone(), wanted })
}

/// `now` with the change from `before` to `after` taken out. `None` if an edit touches the same lines.
fn without_change(before: &[u8], after: &[u8], now: &[u8]) -> Option<Vec<u8>> {
    if now == before {
        return Some(now.to_vec());
    }
    let [before, after, now] = [before, after, now].map(|bytes| str::from_utf8(bytes).ok());
    let merge = TextMerge::from_lines(after?, before?, now?);
    (!merge.is_conflicted()).then(|| merge.to_string().into_bytes())
}

fn take(Step { path, now, wanted }: &Step) -> Result<(), UndoError> {
    let result = match wanted {
        _ if now == wanted => Ok(()),
        Some(bytes) => files::replace(path, now.as_deref(), bytes),
        None => files::refuse_links(path).and_then(|()| fs::remove_file(path)),
    };
    result.map_err(at(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "a = 1\nb = 1\nc = 1\n";
    const NEW: &str = "a = 2\nb = 1\nc = 1\n";

    /// Whether the change went, and the two files afterwards.
    fn undone(first: &str, second: &str) -> Result<(bool, [String; 2]), UndoError> {
        let dir = tempfile::tempdir().unwrap();
        let paths = ["first", "second"].map(|name| dunce::canonicalize(&dir).unwrap().join(name));
        paths.iter().zip([first, second]).for_each(|(path, text)| fs::write(path, text).unwrap());
        let file = |path: &PathBuf| ChangedFile { path: path.clone(), before: Some(OLD.into()), after: NEW.into() };
        let undone = undo(&Record { files: paths.iter().map(file).collect(), ..Record::default() })?;
        Ok((matches!(undone, Undone::Wholly), paths.map(|path| fs::read_to_string(path).unwrap())))
    }

    #[test]
    fn an_edit_elsewhere_in_a_file_is_kept_whether_that_was_written_or_not() {
        let noted = |text: &str| format!("{text}# note\r\n");
        assert_eq!(undone(&noted(NEW), &noted(OLD)).unwrap(), (true, [noted(OLD), noted(OLD)]));
    }

    #[test]
    fn an_edit_of_a_changed_line_keeps_a_whole_change_and_is_an_error_in_a_half_one() {
        let edited = "a = 3\nb = 1\nc = 1\n";
        assert_eq!(undone(edited, NEW).unwrap(), (false, [edited.to_owned(), NEW.to_owned()]));
        assert!(undone(edited, OLD).unwrap_err().path.ends_with("first"));
    }
}
