//! The cache itself.

use std::{fs, path::Path};

use super::world::{World, files_in, get, main_tf};
use crate::{
    model::{engine::Engine, module_fetch::ModuleError},
    os::parallel,
    registry::Registry,
    syntax::cli_config::CliConfig,
};

#[test]
fn runs_at_once_leave_one_whole_package() {
    let world = World::new();
    world.publish("a/b/c", &["1.0.0"]);
    assert_eq!(parallel::map_on_threads(&[(); 8], 8, |()| main_tf(&world.online(), "a/b/c//sub")), ["# sub 1.0.0"; 8]);
    assert_eq!(world.path("cache/v1/_modules/packages").read_dir().unwrap().count(), 1);
}

#[test]
fn a_damaged_answer_or_a_deleted_package_is_fetched_again() {
    let world = World::new();
    world.publish("a/b/c", &["1.0.0"]);
    let answers = world.path("cache/v1/_modules/answers");
    let spoil = |text| files_in(&answers).iter().for_each(|name| fs::write(answers.join(name), text).unwrap());
    let damage: [&dyn Fn(); 3] = [
        &|| spoil("{"),
        &|| spoil(r#"{"format":1,"stored":0,"value":{"package":"..","subdir":"","commit":null}}"#),
        &|| fs::remove_dir_all(world.path("cache/v1/_modules/packages")).unwrap(),
    ];
    for damage in damage {
        assert_eq!(main_tf(&world.online(), "a/b/c 1.0.0"), "# 1.0.0");
        damage();
        assert_eq!(get(&world.offline(), "a/b/c 1.0.0"), Err(ModuleError::NotCached));
    }
}

/// The sample is never changed.
#[test]
fn a_format_1_cache_opens() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/module-cache-1");
    let run = Registry::new(Engine::Terraform, CliConfig::default(), Some(sample), true);
    for call in [
        "acme/net/demo ~> 1.0",
        "acme/net/demo 1.2.0",
        "git::https://example.com/net.git//modules/net?ref=v1",
        "git::https://example.com/net.git//modules/net?ref=0123456789abcdef0123456789abcdef01234567",
        "https://example.com/net.zip//modules/net?id=7",
    ] {
        assert!(main_tf(&run, call).contains("acme/demo"), "{call}");
    }
}
