//! Small projects to break.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

/// The files of a project. One that starts with `#!` is executable.
#[derive(Clone, Debug, Default)]
pub struct Project(BTreeMap<String, Vec<u8>>);

/// Runs git in a folder, with no configuration but an identity, and gives what it prints.
pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new("git");
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .arg("-C")
        .arg(folder);
    let settings = [
        "user.name=Test",
        "user.email=test@example.com",
        "init.defaultBranch=main",
        "protocol.file.allow=always",
    ];
    let output = command
        .args(settings.iter().flat_map(|setting| ["-c", setting]))
        .args(arguments)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "git {arguments:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

impl Project {
    /// A green crate with one function and two tests, whose one job checks the format and runs them.
    pub fn rust() -> Self {
        let tests = "use app::total;\n\n#[test]\nfn adds_prices() {\n    assert_eq!(total(&[2, 3]), 5);\n}\n\n\
                     #[test]\nfn nothing_costs_nothing() {\n    assert_eq!(total(&[]), 0);\n}\n";
        Self::default()
            .with("Cargo.toml", "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[lib]\ntest = false\ndoctest = false\n")
            .with(".gitignore", "/target\n")
            .with("src/lib.rs", "pub fn total(prices: &[u32]) -> u32 {\n    prices.iter().sum()\n}\n")
            .with("tests/total.rs", tests)
            .running(&["cargo fmt --check", "cargo test"])
    }

    /// [`rust`](Self::rust) with a failure that rustfmt mends.
    pub fn misformatted() -> Self {
        Self::rust().edited("src/lib.rs", "prices.iter().sum()", "prices . iter().copied().sum( )")
    }

    /// [`rust`](Self::rust) with a bug that fails both tests: it has `product` for `sum`.
    pub fn buggy() -> Self {
        Self::rust().edited("src/lib.rs", "prices.iter().sum()", "prices.iter().copied().product()")
    }

    /// A green project that needs only a shell. Its check forbids two words in `src`: its own fixer mends `wrong`, and
    /// nothing mends `broken`.
    pub fn words() -> Self {
        Self::default()
            .with("src/old", "right\n")
            .with(".github/ci-heal.toml", "fix = [\"sed -i s/wrong/right/ src/*\"]")
            .running(&["! grep -rnE 'wrong|broken' src"])
    }

    /// Adds or replaces a file.
    pub fn with(mut self, path: &str, content: impl Into<Vec<u8>>) -> Self {
        self.0.insert(path.to_owned(), content.into());
        self
    }

    /// Replaces text that a file holds.
    pub fn edited(self, path: &str, old: &str, new: &str) -> Self {
        let text = String::from_utf8(self.0[path].clone()).unwrap();
        assert!(text.contains(old), "{path} does not hold {old:?}");
        self.with(path, text.replace(old, new))
    }

    /// Sets the workflow to one job, `test`, that checks out and runs these scripts. One that starts with `uses:` is YAML.
    pub fn running(self, scripts: &[&str]) -> Self {
        let step = |script: &&str| match script.starts_with("uses:") {
            true => format!("      - {{ {script} }}\n"),
            false => format!("      - run: {}\n", serde_json::Value::from(*script)),
        };
        self.with_jobs(&format!("  test:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/checkout@v6\n{}", scripts.iter().map(step).collect::<String>()))
    }

    /// Sets the workflow to these jobs, in YAML that is indented as it is below `jobs:`.
    pub fn with_jobs(self, jobs: &str) -> Self {
        self.with(
            ".github/workflows/ci.yml",
            format!("name: CI\non: [push, pull_request]\njobs:\n{}", jobs.trim_start_matches('\n')),
        )
    }

    /// Writes the files into a folder.
    pub fn write(&self, folder: &Path) {
        for (path, content) in &self.0 {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, content).unwrap();
            fs::set_permissions(
                path,
                fs::Permissions::from_mode(if content.starts_with(b"#!") { 0o755 } else { 0o644 }),
            )
            .unwrap();
        }
    }
}
