//! HCL as spans of bytes: the scanner, the outline that it makes, and the splices that keep a file's layout.

pub mod align;
pub mod blocks;
pub mod document;
pub mod expr;
mod expr_parser;
pub mod indent;
mod json;
pub mod json_blocks;
pub mod json_edits;
pub mod json_values;
pub mod layout;
pub mod literal;
pub mod native_edits;
pub mod node;
mod outline;
pub mod parsed;
mod scanner;
mod skip;
pub mod snippet;
mod template;
