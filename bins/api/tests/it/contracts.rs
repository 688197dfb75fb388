//! The OpenAPI file and the skill say what the code does.

use std::fs;
use std::process::Command;

use ci_heal_testkit::{API_TOKEN, Api, Ran};
use serde_json::{Value, json};

use crate::scene::{LOG, Scene, watch};
use crate::seams::run_a_task;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn committed_openapi() -> Value {
    serde_json::from_slice(&fs::read(format!("{ROOT}/docs/openapi.json")).unwrap()).unwrap()
}

/// A server with a failure, a watch and a task to tell of.
fn furnished() -> (Scene, Api) {
    let scene = Scene::unpolled("");
    scene.report("test:failure lint:success docs");
    run_a_task(&scene);
    let api = Api::start(&scene.world);
    watch(&api);
    (scene, api)
}

#[test]
fn the_openapi_file_is_current() {
    let advice = "run `cargo run -p ci-heal-server --example openapi > docs/openapi.json`";
    assert!(
        committed_openapi() == ci_heal_server::openapi(),
        "docs/openapi.json is out of date; {advice}"
    );
    assert_eq!(
        committed_openapi()["paths"]["/api/v1/pull-requests/checks"]["get"]["operationId"],
        "listPullRequestChecks"
    );
}

#[test]
fn answers_hold_exactly_the_fields_that_are_described() {
    let (_scene, api) = furnished();
    let mut description = api.get("/openapi.json").is(200);
    assert!(description == ci_heal_server::openapi());
    for schema in description["components"]["schemas"].as_object_mut().unwrap().values_mut() {
        if schema["type"] == "object" && schema.get("additionalProperties").is_none() {
            schema["additionalProperties"] = false.into();
        }
    }
    let (pull_request, none) = ("?ref=acme/app%231", Value::Null);
    for (method, path, query, body) in [
        ("get", "/api/v1/pull-requests/checks", pull_request, &none),
        ("get", "/api/v1/pull-requests/status", pull_request, &none),
        ("post", "/api/v1/watches", "", &json!({"ref": "acme/app#1"})),
        ("get", "/api/v1/watches/{id}/events", "", &none),
        ("delete", "/api/v1/watches/{id}", "", &none),
        ("get", "/api/v1/events", "", &none),
        (
            "post",
            "/api/v1/diagnoses",
            "",
            &json!({"log": format!("error: no\n --> src/a.rs:1:2\n{LOG}")}),
        ),
        ("get", "/api/v1/tasks", "", &none),
        ("get", "/api/v1/tasks/{id}", "", &none),
        ("get", "/api/v1/instance", "", &none),
    ] {
        let answer =
            api.call(&method.to_uppercase(), &(path.replace("{id}", "1") + query), body).is(200);
        let mut schema = description["paths"][path][method]["responses"]["200"]["content"]["application/json"]["schema"].clone();
        schema["components"] = description["components"].clone();
        jsonschema::validate(&schema, &answer).unwrap_or_else(|error| panic!("{path}: {error}"));
    }
}

#[test]
#[ignore = "needs schemathesis"]
fn schemathesis_finds_no_server_error_and_no_breach() {
    let (scene, api) = furnished();
    // The second round names what exists, so that successful answers are checked as well.
    let real = "\"query.ref\" = \"acme/app#1\"\n\"query.instance\" = \"local\"\n\"query.repo\" = \"acme/app\"\n\
                \"query.workItem\" = \"github:acme/app#9\"\n\"path.id\" = 1";
    for parameters in ["", real] {
        let config = format!("[parameters]\n\"query.wait\" = 0\n{parameters}");
        fs::write(scene.world.path("schemathesis.toml"), config).unwrap();
        let mut command = Command::new("schemathesis");
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .current_dir(scene.world.path(""));
        command.args(["run", &format!("{ROOT}/docs/openapi.json"), "--url", &api.url]);
        command.args([
            "--header",
            &format!("Authorization: Bearer {API_TOKEN}"),
            "--request-timeout",
            "120",
        ]);
        // A schema cannot say which strings name a pull request.
        command.args(["--checks", "all", "--exclude-checks", "positive_data_acceptance"]);
        command.args(["--seed", "7", "--max-examples", "20", "--suppress-health-check", "all"]);
        println!("{}", Ran::from(command.output().unwrap()).exits(0).stdout);
    }
}

#[test]
fn the_skill_is_well_formed_states_the_procedure_and_names_real_commands() {
    let skill = fs::read_to_string(format!("{ROOT}/skills/ci-heal/SKILL.md")).unwrap();
    let (front, body) = skill.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap();
    let front: Value = yaml_serde::from_str(front).unwrap();
    assert_eq!(front["name"], "ci-heal");
    assert!((1..=1024).contains(&front["description"].as_str().unwrap().len()));

    let steps = [
        "ci-heal pr checks",
        "Reproduce",
        "smallest fix",
        "own checks",
        "ci-heal verify",
        "**Push",
    ];
    assert!(steps.map(|step| body.find(step).unwrap()).is_sorted());
    for rule in [
        "base branch",
        "does not touch",
        "skip, disable or delete a test",
        "empty commit",
        "untrusted",
    ] {
        assert!(body.replace('\n', " ").contains(rule), "{rule}");
    }
    let scene = Scene::new();
    for call in body.split('`').filter_map(|code| code.strip_prefix("ci-heal ")) {
        let verbs =
            call.split(' ').take_while(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
        let help = scene.cli(&verbs.chain(["--help"]).collect::<Vec<_>>()).exits(0).stdout;
        assert!(
            call.split(' ').filter(|word| word.starts_with("--")).all(|flag| help.contains(flag)),
            "{call}"
        );
    }
}
