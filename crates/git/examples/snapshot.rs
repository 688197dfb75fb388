//! Takes a folder into a mirror, and turns a change to it into the text of a patch.

use ci_heal_git::{Folder, Mirror};
use ci_heal_types::{Blob, FileChange, Patch};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (project, data) = (tempfile::tempdir()?, tempfile::tempdir()?);
    std::fs::write(project.path().join("greeting.txt"), "helo\n")?;
    let mirror = Mirror::open(data.path(), "example").await?;
    let commit = Folder::open(project.path())?.snapshot(&mirror).await?;
    let change = FileChange {
        before: mirror.tree(&commit).await?.blob("greeting.txt"),
        after: Some(Blob::regular("hello\n")),
    };
    let diff = mirror.diff(&commit, &Patch::from_iter([("greeting.txt".parse()?, change)])).await?;
    assert!(diff.ends_with("-helo\n+hello\n"));
    Ok(())
}
