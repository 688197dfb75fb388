//! Our one comment on a pull request. GitHub has no idempotency key, so it is found by its marker and its author.

use ci_heal_types::PullRequestRef;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::client::retrying;
use crate::{Client, Error, User};

#[derive(Deserialize)]
struct Comment {
    id: u64,
    #[serde(default)]
    body: String,
    user: Option<User>,
}

/// What to do where there is no comment of ours yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfAbsent {
    /// Post it.
    Post,
    /// Nothing.
    Skip,
}

impl Client {
    /// The text of our comment that starts with `marker`.
    pub async fn own_comment(
        &self,
        pull: &PullRequestRef,
        marker: &str,
    ) -> Result<Option<String>, Error> {
        Ok(self.own_comments(pull, marker).await?.into_iter().next().map(|comment| comment.body))
    }

    /// Makes `text`, which starts with `marker`, our only such comment. Of two that raced, the earlier one stays.
    pub async fn set_comment(
        &self,
        pull: &PullRequestRef,
        marker: &str,
        text: &str,
        if_absent: IfAbsent,
    ) -> Result<(), Error> {
        let content = json!({"body": text});
        retrying(|| async {
            let mut ours = self.own_comments(pull, marker).await?;
            if ours.is_empty() && if_absent == IfAbsent::Post {
                self.write::<Value>(Method::POST, &self.comments_on(pull), Some(&content)).await?;
                ours = self.own_comments(pull, marker).await?;
            }
            for (index, comment) in ours.iter().enumerate() {
                let url = self.in_repository(
                    &pull.repository,
                    &["issues", "comments", &comment.id.to_string()],
                );
                if index > 0 {
                    match self.write::<Value>(Method::DELETE, &url, None).await {
                        Err(error) if error.is_unavailable() => {}
                        deleted => drop(deleted?),
                    }
                } else if comment.body.trim_end() != text.trim_end() {
                    self.write::<Value>(Method::PATCH, &url, Some(&content)).await?;
                }
            }
            Ok(())
        })
        .await
    }

    /// Whether we wrote what bears this author. Where the token cannot tell its own name, it is some bot's.
    async fn is_own(&self, author: Option<&User>) -> Result<bool, Error> {
        let Some(author) = author else { return Ok(false) };
        Ok(self.login().await?.map_or(author.login.ends_with("[bot]"), |login| {
            author.login.eq_ignore_ascii_case(login)
        }))
    }

    fn comments_on(&self, pull: &PullRequestRef) -> Url {
        self.in_repository(&pull.repository, &["issues", &pull.number.to_string(), "comments"])
    }

    async fn own_comments(
        &self,
        pull: &PullRequestRef,
        marker: &str,
    ) -> Result<Vec<Comment>, Error> {
        let mut ours = Vec::new();
        for comment in self.list::<Comment>(self.comments_on(pull), None).await? {
            if comment.body.starts_with(marker) && self.is_own(comment.user.as_ref()).await? {
                ours.push(comment);
            }
        }
        Ok(ours)
    }
}
