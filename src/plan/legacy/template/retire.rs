//! Decides for each data source whether it can go, then rewrites the references to those that can, and then the blocks.

use std::collections::{BTreeMap, HashSet};

use super::{
    files::{Files, Locals},
    render::Renderer,
    uses,
    uses::Local,
};
use crate::{
    meaning::{
        index::{Index, Part, Subject},
        references,
    },
    model::{
        edit::{Edit, Span},
        finding::Finding,
        location::Location,
        rule::Rule,
    },
    plan::{
        breaking::values::Values,
        edit::patch::{IN_JSON, INVALID, Obstacle, Patch, Patched},
        legacy::{findings, module::Work, requirement},
    },
    syntax::hcl::{
        blocks::{Body, Item},
        expr::Kind,
        parsed::Parsed,
        snippet::Snippet,
    },
};

const FILE: &str = "data.template_file";
const CLOUD_INIT: &str = "data.template_cloudinit_config";

/// Each with its file's number.
type Edits = Vec<(usize, Edit)>;

/// A data source that can go.
struct Leaving {
    subject: usize,
    at: Location,
    /// The name of its local value, if it is a `template_file`.
    local: Option<String>,
    references: Edits,
}

/// Returns whether the module itself has no more use for the provider.
pub fn retire(work: &mut Work, files: &Files) -> bool {
    let names = requirement::names(work.module);
    if names.is_empty() {
        return true;
    }
    let code = work.editor.parsed();
    let index = Index::new(&code, work.overrides());
    let is_ours =
        |subject: &Subject| !subject.is_provider() && names.iter().any(|name| name.as_str() == subject.provider);
    let ours: Vec<_> = (0..index.subjects.len()).filter(|&number| is_ours(&index.subjects[number])).collect();

    let locals = locals(&index);
    let mut judge = Judge::new(work, &index, Renderer { files, locals: &locals });
    let (mut leaving, mut left) = (Vec::new(), Vec::new());
    for &number in &ours {
        let subject = &index.subjects[number];
        let at = work.place(subject.parts[0].number, subject.parts[0].item.node.key);
        if findings::is_ignored(work.module, &at) {
            continue;
        }
        match judge.judge(number) {
            Ok((local, references)) => leaving.push(Leaving { subject: number, at, local, references }),
            Err(why) => left.push(stays(subject, at, &why)),
        }
    }
    work.left.append(&mut left);

    let before = work.editor.clone();
    if let Err(why) = carry_out(work, &leaving, files) {
        work.editor = before;
        work.left.extend(leaving.drain(..).map(|gone| stays(&index.subjects[gone.subject], gone.at, &why)));
    }
    for Leaving { subject, at, local, .. } in &leaving {
        let subject = &index.subjects[*subject];
        let new =
            local.as_ref().map_or(format!("data.cloudinit_config.{}", subject.name), |name| format!("local.{name}"));
        work.note_fixed(at.clone(), format!("{} becomes {new}", subject.address()));
    }
    leaving.len() == ours.len()
}

fn stays(subject: &Subject, at: Location, why: &str) -> Finding {
    let help = match subject.kind.as_str() {
        FILE => {
            "use `templatefile`, or `templatestring` from 1.9 on, with `tostring` around each variable; the plan must stay empty"
        }
        CLOUD_INIT => "use `cloudinit_config` of hashicorp/cloudinit; the plan must stay empty",
        _ => "replace it by hand, with `templatefile` and `local_file` or with `cloudinit_config`",
    };
    let message = format!("{} still needs the archived `template` provider: {why}", subject.address());
    Finding::new(Rule::LegacyExpression, at, message, help)
}

/// An override file's come last, and win.
fn locals(index: &Index) -> Locals {
    let mut locals = Locals::new();
    for file in index.files {
        let blocks = file.items.iter().filter(|item| item.name == "locals").flat_map(|item| &item.bodies);
        for local in blocks.flat_map(|body| &body.items) {
            let value = file.snippet(local.node.value).unwrap_or_else(Snippet::null);
            locals.insert(local.name.clone(), value);
        }
    }
    locals
}

