//! Commits and pushes, against a real server.

use ci_heal_git::{Mirror, Push, Remote};
use ci_heal_testkit::{Project, TOKEN, World};
use ci_heal_types::{Blob, FileChange, Patch};

#[tokio::test]
async fn a_commit_follows_from_its_content_and_lands_only_on_the_head_that_it_names() {
    let world = World::new("none");
    world.github.open(&Project::rust(), &Project::buggy());
    let remote = Remote {
        url: format!("{}/acme/app.git", world.github.url()).parse().unwrap(),
        token: Some(TOKEN.into()),
    };
    let patch = Patch::from_iter([(
        "a \"new\"\nfile".parse().unwrap(),
        FileChange { before: None, after: Some(Blob::regular("text")) },
    )]);
    let mut made = Vec::new();
    for key in ["one", "another"] {
        let mirror = Mirror::open(&world.path("mirrors"), key).await.unwrap();
        let head =
            mirror.fetch(&remote, &["refs/heads/feature".to_owned()]).await.unwrap().remove(0);
        made.push((mirror.commit(&head, &patch, "Fix").await.unwrap(), head, mirror));
    }
    let (commit, head, mirror) = &made[0];
    assert_eq!((commit, &mirror.changes(head, commit).await.unwrap()), (&made[1].0, &patch));

    // A person has dropped their commit. A plain push would be a fast-forward, and bring it back.
    world.github.git(&["update-ref", "refs/heads/feature", "main"]);
    assert_eq!(mirror.push(&remote, "feature", Some(head), commit).await.unwrap(), Push::HeadMoved);
    world.github.git(&["update-ref", "refs/heads/feature", head]);
    for expected in [Push::Done, Push::AlreadyThere] {
        assert_eq!(mirror.push(&remote, "feature", Some(head), commit).await.unwrap(), expected);
    }
    assert_eq!(world.github.head(), **commit);
}
