//! What another release of a remote module changes for one call, and how to fix the call.
//!
//! A `job` names the calls and the releases on their way, and `cross` takes a `draft` of the callers' files through each
//! `step`. Rows come from recipes, from `renames` that the code proves, and from old `defaults`. `input_rows` applies their
//! `verbs` to the `holder`s that `walk` finds, and `output_rows` to the `reads` of the call. What is then left is found by
//! running both releases (`compare`), and reported by `interface`, `outputs`, `surroundings`, `resources` and `changed_values`.

mod changed_values;
mod compare;
mod cross;
mod defaults;
mod draft;
mod fit;
mod holder;
mod input_rows;
mod interface;
mod job;
pub mod nested;
mod notes;
mod output_rows;
mod outputs;
mod reads;
mod renames;
mod resources;
mod review;
mod state_blocks;
mod state_reads;
mod step;
mod surroundings;
mod templates;
mod verbs;
mod walk;
mod wording;

pub use cross::{Crosser, Rewrite};
pub use job::{Call, Context, Job, Stage};
pub use renames::most_alike;
