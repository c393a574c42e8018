//! An address reads back as itself, and none of its parts can leave a directory.
#![no_main]

use provup_fuzz::model::{
    address::{Address, Source},
    engine::Engine,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(source) = text.parse::<Source>() else { return };
    let address = source.on(Engine::Terraform);
    assert_eq!(address.to_string().parse::<Address>().as_ref(), Ok(&address));
    assert_eq!(address.source(Engine::Tofu).on(Engine::Tofu), address);
    for part in [address.host.as_str(), address.namespace.as_str(), address.kind.as_str()] {
        assert!(!part.starts_with('.') && !part.contains(['/', '\\', '"', '$', ' ']));
    }
});
