//! Applies fixes in memory, in rounds. After each round the changed files are parsed again, so the next one works on
//! true spans, and no text that does not parse is ever kept.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Index,
    sync::Arc,
};

use super::{
    change::Change,
    generated::HostEdits,
    open_file::{Edited, OpenFile},
    restriction::{Permission, Restriction},
    source_map::Applied,
};
use crate::{
    model::{
        edit::{Edit, FileId, Fix, Span, splice},
        location::Location,
    },
    syntax::{
        config::Config,
        error::SyntaxError,
        hcl::{align, document::Document, node::Dialect, parsed::Parsed},
    },
    tree::SourceFile,
};

/// Why a fix was not applied. None of its edits was.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub file: FileId,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("{0}")]
    Restricted(Restriction),
    #[error("it was not read")]
    NotOpen,
    #[error("two edits overlap")]
    Overlap,
    #[error("the result would not parse: {0}")]
    Unparsable(SyntaxError),
}

#[derive(Clone, Default)]
pub struct Editor<'a> {
    files: Vec<OpenFile<'a>>,
    numbers: HashMap<FileId, usize>,
    rounds: usize,
}

/// A round that has been checked and is not yet applied.
pub struct Round<'a> {
    /// Each changed file, by its number.
    files: BTreeMap<usize, OpenFile<'a>>,
    /// The fixes that are left out, by their number.
    pub refused: BTreeMap<usize, Refusal>,
}

impl<'a> Editor<'a> {
    /// Opens the files of one module with all their blocks. `Err` is one that does not parse.
    pub fn with_blocks(
        files: &'a [SourceFile],
        restriction: impl Fn(&SourceFile) -> Option<Restriction>,
    ) -> Result<Self, (Location, SyntaxError)> {
        let mut editor = Self::default();
        for file in files {
            let open = OpenFile::existing(file).restricted(restriction(file)).with_blocks();
            editor.open(open.map_err(|error| (file.at(error.region), error))?);
        }
        Ok(editor)
    }

    /// Returns the file's number among `files`. A file that is open already stays as it is.
    pub fn open(&mut self, file: OpenFile<'a>) -> usize {
        *self.numbers.entry(file.id.clone()).or_insert_with(|| {
            self.files.push(file);
            self.files.len() - 1
        })
    }

    /// Goes on with a file from another editor. If several have changed one file, as the units that run one module do,
    /// it gets the changes of all. Where those touch, they have to be the same.
    pub fn resume(&mut self, edited: &'a Edited) -> Result<(), Refusal> {
        let id = &edited.base.id;
        let refusal = |cause| Refusal { file: id.clone(), cause };
        let Some(open) = self.file(id) else {
            let file = OpenFile { map: edited.map.clone(), ..OpenFile::existing(&edited.base) };
            self.open(reparsed(&file, edited.text.clone()).map_err(refusal)?);
            return Ok(());
        };
        if *open.text == *edited.text {
            return Ok(());
        }
        let made = open.map.changed_spans(&open.text);
        let mut edits = Vec::new();
        for (old, new) in edited.map.changed_spans(&edited.text) {
            let text = &edited.text.as_slice()[new];
            let nearest = made.get(made.partition_point(|(other, _)| other.end < old.start));
            match nearest.filter(|(other, _)| other.start <= old.end) {
                Some(&(other_old, other_new)) if other_old == old && open.text[other_new] == *text => {}
                Some(_) => return Err(refusal(Cause::Overlap)),
                None => edits.push(Edit::replace(old, text)),
            }
        }
        self.apply_to_original(edits.into_iter().map(|edit| (id, edit)))
    }

    /// Applies edits whose spans are of the open files as they were read, all or none.
    pub fn apply_to_original<'f>(
        &mut self,
        edits: impl IntoIterator<Item = (&'f FileId, Edit)>,
    ) -> Result<(), Refusal> {
        let mut fix = Fix::default();
        for (id, edit) in edits {
            let refusal = |cause| Refusal { file: id.clone(), cause };
            let file = self.file(id).ok_or_else(|| refusal(Cause::NotOpen))?;
            let span = file.current_span(edit.span()).ok_or_else(|| refusal(Cause::Overlap))?;
            fix.edits.push((id.clone(), Edit::replace(span, edit.text())));
        }
        self.apply(&[fix])
    }

    /// In the order in which they were opened.
    pub fn files(&self) -> &[OpenFile<'a>] {
        &self.files
    }

