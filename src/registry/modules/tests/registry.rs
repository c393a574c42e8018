//! The module registry protocol.

use serde_json::json;

use super::world::{World, get, main_tf, zip};
use crate::{
    model::{
        engine::Engine,
        host::Host,
        lookup::Failure,
        module_fetch::{Missing, ModuleError, Server},
    },
    os::parallel,
};

#[test]
fn a_package_is_fetched_once_for_every_request_and_the_token_stays_with_the_registry() {
    let world = World::new();
    world.publish("a/b/c", &["2.0.0", "v1.2.0", "1.0.0"]);
    let run = world.online();
    let calls = ["a/b/c ~> 1.0", "a/b/c//sub 1.2.0", "registry.terraform.io/a/b/c < 2"].repeat(8);
    let texts = parallel::map_on_threads(&calls, calls.len(), |call| main_tf(&run, call));
    assert_eq!(texts, ["# 1.2.0", "# sub 1.2.0", "# 1.2.0"].repeat(8));
    let expected = ["/m/a/b/c/versions Bearer t0ken", "/m/a/b/c/1.2.0/download Bearer t0ken", "/m/a/b/c/1.2.0/a.tgz"];
    assert_eq!(world.take_requests(), expected);
}

#[test]
fn a_version_is_cached_for_good_and_a_range_is_asked_for_again() {
    let world = World::new();
    world.publish("a/b/c", &["1.0.0"]);
    assert_eq!(get(&world.offline(), "a/b/c"), Err(ModuleError::NotCached));
    assert_eq!(get(&world.online(), "a/b/c").unwrap().version, "1.0.0".parse().ok());
    world.take_requests();
    assert_eq!(main_tf(&world.online(), "a/b/c = 1.0"), "# 1.0.0");
    assert_eq!(world.take_requests().len(), 0);
    assert_eq!(get(&world.online(), "a/b/c").unwrap().age, None);
    assert_eq!(world.take_requests().len(), 1);

    world.publish("a/b/c", &["1.0.0", "1.1.0", "2.0.0"]);
    assert_eq!(main_tf(&world.offline(), "a/b/c ~> 1.0"), "# 1.0.0");
    assert_eq!(main_tf(&world.online(), "a/b/c ~> 1.0"), "# 1.1.0");
    assert_eq!(main_tf(&world.offline(), "a/b/c"), "# 1.1.0");
    assert!(get(&world.offline(), "a/b/c").unwrap().age.is_some());
    assert_eq!(get(&world.offline(), "a/b/c 1.1.0").unwrap().age, None);
    assert_eq!(get(&world.offline(), "a/b/c 2.0.0"), Err(ModuleError::NotCached));
}

#[test]
fn the_location_may_be_in_the_body() {
    let world = World::new();
    world.publish("a/b/c", &["1.0.0", "2.0.0", "3.0.0"]);
    let commit = world.commit(&[("x/sub/main.tf", "# git")]);
    let locate = |version: &str, body: serde_json::Value| {
        world.serve(&format!("/m/a/b/c/{version}/download"), body.to_string().as_bytes());
    };
    locate("1.0.0", json!({"location": format!("{}//x?ref={commit}", world.repository())}));
    locate("2.0.0", json!({"location": "/blob", "use_registry_credentials": true}));
    locate("3.0.0", json!({"location": "/blob", "use_registry_credentials": false}));
    world.serve("/blob", &zip(&[("main.tf", "# blob")]));
    let run = world.online_as(Engine::Tofu);
    assert_eq!(main_tf(&run, "a/b/c//sub 1.0.0"), "# git");
    assert_eq!(get(&run, "a/b/c 1.0.0").unwrap().commit, Some(commit));
    for (call, request) in [("a/b/c 2.0.0", "/blob Bearer t0ken"), ("a/b/c 3.0.0", "/blob")] {
        assert_eq!(main_tf(&run, call), "# blob");
        assert_eq!(world.take_requests().last().unwrap(), request);
    }
}

#[test]
fn a_location_can_do_no_more_than_a_source() {
    let world = World::new();
    world.publish("a/b/c", &["1.0.0"]);
    let result = |location: &str| {
        world.point("/m/a/b/c/1.0.0/download", location);
        get(&world.online(), "a/b/c")
    };
    let option = format!("{}?ref=--option", world.repository());
    for location in ["git::ext::program", &option, "a/b/c", &format!("{}//..", world.repository())] {
        assert!(matches!(result(location), Err(ModuleError::BadLocation(_))), "{location}");
    }
    assert_eq!(result("git::helper://x"), Err(ModuleError::HelperNotAllowed("helper".into())));
    for name in ["", "a.zip"] {
        let location = format!("file://{}", world.path(name).display());
        assert_eq!(result(&location), Err(ModuleError::Unsupported("file".into())));
    }
}

#[test]
fn each_failure_has_its_own_cause() {
    let world = World::new();
    let error = |call| get(&world.online(), call).unwrap_err();
    assert_eq!(error("a/b/c"), ModuleError::NotFound(Missing::Module));
    world.publish("a/b/c", &["1.0.0", "2.0.0-rc1"]);
    assert_eq!(error("a/b/c > 1.0").help(), "change `version`; the newest release is 1.0.0");
    world.respond("/m/a/b/c/1.0.0/a.tgz", 404, "", b"");
    assert_eq!(error("a/b/c"), ModuleError::NotFound(Missing::File));
    world.respond("/m/a/b/c/1.0.0/download", 404, "", b"");
    assert_eq!(error("a/b/c"), ModuleError::NotFound(Missing::Release));
    world.respond("/m/a/b/c/versions", 401, "", b"");
    assert_eq!(error("a/b/c"), ModuleError::LoginRefused(Server::Registry(Host::Terraform)));
    world.serve("/m/a/b/c/versions", br#"{"errors": ["busy"], "modules": []}"#);
    assert!(matches!(error("a/b/c"), ModuleError::Unavailable(_, Failure::Broken(_))));
}
