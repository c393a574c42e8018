//! Where a remote module's code comes from, and how it is cached.

use serde_json::{Value, json};

use crate::support::{
    Sandbox, calls, engines, module, needs,
    registry::{Registry, zip},
    repository::Repository,
    requires,
    server::Response,
};

const VERSIONS: [&str; 7] = ["1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.4.0", "1.5.0", "1.6.0"];

/// Each release of `acme/net/demo` pins `acme/demo` to its own version.
fn published(sandbox: &Sandbox) -> Registry {
    let registry = Registry::public(sandbox);
    for version in VERSIONS {
        registry.publish_module("acme/net/demo", version, &[("main.tf", &needs("acme/demo", version))]);
    }
    registry.list("acme/demo", &VERSIONS);
    registry
}

/// The constraint that each root has on each provider, which tells what code was read.
#[track_caller]
fn pins(sandbox: &Sandbox, args: &str) -> Vec<Value> {
    let run = sandbox.run(&format!("check --format json {args}")).exits(0);
    run.list("providers").iter().map(|row| row["constraint"].clone()).collect()
}

fn module_requests(registry: &Registry) -> Vec<String> {
    registry.take_paths().into_iter().filter(|path| path.contains("acme/net/demo")).collect()
}

#[test]
fn a_source_is_fetched_once_for_all_roots_and_only_a_range_is_asked_for_again() {
    let sandbox = Sandbox::new();
    let registry = published(&sandbox);
    let write_roots = |versions: [&str; 3]| {
        for (index, version) in versions.iter().cycle().take(9).enumerate() {
            sandbox.write(&format!("r{index}/main.tf"), module("net", "acme/net/demo", version));
        }
    };
    write_roots(["", "~> 1.0", "1.6.0"]);
    assert_eq!(pins(&sandbox, ""), ["1.6.0"; 9]);
    let list = "/v1/modules/acme/net/demo/versions";
    let first = ["/files/acme/net/demo/1.6.0.zip", "/v1/modules/acme/net/demo/1.6.0/download", list];
    assert_eq!(module_requests(&registry), first);
    pins(&sandbox, "");
    assert_eq!(module_requests(&registry), [list]);
    assert_eq!(pins(&sandbox, "--offline"), ["1.6.0"; 9]);
    write_roots(["1.6.0"; 3]);
    pins(&sandbox, "");
    assert!(module_requests(&registry).is_empty());
}

