//! HCL as spans of bytes: the scanner, the outline that it makes, and the splices that keep a file's layout.

pub mod align;
pub mod document;
mod expression;
mod json;
pub mod json_edits;
pub mod layout;
pub mod literal;
pub mod native_edits;
pub mod node;
mod outline;
mod scanner;
pub mod shape;
pub mod template;
pub mod value;
