//! Which backups `provup state restore` takes, what it refuses, and what the state commands leave behind.

use std::{fs::File, process::Stdio};

use rustix::fs::{FlockOperation, fcntl_lock};

use crate::support::{
    Sandbox,
    backend::{Backend, Kind},
    engines, legacy,
    legacy::{Edit, THEIRS, applied, is_legacy, is_migrated, old_engine, sample},
    needs,
    server::Response,
};

const APPLY: &str = "state apply --offline --yes";
const RESTORE: &str = "state restore --yes";
const DEV: &str = "terraform.tfstate.d/dev/terraform.tfstate";
const PROD: &str = "terraform.tfstate.d/prod/terraform.tfstate";

fn two_workspaces() -> Sandbox {
    let sandbox = legacy::root("");
    [DEV, PROD].iter().for_each(|file| sandbox.write(file, sample()));
    sandbox
}

fn colleague_applies(sandbox: &Sandbox, file: &str) {
    sandbox.write(file, applied(sandbox.read(file).as_bytes(), Edit::Attribute));
}

fn hold_lock(sandbox: &Sandbox, file: &str) -> File {
    let held = File::options().write(true).open(sandbox.path(file)).unwrap();
    fcntl_lock(&held, FlockOperation::LockExclusive).unwrap();
    held
}

fn backups(sandbox: &Sandbox) -> Vec<String> {
    let files = sandbox.files_in(".provup/backups");
    files.iter().filter_map(|file| file.strip_suffix("/manifest.json")).map(String::from).collect()
}

