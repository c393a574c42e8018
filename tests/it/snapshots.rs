//! What each command prints, with the two streams apart. `INSTA_UPDATE=always cargo test snapshots` writes them anew;
//! read each change before you commit it.

use crate::support::{
    Sandbox, calls, data, engines, needs, registry::Registry, requires, server::Response, state, uses,
};

/// Runs the commands in turn, and compares the whole transcript with the snapshot `name`.
fn transcript(name: &str, sandbox: &Sandbox, commands: &[&str]) {
    let top = sandbox.path("../").canonicalize().unwrap();
    let mut text = String::new();
    for command in commands {
        let run = sandbox.run(command);
        text += &format!("$ provup {command}\nexit {}\n", run.code.unwrap());
        text += &format!("---- stdout\n{}---- stderr\n{}\n", run.out, run.err);
    }
    text = text.replace(top.to_str().unwrap(), "[SANDBOX]");
    for backup in sandbox.path(".provup/backups").read_dir().into_iter().flatten() {
        text = text.replace(backup.unwrap().file_name().to_str().unwrap(), "[BACKUP]");
    }
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

fn legacy_tree() -> Sandbox {
    Sandbox::with(&[
        ("prod/main.tf", &(requires("ct = \"0.6.1\"") + &calls("../net") + &uses("mystery"))),
        ("prod/terraform.tfstate", &state(&["ct", "aws"])),
        ("stage/main.tf", &(calls("../net") + "terraform {\n  backend \"s3\" {}\n}\n")),
        ("net/main.tf", &(uses("aws") + "provider \"aws\" {\n  version = \"~> v2.70\"\n}\n")),
    ])
}

/// Two roots on one child, one of them locked, and a newer release than either gets.
fn modern_tree() -> (Sandbox, Registry) {
    let root = needs("acme/demo", "~> 1.0.0") + &calls("../net");
    let sandbox =
        Sandbox::with(&[("a/main.tf", &root), ("b/main.tf", &root), ("net/main.tf", &needs("acme/demo", "< 2.0"))]);
    sandbox.write("provup.toml", "platforms = [\"linux_amd64\"]\n");
    let registry = Registry::public(&sandbox);
    ["1.0.0", "1.1.0", "2.0.0"].iter().for_each(|version| registry.publish("acme/demo", version));
    sandbox.run("lock a").exits(0);
    (sandbox, registry)
}

#[test]
fn upgrade() {
    let commands = [
        "upgrade --offline --dry-run",
        "upgrade --offline --dry-run --format json",
        "upgrade --offline --map mystery=acme/mystery",
        "upgrade --offline --quiet",
    ];
    transcript("upgrade", &legacy_tree(), &commands);
}

#[test]
fn scan() {
    let commands = ["scan --offline", "scan --offline --provider aws --format json", "scan --offline nowhere"];
    transcript("scan", &legacy_tree(), &commands);
}

#[test]
fn check() {
    let (sandbox, _registry) = modern_tree();
    sandbox.write("b/more.tf", uses("tls"));
    let commands = ["text", "json", "sarif", "github", "markdown"].map(|format| format!("check --format {format}"));
    transcript("check", &sandbox, &commands.each_ref().map(String::as_str));
}

#[test]
fn conflicts() {
    let sandbox = Sandbox::with(&[
        ("pins/main.tf", &(needs("acme/demo", "~> 3.0") + &calls("./vpc"))),
        ("pins/vpc/main.tf", &needs("acme/demo", ">= 5.0")),
        ("forks/main.tf", &(needs("acme/demo", "1.0") + &calls("./vpc"))),
        ("forks/vpc/main.tf", &needs("fork/demo", "1.0")),
    ]);
    transcript("conflicts", &sandbox, &["check --offline", "upgrade --offline forks"]);
}

#[test]
fn impact() {
    let code = "resource \"helm_release\" \"a\" {\n  name = 1\n  chart = 1\n  postrender { binary_path = 1 }\n  unknown = 1\n}\n";
    let sandbox = Sandbox::with(&[("main.tf", code), ("versions.tf", &needs("hashicorp/helm", "2.17.0"))]);
    sandbox.cache_schemas(&["helm-2.17.0", "helm-3.1.2"]);
    let commands = ["impact", "impact --format json", "impact --format markdown", "bump --fix --dry-run", "bump --fix --format json"];
    transcript("impact", &sandbox, &commands.map(|command| format!("{command} --offline --to 3.1.2")).each_ref().map(String::as_str));
}

#[test]
fn bump() {
    let (sandbox, _registry) = modern_tree();
    transcript("bump", &sandbox, &["bump --dry-run", "bump --format json", "bump --major", "bump --provider aws"]);
}

#[test]
fn lock() {
    let (sandbox, _registry) = modern_tree();
    let commands = ["lock --dry-run", "lock --format json", "lock", "lock --platform freebsd_386"];
    transcript("lock", &sandbox, &commands);
}

#[test]
fn mirror() {
    let (sandbox, _registry) = modern_tree();
    let commands = [
        "mirror build ../mirror --provider acme/demo",
        "mirror verify ../mirror .",
        "mirror build ../mirror --prune --format json",
        "mirror verify ../mirror .",
    ];
    transcript("mirror", &sandbox, &commands);
}

#[test]
fn state_plan() {
    let sandbox = legacy_tree();
    sandbox.run("upgrade --offline --map mystery=acme/mystery").exits(0);
    let commands = ["text", "json", "script"].map(|format| format!("state plan --offline --format {format}"));
    transcript("state_plan", &sandbox, &commands.each_ref().map(String::as_str));
}

#[test]
fn catalogue() {
    let mut sandbox = Sandbox::new();
    sandbox.set("TF_REGISTRY_DISCOVERY_RETRY", "0");
    let registry = Registry::public(&sandbox);
    registry.respond("/v1/providers/-/aws/versions", [Response::status(503)]);
    transcript("catalogue", &sandbox, &["catalogue verify", "catalogue verify --offline"]);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn state_apply_and_restore() {
    let mut sandbox = Sandbox::with(&[("main.tf", &needs("acme/null", ""))]);
    sandbox.write("terraform.tfstate", std::fs::read(data("states/v4-terraform-0.12.31.tfstate")).unwrap());
    sandbox.use_engine(engines::TERRAFORM);
    let commands = [
        "state apply --offline",
        "state apply --offline --dry-run --format json",
        "state apply --offline --yes",
        "state restore --dry-run",
        "state restore --yes --format json",
        "state restore --yes",
    ];
    transcript("state_apply_and_restore", &sandbox, &commands);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn verify() {
    let resource = |trigger: u8| format!("resource \"terraform_data\" \"x\" {{\n  triggers_replace = {trigger}\n}}\n");
    let mut sandbox = Sandbox::with(&[("main.tf", &resource(1))]);
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.shell("terraform apply -auto-approve").exits(0);
    sandbox.write("main.tf", resource(2));
    let commands = ["verify", "verify --allow replace --format json", "upgrade --offline --with-state --yes"];
    transcript("verify", &sandbox, &commands);
}
