//! What another version of a provider breaks, and how to mend it.
//!
//! `survey` gives each module to the `mender`, which applies the rows of recipes in `rounds`: `hits` finds their places
//! in the `index` and among the `references`, and the `verbs` make the edits. Then `audit` holds what is left against
//! the target's schema.

mod audit;
mod conform;
mod constant;
mod crossing;
mod hits;
pub mod impact;
pub mod index;
mod ledger;
pub mod mender;
pub mod mention;
pub mod moves;
mod offshoot;
pub mod references;
mod remedy;
mod rounds;
mod site;
pub mod survey;
pub mod values;
pub mod verbs;
mod wording;
