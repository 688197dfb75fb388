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

/// How much of a log was handed over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LogRead {
    /// The bytes at its start that were not.
    pub skipped_bytes: u64,
}

impl Client {
    /// Hands a job's log to `sink`, piece by piece. Of one above 32 MiB, that is the last 32 MiB.
    pub async fn job_log(
        &self,
        repository: &RepoName,
        job: u64,
        sink: &mut (dyn FnMut(&[u8]) + Send),
    ) -> Result<LogRead, Error> {
        let url = self.in_repository(repository, &["actions", "jobs", &job.to_string(), "logs"]);
        let (mut response, skipped_bytes) = retrying(|| async {
            // A renamed repository answers 301; storage is behind a 302.
            let answer =
                self.send(&url, None, |status| status == StatusCode::MOVED_PERMANENTLY).await?;
            let Some(signed) = location(&answer) else {
                return Ok((self.succeeded(&url, answer).await?, 0));
            };
            if !self.host().allows_storage(&signed) {
                return Err(unusable(&url, "it points to storage that is not https"));
            }
            let download = || self.http.get(signed.clone()).timeout(PATIENCE);
            let whole = self.succeeded(&url, download().send().await?).await?;
            let Some(size) = whole.content_length().filter(|size| *size > MAX_LOG) else {
                return Ok((whole, 0));
            };
            drop(whole);
            // Azure's storage knows no suffix ranges.
            let end = download().header(RANGE, format!("bytes={}-{}", size - MAX_LOG, size - 1));
            Ok((self.succeeded(&url, end.send().await?).await?, size - MAX_LOG))
        })
        .await?;
        let is_range = response.status() == StatusCode::PARTIAL_CONTENT;
        let (mut position, start) = (0, if is_range { 0 } else { skipped_bytes });
        while let Some(chunk) = response.chunk().await? {
            let unwanted = start.saturating_sub(position).min(chunk.len() as u64);
            position += chunk.len() as u64;
            if position > MAX_STREAMED {
                return Err(unusable(&url, "it is larger than 1 GiB"));
            }
            sink(&chunk[unwanted as usize..]);
        }
        Ok(LogRead { skipped_bytes })
    }
}
