//! The model, on trees that are held in memory.

mod literal_uses;
mod references;
mod support;
mod values;
