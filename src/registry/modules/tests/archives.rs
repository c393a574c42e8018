//! Archives, and the pages that lead to them.

use sha2::{Digest, Sha256};

use super::world::{World, bzip2, files_in, get, gzip, main_tf, tar, tar_header, write, xz, zip};
use crate::{
    model::module_fetch::{Limit, Missing, ModuleError, Server},
    registry::modules::contents::Contents,
};

#[test]
fn every_kind_of_archive_is_unpacked_and_only_code_is_kept() {
    let world = World::new();
    let files = [("./v1/main.tf", "# a"), ("v1/README.md", "x"), ("v1/b.tf.json", "{}"), ("v1/.git/c.tf", "")];
    let tar = tar(&files);
    for (name, bytes) in [("zip", zip(&files)), ("tar.gz", gzip(&tar)), ("tbz2", bzip2(&tar)), ("tar.xz", xz(&tar))] {
        let module = get(&world.online(), &(world.serve(&format!("/a.{name}"), &bytes) + "//*")).unwrap();
        assert_eq!(files_in(&module.package), ["v1/b.tf.json", "v1/main.tf"], "{name}");
        assert_eq!(module.dir, module.package.join("v1"));
        assert!(module.dir.join("main.tf").metadata().unwrap().permissions().readonly());
    }
}

#[test]
fn a_subdir_must_name_one_directory() {
    let world = World::new();
    let url = world.serve("/a.zip", &zip(&[("a/main.tf", ""), ("b/README.md", "")]));
    let run = world.online();
    assert!(get(&run, &format!("{url}//b")).is_ok());
    assert_eq!(get(&run, &format!("{url}//*")), Err(ModuleError::AmbiguousSubdir));
    for subdir in ["c", "a/main.tf", "[", "{a,b}*"] {
        assert_eq!(get(&run, &format!("{url}//{subdir}")), Err(ModuleError::NotFound(Missing::Subdir)));
    }
    assert_eq!(world.take_requests().len(), 1);
}

#[test]
fn the_server_gets_its_own_arguments_and_login_and_the_cache_gets_neither() {
    let world = World::new();
    let url = world.serve("/get", &zip(&[("main.tf", "# a")])).replace("://", "://me:s3cret@");
    assert_eq!(main_tf(&world.online(), &format!("{url}?sig=s3cret%2F&archive=zip&a=b")), "# a");
    assert_eq!(world.take_requests(), ["/get?sig=s3cret%2F&a=b Basic bWU6czNjcmV0"]);
    for name in files_in(&world.path("cache")) {
        let text = std::fs::read_to_string(world.path("cache").join(&name)).unwrap();
        assert!(!(name + &text).contains("s3cret"));
    }
    let next_job = url.replace("s3cret", "other");
    assert_eq!(main_tf(&world.offline(), &format!("{next_job}?sig=s3cret%2F&archive=zip&a=b")), "# a");
    assert_eq!(get(&world.offline(), &format!("{url}?sig=s3cret%2F&archive=zip&a=c")), Err(ModuleError::NotCached));

    world.respond("/get", 403, "", b"s3cret");
    let refused = ModuleError::LoginRefused(Server::Web(world.url.replace("http://", "")));
    assert_eq!(get(&world.online(), &format!("{url}?archive=zip&sig=s3cret")), Err(refused));
}

#[test]
fn an_archive_is_fetched_again_unless_it_has_a_checksum() {
    let world = World::new();
    let first = zip(&[("main.tf", "# 1")]);
    let url = world.serve("/a.zip", &first);
    let pinned = format!("{url}?checksum=sha256:{:x}", Sha256::digest(&first));
    assert_eq!([&url, &pinned].map(|url| main_tf(&world.online(), url)), ["# 1", "# 1"]);
    world.serve("/a.zip", &zip(&[("main.tf", "# 2")]));
    assert_eq!([&url, &pinned].map(|url| main_tf(&world.online(), url)), ["# 2", "# 1"]);
    let wrong = format!("{url}?checksum={:x}", md5::Md5::digest(&first));
    assert!(matches!(get(&world.online(), &wrong), Err(ModuleError::BadArchive(_))));
}

