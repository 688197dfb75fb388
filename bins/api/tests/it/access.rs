//! Who may call the server, and how much they may send.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use ci_heal_testkit::{API_TOKEN, Api, Ran, TOKEN, signature};
use serde_json::{Value, json};

use crate::scene::{CHECKS, Scene, drops, text};

#[test]
fn all_but_health_and_the_webhook_needs_the_token() {
    let scene = Scene::new();
    let api = Api::start(&scene.world);
    let description = api.get("/openapi.json").is(200);
    let described = description["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods
            .as_object()
            .unwrap()
            .keys()
            .map(|method| (method.to_uppercase(), path.replace("{id}", "1")))
    });
    let others = [("POST", "/mcp"), ("GET", "/openapi.json"), ("GET", "/nowhere")];
    for (method, path) in
        described.chain(others.map(|(method, path)| (method.to_owned(), path.to_owned())))
    {
        let expected = if matches!(&*path, "/healthz" | "/readyz") { 200 } else { 401 };
        for headers in
            [&[][..], &[("authorization", "Bearer wrong")], &[("authorization", API_TOKEN)]]
        {
            assert_eq!(api.send(&method, &path, headers, b"").status, expected, "{method} {path}");
        }
    }
    api.get(CHECKS).is(200);
    assert!(!api.log().contains(API_TOKEN) && !api.log().contains(TOKEN));
    assert!(
        [API_TOKEN, TOKEN].iter().all(|token| scene.world.files_holding("data", token).is_empty())
    );
}

#[test]
fn a_generated_token_is_private_and_outlives_a_restart() {
    let scene = Scene::new();
    let start = || Api::spawn(Api::command(&scene.world).env_remove("CI_HEAL_API_TOKEN"));
    drop(start());
    let file = scene.world.path("data/server/token");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let (bearer, api) =
        (format!("Bearer {}", std::fs::read_to_string(file).unwrap().trim()), start());
    api.send("GET", "/api/v1/instance", &[("authorization", &bearer)], b"").is(200);
    api.send("GET", "/api/v1/instance", &[("authorization", "Bearer ")], b"").is(401);
}

#[test]
fn it_listens_on_loopback_by_default_and_says_when_the_address_is_taken() {
    assert_eq!(ci_heal_policy::Config::default().server.listen.to_string(), "127.0.0.1:7420");
    let first = Scene::new();
    let api = Api::start(&first.world);
    let second =
        Scene::with_config(&format!("[server]\nlisten = \"{}\"", &api.url["http://".len()..]));
    Ran::from(second.world.command(&["--no-worker"]).output().unwrap())
        .exits(1)
        .complains("--listen");
}

#[test]
fn another_host_or_origin_is_refused_even_with_the_token() {
    let scene = Scene::new();
    let api = Api::spawn(Api::command(&scene.world).args(["--allow-host", "ci.example.com"]));
    let bearer = format!("Bearer {API_TOKEN}");
    for (header, status) in [
        (("host", "localhost:7420"), 200),
        (("host", "CI.example.com:8443"), 200),
        (("host", "other.example.com"), 403),
        (("host", "localhost.example.com"), 403),
        (("origin", &api.url), 200),
        (("origin", "https://ci.example.com"), 200),
        (("origin", "https://other.example.com"), 403),
        (("origin", "http://127.0.0.1:1"), 403),
        (("origin", "null"), 403),
    ] {
        let headers = [("authorization", &*bearer), header];
        assert_eq!(api.send("GET", "/api/v1/instance", &headers, b"").status, status, "{header:?}");
        assert_eq!(
            api.send("POST", "/mcp", &headers, b"{}").status == 403,
            status == 403,
            "{header:?}"
        );
    }
}

#[test]
fn a_body_that_is_too_large_is_refused_before_it_is_read() {
    let scene = Scene::new();
    let api = Api::start(&scene.world);
    for (path, mebibytes) in [("/api/v1/diagnoses", 8), ("/mcp", 8), ("/webhooks/github", 25)] {
        let mut stream = TcpStream::connect(&api.url["http://".len()..]).unwrap();
        let (length, signature) = ((mebibytes << 20) + 1, signature(b""));
        let head = format!(
            "POST {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {API_TOKEN}\r\n\
             x-hub-signature-256: {signature}\r\ncontent-length: {length}\r\n\r\n"
        );
        let mut answer = [0; 12];
        stream.write_all(head.as_bytes()).and_then(|()| stream.read_exact(&mut answer)).unwrap();
        assert_eq!(&answer, b"HTTP/1.1 413", "{path}");
    }
}

#[test]
fn a_wrong_call_is_told_what_is_wrong() {
    let scene = Scene::new();
    let api = Api::start(&scene.world);
    let watch = |terms: Value| api.call("POST", "/api/v1/watches", &terms);
    for (answer, cause) in [
        (api.get("/api/v1/pull-requests/checks"), "`ref`"),
        (api.get("/api/v1/pull-requests/checks?ref=1"), "names no repository"),
        (api.get(&format!("{CHECKS}&logLines=-1")), "logLines"),
        (api.get(&format!("{CHECKS}&loglines=1")), "`logLines`"),
        (watch(json!([])), "not a JSON object"),
        (watch(json!({"ref": "acme/app#1", "promptTemplate": "x".repeat(9000)})), "promptTemplate"),
        (
            watch(json!({"ref": "https://github.invalid/acme/app/pull/1"})),
            "not the configured GitHub",
        ),
    ] {
        let message = text(&answer.is(400)["message"]);
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(
        api.call("PUT", "/api/v1/watches", &Value::Null).is(405)["error"],
        "method_not_allowed"
    );
    assert_eq!(scene.requests(""), 0);
}

#[test]
fn only_the_configured_repositories_are_served() {
    let scene = Scene::with_config("[[repository]]\nname = \"acme/other\"");
    let api = Api::start(&scene.world);
    api.get(CHECKS).is(403);
    api.get("/api/v1/pull-requests/status?ref=feature&repo=acme/app").is(403);
    api.call("POST", "/api/v1/watches", &json!({"ref": "acme/app#1"})).is(403);
    let url = format!("{}/acme/app/actions/runs/1/job/2", scene.world.github.url());
    api.call("POST", "/api/v1/diagnoses", &json!({"url": url})).is(403);
    scene.cli(&["pr", "checks", "acme/app#1"]).exits(2).complains("[[repository]]");
    scene.announce(&api, "test:failure");
    assert_eq!(drops(&api, 1), ["ci-repository-not-served"]);
    assert_eq!(scene.requests(""), 0);
    api.get("/api/v1/pull-requests/checks?ref=ACME/other%231").is(404);
}
