//! One contract for all three backends, and what the two that isolate promise besides.

use ci_heal_testkit::{Project, Server, TOKEN, World};

use crate::{eventually, is_running};

/// BusyBox has wget and no curl.
const FETCH: &str = "fetch() { if command -v curl >/dev/null; then curl -fsS -m 5 \"$1\"; else wget -qO- \"$1\"; fi; }";

fn passes(world: &World, scripts: &[&str]) {
    world
        .heal(&Project::default().with("file", "").running(scripts))
        .ends("already_green")
        .has("/jobs/0/leftToCi", serde_json::json!([]));
}

fn output_and_exit_status_come_back(world: World) {
    let ran = world
        .heal(&Project::default().running(&["echo 'error: one'; echo 'error: two' >&2; exit 42"]))
        .ends("no_fix");
    ran.has("/jobs/0/here/exitCode", 42)
        .has("/jobs/0/here/excerpt/0/text", "error: one")
        .has("/jobs/0/here/excerpt/1/text", "error: two");
}

fn every_run_starts_from_the_snapshot_at_the_same_path(world: World) {
    let prepare = "echo \"PREPARED_IN=$PWD\" >> $GITHUB_ENV; mkdir ~/tool; echo 1 > ~/tool/count";
    let check = "test $PWD = $PREPARED_IN; echo 1 >> ~/tool/count; test $(wc -l < ~/tool/count) -le 3; chmod 500 ~/tool; grep right value";
    let world = world.with_model();
    world.model.will(
        [("wrong", "worse"), ("wrong", "right")]
            .map(|(old, new)| ci_heal_testkit::Reply::edit("value", old, new)),
    );
    world
        .heal(&Project::default().with("value", "wrong\n").running(&[prepare, check]))
        .ends("verified");
}

fn the_environment_is_reduced(world: World) {
    passes(
        &world.with_model().with_env("SOME_SECRET", TOKEN),
        &[&format!("test $CI = true && test -z \"$(env | grep -e {} -e API_KEY)\"", &TOKEN[..12])],
    );
}

fn a_timeout_ends_the_whole_process_tree(world: World) {
    let marker = format!("86400.{}", world.github.url().rsplit(':').next().unwrap());
    let world = world.with_sandbox("timeout", "\"1s\"");
    world
        .heal(&Project::default().running(&[&format!("(nohup sleep {marker} &); sleep {marker}")]))
        .ends("unsupported")
        .mentions("/message", "out of time");
    eventually("its processes are gone", || !is_running(&marker));
}

fn the_operators_files_and_tokens_are_out_of_sight(world: World) {
    let secrets = [".ssh/id_ed25519", ".cargo/credentials.toml", ".npmrc"];
    secrets
        .iter()
        .fold(Project::default(), |home, path| {
            home.with(path, format!("//host/:_authToken={TOKEN}"))
        })
        .write(&world.path("home"));
    let (root, start) = (world.path("").display().to_string(), &TOKEN[..1]);
    let search = format!(
        "test -z \"$(cat /proc/*/environ /proc/*/cmdline ~/.npmrc .git/config 2>/dev/null | grep '[{start}]{}')\"",
        &TOKEN[1..]
    );
    passes(
        &world,
        &[
            &format!(
                "test ! -e {root}home && test ! -e {root}app && test ! -e {root}data/store.sqlite && test ! -e /etc/shadow"
            ),
            &search,
        ],
    );
}

fn nothing_is_written_outside_the_workspace(world: World) {
    let outside = world.path("outside").display().to_string();
    let attempts = format!(
        "for path in /usr/new /etc/new /new /run/ci-heal/agent; do if echo > $path; then exit 1; fi; done; echo > {outside} || true"
    );
    let links =
        format!("rm file $GITHUB_ENV; ln -s {outside} file; ln -s {outside} $GITHUB_ENV; ls");
    passes(
        &world,
        &[&attempts, &links, "test $(id -u) != 0 && touch own && chmod 0 own && ! cat own"],
    );
    assert!(!world.path("outside").exists());
}

