//! Terragrunt's units, in every command.
