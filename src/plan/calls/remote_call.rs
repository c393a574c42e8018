//! Where the user's own code calls a remote module, root by root.

use super::remote_code::{RemoteCode, is_remote};
use crate::{
    model::{
        engine::Engine,
        location::Location,
        module_fetch::ModuleRequest,
        module_release::{ModuleRelease, without_release},
        module_source::ModuleSource,
        version::Version,
    },
    plan::analysis::RootView,
    tree::{CallSource, ModuleId},
};

/// One call as one root runs it, or the `source` of a Terragrunt unit.
pub struct RemoteCall<'a> {
    pub view: &'a RootView<'a>,
    pub caller: ModuleId,
    /// `None` for a unit's `source`.
    pub name: Option<&'a str>,
    pub at: &'a Location,
    pub request: &'a ModuleRequest,
    /// The release of a registry module, where loading has told.
    version: Option<&'a Version>,
    /// `None` if it was not read.
    pub code: Option<RemoteCode<'a>>,
}

pub fn of_root<'a>(view: &'a RootView<'a>) -> Vec<RemoteCall<'a>> {
    let (tree, root) = (view.facts.tree, view.root);
    let mut uses = Vec::new();
    if let Some(unit) = &view.module.unit
        && let Some((remote, at)) = unit.remote.as_ref().zip(unit.remote_at.as_ref())
    {
        let code = unit.unread.is_none().then(|| RemoteCode::below(tree, root.id, root.module));
        uses.push(RemoteCall {
            view,
            caller: root.module,
            name: None,
            at,
            request: &remote.request,
            version: None,
            code,
        });
    }
    for (&caller, module) in view.closure.iter().zip(view.modules()) {
        let tests = module.test_calls.iter().filter(|_| caller == root.module);
        for call in module.calls.iter().chain(tests).filter(|call| !is_remote(module, &call.at)) {
            for target in call.targets_in(root.id) {
                let CallSource::Remote(request) = target.source.as_ref().unwrap_or(&call.source) else { continue };
                if !matches!(request.source, ModuleSource::Absolute { .. }) {
                    let code = target.callee.as_ref().ok().map(|&top| RemoteCode::below(tree, root.id, top));
                    let (name, version) = (Some(call.name.as_str()), target.version.as_ref());
                    uses.push(RemoteCall { view, caller, name, at: &call.at, request, version, code });
                }
            }
        }
    }
    uses
}

impl RemoteCall<'_> {
    pub fn engine(&self) -> Engine {
        self.view.root.engine
    }

    pub fn is_in_test(&self) -> bool {
        self.view.facts.tree[self.caller].test_calls.iter().any(|in_test| in_test.at == *self.at)
    }

    /// What has the releases. `None` unless it is a registry module, or its `ref` looks like a version.
    pub fn package(&self) -> Option<ModuleSource> {
        if let ModuleSource::Git { url, .. } = &self.request.source {
            ModuleRelease::of_tag(&url.reference()?)?;
        }
        without_release(&self.request.source.package())
    }

    /// The release that it runs. A `ref` that is not among the `releases` is a branch or a commit.
    pub fn release(&self, releases: &[ModuleRelease]) -> Option<ModuleRelease> {
        if let ModuleSource::Git { url, .. } = &self.request.source {
            let reference = url.reference();
            return releases.iter().find(|release| release.tag() == reference.as_deref()).cloned();
        }
        let constraint = &self.request.constraint;
        let newest = || constraint.select(releases.iter().map(|release| &release.version));
        self.version.or(constraint.exact()).or_else(newest).cloned().map(Into::into)
    }

    /// The module as the code would spell it, with no release and no credentials.
    pub fn module(&self) -> String {
        let source = self.package().and_then(|_| without_release(&self.request.source));
        source.as_ref().unwrap_or(&self.request.source).spelled(self.engine())
    }

    /// The same for both engines, though each means its own registry by an address with no host.
    pub fn package_name(&self) -> Option<String> {
        Some(self.package()?.spelled(self.engine()))
    }
}

/// The stable releases of the same series as `current`, from that one on, and each version once.
pub fn onwards<'r>(releases: &'r [ModuleRelease], current: &ModuleRelease) -> Vec<&'r ModuleRelease> {
    let is_later = |release: &ModuleRelease| release.version > current.version && !release.version.is_prerelease();
    let counts =
        |release: &&ModuleRelease| *release == current || (is_later(release) && release.is_in_series_of(current));
    let mut onwards: Vec<_> = releases.iter().filter(counts).collect();
    onwards.dedup_by(|a, b| a.version == b.version);
    onwards
}
