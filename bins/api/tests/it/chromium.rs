//! A headless Chromium, driven over the WebDriver protocol.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use ci_heal_testkit::{API_TOKEN, Api, eventually, wait_for};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http::fetch;

/// The key under which WebDriver names an element.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const QUIET: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--window-size=1280,700",
];

pub(crate) struct Chromium {
    driver: Child,
    session: String,
    site: String,
    _home: TempDir,
}

impl Chromium {
    /// A browser that has come in by the link with the token.
    pub(crate) fn signed_in(api: &Api) -> Self {
        let home = tempfile::tempdir().unwrap();
        let log = home.path().join("driver.log");
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").envs([("HOME", home.path()), ("TMPDIR", home.path())]);
        let mut start =
            || command.stdout(File::create(&log).unwrap()).process_group(0).spawn().unwrap();
        let driver = start();
        let mut this = Self { driver, session: String::new(), site: api.url.clone(), _home: home };
        this.session = wait_for("chromedriver to listen", || {
            // It picks a port that is free for IPv6, and gives up if that one is taken for IPv4.
            if this.driver.try_wait().unwrap().is_some() {
                this.driver = start();
            }
            let log = fs::read_to_string(&log).unwrap();
            let port = log.split_once("successfully on port ")?.1.split_once('.')?.0;
            Some(format!("http://127.0.0.1:{port}/session"))
        });
        // Chromium's own sandbox does not start as root.
        let flags: Vec<&str> =
            QUIET.into_iter().chain(geteuid().is_root().then_some("--no-sandbox")).collect();
        let session = this.order(
            "",
            json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}}),
        );
        this.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        this.visit(&format!("/?token={API_TOKEN}"));
        this
    }

    fn try_order(&self, path: &str, body: Value) -> Result<Value, String> {
        let answer = fetch("POST", &format!("{}{path}", self.session), &[], &body.to_string());
        match answer.status {
            200 => Ok(serde_json::from_str::<Value>(&answer.text).unwrap()["value"].take()),
            _ => Err(answer.text),
        }
    }

    #[track_caller]
    fn order(&self, path: &str, body: Value) -> Value {
        self.try_order(path, body).unwrap()
    }

    pub(crate) fn visit(&self, path: &str) {
        self.order("/url", json!({"url": format!("{}{path}", self.site)}));
    }

    #[track_caller]
    pub(crate) fn evaluate(&self, expression: &str) -> Value {
        self.order("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// Waits until an element holds this text. A page that is on its way out counts as not yet.
    #[track_caller]
    pub(crate) fn sees(&self, selector: &str, text: &str) {
        let script = "return document.readyState === 'complete' && document.querySelector(arguments[0])?.textContent.includes(arguments[1])";
        eventually(&format!("{selector} says {text:?}"), || {
            self.try_order("/execute/sync", json!({"script": script, "args": [selector, text]}))
                == Ok(json!(true))
        });
    }

    /// Tries again where a live update replaces the element between finding and using it.
    #[track_caller]
    fn on_element(&self, selector: &str, verb: &str, body: &Value) {
        wait_for(&format!("{selector} to take a {verb}"), || {
            let found = self
                .try_order("/element", json!({"using": "css selector", "value": selector}))
                .ok()?;
            self.try_order(&format!("/element/{}/{verb}", found[ELEMENT].as_str()?), body.clone())
                .ok()
        });
    }

    #[track_caller]
    pub(crate) fn click(&self, selector: &str) {
        self.on_element(selector, "click", &json!({}));
    }

    /// Types into a field, or gives a file picker its path.
    #[track_caller]
    pub(crate) fn fill(&self, selector: &str, text: &str) {
        self.on_element(selector, "value", &json!({"text": text}));
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.driver), Signal::KILL);
        let _ = self.driver.wait();
    }
}
