//! Where versions and packages come from: this machine first, then the registries.

use std::path::{Path, PathBuf};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::{
    Status,
    args::PackageOptions,
    error::{Error, Result},
    session::Session,
};
use crate::{
    model::{
        address::Address,
        engine::Engine,
        finding::Finding,
        lookup::{Answers, Failure},
        package::{Checksums, Package, PackageError, PackageRequest, Packages, Place},
        rule::Rule,
    },
    os,
    os::{paths, places},
    plan::{Facts, Policy, analysis::Analysis, inventory::Inventory, supply::Supply},
    registry::{Purpose, Registry},
    tree::{Tree, mirror::Mirror, plugins},
};

const PARALLEL_DOWNLOADS: usize = 12;

/// The facts of one run, which grow as plans ask for more.
pub struct Sources<'a> {
    session: &'a Session<'a>,
    pub tree: &'a Tree,
    pub policy: Policy,
    pub registry: Registry,
    pub answers: Answers,
    inventory: Inventory,
    packages: Packages,
    checksums: Checksums,
    /// The mirror being built, if any.
    target: Option<PathBuf>,
}

impl<'a> Sources<'a> {
    pub fn new(session: &'a Session, tree: &'a Tree) -> Result<Self> {
        Self::with_policy(session, tree, session.policy(tree, &[], &Default::default())?)
    }

    pub fn with_packages(session: &'a Session, tree: &'a Tree, options: &PackageOptions) -> Result<Self> {
        let mut sources = Self::with_policy(session, tree, session.policy(tree, &[], &options.versions)?)?;
        sources.add(options, tree.engine)?;
        Ok(sources)
    }

    pub fn with_policy(session: &'a Session, tree: &'a Tree, policy: Policy) -> Result<Self> {
        let registry = session.registry(tree.engine)?;
        let mut inventory = Inventory { packages: Vec::new(), installation: registry.installation().cloned() };
        let found = &mut inventory.packages;
        for dir in places::home_plugin_dir().iter() {
            found.extend(plugins::in_plugin_dir(dir, Place::OldHome));
        }
        found.extend(
            places::on_path("terraform")
                .iter()
                .filter_map(|program| program.parent())
                .flat_map(|dir| plugins::loose(dir, Place::Old)),
        );
        match &inventory.installation {
            None => found.extend(
                places::implicit_mirrors(tree.engine)
                    .iter()
                    .flat_map(|dir| Mirror::read(dir).into_local(Place::Implicit)),
            ),
            Some(installation) => {
                for (dir, method) in installation.filesystem_mirrors() {
                    let packages = Mirror::read(&session.cwd.join(dir)).into_local(Place::Configured);
                    found.extend(
                        packages
                            .filter(|package| package.address.as_ref().is_some_and(|address| method.matches(address))),
                    );
                }
            }
        }
        Ok(Self {
            session,
            tree,
            policy,
            registry,
            answers: Answers::default(),
            inventory,
            packages: Packages::default(),
            checksums: Checksums::default(),
            target: None,
        })
    }

    /// Adds what `--from`, `--plugin-dir` and `--plugin` name.
    fn add(&mut self, options: &PackageOptions, engine: Engine) -> Result<()> {
        let existing = |path: &Path, flag: &str| {
            (self.session.cwd.join(path).metadata()).map(|_| paths::joined(&self.session.cwd, path)).map_err(|cause| {
                Error::new(format!("cannot open {}: {cause}", path.display()), format!("check {flag}"))
            })
        };
        for plugin in &options.plugin {
            let package =
                plugins::named(&existing(&plugin.file, "--plugin")?, plugin.source.on(engine), plugin.version.clone());
            self.inventory.packages.push(
                package.map_err(|cause| Error::new(format!("{}: {cause}", plugin.file.display()), "check --plugin"))?,
            );
        }
        for dir in &options.plugin_dir {
            let dir = existing(dir, "--plugin-dir")?;
            self.inventory
                .packages
                .extend(Mirror::read(&dir).into_local(Place::Named).chain(plugins::in_plugin_dir(&dir, Place::Named)));
        }
        for dir in &options.from {
            self.inventory.packages.extend(Mirror::read(&existing(dir, "--from")?).into_local(Place::Named));
        }
        Ok(())
    }

    /// What a mirror holds is no reason to leave it as it is, even if the CLI configuration points to it.
    pub fn build_into(&mut self, dir: &Path) {
        let real = dunce::canonicalize(dir).unwrap_or(dir.to_path_buf());
        let is_inside = |path: &Path| dunce::canonicalize(path).is_ok_and(|path| path.starts_with(&real));
        self.inventory
            .packages
            .retain(|package| package.address.is_none() || package.place == Place::Named || !is_inside(&package.path));
        self.inventory.packages.extend(Mirror::read(dir).into_local(Place::Target));
        self.target = Some(dir.to_path_buf());
    }

