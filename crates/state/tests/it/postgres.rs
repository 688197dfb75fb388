//! What holds for PostgreSQL alone.

use ci_heal_state::{Error, Store};
use ci_heal_testkit::Postgres;

use crate::{LONG, Place, finished_task, sqlite, task};

#[tokio::test]
async fn a_bad_url_is_named_without_its_password() {
    for url in [
        "mysql://user:hunter2@localhost/db",
        "postgres://user:hunter2@localhost/db?colour=red",
        "postgres://user:hunter2@%2Fnowhere/db",
    ] {
        let message = Store::connect(url).await.err().unwrap().to_string();
        assert!(message.contains("store.url") && !message.contains("hunter2"), "{message}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_later_format_is_refused_untouched() {
    let server = Postgres::start();
    server.sql("CREATE TABLE store_format AS SELECT CAST(999 AS BIGINT) AS format");
    assert!(matches!(
        Store::connect(&server.url("postgres")).await,
        Err(Error::TooNew { found: 999, .. })
    ));
    assert_eq!(
        server.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"),
        "store_format"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL and openssl"]
async fn tls_is_verified() {
    let mut server = Postgres::start();
    let (port, authority) = server.offer_tls();
    let connect = async |host: &str, options: &str| {
        Store::connect(&format!("postgres://healer@{host}:{port}/postgres?{options}")).await
    };
    let trusting = format!("sslmode=verify-full&sslrootcert={}", authority.display());
    task(&connect("localhost", &trusting).await.unwrap(), "one").await;
    for (host, options) in [
        ("localhost", "sslmode=require"),
        ("127.0.0.1", &trusting),
        ("localhost", "sslmode=disable"),
    ] {
        assert!(
            matches!(connect(host, options).await, Err(Error::Server { .. })),
            "{host} {options}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn another_process_hears_the_bell_and_a_crash_loses_nothing() {
    let server = Postgres::start();
    let url = server.url("postgres");
    let (one, other) = (Store::connect(&url).await.unwrap(), Store::connect(&url).await.unwrap());
    let (mut bell, lease) =
        (other.bell(), one.claim(task(&one, "one").await, LONG).await.unwrap().unwrap());
    server.crash();
    let listening =
        "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'LISTEN%' AND state = 'idle'";
    ci_heal_testkit::eventually("it listens again", || server.sql(listening) == "1");
    bell.mark_unchanged();
    one.release(&lease).await.unwrap();
    tokio::time::timeout(LONG / 5, bell.changed()).await.unwrap().unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_copy_is_whole_goes_on_counting_and_is_made_once() {
    let places = (sqlite(), Place::Postgres(Postgres::start()));
    let (source, target) = (places.0.open().await, places.1.open().await);
    for number in 0..120 {
        finished_task(&source, &number.to_string()).await;
    }
    assert_eq!(source.copy_into(&target).await.unwrap()["tasks"], 120);
    let all = async |store: &Store| {
        format!(
            "{:?}",
            (store.tasks(None, 999).await.unwrap(), store.event_log(0, 999).await.unwrap())
        )
    };
    assert_eq!(all(&source).await, all(&target).await);
    assert_eq!(finished_task(&target, "next").await.0, 121);
    assert!(matches!(source.copy_into(&target).await, Err(Error::NotEmpty(_))));
}
