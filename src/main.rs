//! provup looks after the providers of a tree of Terraform or OpenTofu modules.
//! docs/architecture.md describes the layers.

mod apply;
mod cli;
mod engine;
mod meaning;
mod model;
mod os;
mod plan;
mod registry;
mod report;
mod syntax;
mod tree;
mod workflow;

fn main() -> std::process::ExitCode {
    cli::run()
}