fn the_hosts_loopback_is_out_of_reach_even_in_preparation(world: World) {
    let (listener, asked) = Server::of_files(vec![("/".to_owned(), b"reached".to_vec())]);
    let (url, by_name) = (&listener.url, listener.url.replace("127.0.0.1", "localhost"));
    passes(
        &world,
        &[&format!(
            "{FETCH}; for url in {url} {by_name}; do if fetch $url || (unset no_proxy NO_PROXY; fetch $url); then exit 1; fi; done"
        )],
    );
    assert!(asked.lock().unwrap().is_empty());
}

fn a_configured_mirror_and_its_credential_are_there_in_preparation_only(world: World) {
    let (mirror, asked) = Server::of_files(vec![("/simple".to_owned(), b"index".to_vec())]);
    let url = format!("{}/simple", mirror.url);
    let world = world
        .with_env("PIP_INDEX_URL", &url.replace("//", "//user:password@"))
        .with_env("REGISTRY_TOKEN", "named")
        .with_sandbox("prepare_env", "[\"REGISTRY_TOKEN\"]");
    let online = "test $REGISTRY_TOKEN = named; fetch $PIP_INDEX_URL; (unset no_proxy NO_PROXY; fetch $PIP_INDEX_URL)";
    let offline = "test -z \"$REGISTRY_TOKEN\"; if fetch $PIP_INDEX_URL; then exit 1; fi";
    passes(
        &world,
        &[&format!(
            "{FETCH}; test $PIP_INDEX_URL = {url}; if test -z \"$UV_OFFLINE\"; then {online}; else {offline}; fi"
        )],
    );
    assert_eq!(*asked.lock().unwrap(), ["/simple", "/simple"]);
}

fn the_operators_proxy_is_used_for_the_outside(world: World) {
    let (proxy, asked) = Server::of_files(vec![("/package".to_owned(), b"content".to_vec())]);
    let script = format!(
        "{FETCH}; test -n \"$UV_OFFLINE\" || fetch http://registry.invalid/package | grep content; test -z \"$(env | grep secret\"\"word)\""
    );
    passes(
        &world.with_env("http_proxy", &proxy.url.replace("//", "//user:secretword@")),
        &[&script],
    );
    assert_eq!(*asked.lock().unwrap(), ["/package"]);
}

fn memory_and_processes_are_limited(world: World) {
    let world = world.with_sandbox("memory_mb", "64").with_sandbox("processes", "40");
    let hoard = "awk 'BEGIN { s = \"x\"; for (i = 0; i < 26; i++) s = s s; t = s \"y\"; system(\"sleep 20\") }'";
    world
        .heal(&Project::default().running(&[hoard]))
        .ends("unsupported")
        .mentions("/message", "sandbox.memory_mb");
    world
        .heal(&Project::default().running(&["for i in $(seq 60); do sleep 20 & done; wait"]))
        .ends("unsupported")
        .mentions("/message", "sandbox.processes");
}

macro_rules! tests {
    ($world:expr, #$attribute:tt, $($name:ident),+) => {$(
        #[test]
        #$attribute
        fn $name() {
            super::$name($world);
        }
    )+};
}

macro_rules! contract {
    ($world:expr, #$attribute:tt) => {
        tests!($world, #$attribute, output_and_exit_status_come_back, every_run_starts_from_the_snapshot_at_the_same_path,
            the_environment_is_reduced, a_timeout_ends_the_whole_process_tree);
    };
    (@isolating $world:expr, #$attribute:tt) => {
        contract!($world, #$attribute);
        tests!($world, #$attribute, the_operators_files_and_tokens_are_out_of_sight, nothing_is_written_outside_the_workspace,
            the_hosts_loopback_is_out_of_reach_even_in_preparation, a_configured_mirror_and_its_credential_are_there_in_preparation_only,
            the_operators_proxy_is_used_for_the_outside, memory_and_processes_are_limited);
    };
}

mod trusted_local {
    contract!(crate::world(), #[cfg(unix)]);
}

mod bubblewrap {
    contract!(@isolating crate::world().in_sandbox("bubblewrap"), #[ignore = "needs bubblewrap and curl"]);
}

mod docker {
    contract!(@isolating crate::docker::in_docker(), #[ignore = "needs Docker and a static BusyBox"]);
}
