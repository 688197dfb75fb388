//! Prints the head commit of a pull request: `head_commit OWNER/REPO NUMBER`.

use std::io::Write;

use ci_heal_github::{Client, Host};
use ci_heal_types::PullRequestRef;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, repository, number] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give OWNER/REPO and a number".into());
    };
    let client = Client::new(
        Host::new(Host::PUBLIC_API.parse()?),
        std::env::var("GITHUB_TOKEN").ok().map(Into::into),
    )?;
    let pull = client
        .pull_request(&PullRequestRef { repository: repository.parse()?, number: number.parse()? })
        .await?;
    Ok(writeln!(std::io::stdout(), "{}", pull.head.sha)?)
}
