//! What the user's code passes to each remote module and reads from it, and where it names the release.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::Arc,
};

use super::{interface::Interface, uses::Use, verdict::Reader};
use crate::{
    meaning::{Values, index::Index, references},
    model::{
        edit::{FileId, Span},
        location::Location,
        module_release::argument_span,
        module_source::ModuleSource,
    },
    plan::edit::restriction::Restriction,
    syntax::{
        eval::Place,
        hcl::{layout::Lines, parsed::Parsed},
    },
    tree::{Module, ModuleId, ReleaseText, RootId, SourceFile, Tree, Wiring},
};

/// What a `module` block takes for itself.
const META_ARGUMENTS: [&str; 7] = ["source", "version", "providers", "count", "for_each", "depends_on", "lifecycle"];

/// The text that names a release, in a file that may be written.
#[derive(Clone)]
pub struct Pin {
    pub file: FileId,
    pub text: Arc<[u8]>,
    pub span: Span,
}

#[derive(Clone)]
pub struct Usage {
    /// `Err` says why it cannot be changed.
    pub pin: Result<Pin, String>,
    pub inputs: Vec<(String, Location)>,
    pub has_unknown_inputs: bool,
    pub outputs: Vec<(String, Location)>,
    /// For a unit, what its module takes today. Terragrunt passes over the inputs that a module lacks.
    pub today: Option<Interface>,
}

impl Usage {
    fn frozen(why: &str) -> Self {
        Self {
            pin: Err(why.to_owned()),
            inputs: Vec::new(),
            has_unknown_inputs: true,
            outputs: Vec::new(),
            today: None,
        }
    }
}

/// Reads each caller once.
pub struct Callers<'a> {
    tree: &'a Tree,
    read: Reader<'a>,
    wirings: &'a BTreeMap<RootId, Wiring>,
    /// By the directory of a unit, the outputs that others read.
    outputs: HashMap<&'a Path, Vec<(String, Location)>>,
    calls: HashMap<ModuleId, Option<Caller>>,
}

impl<'a> Callers<'a> {
    pub fn new(tree: &'a Tree, read: Reader<'a>, wirings: &'a BTreeMap<RootId, Wiring>) -> Self {
        let mut outputs = HashMap::<_, Vec<_>>::new();
        for read in wirings.values().flat_map(|wiring| &wiring.reads) {
            outputs.entry(read.unit.as_path()).or_default().push((read.output.clone(), location(tree, &read.place)));
        }
        Self { tree, read, wirings, outputs, calls: HashMap::new() }
    }

    pub fn usage(&mut self, used: &Use) -> Usage {
        let module = &self.tree[used.caller];
        let Some(name) = used.name else { return self.of_unit(used, module) };
        if module.test_calls.iter().any(|call| call.at == *used.at) {
            return Usage::frozen("it is called from a test file");
        }
        let caller = self.calls.entry(used.caller).or_insert_with(|| Caller::read(module, self.read));
        let is_git = matches!(used.request.source, ModuleSource::Git { .. });
        let usage = caller.as_ref().and_then(|caller| caller.usage(module, name, is_git));
        usage.unwrap_or_else(|| Usage::frozen("a file of its caller cannot be read"))
    }

    fn of_unit(&self, used: &Use, module: &Module) -> Usage {
        let root = used.view.root;
        let (Some(wiring), Ok(mut files)) = (self.wirings.get(&root.id), (self.read)(module)) else {
            return Usage::frozen("a file of its unit cannot be read");
        };
        files.retain(SourceFile::is_in_module);
        let pin = match module.unit.as_ref().and_then(|unit| unit.remote.as_ref()?.release.as_ref()) {
            Some(ReleaseText::Own(place)) => {
                Ok(Pin { file: FileId::new(place.path()), text: place.file.text().into(), span: place.span })
            }
            Some(ReleaseText::Elsewhere(at)) => {
                Err(format!("its release is named at {at}, which is excluded or outside PATH"))
            }
            Some(ReleaseText::Computed(at)) => Err(format!("its release is computed, from {at}")),
            None => Err(NO_VERSION.to_owned()),
        };
        let input = |(name, place): &(String, Option<Place>)| {
            (name.clone(), place.as_ref().map_or(used.at.clone(), |place| location(self.tree, place)))
        };
        Usage {
            pin,
            inputs: wiring.inputs.iter().map(input).collect(),
            has_unknown_inputs: wiring.has_unknown_inputs,
            outputs: self.outputs.get(root.dir.as_path()).cloned().unwrap_or_default(),
            today: Some(Interface::of(&files)),
        }
    }
}