#[test]
fn a_tag_that_moves_is_followed_online_and_a_commit_needs_its_repository_once() {
    let sandbox = Sandbox::new();
    let _registry = published(&sandbox);
    let repository = Repository::new(&sandbox, "net");
    let commit = repository.release(&sandbox, "v1", &[("main.tf", &needs("acme/demo", "1.0.0"))]);
    for (root, reference) in [("commit", &*commit), ("tag", "v1")] {
        let source = format!("{}?ref={reference}", repository.source());
        sandbox.write(&format!("{root}/main.tf"), module("net", &source, ""));
    }
    assert_eq!(pins(&sandbox, ""), ["1.0.0", "1.0.0"]);
    repository.release(&sandbox, "v1", &[("main.tf", &needs("acme/demo", "1.1.0"))]);
    assert_eq!(pins(&sandbox, "--offline"), ["1.0.0", "1.0.0"]);
    assert_eq!(pins(&sandbox, ""), ["1.0.0", "1.1.0"]);
    sandbox.remove("../repositories");
    assert_eq!(pins(&sandbox, "commit --fail-on error"), ["1.0.0"]);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_copy_from_init_is_used_only_while_its_record_matches_the_call() {
    for engine in [engines::TERRAFORM, engines::TOFU] {
        let mut sandbox = Sandbox::with(&[("main.tf", &module("net", "acme/net/demo", "1.1.0"))]);
        sandbox.use_engine(engine);
        let registry = published(&sandbox);
        registry.publish_module("acme/other/demo", "1.1.0", &[("main.tf", &needs("acme/demo", "1.3.0"))]);
        sandbox.shell("$ENGINE get").exits(0);
        let copy = sandbox.snapshot_of(".terraform");
        for (source, version, expected) in [
            ("acme/net/demo", "~> 1.0", "1.1.0"),
            ("acme/net/demo", ">= 1.2", "1.6.0"),
            ("acme/other/demo", "1.1.0", "1.3.0"),
        ] {
            sandbox.write("main.tf", module("net", source, version));
            assert_eq!(pins(&sandbox, ""), [expected], "{engine} {source} {version}");
        }
        sandbox.run("check --fetch-modules=false --fail-on warning").exits(1).says("module-not-downloaded");
        assert!(sandbox.snapshot_of(".terraform") == copy);
    }
}

#[test]
fn a_source_that_only_the_engine_fetches_is_read_from_its_copy() {
    let source = "s3::https://bucket.example.com/net.zip";
    let manifest = json!({"Modules": [{"Key": "net", "Source": source, "Dir": ".terraform/modules/net"}]});
    let sandbox = Sandbox::with(&[
        ("main.tf", &module("net", source, "")),
        (".terraform/modules/modules.json", &manifest.to_string()),
        (".terraform/modules/net/main.tf", &needs("acme/demo", "1.0.0")),
    ]);
    assert_eq!(pins(&sandbox, "--offline"), ["1.0.0"]);
    sandbox.write("main.tf", module("net", &source.replace("net.zip", "net-2.zip"), ""));
    assert!(pins(&sandbox, "--offline").is_empty());
}

const COMPUTED: &str = r#"
variable "release" {
  default = "1.0.0"
}
locals {
  name = lower("NET")
}
module "net" {
  source  = "acme/${local.name}/demo"
  version = var.release
}
"#;

#[test]
fn a_computed_source_takes_its_variables_in_the_engines_order() {
    let mut sandbox = Sandbox::with(&[("app/main.tf", COMPUTED)]);
    let _registry = published(&sandbox);
    assert_eq!(pins(&sandbox, ""), ["1.0.0"]);
    sandbox.set("TF_VAR_release", "1.1.0");
    assert_eq!(pins(&sandbox, ""), ["1.1.0"]);
    sandbox.write("app/terraform.tfvars", "\u{feff}release = \"1.2.0\"\r\n");
    assert_eq!(pins(&sandbox, ""), ["1.2.0"]);
    sandbox.write("app/a.auto.tfvars.json", r#"{"release": "1.3.0"}"#);
    assert_eq!(pins(&sandbox, ""), ["1.3.0"]);
    sandbox.write("prod.tfvars", "release = \"1.4.0\"\n");
    assert_eq!(pins(&sandbox, "--var-file prod.tfvars"), ["1.4.0"]);
    assert_eq!(pins(&sandbox, "--var release=1.5.0 --var-file prod.tfvars"), ["1.5.0"]);
}

#[test]
fn variables_reach_computed_sources_in_every_command() {
    let sandbox = Sandbox::with(&[
        ("main.tf", &COMPUTED.replace("default = \"1.0.0\"", "")),
        ("prod.tfvars", "release = \"1.4.0\"\n"),
    ]);
    let registry = published(&sandbox);
    registry.publish("acme/demo", "1.4.0");
    let mirror = ["mirror build ../mirror", "mirror verify ../mirror ."];
    for command in ["scan", "check", "upgrade", "state plan", "lock", "bump"].into_iter().chain(mirror) {
        let is_read = |args: &str| {
            let rules = sandbox.run(&format!("{command} --format json {args}")).exits(0).rules();
            !rules.contains(&"module-not-downloaded".to_owned())
        };
        assert_eq!(
            ["--var-file prod.tfvars", "--var release=1.4.0", ""].map(is_read),
            [true, true, false],
            "{command}"
        );
    }
}

#[test]
fn a_variable_file_that_cannot_be_read_is_never_passed_over_for_the_default() {
    let sandbox = Sandbox::with(&[("main.tf", COMPUTED), ("terraform.tfvars", "release = \"1.4.0\n")]);
    let _registry = published(&sandbox);
    let scan = sandbox.run("scan --format json").says("terraform.tfvars");
    assert_eq!(scan.list("roots")[0]["complete"], false);
    sandbox.remove("terraform.tfvars");
    sandbox.run("scan --var-file absent.tfvars").says("absent.tfvars").never_says("1.0.0");
}

#[test]
fn each_root_gives_a_shared_child_its_own_source() {
    let root = |version: &str| format!("module \"child\" {{\n  source = \"../child\"\n  release = \"{version}\"\n}}\n");
    let sandbox = Sandbox::with(&[
        ("a/main.tf", &root("1.1.0")),
        ("b/main.tf", &root("1.2.0")),
        ("c/main.tf", &calls("../child")),
        ("child/main.tf", COMPUTED),
    ]);
    let _registry = published(&sandbox);
    assert_eq!(pins(&sandbox, ""), ["1.1.0", "1.2.0", "1.0.0"]);
    let calls = sandbox.run("scan --format json").exits(0).list("calls");
    let resolved = calls.iter().filter(|call| call["name"] == "net").map(|call| json!([call["root"], call["version"]]));
    assert_eq!(Value::from_iter(resolved), json!([["a", "1.1.0"], ["b", "1.2.0"], ["c", "1.0.0"]]));
}

#[test]
fn a_private_registry_is_discovered_and_given_its_token() {
    let mut sandbox = Sandbox::new();
    let registry = Registry::private(&mut sandbox);
    let host = format!("127.0.0.1:{}", registry.server.port);
    let services = format!("\"modules.v1\" = \"{}/v1/modules/\"", registry.server.url());
    sandbox.write("../home/.terraformrc", format!("host \"{host}\" {{\n  services = {{ {services} }}\n}}\n"));
    sandbox.append("../home/.terraformrc", &format!("credentials \"{host}\" {{\n  token = \"hunter2\"\n}}\n"));
    sandbox.write("main.tf", module("net", &format!("{host}/acme/net/demo//sub"), ""));
    registry.publish_module("acme/net/demo", "1.0.0", &[("sub/main.tf", "")]);
    let run = sandbox.run("scan --format json").exits(0).never_says("hunter2");
    assert_eq!(run.list("roots")[0]["complete"], true, "{run:?}");
    let with_token = registry
        .server
        .take_requests()
        .into_iter()
        .filter(|request| request.headers.get("authorization").is_some_and(|login| login == "Bearer hunter2"));
    let expected = ["/v1/modules/acme/net/demo/versions", "/v1/modules/acme/net/demo/1.0.0/download"];
    assert_eq!(with_token.map(|request| request.path).collect::<Vec<_>>(), expected);
}

#[test]
fn a_token_in_a_url_reaches_no_output_file_name_or_cache_entry() {
    let sandbox = Sandbox::new();
    let registry = published(&sandbox);
    let url = registry.server.url().replace("://", "://me:hunter2@");
    let code = needs("acme/demo", "9.0.0");
    registry.respond("/net.zip?sig=hunter2", [Response::bytes(zip(&[("main.tf", code.as_bytes())]))]);
    let sources = [format!("{url}/net.zip?sig=hunter2"), format!("{url}/absent.zip"), format!("git::{url}/absent.git")];
    for (index, source) in sources.iter().enumerate() {
        sandbox.write(&format!("r{index}/main.tf"), module("net", source, ""));
        sandbox.write(&format!("r{index}/versions.tf"), needs("acme/demo", ""));
    }
    let formats = ["json", "sarif", "github", "markdown"].map(|format| format!("check --format {format}"));
    let others = ["check -v", "scan -v", "scan --format json", "upgrade", "lock", "bump", "mirror build ../mirror"];
    for command in formats.iter().map(String::as_str).chain(others) {
        sandbox.run(command).says("net.zip").never_says("hunter2");
    }
    for (name, bytes) in sandbox.snapshot_of("../home/.cache") {
        assert!(!format!("{name} {}", String::from_utf8_lossy(&bytes)).contains("hunter2"), "{name}");
    }
}

#[test]
fn a_diff_keeps_clear_of_a_token_beside_the_change_and_masks_one_on_the_same_line() {
    let source = "git::https://me:hunter2@example.com/net.git";
    let sandbox = Sandbox::with(&[(
        "main.tf",
        &(requires("aws = \"1.0.0\"") + &format!("module \"n\" {{ source = \"{source}\" }}\n")),
    )]);
    sandbox
        .shell("$PROVUP upgrade --offline --dry-run >../patch; git apply ../patch; cat ../patch")
        .exits(0)
        .never_says("hunter2");
    assert!(sandbox.read("main.tf").contains("hashicorp/aws"));

    sandbox.remove("main.tf");
    let code = json!({"module": {"n": {"source": source}}, "terraform": {"required_providers": {"aws": "1.0.0"}}});
    sandbox.write("main.tf.json", code.to_string());
    sandbox.run("upgrade --offline --dry-run").exits(0).says("hashicorp/aws").never_says("hunter2");
}

#[test]
fn a_cache_inside_the_tree_is_not_taken_for_the_users_code() {
    let sandbox = Sandbox::with(&[("main.tf", &module("net", "acme/net/demo", "1.0.0"))]);
    let _registry = published(&sandbox);
    for _ in 0..2 {
        assert_eq!(pins(&sandbox, "--cache-dir cache"), ["1.0.0"]);
    }
    let run = sandbox.run("bump --cache-dir cache --format json").exits(0);
    assert!(run.list("changed").is_empty());
}

#[test]
fn git_has_the_settings_of_a_clone_below_the_root() {
    let mut sandbox = Sandbox::new();
    sandbox.set("GIT_ALLOW_PROTOCOL", "file");
    let mut settings = String::new();
    for (name, version, condition) in [
        ("work", "1.0.0", format!("gitdir:{}/", sandbox.path("work").display())),
        ("team", "1.1.0", "hasconfig:remote.*.url:https://git.example.test/team*".to_owned()),
    ] {
        let repository = Repository::new(&sandbox, name);
        repository.release(&sandbox, "v1", &[("main.tf", &needs("acme/demo", version))]);
        let url = repository.source().replace("git::", "");
        sandbox.write(
            &format!("../home/{name}"),
            format!("[url \"{url}\"]\ninsteadOf = https://git.example.test/{name}\n"),
        );
        settings += &format!("[includeIf \"{condition}\"]\npath = {name}\n");
        sandbox.write(&format!("{name}/infra/main.tf"), calls(&format!("git::https://git.example.test/{name}?ref=v1")));
    }
    sandbox.write("../home/.gitconfig", settings);
    let _registry = published(&sandbox);
    let before = sandbox.snapshot();
    assert_eq!(pins(&sandbox, ""), ["1.1.0", "1.0.0"]);
    assert_eq!(sandbox.snapshot(), before);
    sandbox.shell("mv work play; $PROVUP check play").says("module-not-downloaded");
}

#[test]
fn the_short_form_of_ssh_keeps_its_percent_signs() {
    let sandbox = Sandbox::with(&[("main.tf", &calls("git@ssh.example.test:My%20Team?ref=v1"))]);
    Repository::new(&sandbox, "My%20Team").release(&sandbox, "v1", &[("main.tf", &needs("acme/demo", "1.0.0"))]);
    let top = sandbox.path("../repositories").display().to_string();
    sandbox.write_program(
        "../ssh",
        format!("#!/bin/sh\nfor last; do :; done\neval \"$(echo \"$last\" | sed \"s|'/|'{top}/|\")\"\n"),
    );
    // The command is set for this directory only.
    sandbox.write("../home/work", format!("[core]\nsshCommand = {}\n", sandbox.path("../ssh").display()));
    let settings =
        format!("[core]\nsshCommand = false\n[includeIf \"gitdir:{}\"]\npath = work\n", sandbox.path("").display());
    sandbox.write("../home/.gitconfig", settings);
    let _registry = published(&sandbox);
    assert_eq!(pins(&sandbox, ""), ["1.0.0"]);
}

#[test]
fn a_scheme_that_needs_a_helper_is_read_from_a_copy_or_fetched_once_git_allows_it() {
    for source in ["git::codecommit://dev@net?ref=v1", "git::codecommit::eu-west-1://net?ref=v1"] {
        let mut sandbox = Sandbox::with(&[("main.tf", &module("m", source, ""))]);
        Repository::new(&sandbox, "net").release(&sandbox, "v1", &[("main.tf", &needs("acme/demo", "1.0.0"))]);
        let repository = sandbox.path("../repositories/net").display().to_string();
        let helper = format!(
            "#!/bin/sh\ntouch ~/ran\nread _; printf 'connect\\n\\n'; read _; echo\nexec git upload-pack {repository}\n"
        );
        sandbox.write_program("../bin/git-remote-codecommit", helper);
        sandbox.set("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", sandbox.path("../bin").display()));
        let _registry = published(&sandbox);
        sandbox.run("check").says("`git config --global protocol.codecommit.allow always`");
        assert!(!sandbox.exists("../home/ran"));

        let manifest = json!({"Modules": [{"Key": "m", "Source": source, "Dir": ".terraform/modules/m"}]});
        sandbox.write(".terraform/modules/modules.json", manifest.to_string());
        sandbox.write(".terraform/modules/m/main.tf", needs("acme/demo", "1.1.0"));
        assert_eq!(pins(&sandbox, ""), ["1.1.0"]);

        sandbox.shell("rm -r .terraform; git config --global protocol.codecommit.allow always").exits(0);
        assert_eq!(pins(&sandbox, ""), ["1.0.0"]);
    }
}
