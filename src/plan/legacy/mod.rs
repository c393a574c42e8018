//! Code that Terraform 0.12 ran and 1.x rejects, and the archived `template` provider.
//!
//! `findings` words what the tree has noted. `fix` is `upgrade --fix`: each module has its expressions fixed and
//! its `template` data sources retired, and then loses the `requirement` if nothing below it needs that.

pub mod findings;
pub mod fix;
mod module_fixer;
mod requirement;
mod template;
