//! `upgrade --fix`: what 0.12 ran and 1.x rejects, and the `template` provider.

mod expressions;
mod templates;
