//! Workflows in, recipes out.

#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod actions;
mod expressions;
mod jobs;
mod properties;
mod roles;

use std::sync::Arc;

use ci_heal_types::MemoryFiles;
use ci_heal_workflow::{Event, JobOutputs, Recipe, Sources, Step, Workflows};

const WORKFLOW: &str = ".github/workflows/ci.yml";

fn derive(files: MemoryFiles) -> Vec<Recipe> {
    let files = Arc::new(files);
    Workflows::read(Sources { trusted: files.clone(), tested: files }, Vec::new())
        .recipes(&Event::default(), &JobOutputs::new())
}

/// The recipes of a workflow with these jobs, in a repository with these other files.
fn recipes(jobs: &str, others: &[(&str, &str)]) -> Vec<Recipe> {
    let workflow = format!("on: [push, pull_request]\njobs:\n{}", jobs.trim_start_matches('\n'));
    derive(others.iter().copied().chain([(WORKFLOW, workflow.as_str())]).collect())
}

/// The one step of a job.
fn step(yaml: &str, others: &[(&str, &str)]) -> Step {
    recipes(&format!("  job:\n    steps:\n      - {yaml}\n"), others).remove(0).steps.remove(0)
}

fn script(text: &str, others: &[(&str, &str)]) -> Step {
    step(&format!("run: {}", serde_json::Value::from(text)), others)
}
