//! `provup state` and `provup upgrade --with-state`.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU16, Ordering},
};

use crate::support::{
    Run, Sandbox, calls, data, engines,
    legacy::{old_engine, sample},
    needs,
    registry::Registry,
    s3::S3,
    server::{Response, Server},
    state, uses,
};

const MAPS: &str = "--map null=acme/null --map random=corp.example/it/random";
const NULL: &str = "resource \"null_resource\" \"x\" {}\n";

/// Two child modules, two workspaces, a third-party and an in-house plugin, applied by the real 0.12.
fn legacy_project(sandbox: &mut Sandbox, dir: &str, backend: &str) {
    let pin = "terraform {\n  required_version = \"~> 0.12.0\"\n}\n";
    sandbox.write(&format!("{dir}/main.tf"), [pin, backend, &calls("./a"), &calls("./b")].concat());
    sandbox.write(&format!("{dir}/a/main.tf"), "resource \"null_resource\" \"x\" {\n  count = 2\n}\n");
    sandbox.write(&format!("{dir}/b/main.tf"), "resource \"random_password\" \"x\" {\n  length = 12\n}\n");
    let platform = engines::platform();
    sandbox.link(
        &format!("{dir}/.terraform/plugins/{platform}/terraform-provider-null_v2.1.2_x4"),
        engines::installed("plugins", "terraform-provider-null_v2.1.2_x4"),
    );
    sandbox.link(
        &format!("{dir}/terraform.d/plugins/{platform}/terraform-provider-random_v2.3.0_x4"),
        engines::installed("plugins", "terraform-provider-random_v2.3.0_x4"),
    );
    sandbox.set("OLD", engines::path(engines::OLD));
    let script =
        "$OLD init -get-plugins=false; $OLD apply -auto-approve; $OLD workspace new staging; $OLD apply -auto-approve";
    sandbox.shell(&format!("cd {dir}; cp -R . ../../before-{dir}; {script}")).exits(0);
}

fn registry_with_a_newer_major(sandbox: &Sandbox) -> Registry {
    let registry = Registry::public(sandbox);
    registry.publish_plugin("acme/null", "2.1.2", &engines::null_plugin());
    registry.publish("acme/null", "9.0.0");
    registry
}

fn verdicts(run: &Run) -> Vec<String> {
    run.list("plans")
        .iter()
        .map(|plan| ["workspace", "verdict"].map(|key| plan[key].as_str().unwrap()).join(" "))
        .collect()
}

