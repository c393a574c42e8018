//! Sources, includes and what is unknown.

use super::support::{Estate, at, generated, source, text_at};
use crate::{
    syntax::eval::Cause,
    tree::units::{Address, IfExists, Reader, Role, Roles, Source},
};

fn estate() -> Estate {
    Estate::new(include_str!("includes.txt"))
}

#[test]
fn an_included_file_is_evaluated_for_the_unit() {
    let unit = estate().unit("live/prod/plain");
    assert_eq!(source(&unit), Ok("/tree/live/../modules//plain"));
    assert_eq!(
        generated(&unit),
        [
            ("paths.txt", "../.. live/prod/plain ../../.. fallback prod plain . root none s y"),
            ("backend.tf", "terraform {\n  backend \"local\" {\n    path = \"prod/plain/prod.tfstate\"\n  }\n}\n"),
        ]
    );
    assert_eq!(unit.generates[1].if_exists, Ok(IfExists::OverwriteTerragrunt));
    assert_eq!(unit.terraform_binary, Some(Ok("tofu".into())));
    assert_eq!(unit.includes, [at("live/root.hcl")]);
}

#[test]
fn a_later_include_wins() {
    let unit = estate().unit("live/prod/later");
    assert_eq!(source(&unit), Ok("tfr:///acme/common/null?version=1.0.0"));
    let disabled: Vec<_> =
        unit.generates.iter().map(|block| (&*block.name, block.is_disabled.clone().unwrap())).collect();
    assert_eq!(disabled, [("paths", false), ("versions", true), ("remote_state", false)]);
}

#[test]
fn an_include_can_be_exposed_and_not_merged() {
    let unit = estate().unit("live/prod/exposed");
    assert_eq!(source(&unit), Ok("git::https://example.com/modules.git//app?ref=v1"));
    assert!(unit.generates.is_empty());
}

#[test]
fn a_deep_merge_replaces_a_generate_block_and_the_remote_state_whole() {
    let unit = estate().unit("live/prod/deep");
    assert_eq!(generated(&unit), [("own.txt", "prod/deep")]);
    let state = unit.remote_state.unwrap().unwrap();
    assert_eq!(state.backend.unwrap(), "local");
    assert_eq!(state.settings, [("workspace_dir".into(), Ok("own".into()))].into());
}

#[test]
fn settings_can_be_taken_from_another_file() {
    let mut estate = estate();
    let unit = estate.unit("live/prod/borrowed");
    assert_eq!(source(&unit), Ok("./false/b/1212"));
    assert_eq!(generated(&unit), [("versions.tf", "# common")]);
    assert!(unit.remote_state.unwrap().unwrap().settings.contains_key("workspace_dir"));
    estate.environment.insert("TG_FEATURE".into(), "old=true".into());
    assert_eq!(source(&estate.unit("live/prod/borrowed")), Ok("./true/b/1212"));
}

#[test]
fn a_unit_may_be_written_in_json() {
    let unit = estate().reader().unit(&at("live/prod/json/terragrunt.hcl.json")).unwrap();
    assert_eq!(source(&unit), Ok("git::https://example.com/modules.git//app?ref=v2"));
    assert_eq!(generated(&unit), [("own.tf", "# v2"), ("versions.tf", "# common")]);
}

fn with_source(expression: &str) -> Source {
    Estate::new(&format!("-- u/terragrunt.hcl\nterraform {{\n  source = {expression}\n}}")).unit("u").source
}

#[test]
fn what_only_a_run_knows_is_unknown_even_inside_try() {
    for unknown in ["run_cmd(\"x\")", "sops_decrypt_file(\"x\")", "get_aws_account_id()", "dependency.a.outputs.b"] {
        let Source::Unknown { blame, might_run } = with_source(&format!("\"../${{try({unknown}, 1)}}\"")) else {
            panic!()
        };
        assert_eq!((text_at(&blame.place), blame.cause, might_run), (unknown, Cause::RunTime, None));
    }
}

#[test]
fn an_unknown_source_names_the_modules_that_it_might_run() {
    let expression = r#"get_env("A") == "" ? "git::x?ref=${get_env("B")}" : run_cmd("c") ? "../a//b" : "../c""#;
    let Source::Unknown { might_run, .. } = with_source(expression) else { panic!() };
    assert_eq!(might_run, Some(vec![at("a/b"), at("c")]));
}

#[test]
fn a_source_says_which_variables_it_draws_on() {
    let Source::Known { environment, .. } = with_source(r#""git::${get_env("STAGE")}${get_env("B", "")}""#) else {
        panic!()
    };
    assert_eq!(environment, ["B", "STAGE"]);
}