struct Judge<'a> {
    work: &'a Work<'a>,
    index: &'a Index<'a>,
    renderer: Renderer<'a>,
    /// By subject, where a reference spells its type: the file, the span, and the string around it if there is one.
    references: BTreeMap<usize, Vec<(usize, Span, Option<Span>)>>,
    values: Values<'a>,
    has_unread: bool,
    taken: HashSet<String>,
}

impl<'a> Judge<'a> {
    fn new(work: &'a Work<'a>, index: &'a Index<'a>, renderer: Renderer<'a>) -> Self {
        let found = references::find(index, &crate::meaning::Values::alone(index.files));
        let mut references = BTreeMap::<_, Vec<_>>::new();
        for (subject, file, span) in found.types {
            references.entry(subject).or_default().push((file, span, None));
        }
        for (number, file) in index.files.iter().enumerate() {
            for body in file.items.iter().flat_map(|item| &item.bodies) {
                for (subject, span, string) in quoted_dependencies(index, file, body).unwrap_or_default() {
                    references.entry(subject).or_default().push((number, span, Some(string)));
                }
            }
        }
        for places in references.values_mut() {
            places.sort_by_key(|&(file, span, string)| (file, span, string.is_none()));
            places.dedup_by_key(|&mut (file, span, _)| (file, span));
        }
        let taken = renderer.locals.keys().cloned().collect();
        Self {
            work,
            index,
            renderer,
            references,
            values: Values::new(index.files),
            has_unread: !found.unread.is_empty(),
            taken,
        }
    }

    /// The name of its local value, and the edits of its references.
    fn judge(&mut self, number: usize) -> Result<(Option<String>, Edits), Obstacle> {
        let subject = &self.index.subjects[number];
        let places = self.references.remove(&number).unwrap_or_default();
        let mut touched = subject.parts.iter().map(|part| part.number).chain(places.iter().map(|(file, ..)| *file));
        if let Some(why) = touched.find_map(|file| self.work.frozen[file].as_ref()) {
            return Err(why.to_string().into());
        } else if self.has_unread {
            return Err("an expression of the module nests too deep to be read".into());
        }
        let [part] = &subject.parts[..] else { return Err("an override file changes it".into()) };
        match subject.kind.as_str() {
            FILE if self.has_sensitive_vars(part) => {
                Err("one of its `vars` is sensitive, and a local value would be so too, which `rendered` is not".into())
            }
            FILE => {
                let name = self.free_name(&subject.name);
                local_block(part, &name, &self.renderer)?;
                let edits = self.to_local(subject, &name, &places)?;
                self.taken.insert(name.clone());
                Ok((Some(name), edits))
            }
            CLOUD_INIT => {
                self.admit_cloud_init(subject, part)?;
                let retype = |&(file, span, _): &(usize, Span, _)| (file, Edit::replace(span, "cloudinit_config"));
                Ok((None, places.iter().map(retype).collect()))
            }
            _ => Err("it is a managed resource, which the plan would then destroy".into()),
        }
    }

    fn has_sensitive_vars(&self, part: &Part) -> bool {
        let vars = part.body.get("vars").and_then(|item| part.file.snippet(item.node.value));
        vars.is_some_and(|vars| self.values.uses_sensitive_variable(&vars))
    }

    fn free_name(&self, name: &str) -> String {
        let numbered = (2..).map(|number| format!("{name}_rendered_{number}"));
        let mut names = [name.to_owned(), format!("{name}_rendered")].into_iter().chain(numbered);
        names.find(|name| !self.taken.contains(name)).unwrap_or_default()
    }

    fn to_local(
        &self,
        subject: &Subject,
        name: &str,
        places: &[(usize, Span, Option<Span>)],
    ) -> Result<Edits, Obstacle> {
        let has_count = subject.argument("count").is_some();
        let local = Local { address: format!("local.{name}"), has_count, is_repeated: subject.is_repeated() };
        let mut all = Vec::new();
        for &(file, span, string) in places {
            let edits = match string {
                Some(string) => Some(vec![Edit::replace(string, &*local.address)]),
                None => uses::rewrite(&self.index.files[file], span, &local),
            };
            let edits =
                edits.ok_or_else(|| format!("{} uses more of it than `rendered`", self.work.place(file, span)))?;
            all.extend(edits.into_iter().map(|edit| (file, edit)));
        }
        Ok(all)
    }

