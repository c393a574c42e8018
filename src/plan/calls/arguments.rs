//! What one call passes to its module, and reads from it.

use super::{interface::Interface, pin::Pin};
use crate::model::location::Location;

#[derive(Clone)]
pub struct CallArguments {
    /// `Err` says why it cannot be changed.
    pub pin: Result<Pin, String>,
    pub inputs: Vec<(String, Location)>,
    pub has_unknown_inputs: bool,
    pub outputs: Vec<(String, Location)>,
    /// For a unit, what its module takes today. Terragrunt passes over the inputs that a module lacks.
    pub today: Option<Interface>,
}

impl CallArguments {
    /// For a call that cannot be read or changed.
    pub fn unknown(why: &str) -> Self {
        Self {
            pin: Err(why.to_owned()),
            inputs: Vec::new(),
            has_unknown_inputs: true,
            outputs: Vec::new(),
            today: None,
        }
    }
}
