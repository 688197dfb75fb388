//! The toolchain that a job asks for, and the stand-ins for a runner's programs.

use std::process::Command;

use ci_heal_testkit::{Project, Server, World};
use sha2::{Digest, Sha256};

use crate::world;

const ASKS_FOR_NODE: &str = "uses: actions/setup-node@v6, with: {node-version: 3.x}";

/// A mirror that offers one Node.js, which only prints its version.
fn with_node_mirror(world: World, is_tampered: bool) -> (World, Server) {
    Project::default()
        .with("node-v3.1.0/bin/node", "#!/bin/sh\necho v3.1.0\n")
        .write(&world.path("mirror"));
    let archive = Command::new("tar")
        .args(["-czf", "-", "node-v3.1.0"])
        .current_dir(world.path("mirror"))
        .output()
        .unwrap()
        .stdout;
    let digest =
        hex::encode(Sha256::digest(if is_tampered { b"other" } else { archive.as_slice() }));
    let names = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"]
        .map(|platform| format!("node-v3.1.0-{platform}.tar.gz"));
    let mut files: Vec<(String, Vec<u8>)> =
        names.iter().map(|name| (format!("/v3.1.0/{name}"), archive.clone())).collect();
    files.push((
        "/v3.1.0/SHASUMS256.txt".to_owned(),
        names.iter().flat_map(|name| format!("{digest}  {name}\n").into_bytes()).collect(),
    ));
    files.push((
        "/index.json".to_owned(),
        br#"[{"version": "v4.0.0"}, {"version": "v3.1.0"}, {"version": "v3.0.0"}]"#.to_vec(),
    ));
    let (server, _) = Server::of_files(files);
    (
        world
            .with_sandbox("download_toolchains", "true")
            .with_env("NODEJS_ORG_MIRROR", &server.url),
        server,
    )
}

fn downloads_node(world: World) {
    let (world, _mirror) = with_node_mirror(world, false);
    let ran = world
        .heal(&Project::default().running(&[ASKS_FOR_NODE, "test $(node --version) = v3.1.0"]));
    ran.ends("already_green")
        .has("/jobs/0/tools/0/used", "3.1.0")
        .has("/jobs/0/tools/0/isExact", true);
    assert!(world.path("data/toolchains/node/toolchains/3.1.0/bin/node").exists());
}

#[test]
fn a_missing_toolchain_is_downloaded_into_the_data_folder() {
    downloads_node(world());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_downloaded_toolchain_is_there_in_the_sandbox() {
    downloads_node(world().in_sandbox("bubblewrap"));
}

#[test]
fn a_download_with_the_wrong_digest_is_not_installed() {
    let (world, _mirror) = with_node_mirror(world(), true);
    world
        .heal(&Project::default().running(&[ASKS_FOR_NODE, "true"]))
        .has("/jobs/0/tools/0/isExact", false);
    assert!(!world.path("data/toolchains/node/toolchains/3.1.0").exists());
}

#[test]
fn the_nearest_toolchain_runs_once_and_no_leg_passes_at_a_version_that_did_not_run() {
    let jobs = "  test:\n    strategy: { matrix: { rust: ['1.10', '1.11'] } }\n    steps:\n      \
                - { uses: dtolnay/rust-toolchain@master, with: { toolchain: '${{ matrix.rust }}' } }\n      - run: cargo +1.12 --version && test -d .\n";
    let ran = world()
        .heal(&Project::default().with_jobs(jobs))
        .ends("already_green")
        .mentions("/message", "in place of 1.10");
    ran.mentions("/jobs/0/leftToCi", "in place of 1.12").has("/jobs/1/status", "unsupported");
}

#[test]
fn stand_ins_succeed_where_the_need_is_met_and_otherwise_name_it() {
    let met = [
        "sudo apt-get update && sudo -E apt-get install -y git",
        "rustup component add rustfmt",
        "bash -l -c 'cargo fmt --version'",
    ];
    world()
        .heal(&Project::default().running(&met))
        .ends("already_green")
        .has("/jobs/0/leftToCi", serde_json::json!([]));
    let unmet = [
        "sudo apt-get install -y no-such-package",
        "rustup target add no-such-target",
        "nvm install 2",
        "true",
    ];
    let ran = world().heal(&Project::default().running(&unmet));
    ["no-such-package", "no-such-target", "Node.js 2"]
        .into_iter()
        .fold(ran, |ran, need| ran.mentions("/jobs/0/leftToCi", need));
}

#[test]
#[ignore = "needs bubblewrap, Python and Node"]
fn set_up_actions_put_a_writable_prefix_first_on_path() {
    let is_first = |program: &str| {
        format!("test -w \"${{PATH%%:*}}\" && test \"${{PATH%%:*}}\" = \"$({program})/bin\"")
    };
    let (python, node) =
        (is_first("python -c 'import sys; print(sys.prefix)'"), is_first("npm prefix --global"));
    let steps = [
        "uses: actions/setup-python@v6",
        &python,
        "pip --version",
        "uses: actions/setup-node@v6",
        &node,
    ];
    world()
        .in_sandbox("bubblewrap")
        .heal(&Project::default().running(&steps))
        .ends("already_green");
}
