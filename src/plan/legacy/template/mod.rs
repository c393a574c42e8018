//! Retires the data sources of the `template` provider. A `template_file` becomes a local value with the same text, and
//! `template_cloudinit_config` becomes `cloudinit_config`. What might render otherwise is left, with the reason.

mod files;
mod references;
mod render;
mod retire;
mod tests_above;
mod text;

pub use retire::{Context, retire};
pub use tests_above::TestsAbove;
