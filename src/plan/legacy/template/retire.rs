//! Decides for each data source whether it can go, then rewrites the references to those that can, and then the blocks.

use std::collections::{BTreeMap, HashSet};

use super::{
    files::TemplateFiles,
    references::{Rewrite, rewrites},
    render::Renderer,
    tests_above::TestsAbove,
};
use crate::{
    meaning::{
        At, Model, Values,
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
        edit::patch::{IN_JSON, INVALID, Obstacle, Patch, Patched},
        legacy::{findings, module_fixer::ModuleFixer, requirement},
    },
    syntax::hcl::{
        blocks::{Body, Item},
        expr::Kind,
        parsed::Parsed,
    },
    tree::{ModuleId, Role, Root},
};

const FILE: &str = "data.template_file";
const CLOUD_INIT: &str = "data.template_cloudinit_config";

/// Each with its file's number.
type Edits = Vec<(usize, Edit)>;

/// What lies outside the module.
pub struct Context<'a> {
    pub model: &'a Model<'a>,
    pub id: ModuleId,
    /// Those that run the module.
    pub roots: &'a [&'a Root],
    pub tests: &'a TestsAbove,
}

/// A data source that can go.
struct Replacement {
    subject: usize,
    at: Location,
    /// The name of its local value, if it is a `template_file`.
    local: Option<String>,
    reference_edits: Edits,
}

/// A place that spells a data source's address.
struct Reference {
    file: usize,
    /// The name of its type.
    kind: Span,
    /// `None` if it needs more of a `template_file` than the text.
    rewrite: Option<Rewrite>,
}

/// Returns whether the module itself has no more use for the provider.
pub fn retire(fixer: &mut ModuleFixer, context: &Context) -> bool {
    let names = requirement::names(fixer.module);
    if names.is_empty() {
        return true;
    }
    let code = fixer.editor.parsed();
    let index = Index::new(&code, fixer.first_override());
    let is_ours =
        |subject: &Subject| !subject.is_provider() && names.iter().any(|name| name.as_str() == subject.provider);
    let ours: Vec<_> = (0..index.subjects.len()).filter(|&number| is_ours(&index.subjects[number])).collect();
    let first_parts = ours.iter().map(|&number| &index.subjects[number].parts[0]);
    let places = fixer.locations(first_parts.map(|part| (part.number, part.item.node.key)));

    let files = TemplateFiles::new(context.model, fixer.module, context.roots);
    let values = context.model.values(context.id, fixer.files, &code);
    let mut planner = Planner::new(fixer, context, &index, &values, &files);
    let mut replacements = Vec::new();
    let mut left = Vec::new();
    for (&subject, at) in ours.iter().zip(places).filter(|(_, at)| !findings::is_ignored(fixer.module, at)) {
        match planner.plan(subject) {
            Ok((local, reference_edits)) => replacements.push(Replacement { subject, at, local, reference_edits }),
            Err(why) => left.push(stays(&index.subjects[subject], at, &why)),
        }
    }
    fixer.left.append(&mut left);

    let before = fixer.editor.clone();
    if let Err(why) = replace(fixer, context, &replacements, &files) {
        fixer.editor = before;
        fixer.left.extend(replacements.drain(..).map(|it| stays(&index.subjects[it.subject], it.at, &why)));
    }
    for Replacement { subject, at, local, .. } in &replacements {
        let subject = &index.subjects[*subject];
        let new =
            local.as_ref().map_or(format!("data.cloudinit_config.{}", subject.name), |name| format!("local.{name}"));
        fixer.note_fixed(at.clone(), format!("{} becomes {new}", subject.address()));
    }
    replacements.len() == ours.len()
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

struct Planner<'a> {
    fixer: &'a ModuleFixer<'a>,
    context: &'a Context<'a>,
    index: &'a Index<'a>,
    values: &'a Values<'a>,
    files: &'a TemplateFiles<'a>,
    /// By subject.
    references: BTreeMap<usize, Vec<Reference>>,
    has_unread: bool,
    new_locals: HashSet<String>,
}

