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
    let mut log = client.job_log(repository, job.id, &mut read).await;
    // A log reaches storage a moment after its job has ended.
    let is_fresh = job
        .completed_at
        .is_some_and(|time| jiff::Timestamp::now().duration_since(time).as_secs() < 60);
    for seconds in [1, 2, 4] {
        if is_fresh
            && job.steps.as_ref().is_none_or(|steps| !steps.is_empty())
            && matches!(log, Err(Error::Refused { status: 404, .. }))
        {
            tokio::time::sleep(std::time::Duration::from_secs(seconds)).await;
            log = client.job_log(repository, job.id, &mut read).await;
        }
    }
    let diagnosis = match log {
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
