//! A job's log, streamed from storage.

use std::time::Duration;

use ci_heal_types::RepoName;
use reqwest::StatusCode;
use reqwest::header::RANGE;

use crate::client::{location, retrying, unusable};
use crate::{Client, Error};

/// Of a larger log only the end is read, where the failure is.
const MAX_LOG: u64 = 32 << 20;
/// Where storage neither tells the size nor serves ranges, the end can be had only by reading through.
const MAX_STREAMED: u64 = 1 << 30;
const PATIENCE: Duration = Duration::from_secs(300);

impl Client {
    /// Hands a job's log to `sink`, piece by piece.
    pub async fn job_log(
        &self,
        repository: &RepoName,
        job: u64,
        sink: &mut (dyn FnMut(&[u8]) + Send),
    ) -> Result<(), Error> {
        let url = self.in_repository(repository, &["actions", "jobs", &job.to_string(), "logs"]);
        let mut response = retrying(|| async {
            // A renamed repository answers 301; storage is behind a 302.
            let answer =
                self.send(&url, None, |status| status == StatusCode::MOVED_PERMANENTLY).await?;
            let Some(signed) = location(&answer) else { return self.succeeded(&url, answer).await };
            if !self.host().allows_storage(&signed) {
                return Err(unusable(&url, "it points to storage that is not https"));
            }
            let download = || self.http.get(signed.clone()).timeout(PATIENCE);
            let whole = self.succeeded(&url, download().send().await?).await?;
            let Some(size) = whole.content_length().filter(|size| *size > MAX_LOG) else {
                return Ok(whole);
            };
            // Azure's storage knows no suffix ranges.
            self.succeeded(
                &url,
                download()
                    .header(RANGE, format!("bytes={}-{}", size - MAX_LOG, size - 1))
                    .send()
                    .await?,
            )
            .await
        })
        .await?;
        let mut bytes_left = MAX_STREAMED;
        while let Some(chunk) = response.chunk().await? {
            bytes_left = bytes_left
                .checked_sub(chunk.len() as u64)
                .ok_or_else(|| unusable(&url, "it is larger than 1 GiB"))?;
            sink(&chunk);
        }
        Ok(())
    }
}
