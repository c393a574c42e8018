//! A git repository beside the sandbox's tree, to call modules from.

use super::Sandbox;

pub struct Repository {
    dir: String,
    url: String,
}

impl Repository {
    /// Its default branch is `main`.
    pub fn new(sandbox: &Sandbox, name: &str) -> Self {
        let dir = format!("../repositories/{name}");
        sandbox.run_program("git", &["init", "--quiet", "--initial-branch=main", &dir]).exits(0);
        Self { url: format!("file://{}", sandbox.path(&dir).display()), dir }
    }

    /// `git::file://…`, to which `//SUBDIR` and `?ref=` can be added.
    pub fn source(&self) -> String {
        format!("git::{}", self.url)
    }

    /// Commits these files over the earlier ones, sets or moves `tag`, and returns the commit.
    pub fn release(&self, sandbox: &Sandbox, tag: &str, files: &[(&str, &str)]) -> String {
        let dir = &self.dir;
        files.iter().for_each(|(name, text)| sandbox.write(&format!("{dir}/{name}"), text));
        let commit = "git -c user.name=test -c user.email=test@example.com commit --quiet --allow-empty -m release";
        let script = format!("cd {dir}; git add -A; {commit}; git tag -f {tag} >&2; git rev-parse HEAD");
        sandbox.shell(&script).exits(0).out.trim().to_owned()
    }

    /// Has git in the sandbox come here for `url`, such as `https://github.com/acme/net.git`.
    pub fn stand_in(&self, sandbox: &Sandbox, url: &str) {
        let key = format!("url.{}.insteadOf", self.url);
        sandbox.run_program("git", &["config", "--global", "--add", &key, url]).exits(0);
    }
}
