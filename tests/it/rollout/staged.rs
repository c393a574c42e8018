//! `bump --staged`.

use super::{demo, estate, vm};
use crate::support::{LOCK, Sandbox, calls, lock, module, needs, registry::Registry};

const STAGE: &str = "bump --provider demo --to 2.x --fix --staged dev";
const FINISH: &str = "bump --provider demo --to 2.x --fix prod";

/// `dev` and `prod` have nothing but a call of `lib`.
fn shared(constraint: &str, code: &str) -> (Sandbox, Registry) {
    let call = calls("../lib");
    estate(&[("lib/m.tf", &(demo(constraint) + code)), ("dev/m.tf", &call), ("prod/m.tf", &call)])
}

#[test]
fn a_shared_constraint_is_widened_and_a_lock_file_keeps_the_other_root() {
    for (before, staged, finished) in [
        ("~> 1.0", ">= 1.0, < 3.0", ">= 1.0, < 3.0"),
        ("~> 1.4.0", ">= 1.4.0, < 2.2.0", ">= 1.4.0, < 2.2.0"),
        ("1.4.0", ">= 1.4.0, <= 2.1.0", "2.1.0"),
        (">= 1.0, < 2.0", ">= 1.0, < 3.0", ">= 1.0, < 3.0"),
    ] {
        let (sandbox, _registry) = shared(before, &vm("size = 1"));
        sandbox.run(STAGE).exits(0).says("A lock file keeps 1 root at acme/demo 1.4.0");
        assert_eq!(sandbox.read("lib/m.tf"), demo(staged) + &vm("flavor = 1"));
        assert_eq!(sandbox.locked("prod"), ["acme/demo 1.4.0"]);
        sandbox.run(STAGE).exits(0).says("Nothing to change");
        sandbox.run("check").exits(0);

        sandbox.run(FINISH).exits(0);
        assert_eq!(sandbox.read("lib/m.tf"), demo(finished) + &vm("flavor = 1"));
        assert_eq!(sandbox.locked("prod"), ["acme/demo 2.1.0"]);
    }
}

#[test]
fn a_new_lock_file_has_every_provider_and_a_root_that_cannot_float_gets_none() {
    let (sandbox, registry) = shared("~> 1.0", "");
    registry.publish_all("acme/other", &["1.0.0"]);
    sandbox.append("prod/m.tf", &needs("acme/other", ""));
    sandbox.write("pinned/m.tf", calls("../lib") + &demo("1.0.0"));
    sandbox.write("modules/wrapper/m.tf", calls("../../lib"));
    let run = sandbox.run(&format!("{STAGE} --format json")).exits(0);
    assert_eq!(run.list("changed"), ["lib/m.tf", &format!("prod/{LOCK}")]);
    assert_eq!(sandbox.locked("prod"), ["acme/demo 1.4.0", "acme/other 1.0.0"]);
}

#[test]
fn a_fix_that_the_old_version_rejects_or_reads_otherwise_holds_the_root_back() {
    for (argument, why) in [
        ("zone = 1", "1.4.0 has no `demo_vm.region`"),
        ("memory = 2", "keeps the name and changes the value"),
        ("legacy = 1", "removes a setting"),
        ("os = \"linux\"", "whether the old version takes the new value"),
    ] {
        let (sandbox, _registry) = shared("~> 1.0", &vm(argument));
        let before = sandbox.snapshot();
        sandbox.run(STAGE).exits(1).says(why).says("--> lib/m.tf:7").says("These 2 roots move to acme/demo 2.1.0");
        assert!(sandbox.snapshot() == before, "{argument}");
    }
}

#[test]
fn a_fix_is_held_against_the_version_of_the_slowest_root() {
    let (sandbox, _registry) = shared("~> 1.0", &vm("cores = 1"));
    sandbox.write(&format!("prod/{LOCK}"), lock(&[("acme/demo", "1.0.0")]));
    sandbox.run(STAGE).exits(1).says("1.0.0 has no `demo_vm.cpus`");
    sandbox.remove(&format!("prod/{LOCK}"));
    sandbox.run(STAGE).exits(0);
    assert_eq!(sandbox.read("lib/m.tf"), demo(">= 1.4, < 3.0") + &vm("cpus = 1"));
}