    pub fn file(&self, id: &FileId) -> Option<&OpenFile<'a>> {
        self.numbers.get(id).map(|&number| &self.files[number])
    }

    /// The files that were opened with their blocks.
    pub fn parsed(&self) -> Vec<Arc<Parsed>> {
        self.files.iter().filter_map(|file| file.parsed.clone()).collect()
    }

    /// How many rounds have been applied.
    pub fn rounds(&self) -> usize {
        self.rounds
    }

    /// A fix from edits that name their files by number.
    pub fn fix(&self, edits: impl IntoIterator<Item = (usize, Edit)>) -> Fix {
        Fix { edits: edits.into_iter().map(|(file, edit)| (self.files[file].id.clone(), edit)).collect(), place: None }
    }

    /// Applies all the fixes, or none.
    pub fn apply(&mut self, fixes: &[Fix]) -> Result<(), Refusal> {
        let mut round = self.prepare(fixes);
        if let Some((_, refusal)) = round.refused.pop_first() {
            return Err(refusal);
        }
        self.commit(round);
        Ok(())
    }

    /// Works out the next round. The spans of all `fixes` are of the files as they are now. Of two that overlap, the
    /// first is taken.
    pub fn prepare(&self, fixes: &[Fix]) -> Round<'a> {
        let mut refused = BTreeMap::new();
        let mut taken = BTreeSet::new();
        let mut accepted = Vec::new();
        for (number, fix) in fixes.iter().enumerate() {
            match self.claim(fix, &taken) {
                Ok(claimed) => {
                    taken.extend(claimed);
                    accepted.push((number, fix));
                }
                Err(refusal) => drop(refused.insert(number, refusal)),
            }
        }
        loop {
            match self.edited_files(&accepted) {
                Ok(files) => return Round { files, refused },
                Err(refusal) => {
                    let (culprit, refusal) = self.first_to_fail(&accepted, refusal);
                    refused.insert(accepted.remove(culprit).0, refusal);
                }
            }
        }
    }

    pub fn commit(&mut self, round: Round<'a>) {
        for (number, file) in round.files {
            self.files[number] = file;
        }
        self.rounds += 1;
    }

    /// The spans that a fix needs, each with its file's number, if all are free.
    fn claim(&self, fix: &Fix, taken: &BTreeSet<(usize, Span)>) -> Result<BTreeSet<(usize, Span)>, Refusal> {
        let mut claimed = BTreeSet::new();
        for (file, edit) in &fix.edits {
            let refusal = |cause| Refusal { file: file.clone(), cause };
            let number = *self.numbers.get(file).ok_or_else(|| refusal(Cause::NotOpen))?;
            if let Some(restriction) = &self.files[number].restriction
                && restriction.permission() == Permission::ReadOnly
            {
                return Err(refusal(Cause::Restricted(restriction.clone())));
            }
            let place = (number, edit.span());
            if overlaps(taken, place) || overlaps(&claimed, place) {
                return Err(refusal(Cause::Overlap));
            }
            claimed.insert(place);
        }
        Ok(claimed)
    }

    /// Finds by halving the first of `fixes` that fails together with those before it. All together fail with `refusal`.
    fn first_to_fail(&self, fixes: &[(usize, &Fix)], mut refusal: Refusal) -> (usize, Refusal) {
        let (mut good, mut bad) = (0, fixes.len());
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            match self.edited_files(&fixes[..middle]) {
                Ok(_) => good = middle,
                Err(earlier) => (bad, refusal) = (middle, earlier),
            }
        }
        (good, refusal)
    }

    /// The files that `fixes` change, as they would be.
    fn edited_files(&self, fixes: &[(usize, &Fix)]) -> Result<BTreeMap<usize, OpenFile<'a>>, Refusal> {
        let mut edits_by_file = BTreeMap::<usize, Vec<Applied>>::new();
        for &(number, fix) in fixes {
            for (file, edit) in &fix.edits {
                let place = fix.place.filter(|_| *file == fix.edits[0].0);
                let applied = Applied { edit, fix: place.map(|place| (number, place)) };
                edits_by_file.entry(self.numbers[file]).or_default().push(applied);
            }
        }
        let mut changed = BTreeMap::new();
        for (number, mut edits) in edits_by_file {
            let file = &self.files[number];
            let refusal = |cause| Refusal { file: file.id.clone(), cause };
            edits.sort_by_key(|applied| applied.edit.span());
            let text = splice(&file.text, edits.iter().map(|applied| applied.edit.clone()).collect());
            let mut after = reparsed(file, text.ok_or_else(|| refusal(Cause::Overlap))?).map_err(refusal)?;
            after.map.add_round(self.rounds, file.text.as_ref().into(), &edits);
            changed.insert(number, after);
        }
        if changed.values().any(OpenFile::is_generated) {
            let all = self.files.iter().enumerate().map(|(number, file)| changed.get(&number).unwrap_or(file));
            host_changes(&host_edits(all)?)?;
        }
        Ok(changed)
    }

    /// Gives the columns of `terraform fmt` back to each changed file that had them, or else to each such top-level block.
    pub fn realign(&mut self) {
        let changed = self.files.iter().filter(|file| file.dialect == Dialect::Native && file.is_changed());
        let fixes: Vec<_> = changed.map(|file| Fix::in_file(&file.id, realignment(file))).collect();
        // A file that refuses keeps its edits, only with the columns off.
        self.commit(self.prepare(&fixes));
    }

    /// The changes to files on the disk, with those that the edits of generated files come to.
    pub fn changes(mut self) -> Result<Vec<Change>, Refusal> {
        let mut host_edits = self.host_edits()?;
        // A unit's file may have both a `generate` block and `inputs` that change.
        let in_open_files = host_edits.take_those_of(|host| self.numbers.contains_key(host));
        self.apply_to_original(in_open_files.iter().map(|(host, edit)| (host, edit.clone())))?;
        Ok([self.direct_changes(), host_changes(&host_edits)?].concat())
    }

    pub fn host_edits(&self) -> Result<HostEdits, Refusal> {
        host_edits(self.files.iter())
    }

    /// The changes of the open files that are not generated.
    pub fn direct_changes(&self) -> Vec<Change> {
        let change = |file: &OpenFile| Change {
            file: file.id.clone(),
            path: file.base.and_then(|base| base.link.as_ref()).map_or(&file.path, |link| &link.shown).clone(),
            before: file.base.map(|base| base.text.clone()),
            after: file.text.to_vec(),
        };
        self.files.iter().filter(|file| file.is_changed() && !file.is_generated()).map(change).collect()
    }
}

