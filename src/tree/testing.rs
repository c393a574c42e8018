//! A tree in memory, for tests.

use std::path::Path;

use super::{
    excludes::Excludes,
    read::{load, load::Options, relevance::Around, variables::GivenVariables},
    whole::Tree,
};
use crate::os::memory::Memory;

pub fn load(files: &Memory) -> Tree {
    let options = Options {
        fs: files,
        paths: &[".".into()],
        cwd: Path::new(Memory::TOP),
        engine: None,
        excludes: &Excludes::default(),
        around: Around::Units,
        libraries: &Excludes::default(),
        without_requirements: &Excludes::default(),
        cache_dir: None,
        test_dir: "tests",
        variables: &GivenVariables::default(),
        fetch: None,
        fetches_calls: true,
        environment: &Default::default(),
        data_dir: Path::new(".terraform"),
        backend_config: &[],
    };
    load::load(&options).unwrap()
}