#[test]
fn an_include_that_cannot_be_read_may_hold_anything() {
    let include = "include {\n  path = \"../root.hcl\"\n}";
    let estate = Estate::new(&format!(
        "-- root.hcl\n\nlocals {{\n-- a/terragrunt.hcl\n{include}\n-- b/terragrunt.hcl\n{include}\nterraform {{\n source = \"x\"\n}}"
    ));
    let unit = estate.unit("a");
    assert_eq!(source(&unit), Err("\"../root.hcl\""));
    assert_eq!((&unit.errors[0].path, unit.errors[0].error.region.line), (&at("root.hcl"), 2));
    let unit = estate.unit("b");
    assert_eq!((source(&unit), unit.hidden_generates.len()), (Ok("x"), 1));
}

#[test]
fn files_that_read_each_other_end() {
    for (other, expression) in [
        ("locals {\n a = read_terragrunt_config(\"terragrunt.hcl\").terraform.source\n}", "local.other.locals.a"),
        ("locals {\n a = read_terragrunt_config(\"o.hcl\")\n b = local.a\n}", "jsonencode(local.other)"),
        ("include {\n path = \"o.hcl\"\n}", "local.other.inputs.a"),
        ("feature \"a\" {\n default = feature.a.value\n}\ninputs = feature", "local.other.inputs.a.value"),
    ] {
        let unit = format!(
            "locals {{\n other = read_terragrunt_config(\"o.hcl\")\n}}\nterraform {{\n source = {expression}\n}}"
        );
        assert!(source(&Estate::new(&format!("-- o.hcl\n{other}\n-- terragrunt.hcl\n{unit}")).unit("")).is_err());
    }
}

#[test]
fn sources_are_told_apart_as_terragrunt_does() {
    let local = |top, dir| Address::Local { top: at(top), dir: at(dir) };
    let remote = |text: &str| Address::Remote(text.into());
    let registry = |host: Option<&str>, subdir: Option<&str>| Address::Registry {
        host: host.map(String::from),
        module: "a/b/c".into(),
        version: Some("1.0.0".into()),
        subdir: subdir.map(String::from),
    };
    for (text, expected) in [
        ("../m//a/b", local("m", "m/a/b")),
        ("a/b/c", local("u/a/b/c", "u/a/b/c")),
        ("/tree/m///a?ref=x", local("m", "m/a")),
        ("file:///tree/m//.", local("m", "m")),
        ("tfr:///a/b/c?version=1.0.0", registry(None, None)),
        ("tfr://example.com/a/b/c//d/e?version=1.0.0", registry(Some("example.com"), Some("d/e"))),
        ("git::file:///m//a?ref=v1", remote("git::file:///m//a?ref=v1")),
        ("git@example.com:a/b.git//c", remote("git@example.com:a/b.git//c")),
        ("https://github.com/a/b//c", remote("github.com/a/b//c")),
        ("gitlab.com/a/b//c?ref=v1", remote("git::https://gitlab.com/a/b.git//c?ref=v1")),
    ] {
        assert_eq!(Address::parse(text, &at("u")), expected);
    }
}

#[test]
fn a_file_that_others_include_is_no_unit_unless_it_is_run_too() {
    let with_source = "terraform {\n source = \"m\"\n}";
    for (parent, root_files, expected) in [
        (with_source, "", Role::Parent),
        (with_source, "-- .terraform.lock.hcl", Role::Unit),
        ("", "-- .terraform.lock.hcl\n\n-- variables.tf\nvariable \"a\" {}", Role::Parent),
        ("", "-- main.tf\nresource \"a\" \"b\" {}", Role::Unit),
    ] {
        let child = "include {\n path = find_in_parent_folders()\n}";
        let estate = Estate::new(&format!("-- u/terragrunt.hcl\n{child}\n-- terragrunt.hcl\n{parent}\n{root_files}"));
        let units = [estate.unit(""), estate.unit("u")];
        let roles = Roles::new(&units);
        assert_eq!(units.each_ref().map(|unit| roles.of(unit, &estate.memory)), [expected, Role::Unit]);
    }
}

#[test]
fn units_on_several_threads_share_an_included_file() {
    let estate = estate();
    let reader: Reader = estate.reader();
    let read = |dir: &&str| reader.unit(&at(dir).join("terragrunt.hcl")).unwrap().generates.remove(0).place.file;
    let files = crate::os::parallel::map_on_threads(&["live/prod/plain", "live/prod/later"], 2, read);
    assert!(std::sync::Arc::ptr_eq(&files[0], &files[1]));
}
