//! The sources that only Terragrunt takes.

use super::unit;
use crate::support::{Sandbox, module, needs, registry::Registry};

#[test]
fn a_git_source_may_be_a_path_from_the_unit() {
    let sandbox = Sandbox::with(&[("my repo/app/main.tf", &needs("acme/demo", "1.0.0"))]);
    let commit = "git -c user.name=test -c user.email=test@example.com commit -qm x";
    sandbox.shell(&format!("cd 'my repo'; git init -q; git add -A; {commit}; git tag v1; rm -r app")).exits(0);
    sandbox.write("my repo/live/a/terragrunt.hcl", unit("git::../..//app?ref=v1"));
    sandbox.write("terragrunt.hcl", unit("git::my repo//app?ref=v1"));
    let registry = Registry::public(&sandbox);
    registry.publish_all("acme/demo", &["1.0.0", "2.0.0"]);
    sandbox.run("lock").exits(0);
    assert_eq!([sandbox.locked("my repo/live/a"), sandbox.locked(".")], [["acme/demo 1.0.0"]; 2]);
}

#[test]
fn terragrunts_token_and_default_host_count_for_its_own_sources_alone() {
    let mut sandbox = Sandbox::with(&[("unit/terragrunt.hcl", &unit("tfr:///acme/net/demo?version=1.0.0"))]);
    let private = Registry::private(&mut sandbox);
    let public = Registry::public(&sandbox);
    let host = format!("127.0.0.1:{}", private.server.port);
    let services =
        format!("\"modules.v1\" = \"{0}/v1/modules/\", \"providers.v1\" = \"{0}/v1/providers/\"", private.server.url());
    sandbox.append("../home/.terraformrc", &format!("host \"{host}\" {{\n  services = {{ {services} }}\n}}\n"));
    let code = needs(&format!("{host}/acme/demo"), "") + &module("m", &format!("{host}/acme/called/demo"), "");
    for version in ["1.0.0", "1.1.0"] {
        private.publish_module("acme/net/demo", version, &[("main.tf", &code)]);
    }
    private.publish_module("acme/called/demo", "1.0.0", &[("main.tf", "")]);
    private.publish("acme/demo", "1.0.0");
    public.publish_module("acme/open/demo", "1.0.0", &[("main.tf", "")]);
    sandbox.write("open/terragrunt.hcl", unit("tfr://registry.terraform.io/acme/open/demo?version=1.0.0"));
    sandbox.set("TG_TF_DEFAULT_REGISTRY_HOST", &host);
    sandbox.set("TG_TF_REGISTRY_TOKEN", "s3cret");
    let logins = |registry: &Registry| {
        let requests = registry.server.take_requests().into_iter();
        let logins =
            requests.filter_map(|request| Some(format!("{} {}", request.path, request.headers.get("authorization")?)));
        let mut logins: Vec<_> = logins.collect();
        logins.sort();
        logins.dedup();
        logins
    };

    sandbox.run("bump --modules").exits(0).never_says("s3cret");
    assert!(sandbox.read("unit/terragrunt.hcl").contains("tfr:///acme/net/demo?version=1.1.0"));
    let paths = ["1.0.0/download", "1.1.0/download", "versions"];
    assert_eq!(logins(&private), paths.map(|path| format!("/v1/modules/acme/net/demo/{path} Bearer s3cret")));
    assert_eq!(logins(&public), [""; 0]);

    sandbox.append("../home/.terraformrc", &format!("credentials \"{host}\" {{\n  token = \"own\"\n}}\n"));
    sandbox.remove("../home/.cache");
    sandbox.run("scan").exits(0);
    let logins = logins(&private);
    assert!(logins.len() > 2 && logins.iter().all(|login| login.ends_with("Bearer own")), "{logins:?}");
}
