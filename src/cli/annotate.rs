//! The formats in which a CI service shows findings beside the code.

use super::console::Console;
use crate::{
    model::finding::Finding,
    os::file_system::{Disk, FileSystem},
    plan::check::baseline::Keys,
    report::annotations,
    tree::Tree,
    workflow::{conclude::Status, ui::Ui},
};

pub struct Annotations<'a> {
    pub console: &'a Console,
    pub tree: &'a Tree,
    pub findings: &'a [Finding],
    /// What the findings do not cover.
    pub note: Option<String>,
}

impl Annotations<'_> {
    pub fn sarif(self, status: Status) {
        let file_for = |path: Option<&str>| self.tree.file_for(&Disk, path);
        let has_run = status != Status::CouldNotRun;
        self.console.stream(|out| annotations::sarif(out, self.findings, &file_for, self.note, has_run));
    }

    pub fn github(self) {
        self.console.print(annotations::github(self.findings, self.note).as_bytes());
    }

    /// The report has no room for the note.
    pub fn gitlab(self) {
        let cwd = &self.tree.cwd;
        let keys = Keys::new(self.tree, Disk.repository_around(cwd).unwrap_or(cwd));
        self.console
            .stream(|out| annotations::gitlab(out, self.findings, &|path| self.tree.file_for(&Disk, path), &keys));
        self.note.iter().for_each(|note| self.console.note(note));
    }
}
