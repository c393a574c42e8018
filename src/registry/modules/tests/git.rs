//! Git sources.

use std::{env, fs, os::unix::fs::PermissionsExt, process::Command};

use super::world::{World, files_in, get, main_tf, write};
use crate::model::{
    lookup::Failure,
    module_fetch::{Limit, Missing, ModuleError, Server},
};

#[test]
fn a_commit_is_cached_for_good_and_a_branch_or_tag_is_asked_for_again() {
    let world = World::new();
    let first = world.commit(&[("main.tf", "# 1")]);
    world.git("tag -a -m x v1");
    let queries = ["", "?ref=main", "?ref=v1&depth=1", &format!("?ref={first}"), &format!("?ref={}", &first[..8])];
    let calls = queries.map(|query| world.repository() + query);
    assert!(calls.iter().all(|call| get(&world.offline(), call) == Err(ModuleError::NotCached)));
    assert!(calls.iter().all(|call| get(&world.online(), call).unwrap().commit.as_ref() == Some(&first)));

    world.commit(&[("main.tf", "# 2")]);
    world.git("tag -f v1");
    assert_eq!(calls.each_ref().map(|call| main_tf(&world.offline(), call)), ["# 1"; 5]);
    assert_eq!(calls.each_ref().map(|call| main_tf(&world.online(), call)), ["# 2", "# 2", "# 2", "# 1", "# 1"]);

    fs::remove_dir_all(world.path("repo")).unwrap();
    let results = calls.each_ref().map(|call| get(&world.online(), call).err());
    assert!(results[..3].iter().all(|error| *error == Some(ModuleError::NotFound(Missing::Repository))));
    assert_eq!(results[3..], [None, None]);
}

#[test]
fn a_ref_that_is_not_there_is_named_as_such() {
    let world = World::new();
    world.commit(&[("main.tf", "")]);
    world.git("branch team/v9");
    for reference in ["v9", "abcdef12", &"a".repeat(40)] {
        let result = get(&world.online(), &format!("{}?ref={reference}", world.repository()));
        assert_eq!(result, Err(ModuleError::NotFound(Missing::Reference)), "{reference}");
    }
}

#[test]
fn links_stay_in_the_package() {
    let world = World::new();
    world.commit(&[
        ("shared/versions.txt", "# shared"),
        ("shared/README", "x"),
        ("a/b/main.tf", "->../../alias/versions.txt"),
        ("alias", "->shared"),
        ("a/top", "->.."),
        ("a/up", "->top/.."),
        ("absolute", "->/"),
        ("circle", "->circle"),
    ]);
    let source = world.repository();
    assert_eq!(main_tf(&world.online(), &format!("{source}//a/top/a/b")), "# shared");
    let package = get(&world.online(), &source).unwrap().package;
    assert_eq!(files_in(&package), ["a/b/main.tf", "a/top", "alias", "shared/versions.txt"]);
    for target in ["->../x.tf", "->a/top/../x.tf", "->absolute/x.tf", "->circle", "->missing.tf"] {
        world.commit(&[("x.tf", target)]);
        assert_eq!(get(&world.online(), &source), Err(ModuleError::UnsafeEntry("x.tf".into())), "{target}");
    }
}

#[test]
fn a_submodule_is_not_fetched_and_not_taken_for_an_empty_module() {
    let world = World::new();
    let modules = format!("[submodule \"sub\"]\npath = sub\nurl = {}/sub.git\n", world.url);
    let commit = world.commit(&[("main.tf", ""), (".gitmodules", &modules)]);
    world.git(&format!("update-index --add --cacheinfo 160000,{commit},sub"));
    world.git("commit -q -m x");
    let result = get(&world.online(), &format!("{}//sub", world.repository()));
    assert_eq!(result, Err(ModuleError::NotFound(Missing::Subdir)));
    assert_eq!(world.take_requests().len(), 0);
}

#[test]
fn a_server_of_plain_files_is_read_and_its_token_is_stored_nowhere() {
    let world = World::new();
    world.commit(&[("main.tf", "# 1")]);
    world.git("update-server-info");
    for name in files_in(&world.path("repo/.git")) {
        world.serve(&format!("/r.git/{name}"), &fs::read(world.path("repo/.git").join(&name)).unwrap());
    }
    let source = format!("git::{}/r.git?ref=main", world.url.replace("://", "://me:s3cret@"));
    assert_eq!(main_tf(&world.online(), &source), "# 1");
    for name in files_in(&world.path("cache")) {
        assert!(!(fs::read_to_string(world.path("cache").join(&name)).unwrap() + &name).contains("s3cret"));
    }
}

#[test]
fn a_server_that_refuses_or_fails_is_told_apart() {
    let world = World::new();
    let server = Server::Git(world.url.replace("http://", ""));
    let failing = Failure::Broken("it answered git with an error".to_owned());
    for (status, expected) in [
        (401, ModuleError::LoginRefused(server.clone())),
        (403, ModuleError::LoginRefused(server.clone())),
        (404, ModuleError::NotFound(Missing::Repository)),
        (500, ModuleError::Unavailable(server, failing)),
    ] {
        world.respond("/r.git/info/refs", status, "WWW-Authenticate: Basic realm=\"r\"", b"");
        assert_eq!(get(&world.online(), &format!("git::{}/r.git", world.url)), Err(expected));
    }
}

