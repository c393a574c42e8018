//! What each command says and keeps when a remote module cannot be read.
