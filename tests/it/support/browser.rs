//! Headless Chromium, driven by ChromeDriver. `.ci/run` installs both.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    thread,
};

use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::Sandbox;

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";

const FLAGS: [&str; 9] = [
    "--headless",
    "--window-size=1280,900",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND",
];

pub struct Browser {
    driver: Child,
    client: Client,
    url: String,
}

impl Browser {
    pub fn open(sandbox: &Sandbox, file: &str) -> Self {
        let mut command = sandbox.command("chromedriver");
        command.arg("--port=0").stdout(Stdio::piped()).stderr(Stdio::null());
        let mut driver = command.spawn().expect("chromium and chromedriver have to be installed");
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map_while(Result::ok);
        let port = |line: String| Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned());
        let url = format!("http://127.0.0.1:{}/session", lines.find_map(port).unwrap());
        thread::spawn(move || lines.count());

        // Another test may have done this already.
        #[expect(deprecated, reason = "the client wants a provider even for plain HTTP, and provup has only this one")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().no_proxy().timeout(None).build().unwrap();
        let mut browser = Self { driver, client, url };
        // Chromium does not start as root with its sandbox.
        let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        let args: Vec<_> = FLAGS.into_iter().chain(as_root).collect();
        let wanted = json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.url += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.post("/url", json!({"url": format!("file://{}", sandbox.path(file).display())}));
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let response = self.client.post(format!("{}{path}", self.url)).body(body.to_string()).send().unwrap();
        let (status, text) = (response.status(), response.text().unwrap());
        assert!(status.is_success(), "{text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text of each element that can be seen, with single blanks.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let visible = format!("[...document.querySelectorAll({selector:?})].filter(it => it.checkVisibility())");
        serde_json::from_value(self.eval(&format!("{visible}.map(it => it.innerText.trim().replace(/\\s+/g, ' '))")))
            .unwrap()
    }

    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.post("/actions", json!({"actions": [{"type": "key", "id": "keys", "actions": Vec::from_iter(strokes)}]}));
    }

    /// `back`, `forward` or `refresh`.
    pub fn go(&self, way: &str) {
        self.post(&format!("/{way}"), json!({}));
    }

    /// A command of the DevTools protocol.
    pub fn devtools(&self, command: &str, parameters: Value) {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": parameters}));
    }

    pub fn click(&self, selector: &str) {
        self.eval(&format!("document.querySelector({selector:?}).click()"));
    }

    /// Sets a field or a list as a person would.
    pub fn choose(&self, id: &str, value: &str) {
        let changed = "dispatchEvent(new Event('input', {bubbles: true}))";
        self.eval(&format!("Object.assign(document.getElementById({id:?}), {{value: {value:?}}}).{changed}"));
    }

    /// What the console shows: errors of the script, and all that the page's policy refused.
    pub fn log(&self) -> Value {
        self.post("/se/log", json!({"type": "browser"}))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // This ends Chromium.
        let _ = self.client.delete(&self.url).send();
        self.driver.kill().unwrap();
        self.driver.wait().unwrap();
    }
}
