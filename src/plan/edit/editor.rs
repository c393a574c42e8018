//! Applies fixes in memory. After each batch the files are scanned again, so the next one works on true spans,
//! and no text that does not parse is ever kept.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Index,
};

use super::{
    change::Change,
    open_file::{OpenFile, Permission},
    written::HostEdits,
};
use crate::{
    model::{
        edit::{Edit, FileId, Fix, Span, splice},
        location::Location,
    },
    syntax::{
        config::Config,
        error::SyntaxError,
        hcl::{align, node::Dialect},
    },
};

/// Why a fix did not land. None of its edits did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub file: FileId,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("it may not be written")]
    ReadOnly,
    #[error("two edits overlap")]
    Overlap,
    #[error("the result would not parse: {0}")]
    Unparsable(SyntaxError),
    #[error("Terragrunt makes that text from {0}, which a person has to change")]
    Computed(Location),
}

#[derive(Default)]
pub struct Editor<'a> {
    files: Vec<OpenFile<'a>>,
    numbers: HashMap<FileId, usize>,
    /// What the edits of generated files come to.
    host_edits: HostEdits,
    host_changes: Vec<Change>,
}

impl<'a> Editor<'a> {
    /// Returns the file's number among `files`. A file that is open already stays as it is.
    pub fn open(&mut self, file: OpenFile<'a>) -> usize {
        *self.numbers.entry(file.id.clone()).or_insert_with(|| {
            self.files.push(file);
            self.files.len() - 1
        })
    }

    /// In the order in which they were opened.
    pub fn files(&self) -> &[OpenFile<'a>] {
        &self.files
    }

    pub fn file(&self, id: &FileId) -> Option<&OpenFile<'a>> {
        self.numbers.get(id).map(|&number| &self.files[number])
    }

    /// Applies fixes whose spans are all of the files as they are now. Returns those that did not land, by their
    /// number. Of two that overlap the first lands, and a file that would not parse takes none.
    pub fn apply(&mut self, fixes: &[Fix]) -> BTreeMap<usize, Refusal> {
        let mut refused = BTreeMap::new();
        loop {
            let edits = self.accept(fixes, &mut refused);
            match self.scan(edits).and_then(|scanned| self.carry_to_hosts(&scanned).map(|()| scanned)) {
                Ok(scanned) => {
                    for (number, text, config) in scanned {
                        self.files[number].text = Cow::Owned(text);
                        self.files[number].config = Cow::Owned(config);
                    }
                    return refused;
                }
                Err(refusal) => {
                    let touches = |fix: &Fix| fix.edits.iter().any(|(file, _)| *file == refusal.file);
                    for (number, _) in fixes.iter().enumerate().filter(|(_, fix)| touches(fix)) {
                        refused.entry(number).or_insert(refusal.clone());
                    }
                }
            }
        }
    }

    /// The edits of each file, from the fixes that are permitted and overlap no earlier one.
    fn accept(&self, fixes: &[Fix], refused: &mut BTreeMap<usize, Refusal>) -> BTreeMap<usize, Vec<Edit>> {
        let mut accepted = BTreeMap::<usize, Vec<Edit>>::new();
        let mut taken = BTreeSet::new();
        for (number, fix) in fixes.iter().enumerate() {
            if refused.contains_key(&number) {
                continue;
            }
            match self.claim(fix, &taken) {
                Ok(claimed) => {
                    taken.extend(claimed);
                    for (file, edit) in &fix.edits {
                        accepted.entry(self.numbers[file]).or_default().push(edit.clone());
                    }
                }
                Err(refusal) => {
                    refused.insert(number, refusal);
                }
            }
        }
        accepted
    }

    /// The spans that a fix needs, each with its file's number, if all are free.
    fn claim(&self, fix: &Fix, taken: &BTreeSet<(usize, Span)>) -> Result<BTreeSet<(usize, Span)>, Refusal> {
        let mut claimed = BTreeSet::new();
        for (file, edit) in &fix.edits {
            let refusal = |cause| Refusal { file: file.clone(), cause };
            let number = self.numbers.get(file).filter(|&&number| self.files[number].permission > Permission::ReadOnly);
            let place = (*number.ok_or_else(|| refusal(Cause::ReadOnly))?, edit.span());
            if overlaps(taken, place) || overlaps(&claimed, place) {
                return Err(refusal(Cause::Overlap));
            }
            claimed.insert(place);
        }
        Ok(claimed)
    }

    fn scan(&self, edits: BTreeMap<usize, Vec<Edit>>) -> Result<Vec<(usize, Vec<u8>, Config)>, Refusal> {
        let scan_one = |(number, edits): (usize, Vec<Edit>)| {
            let file = &self.files[number];
            let refusal = |cause| Refusal { file: file.id.clone(), cause };
            let text = splice(&file.text, edits).ok_or_else(|| refusal(Cause::Overlap))?;
            let config = Config::parse(&text, file.dialect).map_err(|error| refusal(Cause::Unparsable(error)))?;
            Ok((number, text, Config { style: file.config.style.clone(), ..config }))
        };
        edits.into_iter().map(scan_one).collect()
    }

    /// Works out anew where the edits of generated files go, if `scanned` has such a file.
    fn carry_to_hosts(&mut self, scanned: &[(usize, Vec<u8>, Config)]) -> Result<(), Refusal> {
        let Some((first, ..)) = scanned.iter().find(|(number, ..)| self.files[*number].is_generated()) else {
            return Ok(());
        };
        let texts: HashMap<_, _> = scanned.iter().map(|(number, text, _)| (*number, text.as_slice())).collect();
        let mut edits = HostEdits::default();
        for (number, file) in self.files.iter().enumerate() {
            let Some(base) = file.base else { continue };
            let added = edits.add(base, texts.get(&number).copied().unwrap_or(&file.text));
            added.map_err(|at| Refusal { file: file.id.clone(), cause: Cause::Computed(at) })?;
        }
        let overlap = |_| Refusal { file: self.files[*first].id.clone(), cause: Cause::Overlap };
        self.host_changes = edits.changes().map_err(overlap)?;
        self.host_edits = edits;
        Ok(())
    }

    /// Gives each changed file the columns of `terraform fmt` again, if it had them.
    pub fn realign(&mut self) {
        let realigned = |file: &OpenFile| {
            let aligned = align::preserve(&file.base?.text, &file.text)?;
            Some(Fix::in_file(&file.id, [Edit::replace(Span::new(0, file.text.len()), aligned)]))
        };
        let changed = self.files.iter().filter(|file| file.dialect == Dialect::Native && file.is_changed());
        let fixes: Vec<_> = changed.filter_map(realigned).collect();
        // A file that refuses keeps its edits, only with the columns off.
        self.apply(&fixes);
    }

    pub fn changes(&self) -> Vec<Change> {
        [self.direct_changes(), self.host_changes.clone()].concat()
    }

    pub fn host_edits(&self) -> &HostEdits {
        &self.host_edits
    }

    /// Those of the files that are on the disk.
    pub fn direct_changes(&self) -> Vec<Change> {
        let change = |file: &OpenFile| Change {
            file: file.id.clone(),
            path: file.base.and_then(|base| base.link.as_ref()).map_or(&file.path, |link| &link.shown).clone(),
            before: file.base.map(|base| base.text.clone()),
            after: file.text.to_vec(),
            follows: Vec::new(),
        };
        self.files.iter().filter(|file| file.is_changed() && !file.is_generated()).map(change).collect()
    }
}

