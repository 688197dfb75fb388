//! bubblewrap: new namespaces over the host's system folders, read-only. Only flags that version 0.8 knows are used.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{AGENT, Backend, HOME, Launch, RUNNER_ID, SOCKETS};
use crate::Error;
use crate::agent::protocol::AGENT_FLAG;

pub(super) const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// An ordinary user, as in CI, with no terminal to push input into.
const ISOLATION: &[&str] = &[
    "--unshare-all",
    "--unshare-user",
    "--uid",
    "1001",
    "--gid",
    "1001",
    "--cap-drop",
    "ALL",
    "--new-session",
    "--hostname",
    "runner",
    "--proc",
    "/proc",
    "--dev",
    "/dev",
];
const SYSTEM: &[&str] =
    &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu"];
/// `/etc` holds credentials, so only these parts of it are shown.
const SETTINGS: &[&str] = &[
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/crypto-policies",
    "/etc/debian_version",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/localtime",
    "/etc/maven/logging",
    "/etc/maven/m2.conf",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/cert.pem",
    "/etc/pki/tls/certs",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/terminfo",
    "/var/lib/dpkg",
];
/// Where `/usr` keeps configuration and checkouts.
const MASKED: &[&str] = &["/usr/etc", "/usr/local/etc", "/usr/src", "/usr/local/src"];

fn program() -> Result<PathBuf, Error> {
    which::which("bwrap").map_err(|_| Error::Unavailable {
        backend: Backend::Bubblewrap,
        cause: "there is no `bwrap` on PATH".to_owned(),
        remedy: "On Linux, install the package `bubblewrap`.",
    })
}

pub(super) async fn probe() -> Result<(), Error> {
    let mut trial = tokio::process::Command::new(program()?);
    let output = trial
        .args(ISOLATION)
        .args(system())
        .arg("true")
        .env_clear()
        .env("PATH", PATH)
        .output()
        .await;
    let output = output.map_err(Error::io("start bwrap"))?;
    if output.status.success() {
        return Ok(());
    }
    Err(Error::Unavailable {
        backend: Backend::Bubblewrap,
        cause: String::from_utf8_lossy(&output.stderr).trim().trim_end_matches('.').to_owned(),
        remedy: "It needs user namespaces. On Ubuntu 24.04 and later, allow them with `sudo sysctl \
                 kernel.apparmor_restrict_unprivileged_userns=0` or an AppArmor profile that grants bwrap `userns`; elsewhere, \
                 check `sysctl user.max_user_namespaces`. Inside a container, use Docker's socket or run on the host.",
    })
}

fn mount(flag: &str, source: impl AsRef<Path>, target: impl AsRef<Path>) -> [OsString; 3] {
    [flag.into(), source.as_ref().into(), target.as_ref().into()]
}

fn system() -> impl Iterator<Item = OsString> {
    SYSTEM.iter().flat_map(|folder| match std::fs::read_link(folder) {
        Ok(target) => mount("--symlink", target, folder),
        Err(_) => mount("--ro-bind-try", folder, folder),
    })
}

/// Later mounts cover earlier ones: the system, then what to hide of it, the workspace, and toolchains last.
pub(super) fn command(launch: &Launch<'_>) -> Result<Command, Error> {
    let is_in_system = |path: &&Path| {
        SYSTEM.iter().any(|folder| path.starts_with(folder) && *path != Path::new(folder))
    };
    let mut command = Command::new(program()?);
    command.args(ISOLATION).arg("--as-pid-1").args(system());
    let java =
        Path::new("/etc").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    for path in SETTINGS
        .iter()
        .map(PathBuf::from)
        .chain(java.filter(|path| path.to_string_lossy().starts_with("/etc/java")))
    {
        command.args(mount("--ro-bind-try", &path, &path));
    }
    let hidden: Vec<PathBuf> =
        launch.sandbox.hidden.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let hidden: Vec<&Path> = MASKED
        .iter()
        .map(Path::new)
        .chain(hidden.iter().map(PathBuf::as_path))
        .filter(is_in_system)
        .collect();
    for folder in hidden.iter().filter(|folder| folder.is_dir()) {
        command.arg("--tmpfs").arg(folder);
    }
    for (source, target) in launch
        .workspace
        .identity_files((RUNNER_ID, RUNNER_ID), &[])
        .map_err(Error::io("describe the sandbox's user"))?
    {
        command.args(mount("--ro-bind", source, target));
    }
    for (source, target) in [("home", HOME), ("tmp", "/tmp"), ("shm", "/dev/shm")] {
        command.args(mount("--bind", launch.workspace.live().join(source), target));
    }
    command.args(mount("--symlink", "/tmp", "/var/tmp"));
    let is_shown =
        |path: &Path| is_in_system(&path) && !hidden.iter().any(|folder| path.starts_with(folder));
    for path in launch.read_only.iter().filter(|path| !is_shown(path)) {
        command.args(mount("--ro-bind-try", path, path));
    }
    command
        .args(launch.sockets.into_iter().flat_map(|sockets| mount("--ro-bind", sockets, SOCKETS)));
    command.args(mount("--ro-bind", &launch.sandbox.agent, AGENT));
    command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", AGENT, AGENT_FLAG]);
    Ok(command)
}
