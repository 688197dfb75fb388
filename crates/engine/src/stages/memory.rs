//! The ladder's first rung: patches kept by the signature of the failure that they mended. Each layer keeps its author.

use ci_heal_proof::{Candidate, Proof};
use ci_heal_state::{Lease, Store};
use ci_heal_types::{Method, Signature};

use crate::Error;

fn signatures(proof: &Proof) -> Vec<Signature> {
    proof.failures().into_iter().filter_map(|failure| failure.diagnosis.signature).collect()
}

pub(super) async fn remember(
    store: &Store,
    lease: &Lease,
    proof: &Proof,
    project: &str,
    candidate: &Candidate,
) -> Result<(), Error> {
    let subject = proof.bench().subject();
    let (mut layers, mut commit) = (Vec::new(), subject.head.clone());
    for layer in &candidate.layers {
        layers.push((layer.method, subject.mirror.diff(&commit, &layer.patch).await?));
        commit = subject.mirror.commit(&commit, &layer.patch, "").await?;
    }
    let layers = serde_json::to_value(layers)?;
    for signature in signatures(proof) {
        store.remember(lease, project, &signature, &layers).await?;
    }
    Ok(())
}

/// The first patch that was verified for one of these failures, and that still applies.
pub(super) async fn recall(
    store: &Store,
    proof: &Proof,
    project: &str,
) -> Result<Option<Candidate>, Error> {
    let subject = proof.bench().subject();
    'signatures: for signature in signatures(proof) {
        let Some(layers) = store.recall(project, &signature).await? else { continue };
        let (mut candidate, mut commit) = (Candidate::default(), subject.head.clone());
        for (method, diff) in serde_json::from_value::<Vec<(Method, String)>>(layers)? {
            let patch = match subject.mirror.apply(&commit, diff.as_bytes()).await {
                Err(ci_heal_git::Error::DoesNotApply(_)) => continue 'signatures,
                patch => patch?,
            };
            commit = subject.mirror.commit(&commit, &patch, "").await?;
            candidate = candidate.with(method, patch);
        }
        return Ok(Some(candidate));
    }
    Ok(None)
}