#[test]
fn code_and_values_of_the_moving_root_alone_take_any_fix() {
    let (sandbox, _registry) = shared("~> 1.0", &(vm("os = var.os") + "variable \"os\" {}\n"));
    let call = "module \"lib\" {\n  source = \"../lib\"\n  os     = \"linux\"\n}\n";
    sandbox.write("dev/m.tf", call.to_owned() + &demo("") + &vm("zone = 1"));
    sandbox.write("prod/m.tf", call);
    sandbox.run(STAGE).exits(0);
    assert!(sandbox.read("dev/m.tf").contains("LINUX") && sandbox.read("dev/m.tf").contains("region"));
    assert_eq!(sandbox.read("prod/m.tf"), call);
    sandbox.run(FINISH).exits(0);
    assert!(sandbox.read("prod/m.tf").contains("LINUX"));
}

#[test]
fn a_changed_default_is_written_out_for_all_or_reported_again_for_the_root_that_stays() {
    let (sandbox, _registry) = shared("~> 1.0", "resource \"demo_disk\" \"x\" {}\nresource \"demo_bucket\" \"x\" {}\n");
    sandbox.run(STAGE).exits(1).says("it is cold now");
    assert!(sandbox.read("lib/m.tf").contains("tier = \"basic\""));
    sandbox.run("impact prod").says("it is cold now").never_says("demo_disk");
    sandbox.run(FINISH).exits(1).says("it is cold now");
}

#[test]
fn a_pin_that_terragrunt_generates_is_widened_and_narrowed_again() {
    let generate = |constraint| {
        let code = demo(constraint);
        format!(
            "generate \"v\" {{\n  path = \"v.tf\"\n  if_exists = \"overwrite\"\n  contents = <<EOF\n{code}EOF\n}}\n"
        )
    };
    let unit = "include {\n  path = \"../root.hcl\"\n}\nterraform {\n  source = \"../app\"\n}\n";
    let (sandbox, _registry) = estate(&[
        ("root.hcl", &generate("1.4.0")),
        ("app/m.tf", &vm("size = 1")),
        ("dev/terragrunt.hcl", unit),
        ("prod/terragrunt.hcl", unit),
    ]);
    sandbox.run(STAGE).exits(0);
    assert_eq!(sandbox.read("root.hcl"), generate(">= 1.4.0, <= 2.1.0"));
    assert_eq!(
        (sandbox.read("app/m.tf"), sandbox.locked("prod")),
        (vm("flavor = 1"), vec!["acme/demo 1.4.0".to_owned()])
    );
    sandbox.run(FINISH).exits(0);
    assert_eq!(sandbox.read("root.hcl"), generate("2.1.0"));
}

#[test]
fn the_lock_file_in_a_module_follows_once_no_unit_could_use_it() {
    let unit = "terraform {\n  source = \"../app\"\n}\n";
    let (sandbox, _registry) = estate(&[
        ("app/m.tf", &demo("1.4.0")),
        (&format!("app/{LOCK}"), &lock(&[("acme/demo", "1.4.0")])),
        ("dev/terragrunt.hcl", unit),
        ("prod/terragrunt.hcl", unit),
    ]);
    sandbox.run(STAGE).exits(0);
    assert_eq!(["app", "dev"].map(|dir| sandbox.locked(dir)), [["acme/demo 1.4.0"], ["acme/demo 2.1.0"]]);
    sandbox.run(FINISH).exits(0);
    assert_eq!(["app", "dev", "prod"].map(|dir| sandbox.locked(dir)), [["acme/demo 2.1.0"]; 3]);
}

