//! The dashboard's cookie. It is derived from the API token, so it lasts as long, and does not give the token away.

use axum::http::header::{COOKIE, ORIGIN};
use axum::http::{HeaderMap, Method};
use ci_heal_ops::api::ApiToken;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::access::header;

const LIFETIME_SECONDS: u32 = 30 * 24 * 3600;

pub(crate) struct Cookie {
    /// Browsers ignore ports, so each server on a machine needs a name of its own.
    name: String,
    value: String,
}

impl Cookie {
    pub(crate) fn of(token: &ApiToken) -> Self {
        let value =
            hex::encode(Sha256::digest(format!("ci-heal dashboard cookie {}", token.expose())));
        Self { name: format!("ci_heal_{}", hex::encode(&Sha256::digest(&value)[..4])), value }
    }

    /// The `Set-Cookie` that signs a browser in.
    pub(crate) fn granted(&self, request: &HeaderMap) -> String {
        self.setting(&self.value, LIFETIME_SECONDS, request)
    }

    /// The `Set-Cookie` that signs it out.
    pub(crate) fn withdrawn(&self, request: &HeaderMap) -> String {
        self.setting("", 0, request)
    }

    /// `Lax`, so that a link from a chat opens its task. Changes are guarded by [`admits`](Self::admits).
    fn setting(&self, value: &str, seconds: u32, request: &HeaderMap) -> String {
        let secure =
            if header(request, "x-forwarded-proto") == Some("https") { "; Secure" } else { "" };
        format!("{}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}", self.name)
    }

    /// Whether a request has the cookie, and is one that another site cannot have made the browser send.
    /// An `Origin` has been found to be ours by then.
    pub(crate) fn admits(&self, method: &Method, headers: &HeaderMap, is_page: bool) -> bool {
        let is_intended = match header(headers, "sec-fetch-site") {
            _ if method.is_safe() && is_page => true,
            Some(site) => site == "same-origin" || site == "none" && method.is_safe(),
            None => method.is_safe() || headers.contains_key(ORIGIN),
        };
        let lines =
            headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let is_ours = |pair: &str| {
            let value =
                pair.trim().strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('='));
            value.is_some_and(|value| value.as_bytes().ct_eq(self.value.as_bytes()).into())
        };
        is_intended && lines.into_iter().any(|line| line.split(';').any(is_ours))
    }
}
