//! Which roots run the code at a place.

use std::{collections::HashMap, iter::successors};

use crate::{
    model::location::Location,
    plan::analysis::Analysis,
    tree::{Module, RootId},
};

/// By the shown path of a module, of a root, or of a file that Terragrunt takes from elsewhere.
pub struct RootsByPath<'a>(HashMap<&'a str, Vec<RootId>>);

fn parent(path: &str) -> Option<&str> {
    (path != ".").then(|| path.rsplit_once('/').map_or(".", |(parent, _)| parent))
}

/// The files that a unit's requirements and `source` are written in.
fn files_of_unit(module: &Module) -> impl Iterator<Item = &str> {
    let requirements = module.requirements.values();
    let uses = requirements.clone().flat_map(|requirement| &requirement.uses).map(|(_, at)| at);
    let bounds = requirements.flat_map(|requirement| &requirement.bounds).map(|bound| &bound.at);
    let source = module.unit.iter().flat_map(|unit| &unit.remote_at);
    uses.chain(bounds).chain(source).map(|at| &*at.path)
}

impl<'a> RootsByPath<'a> {
    pub fn new(analysis: &Analysis<'a>) -> Self {
        let mut roots = HashMap::<_, Vec<_>>::new();
        for view in analysis.under_path() {
            let dirs = [&*view.root.path, &*view.module.path];
            let mut included = Vec::new();
            if view.module.unit.is_some() {
                included.extend(files_of_unit(view.module));
                included.retain(|file| parent(file).is_none_or(|dir| !dirs.contains(&dir)));
            }
            for path in view.modules().map(|module| &*module.path).chain(dirs).chain(included) {
                let known = roots.entry(path).or_default();
                if known.last() != Some(&view.root.id) {
                    known.push(view.root.id);
                }
            }
        }
        Self(roots)
    }

    pub fn all(&self) -> impl Iterator<Item = (&'a str, &[RootId])> {
        self.0.iter().map(|(path, roots)| (*path, &roots[..]))
    }

    /// The nearest module, root or included file that holds the place, and the roots that run it.
    pub fn of(&self, at: &Location) -> Option<(&'a str, &[RootId])> {
        let (owner, roots) =
            successors(Some(&*at.path), |path| parent(path)).find_map(|path| self.0.get_key_value(path))?;
        Some((owner, roots))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::testing::{Scene, calls, needs};

    #[test]
    fn a_place_belongs_to_the_roots_that_call_or_include_it() {
        let generate = format!(
            "generate \"v\" {{\n  path = \"v.tf\"\n  if_exists = \"overwrite\"\n  contents = <<EOF\n{}EOF\n}}\n",
            needs("acme/demo", "~> 1.0")
        );
        let unit = "include {\n  path = \"../root.hcl\"\n}\nterraform {\n  source = \"../app\"\n}\n";
        let scene = Scene::new(&[
            ("root.hcl", &generate),
            ("app/main.tf", &calls("../net")),
            ("net/main.tf", "variable \"x\" {}\n"),
            ("dev/terragrunt.hcl", unit),
            ("plain/main.tf", &calls("../net")),
        ]);
        let analysis = scene.analyse();
        let roots_by_path = RootsByPath::new(&analysis);
        let roots = |path: &str| {
            let roots = roots_by_path.of(&Location::whole(path)).map_or(&[][..], |(_, roots)| roots);
            roots.iter().map(|&root| &*scene.tree[root].path).collect::<Vec<_>>().join(" ")
        };
        let places = ["net/main.tf", "root.hcl", "app/main.tf", "plain/tests/a.tftest.hcl", "plain", "other.hcl"];
        assert_eq!(places.map(roots), ["dev plain", "dev", "dev", "plain", "plain", ""]);
    }
}
