//! Each root has its own engine.
