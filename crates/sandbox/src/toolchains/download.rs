//! Installs a toolchain from its makers' own builds, checked against their published digests.

use std::io::{self, Seek, Write};
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use ci_heal_types::{Language, Toolchain};
use sha2::{Digest, Sha256};

use super::version::{Wanted, numbers_in, version_of};

const MAX_INDEX: u64 = 16 << 20;
const MAX_ARCHIVE: u64 = 1 << 30;
const PATIENCE: Duration = Duration::from_secs(600);

/// An archive, and its SHA-256 in hexadecimal.
struct Build {
    url: String,
    digest: String,
    version: semver::Version,
}

pub(super) async fn install(request: &Toolchain, downloads: &Path) -> io::Result<()> {
    let wanted = Wanted::parse(request);
    let home = downloads.join(request.language.to_string());
    fs::create_dir_all(home.join("toolchains"))?;
    let client = reqwest::Client::builder()
        .connect_timeout(Duration::from_secs(10))
        .timeout(PATIENCE)
        .build();
    let client = client.map_err(io::Error::other)?;
    let build = match request.language {
        Language::Rust => return rust(&wanted, &home).await,
        Language::Node => node(&client, &wanted).await?,
        Language::Python if wanted.channel.is_none() => python(&client, &wanted).await?,
        Language::Go => go(&client, &wanted).await?,
        Language::Python | Language::Java => None,
    };
    let build = build.ok_or_else(|| io::Error::other("no build of that version is on offer"))?;
    let mut archive = tempfile::tempfile_in(&home)?;
    if fetch(&client, &build.url, MAX_ARCHIVE, &mut archive).await? != build.digest {
        return Err(io::Error::other("the download does not have its published digest"));
    }
    let unpack = move || {
        let scratch = tempfile::tempdir_in(&home)?;
        archive.rewind()?;
        tar::Archive::new(flate2::read::GzDecoder::new(archive)).unpack(scratch.path())?;
        let top = scratch.path().read_dir()?.next().ok_or(io::ErrorKind::InvalidData)??;
        fs::rename(top.path(), home.join("toolchains").join(build.version.to_string()))
    };
    tokio::task::spawn_blocking(unpack).await?
}

/// rustup does it, in a home of our own. It gets a name that we have put together, since a path is a toolchain too.
async fn rust(wanted: &Wanted, home: &Path) -> io::Result<()> {
    let version = wanted.numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(".");
    let name = wanted.channel.clone().unwrap_or(if version.is_empty() {
        "stable".to_owned()
    } else {
        version
    });
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte)) {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let mut rustup = tokio::process::Command::new("rustup");
    rustup.args([
        "toolchain",
        "install",
        &name,
        "--no-self-update",
        "--profile",
        "minimal",
        "-c",
        "clippy",
        "-c",
        "rustfmt",
    ]);
    let output = rustup.env("RUSTUP_HOME", home).current_dir("/").kill_on_drop(true).output();
    let output = tokio::time::timeout(PATIENCE, output).await??;
    if output.status.success() {
        Ok(())
    } else {
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr)))
    }
}

async fn node(client: &reqwest::Client, wanted: &Wanted) -> io::Result<Option<Build>> {
    let base = mirror("NODEJS_ORG_MIRROR", "https://nodejs.org/dist");
    let releases: Vec<serde_json::Value> =
        serde_json::from_str(&index(client, &format!("{base}/index.json")).await?)?;
    let versions = releases
        .iter()
        .filter_map(|release| Some(version_of(&numbers_in(release["version"].as_str()?))));
    let Some(version) = versions.filter(|version| wanted.accepts(version)).max() else {
        return Ok(None);
    };
    let platform = format!("-{}-{}.tar.gz", os("linux", "darwin"), arch("x64", "arm64"));
    newest_listed(client, &format!("{base}/v{version}"), "SHASUMS256.txt", &platform, wanted).await
}

async fn python(client: &reqwest::Client, wanted: &Wanted) -> io::Result<Option<Build>> {
    let base = mirror(
        "CI_HEAL_PYTHON_MIRROR",
        "https://github.com/astral-sh/python-build-standalone/releases/latest/download",
    );
    let platform = format!(
        "-{}-{}-install_only.tar.gz",
        arch("x86_64", "aarch64"),
        os("unknown-linux-gnu", "apple-darwin")
    );
    newest_listed(client, &base, "SHA256SUMS", &platform, wanted).await
}

async fn go(client: &reqwest::Client, wanted: &Wanted) -> io::Result<Option<Build>> {
    let base = mirror("CI_HEAL_GO_MIRROR", "https://go.dev/dl");
    let releases: Vec<serde_json::Value> =
        serde_json::from_str(&index(client, &format!("{base}/?mode=json&include=all")).await?)?;
    let files = releases
        .iter()
        .filter(|release| release["stable"] == true)
        .filter_map(|release| release["files"].as_array());
    let files =
        files.flatten().filter_map(|file| file["sha256"].as_str().zip(file["filename"].as_str()));
    Ok(newest(
        &base,
        files,
        &format!(".{}-{}.tar.gz", os("linux", "darwin"), arch("amd64", "arm64")),
        wanted,
    ))
}

/// Picks from a file in the format of `sha256sum`.
async fn newest_listed(
    client: &reqwest::Client,
    base: &str,
    list: &str,
    ending: &str,
    wanted: &Wanted,
) -> io::Result<Option<Build>> {
    let list = index(client, &format!("{base}/{list}")).await?;
    Ok(newest(base, list.lines().filter_map(|line| line.split_once("  ")), ending, wanted))
}

fn newest<'a>(
    base: &str,
    files: impl Iterator<Item = (&'a str, &'a str)>,
    ending: &str,
    wanted: &Wanted,
) -> Option<Build> {
    let build = |(digest, name): (&str, &str)| Build {
        url: format!("{base}/{name}"),
        digest: digest.to_owned(),
        version: version_of(&numbers_in(name)),
    };
    let builds = files.filter(|(_, name)| name.ends_with(ending)).map(build);
    builds
        .filter(|build| wanted.accepts(&build.version))
        .max_by(|left, right| left.version.cmp(&right.version))
}

async fn index(client: &reqwest::Client, url: &str) -> io::Result<String> {
    let mut bytes = Vec::new();
    fetch(client, url, MAX_INDEX, &mut bytes).await?;
    String::from_utf8(bytes).map_err(io::Error::other)
}

/// Copies a body and gives its digest.
async fn fetch(
    client: &reqwest::Client,
    url: &str,
    mut bytes_left: u64,
    sink: &mut (dyn Write + Send),
) -> io::Result<String> {
    let failed = |error: reqwest::Error| io::Error::other(error.without_url());
    let mut response = client
        .get(url)
        .send()
        .await
        .and_then(reqwest::Response::error_for_status)
        .map_err(failed)?;
    let mut digest = Sha256::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        bytes_left =
            bytes_left.checked_sub(chunk.len() as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        digest.update(&chunk);
        sink.write_all(&chunk)?;
    }
    Ok(hex::encode(digest.finalize()))
}

fn mirror(variable: &str, default: &str) -> String {
    env::var(variable).unwrap_or_else(|_| default.to_owned()).trim_end_matches('/').to_owned()
}

fn os(linux: &'static str, macos: &'static str) -> &'static str {
    if cfg!(target_os = "macos") { macos } else { linux }
}

fn arch(x86: &'static str, arm: &'static str) -> &'static str {
    if cfg!(target_arch = "aarch64") { arm } else { x86 }
}
