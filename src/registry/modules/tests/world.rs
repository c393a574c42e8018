//! A scratch directory, a loopback server that stands in for both public registries, and makers of packages.

use std::{
    collections::HashMap,
    fs,
    io::{BufRead, BufReader, Cursor, Write},
    net::TcpListener,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::json;

use crate::{
    model::{
        engine::Engine,
        module_fetch::{Caller, FetchedModule, Fetcher, ModuleError, ModuleRequest},
        module_source::ModuleSource,
    },
    registry::Registry,
    syntax::cli_config::CliConfig,
};

/// Names and texts. A text that begins with `->` makes a link.
pub type Files<'a> = &'a [(&'a str, &'a str)];

#[derive(Default)]
struct Site {
    /// By path, without the query.
    pages: HashMap<String, Vec<u8>>,
    /// The target of each request, then its `Authorization` if it has one.
    requests: Vec<String>,
}

pub struct World {
    dir: tempfile::TempDir,
    pub url: String,
    site: Arc<Mutex<Site>>,
}

impl World {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let world = Self { dir: tempfile::tempdir().unwrap(), url, site: Arc::default() };
        let site = world.site.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(target) = lines.first().and_then(|line| line.split(' ').nth(1)) else { continue };
                let login = lines.iter().find(|line| line.to_lowercase().starts_with("authorization:"));
                let mut site = site.lock().unwrap();
                site.requests.push(target.to_owned() + login.map_or("", |line| &line["authorization:".len()..]));
                let page = site.pages.get(target.split('?').next().unwrap()).cloned();
                let _ = stream.write_all(&page.unwrap_or_else(|| response(404, "", b"")));
            }
        });
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        dunce::canonicalize(self.dir.path()).unwrap().join(name)
    }

    pub fn cli_config(&self) -> String {
        let block = |engine: Engine| {
            let host = engine.host();
            format!(
                "host \"{host}\" {{ services = {{ \"modules.v1\" = \"{}/m\" }} }}\n\
                 credentials \"{host}\" {{ token = \"t0ken\" }}\n",
                self.url
            )
        };
        Engine::ALL.map(block).concat()
    }

    fn start(&self, engine: Engine, offline: bool) -> Registry {
        let mut config = CliConfig::default();
        config.merge("rc".as_ref(), self.cli_config().as_bytes(), engine).unwrap();
        Registry::new(engine, config, Some(self.path("cache")), offline)
    }

    /// Each call is a new run, with the same cache.
    pub fn online_as(&self, engine: Engine) -> Registry {
        self.start(engine, false)
    }

    pub fn online(&self) -> Registry {
        self.start(Engine::Terraform, false)
    }

    pub fn offline(&self) -> Registry {
        self.start(Engine::Terraform, true)
    }

    /// `header` is one line, or empty. Returns the page's URL.
    pub fn respond(&self, path: &str, status: u16, header: &str, body: &[u8]) -> String {
        self.site.lock().unwrap().pages.insert(path.to_owned(), response(status, header, body));
        format!("{}{path}", self.url)
    }

    pub fn serve(&self, path: &str, body: &[u8]) -> String {
        self.respond(path, 200, "", body)
    }

    pub fn point(&self, path: &str, location: &str) -> String {
        self.respond(path, 204, &format!("X-Terraform-Get: {location}"), b"")
    }

    /// Lists exactly these versions, each with a `main.tf` that names it, at the top and in `sub`.
    pub fn publish(&self, module: &str, versions: &[&str]) {
        let listed: Vec<_> = versions.iter().map(|version| json!({"version": version})).collect();
        self.serve(&format!("/m/{module}/versions"), json!({"modules": [{"versions": listed}]}).to_string().as_bytes());
        for version in versions.iter().map(|version| version.trim_start_matches('v')) {
            let files = [("main.tf", &*format!("# {version}")), ("sub/main.tf", &format!("# sub {version}"))];
            self.serve(&format!("/m/{module}/{version}/a.tgz"), &gzip(&tar(&files)));
            self.point(&format!("/m/{module}/{version}/download"), "./a.tgz");
        }
    }

    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.site.lock().unwrap().requests)
    }

    /// Runs git in the repository `repo`, apart from the user's settings.
    pub fn git(&self, arguments: &str) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin").current_dir(self.path("repo"));
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(arguments.split(' '));
        let output = git.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Commits these files to `repo`, and returns the commit.
    pub fn commit(&self, files: Files) -> String {
        write(&self.path("repo"), files);
        self.git("init -q -b main");
        self.git("add -A");
        self.git("commit -q -m x");
        self.git("rev-parse HEAD")
    }

    pub fn repository(&self) -> String {
        format!("git::file://{}", self.path("repo").display())
    }
}

fn response(status: u16, header: &str, body: &[u8]) -> Vec<u8> {
    let header = if header.is_empty() { String::new() } else { format!("{header}\r\n") };
    let head = format!("HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n{header}\r\n", body.len());
    [head.as_bytes(), body].concat()
}

pub fn write(dir: &Path, files: Files) {
    for (name, text) in files {
        let path = dir.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path);
        match text.strip_prefix("->") {
            Some(target) => std::os::unix::fs::symlink(target, path).unwrap(),
            None => fs::write(path, text).unwrap(),
        }
    }
}

/// Every file and link under `dir`, sorted.
pub fn files_in(dir: &Path) -> Vec<String> {
    let entries = ignore::WalkBuilder::new(dir).standard_filters(false).build().map(Result::unwrap);
    let files = entries.filter(|entry| !entry.file_type().unwrap().is_dir());
    let mut names: Vec<_> = files.map(|file| file.path().strip_prefix(dir).unwrap().display().to_string()).collect();
    names.sort();
    names
}

/// `call` is a source, then optionally a space and a version.
pub fn get(registry: &Registry, call: &str) -> Result<FetchedModule, ModuleError> {
    get_for(registry, call, Fetcher::Engine)
}

pub fn get_for(registry: &Registry, call: &str, fetcher: Fetcher) -> Result<FetchedModule, ModuleError> {
    let (source, version) = call.split_once(' ').unwrap_or((call, ""));
    let source = ModuleSource::parse(source, registry.engine).unwrap();
    registry.module(
        &ModuleRequest { source, constraint: version.parse().unwrap() },
        &Caller { fetcher, dir: std::env::temp_dir() },
    )
}

/// The text of the module's `main.tf`.
#[track_caller]
pub fn main_tf(registry: &Registry, call: &str) -> String {
    match get(registry, call) {
        Ok(module) => fs::read_to_string(module.dir.join("main.tf")).unwrap(),
        Err(error) => panic!("{call}: {error}"),
    }
}

pub fn zip(files: Files) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default();
    for (name, text) in files {
        if let Some(target) = text.strip_prefix("->") {
            zip.add_symlink(*name, target, options).unwrap();
        } else {
            zip.start_file(*name, options).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}

/// The name is not checked, as the `tar` crate's own setter would.
pub fn tar_header(name: &str, size: u64, link: Option<&str>) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(size);
    header.set_mode(0o644);
    if let Some(target) = link {
        header.set_entry_type(tar::EntryType::Symlink);
        header.set_link_name_literal(target).unwrap();
    }
    header.set_cksum();
    header
}

pub fn tar(files: Files) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let link = text.strip_prefix("->");
        let bytes = if link.is_some() { &[] } else { text.as_bytes() };
        tar.append(&tar_header(name, bytes.len() as u64, link), bytes).unwrap();
    }
    tar.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn xz(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
