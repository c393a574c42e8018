//! `tests/data/fixes/`: each verb on code before and after, which the real providers validate.

use std::{collections::BTreeMap, process::Command};

use crate::support::{Sandbox, data, engines};

/// Each case, with the releases that it goes from and to.
const CASES: [(&str, [&str; 2]); 5] =
    [("aws", AWS), ("aws-json", AWS), ("aws-split", AWS), ("aws-team", AWS), ("helm", HELM)];
/// Those whose providers `scripts/install-engines` leaves out. They are held against recorded schemas only.
const RECORDED_CASES: [(&str, [&str; 2]); 4] = [
    ("aws-3", ["aws-3.74.1", "aws-4.67.0"]),
    ("azurerm", ["azurerm-3.62.1", "azurerm-4.74.0"]),
    ("google-4", ["google-4.84.0", "google-5.42.0"]),
    ("google", ["google-5.42.0", "google-7.33.0"]),
];
const AWS: [&str; 2] = ["aws-4.67.0", "aws-6.46.0"];
const HELM: [&str; 2] = ["helm-2.17.0", "helm-3.1.2"];

fn copy_of(case: &str, side: &str, save: fn(&str) -> String) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_in(&data(&format!("fixes/{case}/{side}")), ".");
    sandbox
        .files_in("")
        .iter()
        .filter(|file| file.ends_with(".tf"))
        .for_each(|file| sandbox.write(file, save(&sandbox.read(file))));
    sandbox
}

fn texts(sandbox: &Sandbox) -> BTreeMap<String, String> {
    sandbox.files_in("").into_iter().map(|file| (file.clone(), sandbox.read(&file))).collect()
}

fn fix_each(save: fn(&str) -> String, has_schemas: bool) {
    for (case, releases) in CASES.into_iter().chain(RECORDED_CASES) {
        let sandbox = copy_of(case, "before", save);
        sandbox.cache_schemas(if has_schemas { &releases } else { &[] });
        let [from, to] = releases.map(|release| release.split_once('-').unwrap().1);
        let expected = texts(&copy_of(case, "after", save));
        for _ in 0..2 {
            sandbox.run(&format!("bump --offline --from {from} --to {to} --fix --unsafe-fixes --deprecated")).exits(0);
            let found = texts(&sandbox);
            assert!(found.keys().eq(expected.keys()), "{case}");
            // Only a schema tells which attributes an object lacks.
            for (file, text) in found.iter().filter(|(file, _)| has_schemas || *file != "objects.tf") {
                let diff = similar::TextDiff::from_lines(&expected[file], text).unified_diff().to_string();
                assert!(diff.is_empty(), "{case}/{file}:\n{diff}");
            }
        }
    }
}

#[test]
fn each_case_is_fixed_once() {
    fix_each(str::to_owned, true);
}

#[test]
fn recipes_alone_give_the_same() {
    fix_each(str::to_owned, false);
}

#[test]
fn line_ends_and_a_byte_order_mark_are_kept() {
    fix_each(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")), true);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_real_providers_judge_every_row() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/judge-recipes");
    let output = Command::new(script).args(["--provup", env!("CARGO_BIN_EXE_provup")]).output().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&printed));
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_old_provider_takes_the_code_before_and_the_new_one_the_code_after() {
    for (case, releases) in CASES {
        for (side, release) in ["before", "after"].into_iter().zip(releases) {
            let mut sandbox = copy_of(case, side, str::to_owned);
            sandbox.use_engine(engines::TERRAFORM);
            sandbox.use_providers(&[release]);
            sandbox
                .shell("terraform fmt -check -diff; terraform init -no-color; terraform validate -no-color")
                .exits(0);
        }
    }
}
