//! The fake's answers, held against GitHub's own description.

use ci_heal_testkit::{Project, TOKEN, World};
use serde_json::{Value, json};

/// `~` is the repository's path. A call that names a check run or a comment follows the one that gives its id.
const CALLS: &str = "GET /rate_limit
    GET /user
    GET /app
    GET ~/installation
    POST /app/installations/{installation_id}/access_tokens
    GET ~
    GET ~/branches/{branch}
    GET ~/branches/{branch}/protection/required_status_checks
    GET ~/rules/branches/{branch}
    GET ~/git/commits/{commit_sha}
    GET ~/commits/{ref}/status
    GET ~/commits/{ref}/check-runs
    GET ~/check-runs/{check_run_id}/annotations
    GET ~/actions/runs
    GET ~/actions/runs/{run_id}/jobs
    GET ~/actions/runs/{run_id}/attempts/{attempt_number}/jobs
    POST ~/issues/{issue_number}/comments
    PATCH ~/issues/comments/{comment_id}
    GET ~/issues/{issue_number}/comments
    POST ~/pulls
    GET ~/pulls
    PATCH ~/pulls/{pull_number}
    PUT ~/pulls/{pull_number}/merge-async
    GET ~/pulls/{pull_number}/merge-async/{uuid}
    PUT ~/pulls/{pull_number}/merge
    GET ~/pulls/{pull_number}";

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
    world.github.hub().classic.push("test".to_owned());
    world.github.push("other", &Project::default().running(&[":"]));
    let client = reqwest::Client::builder().user_agent("test").no_proxy().build().unwrap();
    let key =
        jsonwebtoken::EncodingKey::from_rsa_pem(world.github.install_app().as_bytes()).unwrap();
    let now = jiff::Timestamp::now().as_second();
    let claims = json!({"iss": "1", "iat": now, "exp": now + 600});
    let jwt = jsonwebtoken::encode(
        &jsonwebtoken::Header::new(jsonwebtoken::Algorithm::RS256),
        &claims,
        &key,
    )
    .unwrap();
    let body = json!({"head": "other", "base": "main", "title": "A fix", "body": "Text", "sha": head, "merge_action": "merge_queue"});
    let (mut comment, mut faults) = (String::new(), Vec::new());

    for call in CALLS.lines() {
        let (method, route) = call.trim().split_once(' ').unwrap();
        let route = route.replace('~', "/repos/{owner}/{repo}");
        let run = run.to_string();
        let values = [
            ("owner", "acme"),
            ("repo", "app"),
            ("branch", "main"),
            ("installation_id", "7"),
            ("pull_number", "1"),
            ("issue_number", "1"),
            ("attempt_number", "1"),
            ("uuid", "1"),
            ("ref", &head),
            ("commit_sha", &head),
            ("run_id", &run),
            ("check_run_id", &check_run),
            ("comment_id", &comment),
        ];
        let path = values
            .iter()
            .fold(route.clone(), |path, (name, value)| path.replace(&format!("{{{name}}}"), value));
        let is_for_the_app = route.starts_with("/app") || route.ends_with("/installation");
        let url = format!("{}{path}?head_sha={head}", world.github.url());
        let request = client.request(method.parse().unwrap(), url).bearer_auth(if is_for_the_app {
            &jwt
        } else {
            TOKEN
        });
        let response = request.json(&body).send().await.unwrap().error_for_status().unwrap();
        let (status, answer) = (response.status(), response.json::<Value>().await.unwrap());
        assert_ne!(answer, json!([]), "{route} has nothing to check");
        (check_run, comment) =
            (answer["check_runs"][0]["id"].to_string(), answer["id"].to_string());

        let responses = &description["paths"][&route][method.to_lowercase()]["responses"];
        let mut schema =
            responses[status.as_str()]["content"]["application/json"]["schema"].clone();
        schema["components"] = description["components"].clone();
        let validator =
            jsonschema::draft4::options().should_validate_formats(true).build(&schema).unwrap();
        faults.extend(
            validator.iter_errors(&answer).map(|error| {
                format!("{call}: {}: {:.300}", error.instance_path(), error.to_string())
            }),
        );
        assert!(!validator.is_valid(&json!("anything")), "{route} has no schema");
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
