//! A scratch tree and HOME, and the result of running a program in them.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;

pub struct Sandbox {
    top: tempfile::TempDir,
    env: Vec<(String, String)>,
}

impl Sandbox {
    pub fn new() -> Self {
        let top = tempfile::tempdir().unwrap();
        for dir in ["tree", "home", "tmp"] {
            fs::create_dir(top.path().join(dir)).unwrap();
        }
        Self { top, env: Vec::new() }
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox
    }

    /// Another with the same tree and HOME.
    pub fn copy(&self) -> Self {
        let copy = Self { top: tempfile::tempdir().unwrap(), env: self.env.clone() };
        let [from, to] = [self, &copy].map(|sandbox| sandbox.top.path().join(".").to_str().unwrap().to_owned());
        self.run_program("cp", &["-a", &from, &to]).exits(0);
        copy
    }

    /// A path in the tree. `../home` is HOME.
    pub fn path(&self, path: &str) -> PathBuf {
        match path.strip_prefix("../") {
            Some(beside) => self.top.path().join(beside),
            None => self.top.path().join("tree").join(path),
        }
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.push((name.to_owned(), value.as_ref().to_str().unwrap().to_owned()));
    }

    fn prepared(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.prepared(path), bytes).unwrap();
    }

    pub fn write_program(&self, path: &str, bytes: impl AsRef<[u8]>) {
        // A file that this process has open for writing cannot be run while another test forks.
        self.write("../tmp/program", bytes);
        self.run_program(
            "install",
            &[self.path("../tmp/program").to_str().unwrap(), self.prepared(path).to_str().unwrap()],
        )
        .exits(0);
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.prepared(path)).unwrap();
    }

    /// Copies a directory in. A name that begins with `dot-` stands for one that begins with a dot.
    pub fn copy_in(&self, from: &Path, to: &str) {
        for entry in from.read_dir().unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            let to = format!("{to}/{}", name.strip_prefix("dot-").map_or(name.clone(), |rest| format!(".{rest}")));
            if entry.path().is_dir() {
                self.copy_in(&entry.path(), &to)
            } else {
                self.write(&to, fs::read(entry.path()).unwrap())
            }
        }
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(path)).expect(path)).into_owned()
    }

    /// `address version` for each entry of the lock file in `dir`, without Terraform's host.
    #[track_caller]
    pub fn locked(&self, dir: &str) -> Vec<String> {
        let text = self.read(&format!("{dir}/{}", super::LOCK)).replace("registry.terraform.io/", "");
        let entry = |block: &str| block.split('"').skip(1).step_by(2).take(2).collect::<Vec<_>>().join(" ");
        format!("\n{text}").split("\nprovider ").skip(1).map(entry).collect()
    }

    /// `address version` for each release that the packed mirror in `dir` has a zip of, without Terraform's host.
    pub fn mirrored(&self, dir: &str) -> Vec<String> {
        let release = |file: String| {
            let (address, name) = file.strip_suffix(".zip")?.rsplit_once('/')?;
            Some(format!("{} {}", address.replace("registry.terraform.io/", ""), name.split('_').nth(1)?))
        };
        let mut releases: Vec<_> = self.files_in(dir).into_iter().filter_map(release).collect();
        releases.dedup();
        releases
    }

    /// Makes the tree a git repository.
    pub fn git_init(&self) {
        self.run_program("git", &["init", "--quiet"]).exits(0);
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    pub fn remove(&self, path: &str) {
        self.run_program("rm", &["-r", self.path(path).to_str().unwrap()]).exits(0);
    }

    pub fn exists(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn mode(&self, path: &str) -> u32 {
        self.path(path).metadata().unwrap().permissions().mode() & 0o777
    }

    /// Every file's bytes, or a link's target.
    pub fn snapshot(&self) -> BTreeMap<String, Vec<u8>> {
        self.snapshot_of("")
    }

    pub fn files_in(&self, top: &str) -> Vec<String> {
        self.snapshot_of(top).into_keys().collect()
    }

    pub fn snapshot_of(&self, top: &str) -> BTreeMap<String, Vec<u8>> {
        let (mut files, mut dirs) = (BTreeMap::new(), vec![self.path(top)]);
        while let Some(dir) = dirs.pop() {
            for path in dir.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                let name = path.strip_prefix(self.path(top)).unwrap().to_str().unwrap().to_owned();
                match fs::read_link(&path) {
                    Ok(target) => drop(files.insert(name, target.into_os_string().into_encoded_bytes())),
                    Err(_) if path.is_dir() => dirs.push(path),
                    Err(_) => drop(files.insert(name, fs::read(&path).unwrap())),
                }
            }
        }
        files
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).stdin(Stdio::null()).env_clear();
        command
            .env("HOME", self.path("../home"))
            .env("TMPDIR", self.path("../tmp"))
            .env("PATH", "/usr/local/bin:/usr/bin:/bin");
        // Whatever is not for loopback goes to a closed loopback port.
        command.envs([
            ("HTTPS_PROXY", "http://127.0.0.1:1"),
            ("HTTP_PROXY", "http://127.0.0.1:1"),
            ("NO_PROXY", "127.0.0.1,localhost"),
        ]);
        command.env("CHECKPOINT_DISABLE", "1").envs(self.env.iter().cloned());
        command
    }

    pub fn provup(&self) -> Command {
        self.command(env!("CARGO_BIN_EXE_provup"))
    }

    pub fn run_program(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Run {
        Run::of(self.command(program).args(args))
    }

    /// Runs provup with arguments split as a shell would.
    pub fn run(&self, args: &str) -> Run {
        Run::of(self.provup().args(shlex::split(args).unwrap()))
    }

    /// Runs a shell script that stops at its first failure. `$PROVUP` is the binary.
    pub fn shell(&self, script: &str) -> Run {
        Run::of(self.command("sh").args(["-ec", script]).env("PROVUP", env!("CARGO_BIN_EXE_provup")))
    }

    /// Runs `upgrade --offline --format json`, and checks that a second run changes nothing.
    #[track_caller]
    pub fn upgrade(&self, args: &str) -> Run {
        let args = format!("upgrade --offline --format json {args}");
        let (run, after) = (self.run(&args), self.snapshot());
        self.run(&args);
        assert!(self.snapshot() == after, "a second run changed files");
        run
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "no {text:?} in\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.out.contains(text) && !self.err.contains(text), "{text:?} in\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn list(&self, key: &str) -> Vec<Value> {
        self.json()[key].as_array().unwrap().clone()
    }

    /// `rule path:line` for each finding.
    pub fn findings(&self) -> Vec<String> {
        let show = |f: &Value| {
            format!(
                "{} {}:{}",
                f["rule"].as_str().unwrap(),
                f["path"].as_str().unwrap_or("-"),
                f["line"].as_u64().unwrap_or(0)
            )
        };
        self.list("findings").iter().map(show).collect()
    }

    pub fn rules(&self) -> Vec<String> {
        self.list("findings").iter().map(|finding| finding["rule"].as_str().unwrap().to_owned()).collect()
    }

    /// `source evidence` of one name in one module, with `-` for null.
    #[track_caller]
    pub fn source(&self, module: &str, name: &str) -> String {
        let module = self.list("modules").into_iter().find(|found| found["path"] == module).expect(module);
        let provider =
            module["providers"].as_array().unwrap().iter().find(|provider| provider["name"] == name).expect(name);
        ["source", "evidence"].map(|key| provider[key].as_str().unwrap_or("-")).join(" ")
    }

    /// `from to` for each replacement of each state, without Terraform's host.
    pub fn replacements(&self) -> Vec<String> {
        let all = self.list("states").into_iter().flat_map(|state| state["replace"].as_array().unwrap().clone());
        all.map(|pair| {
            ["from", "to"].map(|key| pair[key].as_str().unwrap()).join(" ").replace("registry.terraform.io/", "")
        })
        .collect()
    }
}