#[test]
fn pages_are_followed_within_a_limit() {
    let world = World::new();
    let archive = world.serve("/a.zip", &zip(&[("x/y/z/main.tf", "# z")]));
    let html = format!("<html><head><META content='{archive}//x?a=1&amp;b=2' name=terraform-get></head>");
    let page = world.point("/first", &(world.serve("/second", html.as_bytes()) + "//y"));
    assert_eq!(main_tf(&world.online(), &format!("{page}//z")), "# z");
    assert_eq!(world.take_requests(), ["/first?terraform-get=1", "/second?terraform-get=1", "/a.zip?a=1&b=2"]);
    assert_eq!(main_tf(&world.offline(), &format!("{page}//z")), "# z");

    assert_eq!(get(&world.online(), &world.point("/loop", "/loop")), Err(ModuleError::PastLimit(Limit::Redirects)));
    let late = world.serve("/late", b"<body><meta name=terraform-get content=/a.zip>");
    assert_eq!(get(&world.online(), &late), Err(ModuleError::NotFound(Missing::Location)));
}

#[test]
fn an_entry_or_link_that_leaves_the_package_is_refused() {
    let world = World::new();
    for entry in [
        ("../x.tf", ""),
        ("a/../../README", ""),
        ("/x.tf", ""),
        ("a\\..\\..\\x.tf", ""),
        ("main.tf/x.tf", ""),
        ("x.tf", "->../x.tf"),
        ("x.tf", "->/x.tf"),
    ] {
        let files = [("main.tf", ""), entry];
        for bytes in [zip(&files), gzip(&tar(&files))] {
            let result = get(&world.online(), &world.serve("/a.zip", &bytes));
            assert!(matches!(result, Err(ModuleError::UnsafeEntry(_))), "{entry:?}: {result:?}");
        }
    }
    assert!(!world.path("cache").exists());

    let through_link = gzip(&tar(&[("out", "->.."), ("out/x.tf", "")]));
    let module = get(&world.online(), &world.serve("/a.tgz", &through_link)).unwrap();
    assert!(!module.package.join("out").is_symlink() && module.package.join("out/x.tf").is_file());
}

#[test]
fn what_is_past_a_limit_is_refused_before_it_is_read() {
    let world = World::new();
    let claims = |name, size| gzip(tar_header(name, size, None).as_bytes());
    for (bytes, limit) in [
        (claims("film.mp4", 2 << 30), Limit::Inflated),
        (claims("main.tf", 65 << 20), Limit::Code),
        (zip(&[(&("a/".repeat(64) + "main.tf"), "")]), Limit::Depth),
    ] {
        assert_eq!(get(&world.online(), &world.serve("/a.tgz", &bytes)), Err(ModuleError::PastLimit(limit)));
    }
    let mut contents = Contents::default();
    let refusal = (0..=Limit::Entries.maximum()).find_map(|_| contents.check_entry("a").err());
    assert_eq!(refusal, Some(ModuleError::PastLimit(Limit::Entries)));
}

#[test]
fn a_damaged_archive_is_refused() {
    let world = World::new();
    let sound = gzip(&tar(&[("main.tf", "# a")]));
    let mut long_name = tar_header("././@LongLink", 2 << 20, None);
    long_name.set_entry_type(tar::EntryType::GNULongName);
    long_name.set_cksum();
    let long_name = gzip(&[&long_name.as_bytes()[..], &[b'a'; 2 << 20], &tar(&[("a", "")])].concat());
    for bytes in [&sound[..sound.len() - 4], b"PK..", b"<html>", b"", &long_name] {
        assert!(matches!(get(&world.online(), &world.serve("/a.tgz", bytes)), Err(ModuleError::BadArchive(_))));
    }
}

#[test]
fn a_path_on_this_machine_is_read_offline_and_other_kinds_are_not_fetched() {
    let world = World::new();
    write(&world.path("own"), &[("sub/main.tf", "# own"), ("out", "->..")]);
    std::fs::write(world.path("a.zip"), zip(&[("main.tf", "# zip")])).unwrap();
    let (run, top) = (world.offline(), world.path("").display().to_string());
    assert_eq!(get(&run, &format!("file://{top}own//sub")).unwrap().dir, world.path("own/sub"));
    assert_eq!(get(&run, &format!("{top}own//out")), Err(ModuleError::NotFound(Missing::Subdir)));
    assert_eq!(main_tf(&run, &format!("{top}a.zip")), "# zip");
    assert_eq!(get(&world.online(), &format!("s3::{}/a.zip", world.url)), Err(ModuleError::Unsupported("s3".into())));
}
