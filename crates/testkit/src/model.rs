//! A fake model that speaks both providers' protocols, and refuses what they refuse.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::Server;

/// The one key that the fake accepts.
pub const MODEL_KEY: &str = "model-key-for-tests";

/// What the model does with one request.
pub enum Reply {
    /// It answers with this text.
    Text(String),
    /// It runs out of tokens.
    CutOff,
    /// It declines.
    Refusal,
    /// The service answers with this status and type of error.
    Error(u16, &'static str),
    /// Something happens in the world while it thinks.
    After(Box<dyn FnOnce() + Send>, Box<Reply>),
}

impl Reply {
    /// An answer in the edit contract.
    pub fn answer(answer: Value) -> Self {
        Self::Text(answer.to_string())
    }

    /// An answer with one edit.
    pub fn edit(path: &str, old: &str, new: &str) -> Self {
        Self::answer(
            json!({"explanation": "The fake model's reasons.", "edits": [{"path": path, "oldText": old, "newText": new}]}),
        )
    }

    /// The same reply, once `event` has happened.
    pub fn after(self, event: impl FnOnce() + Send + 'static) -> Self {
        Self::After(Box::new(event), Box::new(self))
    }
}

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    requests: Vec<Value>,
}

/// A model that plays its replies in order, and gives up when they run out.
pub struct FakeModel {
    /// Its server.
    pub server: Server,
    script: Arc<Mutex<Script>>,
}

impl Default for FakeModel {
    fn default() -> Self {
        let script = Arc::<Mutex<Script>>::default();
        Self {
            server: Server::start(|_| {
                Router::new().fallback(answer).with_state(Arc::clone(&script))
            }),
            script,
        }
    }
}

impl FakeModel {
    /// Adds replies.
    pub fn will(&self, replies: impl IntoIterator<Item = Reply>) {
        self.script.lock().unwrap().replies.extend(replies);
    }

    /// The body of each request so far.
    pub fn requests(&self) -> Vec<Value> {
        self.script.lock().unwrap().requests.clone()
    }
}

fn error(status: u16, kind: &str, message: &str) -> Response {
    let body = json!({"type": "error", "error": {"type": kind, "code": kind, "message": message}});
    (StatusCode::from_u16(status).unwrap(), [("retry-after-ms", "1")], Json(body)).into_response()
}

fn is_strict(schema: &Value) -> bool {
    match schema["properties"].as_object() {
        Some(fields) => {
            let is_required = |name: &String| {
                schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)))
            };
            schema["additionalProperties"] == false
                && fields.iter().all(|(name, field)| is_required(name) && is_strict(field))
        }
        None => {
            schema["type"] == "string" || (schema["type"] == "array" && is_strict(&schema["items"]))
        }
    }
}

fn fault(is_anthropic: bool, headers: &HeaderMap, body: &Value) -> Option<&'static str> {
    let has = |field: &str| !body[field].is_null();
    let ends_with_user = body["messages"]
        .as_array()
        .and_then(|messages| messages.last())
        .is_some_and(|last| last["role"] == "user");
    let schema = if is_anthropic {
        &body["output_config"]["format"]["schema"]
    } else {
        &body["response_format"]["json_schema"]["schema"]
    };
    let rules = [
        (has("model") && ends_with_user, "a model and a final user turn are required"),
        (is_strict(schema), "the schema is not a strict one"),
        (
            !is_anthropic || (has("max_tokens") && headers.contains_key("anthropic-version")),
            "max_tokens and anthropic-version are required",
        ),
        (
            !is_anthropic
                || !["temperature", "top_p", "top_k", "tool_choice", "thinking"]
                    .into_iter()
                    .any(has),
            "a parameter is not supported",
        ),
        (
            is_anthropic
                || (!has("max_tokens")
                    && body["response_format"]["json_schema"]["name"].is_string()),
            "use max_completion_tokens and a named schema",
        ),
    ];
    rules.into_iter().find(|(holds, _)| !holds).map(|(_, message)| message)
}

async fn answer(
    State(script): State<Arc<Mutex<Script>>>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let is_anthropic = match uri.path() {
        "/v1/messages" => true,
        "/v1/chat/completions" => false,
        _ => return error(404, "not_found_error", "no such route"),
    };
    let key =
        ["x-api-key", "authorization"].iter().find_map(|name| headers.get(*name)?.to_str().ok());
    if key.map(|key| key.trim_start_matches("Bearer ")) != Some(MODEL_KEY) {
        return error(401, "authentication_error", "invalid key");
    }
    if let Some(message) = fault(is_anthropic, &headers, &body) {
        return error(400, "invalid_request_error", message);
    }
    let input = body.to_string().len() / 4;
    let mut script = script.lock().unwrap();
    script.requests.push(body);
    let mut reply = script
        .replies
        .pop_front()
        .unwrap_or_else(|| Reply::answer(json!({"explanation": "I see no fix."})));
    let (text, stop, finish) = loop {
        match reply {
            Reply::After(event, then) => {
                event();
                reply = *then;
            }
            Reply::Error(status, kind) => return error(status, kind, kind),
            Reply::Text(text) => break (text, "end_turn", "stop"),
            Reply::CutOff => break ("{\"explan".to_owned(), "max_tokens", "length"),
            Reply::Refusal => break (String::new(), "refusal", "content_filter"),
        }
    };
    Json(match is_anthropic {
        true => json!({
            "type": "message", "role": "assistant", "stop_reason": stop,
            "content": [{"type": "thinking", "thinking": ""}, {"type": "text", "text": text}],
            "usage": {"input_tokens": input, "cache_creation_input_tokens": null, "cache_read_input_tokens": 0, "output_tokens": 100},
        }),
        false => json!({
            "choices": [{"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text, "refusal": null}}],
            "usage": {"prompt_tokens": input, "completion_tokens": 100, "total_tokens": input + 100},
        }),
    })
    .into_response()
}