/// A root whose state was migrated with a way back to 0.12.
fn migrated(kind: Kind) -> (Sandbox, Backend) {
    let backend = Backend::start(kind);
    backend.put("main", &sample());
    let sandbox = legacy::root(&backend.block(&backend.settings("main")));
    sandbox.run(&format!("{APPLY} {}", old_engine())).exits(0);
    (sandbox, backend)
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn one_restore_undoes_a_migration_of_several_runs() {
    let sandbox = two_workspaces();
    let held = hold_lock(&sandbox, PROD);
    sandbox.run(APPLY).exits(1).says("wait until the run that holds").never_says("force-unlock");
    drop(held);
    colleague_applies(&sandbox, PROD);
    let theirs = sandbox.read(PROD);
    sandbox.run(APPLY).exits(0);
    let held = hold_lock(&sandbox, PROD);
    sandbox.run(RESTORE).exits(1).says("workspace prod cannot be restored").says("Restored 1 state");
    drop(held);
    sandbox.run(RESTORE).exits(0).says("Restored 1 state");
    assert_eq!([sandbox.read(DEV), sandbox.read(PROD)], [sample(), theirs]);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn restore_undoes_what_it_can_and_names_the_rest() {
    let sandbox = two_workspaces();
    sandbox.run(APPLY).exits(0);
    colleague_applies(&sandbox, DEV);
    sandbox.run(RESTORE).exits(1).says("workspace dev has been written since").never_says(THEIRS);
    assert!(sandbox.read(DEV).contains(THEIRS) && sandbox.read(PROD) == sample());
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_write_between_two_steps_is_reported_and_restore_stops_at_it() {
    let sandbox = legacy::root("");
    sandbox.write("terraform.tfstate", sample());
    sandbox.write("../theirs", applied(sample().as_bytes(), Edit::Attribute));
    let engine = "#!/bin/sh\n[ \"$2\" = replace-provider ] && cp ../theirs terraform.tfstate\nexec terraform \"$@\"\n";
    sandbox.write_program("../engine", engine);
    sandbox.run(&format!("{APPLY} --engine-path ../engine")).exits(1).says("also written by someone else");
    sandbox.run(APPLY).exits(0);
    sandbox.run(RESTORE).exits(1).says("keeps the steps of backup").says("Restored 1 state");
    assert!(sandbox.read("terraform.tfstate").contains(THEIRS));
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn an_earlier_migration_is_undone_only_by_name() {
    let backend = Backend::start(Kind::Http);
    backend.put("main", &sample());
    let sandbox = legacy::root(&backend.block(&backend.settings("main")));
    sandbox.run(APPLY).exits(0);
    sandbox.write("main.tf", needs("other/null", ""));
    sandbox.shell("cd terraform.d/plugins/*; cp -R acme other").exits(0);
    sandbox.run(&format!("{APPLY} --move acme/null=other/null")).exits(0);
    sandbox.run(RESTORE).exits(0);
    sandbox.run(RESTORE).exits(0).says("already as the backup has them");
    assert!(is_migrated(&backend.get("main")));
    sandbox.run(&format!("{RESTORE} --backup {}", backups(&sandbox)[0])).exits(0);
    assert!(is_legacy(&backend.get("main")));
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_backup_goes_only_to_its_own_backend_and_lineage() {
    let backend = Backend::start(Kind::Http);
    let sandbox = legacy::root(&backend.block(""));
    for name in ["dev", "prod", "clone", "empty"] {
        sandbox.write(&format!("{name}.hcl"), backend.settings(name) + "username = \"me\"\npassword = \"hunter2\"\n");
    }
    // All have one lineage, as when an environment began as a copy of another.
    ["dev", "prod"].iter().for_each(|name| backend.put(name, &sample()));
    for name in ["dev", "prod"] {
        sandbox.run(&format!("{APPLY} --backend-config {name}.hcl {}", old_engine())).exits(0);
    }
    assert!(sandbox.snapshot_of(".provup").values().all(|file| !String::from_utf8_lossy(file).contains("hunter2")));
    backend.put("clone", &backend.get("prod"));
    for name in ["clone", "empty"] {
        let before = backend.get(name);
        sandbox.run(&format!("{RESTORE} --force --backend-config {name}.hcl")).exits(1).says("is not the one");
        assert_eq!(backend.get(name), before);
    }
    sandbox.run(&format!("{RESTORE} --backend-config dev.hcl --backend-config password=new")).exits(0);
    assert!(is_legacy(&backend.get("dev")) && is_migrated(&backend.get("prod")));

    let stranger = backend.get("prod").replace("\"lineage\": \"", "\"lineage\": \"x");
    backend.put("prod", &stranger);
    sandbox.run(&format!("{RESTORE} --force --backend-config prod.hcl")).exits(1).says("another lineage");
    assert_eq!(backend.get("prod"), stranger);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_direct_upload_waits_for_anothers_lock_and_takes_over_its_own() {
    for kind in [Kind::Http, Kind::S3WithTable, Kind::S3WithLockFile] {
        // 0.12 knows no lock file, so that setting comes after the backup.
        let (sandbox, mut backend) = migrated(if kind == Kind::S3WithLockFile { Kind::S3Unlocked } else { kind });
        backend.kind = kind;
        sandbox.write("backend.tf", backend.block(&backend.settings("main")));
        let info = r#"{"ID": "held-by-ci"}"#;
        let lock =
            if kind == Kind::S3WithTable { serde_json::json!({"Info": {"S": info}}).to_string() } else { info.into() };
        backend.objects().0.insert(kind.lock("main"), lock.into_bytes());
        sandbox.shell("rm -r .terraform").exits(0);
        sandbox.run(RESTORE).exits(1).says("held-by-ci");
        assert!(backend.is_locked("main") && is_migrated(&backend.get("main")));
        backend.objects().0.remove(&kind.lock("main"));

        for signal in ["KILL", "INT"] {
            let child = sandbox.provup().args(RESTORE.split(' ')).stdout(Stdio::null()).spawn();
            let mut child = child.unwrap();
            let id = child.id().to_string();
            backend.before_each(move |request, _| {
                let is_upload = request.body.len() > 1000;
                if is_upload {
                    std::process::Command::new("sh")
                        .args(["-c", &format!("kill -{signal} {id}; sleep 0.2")])
                        .status()
                        .unwrap();
                }
                (is_upload && signal == "KILL").then(|| Response::status(500))
            });
            child.wait().unwrap();
            assert_eq!(backend.is_locked("main"), signal == "KILL", "{kind:?}");
        }
        backend.before_each(|_, _| None);
        sandbox.run(RESTORE).exits(0).says("already as the backup has them");
        assert_eq!(backend.get("main").trim(), sample().trim());
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_refused_upload_falls_back_on_the_engine_and_is_made_up_for_later() {
    let (sandbox, backend) = migrated(Kind::Http);
    backend
        .before_each(|request, _| request.headers["user-agent"].starts_with("provup").then(|| Response::status(403)));
    sandbox.run(RESTORE).exits(0).says("the old engine will refuse it").says("HTTP 403");
    assert!(is_legacy(&backend.get("main")) && !backend.get("main").contains("0.12.31"));
    backend.before_each(|_, _| None);
    sandbox.run(RESTORE).exits(0).says("Restored 1 state");
    assert_eq!(backend.get("main").trim(), sample().trim());
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn restore_works_after_the_code_was_reverted() {
    let pinned = "terraform {\n  required_version = \"~> 0.12.0\"\n}\n";
    let quoted_type = "variable \"x\" {\n  type = \"string\"\n}\n";
    for (code, options) in [(pinned, old_engine()), (quoted_type, String::new())] {
        let backend = Backend::start(Kind::Http);
        backend.put("main", &sample());
        let sandbox = legacy::root(&backend.block(""));
        sandbox.write("../backend.hcl", backend.settings("main"));
        sandbox.run(&format!("{APPLY} --backend-config ../backend.hcl {options}")).exits(0);
        sandbox.write("main.tf", code);
        sandbox.run(&format!("{RESTORE} {options}")).exits(0).says("Restored 1 state");
        assert!(is_legacy(&backend.get("main")) && sandbox.files_in("../tmp").is_empty());
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_local_restore_that_was_killed_half_way_is_finished() {
    let sandbox = two_workspaces();
    sandbox.run(APPLY).exits(0);
    sandbox.write(DEV, &sample()[..100]);
    sandbox.run("state restore --dry-run").exits(1).says("workspace dev has been written since");
    let manifest = format!(".provup/backups/{}/manifest.json", backups(&sandbox)[0]);
    sandbox.write(&manifest, sandbox.read(&manifest).replacen("\"restoring\": null", "\"restoring\": \"id\"", 1));
    sandbox.run(RESTORE).exits(0);
    assert_eq!(sandbox.read(DEV), sample());
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn no_copy_is_readable_by_others_or_shows_in_git() {
    let printed = "$PROVUP upgrade --offline | grep -e '^  .*replace' | sed 's/^/echo yes | /' | sh -e";
    let script = "$PROVUP state plan --offline --format script | sh; $PROVUP state restore --yes";
    for commands in [&format!("$PROVUP {APPLY}; $PROVUP {RESTORE}"), script, printed] {
        let sandbox = two_workspaces();
        sandbox.write("terraform.tfstate", sample());
        sandbox.write(".provup/.gitignore", "notes\n");
        sandbox.shell(&format!("umask 022; git init -q; git add -A; {commands}")).exits(0);
        sandbox.shell("git status --porcelain --untracked-files=all").never_says("??");
        assert_eq!(sandbox.mode(".provup"), 0o700);
        assert_eq!(sandbox.read(PROD) == sample(), commands != printed);
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_write_that_the_backend_refuses_leaves_no_copy_in_the_open() {
    let backend = Backend::start(Kind::Http);
    backend.put("main", &sample());
    let sandbox = legacy::root(&backend.block(&backend.settings("main")));
    for command in [APPLY, RESTORE] {
        backend.before_each(|request, _| (request.method == "POST").then(|| Response::status(403)));
        sandbox.run(command).exits(1);
        sandbox.shell("grep -rl --exclude-dir=.provup null_resource . ../tmp ../home").exits(1);
        backend.before_each(|_, _| None);
        sandbox.run(command).exits(0);
    }
    assert!(is_legacy(&backend.get("main")));
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn the_scripts_copies_of_remote_states_are_restored_each_to_its_own() {
    // The engine warns about these settings, and that goes into the copy too.
    let backend = Backend::start(Kind::S3WithTable);
    let sandbox = legacy::root(&backend.block(""));
    sandbox.write(
        "../migrate.sh",
        sandbox.run("state plan --offline --format script --backend-config b.hcl").exits(0).out,
    );
    for name in ["dev", "prod"] {
        backend.put(name, &sample().replace("\"lineage\": \"", &format!("\"lineage\": \"{name}")));
        sandbox.write("b.hcl", backend.settings(name));
        sandbox.shell("rm -rf .terraform; sh ../migrate.sh").exits(0);
    }
    for name in ["dev", "prod"] {
        assert!(backend.get(name).contains("acme/null"));
        sandbox.write("b.hcl", backend.settings(name));
        sandbox.run(&format!("{RESTORE} --backend-config b.hcl")).exits(0);
        assert!(is_legacy(&backend.get(name)));
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn every_instance_of_a_provider_with_for_each_is_moved() {
    let mut sandbox = Sandbox::with(&[("main.tf", &needs("acme/null", ""))]);
    sandbox.use_engine(engines::TOFU);
    let instance = |key: &str| {
        let provider = format!("provider[\"registry.opentofu.org/hashicorp/null\"].region[\"{key}\"]");
        serde_json::json!({"index_key": key, "provider": provider, "schema_version": 0, "attributes": {"id": key}})
    };
    let resource = serde_json::json!({"mode": "managed", "type": "null_resource", "name": "x", "instances": [instance("east"), instance("west")]});
    let state = serde_json::json!({"version": 4, "serial": 1, "lineage": "l", "resources": [resource]});
    sandbox.write("terraform.tfstate", state.to_string());
    sandbox.run(APPLY).exits(0).says("hashicorp/null").says("(1 resource)");
    assert_eq!(sandbox.read("terraform.tfstate").matches("acme/null").count(), 2);
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn a_state_of_format_3_goes_there_and_back() {
    let sandbox = legacy::root("");
    let old = std::fs::read_to_string(crate::support::data("states/v3-terraform-0.11.14.tfstate")).unwrap();
    sandbox.write("terraform.tfstate", &old);
    sandbox.run(APPLY).exits(0);
    sandbox.run(RESTORE).exits(0);
    assert_eq!(sandbox.read("terraform.tfstate"), old);
}
