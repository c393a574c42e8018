//! The common functions that need nothing but their arguments.

mod arguments;
mod collections;
mod encoding;
mod format;
mod patterns;
mod strings;
mod table;
mod yaml;

pub use arguments::Arguments;
pub use encoding::json as to_json;
pub use table::call;
