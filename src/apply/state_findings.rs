//! The findings that migrating and restoring share.

use std::io;

use crate::{
    model::{finding::Finding, location::Location, rule::Rule},
    os::paths,
    tree::Root,
};

pub fn backup_failure(root: &Root, cause: io::Error) -> Finding {
    let at = Location::whole(paths::shown_in(&root.path, ".provup"));
    let message = format!("cannot use the backup directory: {cause}");
    Finding::new(Rule::WriteFailed, at, message, "run again once the cause is gone")
}

/// `what` goes on from "the state of workspace NAME".
pub fn about_state(rule: Rule, root: &Root, workspace: &str, what: &str, help: &str) -> Finding {
    Finding::new(rule, Location::whole(root.path.clone()), format!("the state of workspace {workspace} {what}"), help)
}

pub fn changed(root: &Root, workspace: &str, what: &str, help: &str) -> Finding {
    about_state(Rule::StateChanged, root, workspace, what, help)
}