/// Runs the calling test again, alone in a process whose environment `prepare` has set.
fn rerun(prepare: impl FnOnce(&mut Command)) {
    let mut test = Command::new(env::current_exe().unwrap());
    test.args([std::thread::current().name().unwrap(), "--exact"]).env("PROVUP_TEST_RERUN", "1");
    prepare(&mut test);
    let output = String::from_utf8(test.output().unwrap().stdout).unwrap();
    assert!(output.contains("1 passed"), "{output}");
}

fn is_rerun() -> bool {
    env::var_os("PROVUP_TEST_RERUN").is_some()
}

fn write_program(world: &World, name: &str, script: &str) {
    write(&world.path(""), &[(name, &format!("#!/bin/sh\n{script}\n"))]);
    fs::set_permissions(world.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn the_users_settings_apply_but_no_hook_or_filter_runs_and_their_repository_is_left_alone() {
    let world = World::new();
    if is_rerun() {
        for source in ["github.com/acme/net", "bitbucket.org/acme/net?ref=main", "git@example.com:acme/net.git"] {
            assert_eq!(main_tf(&world.online(), source), "# $Id$\n");
        }
        return;
    }
    world.commit(&[("main.tf", "# $Id$\n"), (".gitattributes", "* filter=mark ident eol=crlf export-ignore\n")]);
    let top = world.path("").display().to_string();
    write_program(&world, "hooks/reference-transaction", &format!("mkdir -p {top}own/ran"));
    let settings = format!(
        "[url \"file://{top}repo\"]\ninsteadOf = https://github.com/acme/net.git\n\
         insteadOf = https://bitbucket.org/acme/net.git\ninsteadOf = ssh://git@example.com/acme/net.git\n\
         [core]\nhooksPath = {top}hooks\n[filter \"mark\"]\nsmudge = {top}hooks/reference-transaction\n"
    );
    write(&world.path(""), &[(".gitconfig", &settings), ("tmp/.keep", "")]);
    rerun(|test| {
        // Should the settings not apply, git may not go to those hosts.
        test.env("GIT_ALLOW_PROTOCOL", "file").env("HOME", &top).env("TMPDIR", world.path("tmp"));
        test.envs(["GIT_DIR", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"].map(|name| (name, world.path("own"))));
    });
    assert!(!world.path("own").exists());
    assert_eq!(files_in(&world.path("tmp")), [".keep"]);
}

#[test]
fn ssh_cannot_prompt_and_gets_the_key_in_the_source() {
    let world = World::new();
    if is_rerun() {
        let result = get(&world.online(), "git::ssh://git@example.invalid/net?sshkey=a2V5");
        return assert_eq!(result, Err(ModuleError::LoginRefused(Server::Git("example.invalid".into()))));
    }
    let log = world.path("log");
    let script = format!("echo $2 $(cat $4) > {}; echo 'Permission denied (publickey).' >&2; exit 255", log.display());
    write_program(&world, "bin/ssh", &script);
    rerun(|test| {
        test.env_remove("GIT_SSH_COMMAND").env("HOME", world.path(""));
        test.env("PATH", format!("{}:{}", world.path("bin").display(), env::var("PATH").unwrap()));
    });
    assert_eq!(fs::read_to_string(log).unwrap(), "BatchMode=yes key\n");
}

#[test]
fn git_is_needed_only_for_what_is_not_cached() {
    let world = World::new();
    if !is_rerun() {
        return rerun(|test| _ = test.env("PATH", world.path("nothing")));
    }
    assert_eq!(get(&world.online(), &world.repository()), Err(ModuleError::GitMissing));
    assert_eq!(get(&world.offline(), &world.repository()), Err(ModuleError::NotCached));
}

#[test]
fn a_repository_with_sha_256_ids_is_read() {
    let world = World::new();
    fs::create_dir(world.path("repo")).unwrap();
    world.git("init -q -b main --object-format=sha256");
    let commit = world.commit(&[("main.tf", "# 1")]);
    assert_eq!(get(&world.online(), &world.repository()).unwrap().commit, Some(commit));
}

#[test]
fn a_small_repository_that_lists_a_billion_files_is_refused() {
    let world = World::new();
    world.commit(&[("main.tf", "")]);
    let mut tree = world.git("rev-parse HEAD^{tree}");
    for _ in 0..9 {
        let entries: String = (0..10).map(|index| format!("040000 tree {tree}\t{index:0100}\n")).collect();
        fs::write(world.path("entries"), entries).unwrap();
        let mut mktree = Command::new("git");
        mktree
            .arg("mktree")
            .env("GIT_DIR", world.path("repo/.git"))
            .stdin(fs::File::open(world.path("entries")).unwrap());
        tree = String::from_utf8(mktree.output().unwrap().stdout).unwrap().trim().to_owned();
    }
    world.git(&format!("tag wide {}", world.git(&format!("commit-tree -m x {tree}"))));
    let result = get(&world.online(), &format!("{}?ref=wide", world.repository()));
    assert_eq!(result, Err(ModuleError::PastLimit(Limit::Entries)));
}
