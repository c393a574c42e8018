//! `outdated-module`.

use sha2::{Digest, Sha256};

use super::{NET, estate, release};
use crate::support::{module, repository::Repository, server::Response};

const ON: &str = "[rules]\noutdated-module = \"warning\"\n";

#[test]
fn it_is_off_until_it_is_asked_for_and_fetches_no_other_release() {
    let (sandbox, registry) = estate(&[]);
    release(&registry, NET, "1.0.0 2.0.0 2.1.0 3.0.0-rc1", "");
    let repository = Repository::new(&sandbox, "dns");
    ["v1.0.0", "v1.1.0"].iter().for_each(|tag| drop(repository.release(&sandbox, tag, &[("main.tf", "")])));
    let git = |name| module(name, &format!("{}?ref={}", repository.source(), name.replace('_', ".")), "");
    let calls = [module("a", NET, "1.0.0"), module("b", NET, "~> 2.0"), git("v1_0_0"), git("v1_1_0"), git("main")];
    sandbox.write("main.tf", calls.concat() + "# provup:ignore outdated-module\n" + &module("c", NET, "1.0.0"));
    assert_eq!(sandbox.run("check --format json").exits(0).findings(), [""; 0]);

    sandbox.write("provup.toml", ON);
    sandbox.run("check --offline").exits(0).says("outdated-module");
    registry.take_paths();
    for args in ["", "--offline"] {
        let run = sandbox.run(&format!("check --format json {args}")).exits(0);
        assert_eq!(run.findings(), ["outdated-module main.tf:2", "outdated-module main.tf:10"]);
        run.says("acme/net/aws is at 1.0.0, and the newest release is 2.1.0").says("bump --modules --major");
    }
    assert_eq!(registry.take_downloads(), 0);

    registry.respond("/v1/modules/acme/net/aws/versions", [Response::bytes(&b"<html>"[..])]);
    sandbox.run("check").exits(2).says("the check is incomplete");
}

/// Pins how the cache stores the tags of a repository.
#[test]
fn stored_tags_open() {
    let (sandbox, _registry) =
        estate(&[("provup.toml", ON), ("main.tf", &module("m", "git::https://example.com/net.git?ref=v1.0.0", ""))]);
    sandbox.write(
        &format!(
            "../home/.cache/provup/v1/_modules/answers/{:.32x}.json",
            Sha256::digest("tags https://example.com/net.git")
        ),
        r#"{"format":1,"stored":1700000000,"value":["v1.0.0","v1.3.0"]}"#,
    );
    sandbox.run("check --offline").exits(0).says("the newest release is 1.3.0");
}