    fn admit_cloud_init(&self, subject: &Subject, part: &Part) -> Result<(), Obstacle> {
        let module = self.work.module;
        let other = module.requirements.get_key_value("cloudinit").is_some_and(|(name, requirement)| {
            let address = requirement.address_today(name, module.engine);
            !address.is_hashicorp() || address.kind.as_str() != "cloudinit"
        });
        let mut types =
            part.body.named("part").flat_map(|item| &item.bodies).filter_map(|body| body.get("content_type"));
        let may_be_empty = |item: &Item| {
            let value = part.file.snippet(item.node.value);
            value.is_some_and(|value| self.values.candidates(&value).iter().any(|found| found.value == ""))
        };
        if other {
            Err("`cloudinit` means another provider in this module".into())
        } else if self.index.find("data.cloudinit_config", &subject.name).is_some() {
            Err("a `cloudinit_config` has its name".into())
        } else if types.any(may_be_empty) {
            Err("a `content_type` may be empty, which `cloudinit_config` rejects".into())
        } else {
            cloud_init_block(part).map(drop)
        }
    }
}

/// The subject, the type's span and the string of each entry of `depends_on` that is in quotes, as 0.11 wrote them.
fn quoted_dependencies(index: &Index, file: &Parsed, body: &Body) -> Option<Vec<(usize, Span, Span)>> {
    let Kind::Tuple(entries) = file.addresses(body.get("depends_on")?.node.value)?.kind else { return None };
    let quoted = entries.iter().filter(|entry| matches!(entry.kind, Kind::Template(_)));
    let dependency = |string: Span| {
        let Kind::Reference(first, steps) = file.unquoted(string)?.kind else { return None };
        let word = |number: usize| steps.get(number).map(|step| Span::new(step.span.start + 1, step.span.end));
        let kind = format!("{}.{}", file.code(first), file.code(word(0)?));
        Some((index.find(&kind, &file.code(word(1)?))?, word(0)?, string))
    };
    Some(quoted.filter_map(|entry| dependency(entry.span)).collect())
}

/// The blocks come second, since one may refer to another.
fn carry_out(work: &mut Work, leaving: &[Leaving], files: &Files) -> Result<(), Obstacle> {
    if leaving.is_empty() {
        return Ok(());
    }
    work.land(leaving.iter().flat_map(|gone| gone.references.clone()).collect()).ok_or(INVALID)?;
    let code = work.editor.parsed();
    let index = Index::new(&code, work.overrides());
    let renderer = Renderer { files, locals: &locals(&index) };
    let mut edits = Vec::new();
    for Leaving { subject, local, .. } in leaving {
        let part = &index.subjects[*subject].parts[0];
        let block = local.as_ref().map_or_else(|| cloud_init_block(part), |name| local_block(part, name, &renderer))?;
        edits.extend(block.into_iter().map(|edit| (part.number, edit)));
    }
    work.land(edits).ok_or(INVALID)
}

fn finished(patch: Patch) -> Result<Vec<Edit>, Obstacle> {
    match patch.finish()? {
        Patched::Done(edits) => Ok(edits),
        Patched::Prepared(_) => Err("it is written on one line".into()),
    }
}

fn local_block(part: &Part, name: &str, renderer: &Renderer) -> Result<Vec<Edit>, Obstacle> {
    if part.file.is_json() {
        return Err(IN_JSON);
    }
    if part.file.items.binary_search_by_key(&part.item.key, |item| item.key).is_err() {
        return Err("it belongs to a `check` block".into());
    }
    let mut patch = Patch::new(part.file);
    let value = renderer.block(part.file, part.body)?;
    patch.splice(part.item.span(), &format!("locals {{\n{name} = {}\n}}", value.value()));
    finished(patch)
}

fn cloud_init_block(part: &Part) -> Result<Vec<Edit>, Obstacle> {
    let mut patch = Patch::new(part.file);
    patch.rename(part.item.node.labels[0].filter(|_| !part.file.is_json()).ok_or(IN_JSON)?, "cloudinit_config");
    part.body.named("provider").for_each(|provider| patch.remove(part.body, provider));
    finished(patch)
}
