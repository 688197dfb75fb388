//! Names are checked where they enter, so that later code can trust them.

use ci_heal_types::{InvalidName, RepoName, RepoPath};

fn main() -> Result<(), InvalidName> {
    let repository: RepoName = "acme/app".parse()?;
    assert_eq!(repository.owner(), "acme");
    assert!("../outside".parse::<RepoPath>().is_err());
    Ok(())
}