/// `taken` has no overlaps itself, so only the neighbours of `place` can overlap it. Spans may touch.
fn overlaps(taken: &BTreeSet<(usize, Span)>, place: (usize, Span)) -> bool {
    let (file, span) = place;
    let mut neighbours = taken.range(..place).next_back().into_iter().chain(taken.range(place..).next());
    neighbours.any(|(other_file, other)| *other_file == file && other.start < span.end && span.start < other.end)
}

impl<'a> Index<usize> for Editor<'a> {
    type Output = OpenFile<'a>;

    fn index(&self, number: usize) -> &OpenFile<'a> {
        &self.files[number]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::testing::Scene;

    const A: &str = "terraform {\n  a = 1\n  b = 2\n}\n";

    /// Applies fixes that each replace some words in `a.tf` (0) and `b.tf` (1), which only `limit` permits to change.
    fn apply(fixes: &[&[(usize, &str, &str)]], limit: Permission) -> (Vec<(usize, Cause)>, Vec<String>) {
        let scene = Scene::new(&[("a.tf", A), ("b.tf", A)]);
        let files = &scene.tree[scene.module(".")].text.files;
        let mut editor = Editor::default();
        editor.open(OpenFile::existing(&files[0], Permission::Full));
        editor.open(OpenFile::existing(&files[1], limit));
        let edit = |&(file, old, new): &(usize, &str, &str)| {
            let start = A.find(old).unwrap();
            (files[file].id.clone(), Edit::replace(Span::new(start, start + old.len()), new))
        };
        let fixes: Vec<_> = fixes.iter().map(|edits| Fix { edits: edits.iter().map(edit).collect() }).collect();
        let refused = editor.apply(&fixes).into_iter().map(|(number, refusal)| (number, refusal.cause)).collect();
        editor.realign();
        (refused, editor.files().iter().map(|file| String::from_utf8(file.text.to_vec()).unwrap()).collect())
    }

    #[test]
    fn of_two_fixes_that_overlap_the_first_lands_and_the_second_leaves_no_trace() {
        let (refused, texts) =
            apply(&[&[(0, "= 1", "= 3")], &[(1, "2", "4"), (0, "a = ", "c = ")], &[(0, "2", "5")]], Permission::Full);
        assert_eq!(refused, [(1, Cause::Overlap)]);
        assert_eq!(texts, ["terraform {\n  a = 3\n  b = 5\n}\n", A]);
    }

    #[test]
    fn a_fix_that_one_file_refuses_changes_no_other() {
        let (refused, texts) = apply(&[&[(0, "1", "3"), (1, "1", "3")]], Permission::ReadOnly);
        assert_eq!((refused, texts), (vec![(0, Cause::ReadOnly)], vec![A.to_owned(); 2]));

        let (refused, texts) = apply(&[&[(0, "1", "3"), (1, "}", "")], &[(0, "2", "4")]], Permission::Full);
        assert!(matches!(refused[..], [(0, Cause::Unparsable(_))]), "{refused:?}");
        assert_eq!(texts, ["terraform {\n  a = 1\n  b = 4\n}\n", A]);
    }

    #[test]
    fn columns_follow_an_edit() {
        assert_eq!(
            apply(&[&[(0, "b =", "long =")]], Permission::Full).1[0],
            "terraform {\n  a    = 1\n  long = 2\n}\n"
        );
    }
}
