//! What each state needs, whether it may be touched yet, and what a plan does to it.

pub mod allow;
pub mod difference;
pub mod explain;
pub mod pending;
pub mod readiness;
pub mod replace;