    /// The same answers, for the tree as it is after a write.
    pub fn with_tree(self, tree: &'a Tree) -> Self {
        Self { tree, ..self }
    }

    pub fn facts(&self) -> Facts<'_> {
        Facts { tree: self.tree, policy: &self.policy, answers: &self.answers, inventory: &self.inventory }
    }

    fn supply(&self) -> Supply<'_> {
        Supply {
            facts: self.facts(),
            packages: &self.packages,
            checksums: &self.checksums,
            is_offline: self.registry.is_offline(),
        }
    }

    /// Runs `plan` and fetches what it asked for, until it asks for nothing new. Returns its last result.
    pub fn gather<T>(&mut self, plan: impl Fn(&Analysis, Supply) -> T) -> T {
        loop {
            let planned = plan(&Analysis::new(self.facts()), self.supply());
            if !self.fetch_wanted() {
                return planned;
            }
        }
    }

    /// Returns whether anything was learnt.
    fn fetch_wanted(&mut self) -> bool {
        let (mut wanted, requests) = (self.answers.take_wanted(), self.packages.take_wanted());
        let local: Vec<Address> = wanted.extract_if(.., |address| self.facts().is_local_only(address)).collect();
        for address in &local {
            let answer = self.facts().local_answer(address);
            self.answers.insert(address.clone(), answer);
        }
        // Packages come last, since the versions decide which are needed.
        if self.session.look_up(&self.registry, wanted, &mut self.answers) || !local.is_empty() {
            return true;
        }
        let (ids, registry): (Vec<_>, _) = (self.checksums.take_wanted().into_iter().collect(), &self.registry);
        for (id, checksums) in ids.iter().zip(os::in_parallel(&ids, PARALLEL_DOWNLOADS, |id| registry.checksums(id))) {
            self.checksums.insert(id.clone(), checksums);
        }
        let requests: Vec<PackageRequest> = requests.into_iter().collect();
        for (request, package) in requests.iter().zip(self.fetch(&requests)) {
            self.packages.insert(request.clone(), package);
        }
        !requests.is_empty() || !ids.is_empty()
    }

    fn fetch(&self, requests: &[PackageRequest]) -> Vec<std::result::Result<Package, PackageError>> {
        if requests.is_empty() {
            return Vec::new();
        }
        let overall = self.session.console.progress("Checking packages", requests.len());
        let bars = (!overall.is_hidden()).then(MultiProgress::new);
        let overall = bars.as_ref().map_or(overall.clone(), |bars| bars.add(overall));
        overall.tick();
        let style = ProgressStyle::with_template("  {wide_msg} {bytes:>10} of {total_bytes:10}")
            .expect("the template is valid");
        let (registry, purpose) = (&self.registry, self.target.as_deref().map_or(Purpose::Hashes, Purpose::Mirror));
        os::in_parallel(requests, PARALLEL_DOWNLOADS, |request| {
            let bar = std::cell::OnceCell::new();
            let start = |bars: &MultiProgress| {
                bars.add(ProgressBar::no_length().with_style(style.clone()).with_message(request.id.zip_name()))
            };
            let package = registry.package(request, purpose, &|received, total| {
                if let Some(bar) = bars.as_ref().map(|bars| bar.get_or_init(|| start(bars))) {
                    bar.set_length(total.unwrap_or(received));
                    bar.set_position(received);
                }
            });
            bar.get().inspect(|bar| bar.finish_and_clear());
            overall.inc(1);
            package
        })
    }

    pub fn downloads(&self) -> usize {
        self.packages.iter().filter(|(_, package)| package.as_ref().is_ok_and(|package| package.was_downloaded)).count()
    }

    /// Every request that a host did not answer, by the provider that it was about.
    pub fn failures(&self) -> impl Iterator<Item = (Address, &Failure)> {
        let for_packages = self.packages.iter().filter_map(|(request, result)| match result {
            Err(PackageError::Unavailable(failure)) => Some((request.id.address, failure)),
            _ => None,
        });
        self.answers.failures().chain(for_packages)
    }

    /// A registry that cannot be reached is a reason not to have run, if it cost anything.
    pub fn status(&self, findings: &[Finding]) -> Status {
        let went_without = findings.iter().any(|finding| finding.rule == Rule::PackageUnavailable);
        let was_cut_off = self
            .failures()
            .any(|(address, failure)| !address.is_legacy() && matches!(failure, Failure::Unreachable(_)));
        if went_without && was_cut_off { Status::CouldNotRun } else { Status::of(findings) }
    }
}