/// `file` with another text.
fn reparsed<'a>(file: &OpenFile<'a>, text: Vec<u8>) -> Result<OpenFile<'a>, Cause> {
    let config = Config::parse(&text, file.dialect).map_err(Cause::Unparsable)?;
    let mut parsed = None;
    if let Some(before) = &file.parsed {
        if let Some(legacy) = config.legacy.as_ref().filter(|_| !before.is_legacy) {
            return Err(Cause::Unparsable(legacy.clone()));
        }
        parsed = Some(Arc::new(Parsed::new(text.as_slice().into(), file.dialect).map_err(Cause::Unparsable)?));
    }
    Ok(OpenFile {
        id: file.id.clone(),
        path: file.path.clone(),
        restriction: file.restriction.clone(),
        text: Cow::Owned(text),
        config: Cow::Owned(Config { style: file.config.style.clone(), ..config }),
        parsed,
        map: file.map.clone(),
        ..*file
    })
}

fn host_edits<'f, 'a: 'f>(files: impl Iterator<Item = &'f OpenFile<'a>>) -> Result<HostEdits, Refusal> {
    let mut edits = HostEdits::default();
    for file in files {
        let computed = |at| Refusal { file: file.id.clone(), cause: Cause::Restricted(Restriction::Computed(at)) };
        edits.add(file).map_err(computed)?;
    }
    Ok(edits)
}

fn host_changes(edits: &HostEdits) -> Result<Vec<Change>, Refusal> {
    edits.changes().map_err(|host| Refusal { file: host, cause: Cause::Overlap })
}

fn realignment(file: &OpenFile) -> Vec<Edit> {
    let original = file.base.map_or(&[][..], |base| &base.text);
    if align::edits(original).is_empty() {
        return align::edits(&file.text);
    }
    let original_blocks = top_level_spans(original);
    let mut edits = Vec::new();
    for block in top_level_spans(&file.text) {
        let start = file.original_span(Span::new(block.start, block.start + 1)).start;
        let was_aligned = match original_blocks.binary_search_by_key(&start, |span| span.start) {
            Ok(number) => align::edits(&original[original_blocks[number]]).is_empty(),
            Err(_) => true,
        };
        if was_aligned {
            edits.extend(align::edits(&file.text[block]).into_iter().map(|edit| edit.shifted(block.start)));
        }
    }
    edits
}

