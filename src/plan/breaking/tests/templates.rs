//! A recipe's templates mean what their parsed expressions mean.

use super::support::{pool, row, variable};

#[test]
fn spaces_mean_nothing() {
    let code = pool("opts {\n    size = var.n\n  }") + &variable("n", "default = null");
    for test in ["value.size == null", "value.size==null", "null == (value.size)"] {
        let outcome = row("breaking", &format!("path = 'opts'\nset = {{ size = '{test} ? 1 : value.size' }}"));
        let expected = format!("{test} ? 1 : value.size").replace("value.size", "var.n");
        assert_eq!(outcome.run(&[("main.tf", &code)]).argument("main.tf", "size"), expected);
    }
}

#[test]
fn words_in_a_string_are_no_code() {
    let code = pool("opts {\n    size = var.n\n  }") + &variable("n", "");
    let upgrade = row("breaking", "path = 'opts'\nset = { size = '\"try(sibling) == null ${value.size}\"' }");
    let expected = r#"var.n == null ? null : "try(sibling) == null ${var.n}""#;
    assert_eq!(upgrade.run(&[("main.tf", &code)]).argument("main.tf", "size"), expected);

    let code = pool("") + "locals {\n  a = cloud_pool.main.old\n}\n";
    let upgrade = row("breaking", "path = 'old'\nread = '\"myself-${self.new}\"'");
    assert_eq!(upgrade.run(&[("main.tf", &code)]).argument("main.tf", "a"), r#""myself-${cloud_pool.main.new}""#);
}

#[test]
fn an_index_picks_from_the_whole_of_a_splat() {
    let code = pool("groups = local.nets[*].zones") + "locals {\n  nets = [{ zones = [1] }]\n}\n";
    let upgrade = row("breaking", "path = 'groups'\nset = { group = 'value[0]' }");
    assert_eq!(upgrade.run(&[("main.tf", &code)]).argument("main.tf", "group"), "(local.nets[*].zones)[0]");

    let code = pool("") + "locals {\n  a = cloud_pool.main.names[0]\n}\n";
    let upgrade = row("breaking", "path = 'names'\nread = 'self . member[*].name'");
    assert_eq!(upgrade.run(&[("main.tf", &code)]).argument("main.tf", "a"), "(cloud_pool.main.member[*].name)[0]");
}

#[test]
fn sibling_reads_another_attribute_of_the_same_resource_only() {
    let upgrade = row("breaking", "path = 'net'\nset = { net_id = 'sibling(value, \"cloud_net.name\", \"id\")' }");
    let run = |value: &str| upgrade.run(&[("main.tf", &pool(&format!("net = {value}")))]);
    assert_eq!(run("data.cloud_net.a[0].name").argument("main.tf", "net_id"), "data.cloud_net.a[0].id");
    for other in ["cloud_net.a.title", "cloud_lan.a.name", "var.cloud_net.name", "\"name\""] {
        assert_eq!(run(other).places(), ["breaking-change main.tf:2"], "{other}");
    }
}

#[test]
fn a_value_joins_a_dynamic_block_that_is_there_for_its_own_arguments() {
    let block = "dynamic \"cpu\" {\n    for_each = null!=var.a ? [1] : []\n    content {\n      a = var.a\n    }\n  }";
    let code = pool(&format!("cores = var.b\n\n  {block}")) + &variable("a", "") + &variable("b", "");
    let outcome = row("breaking", "rename = { cores = 'cpu.cores' }").run(&[("main.tf", &code)]);
    assert_eq!(outcome.argument("main.tf", "for_each"), "null!=var.a || var.b != null ? [1] : []");
}

#[test]
fn a_condition_sees_the_whole_resource_and_all_blocks_of_a_name() {
    let upgrade = row("breaking", "path = 'net.ssl'\nwhen = 'resource.engine == \"a\"'\nset = { mode = 'value' }");
    let places =
        |engine| upgrade.run(&[("main.tf", &pool(&format!("engine = \"{engine}\"\n  net {{ ssl = 1 }}")))]).places();
    assert_eq!((places("a").len(), places("b").len()), (1, 0));

    let when = "when = '!contains(old.filter[*].name, \"owner\")'";
    let upgrade = row("breaking", &format!("path = 'owners'\nmissing = true\n{when}\nwhy = 'Name them'"));
    let dynamic = "dynamic \"filter\" {\n    for_each = [\"owner\"]\n    content { name = filter.value }\n  }";
    for (filters, found) in [
        ("", 1),
        ("filter { name = \"a\" }\n  filter { name = \"b\" }", 1),
        ("filter { name = \"a\" }\n  filter { name = \"owner\" }", 0),
        (&format!("filter {{ name = \"a\" }}\n  {dynamic}"), 0),
    ] {
        assert_eq!(upgrade.run(&[("main.tf", &pool(filters))]).places().len(), found, "{filters}");
    }
}
