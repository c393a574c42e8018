//! `--format json`. These structs are the contract: keys are added, never renamed or removed.

use std::{collections::BTreeSet, sync::Arc};

use serde::Serialize;

use crate::{
    model::{
        address::{Address, Name},
        constraint,
        edit::Safety,
        engine::Engine,
        finding::Finding,
        location::Location,
        rule::Severity,
        version::Version,
    },
    plan::{
        analysis::{Analysis, RootView},
        sources::{filter::ProviderFilter, upgrade::Upgrade},
        state::replace::{StatePlan, Unread},
    },
    syntax::config::UseKind,
    tree::{Call, CallSource, Module, ModuleId, Origin, Requirement, Role, Target, Tree},
};

const SCHEMA: u32 = 1;

#[derive(Serialize)]
struct Envelope<'a, T> {
    schema: u32,
    #[serde(flatten)]
    body: T,
    findings: Vec<FindingRecord<'a>>,
}

#[derive(Serialize)]
struct Place<'a> {
    path: Option<&'a str>,
    line: Option<u32>,
    column: Option<u32>,
}

impl<'a> Place<'a> {
    fn new(at: Option<&'a Location>) -> Self {
        let region = at.and_then(|at| at.region);
        Self { path: at.map(|at| &*at.path), line: region.map(|p| p.line), column: region.map(|p| p.column) }
    }
}

#[derive(Serialize)]
struct FindingRecord<'a> {
    rule: &'static str,
    severity: Severity,
    #[serde(flatten)]
    place: Place<'a>,
    message: &'a str,
    help: &'a str,
    /// Only for the commands that know of fixes.
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<Option<Safety>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    details: Vec<DetailRecord<'a>>,
}

#[derive(Serialize)]
struct DetailRecord<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    message: &'a str,
}

/// One object with `schema`, the keys of `body`, and `findings`.
pub fn document(body: impl Serialize, findings: &[Finding]) -> Vec<u8> {
    enveloped(body, findings, false)
}

/// Like `document`, with `fix` in each finding.
pub fn document_with_fixes(body: impl Serialize, findings: &[Finding]) -> Vec<u8> {
    enveloped(body, findings, true)
}

fn enveloped(body: impl Serialize, findings: &[Finding], has_fixes: bool) -> Vec<u8> {
    let findings = (findings.iter())
        .map(|f| FindingRecord {
            rule: f.rule.id(),
            severity: f.severity,
            place: Place::new(f.at.as_ref()),
            message: &f.message,
            help: &f.help,
            fix: has_fixes.then_some(f.safety),
            details: f
                .details
                .iter()
                .map(|it| DetailRecord { place: Place::new(Some(&it.at)), message: &it.text })
                .collect(),
        })
        .collect();
    let mut out =
        serde_json::to_vec_pretty(&Envelope { schema: SCHEMA, body, findings }).expect("every key is a string");
    out.push(b'\n');
    out
}

#[derive(Serialize)]
struct ModuleRecord<'a> {
    path: &'a str,
    root: bool,
    providers: Vec<ProviderRecord<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<Vec<CallRecord<'a>>>,
}

#[derive(Serialize)]
struct ProviderRecord<'a> {
    name: &'a Name,
    source: Option<String>,
    version: Option<String>,
    evidence: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uses: Option<Vec<UseRecord<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    current: Option<String>,
}

#[derive(Serialize)]
struct UseRecord<'a> {
    kind: UseKind,
    #[serde(flatten)]
    place: Place<'a>,
}

#[derive(Serialize)]
struct CallRecord<'a> {
    name: &'a str,
    modules: Vec<&'a str>,
}

/// A module that units run from elsewhere is no root itself.
fn is_root(tree: &Tree, id: ModuleId) -> bool {
    tree.root_in(id).is_some_and(|root| root.role == Role::Root && root.dir == tree[id].dir)
}

/// The constraints of one name in one module, as their authors spelled them.
pub fn constraint_text(requirement: &Requirement) -> String {
    let mut bounds = requirement.bounds.iter();
    let mut text = bounds.next().map(|bound| bound.text.clone()).unwrap_or_default();
    bounds.for_each(|bound| constraint::append(&mut text, &bound.text));
    text
}

fn provider<'a>(analysis: &Analysis, id: ModuleId, name: &'a Name, requirement: &Requirement) -> ProviderRecord<'a> {
    let choice = analysis.resolution.choice(id, name);
    let spelled = |address: &Address| match &requirement.declared {
        Some(declared) if declared.address == *address => declared.spelled.clone(),
        _ => analysis.inputs.of(id).short(address),
    };
    ProviderRecord {
        name,
        source: choice.map(|choice| spelled(&choice.address)),
        version: Some(constraint_text(requirement)).filter(|text| !text.is_empty()),
        evidence: choice.map(|choice| choice.evidence.as_str()),
        uses: None,
        current: None,
    }
}

