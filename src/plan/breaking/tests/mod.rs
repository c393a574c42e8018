//! Recipes applied to trees in memory.

mod defaults;
mod engines;
mod references;
mod support;
mod templates;
mod values;
