//! What only Docker does: images, system packages and services.

use std::process::Command;
use std::sync::OnceLock;

use ci_heal_testkit::{Project, World};

use crate::world;

/// An image of BusyBox alone, with an `apk` that installs a package as a script of its name.
pub(crate) fn image() -> &'static str {
    static IMAGE: OnceLock<&str> = OnceLock::new();
    IMAGE.get_or_init(|| {
        let root = tempfile::tempdir().unwrap();
        let apk = "#!/bin/sh\nfor name; do case $name in add|-*) ;; *) test -x /bin/$name || ln -s /bin/hello /bin/$name;; esac; done\n";
        let files = Project::default().with("bin/apk", apk).with("bin/hello", "#!/bin/sh\necho hello\n").with("bin/bash", "#!/bin/sh\nexec sh \"$@\"\n");
        files.with("tmp/.keep", "").write(root.path());
        let script = "chmod 755 . && cp \"$(command -v busybox)\" bin/ && for name in $(busybox --list); do test -e bin/$name || ln -s busybox bin/$name; done && \
                      mkdir -p usr/bin && ln -s /bin/env usr/bin/env && tar -c . | docker import - ci-heal-test:busybox";
        let output = Command::new("sh").args(["-c", script]).current_dir(root.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        "ci-heal-test:busybox"
    })
}

pub(crate) fn in_docker() -> World {
    world().in_sandbox("docker").with_sandbox("image", &format!("{:?}", image()))
}

#[test]
#[ignore = "needs Docker and a static BusyBox"]
fn auto_picks_docker_for_a_container_pins_it_and_heals_there() {
    let jobs = format!(
        "  test:\n    container: {{ image: '{}', env: {{ WANTED: right }} }}\n    steps: [{{ run: 'busybox true && grep $WANTED value' }}]\n",
        image()
    );
    let world = world().in_sandbox("auto").with_model();
    world.model.will([ci_heal_testkit::Reply::edit("value", "wrong", "right")]);
    let ran =
        world.heal(&Project::default().with("value", "wrong\n").with_jobs(&jobs)).ends("verified");
    ran.has("/jobs/0/sandbox", "docker").mentions("/jobs/0/image", "@sha256:");
}

#[test]
#[ignore = "needs Docker and a static BusyBox"]
fn system_packages_go_into_a_prepared_layer() {
    in_docker()
        .heal(&Project::default().running(&[
            "apk add --no-cache greeter",
            "test $(greeter) = hello && ! touch /bin/more",
        ]))
        .ends("already_green");
}

#[test]
#[ignore = "needs Docker and a static BusyBox"]
fn services_share_the_jobs_loopback_and_go_with_it() {
    let server = r#"CMD ["sh", "-c", "sleep 1; echo $WORD > /tmp/word; httpd -f -p 80 -h /tmp"]"#;
    let script = format!(
        "id=$(docker create {} true) && docker commit --change \"$1\" $id ci-heal-test:server && docker rm $id",
        image()
    );
    assert!(
        Command::new("sh").args(["-c", &script, "sh", server]).output().unwrap().status.success()
    );
    let jobs = "
  test:
    services:
      web: { image: 'ci-heal-test:server', env: { WORD: served }, ports: ['8080:80'], options: '--health-cmd \"test -e /tmp/word\"' }
    steps:
      - run: wget -qO- http://localhost:${{ job.services.web.ports[80] }}/word | grep served && wget -qO- http://web/word | grep served
";
    in_docker().heal(&Project::default().with_jobs(jobs)).ends("already_green");
    let left = Command::new("docker")
        .args(["ps", "--quiet", "--filter", "ancestor=ci-heal-test:server"])
        .output()
        .unwrap();
    assert_eq!(left.stdout, b"");
    world()
        .heal(&Project::default().with_jobs(jobs))
        .ends("unsupported")
        .mentions("/message", "need Docker");
}
