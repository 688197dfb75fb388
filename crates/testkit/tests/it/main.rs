//! The fake's answers, held against GitHub's own description.

use ci_heal_testkit::{Project, TOKEN, World};
use serde_json::{Value, json};

/// OpenAPI 3.0's `nullable`, as JSON Schema says it.
fn with_nulls(schema: &Value) -> Value {
    match schema {
        Value::Array(items) => items.iter().map(with_nulls).collect(),
        Value::Object(fields) => {
            let inner: Value =
                fields.iter().map(|(name, field)| (name, with_nulls(field))).collect();
            if schema["nullable"] == true {
                json!({"anyOf": [inner, {"type": "null"}]})
            } else {
                inner
            }
        }
        other => other.clone(),
    }
}

#[tokio::test]
#[ignore = "needs GitHub's OpenAPI description, in the folder named by CI_HEAL_SHARED"]
async fn every_answer_fits_githubs_schema() {
    let file = std::path::Path::new(&std::env::var("CI_HEAL_SHARED").unwrap())
        .join("contracts/github-rest.openapi.json");
    let description = with_nulls(&serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap());
    let world = World::new("none");
    let head = world
        .github
        .open(&Project::default().running(&["true"]), &Project::default().running(&["false"]));
    let (mut run, mut check_run) = (0, String::new());
    world.github.amend_run(|result| {
        result.jobs[0].annotations.push("It failed.".to_owned());
        run = result.id;
    });
    world.github.hub().statuses.push(("deploy".to_owned(), "success".to_owned()));
    world.github.hub().required.push("test".to_owned());
    let client = reqwest::Client::builder().user_agent("test").no_proxy().build().unwrap();

    let in_repository = [
        "",
        "/pulls",
        "/pulls/{pull_number}",
        "/branches/{branch}",
        "/rules/branches/{branch}",
        "/commits/{ref}/status",
        "/commits/{ref}/check-runs",
        "/check-runs/{check_run_id}/annotations",
        "/actions/runs",
        "/actions/runs/{run_id}/jobs",
        "/actions/runs/{run_id}/attempts/{attempt_number}/jobs",
    ];
    for route in in_repository
        .map(|route| format!("/repos/{{owner}}/{{repo}}{route}"))
        .into_iter()
        .chain(["/rate_limit".to_owned()])
    {
        let values = [
            ("owner", "acme"),
            ("repo", "app"),
            ("pull_number", "1"),
            ("branch", "main"),
            ("attempt_number", "1"),
        ];
        let values = values
            .into_iter()
            .chain([("ref", head.as_str()), ("check_run_id", check_run.as_str())]);
        let path = values
            .fold(route.replace("{run_id}", &run.to_string()), |path, (name, value)| {
                path.replace(&format!("{{{name}}}"), value)
            });
        let response = client
            .get(format!("{}{path}?head_sha={head}", world.github.url()))
            .bearer_auth(TOKEN)
            .send()
            .await
            .unwrap();
        let answer: Value = response.error_for_status().unwrap().json().await.unwrap();
        assert_ne!(answer, json!([]), "{route} has nothing to check");
        check_run = answer["check_runs"][0]["id"].to_string();

        let mut schema =
            description["paths"][&route]["get"]["responses"]["200"]["content"]["application/json"]
                ["schema"]
                .clone();
        schema["components"] = description["components"].clone();
        let validator =
            jsonschema::draft4::options().should_validate_formats(true).build(&schema).unwrap();
        let faults: Vec<String> = validator
            .iter_errors(&answer)
            .map(|error| format!("{}: {error}", error.instance_path()))
            .collect();
        assert!(faults.is_empty(), "{route}: {faults:#?}");
        assert!(!validator.is_valid(&json!("anything")), "{route} has no schema");
    }
}
