//! Places where a fix could change what the code means, or a break could pass without a word.

use crate::support::{Sandbox, needs};

const AWS: [&str; 2] = ["aws-4.67.0", "aws-6.46.0"];

struct Fixed {
    sandbox: Sandbox,
    code: String,
    /// Each as `rule path:line`.
    left: Vec<String>,
}

/// Takes `files` from the first release to the second.
fn fix(releases: [&str; 2], options: &str, files: &[(&str, &str)]) -> Fixed {
    let [(name, from), (_, to)] = releases.map(|release| release.split_once('-').unwrap());
    let sandbox = Sandbox::with(files);
    sandbox.write("versions.tf", needs(&format!("hashicorp/{name}"), from));
    sandbox.cache_schemas(&releases);
    let left = sandbox.run(&format!("bump --offline --format json --to {to} --fix {options}")).findings();
    Fixed { code: sandbox.read("main.tf"), sandbox, left }
}

fn bucket(inside: &str, ignored: &str) -> String {
    format!(
        "resource \"aws_s3_bucket\" \"a\" {{\n{inside}\n\n  lifecycle {{\n    ignore_changes = {ignored}\n  }}\n}}\n"
    )
}

#[test]
fn what_was_ignored_stays_ignored_wherever_it_goes() {
    let versioning = "  versioning {\n    enabled = false\n  }";
    let all = "--deprecated --unsafe-fixes";
    for (ignored, options) in [("[versioning]", "--deprecated"), ("[versioning[0].enabled]", all)] {
        let before = bucket(versioning, ignored);
        let Fixed { code, left, .. } = fix(AWS, options, &[("main.tf", &before)]);
        assert_eq!((code, left), (before, vec!["deprecated-use main.tf:2".to_owned()]));
    }
    for (ignored, kept) in [("[versioning]", None), ("[tags, versioning]", Some("[tags]")), ("all", Some("all"))] {
        let Fixed { code, .. } = fix(AWS, all, &[("main.tf", &bucket(versioning, ignored))]);
        let lists = code.lines().filter_map(|line| line.trim().strip_prefix("ignore_changes = "));
        assert_eq!(Vec::from_iter(lists), Vec::from_iter(kept.into_iter().chain(["[versioning_configuration]"])));
        assert!(code.contains("status = \"Disabled\""), "{code}");
    }
}

#[test]
fn an_override_goes_on_hiding_the_value_below_it() {
    let eip = |argument: &str| format!("resource \"aws_eip\" \"a\" {{\n  {argument}\n}}\n");
    for value in ["false", "null"] {
        let files = [("main.tf", &*eip("vpc = true")), ("override.tf", &eip(&format!("vpc = {value}")))];
        let Fixed { sandbox, code, left } = fix(AWS, "", &files);
        assert_eq!((code, sandbox.read("override.tf")), (eip("domain = \"vpc\""), eip("domain = null")));
        assert_eq!(left, [""; 0]);
    }
}

#[test]
fn no_reference_to_a_block_is_taken_for_the_new_string_of_its_name() {
    let before = "resource \"aws_elasticache_replication_group\" \"a\" {\n  replication_group_id = 1\n  description = 1\n\
                  \x20 cluster_mode {\n    num_node_groups = 2\n  }\n  lifecycle {\n    ignore_changes = [cluster_mode]\n  }\n}\n\
                  locals {\n  a = aws_elasticache_replication_group.a.cluster_mode[*].num_node_groups\n\
                  \x20 b = length(aws_elasticache_replication_group.a.cluster_mode)\n}\n";
    let Fixed { code, left, .. } = fix(AWS, "", &[("main.tf", before)]);
    assert!(code.contains("ignore_changes = [num_node_groups]"), "{code}");
    assert_eq!(left, ["breaking-change main.tf:12", "breaking-change main.tf:13", "needs-plan versions.tf:3"]);
}