#[test]
fn a_root_that_cannot_get_a_lock_file_holds_the_others_back() {
    for (extra, args, why) in [
        (String::new(), "--exclude prod", "nothing is written in an excluded directory"),
        (module("gone", "acme/gone/aws", "1.0.0"), "dev", "not all of its code was read"),
    ] {
        let (sandbox, _registry) = shared("< 2.0", "");
        sandbox.append("prod/m.tf", &extra);
        let before = sandbox.snapshot();
        sandbox.run(&format!("bump --to 2.x --staged {args} --format json")).exits(1).says(why);
        assert!(sandbox.snapshot() == before);
    }
}

#[test]
fn a_root_whose_calls_or_version_are_not_known_holds_the_others_back() {
    let computed = |source: &str| format!("variable \"m\" {{}}\nmodule \"m\" {{\n  source = \"{source}\"\n}}\n");
    let stale = lock(&[("acme/demo", "0.9.0")]);
    let unread = "prod/m.tf:3, which was not read in full";
    for (path, text, why) in [
        ("prod/m.tf", "\n".to_owned() + &calls("../lib") + "locals {\n  a =\n", "which was not read in full"),
        ("prod/m.tf", computed("../${var.m}"), unread),
        ("prod/m.tf", computed("${var.m}"), unread),
        (&format!("prod/{LOCK}"), stale, "names 0.9.0, which its constraints rule out"),
    ] {
        let (sandbox, _registry) = shared("~> 1.0", &vm("size = 1"));
        sandbox.write(path, &text);
        let before = sandbox.snapshot();
        sandbox.run(STAGE).exits(1).says(why);
        assert!(sandbox.snapshot() == before, "{text}");
    }
    for elsewhere in ["../other/${var.m}", "git::https://example.invalid/m.git?ref=${var.m}"] {
        let (sandbox, _registry) = shared("~> 1.0", "");
        sandbox.write("prod/m.tf", computed(elsewhere));
        sandbox.run(STAGE).exits(0);
    }
}

#[test]
fn a_root_in_a_hidden_directory_is_kept_too() {
    for path in ["dev", "."] {
        let (sandbox, _registry) = shared("~> 1.0", "");
        sandbox.write(".infra/m.tf", calls("../lib"));
        sandbox.run(&format!("bump --provider demo --to 2.x --fix --staged {path}")).exits(0);
        assert_eq!(sandbox.locked(".infra"), ["acme/demo 1.4.0"]);
    }
}

#[test]
fn the_pull_request_names_a_root_that_its_own_pin_keeps() {
    let (sandbox, _registry) = shared("~> 1.0", &vm("size = 1"));
    sandbox.append("prod/m.tf", &demo("~> 1.0"));
    sandbox
        .run(&format!("{STAGE} --format markdown"))
        .exits(0)
        .says("Other roots that run changed code")
        .says("| prod |");
}

#[test]
fn a_lock_file_that_git_ignores_is_an_error_until_it_is_added() {
    let (sandbox, _registry) = shared("~> 1.0", "");
    sandbox.write(".gitignore", LOCK);
    sandbox.run(STAGE).exits(1).says(&format!("`git add --force prod/{LOCK}`"));
    sandbox.shell(&format!("git add --force prod/{LOCK}")).exits(0);
    sandbox.write("lib/m.tf", demo("~> 1.0"));
    sandbox.run(STAGE).exits(0);
}

#[test]
fn a_remote_call_is_raised_only_where_no_other_root_runs_it() {
    let call = module("net", "acme/net/aws", "1.0.0");
    let (sandbox, registry) = shared("~> 1.0", &call);
    for (version, constraint) in [("1.0.0", "< 2.0"), ("1.1.0", "< 3.0")] {
        registry.publish_module("acme/net/aws", version, &[("main.tf", &demo(constraint))]);
    }
    let before = sandbox.snapshot();
    sandbox.run(&format!("{STAGE} --modules --format json")).exits(1).says("the root prod runs this call too");
    assert!(sandbox.snapshot() == before);

    sandbox.write("lib/m.tf", demo("~> 1.0"));
    sandbox.append("dev/m.tf", &call);
    sandbox.run(&format!("{STAGE} --modules")).exits(0);
    assert!(sandbox.read("dev/m.tf").contains("1.1.0"));
    assert_eq!(sandbox.locked("prod"), ["acme/demo 1.4.0"]);
}

