//! Recipes applied to trees in memory.

mod defaults;
mod engines;
mod other_resources;
mod references;
mod support;
mod templates;
mod values;
