//! Requests whose answers are not JSON, or whose headers matter.

use ci_heal_testkit::{API_TOKEN, Api};
use reqwest::header::HeaderMap;

pub(crate) struct Fetched {
    pub(crate) status: u16,
    headers: HeaderMap,
    pub(crate) text: String,
}

impl Fetched {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Asserts the status, and that the body holds each of these.
    #[track_caller]
    pub(crate) fn is(self, status: u16, texts: &[&str]) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        texts
            .iter()
            .for_each(|text| assert!(self.text.contains(text), "no {text:?} in {}", self.text));
        self
    }
}

/// Sends exactly this, and follows no redirect.
pub(crate) fn fetch(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Fetched {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let client = client.redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let request = client.request(method.parse().unwrap(), url).body(body.to_owned());
    let request =
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Fetched { status, headers, text: response.text().await.unwrap() }
    })
}

/// Sends with the API token.
pub(crate) fn with_token(api: &Api, method: &str, path: &str, body: &str) -> Fetched {
    fetch(
        method,
        &format!("{}{path}", api.url),
        &[("authorization", &format!("Bearer {API_TOKEN}"))],
        body,
    )
}

pub(crate) fn page(api: &Api, path: &str) -> Fetched {
    with_token(api, "GET", path, "")
}