const NO_VERSION: &str = "it has no `version`, so `init -upgrade` takes the newest release";

fn location(tree: &Tree, place: &Place) -> Location {
    Location::new(&tree.shown(place.path()), place.region())
}

struct Caller {
    files: Vec<SourceFile>,
    calls: HashMap<String, Written>,
}

/// One call, with its override files merged in.
#[derive(Default)]
struct Written {
    /// The number of a file, and a value in it.
    source: Option<(usize, Span)>,
    version: Option<(usize, Span)>,
    inputs: Vec<(String, Location)>,
    outputs: Vec<(String, Location)>,
}

impl Caller {
    fn read(module: &Module, read: Reader) -> Option<Self> {
        let files = read(module).ok()?;
        let parse = |file: &SourceFile| Parsed::new(file.text.as_slice().into(), file.dialect).ok().map(Arc::new);
        let parsed: Vec<_> = files.iter().map(parse).collect::<Option<_>>()?;
        let index = Index::of_calls(&parsed, files.partition_point(|file| !file.is_override));
        let mut lines: Vec<_> = files.iter().map(|file| Lines::new(&file.text)).collect();
        let mut place = |file: usize, span: Span| files[file].at(lines[file].region(span));

        let mut calls = HashMap::<_, Written>::new();
        for (subject, part) in index.subjects.iter().flat_map(|it| it.parts.iter().map(move |part| (it, part))) {
            let call = calls.entry(subject.name.clone()).or_default();
            for item in part.body.items.iter().filter(|item| item.has_value()) {
                match item.name.as_str() {
                    "source" => call.source = Some((part.number, item.node.value)),
                    "version" => call.version = Some((part.number, item.node.value)),
                    name if META_ARGUMENTS.contains(&name) => {}
                    name => call.inputs.push((name.to_owned(), place(part.number, item.key))),
                }
            }
        }
        for mention in
            references::find(&index, &Values::alone(&parsed)).mentions.iter().filter(|it| it.outer.is_empty())
        {
            let output = (mention.hops[0].name.clone(), place(mention.file, mention.hops[0].key));
            calls.entry(mention.resource.name.clone()).or_default().outputs.push(output);
        }
        Some(Self { files, calls })
    }

    fn usage(&self, module: &Module, name: &str, is_git: bool) -> Option<Usage> {
        let Written { source, version, inputs, outputs } = self.calls.get(name)?;
        let pin = if is_git { source } else { version };
        let pin =
            pin.ok_or(NO_VERSION.to_owned()).and_then(|(file, span)| pin_in(module, &self.files[file], span, is_git));
        Some(Usage { pin, inputs: inputs.clone(), has_unknown_inputs: false, outputs: outputs.clone(), today: None })
    }
}

/// `value` is a `source` with a `ref`, or else a `version`.
fn pin_in(module: &Module, file: &SourceFile, value: Span, is_git: bool) -> Result<Pin, String> {
    let computed = || format!("its release is computed, at {}", file.at(Lines::new(&file.text).region(value)));
    let written = str::from_utf8(&file.text.as_slice()[value]).map_err(|_| computed())?;
    let inside = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).ok_or_else(computed)?;
    let within = if is_git { argument_span(inside, "ref").ok_or_else(computed)? } else { Span::new(0, inside.len()) };
    if inside[within.start..within.end].contains(['$', '{', '}', '"']) {
        return Err(computed());
    }
    let span = Span::new(value.start + 1 + within.start, value.start + 1 + within.end);
    match Restriction::of_value(module, file, span) {
        None | Some(Restriction::PartialUnit) => {}
        Some(Restriction::Computed(at)) => return Err(format!("its release is computed, from {at}")),
        Some(restriction) => return Err(restriction.to_string()),
    }
    Ok(match file.generation().and_then(|generation| generation.spot(span).ok()) {
        Some(spot) => Pin { file: spot.host.id.clone(), text: spot.host.file.text().into(), span: spot.span },
        None => Pin { file: file.id.clone(), text: file.text.as_slice().into(), span },
    })
}
