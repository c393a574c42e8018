//! Makes what reads the outputs of calls follow rows.

use super::{
    draft::{Draft, Edits, may_write},
    reads::Read,
    wording::{NO_FIX, Outcome},
};
use crate::{
    model::edit::Safety,
    plan::{
        breaking::ReferenceFix,
        edit::patch::{INVALID, Obstacle, Patch, Patched},
    },
    syntax::{
        hcl::blocks::Body,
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
        let open = &draft.editor[mention.file];
        let file = open.blocks().ok_or(INVALID)?;
        if !mention.is_certain {
            return Err("something other than this call may be read there too".into());
        } else if draft.shared_readers.contains(&(mention.file, mention.resource.name.clone())) {
            return Err("that `dependency` block also leads to units that name their release elsewhere".into());
        }
        may_write(open)?;
        let mut patch = Patch::new(file);
        let safety = ReferenceFix { file, subject: None, mention, hop: 0, schema: None }.follow(row, &mut patch)?;
        let dependencies =
            file.items.iter().filter(|it| it.name == "dependency" && it.labels == [&*mention.resource.name]);
        let mocks =
            dependencies.filter_map(|block| file.expression(block.bodies.first()?.get("mock_outputs")?.node.value));
        for (mocks, name) in mocks.filter_map(|it| Body::of_object(&file.text, &it)).zip(new_name(row)) {
            mocks.named(&self.output).filter(|_| mocks.get(name).is_none()).for_each(|it| patch.rename(it.key, name));
        }
        let Patched::Done(edits) = patch.finish()? else { return Err(INVALID) };
        Ok((safety, edits.into_iter().map(|edit| (mention.file, edit)).collect()))
    }
}
