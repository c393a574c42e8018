//! The values expected of `includes.txt` and `stacks.txt` are what `terragrunt render --json` 1.0.6 gives for them.

mod contents;
mod stacks;
mod support;
mod units;
