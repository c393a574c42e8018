//! The expected values are those of OpenTofu 1.11.5 and Terraform 1.15.5, wherever they give one.

mod console;
mod language;
mod limits;
mod modules;
mod support;
