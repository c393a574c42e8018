//! From which version to which a root takes a provider, and the packages whose schemas tell what that changes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    model::{
        address::Address,
        constraint::{Constraint, Op},
        finding::Finding,
        hash::Hash,
        location::Location,
        module_release::ModuleRelease,
        package::PackageRequest,
        platform::Platform,
        rule::Rule,
        schema::Schema,
        version::Version,
    },
    plan::{
        analysis::{Analysis, Need, RootView},
        sources::filter::ProviderFilter,
        versions::{goal::Goal, required::Required},
    },
    registry::catalogue,
    syntax::recipe::Row,
    tree::{ModuleId, RootId, Tree},
};

/// A remote module that holds one root back from its target.
#[derive(Clone)]
pub struct Blocker {
    pub root: RootId,
    pub address: Address,
    /// Its label, with its release.
    pub module: Arc<str>,
    /// The labels of that module and of those that it calls.
    pub inside: Vec<Arc<str>>,
    /// Where it is called.
    pub at: Location,
    /// The first that works.
    pub release: Option<ModuleRelease>,
    /// The first release that works, or why there is none.
    pub outlook: String,
}

/// One call of a remote module in one root, and what another release would change for it.
pub struct CallUpgrade {
    pub root: RootId,
    pub at: Location,
    pub module: String,
    pub from: Version,
    pub to: Version,
    pub findings: Vec<Finding>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Versions {
    pub address: Address,
    /// `None` if no version before `to` is known.
    pub from: Option<Version>,
    /// The oldest version that the code may have been written for.
    pub oldest: Version,
    /// For code that roots share, the newest version that any of them has.
    pub ahead: Option<Version>,
    pub to: Version,
}

#[derive(Clone)]
pub struct RootUpgrade {
    pub root: RootId,
    pub versions: Versions,
    /// The modules of the root that use the provider, each with a name for it.
    pub users: Vec<(ModuleId, String)>,
    /// All the modules of the root. Any of them may read a resource by way of outputs and inputs.
    pub modules: Vec<ModuleId>,
    /// The packages of both versions, each with what the root's lock file holds for it.
    pub packages: Vec<(PackageRequest, BTreeSet<Hash>)>,
}

/// The upgrades of one module, each with the module's names for its provider.
pub type ModuleUpgrades = BTreeMap<Versions, BTreeSet<String>>;

/// What is known of the providers that are upgraded.
#[derive(Default)]
pub struct Knowledge {
    pub recipes: BTreeMap<Address, Vec<Row>>,
    pub majors_with_recipes: BTreeSet<(Address, u64)>,
    /// `Err` says why there is none.
    pub schemas: BTreeMap<(Address, Version), Result<Schema, String>>,
}

impl Knowledge {
    pub fn schema(&self, address: &Address, version: &Version) -> Option<&Result<Schema, String>> {
        self.schemas.get(&(address.clone(), version.clone()))
    }
}

/// The stable versions that there are, oldest first.
pub fn published(view: &RootView, address: &Address) -> Vec<Version> {
    let listed = view.facts.answers.listing(address).into_iter().flat_map(|listing| listing.versions());
    let local =
        view.facts.local_packages(Some(view.root), address).into_iter().filter_map(|package| package.version.as_ref());
    listed.chain(local).cloned().collect::<BTreeSet<_>>().into_iter().collect()
}

/// The lowest version that a constraint names.
pub fn floor(constraint: &Constraint) -> Option<&Version> {
    let floors = constraint
        .terms()
        .iter()
        .filter(|term| matches!(term.op, Op::Exact | Op::Pessimistic | Op::AtLeast | Op::Above));
    floors.map(|term| &term.version).max()
}

/// The version that is given, else the one in use, else the newest that the constraints allow, or the lowest if no list is known.
fn old_version(view: &RootView, address: &Address, need: &Need, given: Option<&Version>) -> Option<Version> {
    let versions = published(view, address);
    given.or(view.version_in_use(address)).or(need.constraint.select(&versions)).or(floor(&need.constraint)).cloned()
}

/// The oldest version that the code may have been written for.
pub fn oldest(view: &RootView, address: &Address, need: &Need, given: Option<&Version>) -> Version {
    given.or(view.version_in_use(address)).or(floor(&need.constraint)).cloned().unwrap_or(Version::new(0, 0, 0))
}

impl RootUpgrade {
    /// Enters it for each of its modules, with the versions that `versions_of` gives for that.
    pub fn add_to(
        &self,
        by_module: &mut BTreeMap<ModuleId, ModuleUpgrades>,
        versions_of: impl Fn(ModuleId) -> Versions,
    ) {
        for &module in &self.modules {
            by_module.entry(module).or_default().entry(versions_of(module)).or_default();
        }
        for (module, name) in &self.users {
            by_module.entry(*module).or_default().entry(versions_of(*module)).or_default().insert(name.clone());
        }
    }

