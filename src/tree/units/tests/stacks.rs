//! The units of stacks.

use super::support::{Estate, at, generated, source};
use crate::{
    syntax::eval::Cause,
    tree::units::{Address, Role, Roles, Source, Unread},
};

#[test]
fn units_are_evaluated_where_they_would_be_generated() {
    let estate = Estate::new(include_str!("stacks.txt"));
    let stack = estate.stack("live", &|_| None);
    let expected = [
        ("app", ".terragrunt-stack/app", "git::https://example.com/app.git?ref=v1"),
        ("beside", "beside", "git::https://example.com/app.git?ref=v2"),
        ("inner.db", ".terragrunt-stack/inner/.terragrunt-stack/data/db", "/tree/modules//v3-inner"),
    ];
    assert_eq!(stack.members.len(), expected.len());
    for (member, (name, dir, text)) in stack.members.iter().zip(expected) {
        let unit = member.unit.as_ref().unwrap();
        assert_eq!((&*member.name, &unit.dir, source(unit)), (name, &at("live").join(dir), Ok(text)));
        assert_eq!(generated(unit), [("key.txt", &*format!("{dir} no values"))]);
    }
    assert_eq!(stack.nested_files, [at("stacks/inner/terragrunt.stack.hcl")]);
    let roles = Roles::new(stack.members.iter().flat_map(|member| &member.unit));
    assert_eq!(roles.of(&estate.unit("units/app"), &estate.memory), Role::Template);
}

#[test]
fn a_remote_unit_is_read_once_it_is_fetched() {
    let estate = Estate::new(
        "-- s/terragrunt.stack.hcl\nunit \"a\" {\n source = \"git::https://example.com/u\"\n path = \"a\"\n}\n\
         -- cache/u/terragrunt.hcl\nterraform {\n source = \"./m\"\n}\n-- cache/u/m/main.tf",
    );
    let wanted = Address::Remote("git::https://example.com/u".into());
    let member = estate.stack("s", &|_| None).members.remove(0);
    assert!(matches!(member.unit, Err(Unread::Remote { address, .. }) if address == wanted));
    assert_eq!(member.dir, Some(at("s/.terragrunt-stack/a")));
    let unit =
        estate.stack("s", &|address| (*address == wanted).then(|| at("cache/u"))).members.remove(0).unit.unwrap();
    assert_eq!(unit.files_dir, at("cache/u"));
    assert!(matches!(unit.source, Source::Known { address: Address::Local { dir, .. }, .. } if dir == at("cache/u/m")));
}

#[test]
fn a_unit_that_was_generated_has_its_values_in_a_file() {
    let estate =
        Estate::new("-- terragrunt.values.hcl\na = \"m\"\n-- terragrunt.hcl\nterraform {\n source = values.a\n}");
    assert_eq!(source(&estate.unit("")), Ok("m"));
}

#[test]
fn stacks_that_never_end_or_leave_their_directory_are_refused() {
    let block = |path: &str| format!("stack \"{path}\" {{\n source = \"/tree/s\"\n path = \"{path}\"\n}}\n");
    for (blocks, cause) in
        [(block("a"), Cause::Limit), (block("a") + &block("b"), Cause::Limit), (block("../a"), Cause::Invalid)]
    {
        let stack = Estate::new(&format!("-- s/terragrunt.stack.hcl\n{blocks}")).stack("s", &|_| None);
        assert!(matches!(&stack.members[0].unit, Err(Unread::Unknown(blame)) if blame.cause == cause));
    }
}
