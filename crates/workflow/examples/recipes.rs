//! Derives the recipes of a workflow, and reads the role of each step.

use std::sync::Arc;

use ci_heal_types::MemoryFiles;
use ci_heal_workflow::{Event, JobOutputs, Role, Sources, Workflows};

const WORKFLOW: &str = "
on: push
jobs:
  test:
    strategy: { matrix: { node: [20, 22] } }
    steps:
      - run: npm ci
      - run: node --test
";

fn main() {
    let files = Arc::new(MemoryFiles::from_iter([(".github/workflows/ci.yml", WORKFLOW)]));
    let workflows = Workflows::read(Sources { trusted: files.clone(), tested: files }, Vec::new());
    let recipes = workflows.recipes(&Event::default(), &JobOutputs::new());
    assert_eq!(recipes[1].name, "test (22)");
    assert!(recipes[1].steps.iter().map(|step| step.role).eq([Role::Prepare, Role::Check]));
}
