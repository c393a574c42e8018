//! Decides. Nothing here touches the disk, the network, the clock or the environment.

pub mod analysis;
pub mod breaking;
pub mod calls;
pub mod check;
pub mod crossing;
mod disjoint_sets;
pub mod edit;
pub mod facts;
pub mod from_plan;
pub mod gaps;
pub mod groups;
pub mod legacy;
pub mod mirror;
pub mod needs;
pub mod sources;
pub mod state;
#[cfg(test)]
pub mod testing;
pub mod upgrades;
pub mod versions;