    /// Where the root's code first names the provider.
    pub fn first_mention(&self, tree: &Tree) -> Option<Location> {
        let (module, name) = self.users.first()?;
        let mut requirements = tree[*module].requirements.iter();
        requirements.find(|(known, _)| known.as_str() == name).map(|(_, requirement)| requirement.at().clone())
    }

    pub fn by_module(&self) -> BTreeMap<ModuleId, ModuleUpgrades> {
        let mut by_module = BTreeMap::new();
        self.add_to(&mut by_module, |_| self.versions.clone());
        by_module
    }

    pub fn new(view: &RootView, address: &Address, need: &Need, given: Option<&Version>, to: Version) -> Self {
        let from = old_version(view, address, need, given).filter(|from| *from < to);
        let oldest = oldest(view, address, need, given);
        let required = Required::of(view, address, need);
        let package = |version: &Version| {
            (
                required.request(version, &Platform::current()),
                required.locked_hashes(version).cloned().unwrap_or_default(),
            )
        };
        Self {
            root: view.root.id,
            users: need.users.iter().map(|user| (user.module, user.name.to_string())).collect(),
            modules: view.facts.tree.closure(view.root),
            packages: from.iter().chain([&to]).map(package).collect(),
            versions: Versions { address: address.clone(), from, oldest, ahead: None, to },
        }
    }
}

pub struct Options {
    pub filter: ProviderFilter,
    pub from: Option<Version>,
    /// `None` is the newest release.
    pub to: Option<Goal>,
}

/// Each chosen provider of each root, by its address.
pub fn chosen<'v, 'a>(
    analysis: &'v Analysis<'a>,
    filter: &ProviderFilter,
) -> Vec<(&'v RootView<'a>, Address, Need<'a>)> {
    let needs = analysis
        .under_path()
        .flat_map(|view| analysis.needs_today(view).into_iter().map(move |(address, need)| (view, address, need)));
    needs
        .filter(|(view, address, need)| {
            need.users.iter().any(|user| filter.matches(user.name, address, view.root.engine))
        })
        .collect()
}

/// A finding for each root whose `google` was chosen and whose `google-beta` was not: they are released together.
pub fn overlooked(chosen: &[(&RootView, Address, Need)]) -> Vec<Finding> {
    let is_chosen: BTreeSet<_> = chosen.iter().map(|(view, address, _)| (view.root.id, address)).collect();
    let twin = |(view, address, _): &(&RootView, Address, Need)| {
        let beta = Address { kind: format!("{}-beta", address.kind).parse().ok()?, ..address.clone() };
        let need = view.needs.get(&beta).filter(|_| !is_chosen.contains(&(view.root.id, &beta)))?;
        let message = format!("the code that uses {} was not checked", view.facts.short(&beta));
        Some(Finding::new(
            Rule::NotChecked,
            need.at().clone(),
            message,
            format!("run it with `--provider {}` too", beta.kind),
        ))
    };
    chosen.iter().filter_map(twin).collect()
}

/// The newest stable release, or the newest of one major version.
fn newest(address: &Address, published: &[Version], rows: &[Row], major: Option<u64>) -> Option<Version> {
    if !published.is_empty() {
        let is_wanted =
            |version: &&Version| !version.is_prerelease() && major.is_none_or(|major| version.major() == major);
        return published.iter().rfind(is_wanted).cloned();
    }
    // With no list of releases, the recipes still tell what a major version breaks.
    let major = major.or(rows.iter().map(Row::major).max())?;
    let last_change = rows.iter().map(|row| &row.since).filter(|since| since.major() == major).max();
    let known = catalogue::newest_releases(address).into_iter().find(|it| !rows.is_empty() && it.major() == major);
    Some(last_change.cloned().max(known).unwrap_or(Version::new(major, 0, 0)))
}

/// Where `impact` takes a root. Constraints do not hold it back, since `bump` would raise them.
pub fn plan(
    view: &RootView,
    address: &Address,
    need: &Need,
    options: &Options,
    rows: &[Row],
) -> Result<RootUpgrade, Box<Finding>> {
    let versions = published(view, address);
    let old = old_version(view, address, need, options.from.as_ref());
    let newest = |major| newest(address, &versions, rows, major);
    let source = view.facts.short(address);
    let to = match &options.to {
        Some(Goal::Version(to)) if view.facts.answers.listing(address).is_none() || versions.contains(to) => {
            Ok(to.clone())
        }
        Some(Goal::Version(to)) => Err(format!("{source} {to} is not published")),
        Some(goal) => match goal.major(old.as_ref()) {
            // A root that is in the newest major version has no next one.
            Some(major) if *goal == Goal::NextMajor => newest(Some(major)).or(newest(None)),
            major => newest(major),
        }
        .ok_or(format!("{source} has no release for `--to {goal}`")),
        None => newest(None).ok_or(format!("no release of {source} is known")),
    };
    let help = "name a published version with --to; `provup check` without --offline lists the newest";
    let refused =
        |message| Box::new(Finding::new(Rule::NoMatchingRelease, need.constrained_at().clone(), message, help));
    Ok(RootUpgrade::new(view, address, need, options.from.as_ref(), to.map_err(refused)?))
}
