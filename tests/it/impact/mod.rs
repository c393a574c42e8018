//! `impact`, and `bump --fix`: what a provider version would break, and fixing it.

mod cloud;
mod findings;
mod fixes;
mod fixtures;
mod meaning;
mod needs_plan;
mod schemas;
mod values;
