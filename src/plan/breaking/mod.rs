//! What another version of a provider breaks, and how to fix it.
//!
//! `survey` gives each module to the `fixer`, which applies the rows of recipes in `rounds`: `hits` finds their places
//! in the `index` and among the `references`, and the `verbs` make the edits. Then `audit` holds what is left against
//! the target's schema.

mod audit;
mod conform;
mod constant;
mod fix_context;
pub mod fixer;
mod hits;
pub mod impact;
mod ledger;
mod provider_upgrade;
mod rounds;
mod site;
mod split_resource;
pub mod survey;
pub mod upgrades;
pub mod values;
pub mod verbs;
mod wording;
