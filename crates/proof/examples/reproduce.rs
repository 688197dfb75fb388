//! Runs the current folder's jobs in the default sandbox, and prints how each one fares.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use ci_heal_git::{Folder, Mirror};
use ci_heal_policy::{Config, Policy, RepositoryPolicy};
use ci_heal_proof::{Bench, Proof, Selection, Subject};
use ci_heal_sandbox::Sandbox;
use ci_heal_workflow::Event;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    ci_heal_sandbox::run_agent_if_asked();
    let data = tempfile::tempdir()?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let mirror = Mirror::open(data.path(), "example").await?;
        let head = Folder::open(Path::new("."))?.snapshot(&mirror).await?;
        let (authored, trusted, name, cache_scope) =
            (head.clone(), head.clone(), "app".to_owned(), "example".to_owned());
        let subject = Subject {
            mirror,
            head,
            authored,
            trusted,
            name,
            event: Event::default(),
            branches: Vec::new(),
            cache_scope,
        };
        let policy = Policy::new(&Config::default(), RepositoryPolicy::default());
        let bench =
            Bench::new(subject, policy, Sandbox::new(data.path().to_owned())?, Box::new(drop))
                .await?;
        for job in Proof::reproduce(Arc::new(bench), &Selection::Jobs(Vec::new())).await?.evidence()
        {
            writeln!(std::io::stdout(), "{}: {:?}", job.name, job.status)?;
        }
        Ok(())
    })
}
