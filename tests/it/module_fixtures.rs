//! The module registry and repositories of these tests are ones that the real engines accept.

use crate::support::{Sandbox, calls, engines, registry::Registry, repository::Repository};

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_engines_get_modules_from_the_fixtures() {
    for engine in [engines::TERRAFORM, engines::TOFU] {
        let sources = ["acme/zip/demo", "acme/git/demo", "github.com/acme/net"];
        let mut sandbox = Sandbox::with(&[("m.tf", &sources.map(calls).concat())]);
        sandbox.use_engine(engine);
        let repository = Repository::new(&sandbox, "net");
        let first = repository.release(&sandbox, "v1", &[("main.tf", "# first")]);
        repository.release(&sandbox, "v2", &[("main.tf", "# second")]);
        repository.stand_in(&sandbox, "https://github.com/acme/net.git");
        let registry = Registry::public(&sandbox);
        registry.publish_module("acme/zip/demo", "1.0.0", &[("main.tf", "# zip")]);
        registry.publish_module_at("acme/git/demo", "1.0.0", &format!("{}?ref={first}", repository.source()));
        sandbox.shell("$ENGINE get >&2; cat .terraform/modules/*/main.tf").exits(0).says("# first# zip# second");
    }
}
