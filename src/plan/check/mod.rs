//! The rules of `provup check`.

pub mod baseline;
mod code;
mod locks;
mod options;
pub mod overview;
mod releases;
mod report;
mod run;
mod silence;

pub use locks::unused_entries;
pub use options::{Lag, Level, Options};
pub use report::{BaselineSummary, Report, Row};
pub use run::{grade, modules, roots};
