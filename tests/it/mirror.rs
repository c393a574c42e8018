//! `provup mirror build` and `provup mirror verify`.

use std::io::{Cursor, Write};

use serde_json::json;

use crate::{
    support::{
        Sandbox, calls, engines, lock, needs,
        registry::{Registry, new_key, package, sign, zip},
        requires,
        server::{Response, Server},
    },
    upgrade_plugins::MACH_O,
};

const BUILD: &str = "mirror build ../m --format json --platform linux_amd64";
const DEMO: &str = "../m/registry.terraform.io/acme/demo";

fn project() -> (Sandbox, Registry) {
    let sandbox = Sandbox::with(&[
        ("new/m.tf", &needs("acme/demo", "< 2.0")),
        ("old/m.tf", &needs("acme/demo", "")),
        ("old/.terraform.lock.hcl", &lock(&[("acme/demo", "1.0.0")])),
    ]);
    let registry = Registry::public(&sandbox);
    ["1.0.0", "1.2.0", "2.0.0"].iter().for_each(|version| registry.publish("acme/demo", version));
    (sandbox, registry)
}

fn zips(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .files_in("../m")
        .iter()
        .filter_map(|path| Some(path.split_once("terraform-provider-")?.1.strip_suffix(".zip")?.to_owned()))
        .collect()
}

#[test]
fn one_mirror_serves_every_root_and_a_second_build_downloads_nothing() {
    let (sandbox, registry) = project();
    sandbox.run(&format!("{BUILD} --dry-run")).exits(0);
    assert!(!sandbox.exists("../m"));
    sandbox.run("mirror build ../m --platform linux_amd64,darwin_arm64").exits(0).says("filesystem_mirror {");
    assert_eq!(
        zips(&sandbox),
        ["demo_1.0.0_darwin_arm64", "demo_1.0.0_linux_amd64", "demo_1.2.0_darwin_arm64", "demo_1.2.0_linux_amd64"]
    );
    assert_eq!(
        sandbox.read(&format!("{DEMO}/index.json")),
        "{\n  \"versions\": {\n    \"1.0.0\": {},\n    \"1.2.0\": {}\n  }\n}"
    );
    assert_eq!(registry.take_downloads(), 4);

    let built = sandbox.snapshot_of("../m");
    for more in ["", "--cache-dir ../empty", "--offline"] {
        assert!(
            sandbox
                .run(&format!("{BUILD} {more}"))
                .exits(0)
                .list("packages")
                .iter()
                .all(|package| package["action"] == "kept")
        );
    }
    assert!(registry.take_downloads() == 0 && sandbox.snapshot_of("../m") == built);
    sandbox.run("mirror verify ../m . --platform darwin_arm64").exits(0).says("serves 2 roots");
    assert_eq!(
        sandbox.run("mirror verify ../m new --platform linux_arm64 --format json").exits(1).findings(),
        ["mirror-incomplete new/m.tf:3"]
    );
}

#[test]
fn indexes_are_merged_and_prune_removes_only_packages() {
    let (sandbox, _registry) = project();
    sandbox.run(&format!("{BUILD} --provider acme/demo@2.0.0")).exits(0);
    assert_eq!(zips(&sandbox), ["demo_2.0.0_linux_amd64"]);
    let theirs = json!({"archives": {"plan9_386": {"url": "https://example.com/x.zip"}}, "note": "ours"});
    sandbox.write(&format!("{DEMO}/1.2.0.json"), theirs.to_string());
    let bystanders = ["../m/README", &format!("{DEMO}/notes.zip"), &format!("{DEMO}/3.0.0/linux_amd64/notes")];
    bystanders.iter().for_each(|path| sandbox.write(path, "x"));
    sandbox.write(&format!("{DEMO}/0.9.0/linux_amd64/terraform-provider-demo"), "x");
    sandbox.run(BUILD).exits(0);
    assert_eq!(zips(&sandbox).len(), 3);
    assert!(
        ["plan9_386", "ours", "linux_amd64.zip"]
            .iter()
            .all(|part| sandbox.read(&format!("{DEMO}/1.2.0.json")).contains(part))
    );

    sandbox.write("new/remote.tf", calls("acme/vpc/aws"));
    assert_eq!(sandbox.run(&format!("{BUILD} --prune")).exits(0).rules(), ["unused-option", "module-not-downloaded"]);
    assert_eq!(zips(&sandbox).len(), 3);
    sandbox.write("new/remote.tf", "");
    sandbox.run(&format!("{BUILD} --prune")).exits(0);
    assert_eq!(zips(&sandbox), ["demo_1.0.0_linux_amd64", "demo_1.2.0_linux_amd64"]);
    assert!(
        !sandbox.read(&format!("{DEMO}/index.json")).contains("\"2.0.0")
            && !sandbox.exists(&format!("{DEMO}/2.0.0.json"))
    );
    assert!(!sandbox.exists(&format!("{DEMO}/0.9.0")) && bystanders.iter().all(|path| sandbox.exists(path)));
}