fn top_level_spans(text: &[u8]) -> Vec<Span> {
    let Ok(document) = Document::parse(text, Dialect::Native) else { return Vec::new() };
    document.root().map(|element| Span::new(element.node.key.start, element.node.value.end)).collect()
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

    /// Applies fixes that each replace some words in `a.tf` (0) and `b.tf` (1), which has `restriction`.
    fn apply(fixes: &[&[(usize, &str, &str)]], restriction: Option<Restriction>) -> (Vec<(usize, Cause)>, Vec<String>) {
        let scene = Scene::new(&[("a.tf", A), ("b.tf", A)]);
        let files = &scene.tree[scene.module(".")].text.files;
        let mut editor = Editor::default();
        editor.open(OpenFile::existing(&files[0]));
        editor.open(OpenFile::existing(&files[1]).restricted(restriction));
        let edit = |&(file, old, new): &(usize, &str, &str)| {
            let start = A.find(old).unwrap();
            (files[file].id.clone(), Edit::replace(Span::new(start, start + old.len()), new))
        };
        let fixes: Vec<_> =
            fixes.iter().map(|edits| Fix { edits: edits.iter().map(edit).collect(), place: None }).collect();
        let round = editor.prepare(&fixes);
        let refused = round.refused.iter().map(|(number, refusal)| (*number, refusal.cause.clone())).collect();
        editor.commit(round);
        editor.realign();
        (refused, editor.files().iter().map(|file| String::from_utf8(file.text.to_vec()).unwrap()).collect())
    }

    #[test]
    fn of_two_fixes_that_overlap_the_first_lands_and_the_second_leaves_no_trace() {
        let (refused, texts) =
            apply(&[&[(0, "= 1", "= 3")], &[(1, "2", "4"), (0, "a = ", "c = ")], &[(0, "2", "5")]], None);
        assert_eq!(refused, [(1, Cause::Overlap)]);
        assert_eq!(texts, ["terraform {\n  a = 3\n  b = 5\n}\n", A]);
    }

    #[test]
    fn a_fix_that_one_file_refuses_changes_no_other() {
        let (refused, texts) = apply(&[&[(0, "1", "3"), (1, "1", "3")]], Some(Restriction::Excluded));
        assert_eq!((refused, texts), (vec![(0, Cause::Restricted(Restriction::Excluded))], vec![A.to_owned(); 2]));

        let (refused, texts) = apply(&[&[(0, "1", "3"), (1, "}", "")], &[(0, "2", "4")]], None);
        assert!(matches!(refused[..], [(0, Cause::Unparsable(_))]), "{refused:?}");
        assert_eq!(texts, ["terraform {\n  a = 1\n  b = 4\n}\n", A]);
    }

    #[test]
    fn only_the_fix_that_breaks_a_file_is_left_out() {
        let (refused, texts) = apply(&[&[(0, "1", "3")], &[(0, "2", "[")], &[(0, "b =", "c =")]], None);
        assert!(matches!(refused[..], [(1, Cause::Unparsable(_))]), "{refused:?}");
        assert_eq!(texts[0], "terraform {\n  a = 3\n  c = 2\n}\n");
    }

    #[test]
    fn a_block_with_its_own_columns_keeps_them() {
        let text = "terraform {\n  a = 1\n  b = 2\n}\nlocals {\n  c    = 1\n  d = 2\n}\n";
        let scene = Scene::new(&[("a.tf", text)]);
        let mut editor = Editor::with_blocks(&scene.tree[scene.module(".")].text.files, |_| None).unwrap();
        let lengthen = |name| (0, Edit::insert(text.find(name).unwrap(), "x"));
        editor.apply(&[editor.fix([lengthen("b ="), lengthen("d =")])]).unwrap();
        editor.realign();
        assert_eq!(*editor[0].text, *b"terraform {\n  a  = 1\n  xb = 2\n}\nlocals {\n  c    = 1\n  xd = 2\n}\n");
    }

    #[test]
    fn changes_from_several_editors_are_joined_unless_they_differ_at_one_place() {
        let scene = Scene::new(&[("a.tf", A)]);
        let files = &scene.tree[scene.module(".")].text.files;
        let edited = |replacements: &[(&str, &str)]| {
            let mut editor = Editor::with_blocks(files, |_| None).unwrap();
            let edit = |&(old, new): &(&str, &str)| {
                let start = A.find(old).unwrap();
                (0, Edit::replace(Span::new(start, start + old.len()), new))
            };
            editor.apply(&[editor.fix(replacements.iter().map(edit))]).unwrap();
            editor[0].edited().unwrap()
        };
        let [first, second, rival] = [&[("1", "100")][..], &[("1", "100"), ("2", "4")], &[("2", "5")]].map(edited);
        let mut editor = Editor::default();
        editor.resume(&first).unwrap();
        editor.resume(&second).unwrap();
        assert_eq!(*editor[0].text, *b"terraform {\n  a = 100\n  b = 4\n}\n");
        assert_eq!(editor.resume(&rival).unwrap_err().cause, Cause::Overlap);
    }

    #[test]
    fn columns_follow_an_edit() {
        assert_eq!(apply(&[&[(0, "b =", "long =")]], None).1[0], "terraform {\n  a    = 1\n  long = 2\n}\n");
    }
}
