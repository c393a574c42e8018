//! `cargo bench [-- WORD…]`: provup beside its peers on generated trees. docs/performance.md has the method.

#[cfg(unix)]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/it/support/mod.rs"]
mod support;

#[cfg(unix)]
#[path = "peers/scenarios/mod.rs"]
mod scenarios;

fn main() {
    #[cfg(unix)]
    scenarios::run(&std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect::<Vec<_>>());
}
