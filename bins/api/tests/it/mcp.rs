//! The MCP tools, spoken to by hand and by the official Python client.

use std::io::Write;
use std::process::Command;

use ci_heal_testkit::{API_TOKEN, Api, PULL_REQUEST, Project, Ran, git};
use serde_json::{Value, json};

use crate::scene::{CHECKS, LOG, Scene, Talker, list, text, told};
use crate::seams::run_a_task;

const TOOLS: [&str; 7] = [
    "pull_request_checks",
    "pull_request_status",
    "pull_request_watch",
    "pull_request_unwatch",
    "diagnose_log",
    "list_tasks",
    "show_task",
];

fn request(method: &str, parameters: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters})
}

fn tool(name: &str, arguments: Value) -> Value {
    request("tools/call", json!({"name": name, "arguments": arguments}))
}

fn names(listing: &Value) -> Vec<String> {
    list(&listing["result"]["tools"]).iter().map(|tool| text(&tool["name"])).collect()
}

#[test]
fn over_http_the_tools_answer_as_rest_does() {
    let scene = Scene::unpolled("");
    scene.report("test:failure");
    run_a_task(&scene);
    let api = Api::start(&scene.world);
    let send = |request: Value| api.call("POST", "/mcp", &request).is(200);
    let call = |name, arguments| send(tool(name, arguments))["result"].take();
    let answer = |name, arguments| call(name, arguments)["structuredContent"].take();
    assert_eq!(names(&send(request("tools/list", json!({})))), TOOLS);

    let checks =
        answer("pull_request_checks", json!({"ref": PULL_REQUEST, "failing": true, "logLines": 2}));
    assert_eq!(checks, api.get(&format!("{CHECKS}&failing=true&logLines=2")).is(200));
    assert_eq!(
        answer("pull_request_status", json!({"ref": PULL_REQUEST}))["checks"],
        checks["rollup"]
    );
    for log in [json!({"log": LOG}), json!({"url": checks["checks"][0]["url"]})] {
        assert_eq!(answer("diagnose_log", log), checks["checks"][0]["diagnosis"]);
    }
    assert_eq!(answer("list_tasks", json!({})), api.get("/api/v1/tasks").is(200));
    assert_eq!(answer("show_task", json!({"id": 1})), api.get("/api/v1/tasks/1").is(200));

    let watch = |arguments| told(&list(&answer("pull_request_watch", arguments)["events"]));
    assert_eq!(watch(json!({"ref": PULL_REQUEST})), ["ci.check_failed test 1"]);
    assert_eq!(watch(json!({"ref": PULL_REQUEST, "wait": 0})), [""; 0]);
    assert_eq!(watch(json!({"id": 1, "after": 0, "wait": 0})), ["ci.check_failed test 1"]);
    assert_eq!(answer("pull_request_unwatch", json!({"id": 1})), json!({"id": 1}));

    for (arguments, cause) in [(json!({"ref": "acme/app#7"}), "404"), (json!({"ref": 1}), "ref")] {
        let result = call("pull_request_checks", arguments);
        assert!(
            result["isError"] == true && text(&result["content"][0]["text"]).contains(cause),
            "{result}"
        );
    }
    let refused = api.call("POST", "/mcp", &tool("verify", json!({"since": "HEAD"}))).json;
    assert!(text(&refused["error"]["message"]).contains("no tool"), "{refused}");
}

#[test]
fn over_standard_input_an_agent_can_prove_its_patch() {
    let scene = Scene::new();
    scene.report("test:failure");
    let app = scene.world.folder(&Project::buggy());
    for arguments in
        [&["init", "--quiet"][..], &["add", "."], &["commit", "--quiet", "-m", "A bug"]]
    {
        git(&app, arguments);
    }
    let mut server = Talker::start(&mut scene.command(&["mcp"]));
    let mut input = server.process.stdin.take().unwrap();
    let mut send = |request: Value| {
        writeln!(input, "{request}").unwrap();
        request.get("id").map(|_| server.next()).unwrap_or_default()
    };
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    assert!(
        text(&send(request("initialize", hello))["result"]["instructions"]).contains("untrusted")
    );
    send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    assert_eq!(names(&send(request("tools/list", json!({})))), [&TOOLS[..], &["verify"]].concat());
    let mut answer =
        |name, arguments| send(tool(name, arguments))["result"]["structuredContent"].take();
    assert_eq!(
        answer("pull_request_watch", json!({"ref": PULL_REQUEST}))["events"][0]["check"],
        "test"
    );

    Project::buggy().edited("tests/total.rs", "#[test]", "#[test]\n#[ignore]").write(&app);
    let cheat = answer("verify", json!({"since": "HEAD", "static": true}));
    assert_eq!(
        (&cheat["accepted"], &cheat["violations"][0]["path"]),
        (&json!(false), &json!("tests/total.rs"))
    );
    Project::rust().write(&app);
    let fix = answer("verify", json!({"since": "HEAD"}));
    assert!(fix["accepted"] == true && !list(&fix["checked"]).is_empty(), "{fix}");
    drop(input);
    assert_eq!(server.end(), Some(0));
}

#[test]
#[ignore = "needs Python with the mcp package"]
fn the_official_python_client_lists_and_calls_every_tool_over_both_transports() {
    let scene = Scene::new();
    scene.report("test:failure");
    run_a_task(&scene);
    let api = Api::start(&scene.world);
    let stdio = scene.command(&[]);
    let mut python = Command::new("python3");
    python.env_clear().envs(stdio.get_envs().filter_map(|(name, value)| Some((name, value?))));
    python.current_dir(scene.world.path("app")).env("CI_HEAL_API_TOKEN", API_TOKEN);
    python
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp_client.py"))
        .arg(&api.url)
        .arg(stdio.get_program());
    let ran = Ran::from(python.output().unwrap()).exits(0);
    let sessions =
        ["http 2026-07-28 7", "stdio 2026-07-28 8", "http 2025-11-25 7", "stdio 2025-11-25 8"];
    assert_eq!(ran.stdout.lines().collect::<Vec<_>>(), sessions);
}