#[test]
fn a_value_stays_in_a_file_that_a_root_outside_path_may_read() {
    let code = demo("~> 1.0") + "variable \"os\" {}\n" + &vm("os = var.os");
    let [value, inputs] = ["os = \"linux\"\n", "inputs = { os = \"linux\" }\n"];
    let include = "include {\n  path = \"../root.hcl\"\n}\n";
    let check = |files: &[(&str, &str)], links: &str, options: &str| {
        let (sandbox, _registry) = estate(&[&[("dev/m.tf", &*code), ("prod/m.tf", &code)], files].concat());
        sandbox.shell(links).exits(0);
        sandbox.run(&format!("{STAGE} {options}")).exits(0);
        assert_eq!(sandbox.read(files[0].0), files[0].1);
        assert!(sandbox.read("dev/m.tf").contains("LINUX"), "{}", files[0].0);
    };
    check(&[("root.hcl", inputs), ("dev/terragrunt.hcl", include), ("prod/terragrunt.hcl", include)], "", "");
    check(&[("all.tfvars", value)], "", "--var-file all.tfvars");
    check(&[("all.tfvars", value)], "for it in dev prod; do ln -s ../all.tfvars $it/terraform.tfvars; done", "");
    check(&[("dev/terraform.tfvars", value)], "ln -s ../dev/terraform.tfvars prod/", "");
}

#[test]
fn shared_code_that_has_no_fix_holds_the_root_back_unless_forced() {
    let (sandbox, _registry) = shared("~> 1.0", &(vm("") + "output \"a\" {\n  value = demo_vm.x.legacy\n}\n"));
    let before = sandbox.snapshot();
    sandbox.run(STAGE).exits(1).says("has to change, and prod runs it on 1.4.0").says("breaking-change");
    assert!(sandbox.snapshot() == before);
    sandbox.run(&format!("{STAGE} --force")).exits(1);
    assert_eq!(sandbox.locked("prod"), ["acme/demo 1.4.0"]);
}

#[test]
fn a_locked_unit_whose_include_is_not_known_keeps_the_pin_above_it() {
    let generate = format!(
        "generate \"v\" {{\n  path = \"v.tf\"\n  if_exists = \"overwrite\"\n  contents = <<E\n{}E\n}}\n",
        demo("~> 1.0")
    );
    let include = |path| format!("include {{\n  path = {path}\n}}\n");
    let (sandbox, _registry) = estate(&[
        ("root.hcl", &generate),
        ("dev/terragrunt.hcl", &include("\"../root.hcl\"")),
        ("dev/m.tf", &vm("")),
        ("prod/terragrunt.hcl", &include("run_cmd(\"where\")")),
        (&format!("prod/{LOCK}"), &lock(&[("acme/demo", "1.4.0")])),
    ]);
    sandbox.run(STAGE).exits(1).says("prod is locked at 1.4.0, was not read in full, and may include root.hcl");
    assert_eq!(sandbox.read("root.hcl"), generate);
}

#[test]
fn the_next_command_and_the_pull_request_keep_the_other_root_in_view() {
    let (sandbox, _registry) = shared("~> 1.0", &vm("size = 1"));
    let body = sandbox.run(&format!("{STAGE} --dry-run --format markdown")).exits(0);
    body.says("| acme/demo | 1.4.0 | prod |").says("run no `init -upgrade` there");
    let held = sandbox.run("bump --provider demo --to 2.x --format markdown dev").exits(1);
    held.says("Roots that have to move together").says("| dev, prod |");
    sandbox.run("bump --provider demo --to 2.x --staged dev").exits(0).says("--to 2.1.0 dev --fix --staged`");
}
