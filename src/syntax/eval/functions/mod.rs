//! The common functions that need nothing but their arguments.

mod arguments;
mod collections;
mod encoding;
mod format;
mod networks;
mod patterns;
mod strings;
mod table;
mod unknown;
mod yaml;

pub use arguments::Arguments;
pub use encoding::json as to_json;
pub use table::call;
pub use unknown::{only_selects, unknown_result};
