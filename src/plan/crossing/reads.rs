//! Finds what reads the outputs of calls.

use std::collections::BTreeSet;

use super::{
    draft::Draft,
    job::{Context, Job},
    state_reads,
};
use crate::{
    meaning::{
        DependencyReads,
        index::Index,
        mention::{Mention, Setting},
        references,
    },
    model::{edit::Span, location::Location},
    plan::edit::patch::Obstacle,
    tree::StateLocation,
};

/// One place that reads an output.
pub struct Read {
    /// The number of the call.
    pub call: usize,
    pub output: String,
    pub at: Location,
    /// Its `file` is a number in the editor. Or why no edit there can follow a change.
    pub mention: Result<Mention, Obstacle>,
    /// The keys that it is sure to take from the output, one from the other.
    pub path: Vec<String>,
    /// Whether it then takes an element by its position.
    pub is_indexed: bool,
}

impl Read {
    fn unwritten(call: usize, output: String, at: Location, why: &'static str) -> Self {
        let mention = Err(why.into());
        Self { call, output, at, mention, path: Vec::new(), is_indexed: false }
    }
}

/// One place that may read any output.
pub struct WholeRead {
    pub call: usize,
    pub at: Location,
    /// The outputs that would make a difference there if they were added. `None` for all.
    pub takes: Option<BTreeSet<String>>,
    /// Whether the outputs that it reads today are among the `named`.
    pub is_named: bool,
}

#[derive(Default)]
pub struct Reads {
    pub named: Vec<Read>,
    pub whole: Vec<WholeRead>,
}

impl Reads {
    pub fn find(job: &Job, draft: &Draft) -> Self {
        let mut reads = Self::default();
        for (call, opened) in draft.calls.iter().enumerate() {
            match &opened.call.name {
                Some(name) => reads.add_block(job, draft, call, name),
                None => reads.add_unit(job, draft, call),
            }
        }
        reads
    }

    /// The outputs of today's release that are in use.
    pub fn outputs(&self, job: &Job) -> BTreeSet<String> {
        let all = job.today().release.code().output_names().filter(|_| self.whole.iter().any(|it| !it.is_named));
        self.named.iter().map(|read| read.output.clone()).chain(all.map(String::from)).collect()
    }

    fn add(&mut self, draft: &Draft, call: usize, mention: Mention) {
        let (hop, file) = (&mention.hops[0], &draft.editor[mention.file]);
        let mut read = Read::unwritten(call, hop.name.clone(), file.location(hop.key), "its name is not written there");
        if file.text[hop.key].trim_ascii() == read.output.as_bytes() {
            let last = mention.hops.iter().position(|hop| hop.pick.is_some()).unwrap_or(mention.hops.len() - 1);
            read.path = mention.hops[1..=last].iter().map(|hop| hop.name.clone()).collect();
            read.is_indexed = mention.is_indexed(last);
            read.mention = Ok(mention);
        }
        self.named.push(read);
    }

    fn add_block(&mut self, job: &Job, draft: &Draft, call: usize, name: &str) {
        let (opened, model) = (&draft.calls[call], draft.context.model_for_reads);
        for (id, files) in &opened.reading_modules {
            let parsed = draft.parsed(files);
            let overrides = files.iter().position(|&file| draft.editor[file].is_override).unwrap_or(files.len());
            let found = references::find(&Index::of_calls(&parsed, overrides), &draft.values(model, *id, files));
            let is_own = |it: &Mention| it.resource.module == Some(opened.call.caller) && it.resource.name == name;
            // An `import` block names a resource inside the call.
            let is_output = |it: &Mention| {
                it.setting != Setting::Address
                    || job.stages.iter().any(|stage| stage.release.code().has_output(&it.hops[0].name))
            };
            for mention in found.mentions.into_iter().filter(|it| is_own(it) && it.outer.is_empty() && is_output(it)) {
                self.add(draft, call, Mention { file: files[mention.file], ..mention });
            }
        }
        for used in &opened.whole_uses {
            let at = draft.shelf.code(model, used.module)[used.file].location(used.span);
            self.whole.push(WholeRead { call, at, takes: used.is_output.then(BTreeSet::new), is_named: false });
        }
    }

    fn add_unit(&mut self, job: &Job, draft: &Draft, call: usize) {
        let (opened, model, today) = (&draft.calls[call], draft.context.model, job.today().release.code());
        for ((file, name), units) in &opened.readers {
            let Some(parsed) = draft.editor[*file].blocks() else { continue };
            let DependencyReads { mentions, as_inputs, mut whole } = DependencyReads::find(*file, parsed, name);
            mentions.into_iter().for_each(|mention| self.add(draft, call, mention));
            let at = |span: Span| draft.editor[*file].location(span);
            for span in as_inputs {
                let modules = units.iter().map(|&unit| model.tree[unit].module);
                let variables = modules.map(|id| model.variable_names(id).filter(|_| !model.tree[id].is_partial()));
                let Some(variables) = variables.collect::<Option<Vec<_>>>() else {
                    whole.push(span);
                    continue;
                };
                let variables: BTreeSet<_> = variables.into_iter().flatten().map(String::from).collect();
                for output in variables.iter().filter(|name| today.has_output(name)).cloned() {
                    self.named.push(Read::unwritten(
                        call,
                        output,
                        at(span),
                        "it goes to the variable of the same name",
                    ));
                }
                self.whole.push(WholeRead { call, at: at(span), takes: Some(variables), is_named: true });
            }
            self.whole.extend(whole.into_iter().map(|span| WholeRead {
                call,
                at: at(span),
                takes: None,
                is_named: false,
            }));
        }
        let Context { model_for_reads, wirings, .. } = draft.context;
        let all = draft
            .shelf
            .state_reads
            .get_or_init(|| state_reads::find(model_for_reads, |id| draft.shelf.code(model, id)));
        let unit = &model.tree[opened.call.root];
        let state = wirings.get(&unit.id).and_then(|wiring| wiring.state.clone());
        let state = state.unwrap_or_else(|| StateLocation::of_module(&model.tree[unit.module]));
        for read in all.iter().filter(|read| read.may_be_of(&unit.dir, &state)) {
            let why = "it is read from a state, which has the new outputs only after an apply";
            self.named.push(Read::unwritten(call, read.output.clone(), read.at.clone(), why));
        }
    }
}
