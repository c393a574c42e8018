//! No source panics its parser, gives git an option, or has a `//subdir` that climbs.
#![no_main]

use provup_fuzz::model::{engine::Engine, module_source::ModuleSource};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(source) = ModuleSource::parse(text, Engine::Terraform) else { return };
    assert!(!source.to_string().is_empty());
    let subdir = match &source {
        ModuleSource::Local(_) => return,
        ModuleSource::Git { url, subdir } => {
            assert!(!url.reveal_remote().as_str().starts_with('-'));
            assert!(url.reference().is_none_or(|reference| !reference.starts_with('-')));
            subdir
        }
        ModuleSource::Absolute { subdir, .. }
        | ModuleSource::Registry { subdir, .. }
        | ModuleSource::Archive { subdir, .. }
        | ModuleSource::Unsupported { subdir, .. } => subdir,
    };
    assert!(subdir.parts().all(|part| part != ".." && !part.contains(['/', '\\'])));
});
