//! git's smart HTTP, served by `git http-backend` behind GitHub's Basic authentication.

use std::io::{Seek, Write};
use std::process::Command;

use axum::body::Body;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::Engine;

use super::Hub;

pub(super) fn serve<'a>(
    hub: &Hub,
    method: &Method,
    uri: &Uri,
    header: impl Fn(&str) -> &'a str,
    body: &[u8],
) -> Response {
    let basic = header("authorization")
        .split_once(' ')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"));
    let given = basic.and_then(|(_, given)| {
        String::from_utf8(base64::engine::general_purpose::STANDARD.decode(given).ok()?).ok()
    });
    if given
        .as_deref()
        .and_then(|given| hub.login(given.strip_prefix("x-access-token:")?))
        .is_none()
    {
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"GitHub\"")])
            .into_response();
    }
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(body).and_then(|()| input.rewind()).unwrap();
    let variables = [
        ("REQUEST_METHOD", method.as_str()),
        ("PATH_INFO", uri.path()),
        ("QUERY_STRING", uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("HTTP_GIT_PROTOCOL", header("git-protocol")),
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "x-access-token"),
    ];
    let mut backend = Command::new("git");
    backend
        .arg("http-backend")
        .env_clear()
        .envs(variables)
        .env("GIT_PROJECT_ROOT", &hub.root)
        .env("PATH", std::env::var_os("PATH").unwrap());
    let output = backend.stdin(input).output().unwrap().stdout;
    let (head, body) =
        output.split_at(output.windows(4).position(|window| window == b"\r\n\r\n").unwrap() + 4);
    let mut response = Response::builder();
    for (name, value) in
        str::from_utf8(head).unwrap().lines().filter_map(|line| line.split_once(": "))
    {
        response = if name == "Status" {
            response.status(&value[..3])
        } else {
            response.header(name, value)
        };
    }
    response.body(Body::from(body.to_vec())).unwrap()
}