fn linked_zip() -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.add_symlink("terraform-provider-demo", "/etc/passwd", zip::write::SimpleFileOptions::default()).unwrap();
    zip.finish().unwrap().into_inner()
}

/// A zip of 1,000 zeros whose directory says that they are `size` bytes.
fn lying_zip(size: u32) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("terraform-provider-demo", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(&[0; 1000]).unwrap();
    let mut bytes = zip.finish().unwrap().into_inner();
    let entry = memchr::memmem::find(&bytes, b"PK\x01\x02").unwrap();
    bytes[entry + 24..entry + 28].copy_from_slice(&size.to_le_bytes());
    bytes
}

#[test]
fn a_bad_package_is_a_clear_error_and_leaves_the_mirror_as_it_was() {
    let (files, metadata) = ("/files/acme/demo/3.0.0", "/v1/providers/acme/demo/3.0.0/download/linux/amd64");
    let good = || package("acme/demo", "3.0.0", "linux_amd64");
    let only = |registry: &Registry, zip| {
        registry.publish_zips("acme/demo", "3.0.0", &[("linux_amd64", zip), ("darwin_arm64", good())])
    };
    let serve = |registry: &Registry, name, response| registry.respond(&format!("{files}/{name}"), [response]);
    type Spoil<'a> = &'a dyn Fn(&Registry);
    let faults: [(Spoil, &str); 13] = [
        (
            &|r| serve(r, "linux_amd64.zip", Response::bytes(package("evil/demo", "3.0.0", ""))),
            "its checksum is not the one",
        ),
        (&|r| serve(r, "linux_amd64.zip", Response::bytes(good()).cut()), "cut off"),
        (&|r| serve(r, "SUMS.sig", Response::bytes(sign(&new_key(2), b"other"))), "does not verify"),
        (
            &|r| serve(r, "SUMS.sig", Response::bytes(&b"-----BEGIN PGP SIGNATURE-----"[..])),
            "not a binary OpenPGP signature",
        ),
        (&|r| serve(r, "SUMS", Response::bytes(&b"changed"[..])), "does not verify"),
        (&|r| r.edit(metadata, |reply| reply["signing_keys"] = json!({"gpg_public_keys": []})), "does not verify"),
        (&|r| r.edit(metadata, |reply| reply["shasum"] = json!("0".repeat(64))), "does not have the checksum"),
        (&|r| r.edit(metadata, |reply| reply["filename"] = json!("../../x.zip")), "holds a path"),
        (&|r| r.respond(metadata, [Response::status(404)]), "that platform is not published"),
        (&|r| only(r, zip(&[("terraform-provider-demo", b"x"), ("../../x", b"x")])), "climbs out"),
        (&|r| only(r, linked_zip()), "is a link"),
        (&|r| only(r, lying_zip(3 << 30)), "limit of 2 GiB"),
        (&|r| only(r, lying_zip(10)), "was refused"),
    ];
    for (spoil, words) in faults {
        let (sandbox, registry) = project();
        sandbox.run(BUILD).exits(0);
        let before = sandbox.snapshot_of("../m");
        registry.publish("acme/demo", "3.0.0");
        spoil(&registry);
        for layout in ["packed", "unpacked"] {
            sandbox
                .run(&format!("{BUILD} --platform darwin_arm64 --provider acme/demo --prune --layout {layout}"))
                .exits(1)
                .says(words);
        }
        assert!(sandbox.snapshot_of("../m") == before, "{words}");
        assert!(!sandbox.files_in("../home").iter().any(|path| path.contains("3.0.0/linux_amd64")), "{words}");
    }
}

