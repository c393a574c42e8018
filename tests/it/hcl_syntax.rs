//! Files that trip HCL parsers. Each current one requires hashicorp/null `~> 3.0` and nothing else.

use serde_json::json;

use crate::support::{Sandbox, data, engines, uses};

fn traps(only_0_11: bool) -> Vec<(String, Vec<u8>)> {
    let files = data("parser-traps").read_dir().unwrap().map(|entry| entry.unwrap());
    let all = files.map(|entry| (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap()));
    all.filter(|(name, _)| name.starts_with("v011-only") == only_0_11).collect()
}

fn laid_out() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, text) in traps(false) {
        sandbox.write(&format!("{name}/main.tf"), text);
    }
    sandbox
}

#[test]
fn every_trap_is_read_right_and_left_alone() {
    let run = laid_out().upgrade("").exits(0);
    assert_eq!((run.list("modules").len(), run.list("changed").len()), (53, 0));
    for module in run.list("modules") {
        let expected =
            json!([{"name": "null", "source": "hashicorp/null", "version": "~> 3.0", "evidence": "explicit"}]);
        assert_eq!(module["providers"], expected, "{}", module["path"]);
    }
}

fn edited() -> Sandbox {
    let sandbox = laid_out();
    for (name, _) in traps(false) {
        sandbox.write(
            &format!("{name}/more.tf"),
            uses("random") + "provider \"null\" {\n  alias   = \"more\"\n  version = \"< 4.0\"\n}\n",
        );
    }
    assert_eq!(sandbox.upgrade("--move hashicorp/null=acme/null").exits(0).list("changed").len(), 2 * 53);
    sandbox
}

#[test]
fn every_trap_can_be_edited() {
    for module in edited().run("scan --offline --format json").exits(0).list("modules") {
        let found: Vec<_> = module["providers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|p| json!([p["current"], p["version"], p["evidence"]]))
            .collect();
        assert_eq!(
            found,
            [json!(["acme/null", "~> 3.0, < 4.0", "explicit"]), json!(["hashicorp/random", null, "explicit"])]
        );
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn terraform_reads_every_edited_trap() {
    let mut sandbox = edited();
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.write(
        "main.tf",
        traps(false).iter().map(|(name, _)| crate::support::calls(&format!("./{name}"))).collect::<String>(),
    );
    let run = sandbox.shell("terraform get >/dev/null; terraform providers -no-color").exits(0);
    assert_eq!(run.out.matches("acme/null] ~> 3.0, < 4.0.0").count(), 53, "{}", run.out);
}

#[test]
fn syntax_of_0_11_is_read_only_in_a_module_pinned_to_it() {
    for (name, text) in traps(true) {
        let sandbox = Sandbox::new();
        sandbox.write("main.tf", &text);
        let run = sandbox.upgrade("").exits(1).says("0.12upgrade");
        assert_eq!((run.rules(), run.list("changed").len()), (vec!["unreadable-file".to_owned()], 0), "{name}");

        sandbox.write("versions.tf", "terraform {\n  required_version = \"~> 0.11.14\"\n}\n");
        assert_eq!(sandbox.upgrade("").exits(0).rules(), ["legacy-syntax"], "{name}");
        assert!(sandbox.read("versions.tf").contains("version = \"~> 2.0\""), "{name}");
        assert!(!sandbox.read("main.tf").contains("2.0"), "{name}");
    }
}
