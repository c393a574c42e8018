//! What each state needs, whether it may be touched yet, and what a plan does to it.

pub mod explain;
pub mod readiness;
pub mod replace;