#[test]
fn a_token_never_goes_with_a_download() {
    let (mut sandbox, registry) = project();
    sandbox.set("TF_TOKEN_registry_terraform_io", "s3cret");
    sandbox.run(BUILD).exits(0).never_says("s3cret");
    let requests = registry.server.take_requests();
    assert!(requests.iter().any(|request| request.path.ends_with(".zip")));
    requests.iter().for_each(|request| {
        assert_eq!(request.headers.contains_key("authorization"), request.path.starts_with("/v1/"), "{}", request.path)
    });
}

#[test]
fn local_plugins_become_reproducible_zips() {
    let sandbox = Sandbox::with(&[
        (
            "m.tf",
            &requires(
                "a = { source = \"corp.example/x/a\" }\nb = { source = \"corp.example/x/b\", version = \"2.0.0\" }",
            ),
        ),
        ("terraform.d/plugins/linux_amd64/terraform-provider-a_v1.0.0", "a"),
        ("../builds/linux_amd64/terraform-provider-b", "b"),
    ]);
    sandbox.write("../c", MACH_O);
    let command = format!("{BUILD} --plugin-dir ../builds --plugin corp.example/x/c@3.0.0=../c");
    assert!(sandbox.run(&command).exits(0).findings().is_empty());
    assert_eq!(zips(&sandbox), ["a_1.0.0_linux_amd64", "b_2.0.0_linux_amd64", "c_3.0.0_darwin_arm64"]);
    let first = sandbox.snapshot_of("../m");
    sandbox.shell("rm -r ../m; touch -t 200101010101 ../c; chmod 700 ../c").exits(0);
    sandbox.run(&command).exits(0);
    assert!(sandbox.snapshot_of("../m") == first);
    sandbox.run("mirror verify ../m . --platform linux_amd64").exits(0);

    sandbox.write("../builds/linux_amd64/terraform-provider-b", "rebuilt");
    sandbox.run(&command).exits(1).says("a different package of this version");
    sandbox.write("../builds/linux_amd64/terraform-provider-b", MACH_O);
    sandbox.run(&command).exits(1).says("header says darwin_arm64");
    sandbox.run(&format!("{BUILD} --plugin corp.example/x/c=../c")).exits(1).says("no version");
    assert!(sandbox.snapshot_of("../m") == first);
}

#[test]
fn packages_come_from_other_mirrors_with_no_registry() {
    let (mut sandbox, registry) = project();
    sandbox.run("mirror build ../first --platform linux_amd64").exits(0);
    drop(registry);
    let server = Server::files(sandbox.path("../first"));
    sandbox.write("../trusted.pem", server.certificate.as_ref().unwrap());
    sandbox.set("SSL_CERT_FILE", sandbox.path("../trusted.pem"));
    let block = |method: String| format!("provider_installation {{\n  {method}\n}}\n");
    for (config, args) in [
        (String::new(), "--from ../first"),
        (block(format!("filesystem_mirror {{ path = {:?} }}", sandbox.path("../first"))), ""),
        (block(format!("network_mirror {{ url = \"{}/\" }}", server.url())), ""),
    ] {
        sandbox.write("../home/.terraformrc", config);
        sandbox.shell("rm -rf ../m ../home/.cache").exits(0);
        assert!(sandbox.run(&format!("{BUILD} {args}")).exits(0).findings().is_empty());
        assert!(sandbox.snapshot_of("../m") == sandbox.snapshot_of("../first"));
    }
}