impl<'a> Planner<'a> {
    fn new(
        fixer: &'a ModuleFixer<'a>,
        context: &'a Context<'a>,
        index: &'a Index<'a>,
        values: &'a Values<'a>,
        files: &'a TemplateFiles<'a>,
    ) -> Self {
        let found = references::find(index, values);
        let references = references_by_subject(index, &found.types);
        let has_unread = !found.unread.is_empty();
        Self { fixer, context, index, values, files, references, has_unread, new_locals: HashSet::new() }
    }

    /// The name of its local value, and the edits of its references.
    fn plan(&mut self, number: usize) -> Result<(Option<String>, Edits), Obstacle> {
        let subject = &self.index.subjects[number];
        let references = self.references.remove(&number).unwrap_or_default();
        let mut touched = subject.parts.iter().map(|part| part.number).chain(references.iter().map(|it| it.file));
        if let Some(restriction) = touched.find_map(|file| self.fixer.restrictions[file].as_ref()) {
            return Err(restriction.to_string().into());
        } else if self.has_unread {
            return Err("an expression of the module is past the limits of what is read".into());
        } else if let Some(why) = self.context.tests.obstacle(self.context.id, subject) {
            return Err(why.into());
        }
        let keeps_the_provider = |root: &&&Root| root.role == Role::Around && (root.lock.is_some() || root.has_state());
        if let Some(root) = self.context.roots.iter().find(keeps_the_provider) {
            let why = format!(
                "{} runs it too, and is outside PATH or excluded, so its lock file and state would not follow",
                root.path
            );
            return Err(why.into());
        }
        let [part] = &subject.parts[..] else { return Err("an override file changes it".into()) };
        match subject.kind.as_str() {
            FILE => {
                self.check_sensitivity(part)?;
                let name = self.free_name(&subject.name);
                local_block(part, &name, self.values, self.files)?;
                let edits = self.edits_for_local(&name, references)?;
                self.new_locals.insert(name.clone());
                Ok((Some(name), edits))
            }
            CLOUD_INIT => {
                self.check_cloud_init(subject, part)?;
                let retype = |reference: Reference| (reference.file, Edit::replace(reference.kind, "cloudinit_config"));
                Ok((None, references.into_iter().map(retype).collect()))
            }
            _ => Err("it is a managed resource, which the plan would then destroy".into()),
        }
    }

    /// `rendered` is never sensitive. A local value is, and then an output or a `for_each` that has it is an error.
    fn check_sensitivity(&self, part: &Part) -> Result<(), Obstacle> {
        for (name, what) in [("vars", "one of its `vars`"), ("template", "its `template`"), ("count", "its `count`")] {
            let Some(value) = part.body.get(name).and_then(|item| part.file.snippet(item.node.value)) else { continue };
            let known = self.values.arriving(inside(part), &value);
            if known.is_sensitive() {
                return Err(
                    format!("{what} is sensitive, and a local value would be so too, which `rendered` is not").into()
                );
            } else if let Some(why) = known.limit() {
                return Err(format!("{what} may be sensitive, and was not followed, since {why}").into());
            }
        }
        Ok(())
    }

    fn free_name(&self, name: &str) -> String {
        let numbered = (2..).map(|number| format!("{name}_rendered_{number}"));
        let mut names = [name.to_owned(), format!("{name}_rendered")].into_iter().chain(numbered);
        names.find(|name| !self.values.code().has_local(name) && !self.new_locals.contains(name)).unwrap_or_default()
    }

    fn edits_for_local(&self, name: &str, references: Vec<Reference>) -> Result<Edits, Obstacle> {
        let mut all = Vec::new();
        for Reference { file, kind, rewrite } in references {
            let uses_more = || format!("{} uses more of it than `rendered`", self.fixer.editor[file].location(kind));
            let Rewrite { address, other_edits } = rewrite.ok_or_else(uses_more)?;
            let edits = [Edit::replace(address, format!("local.{name}"))].into_iter().chain(other_edits);
            all.extend(edits.map(|edit| (file, edit)));
        }
        Ok(all)
    }

