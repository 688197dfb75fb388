//! Finds the toolchains that version managers, the system and our own downloads have installed.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use ci_heal_types::Language;

use super::Installed;
use super::version::{channel_in, numbers_in, version_of};

struct Layout {
    language: Language,
    program: &'static str,
    /// Folders with one toolchain in each subfolder. A variable, where it is set, takes the place of the first part.
    managers: &'static [(&'static str, &'static str, &'static str)],
    /// The parts of a prefix that a sandbox needs. Others, such as `etc`, can hold credentials.
    parts: &'static [&'static str],
}

const LAYOUTS: [Layout; 5] = [
    Layout {
        language: Language::Rust,
        program: "rustc",
        managers: &[("RUSTUP_HOME", ".rustup", "toolchains")],
        parts: &["bin", "lib", "libexec"],
    },
    Layout {
        language: Language::Python,
        program: "python3",
        managers: &[
            ("PYENV_ROOT", ".pyenv", "versions"),
            ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", ""),
            ("RUNNER_TOOL_CACHE", "/opt/hostedtoolcache", "Python"),
        ],
        parts: &["bin", "lib", "lib64", "include"],
    },
    Layout {
        language: Language::Node,
        program: "node",
        managers: &[
            ("NVM_DIR", ".nvm", "versions/node"),
            ("FNM_DIR", ".local/share/fnm", "node-versions"),
            ("VOLTA_HOME", ".volta", "tools/image/node"),
            ("ASDF_DATA_DIR", ".asdf", "installs/nodejs"),
        ],
        parts: &["bin", "lib", "include"],
    },
    Layout {
        language: Language::Go,
        program: "go",
        managers: &[("", "sdk", ""), ("ASDF_DATA_DIR", ".asdf", "installs/golang")],
        parts: &["bin", "lib", "pkg", "src", "api", "misc", "go.env", "VERSION"],
    },
    Layout {
        language: Language::Java,
        program: "javac",
        managers: &[("", "/usr/lib/jvm", ""), ("SDKMAN_DIR", ".sdkman", "candidates/java")],
        parts: &["bin", "lib", "conf", "include", "jmods", "jre", "release"],
    },
];

/// Every toolchain. The first of each language is the machine's default.
pub(super) fn all(downloads: &Path) -> Vec<Installed> {
    std::thread::scope(|scope| {
        let searches: Vec<_> =
            LAYOUTS.iter().map(|layout| scope.spawn(|| layout.find(downloads))).collect();
        searches.into_iter().flat_map(|search| search.join().unwrap_or_default()).collect()
    })
}

pub(super) fn folders(toolchain: &Installed) -> Vec<PathBuf> {
    let layouts = LAYOUTS.iter().filter(|layout| layout.language == toolchain.language);
    layouts
        .flat_map(|layout| layout.parts)
        .map(|part| toolchain.prefix.join(part))
        .filter(|path| path.exists())
        .collect()
}

pub(super) fn cargo_programs() -> Option<PathBuf> {
    Some(root("CARGO_HOME", ".cargo").join("bin")).filter(|folder| folder.is_dir())
}

fn root(variable: &str, default: &str) -> PathBuf {
    let set = Some(variable).filter(|name| !name.is_empty()).and_then(env::var_os);
    set.map_or_else(|| env::home_dir().unwrap_or_default().join(default), PathBuf::from)
}

impl Layout {
    fn find(&self, downloads: &Path) -> Vec<Installed> {
        let name = self.language.to_string();
        let shared = [
            ("MISE_DATA_DIR", ".local/share/mise", "installs"),
            ("ASDF_DATA_DIR", ".asdf", "installs"),
            ("RUNNER_TOOL_CACHE", "/opt/hostedtoolcache", ""),
        ];
        let parents = (self
            .managers
            .iter()
            .map(|(variable, default, below)| root(variable, default).join(below)))
        .chain(
            shared
                .iter()
                .map(|(variable, default, below)| root(variable, default).join(below).join(&name)),
        )
        .chain([downloads.join(&name).join("toolchains")]);
        let mut managed: Vec<PathBuf> = parents
            .flat_map(|parent| parent.read_dir())
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        managed.sort();
        let on_path: Vec<PathBuf> =
            which::which_all_global(self.program).into_iter().flatten().collect();
        let prefix_of = |program: &PathBuf| {
            let program = program.canonicalize().ok()?;
            let is_real = program.parent()?.ends_with("bin")
                && program.file_name()?.to_string_lossy().starts_with(self.program);
            is_real.then(|| program.ancestors().nth(2).map(Path::to_owned))?
        };
        // The first program on PATH may be a manager's shim, which only the manager can see through.
        let default =
            on_path.first().and_then(|first| prefix_of(first).or_else(|| self.behind_shim(first)));
        let mut found: Vec<Installed> = Vec::new();
        for folder in default.into_iter().chain(managed).chain(on_path.iter().filter_map(prefix_of))
        {
            let prefixes = ["", "x64", "arm64", "installation", "go", "python"]
                .map(|below| folder.join(below));
            let prefix = prefixes
                .iter()
                .find(|prefix| prefix.join("bin").join(self.program).is_file())
                .and_then(|prefix| prefix.canonicalize().ok());
            // A prefix that is the home folder or `~/.local` holds the operator's own programs too.
            let is_new = |prefix: &PathBuf| {
                !root("", ".local").starts_with(prefix)
                    && found.iter().all(|known| known.prefix != *prefix)
            };
            found.extend(prefix.filter(is_new).and_then(|prefix| self.describe(&folder, prefix)));
        }
        found
    }

    fn behind_shim(&self, shim: &Path) -> Option<PathBuf> {
        let question: &[&str] = match self.language {
            Language::Rust => &["--print", "sysroot"],
            Language::Python => &["-ISc", "import sys; print(sys.base_prefix)"],
            Language::Node => &["-p", "path.resolve(process.execPath, '../..')"],
            Language::Go => &["env", "GOROOT"],
            Language::Java => return env::var_os("JAVA_HOME").map(PathBuf::from),
        };
        ask(shim, question).map(PathBuf::from)
    }

    fn describe(&self, folder: &Path, prefix: PathBuf) -> Option<Installed> {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let read = |file: &str| std::fs::read_to_string(prefix.join(file)).ok();
        let text = match self.language {
            Language::Go => read("VERSION")?,
            Language::Java => read("release")?
                .split("JAVA_VERSION=\"")
                .nth(1)?
                .trim_start_matches("1.")
                .to_owned(),
            Language::Python | Language::Node if numbers_in(&name).len() == 3 => name.to_string(),
            _ => ask(&prefix.join("bin").join(self.program), &["--version"])?,
        };
        let channel = channel_in(&name).or_else(|| channel_in(text.split_once('-')?.1));
        let numbers = numbers_in(&text);
        let is_free_threaded = name.contains("freethreaded")
            || (self.language == Language::Python && name.ends_with('t'));
        (!numbers.is_empty() && !is_free_threaded).then(|| Installed {
            language: self.language,
            version: version_of(&numbers),
            channel,
            prefix,
            in_image: false,
        })
    }
}

/// Asks from the root folder, so that no checkout's version file has a say in what runs on the host.
fn ask(program: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program)
        .args(arguments)
        .current_dir("/")
        .env("RUSTUP_AUTO_INSTALL", "0")
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
