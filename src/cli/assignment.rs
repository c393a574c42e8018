//! Parses `--var` without ever repeating its value.

use std::ffi::OsStr;

use clap::{builder::TypedValueParser, error::ErrorKind};

use crate::engine::variables::Assignment;

/// clap's own error would repeat the value.
#[derive(Clone)]
pub struct AssignmentParser;

impl TypedValueParser for AssignmentParser {
    type Value = Assignment;

    fn parse_ref(
        &self,
        command: &clap::Command,
        _: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Assignment, clap::Error> {
        let invalid =
            || command.clone().error(ErrorKind::InvalidValue, "--var takes a variable's name, `=` and a value");
        text.to_str().and_then(Assignment::parse).ok_or_else(invalid)
    }
}
