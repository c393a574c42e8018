//! One page for `check` or `impact` that loads nothing from elsewhere.
//!
//! The templates write every row, so the page can be read with scripts off. The script only hides, counts and sorts.

mod code;
mod findings;
mod grid;
mod obstacles;
mod page;
mod root_sets;
mod spread;
mod standing;
mod steps;
mod templates;

pub use page::{check, impact};
