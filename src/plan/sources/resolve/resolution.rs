//! Each pass weighs the evidence. What it decides counts as declared in the next, until a pass decides nothing new.
//! The last pass sees what a second run of provup would see, so a second run changes nothing.

use super::{
    defaults::Defaults,
    graph::{Graph, Node},
    meaning::{Choice, Evidence, Meaning},
    pass::Pass,
};
use crate::{
    model::{
        address::{Address, Name},
        engine::{Engine, PerEngine},
        finding::Finding,
    },
    plan::facts::known::{Facts, Inputs},
    tree::{Module, ModuleId, Relevance, Tree},
};

/// No call leads from one engine's module to another's, so each engine's are resolved by themselves.
pub struct Resolution<'a> {
    tree: &'a Tree,
    by_engine: PerEngine<Option<Resolved<'a>>>,
}

struct Resolved<'a> {
    graph: Graph<'a>,
    meanings: Vec<Meaning>,
    defaults: Defaults<'a>,
    conflicts: Vec<Finding>,
}

impl<'a> Resolution<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        let by_engine = PerEngine::new(|engine| inputs.tree.uses(engine).then(|| resolve(inputs.on(engine))));
        Self { tree: inputs.tree, by_engine }
    }

    pub fn meaning(&self, module: ModuleId, name: &Name) -> &Meaning {
        let resolved = self.by_engine[self.tree[module].engine].as_ref();
        let meaning = resolved.and_then(|resolved| Some(&resolved.meanings[resolved.graph.find(module, name)?]));
        meaning.unwrap_or(&Meaning::Unused)
    }

    pub fn choice(&self, module: ModuleId, name: &Name) -> Option<&Choice> {
        self.meaning(module, name).choice()
    }

    /// `None` for an engine that runs nothing here.
    pub fn defaults(&self, engine: Engine) -> Option<&Defaults<'a>> {
        self.by_engine[engine].as_ref().map(|resolved| &resolved.defaults)
    }

    pub fn conflicts(&self) -> impl Iterator<Item = &Finding> {
        Engine::ALL.into_iter().flat_map(|engine| &self.by_engine[engine]).flat_map(|resolved| &resolved.conflicts)
    }
}

/// The sources that the other engine's modules under PATH declare, as this engine would read the same text.
fn declared_for_other_engine(facts: Facts, is_example: &[bool]) -> Vec<(Address, bool)> {
    let mut declared = Vec::new();
    for (id, module) in facts.tree.modules() {
        if module.relevance != Relevance::UnderPath || module.engine == facts.engine {
            continue;
        }
        for source in module.requirements.values().filter_map(|requirement| requirement.declared.as_ref()) {
            let address = source.address.source(module.engine).on(facts.engine);
            declared.push((facts.after_move(address), is_example[id.index()]));
        }
    }
    declared
}

fn resolve(facts: Facts<'_>) -> Resolved<'_> {
    let graph = Graph::new(facts.tree, facts.engine);
    let declared_choice = |node: &Node| {
        let declared = &node.requirement?.declared.as_ref()?.address;
        let address = facts.after_move(declared.clone());
        Some(Choice { evidence: if address == *declared { Evidence::Explicit } else { Evidence::Move }, address })
    };
    let mut known: Vec<Option<Choice>> = graph.nodes.iter().map(declared_choice).collect();
    let calls_outward = |module: &Module| module.callees().any(|id| facts.tree[id].contains(&module.dir));
    let is_example: Vec<bool> = facts.tree.by_index().iter().map(calls_outward).collect();
    let elsewhere = declared_for_other_engine(facts, &is_example);
    loop {
        let declared = graph
            .nodes
            .iter()
            .zip(&known)
            .filter(|(node, _)| facts.tree[node.module].relevance == Relevance::UnderPath);
        let defaults = Defaults::new(
            facts,
            declared
                .filter_map(|(node, choice)| Some((&choice.as_ref()?.address, is_example[node.module.index()])))
                .chain(elsewhere.iter().map(|(address, is_example)| (address, *is_example))),
        );
        let (meanings, conflicts) = Pass::run(facts, &graph, &known, &defaults);
        let mut progressed = false;
        for ((node, known), meaning) in graph.nodes.iter().zip(&mut known).zip(&meanings) {
            let module = &facts.tree[node.module];
            if known.is_none() && node.requirement.is_some() && module.origin.is_writable() && !module.is_broken() {
                *known = meaning.choice().cloned();
                progressed |= known.is_some();
            }
        }
        if !progressed {
            return Resolved { graph, meanings, defaults, conflicts };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::testing::{Scene, calls, needs, uses};

    fn source(scene: &Scene, module: &str, name: &str) -> Option<(String, Evidence)> {
        let analysis = scene.analyse();
        let choice = analysis.resolution.choice(scene.module(module), &name.parse().unwrap())?;
        Some((choice.address.source(Engine::Terraform).to_string(), choice.evidence))
    }

    #[test]
    fn a_source_passes_down_and_up_a_call_before_the_catalogue_is_asked() {
        let scene = Scene::new(&[
            ("main.tf", &(needs("fork/random", "") + &calls("./c") + &uses("tls") + &uses("aws"))),
            ("c/main.tf", &(needs("fork/tls", "") + &uses("random"))),
        ]);
        assert_eq!(source(&scene, "c", "random"), Some(("fork/random".into(), Evidence::Caller)));
        assert_eq!(source(&scene, ".", "tls"), Some(("fork/tls".into(), Evidence::Callee)));
        assert_eq!(source(&scene, ".", "aws"), Some(("hashicorp/aws".into(), Evidence::Catalogue)));
    }

    #[test]
    fn a_child_between_two_forks_gets_neither_and_the_conflict_labels_both() {
        let scene = Scene::new(&[
            ("a/main.tf", &(needs("one/demo", "") + &calls("../c"))),
            ("b/main.tf", &(needs("two/demo", "") + &calls("../c"))),
            ("c/main.tf", &uses("demo")),
        ]);
        assert_eq!(source(&scene, "c", "demo"), None);
        let analysis = scene.analyse();
        let labels = analysis.resolution.conflicts().flat_map(|conflict| &conflict.labels);
        let labels: Vec<_> = labels.map(|label| format!("{} {}", label.at, label.text)).collect();
        assert_eq!(labels, ["a/main.tf:3 means one/demo", "b/main.tf:3 means two/demo"]);
    }
}
