//! What only a plan can tell is said once for each root.

use super::cloud::{RECIPE_2, with_recipes, world};
use crate::support::{calls, needs};

#[test]
fn values_that_were_the_clouds_give_each_root_one_note_and_fail_no_run() {
    let servers = "resource \"cloud_server\" \"a\" {}\nresource \"cloud_server\" \"b\" {}\n".to_owned();
    let root = needs("acme/cloud", "~> 1.0") + &calls("../child");
    let (sandbox, _registry) = with_recipes(&[
        ("a/main.tf", &root),
        ("b/main.tf", &root),
        ("child/main.tf", &(servers + &needs("acme/cloud", ""))),
    ]);
    let row = "[[default]]\nin = 'cloud_server'\npath = 'label'\ncomputed = true\nnow = 'none'\n";
    sandbox.write("recipes/acme/cloud/2.toml", format!("{RECIPE_2}{row}"));

    let findings = sandbox.run("impact --fail-on warning --format json").exits(0).list("findings");
    assert_eq!(findings.len(), 2);
    for (finding, path) in findings.iter().zip(["a/main.tf", "b/main.tf"]) {
        assert_eq!([&finding["rule"], &finding["severity"], &finding["path"]], ["needs-plan", "note", path]);
        assert_eq!(finding["details"].as_array().unwrap().len(), 2);
    }
    sandbox.run("impact").says("a leaves out 2 arguments").says("--verify").never_says("cloud_server.label");
    sandbox.run("impact -v").says("child/main.tf:2: `cloud_server.label` has a new default");
    sandbox.run("impact --format github").says("::notice file=a/main.tf");
    sandbox.run("bump --major --fix").exits(0).says("note[needs-plan]");
}

#[test]
fn a_major_version_without_recipes_is_said_not_to_be_checked() {
    let (sandbox, _registry) = world(&[("main.tf", &needs("acme/cloud", "~> 1.0"))]);
    sandbox.run("impact").exits(0).says("warning[not-checked]: there are no recipes for acme/cloud 2");
    sandbox.run("impact --fail-on warning").exits(1);
    sandbox.run("impact --from 1.0.0 --to 1.4.0 --fail-on warning").exits(0);
    sandbox.write("provup.toml", "recipes = [\"recipes\"]\n");
    sandbox.write("recipes/acme/cloud/2.toml", RECIPE_2);
    sandbox.run("impact --to 2.x --fail-on warning").exits(0);
    sandbox.run("bump --major --fix").exits(0).says("no recipes for acme/cloud 3, so changed defaults");
}
