//! The rules of `provup check`.

mod code;
mod locks;
mod options;
pub mod overview;
mod releases;
mod report;
mod run;
mod silence;

pub use options::{Lag, Level, Options};
pub use report::{Report, Row};
pub use run::{grade, judge};
