//! The OpenAPI description, made from the same list and types as the routes.

use ci_heal_ops::api::{Method, Operation, Problem, Receipt};
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::rest::Catalogue;
use crate::{schema, webhook};

const REFUSALS: [(u16, &str); 11] = [
    (400, "The call or the configuration is wrong."),
    (401, "The token or the signature is missing or wrong."),
    (403, "The repository, Host or Origin is not one that this server serves."),
    (404, "The pull request, watch, task or instance is not there."),
    (408, "The body took too long to arrive."),
    (409, "The task cannot do that now."),
    (413, "The body is too large."),
    (429, "GitHub's rate limit or one of the server's own bounds is used up."),
    (500, "Something failed in the server."),
    (502, "GitHub or a member refused, or could not be reached."),
    (503, "The server is stopping."),
];

struct Description {
    paths: Value,
    answers: SchemaGenerator,
}

/// The OpenAPI 3.1 description of the REST API.
pub fn openapi() -> Value {
    let settings = schema::settings().for_serialize();
    let answers =
        settings.with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut description =
        Description { paths: json!({}), answers: answers.into_generator() }.with_all();
    description.add_open_routes();
    let problem = json!(description.answers.subschema_for::<Problem>());
    let refusals: Map<String, Value> = REFUSALS
        .iter()
        .map(|(status, meaning)| (status.to_string(), json_answer(meaning, &problem)))
        .collect();
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "ci-heal",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Checks, watches and tasks. The same server speaks MCP at /mcp.",
        },
        "security": [{"token": []}],
        "paths": description.paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": refusals,
            "schemas": description.answers.take_definitions(true),
        },
    })
}

fn json_answer(description: &str, schema: &Value) -> Value {
    json!({"description": description, "content": {"application/json": {"schema": schema}}})
}

impl Catalogue for Description {
    fn with<O: Operation>(mut self) -> Self {
        let (mut arguments, description) = schema::standalone::<O>(schema::settings());
        let mut parameters = Vec::new();
        parameters.extend(take_parameter(&mut arguments, "id", "path"));
        let mut operation = json!({"operationId": O::ROUTE.name, "description": description});
        if O::ROUTE.method == Method::Post {
            let is_required =
                arguments["required"].as_array().is_some_and(|names| !names.is_empty());
            operation["requestBody"] = json!({"required": is_required, "content": {"application/json": {"schema": arguments}}});
        } else {
            let properties = arguments["properties"].as_object().cloned().unwrap_or_default();
            parameters.extend(
                properties.keys().filter_map(|name| take_parameter(&mut arguments, name, "query")),
            );
        }
        operation["parameters"] = parameters.into();
        operation["responses"] = self.responses::<O::Answer>();
        self.paths[O::ROUTE.path][format!("{:?}", O::ROUTE.method).to_lowercase()] = operation;
        self
    }
}

/// Takes one property out of an object's schema, and describes it as a parameter.
fn take_parameter(object: &mut Map<String, Value>, name: &str, place: &str) -> Option<Value> {
    let required = object.entry("required").or_insert(json!([])).as_array_mut()?;
    let is_required = required.extract_if(.., |required| required == name).count() > 0;
    let mut schema = object.get_mut("properties")?.as_object_mut()?.shift_remove(name)?;
    let description = schema.as_object_mut()?.shift_remove("description");
    // A query says null by leaving the parameter out.
    if let Some(kind) = schema["type"].get(0).cloned() {
        schema["type"] = kind;
    }
    Some(
        json!({"name": name, "in": place, "required": is_required, "description": description, "schema": schema}),
    )
}

impl Description {
    fn responses<T: JsonSchema>(&mut self) -> Value {
        let answer = (
            "200".to_owned(),
            json_answer("The result.", &json!(self.answers.subschema_for::<T>())),
        );
        let refusals = REFUSALS.iter().map(|(status, _)| {
            (status.to_string(), json!({"$ref": format!("#/components/responses/{status}")}))
        });
        [answer].into_iter().chain(refusals).collect()
    }

    fn add_open_routes(&mut self) {
        let header = |name| json!({"name": name, "in": "header", "required": true, "schema": {"type": "string"}});
        let form = json!({"type": "object", "properties": {"payload": {"type": "string"}}, "required": ["payload"]});
        self.paths[webhook::PATH]["post"] = json!({
            "operationId": "receiveWebhook",
            "description": "Takes a delivery from GitHub, signed with CI_HEAL_WEBHOOK_SECRET, and answers once it is stored.",
            "security": [],
            "parameters": webhook::HEADERS.map(header),
            "requestBody": {"required": true, "content": {
                "application/json": {"schema": {"type": "object"}},
                "application/x-www-form-urlencoded": {"schema": form},
            }},
            "responses": self.responses::<Receipt>(),
        });
        let alive =
            json!({"type": "object", "properties": {"ok": {"const": true}}, "required": ["ok"]});
        self.paths["/healthz"]["get"] = json!({
            "operationId": "checkHealth",
            "description": "Answers while the server runs.",
            "security": [],
            "responses": {"200": json_answer("It runs.", &alive)},
        });
        self.paths["/readyz"]["get"] = json!({
            "operationId": "checkReadiness",
            "description": "Whether the store answers.",
            "security": [],
            "responses": {
                "200": json_answer("It does.", &alive),
                "503": json_answer("It does not.", &json!({"$ref": "#/components/schemas/Problem"})),
            },
        });
    }
}
