//! One download and one unpacked copy of a provider serve the `init` of every root.

use std::{collections::BTreeSet, os::unix::fs::MetadataExt};

use crate::support::{LOCK, Sandbox, engines, needs, registry::Registry};

const ROOTS: [&str; 3] = ["a", "b", "c"];

/// Three roots with empty states and no lock files.
fn roots(engine: &str) -> (Sandbox, Registry) {
    let mut sandbox = Sandbox::new();
    for root in ROOTS {
        sandbox.write(
            &format!("{root}/main.tf"),
            needs("hashicorp/random", "~> 2.3.0") + "terraform {\n  backend \"local\" {}\n}\n",
        );
    }
    sandbox.use_engine(engine);
    let registry = Registry::public(&sandbox);
    for version in ["2.3.0", "2.4.0"] {
        registry.publish_plugin("hashicorp/random", version, &engines::random_plugin());
    }
    (sandbox, registry)
}

/// How many files hold the plugin of that version in the tree, and how many copies those are.
fn copies(sandbox: &Sandbox, version: &str) -> (usize, usize) {
    let is_plugin =
        |file: &String| file.contains(&format!("/{version}/")) && file.contains("terraform-provider-random");
    let files: Vec<_> = sandbox.files_in("").into_iter().filter(is_plugin).collect();
    let inodes: BTreeSet<_> = files.iter().map(|file| sandbox.path(file).metadata().unwrap().ino()).collect();
    (files.len(), inodes.len())
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn what_one_root_or_provup_has_downloaded_serves_the_others() {
    for engine in [engines::TERRAFORM, engines::TOFU] {
        let (sandbox, registry) = roots(engine);
        sandbox.run("verify").exits(0);
        // No lock file vouches for the package, so no root keeps it.
        assert_eq!((registry.take_downloads(), copies(&sandbox, "2.3.0")), (1, (0, 0)), "{engine}");
        assert!(ROOTS.iter().all(|root| !sandbox.exists(&format!("{root}/{LOCK}"))));

        sandbox.run("lock").exits(0);
        sandbox.run("bump --verify").exits(0);
        assert_eq!((registry.take_downloads_of("2.4.0"), copies(&sandbox, "2.4.0")), (1, (3, 1)), "{engine}");
        sandbox.remove("../home/.cache");
        sandbox.shell("cd a; $ENGINE plan; $ENGINE init -lockfile=readonly; $ENGINE plan").exits(0);
        assert_eq!(registry.take_downloads(), 0);
        assert!(!sandbox.exists("a/.terraform/provup-plugin-cache"));
        assert!(sandbox.files_in("../tmp").iter().all(|file| !file.contains("provup")));
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_lock_file_from_another_platform_is_served_and_one_with_other_hashes_is_not() {
    let (sandbox, registry) = roots(engines::TERRAFORM);
    sandbox.run("lock").exits(0);
    sandbox.shell(&format!("sed -i.old /h1:/d */{LOCK}; sed -i.old 's/zh:..../zh:0000/' c/{LOCK}")).exits(0);
    registry.take_downloads();
    let lock = sandbox.read(&format!("a/{LOCK}"));
    sandbox.run("verify a b").exits(0);
    assert_eq!((registry.take_downloads(), sandbox.read(&format!("a/{LOCK}"))), (0, lock));
    sandbox.run("verify c").exits(1).says("checksums");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs scripts/install-engines"]
fn roots_with_and_without_a_lock_file_share_a_copy_when_tmpdir_is_on_another_file_system() {
    let (mut sandbox, registry) = roots(engines::TERRAFORM);
    let in_memory = tempfile::tempdir_in("/dev/shm").unwrap();
    sandbox.set("TMPDIR", in_memory.path());
    sandbox.run("lock b c").exits(0);
    registry.take_downloads();
    sandbox.run("verify").exits(0);
    assert_eq!((registry.take_downloads(), copies(&sandbox, "2.3.0")), (0, (2, 1)));
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_users_plugin_cache_is_used() {
    let (mut sandbox, registry) = roots(engines::TERRAFORM);
    sandbox.run("lock").exits(0);
    sandbox.write("../plugins/keep", "");
    sandbox.set("TF_PLUGIN_CACHE_DIR", sandbox.path("../plugins"));
    registry.take_downloads();
    sandbox.run("verify").exits(0);
    assert_eq!(registry.take_downloads(), 0);
    let installed =
        format!("a/.terraform/providers/registry.terraform.io/hashicorp/random/2.3.0/{}", engines::platform());
    assert!(sandbox.path(&installed).read_link().unwrap().starts_with(sandbox.path("../plugins")));
}
