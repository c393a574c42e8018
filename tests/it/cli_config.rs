//! The engine's CLI configuration and plugin directories, as each command reads them.
