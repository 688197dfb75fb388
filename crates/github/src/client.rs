//! Requests: authentication, redirects, retries, conditional requests, paging and bounds.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use reqwest::header::{ACCEPT, ETAG, HeaderValue, IF_NONE_MATCH, LINK, LOCATION};
use reqwest::{Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use url::Url;

use crate::{Error, Host};

const API_VERSION: &str = "2022-11-28";
const MAX_BODY: usize = 16 << 20;
const MAX_PAGES: usize = 100;
const MAX_REDIRECTS: usize = 5;
const MAX_CACHED_BYTES: usize = 16 << 20;
const PATIENCE: Duration = Duration::from_secs(60);

/// A client of one GitHub. Clones share connections and cached answers.
#[derive(Clone)]
pub struct Client {
    pub(crate) http: reqwest::Client,
    host: Host,
    token: Option<SecretString>,
    cache: Arc<Mutex<HashMap<Url, (HeaderValue, Page)>>>,
}

#[derive(Clone)]
struct Page {
    body: Bytes,
    next: Option<Url>,
}

impl Client {
    /// A client that sends `token`, if there is one, to `host` alone.
    pub fn new(host: Host, token: Option<SecretString>) -> Result<Self, Error> {
        let http = reqwest::Client::builder()
            .user_agent(concat!("ci-heal/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(PATIENCE)
            .build()?;
        Ok(Self { http, host, token, cache: Arc::default() })
    }

    /// The GitHub that it talks to.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The token, which git needs too.
    pub fn token(&self) -> Option<&SecretString> {
        self.token.as_ref()
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T, Error> {
        parse(&url, &self.page(&url).await?.body)
    }

    /// Every item of a list. `wrapper` is the field that holds them, for lists that are not bare arrays.
    pub(crate) async fn list<T: DeserializeOwned>(
        &self,
        mut url: Url,
        wrapper: Option<&str>,
    ) -> Result<Vec<T>, Error> {
        url.query_pairs_mut().append_pair("per_page", "100");
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let page = self.page(&url).await?;
            let body: serde_json::Value = parse(&url, &page.body)?;
            items.extend(
                <Vec<T> as serde::Deserialize>::deserialize(
                    wrapper.map_or(&body, |field| &body[field]),
                )
                .map_err(|error| unusable(&url, error))?,
            );
            match page.next {
                Some(next) => url = next,
                None => return Ok(items),
            }
        }
        Err(unusable(&url, format!("it has more than {MAX_PAGES} pages")))
    }

    async fn page(&self, url: &Url) -> Result<Page, Error> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let cached = cache().get(url).cloned();
        retrying(|| async {
            let response = self.send(url, cached.as_ref().map(|(tag, _)| tag), |_| true).await?;
            if let (StatusCode::NOT_MODIFIED, Some((_, page))) = (response.status(), &cached) {
                return Ok(page.clone());
            }
            let (tag, next) = (response.headers().get(ETAG).cloned(), next_link(&response));
            let page = Page { body: body(url, self.succeeded(url, response).await?).await?, next };
            let mut cache = cache();
            if cache.values().map(|(_, page)| page.body.len()).sum::<usize>() > MAX_CACHED_BYTES {
                cache.clear();
            }
            cache.extend(tag.map(|tag| (url.clone(), (tag, page.clone()))));
            Ok(page)
        })
        .await
    }

    /// Sends a GET with the token, and again to each redirect's target that `follows` accepts.
    pub(crate) async fn send(
        &self,
        url: &Url,
        tag: Option<&HeaderValue>,
        follows: fn(StatusCode) -> bool,
    ) -> Result<Response, Error> {
        let mut target = url.clone();
        for _ in 0..MAX_REDIRECTS {
            if !self.host.gets_token(&target) {
                return Err(unusable(url, "it points to another host"));
            }
            let mut request = self
                .http
                .get(target)
                .header(ACCEPT, "application/vnd.github+json")
                .header("X-GitHub-Api-Version", API_VERSION);
            if let Some(token) = &self.token {
                request = request.bearer_auth(token.expose_secret());
            }
            if let Some(tag) = tag {
                request = request.header(IF_NONE_MATCH, tag);
            }
            let response = request.timeout(PATIENCE).send().await?;
            match location(&response).filter(|_| follows(response.status())) {
                Some(next) => target = next,
                None => return Ok(response),
            }
        }
        Err(unusable(url, "it redirects without end"))
    }

    /// The response, or the error that it stands for.
    pub(crate) async fn succeeded(&self, url: &Url, response: Response) -> Result<Response, Error> {
        let status = response.status().as_u16();
        if response.status().is_success() {
            return Ok(response);
        }
        let number = |name: &str| header(&response, name)?.parse::<u64>().ok();
        let until_reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
        let until_reset = until_reset
            .map(|reset| reset.saturating_sub(jiff::Timestamp::now().as_second().unsigned_abs()));
        let wait = number("retry-after").or(until_reset);
        let needs = header(&response, "x-accepted-github-permissions").map(str::to_owned);
        let answer: serde_json::Value =
            serde_json::from_slice(&body(url, response).await?).unwrap_or_default();
        let message = answer["message"].as_str().unwrap_or("no message");
        let message = self.token.iter().fold(message.to_owned(), |message, token| {
            message.replace(token.expose_secret(), "***")
        });
        if status == 429 || (status == 403 && (wait.is_some() || message.contains("rate limit"))) {
            return Err(Error::RateLimited {
                wait: Duration::from_secs(wait.unwrap_or(60).clamp(1, 3600)),
            });
        }
        Err(Error::Refused {
            status,
            path: url.path().to_owned(),
            message: message.chars().take(500).collect(),
            needs,
        })
    }
}

pub(crate) async fn retrying<T, F: Future<Output = Result<T, Error>>>(
    attempt: impl FnMut() -> F,
) -> Result<T, Error> {
    let backoff = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(250))
        .with_max_times(3)
        .with_jitter();
    attempt.retry(backoff).when(Error::is_passing).await
}

pub(crate) fn unusable(url: &Url, problem: impl ToString) -> Error {
    Error::Unusable { path: url.path().to_owned(), problem: problem.to_string() }
}

pub(crate) fn location(response: &Response) -> Option<Url> {
    response
        .url()
        .join(header(response, LOCATION.as_str()).filter(|_| response.status().is_redirection())?)
        .ok()
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn next_link(response: &Response) -> Option<Url> {
    let link =
        header(response, LINK.as_str())?.split('<').find(|link| link.contains("rel=\"next\""))?;
    response.url().join(link.split_once('>')?.0).ok()
}

fn parse<T: DeserializeOwned>(url: &Url, body: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(body).map_err(|error| unusable(url, error))
}

async fn body(url: &Url, mut response: Response) -> Result<Bytes, Error> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BODY {
            return Err(unusable(url, "it is larger than 16 MiB"));
        }
    }
    Ok(body.into())
}
