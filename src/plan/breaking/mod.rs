//! What another version of a provider breaks, and how to fix it.
//!
//! `survey` gives each module to the `fixer`, which applies the rows of recipes in `rounds`. `body_hits` and
//! `reference_hits` find the places that a row is about, and the `verbs` turn each into edits. Then `audit` holds the result
//! against the target's schema. A value that is written elsewhere, as in a variable file, is changed by `origin_fixes`.

mod argument;
mod audit;
mod body_hits;
mod conform;
pub mod engine_limits;
mod fix_context;
mod fixer;
mod hit;
pub mod impact;
mod ledger;
pub mod needs_plan;
mod new_resource;
mod object_hits;
pub mod origin_fixes;
mod phases;
pub mod portability;
mod provider_upgrade;
mod recorder;
mod reference_hits;
mod rejected;
mod rounds;
mod site;
pub mod survey;
#[cfg(test)]
mod tests;
mod unused;
mod verbs;
mod wording;

pub use recorder::AllowedFixes;
pub use verbs::reference::ReferenceFix;
