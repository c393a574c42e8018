//! What is read from a lock file is written back without loss.
#![no_main]

use provup_fuzz::{model::engine::Engine, syntax::lock_file::LockFile};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Ok(file) = LockFile::parse(text) else { return };
    let written = file.render(Engine::Terraform);
    assert_eq!(LockFile::parse(&written).unwrap().render(Engine::Terraform), written);
});