#[derive(Serialize)]
pub struct StateRecord<'a> {
    root: &'a str,
    workspace: Option<&'a str>,
    path: Option<&'a str>,
    /// Whether `replace` comes from the state itself, and not from the code.
    read: bool,
    backend: Option<&'a str>,
    replace: Vec<ReplacementRecord<'a>>,
}

#[derive(Serialize)]
struct ReplacementRecord<'a> {
    from: &'a Address,
    to: &'a Address,
    #[serde(skip_serializing_if = "Option::is_none")]
    resources: Option<usize>,
}

impl<'a> StateRecord<'a> {
    pub fn new(tree: &'a Tree, state: &'a StatePlan, with_counts: bool) -> Self {
        let replace = state.replace.iter();
        Self {
            root: &tree[state.root].path,
            workspace: state.workspace.as_deref(),
            path: state.path.as_deref(),
            read: state.unread.is_none(),
            backend: state.unread.as_ref().and_then(Unread::backend).or(tree[state.root].remote_backend()),
            replace: replace
                .map(|r| ReplacementRecord { from: &r.from, to: &r.to, resources: r.resources.filter(|_| with_counts) })
                .collect(),
        }
    }
}

#[derive(Serialize)]
struct SelectionRecord<'a> {
    root: &'a str,
    source: String,
    constraint: Option<String>,
    in_use: Option<&'a Version>,
    selected: Option<&'a Version>,
}

#[derive(Serialize)]
pub struct UpgradeRecord<'a> {
    engine: Engine,
    dry_run: bool,
    modules: Vec<ModuleRecord<'a>>,
    changed: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "mended")]
    fixed: Vec<serde_json::Value>,
    states: Vec<StateRecord<'a>>,
    versions: Vec<SelectionRecord<'a>>,
    plugins: Vec<PluginRecord>,
}

#[derive(Serialize)]
struct PluginRecord {
    from: Arc<str>,
    to: Arc<str>,
}

/// A place that `--fix` fixed.
pub(super) fn fixed(finding: &Finding) -> serde_json::Value {
    let at = finding.at.as_ref();
    let line = at.and_then(|at| at.region).map(|region| region.line);
    serde_json::json!({"rule": finding.rule.id(), "path": at.map(|at| &at.path), "line": line, "message": finding.message, "fix": finding.safety})
}

pub fn upgrade<'a>(analysis: &'a Analysis, plan: &'a Upgrade, dry_run: bool) -> UpgradeRecord<'a> {
    let tree = analysis.tree;
    let module = |(id, module): (ModuleId, &'a Module)| {
        let mut providers: Vec<_> =
            module.requirements.iter().map(|(name, requirement)| provider(analysis, id, name, requirement)).collect();
        for (name, pin) in plan.versions.pins.get(&id).into_iter().flatten() {
            let at = providers.binary_search_by_key(&name, |provider| provider.name).unwrap_or_else(|at| {
                let added = ProviderRecord {
                    source: Some(pin.address.source(module.engine).to_string()),
                    evidence: Some("callee"),
                    ..provider(analysis, id, name, &Requirement::default())
                };
                providers.insert(at, added);
                at
            });
            providers[at].version = Some(pin.text.clone());
        }
        ModuleRecord { path: &module.path, root: is_root(tree, id), providers, calls: None }
    };
    let versions = plan.versions.selections.iter().map(|selection| SelectionRecord {
        root: &tree[selection.root].path,
        source: selection.address.source(tree[selection.root].engine).to_string(),
        constraint: (!selection.constraint.is_empty()).then(|| selection.constraint.to_string()),
        in_use: selection.in_use.as_ref(),
        selected: selection.selected.as_ref(),
    });
    UpgradeRecord {
        engine: tree.engine,
        dry_run,
        modules: tree.directories().filter(|(_, module)| module.origin == Origin::Own).map(module).collect(),
        changed: plan.rewrite.changes.iter().map(|change| &*change.path).collect(),
        fixed: plan.fixed.iter().map(fixed).collect(),
        states: plan.states.iter().map(|state| StateRecord::new(tree, state, false)).collect(),
        versions: versions.collect(),
        plugins: plan
            .plugins
            .iter()
            .map(|plugin| PluginRecord { from: tree.shown(&plugin.from), to: tree.shown(&plugin.target()) })
            .collect(),
    }
}