#[test]
fn references_follow_through_lookup_and_flatten_and_stay_references_where_they_must() {
    let code = |name: &str, trigger: &str| {
        format!(
            "resource \"aws_db_instance\" \"a\" {{\n  count = 1\n  instance_class = 1\n}}\nresource \"aws_eip\" \"a\" {{}}\n\
             locals {{\n  a = lookup(aws_db_instance.a[0], \"{name}\", null)\n\
             \x20 b = [for db in flatten([aws_db_instance.a]) : db.{name}]\n  c = lookup(aws_eip.a, \"vpc\", null)\n}}\n\
             resource \"terraform_data\" \"a\" {{\n  lifecycle {{\n    replace_triggered_by = [aws_eip.a.{trigger}]\n  }}\n}}\n"
        )
    };
    let fixed = fix(AWS, "", &[("main.tf", &code("name", "vpc"))]);
    assert_eq!((fixed.code, fixed.left), (code("db_name", "domain"), vec!["breaking-change main.tf:9".to_owned()]));
}

#[test]
fn a_block_that_became_a_map_is_read_with_no_index() {
    let before = "data \"kubernetes_pod\" \"a\" {\n  metadata {}\n}\n\
                  locals {\n  a = data.kubernetes_pod.a.spec[0].container[0].resources[0].limits[0].cpu\n}\n";
    let Fixed { code, .. } = fix(["kubernetes-1.13.3", "kubernetes-2.38.0"], "", &[("main.tf", before)]);
    assert_eq!(code, before.replace("limits[0]", "limits"));
}

#[test]
fn objects_in_place_of_blocks_and_a_string_that_became_a_set_are_reported() {
    let before = "resource \"azurerm_virtual_network\" \"a\" {\n  name = 1\n  location = 1\n  resource_group_name = 1\n\
                  \x20 address_space = []\n  subnet = [for net in var.nets : { name = net.name, address_prefix = net.range }]\n}\n\
                  resource \"azurerm_cosmosdb_account\" \"a\" {}\n\
                  locals {\n  a = split(\",\", azurerm_cosmosdb_account.a.ip_range_filter)\n}\n";
    let Fixed { mut left, .. } = fix(["azurerm-3.62.1", "azurerm-4.74.0"], "", &[("main.tf", before)]);
    // That resource lacks all that it requires.
    left.retain(|finding| !finding.ends_with(":8") && !finding.starts_with("needs-plan"));
    assert_eq!(left, ["breaking-change main.tf:6", "breaking-change main.tf:10"]);
}

#[test]
fn a_fix_never_reads_what_the_target_lacks() {
    let before = "resource \"azurerm_storage_container\" \"a\" {\n  name = 1\n  storage_account_name = azurerm_storage_account.a.name\n}\n\
                  locals {\n  a = azurerm_storage_container.a.id\n}\n";
    let Fixed { code, .. } = fix(["azurerm-4.74.0", "azurerm-5.0.0"], "--unsafe-fixes", &[("main.tf", before)]);
    assert!(code.contains(".blob.core.windows.net/${azurerm_storage_container.a.name}"), "{code}");

    let before = "resource \"azurerm_sql_database\" \"a\" {\n  name = 1\n  resource_group_name = 1\n  server_name = 1\n}\n\
                  locals {\n  a = azurerm_sql_database.a.location\n}\n";
    let files = [("main.tf", before), ("provider.tf", "provider \"azurerm\" {\n  features {}\n}\n")];
    let Fixed { code, left, .. } = fix(["azurerm-3.62.1", "azurerm-4.74.0"], "--unsafe-fixes", &files);
    assert!(left.iter().any(|finding| finding == "breaking-change main.tf:7"), "{code} {left:?}");
}

#[test]
fn a_firewall_whose_sources_may_be_missing_is_fixed_or_reported() {
    let rule = |name: &str, argument: &str| {
        format!("resource \"google_compute_firewall\" \"{name}\" {{\n  name = 1\n  network = 1\n  {argument}\n}}\n")
    };
    let before = rule("a", "direction = var.direction") + &rule("b", "source_ranges = var.ranges");
    let files = [("main.tf", &*before), ("variables.tf", "variable \"ranges\" {\n  default = null\n}\n")];
    let Fixed { code, left, .. } = fix(["google-3.90.0", "google-4.84.0"], "", &files);
    assert_eq!(code, before.replace("var.ranges", "var.ranges != null ? var.ranges : [\"0.0.0.0/0\"]"));
    assert_eq!(left, ["changed-default main.tf:1"]);
}
