//! No CLI configuration or state panics its reader.
#![no_main]

use provup_fuzz::{
    model::engine::Engine,
    syntax::{cli_config::CliConfig, state},
};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let _ = CliConfig::default().merge("rc".as_ref(), text, Engine::Terraform);
    let _ = state::parse(text);
});