/// One call, and what it came to.
#[derive(Serialize)]
struct ResolvedCall<'a> {
    name: &'a str,
    /// The module that makes the call.
    caller: &'a str,
    #[serde(flatten)]
    place: Place<'a>,
    /// Null where it holds for every root.
    root: Option<&'a str>,
    source: Option<String>,
    constraint: Option<String>,
    version: Option<&'a Version>,
    commit: Option<&'a str>,
    /// Null if it was not read.
    module: Option<&'a str>,
}

impl<'a> ResolvedCall<'a> {
    fn new(tree: &'a Tree, caller: &'a Module, call: &'a Call, target: &'a Target) -> Self {
        let (source, constraint) = match target.source.as_ref().unwrap_or(&call.source) {
            CallSource::Local(path) => (Some(path.clone()), None),
            CallSource::Remote(request) => (
                Some(request.source.to_string()),
                (!request.constraint.is_empty()).then(|| request.constraint.to_string()),
            ),
            CallSource::Computed | CallSource::Invalid(_) => (None, None),
        };
        Self {
            name: &call.name,
            caller: &caller.path,
            place: Place::new(Some(&call.at)),
            root: target.root.map(|root| &*tree[root].path),
            source,
            constraint,
            version: target.version.as_ref(),
            commit: target.commit.as_deref(),
            module: target.callee.as_ref().ok().map(|&id| &*tree[id].path),
        }
    }
}

pub fn scan<'a>(analysis: &'a Analysis, filter: &ProviderFilter) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct RootRecord<'a> {
        path: &'a str,
        engine: Engine,
        runner: &'static str,
        complete: bool,
        modules: Vec<&'a str>,
        /// What a unit's module requires with the unit's files laid over it.
        #[serde(skip_serializing_if = "Option::is_none")]
        providers: Option<Vec<ProviderRecord<'a>>>,
    }
    #[derive(Serialize)]
    struct Scan<'a> {
        engine: Engine,
        roots: Vec<RootRecord<'a>>,
        libraries: Vec<RootRecord<'a>>,
        modules: Vec<ModuleRecord<'a>>,
        calls: Vec<ResolvedCall<'a>>,
    }
    let tree = analysis.tree;
    let module = |(id, module): (ModuleId, &'a Module)| {
        let providers = filter.in_module(analysis, id).map(|(name, requirement)| ProviderRecord {
            uses: Some(
                requirement
                    .uses
                    .iter()
                    .map(|(kind, at)| UseRecord { kind: *kind, place: Place::new(Some(at)) })
                    .collect(),
            ),
            current: Some(analysis.inputs.of(id).short(&requirement.address_today(name, module.engine))),
            ..provider(analysis, id, name, requirement)
        });
        let calls = module.calls.iter().map(|call| CallRecord {
            name: &call.name,
            modules: Vec::from_iter(call.callees().map(|id| &*tree[id].path).collect::<BTreeSet<_>>()),
        });
        ModuleRecord {
            path: &module.path,
            root: is_root(tree, id),
            providers: providers.collect(),
            calls: Some(calls.collect()),
        }
    };
    let is_shown = |&id: &ModuleId| filter.is_empty() || filter.in_module(analysis, id).next().is_some();
    let root = |view: &'a RootView| RootRecord {
        path: &view.root.path,
        engine: view.root.engine,
        runner: view.root.program(),
        complete: view.is_complete(),
        providers: view.root.unit().map(|_| module((view.root.module, view.module)).providers),
        modules: view.closure.iter().copied().filter(is_shown).map(|id| &*tree[id].path).collect(),
    };
    let roots = |views: &'a [RootView]| views.iter().map(root).filter(|root| !root.modules.is_empty()).collect();
    let leading = filter.leading_to_matches(analysis);
    let calls = tree.first_readings().flat_map(|(_, module)| module.all_calls().map(move |call| (module, call)));
    let calls = calls.flat_map(|(module, call)| call.targets.iter().map(move |target| (module, call, target)));
    let calls =
        calls.filter(|(.., target)| target.callee.as_ref().map_or(filter.is_empty(), |id| leading.contains(id)));
    // The units of one module make the same calls.
    let mut seen = BTreeSet::new();
    Scan {
        engine: tree.engine,
        roots: roots(&analysis.roots),
        libraries: roots(&analysis.libraries),
        calls: calls
            .filter(|(_, call, target)| seen.insert((&call.at, target.root, &target.callee)))
            .map(|(module, call, target)| ResolvedCall::new(tree, module, call, target))
            .collect(),
        modules: tree.directories().filter(|(id, _)| is_shown(id)).map(module).collect(),
    }
}
