//! Reads the states of many roots, through the engine where it takes that.

use std::collections::BTreeMap;

use super::{engines::Engines, error::Result};
use crate::{
    apply::prepare,
    engine::{failure::Failure, workdir::Workdir},
    model::finding::Finding,
    plan::{analysis::RootView, state::replace::ReadState},
    tree::{Root, RootId, StateFile},
};

#[derive(Default)]
pub struct Readings {
    /// A root that could not be read is left out.
    pub by_root: BTreeMap<RootId, Vec<ReadState>>,
    pub findings: Vec<Finding>,
}

pub fn read(engines: &Engines, roots: &[&RootView]) -> Result<Readings> {
    let mut readings = Readings::default();
    let (unread, local): (Vec<_>, Vec<_>) = roots.iter().copied().partition(|view| view.root.has_unread_state());
    readings.by_root.extend(local.iter().map(|view| (view.root.id, local_states(view.root))));
    let workdirs = engines.workdirs(&unread)?;
    for (workdir, result) in workdirs.iter().zip(engines.each("Reading states", &workdirs, through_engine)) {
        match result {
            Ok(states) => {
                readings.by_root.insert(workdir.root.id, states);
            }
            Err(failure) => readings.findings.push(workdir.explain(&failure, None)),
        }
    }
    Ok(readings)
}

fn local_states(root: &Root) -> Vec<ReadState> {
    let read = |state: &StateFile| {
        let summary = state.summary()?.clone();
        Some(ReadState {
            workspace: state.workspace.clone(),
            file: Some(state.file.clone()),
            is_encrypted: false,
            summary,
        })
    };
    root.states.iter().filter_map(read).collect()
}

fn through_engine(workdir: &Workdir) -> std::result::Result<Vec<ReadState>, Failure> {
    prepare::for_state_commands(workdir)?;
    let read = |workspace: String| {
        let local = workdir.root.states.iter().find(|state| state.workspace == workspace);
        let file = local.map(|state| state.file.clone());
        let is_encrypted = local.is_some_and(|state| state.summary().is_none());
        let summary = workdir.read(&workspace, file.as_deref(), is_encrypted)?;
        Ok(ReadState { workspace, file, is_encrypted, summary })
    };
    workdir.workspaces()?.into_iter().map(read).collect()
}
