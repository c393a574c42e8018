//! The real engines get the same code for the same call, and their record of it is recognised.

use std::{fs, path::Path, process::Command};

use serde_json::Value;

use super::world::{World, bzip2, get, gzip, main_tf, tar, write, xz, zip};
use crate::model::{engine::Engine, module_source::ModuleSource};

fn calls(world: &World) -> Vec<String> {
    let first = world.commit(&[("main.tf", "# 1"), ("x/main.tf", "# x"), ("y/main.tf", "->../x/main.tf")]);
    world.git("tag -a -m x v1");
    world.git("tag both");
    world.commit(&[("main.tf", "# 2")]);
    world.git("branch team/next");
    world.git("branch both");
    world.commit(&[("main.tf", "# 3")]);
    let git =
        ["", "//y", "?ref=v1", "?ref=main&depth=1", "?ref=team/next", "?ref=origin/team/next", "?ref=refs/tags/v1"];
    let mut calls = git.map(|rest| world.repository() + rest).to_vec();
    calls.extend([&first, &first[..7], "both"].map(|reference| format!("{}?ref={reference}", world.repository())));
    calls.push(format!("git::{}//x", world.path("repo").display()));

    let files = [("top/main.tf", "# top"), ("top/linked/main.tf", "->../main.tf")];
    let tar = tar(&files);
    let archive = world.serve("/a.zip", &zip(&files));
    calls.extend([
        format!("{archive}//*"),
        world.serve("/a.tar.gz", &gzip(&tar)) + "//top/linked",
        world.serve("/a.tar.bz2", &bzip2(&tar)) + "//top",
        world.serve("/a.txz", &xz(&tar)) + "//./top/",
        world.serve("/blob", &zip(&files)) + "//top?z=1&archive=zip",
        world.point("/header", &format!("{archive}//top")),
        world.serve("/meta", format!("<meta name=\"terraform-get\" content=\"{archive}\" />").as_bytes()) + "//top",
        format!("{}//x", world.path("repo").display()),
        format!("file://{}", world.path("repo").display()),
    ]);

    world.publish("Acme/net/aws", &["v1.0.0", "1.2.0", "1.3.0-rc1", "2.0.0", "3.0.0"]);
    world.point("/m/Acme/net/aws/2.0.0/download", &format!("{}?ref=v1", world.repository()));
    world.point("/m/Acme/net/aws/3.0.0/download", "../../../../../a.zip//top");
    let registry = ["", " ~> 1.0", " 1.0.0", "//sub 1.3.0-rc1", "//x ~> 2.0"];
    calls.extend(registry.map(|rest| format!("Acme/net/aws{rest}")));
    calls
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_engines_get_the_same_modules() {
    for (release, engine) in [
        ("terraform-0.12.31", Engine::Terraform),
        ("terraform-1.15.5", Engine::Terraform),
        ("tofu-1.11.5", Engine::Tofu),
    ] {
        let world = World::new();
        let run = world.online_as(engine);
        let program = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!(".engines/{release}/bin/{engine}"));
        for (index, call) in calls(&world).iter().enumerate() {
            let (source, version) = call.split_once(' ').unwrap_or((call, ""));
            let version = if version.is_empty() { String::new() } else { format!("version = \"{version}\"") };
            let root = world.path(&format!("root{index}"));
            let code = format!("module \"m\" {{\nsource = \"{source}\"\n{version}\n}}\n");
            write(&root, &[("main.tf", &code), (".terraformrc", &world.cli_config())]);
            let mut command = Command::new(&program);
            command.arg("get").current_dir(&root).env_clear().env("HOME", &root).env("CHECKPOINT_DISABLE", "1");
            let output = command.env("PATH", "/usr/local/bin:/usr/bin:/bin").output().unwrap();
            assert!(output.status.success(), "{release} {call}: {}", String::from_utf8_lossy(&output.stderr));

            let manifest = fs::read(root.join(".terraform/modules/modules.json")).unwrap();
            let manifest: Value = serde_json::from_slice(&manifest).unwrap();
            let record = manifest["Modules"].as_array().unwrap().iter().find(|record| record["Key"] == "m").unwrap();
            let theirs = fs::read_to_string(root.join(record["Dir"].as_str().unwrap()).join("main.tf")).unwrap();
            assert_eq!(main_tf(&run, call), theirs, "{release} {call}");
            let version = get(&run, call).unwrap().version.map(|version| version.to_string());
            assert_eq!(version.as_deref(), record["Version"].as_str(), "{release} {call}");
            let source = ModuleSource::parse(source, engine).unwrap();
            assert!(source.is_recorded_as(record["Source"].as_str().unwrap(), engine), "{release} {record}");
        }
    }
}