    fn check_cloud_init(&self, subject: &Subject, part: &Part) -> Result<(), Obstacle> {
        let module = self.fixer.module;
        let is_other_provider = module.requirements.get_key_value("cloudinit").is_some_and(|(name, requirement)| {
            let address = requirement.address_today(name, module.engine);
            !address.is_hashicorp() || address.kind.as_str() != "cloudinit"
        });
        let mut types =
            part.body.named("part").flat_map(|item| &item.bodies).filter_map(|body| body.get("content_type"));
        let may_be_empty = |item: &Item| {
            let value = part.file.snippet(item.node.value);
            let at = At { file: part.number, offset: item.key.start };
            let cases =
                value.iter().flat_map(|value| [self.values.possible(at, value), self.values.arriving(at, value)]);
            cases.into_iter().any(|known| known.literals().iter().any(|literal| literal.value == ""))
        };
        if is_other_provider {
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

fn inside(part: &Part) -> At {
    At { file: part.number, offset: part.body.braces.start }
}

/// `types` is `References::types`.
fn references_by_subject(index: &Index, types: &[(usize, usize, Span)]) -> BTreeMap<usize, Vec<Reference>> {
    let mut by_file = vec![BTreeMap::new(); index.files.len()];
    for &(subject, file, kind) in types.iter().filter(|(subject, ..)| index.subjects[*subject].kind == FILE) {
        by_file[file].insert(kind, &index.subjects[subject]);
    }
    let mut rewrites: Vec<_> = index.files.iter().zip(&by_file).map(|(file, found)| rewrites(file, found)).collect();

    let mut all = BTreeMap::<_, Vec<_>>::new();
    for (number, file) in index.files.iter().enumerate() {
        for body in file.items.iter().flat_map(|item| &item.bodies) {
            for (subject, kind, address) in quoted_dependencies(index, file, body).unwrap_or_default() {
                let rewrite = Some(Rewrite { address, other_edits: Vec::new() });
                all.entry(subject).or_default().push(Reference { file: number, kind, rewrite });
            }
        }
    }
    for &(subject, file, kind) in types {
        all.entry(subject).or_default().push(Reference { file, kind, rewrite: rewrites[file].remove(&kind) });
    }
    for references in all.values_mut() {
        references.sort_by_key(|reference| (reference.file, reference.kind));
        references.dedup_by_key(|reference| (reference.file, reference.kind));
    }
    all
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
fn replace(
    fixer: &mut ModuleFixer,
    context: &Context,
    all: &[Replacement],
    files: &TemplateFiles,
) -> Result<(), Obstacle> {
    if all.is_empty() {
        return Ok(());
    }
    fixer.apply(all.iter().flat_map(|it| it.reference_edits.clone()).collect()).ok_or(INVALID)?;
    let code = fixer.editor.parsed();
    let index = Index::new(&code, fixer.first_override());
    let values = context.model.values(context.id, fixer.files, &code);
    let mut edits = Vec::new();
    for Replacement { subject, local, .. } in all {
        let part = &index.subjects[*subject].parts[0];
        let block = match local {
            Some(name) => local_block(part, name, &values, files)?,
            None => cloud_init_block(part)?,
        };
        edits.extend(block.into_iter().map(|edit| (part.number, edit)));
    }
    fixer.apply(edits).ok_or(INVALID)
}

fn finished(patch: Patch) -> Result<Vec<Edit>, Obstacle> {
    match patch.finish()? {
        Patched::Done(edits) => Ok(edits),
        Patched::Prepared(_) => Err("it is written on one line".into()),
    }
}

fn local_block(part: &Part, name: &str, values: &Values, files: &TemplateFiles) -> Result<Vec<Edit>, Obstacle> {
    if part.file.is_json() {
        return Err(IN_JSON);
    }
    if part.file.items.binary_search_by_key(&part.item.key, |item| item.key).is_err() {
        return Err("it belongs to a `check` block".into());
    }
    let mut patch = Patch::new(part.file);
    let value = Renderer { files, values, at: inside(part) }.block(part.file, part.body)?;
    patch.splice(part.item.span(), &format!("locals {{\n{name} = {}\n}}", value.value()));
    finished(patch)
}

fn cloud_init_block(part: &Part) -> Result<Vec<Edit>, Obstacle> {
    let mut patch = Patch::new(part.file);
    patch.rename(part.item.node.labels[0].filter(|_| !part.file.is_json()).ok_or(IN_JSON)?, "cloudinit_config");
    part.body.named("provider").for_each(|provider| patch.remove(part.body, provider));
    finished(patch)
}
