//! Remote modules, in every command.