fn there_and_back(sandbox: &mut Sandbox, engine: &str, dir: &str, backend: &str) {
    legacy_project(sandbox, dir, backend);
    sandbox.use_engine(engine);
    let run = sandbox.run(&format!("upgrade {dir} --with-state --yes --format json {MAPS} {}", old_engine())).exits(0);
    assert_eq!(
        (verdicts(&run), run.findings()),
        (vec!["default empty".to_owned(), "staging empty".to_owned()], vec![])
    );
    assert!(engine == engines::FIRST || sandbox.read(&format!("{dir}/.terraform.lock.hcl")).contains("\"2.1.2\""));
    assert_eq!(sandbox.read(&format!("{dir}/.terraform/environment")), "staging");
    sandbox.run(&format!("state apply {dir}")).exits(0).says("No replacement is needed in 2 states");

    assert!(
        sandbox
            .run(&format!("state restore {dir} --yes --format json {}", old_engine()))
            .exits(0)
            .findings()
            .is_empty()
    );
    sandbox.run(&format!("state restore {dir}")).exits(0).says("already as the backup has them");
    let plans = "$OLD init -get-plugins=false -reconfigure; $OLD plan -detailed-exitcode; TF_WORKSPACE=default $OLD plan -detailed-exitcode";
    sandbox
        .shell(&format!("cd {dir}; rm -f versions.tf ?/versions.tf; cp ../../before-{dir}/main.tf .; {plans}"))
        .exits(0);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn one_command_reaches_empty_plans_and_restore_gives_0_12_its_local_states_back() {
    for engine in [engines::TERRAFORM, engines::TOFU, engines::FIRST] {
        let mut sandbox = Sandbox::new();
        let _registry = registry_with_a_newer_major(&sandbox);
        if engine == engines::FIRST {
            // 0.13 knows no lock file.
            sandbox.write("p/pin.tf", "provider \"null\" {\n  version = \"~> 2.1\"\n}\n");
        }
        there_and_back(&mut sandbox, engine, "p", "");
        let backup = sandbox.files_in("p/.provup").into_iter().find(|path| path.ends_with("-default.tfstate")).unwrap();
        assert_eq!(sandbox.read(&format!("p/.provup/{backup}")), sandbox.read("p/terraform.tfstate"));
        assert_eq!((sandbox.mode("p/.provup"), sandbox.mode(&format!("p/.provup/{backup}"))), (0o700, 0o600));
        sandbox.shell("git init -q; git status --porcelain --untracked-files=all").exits(0).never_says(".provup");
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_same_holds_for_an_s3_backend() {
    let mut sandbox = Sandbox::new();
    let (s3, _registry) = (S3::start(&mut sandbox), registry_with_a_newer_major(&sandbox));
    there_and_back(&mut sandbox, engines::TERRAFORM, "one", &s3.backend("terraform.tfstate"));
    there_and_back(&mut sandbox, engines::TOFU, "two", &s3.backend("team a/two.tfstate"));
}

/// Roots that are upgraded, with the real 0.12 sample for a state, and a wrapper around the real engine.
fn upgraded(roots: &[&str], hook: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.use_engine(engines::TERRAFORM);
    for root in roots {
        sandbox.write(&format!("{root}/main.tf"), needs("acme/null", ""));
        for state in ["terraform.tfstate", "terraform.tfstate.d/it's/terraform.tfstate"] {
            sandbox.write(&format!("{root}/{}", state.replace('\'', "-")), sample());
        }
    }
    sandbox.write_program("../engine", format!("#!/bin/sh\n{hook}\nexec terraform \"$@\"\n"));
    sandbox
}

const APPLY: &str = "state apply --offline --yes --format json";

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_killed_run_is_finished_by_the_next_and_keeps_its_first_backup() {
    for steps in 1..4 {
        let hook = format!(
            "[ \"$2\" = replace-provider ] && echo >> $HOME/count && [ $(wc -l < $HOME/count) -gt {steps} ] && kill -9 $PPID && exit"
        );
        let sandbox = upgraded(&["r"], &hook);
        assert_eq!(sandbox.run(&format!("{APPLY} --engine-path ../engine")).code, None);
        let first = sandbox.files_in("r/.provup");
        assert!(!sandbox.run(APPLY).exits(0).list("migrated").is_empty());
        assert_eq!(sandbox.files_in("r/.provup"), first);
        assert!(sandbox.run("state plan --offline --format json").exits(0).replacements().is_empty());
        sandbox.run("state restore --yes").exits(0);
        assert_eq!(
            [sandbox.read("r/terraform.tfstate"), sandbox.read("r/terraform.tfstate.d/it-s/terraform.tfstate")],
            [sample(), sample()]
        );
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_state_that_a_killed_engine_emptied_does_not_pass_for_migrated() {
    let sandbox = upgraded(&["r"], "[ \"$2\" = replace-provider ] && : > terraform.tfstate && kill -9 $PPID && exit");
    sandbox.run(&format!("{APPLY} --engine-path ../engine"));
    sandbox.run(APPLY).exits(1).says("is empty after an interrupted migration");
    sandbox.run("state restore --yes --force").exits(0);
    sandbox.run(APPLY).exits(0);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn one_failing_root_does_not_stop_the_others_and_success_is_not_taken_on_trust() {
    let sandbox = upgraded(
        &["good", "idle", "old", "split", "unknown"],
        "case $PWD/$2 in */idle/replace-provider) exit 0;; esac",
    );
    sandbox.write("old/more.tf", uses("ct"));
    sandbox.write("split/more.tf", calls("./c"));
    sandbox.write("split/c/main.tf", needs("other/null", ""));
    sandbox.write("unknown/terraform.tfstate", state(&["null", "mystery"]));
    let run = sandbox
        .run(&format!("{APPLY} --engine-path ../engine --jobs 3"))
        .exits(1)
        .says("although the engine reported success");
    assert_eq!(run.rules(), ["state-changed", "state-changed", "not-upgraded", "not-upgraded", "unresolved-provider"]);
    assert_eq!(run.list("migrated").iter().map(|done| &done["root"]).collect::<Vec<_>>(), ["good", "good"]);
    assert!(
        ["old", "split", "unknown"]
            .iter()
            .all(|root| sandbox.read(&format!("{root}/terraform.tfstate.d/it-s/terraform.tfstate")) == sample())
    );
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn nothing_happens_without_consent_and_restore_refuses_a_state_written_since() {
    let sandbox = upgraded(&["r"], "");
    let before = sandbox.snapshot();
    sandbox.run("state apply --offline").exits(2).says("--yes");
    sandbox.run("upgrade --offline --with-state --move acme/null=other/null").exits(2).says("--yes");
    sandbox.run("state apply --offline --dry-run").exits(0).says("(3 resources)");
    #[cfg(target_os = "linux")]
    sandbox
        .shell("echo n | script -qec \"$PROVUP state apply --offline\" /dev/null")
        .exits(1)
        .says("No state was changed");
    assert!(sandbox.snapshot() == before);

    sandbox.run(APPLY).exits(0);
    sandbox
        .shell("cd r; for name in default it-s; do TF_WORKSPACE=$name terraform state rm null_resource.a; done")
        .exits(0);
    let written = sandbox.snapshot();
    sandbox.run("state restore --yes").exits(1).says("has been written since the migration");
    sandbox.run("state restore --yes --backup nope").exits(2).says("there are: 2");
    assert!(sandbox.snapshot() == written);
    sandbox.run("state restore --yes --force").exits(0);
    assert_eq!(sandbox.read("r/terraform.tfstate"), sample());
    assert!(sandbox.snapshot_of("r/.provup").values().any(|copy| *copy == written["r/terraform.tfstate"]));
}

/// An `http` backend. Requests get `refusal` as their status while it is not 0; 423 holds only the lock.
fn http_backend(sandbox: &Sandbox) -> (Server, Arc<Mutex<Vec<u8>>>, Arc<AtomicU16>) {
    let (stored, refusal) = (Arc::new(Mutex::new(sample().into_bytes())), Arc::new(AtomicU16::new(0)));
    let (state, status) = (stored.clone(), refusal.clone());
    let server = Server::start(false, move |request| match (request.method.as_str(), status.load(Ordering::SeqCst)) {
        ("LOCK", 423) => Response::json(serde_json::json!({"ID": "held-by-ci"})).with_status(423),
        (_, 403) => Response::status(403),
        ("GET", _) => Response::bytes(&state.lock().unwrap()[..]),
        ("POST", _) => {
            state.lock().unwrap().clone_from(&request.body);
            Response::status(200)
        }
        _ => Response::status(200),
    });
    sandbox.write("r/main.tf", needs("acme/null", "") + "terraform {\n  backend \"http\" {}\n}\n");
    sandbox.write("backend.hcl", format!("address = \"{0}/s\"\nlock_address = \"{0}/l\"\nunlock_address = \"{0}/l\"\nusername = \"me\"\npassword = \"hunter2\"\n", server.url()));
    (server, stored, refusal)
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_remote_state_survives_a_refusing_or_locked_backend() {
    let sandbox = upgraded(&[], "");
    sandbox
        .write("r/terraform.d/plugins/registry.terraform.io/acme/null/1.0.0/linux_amd64/terraform-provider-null", "x");
    let (_server, stored, refusal) = http_backend(&sandbox);
    let apply = format!("{APPLY} --backend-config backend.hcl");
    refusal.store(403, Ordering::SeqCst);
    assert_eq!(sandbox.run(&apply).exits(1).says("invalid auth").never_says("hunter2").rules(), ["engine-failed"]);
    refusal.store(423, Ordering::SeqCst);
    sandbox.run(&apply).exits(1).says("held-by-ci").says("force-unlock").says("the old binary will refuse");
    let run = sandbox.run("state plan --offline --pull --format json --backend-config backend.hcl").exits(0);
    assert_eq!(run.list("states")[0]["replace"][0]["resources"], 3);
    assert_eq!(*stored.lock().unwrap(), sample().as_bytes());

    refusal.store(0, Ordering::SeqCst);
    assert!(sandbox.run(&format!("{apply} {}", old_engine())).exits(0).findings().is_empty());
    assert!(String::from_utf8_lossy(&stored.lock().unwrap()).contains("acme/null"));
    sandbox.run("state restore --yes --backend-config backend.hcl").exits(0);
    assert_eq!(String::from_utf8_lossy(&stored.lock().unwrap()).trim(), sample().trim());
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_script_backs_up_and_is_safe_to_run_twice() {
    let sandbox = upgraded(&["it's a $(root)"], "");
    sandbox
        .write("r/terraform.d/plugins/registry.terraform.io/acme/null/1.0.0/linux_amd64/terraform-provider-null", "x");
    let (_server, stored, refusal) = http_backend(&sandbox);
    sandbox.write(
        "../migrate.sh",
        sandbox.run("state plan --offline --format script --backend-config backend.hcl").exits(0).out,
    );
    refusal.store(403, Ordering::SeqCst);
    sandbox.shell("sh ../migrate.sh").exits(1);
    refusal.store(0, Ordering::SeqCst);
    sandbox.shell("sh ../migrate.sh; sh ../migrate.sh").exits(0);
    assert!(String::from_utf8_lossy(&stored.lock().unwrap()).contains("acme/null"));
    assert!(sandbox.run("state plan --offline --format json \"it's a \\$(root)\"").replacements().is_empty());
    let copies = sandbox.snapshot_of("it's a $(root)/.provup/backups");
    assert_eq!(copies.into_values().collect::<Vec<_>>(), [sample().into_bytes(), sample().into_bytes()]);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn an_encrypted_state_is_migrated_only_with_its_key() {
    let mut sandbox = Sandbox::with(&[("main.tf", &needs("acme/null", ""))]);
    sandbox.use_engine(engines::TOFU);
    let encrypted = std::fs::read_to_string(data("states/encrypted-tofu-1.11.5.tfstate")).unwrap();
    sandbox.write("terraform.tfstate", &encrypted);
    assert_eq!(sandbox.run(APPLY).exits(1).says("TF_ENCRYPTION").rules(), ["engine-failed"]);
    let key = "key_provider \"pbkdf2\" \"k\" { passphrase = \"example-passphrase-not-secret\" }\nmethod \"aes_gcm\" \"m\" { keys = key_provider.pbkdf2.k }\nstate { method = method.aes_gcm.m }";
    sandbox.set("TF_ENCRYPTION", key);
    assert_eq!(sandbox.run(APPLY).exits(0).list("migrated").len(), 1);
    sandbox.run("state restore --yes").exits(0);
    assert_eq!(sandbox.read("terraform.tfstate"), encrypted);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_namespace_move_changes_code_lock_file_and_state_together() {
    for backend in ["", "terraform {\n  backend \"local\" {}\n}\n"] {
        let mut sandbox = Sandbox::with(&[("main.tf", &(needs("old/null", "") + NULL + backend))]);
        sandbox.use_engine(engines::TERRAFORM);
        let registry = registry_with_a_newer_major(&sandbox);
        registry.publish_plugin("old/null", "2.1.2", &engines::null_plugin());
        sandbox.shell("terraform init; terraform apply -auto-approve").exits(0);
        registry.respond("/v1/providers/old/null/versions", [Response::status(404)]);
        sandbox
            .run("upgrade --move old/null=acme/null --with-state --yes")
            .exits(0)
            .says("workspace default: no changes");
        assert!(
            ["main.tf", ".terraform.lock.hcl", "terraform.tfstate"]
                .iter()
                .all(|file| sandbox.read(file).contains("acme/null") && !sandbox.read(file).contains("old/null"))
        );
    }
}

#[test]
fn a_state_can_be_given_directly_with_or_without_code() {
    let sandbox = Sandbox::with(&[("../pulled.json", &state(&["ct", "ct", "aws"]))]);
    sandbox
        .shell("$PROVUP state plan --offline --state - < ../pulled.json")
        .exits(0)
        .says("poseidon/ct (2 resources)")
        .never_says("hunter2");
    sandbox.write("main.tf", needs("fork/ct", ""));
    assert_eq!(
        sandbox.run("state plan --offline --format json --state ../pulled.json").replacements(),
        ["-/aws hashicorp/aws", "-/ct fork/ct"]
    );
    sandbox.run("state plan --state main.tf").exits(2).says("not valid JSON");
}

#[test]
fn a_missing_engine_stops_the_journey_before_anything_is_written() {
    let mut sandbox = Sandbox::with(&[("main.tf", &uses("aws")), ("terraform.tfstate", &state(&["aws"]))]);
    sandbox.set("PATH", "/nowhere");
    sandbox.run("upgrade --offline --with-state --yes").exits(2).says("cannot find `terraform` on PATH");
    sandbox.run("verify --engine-path main.tf").exits(2).says("cannot run the engine");
    assert!(!sandbox.exists("versions.tf"));
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_local_backend_is_migrated_where_its_settings_put_it() {
    let sandbox = upgraded(&[], "");
    sandbox.write(
        "main.tf",
        needs("acme/null", "")
            + "terraform {\n  backend \"local\" {\n    path = \"dev.json\"\n    workspace_dir = \"ws\"\n  }\n}\n",
    );
    sandbox.write(
        &format!(
            "terraform.d/plugins/registry.terraform.io/acme/null/1.0.0/{}/terraform-provider-null",
            engines::platform()
        ),
        "x",
    );
    ["dev.json", "prod.json", "ws/blue/terraform.tfstate"].iter().for_each(|path| sandbox.write(path, sample()));
    assert_eq!(sandbox.run(&format!("{APPLY} --backend-config path=prod.json")).exits(0).list("migrated").len(), 2);
    assert!(
        sandbox.read("dev.json") == sample()
            && sandbox.read("prod.json") != sample()
            && !sandbox.exists(".terraform.lock.hcl")
    );
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_leftover_local_state_is_not_handed_to_init() {
    let sandbox = upgraded(&["r"], "");
    let _backend = http_backend(&sandbox);
    let before = sandbox.snapshot();
    sandbox
        .run("state apply --offline --dry-run --backend-config backend.hcl")
        .exits(1)
        .says("move that file out of the root");
    assert!(sandbox.snapshot() == before);
}

#[test]
fn a_script_leaves_out_what_it_could_not_finish() {
    let sandbox =
        Sandbox::with(&[("main.tf", &needs("acme/null", "")), ("terraform.tfstate", &state(&["null", "my_rand"]))]);
    sandbox.run("state plan --offline --format script").exits(1).never_says("acme/null");
    sandbox.run("state plan --offline --format script --state -").exits(2).says("which workspace");
    sandbox.shell("TF_CLI_ARGS_plan=-target=a.b $PROVUP verify").exits(2).says("narrows every plan");
}

#[test]
fn the_script_runs_each_root_with_its_own_engine() {
    let sandbox = Sandbox::new();
    for (root, host) in [("a", "registry.terraform.io"), ("b", "registry.opentofu.org")] {
        sandbox.write(&format!("{root}/main.tf"), needs("acme/null", ""));
        sandbox.write(&format!("{root}/terraform.tfstate"), state(&["null"]));
        let lock = format!("provider \"{host}/acme/null\" {{\n  version = \"1.0.0\"\n}}\n");
        sandbox.write(&format!("{root}/.terraform.lock.hcl"), lock);
    }
    let script = sandbox.run("state plan --offline --format script").exits(0).out;
    let engines = "terraform() { echo terraform $*; }; tofu() { echo tofu $*; }";
    let run = sandbox.shell(&format!("{engines}\n{script}")).exits(0);
    let replacements: Vec<_> = run.out.lines().collect();
    assert_eq!(replacements.len(), 2);
    // The address is that of the root's engine.
    assert!(replacements.iter().all(|line| line.starts_with("tofu") == line.ends_with("opentofu.org/acme/null")));
}
