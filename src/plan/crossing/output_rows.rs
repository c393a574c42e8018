//! Makes what reads the outputs of calls follow rows.

use super::{
    draft::{Draft, Edits, edits_of, may_write},
    reads::Read,
    wording::{NO_FIX, Outcome},
};
use crate::{
    meaning::mention::Mention,
    model::edit::Safety,
    plan::{
        breaking::ReferenceFix,
        edit::patch::{INVALID, Obstacle, Patch},
    },
    syntax::{
        hcl::blocks::{Body, Item},
        recipe::{Row, Verb},
    },
};

/// The output that a row puts in the place of another, if it does no more than that.
pub fn new_name(row: &Row) -> Option<&str> {
    match (&row.read, &row.verb) {
        (Some(read), _) => read.text().strip_prefix("self.").filter(|name| !name.contains(['.', '[', ' '])),
        (None, Some(Verb::Rename(to))) if to.is_in_same_block() => Some(&to.name),
        _ => None,
    }
}

/// Whether a file may follow a change of the outputs that it knows under `name`.
fn may_follow(draft: &Draft, file: usize, name: &str) -> Result<(), Obstacle> {
    match draft.shared_readers.contains(&(file, name.to_owned())) {
        true => Err("that `dependency` block may also lead to units that name their release elsewhere".into()),
        false => may_write(&draft.editor[file]),
    }
}

impl Read {
    pub fn follow(&self, draft: &Draft, row: &Row) -> (Outcome, Edits) {
        match self.edits(draft, row) {
            Ok((safety, edits)) => (Ok(safety), edits),
            Err(obstacle) => (Err(obstacle), Vec::new()),
        }
    }

    fn edits(&self, draft: &Draft, row: &Row) -> Result<(Safety, Edits), Obstacle> {
        if row.read.is_none() && row.verb.is_none() {
            return Err(NO_FIX);
        }
        let mention = self.mention.as_ref().map_err(Obstacle::clone)?;
        let file = draft.editor[mention.file].blocks().ok_or(INVALID)?;
        if !mention.is_certain {
            return Err("something other than this call may be read there too".into());
        }
        may_follow(draft, mention.file, &mention.resource.name)?;
        let mut patch = Patch::new(file);
        let safety = ReferenceFix { file, subject: None, mention, hop: 0, schema: None }.follow(row, &mut patch)?;
        let mut edits = edits_of(mention.file, patch)?;
        if let Some(name) = new_name(row) {
            edits.extend(self.in_mocks(draft, mention, name)?);
        }
        Ok((safety, edits))
    }

    /// Renames the output in the `mock_outputs` of a `dependency` block, or in the tests' `override_module` blocks.
    fn in_mocks(&self, draft: &Draft, mention: &Mention, new_name: &str) -> Result<Edits, Obstacle> {
        let (opened, name, mut all) = (&draft.calls[self.call], &*mention.resource.name, Edits::new());
        let of_units = opened.readers.keys().filter(|(_, label)| label == name).map(|(file, _)| file);
        let files = opened.reading_modules.iter().take(1).flat_map(|(_, files)| files).chain(of_units);
        for (number, file) in files.filter_map(|&number| Some((number, draft.editor[number].blocks()?))) {
            let in_runs =
                file.items.iter().filter(|it| it.name == "run").flat_map(|it| &it.bodies).flat_map(|it| &it.items);
            let mocks = file.items.iter().chain(in_runs).filter_map(|block| {
                let body = block.bodies.first()?;
                let is_target =
                    |it: &Item| file.code(it.node.value).split('[').next() == Some(&format!("module.{name}"));
                let mocks = match block.name.as_str() {
                    "dependency" if block.labels == [name] => body.get("mock_outputs")?,
                    "override_module" if body.get("target").is_some_and(is_target) => body.get("outputs")?,
                    _ => return None,
                };
                Some(file.expression(mocks.node.value).and_then(|mocks| Body::of_object(&file.text, &mocks)))
            });
            for mocks in mocks {
                let mocks = mocks.ok_or("the mocks of that output are not written out")?;
                let Some(key) = mocks.get(&self.output).filter(|_| mocks.get(new_name).is_none()) else { continue };
                may_follow(draft, number, name)?;
                let mut patch = Patch::new(file);
                patch.rename(key.key, new_name);
                all.extend(edits_of(number, patch)?);
            }
        }
        Ok(all)
    }
}
