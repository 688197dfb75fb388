//! The client, against the fake.

use ci_heal_github::{Client, Host};
use ci_heal_testkit::{Project, TOKEN, World};

#[test]
fn each_kind_of_github_has_its_own_site() {
    for (api, site) in [
        ("https://api.github.com", "github.com"),
        ("https://api.acme.ghe.com", "acme.ghe.com"),
        ("https://api.example.com/api/v3", "api.example.com"),
    ] {
        let (host, name) = (Host::new(api.parse().unwrap()), "acme/app".parse().unwrap());
        assert_eq!(host.clone_url(&name).as_str(), format!("https://{site}/acme/app.git"));
        for remote in [
            format!("git@{site}:acme/app.git"),
            format!("ssh://git@{site}/acme/app"),
            format!("https://user@{site}/acme/app/"),
        ] {
            assert_eq!(host.repository_at(&remote).as_ref(), Some(&name), "{remote}");
        }
        assert_eq!(host.repository_at(&format!("https://{site}.example.org/acme/app")), None);
    }
}

#[tokio::test]
async fn an_unchanged_answer_is_not_sent_twice_and_unreadable_requirements_are_unknown() {
    let world = World::new("none");
    world.github.open(&Project::rust(), &Project::buggy());
    world.github.hub().required.push("test".to_owned());
    let (client, name) = (
        Client::new(Host::new(world.github.url().parse().unwrap()), Some(TOKEN.into())).unwrap(),
        "acme/app".parse().unwrap(),
    );
    for _ in 0..2 {
        assert_eq!(
            client.rules(&name, "main").await.unwrap().map(|rules| rules.checks),
            Some(["test".to_owned()].into())
        );
    }
    assert_eq!(
        world.github.hub().requests.iter().filter(|request| request.starts_with("304")).count(),
        2
    );
    world.github.hub().faults.push(("rules".to_owned(), 403));
    assert_eq!(client.rules(&name, "main").await.unwrap(), None);
}
