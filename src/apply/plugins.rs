//! Copies old-style plugins into the layout in which 0.13 and later find them.

use std::io;

use crate::{
    model::{
        finding::Finding,
        location::Location,
        package::{Form, is_executable_name},
        rule::Rule,
    },
    os::{
        archive, atomic,
        file_system::{Disk, FileSystem},
    },
    plan::mirror::plugin_layout::Placement,
    tree::Tree,
};

/// Keeps in `placements` those that were made, and reports the rest.
pub fn place_plugins(placements: &mut Vec<Placement>, tree: &Tree) -> Vec<Finding> {
    let mut findings = Vec::new();
    placements.retain(|placement| {
        let at = Location::whole(tree.shown(&placement.target()));
        let report = |cause| {
            Finding::new(
                Rule::WriteFailed,
                at,
                format!("cannot copy the plugin here: {cause}"),
                "run again once the cause is gone",
            )
        };
        place_plugin(placement, tree).map_err(|cause| findings.push(report(cause))).is_ok()
    });
    findings
}

fn place_plugin(placement: &Placement, tree: &Tree) -> io::Result<()> {
    let Placement { id, from, mirror } = placement;
    let target = id.unpacked_in(mirror);
    if tree.is_inside(&target) && !tree.is_inside(&Disk.real_once_made(&target)) {
        return Err(io::Error::other("a link leads from there out of PATH and its repository"));
    }
    let slot = atomic::prepare(&target)?;
    match Disk.children(&target).iter().any(|(name, _)| is_executable_name(name, &id.address.kind)) {
        true => Ok(()),
        false if target.read_dir().is_ok_and(|mut entries| entries.next().is_some()) => {
            Err(io::Error::other("the directory holds other files"))
        }
        false => slot.write_dir(|dir| archive::unpack(from, Form::Binary, id, dir)),
    }
}
