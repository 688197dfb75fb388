//! A failed job with what its log says, read in one pass.

use ci_heal_diagnose::{Diagnoser, FactsReader, InventoryReader, Limits};
use ci_heal_github::{Client, Error, Job, Run};
use ci_heal_types::{Category, Diagnosis, Failure, JobStep, RepoName};

/// Reads a failed job's log. Where that is gone, the failure has the job's steps and no diagnosis.
pub async fn read_failure(
    client: &Client,
    repository: &RepoName,
    run: &Run,
    job: &Job,
) -> Result<Failure, Error> {
    let (mut diagnoser, mut inventory, mut facts) =
        (Diagnoser::new(Limits::default()), InventoryReader::new(), FactsReader::new());
    let mut read = |bytes: &[u8]| {
        diagnoser.push(bytes);
        inventory.push(bytes);
        facts.push(bytes);
    };
    let diagnosis = match client.job_log(repository, job.id, &mut read).await {
        Err(error) if error.is_unavailable() => None,
        other => other
            .map(|()| Some(diagnoser.finish()).filter(|diagnosis| diagnosis.signature.is_some()))?,
    };
    let step = |step: &ci_heal_github::JobStep| JobStep {
        name: step.name.clone(),
        conclusion: step.conclusion,
        seconds: step
            .started_at
            .zip(step.completed_at)
            .map(|(start, end)| end.duration_since(start).as_secs().unsigned_abs()),
    };
    Ok(Failure {
        run: run.id,
        attempt: run.run_attempt.unwrap_or(1),
        job: job.id,
        name: job.name.clone(),
        workflow: run.workflow().to_owned(),
        event: run.event.clone(),
        url: job.html_url.clone(),
        started_at: job.started_at.map(|time| time.to_string()),
        steps: job.steps.iter().flatten().map(step).collect(),
        diagnosis: match diagnosis {
            None => from_annotations(client, repository, job).await?,
            found => found,
        },
        inventory: inventory.finish(),
        facts: facts.finish(),
    })
}

/// A job that never started, or whose runner was lost, has no log. GitHub says why in an annotation.
async fn from_annotations(
    client: &Client,
    repository: &RepoName,
    job: &Job,
) -> Result<Option<Diagnosis>, Error> {
    let Some(check_run) = job.check_run() else { return Ok(None) };
    let annotations = match client.annotations(repository, check_run).await {
        Err(error) if error.is_unavailable() => return Ok(None),
        other => other?,
    };
    let mut diagnoser = Diagnoser::new(Limits::default());
    for annotation in annotations
        .iter()
        .filter(|annotation| annotation.annotation_level.as_deref() == Some("failure"))
    {
        diagnoser.push(
            format!("##[error]{}\n", annotation.message.as_deref().unwrap_or_default()).as_bytes(),
        );
    }
    Ok(Some(diagnoser.finish()).filter(|diagnosis| diagnosis.category == Category::Infrastructure))
}
