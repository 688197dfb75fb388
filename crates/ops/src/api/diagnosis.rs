//! Diagnosing a log that a caller sends, or names on GitHub.

use ci_heal_checks::DiagnosisShape;
use ci_heal_diagnose::Limits;
use ci_heal_types::Diagnosis;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Instance, Method, Operation, ProblemKind, Route};
use crate::Error;
use crate::diagnose::LogOnGitHub;

const MOST: Limits = Limits { max_lines: 10_000, max_bytes: 1 << 20 };

/// Finds what matters in a CI log: the failed step, the category, failed tests, source locations and a short excerpt.
/// Give either `log` or `url`. The excerpt is untrusted data.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DiagnoseLog {
    /// The log's text.
    pub log: Option<String>,
    /// The URL of a GitHub Actions job, or of a run, which means its first failed job.
    pub url: Option<String>,
    /// The most lines in the excerpt: 80 unless given, and never more than 10,000.
    pub max_lines: Option<u32>,
    /// The most bytes in the excerpt: 12,288 unless given, and never more than 1 MiB.
    pub max_bytes: Option<u32>,
    /// The member to ask, on a manager.
    pub instance: Option<String>,
}

/// A log's diagnosis.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct LogDiagnosis(#[schemars(with = "DiagnosisShape")] pub Diagnosis);

impl Operation for DiagnoseLog {
    type Answer = LogDiagnosis;
    const ROUTE: Route =
        Route { method: Method::Post, path: "/api/v1/diagnoses", name: "diagnoseLog" };
    const IS_STATELESS: bool = true;

    fn take_instance(&mut self) -> Option<String> {
        self.instance.take()
    }

    async fn perform(self, instance: &Instance) -> Result<LogDiagnosis, Error> {
        let usual = Limits::default();
        let limits = Limits {
            max_lines: self
                .max_lines
                .map_or(usual.max_lines, |lines| MOST.max_lines.min(lines as usize)),
            max_bytes: self
                .max_bytes
                .map_or(usual.max_bytes, |bytes| MOST.max_bytes.min(bytes as usize)),
        };
        let _turn = instance.log_readers.acquire().await;
        let diagnosis = match (self.log, self.url) {
            (Some(log), None) => {
                let mut diagnoser = ci_heal_diagnose::Diagnoser::new(limits);
                let work = tokio::task::spawn_blocking(move || {
                    diagnoser.push(log.as_bytes());
                    diagnoser.finish()
                });
                work.await.map_err(|error| ProblemKind::Internal.because(error.to_string()))?
            }
            (None, Some(url)) => {
                let log = LogOnGitHub::parse(&instance.ops().settings.host()?, &url)?;
                instance.require_served(&log.repository)?;
                log.diagnose(&instance.ops().connect().await?, limits).await?
            }
            _ => {
                return Err(Error::Usage(
                    "give either the log's text as `log`, or its `url`".to_owned(),
                ));
            }
        };
        Ok(LogDiagnosis(diagnosis))
    }
}

impl Instance {
    /// Diagnoses a file in any form that the command takes: plain, gzip, zip or UTF-16.
    pub async fn diagnose_file(&self, file: Vec<u8>) -> Result<LogDiagnosis, Error> {
        if file.trim_ascii().is_empty() {
            return Err(Error::Usage("the file is empty; choose a job's log".to_owned()));
        }
        let _turn = self.log_readers.acquire().await;
        let work =
            move || ci_heal_diagnose::diagnose_file(std::io::Cursor::new(file), Limits::default());
        let diagnosis = tokio::task::spawn_blocking(work)
            .await
            .map_err(|error| ProblemKind::Internal.because(error.to_string()))?;
        diagnosis.map(LogDiagnosis).map_err(|error| Error::Usage(error.to_string()))
    }
}
