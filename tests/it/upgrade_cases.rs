//! The acceptance cases in `tests/data/cases`. What provup wrote is read back with hcl-edit's
//! full parser, so that provup's own scanner does not judge itself.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic::{RefUnwindSafe, catch_unwind},
};

use hcl::edit::expr::{Expression, ObjectKey};
use serde_json::{Value, json};

use crate::support::{Sandbox, data};

fn to_json(expression: &Expression) -> Value {
    let key = |key: &ObjectKey| {
        key.as_ident().map_or_else(|| key.as_expr().unwrap().as_str().unwrap().to_owned(), |name| name.to_string())
    };
    match expression {
        Expression::Object(object) => object.iter().map(|(name, value)| (key(name), to_json(value.expr()))).collect(),
        other => json!(other.as_str()),
    }
}

fn blocks(name: &str, text: &str) -> Vec<Value> {
    if name.ends_with(".json") {
        return serde_json::from_str::<Value>(text).unwrap()["terraform"]
            .get("required_providers")
            .cloned()
            .into_iter()
            .collect();
    }
    let body = hcl::edit::parser::parse_body(text.trim_start_matches('\u{feff}')).unwrap();
    let blocks = body.get_blocks("terraform").flat_map(|block| block.body.get_blocks("required_providers"));
    blocks
        .map(|block| block.body.attributes().map(|entry| (entry.key.to_string(), to_json(&entry.value))).collect())
        .collect()
}

type Comparable = BTreeMap<String, (Option<String>, BTreeSet<String>)>;

fn comparable(block: &Value) -> Comparable {
    let entry = |entry: &Value| {
        let source = entry["source"].as_str().map(|source| source.to_lowercase().replace("registry.terraform.io/", ""));
        let version = entry.as_str().or(entry["version"].as_str()).unwrap_or_default().replace(' ', "");
        (source, version.split(',').map(String::from).collect())
    };
    block.as_object().unwrap().iter().map(|(name, value)| (name.clone(), entry(value))).collect()
}

fn in_effect(sandbox: &Sandbox, dir: &str) -> Comparable {
    let names = sandbox.path(dir).read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let (overrides, primary): (Vec<_>, Vec<_>) = names
        .filter(|name| name.ends_with(".tf") || name.ends_with(".tf.json"))
        .partition(|name| name.contains("override."));
    let read = |names: Vec<String>| {
        names.iter().flat_map(|name| blocks(name, &sandbox.read(&format!("{dir}/{name}")))).collect::<Vec<_>>()
    };
    let primary = read(primary);
    assert!(primary.len() <= 1, "{dir} has several blocks");
    primary.iter().chain(&read(overrides)).flat_map(comparable).collect()
}

fn strings(value: &Value) -> Vec<&str> {
    value.as_array().into_iter().flatten().map(|item| item.as_str().unwrap()).collect()
}

fn pairs(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Each case's name, expectations and tree.
pub fn all() -> impl Iterator<Item = (String, Value, Sandbox)> {
    let cases = data("cases").read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    cases.map(|case| {
        let sandbox = Sandbox::new();
        sandbox.copy_in(&case.join("input"), ".");
        (
            case.display().to_string(),
            serde_json::from_slice(&std::fs::read(case.join("expect.json")).unwrap()).unwrap(),
            sandbox,
        )
    })
}

pub fn arguments(expect: &Value) -> String {
    shlex::try_join(strings(&expect["args"])).unwrap()
}

fn judge(expect: &Value, sandbox: &Sandbox) {
    let command = format!("upgrade --offline {}", arguments(expect));
    let before = sandbox.snapshot();
    let states = sandbox.run(&format!("{command} --dry-run --format json")).list("states");
    assert!(sandbox.snapshot() == before, "--dry-run wrote to the tree");
    for (path, wanted) in pairs(&expect["replace"]) {
        let found = states
            .iter()
            .filter(|state| state["path"] == **path)
            .flat_map(|state| state["replace"].as_array().unwrap());
        let found: BTreeSet<_> = found.map(|pair| json!([pair["from"], pair["to"]]).to_string()).collect();
        assert_eq!(found, wanted.as_array().unwrap().iter().map(Value::to_string).collect(), "{path}");
    }

    let run = sandbox.run(&command).exits(expect["exit"].as_i64().unwrap_or(0) as i32);
    strings(&expect["mentions"]).into_iter().fold(run, |run, word| run.says(word));
    let after = sandbox.snapshot();
    for (dir, wanted) in pairs(&expect["modules"]) {
        assert_eq!(in_effect(sandbox, dir), comparable(wanted), "{dir}");
    }
    strings(&expect["unchanged"]).iter().for_each(|&path| assert!(before[path] == after[path], "{path} changed"));
    strings(&expect["absent"]).iter().for_each(|path| assert!(!sandbox.exists(path), "{path} was created"));
    strings(&expect["crlf"])
        .iter()
        .for_each(|path| assert!(!sandbox.read(path).replace("\r\n", "").contains('\n'), "{path}"));
    for (key, is_there) in [("keeps", true), ("drops", false)] {
        for (path, parts) in pairs(&expect[key]) {
            strings(parts)
                .iter()
                .for_each(|part| assert_eq!(sandbox.read(path).contains(part), is_there, "{path}: {part}"));
        }
    }
    sandbox.run(&command);
    assert!(sandbox.snapshot() == after, "a second run changed files");
}

/// Judges every case, and fails at the end with the names of all that failed. Each panic prints its own cause.
fn judge_all(judge: impl Fn(&Value, &Sandbox) + RefUnwindSafe) {
    let mut failed = Vec::new();
    let mut judged = 0;
    for (name, expect, sandbox) in all() {
        judged += 1;
        if catch_unwind(|| judge(&expect, &sandbox)).is_err() {
            println!("the failure above is in {name}\n");
            failed.push(name);
        }
    }
    assert!(failed.is_empty(), "{} of {judged} cases failed:\n{}", failed.len(), failed.join("\n"));
    assert_eq!(judged, 39);
}

#[test]
fn every_acceptance_case_passes() {
    judge_all(judge);
}

#[test]
fn git_applies_each_dry_run_and_reaches_the_same_tree() {
    judge_all(|expect, upgraded| {
        let arguments = arguments(expect);
        let patched = Sandbox::new();
        patched.copy_in(&upgraded.path(""), ".");
        if !upgraded.upgrade(&arguments).list("changed").is_empty() {
            patched.shell(&format!("$PROVUP upgrade --offline --dry-run {arguments} | git apply")).exits(0);
        }
        assert!(patched.snapshot() == upgraded.snapshot());
    });
}
