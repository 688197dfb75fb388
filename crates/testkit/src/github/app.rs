//! Who a token is: a person, a workflow, or a GitHub App, whose signed requests are really checked.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::rest::Answer;
use super::{FakeGitHub, Hub, TOKEN};

/// In PKCS#8, this many bytes come before a 2048-bit key in PKCS#1.
const PKCS8_HEADER: usize = 26;

impl FakeGitHub {
    /// Installs the App with the id 1, and gives its new private key as GitHub would.
    pub fn install_app(&self) -> String {
        let pair = KeyPair::generate(KeySize::Rsa2048).unwrap();
        self.hub().app_key = Some(pair.public_key().as_ref().to_vec());
        let key = STANDARD.encode(&pair.as_der().unwrap().as_ref()[PKCS8_HEADER..]);
        let lines: Vec<&str> =
            key.as_bytes().chunks(64).map(|line| str::from_utf8(line).unwrap()).collect();
        let edge = |which: &str| format!("-----{which} RSA PRIVATE KEY-----");
        format!("{}\n{}\n{}\n", edge("BEGIN"), lines.join("\n"), edge("END"))
    }
}

impl Hub {
    pub(super) fn login(&self, token: &str) -> Option<&'static str> {
        match token == TOKEN {
            true if self.is_workflow_token => Some("github-actions[bot]"),
            true => Some("operator"),
            false => self.app_tokens.iter().any(|good| good == token).then_some("healer[bot]"),
        }
    }

    /// Answers the routes that take the App's own signature.
    pub(super) fn as_app(&mut self, method: &str, path: &[&str], jwt: &str) -> Option<Answer> {
        if !matches!(path, ["app", ..] | ["repos", _, _, "installation"]) {
            return None;
        }
        Some(match (method, path) {
            _ if self.verify(jwt).is_none() => {
                Answer::Refusal(401, "A JSON web token could not be decoded")
            }
            ("GET", ["app"]) => Answer::One(self.app_object(1, "healer")),
            ("GET", ["repos", "acme", ..]) => Answer::One(self.installation_object()),
            ("POST", ["app", "installations", "7", "access_tokens"]) => {
                let token = format!("ghs_1_for.tests-only_{}", self.next_id());
                self.app_tokens.push(token.clone());
                let expires_at =
                    (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1)).to_string();
                let permissions = json!({"actions": "read", "checks": "read", "contents": "write", "pull_requests": "write", "statuses": "read"});
                Answer::Status(
                    201,
                    json!({"token": token, "expires_at": expires_at, "permissions": permissions}),
                )
            }
            _ => Answer::Refusal(404, "Not Found"),
        })
    }

    fn verify(&self, jwt: &str) -> Option<()> {
        let (signed, signature) = jwt.rsplit_once('.')?;
        let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, self.app_key.as_ref()?);
        key.verify(signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
        let claims: Value =
            serde_json::from_slice(&URL_SAFE_NO_PAD.decode(signed.split_once('.')?.1).ok()?)
                .ok()?;
        let now = jiff::Timestamp::now().as_second();
        (claims["iss"] == "1"
            && claims["iat"].as_i64()? <= now
            && (now..=now + 600).contains(&claims["exp"].as_i64()?))
        .then_some(())
    }
}
