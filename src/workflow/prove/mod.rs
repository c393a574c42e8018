//! `provup bump --verify`: writes a bump, has the engine judge each root that it reaches, and puts back what fails.
//!
//! A `Trial` is one group of changes while it is judged. The `runner` runs the engine in its roots, and `rounds` takes
//! it back to plan the old code, and writes it again with the fixes that `fixing` gets from the plans.

mod fingerprint;
mod fixing;
mod outcome;
mod request;
mod rounds;
mod runner;
mod trial;

pub(super) use request::Prover;
pub use request::Request;
pub(super) use rounds::write_and_prove;
