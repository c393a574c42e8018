//! Which provider each local name means, and writing that into the code.

pub mod catalogue_audit;
pub mod filter;
pub mod lifecycle;
pub mod resolve;
pub mod rewrite;
pub mod unresolved;
pub mod upgrade;