#[test]
fn verify_finds_each_kind_of_damage_and_a_rebuild_fixes_what_it_can() {
    let zip = "terraform-provider-demo_1.2.0_linux_amd64.zip";
    for (layout, damage, words, is_fixed) in [
        ("packed", format!("printf x > {zip}"), "not a sound zip", true),
        ("packed", format!("cp *1.0.0*.zip {zip}"), "matches none of its hashes", true),
        ("packed", format!("rm {zip}"), "which is missing", true),
        ("packed", "echo { > index.json".to_owned(), "index cannot be read", true),
        ("packed", "rm 1.2.0.json".to_owned(), "index cannot be read", true),
        ("packed", format!("cp {zip} terraform-provider-demo_1.3.0_linux_amd64.zip"), "no index lists", true),
        ("packed", format!("cp {zip} terraform-provider-demo_v1.3.0_linux_amd64.zip"), "its name is not", false),
        ("unpacked", "chmod -x 1.2.0/*/terraform*".to_owned(), "not executable", true),
        ("unpacked", "rm 1.2.0/*/terraform*".to_owned(), "has no terraform-provider-demo", true),
        ("unpacked", "cp -r 1.2.0 v1.3.0".to_owned(), "is not a VERSION/OS_ARCH", false),
        ("unpacked", "ln -s 1.2.0 1.3.0".to_owned(), "is a link", false),
    ] {
        let (sandbox, _registry) = project();
        sandbox.run(&format!("{BUILD} --layout {layout}")).exits(0);
        sandbox.run("mirror verify ../m").exits(0);
        sandbox.shell(&format!("cd {DEMO}; {damage}")).exits(0);
        sandbox.run("mirror verify ../m").exits(1).says(words);
        sandbox.run(&format!("{BUILD} --layout {layout}")).exits(0);
        sandbox.run("mirror verify ../m").exits(if is_fixed { 0 } else { 1 });
    }
}

fn installs_from_every_kind_of_mirror(engine: &str) {
    let code = requires("null = { source = \"acme/null\" }\nrandom = { source = \"corp.example/acme/random\" }");
    let mut sandbox = Sandbox::with(&[
        ("m.tf", &code),
        ("r.tf", "resource \"null_resource\" \"x\" {}\nresource \"random_pet\" \"x\" {}\n"),
    ]);
    sandbox.use_engine(engine);
    sandbox.write("../builds/terraform-provider-random_v2.3.0_x4", engines::random_plugin());
    let registry = Registry::public(&sandbox);
    registry.publish_plugin("acme/null", "2.1.2", &engines::null_plugin());
    let build = |layout| {
        let run = sandbox.run(&format!("mirror build ../{layout} --layout {layout} --plugin-dir ../builds")).exits(0);
        run.out[run.out.find("provider_installation {").unwrap()..].to_owned()
    };
    let (packed, unpacked) = (build("packed"), build("unpacked"));
    sandbox.run("lock --plugin-dir ../builds").exits(0);
    drop(registry);

    let server = Server::files(sandbox.path("../packed"));
    sandbox.write("../trusted.pem", server.certificate.as_ref().unwrap());
    sandbox.set("SSL_CERT_FILE", sandbox.path("../trusted.pem"));
    for config in [
        packed,
        unpacked,
        format!("provider_installation {{\n  network_mirror {{ url = \"{}/\" }}\n}}\n", server.url()),
    ] {
        sandbox.write("../home/.terraformrc", config);
        let readonly = if engine == engines::FIRST { "" } else { "-lockfile=readonly" };
        sandbox
            .shell(&format!("rm -rf .terraform; $ENGINE init {readonly}; $ENGINE plan -no-color"))
            .exits(0)
            .says("2 to add");
    }
    assert!(server.take_requests().iter().any(|request| request.path.ends_with(".zip")));
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn terraform_0_13_installs_from_our_mirrors() {
    installs_from_every_kind_of_mirror(engines::FIRST);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn terraform_1_installs_from_our_mirrors() {
    installs_from_every_kind_of_mirror(engines::TERRAFORM);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn opentofu_installs_from_our_mirrors() {
    installs_from_every_kind_of_mirror(engines::TOFU);
}

#[test]
fn a_copy_that_its_mirror_contradicts_is_neither_passed_nor_taken() {
    let (sandbox, _registry) = project();
    sandbox.shell(&format!("$PROVUP {BUILD}; $PROVUP {BUILD} --layout unpacked; $PROVUP mirror verify ../m")).exits(0);
    sandbox.write(&format!("{DEMO}/1.2.0/linux_amd64/terraform-provider-demo_v1.2.0"), "changed");
    sandbox.run("mirror verify ../m").exits(1).says("the unpacked copy beside it differ");
    sandbox
        .shell(&format!("cd {DEMO}; rm -r 1.2.0; cp *1.0.0*.zip terraform-provider-demo_1.2.0_linux_amd64.zip"))
        .exits(0);
    sandbox.run("lock new --from ../m --platform linux_amd64").exits(1).says("none of those in its mirror's index");
}
