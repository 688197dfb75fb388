//! Diagnoses a log: a file, standard input, or a run or job on GitHub. It needs no store.

use std::fs::File;
use std::path::Path;

use ci_heal_diagnose::{Diagnoser, Limits};
use ci_heal_github::{Client, Host};
use ci_heal_types::{Conclusion, Diagnosis, RepoName};

use crate::reference::on_site;
use crate::{Error, Settings};

/// Diagnoses the log that `name` means. For a run, that is the log of its first failed job.
pub async fn diagnose(
    name: &Path,
    config: Option<&Path>,
    limits: Limits,
) -> Result<Diagnosis, Error> {
    match name.to_str() {
        Some("-") => Ok(ci_heal_diagnose::diagnose(std::io::stdin().lock(), limits)?),
        Some(url) if url.starts_with("https://") || url.starts_with("http://") => {
            let settings = Settings::load(config)?;
            LogOnGitHub::parse(&settings.host()?, url)?
                .diagnose(&settings.github().await?, limits)
                .await
        }
        _ => {
            let file = File::open(name).map_err(Error::unreadable(name))?;
            match file.metadata().map_err(Error::unreadable(name))?.file_type() {
                kind if kind.is_dir() => Err(Error::Usage(format!(
                    "{} is a folder; name one log file, or the zip that GitHub gives",
                    name.display()
                ))),
                kind if kind.is_file() => Ok(ci_heal_diagnose::diagnose_file(file, limits)?),
                _ => Ok(ci_heal_diagnose::diagnose(file, limits)?),
            }
        }
    }
}

/// The log that the URL of a run or a job means.
pub(crate) struct LogOnGitHub {
    pub(crate) repository: RepoName,
    run: u64,
    attempt: Option<u64>,
    job: Option<u64>,
}

impl LogOnGitHub {
    pub(crate) fn parse(host: &Host, url: &str) -> Result<Self, Error> {
        let (repository, parts) = on_site(host, url)?;
        let after = |word: &str| {
            parts
                .windows(2)
                .find(|pair| pair[0] == word)
                .and_then(|pair| pair[1].parse::<u64>().ok())
        };
        let run = after("runs").ok_or_else(|| {
            Error::Usage(
                "the URL is not that of a run or a job, like …/actions/runs/1/job/2".to_owned(),
            )
        })?;
        // A check run's page is `/runs/ID`, with the job's id.
        let job = after("job").or(after("jobs")).or((parts[0] == "runs").then_some(run));
        Ok(Self { repository, run, attempt: after("attempts"), job })
    }

    pub(crate) async fn diagnose(
        &self,
        client: &Client,
        limits: Limits,
    ) -> Result<Diagnosis, Error> {
        let repository = &self.repository;
        let job = match self.job {
            Some(job) => job,
            None => {
                let mut jobs = client.jobs(repository, self.run, self.attempt).await?;
                jobs.retain(|job| job.conclusion.is_some_and(Conclusion::is_failing));
                // A job that only reports on others starts after them.
                let Some(first) = jobs.iter().min_by_key(|job| job.started_at) else {
                    return Ok(Diagnosis::default());
                };
                first.id
            }
        };
        let mut diagnoser = Diagnoser::new(limits);
        match client.job_log(repository, job, &mut |bytes| diagnoser.push(bytes)).await {
            Err(ci_heal_github::Error::Refused { status: 404 | 410, .. }) => {
                Err(Error::NotFound(format!(
                    "GitHub has no log for job {job} of {repository}: it is still running, has expired, or the token cannot see it"
                )))
            }
            read => read.map(|()| diagnoser.finish()).map_err(Error::from),
        }
    }
}
