//! The address rule and snapshots. The backends' contract needs a program that is the agent, so it is with the binary's tests.

#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::fs::symlink;

use ci_heal_sandbox::{Backend, Sandbox, Workspace, WorkspaceRequest, is_forbidden};
use ci_heal_types::Blob;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn loopback_link_local_and_metadata_addresses_are_forbidden() {
    for address in [
        "127.0.0.1",
        "127.9.9.9",
        "0.0.0.0",
        "169.254.169.254",
        "100.100.100.200",
        "::1",
        "::",
        "fe80::1",
        "fd00:ec2::254",
        "ff02::1",
    ] {
        assert!(is_forbidden(address.parse().unwrap()), "{address}");
    }
    for address in ["192.0.2.1", "10.1.2.3", "2001:db8::1"] {
        assert!(!is_forbidden(address.parse().unwrap()), "{address}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_address_is_judged_alike_in_every_spelling(start in proptest::sample::select(vec![[127, 0], [169, 254], [0, 0], [192, 0]]), end: [u8; 2]) {
        let address = Ipv4Addr::new(start[0], start[1], end[0], end[1]);
        for spelling in [format!("::ffff:{address}"), format!("::{address}"), format!("64:ff9b::{address}")] {
            prop_assert_eq!(is_forbidden(spelling.parse().unwrap()), start[0] != 192);
        }
    }
}

async fn workspace(data: &tempfile::TempDir) -> Workspace {
    let request = WorkspaceRequest {
        backend: Backend::TrustedLocal,
        name: "app".into(),
        checkout_path: None,
        cache_key: "key".into(),
    };
    Workspace::create(&Sandbox::new(data.path().to_owned()).unwrap(), request).await.unwrap()
}

#[tokio::test]
async fn a_change_that_keeps_size_and_time_is_put_back_too() {
    let data = tempfile::tempdir().unwrap();
    let workspace = workspace(&data).await;
    let [file, folder, extra] =
        ["file", "folder", "extra"].map(|name| workspace.checkout_on_host().join(name));
    fs::write(&file, "saved").and_then(|()| fs::create_dir(&folder)).unwrap();
    let time = file.metadata().unwrap().modified().unwrap();
    workspace.save().await.unwrap();
    for _ in 0..2 {
        fs::write(&file, "other").and_then(|()| fs::File::open(&file)?.set_modified(time)).unwrap();
        fs::remove_dir(&folder)
            .and_then(|()| symlink(data.path(), &folder))
            .and_then(|()| fs::write(&extra, ""))
            .unwrap();
        workspace.restore().await.unwrap();
        assert_eq!(
            (
                fs::read_to_string(&file).unwrap().as_str(),
                file.metadata().unwrap().modified().unwrap()
            ),
            ("saved", time)
        );
        assert!(!extra.exists() && !folder.is_symlink() && folder.is_dir());
    }
}

#[tokio::test]
async fn the_host_follows_no_link_out_of_a_workspace() {
    let (data, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let workspace = workspace(&data).await;
    fs::write(outside.path().join("secret"), "kept").unwrap();
    symlink(outside.path(), workspace.checkout_on_host().join("link")).unwrap();
    let path = "link/secret".parse().unwrap();
    assert!(
        workspace.read(&path).is_none()
            && workspace.write(&path, Some(&Blob::regular("lost"))).is_err()
    );
    assert_eq!(fs::read_to_string(outside.path().join("secret")).unwrap(), "kept");
}
