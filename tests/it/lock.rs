//! `provup lock`.

use crate::support::{
    Sandbox, calls, engines, lock, needs,
    registry::{PLATFORMS, Registry, package, zip},
    requires, state, uses,
};

const LOCK: &str = ".terraform.lock.hcl";
const LINUX: &str = "lock --format json --platform linux_amd64";

fn published(sandbox: &Sandbox) -> Registry {
    let registry = Registry::public(sandbox);
    ["1.0.0", "1.2.0", "2.0.0"].iter().for_each(|version| registry.publish("acme/demo", version));
    registry.publish("hashicorp/null", "3.0.0");
    registry
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn lock_files_equal_the_real_tools() {
    for engine in [engines::TERRAFORM, engines::TOFU] {
        let mut sandbox = Sandbox::with(&[
            ("m.tf", &(needs("acme/demo", "<2,>=1.0") + &calls("./child") + "resource \"null_resource\" \"x\" {}\n")),
            (
                "child/m.tf",
                &(requires("other = { source = \"Acme/Demo\", version = \"~> 1\" }")
                    + "provider \"other\" {\n  version = \"!= 1.1\"\n}\n"),
            ),
        ]);
        sandbox.use_engine(engine);
        let registry = published(&sandbox);
        let host = if engine == engines::TOFU { "registry.opentofu.org" } else { "registry.terraform.io" };
        registry.publish("acme/orphan", "1.0.0");
        sandbox.write("terraform.tfstate", state(&[&format!("{host}/acme/orphan")]));
        let platforms = |dashes: &str| PLATFORMS.map(|platform| format!("{dashes}platform={platform}")).join(" ");
        for (ours, theirs) in [("", ""), ("--offline --from ../mirror", "-fs-mirror=../mirror")] {
            sandbox.run(&format!("mirror build ../mirror {}", platforms("--"))).exits(0);
            sandbox.run(&format!("lock {} {ours}", platforms("--"))).exits(0);
            let written = sandbox.read(LOCK);
            sandbox
                .shell(&format!("rm {LOCK}; $ENGINE get; $ENGINE providers lock {} {theirs}", platforms("-")))
                .exits(0);
            assert_eq!(written, sandbox.read(LOCK), "{engine} {ours}");
            sandbox.shell(&format!("rm {LOCK}")).exits(0);
        }
    }
}

#[test]
fn each_package_is_downloaded_once_for_all_roots_and_remembered() {
    let sandbox = Sandbox::new();
    (0..5).for_each(|index| sandbox.write(&format!("r{index}/m.tf"), needs("acme/demo", "~> 1.0")));
    let registry = published(&sandbox);
    let command = format!("{LINUX} --platform darwin_arm64");
    assert_eq!(sandbox.run(&command).exits(0).list("changed").len(), 5);
    assert_eq!(registry.take_downloads(), 2);
    let written = sandbox.read(&format!("r0/{LOCK}"));
    assert_eq!((written.matches("h1:").count(), written.matches("zh:").count()), (2, 5));

    assert!(sandbox.run(&command).exits(0).list("changed").is_empty());
    sandbox.shell(&format!("rm r0/{LOCK}; find ../home/.cache -name '*.zip' -delete")).exits(0);
    sandbox.run(&format!("{command} --offline")).exits(0);
    assert_eq!((sandbox.read(&format!("r0/{LOCK}")), registry.take_downloads()), (written, 0));
    sandbox.run("lock --offline --platform linux_arm64").exits(1).says("not in the cache");
}

#[test]
fn a_locked_version_stays_unless_upgrade_is_given() {
    let sandbox = Sandbox::with(&[
        ("m.tf", &needs("acme/demo", "~> 1.0")),
        (LOCK, &lock(&[("acme/demo", "1.0.0"), ("acme/unused", "1.0.0")])),
    ]);
    let _registry = published(&sandbox);
    sandbox.run(LINUX).exits(0);
    assert!(sandbox.read(LOCK).contains("\"1.0.0\"") && !sandbox.read(LOCK).contains("unused"));

    sandbox.write("m.tf", needs("acme/demo", "~> 1.1"));
    let before = sandbox.read(LOCK);
    assert_eq!(sandbox.run(LINUX).exits(1).rules(), ["lock-stale"]);
    sandbox.run("lock --upgrade --dry-run --platform linux_amd64").exits(0).says("+  version     = \"1.2.0\"");
    assert_eq!(sandbox.read(LOCK), before);
    sandbox.run(&format!("{LINUX} --upgrade")).exits(0);
    assert!(
        sandbox.read(LOCK).contains("\"1.2.0\"")
            && before.lines().filter(|line| line.contains("h1:")).all(|hash| !sandbox.read(LOCK).contains(hash))
    );
}

#[test]
fn entries_that_a_module_not_yet_downloaded_could_need_are_kept() {
    let sandbox = Sandbox::with(&[
        ("m.tf", &(needs("acme/demo", "") + &calls("acme/vpc/aws"))),
        (LOCK, &lock(&[("acme/theirs", "1.0.0")])),
    ]);
    let _registry = published(&sandbox);
    assert_eq!(sandbox.run(LINUX).exits(0).rules(), ["module-not-downloaded"]);
    assert!(sandbox.read(LOCK).contains("acme/theirs") && sandbox.read(LOCK).contains("acme/demo"));
}

#[test]
fn a_package_that_matches_no_locked_hash_is_an_error_but_a_new_platform_is_not() {
    for keep in ["h1:", "zh:"] {
        let sandbox = Sandbox::with(&[("m.tf", &needs("acme/demo", "1.0.0"))]);
        let registry = published(&sandbox);
        sandbox.run(LINUX).exits(0);
        let is_kept = |line: &&str| !line.starts_with("    ") || line.contains(keep);
        let partial: String = sandbox.read(LOCK).split_inclusive('\n').filter(is_kept).collect();
        sandbox.write(LOCK, &partial);
        sandbox.run("lock --platform darwin_arm64").exits(0);

        sandbox.write(LOCK, &partial);
        registry.publish_zips("acme/demo", "1.0.0", &[("linux_amd64", package("evil/demo", "1.0.0", "linux_amd64"))]);
        assert_eq!(sandbox.run(LINUX).exits(1).findings(), [format!("hash-mismatch {LOCK}:4")]);
        assert_eq!(
            sandbox.run("mirror build ../m --format json --platform linux_amd64").exits(1).rules(),
            ["hash-mismatch"]
        );
        assert_eq!(sandbox.read(LOCK), partial);
    }
}

#[test]
fn a_root_that_cannot_be_locked_keeps_its_file_and_does_not_stop_the_others() {
    let sandbox = Sandbox::with(&[
        ("good/m.tf", &needs("acme/demo", "")),
        ("old/m.tf", &uses("ct")),
        ("unknown/m.tf", &needs("acme/nothing", "")),
        ("unmet/m.tf", &needs("acme/demo", "> 5")),
    ]);
    let registry = published(&sandbox);
    registry.publish("poseidon/ct", "0.6.1");
    let run = sandbox.run(LINUX).exits(1);
    assert_eq!(
        run.findings(),
        ["missing-source old/m.tf:1", "unknown-provider unknown/m.tf:3", "no-matching-release unmet/m.tf:3"]
    );
    assert_eq!(run.list("changed"), [format!("good/{LOCK}")]);
    drop(registry);
    sandbox.run("lock good --upgrade --cache-dir ../empty").exits(2).says("cannot be reached");
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_mirrored_zip_that_lists_directories_passes_its_own_lock() {
    let mut sandbox = Sandbox::with(&[("m.tf", &needs("corp.example/x/demo", ""))]);
    sandbox.use_engine(engines::TERRAFORM);
    let name =
        format!("terraform.d/plugins/corp.example/x/demo/terraform-provider-demo_1.0.0_{}.zip", engines::platform());
    sandbox.write(&name, zip(&[("terraform-provider-demo", b"x"), ("docs/", b""), ("docs/a", b"a")]));
    sandbox.shell("$PROVUP lock; terraform init -lockfile=readonly").exits(0);
}
